"""The links that a search over series found, and what a result says of their directions."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, logit

from causalgauge.data.table import Table
from causalgauge.discovery.derived.indicators import exclusive_pairs
from causalgauge.discovery.orientation.calibration import DECIDED, name_odds, stated
from causalgauge.discovery.unmeasured import Result
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.numerics.basis import normal_scores
from causalgauge.results.arrow import Arrow
from causalgauge.series.lags.equation import Equation, Link
from causalgauge.series.lags.links import Problem
from causalgauge.series.lags.structure import Structure

Cut = tuple[Link, ...]

# Where no model fits, the probability of a faint lagged link, and the log odds that each nat a row
# adds to it. A link that explains 42% of what the rest of the past leaves is then decided.
_UNTRUSTED, _PER_NAT = 0.75, 4.0
_VOLATILITY_LAGS = 10


@dataclass(frozen=True, eq=False)
class Evidence:
    """The links that were found, on the `searched` rows and on the `whole` that measures them.

    `formulas` holds, by lag, the arrows into the computed series, which were not searched.
    """

    structure: Structure
    searched: Problem
    whole: Problem
    formulas: Sequence[Arrow] = ()
    _odds: dict[tuple[int, int], tuple[float, float]] = field(default_factory=dict, init=False)

    def equation(self, target: int, shocked: Iterable[int]) -> Equation:
        """Return a target's equation on all rows, reading these series by their fresh noise."""
        forecasts = self.structure.forecasts
        shocks = {series: self.whole.shock(series, forecasts[series].links) for series in shocked}
        return replace(self.whole.equations[target], shocked=shocks)

    def lags_by_cause(self, target: int) -> dict[int, Cut]:
        """Return the links from each series into a target, its own past included."""
        size, found = len(self.structure.families), dict[int, Cut]()
        for link in sorted(self.structure.families[target].links):
            if link.source < size:
                found[link.source] = (*found.get(link.source, ()), link)
        return found

    def direction(self, effect: int, links: Cut) -> dict[str, Any]:
        """Return the fields that say why these links of one cause point as they do."""
        cause = links[0].source
        if cause != effect and any({cause, effect} <= set(s) for s in self.structure.driven):
            return {
                "directed": False,
                "reason": "undecided",
                "maybe_confounded": True,
                "probability": 0.5,
            }
        # Indicators of one category, such as weekdays, follow each other by their coding.
        if self._coded[cause, effect] and not self.structure.scope.required[cause, effect]:
            return {"directed": False, "reason": "undecided", "probability": 0.5}
        edge, past = self.structure.instant.get((cause, effect)), self.structure.forecasts[effect]
        # A lag that shows only beside the cause's present says no more of the order than that does.
        foretells = edge is None or any(link.source == cause for link in past.links)
        lagged = foretells and any(link.lag for link in links)
        edge = None if lagged and all(link.lag for link in links) else edge
        by_time, chance = self._by_time(cause, effect) if lagged else (0.0, 0.0)
        if edge is None or chance >= min(edge.probability or 0.5, DECIDED):
            reason = "time" if by_time >= DECIDED else "name" if chance >= DECIDED else "undecided"
            return {"directed": chance >= DECIDED, "reason": reason, "probability": chance}
        return {
            "directed": edge.reason != "undecided",
            "reason": edge.reason,
            "firmness": edge.firmness,
            "probability": edge.probability and stated(edge.probability),
            "maybe_confounded": edge.confounded,
        }

    @cached_property
    def _coded(self) -> Bools:
        return exclusive_pairs(Table(tuple(self.whole.recorded.values())))

    def _by_time(self, cause: int, effect: int) -> tuple[float, float]:
        """Return the probability that a lagged link points forward, without names and with them.

        One series' past also predicts another by standing in for what noise, bursts or coarse
        sampling hid of that one's own past. So time counts in full only as far as the model fits.
        """
        if cause == effect or not self.structure.scope.instant[effect, cause]:
            return 1.0, 1.0
        if (cause, effect) not in self._odds:
            self._odds[cause, effect] = self._weighed(cause, effect)
        return self._odds[cause, effect]

    def _weighed(self, cause: int, effect: int) -> tuple[float, float]:
        equations, links = self.searched.equations, self.structure.families[effect].links
        screen = self.searched.screen(equations[effect])
        full = screen.residual(links)
        others = screen.residual([k for k in links if k.source != cause or not k.lag], full.rows)
        left = [max(float(np.sum(fit.errors**2)), 1e-300) for fit in (others, full)]
        odds = logit(_UNTRUSTED) + _PER_NAT * math.log(left[0] / left[1]) / 2
        ends = equations[cause].response, equations[effect].response
        named = max(name_odds(*ends), 0.0) * self.structure.scope.use_names
        trusts = [trust for group, trust in self.structure.tied if {cause, effect} <= set(group)]
        # A category's errors are as large as its chances make them.
        trust = min([*trusts, 1.0 if ends[1].levels else _steadiness(full.errors[:, 0])])
        plain, aided = (trust + (1 - trust) * expit(odds + extra) for extra in (0.0, named))
        return stated(plain), stated(aided)

    def with_formulas(self, found: Result) -> Result:
        """Return a result with the formulas' arrows, which have no finite strength."""
        pairs = {(row.cause, row.effect): replace(row, lag=None) for row in self.formulas}
        lagged = in_order_of_lag((*(found.lagged or ()), *self.formulas))
        return replace(found, arrows=(*found.arrows, *pairs.values()), lagged=lagged)

    def hidden(self, names: Sequence[str]) -> tuple[dict[str, Any], ...]:
        """Return the hidden drivers, as a result lists them."""
        return tuple(
            {"name": f"driver {k}", "kind": "common cause", "columns": [names[s] for s in series]}
            for k, series in enumerate(self.structure.driven, start=1)
        )


def _steadiness(errors: Floats) -> float:
    """Return the probability, by BIC, that errors' sizes have no memory (McLeod and Li 1983)."""
    sizes, count = normal_scores(np.abs(errors - np.median(errors))), len(errors)
    lags = range(1, min(_VOLATILITY_LAGS, count // 4) + 1)
    products = np.sum([sizes[lag:] @ sizes[:-lag] for lag in lags])
    memory = max(float(products / (sizes @ sizes + 1e-300)), 0.0)
    return float(expit(math.log(count) - count * memory**2 / max(len(lags), 1) / 2))


def in_order_of_lag(rows: Iterable[Arrow]) -> tuple[Arrow, ...]:
    """Return the rows per lag by cause and effect, with each series' own past last."""
    return tuple(sorted(rows, key=lambda r: (r.cause == r.effect, r.cause, r.effect, r.lag)))
