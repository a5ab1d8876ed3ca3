"""Units whose label was left out of the table, though each still has its rows together."""

from collections.abc import Iterator, Sequence

import numpy as np

from causalgauge.data.kinds import is_nominal
from causalgauge.data.rows import Clusters
from causalgauge.data.table import Column, as_units
from causalgauge.mechanisms.features.levels import is_set_by
from causalgauge.numerics.arrays import Bools
from causalgauge.read.tabular.timelines import calendar_part, has_wave_name
from causalgauge.series.clock.memory import scores_of
from causalgauge.series.clock.sorting import is_periodic, sweep_share
from causalgauge.series.clock.timing import MOST_WAVES, rows_each
from causalgauge.series.units.labels import (
    FEWEST_UNITS,
    MOST_COLUMNS,
    UNNAMED_NATS,
    are_shared,
    between_nats,
)
from causalgauge.series.units.repeats import agreement, is_repetitive


def units_in_runs(columns: Sequence[Column]) -> Column | None:
    """Return runs of rows as units, if the columns mark them out and another differs by them."""
    columns = columns[:MOST_COLUMNS]
    for name, starts in (*_restarts(columns), *_joint_changes(columns)):
        units = Clusters(np.append(0, np.cumsum(starts)))
        free = (column for column in columns if not is_set_by(column.values, units.cluster))
        differ = (between_nats(scores_of(column), units) > UNNAMED_NATS for column in free)
        if units.units >= 2 * FEWEST_UNITS and are_shared(units) and any(differ):
            return as_units(Column(f"(runs of {name})", "category", units.cluster.astype(float)))
    return None


def separate_runs(columns: Sequence[Column]) -> Column | None:
    """Return short units that cannot be stretches of one series, which goes on across its runs."""
    # Months that start again are more often a series' seasons than a subject's visits.
    runs = units_in_runs([c for c in columns if calendar_part(c.name) in (None, "year")])
    if runs is None or rows_each(runs) > MOST_WAVES:
        return None
    across = np.diff(runs.values) > 0
    free = (c for c in columns[:MOST_COLUMNS] if not is_set_by(c.values, runs.values))
    steps = (np.nan_to_num(np.diff(scores_of(column))) for column in free)
    return runs if any(own[across].var() > 2 * own[~across].var() for own in steps) else None


def _restarts(columns: Sequence[Column]) -> Iterator[tuple[str, Bools]]:
    """Yield where a wave starts again, if it goes through its values in one order."""
    for column in (c for c in columns if has_wave_name(c.name) and not is_nominal(c)):
        ways = np.sign(np.diff(column.values))
        if ways.all() and (is_periodic(column.values) or sweep_share(column.values) > 0.5):
            yield column.name, ways == (1 if np.nansum(ways) < 0 else -1)


def _joint_changes(columns: Sequence[Column]) -> Iterator[tuple[str, Bools]]:
    """Yield where columns change that stand still together, as a subject's age and sex do.

    One must have many values in no order, and a measurement must go on changing, or the runs could
    be those of a sorting or of a table of frequencies.
    """
    changes = {column: np.diff(column.values) != 0 for column in columns}
    still = {c: own for c, own in changes.items() if own.mean() < 0.4 * (1 - agreement(c.values))}
    leads = [c for c in still if _is_unsorted(c)]
    if not leads or all(c in still or is_nominal(c) or c.levels for c in columns):
        return
    lead = max(leads, key=lambda column: still[column].sum())
    often = (own for own in still.values() if own.sum() > still[lead].sum() / 4)
    if len(together := [own for own in often if still[lead][own].mean() > 0.8]) > 1:
        yield lead.name, np.any(together, axis=0)


def _is_unsorted(column: Column) -> bool:
    """Return whether many values turn about as often as random ones, at two changes in three."""
    steps = np.diff(column.values)
    ways = np.sign(steps[np.abs(steps) > 0])
    many = not is_nominal(column) and is_repetitive(column.values) and len(ways) > FEWEST_UNITS
    return bool(many and np.mean(np.diff(ways) != 0) > 0.55)
