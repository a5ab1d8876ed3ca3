"""Counts that are more even than chance would leave them, and so were laid down by a design."""

import numpy as np
import pandas as pd
from scipy.special import chdtr

from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Ints

# The level of Pearson's lower tail.
_TOO_EVEN = 0.01
# A design fills this share of its cells. In thinner tables the statistic is often small by chance.
_FILLED = 0.8


def are_crossed(first: Column, second: Column) -> bool:
    """Return whether a design crossed two factors, so that neither can have caused the other."""
    known = ~np.isnan(first.values + second.values)
    across, down = (pd.factorize(column.values[known])[0] for column in (first, second))
    rows, columns = np.bincount(across), np.bincount(down)
    if min(len(rows), len(columns)) < 2 or _FILLED * len(rows) * len(columns) > len(across):
        return False
    expected = np.outer(rows, columns).ravel() / len(across)
    counts = np.bincount(across * len(columns) + down, minlength=len(expected))
    pearson = ((counts - expected) ** 2 / expected).sum()
    freedom = (len(rows) - 1) * (len(columns) - 1)
    return bool(np.mean(counts > 0) >= _FILLED and chdtr(freedom, pearson) < _TOO_EVEN)


def is_balanced(sizes: Ints) -> bool:
    """Return whether a design gave these groups their sizes, which are not all 1.

    Chance leaves the least variance where a coin splits equal groups: half the mean. A group's
    first row does not count, since an empty one is never seen.
    """
    pearson = len(sizes) * sizes.var() / ((sizes.mean() - 1) / 2)
    return bool(chdtr(len(sizes) - 1, pearson) < _TOO_EVEN)
