"""Parses the metric options, and chooses the default metric."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from autofs.errors import InputError, build_unknown_name_error
from autofs.metrics.metric import Metric
from autofs.metrics.probability import AVERAGE_PRECISION, NEGATED_LOG_LOSS, ROC_AUC, ProbabilityMetric

METRIC_NAMES = ("accuracy", "balanced-accuracy", "macro-f1", "micro-f1", "mcc")
"""The metrics of confusion counts that need no class."""
CUSTOM_PREFIX = "custom:"
# The names with underscores are scikit-learn's scorers. Their built-in equivalents are faster.
_ALIASES = {
    "log-loss": NEGATED_LOG_LOSS,
    "neg_log_loss": NEGATED_LOG_LOSS,
    "roc_auc": ROC_AUC,
    "roc_auc_ovr": ROC_AUC,
    "average_precision": AVERAGE_PRECISION,
    "balanced_accuracy": "balanced-accuracy",
    "f1_macro": "macro-f1",
    "f1_micro": "micro-f1",
    "matthews_corrcoef": "mcc",
}
_POSITIVE_LABELS = ("1", "1.0", "True")
_MAX_MINORITY_RATIO = 2 / 3
_SCORER_REPR = re.compile(
    r"make_scorer\((?P<function>[^,]+)(?P<negated>, greater_is_better=False)?"
    r", response_method=(?:'\w+'|\(.*?\)|\[.*?\])(?:, (?P<options>.*))?\)",
    re.DOTALL,
)
# Accuracy can exceed the majority class's by at most the minority fraction. Below this fraction, the compact
# point's tolerance of 0.01 covers over a fifth of that range.
_MIN_MINORITY_FRACTION = 0.05
# The range must also span this many standard errors, unless the classes are too balanced for it to be the cause.
_MIN_STANDARD_ERRORS = 4
_BALANCED_MINORITY_FRACTION = 0.25


def choose_default_metric(class_counts: Mapping[str, int], multilabel: bool) -> str:
    """Return the name of the default metric for training rows with these `class_counts`.

    It is micro-F1 for multi-label data. Otherwise it is accuracy, or macro-F1 where one class is so dominant
    that accuracy cannot distinguish a model from the majority class.
    """
    if multilabel:
        return "micro-f1"
    row_count = sum(class_counts.values())
    minority_fraction = 1 - max(class_counts.values()) / row_count
    if minority_fraction >= _BALANCED_MINORITY_FRACTION:
        return "accuracy"
    standard_error = math.sqrt(minority_fraction * (1 - minority_fraction) / row_count)
    required_fraction = max(_MIN_MINORITY_FRACTION, _MIN_STANDARD_ERRORS * standard_error)
    return "accuracy" if minority_fraction >= required_fraction else "macro-f1"


def resolve_positive_class(name: str | None, class_counts: Mapping[str, int], multilabel: bool) -> str | None:
    """Return `name`, with a class appended if average precision would otherwise be that of a clear majority class."""
    if _ALIASES.get(name or "", name) != AVERAGE_PRECISION or multilabel or len(class_counts) != 2:
        return name
    (first_label, first_count), (second_label, second_count) = class_counts.items()
    if second_label in _POSITIVE_LABELS or first_count >= _MAX_MINORITY_RATIO * second_count:
        return name
    return f"{AVERAGE_PRECISION}:{first_label}"


def name_custom_metric(function: Callable[..., float]) -> str:
    """Return the name that a run records for a scorer or a metric function, as in "custom:fbeta_score(beta=2)"."""
    scorer_match = _SCORER_REPR.fullmatch(repr(function))
    if scorer_match is None:
        return CUSTOM_PREFIX + getattr(function, "__name__", type(function).__name__)
    sign = "neg_" if scorer_match["negated"] else ""
    options = f"({scorer_match['options']})" if scorer_match["options"] else ""
    # An object's address would change the name on resume.
    return CUSTOM_PREFIX + sign + scorer_match["function"] + re.sub(r" at 0x\w+", "", options)


def is_custom_metric(name: str | None) -> bool:
    """Return whether `name` stands for a callable, which no run or model stores."""
    return name is not None and name.startswith(CUSTOM_PREFIX)


def parse_metric(
    name: str | Callable[..., float] | None,
    classes: Iterable[str],
    multilabel: bool,
    min_precision: str | None = None,
    class_values: Sequence[Any] | None = None,
) -> Metric:
    """Return the metric `name`, or recall at the floor `min_precision`, such as "spam=0.99".

    With neither it is accuracy, or micro-F1 for multi-label data. `name` may also be a scikit-learn scorer, its
    name, or a function of `(y_true, y_pred)`. A callable receives `class_values` as the labels of `classes`.
    """
    labels = tuple(map(str, classes))
    if min_precision is not None:
        if name is not None:
            raise InputError(
                f"A precision floor makes recall the metric, so it conflicts with the metric {name!r}. "
                "Give --min-precision or --metric, not both."
            )
        label, floor = _parse_floor(min_precision, labels)
        return Metric("recall", labels, multilabel, target=_find_class(label, labels), floor=floor)
    if callable(name):
        from autofs.metrics.scorer import build_scorer_metric

        values = class_values or _infer_class_values(labels)
        return build_scorer_metric(name_custom_metric(name), name, labels, values, multilabel)
    if name is None:
        name = "micro-f1" if multilabel else "accuracy"
    return _parse_name(_ALIASES.get(name, name), labels, multilabel)


def _parse_name(name: str, labels: tuple[str, ...], multilabel: bool) -> Metric:
    if name in METRIC_NAMES:
        return Metric(name, labels, multilabel)
    if name in (ROC_AUC, AVERAGE_PRECISION, NEGATED_LOG_LOSS):
        return ProbabilityMetric(name, labels, multilabel)
    if is_custom_metric(name):
        raise InputError(f"The metric {name} is a callable, which is not stored. Pass it again as metric= in Python.")
    kind, _, label = name.partition(":")
    if kind in (ROC_AUC, AVERAGE_PRECISION):
        return ProbabilityMetric(kind, labels, multilabel, target=_find_class(label, labels))
    if kind.lower() != "f1":
        return _parse_scorer_name(name, labels, multilabel)
    if not label and not multilabel and len(labels) == 2:
        # As in scikit-learn's scorer "f1".
        label = next((label for label in labels if label in _POSITIVE_LABELS), "")
    if not label:
        raise InputError(
            f"The metric f1 needs a class, as in 'f1:{labels[-1]}'. For all classes use macro-f1 or micro-f1."
        )
    return Metric("f1", labels, multilabel, target=_find_class(label, labels))


def _parse_scorer_name(name: str, labels: tuple[str, ...], multilabel: bool) -> Metric:
    from sklearn.metrics import get_scorer, get_scorer_names

    from autofs.metrics.scorer import build_scorer_metric

    if name not in get_scorer_names():
        raise build_unknown_name_error(
            "metric", name, [*METRIC_NAMES, "f1:CLASS", ROC_AUC, AVERAGE_PRECISION, "log-loss"]
        )
    return build_scorer_metric(name, get_scorer(name), labels, _infer_class_values(labels), multilabel)


def _infer_class_values(labels: tuple[str, ...]) -> Sequence[Any]:
    """Return integer and boolean labels as integers, since a scorer's default positive class is 1."""
    if set(labels) <= {"False", "True"}:
        return [int(label == "True") for label in labels]
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in labels):
        return [int(label) for label in labels]
    return labels


def _parse_floor(text: str, labels: tuple[str, ...]) -> tuple[str, float]:
    label, _, number = text.rpartition("=")
    if not label:
        raise InputError(f"The precision floor {text!r} needs a class and a number, as in '{labels[-1]}=0.99'.")
    try:
        floor = float(number)
    except ValueError:
        floor = math.nan
    if not 0 < floor <= 1:
        raise InputError(f"A precision floor is a number above 0 and at most 1, as in '{label}=0.99', not {number!r}.")
    return label, floor


def _find_class(label: str, labels: tuple[str, ...]) -> int:
    if label in labels:
        return labels.index(label)
    # Spellings that differ in case or outer spaces are one class, and the user may type any of them.
    matches = [index for index, name in enumerate(labels) if name.casefold() == label.strip().casefold()]
    if len(matches) != 1:
        raise build_unknown_name_error("class", label, labels)
    return matches[0]
