"""A test of whether some parents have any effect, that holds far into its tail.

The mechanism is refitted without them, and its scores are correlated with features of those
parents from which all that the other parents predict has been removed. The result is small if
either the mechanism or that prediction is right (Shah and Peters 2020). The features are fixed
beforehand and share the level by Bonferroni's rule, so choosing terms cannot flatter it.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc

from causalgauge.mechanisms.features.terms import Factor
from causalgauge.mechanisms.full.lack_of_fit import is_noise_free
from causalgauge.mechanisms.full.stepwise import Stepwise
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.autocorrelation import product_ratio
from causalgauge.numerics.linear import orthonormal_rows, solve_positive

_KEPT_CURVES = 8
_ROWS_PER_FEATURE = 6
# Serial dependence is measured on this many of the scores and features.
_SERIES = 6
# The share of the level for each (role, features of the cut parent, features of one other).
_SHARES = {
    ("leading", 1, 0): 0.45,
    ("leading", 4, 0): 0.15,
    ("leading", 13, 0): 0.05,
    ("leading", 1, 1): 0.1,
    ("leading", 3, 3): 0.05,
    ("scale", 1, 0): 0.12,
    ("scale", 4, 0): 0.05,
    ("scale", 1, 1): 0.03,
}


def no_effect_p_value(stage: Stepwise, cut: tuple[int, ...], serial: bool) -> float:
    """Return the p-value of the cut parents having no effect on this part of a mechanism."""
    reduced, inputs = stage.without(cut), stage.sample.inputs
    if is_noise_free(reduced):
        # The other parents leave only errors of arithmetic, which need not look random.
        return 1.0
    slopes = reduced.slopes
    kept = [p for p in stage.candidates.parents if p.position not in cut]
    curves = int(np.clip(inputs.size / (_ROWS_PER_FEATURE * len(kept) * 2 or 1), 1, _KEPT_CURVES))
    known = [inputs.features(p.smooth.leading(curves)[0]) for p in kept]
    known += [inputs.features(p.given.leading(1)[0]) for p in kept if p.given and curves > 1]
    p_value = 1.0
    for name, role in (("leading", stage.leading), ("scale", "scale")):
        if role in slopes.scores:
            controls = np.vstack([reduced.designs[role], *known])
            test = _ScoreTest(slopes.scores[role], slopes.weights[role], controls, serial)
            for share, factors in _probes(stage, cut, name):
                p_value = min(p_value, test.p_value(inputs.product(factors)) / share)
    return p_value


def _probes(
    stage: Stepwise, cut: tuple[int, ...], name: str
) -> Iterator[tuple[float, list[Factor]]]:
    parents = stage.candidates.parents
    for (role, size, other_size), share in _SHARES.items():
        for position in cut if role == name else ():
            own = parents[position].smooth.leading(size)[0]
            others = [p.smooth.leading(other_size)[0] for p in parents if p.position != position]
            for factors in [[own, other] for other in others] if other_size else [[own]]:
                yield share / len(cut) / (len(others) if other_size else 1), factors


class _ScoreTest:
    """Tests of features against one role's scores, given controls."""

    def __init__(self, scores: Floats, weights: Floats, controls: Floats, serial: bool) -> None:
        self.serial = serial
        self.root = np.sqrt(weights.mean(axis=0) + 1e-9 * weights.mean() + 1e-300)
        self.controls = orthonormal_rows(controls * self.root)
        self.scores = self._residual(scores / self.root)
        self.freedom = len(self.root) - len(self.controls)

    def p_value(self, features: Floats) -> float:
        """Return the larger of the p-values with a pooled and with a row-by-row variance.

        The first is misled by noise that varies, and the second by a few rows that agree.
        """
        scores, weighted = self.scores, features * self.root
        if len(features) * len(scores) > min(self.freedom / 3, 300):
            return 1.0
        fresh = orthonormal_rows(self._residual(weighted), 1e-8 * np.vdot(weighted, weighted))
        directions = orthonormal_rows(scores)
        if not (count := len(fresh) * len(directions)):
            return 1.0
        products = (directions[:, None] * fresh).reshape(count, -1)
        sums = products.sum(axis=1)
        robust = sums @ solve_positive(products @ products.T + 1e-300 * np.eye(count), sums)
        statistic = min(self.freedom * sums @ sums, robust)
        if self.serial:
            statistic /= max(product_ratio(directions[-_SERIES:], fresh[-_SERIES:]), 1.0)
        return float(chdtrc(count, statistic)) if math.isfinite(statistic) else 1.0

    def _residual(self, features: Floats) -> Floats:
        return features - (features @ self.controls.T) @ self.controls
