"""From the readings of a clock to whole numbers of steps."""

import numpy as np

from causalgauge.data.table import DAY
from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.read.tabular.timelines import YEARS

# An interval is a whole number of steps if it is this near one. Months, quarters, years, days with
# a change of daylight saving and a logger's jitter all are.
_SLACK = 0.3
# Among irregular intervals, one this many times the median is a gap.
_IRREGULAR_GAP = 15
_YEAR = 365.25 * DAY


def count_steps(times: Floats, starts: Bools, dated: bool) -> tuple[Ints, str]:
    """Return each row's steps from the earliest time, and a note if the steps need explaining.

    `starts` marks the first row of each recording, and times are sorted within a recording.
    """
    elapsed, note = times - times.min(), ""
    if dated and (open_days := _open_days(elapsed)) is not None:
        elapsed = open_days
        note = "Days of the week without any row were skipped, and do not count as gaps."
    intervals = np.where(starts, 0.0, np.diff(elapsed, prepend=0.0))
    positive = intervals[intervals > 0]
    if not positive.size:
        return np.zeros(len(times), dtype=np.intp), note
    step = _regular_step(positive)
    if step is None:
        step = float(positive.mean())
        gaps = intervals > _IRREGULAR_GAP * np.median(positive)
        moves = np.where(gaps, np.maximum(np.rint(intervals / step), _IRREGULAR_GAP), intervals > 0)
        note = "The times are irregular, so each row was taken as one step after the one before."
    else:
        moves = np.rint(intervals / step)
    # No lag reaches across so long a gap, and a mistyped year must not overflow the count.
    longest = 100 * len(times)
    ticks = np.cumsum(np.minimum(moves, longest))
    first = np.flatnonzero(starts)[np.cumsum(starts) - 1]
    origins = np.rint(elapsed[first] / step)
    # Recordings from the same stretch of time share a calendar; ones far apart each start at 0.
    shared = origins.max() <= 2 * len(times)
    return (ticks - ticks[first] + origins * shared).astype(np.intp), note


def calendar_periods(
    times: Floats, ticks: Ints, starts: Bools, dated: bool
) -> tuple[int, ...] | None:
    """Return the steps in a day, a week and a year, if the times are dates or years."""
    passed, steps = (np.diff(each)[~starts[1:]].sum() for each in (times, ticks))
    if not steps or not (dated or YEARS[0] <= times.min() <= times.max() <= YEARS[1]):
        return None
    step = passed / steps * (1 if dated else _YEAR)
    return tuple(period for span in (DAY, 7 * DAY, _YEAR) if (period := round(span / step)) > 1)


def month_codes(times: Floats, calendar: tuple[int, ...] | None) -> Ints | None:
    """Return each day's place from 0 to 29 in its month, or each month's weekdays beyond 20.

    A month's first and last open days have the end places, whatever their dates.
    """
    yearly = calendar[-1] if calendar else 0
    if yearly != 12 and not 200 < yearly <= 366:
        return None
    days = (times // DAY).astype(np.int64).astype("M8[D]")
    start, end = ((days.astype("M8[M]") + k).astype("M8[D]") for k in (0, 1))
    if yearly == 12:
        return np.busday_count(start, end) - 20
    # Day 0 of the calendar was a Thursday.
    is_open = np.bincount((days.astype(np.int64) + 3) % 7, minlength=7) > 0
    first, last = (np.busday_count(a, b, is_open) == 0 for a, b in ((start, days), (days + 1, end)))
    return np.select([first, last], [0, 29], (days - start).astype(np.intp).clip(1, 28))


def _regular_step(intervals: Floats) -> float | None:
    """Return the step of which nearly all intervals are multiples, if there is one."""
    for guess in np.quantile(intervals, [0.5, 0.1], method="lower"):
        single = np.abs(intervals / guess - 1) < 0.5
        step = float(intervals[single].mean())
        multiples = np.rint(intervals / step)
        whole = (np.abs(intervals / step - multiples) < _SLACK) & (multiples > 0)
        if whole.mean() >= 0.85 and (multiples == 0).mean() <= 0.03 and single.mean() >= 0.15:
            return step
    return None


def _open_days(elapsed: Floats) -> Floats | None:
    """Return the count of business days, if rows are daily but skip the same days every week."""
    days = np.rint(elapsed / DAY).astype(np.int64)
    if np.abs(elapsed / DAY - days).max() > _SLACK:
        return None
    distinct = np.unique(days)
    is_open = np.bincount(distinct % 7, minlength=7) > 0
    open_count = int(is_open.sum())
    # Monthly dates also miss some weekdays, but fill few of the days that are open.
    filled = len(distinct) / ((distinct[-1] + 1) * open_count / 7)
    if not 2 <= open_count <= 6 or distinct[-1] < 14 or filled < 0.6:
        return None
    return (days // 7 * open_count + np.cumsum(is_open)[days % 7] - 1).astype(float)
