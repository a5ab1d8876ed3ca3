"""How a graph identifies an effect: by adjustment, the front door or an instrument, or not."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.errors import InputError, quoted
from causalgauge.data.graph import Graph, Pair, both_ways, causal_order, reached
from causalgauge.data.separation import separated
from causalgauge.results.effect import Method

# Every way of turning the cause's undecided links is tried up to this many, and then only some.
_ALL_WAYS, _MOST_TURNED = 3, 10


@dataclass(frozen=True)
class Strategy:
    """The columns to `adjust` for and to go `through`, or the `reason` why there are none."""

    method: Method
    adjust: tuple[str, ...] = ()
    through: tuple[str, ...] = ()
    reason: str | None = None

    @classmethod
    def lacking(cls, reason: str | Exception) -> "Strategy":
        """Return the strategy of an effect that is not identified."""
        return cls("not identified", reason=str(reason))


NO_PATH = Strategy("no path", reason="the graph has no path from the one to the other")


@dataclass(frozen=True)
class Scenario:
    """One way of the cause's undecided links, and the graph that goes with it."""

    arrows: tuple[Pair, ...]
    graph: Graph


def descendants(graph: Graph, nodes: Iterable[str]) -> set[str]:
    """Return the nodes and all that their arrows lead to."""
    return set(reached(graph.arrows, nodes))


def on_paths(graph: Graph, cause: str, outcome: str) -> set[str]:
    """Return the nodes after the cause on its directed paths to the outcome."""
    return descendants(graph, [cause]) & set(with_ancestors(graph.parents, [outcome])) - {cause}


def may_reach(graph: Graph, cause: str, outcome: str) -> bool:
    """Return whether some way of the undecided links gives a path from the cause to the outcome."""
    return outcome in reached((*graph.arrows, *both_ways(graph.undirected)), [cause])


def scenarios(graph: Graph, cause: str, outcome: str) -> Iterator[Scenario]:
    """Yield the ways in which the cause's undecided links may point, their written way first.

    The effect depends on nothing but the cause's parents (Maathuis et al. 2009). The link to the
    outcome is first taken as the question puts it, and links that cannot matter are never turned.
    """
    lines = [edge for edge in graph.undirected if cause in edge]
    written = [(cause, outcome) if outcome in edge else edge for edge in lines]
    others = [(a, b) for a, _, b in graph.edges if cause not in (a, b)]
    joined = set(reached(both_ways(others), [outcome]))
    open_ = sorted((e for e in written if joined & set(e)), key=lambda e: outcome not in e)
    open_ = open_[:_MOST_TURNED]
    sizes = range(len(open_) + 1 if len(open_) <= _ALL_WAYS else 2)
    ways = [turn for size in sizes for turn in combinations(open_, size)]
    ways += [tuple(e for e in open_ if e[end] == cause and outcome not in e) for end in (0, 1)]
    for turn in dict.fromkeys(ways):
        arrows = tuple(edge[::-1] if edge in turn else edge for edge in written)
        try:
            whole = _oriented(replace(graph, arrows=(*graph.arrows, *arrows)), cause)
        except InputError:
            continue
        relevant = tuple(a for a in arrows if a in open_ or a[::-1] in open_)
        yield Scenario(relevant, whole)


def _oriented(graph: Graph, cause: str) -> Graph:
    """Return a graph of arrows in which all that may follow the cause does follow it."""
    if not graph.undirected:
        return graph
    before = set(with_ancestors(graph.parents, [cause]))
    either = (*graph.arrows, *both_ways(graph.undirected))
    later = reached(((a, b) for a, b in either if b not in before), [cause])
    # Each node follows its ancestors, and else stands as near to the cause as it was reached.
    order, settled = dict[str, None](), causal_order(graph.parents)
    for node in (*(n for n in graph.nodes if n not in later), *later):
        behind = set(with_ancestors(graph.parents, [node], order))
        order |= dict.fromkeys(n for n in settled if n in behind)
    place = {node: position for position, node in enumerate(order)}
    arrows = ((a, b) if place[a] < place[b] else (b, a) for a, b in graph.undirected)
    return replace(graph, arrows=(*graph.arrows, *arrows), undirected=())


