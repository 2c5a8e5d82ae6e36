"""Plot the cross-validated score against k, with one panel for each corpus."""

import warnings
from math import ceil
from typing import IO, Any

from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from autofs.workflows.compare.results import BASELINE_LABEL, Comparison, CorpusResults

_MARKERS = "os^Dv"
_LINE_STYLES = ("-", "--", "-.")
_BASELINE_STYLE: dict[str, Any] = {"color": "0.3", "linestyle": ":", "linewidth": 1.2}
_MAX_PANEL_COLUMNS = 3
_LEGEND_ENTRIES_PER_PANEL_ROW = 18
_PANEL_WIDTH_INCHES = 4.6
_PANEL_HEIGHT_INCHES = 4.3
_LEGEND_COLUMN_INCHES = 2.2
_X_MARGIN_FACTOR = 1.2


def write_plot(comparison: Comparison, file: IO[bytes]) -> None:
    # Names come from the user: they are not mathtext, and a missing glyph must not warn.
    with rc_context({"text.parse_math": False}), warnings.catch_warnings(action="ignore"):
        _build_figure(comparison).savefig(file, format="png", dpi=120)


def _build_figure(comparison: Comparison) -> Figure:
    corpora = comparison.corpora
    names = [name for name in comparison.contenders if any(corpus.results[name].cells for corpus in corpora)]
    styles = {name: _get_line_style(index) for index, name in enumerate(names)}
    legend_lines = [Line2D([], [], **style) for style in (*styles.values(), _BASELINE_STYLE)]

    column_count = min(_MAX_PANEL_COLUMNS, len(corpora))
    row_count = ceil(len(corpora) / column_count)
    legend_column_count = ceil(len(legend_lines) / (_LEGEND_ENTRIES_PER_PANEL_ROW * row_count))
    width = _PANEL_WIDTH_INCHES * column_count + _LEGEND_COLUMN_INCHES * legend_column_count
    figure = Figure((width, _PANEL_HEIGHT_INCHES * row_count), layout="constrained")
    for panel_number, corpus in enumerate(corpora, 1):
        _draw_panel(figure.add_subplot(row_count, column_count, panel_number), corpus, comparison.sizes, styles)
    legend_labels = [*names, BASELINE_LABEL]
    figure.legend(legend_lines, legend_labels, loc="outside right upper", frameon=False, ncols=legend_column_count)
    return figure


def _draw_panel(axes: Axes, corpus: CorpusResults, sizes: list[int], styles: dict[str, dict[str, Any]]) -> None:
    x_limits = (sizes[0] / _X_MARGIN_FACTOR, sizes[-1] * _X_MARGIN_FACTOR)
    for name, style in styles.items():
        cells = corpus.results[name].cells
        k_values = sorted(cells)
        axes.plot(k_values, [cells[k].score for k in k_values], **style)
    if corpus.baseline:
        axes.plot(x_limits, [corpus.baseline.score] * 2, **_BASELINE_STYLE)
    axes.set(title=corpus.name, xlabel="k", ylabel=f"cross-validated {corpus.metric}", xscale="log", xlim=x_limits)
    axes.set_xticks(sizes, [f"{k:,}" for k in sizes])
    axes.minorticks_off()
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)


def _get_line_style(index: int) -> dict[str, Any]:
    colormap = colormaps["tab10"]
    cycle, color_index = divmod(index, colormap.N)
    return {
        "color": colormap(color_index),
        "linestyle": _LINE_STYLES[cycle % len(_LINE_STYLES)],
        "marker": _MARKERS[(index + cycle) % len(_MARKERS)],
        "markersize": 4,
        "linewidth": 1.4,
    }
