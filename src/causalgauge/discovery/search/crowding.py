"""Dearer edges for a graph that fills up with weak ones because no sparse model is exact.

In many real tables everything depends a little on everything, through rounding, subgroups and
unmeasured causes. Each such dependence beats chance, and the graph becomes unreadable.
"""

import numpy as np

from causalgauge.discovery.score import NONE, Score
from causalgauge.discovery.search.dag import Dag

_EDGES_PER_COLUMN = 1.5
# An edge is weak if it earns less than this share of what parents explain of a typical column.
_WEAK_SHARE = 0.1
# The graph is crowded if this share of its edges is weak, and inexact if this share of its
# measurements has errors of uneven size, as happens when a mean leaves something out.
_CROWDED, _INEXACT = 0.3, 0.4
# With more edges than this, two a column and most of them weak, it is thinned however well it fits.
_ALWAYS_READABLE = 30


def thinning_floor(score: Score, dag: Dag) -> float:
    """Return the nats a row that would leave a readable number of edges, or 0 if there are few."""
    size, arrows = len(dag.order), dag.arrows
    if (excess := len(arrows) - int(_EDGES_PER_COLUMN * size)) <= 0:
        return 0.0
    families = [(target, parents) for target, parents in dag.parents.items() if parents]
    typical = np.mean([score.earned(target, NONE, parents) for target, parents in families])
    gains = np.sort([score.earned(b, dag.parents[b] - {a}, dag.parents[b]) for a, b in arrows])
    weak = np.mean(gains < _WEAK_SHARE * typical)
    uneven = [score.node(t, own).uneven for t, own in families if score.design.variables[t].warps]
    inexact = weak >= _CROWDED and bool(uneven) and np.mean(uneven) >= _INEXACT
    swamped = weak >= 0.5 and len(arrows) > max(2 * size, _ALWAYS_READABLE)
    return float(min(gains[excess], _WEAK_SHARE * typical)) if inexact or swamped else 0.0
