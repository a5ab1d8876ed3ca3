"""Thinning a graph that fills up with weak edges because no sparse model is exact.

In many real tables everything depends a little on everything, through rounding, subgroups and
unmeasured causes. Each such dependence beats chance, and the graph becomes unreadable.
"""

from collections.abc import Sequence

import numpy as np

from causalgauge.discovery.score import ParentSet, Score, edge_cost
from causalgauge.discovery.search.dag import Dag

_EDGES_PER_COLUMN = 1.5
# An edge is weak if it earns less than this share of what parents explain of a typical column.
_WEAK_SHARE = 0.1
# The graph is crowded if this share of its edges is weak, and inexact if this share of its
# measurements has errors of uneven size, as happens when a mean leaves something out.
_CROWDED, _INEXACT = 0.3, 0.4
# With this share of weak edges among so many a column, it is thinned however well it fits: that is
# what a few unmeasured causes of many columns look like.
_SWAMPED, _EDGES_WHEN_SWAMPED = 0.5, 2
_ALWAYS_READABLE = 30  # edges
# Each raise is by at least this factor, so that few rounds are needed.
_LEAST_RAISE = 1.2


def thinning_surcharge(score: Score, dag: Dag, kept: Sequence[ParentSet]) -> float:
    """Return the surcharge that leaves a readable number of edges, at the cost of weak ones only.

    It is the score's present surcharge unless the graph is large and crowded.
    """
    room, rows = int(_EDGES_PER_COLUMN * len(dag.order)), score.design.size
    if len(dag.arrows) <= room:
        return score.surcharge
    cost = edge_cost(rows, score.choices) / rows
    families = [(target, parents) for target, parents in dag.parents.items() if parents]
    typical = np.mean([score.earned(target, frozenset(), parents) for target, parents in families])
    gains = sorted(score.earned(t, own - {p}, own) for t, own in families for p in own - kept[t])
    weak = [gain for gain in gains if gain < _WEAK_SHARE * typical]
    if not weak:
        return score.surcharge
    share = len(weak) / len(gains)
    unreadable = len(dag.arrows) > max(_EDGES_WHEN_SWAMPED * len(dag.order), _ALWAYS_READABLE)
    swamped = unreadable and share >= _SWAMPED
    if not (score.surcharge or swamped or (share >= _CROWDED and _inexact(score, dag))):
        return 0.0
    bar = max(weak[: len(dag.arrows) - room][-1] * 1.01, _LEAST_RAISE * (cost + score.surcharge))
    return max(float(min(bar, _WEAK_SHARE * typical)) - cost, score.surcharge)


def _inexact(score: Score, dag: Dag) -> bool:
    design = score.design
    fits = (
        score.fit(target, parents, design.complete([target, *parents]))
        for target, parents in dag.parents.items()
        if parents and design.variables[target].warps
    )
    uneven = [fit.uneven for fit in fits if fit]
    return bool(uneven and np.mean(uneven) >= _INEXACT)
