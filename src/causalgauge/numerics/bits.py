"""The unit of strength."""

import math

BITS_PER_NAT = 1 / math.log(2)


def equivalent_correlation(bits: float) -> float:
    """Return the correlation of a Gaussian pair that shares `bits`: sqrt(1 - 4^-bits)."""
    return math.sqrt(1 - 4.0 ** -max(bits, 0.0))
