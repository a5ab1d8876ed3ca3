"""Long tables in which two labels together name each series."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import causalgauge as cg


def sales(weeks, stores=8, products=6, memory=0.6, lag=1):
    """Return rows by week, in which x adds to y and each store's product has its own level."""
    rng = np.random.default_rng(0)
    x, y, z = lfilter([1], [1, -memory], rng.normal(size=(3, stores * products, weeks)))
    level = 2 * rng.normal(size=(stores * products, 1))
    cell, week = np.indices(x.shape)
    columns = {
        "date": pd.date_range("2020-01-06", periods=weeks, freq="W").to_numpy()[week],
        "store": np.char.add("s", (cell // products).astype(str)),
        "product": np.char.add("p", (cell % products).astype(str)),
        "x": x + level,
        "y": y + np.roll(x, lag, axis=1) + 2 * level,
        "z": z + level,
    }
    return pd.DataFrame({name: values.T.ravel() for name, values in columns.items()})


def links(found):
    return {(arrow.cause, arrow.effect) for arrow in found.arrows}


@pytest.mark.parametrize("options", [{}, {"group": "store"}, {"group": ["store", "product"]}])
def test_each_pair_of_labels_is_a_recording(options):
    found = cg.discover(sales(60), **options)
    assert "a series in each of 48 groups of '(store + product)'" in found.notes[0]
    assert links(found) == {("x", "y")} and found.arrows[0].reason == "time"


def test_a_few_cells_over_years_in_any_order_are_recordings_too():
    data = sales(120, 3, 2).sample(frac=1, random_state=0)
    data["year"] = 1900 + data.pop("date").rank(method="dense")
    assert links(cg.discover(data)) == {("x", "y")}


def test_a_short_panel_is_compared_within_its_cells():
    data = sales(6, memory=0, lag=0)
    assert not {("z", "y"), ("y", "z"), ("z", "x"), ("x", "z")} & links(cg.discover(data))
    found = cg.effect(data, "x", "y", values=(0, 1), adjust=["store", "product"])
    assert found.estimate == pytest.approx(1, abs=0.15)


def test_cells_without_levels_of_their_own_are_plain_rows():
    data = sales(6)[["date", "store", "product"]]
    data["y"] = np.random.default_rng(0).normal(data["product"] == "p1")
    assert "+" not in cg.discover(data).notes[0]


def test_later_rows_are_compared_with_their_own_cells():
    data = sales(6, memory=0, lag=0)
    later = data.date == data.date.max()
    rows = data[later].assign(y=lambda own: own.y + 1.5)
    assert cg.explain(data[~later], rows, "y", graph=[("x", "y")]).root_causes == ("y",)


def test_the_arms_of_a_test_on_several_platforms_keep_their_levels():
    data = sales(60, 2, 3).rename(columns={"store": "variant", "product": "platform"})
    data["y"] = data.groupby(["variant", "platform"]).y.transform(lambda own: own - own.mean())
    data["y"] += 3 * (data.variant == "s1")
    assert ("variant", "y") in links(cg.discover(data.drop(columns=["x", "z"])))


def test_a_few_remakes_make_no_panel_of_films():
    rng = np.random.default_rng(0)
    title, length = np.arange(3000) % 2700, rng.normal(size=3000)
    year = 1980 + (rng.integers(20, size=2700)[title] + 7 * (np.arange(3000) >= 2700)) % 20
    data = {"title": [f"film {k}" for k in title], "year": year, "length": length}
    found = cg.discover(data | {"rating": rng.normal(length)})
    assert found.notes[0].startswith("Rows: independent")


def test_a_duration_is_not_the_time_of_day_of_dates_that_hardly_repeat():
    rng = np.random.default_rng(0)
    days = pd.date_range("2020-01-01", periods=300)[[0, *range(300)]].strftime("%Y-%m-%d")
    pace = [f"7:{seconds:02}" for seconds in np.append([1, 2], rng.integers(60, size=299))]
    found = cg.discover({"date": days, "pace": pace, "miles": rng.gamma(5, size=301)})
    assert "pace" in found.nodes


@pytest.mark.parametrize("spelling", ["parts", "yyyymm"])
def test_numbered_labels_and_months_in_any_spelling_name_the_same_recordings(spelling):
    data = sales(96, 4, 3)
    month = data.pop("date").rank(method="dense").astype(int) - 1
    year, month = 2010 + month // 12, month % 12 + 1
    time = {"year": year, "month": month} if spelling == "parts" else {"yyyymm": 100 * year + month}
    data["lat"], data["dept"] = (data.pop(n).str[1:].astype(int) for n in ("store", "product"))
    found = cg.discover(data.assign(**time).sample(frac=1, random_state=0))
    assert "12 groups of '(lat + dept)'" in found.notes[0] and links(found) == {("x", "y")}


@pytest.mark.parametrize("devices", [3, 10])
def test_devices_that_log_at_their_own_moments_are_recordings(devices):
    data = sales(200, devices, 1).drop(columns="product").rename(columns={"store": "device"})
    seconds = 60 * data.pop("date").rank(method="dense")
    seconds += np.random.default_rng(0).uniform(0, 5, len(data))
    found = cg.discover(data.assign(timestamp=pd.to_datetime(1.7e9 + seconds, unit="s")))
    assert f"{devices} groups of 'device'" in found.notes[0] and links(found) == {("x", "y")}


def test_the_labels_of_a_full_grid_are_not_linked_to_each_other():
    rng = np.random.default_rng(0)
    state, sex, status, year = np.indices((8, 2, 2, 12)).reshape(4, -1)
    level = rng.normal(size=(8, 2, 2))[state, sex, status]
    table = {"state": state, "sex": sex, "status": status, "year": 2000 + year}
    y = rng.normal(3 * (rng.normal(size=8)[state] + sex + status) + level, 0.3)
    found = cg.discover(table | {"y": y}, group="state")
    assert "32 groups" in found.notes[0] and all("y" in pair for pair in links(found))
