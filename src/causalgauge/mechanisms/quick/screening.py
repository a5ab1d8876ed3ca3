"""Quick looks at additive fits, which spare most of the full ones."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from causalgauge.mechanisms.features.matrix import FeatureMatrix
from causalgauge.mechanisms.features.variable import Variable
from causalgauge.mechanisms.independence import ROWS_PER_FEATURE, held_features
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.linear import whitener

_CURVES_OF_STEPS = 3
_MOST_PRODUCTS = 3


def screen(
    design: FeatureMatrix, target: int, given: Collection[int], candidates: Sequence[int]
) -> Floats:
    """Return a rough log p-value for each candidate as one more parent of the target.

    One pass over the rows serves all candidates. It errs towards rejection: use it to rank.
    """
    rows = design.complete([target, *given])
    count, variable = design.count(rows), design.variables[target]
    parents = [design.variables[column] for column in sorted(given)]
    held = held_features(parents, count)
    blocks = [design.variables[candidate].smooth for candidate in candidates]
    if count <= len(held) + 2 or not variable.smooth or not any(blocks):
        return np.zeros(len(candidates))
    # Each candidate's features fill one row of this index, padded with the constant.
    steps = np.arange(max(map(len, blocks)))
    real = steps < np.array([len(block) for block in blocks])[:, None]
    index = (np.array([block.start for block in blocks])[:, None] + steps) * real
    found = _probes(design, variable, parents, held, rows)
    probes = np.zeros((len(found), design.size))
    probes[:, rows] = found
    if 2 * index.size > len(design.features):
        sums = (design.features @ probes.T)[index]
    else:
        sums = design.features[index] @ probes.T
    squares = sums**2 * (real / _unexplained(design, index, held, count))[..., None]
    freedom = (steps[:, None] + 1.0) * np.arange(1, len(probes) + 1)
    ratio = np.maximum(squares.cumsum(axis=1).cumsum(axis=2) / freedom, 1.0)
    # Chernoff's bound on the chi-square tail keeps its order where p-values underflow.
    return (freedom / 2 * (np.log(ratio) + 1 - ratio) + np.log(freedom) / 2).min(axis=(1, 2))


def best_product(
    design: FeatureMatrix, target: int, given: Collection[int], candidates: Sequence[int]
) -> tuple[frozenset[int], float]:
    """Return the two candidates whose product adds most to the parents, and roughly its nats."""
    rows = design.complete([target, *given])
    count, variable = design.count(rows), design.variables[target]
    parents = [design.variables[column] for column in sorted(given)]
    held = held_features(parents, count)
    usable = [candidate for candidate in candidates if design.variables[candidate].smooth]
    if count <= len(held) + 2 or not variable.smooth or len(usable) < 2:
        return frozenset(), 0.0
    lines = design.take(np.array([design.variables[c].smooth.start for c in usable]), rows)
    sums = np.triu((lines * _probes(design, variable, parents, held, rows)[0]) @ lines.T, 1)
    first, second = divmod(int(np.abs(sums).argmax()), len(usable))
    size = ((lines[first] * lines[second]) ** 2).sum() + 1e-9
    return frozenset((usable[first], usable[second])), float(sums[first, second] ** 2 / size / 2)


def additive_losses(
    design: FeatureMatrix, target: int, parents: Collection[int]
) -> dict[int, float]:
    """Return roughly the nats that an additive fit of the target would lose without each parent."""
    columns = sorted(parents)
    rows = design.complete([target, *columns])
    count, response = design.count(rows), design.variables[target].smooth[:1]
    blocks = [design.variables[column].smooth for column in columns]
    features = np.array([0, *(feature for block in blocks for feature in block), *response])
    if count < ROWS_PER_FEATURE * len(features) or not (response and all(blocks)):
        return dict.fromkeys(columns, 0.0)
    # The whitener's last row holds the coefficients over the root of the residual sum of squares.
    white = whitener(design.gram(features, rows) / count)
    covariance, coefficients = white[:-1, :-1].T @ white[:-1, :-1], white[-1]
    losses, start = {}, 1
    for column, block in zip(columns, blocks, strict=True):
        own, start = slice(start, start + len(block)), start + len(block)
        scores = whitener(covariance[own, own]) @ coefficients[own]
        losses[column] = (count * math.log1p(scores @ scores) - len(block)) / 2
    return losses


def _probes(
    design: FeatureMatrix,
    target: Variable,
    parents: Sequence[Variable],
    held: Ints,
    rows: Ints | slice,
) -> Floats:
    """Return whitened residuals that a further parent would be correlated with.

    They are the target's own, for an effect on its mean; their size, for an effect on its scale;
    and their products with the parents, for an effect on a parent's slope.
    """
    inputs, white = design.take(held, rows), whitener(design.gram(held, rows))
    inverse = white.T @ white
    own = target.smooth[: 1 if target.warps else _CURVES_OF_STEPS if target.ordered else None]
    left = design.take(np.array(own), rows)
    left -= left @ inputs.T @ inverse @ inputs
    lines = np.array([parent.smooth.start for parent in parents if parent.smooth], np.intp)
    more = left[0] * design.take(lines[:_MOST_PRODUCTS], rows)
    if target.warps:
        more = np.concatenate([np.abs(left), more])
    left = np.concatenate([left, more - more @ inputs.T @ inverse @ inputs])
    return whitener(left @ left.T / (left.shape[1] - len(held))) @ left


def _unexplained(design: FeatureMatrix, index: Ints, held: Ints, count: int) -> Floats:
    """Return the sum of squares that the held features leave of each of these, on `count` rows.

    It is scaled from the Gram matrix of all rows, as if cells were missing at random.
    """
    explained = whitener(design.gram(held, slice(None))) @ design.cross(held, index.ravel())
    seen = design.squares[index] + 1e-9
    share = (explained**2).sum(axis=0).reshape(index.shape) * design.size**2 / (seen**2 * count)
    return seen * (count / design.size) * np.maximum(1 - share, 0.01)
