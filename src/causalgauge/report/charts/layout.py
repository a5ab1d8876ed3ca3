"""Where a graph's boxes and edges go, by Graphviz, which sees sizes and numbers, no names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pygraphviz

from causalgauge.numerics.arrays import Floats

_POINTS_PER_INCH = 72
_GRAPHVIZ_HEAD_LENGTH = 10
# Beyond this many edges, ranks spread a graph too thin and take too long; springs keep it compact.
MOST_EDGES_IN_RANKS = 150
_SPRING_INCHES = 3
_SPRINGS = {"overlap": "vpsc", "sep": "+16", "maxiter": 25}
# The page's width, and a height that takes little scrolling.
_WINDOW = np.array([1000.0, 1000.0])
# In inches. Edges that will carry a label need more room.
_ROOMY = {"TB": {"nodesep": 0.48, "ranksep": 0.95}, "LR": {"nodesep": 0.42, "ranksep": 1.15}}
_TIGHT = {"nodesep": 0.26, "ranksep": 0.62}


@dataclass(frozen=True)
class Edge:
    """An edge between two box numbers. `head` is the length of its arrowhead, or 0 for none.

    `tail` keeps as much room at its start. The greater its `weight`, the shorter and straighter
    it is kept.
    """

    start: int
    end: int
    head: float
    tail: bool
    weight: int


@dataclass(frozen=True, eq=False)
class Layout:
    """Positions in points, with y upward.

    Each of `curves` holds a cubic Bézier path's control points; each of `tips` holds the two
    points at which that edge meets its boxes, beyond its tail and its head.
    """

    size: Floats
    centres: Floats
    curves: list[Floats]
    tips: list[Floats]


def lay_out(boxes: Sequence[tuple[float, float]], edges: Sequence[Edge], *, roomy: bool) -> Layout:
    """Return a layout in ranks, downward or rightward as fits a window better, or by springs."""
    if len(edges) > MOST_EDGES_IN_RANKS:
        return _run("neato", boxes, edges, **_SPRINGS)
    layouts = [
        _run("dot", boxes, edges, rankdir=way, **(_ROOMY[way] if roomy else _TIGHT))
        for way in ("TB", "LR")
    ]
    return min(layouts, key=lambda layout: max(*(layout.size / _WINDOW), 0.55))


def _run(
    engine: str, boxes: Sequence[tuple[float, float]], edges: Sequence[Edge], **settings: object
) -> Layout:
    graph = pygraphviz.AGraph(directed=True, strict=False, **settings)
    graph.node_attr.update(label="", shape="box", fixedsize="true")
    graph.edge_attr.update(len=_SPRING_INCHES)
    for number, (width, height) in enumerate(boxes):
        graph.add_node(number, width=width / _POINTS_PER_INCH, height=height / _POINTS_PER_INCH)
    for number, edge in enumerate(edges):
        ends = "both" if edge.tail else "forward" if edge.head else "none"
        size = (edge.head or 1) / _GRAPHVIZ_HEAD_LENGTH
        graph.add_edge(
            edge.start, edge.end, key=str(number), weight=edge.weight, dir=ends, arrowsize=size
        )
    graph.layout(engine)

    corner, far_corner = _numbers(graph.graph_attr["bb"]).reshape(2, 2)

    def placed(text: str) -> Floats:
        """Return points from the corner. Rightward ranks fill upward, so they are turned over."""
        points = _numbers(text).reshape(-1, 2) - corner
        if settings.get("rankdir") == "LR":
            points[:, 1] = far_corner[1] - corner[1] - points[:, 1]
        return points

    centres = placed(" ".join(graph.get_node(number).attr["pos"] for number in range(len(boxes))))
    curves, tips = [], []
    for number, edge in enumerate(edges):
        # The points of the curve follow those of any tips, which are marked "s," and "e,".
        words = graph.get_edge(edge.start, edge.end, key=str(number)).attr["pos"].split()
        marked = {word[0]: word[2:] for word in words if word[0] in "se"}
        curve = words[len(marked) :]
        curves.append(placed(" ".join(curve)))
        tips.append(placed(f"{marked.get('s', curve[0])} {marked.get('e', curve[-1])}"))
    return Layout(far_corner - corner, centres, curves, tips)


def _numbers(text: str) -> Floats:
    return np.array(text.replace(",", " ").split(), dtype=float)
