"""Links of short series."""

import numpy as np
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
