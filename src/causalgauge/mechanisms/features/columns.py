"""The features of one column, as plain arrays that expand any values, seen or not."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from causalgauge.data.kinds import is_nominal
from causalgauge.data.table import Column
from causalgauge.mechanisms.features.levels import LevelMeans
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.basis import Basis, spline_basis
from causalgauge.numerics.transform import Transform, normaliser, standardiser

SPLINE_SIZE = 13
# A category with more levels than this gets random intercepts, and as a target is pooled.
DENSE_LEVELS = 30


class Expansion(Protocol):
    """Centred features of one column, smoothest first."""

    @property
    def roughness(self) -> Floats:
        """Each feature's roughness; a feature's prior variance falls with it."""

    def __call__(self, values: Floats) -> Floats:
        """Return the (features, rows) values."""


@dataclass(frozen=True, eq=False)
class Spline:
    """Orthonormal splines in the transformed values. The first is their straight line."""

    transform: Transform
    basis: Basis

    @classmethod
    def of(cls, values: Floats, transform: Transform, size: int = SPLINE_SIZE) -> "Spline":
        """Return the splines whose knots suit these values."""
        return cls(transform, spline_basis(transform(values), size, evenness=0.5))

    @cached_property
    def roughness(self) -> Floats:
        # The line counts as a little smoother than the first curve.
        unit = max(self.basis.roughness[1], 1e-12) if self.basis.size > 1 else 1.0
        return np.maximum(self.basis.roughness / unit, 0.3)

    def __call__(self, values: Floats) -> Floats:
        return np.ascontiguousarray(self.basis.expand(self.transform(values)).T)


@dataclass(frozen=True, eq=False)
class Indicators:
    """One feature for each level of a category, less that level's share of the rows."""

    levels: Floats
    shares: Floats

    @property
    def roughness(self) -> Floats:
        return np.ones(len(self.levels))

    def __call__(self, values: Floats) -> Floats:
        return np.subtract(values == self.levels[:, None], self.shares[:, None])


@dataclass(frozen=True, eq=False)
class Step:
    """The indicator of values above a threshold, less their share of the rows."""

    threshold: float
    share: float

    @property
    def roughness(self) -> Floats:
        return np.ones(1)

    def __call__(self, values: Floats) -> Floats:
        return (values > self.threshold)[None].astype(float) - self.share


@dataclass(frozen=True, eq=False)
class ColumnFeatures:
    """What both solvers build their terms from.

    `smooth` holds a category's indicators, or splines after a normalising transform. Where that
    transform bends, `given` holds splines in the column's own units too. In a mechanism, a parent
    with random intercepts has its `LevelMeans` in place of indicators.
    """

    smooth: Spline | Indicators | LevelMeans
    given: Spline | None = None

    @classmethod
    def of(cls, column: Column) -> "ColumnFeatures":
        """Return the features that suit the values which the column has, built only once."""
        if column not in _built:
            _built[column] = cls._suiting(column)
        return _built[column]

    @classmethod
    def _suiting(cls, column: Column) -> "ColumnFeatures":
        values = column.values[~np.isnan(column.values)]
        if is_nominal(column) or not len(values):
            levels, counts = np.unique(values, return_counts=True)
            return cls(Indicators(levels, counts / max(len(values), 1)))
        transform = normaliser(values)
        given = None if transform.is_linear else Spline.of(values, standardiser(values))
        return cls(Spline.of(values, transform), given)

    @property
    def ordered(self) -> bool:
        """Whether the column's values have an order."""
        return isinstance(self.smooth, Spline)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest value that was seen; a category's are infinite."""
        if not isinstance(spline := self.given or self.smooth, Spline):
            return -np.inf, np.inf
        line = spline.transform
        low, high = line.origin + (spline.basis.points[[0, -1]] - line.offset) / line.slope
        return float(low), float(high)

    @property
    def random_levels(self) -> int:
        """The number of the column's random intercepts, which is 0 for most columns."""
        return self.smooth.table.shape[1] if isinstance(self.smooth, LevelMeans) else 0


_built = WeakKeyDictionary[Column, ColumnFeatures]()
