"""A smooth increasing map that takes the skew and the long tails out of a column."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from causalgauge.numerics.arrays import Floats

_ORDER_STATISTICS = 200
_MOST_BENDS = 4
# Squared correlations with normal or uniform quantiles: tame as it is, and straight enough.
_TAME, _STRAIGHT = 0.97, 0.997


@dataclass(frozen=True, eq=False)
class Transform:
    """The map offset + slope * x + sum of weight * bend((x - centre) / width), x less `origin`.

    A bend is asinh, which is a logarithm away from its centre, or arctan where `bounded`.
    """

    origin: float
    offset: float
    slope: float
    weights: Floats
    centres: Floats
    widths: Floats
    bounded: Floats

    @property
    def is_linear(self) -> bool:
        """Whether the map only standardises."""
        return not len(self.weights)

    def __call__(self, values: Floats) -> Floats:
        shifted = values - self.origin
        if self.is_linear:
            return self.offset + self.slope * shifted
        bends = _bends(shifted, self.centres, self.widths, self.bounded)
        return self.offset + self.slope * shifted + self.weights @ bends

    def derivative(self, values: Floats) -> Floats:
        """Return the map's slope at these values."""
        reach = (values - self.origin - self.centres[:, None]) / self.widths[:, None]
        slopes = (1 + reach**2) ** -(0.5 + 0.5 * self.bounded[:, None])
        return self.slope + (self.weights / self.widths) @ slopes


@dataclass(frozen=True, eq=False)
class Interpolation:
    """The increasing broken line through these points."""

    points: Floats
    heights: Floats
    is_linear: bool = False

    def __call__(self, values: Floats) -> Floats:
        return np.interp(values, self.points, self.heights)

    def derivative(self, values: Floats) -> Floats:
        """Return the map's slope at these values."""
        piece = np.searchsorted(self.points[1:-1], values)
        return (np.diff(self.heights) / np.diff(self.points))[piece]


def standardiser(values: Floats) -> Transform:
    """Return the linear map to mean 0 and variance 1."""
    none = np.zeros(0)
    return Transform(values.mean(), 0.0, 1 / (values.std() or 1.0), none, none, none, none)


def normaliser(values: Floats) -> Transform:
    """Return a map under which the values are roughly standard normal, whatever their units.

    Ranks would do that too, but they add noise of order 1 / sqrt(n), which hides a sharp
    mechanism. This is a sum of a few smooth bends, chosen greedily to match the normal quantiles.
    """
    ordered = np.sort(values)
    origin = ordered[len(ordered) // 2]
    picks = np.linspace(0, len(ordered) - 1, min(len(ordered), _ORDER_STATISTICS)).round()
    sample = ordered[picks.astype(int)]
    ranks = np.searchsorted(sample, sample) + np.searchsorted(sample, sample, side="right")
    shares, sample = ranks / (2 * len(sample)), sample - origin
    if len(np.unique(sample)) < 3:
        return standardiser(values)
    if max(np.corrcoef(sample, even)[0, 1] for even in (shares, ndtri(shares))) ** 2 > _TAME:
        return standardiser(values)
    shapes = _bend_shapes(sample)
    atoms = np.vstack([sample, _bends(sample, *shapes)])
    weights = _pursue(atoms, ndtri(shares))
    used = weights[1:] > 0
    offset = -(weights @ atoms).mean()
    return Transform(origin, offset, weights[0], weights[1:][used], *shapes[:, used])


def _bends(values: Floats, centres: Floats, widths: Floats, bounded: Floats) -> Floats:
    reach = (values - centres[:, None]) / widths[:, None]
    flat = bounded > 0
    reach[flat], reach[~flat] = np.arctan(reach[flat]), np.arcsinh(reach[~flat])
    return reach


def _bend_shapes(sample: Floats) -> Floats:
    """Return the centres, widths and boundedness of the bends to choose among, as three rows."""
    distinct = np.unique(sample)
    span, gaps = np.ptp(distinct), np.diff(distinct)
    # A narrow asinh centred just outside the data is a shifted logarithm on them.
    distances = np.geomspace(np.maximum(gaps[[0, -1]] / 4, span * 1e-30), span, 20, axis=1)
    outside = distinct[[0, -1], None] + np.array([[-1], [1]]) * distances
    shares = np.add.outer([-0.03, 0, 0.03], [0.1, 0.3, 0.5, 0.7, 0.9])
    lower, centres, upper = np.quantile(distinct, shares)
    widths = np.geomspace(upper - lower, span, 8, axis=1)
    logs = outside.ravel(), distances.ravel() / 100, np.zeros(outside.size)
    inner = centres.repeat(16), widths.repeat(2), np.tile([0.0, 1.0], widths.size)
    return np.hstack([logs, inner])


def _pursue(atoms: Floats, goal: Floats) -> Floats:
    """Return non-negative weights of a few atoms whose sum matches the goal up to a constant."""
    atoms, goal = atoms - atoms.mean(axis=1, keepdims=True), goal - goal.mean()
    lengths = np.linalg.norm(atoms, axis=1)
    atoms = atoms / lengths[:, None]
    chosen: list[int] = []
    weights, fresh, left = np.zeros(len(atoms)), atoms, goal
    # A small sample of a normal variable is itself about this far from its quantiles.
    enough = max(1 - _STRAIGHT, 1 / len(goal)) * (goal @ goal)
    while len(chosen) < _MOST_BENDS and left @ left > enough:
        gains = fresh @ left / np.sqrt((fresh**2).sum(axis=1) + 1e-9)
        ranked = np.argsort(-gains.round(9), kind="stable")[:20]
        for atom in ranked[gains[ranked] ** 2 > 0.1 * (left @ left)]:
            trial = np.linalg.lstsq(atoms[[*chosen, atom]].T, goal)[0]
            if trial.min() > 0:
                break
        else:
            break
        chosen.append(atom)
        weights[chosen] = trial
        left = goal - weights @ atoms
        axis = fresh[atom] / np.linalg.norm(fresh[atom])
        fresh = fresh - np.outer(fresh @ axis, axis)
    return weights / lengths
