"""Names for array types, and the source of randomness."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from causalgauge.core.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | np.random.Generator


def as_generator(rng: Seed) -> np.random.Generator:
    """Return a user's `rng` as a generator."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng must be a whole number from 0 up, or a NumPy Generator, not {rng!r}."
        ) from None
