"""Additive noise among whole numbers, which can fit exactly one way only (Peters et al. 2010)."""

import math

import numpy as np

from causalgauge.data.kinds import MOST_STEPS, is_nominal
from causalgauge.data.rows import Clusters
from causalgauge.data.table import Column
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.independence import p_value
from causalgauge.numerics.arrays import Floats

_ROWS_PER_CELL, _LEAST_EXPLAINED = 5, 0.25


def additive_asymmetry(x: Column, y: Column) -> float:
    """Return near 1 if y is a function of x plus noise and not the reverse; near -1 if vice versa.

    It is near 0 if both ways fit or neither does, and for columns that are not a few whole steps.
    """
    first, second = _in_steps(x), _in_steps(y)
    if first is None or second is None:
        return 0.0
    # In a sparse table, or under a weak link, one direction fits by lack of power alone.
    if len(first) < _ROWS_PER_CELL * len(np.unique(first)) * len(np.unique(second)):
        return 0.0
    if max(_explained(first, second), _explained(second, first)) < _LEAST_EXPLAINED:
        return 0.0
    there, back = _misfit(first, second), _misfit(second, first)
    return _fits(there) * math.tanh(back / 12) - _fits(back) * math.tanh(there / 12)


def _explained(cause: Floats, effect: Floats) -> float:
    return float(Clusters.of(cause).means(effect).var() / effect.var())


def _in_steps(column: Column) -> Floats | None:
    levels = np.unique(column.values)
    if is_nominal(column) or not 2 < len(levels) <= MOST_STEPS:
        return None
    steps = (column.values - levels[0]) / np.diff(levels).min()
    return steps.round() if np.allclose(steps, steps.round(), atol=1e-4) else None


def _misfit(cause: Floats, effect: Floats) -> float:
    """Return -log10 of the p-value that the effect's noise is independent of the cause."""
    means = Clusters.of(cause).means(effect)
    # All means lie a whole number apart, so their common fraction is taken off before rounding.
    fraction = np.angle(np.exp(2j * np.pi * means).sum()) / (2 * np.pi)
    noise = effect - np.round(means - fraction)
    ends = [Column("", "category", Clusters.of(v).cluster.astype(float)) for v in (cause, noise)]
    return -math.log10(max(p_value(Design(ends), 0, 1, ()), 1e-300)) if np.ptp(noise) else 0.0


def _fits(misfit: float) -> float:
    return math.exp(-max(misfit - 2, 0))
