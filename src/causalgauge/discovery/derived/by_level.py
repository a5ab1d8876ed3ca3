"""Formulas whose constants belong to a level: a rate, a share of its total, a gap from its mean."""

from collections.abc import Iterator, Sequence

import numpy as np

from causalgauge.data.rows import Clusters
from causalgauge.discovery.derived.quantity import (
    LEAST_ROWS,
    STORAGE,
    Formula,
    Quantity,
    typos_allowed,
)
from causalgauge.discovery.derived.result import is_product, named_after

# Triples of rows that are screened, and how many times its rounding a column must vary in a level.
_TRIPLES, _CLEAR = 60, 10


def find_by_level(
    quantities: Sequence[Quantity], units: Sequence[Quantity], *, names: bool
) -> Iterator[Formula]:
    """Yield the columns that lie on a line in another within each level of a category or unit."""
    numbers = [q for q in quantities if q.numeric and len(q.distinct) > 2 * LEAST_ROWS]
    factors = [q for q in quantities if not q.numeric or len(q.distinct) == 2]
    for factor in sorted((*factors, *units), key=lambda q: len(q.distinct)) if numbers else ():
        for first, second in _collinear(numbers, factor):
            if found := _formula(first, second, factor, names):
                result, source, text, sure = found
                inputs = (source,) if factor in units else tuple(sorted((source, factor.name)))
                yield Formula(result, inputs, text.format(source, factor.name), sure)


def _collinear(numbers: Sequence[Quantity], factor: Quantity) -> list[tuple[Quantity, Quantity]]:
    """Return the pairs in which three rows of one level mostly lie on a line."""
    order = np.argsort(factor.values, kind="stable")
    triples = order[: len(order) // 3 * 3].reshape(-1, 3)
    triples = triples[factor.values[triples[:, 0]] == factor.values[triples[:, 2]]]
    if len(triples) < LEAST_ROWS:
        return []
    values = np.array([q.values[triples[:: len(triples) // _TRIPLES + 1]] for q in numbers])
    # On a line, both columns' two steps point the same way or opposite ways.
    turns = np.nan_to_num(np.exp(2j * np.arctan2(*np.diff(values).T))).T
    known = np.abs(turns)
    alike = np.triu((turns @ turns.conj().T).real > 0.95 * np.maximum(known @ known.T, 5), 1)
    return [(numbers[a], numbers[b]) for a, b in np.argwhere(alike)]


def _formula(
    first: Quantity, second: Quantity, factor: Quantity, names: bool
) -> tuple[str, str, str, bool] | None:
    """Return the result, its input, a pattern for the text, and whether that order is sure."""
    sides = (first, second), (second, first)
    for y, x in sides:
        centred = [abs(np.nanmean(q.values)) < 0.1 * np.nanstd(q.values) for q in (y, x)]
        if centred == [True, False] and _fits(y, x, factor, constant=True):
            return y.name, x.name, "{} measured from its mean in each {}", True
    if not _fits(first, second, factor, constant=False):
        return None

    def clues(y: Quantity, x: Quantity) -> tuple[bool, bool, float]:
        named = named_after(y.name, x.name) or is_product(y.name) > is_product(x.name)
        whole = [np.nanmin(q.rounding) >= 0.5 for q in (y, x)]
        # Rates that differ add to the spread.
        spread = np.nanstd(y.values) / np.nanmean(np.abs(y.values))
        return names and named, whole == [False, True], float(spread)

    y, x = max(sides, key=lambda side: clues(*side))
    return y.name, x.name, "{} times a rate for each {}", any(clues(y, x)[:2])


def _fits(y: Quantity, x: Quantity, factor: Quantity, constant: bool) -> bool:
    """Return whether each level's line gives y to within rounding, where one line does not."""
    known = ~np.isnan(x.values + y.values + factor.values)
    levels, values = Clusters.of(factor.values[known]), [q.values[known] for q in (x, y)]
    blurs = [np.nan_to_num(q.rounding + STORAGE * np.abs(q.values))[known] for q in (x, y)]
    for own, blur in zip(values, blurs, strict=True):
        if np.median(np.abs(own - levels.means(own))) <= _CLEAR * np.median(blur):
            return False

    def misses(groups: Clusters) -> int:
        u, v = (own - constant * groups.means(own) for own in values)
        slopes = groups.means(u * v) / (groups.means(u * u) + 1e-300)
        return int(np.sum(np.abs(v - slopes * u) > 2 * (blurs[1] + np.abs(slopes) * blurs[0])))

    apart = misses(Clusters(0 * levels.cluster)) > len(levels) / 4
    return apart and misses(levels) <= typos_allowed(len(levels))
