"""Measures of how well each form of the conditional model describes a pair, either way."""

import math
from itertools import pairwise

import numpy as np

from causalgauge.data.table import Column
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.form import Form
from causalgauge.mechanisms.quick.location_scale import Fit
from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.measures.information import (
    GAUSSIAN_ENTROPY,
    dependence,
    entropy,
    rank_features,
)
from causalgauge.pairwise.measures.shape_scores import marginal_scores
from causalgauge.pairwise.pair import Pair, Scores, unit_variance

ADDITIVE = Form(products=False, scale=False, warp=False)
FORMS = {
    "additive": ADDITIVE,
    "scaled": Form(warp=False),
    "warped": Form(scale=False),
    "linear": Form(curves=False, products=False, scale=False, warp=False),
}
_BINS = 12
# A curve has missed a pattern if neighbouring residuals agree by this many standard errors.
_MISSED = 5.0
_PIECES = 3


def fit_scores(pair: Pair) -> Scores:
    """Fit g(y) = f(x, Z) + s(x, Z) e in each form, and describe what is explained and what is left.

    A form explains the nats a row by which it beats the best model of y on Z alone. That is the
    conditional mutual information of x and y less that of x and e, so the true one explains most.
    """
    design, causes = pair.design
    rows, given = len(pair), list(range(2, 2 + len(pair.given)))
    bare = [design.score(effect, given) for effect in (1, 0)]
    fits = [_fits(design, causes[side], side, given) for side in (0, 1)]
    gains = np.array([[fit.score for fit in side] for side in fits]) - [[b.score] for b in bare]
    noise = np.array([[fit.noise for fit in side] for side in fits])
    # What Z leaves of each variable stands for its own distribution.
    own = pair.untied
    if given:
        own = unit_variance(np.array([design.score(k, given, form=ADDITIVE).noise for k in (0, 1)]))
    inputs = [rank_features(values) for values in pair.untied]
    spread = np.log(noise.std(axis=-1) + 1e-6)
    entropies = entropy(np.sort(noise, axis=-1))
    shapes = np.arcsinh(10 * (GAUSSIAN_ENTROPY + spread - entropies).clip(-0.1))
    found = marginal_scores(pair, own) | _profile_scores(pair, noise[:, 0], noise[:, 1])
    for place, name in enumerate(FORMS):
        found[f"explained_{name}"] = gains[:, place] / rows
        if name != "linear":
            found[f"smooth_{name}"] = np.array(
                [dependence(inputs[side], rank_features(noise[side, place])) for side in (0, 1)]
            )
        found[f"shape_{name}"] = shapes[:, place]
    return found | {
        "spacings": entropy(np.sort(own[::-1], axis=-1)) - entropies[:, 0],
        "error": spread[:, 0],
        "error_of_range": spread[:, 0] - np.log(np.ptp(own[::-1], axis=1)),
        "curvature": np.log(np.abs(spread[:, 3] - spread[:, 0]) + 1e-3),
        "noise_skew": np.arcsinh(
            (unit_variance(noise[:, 1]) ** 2 * unit_variance(noise[:, 1])).mean(axis=1)
        ),
        "freedom": np.log1p([side[0].cost for side in fits]),
    }


def _fits(design: Design, cause: int, side: int, given: list[int]) -> list[Fit]:
    """Return each form's fit of the other side. A pattern too fine for one curve gets several."""
    effect, parents, values = 1 - side, [cause, *given], design.columns[side].values
    additive = design.score(effect, parents, form=ADDITIVE)
    ranks = rank_features(np.asarray(additive.noise))[0][values.argsort()]
    if cause == side and ranks[1:] @ ranks[:-1] > _MISSED * math.sqrt(len(ranks)):
        edges = np.quantile(values, np.linspace(0, 1, _PIECES + 1))
        pieces = [Column("", "continuous", values.clip(*ends)) for ends in pairwise(edges)]
        finer = Design([*design.columns, *pieces])
        more = [*parents, *range(len(design), len(finer))]
        if (fit := finer.score(effect, more, form=ADDITIVE)).score > additive.score:
            forms = list(FORMS.values())[1:]
            return [
                fit,
                *(finer.score(effect, more if f.curves else parents, form=f) for f in forms),
            ]
    return [additive, *(design.score(effect, parents, form=f) for f in list(FORMS.values())[1:])]


def _profile_scores(pair: Pair, residuals: Floats, noise: Floats) -> Scores:
    """Relate the fit's slope, scale and skew to the input's density, over equally full bins.

    A mechanism knows nothing of its cause's distribution, but a fit from effect to cause bends
    wherever the effect's density does.
    """
    bins = min(_BINS, len(pair) // 4 + 1)
    member = (pair.ranks * bins // len(pair) + [[0], [bins]]).ravel()
    bounded, counts = np.tanh(unit_variance(noise) / 2), np.bincount(member)
    parts = pair.untied, pair.untied[::-1] - residuals, np.abs(residuals), bounded**2 * bounded
    place, level, size, skew = (
        (np.bincount(member, part.ravel()) / counts).reshape(2, bins) for part in parts
    )
    sparsity, rises, scale = np.log(np.diff(place) + 1e-3), np.diff(level), np.log(size + 1e-4)
    sizes = np.abs(rises) + 0.05 * np.abs(rises).mean(axis=1, keepdims=True) + 1e-4
    curves = np.stack([sparsity, np.log(sizes) - sparsity, (scale[:, 1:] + scale[:, :-1]) / 2], 1)
    curves -= curves.mean(axis=-1, keepdims=True)
    together = np.arcsinh(10 * curves @ curves.swapaxes(1, 2) / (bins - 1))
    ends, trend = (curves[..., 0] + curves[..., -1]) / 2, unit_variance(level)
    return {
        "slope_with_density": np.abs(together[:, 0, 1]),
        "scale_with_density": np.abs(together[:, 0, 2]),
        "slope_with_sparsity": together[:, 0, 1],
        "scale_with_sparsity": together[:, 0, 2],
        "scale_with_slope": together[:, 1, 2],
        "slope_spread": together[:, 1, 1],
        "scale_spread": np.log(scale.std(axis=1) + 0.05),
        "scale_with_mean": np.arcsinh(4 * (scale * trend).mean(axis=1)),
        "end_slope": ends[:, 1],
        "end_scale": np.arcsinh(3 * ends[:, 2]),
        "turning": np.sqrt(1 - np.abs(rises.sum(axis=1)) / sizes.sum(axis=1)),
        "skew_with_mean": np.arcsinh(100 * (skew * trend).mean(axis=1)),
    }
