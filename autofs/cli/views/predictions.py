"""The output of `autofs predict`."""

import sys
from pathlib import Path

from autofs.cli.terminal import EscapingStdout, print_note
from autofs.utils.formatting import format_count
from autofs.workflows.predict import Predictions


def print_predictions(predictions: Predictions, as_json: bool) -> None:
    stream = EscapingStdout() if sys.stdout.isatty() else sys.stdout
    if as_json:
        predictions.write_json(stream)
    else:
        predictions.write_csv(stream)
    sys.stdout.flush()


def print_prediction_summary(predictions: Predictions, output_path: Path | None) -> None:
    """Print the notes and row counts of `predictions`, which must have been consumed."""
    for note in predictions.notes:
        print_note(note)
    destination = f" in {output_path}" if output_path else ""
    summary = f"Labelled {predictions.labelled_count:,} of {format_count(predictions.row_count, 'row')}{destination}."
    if predictions.low_confidence_count:
        threshold = predictions.min_confidence
        summary += f" Left unlabelled: {predictions.low_confidence_count:,} below confidence {threshold:g}."
    if predictions.empty_text_count:
        summary += f" Left unlabelled: {predictions.empty_text_count:,} with no text."
    print_note(summary)
