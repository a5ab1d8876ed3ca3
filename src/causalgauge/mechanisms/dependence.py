"""The one test of whether two sets of residuals depend on each other.

It is the generalised covariance measure of Shah and Peters (2020): every product of a row of one
set with a row of the other should have mean zero.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from causalgauge.data.rows import Independent, Rows
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.linear import orthonormal_rows, solve_positive


class Dependence(NamedTuple):
    """The test's p-value, and the nats a row that the dependence is worth beyond chance."""

    p_value: float = 1.0
    nats: float = 0.0


def residual_dependence(
    first: Floats,
    second: Floats,
    rows: Rows,
    *,
    fitted: int = 0,
    absorbed: int = 0,
    robust: bool = True,
) -> Dependence:
    """Test (features, rows) residuals of regressions on a constant and `fitted` more features.

    Of those, `absorbed` are the clusters' own levels, which a sum over each cluster allows for.
    A pooled variance is misled by noise of uneven size, and a sandwich variance by a few rows that
    agree, so the larger p-value counts. Without `robust` only the pooled one is used, which is
    enough where the null hypothesis is full independence. Clusters and memory divide the statistic
    by their mean design effect, and few clusters leave it few degrees of freedom (Thomas and Rao
    1987).
    """
    size = len(rows)
    first, second = (orthonormal_rows(side, 1e-9 * size * side.var()) for side in (first, second))
    if not (count := len(first) * len(second)):
        return Dependence()
    sums, freedom = (first @ second.T).ravel(), max(size - fitted, 1)
    trace, effect = sums @ sums, 1.0
    if robust or not isinstance(rows, Independent):
        products = (first[:, None] * second).reshape(count, size)
        if robust:
            variance = products @ products.T + 1e-300 * np.eye(count)
            # A correlation r between two normal residuals alone adds 2 r^2 of that variance.
            shared = np.clip((trace * freedom - count) / max(freedom - count, 1), 0, 1)
            variance /= 1 + 2 * shared * (min(len(first), len(second)) == 1)
            trace = min(trace, sums @ solve_positive(variance, sums) / freedom)
        products -= sums[:, None] / size
        effect = (rows.variance_of_sum(products).sum() + 1e-300) / ((products**2).sum() + 1e-300)
        effect *= 1 - absorbed / size
    if not np.isfinite(trace * effect):
        return Dependence()
    shape, least = (len(first), len(second), freedom), trace / max(effect, 1.0)
    if rows.units < size:
        among_units = pillai_tail(trace, *shape, effect, count * (rows.units - 1))
        tail = np.maximum(pillai_tail(trace, *shape), among_units)
    else:
        tail = pillai_tail(least, *shape)
    nats = (least * freedom - count) / (2 * size)
    return Dependence(float(np.nan_to_num(tail, nan=1.0)), float(nats))


def pillai_tail(
    trace: Floats | float,
    across: Floats | int,
    down: Floats | int,
    freedom: int,
    effect: float = 1.0,
    most_freedom: float = np.inf,
) -> Floats:
    """Return the p-value of a sum of squared correlations between two sets of residuals.

    This is Pillai's F approximation, which is exact if either set has one member. The ratio is
    divided by a design `effect`, which was estimated with at most `most_freedom` degrees.
    """
    rank = np.minimum(across, down)
    within = rank * np.maximum(freedom - np.maximum(across, down), 1)
    ratio = trace / np.maximum(rank - trace, 1e-12) * within / (across * down)
    return fdtrc(across * down, np.minimum(within, most_freedom), ratio / effect)
