"""Which methods can be combined in one recipe."""

from autofs.methods.registry import Method

DEFAULT_SCORER = "ig"
DEFAULT_SIGNED_SCORER = "ngl"


def get_default_scorer(selector: Method) -> str:
    return DEFAULT_SIGNED_SCORER if selector.needs_class_scores else DEFAULT_SCORER


def find_conflict(*methods: Method | None, multilabel: bool = False, numeric: bool = False) -> str | None:
    """Return why `methods`, at most one of each kind, cannot be in one recipe, or None if they can.

    Any kind may be omitted, but a classifier given without a reducer is assumed to have none. `numeric` is whether
    the input has numeric or categorical columns.
    """
    method_by_kind = {method.kind: method for method in methods if method}
    weighting = method_by_kind.get("weighting")
    scorer = method_by_kind.get("scorer")
    selector = method_by_kind.get("selector")
    reducer = method_by_kind.get("reducer")
    classifier = method_by_kind.get("classifier")

    for method in method_by_kind.values():
        if multilabel and not method.accepts_multilabel:
            return f"{method.name} does not support multi-label data"
        if numeric and not method.supports_numeric_columns:
            return f"{method.name} requires counts, and does not support numeric or categorical columns"
    signed_step = None
    for step in filter(None, [weighting, reducer, classifier]):
        if signed_step and not step.accepts_signed:
            return f"{step.name} cannot take the negative values of {signed_step.name}"
        if step.signed:
            signed_step = step
    if selector and scorer and selector.needs_class_scores and not (scorer.signed and scorer.by_class):
        return f"{selector.name} needs a signed score for each class, as from the scorer {DEFAULT_SIGNED_SCORER}"
    if selector and reducer and selector.clusters:
        return f"k cannot count the clusters of both {selector.name} and {reducer.name}"
    if classifier and classifier.needs_reducer and not reducer:
        return f"{classifier.name} needs a reducer, as in lsa+{classifier.name}"
    return None
