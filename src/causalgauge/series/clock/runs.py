"""Listings in runs, over which some columns stand still: an experiment's sweeps, or places."""

from collections.abc import Sequence
from itertools import combinations, islice

import numpy as np

from causalgauge.data.balance import are_crossed
from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.read.tabular.sheet import name_words
from causalgauge.read.tabular.timelines import has_time_name

# A setting changes on at most this share of the steps.
_SELDOM = 0.25
_FEWEST_RUNS = 8
# The share of a sweep's steps that go its way within runs, and of those between runs that go back.
_ONWARD, _BACK = 0.95, 0.8
# Runs are uneven if their lengths have this coefficient of variation.
_UNEVEN = 0.5
_AXES = {"row", "col", "column", "range", "x", "y", "easting", "northing"}
_AXES |= {"lat", "latitude", "lon", "long", "longitude"}


def is_a_lattice(columns: Sequence[Column]) -> bool:
    """Return whether the rows are the points of a grid in space, as a field's plots are."""
    axes = (column for column in columns if _AXES.intersection(name_words(column.name)))
    return any(are_crossed(*pair) for pair in combinations(islice(axes, 4), 2))


def is_listed_in_runs(columns: Sequence[Column]) -> bool:
    """Return whether rows are like their neighbours because they share settings, and not a time.

    Either another column sweeps through each run and starts again, or several measurements change
    together after uneven runs, which a series that is updated more slowly does not do.
    """
    free = [column for column in columns if not has_time_name(column.name)]
    changes = {column: np.abs(np.diff(column.values)) > 0 for column in free}
    settings = [column for column in free if 0 < changes[column].mean() <= _SELDOM]
    if len(settings) < 2:
        return False
    edges = np.any([changes[column] for column in settings], axis=0)
    if edges.sum() < _FEWEST_RUNS or edges.mean() > 0.5:
        return False
    if any(_sweeps(column.values, edges) for column in free if column not in settings):
        return True
    measured = [changes[c] for c in settings if c.kind == "continuous"]
    together = np.flatnonzero(np.sum(measured, axis=0) >= 3) if measured else np.zeros(0)
    lengths = np.diff(together)
    enough = len(together) >= max(_FEWEST_RUNS, edges.sum() / 2)
    return bool(enough and lengths.std() > _UNEVEN * lengths.mean())


def _sweeps(values: Floats, edges: Bools) -> bool:
    """Return whether values go one way within runs and back between them, unlike a counter."""
    steps = np.diff(values)
    way = np.sign(np.nansum(np.sign(steps[~edges])))
    inside, between = way * steps[~edges], way * steps[edges]
    counts = np.mean(inside == 1) > _ONWARD
    return bool(np.mean(inside > 0) > _ONWARD and np.mean(between < 0) > _BACK and not counts)
