"""The family for ordered targets: a mixture of Gaussians behind an increasing warp.

    warp(y) = location + exp(scale) * (shift_c + exp(spread_c) * N),  c drawn by softmax(gate)

Without gate, shift and spread the noise is Gaussian; where they depend on the parents, the
components are experts. A tied, rounded or clipped value is an interval of the warped variable.
"""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from causalgauge.mechanisms.families.classes import LEAST_LOG, log_shares, log_sum_exp, pick
from causalgauge.mechanisms.families.family import SHARP, Derivatives, Parameters, Smoothing
from causalgauge.mechanisms.families.regression import MIXTURE_ROLES, row_gradients
from causalgauge.numerics.arrays import Floats, fixed_generator

_BISECTIONS = 24
_TABLE_SCORES, _CORRECTIONS, _ROUGH = np.linspace(-6, 6, 121), 2, 1e-4
# Far from the data a fitted log scale can reach any size, and its exponential must stay finite.
_MOST_LOG_WIDTH = 50.0
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
# A row of a square root of the curvature: its parts in the log-width and in the two numbers.
_Root: TypeAlias = tuple[Floats | float, Floats | float, Floats | float]


@dataclass(frozen=True, eq=False)
class Components:
    """The log-weights, means and variances of the Gaussians, with components on the first axis."""

    log_weights: Floats | float
    means: Floats
    variances: Floats

    def normal_score(self, latent: Floats) -> Floats:
        """Return the normal quantile of each value's probability, accurate far into both tails."""
        scores = (latent - self.means) / np.sqrt(self.variances)
        if len(scores) == 1:
            return scores[0]
        side = np.where(scores.mean(axis=0) > 0, -1.0, 1.0)
        return side * ndtri_exp(
            np.minimum(log_sum_exp(log_ndtr(side * scores) + self.log_weights), 0)
        )

    def quantile(self, score: Floats) -> Floats:
        """Return the values that have these normal scores, by bisection among the components'."""
        each = self.means + np.sqrt(self.variances) * score
        low, high = each.min(axis=0), each.max(axis=0)
        for _ in range(_BISECTIONS if len(each) > 1 else 0):
            above = self.normal_score(middle := (low + high) / 2) > score
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        return (low + high) / 2


def latent_values(parameters: Parameters, scores: Floats) -> Floats:
    """Return the values on the warped scale that have these normal scores.

    Noise whose shape is the same in all rows is read from a table, and then corrected.
    """
    shape = {role: parameters[role] for role in MIXTURE_ROLES if role in parameters}
    if not shape or any(values.shape[1] > 1 for values in shape.values()):
        return components(parameters).quantile(scores)
    noise = components({"location": np.zeros((1, 1)), "scale": np.zeros((1, 1)), **shape})
    grid = np.unique(noise.means + np.sqrt(noise.variances) * _TABLE_SCORES)
    table = np.maximum.accumulate(noise.normal_score(grid))
    values = first = np.interp(scores, table, grid)
    errors = np.zeros(len(scores))
    for _ in range(_CORRECTIONS):
        errors = noise.normal_score(values) - scores
        values = values + first - np.interp(scores + errors, table, grid)
    if (rough := np.abs(errors) > _ROUGH).any():
        values[rough] = noise.quantile(scores[rough])
    return (parameters["location"] + _unit(parameters) * values)[0]


def component_means(parameters: Parameters) -> Floats:
    """Return where each component is centred on the warped scale."""
    if "shift" not in parameters:
        return parameters["location"]
    return parameters["location"] + _unit(parameters) * parameters["shift"]


def components(parameters: Parameters) -> Components:
    """Return the Gaussians that these parameters describe."""
    log_width = parameters["scale"] + parameters.get("spread", 0.0)
    variances = _width(log_width) ** 2
    log_weights = log_shares(parameters["gate"]) if "gate" in parameters else 0.0
    return Components(log_weights, component_means(parameters), variances)


