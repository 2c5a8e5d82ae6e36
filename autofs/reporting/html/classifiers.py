"""The JavaScript classifiers behind the report's text box."""

from typing import Any

from autofs.export.javascript_file import build_function_body, find_unsupported_reason
from autofs.records.front import select_compact_point
from autofs.records.trial import Point
from autofs.reporting.summary import has_columns
from autofs.storage.run_directory import RunDirectory

# For all points together. Plotly alone is about twice this.
_MAX_TOTAL_BYTES = 2_500_000
_BASE64_EXPANSION = 4 / 3
_TOO_LARGE = "it would make this page too large"


def build_classifier_data(run: RunDirectory) -> list[dict[str, Any] | None]:
    """Return, for each point of the front, its "code" or the "reason" why the report has none.

    It is None in a run with input columns, for which a text box is no input.
    Within _MAX_TOTAL_BYTES, the compact and best points come first, and then the others from the smallest.
    """
    front = run.front
    if not front or has_columns(run):
        return [None] * len(front)
    priority_indices = [front.index(select_compact_point(front)), len(front) - 1]
    remaining_bytes = _MAX_TOTAL_BYTES
    data_by_index = {}
    for index in dict.fromkeys([*priority_indices, *range(len(front))]):
        data_by_index[index] = _build_point_classifier(run, front[index], remaining_bytes)
        remaining_bytes -= len(data_by_index[index].get("code", ""))
    return [data_by_index[index] for index in range(len(front))]


def _build_point_classifier(run: RunDirectory, point: Point, max_bytes: int) -> dict[str, str]:
    if _BASE64_EXPANSION * (point.byte_count or 0) > max_bytes:
        return {"reason": _TOO_LARGE}
    model = run.load_model(point)
    # Reports are shared, and the code holds every term and pattern.
    if model.counter.rules.banned:
        return {"reason": "its code would reveal the banned words"}
    if point.recipe["min_df"] < 2:
        return {"reason": "its code would reveal words that occur in a single text"}
    if model.counter.rules.case_folding == "unicode":
        return {"reason": "in a format 1 model, the order of the terms can reveal a training text"}
    reason = find_unsupported_reason(model)
    if reason:
        return {"reason": reason}
    code = build_function_body(model)
    return {"code": code} if len(code) <= max_bytes else {"reason": _TOO_LARGE}
