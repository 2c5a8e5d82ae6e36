"""`autofs predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from autofs.cli import options
from autofs.cli.options import OUTPUT_SECTION, declare_flag

if TYPE_CHECKING:
    from autofs.corpus import ReadOptions

EXAMPLES = """
autofs predict model.pkl new.csv -o labelled.xlsx
autofs predict model.pkl new.csv --min-confidence 0.8 --explain
echo "I was charged twice" | autofs predict model.pkl
"""


@options.add_read_options(*options.FEATURE_OPTION_NAMES, *options.LABEL_OPTION_NAMES, *options.SPLIT_OPTION_NAMES)
def run_command(
    model_path: options.ModelArgument,
    source: Annotated[
        str, Argument(metavar="FILE", help="A table, or one text per line. By default, standard input.")
    ] = "-",
    min_confidence: Annotated[
        float | None,
        Option(metavar="P", help="Leave the label empty below this confidence. By default, the export's own."),
    ] = None,
    output_path: Annotated[
        Path | None, options.declare_output_option("A .csv, .tsv, .xlsx, .json or .jsonl file, instead of stdout.")
    ] = None,
    overwrite: Annotated[
        bool,
        declare_flag(
            OUTPUT_SECTION, "--overwrite", "Replace the -o file even if it is not an unedited output of predict."
        ),
    ] = False,
    explain: Annotated[
        bool, declare_flag(OUTPUT_SECTION, "--explain", "Add the terms that contribute most to each label.")
    ] = False,
    probabilities: Annotated[
        bool, declare_flag(OUTPUT_SECTION, "--probabilities", "Add a probability column for each class.")
    ] = False,
    as_json: options.JsonOption = False,
    max_features: options.MaxFeaturesOption = None,
    point: options.PointOption = None,
    compact: options.CompactOption = False,
    *,
    read_options: "ReadOptions",
) -> None:
    """Add a predicted label and its confidence to each row of a file."""
    from autofs.cli.views.predictions import print_prediction_summary, print_predictions
    from autofs.workflows.models import open_model
    from autofs.workflows.predict import Predictions, check_output_path

    if output_path == Path("-"):
        output_path = None
    if output_path:
        check_output_path(output_path, source, model_path)
    model = open_model(model_path, max_features, point, compact)
    predictions = Predictions(
        model, source, read_options, min_confidence=min_confidence, explain=explain, probabilities=probabilities
    )
    if output_path:
        predictions.save(output_path, as_json=as_json, overwrite=overwrite)
    else:
        print_predictions(predictions, as_json)
    print_prediction_summary(predictions, output_path)
