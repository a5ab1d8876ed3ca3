"""Measures of how well each noise model describes a pair, in both directions at once."""

import numpy as np
from scipy.special import ndtri

from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.measures.information import GAUSSIAN_ENTROPY, KERNELS, dependence, entropy
from causalgauge.pairwise.measures.noise_models import (
    LEAST_NOISE,
    LocationScale,
    learned_warp,
    location_scale,
)
from causalgauge.pairwise.measures.smoother import Smoother, curve_features, with_intercept
from causalgauge.pairwise.pair import Pair, Scores, unit_variance

SPLINE_SIZE = 16
_BINS = 12
_MODELS = ("additive", "warped", "scaled", "warped_scaled", "linear")


def model_scores(pair: Pair) -> Scores:
    """Fit the models g(y) = f(x) + s(x) e, with and without the warp g and the scale s.

    Such a model explains H(g(y)) - H(e) - mean log s nats a row. That is the mutual information
    of x and y less that of x and e, so the true model explains the most.
    """
    features = with_intercept(curve_features(pair.values, pair.shares, SPLINE_SIZE))
    smoother = Smoother(features)
    responses = _responses(pair, smoother)
    plain = responses[:, 0]
    additive = smoother.fit(responses)
    varying = location_scale(features, smoother, responses, additive)
    line = plain - (plain * pair.values).mean(axis=1, keepdims=True) * pair.values
    noise = np.concatenate([responses - additive.predicted, varying.noise, line[:, None]], axis=1)
    # Exact fits leave only rounding error, whose order must not count as evidence.
    noise += LEAST_NOISE * pair.jitter[::-1, None]
    noise_entropy = entropy(np.sort(noise, axis=-1))
    explained = entropy(np.sort(responses, axis=-1))[:, [0, 1, 0, 1, 0]] - noise_entropy
    explained[:, 2:4] -= varying.log_scale.predicted.mean(axis=-1)
    log_spread = np.log(noise.std(axis=-1))
    shapes = np.arcsinh(10 * (GAUSSIAN_ENTROPY + log_spread - noise_entropy))
    return {
        **_by_model(explained, dependence(pair.ranks, noise.argsort(axis=-1))),
        **_fit_scores(pair, varying),
        "error": log_spread[:, 0],
        "error_warped": log_spread[:, 1],
        "error_of_range": log_spread[:, 0] - np.log(np.ptp(plain, axis=1)),
        "noise_shape": shapes[:, 2],
        "noise_shape_warped": shapes[:, 3],
        "warp": np.log(1.001 - (responses[:, 1] * plain).mean(axis=1)),
    }


def _responses(pair: Pair, smoother: Smoother) -> Floats:
    """Return each direction's response as it is and warped, as (2, 2, rows)."""
    plain = pair.untied[::-1]
    normal = ndtri((np.arange(len(pair)) + 0.5) / len(pair))[pair.ranks[::-1]]
    warped = learned_warp(smoother, plain, smoother.fit(normal[:, None]).gains)
    return np.stack([plain, warped], axis=1)


def _by_model(explained: Floats, hsic: Floats) -> Scores:
    """Name what each model explains and the log dependence that it leaves, and the best of each."""
    found = {f"explained_{name}": explained[:, i] for i, name in enumerate(_MODELS)}
    found["explained_best"] = explained.max(axis=1)
    for kernel, left in zip(KERNELS, np.log(hsic + 0.5).T, strict=True):
        found |= {f"{kernel}_{name}": each for name, each in zip(_MODELS, left, strict=True)}
        found[f"{kernel}_best"] = left.min(axis=0)
    return found


def _fit_scores(pair: Pair, model: LocationScale) -> Scores:
    """Describe the location-scale fit: how curved, how uneven and how skewed it is."""
    mean, log_scale = model.mean.predicted[:, 0], model.log_scale.predicted[:, 0]
    noise, trend = unit_variance(model.noise[:, 0]), unit_variance(mean)
    unevenness = np.log(model.log_scale.predicted.std(axis=-1) + 0.05)
    return _profile_scores(pair, mean, log_scale, noise) | {
        "noise_skew": np.arcsinh((noise * noise * noise).mean(axis=1)),
        "mean_freedom": np.log(model.mean.freedom[:, 0]),
        "scale_freedom": np.log(model.log_scale.freedom[:, 0]),
        "scale_spread": unevenness[:, 0],
        "scale_spread_warped": unevenness[:, 1],
        "scale_with_mean": np.arcsinh(4 * (log_scale * trend).mean(axis=1)),
        "curvature": np.log(1.001 - (trend * pair.values).mean(axis=1) ** 2),
    }


def _profile_scores(pair: Pair, mean: Floats, log_scale: Floats, noise: Floats) -> Scores:
    """Relate the fit's slope, scale and skew to the input's density, over equally full bins.

    A mechanism knows nothing of its cause's distribution, but a fit from effect to cause bends
    wherever the effect's density does.
    """
    bins = min(_BINS, len(pair) // 2)
    member = (pair.ranks * bins // len(pair) + [[0], [bins]]).ravel()
    bounded, counts = np.tanh(noise / 2), np.bincount(member)
    place, level, scale, skew = (
        (np.bincount(member, part.ravel()) / counts).reshape(2, bins)
        for part in (pair.untied, mean, log_scale, bounded * bounded * bounded)
    )
    sparsity, rises = np.log(np.diff(place) + 1e-3), np.diff(level)
    sizes = np.abs(rises) + 0.05 * np.abs(rises).mean(axis=1, keepdims=True) + 1e-6
    curves = np.stack([sparsity, np.log(sizes) - sparsity, (scale[:, 1:] + scale[:, :-1]) / 2], 1)
    curves -= curves.mean(axis=-1, keepdims=True)
    together = np.arcsinh(10 * curves @ curves.swapaxes(1, 2) / (bins - 1))
    ends = (curves[..., 0] + curves[..., -1]) / 2
    return {
        "slope_with_density": np.abs(together[:, 0, 1]),
        "scale_with_density": np.abs(together[:, 0, 2]),
        "slope_with_sparsity": together[:, 0, 1],
        "scale_with_sparsity": together[:, 0, 2],
        "scale_with_slope": together[:, 1, 2],
        "slope_spread": together[:, 1, 1],
        "end_slope": ends[:, 1],
        "end_scale": np.arcsinh(3 * ends[:, 2]),
        "turning": np.sqrt(1 - np.abs(rises.sum(axis=1)) / sizes.sum(axis=1)),
        "skew_with_mean": np.arcsinh(100 * (skew * unit_variance(level)).mean(axis=1)),
    }
