"""Formulas that no equation covers: bins, smooth monotone functions and products with a 0 or 1."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import lgamma

import numpy as np

from causalgauge.discovery.derived.quantity import (
    LEAST_ROWS,
    Formula,
    Quantity,
    roundest,
    typos_allowed,
)
from causalgauge.discovery.derived.result import named_after
from causalgauge.numerics.arrays import Floats
from causalgauge.read.tabular.sheet import name_words

_MOST_BINS = 20
_LEAST_CUT_ROWS, _MANY_CUT_ROWS = 40, 200
# A cut lies 1.3 standard deviations from the mean of half a bell, 1.73 from that of a flat bin, and
# over 2 from separate groups. In few rows those come nearer, so the lower limit holds unless the
# names agree.
_EDGE, _EDGE_IN_FEW = 1.9, 1.55
_CHANCE = 1e-6
_SMOOTH = 0.01  # The share of a step by which interpolation may miss.


def find_functions(quantities: Sequence[Quantity], *, names: bool) -> Iterator[Formula]:
    """Yield the columns that are bins or monotone functions of one other, finest input first."""
    values = np.array([q.values for q in quantities], dtype=np.float32).T
    sizes = np.array([len(q.distinct) for q in quantities])
    binned = sizes <= _MOST_BINS
    present = np.count_nonzero(~np.isnan(values), axis=0)
    commonest = [np.unique(v[~np.isnan(v)], return_counts=True)[1].max() for v in values.T]
    for x in sorted(quantities, key=lambda q: -len(q.distinct)):
        if not x.numeric or len(x.distinct) < 3:
            continue
        order = np.argsort(x.values)[: np.count_nonzero(~np.isnan(x.values))]
        moves = np.diff(values[order], axis=0)
        ups, downs = (moves > 0).sum(axis=0), (moves < 0).sum(axis=0)
        few = ups + downs < sizes + 2 + (present - commonest) / 5
        one_way = np.minimum(ups, downs) <= np.minimum(
            typos_allowed(len(order)), (ups + downs) / 20
        )
        for place in np.flatnonzero(np.where(binned, few & (sizes < len(x.distinct)), one_way)):
            if (y := quantities[int(place)]) is not x:
                formula = (_bins if binned[place] else _monotone)(x, y, names)
                yield from [formula] if formula else []


def find_interactions(quantities: Sequence[Quantity]) -> Iterator[Formula]:
    """Yield the columns that equal another where an indicator is 1, and are 0 elsewhere."""
    numbers = [q for q in quantities if q.numeric]
    switches = np.flatnonzero([np.array_equal(q.distinct, [0, 1]) for q in numbers])
    values = np.array([q.values for q in numbers])
    for y in numbers if len(switches) else ():
        on = np.abs(y.values) > 0
        if min(on.sum(), np.sum(y.values == 0)) < LEAST_ROWS:
            continue
        seen = values[:, on]
        allowed = typos_allowed(len(on) // 5) * (len(y.distinct) > 2)
        equal = np.flatnonzero((np.abs(seen - y.values[on]) > 0).sum(axis=1) <= allowed)
        lit = switches[(seen[switches] == 0).sum(axis=1) <= allowed]
        pairs = [(switch, x) for switch in lit for x in equal if x != switch]
        for switch, x in pairs[:_MOST_BINS]:
            known = ~np.isnan(y.values + values[switch] + values[x])
            a, b, product = values[switch, known], values[x, known], y.values[known]
            telling = min(np.sum(product != a), np.sum(product != b), np.sum(product != 0))
            if telling >= LEAST_ROWS and np.sum(a * b != product) <= allowed:
                inputs = sorted((numbers[switch].name, numbers[x].name))
                yield Formula(y.name, tuple(inputs), " * ".join(inputs), True)
                break


def _bins(x: Quantity, y: Quantity, names: bool) -> Formula | None:
    """Return y as x cut into intervals, unless its levels look like groups that differ in x."""
    known = ~np.isnan(x.values + y.values)
    values, codes = x.values[known], np.unique(y.values[known], return_inverse=True)[1]
    alike = names and named_alike(x.name, y.name)
    furthest = _EDGE if alike or len(values) >= _MANY_CUT_ROWS else _EDGE_IN_FEW
    if len(values) < _LEAST_CUT_ROWS or not codes.any() or not np.ptp(values):
        return None
    groups = sorted((np.sort(values[codes == c]) for c in range(codes.max() + 1)), key=np.median)
    groups = _without_strays(groups, len(values) // (2 * _MANY_CUT_ROWS))
    if not groups or len(values) - max(map(len, groups)) < LEAST_ROWS:
        return None
    distinct, counts = np.unique(values, return_counts=True)
    step = np.diff(distinct).min()
    cuts, edges = [], []
    for below, above in pairwise(groups):
        # A value on the cut may fall either way, if it was rounded afterwards.
        shared = np.sum(below == above[0]) + np.sum(above == below[-1])
        if shared > min(len(below), len(above)) / 4:
            return None
        cut = (below[-1] + above[0]) / 2
        edges += [abs(g.mean() - cut) / np.sqrt(g.var() + step**2 / 12) for g in (below, above)]
        cuts.append(roundest(min(below[-1] + 0.99 * step, above[0]), above[0]))
    # A few values, each repeated for a whole cluster, may fall in order by chance. Those of a
    # count or a rating, which fill a grid, are not of that kind.
    spans = [len(np.unique(group)) for group in groups]
    orders = lgamma(sum(spans) + 1) - sum(lgamma(n + 1) for n in (*spans, len(spans)))
    rare = orders > -np.log(_CHANCE)
    grid = np.median(np.diff(distinct)) < 1.5 * step and len(distinct) > 4
    numbered = grid and counts.var() < counts.mean() / 3  # As units or the steps of a design are.
    if np.mean(edges) > furthest or numbered or not (rare or grid):
        return None
    sure = min(spans) > 1 or len(spans) > 2  # Whether there are any may come before how many.
    text = f"{x.name} cut at {', '.join(f'{cut:.6g}' for cut in cuts)}"
    return Formula(y.name, (x.name,), text, bool(sure))


def named_alike(*names: str) -> bool:
    """Return whether names share the stem of a word, as age and age_group do."""
    stems = ({w[:3] for w in name_words(name) if w[:3].isalpha() and len(w) > 2} for name in names)
    return bool(set.intersection(*stems) - {"var"})


def _without_strays(groups: list[Floats], allowed: int) -> list[Floats]:
    """Return sorted groups less the fewest values that make them overlap, or [] if too many do."""
    for place in range(len(groups) - 1):
        below, above = groups[place : place + 2]
        if below[-1] <= above[0]:
            continue
        cuts = np.append(below[-allowed - 1 :], above[: allowed + 1])
        stops, starts = np.searchsorted(below, cuts, "right"), np.searchsorted(above, cuts)
        strays = len(below) - stops + starts
        best = strays.argmin()
        allowed -= strays[best]
        if allowed < 0 or LEAST_ROWS * strays[best] > min(len(below), len(above)):
            return []
        groups[place : place + 2] = below[: stops[best]], above[starts[best] :]
    return groups


def _monotone(x: Quantity, y: Quantity, names: bool) -> Formula | None:
    """Return y as a monotone function of x, if it is far smoother than two trends would be."""
    known = ~np.isnan(x.values + y.values)
    xs, first, which = np.unique(x.values[known], return_index=True, return_inverse=True)
    ys, rounding = y.values[known][first], y.rounding[known][first]
    strays = np.count_nonzero(y.values[known] != ys[which])
    if len(np.unique(ys)) < 2 * LEAST_ROWS or strays > typos_allowed(len(which)) or not y.numeric:
        return None
    rise = ys[2:] - ys[:-2]
    missed = np.abs(ys[:-2] + rise * (xs[1:-1] - xs[:-2]) / (xs[2:] - xs[:-2]) - ys[1:-1])
    gaps = np.diff(xs)
    if gaps.max() < 1.2 * gaps.min():  # A clock, against which any steady growth is smooth.
        return None
    flat = np.diff(ys) == 0
    if flat.any() and not np.median(gaps[~flat]) < 4 * np.median(gaps[flat]):
        return None  # Then x falls into clumps by y, as an effect of y would.
    if np.mean(missed <= _SMOOTH * np.abs(rise) + 2 * rounding[1:-1] * (len(xs) > 100)) < 0.8:
        return None
    named = names and named_after(y.name, x.name)
    finer = x.rounding[known].any() and not rounding.any()
    if names and named_after(x.name, y.name):
        return None
    trend = "an increasing" if np.sign(rise).sum() > 0 else "a decreasing"
    return Formula(y.name, (x.name,), f"{trend} function of {x.name}", bool(named or finer))
