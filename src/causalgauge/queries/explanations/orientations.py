"""The graphs that undecided edges leave open, with their prior weights."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations

import numpy as np

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.graph import Pair, Parent

Parents = dict[str, tuple[Parent, ...]]

_SWEEPS, _MOST_GRAPHS = 200, 32
# The odds for each collider that is made or unmade: unlike a direction, it changes the fit.
_COLLIDER_ODDS = 0.05
# No edge that is in doubt is surer than this.
_SUREST = 0.98


def orientations(
    parents: Parents, doubts: Mapping[Pair, float], outcome: str, rng: np.random.Generator
) -> list[tuple[Parents, float]]:
    """Return acyclic graphs with weights, the given one first.

    `doubts` has the probability that each undecided edge within a row points as in `parents`. The
    graphs come from a Gibbs sampler over those edges that may bear on the outcome.
    """
    either = {node: [p.name for p in reads if p.name in parents] for node, reads in parents.items()}
    for cause, effect in doubts:
        either[cause].append(effect)
    near = set(with_ancestors({node: tuple(names) for node, names in either.items()}, [outcome]))
    edges = sorted(edge for edge in doubts if edge[0] in near)
    now = {n: tuple(p.name for p in parents[n] if p.name in parents and not p.lag) for n in parents}
    first = {node: _colliders(now, node) for node in now}
    turned, visits = frozenset[Pair](), Counter[frozenset[Pair]]()
    for _ in range(_SWEEPS if edges else 0):
        for edge in edges:
            cause, effect = edge[::-1] if edge in turned else edge
            others = tuple(name for name in now[effect] if name != cause)
            if cause in with_ancestors(now, others):
                continue
            flipped = now | {effect: others, cause: (*now[cause], effect)}
            old, new = (sum(len(_colliders(g, n) ^ first[n]) for n in edge) for g in (now, flipped))
            sure = float(np.clip(doubts[edge], 1 - _SUREST, _SUREST))
            odds = (sure / (1 - sure)) ** (1 if edge in turned else -1)
            odds *= _COLLIDER_ODDS ** (new - old)
            if rng.uniform() < odds / (1 + odds):
                now, turned = flipped, turned ^ {edge}
        visits[turned] += 1
    kept = {frozenset[Pair](): 1} | dict(visits.most_common(_MOST_GRAPHS))
    return [(_turned(parents, flips), float(count)) for flips, count in kept.items()]


def _colliders(parents: Mapping[str, tuple[str, ...]], node: str) -> set[Pair]:
    pairs = combinations(sorted(parents[node]), 2)
    return {(a, b) for a, b in pairs if a not in parents[b] and b not in parents[a]}


def _turned(parents: Parents, edges: frozenset[Pair]) -> Parents:
    turned = dict(parents)
    for cause, effect in edges:
        turned[effect] = tuple(parent for parent in turned[effect] if parent != Parent(cause))
        turned[cause] = tuple(sorted((*turned[cause], Parent(effect))))
    return turned
