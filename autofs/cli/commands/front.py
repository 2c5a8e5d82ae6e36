"""`autofs front`."""

from typing import Annotated

from autofs.cli import options
from autofs.cli.options import OUTPUT_SECTION, declare_flag

EXAMPLES = """
autofs front
autofs front runs/tickets --all
autofs front --choices
"""


def run_command(
    run_path: options.RunArgument = None,
    show_all: Annotated[
        bool, declare_flag(OUTPUT_SECTION, "--all", "List every point, not a dozen representative ones.")
    ] = False,
    choices: Annotated[
        bool, declare_flag(OUTPUT_SECTION, "--choices", "Show each method's best score by size instead.")
    ] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Show a run's Pareto front of score against size."""
    from autofs.cli.views.choices import print_choices
    from autofs.cli.views.front import print_front
    from autofs.workflows.models import open_run

    run = open_run(run_path)
    if choices:
        print_choices(run, as_json)
    else:
        print_front(run, as_json, show_all)
