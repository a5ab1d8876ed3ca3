"""A target with its parents, on the rows that a mechanism is fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalgauge.data.rows import Selection
from causalgauge.mechanisms.families.family import Family, Response
from causalgauge.mechanisms.features.terms import Inputs
from causalgauge.numerics.arrays import Floats, Ints, fixed_generator

BLOCK_ROWS = 8192
# Equal rows are merged if that leaves at most this share of them.
_WORTH_MERGING = 0.7


@dataclass(frozen=True, eq=False)
class Sample:
    """The target and its parents on some rows. `censored` is as in `Column`.

    With `weights`, each row counts so many times.
    """

    target: Floats
    inputs: Inputs
    censored: Ints | None = None
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: Selection) -> "Sample":
        """Return only these rows."""
        censored = None if self.censored is None else self.censored[rows]
        weights = None if self.weights is None else self.weights[rows]
        return Sample(self.target[rows], self.inputs.take(rows), censored, weights)

    @cached_property
    def cells(self) -> tuple["Sample", Ints | slice]:
        """The rows with equal ones merged, if many are, and the place of each row among those."""
        places, sides = np.zeros(len(self), np.intp), [self.censored] * (self.censored is not None)
        for values in (self.target, *self.inputs.columns.values(), *sides):
            levels, codes = np.unique(np.asarray(values), return_inverse=True)
            if len(levels) > _WORTH_MERGING * len(self):
                return self, slice(None)
            _, first, places = np.unique(places * len(levels) + codes, True, True)
            if len(first) > _WORTH_MERGING * len(self):
                return self, slice(None)
        weights = np.bincount(places, self.weights).astype(float)
        return replace(self.take(first), weights=weights), places

    @property
    def shares(self) -> Floats:
        """Each row's weight, scaled to a mean of 1."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.mean()

    @property
    def typical(self) -> Ints | slice:
        """Rows that are like the population without their weights: each is kept by its chance."""
        if self.weights is None:
            return slice(None)
        bars = fixed_generator().random(len(self)) * np.quantile(self.weights, 0.98)
        return np.flatnonzero(bars <= self.weights)

    def seen_by(self, family: Family) -> Response:
        """Return the target, ready for that family's likelihood."""
        return family.observe(self.target, self.censored)

    def blocks(self, size: int = BLOCK_ROWS) -> Iterator["Sample"]:
        """Yield the rows in order, a block at a time."""
        for start in range(0, len(self), size):
            yield self.take(slice(start, start + size))
