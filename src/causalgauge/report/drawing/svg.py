"""Charts as SVG elements for the page, which is quicker and smaller than matplotlib's."""

import json
from collections.abc import Iterator
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from causalgauge.data.text import printable
from causalgauge.report.drawing.axis import Axis, text_width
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


def chart_svg(chart: Chart) -> str:
    """Return a chart without its legend and caption, which a page sets as text."""
    left, top, width, height = (round(length, 1) for length in chart.frame)
    marks = "".join(
        _group(chart, m) if isinstance(m, Group) else _mark(chart, m) for m in chart.marks
    )
    # The inner element clips the marks to the plotting area.
    plot = _element("svg", marks, x=left, y=top, width=width, height=height)
    return _element(
        "svg",
        plot if chart.bare else "".join(_axes(chart)) + plot,
        viewBox=f"0 0 {chart.width:.0f} {chart.height:.0f}",
        role="group" if chart.bare else "img",
        aria_label=chart.title,
        font_size=FONT_SIZE,
        text_anchor="middle",
        fill="none",
    )


def key_svg(key: Key) -> str:
    """Return the small picture beside a legend's text."""
    box = Chart(
        "", Axis("", 0, KEY_WIDTH), Axis("", 0, KEY_HEIGHT), (), (), KEY_WIDTH, KEY_HEIGHT, True
    )
    marks = "".join(_mark(box, mark) for mark in key.marks)
    return _element("svg", marks, width=KEY_WIDTH, height=KEY_HEIGHT, aria_hidden="true")


def _axes(chart: Chart) -> Iterator[str]:
    left, top, width, height = chart.frame
    bottom = top + height
    across = [(left + width * chart.x.share(at).item(), text) for at, text in chart.x.ticks]
    down = [(bottom - height * chart.y.share(at).item(), text) for at, text in chart.y.ticks]
    rules = [f"M{x:.1f} {top}V{bottom:.1f}" for x, _ in across]
    rules += [f"M{left:.1f} {y:.1f}h{width:.1f}" for y, _ in down]
    yield _element("path", d="".join(rules), stroke=RULE, stroke_width=0.7)
    yield _text(chart.title, 2, 11, INK, text_anchor="start", font_size=TITLE_SIZE, font_weight=600)
    for x, text in across:
        slant = {"text_anchor": "end", "transform": f"rotate(-30 {x:.1f} {bottom + 10:.1f})"}
        yield _text(text, x, bottom + 10, GREY, **(slant if chart.slanted else {}))
    for y, text in down:
        yield _text(text, left - 5, y, GREY, text_anchor="end")
    yield _text(chart.x.label, left + width / 2, chart.height - 11, INK)
    yield _text(chart.y.label, -(top + height / 2), 9, INK, transform="rotate(-90)")


def _group(chart: Chart, group: Group) -> str:
    inner = _element("title", _escaped(group.tip)) + "".join(_mark(chart, m) for m in group.marks)
    nodes = json.dumps(group.nodes) if group.nodes else None
    if group.link:
        return _element("a", inner, href=f"#{group.link}", tabindex=-1, data_nodes=nodes)
    return _element("g", inner, data_nodes=nodes)


def _mark(chart: Chart, mark: Mark) -> str:
    points = _points(chart, mark.x, mark.y)
    match mark:
        case Line():
            return _element(
                "path",
                d=f"M{_pairs(points[:1])}C{_pairs(points[1:])}" if mark.curved else _path(points),
                stroke=mark.colour,
                stroke_width=round(mark.width, 2),
                stroke_dasharray=mark.dashes and "{:.2f} {:.1f}".format(*mark.dashes),
                stroke_linecap="round" if mark.dotted else None,
                opacity=mark.opacity,
            )
        case Area():
            outline = {"fill": PAPER, "stroke": mark.colour, "stroke_width": 1.5}
            paint = outline if mark.hollow else {"fill": mark.colour}
            return _element("path", d=_path(points) + "z", opacity=mark.opacity, **paint)
        case Dots():
            return _dots(mark, points)
        case Label():
            x, y = points[0]
            text = _text(mark.text, x, y, mark.colour, font_size=mark.size)
            ground = text_width(mark.text, mark.size) + 3, mark.size + 2
            return _rectangle(points[0], ground, rx=3, fill=PAPER) + text if mark.grounded else text
        case Box():
            size = mark.width, mark.height
            return _rectangle(points[0], size, rx=mark.radius, fill=WASH, stroke=mark.outline)


def _rectangle(centre: np.ndarray, size: tuple[float, float], **looks: object) -> str:
    (x, y), (width, height) = np.round([centre - np.divide(size, 2), size], 1)
    return _element("rect", x=x, y=y, width=width, height=height, **looks)


def _dots(dots: Dots, points: np.ndarray) -> str:
    """Return dots as round ends of empty strokes, in a few layers so that crowds look darker."""
    points = points[np.isfinite(points).all(axis=1)]
    layers = min(len(points), 1 if dots.opacity == 1 else 6)
    digits = 1 if dots.opacity == 1 else 0
    paths = (
        _element(
            "path", d="".join(f"M{x:.{digits}f} {y:.{digits}f}h0" for x, y in points[i::layers])
        )
        for i in range(layers)
    )
    return _element(
        "g",
        "".join(paths),
        stroke=dots.colour,
        stroke_width=dots.size,
        stroke_opacity=dots.opacity,
        stroke_linecap="round",
    )


def _points(chart: Chart, x: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Return positions in the plotting area, one row each, with far ones brought near its edge."""
    shares = np.column_stack([chart.x.share(x), 1 - chart.y.share(y)])
    return np.clip(shares, -2, 3) * chart.frame[2:]


def _path(points: np.ndarray) -> str:
    breaks = np.flatnonzero(np.isnan(points).any(axis=1))
    pieces = (piece[~np.isnan(piece).any(axis=1)] for piece in np.split(points, breaks))
    return "".join(f"M{_pairs(piece)}" for piece in pieces if len(piece))


def _pairs(points: np.ndarray) -> str:
    return " ".join(f"{value:g}" for value in points.round(1).ravel())


def _text(text: str, x: float, y: float, colour: str, **more: object) -> str:
    place = {"x": f"{x:.1f}", "y": f"{y:.1f}", "dy": ".35em"}
    return _element("text", _escaped(text), fill=colour, **place, **more)


def _element(tag: str, inner: str = "", /, **attributes: object) -> str:
    listed = "".join(
        f' {name.replace("_", "-")}="{_escaped(str(value))}"'
        for name, value in attributes.items()
        if value is not None and (name, value) != ("opacity", 1)
    )
    return f"<{tag}{listed}>{inner}</{tag}>" if inner else f"<{tag}{listed}/>"


def _escaped(text: str) -> str:
    return escape(printable(text))
