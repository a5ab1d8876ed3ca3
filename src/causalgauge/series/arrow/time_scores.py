"""Measures of a stationary series read forward and backward.

Read forward, an autoregression's shocks are independent of its past. Read backward, they are
blends of the true shocks, nearer to Gaussian and not independent of the "past", unless all is
linear and Gaussian.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from causalgauge.data.table import Column
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.form import Form
from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.measures.information import (
    GAUSSIAN_ENTROPY,
    dependence,
    entropy,
    rank_features,
)
from causalgauge.pairwise.pair import BLOCK_ROWS, Scores, unit_variance
from causalgauge.pairwise.vote import Evidence

# More series than this are scored in groups, as the vote was trained on no more.
MOST_SERIES = 6
_MOST_LAGS = 8
_ICA_STEPS = 12
_RIDGE = 1e-8
_SCALED = Form(warp=False)


def stretches(values: Floats, length: int) -> Floats:
    """Return the (count, series, length) runs of (steps, series) values that have no gap."""
    if len(values) < length:
        return np.zeros((0, values.shape[1], length))
    runs = sliding_window_view(values, length, axis=0)
    return runs[np.isfinite(runs).all(axis=(1, 2))]


def time_scores(values: Floats, seed: int = 0) -> Scores:
    """Return each measure forward and backward, for standardised (steps, series) values."""
    # The jitter breaks ties and keeps exactly predictable series of full rank.
    values = values + 1e-4 * np.random.default_rng(seed).normal(size=values.shape)
    each: list[Scores] = []
    for group in np.array_split(values, -(-values.shape[1] // MOST_SERIES), axis=1):
        runs = stretches(group, _order(group) + 2)
        each += map(_block_scores, np.array_split(runs, -(-len(runs) // BLOCK_ROWS)))
    return {name: np.mean([block[name] for block in each], axis=0) for name in each[0]}


def time_evidence(found: Scores) -> Evidence:
    """Return the measures of `time_scores` as evidence."""
    root = np.sqrt(found["rows"])

    def lead(name: str) -> Floats:
        return np.arcsinh((found[name] - found[name].max(axis=-1, keepdims=True)) * root)

    def independence(*parts: str) -> list[Floats]:
        return [-found[f"smooth_{part}"] for part in parts]

    ballots = {
        "independent-shocks": independence("past", "shocks", "own"),
        "non-gaussian-shocks": [
            *map(lead, ("negentropy", "unmixed_negentropy")),
            *(found[name] for name in ("skewness", "kurtosis", "flatness")),
        ],
        "nonlinear-fit": [lead("scaled"), *independence("nonlinear")],
    }
    gains = [np.arcsinh(found[name] * root) for name in ("unmixed_negentropy", "scaled")]
    context = [np.log(found[name]) for name in ("rows", "series", "lags", "memory")]
    return Evidence(ballots, gains + context)


def _order(values: Floats) -> int:
    """Return the number of lags that the Hannan-Quinn criterion picks, and at least 1."""
    width, usable = values.shape[1], len(stretches(values, 3))
    most = int(np.clip(usable // (15 * width), 1, _MOST_LAGS))
    while most > 1 and len(stretches(values, most + 2)) < 0.6 * usable:
        most -= 1
    runs = stretches(values, most + 1)
    flat = runs.swapaxes(1, 2).reshape(len(runs), -1)
    covariance = np.cov(flat.T) + _RIDGE * np.eye(flat.shape[1])
    # The Cholesky factor's diagonal holds what each step leaves, given 0, 1, 2... steps before it.
    left = np.log(np.diag(np.linalg.cholesky(covariance))).reshape(-1, width).sum(axis=1)
    price = np.log(np.log(len(runs))) * width**2 / len(runs)
    return int((left + price * np.arange(most + 1))[1:].argmin()) + 1


def _block_scores(runs: Floats) -> Scores:
    rows, width, length = runs.shape
    # Directions, steps back from the present, series, rows.
    steps = unit_variance(np.array([runs.T[::-1], runs.T]))
    now, past, older = (
        steps[:, 0],
        *(s.reshape(2, -1, rows) for s in (steps[:, 1:-1], steps[:, 2:])),
    )
    gram = past @ past.swapaxes(1, 2) + _RIDGE * rows * np.eye(past.shape[1])
    slopes = np.linalg.solve(gram, past @ now.swapaxes(1, 2)).swapaxes(1, 2)
    shocks, earlier = now - slopes @ past, steps[:, 1] - slopes @ older
    unmixing, log_volume = _unmixing(shocks)
    sources = unmixing @ shocks
    found = {
        "rows": np.full(2, float(rows)),
        "series": np.full(2, float(width)),
        "lags": np.full(2, length - 2.0),
        "memory": np.maximum(_unmixing(now, 0)[1] - log_volume, 0) + 1e-3,
        "negentropy": _negentropy(unit_variance(shocks)),
        "unmixed_negentropy": _negentropy(sources),
    }
    found |= _left("past", np.concatenate([steps[:, 1], slopes @ past], axis=1), sources)
    found |= _left("shocks", unmixing @ earlier, sources)
    found |= _left("own", steps[:, 1], shocks)
    return found | _moments(sources) | _nonlinear(steps, slopes @ past, shocks)


def _unmixing(shocks: Floats, steps: int = _ICA_STEPS) -> tuple[Floats, Floats]:
    """Return the matrices that make the shocks most independent (FastICA), and their log volume."""
    rows = shocks.shape[-1]
    sizes, axes = np.linalg.eigh(shocks @ shocks.swapaxes(1, 2) / rows)
    sizes = np.maximum(sizes, _RIDGE**2)
    whitening = axes / np.sqrt(sizes)[:, None] @ axes.swapaxes(1, 2)
    white, rotation = whitening @ shocks, np.eye(shocks.shape[1])
    for _ in range(steps if len(rotation) > 1 else 0):
        bent = np.tanh(rotation @ white)
        slope = 1 - (bent * bent).mean(axis=-1, keepdims=True)
        left, _, right = np.linalg.svd(bent @ white.swapaxes(1, 2) / rows - slope * rotation)
        rotation = left @ right
    return rotation @ whitening, np.log(sizes).sum(axis=1) / 2


def _negentropy(standard: Floats) -> Floats:
    return (GAUSSIAN_ENTROPY - entropy(np.sort(standard, axis=-1))).sum(axis=1)


def _left(name: str, past: Floats, shocks: Floats) -> Scores:
    """Return the dependence between (2, k, rows) past values and (2, series, rows) shocks."""
    ranks = [
        [np.concatenate([*map(rank_features, side)]) for side in both] for both in (past, shocks)
    ]
    return {f"smooth_{name}": np.array([*map(dependence, *ranks)])}


def _moments(white: Floats) -> Scores:
    """Return the sizes of the third and fourth cumulants, in units of their sampling error."""
    _, width, rows = white.shape
    products = (white[:, :, None] * white[:, None]).reshape(2, -1, rows)
    third = products @ white.swapaxes(1, 2) / rows
    excess = ((white * white).sum(axis=1) ** 2).mean(axis=1) / (width * (width + 2))
    kurtosis = np.log(excess) * np.sqrt(rows)
    return {
        "skewness": np.arcsinh(np.sqrt((third**2).sum(axis=(1, 2)) * rows / 6 / width)),
        "kurtosis": np.arcsinh(np.abs(kurtosis) / 3),
        "flatness": np.arcsinh(np.maximum(-kurtosis, 0) / 3),
    }


def _nonlinear(steps: Floats, predicted: Floats, shocks: Floats) -> Scores:
    """Fit curves and a varying scale to the shocks, and return the nats gained over Gaussian ones.

    The curves are of the last step and of the linear prediction; one series has its last two steps.
    """
    width, rows = shocks.shape[1:]
    standard, fits = unit_variance(shocks), []
    for blocks in zip(steps[:, 1], steps[:, 2] if width == 1 else predicted, standard, strict=True):
        design = Design([Column("", "continuous", values) for values in np.concatenate(blocks)])
        parents = [[*range(width), width + k] for k in range(width)]
        fits.append(
            [design.score(2 * width + k, own, form=_SCALED) for k, own in enumerate(parents)]
        )
    noise = unit_variance(np.array([[fit.noise for fit in side] for side in fits]))
    gain = np.array([sum(fit.score / rows + GAUSSIAN_ENTROPY for fit in side) for side in fits])
    # A Gaussian line gives both directions the same likelihood, once correlation is counted.
    correlation = _unmixing(standard, 0)[1] - _unmixing(noise, 0)[1]
    return _left("nonlinear", steps[:, 1], noise) | {"scaled": gain + correlation}
