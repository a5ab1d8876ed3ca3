"""The features through which a set of parents may act: lines, curves and products."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from causalgauge.mechanisms.features.matrix import FeatureMatrix
from causalgauge.mechanisms.form import ANY_FORM, Form
from causalgauge.mechanisms.quick.shrinkage import Layout
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.linear import whitener

# Scales and products use only this many of a column's gentlest features.
_GENTLE = 4
# Products whose degrees add to more than this are left out.
_PRODUCT_DEGREE = 5
_MOST_PAIRS = 4
# A pair's products are offered to the fit when their score statistic, in standard deviations
# above its mean under additivity, passes this.
_PROMISING = 3.0


class Terms(NamedTuple):
    """Features of shape (features, rows), the first of them constant, with their whitener."""

    features: Floats
    layout: Layout
    white: Floats


class Parents:
    """Some columns on some rows, as the inputs of a fit.

    `lines` counts their straight lines, and `plain` those and the contrasts of categories.
    """

    def __init__(
        self,
        design: FeatureMatrix,
        columns: Sequence[int],
        rows: Ints | slice,
        form: Form = ANY_FORM,
    ) -> None:
        self._design, self._rows, self.form = design, rows, form
        self.variables = [design.variables[column] for column in columns]
        self._degrees = tuple(v.degrees[:_GENTLE] for v in self.variables)
        self._interacting: dict[frozenset[tuple[int, ...]], Terms] = {}
        self.lines = sum(bool(v.lines) for v in self.variables)
        self.plain = sum(1 if v.lines else len(v.smooth) for v in self.variables)

    @cached_property
    def additive(self) -> Terms:
        """The plain terms, and then the curves, gentlest first.

        Categories stand before the lines. A line that stood first would take up part of their
        effects, and seem useful for making the rest cheaper.
        """
        ranked = sorted(
            (v.ordered or degree == 1, degree, block, feature)
            for block, v in enumerate(self.variables)
            for feature, degree in v.effects
            if self.form.curves or not v.ordered or feature == v.lines[-1]
        )[: max(self._design.count(self._rows), self.plain)]
        free = 0 if self.plain > self.lines else self.lines
        _, degrees, blocks, features = zip(*ranked, strict=True) if ranked else ((),) * 4
        return self._terms([0, *features], Layout(1 + free, blocks[free:], degrees[free:]))

    @cached_property
    def gentle(self) -> Terms:
        """The constant and each parent's gentlest features, all penalised."""
        features = [0, *(feature for v in self.variables for feature in v.smooth[:_GENTLE])]
        blocks = tuple(block for block, own in enumerate(self._degrees) for _ in own)
        degrees = tuple(d + bool(v.lines) for v in self.variables for d in v.degrees[:_GENTLE])
        return self._terms(features, Layout(1, blocks, degrees))

    def _terms(self, features: list[int], layout: Layout) -> Terms:
        index = np.array(features)
        taken = self._design.take(index, self._rows)
        whole = isinstance(self._rows, slice)
        gram = self._design.gram(index, self._rows) if whole else taken @ taken.T
        return Terms(taken, layout, whitener(gram))

    def products(self, groups: Sequence[tuple[int, ...]], most: int) -> tuple[Floats, Layout]:
        """Return products within each group of parents, up to a total degree, gentlest first."""
        factors, layout = _product_plan(self._degrees, tuple(groups), most)
        features = self.gentle.features
        products = features[factors[0]]
        for factor in factors[1:]:
            products *= features[factor]
        return products, layout

    def interacting(self, residuals: Floats, counts: Floats | None = None) -> Terms:
        """Return the additive terms and the products that promise to explain the residuals.

        `residuals` has shape (responses, rows), and each row stands for `counts` like it.
        """
        if len(self.variables) < 2 or not self.form.products:
            return self.additive
        if not (pairs := self._promising_pairs(residuals, counts)):
            return self.additive
        key = frozenset(pairs)
        if key not in self._interacting:
            self._interacting[key] = self._with_products(pairs, weighted=counts is not None)
        return self._interacting[key]

    def _with_products(self, pairs: list[tuple[int, ...]], weighted: bool) -> Terms:
        additive = self.additive
        triples = [
            triple
            for triple in combinations(sorted({parent for pair in pairs for parent in pair}), 3)
            if sum(pair in pairs for pair in combinations(triple, 2)) > 1
        ]
        products, extra = self.products([*pairs, *triples[:2]], _PRODUCT_DEGREE)
        if not weighted and len(products) + len(additive.features) > products.shape[1] / 2:
            return additive
        free, blocks, degrees = additive.layout
        blocks += tuple(len(self.variables) + block for block in extra.blocks)
        cross = products @ additive.features.T @ additive.white.T
        white = np.zeros((len(blocks) + free,) * 2)
        split = len(additive.white)
        white[:split, :split] = additive.white
        own = products @ products.T
        white[split:, split:] = rest = whitener(own * (1 + 1e-7) - cross @ cross.T)
        white[split:, :split] = -rest @ cross @ additive.white
        features = np.concatenate([additive.features, products])
        return Terms(features, Layout(free, blocks, degrees + extra.degrees), white)

    def _promising_pairs(self, residuals: Floats, counts: Floats | None) -> list[tuple[int, ...]]:
        features = self.gentle.features[1:]
        statistic, squares = np.zeros((len(features), len(features))), features * features
        for residual in residuals:
            counted = residual if counts is None else residual * counts
            weighted, variance = features * counted, (squares * (counted * residual)) @ squares.T
            statistic += (weighted @ features.T) ** 2 / (variance + 1e-12) - 1
        emphasis, membership = _pair_weights(self._degrees)
        promise = (membership.T @ (emphasis * statistic) @ membership).tolist()
        pairs = sorted((-promise[a][b], a, b) for a, b in combinations(range(len(promise)), 2))
        least = _PROMISING * math.sqrt(2 * len(residuals))
        return [(a, b) for lack, a, b in pairs[:_MOST_PAIRS] if -lack > least]


@lru_cache(maxsize=512)
def _product_plan(
    degrees: tuple[tuple[int, ...], ...], groups: tuple[tuple[int, ...], ...], most: int
) -> tuple[Ints, Layout]:
    """Return each product's factors among the gentle features, shape (factors, products)."""
    starts = np.cumsum([1, *map(len, degrees)]).tolist()
    width = max(map(len, groups))
    plan = []
    for block, group in enumerate(groups):
        for choice in product(*(enumerate(degrees[parent], starts[parent]) for parent in group)):
            factors, own = zip(*choice, strict=True)
            if sum(own) <= most:
                plan.append((sum(own), block, factors + (0,) * (width - len(factors))))
    plan.sort()
    layout = Layout(0, tuple(row[1] for row in plan), tuple(row[0] for row in plan))
    return np.array([row[2] for row in plan], np.intp).reshape(-1, width).T, layout


@lru_cache(maxsize=128)
def _pair_weights(degrees: tuple[tuple[int, ...], ...]) -> tuple[Floats, Floats]:
    """Return weights that favour gentle products and have norm 1 for each pair of parents."""
    degree = np.array([d for own in degrees for d in own], float)
    membership = np.repeat(np.eye(len(degrees)), list(map(len, degrees)), axis=0)
    emphasis = (degree[:, None] + degree) ** -2
    norms = np.sqrt(membership.T @ emphasis**2 @ membership)
    return emphasis / (membership @ norms @ membership.T), membership
