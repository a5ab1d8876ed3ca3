"""The distribution of a column without parents, which needs no search."""

import numpy as np
from scipy.special import ndtr, ndtri

from causalgauge.data.kinds import Support
from causalgauge.mechanisms.families.classes import Classes, classes_of
from causalgauge.mechanisms.families.family import Family
from causalgauge.mechanisms.families.latent_scale import Latent
from causalgauge.mechanisms.families.regression import Fit, Regression
from causalgauge.mechanisms.features.terms import Predictor
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.transform import Interpolation


def fit_marginal(values: Floats, ordered: bool, shares: Floats) -> tuple[Fit, ...]:
    """Return the levels' frequencies or, beside any point masses, a normal quantile transform.

    `shares` are the rows' weights, with a mean of 1.
    """
    support = Support.of(values)
    levels, masses = support.levels, support.masses
    counts = np.bincount(levels.searchsorted(values), shares).astype(float)
    if not ordered:
        return (_frequencies(*classes_of(levels, counts)),)
    if support.is_discrete:
        return (_frequencies(Classes(levels), counts),)
    rest, below = levels[~masses], counts[~masses].cumsum()
    size, middles = support.counts[~masses].sum(), (below - counts[~masses] / 2) / below[-1]
    reach = -ndtri(0.5 / size)
    marks = ndtr(np.linspace(-reach, reach, 2 * round(size ** (1 / 3)) + 1))
    chosen = np.unique([0, *below.searchsorted(marks * below[-1]), len(rest) - 1])
    scores = ndtri(middles[chosen])
    family = Latent(Interpolation(rest[chosen], scores), rest[chosen], levels[masses])
    constants = {"location": np.zeros(1), "scale": np.zeros(1)}
    density = _known(family, constants, size * np.array([1, 2]))
    if not masses.any():
        return (density,)
    return _frequencies(Classes(levels[masses]), np.append(counts[masses], below[-1])), density


def _frequencies(family: Classes, counts: Floats) -> Fit:
    logits = np.log(counts) if len(counts) > 1 else np.array([-np.inf])
    return _known(family, {"logit": logits}, counts)


def _known(family: Family, constants: dict[str, Floats], information: np.ndarray) -> Fit:
    """Return the fit of constant parameters, whose estimates have this diagonal information."""
    predictors = {role: Predictor.constant(values, 1.0) for role, values in constants.items()}
    return Fit(
        Regression(family, predictors), np.nan, np.diag(information), np.diag(1 / information), 0
    )
