"""How well a regression predicts rows that it has not seen, and what it leaves unexplained."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtr, ndtri

from causalgauge.data.rows import Independent
from causalgauge.mechanisms.dependence import residual_dependence
from causalgauge.mechanisms.families.latent import LatentResponse
from causalgauge.mechanisms.families.mixture import COMPONENT_PENALTY
from causalgauge.mechanisms.full.stepwise import Stepwise
from causalgauge.numerics.arrays import Floats, fixed_generator
from causalgauge.numerics.basis import normal_scores

_LEVEL = 1e-3
# Residuals this small beside the target, which neighbours explain by this many nats, are no noise.
_TINY_NOISE, _MOSTLY_ERROR = 0.01, 0.3
_LEAST_VARIANCE = 0.01
_COSINES, _FEATURES = 6, 4
_NEIGHBOURS, _ROWS_FOR_NEIGHBOURS = 6, 2000
# One row that the others cannot predict, such as a lone level, must not decide between models.
_MOST_SURPRISE = 10.0


@dataclass(frozen=True)
class LackOfFit:
    """Nats per row that held-out residuals show to be missing; 0 where chance explains them.

    `mean` is in the centre of the distribution, `shape` in how its form changes with the parents,
    and `noise` in the form that all rows share.
    """

    mean: float = 0.0
    shape: float = 0.0
    noise: float = 0.0

    @property
    def missed(self) -> float:
        """The nats per row that the parents are seen to explain beyond the model."""
        return self.mean + self.shape


def loo_elpd(stage: Stepwise) -> float:
    """Return the leave-one-out log-likelihood, less a margin for having chosen the terms."""
    fitted = stage.response.log_density(stage.parameters)
    with np.errstate(all="ignore"):
        held_out = stage.response.log_density(stage.held_out)
    margin = stage.freedom / 2 + stage.regression.family.freedom
    weights = 1.0 if stage.sample.weights is None else stage.sample.weights
    return (weights * np.fmax(held_out, fitted - _MOST_SURPRISE)).sum() - margin


def lack_of_fit(stage: Stepwise) -> LackOfFit:
    """Test whether each row's held-out quantile is uniform, whatever its parents."""
    if stage.is_noiseless:
        return LackOfFit()
    found = _tested(stage)
    if isinstance(stage.response, LatentResponse) and stage.response.exact:
        return found
    # Probabilities cannot pass 1, however regular the little that is left may be.
    offset = stage.response.offset if isinstance(stage.response, LatentResponse) else 0.0
    left = -float(np.mean(stage.response.log_density(stage.parameters) - offset))
    return LackOfFit(min(found.mean, left), min(found.shape, left), min(found.noise, left))


def total_lack_of_fit(parts: Sequence[tuple[Stepwise, LackOfFit]]) -> LackOfFit:
    """Return the lack of fit of a mechanism whose last part holds its noise."""
    stage, last = parts[-1]
    components = len(stage.predictors["gate"].centre) if "gate" in stage.predictors else 1
    # Noise that took many Gaussians is not a mixture of them, and more would still gain.
    untaken = COMPONENT_PENALTY * max(components - 2, 0) / len(stage.sample)
    mean, shape = np.sum([(lack.mean, lack.shape) for _, lack in parts], axis=0)
    return LackOfFit(float(mean), float(shape), last.noise + untaken)


