"""The default method: search the orders, weigh the arrows, then look for links that it missed."""

from typing import NamedTuple

from causalgauge.discovery.score import Score, TableScore
from causalgauge.discovery.search.dag import Dag, Edge
from causalgauge.discovery.search.missed import missed_links
from causalgauge.discovery.search.moves import Search
from causalgauge.discovery.search.rivals import Link, data_prefer_reverse, weigh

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
    missed = missed_links(score, dag)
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
    if score.design.is_centred or not all(v.is_coded for v in score.design.variables):
        return None
    return Search(TableScore(score.design, score.prior)).run()
