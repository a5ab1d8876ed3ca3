"""The simulated example: plants in a greenhouse, from mechanisms whose strengths we know."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from causalgauge.data.graph import Pair
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.bits import BITS_PER_NAT

VARIETIES = ("cherry", "plum", "beefsteak")
_ROWS = 2000
# With these the true strengths are right to about 0.004 bits.
_LATTICE_ROWS = 20_000
_QUANTILES = 192


@dataclass(frozen=True)
class Mechanism:
    """A normal variable whose mean and standard deviation are functions of its parents."""

    parents: tuple[str, ...]
    law: Callable[..., tuple[Any, Any]]


# In causal order. Beside these, `variety` is uniform over its three levels.
MECHANISMS = {
    "sunlight": Mechanism((), lambda: (7.0, 1.8)),
    "water": Mechanism((), lambda: (2.0, 0.45)),
    "shelf_height": Mechanism((), lambda: (1.2, 0.2)),
    "temperature": Mechanism(("sunlight",), lambda sun: (22 + 6 * np.tanh((sun - 7) / 2), 1.6)),
    "leaf_area": Mechanism(
        ("temperature", "water"),
        lambda heat, water: (50 - 0.3 * (heat - 23) ** 2 + 8 * water, 4.0),
    ),
    "harvest": Mechanism(
        ("leaf_area", "variety"),
        lambda leaves, variety: (0.08 * leaves + np.interp(variety, [0, 1, 2], [0, 1.2, 0.5]), 0.6),
    ),
    "sweetness": Mechanism(
        ("sunlight", "water"),
        lambda sun, water: (9 - 1.5 * water, 0.6 * np.exp((sun - 7) / 4)),
    ),
}


def sample() -> dict[str, Any]:
    """Return the example's columns, the same on every call."""
    columns = _simulate(np.random.default_rng(0).random((len(MECHANISMS) + 1, _ROWS)))
    return columns | {"variety": np.array(VARIETIES)[columns["variety"].astype(int)]}


def true_strengths() -> dict[Pair, float]:
    """Return each arrow's strength in bits, by integrating its definition over a lattice."""
    steps = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19])
    columns = _simulate(np.fmod(np.outer(steps, np.arange(1, _LATTICE_ROWS + 1)), 1.0))
    return {
        (cause, effect): _cut(columns, cause, effect)
        for effect, mechanism in MECHANISMS.items()
        for cause in mechanism.parents
    }


def _simulate(uniforms: Floats) -> dict[str, Any]:
    columns = {"variety": np.floor(uniforms[0] * len(VARIETIES))}
    for (name, mechanism), noise in zip(MECHANISMS.items(), ndtri(uniforms[1:]), strict=True):
        mean, spread = mechanism.law(*(columns[parent] for parent in mechanism.parents))
        columns[name] = mean + spread * noise
    return columns


def _cut(columns: dict[str, Floats], cause: str, effect: str) -> float:
    mechanism = MECHANISMS[effect]

    def density(values: dict[str, Any]) -> Floats:
        mean, spread = mechanism.law(*(values[parent] for parent in mechanism.parents))
        return np.exp(-0.5 * ((values[effect] - mean) / spread) ** 2) / spread

    # Even steps of the cause's normal score reach its tails, where the rare outcomes come from.
    edges = ndtr(np.linspace(-3.7, 3.7, _QUANTILES + 1))
    copies = np.quantile(columns[cause], (edges[1:] + edges[:-1]) / 2, method="nearest")
    after = sum(
        weight * density(columns | {cause: copy})
        for copy, weight in zip(copies, np.diff(edges), strict=True)
    )
    return float(np.log(density(columns) / after).mean() * BITS_PER_NAT)
