"""The command-line interface: `commands/` parses arguments and calls a workflow; `views/` prints the result.

Slow imports are deferred until a command runs, so that `--help` is quick.
"""

import os
import sys
import time
from importlib import import_module
from io import TextIOWrapper
from typing import TYPE_CHECKING

from autofs.errors import InputError
from autofs.utils.process import measure_bytecode_compilation, raise_gc_threshold

if TYPE_CHECKING:
    from typer import Typer

START_TIME = time.monotonic()
INPUT_ERROR_EXIT_CODE = 2
COMMAND_GROUPS = {
    "Search": ("inspect", "optimize", "front", "export"),
    "Use a model": ("predict", "evaluate", "explain", "retrain"),
    "Study feature-selection methods": ("methods", "score", "compare"),
    "MLflow": ("ui", "log"),
}
_EXAMPLES = """
autofs optimize tickets.csv --time 2m
autofs export --compact -o model.pkl
autofs predict model.pkl new.csv -o labelled.csv
autofs optimize --help
"""


def build_app() -> "Typer":
    import typer

    from autofs.cli.help import SectionedCommand, SectionedGroup
    from autofs.cli.options import VersionOption

    app = typer.Typer(
        cls=SectionedGroup,
        help="Feature selection for text classifiers: find the best model that reads only K terms, for every K.",
        epilog=_EXAMPLES,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback()
    def declare_global_options(version: VersionOption = False) -> None:
        pass

    for section, names in COMMAND_GROUPS.items():
        for name in names:
            module = import_module(f"autofs.cli.commands.{name}")
            register = app.command(name, cls=SectionedCommand, epilog=module.EXAMPLES, rich_help_panel=section)
            register(module.run_command)
    return app


def main() -> None:
    raise_gc_threshold()
    measure_bytecode_compilation()
    _set_up_streams()
    # The computation runs in worker processes, so a BLAS thread pool here would only slow start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        # On Windows, Typer would expand *, $ and % even within quotes, and so change a text or a separator.
        # Only `compare` takes many files.
        build_app()(prog_name="autofs", windows_expand_args=sys.argv[1:2] == ["compare"])
    except InputError as error:
        from autofs.cli import terminal

        terminal.print_error(str(error))
        sys.exit(INPUT_ERROR_EXIT_CODE)


def _set_up_streams() -> None:
    """Use UTF-8 for files and pipes regardless of the locale. A terminal keeps its own encoding."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
            if not stream.isatty():
                stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    if isinstance(sys.stdin, TextIOWrapper) and not sys.stdin.isatty():
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
