"""Linear regression of a series on its own past: what else must earn its place beside it."""

import math
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.special import chdtri

from causalgauge.data.rows import Independent, Timeline
from causalgauge.numerics.arrays import Floats

FEWEST_ROWS = 12
_MOST_ROWS = 6_000
_LONGEST_ORDER = 10
# Keeps the Gram matrix of collinear or noiseless columns positive definite.
_RIDGE = 1e-11


def price(parameters: int, level: float) -> float:
    """Return the nats that useless parameters gain by chance with probability `level`."""
    return float(chdtri(parameters, level)) / 2 if parameters else 0.0


class OwnPast:
    """One series beside its own lags, on the `rows` where all of them are known.

    Trends and cycles are judged against this fit and not against white noise, since a persistent
    series draws convincing ones by chance. Other regressors come as matrices over `rows`.
    """

    def __init__(self, values: Floats, timeline: Timeline) -> None:
        rows = Independent(len(timeline)).sample(_MOST_ROWS)
        longest = max(1, min(_LONGEST_ORDER, len(rows) // 12))
        block = np.column_stack([timeline.lagged(values, lag, rows) for lag in range(longest + 1)])
        known = np.logical_and.accumulate(~np.isnan(block), axis=1)
        # Each further lag loses the rows next to a gap; stop before that costs a third of them.
        counts = known.sum(axis=0)
        self.order = int((counts[1:] >= counts[1] * 2 / 3).sum())
        self.rows = rows[known[:, self.order]]
        self.values, self.timeline = values, timeline
        self._sampled, self._with_gaps = rows, block
        self.block = block[known[:, self.order], : self.order + 1]
        self.usable = len(self.rows) >= FEWEST_ROWS and bool(np.ptp(self.block[:, 0]) > 0)

    def evidence(self, *extras: Floats) -> float:
        """Return the log-likelihood with these regressors, at the order of lags best by BIC.

        The regressors are not charged for; compare two such values with a `price`.
        """
        return self._fit(*extras)[2]

    def gain(self, extra: Floats, *given: Floats) -> float:
        """Return the nats that `extra` adds to `given`, with Bartlett's correction for few rows."""
        used = self.order + sum(part.shape[1] for part in given) + extra.shape[1] / 2 + 1
        share = max(1 - used / len(self.rows), 0.0)
        without = self.evidence(*given) if given else self._alone[2]
        return share * (self.evidence(*given, extra) - without)

    def weights(self, *extras: Floats) -> Floats:
        """Return the coefficients of lags 1, 2, ... beside these regressors."""
        factor, order, _ = self._fit(*extras)
        size = len(factor) - 1 - self.order + order
        found = np.linalg.solve(factor[:size, :size], factor[:size, -1])[size - order :]
        spread = self.block.std(axis=0)
        return found * spread[0] / np.maximum(spread[1 : order + 1], 1e-300)

    def component(self, features: Floats) -> Floats:
        """Return the coefficients of `features` (all rows, m) in: series = features + AR noise.

        This is generalised least squares: both sides first pass through the noise's AR filter.
        """
        taps = np.append(1.0, -self.weights(features[self.rows]))
        earlier = (self.timeline.earlier(lag)[self.rows] for lag in range(len(taps)))
        filtered = np.sum(
            [tap * features[rows] for tap, rows in zip(taps, earlier, strict=True)], 0
        )
        filtered -= filtered.mean(axis=0)
        response = self.block[:, : len(taps)] @ taps
        gram = filtered.T @ filtered + _RIDGE * len(self.rows) * np.eye(features.shape[1])
        return cho_solve((cholesky(gram), False), filtered.T @ (response - response.mean()))

    def reversion(self) -> tuple[float, float]:
        """Return the sum of the lags' coefficients less 1, and its t ratio.

        This is the augmented Dickey-Fuller statistic with a constant. It has little power, so
        the steps soon after a gap count too, with zero for the earlier changes that it hides.
        """
        order = max(self._alone[1], 1)
        ticks, recording = self.timeline.ticks, self.timeline.recording
        # A recording's start is no gap, so a complete series gets the usual test.
        age = ticks[self._sampled] - ticks[np.searchsorted(recording, recording[self._sampled])]
        known = ~np.isnan(self._with_gaps[:, :2]).any(axis=1)
        steps = self._with_gaps[known & (age >= self.order), : order + 1]
        changes = np.nan_to_num(-np.diff(steps, axis=1))
        columns = np.column_stack([changes[:, 1:], steps[:, 1], changes[:, 0]])
        factor = _factor(columns)
        spread = columns.std(axis=0)
        slope = factor[-2, -1] / factor[-2, -2] * spread[-1] / max(spread[-2], 1e-300)
        return slope, factor[-2, -1] / factor[-1, -1] * math.sqrt(len(columns) - order - 1)

    @cached_property
    def _lags_then_series(self) -> Floats:
        return np.asfortranarray(np.roll(self.block, -1, axis=1))

    @cached_property
    def _alone(self) -> tuple[Floats, int, float]:
        return self._fit()

    def _fit(self, *extras: Floats) -> tuple[Floats, int, float]:
        """Return the Cholesky factor of [extras, lags, series], the best order, its evidence."""
        factor = _factor(*extras, self._lags_then_series)
        left = np.cumsum(factor[: -self.order - 2 : -1, -1] ** 2)[::-1]
        rows = len(self.rows)
        nats = -(rows * np.log(left) + np.arange(self.order + 1) * math.log(rows)) / 2
        return factor, int(nats.argmax()), float(nats.max())


def _factor(*blocks: Floats) -> Floats:
    """Return the upper Cholesky factor of the columns' correlation matrix."""
    centred = np.vstack([block.T for block in blocks])
    centred -= centred.mean(axis=1, keepdims=True)
    gram = centred @ centred.T
    spread = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
    correlation = gram / spread / spread[:, None]
    return cholesky(correlation + _RIDGE * np.eye(len(gram)), check_finite=False)
