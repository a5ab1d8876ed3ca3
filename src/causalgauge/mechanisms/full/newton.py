"""The penalised maximum of a regression's likelihood, by damped Newton steps."""

from collections.abc import Iterable
from dataclasses import replace
from operator import add
from typing import TypeAlias

import numpy as np

from causalgauge.mechanisms.families.regression import Fit, Parameters, Regression, Response
from causalgauge.mechanisms.full.absorption import Absorbed, LevelSums, level_sums
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.linear import solve_positive

_NATS_OF_CONVERGENCE = 0.02
_MOST_STEPS, _PATIENCE = 30, 1.25
# The barrier that keeps a warp increasing weighs as much as this many rows.
_BARRIER_ROWS = 1.0
# Level effects are refitted until their variances change by less than this share.
_MOST_TUNINGS, _SAME_VARIANCE = 8, 0.03

Blocks: TypeAlias = Iterable[tuple[Response, Parameters]]


class _Penalty:
    """The Gaussian priors, and a barrier against a warp that turns back where it has no rows.

    Such a warp would count some probability twice, and so beat every honest model.
    """

    def __init__(self, regression: Regression) -> None:
        self.precision = regression.precision
        self.mean = np.concatenate([p.prior_mean.ravel() for p in regression.predictors.values()])
        self.span = dict(regression.spans()).get("warp", slice(0))
        self.slopes = regression.family.warp_slopes if self.span.stop else np.zeros((0, 0))
        self.weight = _BARRIER_ROWS / max(len(self.slopes), 1)

    def __call__(self, vector: Floats) -> float:
        changes = self.slopes @ vector[self.span]
        if (changes <= -1).any():
            return np.inf
        barrier = self.weight * (changes - np.log1p(changes)).sum()
        return float(0.5 * self.precision @ (vector - self.mean) ** 2 + barrier)

    def applied(
        self, vector: Floats, gradient: Floats, information: Floats
    ) -> tuple[Floats, Floats]:
        """Return the gradient and curvature of the penalised log-likelihood."""
        gradient = gradient - self.precision * (vector - self.mean)
        curvature = information + np.diag(self.precision)
        if len(self.slopes):
            inverse = 1 / (1 + self.slopes @ vector[self.span])
            gradient[self.span] -= self.weight * (1 - inverse) @ self.slopes
            curvature[self.span, self.span] += (
                self.weight * self.slopes.T * inverse**2 @ self.slopes
            )
        return gradient, curvature


def maximise(regression: Regression, blocks: Blocks, steps: int = _MOST_STEPS) -> Fit:
    """Return the fit from this start. `blocks` of responses and designs is read many times."""
    for _ in range(_MOST_TUNINGS):
        fit, absorbed = _climb(regression, blocks, steps)
        if (old := fit.regression.levels) is None:
            break
        new = absorbed.tuned(old, fit.covariance)
        shift = np.abs((new.variances - old.variances) * (1 / new.variances)).mean()
        if max(shift, np.abs(np.log(new.priors / old.priors)).max() / 4) < _SAME_VARIANCE:
            break
        regression = replace(fit.regression, levels=new)
    return fit


def _climb(regression: Regression, blocks: Blocks, steps: int) -> tuple[Fit, Absorbed]:
    """Return the fit under the priors as they stand, and the derivatives there."""
    penalty, vector = _Penalty(regression), regression.coefficients
    level, found = log_likelihood(regression, blocks), _derivatives(regression, blocks)
    gradient, curvature = penalty.applied(vector, found.gradient, found.information)
    length = 1.0
    for count in range(steps):
        step = solve_positive(curvature, gradient)
        promise = gradient @ step + found.promise
        # A slow crawl runs along a ridge on which nothing that matters changes.
        if promise < 2 * _NATS_OF_CONVERGENCE * _PATIENCE**count:
            break
        before = level - penalty(vector)
        while length > 1e-4:
            if (cost := penalty(moved := vector + length * step)) < np.inf:
                trial = regression.with_coefficients(moved)
                if trial.levels:
                    trial = replace(trial, levels=trial.levels.moved(length * found.step(step)))
                reached = log_likelihood(trial, blocks)
                if reached - cost > before + length * promise / 20:
                    break
            length /= 3
        else:
            break
        found = _derivatives(trial, blocks)
        gradient, curvature = penalty.applied(moved, found.gradient, found.information)
        regression, vector, level, length = trial, moved, reached, min(3 * length, 1.0)
    covariance = solve_positive(curvature, np.eye(len(vector)))
    return Fit(regression, level, found.information, covariance, count, found.followers), found


def log_likelihood(regression: Regression, blocks: Blocks) -> float:
    """Return the log-likelihood, which is minus infinity where a trial step has gone too far.

    With level effects it is the variational bound on the likelihood that integrates them out.
    """
    with np.errstate(all="ignore"):
        total = sum(regression.log_likelihoods(*block).sum() for block in blocks)
        total -= regression.levels.divergence if regression.levels else 0.0
    return float(total) if np.isfinite(total) else -np.inf


def _derivatives(regression: Regression, blocks: Blocks) -> Absorbed:
    size, sums = len(regression.coefficients), list[LevelSums]()
    gradient, information = np.zeros(size), np.zeros((size, size))
    for response, designs in blocks:
        slopes = regression.slopes(response, designs)
        for role, span in regression.spans():
            gradient[span] += (slopes.scores[role] @ designs[role].T).ravel()
        information += response.information(slopes, designs)
        more = list(level_sums(regression, slopes, designs))
        sums = list(map(add, sums, more)) if sums else more
    return Absorbed(regression.levels, sums, gradient, information)
