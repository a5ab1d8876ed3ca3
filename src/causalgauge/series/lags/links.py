"""One target's links: proposed by the screen, pruned by the score, and checked for artefacts."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from causalgauge.data.table import Column
from causalgauge.discovery.search.selection import Selection
from causalgauge.numerics.arrays import Bools
from causalgauge.series.lags.confirmation import confirmed, is_artefact
from causalgauge.series.lags.equation import Equation, Link
from causalgauge.series.lags.local_score import LocalScore, is_plain, terms
from causalgauge.series.lags.scope import Scope
from causalgauge.series.lags.screening import FEWEST_ROWS, Features, Screen, most_promising

# Further links are looked at only if the screen gives them this many nats beyond its price.
_WORTH_A_LOOK = 1.5
_MOST_LOOKED_AT = 4
# The target's last value is tried first only if this share of the rows has it.
_ROWS_KEPT = 0.75
# The nats by which correlated noise must beat an arrow within one step.
_FIRM_SHOCK = 2.0


@dataclass(frozen=True, eq=False)
class Problem:
    """The equations of all series, with what every search over them shares.

    `recorded` has the series as they were read, on the same rows.
    """

    equations: Sequence[Equation]
    scope: Scope
    features: Features
    recorded: Mapping[str, Column] = field(default_factory=dict)

    def screen(self, equation: Equation) -> Screen:
        """Return the search among the lags that the scope allows this equation."""
        causes = self.scope.allowed[:, equation.target]
        return Screen(equation, self.features, self.scope.links(equation, causes))

    def shock(self, series: int, past: Sequence[Link]) -> Column:
        """Return a series' fresh noise: what these links from the past leave unexplained.

        A category has no noise apart from its value, and stands for itself.
        """
        equation = self.equations[series]
        if equation.response.kind == "category":
            return equation.response
        residual = self.screen(equation).residual(past)
        values = np.full(len(equation.timeline), np.nan)
        values[residual.rows] = residual.errors[:, 0]
        return Column(f"surprise in {equation.response.name}", "continuous", values)


@dataclass(frozen=True)
class Forecast:
    """A target's links from the past alone, the series tied to it within a step, and the series
    that were ruled out as causes though their past predicts it."""

    links: tuple[Link, ...]
    neighbours: tuple[int, ...]
    overruled: tuple[int, ...]


@dataclass(frozen=True)
class Family:
    """A target's links, lag 0 included. The `shocked` series share only their noise with it."""

    links: tuple[Link, ...]
    shocked: tuple[int, ...] = ()


def forecast(problem: Problem, target: int) -> Forecast:
    """Return what the past says about one target."""
    equation, scope = problem.equations[target], problem.scope
    screen = problem.screen(equation)
    rows, last = len(screen.complete(equation.required)), Link(target, 1)
    if rows < FEWEST_ROWS:
        return Forecast((), (), ())
    # The target's last value often has to be held fixed before a cause shows at all.
    cheap = len(screen.complete([last])) >= _ROWS_KEPT * rows
    links = _choose(screen, scope, [last] if cheap else [])
    now, ruled_out = np.zeros_like(screen.allowed[:1]), np.zeros_like(screen.allowed)
    now[0, : equation.size] = (scope.instant | scope.instant.T)[:, target]
    ruled_out[1:, : equation.size] = scope.doubted[:, target]
    neighbours, overruled = (_further(screen.within(m), links, scope) for m in (now, ruled_out))
    return Forecast(tuple(links), neighbours, overruled)


def measurable(
    problem: Problem, target: int, past: Sequence[Link], causes: Sequence[int]
) -> list[Link]:
    """Return the links at lag 0 from those causes that leave the target enough complete rows."""
    screen, links = problem.screen(problem.equations[target]), list(past)
    for cause in causes:
        if len(screen.complete([*links, Link(cause, 0)])) >= FEWEST_ROWS:
            links.append(Link(cause, 0))
    return links[len(past) :]


