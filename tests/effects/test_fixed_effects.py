"""Units, strata and times that drive both columns, under each way of identifying an effect."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import expit

import causalgauge as cg

TRIAL = cg.Knowledge(randomized=["t"])


def slow(rng, *shape):
    return lfilter([0.87], [1, -0.5], rng.normal(size=shape))


def panel(rng, states, years):
    """Return a panel in which x adds 1 to y, and the state and the year drive z, x and y."""
    shared = rng.normal(size=(states, 1)) + rng.normal(size=years)
    z, hidden = shared + slow(rng, states, years), slow(rng, states, years)
    x = z + hidden + 0.5 * rng.normal(size=z.shape)
    y = x + 2 * hidden + 2 * shared + rng.normal(size=z.shape)
    state, year = np.indices(z.shape)
    columns = {"state": state, "year": 1970 + year, "z": z, "hidden": hidden, "x": x, "y": y}
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


@pytest.mark.parametrize("options", [{"group": "customer", "adjust": []}, {"adjust": ["customer"]}])
def test_a_rare_event_is_compared_within_the_units_that_have_it(options):
    rng = np.random.default_rng(0)
    customer, level = np.repeat(np.arange(1000), 4), np.repeat(rng.normal(size=1000), 4)
    t = 1 * (rng.random(4000) < expit(1.2 * level - 4.5))
    data = pd.DataFrame({"customer": customer, "t": t, "y": rng.normal(t + 2 * level)})
    found = cg.effect(data, "t", "y", **options)
    assert 0.4 < found.low < 1 < found.high < 1.6
    assert any("of 1,000 groups" in note for note in found.notes)


def test_a_few_repeated_units_do_not_cost_the_other_rows():
    rng = np.random.default_rng(0)
    x, patient = rng.normal(size=1000), np.arange(1000) % 970
    data = pd.DataFrame({"patient": patient, "x": x, "y": rng.normal(x)})
    assert cg.effect(data, "x", "y", adjust=[], group="patient").rows == 1000


@pytest.mark.parametrize("days", [28, 1500])
def test_arms_whose_shares_differ_by_stratum_are_compared_within_strata(days):
    rng = np.random.default_rng(0)
    day = rng.integers(days, size=5000)
    t = 1 * (rng.random(5000) < np.where(day < days / 2, 0.1, 0.5))
    data = pd.DataFrame({"site": day, "t": t, "y": rng.normal(t + 4 * day / days)})
    found = cg.effect(data, "t", "y", knowledge=TRIAL, group="site")
    assert found.method == "randomized" and found.estimate == pytest.approx(1, abs=0.12)


def test_a_test_that_was_ramped_up_is_compared_within_its_days():
    rng = np.random.default_rng(0)
    day = np.sort(rng.integers(28, size=5000))
    t = 1 * (rng.random(5000) < np.where(day < 14, 0.1, 0.5))
    date = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    data = pd.DataFrame({"date": date, "t": t, "y": rng.normal(t + day / 7)})
    assert cg.effect(data, "t", "y", knowledge=TRIAL).estimate == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize(("sites", "widest", "rows"), [(15, 0.8, 200), (130, 2.0, 200)])
def test_even_strata_sharpen_a_trial_unless_that_would_cost_rows(sites, widest, rows):
    rng = np.random.default_rng(0)
    site, t = rng.integers(sites, size=rows), rng.integers(2, size=rows)
    y = rng.normal(t + 3 * rng.normal(size=sites)[site])
    data = pd.DataFrame({"site": site, "t": t, "y": y})
    found = cg.effect(data, "t", "y", knowledge=TRIAL, group="site")
    assert found.rows == rows and found.high - found.low < widest


def test_the_shock_of_each_wave_is_held_fixed():
    tables = (panel(np.random.default_rng(seed), 12, 15) for seed in range(6))
    found = [cg.effect(data, "x", "y", values=(0, 1), adjust=["hidden"]) for data in tables]
    assert np.mean([each.estimate for each in found]) == pytest.approx(1, abs=0.1)
    assert not any("measured one, 'year'" in note for note in found[0].notes)


def test_units_may_have_trends_of_their_own():
    rng = np.random.default_rng(0)
    state, year = np.indices((40, 15)).reshape(2, -1)
    trend = rng.normal(size=40)[state] * year / 5
    x = rng.normal(trend)
    data = pd.DataFrame({"state": state, "year": 2000 + year, "x": x, "y": rng.normal(x + trend)})
    found = cg.effect(data, "x", "y", values=(0, 1), adjust=[])
    assert found.estimate == pytest.approx(1, abs=0.13)


@pytest.mark.parametrize(("states", "years"), [(40, 10), (30, 40)])
def test_an_instrument_in_a_panel_is_two_way_fixed_effects(states, years):
    data = panel(np.random.default_rng(0), states, years).drop(columns="hidden")
    own = data[["z", "x", "y"]]
    for key in ("state", "year"):
        own = own - own.groupby(data[key]).transform("mean")
    found = cg.effect(data, "x", "y", values=(0, 1), instrument="z")
    assert found.estimate == pytest.approx((own.z @ own.y) / (own.z @ own.x))


@pytest.mark.parametrize("pattern", [np.sin(np.arange(500) * np.pi / 26), np.linspace(-2, 2, 500)])
def test_an_instrument_in_a_series_carries_neither_season_nor_trend(pattern):
    rng = np.random.default_rng(0)
    z, hidden = 1.5 * pattern + slow(rng, 500), slow(rng, 500)
    x = rng.normal(z + hidden, 0.5)
    weeks = pd.date_range("2010-01-03", periods=500, freq="W")
    data = pd.DataFrame(
        {"week": weeks, "z": z, "x": x, "y": rng.normal(x + 2 * (hidden + pattern))}
    )
    found = cg.effect(data, "x", "y", values=(0, 1), instrument="z")
    assert 0.4 < found.low < 1 < found.high < 1.6 and not found.adjusted_for


def test_an_instrument_may_follow_its_controls_by_a_curve():
    rng = np.random.default_rng(0)
    w, hidden = rng.normal(size=(2, 4000))
    x = rng.normal((z := rng.normal(0.7 * w**2)) + hidden)
    data = pd.DataFrame({"w": w, "z": z, "x": x, "y": rng.normal(x + 2 * hidden + w**2)})
    found = cg.effect(data, "x", "y", values=(0, 1), instrument="z", adjust="w")
    assert found.estimate == pytest.approx(1, abs=0.1)


def test_the_front_door_compares_its_mediator_within_units(tmp_path):
    rng = np.random.default_rng(0)
    unit, hidden = np.repeat(np.arange(200), 8), rng.normal(size=1600)
    level, x = rng.normal(size=200)[unit], rng.normal(hidden)
    m = rng.normal(x + level)
    data = pd.DataFrame({"id": unit, "x": x, "m": m, "y": rng.normal(m + 2 * (hidden + level))})
    (graph := tmp_path / "graph.txt").write_text("x -> m\nm -> y\nx <-> y\n")
    found = cg.effect(data, "x", "y", values=(0, 1), graph=graph, group="id")
    assert found.method == "front door" and found.estimate == pytest.approx(1, abs=0.15)


def test_a_level_that_varies_in_a_unit_counts_by_its_share_for_the_units_own_outcome():
    rng = np.random.default_rng(0)
    school = np.repeat(np.arange(400), 8)
    kind = (rng.random((3200, 1)) > rng.dirichlet([1] * 3, 400).cumsum(1)[school]).sum(1)
    y = rng.normal(np.bincount(school, np.array([0, 2, 1])[kind]) / 8, 0.2)[school]
    data = pd.DataFrame({"school": school, "kind": np.array(list("abc"))[kind], "y": y})
    found = cg.effect(data, "kind", "y", values=("a", "b"), adjust=[], group="school")
    assert found.estimate == pytest.approx(2, abs=0.15)


def test_a_long_panel_without_memory_keeps_its_years():
    rng = np.random.default_rng(0)
    state, year = np.indices((10, 30)).reshape(2, -1)
    x = rng.normal(shock := rng.normal(size=30)[year])
    data = pd.DataFrame({"state": state, "year": 1970 + year, "x": x, "y": rng.normal(2 * shock)})
    found = cg.effect(data, "x", "y", values=(0, 1), adjust=[], group="state", lags=0)
    assert found.estimate == pytest.approx(0, abs=0.2)


@pytest.mark.parametrize("name", ["hour", "brand"])
def test_every_level_of_an_hour_or_of_a_long_tail_is_held_fixed(name):
    rng = np.random.default_rng(0)
    code = rng.integers(24, size=8000) if name == "hour" else rng.zipf(1.3, 8000).clip(max=900)
    x = rng.normal(level := rng.normal(size=901)[code])
    labels = code if name == "hour" else [f"b{k}" for k in code]
    data = pd.DataFrame({name: labels, "x": x, "y": rng.normal(x + 2 * level)})
    found = cg.effect(data, "x", "y", values=(0, 1), adjust=[name])
    assert 0.92 < found.low < 1 < found.high < 1.08


def test_one_treated_school_is_as_uncertain_as_schools_differ():
    rng = np.random.default_rng(0)
    school = np.repeat(np.arange(30), 40)
    y = rng.normal((means := rng.normal(size=30))[school], 0.3)
    data = pd.DataFrame({"school": school, "t": 1 * (school == 0), "y": y})
    found = cg.effect(data, "t", "y", adjust=[], group="school")
    assert found.high - found.estimate == pytest.approx(2.05 * means[1:].std(ddof=1), rel=0.1)


def test_a_trials_other_columns_tell_who_dropped_out():
    rng = np.random.default_rng(0)
    frailty, t = rng.normal(size=6000), rng.integers(2, size=6000)
    gone = rng.random(6000) < expit(frailty * t - 1)
    y = np.where(gone, np.nan, rng.normal(t + 2 * frailty))
    found = cg.effect({"frailty": frailty, "t": t, "y": y}, "t", "y", knowledge=TRIAL)
    assert found.estimate == pytest.approx(1, abs=0.2) and not found.adjusted_for


def test_a_curve_that_the_outcome_does_not_share_leaves_two_stage_least_squares():
    rng = np.random.default_rng(0)
    w, hidden = rng.normal(size=(2, 2000))
    x = rng.normal((z := rng.normal(0.7 * w**2)) + hidden)
    y = rng.normal(x + 2 * hidden + w)
    free = z - np.polyval(np.polyfit(w, z, 1), w)
    found = cg.effect({"w": w, "z": z, "x": x, "y": y}, "x", "y", instrument="z", adjust="w")
    assert found.estimate == pytest.approx(np.diff(found.values)[0] * (free @ y) / (free @ x))


def test_before_and_after_in_named_units_is_a_difference_in_differences():
    rng = np.random.default_rng(0)
    unit, post = np.divmod(np.arange(400), 2)
    treated = unit < 80
    y = rng.normal(size=200)[unit] + 2 * treated + post + treated * post + rng.normal(0, 0.5, 400)
    table = {"id": unit, "post": post, "on": treated * post, "y": y}
    found, changes = cg.effect(table, "on", "y", adjust="post"), y[1::2] - y[::2]
    assert found.estimate == pytest.approx(changes[:80].mean() - changes[80:].mean())
    assert found.low < 1 < found.high and found.robustness is None
    parts = changes[:80], changes[80:]
    error = np.sqrt(sum(part.var(ddof=1) / len(part) for part in parts))
    assert found.high - found.low == pytest.approx(2 * 1.97 * error, rel=0.03)


def test_a_shock_to_each_state_in_each_period_leaves_the_difference_in_differences():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        state, post = np.divmod(np.arange(400) // 20, 2)
        on = (state < 5) * post
        y = rng.normal(size=10)[state] + 0.6 * rng.normal(size=20)[2 * state + post] + post + on
        y += rng.normal(0, 0.4, 400)
        table = {"state": [f"s{k}" for k in state], "post": post, "on": on, "y": y}
        changes = np.diff(y.reshape(10, 2, 20).mean(axis=2))
        found = cg.effect(table, "on", "y", adjust="post", group="state")
        assert found.estimate == pytest.approx(changes[:5].mean() - changes[5:].mean())
