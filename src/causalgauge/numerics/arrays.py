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
