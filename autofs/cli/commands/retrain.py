"""`autofs retrain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from autofs.cli import options
from autofs.cli.options import REFIT_SECTION, declare_flag

if TYPE_CHECKING:
    from autofs.corpus import ReadOptions

EXAMPLES = """
autofs retrain model.pkl latest.csv
autofs retrain model.pkl latest.csv --same-terms -o updated.pkl
"""


@options.add_read_options(*options.FEATURE_OPTION_NAMES)
def run_command(
    model_path: options.ModelArgument,
    corpus: options.CorpusArgument,
    same_terms: Annotated[
        bool, declare_flag(REFIT_SECTION, "--same-terms", "Skip feature selection, and refit only the weights.")
    ] = False,
    space: options.TrainingSpaceOption = None,
    unlabeled: options.UnlabeledOption = None,
    teacher: options.TeacherOption = None,
    off_topic: options.OffTopicOption = None,
    output_path: Annotated[
        Path | None,
        options.declare_output_option("Where to write the model. By default, NAME-retrained in the current directory."),
    ] = None,
    format_name: options.FormatOption = None,
    as_json: options.JsonOption = False,
    max_features: options.MaxFeaturesOption = None,
    point: options.PointOption = None,
    compact: options.CompactOption = False,
    *,
    read_options: "ReadOptions",
) -> None:
    """Fit a model's recipe on a new corpus, and list what changed."""
    from autofs.cli.terminal import print_json
    from autofs.cli.views.export import print_contents_warning, print_retraining_notes, print_retraining_summary
    from autofs.cli.views.extra_inputs import show_extra_inputs
    from autofs.workflows.export import choose_retrained_path, export_retrained_model
    from autofs.workflows.models import open_model

    with show_extra_inputs(unlabeled, teacher, off_topic, read_options.encoding) as extra_inputs:
        new_model, summary = export_retrained_model(
            open_model(model_path, max_features, point, compact),
            corpus,
            read_options,
            output_path=output_path or choose_retrained_path(model_path, format_name),
            format_name=format_name,
            same_terms=same_terms,
            space=space,
            extra_inputs=extra_inputs,
            on_corpus=print_retraining_notes,
        )
    print_contents_warning(new_model)
    if as_json:
        print_json(summary)
    else:
        print_retraining_summary(new_model, summary)
