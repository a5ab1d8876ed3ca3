"""The picture of a graph: width by bits, colour by sign, shape by standing."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from causalgauge.data.graph import Pair
from causalgauge.data.text import cell_width, counted, printable
from causalgauge.numerics.arrays import Floats
from causalgauge.report.charts.edges import PLAIN_WIDTH, Stroke
from causalgauge.report.charts.layout import MOST_EDGES_IN_RANKS, Edge, Layout, lay_out
from causalgauge.report.charts.style import (
    anchor_of,
    colour_of,
    largest,
    levels_caption,
    marks_caption,
    marks_of,
    name_of,
    opacity_of,
    sign_keys,
    tip_of,
)
from causalgauge.report.drawing.axis import Axis, text_width
from causalgauge.report.drawing.chart import GREY, INK, PALETTE, RULE, Box, Chart, Group, Key, Label
from causalgauge.results.arrow import Arrow
from causalgauge.results.wording import FIRM, HIDDEN, STANDINGS, bits_text, standing_of

_NAME_SIZE, _LINE_HEIGHT, _LINE_LETTERS = 13.0, 15.0, 24
_THINNEST, _MARKED, _THICKEST = 1.3, 3.5, 6.0
_MARKING_COLOURS = PALETTE[1:]
_MARGIN, _NARROWEST = 20.0, 360.0

_MOST_LABELLED = 30
_MOST_LONE_NODES = 200
# More arrows than this, in all or for each node, cannot be followed by eye.
_MOST_ARROWS, _MOST_ARROWS_PER_NODE, _ALWAYS_DRAWN = 1200, 3, 60
_OVERVIEW_ARROWS = 20


def overview_chart(arrows: Sequence[Arrow]) -> Chart | None:
    """Return the graph of just the strongest arrows, where the whole is too large to take in."""
    if len(arrows) <= MOST_EDGES_IN_RANKS or not any(arrow.bits for arrow in arrows):
        return None
    return graph_chart(arrows, (), most=_OVERVIEW_ARROWS)


def graph_chart(
    arrows: Sequence[Arrow],
    nodes: Sequence[str],
    hidden: Sequence[Mapping[str, Any]] = (),
    most: int = _MOST_ARROWS,
) -> Chart:
    """Return the graph, with the nodes that have no arrow in rows beneath it.

    A `hidden` cause that is not among the nodes is drawn with thin arrows to its columns.
    """
    drawn = {position: arrows[position] for position in _drawable(arrows, most)}
    strongest, unmeasured = largest(arrows, "bits"), [cause["name"] for cause in hidden]
    outside = [cause for cause in hidden if cause["name"] not in nodes]
    thin = [Arrow(cause["name"], column) for cause in outside for column in cause["columns"]]
    thin += [
        Arrow(column, cause["name"]) for cause in outside for column in cause.get("causes", ())
    ]
    strokes = [
        Stroke(standing_of(a), colour_of(a), _width(a.bits, strongest), opacity_of(a))
        for a in drawn.values()
    ]
    strokes += [Stroke(FIRM, GREY, _THINNEST)] * len(thin)
    links = [*map(anchor_of, drawn), *[""] * len(thin)]
    linked = set(_ends([*arrows, *thin]))
    lone = [node for node in nodes if node not in linked]
    labelled = len(drawn) <= _MOST_LABELLED and any(arrow.bits for arrow in arrows)
    marked = marks_caption(list(drawn.values())) if labelled else ""
    said = (
        _caption(len(drawn), len(arrows), len(lone)),
        levels_caption(list(drawn.values())),
        marked and f"{marked}.",
        "A box with round ends is unmeasured." if unmeasured else "",
    )
    return replace(
        _diagram([*drawn.values(), *thin], strokes, links, lone[:_MOST_LONE_NODES], unmeasured),
        keys=_keys(list(drawn.values())),
        caption=" ".join(filter(None, said)),
    )


def marked_graph_chart(
    arrows: Sequence[Arrow], marked: Mapping[str, Collection[Pair]], others: str = ""
) -> Chart:
    """Return a graph in which each named set of arrows stands out in a colour of its own."""
    colours = dict(zip(marked, _MARKING_COLOURS, strict=False))
    marking = {pair: name for name, pairs in marked.items() for pair in pairs}
    keys: dict[Key, None] = {}
    drawn, strokes = [arrows[position] for position in _drawable(arrows)], []
    for arrow in drawn:
        name = marking.get((arrow.cause, arrow.effect))
        key = (
            Key(name, colours[name], width=_MARKED)
            if name
            else Key(others, GREY, width=PLAIN_WIDTH)
        )
        keys[key] = None
        standing = standing_of(arrow) if arrow.directed is False else FIRM
        strokes.append(Stroke(standing, key.colour, key.width))
    caption = _caption(len(strokes), len(arrows), 0)
    return replace(_diagram(drawn, strokes, [""] * len(drawn)), keys=tuple(keys), caption=caption)


def _diagram(
    arrows: Sequence[Arrow],
    strokes: Sequence[Stroke],
    links: Sequence[str],
    lone: Sequence[str] = (),
    unmeasured: Collection[str] = (),
) -> Chart:
    """Return the arrows in these strokes. `links` are the ids of their panels on a page."""
    number = {name: index for index, name in enumerate(_ends(arrows))}
    edges = [
        Edge(number[a.cause], number[a.effect], s.head, s.standing is HIDDEN, round(s.width))
        for a, s in zip(arrows, strokes, strict=True)
    ]
    labelled = len(arrows) <= _MOST_LABELLED
    layout = lay_out([_box_size(name) for name in number], edges, roomy=labelled)

    groups = [
        Group(
            strokes[i].marks(layout.curves[i], layout.tips[i]),
            tip_of(a) if links[i] else name_of(a),
            links[i],
            (a.cause, a.effect) if links[i] else (),
        )
        for i, a in enumerate(arrows)
    ]
    labels = _bits_labels(arrows, layout) if labelled else {}
    # The strongest arrows come first, and are drawn last, on top.
    groups = groups[::-1] + [replace(groups[i], marks=(label,)) for i, label in labels.items()]
    groups += [
        _node(name, *layout.centres[n], rounded=name in unmeasured) for name, n in number.items()
    ]
    centre = layout.size[0] / 2
    # Many lone nodes get a block about as wide as it is deep.
    block = math.sqrt(sum(np.prod(np.add(_box_size(name), _MARGIN)) for name in lone))
    width = max(layout.size[0], _NARROWEST, 1.5 * block, *(_box_size(name)[0] for name in lone))
    beneath, depth = _lone_nodes(lone, unmeasured, centre, width)
    x = Axis("", centre - width / 2 - _MARGIN, centre + width / 2 + _MARGIN)
    y = Axis("", -depth - _MARGIN, layout.size[1] + _MARGIN)
    title = f"Graph of {counted(len(arrows), 'arrow')}"
    return Chart(title, x, y, (*groups, *beneath), (), x.high - x.low, y.high - y.low, bare=True)


def _ends(arrows: Sequence[Arrow]) -> list[str]:
    return list(dict.fromkeys(name for arrow in arrows for name in (arrow.cause, arrow.effect)))


def _drawable(arrows: Sequence[Arrow], most: int = _MOST_ARROWS) -> list[int]:
    """Return the positions of the strongest arrows, as many as can be laid out and read."""
    ranked = sorted(range(len(arrows)), key=lambda i: -(arrows[i].bits or 0.0))
    return ranked[: min(most, max(_ALWAYS_DRAWN, _MOST_ARROWS_PER_NODE * len(_ends(arrows))))]


def _width(bits: float | None, strongest: float) -> float:
    if bits is None:
        return PLAIN_WIDTH
    return _THINNEST + (_THICKEST - _THINNEST) * min(bits / strongest, 1.0)


def _bits_labels(arrows: Sequence[Arrow], layout: Layout) -> dict[int, Label]:
    """Return each measured arrow's bits, at the spot of its curve that is clearest of the rest."""
    spots = [_along(curve) for curve in layout.curves]
    labels: dict[int, Label] = {}
    for index, arrow in enumerate(arrows):
        if arrow.bits is None and not marks_of(arrow):
            continue
        own = spots[index][14:-9]
        lines = [layout.centres, *spots[:index], *spots[index + 1 :]]
        placed = [np.array([[label.x, label.y]]) for label in labels.values()]
        middling = 1 - np.abs(np.linspace(-1, 1, len(own))) ** 2
        x, y = own[
            np.argmax(middling + 2 * _clearance(own, lines, 24) + 3 * _clearance(own, placed, 40))
        ]
        text = _bits_label(arrow.bits)
        labels[index] = Label(
            x, y, text + marks_of(arrow), GREY if arrow.significant is False else INK, grounded=True
        )
    return labels


