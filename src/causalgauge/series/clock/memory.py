"""How much better than independent rows a series explains a table, and how much batches do.

Both are log-likelihoods of the columns' normal scores, once sorting is allowed for. The series is
a sparse vector autoregression with a trend. The batches are unnamed runs of rows, each
with levels of its own, as when a table is listed by place.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from causalgauge.data.kinds import is_nominal
from causalgauge.data.rows import Clusters, Timeline
from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.numerics.autocorrelation import bridged
from causalgauge.numerics.basis import normal_scores, standardised
from causalgauge.numerics.linear import orthonormal_rows
from causalgauge.read.tabular.timelines import has_time_name
from causalgauge.series.clock.sorting import has_running_totals, is_periodic, sweep_share, unsorted
from causalgauge.series.stationarity.own_past import OwnPast, price
from causalgauge.series.stationarity.seasons import find_cycles
from causalgauge.series.stationarity.trends import Trend

# The chance that independent rows show any term of a series.
_LEVEL = 2e-3
_MOST_ROWS, _MOST_CELLS = 5_000, 300_000
# Every column is tried at every lag, so a wide table gets fewer lags.
_MOST_LAGS, _FEWEST_LAGS, _MOST_COLUMN_LAGS = 30, 3, 400
_MOST_TERMS, _MOST_COMPARED, _MOST_CYCLING = 5, 10, 6
# Correlations between rows below this change no finding, however many rows confirm them.
_NEGLIGIBLE = 0.08
# The mean lengths of batches that are tried, the longest batch, and how alike its rows can be.
_BATCH_ROWS, _LONGEST_BATCH, _MOST_ALIKE = (3, 8, 30, 200), 250, 0.9


def scores_of(column: Column) -> Floats:
    """Return normal scores, for a category those of its commonest level, and NaN where missing."""
    known = ~np.isnan(column.values)
    values, scores = column.values[known], column.values.copy()
    if column.kind == "category" and known.any():
        values = 1.0 * (values == np.bincount(values.astype(np.intp)).argmax())
    scores[known] = standardised(normal_scores(values)) if known.any() else 0
    return scores


@dataclass(frozen=True, eq=False)
class Memory:
    """The `scores`, shape (columns, rows), of the columns that are no sort key.

    The rows are `keyed` if any column sorts or stacks them, and `arranged` if that is neither a
    time nor a single switch. A column such as a month goes up by one in the `ticking` share of its
    changes, and one that is no time `sweeps` through its values that surely.
    """

    columns: list[Column]
    scores: Floats
    timeline: Timeline
    keyed: bool = False
    arranged: bool = False
    ticking: float = 0.0
    sweeps: float = 0.0

    @classmethod
    def of(cls, columns: Sequence[Column], timeline: Timeline, timed: bool) -> "Memory":
        """Return the memory in a sample of the rows, which no column sorted if they are `timed`."""
        rows = timeline.sample(min(_MOST_ROWS, _MOST_CELLS // len(columns)))
        columns, timeline = [column.take(rows) for column in columns], timeline.take(rows)
        scores, keyed, arranged = np.array([scores_of(column) for column in columns]), False, False
        known, recordings = ~np.isnan(scores), Clusters.of(timeline.recording)
        if timed or has_running_totals([column.values for column in columns]):
            scores = np.nan_to_num(scores - [recordings.means(row) for row in scores])
        else:
            # Each missing cell repeats the last, which keeps a sorting intact.
            last = np.maximum.accumulate(known * np.arange(len(rows)), axis=1)
            filled = np.take_along_axis(scores, np.maximum(last, known.argmax(axis=1)[:, None]), 1)
            numbers = np.array([c.values for c in columns])[[not is_nominal(c) for c in columns]]
            scores, keys, summed = unsorted(np.nan_to_num(filled), recordings.cluster, numbers)
            sorters = (k for k in np.flatnonzero(keys) if not has_time_name(columns[k].name))
            keyed = summed or bool(keys.any())
            arranged = summed or bool(np.count_nonzero(np.diff(filled[list(sorters)])) > 1)
        # A year or a weekday follows the rows' order whether or not anything else does.
        calendar = [has_time_name(c.name) or is_periodic(c.values) for c in columns]
        varying = ((scores * known).std(axis=1) > 1e-6) & ~np.array(calendar)
        ticks = [
            np.sum(steps == 1) / (np.count_nonzero(steps) + 1)
            for steps in (np.diff(c.values) for c in columns if has_time_name(c.name))
        ]
        shares = [sweep_share(c.values) for c in columns if not has_time_name(c.name)]
        ticking, sweeps = float(max(ticks, default=0)), float(max(shares, default=0))
        columns = [columns[k] for k in np.flatnonzero(varying)]
        scores = np.where(known, scores, np.nan)[varying]
        scores = standardised(np.reshape([*map(_filled, scores)], scores.shape).T).T
        return cls(columns, scores, timeline, keyed, arranged, ticking, sweeps)

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return [column.name for column in self.columns]

    @cached_property
    def _sizes(self) -> Floats:
        return standardised(np.abs(self.scores).T).T

    @cached_property
    def _terms(self) -> tuple[Floats, Floats]:
        """Every column and its size at every lag, then a trend; and the price of each term."""
        size, rows = self.scores.shape
        most = np.clip(_MOST_COLUMN_LAGS // size, _FEWEST_LAGS, _MOST_LAGS)
        lags = range(1, max(min(most, rows // 6), 1) + 1)
        padded = np.pad(np.vstack([self.scores, self._sizes]), ((0, 0), (0, 1))).astype("f4")
        terms = [padded[:, self.timeline.earlier(lag)] for lag in lags]
        trend = standardised(Trend(3).features(self.timeline)).T.astype("f4")
        # Half of the level goes to lag 1, and ever less to each later one.
        prices = [price(1, _LEVEL / (2 * size**2 * lag * (lag + 1))) for lag in lags]
        return np.vstack([*terms, trend]), np.append(
            np.repeat(prices, 2 * size), [price(1, _LEVEL / size / 3)] * 3
        )

    @cached_property
    def _squares(self) -> Floats:
        return self._terms[0] ** 2

    def _forecast(self, signal: Floats, column: int) -> tuple[Floats, list[int]]:
        """Return what forward selection leaves of a signal, and the terms that it chose."""
        (terms, prices), rows = self._terms, len(signal)
        prices = prices.copy()
        prices[column] = price(1, _LEVEL / len(self.columns))
        # A row that follows none cannot be forecast.
        rest = (signal * (self.timeline.earlier(1) >= 0)).astype("f4")
        chosen, axes, fresh = list[int](), np.empty((0, rows), "f4"), np.ones(len(terms))
        while len(chosen) < _MOST_TERMS:
            squares, left = (terms @ rest) ** 2 / np.maximum(fresh, 1e-3), rest @ rest + 1e-9
            # A sandwich variance keeps a coincidence of rare events from counting.
            variances = np.maximum(self._squares @ rest**2 - 2 * squares / rows, left)
            sure = (squares / variances / 2 > prices) & (squares > _NEGLIGIBLE**2 * rows * left)
            if not sure.any():
                break
            chosen.append(int(np.argmax(np.where(sure, squares / left / 2 - prices, -np.inf))))
            axis = terms[chosen[-1]] - axes.T @ (axes @ terms[chosen[-1]])
            axis /= np.linalg.norm(axis) + 1e-9
            axes, rest = np.vstack([axes, axis]), rest - axis * (axis @ rest)
            fresh = fresh - (terms @ axis) ** 2 / rows
        return rest.astype(float), chosen

    @cached_property
    def _forecasts(self) -> list[tuple[Floats, list[int]]]:
        return [self._forecast(signal, k) for k, signal in enumerate(self.scores)]

    @cached_property
    def explained(self) -> Floats:
        """The share of each column's variance that the rows before it explain."""
        return np.array([(1 - np.mean(rest**2)) * bool(terms) for rest, terms in self._forecasts])

    @property
    def is_lone(self) -> bool:
        """Whether only one column has memory, and no other column enters its forecast."""
        (column, *others), size = self._compared, len(self.columns)
        lagged = (term for term in self._forecasts[column][1] if term < len(self._squares) - 3)
        return not others and all(term % size == column for term in lagged)

    def leading_terms(self) -> tuple[Bools, Bools]:
        """Return whether each column's best term is its own last value, or another column's."""
        size, lagged = len(self.columns), len(self._squares) - 3
        first = np.array([terms[0] if terms else lagged for _, terms in self._forecasts])
        return first == np.arange(size), (first < lagged) & (first % size != np.arange(size))

    def changing_spread(self) -> list[str]:
        """Return the columns whose spread the rows before them foretell."""
        return [name for k, name in enumerate(self.names) if self._forecast(self._sizes[k], k)[1]]

    def cycling(self, repeats: float) -> dict[str, bool]:
        """Return whether each of the first few ordered columns has a cycle of so many repeats."""
        measured = [column for column in self.columns if not is_nominal(column)]
        # In a long tail, any few peaks lie on some period.
        pasts = {c.name: OwnPast(scores_of(c), self.timeline) for c in measured[:_MOST_CYCLING]}
        found = {n: find_cycles(p.values, p)[0] if p.usable else () for n, p in pasts.items()}
        longest = len(self.timeline) / repeats
        return {name: any(c.period <= longest for c in own) for name, own in found.items()}

    @cached_property
    def _compared(self) -> list[int]:
        return [k for k in np.argsort(-self.explained)[:_MOST_COMPARED] if self.explained[k] > 0]

    @property
    def as_series(self) -> float:
        """The nats that the autoregression gains over independent rows."""
        chosen = [term for k in self._compared for term in self._forecasts[k][1]]
        scores, terms = self.scores[self._compared], self._terms[0][sorted(set(chosen))]
        basis = orthonormal_rows(terms.astype(float))
        scores = scores * (self.timeline.earlier(1) >= 0)
        sides, rows = (scores, scores - scores @ basis.T @ basis), len(self.timeline)
        before, after = (np.linalg.slogdet(_covariance(side))[1] for side in sides)
        # Columns that are nearly one need the same terms, so each may use those of the others.
        borrowed = len(scores) * len(basis) - len(chosen)
        return float(rows * (before - after) - len(chosen) * np.log(rows) - borrowed) / 2

    @property
    def as_batches(self) -> float:
        """The nats that batches gain, summed over all ways to cut the rows.

        This is the product partition model of Barry and Hartigan (1992). The columns are first
        turned into components that are unrelated within a row and from one row to the next.
        """
        scores = self.scores[self._compared]
        rows, steps = scores.shape[1], np.diff(scores)
        roughness, axes = eigh(_covariance(steps) / 2, _covariance(scores))
        hazard = 1 / np.array(_BATCH_ROWS)[:, None]
        alike = np.clip((1 - roughness) / (1 - hazard), 0, _MOST_ALIKE)[:, None]
        totals = np.cumsum(np.pad(scores.T @ axes, ((1, 0), (0, 0))), axis=0)
        # By a batch's length, from the longest down: its prior and determinant, and the weight of
        # its squared totals.
        extra = np.arange(_LONGEST_BATCH)[::-1, None]
        fixed = -(extra * np.log1p(-alike) + np.log1p(extra * alike)).sum(axis=2) / 2
        fixed += np.log(hazard) + extra.T * np.log1p(-hazard)
        weights = alike / (1 - alike) / (1 + extra * alike) / 2
        nats = np.zeros((len(hazard), rows + 1))
        for end in range(1, rows + 1):
            starts = slice(max(end - _LONGEST_BATCH, 0), end)
            squares = (totals[end] - totals[starts]) ** 2
            ways = nats[:, starts] + fixed[:, -end:] + np.vecdot(weights[:, -end:], squares)
            most = ways.max(axis=1)
            nats[:, end] = most + np.log(np.exp(ways - most[:, None]).sum(axis=1))
        return float((nats[:, -1] - rows * (alike / (1 - alike)).sum(axis=(1, 2)) / 2).max())

    def lead(self) -> tuple[str, str] | None:
        """Return a column and one that follows it more closely than it goes with it in one row.

        Taking out the means of short recordings cannot make that happen.
        """
        before = self.timeline.earlier(1)
        later = np.flatnonzero(before >= 0)
        waves = Clusters.of(self.timeline.ticks)
        scores = standardised(
            (self.scores - [waves.means(row) for row in self.scores]).round(9).T
        ).T
        lagged = np.abs(scores[:, before[later]] @ scores[:, later].T) / max(len(later), 1)
        excess = lagged - np.maximum(np.abs(_covariance(scores)), lagged.T)
        cause, effect = np.unravel_index(excess.argmax(), excess.shape)
        sure = len(later) * max(excess.max(), 0) ** 2 / 2 > price(1, _LEVEL / excess.size)
        return (self.names[cause], self.names[effect]) if sure else None


def _filled(scores: Floats) -> Floats:
    """Return scores whose gaps follow their neighbours as far as the column has memory.

    A gap at the mean would be a spike in a slow series, and a bridged one memory where none is.
    """
    if (known := ~np.isnan(scores)).all():
        return scores
    pairs = np.array([scores[1:], scores[:-1]])[:, known[1:] & known[:-1]]
    memory = 2 * pairs[0] @ pairs[1] / (np.sum(pairs**2) + 1e-9)
    return np.where(known, scores, max(memory, 0) ** 2 * bridged(scores))


def _covariance(signals: Floats) -> Floats:
    return signals @ signals.T / signals.shape[1] + 1e-4 * np.eye(len(signals))
