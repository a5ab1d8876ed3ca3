"""Edges as a file or another library states them, and their meaning as a Graph."""

from dataclasses import dataclass, field

from causalgauge.data.errors import InputError, blamed_on, quoted
from causalgauge.data.graph import Graph, Pair

FORWARD = ("-->", "->", "=>", "→")
BACKWARD = ("<--", "<-", "←")
UNDIRECTED = ("---", "--")
# Bidirected edges, and the circle marks of a partial ancestral graph, stand for hidden causes.
HIDDEN = ("<->", "<-->", "↔", "o->", "<-o", "o-o", "o--", "--o", "@->", "<-@", "@-@", "@--", "--@")
MARKS = tuple(sorted(FORWARD + BACKWARD + UNDIRECTED + HIDDEN, key=len, reverse=True))


@dataclass
class Edges:
    """What a source says, before it is checked."""

    nodes: list[str] = field(default_factory=list)
    arrows: list[Pair] = field(default_factory=list)
    undirected: list[Pair] = field(default_factory=list)
    confounded: list[str] = field(default_factory=list)
    latent: list[str] = field(default_factory=list)
    selection: list[str] = field(default_factory=list)
    over_time: bool = False
    source: str = ""

    def add(self, left: str, mark: str, right: str) -> None:
        """Record an edge by its mark, one of MARKS."""
        if mark in FORWARD:
            self.arrows.append((left, right))
        elif mark in BACKWARD:
            self.arrows.append((right, left))
        elif mark in UNDIRECTED:
            self.undirected.append((left, right))
        else:
            self.confounded.append(f"{left} {mark} {right}")

    def graph(self) -> Graph:
        """Return the graph, refusing hidden variables.

        Other tools list an undirected edge once in each direction, so such a pair is one edge,
        except between series, where it is feedback.
        """
        with blamed_on(self.source):
            self._refuse_hidden()
            backward = set() if self.over_time else {(b, a) for a, b in self.arrows if a != b}
            return Graph(
                tuple(arrow for arrow in self.arrows if arrow not in backward),
                (*self.undirected, *(arrow for arrow in self.arrows if arrow in backward)),
                tuple(self.nodes),
                self.over_time,
                tuple(self.selection),
                self.source,
            )

    def _refuse_hidden(self) -> None:
        found = {"latent nodes": self.latent, "edges for hidden causes": self.confounded}
        if named := " and ".join(f"{what} {quoted(it)}" for what, it in found.items() if it):
            raise InputError(
                f"The graph has {named}. Strength needs every parent measured: make each hidden "
                "variable an ordinary node with a column, or remove it from the graph."
            )
