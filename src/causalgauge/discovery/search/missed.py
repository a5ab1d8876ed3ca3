"""Links that the search passes by: those that are faint, and those that show only together."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain

from causalgauge.data.balance import are_crossed
from causalgauge.discovery.prior import FAMILY_LEVEL, FLOOR
from causalgauge.discovery.score import NONE, ParentSet, Score
from causalgauge.discovery.search.dag import Dag, Edge
from causalgauge.mechanisms.design import FEWEST_ROWS
from causalgauge.mechanisms.quick.screening import best_product

# A faint link must add this share to what the effect's other parents explain.
_LEAST_SHARE, _LEAST_SHARE_IF_CROWDED = 0.02, 0.06
_MOST_FAINT = 4
# A pair is chosen among far more rivals than an edge, so it must earn this many edge costs more.
_PAIR_COST = 2
# Pairs cost the square of the candidates, so a very wide table tries only the nearest.
_MOST_PAIRED = 300


def missed_links(score: Score, dag: Dag) -> list[Edge]:
    """Return the pairs that the graph leaves apart, though the data tie them."""
    rank = {c: (depth, dag.position[c] if depth else 0) for c, depth in dag.depth.items()}

    def nearer(target: int) -> list[int]:
        """Return the columns that are no deeper in the graph, or all of them for the outcome.

        Each pair is so tested at the end whose parents are the likelier to explain it.
        """
        if _is_outcome(score, target):
            return list(dag.order)
        return [c for c in dag.order if rank[c] <= rank[target]]

    def after_parents(target: int) -> list[int]:
        among = nearer(target)
        return [*_joint_links(score, dag, target), *_faint_links(score, dag, target, among)]

    def after_children(target: int) -> list[int]:
        """A child with no other parent may really be a cause, whose effect hides a fainter one."""
        if not (children := frozenset(c for c in dag.order if dag.parents[c] == {target})):
            return []
        spouses = {end for pair in found if pair & children for end in pair}
        among = [c for c in nearer(target) if c not in spouses]
        return list(_faint_links(score, dag, target, among, children))

    def if_alone(target: int) -> list[int]:
        """What adds too little to any other column may still be an effect, as a rare event is."""
        if any(target in pair for pair in chain(found, dag.arrows)) or not dag.arrows:
            return []
        causes = _faint_links(score, dag, target, dag.order, links=1)
        return [c for c in causes if score.earned(target, NONE, frozenset([c])) >= FLOOR]

    found: dict[frozenset[int], Edge] = {}
    for seek in (after_parents, after_children, if_alone):
        causes = score.design.each(seek, dag.order, "seeking faint links")
        edges = [(c, t) for t, own in zip(dag.order, causes, strict=True) for c in own]
        found = {frozenset(edge): edge for edge in edges} | found
    return list(found.values())


def _is_outcome(score: Score, column: int) -> bool:
    return score.design.columns[column].name == score.prior.outcome


def _candidates(score: Score, dag: Dag, target: int, among: Iterable[int]) -> list[int]:
    apart = (c for c in among if c not in dag.parents[target] and target not in dag.parents[c])
    return [other for other in apart if score.prior.allowed[other, target]]


def _faint_links(
    score: Score,
    dag: Dag,
    target: int,
    among: Iterable[int],
    children: ParentSet = NONE,
    links: int = 0,
) -> Iterator[int]:
    """Yield the causes that a test shows, given the target's parents and these children.

    Its level is that for so many `links`, by default one more than the graph has.
    """
    parents = dag.parents[target]
    held = parents | children
    level = score.prior.level(links or len(dag.arrows) + 1, score.design.size)
    chosen = _forward(score, target, held, _candidates(score, dag, target, among), level)
    shown = _backward(score, target, held, chosen, level)
    for cause, p in shown.items():
        if are_crossed(score.design.columns[cause], score.design.columns[target]):
            continue
        others = held.union(shown) - {cause}
        induced = (_is_induced(score, cause, target, c, others) for c in others - parents)
        if _matters(score, cause, target, others, p) and not any(induced):
            yield cause


def _forward(
    score: Score, target: int, held: ParentSet, candidates: list[int], level: float
) -> ParentSet:
    """Return the candidates that do better in turn than the best of them would by chance.

    That is easy, as in a small experiment each factor may show only beside the others. On many
    rows every column shows, so the first that does and yet adds little is the end.
    """
    design, left, given = score.design, sorted(candidates), held
    most = len(design) if _is_outcome(score, target) else _MOST_FAINT
    while left and len(given - held) < most:
        cause = left.pop(int(design.screen(target, given, left).argmin()))
        if design.count(design.complete([target, cause, *given])) < min(FEWEST_ROWS, design.size):
            continue
        p = score.p_value(cause, target, given)
        slight = p <= level and not _matters(score, cause, target, given, p)
        if slight or p >= 1 / len(candidates):
            break
        given |= {cause}
    return given - held


def _backward(
    score: Score, target: int, held: ParentSet, chosen: ParentSet, level: float
) -> dict[int, float]:
    """Return those that pass the test given the rest, with their p-values, weakest out first."""
    while True:
        tested = {c: score.p_value(c, target, held | chosen - {c}) for c in sorted(chosen)}
        if max(tested.values(), default=0.0) <= level:
            return tested
        chosen -= {max(tested, key=tested.__getitem__)}


def _matters(score: Score, cause: int, target: int, others: ParentSet, p: float) -> bool:
    """Return whether a link adds enough to what the other columns explain of the target.

    An edge's cost keeps columns from patching an inexact model. What there is to patch grows with
    what the others explain, so beside weak parents or none, a fainter link is real.
    """
    crowded = score.prior.floor > FLOOR and not _is_outcome(score, target)
    share = _LEAST_SHARE_IF_CROWDED if crowded else _LEAST_SHARE
    least = share * score.earned(target, NONE, others)
    # On few rows the score leaves a category nothing, once it has paid for its levels.
    if not crowded and -math.log(p) / score.design.size >= least:
        return True
    return score.earned(target, others, others | {cause}) >= least


def _is_induced(score: Score, a: int, b: int, child: int, given: ParentSet) -> bool:
    """Return whether a and b may be tied only because a common child of theirs is held fixed."""
    apart = score.p_value(a, b, rest := given - {child})
    return apart > FAMILY_LEVEL and apart > score.p_value(a, child, rest)


def _joint_links(score: Score, dag: Dag, target: int) -> Iterator[int]:
    """Yield pairs of causes that show only together, as the inputs of an exclusive or do.

    The search adds one parent at a time and so passes them by. Any of the three columns could be
    the effect of the other two.
    """
    least = _PAIR_COST * score.prior.cost(target, target, score.design.size)
    parents = dag.parents[target]
    candidates = _candidates(score, dag, target, dag.order[: dag.position[target]])
    pair, promise = best_product(score.design, target, parents, candidates[-_MOST_PAIRED:])
    if promise > least and score.change({target: parents}, {target: parents | pair}) > least:
        yield from sorted(pair)
