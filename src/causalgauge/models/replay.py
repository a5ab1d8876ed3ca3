"""Rows run again through a model with noise of the caller's choice, such as their own."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from scipy.special import ndtr, ndtri

from causalgauge.data.graph import Parent
from causalgauge.models.equations import Values
from causalgauge.numerics.arrays import Floats


class Replayable(Protocol):
    """An equation whose value is a function of its noise and its parents."""

    @property
    def parents(self) -> tuple[Parent, ...]:
        """What it reads."""

    def value(self, noise: Values, inputs: Sequence[Floats]) -> Floats:
        """Return one value for each row's noise and parents."""


def noise_within(scores: Floats, uniforms: Floats) -> Floats:
    """Return the normal score at these shares of each interval that `Mechanism.noise` gave."""
    # The lower tail keeps its digits, so an interval in the upper one is mirrored.
    side = np.where(scores[0] > -scores[1], -1.0, 1.0)
    low, high = ndtr(side * scores)
    drawn = side * ndtri(np.clip(low + uniforms * (high - low), 1e-300, 1))
    return np.clip(drawn, scores.min(axis=0), scores.max(axis=0))


def replay(
    equations: Mapping[str, Replayable], noise: Mapping[str, Values], held: Mapping[str, Floats]
) -> dict[str, Floats]:
    """Return the (steps, runs) values of equations that stand in causal order, given such noise.

    Independent rows are runs of one step. A node keeps its `held` value wherever that is not NaN,
    as one without an equation must throughout. A lag that reaches before the start reads the start.
    """
    values = {node: np.array(kept, dtype=float) for node, kept in held.items()}
    values |= {node: np.full(noise[node].shape, np.nan) for node in equations if node not in held}
    for step in range(max(map(len, values.values()))):
        for node, equation in equations.items():
            if (free := np.isnan(values[node][step])).any():
                inputs = [values[p.name][max(step - p.lag, 0), free] for p in equation.parents]
                values[node][step, free] = equation.value(noise[node][step, free], inputs)
    return values
