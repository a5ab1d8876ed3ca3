"""The conditional independences that a graph implies, tested one pair at a time."""

from collections.abc import Sequence
from dataclasses import replace

from causalgauge.data.graph import Graph, Pair, causal_order
from causalgauge.data.separation import separator
from causalgauge.discovery.problem import Problem
from causalgauge.results.arrow import Arrow

LEVEL = 0.05


class Implications:
    """A projected graph of arrows, over a problem's columns. `count` pairs can be separated."""

    def __init__(self, problem: Problem, graph: Graph) -> None:
        self._problem, self._graph = problem, graph
        self._place = {name: k for k, name in enumerate(problem.table.names)}
        self._separators = self._separable(graph)
        self.count = len(self._separators)

    def confirmed(self, proposed: Sequence[Arrow], added: Sequence[Arrow]) -> list[Arrow]:
        """Return the proposed links that break an implication, by Bonferroni's bound."""
        return self._broken(self._with(added), proposed)

    def violated(self, added: Sequence[Arrow] = ()) -> list[Arrow]:
        """Return the links that the graph lacks beyond the `added` ones."""
        graph = self._with(added)
        separators = self._separable(graph) if added else self._separators
        tests = [self._test(Arrow(*pair, directed=False), own) for pair, own in separators.items()]
        return self._broken(graph, [test for test in tests if self._rejects(test)])

    def _with(self, added: Sequence[Arrow]) -> Graph:
        arrows = *self._graph.arrows, *((link.cause, link.effect) for link in added)
        return replace(self._graph, arrows=arrows)

    def _broken(self, graph: Graph, links: Sequence[Arrow]) -> list[Arrow]:
        """One missing link breaks many implications, so the clearest is added before the next."""
        found = []
        for link in sorted(links, key=lambda link: link.p_value or 0.0):
            given = separator(graph, link.cause, link.effect)
            if given is not None and self._rejects(test := self._test(link, given)):
                found.append(test)
                graph = replace(graph, arrows=(*graph.arrows, (link.cause, link.effect)))
        return found

    def _rejects(self, test: Arrow) -> bool:
        return (test.p_value or 0.0) * self.count < LEVEL

    def _separable(self, graph: Graph) -> dict[Pair, set[str]]:
        """Return the pairs without an edge, in causal order, with columns that separate each."""
        parents = graph.parents
        order = [node for node in causal_order(parents) if node in self._place]
        pairs = [(a, b) for k, b in enumerate(order) for a in order[:k] if a not in parents[b]]
        if not (graph.bidirected or graph.selection):
            return {(a, b): set(parents[b]) for a, b in pairs}
        found = {pair: separator(graph, *pair) for pair in pairs}
        return {pair: given for pair, given in found.items() if given is not None}

    def _test(self, link: Arrow, given: set[str]) -> Arrow:
        a, b, *others = (self._place[name] for name in (link.cause, link.effect, *given))
        design = self._problem.score.design
        rows = design.count(design.complete([a, b, *others]))
        return replace(link, p_value=self._problem.p_value(a, b, others), rows=rows)
