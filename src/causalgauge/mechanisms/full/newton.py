"""The penalised maximum of a regression's likelihood, by damped Newton steps."""

from collections.abc import Iterable

import numpy as np

from causalgauge.mechanisms.families.regression import Fit, Parameters, Regression, Response
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.linear import solve_positive

_NATS_OF_CONVERGENCE = 0.02
_MOST_STEPS, _PATIENCE = 30, 1.25
# The barrier that keeps a warp increasing weighs as much as this many rows.
_BARRIER_ROWS = 1.0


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


def maximise(
    regression: Regression, blocks: Iterable[tuple[Response, Parameters]], steps: int = _MOST_STEPS
) -> Fit:
    """Return the fit from this start. `blocks` of responses and designs is read many times."""
    penalty, vector = _Penalty(regression), regression.coefficients
    level, (slope, information) = (
        log_likelihood(regression, blocks),
        _derivatives(regression, blocks),
    )
    gradient, curvature = penalty.applied(vector, slope, information)
    length = 1.0
    for count in range(steps):
        step = solve_positive(curvature, gradient)
        # A slow crawl runs along a ridge on which nothing that matters changes.
        if (promise := gradient @ step) < 2 * _NATS_OF_CONVERGENCE * _PATIENCE**count:
            break
        before = level - penalty(vector)
        while length > 1e-4:
            if (cost := penalty(moved := vector + length * step)) < np.inf:
                trial = regression.with_coefficients(moved)
                if (
                    reached := log_likelihood(trial, blocks)
                ) - cost > before + length * promise / 20:
                    break
            length /= 3
        else:
            break
        slope, information = _derivatives(trial, blocks)
        gradient, curvature = penalty.applied(moved, slope, information)
        regression, vector, level, length = trial, moved, reached, min(3 * length, 1.0)
    covariance = solve_positive(curvature, np.eye(len(vector)))
    return Fit(regression, level, information, covariance, count)


def log_likelihood(regression: Regression, blocks: Iterable[tuple[Response, Parameters]]) -> float:
    """Return the log-likelihood, which is minus infinity where a trial step has gone too far."""
    with np.errstate(all="ignore"):
        total = sum(
            response.log_density(regression.parameters(designs)).sum()
            for response, designs in blocks
        )
    return float(total) if np.isfinite(total) else -np.inf


def _derivatives(
    regression: Regression, blocks: Iterable[tuple[Response, Parameters]]
) -> tuple[Floats, Floats]:
    size = len(regression.coefficients)
    gradient, information = np.zeros(size), np.zeros((size, size))
    for response, designs in blocks:
        slopes = response.slopes(regression.parameters(designs))
        gradient += np.concatenate([(slopes.scores[r] @ d.T).ravel() for r, d in designs.items()])
        information += response.information(slopes, designs)
    return gradient, information
