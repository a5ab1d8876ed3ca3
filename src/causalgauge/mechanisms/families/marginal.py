"""The distribution of a column without parents, which needs no search."""

import numpy as np
from scipy.special import ndtr, ndtri

from causalgauge.data.kinds import Support
from causalgauge.mechanisms.families.classes import Classes, classes_of
from causalgauge.mechanisms.families.latent_scale import Latent
from causalgauge.mechanisms.families.regression import Family, Fit, Regression
from causalgauge.mechanisms.features.terms import Predictor
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.transform import Interpolation


def fit_marginal(values: Floats, ordered: bool) -> tuple[Fit, ...]:
    """Return the levels' frequencies or, beside any point masses, a normal quantile transform."""
    support = Support.of(values)
    levels, counts, masses = support.levels, support.counts, support.masses
    if not ordered:
        return (_frequencies(*classes_of(levels, counts)),)
    if support.is_discrete:
        return (_frequencies(Classes(levels), counts),)
    rest = np.repeat(levels[~masses], counts[~masses])
    reach = -ndtri(0.5 / len(rest))
    shares = ndtr(np.linspace(-reach, reach, 2 * round(len(rest) ** (1 / 3)) + 1))
    points = np.unique(np.quantile(rest, shares, method="inverted_cdf"))
    ranks = np.searchsorted(rest, points) + np.searchsorted(rest, points, side="right")
    family = Latent(Interpolation(points, ndtri(ranks / (2 * len(rest)))), points, levels[masses])
    density = _known(
        family, {"location": np.zeros(1), "scale": np.zeros(1)}, len(rest) * np.array([1, 2])
    )
    if not masses.any():
        return (density,)
    return _frequencies(Classes(levels[masses]), np.append(counts[masses], len(rest))), density


def _frequencies(family: Classes, counts: Ints) -> Fit:
    logits = np.log(counts) if len(counts) > 1 else np.array([-np.inf])
    return _known(family, {"logit": logits}, counts)


def _known(family: Family, constants: dict[str, Floats], information: np.ndarray) -> Fit:
    """Return the fit of constant parameters, whose estimates have this diagonal information."""
    predictors = {role: Predictor.constant(values, 1.0) for role, values in constants.items()}
    return Fit(
        Regression(family, predictors), np.nan, np.diag(information), np.diag(1 / information), 0
    )
