"""The output of `autofs front --choices`: each method's best score by size."""

from autofs.cli.terminal import add_row, build_table, print_json, print_line, print_paragraph, print_table
from autofs.reporting.choices import compute_best_by_choice
from autofs.storage.run_directory import RunDirectory


def print_choices(run: RunDirectory, as_json: bool) -> None:
    best_scores = compute_best_by_choice(run)
    if as_json:
        print_json(best_scores)
        return
    metric_name = run.metadata.metric_name
    print_paragraph(
        f"The best cross-validated {metric_name} of each method, by maximum {best_scores['count']}.", "bold"
    )
    size_headers = [f"{size:,}" for size in best_scores["sizes"]]
    for kind, rows in best_scores["choices"].items():
        table = build_table(kind.title(), "Trials", *size_headers, left_aligned=(kind.title(),))
        for row in rows:
            score_cells = map(_format_score, row["scores"], row["first_fold"])
            add_row(table, row["name"], f"{row['trials']:,}", *score_cells)
        print_line()
        print_table(table)
    print_line()
    print_paragraph("A score in parentheses is from the first fold only, after which the trial was pruned.")
    print_paragraph("The search favours promising combinations. For a controlled comparison, use `autofs compare`.")


def _format_score(validation_score: float | None, first_fold_score: float | None) -> str:
    if validation_score is not None:
        return f"{validation_score:.3f}"
    return "" if first_fold_score is None else f"({first_fold_score:.3f})"
