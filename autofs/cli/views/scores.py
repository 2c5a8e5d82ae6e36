"""The output of `autofs score`."""

from rich.table import Table

from autofs.cli.terminal import add_row, build_table, print_line, print_table, stdout_console
from autofs.utils.formatting import format_count
from autofs.workflows.score import TermScores

_RANK_COLUMN_WIDTH = 4
_SCORER_COLUMNS_WIDTH = 22
_TERM_HEADER = " Term"


def print_scores(scores: TermScores, top: int) -> None:
    """Print the `top` terms of each scorer, with as many scorers side by side as the terminal's width allows."""
    scorers_per_table = max(1, (stdout_console.width - _RANK_COLUMN_WIDTH) // _SCORER_COLUMNS_WIDTH)
    for label in scores.rankings:
        if label is not None:
            print_line(f"Class '{label}'", "bold")
        for start in range(0, len(scores.scorers), scorers_per_table):
            scorers = scores.scorers[start : start + scorers_per_table]
            print_table(_build_ranking_table(scores, scorers, label, top))
            print_line()
    if top < len(scores.terms):
        term_count = format_count(len(scores.terms), "term")
        print_line(f"The best {top:,} of {term_count}. --top N shows more; --csv and --json give all.")


def _build_ranking_table(scores: TermScores, scorers: list[str], label: str | None, top: int) -> Table:
    headers = [header for scorer in scorers for header in (_TERM_HEADER, scorer)]
    table = build_table("#", *headers, left_aligned=(_TERM_HEADER,))
    rankings = [scores.ranked(scorer, label, top).items() for scorer in scorers]
    for rank, scored_terms in enumerate(zip(*rankings, strict=True), 1):
        cells = [str(rank)]
        for term, score in scored_terms:
            cells += [f" {term}", f"{score:.5g}"]
        add_row(table, *cells)
    return table
