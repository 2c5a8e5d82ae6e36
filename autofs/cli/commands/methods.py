"""`autofs methods`."""

from typing import Annotated

from typer import Argument

from autofs.cli import options

EXAMPLES = """
autofs methods scorers
autofs methods chi2
"""


def run_command(
    name: Annotated[
        str | None,
        Argument(metavar="NAME", help="A method, or a kind such as scorers or preprocessing.", show_default=False),
    ] = None,
    plugin_paths: options.ImportOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """List the methods, or show one's hyperparameters and citation."""
    from autofs.cli.terminal import print_json
    from autofs.cli.views.methods import print_method_details, print_method_list
    from autofs.methods.reference import list_entries
    from autofs.methods.registry import import_plugin_files

    import_plugin_files(plugin_paths or ())
    entries = list_entries(name)
    if as_json:
        print_json(entries)
    elif entries[0]["name"] == name:
        print_method_details(entries)
    else:
        print_method_list(entries)
