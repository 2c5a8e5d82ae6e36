"""`autofs ui`."""

import signal
from contextlib import suppress
from typing import Annotated

from typer import Option

from autofs.cli import options

EXAMPLES = """
autofs ui
autofs ui --port 8080
"""


def run_command(
    port: Annotated[
        int | None, Option(metavar="N", min=1, max=65535, help="By default 5000, or any free port if that is in use.")
    ] = None,
    tracking_uri: options.TrackingUriOption = None,
) -> None:
    """Serve the MLflow UI for this directory's runs, on localhost only."""
    from autofs.cli.terminal import print_line, print_note
    from autofs.tracking import TrackingConfig
    from autofs.tracking.server import serve_ui

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print_note("Starting MLflow. Ctrl-C stops it.")
    with suppress(KeyboardInterrupt), serve_ui(TrackingConfig(tracking_uri), port) as (url, server):
        print_line(url)
        server.wait()
