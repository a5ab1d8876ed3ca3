"""Level effects in a Newton step, absorbed through their sparse block (Henderson 1975).

With information [[A, C'], [C, D]] in the coefficients and the effects, the coefficients see only
A - C' D^-1 C. D is diagonal for one parent, so the cost is linear in the number of levels.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.sparse import csr_array, diags_array

from causalgauge.mechanisms.families.family import Derivatives, Parameters
from causalgauge.mechanisms.families.regression import LEVELS, Regression, row_gradients
from causalgauge.mechanisms.features.levels import LevelEffects
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.linear import solve_factored, sparse_solver

_TUNING_STEPS = 15
# The prior variance stays above this share of a level's sampling variance, so that it can regrow.
_LEAST_PRIOR = 1e-3
# Classes that the levels separate would otherwise send the logits' variance to infinity.
_LARGEST_PRIOR = 100.0


@dataclass(frozen=True, eq=False)
class LevelSums:
    """One output's D and C, summed by level. C is in the coefficients of `span`."""

    span: slice
    information: csr_array
    cross: Floats

    @classmethod
    def of(cls, span: slice, members: csr_array, weights: Floats, cross: Floats) -> "LevelSums":
        """Return the sums of each row's weight and (coefficients, rows) curvature."""
        if members.nnz == len(weights):
            return cls(span, diags_array(members @ weights).tocsr(), members @ cross.T)
        return cls(span, (members * weights) @ members.T, members @ cross.T)

    def __add__(self, other: "LevelSums") -> "LevelSums":
        return LevelSums(
            self.span,
            self.information + other.information,
            self.cross + other.cross,
        )

    def solver(self, precision: Floats) -> Callable[[Floats], Floats]:
        """Return the product with D^-1, under a prior of this precision."""
        return sparse_solver(self.information, precision)


def level_sums(
    regression: Regression, slopes: Derivatives, designs: Parameters
) -> Iterator[LevelSums]:
    """Yield the sums of each output of the leading predictor, if it has level effects."""
    if regression.levels is None:
        return
    members, role = regression.levels.members(designs[LEVELS]), regression.leading
    if slopes.roots:
        roots = [root for root in slopes.roots if role in root]
        curvature = {
            other: reduce(np.add, (root[role] * root[other] for root in roots))
            for other in regression.predictors
        }
        cross = row_gradients(curvature, designs)
        yield LevelSums.of(slice(None), members, curvature[role][0], cross)
        return
    design = designs[role]
    for k, weights in enumerate(slopes.weights[role]):
        span = slice(k * len(design), (k + 1) * len(design))
        yield LevelSums.of(span, members, weights, design * weights)


class Absorbed:
    """The `information` in the coefficients, when the effects follow them.

    `followers` holds, for each output, a span of coefficients and D^-1 C: how far each effect
    falls as they rise.
    """

    def __init__(
        self, levels: LevelEffects | None, sums: list[LevelSums], information: Floats
    ) -> None:
        self.information, self._sums = information, sums
        self._solvers = [own.solver(levels.precision) for own in sums] if levels else []
        self.followers = tuple(
            (own.span, solve(own.cross)) for own, solve in zip(sums, self._solvers, strict=True)
        )
        for own, (span, follow) in zip(sums, self.followers, strict=True):
            information[span, span] -= own.cross.T @ follow

    def step(self, factor: Floats, gradient: Floats) -> Floats:
        """Return the Newton step of the coefficients and then the effects, for their gradient.

        `factor` is the Cholesky factor of the information with the coefficients' priors.
        """
        if not self._sums:
            return solve_factored(factor, gradient)
        pull, of_effects = gradient[: len(factor)].copy(), gradient[len(factor) :]
        parts = list(
            zip(self._solvers, self.followers, np.split(of_effects, len(self._sums)), strict=True)
        )
        for _, (span, follow), own in parts:
            pull[span] -= own @ follow
        step = solve_factored(factor, pull)
        effects = [
            solve(own[:, None])[:, 0] - follow @ step[span] for solve, (span, follow), own in parts
        ]
        return np.concatenate([step, *effects])

    def tuned(self, levels: LevelEffects, covariance: Floats) -> LevelEffects:
        """Return the effects with the prior variances of greatest restricted likelihood.

        Each level's own estimate and its sampling variance are read off the posterior, and
        MacKay's update is repeated on those.
        """
        precision, owners = levels.precision, levels.owners
        diagonals = np.array([own.information.diagonal() for own in self._sums])
        evidence = np.zeros_like(diagonals)
        for k, (own, (span, follow)) in enumerate(zip(self._sums, self.followers, strict=True)):
            whole = diagonals[k] + precision
            # What the levels of another parent could explain instead is no evidence.
            shared = own.information.power(2) @ (1 / whole) - diagonals[k] ** 2 / whole
            alone = np.maximum(whole - shared, precision)
            variance = 1 / alone + ((follow @ covariance[span, span]) * follow).sum(axis=1)
            evidence[k] = np.maximum(1 / variance - precision, 1e-9 * diagonals[k])
        pulls, priors = levels.means * (evidence + precision), levels.priors
        least = _LEAST_PRIOR / (np.bincount(owners, diagonals.mean(axis=0)) / levels.sizes + 1e-9)
        for _ in range(_TUNING_STEPS):
            variances = 1 / (evidence + 1 / priors[owners])
            squares = np.bincount(owners, ((pulls * variances) ** 2).sum(axis=0))
            freedom = np.bincount(owners, (evidence * variances).sum(axis=0))
            priors = np.clip(squares / (freedom + 1e-9), least, _LARGEST_PRIOR)
        return replace(levels, priors=priors, variances=1 / (diagonals + 1 / priors[owners]))
