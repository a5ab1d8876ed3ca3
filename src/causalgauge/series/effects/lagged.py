"""What a response reads under the links that a search found, in each order within a step."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from causalgauge.data.graph import Graph, Pair, Parent, reached
from causalgauge.numerics.arrays import Floats
from causalgauge.queries.effects.estimate import (
    Study,
    described,
    spanning,
)
from causalgauge.queries.effects.identification import Scenario, Strategy, on_paths, scenarios
from causalgauge.results.arrow import Arrow
from causalgauge.results.effect import Contrast, Effect
from causalgauge.series.effects.estimates import response_effect, switch_effect

_Reads: TypeAlias = tuple[tuple[str, tuple[Parent, ...]], ...]


def lagged_effect(
    study: Study, lagged: Sequence[Arrow], calendars: dict[bytes, Floats], furthest: int = 1
) -> Effect:
    """Return the response under the links that a search found, with the cause's always read."""
    cause, outcome = ends = study.question.cause.name, study.question.outcome.name
    lagged = _through_formulas(lagged, ends)
    between = [a for a in lagged if {a.cause, a.effect} == {cause, outcome}]
    doubtful = [a for a in between if a.directed is False]
    links = [a for a in lagged if a not in doubtful]
    past = [a for a in links if a.lag]
    ways = [(way, _reads(past, way.graph, ends, furthest)) for way in _within_step(links, ends)]
    result = response_effect(study, dict(ways[0][1]), calendars)
    if any(a.maybe_confounded for a in between):
        reason = "they move as if a hidden series drove both. If there is none, use --adjust"
        note = f"That was found in the data. If nothing is hidden, the effect is {result.in_brief}."
        refused = described(study.question, Strategy("not identified", reason=reason))
        return replace(refused, notes=(note,) * (result.estimate is not None))

    def answer(reads: _Reads) -> Contrast:
        other = response_effect(replace(study, by=None), dict(reads), calendars)
        return Contrast("", other.estimate, other.low, other.high)

    result = result if result.estimate is None else spanning(result, ways[0], ways, answer)
    note = "The data cannot say which of the two comes first within a step; the cause was taken to."
    return replace(result, notes=(*[note] * bool(doubtful), *result.notes))


def _within_step(links: Sequence[Arrow], ends: tuple[str, str]) -> list[Scenario]:
    """Return the ways in which the undecided links within a step may point."""
    now, arrows = [a for a in links if not a.lag], list[Pair]()
    for a, b in (*((a.cause, a.effect) for a in now if a.directed is not False), ends):
        arrows += [(a, b)] * (a not in reached(arrows, [b]))
    lines = tuple((a.cause, a.effect) for a in now if a.directed is False)
    # Lagged links give no order within a step, but say which neighbours bear on the outcome.
    ties = tuple((a.cause, a.effect) for a in links if a.lag and a.cause != a.effect)
    found = list(scenarios(Graph(tuple(arrows), lines, ends, bidirected=ties), *ends))
    return found or [Scenario((), Graph(tuple(arrows)))]


def _reads(past: Sequence[Arrow], now: Graph, ends: tuple[str, str], furthest: int) -> _Reads:
    """Return the parents of the outcome and its mediators, under one order within a step."""
    cause, outcome = ends
    links = [*((a.cause, a.effect, a.lag or 0) for a in past), *((a, b, 0) for a, b in now.arrows)]
    causal = [
        (a.cause, a.effect) for a in past if a.directed is not False or not a.maybe_confounded
    ]
    onward = tuple((a, b) for a, b in (*causal, *now.arrows) if b not in (cause, a))
    reads = {}
    for name in (outcome, *sorted(on_paths(Graph(onward, (), ends, True), *ends) - {outcome})):
        own = {Parent(a, lag) for a, b, lag in links if b == name}
        # The cause's own causes are read too, in case the search missed a weak link from them.
        own |= {
            Parent(a, lag or int(a in reached(now.arrows, [name])))
            for a, b, lag in links
            if b == cause
        }
        first = int(cause in reached(now.arrows, [name]))
        reads[name] = tuple(sorted({*own, Parent(cause, first), Parent(cause, furthest)}))
    return tuple(reads.items())


def _through_formulas(lagged: Sequence[Arrow], ends: tuple[str, str]) -> list[Arrow]:
    """Return the links with a computed cause or outcome in the place of its inputs."""
    inputs = (a for a in lagged if a.reason == "formula" and a.effect in ends)
    stands = {a.cause: a.effect for a in inputs if a.cause not in ends}
    moved = (
        replace(a, cause=stands.get(a.cause, a.cause), effect=stands.get(a.effect, a.effect))
        for a in lagged
    )
    return [a for a in moved if a.lag or a.cause != a.effect]


def series_effects(lagged: Sequence[Arrow]) -> Callable[[Study], Effect]:
    """Return the function that gives each effect in one table of series with these links."""
    calendars: dict[bytes, Floats] = {}
    return lambda study: switch_effect(study, (), True) or lagged_effect(study, lagged, calendars)
