"""Batches that no column labels, found as well-parted clouds of rows.

The model is a Gaussian mixture with one covariance, so the columns may be linked within a batch.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from causalgauge.data.errors import quoted
from causalgauge.data.kinds import Support
from causalgauge.data.rows import Independent
from causalgauge.data.table import Column, Table
from causalgauge.discovery.prior import GraphPrior
from causalgauge.discovery.score import Score
from causalgauge.discovery.search.moves import Search
from causalgauge.discovery.traits.factor import standard_scores
from causalgauge.mechanisms.design import Design
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.linear import residuals_on, whitener

BATCH = "hidden_batch"

# Clouds this many standard deviations apart mislabel about 1 row in 100. Cutting one normal cloud
# in two gives 2.7, and a uniform one 3.5.
_APART = 4.5
_MOST_BATCHES, _FEWEST_COLUMNS, _FEWEST_ROWS = 8, 4, 20
_STEPS = 10
# Batches are sought in all rows of a longer table only if a sample of this size shows them.
_SCREENED_ROWS = 20_000
# Nats a row by which a batch must win. Simulated ones win by 0.35 or more, and curves by about 0.
_LEAD = 0.15
_COMPARED_COLUMNS, _COMPARED_ROWS = 12, 500
# A batch drives a column if it explains this share of its variance.
_DRIVEN = 0.1


def with_batch(table: Table) -> tuple[Table, tuple[dict[str, Any], ...]]:
    """Return the table with a column of batches, if its rows fall into any, and what they drive."""
    numbers = [column for column in table.columns if _is_measurement(column)]
    if (
        not _FEWEST_COLUMNS <= len(numbers) <= len(table) / _FEWEST_ROWS
        or not isinstance(table.rows, Independent)
        or BATCH in (*table.names, *table.set_aside)
    ):
        return table, ()
    if len(table) > _SCREENED_ROWS and not with_batch(_sample(table))[1]:
        return table, ()
    values = _unexplained(numbers, [column for column in table.columns if column not in numbers])
    if (labels := _clouds(values)) is None:
        return table, ()
    shares = 1 - _within(values, labels)[1].var(axis=1)
    driven = [column.name for column, own in zip(numbers, shares, strict=True) if own > _DRIVEN]
    if len(driven) < max(3, len(numbers) / 2) or _one_column_tells(values, labels):
        return table, ()
    if not _beats_curves(values[np.argsort(-shares)[:_COMPARED_COLUMNS]], labels):
        return table, ()
    # Numbered by size, and then by the first column's level.
    sizes, first = np.bincount(labels), min(numbers, key=lambda column: column.name)
    order = np.lexsort([np.bincount(labels, np.nan_to_num(first.values)), -sizes])
    levels = tuple(f"batch {number + 1}" for number in range(len(sizes)))
    column = Column(BATCH, "category", np.argsort(order)[labels].astype(float), levels, hidden=True)
    note = (
        f"The rows fall into {len(sizes)} batches that no column labels, and that differ in "
        f"{quoted(driven)}. They are taken as one more cause, '{BATCH}'."
    )
    table = replace(table, columns=(*table.columns, column), notes=(*table.notes, note))
    return table, ({"name": BATCH, "kind": "batch", "columns": driven, "batches": len(sizes)},)


def _sample(table: Table) -> Table:
    return table.canonical().take(table.rows.sample(_SCREENED_ROWS))


def _is_measurement(column: Column) -> bool:
    if column.kind == "category" or np.isnan(column.values).mean() > 0.1:
        return False
    return not Support.of(column.values).is_stepped


def _unexplained(numbers: list[Column], others: list[Column]) -> Floats:
    """Return (columns, rows) standardised values, less what the other columns explain."""
    values = np.nan_to_num(standard_scores(np.array([column.values for column in numbers])))
    features = Design(others).features if others else np.ones((1, values.shape[1]))
    values = residuals_on(values, features)
    return values / (values.std(axis=1, keepdims=True) + 1e-9)


def _clouds(values: Floats) -> Ints | None:
    """Return the labels of the most clouds that are all well apart, splitting one at a time."""
    labels, best, failures = np.zeros(values.shape[1], np.intp), None, 0
    while failures < 2 and (count := int(labels.max()) + 1) < _MOST_BATCHES:
        parts = [_within(values, labels)[1][:, labels == k] for k in range(count)]
        sizes, axes = np.linalg.eigh([part @ part.T for part in parts])
        widest = int(sizes[:, -1].argmax())
        labels = labels.copy()
        labels[labels == widest] = np.where(axes[widest, :, -1] @ parts[widest] > 0, count, widest)
        for _ in range(_STEPS):
            if (sizes := np.bincount(labels, minlength=count + 1)).min() < _FEWEST_ROWS:
                return best
            means, left = _within(values, labels)
            white = whitener(left @ left.T / left.shape[1] + 1e-3 * np.eye(len(left)))
            centres = means @ white.T
            offsets = np.log(sizes) - (centres**2).sum(axis=1) / 2
            before, labels = labels, (centres @ white @ values + offsets[:, None]).argmax(axis=0)
            if (before == labels).all():
                break
        apart = pdist(centres).min() > _APART and np.bincount(labels, minlength=count + 1).all()
        best, failures = (labels, 0) if apart else (best, failures + 1)
    return best


def _within(values: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Return the (batches, columns) means, and the values less their batch's."""
    members = np.eye(labels.max() + 1)[:, labels]
    means = members @ values.T / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return means, values - means.T @ members


def _one_column_tells(values: Floats, labels: Ints) -> bool:
    """Return whether the clouds are one column's doing: its own modes, or a step along it."""
    means, left = _within(values, labels)
    between = means[labels].T
    alone = between.var(axis=1) / (left.var(axis=1) + 1e-3)
    within = np.cov(left) + 1e-3 * np.eye(len(left))
    together = np.trace(np.linalg.solve(within, np.cov(between)))
    # Along a column whose batches overlap, labels can run unmixed only if it sets them.
    changes = (np.diff(labels[values.argsort(axis=1)], axis=1) != 0).mean(axis=1)
    return bool(alone.max() > 2 / 3 * together or ((changes < 0.02) & (alone < 3.5)).any())


def _beats_curves(values: Floats, labels: Ints) -> bool:
    """Return whether the best graph with the batch as a root beats the best one without it.

    Columns that are joined by curves form clouds too.
    """
    rows = np.lexsort(values.round(9))[:: len(labels) // _COMPARED_ROWS + 1]
    columns = [Column("", "continuous", own[rows]) for own in values]
    batch = Column("", "category", labels[rows].astype(float))

    def best(own: list[Column]) -> float:
        allowed = ~np.eye(len(own), dtype=bool)
        allowed[:, len(values) :] = False
        score = Score(Design(own), GraphPrior.allowing(allowed))
        families = Search(score).run().parents.items()
        return sum(score.design.score(target, parents).score for target, parents in families)

    return best([*columns, batch]) > best(columns) + _LEAD * len(rows)
