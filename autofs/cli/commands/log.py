"""`autofs log`."""

from typing import Annotated

from typer import Exit

from autofs.cli import options
from autofs.cli.options import MLFLOW_SECTION, declare_option

EXAMPLES = """
autofs log
autofs log runs/tickets --tracking-uri http://localhost:5000 --log front
"""


def run_command(
    run_path: options.RunArgument = None,
    tracking_uri: options.TrackingUriOption = None,
    experiment: options.ExperimentOption = None,
    run_name: options.RunNameOption = None,
    log: Annotated[str, declare_option(MLFLOW_SECTION, "WHAT", "What to log: trials or front.")] = "trials",
) -> None:
    """Log a run to MLflow, skipping what is already logged."""
    from autofs.cli.terminal import print_line, print_warning
    from autofs.tracking import TrackingConfig
    from autofs.workflows.log import log_run

    result = log_run(run_path, TrackingConfig(tracking_uri, experiment, run_name, log))
    if result.warning:
        print_warning(result.warning)
        raise Exit(1)
    print_line(f"MLflow has all of {result.run_path}, as run {result.mlflow_run_id}.")
