"""Shapley values of the nodes' own noises, by swapping them one at a time in random orders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from causalgauge.data.graph import Parent
from causalgauge.models.equations import Values
from causalgauge.models.replay import Replayable, replay
from causalgauge.numerics.arrays import Floats, Ints

# Values that are held in memory at once.
_BATCH = 4_000_000


def random_orders(nodes: int, runs: int, rng: np.random.Generator) -> Ints:
    """Return the (nodes, runs) turn of each node. Every other order mirrors the one before."""
    turns = rng.permuted(np.tile(np.arange(nodes)[:, None], (runs + 1) // 2), axis=0)
    return np.stack([turns, nodes - 1 - turns], axis=-1).reshape(nodes, -1)[:, :runs]


def swapped(
    equations: Mapping[str, Replayable],
    noises: Mapping[str, tuple[Values, Values]],
    held: Mapping[str, Floats],
    turns: Ints,
    outcome: str,
) -> tuple[Floats, Floats]:
    """Return the outcome just before and just after each node's turn, as (nodes, steps, runs).

    At its turn a node gives up the first of its `noises`, each (steps, runs), for the second.
    """
    stages, (steps, runs) = len(equations) + 1, noises[outcome][0].shape
    sparing = {node: _Sparing(equation) for node, equation in equations.items()}
    courses = []
    for part in np.array_split(np.arange(runs), min(steps * runs * stages**2 // _BATCH + 1, runs)):
        noise = {}
        for node, turn in zip(equations, turns[:, part, None], strict=True):
            first, second = (side[:, part, None] for side in noises[node])
            noise[node] = np.where(np.arange(stages) > turn, second, first).reshape(steps, -1)
        kept = {node: values[:, part].repeat(stages, axis=1) for node, values in held.items()}
        courses.append(replay(sparing, noise, kept)[outcome].reshape(steps, -1, stages))
    course, each = np.concatenate(courses, axis=1), np.arange(runs)
    return course[:, each, turns].swapaxes(0, 1), course[:, each, turns + 1].swapaxes(0, 1)


@dataclass(frozen=True, eq=False)
class _Sparing:
    """An equation that skips each row that repeats the last, as a swap moves only descendants."""

    equation: Replayable

    @property
    def parents(self) -> tuple[Parent, ...]:
        return self.equation.parents

    def value(self, noise: Values, inputs: Sequence[Floats]) -> Floats:
        fresh = np.append(True, np.any([x[1:] != x[:-1] for x in (noise, *inputs)], axis=0))
        return self.equation.value(noise[fresh], [x[fresh] for x in inputs])[fresh.cumsum() - 1]
