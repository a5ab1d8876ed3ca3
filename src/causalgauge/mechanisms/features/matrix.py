"""Features of a list of columns, computed once and shared by every test and score."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from causalgauge.data.rows import Independent, Rows
from causalgauge.data.table import Column
from causalgauge.mechanisms.features.columns import ColumnFeatures
from causalgauge.mechanisms.features.variable import Variable, describe
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.parallel.threads import thread_map

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Two threads fit 8,000 rows 1.5 times as fast as one, and 3,000 rows more slowly.
_LONG = 5_000
_MOST_IN_GRAM = 4_000


class FeatureMatrix:
    """Columns, named by position, and their features: shape (features, rows), zero where missing.

    Feature 0 is the constant 1. Nothing is computed before it is needed.
    """

    def __init__(
        self, columns: Sequence[Column], rows: Rows | None = None, threads: int = 1
    ) -> None:
        self.threads = threads
        self.columns, self.size = tuple(columns), len(columns[0].values)
        self.rows = Independent(self.size) if rows is None else rows
        self.present = np.array([~np.isnan(column.values) for column in columns])
        self._gappy = frozenset(np.flatnonzero(~self.present.all(axis=1)).tolist())
        # Whether the features have lost their units' means, so that no table of codes applies.
        self.is_centred = False

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def is_long(self) -> bool:
        """Whether work on the columns is mostly in NumPy, where threads run side by side."""
        return self.size >= _LONG

    def each(
        self, task: Callable[[Item], Outcome], items: Sequence[Item], stage: str
    ) -> list[Outcome]:
        """Return the results of independent tasks on the columns, in threads if those are long."""
        return thread_map(task, items, self.threads if self.is_long else 1, stage)

    def expansions(self, column: int) -> ColumnFeatures:
        """Return the functions that make a column's features."""
        return ColumnFeatures.of(self.columns[column])

    @cached_property
    def variables(self) -> list[Variable]:
        """Where each column's features stand, and what it looks like as a target."""
        return self._built[0]

    @cached_property
    def features(self) -> Floats:
        """All features of all columns."""
        return self._built[1]

    @cached_property
    def _built(self) -> tuple[list[Variable], Floats]:
        return self._appended([], np.ones((1, self.size)))

    def described(self, column: int) -> tuple[Variable, Floats]:
        """Return one column's variable and features."""
        return describe(self.columns[column], seed=column)

    def extended(self, columns: Sequence[Column]) -> Self:
        """Return the design with further columns, sharing the features that it has."""
        wider = self._like([*self.columns, *columns], self.rows)
        wider._built = wider._appended(*self._built)
        return wider

    def sampled(self, most: int) -> Self:
        """Return the design on a sample of its rows, with the features that it has."""
        rows = self.rows.sample(most)
        fewer = self._like([column.take(rows) for column in self.columns], self.rows.take(rows))
        fewer._built = [v.take(rows) for v in self.variables], self.features.take(rows, axis=1)
        return fewer

    def _like(self, columns: Sequence[Column], rows: Rows) -> Self:
        twin = object.__new__(type(self))
        FeatureMatrix.__init__(twin, columns, rows, self.threads)
        twin.is_centred = self.is_centred
        return twin

    def _appended(self, known: list[Variable], features: Floats) -> tuple[list[Variable], Floats]:
        variables, blocks, start = list(known), [features], len(features)
        for variable, block in self.each(self.described, range(len(known), len(self)), "preparing"):
            variables.append(variable.placed(start))
            blocks.append(block)
            start += len(block)
        return variables, np.concatenate(blocks)

    def gaps(self, columns: Iterable[int]) -> frozenset[int]:
        """Return those of the columns that have missing cells."""
        return self._gappy.intersection(columns) if self._gappy else self._gappy

    def complete(self, columns: Iterable[int]) -> Ints | slice:
        """Return the rows that have a value in every one of the columns."""
        gaps = self.gaps(columns)
        return np.flatnonzero(self.present[list(gaps)].all(axis=0)) if gaps else slice(None)

    def count(self, rows: Ints | slice) -> int:
        """Return how many rows `complete` chose."""
        return self.size if isinstance(rows, slice) else len(rows)

    def cells(self, columns: Iterable[int], rows: Ints | slice) -> Ints:
        """Return a number for each row's combination of levels of these discrete columns."""
        cells = np.zeros(self.count(rows), np.intp)
        for variable in (self.variables[column] for column in columns):
            cells = renumbered(cells * variable.levels + variable.codes[rows])
        return cells

    def take(self, features: Ints, rows: Ints | slice) -> Floats:
        """Return these features on these rows."""
        chosen = self.features.take(features, axis=0)
        return chosen if isinstance(rows, slice) else chosen.take(rows, axis=1)

    def gram(self, features: Ints, rows: Ints | slice) -> Floats:
        """Return the features' sums of products."""
        if isinstance(rows, slice) and self._whole_gram is not None:
            return self._whole_gram[features[:, None], features]
        chosen = self.take(features, rows)
        return chosen @ chosen.T

    def cross(self, few: Ints, many: Ints) -> Floats:
        """Return the sums of products of a few features with many, over all rows."""
        if self._whole_gram is not None:
            return self._whole_gram[few[:, None], many]
        if 2 * len(many) > len(self.features):
            return (self.features[few] @ self.features.T)[:, many]
        return self.features[few] @ self.features[many].T

    @cached_property
    def squares(self) -> Floats:
        """Each feature's sum of squares."""
        return np.vecdot(self.features, self.features)

    @cached_property
    def _whole_gram(self) -> Floats | None:
        """The sums of products of all features, unless they would outgrow the features."""
        small = len(self.features) <= max(_MOST_IN_GRAM, self.size)
        return self.features @ self.features.T if small else None


def renumbered(codes: Ints) -> Ints:
    """Return the codes without gaps in their numbering, in the same order."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
