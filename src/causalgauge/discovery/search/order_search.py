"""The default method: search the orders, explain the arrows, then look for links it missed."""

from collections.abc import Iterator
from itertools import chain

from causalgauge.discovery.prior import FAMILY_LEVEL, FLOOR, chance_cost
from causalgauge.discovery.problem import Problem
from causalgauge.discovery.score import TableScore
from causalgauge.discovery.search.dag import Dag
from causalgauge.discovery.search.moves import Search
from causalgauge.discovery.search.orientation import Finding, Outcome, data_prefer_reverse, explain
from causalgauge.discovery.search.selection import Selection
from causalgauge.mechanisms.independence import p_value
from causalgauge.mechanisms.quick.screening import best_product

# A faint link must add this share to what the effect's other parents explain.
_LEAST_SHARE, _LEAST_SHARE_IF_CROWDED = 0.02, 0.1
_MOST_FAINT_PARENTS = 3
# A pair is chosen among far more rivals than an edge, so it must earn this many edge costs more.
_PAIR_COST = 2


def order_search(problem: Problem) -> Outcome:
    """Return the edges of the best graph found."""
    search = Search(problem.score)
    dag = search.run(_first_guess(problem))
    findings = explain(search, dag)
    contradicted = [
        (cause, effect)
        for cause, effect, reason, *_ in findings
        if reason == "knowledge" and data_prefer_reverse(search, dag, cause, effect)
    ]
    # A link that both looks find is listed once.
    looks = [look(problem, dag, t) for look in (_joint_links, _faint_links) for t in dag.order]
    missed = {found[:2]: found for found in chain(*looks)}
    return Outcome([*findings, *missed.values()], contradicted)


def _first_guess(problem: Problem) -> Dag | None:
    """Return the best graph of tables, if every column is discrete."""
    design = problem.score.design
    if not all(variable.is_coded for variable in design.variables):
        return None
    return Search(TableScore(design, problem.score.prior)).run()


def _faint_links(problem: Problem, dag: Dag, target: int) -> Iterator[Finding]:
    """Yield the links that are beyond chance but fell under the search's floor on an edge.

    The floor keeps columns from patching an inexact model. What there is to patch grows with what
    the other parents explain, so beside weak parents or none, a fainter link is real.
    """
    score, prior = problem.score, problem.score.prior
    rows, selection = score.design.size, Selection(score)
    chance = chance_cost(rows, prior.choices)
    if chance >= prior.floor * rows:
        return
    parents = dag.parents[target]
    share = _LEAST_SHARE if prior.floor == FLOOR else _LEAST_SHARE_IF_CROWDED
    least = max(chance / rows, share * score.earned(target, frozenset(), parents))
    earlier = [other for other in dag.order[: dag.position[target]] if prior.allowed[other, target]]
    for _ in range(_MOST_FAINT_PARENTS):
        cause = next(iter(selection.promising(target, parents, earlier)), None)
        if (
            cause is None
            or p_value(score.design, cause, target, parents) > FAMILY_LEVEL / max(prior.choices, 1)
            or score.earned(target, parents, parents | {cause}) < least
        ):
            break
        parents |= {cause}
        yield _unoriented(problem, cause, target)


def _joint_links(problem: Problem, dag: Dag, target: int) -> Iterator[Finding]:
    """Yield pairs of causes that show only together, as the inputs of an exclusive or do.

    The search adds one parent at a time and so passes them by. Any of the three columns could be
    the effect of the other two.
    """
    score, allowed = problem.score, problem.prior.allowed
    least = _PAIR_COST * score.prior.cost(target, target, score.design.size)
    parents = dag.parents[target]
    earlier = [
        c for c in dag.order[: dag.position[target]] if allowed[c, target] and c not in parents
    ]
    pair, promise = best_product(score.design, target, parents, earlier)
    if promise > least and score.change({target: parents}, {target: parents | pair}) > least:
        yield from (_unoriented(problem, cause, target) for cause in sorted(pair))


def _unoriented(problem: Problem, cause: int, effect: int) -> Finding:
    known = problem.prior.settles(cause, effect)
    return Finding(cause, effect, "knowledge" if known else "undecided")
