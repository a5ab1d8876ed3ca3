"""How alike the nearby rows of a table are, once sorting and stacking are allowed for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalgauge.data.rows import Timeline
from causalgauge.data.table import Column, Table
from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.numerics.basis import normal_scores, standardised
from causalgauge.series.clock.ordering import FEWEST_TIMES, in_time_order, with_recordings
from causalgauge.series.clock.sorting import Layout, find_layout

_MOST_CELLS = 300_000
_MOST_ROWS = 10_000
# Every pair of columns is compared at every lag, so a wide table gets fewer lags.
_MOST_LAGS, _FEWEST_LAGS, _MOST_COLUMN_LAGS = 30, 8, 600


@dataclass(frozen=True, eq=False)
class CrossCorrelation:
    """Two features of each named column on a sample of the rows, and their lagged correlations.

    `features` holds the columns' normal scores, then their sizes, which show a bend or a change
    of spread; for a category, its two commonest levels. `values` has each column without the
    damping of ranks, and `changes` says where it differs from the row before. Rows are `timed` if a
    clock spaces them.
    """

    names: list[str]
    features: Floats
    values: Floats
    changes: Bools
    timeline: Timeline
    layout: Layout
    timed: bool

    @classmethod
    def of(cls, table: Table) -> "CrossCorrelation":
        """Return the likeness of the table's rows, in time order if it has a clock."""
        table = _sample(table)
        if table.clock and not _is_timed(table := with_recordings(table)):
            assert table.clock is not None
            key = Column(table.clock.name, "continuous", table.clock.values)
            table = replace(table, columns=(*table.columns, key), clock=None)
        timed = table.clock is not None
        if timed or table.group:
            table, timeline = in_time_order(table)
        else:
            table = _without_copies(table)
            timeline = Timeline.unbroken(len(table))
        values = [_filled(column.values) for column in table.columns]
        block = timeline.recording
        layout = Layout([], block, None, None) if timed else find_layout(values, block)
        found = {
            column.name: three
            for k, column in enumerate(table.columns)
            if k not in layout.keys and (three := _features(column, values[k], layout))[0].any()
        }
        stacked = np.array([three[side] for side in range(3) for three in found.values()])
        scaled = standardised(stacked.reshape(-1, len(table)).T)
        features, plain = np.hsplit(scaled, [2 * len(found)])
        changes = np.diff(values)[[name in found for name in table.names]].T != 0
        return cls(list(found), features, plain, changes, timeline, layout, timed)

    @property
    def scores(self) -> Floats:
        """The first feature of each column, shape (rows, columns)."""
        return self.features[:, : len(self.names)]

    @property
    def arranged(self) -> bool:
        """Whether some column sorts or stacks the rows."""
        return bool(self.layout.keys)

    def pairs(self, lag: int) -> tuple[Ints, Ints]:
        """Return the earlier and the later rows that are `lag` apart within one segment."""
        before, segment = self.timeline.earlier(lag), self.layout.segment
        later = np.flatnonzero((before >= 0) & (segment[before] == segment))
        return before[later], later

    @cached_property
    def lagged(self) -> tuple[Floats, Floats]:
        """Correlations as [lag - 1, earlier feature, later feature], and their standard errors.

        Fitting a segment's own mean makes its rows seem unlike, which is undone here. The errors
        are those of independent rows, with a spread that may differ from segment to segment.
        """
        features = self.features.astype(np.float32)
        rows, size = features.shape
        lags = np.clip(_MOST_COLUMN_LAGS // len(self.names), _FEWEST_LAGS, _MOST_LAGS)
        lags = max(min(lags, rows // 6), 1)
        same_row, squares = features.T @ features / rows, features**2
        lengths = np.bincount(self.layout.segment)[self.layout.segment]
        found, errors = np.zeros((lags, size, size)), np.full((lags, size, size), np.inf)
        for lag in range(1, lags + 1):
            earlier, later = self.pairs(lag)
            if len(later) < max(rows / 8, 8):
                break
            fitted = 1 + len(self.layout.curves) * (lag <= 4) / lag**0.5
            lost = np.mean(fitted / np.maximum(lengths[later] - fitted, 1))
            mean = features[earlier].T @ features[later] / len(later)
            found[lag - 1] = (mean + lost * same_row) / (1 + lost)
            uneven = squares[earlier].T @ squares[later] / len(later) - 2 * mean**2
            errors[lag - 1] = np.sqrt(np.maximum(uneven, 1) / len(later))
        return found, errors

    @property
    def own(self) -> Floats:
        """Each column's autocorrelations, shape (lags, columns)."""
        return np.diagonal(self.lagged[0], axis1=1, axis2=2)[:, : len(self.names)]


def _sample(table: Table) -> Table:
    """Return a few long runs of a large table's rows, consecutive in time."""
    most = min(_MOST_ROWS, _MOST_CELLS // max(len(table.columns), 1))
    if len(table) <= most:
        return table
    keys = [key.values for key in (table.clock, table.group) if key]
    rows = Timeline.unbroken(len(table)).sample(most)
    return table.take(np.sort(np.lexsort(keys)[rows]) if keys else rows)


def _is_timed(table: Table) -> bool:
    assert table.clock is not None
    times = len(np.unique(table.clock.values))
    return table.group is not None or times >= min(FEWEST_TIMES, len(table) / 2)


def _without_copies(table: Table) -> Table:
    """Return the table without rows that repeat the one before, unless chance would do that."""
    many = min(30, len(table) / 4)
    if all(len(np.unique(column.values)) < many for column in table.columns[:20]):
        return table
    fresh = np.zeros(len(table), dtype=bool)
    for column in table.columns:
        fresh |= np.diff(_filled(column.values), prepend=np.inf) != 0
    return table.take(fresh)


def _filled(values: Floats) -> Floats:
    """Return the values with each missing one repeating the last, which keeps a sorting intact."""
    known = np.flatnonzero(~np.isnan(values))
    if not known.size:
        return np.zeros_like(values)
    return values[known[np.maximum(np.cumsum(~np.isnan(values)) - 1, 0)]]


def _features(column: Column, filled: Floats, layout: Layout) -> tuple[Floats, ...]:
    """Return a column's two features and its values, all 0 where it is missing."""
    known = ~np.isnan(column.values)
    if column.kind == "category":
        commonest = np.argsort(-np.bincount(filled.astype(np.intp), minlength=3), kind="stable")
        first, second = (layout.remainder(1.0 * (filled == level)) for level in commonest[:2])
        return first * known, second * known, first * known
    rest = layout.remainder(filled) * known
    if not rest.any() or layout.follows_key(filled):
        return (0 * rest,) * 3
    # Ranks of a remainder would turn the ties of a stepped column into its segments' means.
    stepped = np.count_nonzero(np.diff(np.sort(filled))) < len(filled) / 10
    first = rest if stepped else layout.remainder(normal_scores(rest))
    return first * known, layout.remainder(np.abs(first)) * known, rest
