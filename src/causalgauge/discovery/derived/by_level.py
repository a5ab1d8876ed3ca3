"""Formulas whose constants belong to a level: a rate, a share, a gap from its mean, a rank."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from causalgauge.data.rows import Clusters
from causalgauge.discovery.derived.quantity import (
    LEAST_ROWS,
    STORAGE,
    Formula,
    Quantity,
    typos_allowed,
)
from causalgauge.discovery.derived.result import is_product, is_rank, named_after
from causalgauge.read.tabular.kinds import is_whole

# Triples of rows that are screened, and how many times its rounding a column must vary in a level.
_TRIPLES, _CLEAR = 60, 10
_MOST_FACTORS = 30

# The result, its input, the text, and whether that order is sure.
_Found: TypeAlias = tuple[str, str, str, bool]


def find_by_level(
    quantities: Sequence[Quantity], units: Sequence[Quantity], *, names: bool
) -> Iterator[Formula]:
    """Yield the columns that rank another, or lie on a line in it, within each level or unit."""
    numbers = [q for q in quantities if q.numeric and len(q.distinct) > 2 * LEAST_ROWS]
    ranks = [q for q in quantities if names and is_rank(q.name) and is_whole(2 * q.distinct)]
    ranked = [
        q for q in quantities if q.numeric and len(q.distinct) > LEAST_ROWS and q not in ranks
    ]
    factors = [
        q for q in quantities if 4 * len(q.distinct) < len(q.values) and is_whole(q.distinct)
    ]
    factors = sorted((*factors, *units), key=lambda q: len(q.distinct))[:_MOST_FACTORS]
    whole = Quantity("", np.zeros(len(quantities[0].values) if quantities else 0), False)
    for factor in (whole, *factors):
        found = [_rank(y, ranked, factor) for y in ranks if y.numeric and ranked]
        pairs = _collinear(numbers, factor) if numbers and factor is not whole else ()
        found += [_line(first, second, factor, names) for first, second in pairs]
        for result, source, text, sure in filter(None, found):
            inputs = {source, *[factor.name] * (factor in quantities)}
            where = f" in each {factor.name}" * (factor is not whole)
            yield Formula(result, tuple(sorted(inputs)), text + where, sure)


def _rank(y: Quantity, others: Sequence[Quantity], factor: Quantity) -> _Found | None:
    """Return y as the rank of the column that it orders best, however it breaks ties.

    It must be named as one, or it could be the year of anything that only grows.
    """
    order = np.lexsort((y.values, factor.values))
    steps = (np.diff(factor.values[order]) == 0) & (np.diff(y.values[order]) > 0)
    moves = np.diff([x.values[order] for x in others])[:, steps]
    against, along = np.sort([(moves > 0).sum(axis=1), (moves < 0).sum(axis=1)], axis=0)
    fits = (along >= 2 * LEAST_ROWS) & (
        against <= np.minimum(typos_allowed(len(steps)), along / 20)
    )
    source = others[int(np.argmax(fits * (along - 20 * against + 1)))].name
    return (y.name, source, f"the rank of {source}", True) if fits.any() else None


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


def _line(first: Quantity, second: Quantity, factor: Quantity, names: bool) -> _Found | None:
    sides = (first, second), (second, first)
    for y, x in sides:
        centred = [abs(np.nanmean(q.values)) < 0.1 * np.nanstd(q.values) for q in (y, x)]
        if centred == [True, False] and _fits(y, x, factor, constant=True):
            return y.name, x.name, f"{x.name} measured from its mean", True
    if not _fits(first, second, factor, constant=False):
        return None

    def clues(y: Quantity, x: Quantity) -> tuple[bool, bool, float]:
        named = named_after(y.name, x.name) or is_product(y.name) > is_product(x.name)
        whole = [np.nanmin(q.rounding) >= 0.5 for q in (y, x)]
        # Rates that differ add to the spread.
        spread = np.nanstd(y.values) / np.nanmean(np.abs(y.values))
        return names and named, whole == [False, True], float(spread)

    y, x = max(sides, key=lambda side: clues(*side))
    return y.name, x.name, f"{x.name} times one rate", any(clues(y, x)[:2])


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
