"""Charts as matplotlib figures, made without pyplot and its global state."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import CircleCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.legend_handler import HandlerBase
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Transform

from causalgauge.data.text import printable
from causalgauge.report.drawing.axis import text_width
from causalgauge.report.drawing.chart import (
    FONT_SIZE,
    GREY,
    INK,
    KEY_HEIGHT,
    KEY_WIDTH,
    PAPER,
    RULE,
    TITLE_SIZE,
    WASH,
    Area,
    Box,
    Chart,
    Dots,
    Group,
    Key,
    Label,
    Line,
    Mark,
)

_POINTS_PER_INCH = 72
_GAP = 16.0
_HEADLINE_SIZE = 14.0
_KEY_SIZE = FONT_SIZE - 1
_KEY_ROW = 1.7 * _KEY_SIZE
_PNG_DPI = 144
_MOST_PIXELS = 25e6

# matplotlib's own font has no East Asian characters; these are the systems' usual ones.
_EAST_ASIAN_FONTS = ("Noto Sans CJK JP", "PingFang SC", "Hiragino Sans", "Microsoft YaHei")
# Without a date and with fixed ids, the same result gives the same file.
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class ChartFigure(Figure):
    """A figure that a notebook shows even where pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png")


def charts_figure(rows: Sequence[Sequence[Chart]], title: str = "") -> Figure:
    """Return a figure with one axes per chart, in these rows. One chart unit is one point."""
    widths = [sum(chart.width + _GAP for chart in row) - _GAP for row in rows]
    heights = [max(chart.height + _footer_height(chart) for chart in row) for row in rows]
    lines = _wrapped(title, max(widths), _HEADLINE_SIZE)
    above = 1.3 * _HEADLINE_SIZE * len(lines) + _GAP * bool(lines)
    size = np.array([max(widths) + 2 * _GAP, above + sum(heights) + _GAP * (len(rows) + 1)])
    figure = ChartFigure(figsize=tuple(size / _POINTS_PER_INCH), dpi=100, facecolor="white")
    if lines:
        figure.suptitle("\n".join(lines), y=1 - _GAP / size[1], **_font(INK, _HEADLINE_SIZE))
    ceiling = size[1] - _GAP - above
    for row, row_width, row_height in zip(rows, widths, heights, strict=True):
        edge = (size[0] - row_width) / 2
        for chart in row:
            left, top, width, height = chart.frame
            place = np.array([[edge + left, ceiling - top - height], [width, height]]) / size
            axes = figure.add_axes(tuple(place.ravel()))
            _draw(axes, chart)
            _draw_footer(axes, chart)
            edge += chart.width + _GAP
        ceiling -= row_height + _GAP
    return figure


def figure_bytes(figure: Figure, kind: str) -> bytes:
    """Return a figure as the content of a "png", "svg" or "pdf" file."""
    dpi = min(_PNG_DPI, (_MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5)
    content = io.BytesIO()
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "causalgauge"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(content, format=kind, dpi=dpi, metadata=_UNDATED.get(kind))
    return content.getvalue()


def _draw(axes: Axes, chart: Chart) -> None:
    for mark in chart.marks:
        for part in mark.marks if isinstance(mark, Group) else (mark,):
            axes.add_artist(_artist(part, axes.transData))
    if chart.bare:
        axes.set_axis_off()
    else:
        _draw_axes(axes, chart)
    axes.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high))


