"""What the graph's score says of each link's direction: how much the best rival graph loses."""

import math
from functools import partial
from typing import Literal, NamedTuple

from causalgauge.discovery.score import Families
from causalgauge.discovery.search.dag import Dag, Edge
from causalgauge.discovery.search.moves import Search
from causalgauge.discovery.search.pattern import Pattern

# The data contradict the user if they prefer an arrow's reverse by these nats and standard errors.
_CONTRADICTING_NATS, _CONTRADICTING_ERRORS = 4.0, 3.0


class Link(NamedTuple):
    """An edge between column positions, as the best graph has it.

    The best graph with it reversed loses `loss` nats, which is `margin` standard errors over blocks
    of rows. `basis` says what such a graph would have to change.
    """

    cause: int
    effect: int
    basis: Literal["knowledge", "collider", "propagation", "shape"] = "shape"
    loss: float = 0.0
    margin: float = 0.0


def weigh(search: Search, dag: Dag) -> list[Link]:
    """Return each arrow with its evidence against every rival graph that has it reversed."""
    score, arrows = search.score, dag.arrows
    known = [arrow for arrow in arrows if score.prior.settles(*arrow)]
    colliders = [arrow for arrow in arrows if arrow not in known and collides(dag, *arrow)]
    equivalents = Pattern(len(dag.order), arrows)
    for arrow in known + colliders:
        equivalents.orient(*arrow)
    implied = equivalents.propagate(arrows)
    least = {arrow: (math.inf, math.inf) for arrow in arrows if arrow not in known}
    rivals = score.design.each(
        partial(_rivals, search, dag, equivalents), list(least), "weighing arrows"
    )
    for arrow, own in zip(list(least), rivals, strict=True):
        for rival in own:
            loss = -score.change(dag.parents, rival)
            margin = loss / max(score.standard_error(dag.parents, rival), 1e-9)
            for (cause, effect), (least_loss, least_margin) in least.items():
                # A rival that only drops the edge it was meant to reverse counts against it too.
                dropped = (cause, effect) == arrow and cause not in rival[effect]
                if dropped or effect in rival[cause]:
                    least[cause, effect] = min(least_loss, loss), min(least_margin, margin)

    def link(arrow: Edge) -> Link:
        if arrow in known:
            return Link(*arrow, "knowledge")
        # With no rival at all, only the knowledge's order can be holding the arrow.
        loss, margin = least[arrow] if math.isfinite(least[arrow][0]) else (0.0, 0.0)
        if arrow in colliders:
            return Link(*arrow, "collider", loss, margin)
        return Link(*arrow, "propagation" if arrow in implied else "shape", loss, margin)

    return list(map(link, arrows))


def data_prefer_reverse(search: Search, dag: Dag, cause: int, effect: int) -> bool:
    """Return whether the graph would be clearly better with this arrow reversed."""
    score, least = search.score, _CONTRADICTING_NATS + search.edge_cost(cause, effect)
    # A table of categories fits either way.
    has_shape = any(score.design.variables[end].ordered for end in (cause, effect))
    for order in dag.reversals(cause, effect):
        rival = search.reordered(dag, order).parents
        rival = {**rival, cause: rival[cause] | {effect}}
        error = score.standard_error(dag.parents, rival)
        if score.change(dag.parents, rival) > max(least, _CONTRADICTING_ERRORS * error):
            return has_shape or collides(Dag(order, rival), effect, cause)
    return False


def collides(dag: Dag, cause: int, effect: int) -> bool:
    """Return whether the effect has another parent that is no neighbour of the cause."""
    others = dag.parents[effect] - dag.parents[cause] - {cause}
    return any(cause not in dag.parents[other] for other in others)


def _rivals(search: Search, dag: Dag, equivalents: Pattern, arrow: Edge) -> list[Families]:
    rivals = [rival.parents for _, rival in search.detours(dag, arrow)]
    if arrow in equivalents.lines:
        rivals.append(_equivalent_reversal(dag, equivalents, *arrow))
    # Where the nearest orders break the knowledge, a farther one may not.
    return rivals or [search.reordered(dag, dag.reversals(*arrow)[0]).parents]


def _equivalent_reversal(dag: Dag, equivalents: Pattern, cause: int, effect: int) -> Families:
    """Return a Markov equivalent graph with this arrow reversed and few others."""
    pattern = equivalents.copy()
    pattern.orient(effect, cause)
    pattern.propagate()
    for arrow in dag.arrows:
        if pattern.orient(*arrow):
            pattern.propagate()
    return dict(enumerate(map(frozenset, pattern.parents)))
