"""Two scalar variables in a form that their order, units and the order of rows do not change."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from causalgauge.data.kinds import is_nominal
from causalgauge.data.table import Column
from causalgauge.mechanisms.design import Design
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.basis import normal_scores
from causalgauge.pairwise.variables import level_codes

# Each measure has two values: with one variable as the cause, and with the other.
Scores: TypeAlias = dict[str, Floats]

# Longer pairs are scored in blocks of this size, the largest that the vote was trained on.
BLOCK_ROWS = 2000
# Moments that differ by less than this differ by rounding alone.
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Pair:
    """Two variables as (2, rows) arrays, with rows in random order.

    `sign` is 1 if x comes first, -1 if y does, and 0 if exchanging them changes nothing. `jitter`
    is uniform on (-1/2, 1/2) and breaks ties. `nominal` says which variables are categories,
    and `rows` where each row came from. `given` holds other causes, in the same order of rows.
    """

    values: Floats
    jitter: Floats
    rows: Ints
    nominal: tuple[bool, ...]
    sign: int
    given: tuple[Column, ...] = ()

    def __len__(self) -> int:
        return self.values.shape[1]

    def blocks(self, most_rows: int) -> list["Pair"]:
        """Return the rows in equal random blocks of bounded size."""
        count = -(-len(self) // most_rows)
        if count == 1:
            return [self]
        return [
            replace(
                self,
                values=unit_variance(self.values[:, first::count]),
                jitter=self.jitter[:, first::count],
                rows=self.rows[first::count],
                given=tuple(column.take(slice(first, None, count)) for column in self.given),
            )
            for first in range(count)
        ]

    def averaged(self, measure: Callable[["Pair"], Scores]) -> Scores:
        """Return measures averaged over blocks of rows, with x's direction first."""
        each = [measure(block) for block in self.blocks(BLOCK_ROWS)]
        means = np.add.reduce([np.concatenate(list(block.values())) for block in each])
        means = means.reshape(-1, 2) / len(each)
        oriented = {1: means, -1: means[:, ::-1], 0: (means + means[:, ::-1]) / 2}[self.sign]
        return dict(zip(each[0], oriented, strict=True))

    @cached_property
    def ties(self) -> list[tuple[Floats, Ints, Ints]]:
        """Each variable's distinct values, each row's position among them, and their counts."""
        return [_ties(row) for row in self.values]

    @cached_property
    def untied(self) -> Floats:
        """The values, each tie spread evenly over the gap to its nearest neighbour.

        Differential entropies of these stand for the probabilities of rounded values.
        """
        if all(len(counts) == len(self) for _, _, counts in self.ties):
            return self.values
        widths = []
        for distinct, position, counts in self.ties:
            gaps = np.diff(distinct) if len(distinct) > 1 else np.ones(1)
            nearest = np.minimum(np.append(gaps, gaps[-1]), np.append(gaps[0], gaps))
            widths.append((nearest * (counts > 1))[position])
        return unit_variance(self.values + np.array(widths) * self.jitter)

    @cached_property
    def design(self) -> tuple[Design, list[int]]:
        """The untied pair and then the given columns, and where each variable stands as a cause.

        An effect needs a density, but a cause is best left with its ties.
        """
        columns = [*(Column("", "continuous", values) for values in self.untied), *self.given]
        causes = [0, 1]
        for side, (distinct, position, _) in enumerate(self.ties):
            if 1 < len(distinct) < len(self) / 2:
                causes[side] = len(columns)
                columns.append(
                    Column("", "category", position.astype(float))
                    if self.nominal[side]
                    else Column("", "continuous", self.values[side])
                )
        return Design(columns), causes

    @cached_property
    def ranks(self) -> Ints:
        """Each untied value's place in increasing order, from 0."""
        ranks = np.empty(self.values.shape, dtype=np.intp)
        for own, values in zip(ranks, self.untied, strict=True):
            own[values.argsort()] = np.arange(len(self))
        return ranks


