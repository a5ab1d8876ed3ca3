"""A linear-Gaussian model fitted by least squares, with an interval for each strength."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.kinds import is_nominal
from causalgauge.mechanisms.full.solver import FEWEST_ROWS
from causalgauge.models.exact.linear_gaussian import LinearGaussian, generalised_inverse
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.bits import BITS_PER_NAT
from causalgauge.queries.classical.margins import interval
from causalgauge.queries.classical.table_fit import TableFit
from causalgauge.queries.exact.gaussian import INFINITE_NOTE, cut_bits
from causalgauge.queries.exact.state_order import sign_of
from causalgauge.results.arrow import Strength

_MODEL = "linear, Gaussian noise"
_ASSUMPTION = "Every effect was taken to be linear, with Gaussian noise of constant spread."
# Residuals this small beside the target's spread, or its size, are floating-point rounding.
_NO_NOISE_BY_SPREAD, _NO_NOISE_BY_SIZE = 1e-10, 1e-15


class GaussianFit(TableFit):
    """Least squares for each target."""

    method, assumption = "gaussian", _ASSUMPTION

    def _network(self) -> LinearGaussian:
        if unordered := [name for name in self.parents if is_nominal(self.table[name])]:
            raise InputError(
                f"Method '{self.method}' needs numbers, but found categories in "
                f"{quoted(unordered)}. Use method 'auto', which takes any kind of column."
            )
        self.notes += (self.assumption,)
        fits = {node: self.regression(node) for node in self.parents}
        coefficients = {
            (cause, node): float(slope)
            for node, fit in fits.items()
            for cause, slope in zip(self.parents[node], fit.slopes, strict=True)
        }
        return LinearGaussian(
            coefficients,
            {node: fit.noise for node, fit in fits.items()},
            intercepts={node: fit.intercept for node, fit in fits.items()},
            source=self.source,
        )

    def regression(self, target: str) -> "Regression":
        """Return the fit of one target on its parents."""
        return Regression(self.family_rows(target, max(FEWEST_ROWS, len(self.parents[target]) + 3)))

    def cut_costs(
        self, target: str, cuts: Sequence[tuple[str, ...]], rng: np.random.Generator
    ) -> list[Strength]:
        fit = self.regression(target)
        return [_cost(fit, [self.parents[target].index(c) for c in cut], target) for cut in cuts]


class Regression:
    """Least squares of the last column of (rows, parents + 1) values on the others."""

    def __init__(self, values: Floats) -> None:
        means = values.mean(axis=0)
        self.causes, effect = values[:, :-1] - means[:-1], values[:, -1] - means[-1]
        self.rows, width = self.causes.shape
        self.covariance = self.causes.T @ self.causes / (self.rows - 1)
        self.precision = generalised_inverse(self.covariance)
        # The change in the slopes per unit of each row's residual, times the number of rows.
        self.pull = self.causes @ self.precision
        self.slopes = self.pull.T @ effect / (self.rows - 1)
        # A second pass removes the rounding of the normal equations.
        self.slopes += self.pull.T @ (effect - self.causes @ self.slopes) / (self.rows - 1)
        self.intercept = float(means[-1] - means[:-1] @ self.slopes)
        self.residuals = effect - self.causes @ self.slopes
        self.freedom = self.rows - width - 1
        self.noise = float(self.residuals @ self.residuals) / self.freedom
        size = abs(means[-1]) + np.abs(means[:-1] * self.slopes).sum()
        rounding = max(_NO_NOISE_BY_SPREAD * effect.std(), _NO_NOISE_BY_SIZE * size)
        if self.noise <= rounding**2:
            self.noise = 0.0
            self.slopes[self.slopes**2 * self.covariance.diagonal() <= rounding**2] = 0.0

    def identifies(self, cut: list[int]) -> bool:
        """Say whether the data decide these slopes: not if one's parent is a sum of others."""
        projection = (self.precision @ self.covariance).diagonal()
        return bool(((projection > 1 - 1e-6) | (self.covariance.diagonal() == 0))[cut].all())

    def p_value(self, cut: list[int]) -> float:
        """Return the F-test's p-value for these slopes being zero."""
        slopes, spread = self.slopes[cut], self.precision[np.ix_(cut, cut)] / (self.rows - 1)
        statistic = slopes @ generalised_inverse(spread) @ slopes / (len(cut) * self.noise)
        return float(fdtrc(len(cut), self.freedom, statistic))

    def error(self, cut: list[int]) -> float:
        """Return the standard error of `cut_bits`, from each row's influence on it.

        In nats the strength is [ln(t / s2) + (v + s2) / t - 1] / 2, with t = s2 + d. Residuals
        are inflated by their leverage, which keeps the interval honest on few rows.
        """
        a, x, covariance = self.slopes[cut], self.causes[:, cut], self.covariance[np.ix_(cut, cut)]
        leverage = (self.pull * self.causes).sum(axis=1) / (self.rows - 1) + 1 / self.rows
        residuals = self.residuals / np.maximum(1 - leverage, 1 / self.rows)
        a_change = self.pull[:, cut] * residuals[:, None]
        s2_change = residuals**2
        d_change = 2 * a_change @ (a * covariance.diagonal()) + x**2 @ a**2
        v_change = 2 * a_change @ (covariance @ a) + (x @ a) ** 2
        t = self.noise + a**2 @ covariance.diagonal()
        ratio = (a @ covariance @ a + self.noise) / t
        change = ((d_change + s2_change) * (1 - ratio) + v_change + s2_change) / t
        change -= s2_change / self.noise
        return float(change.std()) * BITS_PER_NAT / 2 / math.sqrt(self.rows)


def _cost(fit: Regression, cut: list[int], target: str) -> Strength:
    bits = cut_bits(fit.slopes[cut], fit.covariance[np.ix_(cut, cut)], fit.noise)
    if not fit.identifies(cut):
        note = f"Some parents of '{target}' are sums of others, so the data cannot tell them apart."
        return Strength(
            bits, 0.0, math.inf, rows=fit.rows, model=_MODEL, pinned_down=False, notes=(note,)
        )
    slope = fit.slopes[cut[0]]
    sign = sign_of(slope > 0, slope < 0) if len(cut) == 1 else None
    if fit.noise == 0:
        notes = (INFINITE_NOTE,) if bits else ()
        return Strength(bits, bits, bits, sign, fit.rows, float(not bits), _MODEL, notes=notes)
    return Strength(
        **interval(bits, fit.error(cut), fit.freedom),
        sign=sign,
        rows=fit.rows,
        p_value=fit.p_value(cut),
        model=_MODEL,
    )