def identify(
    graph: Graph, cause: str, outcome: str, also: Collection[str] = (), doubt: bool = False
) -> Strategy:
    """Return the best way to the effect in a graph of measured nodes without undecided links.

    The adjustment set is that of least variance (Henckel et al. 2022), with the columns in `also`.
    Where the graph is in `doubt`, the cause's parents join it, as they alone would do as well.
    """
    parents, later = graph.parents, descendants(graph, [cause])
    if not (between := on_paths(graph, cause, outcome)):
        if outcome in with_ancestors(parents, [cause]):
            return Strategy("no path", reason=comes_after(cause, outcome, "in the graph"))
        return NO_PATH
    if kept := descendants(graph, between) & set(graph.selection):
        reason = f"the rows were selected by {quoted(sorted(kept))}, which follows from the cause"
        return Strategy.lacking(reason)
    also = set(also) - later
    efficient = {p for node in (*between, *[cause] * doubt) for p in parents[node]} - later | also
    ancestors = set(with_ancestors(parents, [cause, outcome, *graph.selection])) - later | also
    back_door = _without(graph, [(cause, node) for node in between])
    for chosen in (efficient, _pruned(graph, cause, outcome, ancestors, also)):
        if separated(back_door, cause, outcome, chosen):
            return Strategy("adjustment", _listed(graph, chosen))
    mediators = between - {outcome}
    doors = [{m for m in mediators if cause in parents[m]}, mediators & set(parents[outcome])]
    for door in filter(None, (*doors, *({m} for m in sorted(mediators)), mediators)):
        for chosen in (ancestors, also):
            if _is_front_door(graph, cause, outcome, door, chosen):
                return Strategy("front door", _listed(graph, chosen), _listed(graph, door))
    reason = "a hidden cause lies on a path between them that no measured column blocks"
    for node in parents[cause]:
        if instrumented(graph, cause, outcome, [node]).reason is None:
            reason += f". In this graph '{node}' could serve as an instrument"
            break
    return Strategy.lacking(reason)


def instrumented(
    graph: Graph, cause: str, outcome: str, instruments: Sequence[str], also: Collection[str] = ()
) -> Strategy:
    """Return the columns given which the instruments reach the outcome through the cause alone."""
    later = descendants(graph, [cause])
    cut = _cut_after(graph, {cause})
    behind = set(with_ancestors(graph.parents, [outcome, *instruments])) - later - set(instruments)
    for chosen in (behind | set(also), set(also)):
        valid = (
            z not in later
            and separated(cut, z, outcome, chosen)
            and not separated(graph, z, cause, chosen)
            for z in instruments
        )
        if all(valid):
            return Strategy("instrument", _listed(graph, chosen), tuple(instruments))
    reason = f"in the graph, {quoted(instruments)} does not act on the outcome by the cause alone"
    return Strategy.lacking(reason)


def comes_after(cause: str, outcome: str, where: str) -> str:
    """Return the reason why a later column has no effect on an earlier one."""
    return f"'{cause}' comes after '{outcome}' {where}. Perhaps the two should change places"


def _pruned(graph: Graph, cause: str, outcome: str, chosen: set[str], also: set[str]) -> set[str]:
    """Drop the columns that say nothing more of the outcome, and so only add variance."""
    if not (graph.bidirected or graph.selection):
        return chosen
    for node in sorted(chosen - also):
        if separated(graph, node, outcome, chosen - {node} | {cause}):
            chosen = chosen - {node}
    return chosen


def _is_front_door(graph: Graph, cause: str, outcome: str, door: set[str], given: set[str]) -> bool:
    """Pearl's criterion, within each value of the `given` columns."""
    from_cause, from_door = _cut_after(graph, {cause}), _cut_after(graph, door)
    return outcome not in descendants(from_door, [cause]) and all(
        separated(from_cause, cause, node, given)
        and separated(from_door, node, outcome, {cause, *given})
        for node in door
    )


def _without(graph: Graph, arrows: Collection[Pair]) -> Graph:
    return replace(graph, arrows=tuple(arrow for arrow in graph.arrows if arrow not in arrows))


def _cut_after(graph: Graph, nodes: Collection[str]) -> Graph:
    return _without(graph, [arrow for arrow in graph.arrows if arrow[0] in nodes])


def _listed(graph: Graph, nodes: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(set(nodes) - set(graph.selection)))
