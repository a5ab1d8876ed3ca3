"""PC-stable, then a pairwise method for the edges that it leaves without a direction.

With a named method, this is the procedure of section 5 of Mitrovic, Sejdinovic and Teh (2018).
"""

import math
from collections.abc import Sequence
from functools import cache
from graphlib import TopologicalSorter
from itertools import combinations

from causalgauge.data.errors import InputError
from causalgauge.data.table import Column
from causalgauge.discovery.direction import direction
from causalgauge.discovery.orientation.decision import Finding, Outcome
from causalgauge.discovery.pc.skeleton import LEVEL, Skeleton, find_skeleton
from causalgauge.discovery.prior import GraphPrior
from causalgauge.discovery.problem import Problem
from causalgauge.discovery.search.dag import Edge
from causalgauge.discovery.search.pattern import Pattern
from causalgauge.discovery.survey import find_graph
from causalgauge.parallel.workers import Workers
from causalgauge.results.arrow import Reason
from causalgauge.results.direction import Direction


class _Drawing:
    """A pattern in the making, which never goes against the knowledge, with each arrow's reason."""

    def __init__(self, skeleton: Skeleton, prior: GraphPrior) -> None:
        size = len(prior.allowed)
        self.pattern = Pattern(size, skeleton.edges)
        self.findings: list[Finding] = []
        # The arrows together with the order that tiers demand: a cycle here would break a tier.
        self.bounds = Pattern(size, ())
        self.bounds.parents = [set(column.nonzero()[0].tolist()) for column in prior.before.T]
        for a, b in sorted(self.pattern.lines):
            if prior.settles(a, b) and self.bounds.leads(b, a):
                self.pattern.lines -= {(a, b), (b, a)}  # One way is forbidden, the other a cycle.
            elif prior.settles(a, b):
                self.draw(a, b, "knowledge")

    def draw(self, cause: int, effect: int, reason: Reason, firmness: float | None = None) -> None:
        """Give a line this direction, or the other if this one would close a cycle."""
        if self.bounds.leads(effect, cause):
            cause, effect, firmness = effect, cause, None
            reason = reason if reason == "undecided" else "propagation"
        if self.pattern.orient(cause, effect):
            self.bounds.parents[effect].add(cause)
            self.findings.append(Finding(cause, effect, reason, firmness))

    def propagate(self, reason: Reason = "propagation") -> None:
        """Draw what Meek's rules imply."""
        for arrow in self.pattern.copy().propagate():
            self.draw(*arrow, reason)


def calibrated_pc(problem: Problem, workers: Workers) -> Outcome:
    """Return the edges that PC finds, oriented by the model that gives every edge's probability."""
    skeleton = find_skeleton(problem, workers)
    return find_graph(problem.with_skeleton(skeleton.edges))


def run_pc(problem: Problem, workers: Workers, pairwise: str, seed: int) -> Outcome:
    """Return the edges that PC finds, oriented as far as it and the pairwise method can."""
    prior, skeleton = problem.prior, find_skeleton(problem, workers)
    drawing, contradicted = _Drawing(skeleton, prior), set()
    for firmness, a, middle, b in _colliders(problem, skeleton, drawing.pattern):
        contradicted |= {(middle, end) for end in (a, b) if prior.settles(middle, end)}
        if not (drawing.bounds.leads(middle, a) or drawing.bounds.leads(middle, b)):
            drawing.draw(a, middle, "collider", firmness)
            drawing.draw(b, middle, "collider", firmness)
    drawing.propagate()
    _orient_pairwise(drawing, problem.table.columns, pairwise, seed, prior.use_names)
    place = list(TopologicalSorter(dict(enumerate(drawing.bounds.parents))).static_order()).index
    findings = sorted(drawing.findings, key=lambda f: (place(f.effect), place(f.cause)))
    return Outcome(findings, [(f.cause, f.effect) for f in findings if f[:2] in contradicted])


def _colliders(
    problem: Problem, skeleton: Skeleton, pattern: Pattern
) -> list[tuple[float, int, int, int]]:
    """Return (evidence, a, middle, b) where the middle ties a and b together, strongest first.

    The evidence is the log ratio of the p-values without and with the middle.
    """
    found = []
    for middle, neighbours in enumerate(pattern.neighbours):
        for a, b in combinations(sorted(neighbours), 2):
            given = skeleton.separators.get((a, b))
            if given is not None and middle not in given:
                joined = problem.p_value(a, b, (*given, middle))
                if joined < LEVEL:
                    found.append((math.log(problem.p_value(a, b, given) / joined), a, middle, b))
    return sorted((collider for collider in found if collider[0] > 0), reverse=True)


def _orient_pairwise(
    drawing: _Drawing, columns: Sequence[Column], method: str, seed: int, use_names: bool
) -> None:
    """Draw the most confident line first, given the parents known so far, until none is left."""
    pattern = drawing.pattern

    @cache
    def judge(a: int, b: int, given: frozenset[int]) -> Direction | None:
        others = [columns[k] for k in sorted(given)]
        try:
            return direction(
                columns[a],
                columns[b],
                given=others or None,
                method=method,
                rng=seed,
                use_names=use_names,
            )
        except InputError:  # The method cannot take these columns, or too few rows are complete.
            return None

    def ranked() -> list[tuple[bool, float, Edge, float | None]]:
        ranking = []
        for a, b in sorted(line for line in pattern.lines if line[0] < line[1]):
            found = judge(a, b, frozenset(pattern.parents[a] | pattern.parents[b]))
            decided = found is not None and found.cause is not None
            score = found.score if found else 0.0
            # Only a calibrated score is a log odds, and so comparable with nats.
            firmness = abs(score) if found and found.probability is not None else None
            ranking.append((decided, abs(score), (a, b) if score >= 0 else (b, a), firmness))
        return sorted(ranking, key=lambda entry: entry[:3], reverse=True)

    while (ranking := ranked()) and ranking[0][0]:
        drawing.draw(*ranking[0][2], "shape", ranking[0][3])
        drawing.propagate()
    for _, _, line, firmness in ranking:
        drawing.draw(*line, "undecided", firmness)
        drawing.propagate("undecided")
