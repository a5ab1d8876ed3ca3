"""Measures of a pair that need no fit: each variable's own shape, and their table of counts."""

import numpy as np
from scipy.special import xlogy

from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.measures.information import GAUSSIAN_ENTROPY, entropy
from causalgauge.pairwise.pair import Pair, Scores, cross_table
from causalgauge.pairwise.variables import MOST_LEVELS

# A tail's length is taken between these quantiles, against the stretch next to the middle.
_MARKS = np.array([0, 0.02, 0.1, 0.3, 0.7, 0.9, 0.98, 1])


def marginal_scores(pair: Pair, values: Floats) -> Scores:
    """Describe the would-be cause alone. arcsinh and log keep rare extremes from dominating."""
    rows = len(pair)
    ordered = np.sort(values, axis=1)
    own = entropy(ordered)
    squares = ordered * ordered
    marks = ordered[:, (_MARKS * (rows - 1)).astype(int)]
    gaps = np.diff(marks, axis=1) + 1e-3
    tails = np.log(gaps[:, [0, 1, 5, 6]] / gaps[:, [2, 2, 4, 4]])
    counts = [count / rows for _, _, count in pair.ties]
    levels = np.array([len(count) for count in counts])
    level_entropy = np.array([-xlogy(count, count).sum() for count in counts])
    return {
        "rows": np.full(2, float(rows)),
        "gaussianity": -np.arcsinh(10 * (GAUSSIAN_ENTROPY - own)),
        "uniformity": own - np.log(ordered[:, -1] - ordered[:, 0]),
        "roughness": np.arcsinh(10 * (entropy(ordered, round(2 * rows**0.5)) - own)),
        "clumping": np.arcsinh(10 * (own - entropy(ordered, 2))),
        "skew": np.arcsinh((squares * ordered).mean(axis=1)),
        "kurtosis": np.log((squares * squares).mean(axis=1)),
        "short_end": tails[:, 0],
        "short_tail": tails[:, 1],
        "long_tail": tails[:, 2],
        "long_end": tails[:, 3],
        "levels": np.log(levels / rows),
        "imbalance": np.sqrt(np.maximum(np.log(levels) - level_entropy, 0) + 1e-3),
        "commonest": np.sqrt([count.max() for count in counts]),
        "at_ends": np.sqrt([max(count[0], count[-1]) for count in counts]),
        "two_levels": (levels == 2) * 1.0,
        "nominal": np.array(pair.nominal) * 1.0,
    }


def table_scores(pair: Pair) -> Scores:
    """For few levels, test whether each p(effect | cause) is one distribution, relabelled.

    The measure is the log of the G statistic of that hypothesis per degree of freedom.
    """
    (first, across, _), (second, down, _) = pair.ties
    if not all(2 <= len(levels) <= MOST_LEVELS for levels in (first, second)):
        return {"channel": np.zeros(2)}
    table = cross_table(across, down)
    misfit = []
    for counts in (np.sort(table, axis=1), np.sort(table.T, axis=1)):
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(pair)
        statistic = 2 * (xlogy(counts, counts) - xlogy(counts, expected)).sum()
        freedom = (len(counts) - 1) * max(int(np.count_nonzero(expected[0])) - 1, 1)
        misfit.append(np.log1p(statistic / freedom))
    return {"channel": np.array(misfit)}
