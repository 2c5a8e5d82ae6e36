"""`autofs inspect`."""

from typing import TYPE_CHECKING

from autofs.cli import options

if TYPE_CHECKING:
    from autofs.corpus import ReadOptions

EXAMPLES = """
autofs inspect tickets.csv
autofs inspect train.csv --test test.csv --text body --label queue
"""


@options.add_read_options()
def run_command(
    corpus: options.CorpusArgument,
    test: options.TestOption = None,
    as_json: options.JsonOption = False,
    *,
    read_options: "ReadOptions",
) -> None:
    """Show how a corpus is read: columns, classes and duplicates."""
    from autofs.cli.terminal import print_json
    from autofs.cli.views.corpus import print_inspection
    from autofs.workflows.inspect import inspect_corpus

    summary = inspect_corpus(corpus, test, read_options)
    if as_json:
        print_json(summary)
    else:
        print_inspection(summary)
