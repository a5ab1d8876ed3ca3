"""The search over orders of the columns, each taking its best parents among those before it.

It moves one column at a time to its best place, as BOSS does (Andrews and others, 2023), and turns
arrows round as GRaSP does (Lam and others, 2022). A column chooses among a few candidates only.
They start empty and grow wherever the graph leaves a dependence unexplained.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from graphlib import TopologicalSorter
from itertools import chain, permutations
from typing import TypeVar

import numpy as np

from causalgauge.data.balance import are_crossed
from causalgauge.discovery.score import ParentSet, Score
from causalgauge.discovery.search.crowding import thinning_floor
from causalgauge.discovery.search.dag import Dag, Edge
from causalgauge.discovery.search.selection import Selection
from causalgauge.parallel.progress import tracked

Item = TypeVar("Item")

# Gains below this many nats are ties.
_WORTH_MOVING = 0.01
# A column gets at most this many new candidates a round.
_NEW_CANDIDATES = 2
# A column stops moving, and a detour is given up, once it has lost this many edges' cost.
_LONGEST_FALL, _DEEPEST_DETOUR = 3.0, 1.5
_DETOUR_STEPS = 6
# A smaller rise in the cost of edges is not worth another round.
_LEAST_RAISE = 1.2
# With missing cells a parent that passes its test may lower the score, so rounds are counted.
_MOST_ROUNDS, _MOST_SWEEPS = 16, 3
# Most searches take 10 to 30 fits a column. Past these, one gives up detours, and then all moves.
_FITS_FOR_DETOURS, _FITS_FOR_MOVES, _FEWEST_COLUMNS = 50, 70, 10


class Search:
    """One search, which remembers its candidates so that rival orders can be scored afterwards."""

    def __init__(self, score: Score) -> None:
        self.score, prior = score, score.prior
        self._linked = [frozenset(np.flatnonzero(row).tolist()) for row in prior.linked]
        self._allowed = [set(np.flatnonzero(column).tolist()) for column in prior.allowed.T]
        self._detour_steps = _DETOUR_STEPS
        self._targets = int(prior.allowed.any(axis=0).sum())
        self._bound = np.nonzero(prior.before)
        self._candidates = [set(linked) for linked in self._linked]
        self._selection = Selection(score)
        self._detours: dict[tuple[Dag, Edge], list[tuple[float, Dag]]] = {}

    def run(self, start: Dag | None = None) -> Dag:
        """Return the best graph found, from a good guess at it if there is one."""
        dag = start or self._afresh()
        self.add_candidates(dag.arrows)
        self._widen(dag)
        dag = self._settle(dag)
        while false := [arrow for arrow in dag.arrows if self._is_artefact(dag, *arrow)]:
            self._bar(false)
            parents = {b: own - {a for a, c in false if c == b} for b, own in dag.parents.items()}
            dag = self._settle(Dag(dag.order, parents))
        dag = self._confirmed(dag)
        # Rivals are weighed by detours too, and a search that ran out takes the shortest.
        self._detour_steps = _DETOUR_STEPS if self._can_afford(_FITS_FOR_DETOURS) else 1
        return dag

    def reordered(self, dag: Dag, order: Sequence[int]) -> Dag:
        """Return the graph in another order, with parents chosen again where that matters."""
        moved = Dag(order, dag.parents)
        old, new = dag.position, moved.position
        touched = {
            end
            for node in order
            if old[node] != new[node]
            for other in self._candidates[node]
            if (old[other] < old[node]) != (new[other] < new[node])
            for end in (node, other)
        }
        return self._reselected(moved, sorted(touched))

    def detours(self, dag: Dag, first: Edge) -> list[tuple[float, Dag]]:
        """Return graphs reached by reversing an arrow and then some near it, with their gains."""
        if (dag, first) not in self._detours:
            self._detours[dag, first] = list(self._wander(dag, first))
        return self._detours[dag, first]

    def _wander(self, dag: Dag, first: Edge) -> Iterator[tuple[float, Dag]]:
        """The best graph so far is taken further first, so ties and small losses are crossed."""
        deepest = _DEEPEST_DETOUR * self.edge_cost(*first)
        frontier: list[tuple[float, int, Dag, list[Edge], set[Edge]]] = [
            (0, 0, dag, [first], set())
        ]
        seen: set[frozenset[tuple[int, ParentSet]]] = {frozenset()}
        for _ in range(self._detour_steps):
            if not frontier:
                return
            lost, _, current, arrows, turned = heapq.heappop(frontier)
            for arrow in arrows:
                for order in filter(self._permits, current.reversals(*arrow)):
                    rival = self.reordered(current, order)
                    changed = frozenset(rival.parents.items() - dag.parents.items())
                    if changed in seen:
                        continue
                    seen.add(changed)
                    loss = lost - self.score.change(current.parents, rival.parents)
                    yield -loss, rival
                    if loss < deepest:
                        held = turned | {arrow[::-1]}
                        nodes = {node for node, _ in changed}
                        near = [a for a in rival.arrows if a not in held and nodes & set(a)]
                        heapq.heappush(frontier, (loss, len(seen), rival, near, held))

    def _afresh(self) -> Dag:
        """Return the graph of an order that honours the knowledge."""
        sorter: TopologicalSorter[int] = TopologicalSorter(
            dict.fromkeys(range(len(self._linked)), ())
        )
        for earlier, later in np.transpose(self._bound).tolist():
            sorter.add(later, earlier)
        order = list(sorter.static_order())
        return self._reselected(Dag(order, dict.fromkeys(order, frozenset())), order)

    def _settle(self, dag: Dag) -> Dag:
        """Climb, and widen the search, until neither changes anything."""
        escaped_from = []
        for _ in range(_MOST_ROUNDS):
            self._detours.clear()
            dag = self._climb(self._all_reselected(dag))
            if self._thin(dag) or self._widen(dag) or self._join_spouses(dag):
                continue
            if not self._can_afford(_FITS_FOR_DETOURS):
                break
            if dag.parents in escaped_from:
                break
            if (better := self._sweep(self._escape, dag, dag.arrows, "taking detours")) is dag:
                break
            escaped_from.append(dag.parents)
            dag = better
        return dag

    def _can_afford(self, fits_per_column: int) -> bool:
        return self.score.fits < fits_per_column * max(self._targets, _FEWEST_COLUMNS)

    def _permits(self, order: Sequence[int]) -> bool:
        earlier, later = self._bound
        if not earlier.size:
            return True
        place = np.argsort(order)
        return bool((place[earlier] < place[later]).all())

    def edge_cost(self, cause: int, effect: int) -> float:
        """Return the nats that this arrow must earn."""
        return self.score.prior.cost(cause, effect, self.score.design.size)

    def _thin(self, dag: Dag) -> bool:
        """Make edges dearer if the graph is crowded with weak ones; say whether it was."""
        if (floor := thinning_floor(self.score, dag)) < _LEAST_RAISE * self.score.prior.floor:
            return False
        self.score.raise_floor(floor)
        self._selection = Selection(self.score)
        return True

    def _widen(self, dag: Dag) -> bool:
        """Add candidates that promise to explain what the parents do not; say if any is new."""

        def newcomers(target: int) -> list[Edge]:
            parents, others = dag.parents[target], self._allowed[target] - dag.descendants(target)
            return [
                (other, target)
                for other in self._selection.promising(target, parents, others)[:_NEW_CANDIDATES]
                if other not in self._candidates[target]
                and self._selection.nearly_pays(target, parents, other)
            ]

        return self.add_candidates(
            chain(*self.score.design.each(newcomers, dag.order, "seeking links"))
        )

    def _join_spouses(self, dag: Dag) -> bool:
        """Make parents of one child each other's candidates: reversing an arrow may join them."""
        return self.add_candidates(
            pair for parents in dag.parents.values() for pair in permutations(parents, 2)
        )

    def add_candidates(self, pairs: Iterable[Edge]) -> bool:
        """Let each pair be tried as cause and effect, either way round; say if any is new."""
        fresh = [(a, b) for a, b in pairs if a not in self._candidates[b]]
        for a, b in fresh:
            self._candidates[a].add(b)
            self._candidates[b].add(a)
        return bool(fresh)

    def _climb(self, dag: Dag) -> Dag:
        for _ in range(_MOST_SWEEPS):
            start = dag
            dag = self._sweep(self._best_place, dag, dag.order, "moving columns")
            dag = self._sweep(self._best_reversal, dag, dag.arrows, "reversing arrows")
            if dag is start:
                break
        return dag

    def _sweep(
        self, move: Callable[[Dag, Item], Dag], dag: Dag, items: Sequence[Item], stage: str
    ) -> Dag:
        """Return the graph after each item's move in turn, for as long as the budget lasts.

        A long table starts from its sample's graph, where few moves pay. So all are tried on that
        graph side by side, and only those that pay are then made in turn.
        """
        if self.score.design.is_long and self._can_afford(_FITS_FOR_MOVES):
            moved = self.score.design.each(partial(move, dag), items, stage)
            items = [item for item, rival in zip(items, moved, strict=True) if rival is not dag]
        for item in tracked(items, stage):
            if not self._can_afford(_FITS_FOR_MOVES):
                break
            dag = move(dag, item)
        return dag

    def _best_reversal(self, dag: Dag, arrow: Edge) -> Dag:
        cause, effect = arrow
        return self._best_of(dag, dag.reversals(*arrow)) if cause in dag.parents[effect] else dag

    def _escape(self, dag: Dag, arrow: Edge) -> Dag:
        """Return a better graph that a detour from this arrow reaches, or the same one."""
        cause, effect = arrow
        rivals = self.detours(dag, arrow) if cause in dag.parents[effect] else ()
        return next((rival for gain, rival in rivals if gain > _WORTH_MOVING), dag)

    def _best_of(self, dag: Dag, orders: Iterable[list[int]]) -> Dag:
        best, most = dag, _WORTH_MOVING
        for order in filter(self._permits, orders):
            rival = self.reordered(dag, order)
            if (gain := self.score.change(dag.parents, rival.parents)) > most:
                best, most = rival, gain
        return best

    def _best_place(self, dag: Dag, node: int) -> Dag:
        """Return the graph with this column moved past as many of its candidates as pays best."""
        place, rest = dag.position[node], [other for other in dag.order if other != node]
        stops = sorted(dag.position[other] for other in self._candidates[node])
        best, most = dag, _WORTH_MOVING
        for path in ([k for k in reversed(stops) if k < place], [k for k in stops if k > place]):
            current, total = dag, 0.0
            for stop in path:
                order, passed = [*rest[:stop], node, *rest[stop:]], dag.order[stop]
                if total < -_LONGEST_FALL * self.edge_cost(node, passed) or not self._permits(
                    order
                ):
                    break
                moved = self._reselected(Dag(order, current.parents), (node, passed))
                total += self.score.change(current.parents, moved.parents)
                current = moved
                if total > most:
                    best, most = current, total
        return best

    def _reselected(self, dag: Dag, targets: Sequence[int]) -> Dag:
        return Dag(dag.order, {**dag.parents, **{t: self._parents(dag, t) for t in targets}})

    def _all_reselected(self, dag: Dag) -> Dag:
        return self._with_chosen(dag, partial(self._parents, dag), "choosing parents")

    def _with_chosen(self, dag: Dag, choose: Callable[[int], ParentSet], stage: str) -> Dag:
        """Return the graph in which every column has the parents that are chosen for it."""
        chosen = self.score.design.each(choose, dag.order, stage)
        return Dag(dag.order, {**dag.parents, **dict(zip(dag.order, chosen, strict=True))})

    def _parents(self, dag: Dag, target: int) -> ParentSet:
        """Return the target's best parents before it, starting from those it has."""
        place = dag.position
        own = place[target]
        earlier = frozenset([other for other in self._candidates[target] if place[other] < own])
        options, required = earlier & self._allowed[target], self._linked[target] & earlier
        return self._selection.parents(target, options, dag.parents[target] & earlier, required)

    def _is_artefact(self, dag: Dag, cause: int, effect: int) -> bool:
        """Return whether an arrow is only there because a common child of its ends came first.

        Where a response all but gives a factor away, that factor is the easier one to fit.
        """
        if cause in self._linked[effect]:
            return False
        columns = self.score.design.columns
        return are_crossed(columns[cause], columns[effect]) or self._bypasses(dag, cause, effect)

    def _bypasses(self, dag: Dag, cause: int, effect: int) -> bool:
        """Return whether a common child with missing cells is what joins the two.

        Its families are scored on other rows than this arrow is, so chance can put it last.
        """
        others, gain = dag.parents[effect] - {cause}, self.score.gain
        return any(
            gain(effect, others, cause, child) > 0 > gain(effect, others | {child}, cause)
            for child in self.score.design.gaps(dag.order)
            if {cause, effect} <= dag.parents[child]
        )

    def _confirmed(self, dag: Dag) -> Dag:
        """Return the graph without the edges that the test refutes."""
        confirm = self._selection.confirmed
        level = self.score.prior.level(len(dag.arrows), self.score.design.size)
        kept = self._with_chosen(
            dag, lambda t: confirm(t, dag.parents[t], self._linked[t], level), "testing links"
        )
        self._bar((a, b) for a, b in dag.arrows if a not in kept.parents[b])
        return dag if kept.parents == dag.parents else kept

    def _bar(self, pairs: Iterable[Edge]) -> None:
        """Rule these pairs out for good, or a rival graph would win by taking them back."""
        for a, b in pairs:
            self._allowed[a].discard(b)
            self._allowed[b].discard(a)
