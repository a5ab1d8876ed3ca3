"""The lagged graph of several series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.kinds import Support
from causalgauge.data.table import Column, Table
from causalgauge.discovery.orientation.decision import Finding
from causalgauge.discovery.traits.groups import find_groups
from causalgauge.parallel.workers import Workers
from causalgauge.series.lags.driver import hidden_lead, shares_only_noise
from causalgauge.series.lags.equation import Link
from causalgauge.series.lags.instant import is_tangled, orient_group, tied_groups, unordered
from causalgauge.series.lags.links import (
    Family,
    Forecast,
    Problem,
    best_link,
    forecast,
    measurable,
    with_present,
)
from causalgauge.series.lags.scope import Scope


@dataclass(frozen=True)
class Structure:
    """Each series' links, with and without those within a step.

    `instant` explains each (cause, effect) link at lag 0. The pairs in `forced` were required,
    and linked though the data did not ask for it. The sets in `driven` are better explained by one
    hidden series. `scope` is the one under which the links were chosen. `tied` has the groups
    that move together within a step, each with the trust that the model earns there.
    """

    families: Sequence[Family]
    forecasts: Sequence[Forecast]
    instant: dict[tuple[int, int], Finding]
    forced: Sequence[tuple[int, int]]
    driven: Sequence[tuple[int, ...]]
    scope: Scope
    tied: Sequence[tuple[Sequence[int], float]]


def find_structure(problem: Problem, workers: Workers) -> Structure:
    """Return the links of every series: from the past first, then within a step."""
    size = len(problem.equations)
    forecasts = workers.map(forecast, problem, range(size), step="Choosing lags")
    linked = {
        frozenset((source, target))
        for target, found in enumerate(forecasts)
        for source in (*found.neighbours, *(link.source for link in found.links))
        if source != target and source < size
    }
    scope = problem.scope.knowing(len(linked))
    if scope is not problem.scope:
        problem = replace(problem, scope=scope)
        forecasts = workers.map(forecast, problem, range(size), step="Choosing weaker lags")
    shared, groups = (problem, forecasts), tied_groups(forecasts)
    oriented = workers.map(orient_group, shared, groups, step="Orienting links")
    instant = {(edge.cause, edge.effect): edge for edges in oriented for edge in edges}
    tied = [
        (group, min((edge.trust for edge in edges), default=1.0))
        for group, edges in zip(groups, oriented, strict=True)
    ]
    causes = [sorted(a for a, b in instant if b == effect) for effect in range(size)]
    # In a tangled group the causes add their fresh noise, and the lagged links stay as they are.
    families = []
    for effect, found in enumerate(forecasts):
        present = measurable(problem, effect, found.links, causes[effect])
        families.append(Family((*found.links, *present), tuple(link.source for link in present)))
    simple = [
        series for group in groups if not is_tangled(problem, forecasts, group) for series in group
    ]
    jobs = [(effect, causes[effect]) for effect in simple if causes[effect]]
    refitted = workers.map(with_present, shared, jobs, step="Choosing lags again")
    for (effect, _), family in zip(jobs, refitted, strict=True):
        families[effect] = family
    for effect, _ in jobs:
        for cause in causes[effect]:
            if Link(cause, 0) not in families[effect].links:
                _turn(shared, families, instant, cause, effect)
    driven = _driven(problem, families)
    instant = {(a, b): edge for (a, b), edge in instant.items() if Link(a, 0) in families[b].links}
    for a, b in instant:
        if b in simple and a in families[b].shocked:
            instant[a, b] = _among_surprises(problem, instant[a, b])
    forced = _force(problem, families)
    return Structure(families, forecasts, instant, forced, driven, scope, tied)


def _among_surprises(problem: Problem, edge: Finding) -> Finding:
    """Return an edge that reads its cause's fresh noise, as confounded only if the data say so."""
    equation = problem.equations[edge.effect]
    pair = equation.sources[edge.cause].values, equation.response.values
    hidden = shares_only_noise(*pair, equation.timeline)
    return unordered(*edge[:2], edge.reason == "knowledge")._replace(confounded=hidden)


