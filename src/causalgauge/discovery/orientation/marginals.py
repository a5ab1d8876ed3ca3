"""What a column's own distribution, and its relation to the others, say of its place in a graph.

Causes are more often set than measured: they have few, evenly used levels, sharp edges, and nothing
to do with most other columns. No measure depends on units, on the order of rows or on one cell.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from causalgauge.data.kinds import Support, is_nominal
from causalgauge.data.rows import Clusters
from causalgauge.data.table import Column
from causalgauge.mechanisms.features.levels import is_set_by
from causalgauge.mechanisms.features.matrix import FeatureMatrix
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.linear import whitener

_MARKS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
_MOST_CONTRASTS = 8
_QUANTILES = re.compile("(?:quan|ter|quar|quin|percen)tile|decile|tercile", re.IGNORECASE)


def column_measures(
    design: FeatureMatrix,
    groupings: Sequence[Column] = (),
    readings: Mapping[str, Column] | None = None,
    use_names: bool = True,
) -> list[dict[str, float]]:
    """Return all measures of each column; a trait has the distribution of one of its readings."""
    relations = _relation_measures(design)
    units = [Clusters.of(grouping.values).cluster for grouping in groupings]
    return [
        _marginal_measures((readings or {}).get(column.name, column), use_names)
        | {name: float(values[place]) for name, values in relations.items()}
        | {"of_unit": float(any(is_set_by(column.values, unit) for unit in units))}
        for place, column in enumerate(design.columns)
    ]


def _marginal_measures(column: Column, use_names: bool) -> dict[str, float]:
    """Return measures of one column's distribution, mostly between 0 and 1."""
    support = Support.of(column.values)
    counts, levels = support.counts, support.levels
    rows, size = counts.sum(), len(counts)
    shares, nominal = counts / rows, is_nominal(column)
    ordered, many = size > 2 and not nominal, size > 12 and not nominal
    # Pearson's statistic for equal shares, over its mean. A design holds it below chance.
    unevenness = ((counts - rows / size) ** 2).sum() * size / rows / max(size - 1, 1)
    # Quantiles are even because they were cut so, and no design set them.
    repeated = rows >= 3 * size and not (use_names and _QUANTILES.search(column.name))
    found = {
        "nominal": nominal,
        "binary": size == 2,
        "few_values": ordered and not many,
        "distinct": np.log(size) / np.log(max(rows, 2)) * ordered,
        "levels": np.log(size) / 3 * nominal,
        "commonest": shares.max() * (size > 2),
        "minority": 2 * shares.min() * (size == 2),
        "rare_event": size == 2 and shares.min() < 0.15,
        "balanced": repeated * np.exp(-4 * unevenness),
        "even": repeated * np.exp(-unevenness / 4),
        "entropy": repeated * -(shares @ np.log(shares)) / np.log(max(size, 2)) * (size > 2),
    }
    gaps = np.diff(levels) if ordered else np.ones(2)
    grid = np.abs(gaps / gaps.min() - np.round(gaps / gaps.min())) < 1e-4
    marks = np.interp(_MARKS, shares.cumsum() - shares / 2, levels)
    low, high = marks[3] - marks[1], marks[5] - marks[3]
    inner, span = marks[4] - marks[2], low + high + 1e-300
    scores, centred = ndtri(shares.cumsum() - shares / 2), levels - shares @ levels
    normality = (shares @ (scores * centred)) ** 2 / (
        shares @ scores**2 * (shares @ centred**2) + 1e-300
    )
    shape = {
        "at_ends": np.sqrt(max(shares[0], shares[-1])) * (size > 5),
        "both_ends": np.sqrt(min(shares[0], shares[-1])),
        "point_mass": support.masses.any(),
        "filled": np.mean(gaps < 1.5 * gaps.min()),
        "on_a_grid": grid.mean() > 0.95,
        "scattered": repeated * np.mean(gaps > 1.5 * gaps.min()),
        "heaped": np.tanh(np.abs(np.diff(np.sqrt(counts), 2)).sum() / size / 2),
        # Shapiro and Francia's statistic, which says more the more rows it passes.
        "normal": np.exp(-rows * (1 - normality) / 12) * np.log(max(min(rows, 2000) / 50, 1)) / 3,
        "skew": abs(high - low) / span,
        "many_skew": abs(high - low) / span * many,
        "tails": np.tanh(np.log(span / (inner + 1e-3 * span) / 2.44)) * many,
        "far_tails": np.tanh(np.log((marks[6] - marks[0] + 1e-300) / span / 1.41) * 2) * many,
        "sharp_edge": np.tanh(5 * min(marks[1] - marks[0], marks[6] - marks[5]) / span) * many,
    }
    return {
        name: float(value)
        for name, value in (found | {k: v * ordered for k, v in shape.items()}).items()
    }


def _relation_measures(design: FeatureMatrix) -> dict[str, Floats]:
    """Return, for each column, measures of its straight-line dependence on the others."""
    blocks = [v.smooth[: 1 if v.ordered else _MOST_CONTRASTS] for v in design.variables]
    index, size = np.array([f for block in blocks for f in block], np.intp), len(blocks)
    member = np.repeat(np.eye(size), list(map(len, blocks)), axis=0)
    gram = design.gram(index, slice(None))
    roots = np.sqrt(np.diag(gram)) + 1e-9
    correlation = gram / np.outer(roots, roots)
    widths = np.maximum(member.sum(axis=0), 1)
    shared = member.T @ correlation**2 @ member
    chance = shared * design.size / np.outer(widths, widths)
    # The ridge keeps this finite with more columns than rows.
    white = whitener(correlation + len(index) / design.size * np.eye(len(index)))
    left = 1 / (white**2).sum(axis=0) @ member / widths
    others = (1 - np.eye(size)) / max(size - 1, 1)
    return {
        "orthogonal": (np.exp(-chance / 0.01) * others).sum(axis=1),
        "unrelated": (np.exp(-chance / 4) * others).sum(axis=1),
        "related": (np.sqrt(shared / np.minimum.outer(widths, widths)) * others).sum(axis=1),
        "explained": np.clip(1 - left, 0, 1),
    }
