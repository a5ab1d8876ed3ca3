"""The conditional independences that a graph implies, tested one pair at a time."""

from collections.abc import Sequence
from dataclasses import replace

from causalgauge.data.graph import Graph, Pair, causal_order
from causalgauge.data.separation import separator
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.independence import p_value
from causalgauge.results.arrow import Arrow

LEVEL = 0.05


class Implications:
    """A projected graph of arrows, over the columns of a design. `count` pairs can be separated."""

    def __init__(self, design: Design, graph: Graph) -> None:
        self._design, self._graph = design, graph
        self._place = {column.name: k for k, column in enumerate(design.columns)}
        self._separators = self._separable(graph)
        self.count = len(self._separators)

    def violated(self, added: Sequence[Arrow] = ()) -> list[Arrow]:
        """Return the links that the graph lacks beyond the `added` ones, by Bonferroni's bound.

        One missing link breaks many implications, so the clearest is added to the graph before
        the next is tested again.
        """
        graph, separators = self._graph, self._separators
        if added:
            graph = replace(graph, arrows=(*graph.arrows, *((a.cause, a.effect) for a in added)))
            separators = self._separable(graph)
        level, found = LEVEL / max(self.count, 1), []
        tests = [self._test(pair, given) for pair, given in separators.items()]
        for test in sorted(tests, key=lambda test: test.p_value or 0.0):
            if (test.p_value or 0.0) >= level:
                break
            pair = test.cause, test.effect
            if (given := separator(graph, *pair)) is None:
                continue
            if ((test := self._test(pair, given)).p_value or 0.0) < level:
                found.append(test)
                graph = replace(graph, arrows=(*graph.arrows, pair))
        return found

    def _separable(self, graph: Graph) -> dict[Pair, set[str]]:
        """Return the pairs without an edge, in causal order, with columns that separate each."""
        parents = graph.parents
        order = [node for node in causal_order(parents) if node in self._place]
        pairs = [(a, b) for k, b in enumerate(order) for a in order[:k] if a not in parents[b]]
        if not (graph.bidirected or graph.selection):
            return {(a, b): set(parents[b]) for a, b in pairs}
        found = {pair: separator(graph, *pair) for pair in pairs}
        return {pair: given for pair, given in found.items() if given is not None}

    def _test(self, pair: Pair, given: set[str]) -> Arrow:
        a, b, *others = (self._place[name] for name in (*pair, *given))
        design = self._design
        rows = design.count(design.complete([a, b, *others]))
        return Arrow(*pair, directed=False, p_value=p_value(design, a, b, others), rows=rows)
