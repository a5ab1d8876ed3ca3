"""The equations of a causal model: each draws one node from its parents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from causalgauge.data.graph import Parent
from causalgauge.numerics.arrays import Floats

Values: TypeAlias = NDArray[Any]


class Equation(Protocol):
    """One node's conditional distribution. A fitted `Mechanism` is one.

    An equation may also have `mean(inputs, size)` and `log_density(y, inputs)`, which spare
    `CausalModel.predict` its draws, and `counterfactual(y, old, new)`: the values with the same
    noise under the `new` inputs.
    """

    @property
    def parents(self) -> tuple[Parent, ...]:
        """What it reads."""

    def draw(self, inputs: Sequence[Values], size: int, rng: np.random.Generator) -> Values:
        """Return `size` values, given as many of each parent."""


@dataclass(frozen=True, eq=False)
class Constant:
    """A forced node: one value, or one for each row."""

    value: Any
    parents: tuple[Parent, ...] = ()

    def draw(self, inputs: Sequence[Values], size: int, rng: np.random.Generator) -> Values:
        return np.full(size, self.value)


@dataclass(frozen=True, eq=False)
class Linear:
    """An intercept, plus a weighted sum of the parents, plus Gaussian noise of this variance."""

    parents: tuple[Parent, ...]
    weights: Floats
    intercept: float = 0.0
    variance: float = 0.0

    def mean(self, inputs: Sequence[Values], size: int) -> Floats:
        return self.intercept + self.weights @ np.reshape(inputs, (len(self.weights), size))

    def draw(self, inputs: Sequence[Values], size: int, rng: np.random.Generator) -> Values:
        return rng.normal(self.mean(inputs, size), self.variance**0.5)

    def value(self, noise: Floats, inputs: Sequence[Values]) -> Floats:
        return self.mean(inputs, len(noise)) + self.variance**0.5 * noise

    def counterfactual(self, y: Floats, old: Sequence[Values], new: Sequence[Values]) -> Floats:
        return y + self.mean(new, len(y)) - self.mean(old, len(y))


@dataclass(frozen=True, eq=False)
class Probabilities:
    """A table with one axis per parent and the node's own states last. Values are positions."""

    parents: tuple[Parent, ...]
    table: Floats

    def log_density(self, y: Values, inputs: Sequence[Values]) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.table[tuple(codes.astype(np.intp) for codes in (*inputs, y))])

    def draw(self, inputs: Sequence[Values], size: int, rng: np.random.Generator) -> Values:
        return self._quantile(rng.random(size), inputs)

    def value(self, noise: Floats, inputs: Sequence[Values]) -> Values:
        return self._quantile(ndtr(noise), inputs)

    def _quantile(self, share: Floats, inputs: Sequence[Values]) -> Values:
        row = np.ravel_multi_index(tuple(c.astype(np.intp) for c in inputs), self.table.shape[:-1])
        bounds = self.table.reshape(-1, self.table.shape[-1]).cumsum(axis=1).T
        level = share * bounds[-1, row]
        drawn = np.zeros(len(share), dtype=np.min_scalar_type(len(bounds)))
        for bound in bounds[:-1]:
            drawn += level >= bound[row]
        return drawn


@dataclass(frozen=True, eq=False)
class Recorded:
    """A course in time that no other node moves, such as a season. It repeats when it runs out."""

    values: Floats
    parents: tuple[Parent, ...] = ()

    def draw(self, inputs: Sequence[Values], size: int, rng: np.random.Generator) -> Values:
        return np.resize(self.values, size)

    def mean(self, inputs: Sequence[Values], size: int) -> Floats:
        return np.full(size, self.values.mean())


@dataclass(frozen=True, eq=False)
class Severed:
    """An equation in which some parents are fed by `copies`, which have no parents of their own."""

    equation: Equation
    copies: dict[Parent, Equation]

    @property
    def parents(self) -> tuple[Parent, ...]:
        return tuple(parent for parent in self.equation.parents if parent not in self.copies)

    def draw(self, inputs: Sequence[Values], size: int, rng: np.random.Generator) -> Values:
        values = dict(zip(self.parents, inputs, strict=True))
        values |= {parent: copy.draw((), size, rng) for parent, copy in self.copies.items()}
        return self.equation.draw([values[parent] for parent in self.equation.parents], size, rng)