def _bits_label(bits: float | None) -> str:
    if bits is None:
        return ""
    return "∞" if math.isinf(bits) else bits_text(bits, 2 if bits >= 0.01 else 3)


def _along(curve: Floats) -> Floats:
    """Return points spread evenly along a cubic Bézier path."""
    t = np.linspace(0, 1, 12)[:, None]
    weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    points = np.vstack([weights @ curve[i : i + 4] for i in range(0, len(curve) - 1, 3)])
    travelled = np.concatenate([[0], np.hypot(*np.diff(points, axis=0).T).cumsum()])
    stops = np.linspace(0, 1, 40) * travelled[-1]
    return np.column_stack([np.interp(stops, travelled, column) for column in points.T])


def _clearance(points: Floats, obstacles: list[Floats], enough: float) -> Floats:
    """Return each point's distance from the nearest obstacle, as a share of what is enough."""
    if not obstacles:
        return np.ones(len(points))
    gaps = (points[:, None] - np.vstack(obstacles)) * (1, 2)  # Labels are twice as wide as high.
    return np.minimum(np.linalg.norm(gaps, axis=2).min(axis=1) / enough, 1.0)


def _lines_of(name: str) -> list[str]:
    """Return a name in a few lines: wrapped, never cut."""
    text = printable(name)
    most = max(_LINE_LETTERS, len(text) // 4)
    lines = [""]
    for word in re.findall(rf"[^ _]{{1,{most}}}[ _]?|[ _]", text):
        if lines[-1] and cell_width(lines[-1] + word.rstrip()) > most:
            lines.append("")
        lines[-1] += word
    return [line.strip() for line in lines]


def _box_size(name: str) -> tuple[float, float]:
    lines = _lines_of(name)
    widest = max(text_width(line, _NAME_SIZE) for line in lines)
    return max(widest + 18, 40.0), _LINE_HEIGHT * len(lines) + 17


def _node(name: str, x: float, y: float, *, lone: bool = False, rounded: bool = False) -> Group:
    lines = _lines_of(name)
    first = y + _LINE_HEIGHT * (len(lines) - 1) / 2
    labels = (
        Label(x, first - _LINE_HEIGHT * row, line, GREY if lone else INK, _NAME_SIZE)
        for row, line in enumerate(lines)
    )
    box = Box(x, y, *_box_size(name), RULE if lone else GREY, 16 if rounded else 6)
    return Group((box, *labels), name, nodes=(name,))


def _lone_nodes(
    names: Sequence[str], unmeasured: Collection[str], centre: float, width: float
) -> tuple[list[Group], float]:
    """Return nodes in centred rows below zero, and how far down they reach."""
    rows: list[list[str]] = []
    for name in names:
        if not rows or sum(_box_size(other)[0] + _MARGIN for other in (*rows[-1], name)) > width:
            rows.append([])
        rows[-1].append(name)
    marks, depth = [], _MARGIN if names else 0.0
    for row in rows:
        widths, heights = np.array([_box_size(name) for name in row]).T
        middles = (widths + _MARGIN).cumsum() - (widths + _MARGIN) / 2
        middles += centre - (widths + _MARGIN).sum() / 2
        depth += _MARGIN + heights.max()
        y = heights.max() / 2 - depth
        marks += [
            _node(name, x, y, lone=True, rounded=name in unmeasured)
            for name, x in zip(row, middles, strict=True)
        ]
    return marks, depth


def _keys(arrows: Sequence[Arrow]) -> tuple[Key, ...]:
    standings = {standing_of(arrow) for arrow in arrows}
    keys = [Stroke(standing).key() for standing in STANDINGS if standing in standings]
    keys += sign_keys(arrows)
    if any(arrow.bits for arrow in arrows):
        strongest = largest(arrows, "bits")
        power = 10.0 ** math.floor(math.log10(strongest))
        thick = max(power * m for m in (1, 2, 5) if power * m <= strongest * (1 + 1e-9))
        for bits in (thick / 5, thick):
            text = "1 bit" if bits == 1 else f"{bits:g} bits"
            keys.append(Key(text, INK, width=_width(bits, strongest)))
    return tuple(keys)


def _caption(drawn: int, arrows: int, lone: int) -> str:
    parts = [f"The strongest {drawn:,} of {arrows:,} arrows are drawn."] if drawn < arrows else []
    if lone > _MOST_LONE_NODES:
        parts.append(
            f"Not drawn: {counted(lone - _MOST_LONE_NODES, 'more variable')} without arrows."
        )
    return " ".join(parts)
