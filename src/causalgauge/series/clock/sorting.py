"""The order that sorting, stacking or an experimental design gave a table, and what is left."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.numerics.basis import normal_scores, standardised

# Columns are taken as cubics in a sort key over this many rows at a time.
_WINDOW = 32
_LONGEST_DESIGN = 400
# A column that is sorted in batches takes this many steps for each fall, which undoes as many.
_SHORTEST_RUN = 6
# The correlation between the sizes of their steps from which a column is a curve in the key.
_WITH_KEY = 0.1


@dataclass(frozen=True, eq=False)
class Layout:
    """How the rows were arranged.

    `keys` are the positions of the columns that did it. `block` numbers the runs of rows in which
    the tied keys are constant, `slope` is the key without ties that is sorted within them, and
    `design` numbers the combinations of the keys that repeat in a fixed pattern.
    """

    keys: list[int]
    block: Ints
    slope: Floats | None
    design: Ints | None

    @cached_property
    def segment(self) -> Ints:
        """The runs of rows within which the keys' effect is taken as constant or cubic."""
        if self.slope is None:
            return self.block
        starts = np.diff(self.block, prepend=-1) > 0
        sizes = np.bincount(self.block)[self.block]
        place = np.arange(len(starts)) - np.flatnonzero(starts)[self.block]
        window = place * np.maximum(sizes // _WINDOW, 1) // sizes
        return np.cumsum(starts | (np.diff(window, prepend=0) != 0)) - 1

    @cached_property
    def curves(self) -> list[Floats]:
        """Functions of the sorted key that are orthonormal within each segment."""
        if self.slope is None:
            return []
        curves = [np.ones(len(self.slope))]
        key = self.slope - _means(self.slope, self.segment)
        for _ in range(3):
            raw = key * curves[-1]
            curve = raw - sum(c * _means(c * raw, self.segment) for c in curves)
            size = _means(curve**2, self.segment)
            curves.append(curve / np.sqrt(np.where(size > 1e-12 * raw**2, size, np.inf)))
        return curves[1:]

    def remainder(self, values: Floats) -> Floats:
        """Return a column less what the arrangement explains: zeros, if that is all of it."""
        rest = values - _means(values, self.segment)
        if self.design is not None:
            rest -= _means(rest, self.design)
        for curve in self.curves:
            rest -= curve * _means(curve * rest, self.segment)
        exact = np.abs(rest).max() <= 1e-9 * np.ptp(values)
        return np.zeros_like(rest) if exact else rest

    def follows_key(self, values: Floats) -> bool:
        """Return whether a column moves further where the key does, as a tight curve in it would.

        A cubic cannot follow every such curve, and what it left would pass for a series.
        """
        if self.slope is None:
            return False
        inside = np.diff(self.block) == 0
        steps = np.abs(np.diff([self.slope, values]))[:, inside]
        first, second = (standardised(normal_scores(side)) for side in steps)
        return bool(np.mean(first * second) > max(_WITH_KEY, 2 / np.sqrt(len(first))))


def find_layout(columns: list[Floats], block: Ints) -> Layout:
    """Return the keys that arrange these columns, within blocks that are already known."""
    keys: list[int] = []
    slope = None
    while slope is None:
        inside = np.diff(block) == 0
        free = [k for k in range(len(columns)) if k not in keys]
        found = [k for k in free if _is_key(columns[k], block, inside)]
        if not found:
            break
        key = min(found, key=lambda k: np.count_nonzero(np.diff(columns[k])))
        keys.append(key)
        changes = np.diff(columns[key]) != 0
        if changes[inside].mean() > 0.25:
            slope = columns[key]
        else:
            block = np.append(0, np.cumsum(changes | ~inside))
    for key in free if slope is None else ():
        if (restarts := _restarts(columns[key], inside)).any():
            keys.append(key)
            slope, block = columns[key], np.append(0, np.cumsum(restarts | ~inside))
            break
    repeating = [k for k in range(len(columns)) if k not in keys and is_periodic(columns[k])]
    design = None
    if repeating:
        patterns = np.column_stack([columns[k] for k in repeating])
        design = np.unique(patterns, axis=0, return_inverse=True)[1].ravel()
    return Layout(keys + repeating, block, slope, design)


def is_periodic(values: Floats) -> bool:
    """Return whether a column is one short pattern over and over, as a weekday is."""
    longest = min(_LONGEST_DESIGN, len(values) // 3)
    periods = np.flatnonzero(values[1 : longest + 1] == values[0]) + 1
    head = values[: 2 * _LONGEST_DESIGN]
    return any((head[p:] == head[:-p]).all() and (values[p:] == values[:-p]).all() for p in periods)


def _is_key(values: Floats, block: Ints, inside: Bools) -> bool:
    """Return whether a column is sorted, or stacked in runs, within every block."""
    moves = np.diff(values)[inside]
    changes = np.count_nonzero(moves)
    if not changes or inside.sum() < 8:
        return False
    if (moves >= 0).all() or (moves <= 0).all():
        return not _grows_steadily(np.abs(moves))
    if changes > len(moves) / 5:
        return False
    # Each value has one run in a block, or a few: an indicator of one middle block has three.
    cells = len(np.unique(np.unique(values, return_inverse=True)[1] * (block[-1] + 1) + block))
    return changes + block[-1] + 1 <= cells + 3


def _restarts(values: Floats, inside: Bools) -> Bools:
    """Return where a column starts again, if it is sorted within batches that nothing names.

    A series that mostly rises falls back by little, or rises by steps that are alike.
    """
    moves = np.diff(values) * inside
    moves = moves * np.sign(np.sign(moves).sum())
    onward, back = moves[moves > 0], -moves[moves < 0]
    sorted_in_runs = (
        0 < _SHORTEST_RUN * len(back) <= len(onward)
        and np.median(back) > _SHORTEST_RUN * np.median(onward)
        and back.sum() > onward.sum() / 3
        and not _grows_steadily(onward)
    )
    return (moves < 0) & sorted_in_runs


def _grows_steadily(moves: Floats) -> bool:
    """Return whether a rising column's steps are too alike for a sorted sample, yet not equal.

    Neighbouring gaps of a sorted sample typically differ by a factor of 3.
    """
    if not moves.all():
        return False
    logs = np.log(moves)
    return bool(
        np.median(np.abs(np.diff(logs))) < 0.6 and np.median(np.abs(np.diff(logs, 2))) > 0.01
    )


def _means(values: Floats, cell: Ints) -> Floats:
    return (np.bincount(cell, values) / np.maximum(np.bincount(cell), 1))[cell]