def as_pair(x: Column, y: Column, seed: int = 0, given: tuple[Column, ...] = ()) -> Pair:
    """Return two complete columns standardised, skewed to the right and in a fixed order."""
    values = unit_variance(np.array([_numbers(x, y), _numbers(y, x)]))
    values *= _orientation(values)[:, None]
    sign = _precedence(values)
    order = slice(None, None, -1 if sign < 0 else 1)
    values = values[order]
    rng = np.random.default_rng(seed)
    rows = values[1].argsort()
    if not np.diff(values[1, rows]).all():
        rows = np.lexsort([*(column.values for column in given), *values])
    rows = rows[rng.permutation(len(rows))]
    nominal = tuple(map(is_nominal, [x, y][order]))
    jitter, given = rng.random(values.shape) - 0.5, tuple(column.take(rows) for column in given)
    return Pair(values.take(rows, axis=1), jitter, rows, nominal, sign, given)


def _ties(values: Floats) -> tuple[Floats, Ints, Ints]:
    """Return what `np.unique` does with positions and counts, in half its time."""
    order = values.argsort()
    ordered = values[order]
    first = np.ones(len(values) + 1, dtype=bool)
    # Values that differ only in their last digits cannot be pulled apart by a jitter.
    first[1:-1] = np.diff(ordered) > 1e-11
    (starts,) = first.nonzero()
    position = np.empty_like(order)
    position[order] = first[:-1].cumsum() - 1
    return ordered[starts[:-1]], position, starts[1:] - starts[:-1]


def unit_variance(rows: Floats) -> Floats:
    """Return each row with mean 0 and variance 1, or 0 if it is constant."""
    count = rows.shape[-1]
    centred = rows - rows.sum(axis=-1, keepdims=True) / count
    spread = np.sqrt(np.vecdot(centred, centred) / count)[..., None]
    return centred * (1 / np.where(spread > 0, spread, np.inf))


def _numbers(column: Column, other: Column) -> Floats:
    """Return the values; a category's levels are numbered in the order that follows `other`."""
    if not is_nominal(column):
        return column.values
    codes = level_codes(column.values)
    counts = np.bincount(codes)
    if other.kind == "category":
        # The first axis of a correspondence analysis.
        table = cross_table(codes, level_codes(other.values))
        expected = np.outer(counts, table.sum(axis=0)) / len(codes)
        places = np.linalg.svd((table - expected) / np.sqrt(expected))[0][:, 0] / np.sqrt(counts)
    else:
        places = np.bincount(codes, normal_scores(other.values)) / counts
    return np.argsort(np.argsort(places.round(9), kind="stable"))[codes].astype(float)


def cross_table(first: Ints, second: Ints) -> Floats:
    """Return the count of rows with each combination of two codes."""
    shape = (first.max() + 1, second.max() + 1)
    counts = np.bincount(first * shape[1] + second, minlength=np.prod(shape))
    return counts.reshape(shape).astype(float)


def _orientation(values: Floats) -> Floats:
    """Return the sign of each variable's first third-order moment that is not zero."""
    squares = values * values
    skew = (squares * values).mean(axis=1)
    leaning = (squares[::-1] * values).mean(axis=1)
    moments = np.array([skew, leaning, skew[::-1] * (values[0] * values[1]).mean(), [1.0, 1.0]])
    return np.sign(moments[(np.abs(moments) > _ROUNDING).argmax(axis=0), [0, 1]])


def _precedence(values: Floats) -> int:
    """Return 1 or -1 by content alone, such that exchanging the variables changes the sign."""
    differences = np.diff(np.abs(values).mean(axis=1))
    if abs(differences[0]) <= _ROUNDING:
        swapped = values[::-1]
        differences = (values[:, np.lexsort(values)] - swapped[:, np.lexsort(swapped)]).ravel()
    clear = differences[np.abs(differences) > _ROUNDING]
    return int(np.sign(clear[0])) if clear.size else 0
