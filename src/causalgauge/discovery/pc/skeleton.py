"""The first half of PC-stable: which pairs no set of neighbours separates."""

from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from causalgauge.discovery.prior import FAMILY_LEVEL
from causalgauge.discovery.problem import Problem
from causalgauge.discovery.search.dag import Edge
from causalgauge.parallel.workers import Workers

LEVEL = 0.01
_LARGEST_SET = 4
# Sets are drawn from the neighbours most strongly tied to the pair first, this many a side.
_MOST_SETS = 30
# A set with so many gaps that it leaves less of a pair's rows would separate it for want of power.
_LEAST_SHARE_OF_ROWS = 0.25
_PAIRS_PER_TASK = 50


@dataclass(frozen=True)
class Skeleton:
    """The pairs that stay joined, and for the others that were tested a set that separates them."""

    edges: list[Edge]
    separators: dict[Edge, tuple[int, ...]]


def find_skeleton(problem: Problem, workers: Workers) -> Skeleton:
    """Return the skeleton. Within one size of set no removal affects another test."""
    prior = problem.prior
    open_pairs = prior.allowed | prior.allowed.T | prior.linked
    edges = [(a, b) for a, b in np.argwhere(np.triu(open_pairs)).tolist()]
    separators: dict[Edge, tuple[int, ...]] = {}
    strength: dict[Edge, float] = {}
    for size in range(_LARGEST_SET + 1):
        # Unconditional tests share one level among all pairs, so pure noise gives no edge.
        level = LEVEL if size else min(LEVEL, FAMILY_LEVEL / max(prior.choices, 1))
        sets = _conditioning_sets(len(open_pairs), edges, strength, size)
        jobs = [(e, sets[e]) for e in edges if sets[e] and not prior.linked[e]]
        batches = [jobs[k : k + _PAIRS_PER_TASK] for k in range(0, len(jobs), _PAIRS_PER_TASK)]
        outcomes = workers.map(
            _separate, (problem, level), batches, step=f"Tests given {size} columns"
        )
        for (edge, _), (largest, given) in zip(
            jobs, (o for part in outcomes for o in part), strict=True
        ):
            strength[edge] = max(strength.get(edge, 0.0), largest)
            if largest > level:
                separators[edge] = given
        edges = [edge for edge in edges if edge not in separators]
    return Skeleton(edges, separators)


def _conditioning_sets(
    columns: int, edges: list[Edge], largest_p: dict[Edge, float], size: int
) -> dict[Edge, list[tuple[int, ...]]]:
    neighbours: list[list[int]] = [[] for _ in range(columns)]
    for a, b in sorted(edges, key=lambda edge: largest_p.get(edge, 0.0)):
        neighbours[a].append(b)
        neighbours[b].append(a)
    sets = {}
    for edge in edges:
        sides = ([other for other in neighbours[end] if other not in edge] for end in edge)
        drawn = (given for side in sides for given in islice(combinations(side, size), _MOST_SETS))
        sets[edge] = list(dict.fromkeys(tuple(sorted(given)) for given in drawn))
    return sets


def _separate(
    shared: tuple[Problem, float], jobs: list[tuple[Edge, list[tuple[int, ...]]]]
) -> list[tuple[float, tuple[int, ...]]]:
    """Return for each pair its largest p-value and that set, stopping at a clear separation."""
    problem, level = shared
    design, outcomes = problem.score.design, []
    for edge, sets in jobs:
        best = 0.0, sets[0]
        rows = design.count(design.complete(edge))
        for given in sets:
            if design.count(design.complete([*edge, *given])) < _LEAST_SHARE_OF_ROWS * rows:
                continue
            best = max(best, (problem.p_value(*edge, given), given))
            if best[0] > 10 * level:
                break
        outcomes.append(best)
    return outcomes
