"""The order that sorting, stacking or an experimental design gave a table, and what is left."""

from collections.abc import Sequence

import numpy as np

from causalgauge.data.rows import Clusters
from causalgauge.mechanisms.features.columns import Spline
from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.numerics.basis import normal_scores, standardised
from causalgauge.numerics.linear import orthonormal_rows, residuals_on
from causalgauge.numerics.transform import standardiser

_LONGEST_DESIGN = 400
# A column that is sorted in batches takes this many steps for each fall, which undoes as many.
_SHORTEST_RUN = 6
# So many steps one way are no chance.
_LONG_RUN = 12
# A total is sought in so many rows, and rounding may add this share to its way through them.
_ROWS_TRIED, _SLIPS = 100, 0.05


def unsorted(columns: Floats, block: Ints, numbers: Floats) -> tuple[Floats, Bools, bool]:
    """Return (columns, rows) scores less what the listing explains, and which are its keys.

    The columns that sort or stack the rows within a `block`, or that repeat a design, become 0.
    The last result says whether a total of the `numbers` sorts them, though it is no column.
    """
    keys = np.array([is_periodic(column) for column in columns])
    design = np.unique(columns[keys], axis=1, return_inverse=True)[1].ravel()
    slope = None
    while slope is None:
        inside = np.diff(block) == 0
        found = [k for k in np.flatnonzero(~keys) if _is_key(columns[k], block, inside)]
        if not found:
            break
        key = min(found, key=lambda k: np.count_nonzero(np.diff(columns[k])))
        keys[key], changes = True, np.diff(columns[key]) != 0
        if changes[inside].mean() > 0.25:
            slope = columns[key]
        else:
            block = np.append(0, np.cumsum(changes | ~inside))
    keyless = slope is None
    if slope is None:
        slope = _sorting_total(numbers, block)
    if slope is None:
        # A product or a ratio is a total of logarithms.
        slope = _sorting_total(np.log(np.where(numbers > 0, numbers, np.nan)), block)
    rest = columns * ~keys[:, None]
    cells = [Clusters(block), Clusters(design)]

    def within(values: Floats) -> Floats:
        for cell in cells:
            values = values - np.array([cell.means(row) for row in values])
        return values

    if slope is not None:
        rest[[_follows(column, slope) for column in rest]] = 0
        rest[[_breaks_ties(column, slope) for column in rest]] = 0
        size = min(len(slope) // 15 + 2, 20)
        curves = orthonormal_rows(within(Spline.of(slope, standardiser(slope), size)(slope)))
        rest = rest - within(rest) @ curves.T @ curves
    return within(rest), keys, keyless and slope is not None


def _sorting_total(numbers: Floats, block: Ints) -> Floats | None:
    """Return the weighted sum of these columns that sorts the rows of each block, if one does.

    A linear program finds the sum that falls least. Any rows of a sorted table are sorted too.
    """
    numbers = numbers[np.isnan(numbers).mean(axis=1) < 0.2]
    whole = np.flatnonzero(~np.isnan(numbers).any(axis=0))
    # Rows that were added after the sorting are at either end.
    ends, stride = len(whole) // 20, len(whole) // max(_ROWS_TRIED, 4 * len(numbers)) + 1
    rows = whole[ends : len(whole) - ends : stride]
    inside = np.diff(block[rows]) == 0
    if not 2 <= len(numbers) <= inside.sum() / 3:
        return None
    # A column that nearly sorts the rows alone is a key or a trend, and could make any sum do so.
    moves = np.diff([normal_scores(column) for column in numbers[:, rows]])[:, inside]
    numbers = numbers[np.abs(moves).sum(axis=1) > 2 * np.abs(moves.sum(axis=1))][:, whole]
    numbers, blocks = standardised(numbers.T).T, Clusters.of(block[rows])
    parts, place = numbers[:, np.searchsorted(whole, rows)], rows - blocks.means(rows.astype(float))
    if len(parts) < 2 or residuals_on(place, parts).var() > 0.7 * place.var():
        return None
    from scipy.optimize import linprog

    # The dual of: least sum of falls, at a given rise along the rows.
    steps = np.diff(parts)[:, inside]
    sides = np.column_stack([steps, parts @ standardised(place)])
    bounds = [*[(0, 1)] * inside.sum(), (0, None)]
    found = linprog(np.append(0 * steps[0], -1), A_eq=sides, b_eq=0 * sides[:, 0], bounds=bounds)
    if not found.success:
        return None
    way = (weights := found.eqlin.marginals) @ steps
    total = np.interp(np.arange(len(block)), whole, normal_scores(weights @ numbers))
    return total if np.abs(way).sum() < (1 + _SLIPS) * abs(way.sum()) else None


def has_running_totals(columns: Sequence[Floats]) -> bool:
    """Return whether columns rise as no sorting makes them: steadily, or by unrelated steps."""
    present = [own for c in columns if len(own := c[~np.isnan(c)]) > max(len(c) / 2, 3)]
    rising = [
        column
        for column in columns
        if (steps := np.diff(column)).min() > 0 and steps.std() > 1e-3 * steps.mean()
    ]
    return any(map(_moves_steadily, present)) or (len(rising) > 1 and not _follows(*rising[:2]))


def _moves_steadily(values: Floats) -> bool:
    """Return whether successive steps are too alike for a sorted sample, yet follow no formula.

    Neighbouring gaps of a sorted sample typically differ by a factor of 3.
    """
    steps = np.diff(values)
    if not (np.abs(steps) > 0).all() or np.mean(np.diff(np.sign(steps)) == 0) < 0.85:
        return False
    ratios = np.diff(np.log(np.abs(steps)))
    return bool(np.median(np.abs(ratios)) < 0.6 and np.median(np.abs(np.diff(ratios))) > 0.01)


def is_periodic(values: Floats) -> bool:
    """Return whether a column is one short pattern over and over, as a weekday is."""
    longest = min(_LONGEST_DESIGN, len(values) // 3)
    periods = np.flatnonzero(values[1 : longest + 1] == values[0]) + 1
    head = values[: 2 * _LONGEST_DESIGN]
    return any((head[p:] == head[:-p]).all() and (values[p:] == values[:-p]).all() for p in periods)


def sweep_share(values: Floats) -> float:
    """Return how surely a column steps through its values in one order, over and over.

    A factor of a design does, even if some of its rows are lost. By chance this is near 0.
    """
    levels, codes = np.unique(values[~np.isnan(values)], return_inverse=True)
    visits, size = codes[np.diff(codes, prepend=-1) != 0], len(levels)
    if size < 3 or len(visits) < 2.5 * size:
        return 0.0
    moves, counts = np.unique(visits[:-1] * size + visits[1:], return_counts=True)
    commonest = np.zeros(size)
    np.maximum.at(commonest, moves // size, counts)
    # Each value's first step is right by hindsight.
    share, chance = (commonest.sum() - size) / (len(visits) - 1 - size), 1 / (size - 1)
    return max(float((share - chance) / (1 - chance)), 0.0)


def _is_key(values: Floats, block: Ints, inside: Bools) -> bool:
    """Return whether a column is sorted within blocks or unnamed batches, or stacked in runs."""
    moves = np.diff(values)[inside]
    if not moves.any() or len(moves) < 8:
        return False
    owner, moves = block[1:][inside][moves != 0], moves[moves != 0]
    votes = np.bincount(owner, np.sign(moves))
    # Stacked files may each be sorted their own way.
    ways = np.where(np.abs(votes) >= _LONG_RUN, np.sign(votes), np.sign(votes.sum()) or 1)
    moves = moves * ways[owner]
    onward, back = moves[moves > 0], -moves[moves < 0]
    if not back.size:
        return True
    if _SHORTEST_RUN * len(back) <= len(onward):
        return bool(np.median(back) > _SHORTEST_RUN * np.median(onward))
    # Each value has one run in a block, or a few: an indicator of one middle block has three.
    cells = Clusters.of(values).cells(Clusters(block)).units
    return 5 * len(moves) <= inside.sum() and len(moves) + block[-1] + 1 <= cells + 3


def _breaks_ties(values: Floats, key: Floats) -> bool:
    """Return whether a column sorts a long stretch of rows in which the key is the same."""
    tied, signs = np.diff(key) == 0, np.sign(np.diff(values))
    stretch = np.cumsum(~tied)[tied]
    moves, votes = (np.bincount(stretch, side[tied]) for side in (np.abs(signs), signs))
    return bool(np.any((np.abs(votes) >= _LONG_RUN) & (np.abs(votes) > 0.8 * moves)))


def _follows(values: Floats, key: Floats) -> bool:
    """Return whether a column moves further where the key does, as a tight curve in it would.

    No spline follows every such curve, and what it left would pass for a series.
    """
    first, second = (standardised(normal_scores(np.abs(np.diff(side)))) for side in (key, values))
    return bool(np.mean(first * second) > max(0.3, 3 / np.sqrt(len(first))))
