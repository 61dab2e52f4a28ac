"""A table's chart as a PNG. Teams' own chart elements are in no published schema, and no other client draws them."""

import io
import math
import threading
import warnings
from typing import TYPE_CHECKING, Any

from askdesk.events import Chart, Table
from askdesk.figures import format_cell
from askdesk.markdown import clip

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = ["#3b7ddd", "#e8833a", "#2fa37c", "#c95a9c", "#8b6fd8", "#c9a227", "#4fb3d9", "#d95c5c"]
_INK = "#7d8590"  # Readable on light and dark, since the background is transparent.
_STYLE: Any = {
    **dict.fromkeys(["text.color", "xtick.color", "ytick.color", "axes.edgecolor", "grid.color"], _INK),
    "font.size": 13,
    "text.parse_math": False,  # A label with two dollar signs is text.
}
_MOST_BARS = 30
_MOST_LABELS = 8
_drawing = threading.Lock()  # matplotlib's settings and font cache are global.

Series = dict[str, list[float]]


def draw_chart(table: Table, chart: Chart, locale: str) -> bytes:
    """It blocks for a tenth of a second, or for a second or two the first time."""
    from matplotlib import cycler, rc_context  # type: ignore[attr-defined]
    from matplotlib.figure import Figure

    rows = table.rows if chart.kind == "line" else table.rows[:_MOST_BARS]
    labels = [clip(format_cell(row[table.columns.index(chart.x)], chart.x, locale), 28) for row in rows]
    columns = {name: [row[table.columns.index(name)] for row in rows] for name in chart.y[: len(_COLOURS)]}
    series = {name: [v if isinstance(v, int | float) else math.nan for v in cells] for name, cells in columns.items()}
    with _drawing, warnings.catch_warnings(), rc_context(_STYLE):
        warnings.filterwarnings("ignore", "Glyph")
        height = 4.2 if chart.kind != "bar" else min(8, max(2.4, 1.2 + 0.3 * len(rows) * len(series)))
        figure = Figure(figsize=(8, height), dpi=110, layout="constrained")
        axes = figure.subplots()
        axes.set_prop_cycle(cycler(color=_COLOURS))
        cut = table.describe_cut(len(rows))
        # A pie of some rows, or with a negative one, would show shares of a whole that does not exist.
        if chart.kind == "pie" and not cut and len(rows) <= len(_COLOURS) and _are_shares(series):
            axes.pie(series[chart.y[0]], labels=labels, startangle=90, counterclock=False)
        else:
            _plot(axes, labels, series, locale, as_lines=chart.kind == "line")
        axes.set_title("\n".join(filter(None, [clip(", ".join(series), 70), cut])), loc="left", fontsize=13)
        png = io.BytesIO()
        figure.savefig(png, format="png", transparent=True)
    return png.getvalue()


def _are_shares(series: Series) -> bool:
    return len(series) == 1 and all(min(v) >= 0 and 0 < sum(v) < math.inf for v in series.values())


def _plot(axes: "Axes", labels: list[str], series: Series, locale: str, *, as_lines: bool) -> None:
    places = range(len(labels))
    if as_lines:
        drawn: list[object] = [axes.plot(v, linewidth=2.2, marker="o" * (len(v) <= 24))[0] for v in series.values()]
        step = max(1, math.ceil(len(labels) / _MOST_LABELS))
        axes.set_xticks(places[::step], labels[::step], rotation=30, ha="right")
    else:
        width = 0.8 / len(series)
        drawn = [
            axes.barh([place - 0.4 + width * (at + 0.5) for place in places], values, width)
            for at, values in enumerate(series.values())
        ]
        axes.set_yticks(places, labels)
        axes.invert_yaxis()
        axes.locator_params(axis="x", nbins=4)
    figures = axes.yaxis if as_lines else axes.xaxis
    figures.set_major_formatter(lambda value, _: format_cell(float(f"{value:.12g}"), "", locale))
    figures.grid(alpha=0.25)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    if len(series) > 1:
        axes.legend(drawn, [clip(name, 28) for name in series], frameon=False)  # type: ignore[arg-type]
