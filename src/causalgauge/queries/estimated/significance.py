"""A test of whether some parents have any effect, that holds far into its tail.

The mechanism is refitted without them, and its scores are correlated with features of those
parents from which all that the other parents predict has been removed. The result is small if
either the mechanism or that prediction is right (Shah and Peters 2020). The features are fixed
beforehand and share the level by Bonferroni's rule, so choosing terms cannot flatter it.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc

from causalgauge.data.rows import Rows
from causalgauge.mechanisms.dependence import residual_dependence
from causalgauge.mechanisms.families.regression import LEVELS
from causalgauge.mechanisms.families.sample import Sample
from causalgauge.mechanisms.features.columns import ColumnFeatures
from causalgauge.mechanisms.features.levels import membership
from causalgauge.mechanisms.features.terms import Factor
from causalgauge.mechanisms.full.candidates import Candidates
from causalgauge.mechanisms.full.lack_of_fit import is_noise_free
from causalgauge.mechanisms.full.stepwise import Stepwise, restricted
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.linear import orthonormal_rows, sparse_solver

LEVEL = 0.05
# A p-value this small passes any correction for multiple tests, and needs no finer test.
BEYOND_DOUBT = 1e-9
_KEPT_CURVES = 8
_ROWS_PER_FEATURE = 6
_MOST_PRODUCTS = 300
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


def no_effect_p_value(
    mechanism: Mechanism, sample: Sample, rows: Rows, cut: tuple[int, ...]
) -> float:
    """Return the p-value of the cut parents having no effect on any part of a mechanism."""
    p_values = []
    for fit in mechanism.fits:
        covered = fit.regression.family.covers(sample.target)
        own = sample if covered.all() else sample.take(covered)
        reduced = restricted(fit.regression, cut, own, Candidates(mechanism.features, own.inputs))
        p_values.append(_p_value(reduced, rows.take(covered), cut))
    return len(p_values) * min(p_values)


def _p_value(reduced: Stepwise, rows: Rows, cut: tuple[int, ...]) -> float:
    if is_noise_free(reduced):
        # The other parents leave only errors of arithmetic, which need not look random.
        return 1.0
    slopes = reduced.slopes.weighted(reduced.sample.weights)
    inputs, parents = reduced.sample.inputs, reduced.candidates.parents
    kept = {
        k: parent for k, parent in enumerate(parents) if k not in cut and not parent.random_levels
    }
    curves = int(np.clip(inputs.size / (_ROWS_PER_FEATURE * len(kept) * 2 or 1), 1, _KEPT_CURVES))
    known = [Factor.leading(k, p.smooth, curves) for k, p in kept.items()]
    known += [Factor.leading(k, p.given, 1) for k, p in kept.items() if p.given and curves > 1]
    levels = reduced.regression.levels
    members = levels.members(reduced.designs[LEVELS]) if levels else None
    p_value = 1.0
    for name, role in (("leading", reduced.leading), ("scale", "scale")):
        if role in slopes.scores:
            controls = np.vstack([reduced.designs[role], *map(inputs.features, known)])
            test = _ScoreTest(slopes.scores[role], slopes.weights[role], controls, rows, members)
            for share, factors in _probes(parents, cut, name):
                p_value = min(p_value, test.p_value(inputs.product(factors)) / share)
                if p_value < BEYOND_DOUBT:
                    return p_value
            for k in (k for k in cut if parents[k].random_levels and name == "leading"):
                likeness = test.of_levels(inputs.columns[k], parents[k].random_levels)
                p_value = min(p_value, likeness * len(cut) / _SHARES[name, 1, 0])
    return p_value


def _probes(
    parents: Sequence[ColumnFeatures], cut: tuple[int, ...], name: str
) -> Iterator[tuple[float, list[Factor]]]:
    for (role, size, other_size), share in _SHARES.items():
        for position in cut if role == name else ():
            if parents[position].random_levels and (role, size, other_size) != ("leading", 4, 0):
                continue
            own = Factor.leading(position, parents[position].smooth, size)
            others = [
                Factor.leading(k, p.smooth, other_size)
                for k, p in enumerate(parents)
                if k != position and not p.random_levels
            ]
            for factors in [[own, other] for other in others] if other_size else [[own]]:
                yield share / len(cut) / (len(others) if other_size else 1), factors


class _ScoreTest:
    """Tests of features against one parameter's scores, given controls and levels."""

    def __init__(
        self,
        scores: Floats,
        weights: Floats,
        controls: Floats,
        rows: Rows,
        members: csr_array | None,
    ) -> None:
        self.rows, self.members = rows, members
        self.root = np.sqrt(weights.mean(axis=0) + 1e-9 * weights.mean() + 1e-300)
        self.controls = orthonormal_rows(
            self._within(weighted := controls * self.root), 1e-11 * np.vdot(weighted, weighted)
        )
        self.fitted = len(self.controls) + (
            0 if members is None else int(np.count_nonzero(members.sum(axis=1)))
        )
        self.scores = self._residual(scores / self.root)
        # Scores sum to zero in each cluster whose own level was fitted.
        own, clustered = self.scores * self.root, rows.units < len(rows)
        centred = clustered and rows.variance_of_sum(own).sum() < 1e-9 * np.vdot(own, own)
        self.absorbed = rows.units if centred else 0

    def p_value(self, features: Floats) -> float:
        """Return the p-value of these features having no part in the parameter."""
        weighted, fitted = features * self.root, self.fitted
        if len(features) * len(self.scores) > min((len(self.rows) - fitted) / 3, _MOST_PRODUCTS):
            return 1.0
        fresh = orthonormal_rows(self._residual(weighted), 1e-8 * np.vdot(weighted, weighted))
        if not len(fresh):
            return 1.0
        return residual_dependence(
            self.scores, fresh, self.rows, fitted=fitted, absorbed=self.absorbed
        ).p_value

    def of_levels(self, values: Floats, size: int) -> float:
        """Return the p-value of the scores being no more alike within these levels than across.

        Each level's squared sum is divided by its own sum of squares, and the total is matched to
        a chi-squared variable in mean and variance.
        """
        members, scores = membership(values.astype(np.intp)[None], size), self.scores
        sums, squares, fourths = (members @ scores.T**power for power in (1, 2, 4))
        seen = squares > 1e-12 * squares.mean()
        if not (freedom := (1 - fourths[seen] / squares[seen] ** 2).sum()) > 1e-6:
            return 1.0
        dependence = max(self.rows.variance_of_sum(scores).sum() / squares.sum(), 1.0)
        excess = (sums[seen] ** 2 / squares[seen] / dependence - 1).sum()
        # The scores of classes sum to 0, so they are not as many as they seem.
        outputs = min(len(scores), 2)
        return float(chdtrc(freedom / outputs, max(freedom + excess, 0.0) / outputs))

    def _within(self, features: Floats) -> Floats:
        """Return weighted features less all that the levels explain."""
        if self.members is None:
            return features
        members = self.members * self.root
        gram = members @ members.T
        ridge = 1e-9 * gram.diagonal() + 1e-300
        return features - (members.T @ sparse_solver(gram, ridge)(members @ features.T)).T

    def _residual(self, features: Floats) -> Floats:
        features = self._within(features)
        return features - (features @ self.controls.T) @ self.controls
