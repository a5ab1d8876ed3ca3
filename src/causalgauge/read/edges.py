"""Edges as a file or another library states them, and their meaning as a Graph."""

from dataclasses import dataclass, field, replace

from causalgauge.data.errors import blamed_on
from causalgauge.data.graph import Edge, Graph

# Each spelling of a mark, by the one that a Graph uses. DAGitty writes a circle as @.
_SPELLINGS = {
    "->": ("-->", "->", "=>", "→"),
    "--": ("---", "--"),
    "<->": ("<->", "<-->", "↔"),
    **{mark: (mark, mark.replace("o", "@")) for mark in ("o->", "o-o", "o--", "--o")},
}
FORWARD, BACKWARD = _SPELLINGS["->"], ("<--", "<-", "←")
_REVERSED = dict.fromkeys(BACKWARD, "->") | {"<-o": "o->", "<-@": "o->"}
_MARK_OF = {spelling: mark for mark, own in _SPELLINGS.items() for spelling in own}
MARKS = tuple(sorted(_MARK_OF | _REVERSED, key=len, reverse=True))


@dataclass
class Edges:
    """What a source says, before it is checked."""

    nodes: list[str] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    latent: list[str] = field(default_factory=list)
    selection: list[str] = field(default_factory=list)
    readings: list[str] = field(default_factory=list)
    over_time: bool = False
    source: str = ""

    def add(self, left: str, mark: str, right: str) -> None:
        """Record an edge by its mark, one of MARKS."""
        if mark in _REVERSED:
            self.edges.append((right, _REVERSED[mark], left))
        else:
            self.edges.append((left, _MARK_OF[mark], right))

    def graph(self) -> Graph:
        """Return the graph.

        Other tools list an undirected edge once in each direction, so such a pair is one edge,
        except between series, where it is feedback.
        """
        back = {(b, mark, a) for a, mark, b in self.edges if mark == "->" and a != b}
        edges = [
            (a, "--" if (a, mark, b) in back and not self.over_time else mark, b)
            for a, mark, b in self.edges
        ]
        with blamed_on(self.source):
            found = Graph.of(
                edges, self.nodes, self.latent, self.selection, over_time=self.over_time
            )
        return replace(found, source=self.source, readings=tuple(self.readings))
