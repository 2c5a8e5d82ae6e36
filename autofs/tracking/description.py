"""The parent run's description, in Markdown."""

import hashlib
import re

from autofs.records.front import get_size
from autofs.records.trial import Point
from autofs.reporting.summary import BASELINE_DESCRIPTION, clip_point, describe_recipe, get_assessment
from autofs.storage.run_directory import RunDirectory
from autofs.tracking.contents import MAX_SUMMARY_LENGTH, get_named_points
from autofs.utils.formatting import escape_control_characters, format_count

_DESCRIPTION_TAG = "mlflow.note.content"
_DIGEST_TAG = "autofs.description_digest"
# Release 0.2.0 stored no digest.
_RELEASED_LINE = re.compile(r"- \*\*(best|compact|baseline)\*\*: .*\)")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>&#|~@$]|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_MAX_METRIC_LENGTH = 200


def build_description_tags(run: RunDirectory, existing_tags: dict[str, str]) -> dict[str, str]:
    """Return the tags that set the description, or none if a user has edited the existing one."""
    existing = existing_tags.get(_DESCRIPTION_TAG, "")
    has_released_format = all(map(_RELEASED_LINE.fullmatch, existing.splitlines()))
    if not has_released_format and _compute_digest(existing) != existing_tags.get(_DIGEST_TAG):
        return {}
    description = build_description(run)
    return {_DESCRIPTION_TAG: description, _DIGEST_TAG: _compute_digest(description)}


def build_description(run: RunDirectory) -> str:
    metric = _escape_markdown(run.metadata.metric_name[:_MAX_METRIC_LENGTH])
    paragraphs = [
        f"Metric: **{metric}**.",
        "\n".join(_describe_point(run, name, point) for name, point in get_named_points(run).items()),
    ]
    assessment = get_assessment(run, run.front[-1])
    if assessment:
        paragraphs.append(f"**Best point's test score:** {_escape_markdown(assessment.summary[:MAX_SUMMARY_LENGTH])}")
    paragraphs.append(
        f"The Pareto front has {format_count(len(run.front), 'point')}. "
        "See `front.png`, `front.json` and `report.html` under Artifacts."
    )
    return "\n\n".join(paragraphs)


def _describe_point(run: RunDirectory, name: str, point: Point) -> str:
    point = clip_point(run, point)
    size = format_count(get_size(point, run.size_unit), run.size_unit.removesuffix("s"))
    scores = f"{point.score:.3f} validated"
    if point.test_score is not None:
        scores += f", {point.test_score:.3f} on the test set"
    method = BASELINE_DESCRIPTION if name == "baseline" else describe_recipe(point.recipe)
    return f"- **{name}**: {size}, {scores} ({_escape_markdown(method)})"


def _escape_markdown(text: str) -> str:
    """Replace Markdown, HTML and autolink syntax with character references, because labels are the user's text."""
    return _MARKDOWN_SYNTAX.sub(lambda match: f"&#{ord(match[0])};", escape_control_characters(text))


def _compute_digest(description: str) -> str:
    return hashlib.sha256(description.encode()).hexdigest()[:12]
