"""The shape of the noise: a Gaussian mixture for standardised residuals, sized by its gain."""

import numpy as np
from scipy.special import ndtr

from causalgauge.mechanisms.families.classes import log_sum_exp
from causalgauge.mechanisms.features.terms import Predictor
from causalgauge.numerics.arrays import Floats

_GROUPS = 80
_MOST_COMPONENTS = 9
# A component needs many more rows than the mean could steer into it.
_ROWS_PER_COMPONENT, _ROWS_PER_FREEDOM = 15, 3
_ROUNDS = 25
_TINY = 1e-24
# What one more component must gain. The first is dearer, as Gaussian noise is simpler to fit.
COMPONENT_PENALTY, _FIRST_PENALTY = 4.0, 7.0


def mixture_predictors(
    log_weights: Floats, means: Floats, widths: Floats, freedom: float
) -> dict[str, Predictor]:
    """Return constant gates, shifts and spreads, for a mean with this many degrees of freedom.

    Such a mean can pass through as many rows, so the prior holds the spreads the more firmly.
    """
    return {
        "gate": Predictor.constant(log_weights, 1 / (1 + freedom / 4)),
        "shift": Predictor.constant(means, 1.0),
        "spread": Predictor.constant(np.log(widths), 1 / (4 + 4 * freedom)),
    }


def fit_noise(residuals: Floats, freedom: float) -> dict[str, Predictor]:
    """Return the predictors of the best mixture, or none if one Gaussian will do.

    Components are added one at a time, by trying every way to split one in two. Sorted residuals
    are first gathered in groups, so that the cost does not grow with the rows.
    """
    if _looks_normal(residuals):
        return {}
    groups = _gather(residuals)
    affordable = int(len(residuals) / (_ROWS_PER_COMPONENT + _ROWS_PER_FREEDOM * freedom))
    mixture = np.array([[1.0], [residuals.mean()], [residuals.var() + _TINY]])
    best, best_odds = mixture, -0.5 * len(residuals) * (np.log(mixture[2, 0]) + 1)
    best_odds += _FIRST_PENALTY - 2 * COMPONENT_PENALTY
    for size in range(2, min(_MOST_COMPONENTS, affordable) + 1):
        trials, levels = _improve(_splits(mixture), groups)
        mixture = trials[:, :, levels.round(6).argmax()]
        if (odds := levels.max() - COMPONENT_PENALTY * size) > best_odds + COMPONENT_PENALTY * (
            best.shape[1] == 1
        ):
            best, best_odds = mixture, odds
        elif size > best.shape[1] + 1 or odds < best_odds - COMPONENT_PENALTY / 2:
            break
    if best.shape[1] == 1:
        return {}
    return mixture_predictors(np.log(best[0]), best[1], np.sqrt(best[2]), freedom)


def _looks_normal(residuals: Floats) -> bool:
    """Return whether a smooth test, the skew and the kurtosis all show too little to search."""
    normal = (residuals - residuals.mean()) / (residuals.std() or 1.0)
    waves = np.cos(np.pi * np.arange(1, 9)[:, None] * ndtr(normal)).mean(axis=1)
    moments = (normal**2 * normal).mean() ** 2 / 6 + (((normal**2) ** 2).mean() - 3) ** 2 / 24
    return bool(len(normal) * max(waves @ waves, moments) < _FIRST_PENALTY)


def _gather(residuals: Floats) -> Floats:
    """Return the size, mean and variance of runs of sorted residuals, shortest in the tails."""
    ordered = np.sort(residuals)
    shares = ndtr(np.linspace(-3.8, 3.8, _GROUPS))
    ranks = (shares * len(ordered)).astype(int)
    # Runs are also short in value, or one would straddle the gap between two modes.
    even = np.searchsorted(
        ordered, np.linspace(ordered[ranks[10]], ordered[ranks[-10]], _GROUPS // 2)
    )
    starts = np.unique(np.concatenate([[0], ranks, even]))
    sizes = np.diff(starts, append=len(ordered))
    means = np.add.reduceat(ordered, starts) / sizes
    variances = np.add.reduceat((ordered - np.repeat(means, sizes)) ** 2, starts) / sizes
    return np.array([sizes, means, variances])


def _splits(mixture: Floats) -> Floats:
    """Return (weight, mean, variance; components; trials): each split sideways and by width."""
    trials = []
    for position, (weight, mean, variance) in enumerate(mixture.T):
        others, width = np.delete(mixture, position, axis=1), np.sqrt(variance)
        for apart, ratios in ((0.8, (0.36, 0.36)), (0.0, (0.2, 1.8))):
            halves = [
                [weight / 2] * 2,
                [mean - apart * width, mean + apart * width],
                [variance * ratio for ratio in ratios],
            ]
            trials.append(np.hstack([others, halves]))
    return np.stack(trials, axis=-1)


def _improve(trials: Floats, groups: Floats) -> tuple[Floats, Floats]:
    """Return the trials after rounds of expectation-maximisation, and their log-likelihoods."""
    sizes, centres, within = groups
    weights, means, variances = trials[..., None]
    for _ in range(_ROUNDS):
        squares = (centres - means) ** 2 + within
        joint = np.log(weights) - 0.5 * np.log(variances) - squares * (0.5 / variances)
        levels = log_sum_exp(joint)
        belief = np.exp(joint - levels) * sizes
        mass = belief.sum(axis=-1, keepdims=True) + 1e-9
        moved = (belief @ centres)[..., None] / mass
        scatter = (belief * squares).sum(axis=-1, keepdims=True) - mass * (moved - means) ** 2
        # One imagined row at the typical width keeps a component from closing on a few others.
        typical = np.exp((weights * np.log(variances)).sum(axis=0))
        weights, means = mass / sizes.sum(), moved
        variances = (scatter.clip(0) + 0.5 * typical) / (mass + 0.5) + _TINY
    return np.array([weights, means, variances])[..., 0], levels @ sizes
