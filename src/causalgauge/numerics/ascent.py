"""Climbing a function by BFGS."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from causalgauge.numerics.arrays import Floats

_Top = TypeVar("_Top")
_MOST_STEPS = 25


class UpdatedInverse:
    """The inverse of a curvature, as a function, which the BFGS formula can bring up to date.

    Without a `first` one, it is the multiple of I that suits the latest step.
    """

    def __init__(self, first: Callable[[Floats], Floats] | None = None) -> None:
        self._first, self._pairs = first or self._scaled, list[tuple[Floats, Floats]]()

    def _scaled(self, vector: Floats) -> Floats:
        return vector / (np.vdot(self._pairs[-1][1], self._pairs[-1][1]) if self._pairs else 1)

    def update(self, step: Floats, change: Floats) -> None:
        """Take in that this step lowered the gradient by `change`."""
        if (bend := np.vdot(step, change)) > 0:
            self._pairs.append((step / bend**0.5, change / bend**0.5))

    def __call__(self, vector: Floats) -> Floats:
        """Return the product by the two-loop recursion (Nocedal and Wright, Algorithm 7.4)."""
        shares = []
        for step, change in reversed(self._pairs):
            shares.append(np.vdot(step, vector))
            vector = vector - shares[-1] * change
        vector = self._first(vector)
        for (step, change), share in zip(self._pairs, reversed(shares), strict=True):
            vector += (share - np.vdot(change, vector)) * step
        return vector


def maximise(
    height: Callable[[Floats], tuple[float, Floats, _Top]], position: Floats, slight: float = 0.05
) -> _Top:
    """Return the top of a concave function whose curvature is near I, by BFGS.

    It stops where the next step would gain about half of `slight`.
    """
    value, gradient, top = height(position)
    inverse = UpdatedInverse()
    for _ in range(_MOST_STEPS):
        step = inverse(gradient)
        if np.vdot(step, gradient) < slight + 2e-5 * abs(value):
            break
        for _ in range(8):
            new_value, new_gradient, higher = height(position + step)
            if new_value > value:
                break
            step = step / 3
        else:
            break
        inverse.update(step, gradient - new_gradient)
        position, value, gradient, top = position + step, new_value, new_gradient, higher
    return top
