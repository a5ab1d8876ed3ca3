"""Dates, clocks and recordings."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from causalgauge import InputError
from causalgauge.read.table import as_table
from tests.read.tables import noise, said, seconds

DAYS = pd.date_range("2021-12-20", periods=60)
HOURS = pd.date_range("2021-03-20", periods=300, freq="h")
MONTHS = pd.date_range("1998-01-01", periods=48, freq="MS")
QUARTERS = pd.date_range("1998-01-01", periods=24, freq="QS")
WEEKS = pd.date_range("2020-11-02", periods=30, freq="7D")


def table_with(columns, **options):
    rows = len(next(iter(columns.values())))
    return as_table({**columns, "v": noise(rows=rows)}, **options)


@pytest.mark.parametrize(
    ("times", "spelling"),
    [
        *[
            (DAYS, spelling)
            for spelling in (
                *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y"),
                *("%m/%d/%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y", "%Y%m%d"),
            )
        ],
        *[
            (HOURS, spelling)
            for spelling in (
                *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.000Z", "%d/%m/%Y %H.%M.%S"),
                *("%m/%d/%Y %I:%M %p", "%Y-%m-%d %H:%M UTC", "%Y%m%dT%H:%M"),
            )
        ],
        *[(MONTHS, spelling) for spelling in ("%Y-%m", "%b %Y", "%b-%y", "%m/%Y", "%YM%m", "%Y%m")],
        (WEEKS, "%G-W%V"),
    ],
)
def test_dates_in_the_usual_spellings_become_the_clock(times, spelling):
    table = table_with({"date": times.strftime(spelling)})
    assert table.clock.values.tolist() == seconds(times)
    assert (table.clock.dated, table.names) == (True, ("v",))


@pytest.mark.parametrize(
    ("times", "columns"),
    [
        (QUARTERS, {"when": QUARTERS.to_period("Q").astype(str)}),
        (QUARTERS, {"when": QUARTERS.to_period("Q")}),
        (QUARTERS, {"Year": QUARTERS.year, "Quarter": QUARTERS.quarter}),
        (MONTHS, {"year": MONTHS.year, "month": MONTHS.month}),
        (MONTHS, {"month": MONTHS.month_name(), "year": MONTHS.year}),
        (WEEKS, {"year": WEEKS.isocalendar().year, "week": WEEKS.isocalendar().week}),
        (DAYS, {"year": DAYS.year, "month": DAYS.month, "day": DAYS.day}),
        (DAYS, {"when": DAYS.date}),
        (DAYS, {"when": pl.Series(list(DAYS.date))}),
        (DAYS, {"when": DAYS.tz_localize("Europe/Berlin")}),
        (DAYS, {"date": (DAYS - pd.Timestamp("1899-12-30")).days}),
        (HOURS, {"Date": HOURS.strftime("%d/%m/%Y"), "Time": HOURS.strftime("%H.%M.%S")}),
        (HOURS, {"when": HOURS.date, "hr": HOURS.hour}),
        (HOURS, {"timestamp": np.array(seconds(HOURS)) * 1000}),
        (HOURS, {"when": HOURS.tz_localize("UTC").tz_convert("Europe/Berlin")}),
        (HOURS, {"when": HOURS.tz_localize("UTC").tz_convert("Europe/Berlin").astype(str)}),
        (HOURS, {"when": (HOURS + pd.Timedelta("330min")).strftime("%d %b %Y %H:%M +0530")}),
    ],
)
def test_the_clock_may_be_typed_numbered_zoned_or_spread_over_columns(times, columns):
    table = table_with(columns)
    assert table.clock.values.tolist() == seconds(times)
    assert table.names == ("v",)
    assert said(table, "time of each row", *columns)
    assert table_with(columns, time=next(iter(columns))).clock.values.tolist() == seconds(times)


def test_rows_stay_in_their_order_and_a_missing_date_is_missing():
    order = np.random.default_rng(0).permutation(len(DAYS))
    clock = table_with({"date": ["n/a", *DAYS[order].strftime("%d/%m/%Y")]}).clock
    np.testing.assert_array_equal(clock.values, [np.nan, *seconds(DAYS[order])])


def test_day_first_that_no_cell_settles_asks_for_the_type():
    columns = {"date": MONTHS.strftime("%d/%m/%Y")}
    with pytest.raises(InputError, match=r"'01/02/1998' may have the day or the month.*date-dmy"):
        table_with(columns)
    assert table_with(columns, types={"date": "date-dmy"}).clock.values.tolist() == seconds(MONTHS)


def test_two_digit_years_in_front_and_mixed_orders_are_not_guessed():
    columns = {"date": DAYS.strftime("%y-%m-%d")}
    with pytest.raises(InputError, match="the day or the year first"):
        table_with(columns)
    assert table_with(columns, types={"date": "date-ymd"}).clock.values.tolist() == seconds(DAYS)
    with pytest.raises(InputError, match="some dates have the day first"):
        table_with({"date": [*DAYS[:30].strftime("%d/%m/%Y"), *DAYS[30:].strftime("%m/%d/%Y")]})


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("year", np.arange(1930, 1984)),
        ("vuosi", np.arange(1930, 1984)),
        ("year", np.delete(np.arange(1930, 1984), [5, 6, 20])[::-1]),
        ("t", np.arange(50)),
        ("Time (s)", np.arange(50) * 0.01),
    ],
)
def test_evenly_spaced_numbers_with_the_name_of_a_time_are_the_clock(name, values):
    clock = table_with({name: values}).clock
    assert (clock.name, clock.dated, clock.values.tolist()) == (name, False, values.tolist())
    assert table_with({name: values}, types={name: "continuous"}).clock is None


def test_times_of_day_count_on_past_midnight():
    assert set(np.diff(table_with({"time": HOURS.strftime("%H:%M")}).clock.values)) == {3600}


@pytest.mark.parametrize(
    "columns",
    [
        {"year": np.repeat(np.arange(1970, 1983), 20)},
        {"time": np.sort(np.random.default_rng(1).exponential(size=200))},
        {"time": np.sort(np.random.default_rng(1).choice(900, 200, replace=False))},
        {"time": 1e9 + noise(1, 200)},
        {"year": np.tile(MONTHS.year, 5), "month": np.tile(MONTHS.month, 5)},
        {"day": np.repeat(np.arange(12), 5), "dose": np.tile([1, 2, 3, 4, 5], 12)},
    ],
)
def test_measurements_and_repeated_years_stay_variables(columns):
    table = table_with(columns)
    assert (table.clock, table.group, table.names) == (None, None, (*columns, "v"))


@pytest.mark.parametrize(
    "columns",
    [
        {"who": np.repeat(["a", "b", "c"], 60), "date": np.tile(DAYS, 3)},
        {"country": np.tile(["a", "b", "c"], 30), "year": np.repeat(np.arange(1990, 2020), 3)},
        {"subject": np.repeat([7, 8, 12], 20), "t": np.tile(np.arange(20), 3)},
    ],
)
def test_an_evident_panel_is_found_by_default_and_from_either_option(columns):
    group, time = columns
    for options in {}, {"time": time}, {"group": group}:
        table = table_with(columns, **options)
        assert (table.group.name, table.clock.name, table.names) == (group, time, ("v",))
        assert len(table.group.levels) == 3


def test_recordings_are_never_pooled():
    assert len(table_with({"run": np.repeat(np.arange(100), 3)}, group="run").group.levels) == 100


def test_repeated_dates_without_recordings_still_give_a_clock():
    kinds = np.random.default_rng(0).choice(["a", "b"], 300)
    table = table_with({"date": np.repeat(DAYS, 5), "kind": kinds})
    assert (table.clock.name, table.group, table.names) == ("date", None, ("kind", "v"))


def test_a_time_that_is_no_time_is_refused():
    with pytest.raises(InputError, match="no date or number"):
        table_with({"when": ["early", "late"] * 10}, time="when")
    with pytest.raises(InputError, match="both --time and --group"):
        table_with({"when": range(20)}, time="when", group="When")


@pytest.mark.parametrize("start", ["2023-05-01", "2023-12-10", "2024-02-10", "2023-02-10"])
def test_month_and_day_count_the_days_without_a_year(start):
    days = pd.date_range(start, periods=60)
    table = table_with({"Month": days.month, "Day": days.day, "w": noise(rows=60, seed=1)})
    assert table.names == ("w", "v")
    assert np.diff(table.clock.values).tolist() == [1] * 59


def test_an_hour_joins_month_and_day():
    parts = {"month": HOURS.month, "day": HOURS.day, "hour": HOURS.hour}
    assert np.diff(table_with(parts).clock.values) == pytest.approx(1 / 24)


def test_the_months_and_days_of_unrelated_rows_are_no_clock():
    days = DAYS[np.random.default_rng(0).integers(60, size=200)]
    assert table_with({"month": days.month, "day": days.day}).clock is None