def _turn(
    shared: tuple[Problem, Sequence[Forecast]],
    families: list[Family],
    instant: dict[tuple[int, int], Finding],
    cause: int,
    effect: int,
) -> None:
    """Keep, as undecided, a link within a step that earns its place only the other way round.

    The two equations may read the pair in different forms, such as levels and changes.
    """
    problem, forecasts = shared
    now = {
        target: [a for a, b in instant if b == target and Link(a, 0) in family.links]
        for target, family in enumerate(families)
    }
    is_open = problem.scope.instant[effect, cause] and cause not in with_ancestors(now, [effect])
    if is_open and effect in forecasts[cause].neighbours:
        family = with_present(shared, (cause, [*now[cause], effect]))
        if Link(effect, 0) in family.links:
            families[cause] = family
            instant[effect, cause] = Finding(effect, cause, "undecided", None, 0.5, False, 0.0)


def _driven(problem: Problem, families: list[Family]) -> list[tuple[int, ...]]:
    """Return the sets that a hidden series explains, and leave each of their pairs one way round.

    Each past value of a noisy reading tells of the driver, so such a pair has several links.
    """
    size, scope = len(families), problem.scope
    counts = np.zeros((size, size), np.intp)
    for effect, family in enumerate(families):
        for link in filter(problem.equations[effect].is_cross, family.links):
            counts[link.source, effect] += 1
    free = ~(scope.required | scope.required.T | scope.joined | scope.joined.T)
    found = _readings(problem) if counts.any() else []
    driven = [group for group in found if free[np.ix_(group, group)].all()]
    for a, b in np.argwhere(np.triu((counts + counts.T > 1) & free)).tolist():
        pair = [problem.equations[k].response for k in (a, b)]
        lead: int | None = int(counts[a, b] - counts[b, a])
        if not any({a, b} <= set(group) for group in driven):
            if any(Support.of(one.values).is_stepped or one.kind == "category" for one in pair):
                continue
            lead = hidden_lead(pair[0].values, pair[1].values, problem.equations[a].timeline)
            driven += [] if lead is None else [(a, b)]
        if lead is not None:
            early, late = (a, b) if counts[a, b] and (lead >= 0 or not counts[b, a]) else (b, a)
            kept = tuple(link for link in families[early].links if link.source != late)
            families[early] = Family(kept, tuple(s for s in families[early].shocked if s != late))
    return driven


def _readings(problem: Problem) -> list[tuple[int, ...]]:
    """Return the sets of series whose changes are readings of one factor."""
    changes = []
    for equation in problem.equations:
        own = equation.response
        if own.kind != "category":
            differenced = equation.target in equation.changes
            values = own.values if differenced else equation.timeline.changes(own.values)
            changes.append(Column(own.name, "continuous", values))
    names = [equation.response.name for equation in problem.equations]
    groups = find_groups(Table(tuple(changes)), use_names=False) if len(changes) > 2 else []
    return [tuple(map(names.index, group)) for group in groups]


def _force(problem: Problem, families: list[Family]) -> list[tuple[int, int]]:
    """Give every pair that must be linked and is not its best lag; return those pairs."""
    scope, forced = problem.scope, []
    wanted = [[(a, b)] for a, b in np.argwhere(scope.required).tolist()]
    wanted += [[(a, b), (b, a)] for a, b in np.argwhere(scope.joined).tolist()]
    for ways in wanted:
        if any(link.source == a for a, b in ways for link in families[b].links):
            continue
        (_, link), effect = max(
            (best_link(problem, a, b, families[b].links), b) for a, b in ways if scope.allowed[a, b]
        )
        families[effect] = replace(families[effect], links=(*families[effect].links, link))
        forced.append((link.source, effect))
    return forced