def _draw_axes(axes: Axes, chart: Chart) -> None:
    left, _, width, _ = chart.frame
    axes.set(xscale="log" if chart.x.log else "linear", yscale="log" if chart.y.log else "linear")
    slant: dict[str, Any] = (
        {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if chart.slanted else {}
    )
    for side, axis, style in ((axes.xaxis, chart.x, slant), (axes.yaxis, chart.y, {})):
        labels = [printable(text) for _, text in axis.ticks]
        side.set_ticks([at for at, _ in axis.ticks], labels, **_font(GREY), **style)
        side.set_label_text(printable(axis.label), **_font(INK))
    title = {**_font(INK, TITLE_SIZE), "weight": "bold", "x": -left / width, "ha": "left"}
    axes.set_title(printable(chart.title), pad=10, **title)
    axes.minorticks_off()
    axes.tick_params(length=0)
    axes.grid(color=RULE, linewidth=0.7)
    axes.set_axisbelow(True)
    axes.spines[:].set_visible(False)


def _artist(mark: Mark, to_page: Transform) -> Artist:
    # One z-order for all, so that marks stack in the order given, as they do in SVG.
    placed: dict[str, Any] = {"zorder": 2, "transform": to_page}
    points = np.column_stack([mark.x, mark.y])
    match mark:
        case Line():
            dashes = mark.dashes and (0, tuple(length / mark.width for length in mark.dashes))
            cap: Any = "round" if mark.dotted else "butt"
            stroke: dict[str, Any] = {"color": mark.colour, "lw": mark.width, "ls": dashes or "-"}
            stroke |= {"alpha": mark.opacity, **placed}
            if not mark.curved:
                return Line2D(
                    points[:, 0], points[:, 1], solid_capstyle=cap, dash_capstyle=cap, **stroke
                )
            path = Path(points, [Path.MOVETO, *[Path.CURVE4] * (len(points) - 1)])
            return PathPatch(path, fill=False, capstyle=cap, **stroke)
        case Area():
            fill, width = (PAPER, 1.5) if mark.hollow else (mark.colour, 0)
            return Polygon(points, fc=fill, ec=mark.colour, lw=width, alpha=mark.opacity, **placed)
        case Dots():
            dots = CircleCollection(
                np.array([np.pi * mark.size**2 / 4]), offsets=points, offset_transform=to_page
            )
            dots.set(color=mark.colour, alpha=mark.opacity, lw=0, zorder=2)
            return dots
        case Label():
            ground = {"boxstyle": "round,pad=0.12", "fc": PAPER, "lw": 0} if mark.grounded else None
            style = _font(mark.colour, mark.size)
            style.update(ha="center", va="center_baseline")
            return Text(
                mark.x, mark.y, printable(mark.text), bbox=ground, transform=to_page, **style
            )
        case Box():
            corner = mark.x - mark.width / 2, mark.y - mark.height / 2
            rounded = f"round,pad=0,rounding_size={mark.radius}"
            return FancyBboxPatch(
                corner, mark.width, mark.height, rounded, fc=WASH, ec=mark.outline, **placed
            )


def _draw_footer(axes: Axes, chart: Chart) -> None:
    """Put the caption, then the legend, under a chart."""
    left, top, width, height = chart.frame
    x, y = (chart.width / 2 - left) / width, (top + height - chart.height) / height
    if lines := _wrapped(chart.caption, chart.width, _KEY_SIZE):
        font = {**_font(GREY, _KEY_SIZE), "ha": "center", "va": "top", "linespacing": 1.5}
        axes.text(x, y, "\n".join(lines), transform=axes.transAxes, **font)
        y -= len(lines) * _KEY_ROW / height
    if chart.keys:
        legend = axes.legend(
            cast(list[Artist], chart.keys),
            [printable(key.text) for key in chart.keys],
            loc="upper center",
            bbox_to_anchor=(x, y),
            ncols=_key_columns(chart),
            frameon=False,
            borderaxespad=0,
            columnspacing=1.2,
            handlelength=KEY_WIDTH / _KEY_SIZE,
            handler_map={Key: _KeyHandler()},
            handletextpad=0.6,
            fontsize=_KEY_SIZE,
        )
        for text in legend.get_texts():
            text.update(_font(INK, _KEY_SIZE))


class _KeyHandler(HandlerBase):
    """Draws a key's own marks in a legend."""

    def create_artists(self, legend: Any, key: Any, *box: Any) -> list[Artist]:
        centred = Affine2D().translate(0, (box[3] - KEY_HEIGHT) / 2) + box[-1]
        return [_artist(mark, centred) for mark in key.marks]


def _key_columns(chart: Chart) -> int:
    widths = [text_width(key.text, _KEY_SIZE) + KEY_WIDTH + 1.8 * _KEY_SIZE for key in chart.keys]
    return len(widths) if sum(widths) <= chart.width else max(1, int(chart.width // max(widths)))


def _footer_height(chart: Chart) -> float:
    key_rows = -(-len(chart.keys) // _key_columns(chart)) if chart.keys else 0
    return _KEY_ROW * (key_rows + len(_wrapped(chart.caption, chart.width, _KEY_SIZE)))


def _wrapped(text: str, width: float, size: float) -> list[str]:
    return textwrap.wrap(printable(text), int(width / text_width("n", size)))


def _font(colour: str, size: float = FONT_SIZE) -> dict[str, Any]:
    """Return text settings under which a name with `$` or `\\` is not read as a formula."""
    plain = {"parse_math": False, "usetex": False}
    return {"color": colour, "fontsize": size, "fontfamily": _families(), **plain}


@cache
def _families() -> list[str]:
    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *(name for name in _EAST_ASIAN_FONTS if name in installed), "sans-serif"]
