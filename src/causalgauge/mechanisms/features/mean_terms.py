"""The terms of a conditional mean: each input's line and curves, and their products."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from causalgauge.data.rows import Clusters
from causalgauge.mechanisms.features.matrix import FeatureMatrix
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.basis import standardised
from causalgauge.numerics.linear import solve_positive

FOLDS = 5
# Features are held for this many cells at a time.
_CELLS = 12_000_000
_MOST_PRODUCTS = 300


class _Term(NamedTuple):
    """A product of features, by their rows in the stacked expansions; row 0 is the constant."""

    left: int
    right: int
    block: object
    variance: float = 1.0


class _Training(NamedTuple):
    """The rows that are fitted, their (terms, rows) features and each fold's Gram.

    The features are the `basis` times the plain terms.
    """

    rows: Ints
    features: Floats
    grams: Floats
    basis: Floats


@dataclass(frozen=True, eq=False)
class MeanTerms:
    """The terms of some complete columns.

    With `has_cause` the first input may be set to other values, and may change every term.
    """

    design: FeatureMatrix
    inputs: Sequence[int]
    weights: Floats
    has_cause: bool = False

    @cached_property
    def folds(self) -> Ints:
        """Each row's fold. Clusters stay whole."""
        return self.design.rows.blocks(FOLDS)

    @cached_property
    def cause_width(self) -> int:
        """The number of the cause's features, which follow the constant."""
        return len(self._variances(self.inputs[0])) if self.has_cause else 0

    @cached_property
    def chunks(self) -> list[slice]:
        """The rows, in runs whose features fit in memory."""
        step = _CELLS // len(self._terms)
        return [slice(start, start + step) for start in range(0, self.design.size, step)]

    def expanded(self, column: int, values: Floats) -> Floats:
        """Return a column's (features, rows): its line in its own units, then its smooth ones."""
        features = self.design.expansions(column)
        smooth = features.smooth(values)[: self._most_curves[column] if features.ordered else None]
        return smooth if features.given is None else np.vstack([features.given(values)[:1], smooth])

    def stacked(self, rows: Ints | slice) -> Floats:
        """Return the constant and every input's features in these rows."""
        return self._stacked[:, rows] if len(self.chunks) == 1 else self._stack(rows)

    def raw(self, rows: Ints | slice) -> Floats:
        """Return the (rows, inputs) values."""
        return np.column_stack([self.design.columns[k].values[rows] for k in self.inputs])

    @cached_property
    def factors(self) -> Ints:
        """The (2, terms) rows of the stacked features whose product each term is."""
        return np.array([term[:2] for term in self._terms]).T

    @cached_property
    def priors(self) -> tuple[Ints, Floats]:
        """Each term's block, and its prior variance relative to the others there."""
        numbers = dict[object, int]()
        blocks = np.array([numbers.setdefault(term.block, len(numbers)) for term in self._terms])
        return blocks, np.array([term.variance for term in self._terms])

    @cached_property
    def training(self) -> _Training:
        """The features of the rows that are fitted, each product less what its factors can say.

        Where some combinations of two inputs never occur, a product could pass for an input's own
        term. The rows cannot choose, so a fit reaches those combinations by adding up.
        """
        rows, (left, right) = self.design.rows.sample(_CELLS // len(self._terms)), self.factors
        stacked, weights, basis = self.stacked(rows), self.weights[rows], np.eye(len(left))
        features = stacked[left]
        widths = [1, *(len(self._variances(column)) for column in self.inputs)]
        owner = np.repeat(np.arange(len(widths)), widths)
        pairs = np.where(right > 0, owner[left] * len(widths) + owner[right], 0)
        for pair in np.unique(pairs)[1:]:
            products = np.flatnonzero(pairs == pair)
            own = np.unique([0, *left[products], *right[products]])
            plain, factors = features[products] * stacked[right[products]], stacked[own]
            gram = weighted_gram(factors, weights) + 1e-9 * np.eye(len(own))
            shares = solve_positive(gram, factors * weights @ plain.T).T
            features[products], basis[np.ix_(products, own)] = plain - shares @ factors, -shares
        held = self.folds[rows] == np.arange(FOLDS)[:, None]
        grams = np.array([weighted_gram(features[:, own], weights[own]) for own in held])
        return _Training(rows, features, grams, basis)

    def design_effects(
        self, kept: Ints, left: Callable[[], Floats], used: Floats | float = 0.0
    ) -> Floats:
        """Return how many times the clusters multiply the variance of each kept term's slope.

        This is Moulton's (1986) factor. `left` gives the fitted rows' residuals, of a fit in which
        the terms `used` these degrees of freedom.
        """
        if self._clustering is None:
            return np.ones(len(kept))
        (clusters, between), scores = self._clustering, self.weights[self.training.rows] * left()
        spare = max(1 - float(np.sum(used * between[kept])) / clusters.units, 0.1)
        ratio = float(np.sum(clusters.sums(scores) ** 2) / (scores @ scores + 1e-300)) / spare
        return 1 + max(ratio - 1, 0) * between[kept]

    @cached_property
    def _clustering(self) -> tuple[Clusters, Floats] | None:
        """The clusters of the fitted rows, and each term's correlation within them."""
        if not isinstance(self.design.rows, Clusters):
            return None
        rows, features, *_ = self.training
        clusters = self.design.rows.take(rows)
        sums = clusters.sums(features)
        sizes = np.vecdot(sums, sums) / (np.vecdot(features, features) + 1e-300)
        return clusters, np.clip((sizes - 1) / max(sizes[0] - 1, 1e-9), 0, 1)

    def balanced(
        self, weights: Floats, causes: Floats, population: Floats, left: Floats
    ) -> tuple[Floats, Floats]:
        """Return (causes, rows) weights, moved toward the population's mean of each input's terms.

        They move as a ridge regression's would (Ben-Michael et al. 2021), given what a fit has
        `left` of the outcome. With them come the (causes, terms) biases that the remaining gaps may
        leave. Both are in standard deviations of the outcome.
        """
        (rows, features, grams, _), (blocks, shapes) = self.training, self.priors
        own, moved = np.flatnonzero(self.factors[1] == 0), weights.copy()
        every = np.vstack([population, weights])
        means = np.sum([every[:, part] @ self.stacked(part).T for part in self.chunks], axis=0)
        wanted = np.tile(means[0], (len(causes), 1))
        wanted[:, 1 : self.cause_width + 1] = self.expanded(self.inputs[0], causes).T
        # Any input may explain its share of the outcome, and the cause is never shrunk.
        gram = grams.sum(axis=0)
        sizes = np.bincount(blocks, shapes * gram.diagonal() / gram[0, 0]) + 1e-9
        variances = (shapes / sizes[blocks])[own] / len(self.inputs)
        variances[: self.cause_width + 1] = 1e6
        ridge = (left.var() + 1e-9) * self.design_effects(own, lambda: left[rows]) / variances
        gram = gram[np.ix_(own, own)] + np.diag(ridge)
        steps = solve_positive(gram, (wanted - means[1:]).T).T
        moved[:, rows] += steps @ features[own] * self.weights[rows]
        return moved, steps * ridge * np.sqrt(variances)

    @cached_property
    def _most_curves(self) -> dict[int, int]:
        """The curves that each input may have: fewer, if it hardly varies within clusters."""
        rows, sizes = self.design.rows, dict.fromkeys(self.inputs, float(self.design.size))
        for column in self.inputs if isinstance(rows, Clusters) else ():
            values = standardised(self.design.columns[column].values)
            sizes[column] /= max(float(np.sum(rows.sums(values) ** 2)) / len(values), 1)
        most = 150 / max(len(self.inputs), 1)
        return {column: int(np.clip(min(size / 15, most), 3, 13)) for column, size in sizes.items()}

    def _variances(self, column: int) -> Floats:
        features = self.design.expansions(column)
        smooth = (
            1 / features.smooth.roughness[: self._most_curves[column] if features.ordered else None]
        )
        return smooth if features.given is None else np.append(smooth[:1], smooth)

    def _stack(self, rows: Ints | slice) -> Floats:
        columns = (self.expanded(k, self.design.columns[k].values[rows]) for k in self.inputs)
        return np.vstack([np.ones(len(self.weights[rows])), *columns])

    @cached_property
    def _stacked(self) -> Floats:
        return self._stack(slice(None))

    @cached_property
    def _terms(self) -> list[_Term]:
        """Return the constant, each input's own terms, and the products that the rows can bear."""
        terms, start, gentlest = [_Term(0, 0, "constant")], 1, []
        for column in self.inputs:
            features, variances = self.design.expansions(column), self._variances(column)
            lines = (1 + (features.given is not None)) * features.ordered
            terms += [
                _Term(start + k, 0, (column, min(k, lines)), variance)
                for k, variance in enumerate(variances)
            ]
            # A category's levels all count as lines.
            degrees = np.arange(len(variances)) - lines + 2 if lines else np.ones(len(variances))
            low = [(start + k, int(d)) for k, d in enumerate(degrees.clip(1)) if d <= 4]
            gentlest.append(low if len(low) <= 20 else [])
            start += len(variances)
        room, few = min(_MOST_PRODUCTS, self.design.size // 2), len(self.inputs) <= 6
        products = []
        for (a, first), (b, second) in combinations(enumerate(gentlest), 2):
            modifies = self.has_cause and a == 0
            for left, i in first:
                for right, j in second:
                    if i + j <= (5 if few else 3 if modifies else 2):
                        block = ("product", (a, b) if few else modifies, i + j > 2)
                        rank = (i + j - modifies, not modifies)
                        products.append((rank, _Term(left, right, block, (i * j) ** -2.0)))
        # A kind of product is used whole or not at all, so that the order of columns is nothing.
        for rank in sorted({rank for rank, _ in products}):
            if len(kind := [term for own, term in products if own == rank]) <= room:
                terms, room = terms + kind, room - len(kind)
        return terms


def weighted_gram(features: Floats, weights: Floats) -> Floats:
    """Return the weighted sums of products of (features, rows)."""
    scaled = features * np.sqrt(weights)
    return scaled @ scaled.T
