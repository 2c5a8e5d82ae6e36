"""`autofs explain`."""

import sys
from typing import Annotated

from typer import Argument

from autofs.cli import options
from autofs.cli.options import OUTPUT_SECTION, declare_option

EXAMPLES = """
autofs explain model.pkl --top 20
autofs explain model.pkl "I was charged twice"
"""
_DEFAULT_TERM_COUNT = 10


def run_command(
    model_path: options.ModelArgument,
    text: Annotated[
        str | None, Argument(metavar="TEXT", help="A text or JSON row to explain, or - for standard input.")
    ] = None,
    max_features: options.MaxFeaturesOption = None,
    point: options.PointOption = None,
    compact: options.CompactOption = False,
    top: Annotated[
        int | None,
        declare_option(OUTPUT_SECTION, "N", "Terms for each class: 10 by default, and all with --json.", min=1),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show a model's term weights, or explain one prediction."""
    from autofs.cli.terminal import print_json
    from autofs.cli.views.explanation import print_model_explanation, print_text_explanation
    from autofs.inspection.explanation import explain_model, explain_text
    from autofs.workflows.models import open_model

    model = open_model(model_path, max_features, point, compact)
    if text == "-":
        text = sys.stdin.read()
    if as_json:
        print_json(explain_model(model, top) if text is None else explain_text(model, text))
    elif text is None:
        print_model_explanation(explain_model(model, top or _DEFAULT_TERM_COUNT))
    else:
        print_text_explanation(explain_text(model, text), top or _DEFAULT_TERM_COUNT)
