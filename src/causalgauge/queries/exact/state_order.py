"""Which of a node's states is higher, where their names say so, and the sign of an effect."""

import numpy as np

from causalgauge.models.exact.probability_tables import States
from causalgauge.numerics.arrays import Floats, Ints

# The order in which a file lists states means nothing: (yes, no) is as common as (no, yes).
_SCALES = (
    ("no", "yes"),
    ("n", "y"),
    ("false", "true"),
    ("f", "t"),
    ("off", "on"),
    ("absent", "present"),
    ("negative", "positive"),
    ("none", "mild", "moderate", "severe"),
    ("zero", "none", "low", "normal", "medium", "mid", "average", "avg", "moderate", "high"),
)


def state_values(states: States) -> Floats | None:
    """Return the states as numbers, if they all are or spell different numbers."""
    try:
        values = np.array([float(state) for state in states])  # type: ignore[arg-type]
    except (ValueError, OverflowError):
        return None
    return values if np.isfinite(values).all() and len(set(values)) == len(values) else None


def state_order(states: States) -> Ints | None:
    """Return the positions of the states from lowest to highest, or None if they have no order."""
    if (values := state_values(states)) is not None:
        return np.argsort(values)
    words = [str(state).casefold() for state in states]
    for scale in _SCALES:
        if len(set(words) & set(scale)) == len(words):
            return np.argsort([scale.index(word) for word in words])
    return None


def sign_of(rises: bool | np.bool_, falls: bool | np.bool_) -> int | None:
    """Return 1 for an effect that only rises, -1 for one that only falls, 0 for both, or None."""
    return int(rises) - int(falls) if rises or falls else None
