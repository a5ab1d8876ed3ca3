"""A nonlinear test of conditional independence that costs little more than a partial correlation.

Both columns' features are regressed on those of the conditioning set, and what is left is tested
for covariance. The first answer comes from the Gram matrix. A rejection must then be confirmed on
the rows, with products of the conditioning columns and a sandwich variance (the generalised
covariance measure of Shah and Peters), because a confounder that acts on the scale or through a
product fools the first answer, and so do rare levels.
"""

import math
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np
from scipy.special import chdtrc, ndtr, xlogy

from causalgauge.data.rows import Independent, Rows
from causalgauge.mechanisms.dependence import pillai_tail, residual_dependence
from causalgauge.mechanisms.features.matrix import FeatureMatrix
from causalgauge.mechanisms.features.variable import Variable
from causalgauge.mechanisms.quick.terms import Parents
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.linear import residuals_on, whitener

# The test looks at nested corners of the features' covariance: so many features of x by so many
# of y, with the share of the level that each corner gets. None stands for all features.
_CORNERS = ((1, 1, 0.4), (4, 1, 0.15), (1, 4, 0.15), (3, 3, 0.2), (None, 1, 0.05), (1, None, 0.05))
_CONFIRM_BELOW = 0.1
FEWEST_TESTED = 8
ROWS_PER_FEATURE = 4
_PRODUCT_DEGREE = 8
_ROWS_PER_PRODUCT = 16
_MOST_PRODUCTS = 80
_SMALLEST = 1e-300


