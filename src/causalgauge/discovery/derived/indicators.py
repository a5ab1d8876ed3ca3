"""Indicators of the levels of one category, as dummy coding leaves them."""

import numpy as np

from causalgauge.data.table import Table
from causalgauge.numerics.arrays import Bools
from causalgauge.read.tabular.sheet import name_words

# Two indicators exclude each other only if chance would have put this many rows in both.
_FEWEST_EXPECTED = 3


def exclusive_pairs(table: Table, use_names: bool = False) -> Bools:
    """Return, as a matrix, the pairs among three or more indicators of which one at most is 1.

    Two may be a cause and what it prevents, unless they are named like plan_a and plan_b.
    """
    values = np.array([column.values for column in table.columns])
    on, off = values == 1, values == 0
    on = on * (on | off | np.isnan(values)).all(axis=1)[:, None] * np.float32(1)
    counts = on.sum(axis=1)
    apart = (on @ on.T == 0) & (np.outer(counts, counts) >= _FEWEST_EXPECTED * len(table))
    stems = np.array([" ".join(name_words(name)[:1]) for name in table.names])
    return apart & ((apart.astype(np.float32) @ apart > 0) | (stems[:, None] == stems) & use_names)
