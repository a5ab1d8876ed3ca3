"""Tied values spread apart, so that distances between neighbours mean something."""

import math

import numpy as np

from causalgauge.numerics.arrays import Floats


def untied(values: Floats, rng: np.random.Generator, longest: float = math.inf) -> Floats:
    """Return values with each run of up to `longest` equal ones spread halfway to its neighbours.

    The originals can be read back from the result, so no divergence changes.
    """
    distinct, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    gaps = np.pad(np.diff(distinct), 1, mode="edge") if len(distinct) > 1 else np.ones(2)
    reach = ((counts > 1) & (counts <= longest)) / 2
    return values + rng.uniform(-(gaps[:-1] * reach)[position], (gaps[1:] * reach)[position])
