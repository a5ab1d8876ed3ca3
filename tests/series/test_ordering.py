import numpy as np
import pandas as pd
import pytest

from causalgauge.read.table import as_table
from causalgauge.series.clock.ordering import in_time_order


def ordered(columns, **options):
    size = len(next(iter(columns.values())))
    x, y = np.random.default_rng(0).normal(size=(2, size))
    return in_time_order(as_table(pd.DataFrame({"x": x, "y": y} | columns), **options))


def said(table, words):
    return any(words in note for note in table.notes)


@pytest.mark.parametrize("frequency", ["s", "h", "D", "B", "W", "MS", "ME", "BME", "QS", "YS"])
def test_calendar_frequencies_are_regular_and_their_gaps_are_counted(frequency):
    kept = np.delete(np.arange(120), [10, *range(50, 83)])
    dates = pd.date_range("1990-01-01", periods=120, freq=frequency)[kept]
    table, timeline = ordered({"when": dates})
    assert timeline.ticks.tolist() == kept.tolist()
    assert said(table, "2 gaps")


def test_daylight_saving_and_jitter_make_no_gaps():
    days = pd.date_range("2020-01-01", periods=400, tz="Europe/London")
    assert ordered({"when": days})[1].ticks.tolist() == list(range(400))
    jittered = np.arange(400) * 0.1 + np.random.default_rng(1).uniform(-0.01, 0.01, 400)
    assert ordered({"s": jittered}, time="s")[1].ticks.tolist() == list(range(400))


def test_irregular_times_are_consecutive_but_for_long_breaks():
    times = np.random.default_rng(1).exponential(size=200).cumsum() + 500 * (np.arange(200) > 99)
    table, timeline = ordered({"s": times}, time="s")
    assert np.flatnonzero(timeline.earlier(1) < 0).tolist() == [0, 100]
    assert said(table, "irregular")


def test_rows_are_sorted_and_those_without_a_time_left_out():
    times = np.random.default_rng(1).permutation(50).astype(float)
    values = np.sin(times)
    times[times == 20] = np.nan
    table, timeline = ordered({"s": times, "v": values}, time="s")
    assert table["v"].values == pytest.approx(np.sin(timeline.ticks))
    assert said(table, "sorted by 's'") and said(table, "Left out 1 row")


def test_rows_of_one_time_are_averaged_and_categories_take_the_commonest():
    times = [0, 0, 0, *range(1, 48)]
    values, labels = np.sin(np.arange(50.0)), ["a", "b", "b", *"ab" * 23, "a"]
    table, _ = ordered({"s": times, "v": values, "c": labels}, time="s")
    assert len(table) == 48
    assert table["v"].values[:2] == pytest.approx([values[:3].mean(), values[3]])
    assert table["c"].levels[int(table["c"].values[0])] == "b"
    assert said(table, "repeats on 2 rows")


def test_a_clock_coarser_than_the_rows_keeps_every_row():
    walk = np.random.default_rng(1).normal(size=960).cumsum()
    table, timeline = ordered({"day": np.arange(960) // 24, "v": walk}, time="day")
    assert table["v"].values == pytest.approx(walk)
    assert timeline.ticks.tolist() == list(range(960))


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"who": np.repeat(list("abc"), 40)}, {"group": "who"}),
        ({"who": np.tile(list("abc"), 40)}, {"group": "who"}),
        ({"who": np.repeat(list("abc"), 40)}, {}),
        ({"who": np.tile(list("abc"), 40), "s": np.repeat(range(40), 3)}, {"time": "s"}),
        ({"s": np.tile(range(40), 3)}, {"time": "s"}),
    ],
)
def test_recordings_are_told_apart_whether_named_or_not(columns, options):
    table, timeline = ordered(columns, **options)
    assert np.flatnonzero(timeline.earlier(1) < 0).tolist() == [0, 40, 80]
    assert table.names == ("x", "y")
    assert said(table, "3 recordings")
