"""What two series can share without one causing the other, and weak links that are real."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import causalgauge as cg
from benchmarks.series.cases import autoregressive

SEEDS = range(3)


def dated(values, frequency="D"):
    frame = pd.DataFrame(dict(zip("abc", values, strict=False)))
    return frame.assign(date=pd.date_range("2015", periods=len(frame), freq=frequency))


def lagged(result):
    return {(row.cause, row.effect, row.lag) for row in result.lagged if row.cause != row.effect}


@pytest.mark.parametrize("seed", SEEDS)
def test_shared_holidays_are_no_arrow_and_hide_none(seed):
    rng = np.random.default_rng(seed)
    a, b, c = (autoregressive(rng, 730, 0.5) for _ in range(3))
    holidays = 7 * (rng.random(730) < 0.03)
    assert cg.discover(dated([a - holidays, b - holidays, c - holidays])).arrows == ()
    assert cg.discover(dated([a - holidays, b + a - holidays])).arrows


@pytest.mark.parametrize("seed", SEEDS)
def test_a_shared_change_of_spread_is_no_arrow(seed):
    noise = np.random.default_rng(seed).normal(size=(3, 400))
    assert cg.discover(dated(noise * np.repeat([1, 4], 200))).arrows == ()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_season_seen_only_twice_is_no_arrow(seed):
    noise = np.random.default_rng(seed).normal(size=(2, 24))
    assert cg.discover(dated(3 * np.sin(np.arange(24) * np.pi / 6) + noise / 2, "MS")).arrows == ()


@pytest.mark.parametrize(("window", "centred"), [(7, False), (3, False), (7, True), (12, False)])
def test_a_cause_stored_as_a_moving_mean_keeps_its_direction_and_lag(window, centred):
    rng = np.random.default_rng(0)
    a = pd.Series(autoregressive(rng, 600, 0.4))
    b = 0.8 * a.shift() + rng.normal(size=600)
    result = cg.discover(dated([a.rolling(window, center=centred).mean().round(3), b]))
    assert lagged(result) == {("a", "b", 1)}
    assert any(f"moving mean of {window} steps" in note for note in result.notes)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_hidden_driver_is_flagged_and_a_cause_with_the_same_past_is_not(seed):
    rng = np.random.default_rng(seed)
    driver, (first, second) = pd.Series(autoregressive(rng, 1000, 0.8)), rng.normal(size=(2, 1000))
    result = cg.analyze({"x": driver + first, "y": driver.shift(2) + second})
    (edge,) = result.arrows
    assert (edge.directed, edge.maybe_confounded) == (False, True)
    assert [set(cause["columns"]) for cause in result.hidden] == [{"x", "y"}]
    x = driver + first
    (arrow,) = cg.discover({"x": x, "y": x.shift(2) + x.shift(3) / 2 + second}).arrows
    assert (arrow.cause, arrow.directed) == ("x", True)


def test_many_readings_of_one_series_have_no_decided_arrow():
    rng = np.random.default_rng(0)
    driver = 1.5 * autoregressive(rng, 400, 0.8)
    result = cg.discover({f"s{k}": driver + autoregressive(rng, 400, 0.3) for k in range(6)})
    assert result.arrows and not any(arrow.directed for arrow in result.arrows)
    assert [len(cause["columns"]) for cause in result.hidden] == [6]


@pytest.mark.parametrize("waves", [5, 8, 15])
def test_removing_the_means_of_a_short_panel_makes_no_lag_and_loses_no_clear_one(waves):
    rng = np.random.default_rng(0)
    level, (x, noise) = 2 * rng.normal(size=(200, 1)), rng.normal(size=(2, 200, waves + 1))
    person, wave = np.divmod(np.arange(200 * waves), waves)

    def panel(signal):
        values = {"x": (x[:, 1:] + level).ravel(), "y": (signal + noise[:, 1:] + level).ravel()}
        return {"person": person, "wave": wave} | values

    assert {lag for *_, lag in lagged(cg.discover(panel(x[:, 1:]), lags=2))} == {0}
    assert lagged(cg.discover(panel(x[:, :-1]))) == {("x", "y", 1)}


def test_weak_links_of_a_short_record_are_kept_where_links_are_common():
    def found(seed):
        weights = {(f"s{k}", f"s{k + 1}", 0): 0.25 if k % 2 else 0.6 for k in range(6)}
        weights |= {(f"s{k}", f"s{k}", 1): 0.4 for k in range(7)}
        result = cg.discover(cg.VectorAutoregression(weights).sample(200, rng=seed))
        return [abs(int(a.cause[1]) - int(a.effect[1])) == 1 for a in result.arrows]

    links = [true for seed in range(4) for true in found(seed)]
    assert sum(links) >= 21 and len(links) - sum(links) <= 2


def test_bursts_that_happen_to_line_up_are_seldom_an_arrow():
    found = set()
    for seed in range(4):
        rng = np.random.default_rng(seed)
        wet = [lfilter([1], [1, -0.8], rng.normal(size=600)) > 2.5 for _ in range(3)]
        found |= lagged(cg.discover(dated(wet * rng.lognormal(size=(3, 600)))))
    assert len(found) <= 3


@pytest.mark.parametrize("seed", SEEDS)
def test_seven_events_show_their_late_effect(seed):
    rng = np.random.default_rng(seed)
    events = np.isin(np.arange(500), rng.choice(500, 7))
    sales = autoregressive(rng, 500, 0.4) + 6 * np.roll(events, 3)
    assert lagged(cg.discover(dated([events, sales]))) == {("a", "b", 3)}


def test_series_that_are_all_zero_at_night_seldom_have_an_arrow():
    sun, found = np.maximum(np.sin(np.arange(1500) * np.pi / 12), 0).round(9), []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        output = [sun * np.exp(0.3 * autoregressive(rng, 1500, 0.7)) for _ in range(3)]
        found += lagged(cg.discover(dated(output, "h")))
    assert len(found) <= 3


@pytest.mark.parametrize(
    ("row", "columns", "factor"), [(77, ["a"], 100), (77, [*"abc"], 0), (299, [*"abc"], 0.3)]
)
def test_a_typo_an_outage_or_an_unfinished_period_counts_as_missing(row, columns, factor):
    rng = np.random.default_rng(0)
    a, b, c = (100 + autoregressive(rng, 300, 0.6) + 0.1 * np.arange(300) for _ in range(3))
    clean = dated([a, b + 0.6 * np.append(a[0], a[:-1]), c])
    data = clean.copy()
    data.loc[row, columns] *= factor
    clean.loc[row, columns] = np.nan
    found = cg.discover(data)
    assert lagged(found) == lagged(cg.discover(clean)) >= {("a", "b", 1)}
    before, after = (cg.effect(own, "a", "b", values=(0, 1), adjust=[]) for own in (clean, data))
    assert after.estimate == pytest.approx(before.estimate) and after.low < 0.6 < after.high
    assert all(any("far off" in note for note in each.notes) for each in (found, after))
    assert not any("far off" in note for note in before.notes)


def test_correlated_surprises_give_no_arrow_by_a_lag_that_only_cancels_the_present():
    truth = cg.VectorAutoregression(0.7 * np.eye(2), [[1, 0.6], [0.6, 1]], names=["x", "y"])
    found = [cg.discover(truth.sample(1_000, rng=seed), lags=3).arrows for seed in range(6)]
    assert [[edge.directed for edge in edges] for edges in found] == [[False]] * 6


def test_surprises_are_confounded_only_if_a_plain_effect_fits_worse():
    def marked(memories, rows):
        truth = cg.VectorAutoregression(np.diag(memories), [[1, 0.6], [0.6, 1]], names=["x", "y"])
        found = (cg.discover(truth.sample(rows, rng=seed), lags=3) for seed in range(10))
        return sum(bool(result.arrows[0].maybe_confounded) for result in found)

    # With equal memories, y is also 0.6 x plus noise that has a memory of its own.
    assert marked([0.7, 0.7], 400) <= 2 and marked([0.8, 0.3], 1_000) >= 5
