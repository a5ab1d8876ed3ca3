"""A control variate for scores on complete rows: straight lines on one imputation of all rows.

Families with different gaps are scored on different rows, so chance and selection alone set
equivalent graphs tens of nats apart. Lines on those rows err alike, and lines on all rows do not.
"""

from collections.abc import Collection

import numpy as np

from causalgauge.mechanisms.design import Design
from causalgauge.numerics.arrays import Floats, Ints, fixed_generator, on_rows
from causalgauge.numerics.linear import invert_positive, residuals_on

_SWEEPS = 30


def first_features(design: Design) -> Floats:
    """Return each column's straight line, or the contrast of its commonest level."""
    return design.features[[v.smooth.start if v.smooth else 0 for v in design.variables]]


def imputed(design: Design) -> Floats:
    """Return each column's first feature, with gaps drawn by stochastic EM under a normal law."""
    lines, rng = first_features(design), fixed_generator()
    gaps = {k: np.flatnonzero(~design.present[k]) for k in sorted(design.gaps(range(len(design))))}
    for column, rows in gaps.items():
        lines[column, rows] = rng.normal(size=len(rows))
    for _ in range(_SWEEPS):
        lines -= lines.mean(axis=1, keepdims=True)
        precision = invert_positive((lines @ lines.T + np.eye(len(lines))) / design.size)
        for column, rows in gaps.items():
            own = precision[column, column]
            pull = (precision[column] @ lines)[rows] / own
            lines[column, rows] += rng.normal(size=len(rows)) / own**0.5 - pull
    return lines


def linear_likelihood(
    lines: Floats, target: int, parents: Collection[int], rows: Ints | slice
) -> Floats:
    """Return each of these rows' normal log-likelihood under a regression on them."""
    block = on_rows(lines[[target, *parents]], rows)
    block = block - block.mean(axis=1, keepdims=True)
    squares = (residuals_on(block[0], block[1:]) if parents else block[0]) ** 2
    variance = squares.mean() + 1e-4
    return -(np.log(variance) + squares / variance) / 2