def with_present(
    shared: tuple[Problem, Sequence[Forecast]], job: tuple[int, Sequence[int]]
) -> Family:
    """Return a target's links once these series act on it within a step.

    Correlated noise looks like such an arrow together with lagged ones that cancel the cause's
    past. Where the cause's fresh noise alone does better, it takes the place of all of them.
    """
    (problem, forecasts), (target, causes) = shared, job
    equation, past = problem.equations[target], forecasts[target].links
    present = measurable(problem, target, past, causes)
    links = _choose(problem.screen(equation), problem.scope, past, present)
    # Each trial chooses all lags again, so many causes are tried as one.
    for trial in [[cause] for cause in causes] if len(causes) <= 2 else [causes]:
        added = {link for link in links if equation.is_cross(link)} - {*past, *present}
        shocks = {
            cause: problem.shock(cause, forecasts[cause].links)
            for cause in trial
            if added.intersection(forecasts[cause].links)
        }
        if not shocks:
            continue
        rival = replace(equation, shocked={**equation.shocked, **shocks})
        others = _choose(problem.screen(rival), problem.scope, past, present)
        wanted = [(equation.response, 0), *terms(equation, links), *terms(rival, others)]
        judge = LocalScore(wanted, equation.timeline, problem.scope)
        old, new = judge.places(equation, links), judge.places(rival, others)
        if judge.change({0: old}, {0: new}) > _FIRM_SHOCK:
            equation, links = rival, others
    return Family(tuple(links), tuple(s for s in equation.shocked if Link(s, 0) in links))


def best_link(
    problem: Problem, cause: int, effect: int, links: Sequence[Link]
) -> tuple[float, Link]:
    """Return the odds and the lag at which a cause does most for an effect, however little."""
    screen = problem.screen(problem.equations[effect])
    allowed: Bools = np.zeros_like(screen.allowed)
    allowed[1:, cause] = True
    return most_promising(screen.within(allowed).merits(screen.residual(links), ()))


def _choose(
    screen: Screen, scope: Scope, start: Iterable[Link] = (), present: Collection[Link] = ()
) -> list[Link]:
    equation = screen.equation
    links = _pruned(equation, screen.search(start, [*sorted(equation.required), *present]), scope)
    kept = confirmed(screen, links, scope)
    if len(kept) == len(links):
        return links
    # The target's own past takes over what the refuted links stood for.
    own = screen.within(scope.links(equation, np.zeros(equation.size, dtype=bool)))
    return confirmed(screen, _pruned(equation, own.search((), kept), scope), scope)


def _pruned(equation: Equation, links: list[Link], scope: Scope) -> list[Link]:
    if equation.required.issuperset(links):
        return links
    judge = LocalScore.of(equation, links, scope)
    required = judge.places(equation, equation.required)
    kept = Selection(judge).parents(0, frozenset(), judge.places(equation, links), required)
    return [link for link in links if judge.places(equation, [link]) <= kept]


def _further(screen: Screen, links: list[Link], scope: Scope) -> tuple[int, ...]:
    """Return the sources of the screen's links that would each earn a place beside `links`."""
    if not screen.allowed.any():
        return ()
    equation, merits = screen.equation, screen.merits(screen.residual(links), links)
    best = merits.max(axis=0)
    least = 0.0 if scope.lenience else _WORTH_A_LOOK
    sources = [s for s in np.argsort(-best)[:_MOST_LOOKED_AT] if best[s] > least]
    if not (extras := [Link(int(s), int(merits[:, s].argmax())) for s in sources]):
        return ()
    if is_plain(equation, [*links, *extras]):
        costs = (scope.cost(x.lag, len(equation.timeline)) - screen.price for x in extras)
        earning = [x for x, cost in zip(extras, costs, strict=True) if best[x.source] > cost]
    else:
        judge = LocalScore.of(equation, [*links, *extras], scope)
        parents = judge.places(equation, links)
        earning = [x for x in extras if judge.gain(0, parents, *judge.places(equation, [x])) > 0]
    return tuple(extra.source for extra in earning if not is_artefact(screen, extra, links, scope))
