"""Starts for a mixture of experts, where the whole form of the target changes with its parents."""

import numpy as np

from causalgauge.mechanisms.families.classes import log_sum_exp
from causalgauge.mechanisms.families.mixture import mixture_predictors
from causalgauge.mechanisms.features.terms import INTERCEPT, Predictor
from causalgauge.mechanisms.full.stepwise import Stepwise
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.linear import solve_positive

_ROUNDS = 20
_ROWS_FOR_START = 2000
_PIVOTS = 2


def branched(starts: list[Stepwise]) -> Stepwise:
    """Return a mixture of separate regressions, for a target that follows one of several laws.

    It grows from the best of these additive fits, before other terms have mimicked the mixture.
    """
    stage = max(map(_branch, starts), key=lambda stage: stage.elpd - stage.freedom)
    return stage.with_terms("gate", interactions=False)


def _branch(stage: Stepwise) -> Stepwise:
    rows = slice(_ROWS_FOR_START)
    residuals = (stage.residuals() * np.exp(stage.parameters["scale"][0]))[rows]
    lines = {
        candidate.term: candidate.shape for candidate in stage.candidates.lines(required=False)
    }
    shift = Predictor.constant([0.0], 1.0).with_terms({INTERCEPT: np.ones(1)} | lines)
    design = shift.design(stage.sample.inputs)[:, rows]
    # The experts differ by straight lines, which take the place of the location.
    latent = residuals + stage.of_terms("location")[0, rows]
    trials = [_regress_mixture(latent, design, labels) for labels in _partitions(residuals, design)]
    _, coefficients, weights, widths = max(trials, key=lambda trial: round(trial[0], 6))
    mixture = mixture_predictors(np.log(weights), coefficients[:, 0], widths, len(design))
    mixture["shift"] = Predictor(shift.priors, coefficients, coefficients[:, 0])
    still = Predictor.constant([0.0], 1.0)
    return stage.refitted(location=still, scale=still, **mixture)


def _partitions(residuals: Floats, design: Floats) -> list[Ints]:
    """Return first guesses at each row's expert.

    Rows are split by their residual, and by that with its sign flipped where a parent is low,
    which separates lines that cross.
    """
    sizes = np.abs(residuals) - np.abs(residuals).mean()
    pivots = 1 + np.argsort(-np.abs(np.abs(design[1:]) @ sizes).round(9))[:_PIVOTS]
    keys = [residuals, *(residuals * np.sign(design[pivot]) for pivot in pivots)]
    return [key.argsort().argsort() * 2 // len(key) for key in keys]


def _regress_mixture(
    values: Floats, design: Floats, labels: Ints
) -> tuple[float, Floats, Floats, Floats]:
    """Return the mean log-likelihood, lines, weights and widths of a mixture of regressions."""
    belief = (np.unique(labels)[:, None] == labels).astype(float)
    ridge, floor = 1e-3 * np.eye(len(design)), 1e-6 * values.var() + 1e-12
    for _ in range(_ROUNDS):
        weighted = [design * share for share in belief]
        lines = np.array([solve_positive(w @ design.T + ridge, w @ values) for w in weighted])
        squares, mass = (values - lines @ design) ** 2, belief.sum(axis=1) + 1
        scatter = (belief * squares).sum(axis=1)
        variances = (scatter + scatter.sum() / len(values)) / mass + floor
        joint = np.log(mass / np.sqrt(variances))[:, None] - squares / (2 * variances[:, None])
        levels = log_sum_exp(joint)
        belief = np.exp(joint - levels)
    return levels.mean(), lines, mass / mass.sum(), np.sqrt(variances)
