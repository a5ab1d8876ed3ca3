"""Allowing for given variables Z when orienting x and y."""

from dataclasses import replace

import numpy as np

from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.measures.information import dependence, entropy
from causalgauge.pairwise.measures.noise_models import LEAST_NOISE, location_scale
from causalgauge.pairwise.measures.smoother import (
    Smoother,
    column_features,
    curve_features,
    with_intercept,
)
from causalgauge.pairwise.pair import Pair, Scores, as_pair, unit_variance
from causalgauge.pairwise.variables import Observations, Variable

_SPLINE_SIZE = 10


def _features(columns: tuple[Column, ...]) -> Floats:
    return np.concatenate([column_features(column, _SPLINE_SIZE) for column in columns])


def unexplained(values: Floats, given: tuple[Column, ...]) -> Floats:
    """Return what an additive model in the given columns leaves of each of (m, rows) values."""
    features, standard = with_intercept(_features(given)), unit_variance(values)
    # Rounding keeps equal rows tied.
    return (standard - Smoother(features).fit(standard).coefficients @ features).round(9)


def adjusted(response: Variable, cause: Variable, given: tuple[Column, ...]) -> Variable:
    """Fit response = f(cause) + g(Z) and subtract g(Z) alone.

    Regressing Z out of both variables would distort f. Categories and objects admit no
    subtraction, and stay as they are.
    """
    if not given or not response.measured:
        return response
    known = _features(given)
    features = with_intercept(_features(cause.columns), known)
    values = np.array([column.values for column in response.columns])
    standard = unit_variance(values)
    shares = Smoother(features).fit(standard).coefficients[:, -len(known) :] @ known
    values = values - shares * values.std(axis=1, keepdims=True)
    columns = zip(response.columns, values, strict=True)
    return replace(response, columns=tuple(Column(c.name, "continuous", v) for c, v in columns))


def conditional_scores(pair: Pair, given: tuple[Column, ...]) -> Scores:
    """Return the nats a row that each variable explains of the other beyond Z, and what is left.

    The difference between the directions is that between the log-likelihoods of
    p(x | Z) p(y | x, Z) and p(y | Z) p(x | y, Z).
    """
    return pair.averaged(lambda block: _block_scores(block, given))


def _block_scores(pair: Pair, given: tuple[Column, ...]) -> Scores:
    known = _features(tuple(column.take(pair.rows) for column in given))
    known = np.broadcast_to(known, (2, *known.shape))
    causes = curve_features(pair.values, pair.shares, _SPLINE_SIZE)
    before, _ = _noise_entropies(with_intercept(known), pair)
    after, noise = _noise_entropies(with_intercept(causes, known), pair)
    left = np.log(dependence(pair.ranks, noise.argsort(axis=-1)) + 0.5).mean(axis=-1)
    explained = before - after
    return {
        "explained_additive": explained[:, 0],
        "explained_scaled": explained[:, 1],
        "explained_best": before.min(axis=1) - after.min(axis=1),
        "rows": np.full(2, float(len(pair))),
        "left_additive": left[:, 0],
        "left_scaled": left[:, 1],
    }


def _noise_entropies(features: Floats, pair: Pair) -> tuple[Floats, Floats]:
    """Return each response's entropy and noise under the additive and location-scale models."""
    responses = pair.untied[::-1, None]
    smoother = Smoother(features)
    additive = smoother.fit(responses)
    varying = location_scale(features, smoother, responses, additive)
    noise = np.concatenate([responses - additive.predicted, varying.noise], axis=1)
    noise += LEAST_NOISE * pair.jitter[::-1, None]
    entropies = entropy(np.sort(noise, axis=-1))
    entropies[:, 1] += varying.log_scale.predicted.mean(axis=(1, 2))
    return entropies, noise


def adjusted_pairs(seen: Observations, seed: int) -> list[Pair]:
    """Return (x, y less Z's share) and (y, x less Z's share); the true one is a plain pair."""
    return [
        as_pair(cause.columns[0], adjusted(effect, cause, seen.given).columns[0], seed, seen.given)
        for cause, effect in ((seen.x, seen.y), (seen.y, seen.x))
    ]
