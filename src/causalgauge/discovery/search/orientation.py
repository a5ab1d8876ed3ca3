"""Why each arrow of a found graph points as it does, and how firmly."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from causalgauge.discovery.score import Families, ParentSet, Score
from causalgauge.discovery.search.dag import Dag, Edge
from causalgauge.discovery.search.moves import Search
from causalgauge.discovery.search.pattern import Pattern
from causalgauge.results.arrow import Reason

# Nats that reversing an arrow must lose, for it to count as decided by shape or by the graph's
# structure. The second is lower because one more edge, at its fixed cost, can undo a collider.
_FIRM_SHAPE, _FIRM_STRUCTURE = 4.0, 0.5
# Between two discrete columns a table fits either way, and a few nats come from the priors alone.
_FIRM_DISCRETE_SHAPE = 7.0
# Standard errors below which a loss is shaky, and below which a collider is no evidence at all.
_SHAKY, _SHAKY_STRUCTURE = 1.0, 0.3
# Standard errors by which the data must prefer an arrow's reverse to contradict the user.
_CONTRADICTION = 3.0


class Finding(NamedTuple):
    """One edge between column positions, in its likelier order.

    An arrow is `shaky` if some graph with it reversed is within a standard error of this one.
    """

    cause: int
    effect: int
    reason: Reason
    firmness: float | None = None
    shaky: bool = False


class Outcome(NamedTuple):
    """A method's edges, and those of them that knowledge points against the data."""

    findings: list[Finding]
    contradicted: list[Edge]


class _Evidence(NamedTuple):
    """The least that a graph with an arrow reversed loses, in nats and in standard errors."""

    loss: float
    margin: float


def parents_in(findings: Iterable[Finding], target: int) -> ParentSet:
    """Return a column's parents, with undecided edges taken in their likelier order."""
    return frozenset(finding.cause for finding in findings if finding.effect == target)


def explain(search: Search, dag: Dag) -> list[Finding]:
    """Return each arrow with the plainest reason that settles it, or as undecided."""
    arrows = dag.arrows
    known = [arrow for arrow in arrows if search.score.prior.settles(*arrow)]
    colliders = [arrow for arrow in arrows if arrow not in known and _collides(dag, *arrow)]
    equivalents = Pattern(len(dag.order), arrows)
    for arrow in known + colliders:
        equivalents.orient(*arrow)
    equivalents.propagate(arrows)
    evidence = _weigh(search, dag, equivalents, [a for a in arrows if a not in known])
    sure = [arrow for arrow, found in evidence.items() if _is_sure(search.score, arrow, found)]
    pattern, reasons = Pattern(len(dag.order), arrows), dict[Edge, Reason]()

    def settle(settled: list[Edge], reason: Reason) -> None:
        reasons.update((arrow, reason) for arrow in settled if pattern.orient(*arrow))

    settle(known, "knowledge")
    settle([arrow for arrow in colliders if arrow in sure], "collider")
    reasons.update((arrow, "propagation") for arrow in pattern.propagate(sure))
    for arrow in evidence:
        if arrow not in reasons and _shape_decides(
            search, dag, equivalents, arrow, evidence[arrow]
        ):
            settle([arrow], "shape")
            reasons.update((implied, "propagation") for implied in pattern.propagate(sure))
    firmness = {a: (max(0.0, e.loss), e.margin < _SHAKY) for a, e in evidence.items()}
    return [Finding(*a, reasons.get(a, "undecided"), *firmness.get(a, ())) for a in arrows]


def data_prefer_reverse(search: Search, dag: Dag, cause: int, effect: int) -> bool:
    """Return whether the graph would be clearly better with this arrow reversed."""
    least = _FIRM_SHAPE + search.edge_cost(cause, effect)
    for order in dag.reversals(cause, effect):
        rival = search.reordered(dag, order).parents
        rival = {**rival, cause: rival[cause] | {effect}}
        gain = search.score.change(dag.parents, rival)
        if gain > max(least, _CONTRADICTION * search.score.standard_error(dag.parents, rival)):
            return _has_shape(search, cause, effect) or _collides(Dag(order, rival), effect, cause)
    return False


def _collides(dag: Dag, cause: int, effect: int) -> bool:
    """Return whether the effect has another parent that is no neighbour of the cause."""
    others = dag.parents[effect] - dag.parents[cause] - {cause}
    return any(cause not in dag.parents[other] for other in others)


def _has_shape(search: Search, cause: int, effect: int) -> bool:
    """Return whether the mechanism has a shape to go by: a table of categories fits either way."""
    variables = search.score.design.variables
    return variables[cause].ordered or variables[effect].ordered


def _is_sure(score: Score, arrow: Edge, evidence: _Evidence) -> bool:
    """Return whether the loss is enough for the graph's structure to decide the arrow."""
    margin = _SHAKY_STRUCTURE if _has_discrete_end(score, arrow) else 0.0
    return evidence.loss >= _FIRM_STRUCTURE and evidence.margin >= margin


def _has_discrete_end(score: Score, arrow: Edge) -> bool:
    """The two directions are then different kinds of model, and neither is exact."""
    return not all(score.design.variables[end].warps for end in arrow)


def _shape_decides(
    search: Search, dag: Dag, equivalents: Pattern, arrow: Edge, evidence: _Evidence
) -> bool:
    """Return whether the form of the mechanism alone tells this arrow from its reverse."""
    cause, effect = arrow
    if not _is_sure(search.score, arrow, evidence):
        return False
    if evidence.margin < _SHAKY and _has_discrete_end(search.score, arrow):
        return False
    # Outside the equivalence class, part of the loss is only the cost of further edges.
    further = len(dag.parents[cause] ^ dag.parents[effect] - {cause})
    allowance = 0.0 if arrow in equivalents.lines else further * search.edge_cost(*arrow)
    measured = any(search.score.design.variables[end].warps for end in arrow)
    least = _FIRM_SHAPE if measured else _FIRM_DISCRETE_SHAPE
    return evidence.loss - allowance >= least and _has_shape(search, *arrow)


def _weigh(
    search: Search, dag: Dag, equivalents: Pattern, arrows: list[Edge]
) -> dict[Edge, _Evidence]:
    """Return the evidence for each arrow against every rival graph that has it reversed."""
    score, least = search.score, dict.fromkeys(arrows, _Evidence(math.inf, math.inf))
    for arrow in arrows:
        for rival in _rivals(search, dag, equivalents, arrow):
            loss = -score.change(dag.parents, rival)
            margin = loss / max(score.standard_error(dag.parents, rival), 1e-9)
            for (cause, effect), known in least.items():
                # A rival that only drops the edge it was meant to reverse counts against it too.
                dropped = (cause, effect) == arrow and cause not in rival[effect]
                if dropped or effect in rival[cause]:
                    least[cause, effect] = _Evidence(
                        min(known.loss, loss), min(known.margin, margin)
                    )
    return least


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