@dataclass(frozen=True, eq=False)
class LatentResponse:
    """Each row's two numbers before warping, and how the warp's coefficients move them.

    They are the ends of its interval or, if `exact`, its value and the slope there. `offset` takes
    log-densities to the target's own units, and `floor` is a variance that noise always has.
    A log-density on the latent scale above `sharpest` means that the row has no noise.
    """

    exact: bool
    base: Floats
    curves: Floats
    offset: Floats
    floor: Floats
    sharpest: Floats | float

    def warped(self, parameters: Parameters) -> Floats:
        """Return the two numbers after warping, shaped to broadcast against the parameters."""
        warped, warp = self.base, parameters.get("warp")
        if warp is not None and warp.shape[1] == 1:
            warped = warped + warp.ravel() @ self.curves
        elif warp is not None:
            warped = warped + (warp * self.curves).sum(axis=1)
        return _by_row(warped, parameters)

    def log_density(self, parameters: Parameters, smoothing: Smoothing = SHARP) -> Floats:
        mixture = components(parameters)
        variances = self._variances(mixture, parameters, smoothing)
        first, second = self.warped(parameters)
        offset = _by_row(self.offset, parameters)
        if self.exact:
            joint = (first - mixture.means) ** 2 / variances
            joint += np.log(variances) - 2 * mixture.log_weights
            joint *= -0.5
            return log_sum_exp(joint) + (np.log(second) + offset - _LOG_ROOT_TWO_PI)
        widths = np.sqrt(variances)
        masses = _log_mass((first - mixture.means) / widths, (second - mixture.means) / widths)
        return log_sum_exp(masses + mixture.log_weights) + offset

    def slopes(self, parameters: Parameters, smoothing: Smoothing = SHARP) -> Derivatives:
        mixture = components(parameters)
        variances = self._variances(mixture, parameters, smoothing)
        widths, (first, second) = np.sqrt(variances), self.warped(parameters)
        # Each component's derivatives in its mean, its log-width, and the row's two numbers.
        low = (first - mixture.means) / widths
        if self.exact:
            joint = -0.5 * low**2 - np.log(widths)
            by_mean, by_width, firmness = low / widths, low**2 - 1, np.ones_like(low)
            by_first, by_second = -by_mean, 1 / second
            ends: list[_Root] = [(low, 1.0, 0.0), (1.0, 0.0, widths / second)]
            offset = self.offset + np.log(second) - _LOG_ROOT_TWO_PI
        else:
            high = (second - mixture.means) / widths
            joint, offset = _log_mass(low, high), self.offset
            at_low, at_high = (_density_at(end, joint) for end in (low, high))
            by_mean, by_width = (at_low - at_high) / widths, low * at_low - high * at_high
            firmness = np.clip((at_low - at_high) ** 2 - by_width, 0, 1)
            by_first, by_second = -at_low / widths, at_high / widths
            ends = [] if "shift" in parameters else _interval_roots(low, high, at_low, at_high)
        # Smoothing and floor take no part in a change of scale.
        by_width = by_width * (mixture.variances / variances)
        if "shift" in parameters:
            joint = joint + mixture.log_weights
            level = log_sum_exp(joint)
            belief = np.exp(np.maximum(joint - level, LEAST_LOG))
            by_first, by_second = (belief * by_first).sum(0), (belief * by_second).sum(0)
            scores, weights = _mixture_slopes(
                parameters, belief, by_mean, by_width, firmness, variances
            )
            roots: tuple[Parameters, ...] = (scores,)
        else:
            level, scores = joint[0], {"location": by_mean, "scale": by_width}
            weights = {"location": firmness / variances, "scale": 2 * firmness}
            shifting, stretching = (self._root(parameters, widths, *end) for end in ends)
            roots = (
                {
                    "location": np.broadcast_to((ends[0][1] + ends[0][2]) / widths, low.shape),
                    **shifting,
                },
                stretching,
            )
        if "warp" in parameters:
            scores["warp"] = by_first * self.curves[0] + by_second * self.curves[1]
        return Derivatives(level + offset, scores, weights, roots)

    def information(self, slopes: Derivatives, designs: Parameters) -> Floats:
        """Return the Gauss-Newton information for Gaussian noise, else the scores' squares."""
        information, *others = (
            (gradients := row_gradients(root, designs)) @ gradients.T for root in slopes.roots
        )
        for other in others:
            information[-len(other) :, -len(other) :] += other
        return information

    def quantiles(self, parameters: Parameters, uniforms: Floats) -> Floats:
        """Return each row's place in its own distribution, spread at random over its interval."""
        mixture = components(parameters)
        widths = np.sqrt(self._variances(mixture, parameters, SHARP))
        ends = self.warped(parameters)[: 1 if self.exact else 2, None]
        below = (np.exp(mixture.log_weights) * ndtr((ends - mixture.means) / widths)).sum(axis=1)
        return below[0] + uniforms * (below[-1] - below[0])

    def distances(self, parameters: Parameters) -> Floats:
        """Return how far each component's mean lies from the row's value or interval."""
        first, second = self.warped(parameters)
        means = component_means(parameters)
        return np.abs(means - (first if self.exact else np.clip(means, first, second)))

    def noiseless_share(self, log_density: Floats) -> float:
        """Return the share of rows whose density only the floor under the noise keeps finite."""
        return float(np.mean(log_density - self.offset > self.sharpest))

    def residuals(self, parameters: Parameters) -> Floats:
        """Return (warped target - location) / scale, drawn within its interval if it has one."""
        latent, high = self.warped(parameters)
        if not self.exact:
            latent = _draw_within(latent, high, components(parameters))
        return ((latent - parameters["location"]) / _unit(parameters))[0]

    def _variances(
        self, mixture: Components, parameters: Parameters, smoothing: Smoothing
    ) -> Floats:
        variances = mixture.variances + (_by_row(self.floor, parameters) + smoothing.added)
        return variances if smoothing is SHARP else np.maximum(variances, smoothing.least)

    def _root(
        self,
        parameters: Parameters,
        widths: Floats,
        by_scale: Floats | float,
        by_first: Floats | float,
        by_second: Floats | float,
    ) -> Parameters:
        """Return the scale's and the warp's parts in a mix of the two standardised numbers."""
        root = {"scale": np.zeros((1, self.base.shape[1])) + by_scale}
        if "warp" in parameters:
            root["warp"] = -(by_first * self.curves[0] + by_second * self.curves[1]) / widths
        return root


