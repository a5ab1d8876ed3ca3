"""Names for array types, and the source of randomness."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | np.random.Generator


def fixed_generator() -> np.random.Generator:
    """Return the same random numbers each time, and not those that anyone's data were made with."""
    return np.random.default_rng(0x9E3779B97F4A7C15)


def on_rows(table: Floats, rows: Ints | Bools | slice) -> Floats:
    """Return table[:, rows] with each feature's rows side by side, which indexing would not do."""
    if isinstance(rows, slice):
        return table[:, rows]
    return table.compress(rows, axis=1) if rows.dtype == bool else table.take(rows, axis=1)
