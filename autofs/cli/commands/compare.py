"""`autofs compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit

from autofs.cli import options
from autofs.cli.options import (
    BUDGET_SECTION,
    MLFLOW_SECTION,
    OUTPUT_SECTION,
    VALIDATION_SECTION,
    declare_flag,
    declare_option,
)

if TYPE_CHECKING:
    from autofs.corpus import ReadOptions

EXAMPLES = """
autofs compare tickets.csv --method ig --method chi2 --k 20 --k 100
autofs compare tickets.csv reviews.csv --method scorers
autofs compare tickets.csv --space filters --space default
"""
_CONTENDER_SECTION = "What to compare"
_INTERRUPT_EXIT_CODE = 130


@options.add_read_options()
def run_command(
    corpora: Annotated[
        list[str],
        Argument(metavar="CORPUS", help="Labelled files, or directories with train.csv and optionally test.csv."),
    ],
    methods: Annotated[
        list[str] | None,
        declare_option(
            _CONTENDER_SECTION,
            "NAME",
            "A method; a combination, as in chi2+chiclust; or a whole kind, as in scorers. "
            "Repeat it. The first is the reference of the significance tests.",
            "--method",
        ),
    ] = None,
    spaces: Annotated[
        list[str] | None,
        declare_option(
            _CONTENDER_SECTION, "NAME|FILE", "A search space, for nested cross-validation. Repeat it.", "--space"
        ),
    ] = None,
    shared_methods: Annotated[
        list[str] | None,
        declare_option(
            _CONTENDER_SECTION,
            "NAME",
            "Use this in every recipe instead of ig, top-k, log-tf-idf or linear-svm.",
            "--with",
        ),
    ] = None,
    sizes: Annotated[
        list[int] | None,
        declare_option(
            _CONTENDER_SECTION, "K", "A model size. Repeat it. By default 10, 20, 50, 100, 200 and 500.", "--k"
        ),
    ] = None,
    plugin_paths: options.ImportOption = None,
    metric: options.MetricOption = None,
    count: options.CountOption = None,
    folds: Annotated[int, declare_option(VALIDATION_SECTION, "N", "Cross-validation folds; 1 holds out 20%.")] = 5,
    trials: Annotated[int, declare_option(BUDGET_SECTION, "N", "The trials of each search of a --space.")] = 12,
    seed: options.SeedOption = None,
    jobs: options.JobsOption = None,
    out: Annotated[
        Path | None,
        declare_option(OUTPUT_SECTION, "DIR", "The output directory. By default, a new one in mlruns/comparisons."),
    ] = None,
    as_json: options.JsonOption = False,
    tracking_uri: options.TrackingUriOption = None,
    experiment: options.ExperimentOption = None,
    log: Annotated[bool, declare_flag(MLFLOW_SECTION, "--log/--no-log", "Whether to log the results.")] = True,
    *,
    read_options: "ReadOptions",
) -> None:
    """Benchmark methods or search spaces, with significance tests."""
    from autofs.cli import terminal
    from autofs.cli.views.comparison import display_progress, print_comparison, print_dataset_notes
    from autofs.methods.registry import import_plugin_files
    from autofs.tracking import TrackingConfig
    from autofs.workflows.compare import ComparisonConfig, run_comparison
    from autofs.workflows.compare.output import log_to_mlflow

    import_plugin_files(plugin_paths or ())
    config = ComparisonConfig(
        methods=methods or (),
        spaces=spaces or (),
        shared=shared_methods or (),
        sizes=sizes or ComparisonConfig.sizes,
        folds=folds,
        trials=trials,
        count=ComparisonConfig.count if count is None else count,
        metric=metric,
        seed=seed or 0,
        jobs=jobs,
        out=out,
        reading=read_options,
    )
    tracking_config = TrackingConfig(tracking_uri, experiment)
    with display_progress() as on_step:
        comparison = run_comparison(corpora, config, on_corpus=print_dataset_notes, on_step=on_step)
    if not as_json:
        print_comparison(comparison)
    warning = log_to_mlflow(comparison, config, tracking_config) if log else None
    if warning:
        terminal.print_warning(warning)
    if as_json:
        terminal.print_json(comparison.to_json())
    if comparison.interrupted:
        raise Exit(_INTERRUPT_EXIT_CODE)
