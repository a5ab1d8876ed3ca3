"""Columns that only spell out the date are no series."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import causalgauge as cg


def shop(days=900):
    rng, dates = np.random.default_rng(0), pd.date_range("2021-01-01", periods=days)
    weather = lfilter([1], [1, -0.7], rng.normal(0, 2, days))
    temp = 12 - 10 * np.cos(2 * np.pi * dates.day_of_year / 365) + weather
    return pd.DataFrame({"date": dates, "temp": temp, "sales": 5 * temp + rng.normal(0, 15, days)})


def links(data, **options):
    return {frozenset((a.cause, a.effect)) for a in cg.discover(data, **options).arrows}


def test_parts_of_the_date_change_no_link():
    data = shop()
    dates = data.date.dt
    seasons = np.array(["winter", "spring", "summer", "autumn"])[dates.month % 12 // 3]
    parts = {"year": dates.year, "month": dates.month_name(), "day": dates.day, "season": seasons}
    parts |= {"kw": dates.isocalendar().week.astype(int), "batch": data.index // 24 + 373}
    assert links(data.assign(**parts)) == links(data) == {frozenset(("temp", "sales"))}


def test_a_part_that_is_asked_for_stays():
    data = shop().assign(month=lambda rows: rows.date.dt.month)
    assert "month" in cg.discover(data, knowledge={"required": [("month", "sales")]}).nodes


def test_a_stock_that_is_refilled_at_uneven_times_is_a_series():
    data, rng = shop(), np.random.default_rng(1)
    stock = np.concatenate([np.arange(size, 0, -1) for size in rng.integers(5, 30, 90)])[:900]
    data = data.assign(stock=stock, sales=data.sales + 3 * stock)
    assert frozenset(("stock", "sales")) in links(data)


@pytest.mark.parametrize("beside", [(), ("month",), ("month", "year")])
def test_a_count_of_days_and_the_hour_make_a_clock(beside):
    times, rng = pd.date_range("2021-01-01", periods=2400, freq="h"), np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 2400))
    parts = {"day": times.day_of_year, "hr": times.hour} | {n: getattr(times, n) for n in beside}
    table = pd.DataFrame(parts | {"x": x, "y": np.roll(x, 2) + noise})
    found = cg.discover(table.sample(frac=0.97, random_state=0))
    assert [(arrow.cause, arrow.effect, arrow.lag) for arrow in found.lagged] == [("x", "y", 2)]


def test_minutes_are_a_part_of_the_clock():
    times = pd.date_range("2021-03-01", periods=900, freq="10min")
    x, noise = np.random.default_rng(0).normal(size=(2, 900))
    parts = {name: getattr(times, name) for name in ("year", "month", "day", "hour", "minute")}
    table = pd.DataFrame(parts | {"x": x, "y": np.roll(x, 3) + noise})
    found = cg.discover(table.sample(frac=1, random_state=0))
    assert [(arrow.cause, arrow.effect, arrow.lag) for arrow in found.lagged] == [("x", "y", 3)]
