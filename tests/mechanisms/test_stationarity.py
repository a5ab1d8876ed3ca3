import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.series.cases import autoregressive
from causalgauge.data.rows import Timeline
from causalgauge.series.stationarity.adjust import make_stationary
from causalgauge.series.stationarity.own_past import OwnPast

T = np.arange(800)


def noise(*weights, seed=0):
    return autoregressive(np.random.default_rng(seed), len(T), *weights)


def test_lags_are_missing_in_gaps_and_across_recordings():
    timeline = Timeline(np.array([0, 1, 3, 4, 0, 1]), np.array([0, 0, 0, 0, 1, 1]))
    assert timeline.earlier(1).tolist() == [-1, 0, -1, 2, -1, 4]
    assert timeline.earlier(3).tolist() == [-1, -1, 0, 1, -1, -1]


def test_reversion_is_the_dickey_fuller_regression():
    values = noise(0.95)
    past = OwnPast(values, Timeline.unbroken(len(T)))
    inputs = np.column_stack([np.ones(len(past.rows)), values[past.rows - 1]])
    changes = values[past.rows] - values[past.rows - 1]
    weights, squares, *_ = np.linalg.lstsq(inputs, changes)
    error = np.sqrt(squares[0] / (len(changes) - 2) * np.linalg.inv(inputs.T @ inputs)[1, 1])
    assert past.reversion() == pytest.approx((weights[1], weights[1] / error), rel=1e-6)


@pytest.mark.parametrize("weights", [(), (0.9,), (-0.9,), (1.6, -0.95)])
def test_stationary_series_are_left_alone(weights):
    for seed in range(5):
        values = noise(*weights, seed=seed)
        adjusted = make_stationary(values)
        assert adjusted.steps == ()
        assert np.array_equal(adjusted.values, values)


@pytest.mark.parametrize(
    ("pattern", "step"),
    [
        (0.01 * T, "a trend"),
        (6 * np.tanh((T - 300) / 100), "a trend"),
        (4.0 * (T > 500), "a shift in level"),
        (3.0 * (T % 7 > 4), "cycle of 7 steps"),
        (8 * np.sin(2 * np.pi * T / 23.4), "cycle of 23.4 steps"),
        (5.0 * (T % 30 == 3), "cycle of 30 steps"),
    ],
)
def test_a_pattern_is_named_and_removed_even_with_missing_cells(pattern, step):
    rest = noise(0.5)
    rest[np.random.default_rng(1).random(len(T)) < 0.05] = np.nan
    adjusted = make_stationary(pattern + rest)
    assert len(adjusted.steps) == 1 and step in adjusted.steps[0]
    assert np.nanstd(adjusted.values - rest) < 0.3


def test_a_random_walk_with_drift_is_differenced_and_growth_is_logged():
    walk = noise(1) + 0.2 * T
    assert make_stationary(walk).values[1:] == pytest.approx(np.diff(walk))
    stage = make_stationary(np.exp(walk / 40))
    assert stage.logged
    assert stage.values[1:] == pytest.approx(np.diff(walk) / 40)


def test_swings_of_a_chaotic_map_are_no_season():
    values = [0.3]
    for _ in T:
        values.append(3.6 * values[-1] * (1 - values[-1]))
    assert make_stationary(np.array(values)).cycles == ()


def test_each_recording_loses_its_own_mean_and_its_own_season():
    timeline = Timeline(T % 200, T // 200)
    rest = noise(0.3)
    values = rest + 5 * timeline.recording + 3 * np.sin(T * 2 * np.pi / 12 + timeline.recording**2)
    assert np.std(make_stationary(values, timeline).values - rest) < 0.3


@given(st.integers(0, 50), st.sampled_from([1e-9, -3.0, 1e9]))
def test_units_change_nothing(seed, unit):
    values = noise(0.5, seed=seed)[:200] + np.sin(T[:200]) + T[:200] / 40 - 2
    plain, scaled = make_stationary(values), make_stationary(values * unit)
    assert scaled.steps == plain.steps
    assert scaled.values / unit == pytest.approx(plain.values, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize("values", [np.ones(50), np.arange(5.0), np.arange(50.0) ** 2])
def test_degenerate_series_stay_finite(values):
    assert np.isfinite(make_stationary(values).values[1:]).all()
