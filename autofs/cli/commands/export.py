"""`autofs export`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from autofs.cli import options
from autofs.cli.options import OUTPUT_SECTION, POINT_SECTION, REFIT_SECTION, declare_flag, declare_option

EXAMPLES = """
autofs export -o model.pkl
autofs export --compact -o model.py
autofs export --max-bytes 20k --min-confidence 0.6 -o model.js
autofs export runs/tickets --max-features 100 --refit -o model.json
"""


def run_command(
    output_path: Annotated[Path, options.declare_output_option("Where to write the model.")],
    run_path: options.RunArgument = None,
    format_name: options.FormatOption = None,
    as_json: options.JsonOption = False,
    min_confidence: Annotated[
        float | None, declare_option(OUTPUT_SECTION, "P", "Make the model's predict return None below this confidence.")
    ] = None,
    max_features: options.MaxFeaturesOption = None,
    max_bytes: Annotated[
        str | None, declare_option(POINT_SECTION, "N", "The best point whose whole file fits, as in 20000 or 20k.")
    ] = None,
    point: options.PointOption = None,
    compact: options.CompactOption = False,
    refit: Annotated[
        bool, declare_flag(REFIT_SECTION, "--refit", "Refit the point's recipe on the training and test sets.")
    ] = False,
    corpus: Annotated[str | None, declare_option(REFIT_SECTION, "FILE", "The run's corpus, if it has moved.")] = None,
    test: Annotated[str | None, declare_option(REFIT_SECTION, "FILE", "The run's test file, if it has moved.")] = None,
    space: options.TrainingSpaceOption = None,
    unlabeled: options.UnlabeledOption = None,
    teacher: options.TeacherOption = None,
    off_topic: options.OffTopicOption = None,
) -> None:
    """Write a point of a run's Pareto front as a model."""
    from autofs.cli import terminal
    from autofs.cli.views.export import print_export_warnings, print_exported_point
    from autofs.cli.views.extra_inputs import show_extra_inputs
    from autofs.workflows.export import ExportConfig, describe_exported_point, export_point
    from autofs.workflows.models import open_run

    run = open_run(run_path)
    # The training code, which ExtraInputs imports, is slow to load.
    needs_inputs = refit or unlabeled or teacher or off_topic
    with show_extra_inputs(unlabeled, teacher, off_topic) if needs_inputs else nullcontext() as extra_inputs:
        config = ExportConfig(
            max_features=max_features,
            point=point,
            compact=compact,
            max_bytes=max_bytes,
            format=format_name,
            min_confidence=min_confidence,
            refit=refit,
            corpus=corpus,
            test=test,
            space=space,
            extra_inputs=extra_inputs,
        )
        selected_point, model = export_point(run, output_path, config)
    summary = describe_exported_point(run, selected_point, model, output_path, format_name)
    print_export_warnings(run, model, is_refit_requested=refit)
    if as_json:
        terminal.print_json(summary)
    else:
        print_exported_point(selected_point, model, summary)
