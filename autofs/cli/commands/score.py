"""`autofs score`."""

import sys
from typing import TYPE_CHECKING, Annotated

from autofs.cli import options
from autofs.cli.options import OUTPUT_SECTION, declare_flag, declare_option
from autofs.errors import InputError

if TYPE_CHECKING:
    from autofs.corpus import ReadOptions

EXAMPLES = """
autofs score tickets.csv
autofs score tickets.csv --scorer chi2 --per-class --top 10
autofs score tickets.csv --terms stems+pairs --min-df 3 --csv
"""
_SCORING_SECTION = "Scoring"
_DEFAULT_TABLE_ROWS = 20


@options.add_read_options(*options.SPLIT_OPTION_NAMES)
def run_command(
    corpus: options.CorpusArgument,
    scorers: Annotated[
        list[str] | None,
        declare_option(
            _SCORING_SECTION,
            "NAME",
            "One of `autofs methods scorers`. Repeat it. By default chi2, ig, mi and pd.",
            "--scorer",
        ),
    ] = None,
    per_class: Annotated[bool, declare_flag(_SCORING_SECTION, "--per-class", "Rank the terms for each class.")] = False,
    combine: Annotated[
        str,
        declare_option(
            _SCORING_SECTION, "HOW", "How to aggregate per-class scores: max, weighted-mean or round-robin."
        ),
    ] = "max",
    terms: Annotated[
        str, declare_option(_SCORING_SECTION, "KINDS", "The kinds of term, as in stems+pairs, or all.")
    ] = "words",
    min_df: Annotated[int, declare_option(_SCORING_SECTION, "N", "The minimum document frequency.", min=1)] = 1,
    plugin_paths: options.ImportOption = None,
    seed: options.SeedOption = None,
    top: Annotated[
        int | None,
        declare_option(OUTPUT_SECTION, "N", "The number of terms: by default 20 in a table, otherwise all.", min=1),
    ] = None,
    as_csv: Annotated[bool, declare_flag(OUTPUT_SECTION, "--csv", "Print CSV.")] = False,
    as_json: options.JsonOption = False,
    *,
    read_options: "ReadOptions",
) -> None:
    """Rank a corpus's terms by feature-selection scores."""
    from autofs.cli.terminal import print_json
    from autofs.cli.views.corpus import print_reading_notes
    from autofs.cli.views.scores import print_scores
    from autofs.corpus import read_corpus
    from autofs.methods.registry import import_plugin_files
    from autofs.reporting.tables import write_csv
    from autofs.workflows.score import DEFAULT_SCORERS, score_terms

    if as_csv and as_json:
        raise InputError("--csv and --json are mutually exclusive. Give one of them.")
    import_plugin_files(plugin_paths or ())
    labelled_corpus = read_corpus(corpus, read_options)
    scores = score_terms(
        labelled_corpus,
        scorers or DEFAULT_SCORERS,
        per_class=per_class,
        combine=combine,
        terms=terms,
        min_df=min_df,
        seed=seed or 0,
    )
    print_reading_notes(labelled_corpus)
    if as_json:
        print_json(scores.to_json(top))
    elif as_csv:
        write_csv(sys.stdout, scores.rows(top))
    else:
        print_scores(scores, top or _DEFAULT_TABLE_ROWS)
