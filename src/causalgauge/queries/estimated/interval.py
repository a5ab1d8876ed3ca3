"""From the measured cost of a cut to an estimate of its strength and a 95% interval, in nats."""

import math
from dataclasses import dataclass
from functools import cached_property

from scipy.special import ndtri, stdtr, stdtrit

from causalgauge.data.rows import Clusters, Rows
from causalgauge.mechanisms.full.candidates import is_crowded
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.queries.estimated.integration import Cost
from causalgauge.queries.estimated.significance import LEVEL

# About this many nats in all can hide in a term too weak to be chosen.
_UNSEEN_NATS = 2.0
# The influences take the terms as given. In simulations, choosing them adds about this much error.
_FOR_CHOOSING = 1.06
_SMALLEST_P = 1e-12


@dataclass(frozen=True, eq=False)
class Estimate:
    """The strength of one cut.

    `inflations` says, for each cut parent, by how much the others inflate the variance of its
    effect. `ceiling` is the most that the cut could cost under any mechanism. `pairs`
    counts the pairs of rows that share a level, if the cut parents have random intercepts.
    """

    cost: Cost
    mechanism: Mechanism
    inflations: list[float]
    ceiling: float
    rows: Rows
    pairs: float = math.inf

    @cached_property
    def nats(self) -> float:
        """The cost midway between the fitted rows, which flatter it, and new rows."""
        optimism = self.cost.optimism * math.sqrt(len(self.cost.influence) / self._spare_rows)
        optimism *= self._design_effect
        nats = max(self.cost.nats - optimism / 2, 0.0)
        # A weak cost is convex in the effect, so the extra error among like parents adds to it.
        weak, extra = math.exp(-2 * nats), max(sum(self.inflations) - len(self.inflations), 0)
        nats -= max(weak * (2 * weak - 1), 0) * extra / (2 * self._spare_rows)
        return min(max(nats, 0.0), self.ceiling)

    @cached_property
    def error(self) -> float:
        """The standard error."""
        influence = self.cost.influence - self.cost.influence.mean()
        # Few clusters can agree by chance, and then say less than the rows themselves do.
        variance = max(float(self.rows.variance_of_sum(influence)), influence @ influence)
        variance /= len(influence) * self._spare_rows
        # Where the data fit without error the priors alone set the curvature, and overstate this.
        variance += min(self.cost.smoothing, variance)
        # The variance of the levels' effects is known only from the likeness of such pairs.
        variance += math.exp(-4 * self.nats) / (4 * max(self.pairs, 1))
        return math.hypot(
            _FOR_CHOOSING * math.sqrt(variance),
            _UNSEEN_NATS * self._design_effect / self._spare_rows,
        )

    @property
    def p_value(self) -> float:
        """That of the estimate over its error."""
        return float(2 * stdtr(self._freedom, -self.nats / self.error))

    def low(self, p_value: float) -> float:
        """Return the lower limit, which is 0 unless the test rejects no effect."""
        if p_value >= LEVEL:
            return 0.0
        # Near zero a cost is the square of an effect, so the interval is symmetric in its root.
        nats, margin = self.nats, self._quantile * self.error
        low = nats - margin + margin**2 / (4 * nats) if margin < 2 * nats else 0.0
        # No strength is below the conditional information, of which the test shows this much.
        surplus = ndtri(LEVEL / 2) - ndtri(max(p_value, _SMALLEST_P) / 2)
        shown = math.log1p(surplus**2 / len(self.cost.influence)) / 2
        return min(max(low - self.mechanism.lack_of_fit.missed, shown), nats)

    def high(self) -> float:
        """Return the upper limit, widened by what the mechanism is seen to miss."""
        inflation, weak = sum(self.inflations) * self._design_effect, math.exp(-2 * self.nats)
        if is_crowded(len(self.rows), len(self.mechanism.parents)):
            # The effects that were left out make the noise look larger than it is.
            inflation *= len(self.mechanism.parents)
        convexity = weak * math.log1p(self._quantile**2 * inflation / self._spare_rows) / 2
        # An error in the noise's shape cancels between the two densities unless the cut blurs it.
        unseen = 2 * (
            self.mechanism.lack_of_fit.missed + (1 - weak) * self.mechanism.lack_of_fit.noise
        )
        return min(self.nats + self._quantile * self.error + convexity + unseen, self.ceiling)

    @cached_property
    def _design_effect(self) -> float:
        """By how much clusters raise the variance of the coefficients that the cut rests on."""
        if not isinstance(self.rows, Clusters):
            return 1.0
        through = self.cost.through_fit - self.cost.through_fit.mean()
        return max(float(self.rows.variance_of_sum(through)) / (through @ through + 1e-300), 1.0)

    @property
    def _spare_rows(self) -> float:
        used = sum(fit.freedoms.sum() for fit in self.mechanism.fits)
        levels = self.mechanism.fits[-1].regression.levels
        used += levels.freedom / len(levels.means) if levels else 0.0
        return max(len(self.cost.influence) - used, 2.0)

    @property
    def _freedom(self) -> float:
        return max(min(self._spare_rows, self.rows.units - 1), 1.0)

    @property
    def _quantile(self) -> float:
        return float(stdtrit(self._freedom, 1 - LEVEL / 2))