def p_value(design: FeatureMatrix, x: int, y: int, given: Collection[int] = ()) -> float:
    """Return the p-value of x being independent of y given other columns, on complete rows."""
    columns = sorted(given)
    rows = design.complete([x, y, *columns])
    count = design.count(rows)
    related = design.rows.take(rows)
    plain = isinstance(related, Independent)
    first, second = design.variables[min(x, y)], design.variables[max(x, y)]
    others = [design.variables[column] for column in columns]
    if count < 2 * len(columns) + FEWEST_TESTED or not (len(first.smooth) and len(second.smooth)):
        return 1.0
    if (
        plain
        and not design.is_centred
        and not any(variable.ordered for variable in (first, second, *others))
    ):
        return _stratified(design, x, y, columns, rows)
    held = held_features(others, count)
    # A curve can do without its last features, but every level of a category may matter.
    across, down = (
        v.smooth[: max((count - len(held) + 1) // (ROWS_PER_FEATURE if v.ordered else 2), 1)]
        for v in (first, second)
    )
    own, split = np.array([*across, *down]), len(across)
    gram = design.gram(np.concatenate([held, own]), rows)
    explained = whitener(gram[: len(held), : len(held)]) @ gram[: len(held), len(held) :]
    left = gram[len(held) :, len(held) :] - explained.T @ explained
    corners = _corners(first, second, split, len(down))
    if design.is_centred and (first.ordered or second.ordered):
        # Centring leaves in a curve the unit's level times other causes, which two curves share.
        straight = [corner for corner in corners if min(corner[:2]) == 1]
        corners = [(a, b, share / sum(c[2] for c in straight)) for a, b, share in straight]
    quick = _by_corner(left, split, corners, count, count - len(held))
    # Between two measurements the quick test is exact, unless both are curved: a few rows that are
    # extreme in both then fool it.
    exact = plain and first.warps and second.warps and not columns
    if quick.min() > _CONFIRM_BELOW or (exact and min(corners[quick.argmin()][:2]) == 1):
        return float(min(quick.min(), 1.0))
    lines = np.array([v.lines[-1] if v.lines else v.smooth.start for v in (first, second)])
    residuals = _residuals(design, own, held, columns, lines, rows)
    best = 1.0
    for corner in np.argsort(quick):
        if quick[corner] < best:
            wide, deep, share = corners[corner]
            ends = residuals[:wide], residuals[split : split + deep]
            robust = _sandwich(*ends, related, len(held)) / share
            best = min(best, max(quick[corner], robust))
    return float(best)


def held_features(variables: Sequence[Variable], rows: int) -> Ints:
    """Return the constant and as many of the conditioning columns' features as the rows bear."""
    most = max(rows // (ROWS_PER_FEATURE * max(len(variables), 1)), 1)
    smooth = (
        feature for v in variables for feature in (v.smooth[:most] if v.ordered else v.smooth)
    )
    return np.array([0, *smooth, *(raw for v in variables for raw in v.lines[1:])])


def _corners(x: Variable, y: Variable, across: int, down: int) -> list[tuple[int, int, float]]:
    """Return the distinct corners for these columns. A category's features have no order."""
    shares: dict[tuple[int, int], float] = {}
    for wide, deep, share in _CORNERS:
        size = (
            min(wide or across, across) if x.ordered else across,
            min(deep or down, down) if y.ordered else down,
        )
        shares[size] = shares.get(size, 0.0) + share
    return [(*size, share) for size, share in shares.items()]


def _by_corner(
    left: Floats, split: int, corners: Sequence[tuple[int, int, float]], rows: int, freedom: int
) -> Floats:
    """Return each corner's p-value over its share, by Pillai's trace of the partial covariance."""
    if freedom < 3:
        return np.ones(len(corners))
    # A feature that the conditioning set explains entirely has only rounding error left.
    left = left + 1e-6 * rows * np.eye(len(left))
    correlations = whitener(left[:split, :split]) @ left[:split, split:]
    correlations = correlations @ whitener(left[split:, split:]).T
    across, down, shares = np.array(corners).T
    traces = (correlations**2).cumsum(axis=0).cumsum(axis=1)
    trace = traces[across.astype(int) - 1, down.astype(int) - 1]
    return np.maximum(pillai_tail(trace, across, down, freedom), _SMALLEST) / shares


def _residuals(
    design: FeatureMatrix,
    own: Ints,
    held: Ints,
    given: Sequence[int],
    ends: Ints,
    rows: Ints | slice,
) -> Floats:
    """Return the features less what the conditioning columns explain, jointly as well as singly.

    A curve in x depends on several columns mostly through the mean of x itself, so broken lines in
    the fitted means of the two `ends` join the products.
    """
    inputs = design.take(held, rows)
    if len(given) > 1:
        count, pairs = inputs.shape[1], list(combinations(range(len(given)), 2))
        products = Parents(design, given, rows).products(pairs, _PRODUCT_DEGREE)[0]
        inputs = np.concatenate(
            [inputs, products[: min(count // _ROWS_PER_PRODUCT, _MOST_PRODUCTS)]]
        )
        lines = design.take(ends, rows)
        means = lines - residuals_on(lines, inputs)
        shares = ndtr(np.linspace(-2.5, 2.5, math.isqrt(count) // 4 + 2)[1:-1])
        knots = np.sort(means)[:, (shares * count).astype(np.intp), None]
        inputs = np.concatenate([inputs, *np.maximum(means[:, None] - knots, 0)])
    return residuals_on(design.take(own, rows), inputs)


def _sandwich(first: Floats, second: Floats, related: Rows, fitted: int) -> float:
    """Return the p-value of all products of two sets of residuals having mean zero."""
    sizes = len(first), len(second)
    if min(sizes) > 1 and math.prod(sizes) > len(related) / ROWS_PER_FEATURE:
        first, second = first[:3], second[:3]
    return max(residual_dependence(first, second, related, fitted=fitted).p_value, _SMALLEST)


def _stratified(
    design: FeatureMatrix, x: int, y: int, given: Sequence[int], rows: Ints | slice
) -> float:
    """Return the p-value of a chi-square statistic summed over the conditioning set's cells.

    It is the smaller of G and Pearson's, since thin tables inflate the first and rare levels the
    second.
    """
    cells, first, second = (design.cells(columns, rows) for columns in (given, [x], [y]))
    shape = cells.max() + 1, first.max() + 1, second.max() + 1
    index = np.ravel_multi_index((cells, first, second), shape)
    counts = np.bincount(index, minlength=math.prod(shape)).reshape(shape)
    across, down = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True)
    total = counts.sum(axis=(1, 2), keepdims=True)
    ratios = counts * total / np.maximum(across * down, 1)
    likelihood_ratio = 2 * xlogy(counts, ratios).sum()
    pearson = (counts * (ratios - 1) * (1 - 1 / total)).sum()
    freedom = np.vdot((across > 0).sum(axis=1) - 1, (down > 0).sum(axis=2) - 1)
    return (
        float(max(chdtrc(freedom, min(likelihood_ratio, pearson)), _SMALLEST)) if freedom else 1.0
    )
