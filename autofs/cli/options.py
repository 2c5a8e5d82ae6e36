"""The arguments and options that several commands share, and the sections of `--help`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import autofs
from autofs.errors import InputError

BUDGET_SECTION = "Budget"
OBJECTIVE_SECTION = "Objective"
SEARCH_SPACE_SECTION = "Search space"
EXTRA_DATA_SECTION = "Extra training data"
VALIDATION_SECTION = "Test set and cross-validation"
EXECUTION_SECTION = "Execution"
POINT_SECTION = "Point of the Pareto front (by default, the best)"
REFIT_SECTION = "Refitting"
OUTPUT_SECTION = "Output"
MLFLOW_SECTION = "MLflow"
INPUT_SECTION = "Input format"

_SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600}


def declare_option(section: str, metavar: str, help_text: str, *flags: str, **settings: Any) -> Any:
    """Return an option that takes a value, listed under `section`. By default its flag is the parameter's name."""
    return Option(*flags, metavar=metavar, help=help_text, rich_help_panel=section, **settings)


def declare_flag(section: str, flag: str, help_text: str, **settings: Any) -> Any:
    """Return a boolean option, listed under `section`."""
    return Option(flag, help=help_text, rich_help_panel=section, **settings)


def parse_duration(text: str) -> float:
    """Return the seconds in a duration such as "90", "90s", "2m" or "1.5h"."""
    number = text.strip().lower()
    unit = "s"
    if number[-1:] in _SECONDS_PER_UNIT:
        unit = number[-1]
        number = number[:-1]
    try:
        return float(number) * _SECONDS_PER_UNIT[unit]
    except ValueError:
        raise InputError(f"--time is a duration such as 90, 90s, 2m or 1.5h, not {text!r}.") from None


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print("autofs", autofs.__version__)
        raise Exit


CorpusArgument = Annotated[
    str,
    Argument(
        metavar="CORPUS", help="A file of labelled texts or features, a directory of texts, or - for standard input."
    ),
]
RunArgument = Annotated[
    Path | None, Argument(metavar="RUN", help="A run directory. By default, the latest.", show_default=False)
]
ModelArgument = Annotated[Path, Argument(metavar="MODEL", help="A run directory, or an export in any format.")]
VersionOption = Annotated[bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")]
ImportOption = Annotated[
    list[Path] | None, Option("--import", metavar="FILE", help="A Python file that registers plugin methods.")
]

MetricOption = Annotated[
    str | None,
    declare_option(
        OBJECTIVE_SECTION,
        "NAME",
        "accuracy, balanced-accuracy, macro-f1, micro-f1, mcc, f1:CLASS, roc-auc, average-precision, log-loss (shown "
        "negated) or a scikit-learn scorer. By default, accuracy; macro-f1 for very imbalanced classes; "
        "micro-f1 for multi-label data.",
    ),
]
CountOption = Annotated[
    str | None,
    declare_option(
        OBJECTIVE_SECTION,
        "UNIT",
        "The unit of model size: terms (the default), dimensions, or bytes of packed terms and quantized weights.",
    ),
]
TestOption = Annotated[
    str | None, declare_option(VALIDATION_SECTION, "FILE", "A labelled file to use as the test set.", "--test")
]
UnlabeledOption = Annotated[
    str | None,
    declare_option(
        EXTRA_DATA_SECTION,
        "FILE",
        "Texts without labels to learn from. Any p(CLASS) columns or predicted labels in it are soft targets.",
    ),
]
TeacherOption = Annotated[
    str | None,
    declare_option(
        EXTRA_DATA_SECTION,
        "MODEL",
        "Pretrained embeddings to learn from: the Hugging Face name or the directory of a Model2Vec or ONNX model, "
        "such as minishlab/potion-base-8M. Exports do not need it.",
    ),
]
OffTopicOption = Annotated[
    str | None,
    declare_option(
        EXTRA_DATA_SECTION, "FILE", "Texts that belong to no class, so that confidence falls on such texts."
    ),
]
SeedOption = Annotated[
    int | None, declare_option(EXECUTION_SECTION, "N", "The random seed of splits and methods: 0 by default.")
]
JobsOption = Annotated[
    int | None, declare_option(EXECUTION_SECTION, "N", "Worker processes. By default, one for each usable core.")
]

MaxFeaturesOption = Annotated[int | None, declare_option(POINT_SECTION, "K", "The best point of at most K terms.")]
PointOption = Annotated[int | None, declare_option(POINT_SECTION, "N", "The point numbered N in `autofs front`.")]
CompactOption = Annotated[bool, declare_flag(POINT_SECTION, "--compact", "The smallest point within 0.01 of the best.")]
TrainingSpaceOption = Annotated[
    str | None,
    declare_option(REFIT_SECTION, "FILE", "The model's search space, if it has a dictionary or plugin methods."),
]

JsonOption = Annotated[bool, declare_flag(OUTPUT_SECTION, "--json", "Print one JSON value and nothing else.")]
FormatOption = Annotated[
    str | None,
    declare_option(
        OUTPUT_SECTION,
        "NAME",
        "pickle, python, javascript, json or mlflow. By default, the extension of -o decides.",
        "--format",
    ),
]

TrackingUriOption = Annotated[
    str | None,
    declare_option(
        MLFLOW_SECTION, "URI", "An MLflow server or store. By default, MLFLOW_TRACKING_URI or mlruns/mlflow.db."
    ),
]
ExperimentOption = Annotated[str | None, declare_option(MLFLOW_SECTION, "NAME", "The MLflow experiment.")]
RunNameOption = Annotated[str | None, declare_option(MLFLOW_SECTION, "NAME", "The name of a new MLflow run.")]


def declare_output_option(help_text: str) -> Any:
    return declare_option(OUTPUT_SECTION, "PATH", help_text, "-o", "--output")


@dataclass(frozen=True)
class _ReadOption:
    """The command-line form of one field of `ReadOptions`."""

    declaration: Any
    value_type: Any = str | None
    default: Any = None

    def to_parameter(self, name: str) -> inspect.Parameter:
        annotation: Any = Annotated[self.value_type, self.declaration]
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=self.default, annotation=annotation)


