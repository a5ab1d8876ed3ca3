"""Links within one time step, found and oriented by the graph search with the past held fixed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from causalgauge.discovery.orientation.decision import Finding, explain
from causalgauge.discovery.prior import GraphPrior
from causalgauge.discovery.search.moves import Search
from causalgauge.numerics.arrays import Bools
from causalgauge.results.arrow import Reason
from causalgauge.series.lags.equation import Link
from causalgauge.series.lags.links import Forecast, Problem
from causalgauge.series.lags.local_score import LocalScore, Term, is_costly, terms

# The search makes thousands of fits, so rows times terms is bounded.
_MOST_CELLS = 60_000
_FEWEST_ROWS = 1_000
# Past so many series, each further one may have a lagged link fewer.
_MOST_LINKS_EACH, _LARGE_GROUP = 3.5, 10


def tied_groups(forecasts: Sequence[Forecast]) -> list[list[int]]:
    """Return the sets of two or more series that depend on each other within a step."""
    labels = connected_components(_ties(forecasts), directed=False)[1]
    groups = (np.flatnonzero(labels == label).tolist() for label in range(labels.max() + 1))
    return [group for group in groups if len(group) > 1]


def orient_group(shared: tuple[Problem, Sequence[Forecast]], group: list[int]) -> list[Finding]:
    """Return the edges within one step among these series, each with its reason.

    The past helps: an arrow from it into one end of an edge and not the other makes a collider.
    """
    problem, forecasts = shared
    if is_tangled(problem, forecasts, group):
        search = _among_shocks(problem, forecasts, group)
        settles = search.score.prior.settles
        findings = [unordered(*arrow, settles(*arrow)) for arrow in search.run().arrows]
    else:
        search = _beside_the_past(problem, forecasts, group)
        findings = explain(search, search.run(), problem.recorded)
    return [
        finding._replace(cause=group[finding.cause], effect=group[finding.effect])
        for finding in findings
        if finding.cause < len(group)
    ]


def unordered(cause: int, effect: int, known: bool) -> Finding:
    """Return an edge that joins only the noise of two series, to which the past gives no order."""
    reason: Reason = "knowledge" if known else "undecided"
    return Finding(cause, effect, reason, None, 1.0 if known else 0.5, True, trust=0.0)


def is_tangled(problem: Problem, forecasts: Sequence[Forecast], group: Sequence[int]) -> bool:
    """Return whether a group has too many lagged links to choose them again for every order."""
    links = sum(link.lag > 0 for series in group for link in forecasts[series].links)
    costly = sum(is_costly(problem.equations[series].response) for series in group)
    most = _MOST_LINKS_EACH * (len(group) - costly) - max(len(group) - _LARGE_GROUP, 0)
    return len(group) > 3 and links > most


def _among_shocks(problem: Problem, forecasts: Sequence[Forecast], group: list[int]) -> Search:
    """Return the search among the series' fresh noise alone."""
    shocks = [(problem.shock(series, forecasts[series].links), 0) for series in group]
    judge = LocalScore(shocks, problem.equations[0].timeline, problem.scope, plain=True)
    among = np.ix_(group, group)
    prior = GraphPrior.allowing(problem.scope.instant[among])
    return _seeded_search(judge, prior, _ties(forecasts)[among])


def _beside_the_past(problem: Problem, forecasts: Sequence[Forecast], group: list[int]) -> Search:
    """Return the search among the series, with their lagged parents as always earlier nodes."""
    equations, size = [problem.equations[series] for series in group], len(group)
    ties = _ties(forecasts)
    pasts = [terms(e, _past(problem, forecasts, e.target, ties[e.target])) for e in equations]
    # An effect that lost its trend is free of its cause's, which would pass for a collider.
    controls = [terms(e, e.required) for e in equations]
    for past, held, own in zip(pasts, controls, equations, strict=True):
        for other in equations if not own.keeps_pattern else ():
            if other.keeps_pattern and ties[own.target, other.target]:
                held += terms(other, other.required)
                past += terms(other, other.required)
    nodes = dict.fromkeys([*((e.response, 0) for e in equations), *(t for p in pasts for t in p)])
    # A target may read a neighbour in levels, while the neighbour's own equation is in changes.
    forms: dict[tuple[int, int], Term] = {
        (effect, cause): (equation.sources[series], 0)
        for effect, equation in enumerate(equations)
        for cause, series in enumerate(group)
    }
    rows = max(_MOST_CELLS // len(nodes), _FEWEST_ROWS)
    judge = LocalScore([*nodes, *forms.values()], equations[0].timeline, problem.scope, rows)
    judge.stand_ins = {edge: judge.position[term] for edge, term in forms.items()}

    allowed, linked, before = np.zeros((3, len(nodes), len(nodes)), dtype=bool)
    allowed[:size, :size] = problem.scope.instant[np.ix_(group, group)]
    before[size:, :size] = True
    for effect, (held, past) in enumerate(zip(controls, pasts, strict=True)):
        allowed[[judge.position[term] for term in past], effect] = True
        for control in (judge.position[term] for term in held):
            linked[control, effect] = linked[effect, control] = True
    # No third series can explain the tie of a lone pair, so only its direction is open.
    linked[0, 1] = linked[1, 0] = size == 2 and allowed[0, 1] and allowed[1, 0]
    seeds = allowed.copy()
    seeds[:size, :size] = ties[np.ix_(group, group)]
    return _seeded_search(judge, GraphPrior(allowed, linked, before), seeds)


def _seeded_search(judge: LocalScore, prior: GraphPrior, seeds: Bools) -> Search:
    """Return a search that starts with some (cause, effect) candidates, already known to matter."""
    judge.prior = replace(
        judge.prior, allowed=prior.allowed, linked=prior.linked, before=prior.before
    )
    search = Search(judge)
    search.add_candidates((cause, effect) for cause, effect in np.argwhere(seeds).tolist())
    return search


def _ties(forecasts: Sequence[Forecast]) -> Bools:
    ties = np.zeros((len(forecasts),) * 2, dtype=bool)
    for series, found in enumerate(forecasts):
        ties[series, list(found.neighbours)] = True
    return ties | ties.T


def _past(problem: Problem, forecasts: Sequence[Forecast], target: int, ties: Bools) -> list[Link]:
    """Return the lagged links that a target may need: its own forecast's and its neighbours'."""
    causes = problem.scope.allowed[:, target]
    borrowed = [
        link
        for neighbour in np.flatnonzero(ties).tolist()
        for link in forecasts[neighbour].links
        if link.lag and (link.source == target or causes[link.source])
    ]
    return list(dict.fromkeys([*forecasts[target].links, *borrowed]))
