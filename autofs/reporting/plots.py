"""Plot a run's Pareto front with Matplotlib, without touching pyplot's global state."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from autofs.records.front import get_size, select_compact_point
from autofs.records.trial import Point
from autofs.reporting.choices import ScoreTable
from autofs.reporting.summary import (
    clip_point,
    clip_score,
    describe_teacher,
    format_size,
    get_feature_noun,
    get_size_noun,
    is_unreliable,
)
from autofs.storage.run_directory import RunDirectory
from autofs.utils.formatting import escape_control_characters, format_count

_VALIDATION_COLOR = "#0b5cad"
_TEST_COLOR = "#d9730d"
_TEACHER_COLOR = "#2b8a5a"
_MUTED_COLOR = "#aab2bd"
_TEXT_COLOR = "#333a44"
_GRID_COLOR = "#e8ebef"
_MAX_LABEL_LENGTH = 50
# An x-axis that spans a larger ratio has ticks only at powers of ten.
_MAX_RATIO_FOR_DENSE_TICKS = 30_000
_BOTTOM_MARGIN_FRACTION = 0.15


def plot_front(run: RunDirectory) -> Figure:
    """Plot score against log size: the front, its test scores and intervals, all candidates, and the baseline."""
    figure = Figure(figsize=(9, 5.4), dpi=110)
    # The margins are fixed because a layout engine would draw everything twice.
    figure.subplots_adjust(left=0.08, right=0.975, bottom=0.1, top=0.92)
    axes = figure.add_subplot(xscale="log")
    _draw_candidates(axes, run)
    if run.front:
        _draw_front(axes, run)
    _draw_baseline(axes, run)
    _draw_teacher(axes, run)
    _label_axes(axes, run)
    _style_axes(axes)
    if run.front:
        _limit_score_axis(axes, run)
        axes.legend(loc="lower right", fontsize=9, edgecolor="none", framealpha=0.9, labelspacing=0.7)
    return figure


def _draw_candidates(axes: Axes, run: RunDirectory) -> None:
    table = ScoreTable.from_candidates(run)
    if len(table.sizes):
        axes.plot(
            table.sizes,
            table.scores,
            "o",
            color=_MUTED_COLOR,
            markersize=3,
            markeredgewidth=0,
            alpha=0.6,
            label="Other candidates",
        )


def _draw_front(axes: Axes, run: RunDirectory) -> None:
    front = [clip_point(run, point) for point in run.front]
    sizes = [get_size(point, run.size_unit) for point in front]
    scores = [point.score for point in front]
    axes.plot(
        sizes, scores, "o-", color=_VALIDATION_COLOR, markersize=4, linewidth=1.6, zorder=4, label="Front, validated"
    )
    test_results = [
        (size, point.test_score, *point.test_interval)
        for size, point in zip(sizes, front, strict=True)
        if point.test_score is not None and point.test_interval
    ]
    if test_results:
        test_sizes, test_scores, lower_bounds, upper_bounds = zip(*test_results, strict=True)
        label = "Test, with 95% interval" + (" (not reliable)" if is_unreliable(run, run.front[-1]) else "")
        axes.vlines(test_sizes, lower_bounds, upper_bounds, color=_TEST_COLOR, alpha=0.35, linewidth=1.6, zorder=2)
        axes.plot(test_sizes, test_scores, "D", color=_TEST_COLOR, markersize=3.5, zorder=3, label=label)
    _mark_point(axes, run, select_compact_point(run.front), name="Compact", marker="s", marker_size=10)
    _mark_point(axes, run, run.front[-1], name="Best", marker="o", marker_size=13)


def _mark_point(axes: Axes, run: RunDirectory, point: Point, name: str, marker: str, marker_size: int) -> None:
    size = get_size(point, run.size_unit)
    score = clip_score(run, point.score)
    label = f"{name}: {score:.3f} with {format_size(size, get_size_noun(run), point.recipe)}"
    axes.plot(size, score, marker, color=_TEXT_COLOR, fillstyle="none", markersize=marker_size, zorder=5, label=label)


def _draw_baseline(axes: Axes, run: RunDirectory) -> None:
    if not run.baseline:
        return
    baseline = clip_point(run, run.baseline)
    scope = "validated" if baseline.test_score is None else "test"
    score = baseline.score if baseline.test_score is None else baseline.test_score
    label = f"Baseline on {format_size(baseline.terms, get_feature_noun(run), baseline.recipe)}, {scope}"
    axes.axhline(score, color=_TEXT_COLOR, linestyle=(0, (5, 4)), linewidth=1, label=label)


def _draw_teacher(axes: Axes, run: RunDirectory) -> None:
    teacher = describe_teacher(run)
    if teacher:
        axes.axhline(teacher["score"], color=_TEACHER_COLOR, linestyle=":", linewidth=1.4, label="Teacher, validated")


def _label_axes(axes: Axes, run: RunDirectory) -> None:
    # With parse_math=False, a dollar sign in the user's text does not start mathtext.
    corpus_name = _format_label(run.metadata.corpus.name)
    title = f"{corpus_name}: the best of {format_count(len(run.trials), 'trial')} at each size"
    axes.set_title(title, loc="left", y=1.01, color=_TEXT_COLOR, parse_math=False)
    axes.set_xlabel(get_size_noun(run).capitalize(), color=_TEXT_COLOR)
    axes.set_ylabel(_format_label(run.metadata.metric_name), color=_TEXT_COLOR, parse_math=False)


def _style_axes(axes: Axes) -> None:
    min_size, max_size = axes.get_xlim()
    multipliers = (1, 2, 5) if max_size / min_size < _MAX_RATIO_FOR_DENSE_TICKS else (1,)
    axes.xaxis.set_major_locator(LogLocator(subs=multipliers, numticks=20))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda size, _: f"{size:,.0f}" if size >= 1 else ""))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(color=_GRID_COLOR, linewidth=0.8)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(_MUTED_COLOR)
    axes.tick_params(colors=_TEXT_COLOR, length=0, pad=5, labelsize=9)


def _limit_score_axis(axes: Axes, run: RunDirectory) -> None:
    """Fit the y-axis to the front and the baseline, which low-scoring candidates would otherwise compress."""
    bottom, top = axes.get_ylim()
    front = [clip_point(run, point) for point in run.front]
    scores = [front[0].score, *(point.test_interval[0] for point in front if point.test_interval)]
    if run.baseline:
        baseline = clip_point(run, run.baseline)
        scores += [baseline.score, baseline.test_score or top]
    min_score = min(scores)
    axes.set_ylim(max(bottom, min_score - _BOTTOM_MARGIN_FRACTION * (top - min_score)), top)


def _format_label(text: str) -> str:
    label = escape_control_characters(text)
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{label[: _MAX_LABEL_LENGTH - 1]}…"
