"""Transfer entropy, Granger's ratio and directed information, estimated by two forecasts.

Each compares the best forecast of the effect with and without the cause's past. The forecast
without it is searched for afresh, since other lags then stand in for what was lost.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from causalgauge.mechanisms.fitted_form import FittedForm
from causalgauge.numerics.bits import BITS_PER_NAT
from causalgauge.series.lags.equation import Link
from causalgauge.series.lags.links import Problem
from causalgauge.series.lags.local_score import LocalScore
from causalgauge.series.lags.scope import default_lags
from causalgauge.series.lags.screening import Screen

# Curves that add less than this many nats a row leave a forecast linear.
_STRAIGHT = 0.005
_JUDGED_ROWS = 20_000


@dataclass(frozen=True)
class Rivals:
    """The measures of prediction for one ordered pair; None where not asked for or not apt."""

    transfer_entropy: float
    granger_ratio: float | None = None
    directed_information: float | None = None


def measure_rivals(
    problem: Problem,
    effect: int,
    causes: Sequence[int],
    past: Sequence[Link],
    form: FittedForm,
    directed: bool,
) -> dict[int, Rivals]:
    """Return the rivals of each cause, given the effect's links from the `past`.

    `form` is that of the effect's fitted mechanism.
    Directed information is measured only if `directed`.
    """
    equation, scope = problem.equations[effect], problem.scope
    reach = max(scope.lags + 1, default_lags(equation.timeline, equation.size))
    series = np.arange(equation.size)
    screen = Screen(equation, problem.features, scope.links(equation, series >= 0, reach))
    forecasts = {}
    for cause in causes:
        rest = screen.within(scope.links(equation, series != cause, reach))
        without = rest.grown([link for link in past if link.source != cause])
        both = [*without, *(link for link in past if link.source == cause)]
        present = screen.search((), [*both, Link(cause, 0)]) if directed else []
        forecasts[cause] = without, both, present

    @cache
    def judge() -> LocalScore:
        links = (link for three in forecasts.values() for some in three for link in some)
        return LocalScore.of(equation, links, scope, _JUDGED_ROWS)

    def bits(fewer: list[Link], more: list[Link]) -> float:
        """Return the log-likelihood per row that the further links add."""
        if len(more) == len(fewer):
            return 0.0
        straight, nats = _linear_nats(screen, fewer, more)
        if form == FittedForm(False, False, False, False) and abs(nats - straight) < _STRAIGHT:
            return max(straight * BITS_PER_NAT, 0.0)
        places = [judge().places(equation, links) for links in (fewer, more)]
        rows = judge().design.complete({0, *places[1]})
        small, large = (judge().fit(0, parents, rows) for parents in places)
        if small is not None and large is not None:
            nats = float(np.mean(large.likelihood - small.likelihood))
        return max(nats * BITS_PER_NAT, 0.0)

    def ratio(fewer: list[Link], more: list[Link]) -> float | None:
        if not form.is_straight or form.warp or form.logistic:
            return None
        return max(math.exp(2 * _linear_nats(screen, fewer, more)[0]), 1.0)

    return {
        cause: Rivals(
            bits(without, both), ratio(without, both), bits(without, present) if directed else None
        )
        for cause, (without, both, present) in forecasts.items()
    }


def _linear_nats(screen: Screen, fewer: list[Link], more: list[Link]) -> tuple[float, float]:
    """Return half the log ratio of the residual variances, with lines alone and with curves."""
    rows, variances = screen.complete(more), []
    response = screen.responses(rows)[:, 0]
    for links in (fewer, more):
        fit = screen.residual(links, rows)
        errors = (response - basis @ (basis.T @ response) for basis in (fit.lines, fit.inputs))
        spare = np.maximum(len(rows) - np.array([fit.lines.shape[1], fit.inputs.shape[1]]), 1)
        variances.append(np.array([error @ error + 1e-300 for error in errors]) / spare)
    straight, curved = np.log(variances[0] / variances[1]) / 2
    return float(straight), float(curved)
