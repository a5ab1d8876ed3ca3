"""Tables whose unit's label was dropped, and tables that only look like them."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import causalgauge as cg
from tests.discovery.tables import pairs


def subjects(seed, count=40, visits=6):
    """Two readings that differ between subjects, and have nothing to do with each other."""
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(count), visits)
    own = {"years": rng.integers(20, 70, count), "kin": rng.integers(0, 2, count)}
    readings = {name: rng.normal(size=count)[who] + rng.normal(0, 0.6, len(who)) for name in "yz"}
    return pd.DataFrame({name: values[who] for name, values in own.items()} | readings)


def verdict(table, **options):
    return cg.discover(table, **options).notes[0]


@pytest.mark.parametrize("way", [1, -1])
def test_a_wave_that_starts_again_marks_out_units(way):
    waves = np.tile(np.arange(1982, 1988)[::way], 40)
    for seed in range(5):
        table = subjects(seed)[["y", "z"]].assign(year=waves)
        found = cg.discover(table)
        assert "a panel of 40 groups of '(runs of year)'" in found.notes[0]
        assert pairs(found) == pairs(cg.discover(table.assign(id=np.arange(240) // 6)))


def test_columns_that_change_together_mark_out_units():
    found = [cg.discover(subjects(seed), lags=0) for seed in range(10)]
    clustered = [each for each in found if "groups of '(runs of years)'" in each.notes[0]]
    assert len(clustered) >= 9
    assert sum(len(each.arrows) for each in clustered) <= 1


def test_runs_can_be_ignored():
    assert "independent" in verdict(subjects(0), group="none", lags=0)


def test_years_in_turn_are_no_units_if_nothing_differs_between_their_runs():
    y, z = np.random.default_rng(0).normal(size=(2, 240))
    assert "independent" in verdict({"year": np.tile(np.arange(1982, 1988), 40), "y": y, "z": z})


def test_a_sorted_table_has_no_runs():
    table = subjects(0, 900, 1).assign(y=lambda t: t.y + t.years / 10 + t.kin)
    assert "independent" in verdict(table.sort_values(["kin", "years"]))


def test_frequencies_that_were_written_out_have_no_runs():
    table = subjects(0, 100, 4).assign(y=lambda t: t.y > 0).drop(columns="z")
    assert "runs" not in verdict(table, lags=0)


def test_missing_cells_do_not_stand_still():
    rng = np.random.default_rng(0)
    table = subjects(0, 2000, 1)
    table.loc[rng.random(2000) < 0.5, ["years", "kin"]] = np.nan
    assert "independent" in verdict(table.assign(y=table.y + 3 * table.years.isna()))


def test_visits_that_start_again_are_no_series_though_they_have_memory():
    for seed in range(4):
        steps = np.random.default_rng(seed).normal(size=(2, 60, 10))
        y, z = steps.cumsum(axis=2).reshape(2, -1)
        table = {"visit": np.tile(np.arange(10), 60), "y": y, "z": z}
        assert "a panel of 60 groups" in verdict(table)


def test_months_that_start_again_leave_a_series_whole():
    y, z = np.random.default_rng(0).normal(size=(2, 360)).cumsum(axis=1)
    assert "a series, since" in verdict({"month": np.tile(np.arange(1, 13), 30), "y": y, "z": z})


def test_no_lag_crosses_from_one_run_to_the_next():
    table = subjects(0)[["y", "z"]].assign(year=np.tile(np.arange(1982, 1988), 40))
    assert "a series in each of 40 groups of '(runs of year)'" in verdict(table, lags=1)


@pytest.mark.parametrize("lags", ["auto", 3])
def test_settings_that_step_together_leave_a_series_whole(lags):
    rng = np.random.default_rng(0)
    u, v = rng.normal(size=(2, 80)).round(2).repeat(10, axis=1)
    y = lfilter([0, 0, 1], [1, -0.6], u) + rng.normal(0, 0.3, 800)
    found = cg.discover({"u": u, "v": v, "y": y}, lags=lags)
    assert ("u", "y", 2) in [(arrow.cause, arrow.effect, arrow.lag) for arrow in found.lagged]
