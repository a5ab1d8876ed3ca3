"""Rows that are events with dates, and adjusters with a level for every few rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import expit

import causalgauge as cg


def confounded(rng, common, **columns):
    """Return a treatment with an effect of 1, and an outcome, that share a cause."""
    treated = rng.random(len(common)) < expit(common)
    return pd.DataFrame(columns | {"t": treated, "y": rng.normal(treated + 2 * common)})


def dated(days):
    return pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D")


@pytest.mark.parametrize("adjust", [None, ["created"]])
@pytest.mark.parametrize("seed", range(3))
def test_orders_that_drift_with_their_time_stamps_are_compared_at_like_times(seed, adjust):
    days = np.sort((rng := np.random.default_rng(seed)).uniform(0, 200, 2000))
    data = confounded(rng, days / 60 - 1.6, created=dated(days))
    found = cg.effect(data, "t", "y", adjust=adjust)
    assert found.adjusted_for == ("created",) and found.estimate == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("kind", ["shuffled", "customers", "weekends", "rush hours"])
def test_other_logs_are_compared_at_like_times_too(kind):
    days = np.sort((rng := np.random.default_rng(0)).uniform(0, 200, 2000))
    cycles = {"weekends": 1.5 * (days % 7 > 5) - 0.5, "rush hours": np.sin(2 * np.pi * days)}
    data = confounded(rng, cycles.get(kind, days / 60 - 1.6), created_at=dated(days))
    if kind == "customers":
        data["customer_id"] = rng.integers(50, size=2000)
        data["y"] += rng.normal(size=50)[data.customer_id]
    data = data.sample(frac=1, random_state=0) if kind == "shuffled" else data
    assert cg.effect(data, "t", "y").estimate == pytest.approx(1, abs=0.2)


def test_time_itself_goes_from_one_whole_date_to_another():
    days = np.sort((rng := np.random.default_rng(0)).uniform(0, 200, 500))
    data = confounded(rng, days / 60 - 1.6, created_at=dated(days))
    start, end = map(pd.Timestamp, cg.effect(data, "created_at", "y", adjust=[]).values)
    assert start == start.normalize() and abs((end - dated(150)).days) < 15
    as_in_excel = cg.discover(data.assign(created_at=days + 44927))
    assert as_in_excel.notes[0] == cg.discover(data).notes[0]


def test_a_later_date_is_never_the_root_cause():
    days = np.sort((rng := np.random.default_rng(0)).uniform(0, 200, 2000))
    data = confounded(rng, days / 60 - 1.6, created=dated(days))
    usual, late = data[:1940], data[1940:]
    assert not cg.explain(usual, late, "y").root_causes
    assert list(cg.explain(usual, late.assign(y=late.y + 2), "y").root_causes) == ["y"]


def test_time_stamps_that_explain_nothing_stay_aside():
    days = np.sort((rng := np.random.default_rng(0)).uniform(0, 200, 500))
    assert "created" not in cg.discover(confounded(rng, 0 * days, created=dated(days))).nodes


def test_readings_at_irregular_times_that_follow_each_other_are_a_series():
    days = np.sort((rng := np.random.default_rng(0)).uniform(0, 200, 500))
    x, y = lfilter([1], [1, -0.8], rng.normal(size=(2, 500)))
    assert "as a series" in cg.discover({"time": dated(days), "x": x, "y": y}).notes[0]


@pytest.mark.parametrize("adjust", [None, ["date"]])
def test_orders_that_share_busy_days_are_compared_within_them(adjust):
    days = np.sort((rng := np.random.default_rng(0)).integers(200, size=2000))
    busy = lfilter([0.7], [1, -0.7], rng.normal(size=200))
    found = cg.effect(confounded(rng, busy[days], date=dated(days)), "t", "y", adjust=adjust)
    assert found.estimate == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("quantity", [False, True])
@pytest.mark.parametrize(("name", "levels"), [("zip", 300), ("store", 12)])
def test_adjusting_for_many_levels_or_a_units_number_holds_each_fixed(name, levels, quantity):
    level = (rng := np.random.default_rng(0)).integers(levels, size=1500)
    common = rng.normal(size=levels)[level]
    data = confounded(rng, common, **{name: [f"z{k}" for k in level] if levels > 99 else level})
    if quantity:
        data["t"] = rng.normal(common)
        data["y"] = rng.normal(data.t + 2 * common)
    found = cg.effect(data, "t", "y", values=(0, 1), adjust=[name])
    assert found.adjusted_for == (name,) and found.estimate == pytest.approx(1, abs=0.15)


def test_a_daily_treatment_that_grows_commoner_is_not_taken_for_the_outcomes_effect():
    for rng in map(np.random.default_rng, range(12)):
        data = confounded(rng, np.linspace(-1.5, 1.5, 600), date=dated(np.arange(600)))
        assert ("y", "t") not in cg.discover(data).graph.arrows


def test_bookings_that_are_listed_in_parties_are_still_compared_within_their_dates():
    parties = np.sort((rng := np.random.default_rng(0)).integers(200, size=1500))
    party = np.repeat(np.arange(1500), rng.integers(1, 4, 1500))
    busy = lfilter([0.7], [1, -0.7], rng.normal(size=200))[parties[party]]
    data = confounded(rng, busy, date=dated(parties[party]), nights=rng.normal(size=1500)[party])
    assert "clustered in 200 groups of 'date'" in cg.discover(data).notes[0]


def test_a_twin_of_the_outcome_is_not_decided_to_be_its_cause():
    rng = np.random.default_rng(0)
    both = (rng.normal(size=300) + rng.normal(size=(2, 300))).round(1)
    for names, decided in ((("poll_red", "poll_blue"), False), (("red", "blue"), True)):
        (arrow,) = cg.discover(dict(zip(names, both, strict=True)), outcome=names[1]).arrows
        assert arrow.directed is decided


@pytest.mark.parametrize("lags", ["auto", 0])
def test_a_date_that_is_adjusted_for_is_held_fixed(lags):
    rng = np.random.default_rng(0)
    daily = confounded(rng, np.linspace(-1.5, 1.5, 600), date=dated(np.arange(600)))
    found = cg.effect(daily, "t", "y", adjust=["date"], lags=lags)
    assert found.estimate == pytest.approx(1, abs=0.5 if lags else 0.2)


def test_a_unit_that_sets_the_cause_cannot_be_adjusted_for():
    store = (rng := np.random.default_rng(0)).integers(60, size=900)
    data = pd.DataFrame({"store": store, "t": store % 2, "y": rng.normal(store % 2)})
    with pytest.raises(cg.InputError, match=r"'store'.*set aside"):
        cg.effect(data, "t", "y", adjust=["store"], group="store")
