"""How the values of an ordered target map to the latent scale, and back."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, roots_hermitenorm

from causalgauge.mechanisms.families.family import Limits, Parameters
from causalgauge.mechanisms.families.latent import LatentResponse, components, latent_values
from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.numerics.basis import Basis, spline_basis
from causalgauge.numerics.transform import Interpolation, Transform

# Stands for an open end of an interval, on a scale where the target has variance 1.
_FAR = 1e6
# An exact value among intervals is an interval this narrow.
_SLIVER = 1e-4
# Noise below this share of the target's spread counts as none, which keeps strengths finite.
_RESOLUTION = 1e-6
_HERMITE_POINTS = 32
_HALVES = np.array([[-0.5], [0.5]])


@dataclass(frozen=True, eq=False)
class Latent:
    """How values of the target become numbers on the latent scale, before the learned warp.

    `view` is a fixed first guess at the warp, and `basis` holds the curves that may be added to
    it. Values in `skipped` belong to another family. With `edges`, the value `levels[k]` is the
    interval from `edges[k]` to `edges[k + 1]`; without, `levels` is a sample of the values, of
    which those in `clipped` stand for all beyond them. `step` is their rounding, which is
    taken as a little noise or, if `stepped`, as an interval around each. `freedom` counts the
    numbers that were taken from the data to place the edges.
    """

    view: Transform | Interpolation
    levels: Floats
    skipped: Floats
    edges: Floats | None = None
    clipped: tuple[float, ...] = ()
    step: float = 0.0
    stepped: bool = False
    basis: Basis | None = None
    freedom: float = 0.0

    def with_basis(self, values: Floats, size: int) -> "Latent":
        """Return the family with curves to bend its scale by, placed by these values."""
        if self.edges is None:
            return replace(self, basis=spline_basis(self.view(values), size, evenness=0.3))
        inner = self.edges[1:-1]
        met = inner[np.minimum(np.searchsorted(self.levels, values), len(inner) - 1)]
        return replace(self, basis=spline_basis(np.append(met, inner), size, evenness=0.3))

    @cached_property
    def warp_slopes(self) -> Floats:
        if self.basis is None:
            return np.zeros((0, 0))
        return _bends(self.basis, self.basis.slopes(self.basis.points[1:])).T

    def covers(self, target: Floats) -> Bools:
        return ~np.isin(target, self.skipped)

    def observe(self, target: Floats, censored: Ints | None = None) -> LatentResponse:
        floor = np.array([_RESOLUTION**2])
        sides: np.ndarray = np.zeros(len(target)) if censored is None else censored
        if self.edges is not None:
            level = np.minimum(np.searchsorted(self.levels, target), len(self.levels) - 1)
            ends = _opened(self.edges[[level, level + 1]], sides)
            return LatentResponse(False, ends, self._curves(ends), np.zeros(1), floor, np.inf)
        viewed, slope = self._viewed(target)
        if self.clipped or self.stepped or censored is not None:
            sides = np.where(sides, sides, self._clipping(target))
            return self._as_narrow_intervals(sides, viewed, slope, floor)
        # The quartiles give the spread, which a few wild values would otherwise set.
        finest = _RESOLUTION * (np.ptp(self.view(np.quantile(self.levels, [0.25, 0.75]))) or 1e-6)
        # With this variance, a value that the parents fix has probability 1 over its step.
        rounding = (self.step * slope) ** 2 / (2 * math.pi) if self.step else np.zeros(1)
        base, curves = np.array([viewed, np.ones_like(viewed)]), np.zeros((2, 0, len(target)))
        if self.basis is not None:
            tables = self.basis.expand(viewed), self.basis.slopes(viewed)
            curves = np.array([_bends(self.basis, table) for table in tables])
        sharpest = -math.log(30 * finest)
        return LatentResponse(True, base, curves, np.log(slope), finest**2 + rounding, sharpest)

    def noise(self, parameters: Parameters, target: Floats) -> Floats:
        marks = self._marks(parameters)
        if self.edges is not None:
            sides = (np.searchsorted(self.levels, target, side) for side in ("left", "right"))
            ends = np.pad(marks, 1, constant_values=(-_FAR, _FAR))[np.array(list(sides))]
        else:
            ends = np.interp(target + self.stepped * self.step * _HALVES, self._grid, marks)
            ends = _opened(ends, self._clipping(target))
        return np.array([components(parameters).normal_score(end) for end in ends])

    def value(self, parameters: Parameters, noise: Floats) -> Floats:
        return self._unwarped(latent_values(parameters, noise), self._marks(parameters))

    def mean(self, parameters: Parameters, limits: Limits) -> Floats:
        """Return the sum over intervals, or Gauss-Hermite quadrature in each component."""
        mixture, marks = components(parameters), self._marks(parameters)
        widths = np.sqrt(mixture.variances)
        if self.edges is not None:
            steps = zip(np.diff(self.levels), marks, strict=True)
            each = self.levels[0] + sum(s * ndtr((mixture.means - m) / widths) for s, m in steps)
        else:
            points, weights = roots_hermitenorm(_HERMITE_POINTS)
            # Past the data a warp may be so flat that a faint tail would make the whole mean.
            ends = (self._unwarped(mixture.means + widths * z, marks) for z in points)
            values = [np.clip(own, *limits) for own in ends]
            each = np.average(values, axis=0, weights=weights)
        return (np.exp(mixture.log_weights) * each).sum(axis=0)

    def extended(self, sides: Iterable[int]) -> "Latent":
        """Return intervals that go on past the lowest value seen (-1) or the highest (1).

        Levels and edges continue at the pace of the outer fifth of those that there are.
        """
        if self.edges is None or len(inner := self.edges[1:-1]) < 2:
            return self
        span = max(len(inner) // 5, 1)
        counts = np.unique(np.geomspace(1, 100 * len(inner), 60).round())
        gap, middles = np.diff(self.levels).min(), (counts + np.append(0, counts[:-1]) + 1) / 2
        levels = self.levels
        for side in sides:
            ends, marks = levels[::side], inner[::side]
            pace = (marks[-1] - marks[-1 - span]) / abs(ends[-2] - ends[-2 - span])
            reach = middles * gap + abs(ends[-1] - ends[-2]) / 2 - gap / 2
            levels = np.append(ends, ends[-1] + side * gap * counts)[::side]
            inner = np.append(marks, marks[-1] + pace * reach)[::side]
        return replace(self, levels=levels, edges=np.concatenate([[-np.inf], inner, [np.inf]]))

    @cached_property
    def _grid(self) -> Floats:
        """Values between which the warp is as good as straight, out to a vast distance."""
        count, span = len(self.levels), np.ptp(self.levels)
        inside = np.interp(np.arange(4 * count - 3) / 4, np.arange(count), self.levels)
        return np.concatenate([[inside[0] - _FAR * span], inside, [inside[-1] + _FAR * span]])

    def _marks(self, parameters: Parameters) -> Floats:
        """Return the inner edges, or else the grid, on the latent scale."""
        marks = self._viewed(self._grid)[0] if self.edges is None else self.edges[1:-1]
        if self.basis is not None:
            marks = marks + parameters["warp"].ravel() @ _bends(
                self.basis, self.basis.expand(marks)
            )
        return np.maximum.accumulate(marks)

    def _unwarped(self, latent: Floats, marks: Floats) -> Floats:
        if self.edges is not None:
            return self.levels[np.searchsorted(marks, latent)]
        values, (low, high) = np.interp(latent, marks, self._grid), self.levels[[0, -1]]
        if self.stepped:
            values = low + self.step * np.round((values - low) / self.step)
        bounds = (end if end in self.clipped else None for end in (low, high))
        return np.clip(values, *bounds) if self.clipped else values

    def _clipping(self, target: Floats) -> np.ndarray:
        """Return -1 for values at a floor, 1 for those at a ceiling, and 0 for the others."""
        return np.where(target > self.levels[0], 1, -1) * np.isin(target, self.clipped)

    def _viewed(self, target: Floats) -> tuple[Floats, Floats]:
        """Return the view and its slope. Past the data it is straight, so it covers the line."""
        inside = np.clip(target, self.levels[0], self.levels[-1])
        slope = self.view.derivative(inside)
        return self.view(inside) + slope * (target - inside), slope

    def _as_narrow_intervals(
        self, sides: np.ndarray, viewed: Floats, slope: Floats, floor: Floats
    ) -> LatentResponse:
        width = np.maximum(self.step * slope, _SLIVER)
        ends = _opened(viewed + _HALVES * width, sides)
        offset = np.where(sides, 0.0, np.log(slope / width))
        sharpest = np.where((sides != 0) | (width > _SLIVER), np.inf, -1.0)
        return LatentResponse(False, ends, self._curves(ends), offset, floor, sharpest)

    def _curves(self, ends: Floats) -> Floats:
        """Return the (ends, curves, rows) values of the basis; an open end does not move."""
        if (basis := self.basis) is None:
            return np.zeros((len(ends), 0, ends.shape[1]))
        return np.array([_bends(basis, basis.expand(end)) * (abs(end) < _FAR) for end in ends])


def _opened(ends: Floats, sides: np.ndarray) -> Floats:
    """Return (2, rows) intervals, open below where `sides` is negative and above where positive."""
    return np.clip(np.where([sides < 0, sides > 0], np.sign(_HALVES) * _FAR, ends), -_FAR, _FAR)


def _bends(basis: Basis, features: Floats) -> Floats:
    """Return the curves without the line, each scaled so that all have the same prior."""
    roughness = np.maximum(basis.roughness[1:], 1e-12)
    return (features[:, 1:] * np.sqrt(roughness[0] / roughness)).T