def _unit(parameters: Parameters) -> Floats:
    return _width(parameters["scale"])


def _width(log_width: Floats) -> Floats:
    return np.exp(np.minimum(np.maximum(log_width, -_MOST_LOG_WIDTH), _MOST_LOG_WIDTH))


def _by_row(values: Floats, parameters: Parameters) -> Floats:
    return values[..., None] if parameters["location"].ndim == 3 else values


def _log_mass(low: Floats, high: Floats) -> Floats:
    """Return log(Phi(high) - Phi(low)), taken in the lower tail where it keeps its digits."""
    inner, outer = np.minimum(high, -low), np.minimum(low, -high)
    # An interval too narrow for floats to tell its ends apart keeps a trace of mass.
    top = ndtr(inner)
    mass = np.log(np.maximum(top - ndtr(outer), 1e-16 * top + 1e-300))
    if (far := top < 1e-280).any():
        top = log_ndtr(inner[far])
        mass[far] = top + np.log(np.maximum(-np.expm1(log_ndtr(outer[far]) - top), 1e-16))
    return mass


def _density_at(end: Floats, log_mass: Floats) -> Floats:
    """Return the normal density at one end of an interval, over the interval's mass."""
    # Very far out in a tail the difference of the logarithms is all rounding error.
    exponent = np.minimum(-0.5 * end**2 - _LOG_ROOT_TWO_PI - log_mass, _MOST_LOG_WIDTH / 2)
    return np.exp(np.maximum(exponent, LEAST_LOG))


def _draw_within(low: Floats, high: Floats, mixture: Components) -> Floats:
    """Return a latent value in each interval, as the model would place it."""
    widths = np.sqrt(mixture.variances) + 1e-9
    uniforms = fixed_generator().uniform(1e-6, 1 - 1e-6, (2, len(low)))
    below, above = (ndtr((end - mixture.means) / widths) for end in (low, high))
    draws = mixture.means + widths * ndtri(below + uniforms[0] * (above - below))
    if len(draws) > 1:
        masses = mixture.log_weights + np.log(np.maximum(above - below, 1e-300))
        draws = draws[pick(log_shares(masses), uniforms[1]), np.arange(len(low))]
    # Far out in a tail the quantile overflows, and the near end of the interval is meant.
    return np.clip(np.where(np.isfinite(draws), draws, mixture.means[0]).ravel(), low, high)


def _interval_roots(low: Floats, high: Floats, at_low: Floats, at_high: Floats) -> list[_Root]:
    """Return two roots of the log-mass's curvature in its ends. A shift moves only the first."""
    first = np.sqrt(at_low * np.maximum(at_low - low, 1e-12) + 1e-300)
    cross = -at_low * at_high / first
    second = np.sqrt(np.maximum(at_high * (at_high + high) - cross**2, 0))
    length = np.sqrt((first + cross) ** 2 + second**2) + 1e-300
    cos, sin = (first + cross) / length, second / length
    turned = (cos * first, cos * cross + sin * second), (sin * first, sin * cross - cos * second)
    return [(of_low * low + of_high * high, of_low, of_high) for of_low, of_high in turned]


def _mixture_slopes(
    parameters: Parameters,
    belief: Floats,
    by_mean: Floats,
    by_width: Floats,
    firmness: Floats,
    variances: Floats,
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Return the scores, and the weights that they would have if each row's component were seen."""
    unit, shares = _unit(parameters), np.exp(log_shares(parameters["gate"]))
    by_mean, by_width, firmness = belief * by_mean, belief * by_width, belief * firmness
    scores = {
        "location": by_mean.sum(axis=0, keepdims=True),
        "scale": (by_width + by_mean * unit * parameters["shift"]).sum(axis=0, keepdims=True),
        "gate": belief - shares,
        "shift": by_mean * unit,
        "spread": by_width,
    }
    weights = {
        "location": (firmness / variances).sum(axis=0, keepdims=True),
        "scale": 2 * firmness.sum(axis=0, keepdims=True),
        "gate": np.broadcast_to(shares * (1 - shares), belief.shape),
        "shift": firmness * unit**2 / variances,
        "spread": 2 * firmness,
    }
    return scores, weights