def _tested(stage: Stepwise) -> LackOfFit:
    inputs, rows = stage.sample.inputs, stage.sample.typical
    features = [block[:, rows] for block in inputs.smooth(stage.candidates.parents, _FEATURES)]
    places = np.vstack(
        [
            f[:1] if p.ordered else 2 * f
            for p, f in zip(stage.candidates.parents, features, strict=True)
        ]
    )
    # Curves of the prediction itself show a bend that the parents make only together.
    predicted = stage.of_terms(stage.leading)[0, rows]
    bends = _cosines(ndtr(normal_scores(predicted.round(9))), _COSINES)
    if not isinstance(stage.response, LatentResponse):
        with np.errstate(all="ignore"):
            residuals = stage.response.slopes(stage.held_out).scores["logit"][:, rows]
        widths = np.sqrt(stage.slopes.weights["logit"][:1, rows] + _LEAST_VARIANCE)
        bent = _explained(residuals[:1] / widths, bends * widths)
        return LackOfFit(max(_shared_with_neighbours(places, residuals), bent))
    with np.errstate(all="ignore"):
        uniforms = fixed_generator().random(2 * inputs.size)[inputs.size :]
        quantiles = stage.response.quantiles(stage.held_out, uniforms)[rows]
    quantiles = np.clip(np.nan_to_num(quantiles, nan=0.5), 1e-4, 1 - 1e-4)
    normal, forms = ndtri(quantiles)[None], _cosines(quantiles, _COSINES)
    mean = max(_shared_with_neighbours(places, normal), _explained(normal, bends))
    shapes = [_explained(forms, block, len(features)) for block in features]
    return LackOfFit(mean, max(sum(shapes), _explained(forms, bends)), _unevenness(quantiles))


def is_noise_free(stage: Stepwise) -> bool:
    """Return whether the residuals are only rounding, or a spline's tiny error on a fixed curve."""
    if not isinstance(stage.response, LatentResponse) or not stage.response.exact:
        return stage.is_noiseless
    tiny = np.exp(stage.parameters["scale"].mean()) < _TINY_NOISE
    return stage.is_noiseless or bool(tiny and lack_of_fit(stage).mean > _MOSTLY_ERROR)


def _cosines(shares: Floats, count: int) -> Floats:
    return np.sqrt(2) * np.cos(np.pi * np.arange(1, count + 1)[:, None] * shares)


def _explained(residuals: Floats, features: Floats, tests: int = 1) -> float:
    """Return the nats per row that regressing residuals on features gains beyond chance."""
    left, right = (block - block.mean(axis=1, keepdims=True) for block in (residuals, features))
    found = residual_dependence(left, right, Independent(residuals.shape[1]), robust=False)
    return found.nats if found.p_value * tests < _LEVEL else 0.0


def _shared_with_neighbours(places: Floats, residuals: Floats) -> float:
    """Return the nats per row that the residuals of the nearest rows would add."""
    places, residuals = places[:, :_ROWS_FOR_NEIGHBOURS].T, residuals[:, :_ROWS_FOR_NEIGHBOURS]
    rows = len(places)
    # Rows with equal parents would otherwise all pick the same few neighbours.
    places = places + 1e-6 * fixed_generator().random(places.shape)
    nearest = KDTree(places).query(places, min(_NEIGHBOURS + 1, rows), eps=0.5)[1][:, 1:]
    residuals = residuals - residuals.mean(axis=1, keepdims=True)
    around = residuals[:, nearest].mean(axis=2)
    products = (residuals * around).sum(axis=0)
    # Neighbours are mostly mutual, so each product is counted twice.
    if ndtr(-products.sum() / np.sqrt(2 * products @ products + 1e-300)) > _LEVEL:
        return 0.0
    explained = products.sum() ** 2 / ((residuals**2).sum() * (around**2).sum())
    return float(-0.5 * np.log(max(1 - explained, 1e-6)))


def _unevenness(quantiles: Floats) -> float:
    """Return the divergence of the quantiles from uniform, in bins that narrow toward the ends."""
    rows = len(quantiles)
    edges = (1 - np.cos(np.linspace(0, np.pi, int(rows**0.4) + 2))) / 2
    counts = np.histogram(quantiles, edges)[0]
    divergence = counts @ np.log(np.maximum(counts, 1) / (rows * np.diff(edges)))
    return max(divergence - len(counts) / 2 - np.sqrt(len(counts) / 2), 0.0) / rows
