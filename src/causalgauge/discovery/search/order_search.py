"""The default method: search the orders, weigh the arrows, then look for links that it missed."""

from collections.abc import Callable, Iterator
from itertools import chain, product
from typing import NamedTuple, TypeAlias

from causalgauge.discovery.prior import FAMILY_LEVEL, FLOOR
from causalgauge.discovery.score import NONE, Score, TableScore
from causalgauge.discovery.search.dag import Dag, Edge
from causalgauge.discovery.search.moves import Search
from causalgauge.discovery.search.rivals import Link, data_prefer_reverse, weigh
from causalgauge.discovery.search.selection import Selection
from causalgauge.mechanisms.independence import p_value
from causalgauge.mechanisms.quick.screening import best_product

Finder: TypeAlias = Callable[[Score, Dag, int], Iterator[int]]

# A faint link must add this share to what the effect's other parents explain.
_LEAST_SHARE, _LEAST_SHARE_IF_CROWDED = 0.02, 0.06
_MOST_FAINT_TRIES = 4
# A pair is chosen among far more rivals than an edge, so it must earn this many edge costs more.
_PAIR_COST = 2
# Pairs cost the square of the candidates, so a very wide table tries only the nearest.
_MOST_PAIRED = 300
_PILOT_ROWS = 1500


class Skeleton(NamedTuple):
    """The links that a search found, and the arrows that knowledge points against the data."""

    links: list[Link]
    contradicted: list[Edge]


def order_search(score: Score) -> Skeleton:
    """Return the edges of the best graph found."""
    search, dag = _best_graph(score)
    links = weigh(search, dag)
    known = (link[:2] for link in links if link.basis == "knowledge")
    contradicted = [arrow for arrow in known if data_prefer_reverse(search, dag, *arrow)]

    def seek(look: tuple[Finder, int]) -> list[Edge]:
        find, target = look
        return [(cause, target) for cause in find(score, dag, target)]

    looks = list(product((_joint_links, _faint_links), dag.order))
    found = score.design.each(seek, looks, "seeking faint links")
    missed = {frozenset(edge): edge for edge in chain(*found)}.values()
    links += [Link(*e, "knowledge" if score.prior.settles(*e) else "shape") for e in missed]
    return Skeleton(links, contradicted)


def _best_graph(score: Score) -> tuple[Search, Dag]:
    """Return the best graph and its search. A long table is first searched on a sample."""
    if score.design.size < 2 * _PILOT_ROWS:
        return (search := Search(score)), search.run(_first_guess(score))
    pilot = Search(Score(score.design.sampled(_PILOT_ROWS), score.prior))
    dag = pilot.run(_first_guess(score))
    # Where edges cost far more than chance, further rows would change nothing.
    if (floor := pilot.score.prior.floor) * _PILOT_ROWS > 2 * score.prior.cost(0, 0, _PILOT_ROWS):
        score.raise_floor(floor)
        return pilot, dag
    return (search := Search(score)), search.run(dag)


def _first_guess(score: Score) -> Dag | None:
    """Return the best graph of tables, if every column is discrete."""
    if not (score.design.is_tabular and all(v.is_coded for v in score.design.variables)):
        return None
    return Search(TableScore(score.design, score.prior)).run()


def _earlier(score: Score, dag: Dag, target: int) -> list[int]:
    others = (c for c in dag.order[: dag.position[target]] if c not in dag.parents[target])
    return [other for other in others if score.prior.allowed[other, target]]


def _faint_links(score: Score, dag: Dag, target: int) -> Iterator[int]:
    """Yield the causes that a test shows, but that did not earn the cost of an edge.

    That cost keeps columns from patching an inexact model. What there is to patch grows with what
    the other parents explain, so beside weak parents or none, a fainter link is real.
    """
    prior, parents = score.prior, dag.parents[target]
    # The search has had its own chance of a false link, so this look gets half of the level.
    level = FAMILY_LEVEL / 2 / max(prior.choices, 1)
    is_outcome = score.design.columns[target].name == prior.outcome
    share = _LEAST_SHARE if is_outcome or prior.floor == FLOOR else _LEAST_SHARE_IF_CROWDED
    least, selection = share * score.earned(target, NONE, parents), Selection(score)
    left = set(_earlier(score, dag, target))
    if is_outcome:
        later = dag.order[dag.position[target] + 1 :]
        left |= {c for c in later if prior.allowed[c, target] and target not in dag.parents[c]}
    for _ in range(len(left) if is_outcome else _MOST_FAINT_TRIES):
        cause = next(iter(selection.promising(target, parents, left)), None)
        if cause is None or p_value(score.design, cause, target, parents) > level:
            break
        left.remove(cause)
        more = parents | {cause}
        if score.node(target, more).rows and max(score.earned(target, parents, more), 0) >= least:
            parents = more
            yield cause


def _joint_links(score: Score, dag: Dag, target: int) -> Iterator[int]:
    """Yield pairs of causes that show only together, as the inputs of an exclusive or do.

    The search adds one parent at a time and so passes them by. Any of the three columns could be
    the effect of the other two.
    """
    least = _PAIR_COST * score.prior.cost(target, target, score.design.size)
    parents = dag.parents[target]
    candidates = _earlier(score, dag, target)[-_MOST_PAIRED:]
    pair, promise = best_product(score.design, target, parents, candidates)
    if promise > least and score.change({target: parents}, {target: parents | pair}) > least:
        yield from sorted(pair)
