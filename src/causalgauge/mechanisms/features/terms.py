"""Predictors: sums of terms, each a product of features of one or more parents.

Arrays put rows last: features are (features, rows) and a predictor's values (outputs, rows).
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from causalgauge.data.rows import Selection
from causalgauge.mechanisms.features.columns import ColumnFeatures, Expansion, Spline
from causalgauge.numerics.arrays import Floats, on_rows


@dataclass(frozen=True, eq=False)
class Factor:
    """Some of the features that `expand` gives for the parent at this position."""

    parent: int
    expand: Expansion
    which: slice

    @classmethod
    def leading(cls, parent: int, expand: Expansion, size: int, start: int = 0) -> "Factor":
        """Return the smoothest features; all, for a category."""
        return cls(
            parent, expand, slice(start, size) if isinstance(expand, Spline) else slice(None)
        )

    @property
    def roughness(self) -> Floats:
        """That of each of its features."""
        return self.expand.roughness[self.which]


@dataclass(frozen=True, eq=False)
class Inputs:
    """The values of parents, by position, on some rows. Features are computed once."""

    columns: Mapping[int, Floats]
    size: int
    _known: dict[tuple[int, Expansion], Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, parents: Sequence[Floats], size: int) -> "Inputs":
        """Return the inputs of these parents, in order."""
        return cls(dict(enumerate(parents)), size)

    def smooth(self, parents: Sequence[ColumnFeatures], size: int) -> list[Floats]:
        """Return each parent's smoothest features."""
        return [self.features(Factor.leading(k, p.smooth, size)) for k, p in enumerate(parents)]

    def features(self, factor: Factor) -> Floats:
        """Return the factor's (features, rows) values."""
        if (key := (factor.parent, factor.expand)) not in self._known:
            self._known[key] = factor.expand(self.columns[factor.parent])
        return self._known[key][factor.which]

    def product(self, factors: list[Factor] | tuple[Factor, ...]) -> Floats:
        """Return every product of one feature from each factor."""
        if not factors:
            return np.ones((1, self.size))
        product = self.features(factors[0])
        for factor in factors[1:]:
            pairs = product[:, None] * self.features(factor)
            product = pairs.reshape(pairs.shape[0] * pairs.shape[1], self.size)
        return product

    def take(self, rows: Selection) -> "Inputs":
        """Return only these rows."""
        columns = {parent: values[rows] for parent, values in self.columns.items()}
        known = {key: on_rows(table, rows) for key, table in self._known.items()}
        return Inputs(columns, len(np.empty(self.size, dtype=bool)[rows]), known)

    def only(self, parents: Iterable[int]) -> "Inputs":
        """Return the rows with only these parents."""
        return Inputs({parent: self.columns[parent] for parent in parents}, self.size)

    def with_parents(self, others: "Inputs") -> "Inputs":
        """Return the rows with some parents replaced by those of as many other rows."""
        known = {key: table for key, table in self._known.items() if key[0] not in others.columns}
        return Inputs({**self.columns, **others.columns}, self.size, known | others._known)


class Term(Protocol):
    """Features of some parents that enter a predictor together, with a Gaussian prior."""

    @property
    def parents(self) -> frozenset[int]:
        """The positions of the parents that it reads."""

    @property
    def kind(self) -> str:
        """A word for it in the name of a model."""

    def design(self, inputs: Inputs) -> Floats:
        """Return its (features, rows) values."""

    def crossed(self, coefficients: Floats, rows: Inputs, nodes: Inputs) -> Floats:
        """Return its (outputs, rows, nodes) values with the nodes' parents put into each row.

        An axis that the term does not depend on may have length 1.
        """


@dataclass(frozen=True, eq=False)
class Product:
    """The tensor product of factors; with none, the intercept."""

    factors: tuple[Factor, ...]
    kind: str

    @property
    def parents(self) -> frozenset[int]:
        return frozenset(factor.parent for factor in self.factors)

    def design(self, inputs: Inputs) -> Floats:
        return inputs.product(self.factors)

    def crossed(self, coefficients: Floats, rows: Inputs, nodes: Inputs) -> Floats:
        moved = [factor for factor in self.factors if factor.parent in nodes.columns]
        kept = [factor for factor in self.factors if factor not in moved]
        if not self.factors:
            return coefficients[:, :, None]
        if not moved:
            return (coefficients @ self.design(rows))[:, :, None]
        if not kept:
            return (coefficients @ self.design(nodes))[:, None, :]
        sizes = [len((nodes if f in moved else rows).features(f)) for f in self.factors]
        axes = [1 + self.factors.index(factor) for factor in kept + moved]
        left, right = rows.product(kept), nodes.product(moved)
        grid = coefficients.reshape(-1, *sizes).transpose(0, *axes)
        return left.T @ (grid.reshape(-1, len(left), len(right)) @ right)


INTERCEPT = Product((), "constant")


@dataclass(frozen=True, eq=False)
class Predictor:
    """Terms with the prior variance of each feature, and (outputs, features) coefficients.

    The intercept comes first, with prior mean `centre`; all other prior means are 0.
    """

    priors: Mapping[Term, Floats]
    coefficients: Floats
    centre: Floats

    @classmethod
    def constant(cls, values: Floats | list[float], variance: float) -> "Predictor":
        """Return outputs that no parent moves, with priors centred where they start."""
        start = np.array(values, dtype=float)
        return cls({INTERCEPT: np.array([variance])}, start[:, None], start)

    @property
    def is_constant(self) -> bool:
        """Whether it has only the intercept."""
        return len(self.priors) == 1

    @property
    def precision(self) -> Floats:
        """The prior precision of each output's coefficients."""
        return 1 / np.concatenate(list(self.priors.values()))

    @property
    def prior_mean(self) -> Floats:
        """The prior mean of the coefficients."""
        mean = np.zeros_like(self.coefficients)
        mean[:, 0] = self.centre
        return mean

    def pieces(self) -> Iterator[tuple[Term, Floats]]:
        """Yield each term with its coefficients."""
        start = 0
        for term, prior in self.priors.items():
            yield term, self.coefficients[:, start : start + len(prior)]
            start += len(prior)

    def with_terms(self, priors: Mapping[Term, Floats]) -> "Predictor":
        """Return the predictor with these terms; those that it had keep their coefficients."""
        known = dict(self.pieces())
        blocks = [known.get(t, np.zeros((len(self.centre), len(v)))) for t, v in priors.items()]
        return replace(self, priors=priors, coefficients=np.hstack(blocks))

    def design(self, inputs: Inputs) -> Floats:
        """Return the (features, rows) values of all terms."""
        return np.concatenate([term.design(inputs) for term in self.priors])

    def crossed(self, rows: Inputs, nodes: Inputs) -> Floats:
        """Return the (outputs, rows, nodes) values, where either of the last axes may be 1 long."""
        sums: dict[tuple[int, ...], Floats] = {}
        for term, coefficients in self.pieces():
            values = term.crossed(coefficients, rows, nodes)
            sums[values.shape] = sums[values.shape] + values if values.shape in sums else values
        smallest, *others = sorted(sums.values(), key=np.size)
        return sum(others, smallest)
