"""Long panels, in which every series has shocks that hit all units at once."""

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg

FIRMS, YEARS = 30, 40


def panel(seed, common=False, slope=0.3):
    """Return four series, of which a moves b a year later. A `common` a is the same for all."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(4, FIRMS, YEARS)) + 2 * rng.normal(size=(4, FIRMS, 1))
    values += rng.normal(size=(4, 1, YEARS))
    if common:
        values[0] = rng.normal(size=YEARS)
    values[1, :, 1:] += slope * values[0, :, :-1]
    firm, year = np.divmod(np.arange(FIRMS * YEARS), YEARS)
    series = dict(zip("abcd", values.reshape(4, -1), strict=True))
    return pd.DataFrame({"firm": firm, "year": 1980 + year} | series)


def links(data):
    return [(a.cause, a.effect, a.lag) for a in cg.discover(data).lagged if a.cause != a.effect]


@pytest.mark.parametrize("seed", range(3))
def test_shocks_make_no_link_and_hide_none(seed):
    assert links(panel(seed)) == [("a", "b", 1)]


def test_a_series_common_to_all_units_keeps_its_effect_and_gets_no_other():
    assert all(links(panel(seed, common=True, slope=0)) == [] for seed in range(3))
    found = links(panel(0, common=True, slope=2))
    assert ("a", "b", 1) in found and {link[:2] for link in found} == {("a", "b")}


def test_a_series_that_is_nearly_the_same_in_all_units_keeps_its_effect():
    data = panel(0, common=True, slope=2)
    data["a"] += 0.05 * np.random.default_rng(1).normal(size=len(data))
    assert links(data) == [("a", "b", 1)]


def test_effect_is_measured_between_the_units_of_a_step():
    data = panel(0)
    crisis = np.random.default_rng(1).normal(size=YEARS)[data.year - 1980]
    data[["a", "b"]] = data[["a", "b"]].add(2 * crisis, axis=0)
    found = cg.effect(data, "a", "b", values=(0, 1), adjust=[])
    assert found.method == "response" and found.low < 0.3 < found.high < found.low + 0.3


def test_interval_for_a_common_cause_counts_the_steps_and_not_the_rows():
    tables = [panel(seed, common=True, slope=0) for seed in range(10)]
    found = [cg.effect(data, "a", "b", values=(0, 1), adjust=[], lags=1) for data in tables]
    assert sum(each.low < 0 < each.high for each in found) >= 7


def test_holidays_that_all_stores_share_are_a_cause_and_no_schedule():
    rng, (store, day) = np.random.default_rng(1), np.divmod(np.arange(2400), 300)
    holiday = (rng.random(300) < 0.05)[day]
    sales, staff = rng.normal(size=(2, 2400)) + 0.3 * rng.normal(size=(2, 300))[:, day]
    data = {"store": store, "day": day, "holiday": holiday, "staff": staff}
    found = cg.discover(data | {"sales": sales + 2 * holiday}, time="day", group="store", lags=3)
    assert [{arrow.cause, arrow.effect} for arrow in found.arrows] == [{"holiday", "sales"}]
