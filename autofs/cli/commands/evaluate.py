"""`autofs evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from autofs.cli import options

if TYPE_CHECKING:
    from autofs.corpus import ReadOptions

EXAMPLES = """
autofs evaluate model.pkl test.csv
autofs evaluate model.pkl test.csv --off-topic chatter.txt
autofs evaluate new.pkl test.csv --against old.pkl --metric macro-f1
"""


@options.add_read_options(*options.FEATURE_OPTION_NAMES, *options.ORDER_OPTION_NAMES)
def run_command(
    model_path: options.ModelArgument,
    corpus: options.CorpusArgument,
    against: Annotated[
        Path | None, Option(metavar="MODEL", help="A second model, to test the significance of the difference.")
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="The primary metric. By default, the one that selected the model.")
    ] = None,
    off_topic: Annotated[
        str | None, Option(metavar="FILE", help="Texts that belong to no class, to measure how many are rejected.")
    ] = None,
    max_features: options.MaxFeaturesOption = None,
    point: options.PointOption = None,
    compact: options.CompactOption = False,
    as_json: options.JsonOption = False,
    *,
    read_options: "ReadOptions",
) -> None:
    """Score a model on labelled texts."""
    from autofs.cli import terminal
    from autofs.cli.views.evaluation import print_evaluation
    from autofs.workflows.evaluate import evaluate_file
    from autofs.workflows.models import open_model

    model = open_model(model_path, max_features, point, compact)
    other_model = open_model(against) if against else None
    report = evaluate_file(
        model, corpus, read_options, metric_name=metric, other_model=other_model, off_topic=off_topic
    )
    for note in report["notes"]:
        terminal.print_note(note)
    if as_json:
        terminal.print_json(report)
    else:
        print_evaluation(report, str(model_path), str(against))