_READ_OPTIONS = {
    "text": _ReadOption(
        declare_option(
            INPUT_SECTION,
            "COL",
            "The text column, by name or position. Repeat it to join several; none for a table without text.",
        ),
        value_type=list[str] | None,
    ),
    "feature": _ReadOption(
        declare_option(
            INPUT_SECTION, "COL", "A numeric or categorical column to select from; repeatable. Without text, all are."
        ),
        value_type=list[str] | None,
    ),
    "weight": _ReadOption(declare_option(INPUT_SECTION, "COL", "A column of row weights, for fitting and scoring.")),
    "label": _ReadOption(
        declare_option(INPUT_SECTION, "COL", "The label column; or 0/1 columns, one for each class, as a,b,c.")
    ),
    "label_separator": _ReadOption(
        declare_option(INPUT_SECTION, "SEP", "The separator within a multi-label cell, or none.")
    ),
    "keep_label_case": _ReadOption(
        declare_flag(INPUT_SECTION, "--keep-label-case", "Treat labels as case-sensitive."),
        value_type=bool,
        default=False,
    ),
    "group": _ReadOption(
        declare_option(VALIDATION_SECTION, "COL", "Keep rows with the same value on one side of every split.")
    ),
    "order_by": _ReadOption(
        declare_option(VALIDATION_SECTION, "COL", "Use the newest rows as the test set, and validate forward in time.")
    ),
    "date_format": _ReadOption(
        declare_option(VALIDATION_SECTION, "FORMAT", "The date format of --order-by, as in %d/%m/%Y.")
    ),
    "encoding": _ReadOption(declare_option(INPUT_SECTION, "NAME", "The file's encoding. By default, it is detected.")),
    "separator": _ReadOption(declare_option(INPUT_SECTION, "SEP", "The field separator. By default, it is detected.")),
    "header": _ReadOption(
        declare_flag(
            INPUT_SECTION, "--header/--no-header", "Whether the table starts with column names.", show_default=False
        ),
        value_type=bool | None,
    ),
    "sheet": _ReadOption(declare_option(INPUT_SECTION, "NAME", "The worksheet, by name or position.")),
}
LABEL_OPTION_NAMES = ("label", "label_separator", "keep_label_case", "weight")
FEATURE_OPTION_NAMES = ("feature",)
ORDER_OPTION_NAMES = ("order_by", "date_format")
SPLIT_OPTION_NAMES = ("group", *ORDER_OPTION_NAMES)


def add_read_options(*excluded_names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add the input options, except `excluded_names`, to a command, which receives them as `read_options`."""
    added_parameters = [
        option.to_parameter(name) for name, option in _READ_OPTIONS.items() if name not in excluded_names
    ]

    def decorate_command(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def call_command(**arguments: Any) -> None:
            from autofs.corpus import ReadOptions

            values = {parameter.name: arguments.pop(parameter.name) for parameter in added_parameters}
            command(**arguments, read_options=ReadOptions(**values))

        own_parameters = inspect.signature(command).parameters.values()
        parameters = [parameter for parameter in own_parameters if parameter.name != "read_options"]
        parameters += added_parameters
        call_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return call_command

    return decorate_command
