"""How the values of an ordered target map to the latent scale, and back."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from causalgauge.mechanisms.families.classes import pick
from causalgauge.mechanisms.families.latent import LatentResponse, components
from causalgauge.mechanisms.families.regression import Parameters
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.numerics.basis import Basis, spline_basis
from causalgauge.numerics.transform import Transform

# Stands for an open end of an interval, on a scale where the target has variance 1.
_FAR = 1e6
# An exact value among intervals is an interval this narrow.
_SLIVER = 1e-4
# Noise below this share of the target's spread counts as none, which keeps strengths finite.
_RESOLUTION = 1e-6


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

    view: Transform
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

    def observe(self, target: Floats) -> LatentResponse:
        floor = np.array([_RESOLUTION**2])
        if self.edges is not None:
            level = np.searchsorted(self.levels, target)
            ends = np.clip(self.edges[[level, level + 1]], -_FAR, _FAR)
            return LatentResponse(False, ends, self._curves(ends), np.zeros(1), floor, np.inf)
        viewed, slope = self.view(target), self.view.derivative(target)
        if self.clipped or self.stepped:
            return self._as_narrow_intervals(target, viewed, slope, floor)
        # The quartiles give the spread, which a few wild values would otherwise set.
        finest = _RESOLUTION * np.ptp(self.view(np.quantile(self.levels, [0.25, 0.75])))
        # With this variance, a value that the parents fix has probability 1 over its step.
        rounding = (self.step * slope) ** 2 / (2 * math.pi) if self.step else np.zeros(1)
        base, curves = np.array([viewed, np.ones_like(viewed)]), np.zeros((2, 0, len(target)))
        if self.basis is not None:
            tables = self.basis.expand(viewed), self.basis.slopes(viewed)
            curves = np.array([_bends(self.basis, table) for table in tables])
        sharpest = -math.log(30 * finest)
        return LatentResponse(True, base, curves, np.log(slope), finest**2 + rounding, sharpest)

    def draw(self, parameters: Parameters, uniforms: Floats) -> Floats:
        mixture = components(parameters)
        latent = mixture.means + np.sqrt(mixture.variances) * ndtri(uniforms[1])
        chosen = pick(np.atleast_2d(mixture.log_weights), uniforms[0])
        latent = latent[chosen, np.arange(latent.shape[1])]
        marks = self.view(self.levels) if self.edges is None else self.edges[1:-1]
        if "warp" in parameters:
            marks = marks + parameters["warp"].ravel() @ self._curves(marks[None])[0]
        marks = np.maximum.accumulate(marks)
        if self.edges is None:
            return np.interp(latent, marks, self.levels)
        return self.levels[np.searchsorted(marks, latent)]

    def _as_narrow_intervals(
        self, target: Floats, viewed: Floats, slope: Floats, floor: Floats
    ) -> LatentResponse:
        width = np.maximum(self.step * slope, _SLIVER)
        ends = viewed + np.array([[-0.5], [0.5]]) * width
        censored = np.isin(target, self.clipped)
        ends[0, censored & (target == self.levels[0])] = -_FAR
        ends[1, censored & (target == self.levels[-1])] = _FAR
        offset = np.where(censored, 0.0, np.log(slope / width))
        sharpest = np.where(censored | (width > _SLIVER), np.inf, -1.0)
        return LatentResponse(False, ends, self._curves(ends), offset, floor, sharpest)

    def _curves(self, ends: Floats) -> Floats:
        """Return the (ends, curves, rows) values of the basis; an open end does not move."""
        if (basis := self.basis) is None:
            return np.zeros((len(ends), 0, ends.shape[1]))
        return np.array([_bends(basis, basis.expand(end)) * (abs(end) < _FAR) for end in ends])


def _bends(basis: Basis, features: Floats) -> Floats:
    """Return the curves without the line, each scaled so that all have the same prior."""
    roughness = np.maximum(basis.roughness[1:], 1e-12)
    return (features[:, 1:] * np.sqrt(roughness[0] / roughness)).T
