"""A 95% interval for a strength, which cannot be negative and spreads more as it grows."""

import math
from typing import TypedDict

from scipy.special import stdtrit


class Interval(TypedDict):
    """The first three fields of a `Strength`."""

    bits: float
    low: float
    high: float


def interval(raw: float, error: float, freedom: float, bias: float = 0.0) -> Interval:
    """Return `bits`, `low` and `high` from an estimate, its standard error and its bias.

    A small divergence is close to a square, so the interval is symmetric in its square root.
    `freedom` is the degrees of freedom of the standard error.
    """
    reach = float(stdtrit(freedom, 0.975)) * error
    root = math.sqrt(max(raw, 0.0))
    step = reach / (2 * root) if root > 0 else math.sqrt(reach)
    bits = max(raw - bias, 0.0)
    low, high = max(root - step, 0.0) ** 2 - bias, (root + step) ** 2 - bias
    # A bias that swallows the estimate says nothing about how large the strength could be.
    return {"bits": bits, "low": min(max(low, 0.0), bits), "high": max(high, bits + reach)}
