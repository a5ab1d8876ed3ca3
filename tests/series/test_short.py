"""Links and seasons of short series."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import causalgauge as cg


def lags_found(seed, slope, memory):
    shocks, noise = np.random.default_rng(seed).normal(size=(2, 120))
    x = lfilter([1], memory, shocks)
    y = lfilter([1], [1, -0.5], slope * np.roll(x, 1) + noise)
    found = cg.discover({"x": x[50:], "y": y[50:]}, lags=5, n_jobs=1).lagged
    return [arrow.lag for arrow in found if arrow.cause != arrow.effect]


def test_a_short_record_is_searched_at_a_level_that_finds_moderate_links():
    assert sum(bool(lags_found(seed, 0.35, [1, -0.5])) for seed in range(100)) >= 44
    assert sum(bool(lags_found(seed, 0, [1, -0.5])) for seed in range(100)) <= 5


def test_among_like_lags_of_a_smooth_cause_the_earliest_is_preferred():
    assert sum(1 in lags_found(seed, 0.14, [1, -1.5, 0.7]) for seed in range(100)) >= 44


def has_season(frame):
    return any("seasonal cycle" in note for note in cg.discover(frame, lags=1, n_jobs=1).notes)


def swinging(period, rows, seed=0):
    noise = np.random.default_rng(seed).normal(size=(2, rows))
    return pd.DataFrame(
        {"a": 3 * np.sin(2 * np.pi * np.arange(rows) / period) + noise[0], "b": noise[1]}
    )


@pytest.mark.parametrize(
    ("step", "period", "seasonal"),
    [("MS", 12, True), ("W", 52, True), ("h", 24, True), ("YS", 24, False), ("D", 52, False)],
)
def test_two_swings_are_a_season_only_where_the_clock_has_that_period(step, period, seasonal):
    dates = pd.date_range("1950-01-01", periods=2 * period + 3, freq=step)
    assert has_season(swinging(period, len(dates)).assign(date=dates)) == seasonal


def test_numbered_years_have_no_season():
    assert has_season(swinging(24, 50))
    assert not has_season(swinging(24, 50).assign(year=np.arange(1960, 2010)))


def test_without_a_clock_the_bends_of_a_smooth_series_are_mostly_no_season():
    def smooth(seed):
        rng = np.random.default_rng(seed)
        bends = np.polynomial.legendre.legval(np.linspace(-1, 1, 38), rng.normal(size=(6, 2)))
        return pd.DataFrame((bends + 0.2 * rng.normal(size=(2, 38))).T, columns=["a", "b"])

    assert sum(has_season(smooth(seed)) for seed in range(30)) <= 10


def test_the_peaks_of_a_skewed_stationary_series_are_no_trend_or_unit_root():
    def is_altered(seed):
        logs = lfilter([1], [1, -0.6], np.random.default_rng(seed).normal(size=(2, 80)))
        found = cg.discover(dict(zip("ab", np.exp(logs), strict=True)), lags=1, n_jobs=1)
        return any(" removed" in note for note in found.notes)

    assert sum(map(is_altered, range(100))) <= 13
