"""Responses and switches, against the values that generated them."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import causalgauge as cg

VAR = cg.VectorAutoregression(
    {("z", "z", 1): 0.7, ("z", "x", 1): 0.6, ("z", "y", 2): 0.8, ("x", "x", 1): 0.4}
    | {("x", "m", 1): 0.5, ("m", "y", 1): 1.0, ("y", "y", 1): 0.5, ("y", "x", 1): -0.2}
)


def test_exact_response_to_a_held_change():
    found = cg.effect(VAR, "x", "y", values=(0, 2))
    assert found.estimate == pytest.approx(2, abs=1e-9)
    assert found.to_frame()["estimate"][:5].tolist() == pytest.approx([0, 0, 1, 1.5, 1.75])
    assert cg.effect(VAR, "x", "z").estimate == 0


@pytest.mark.parametrize("options", [{}, {"adjust": "z"}])
def test_fitted_response_passes_a_mediator_and_a_common_cause(options):
    found = cg.effect(VAR.sample(2000), "x", "y", values=(0, 2), **options)
    assert found.method == "response" and "z" in found.adjusted_for
    assert found.low < 2 < found.high < found.low + 1.6
    assert found.to_frame()["estimate"][:4].tolist() == pytest.approx([0, 0, 1, 1.5], abs=0.25)


def law(seed, effect):
    noise, month = np.random.default_rng(seed).normal(size=120), np.arange(120)
    y = 50 - 0.1 * month + 5 * np.sin(month * np.pi / 6) + lfilter([1], [1, -0.5], noise)
    return {"month": month, "law": month >= 96, "y": y + effect * (month >= 96)}


def test_interrupted_series_allows_for_trend_season_and_memory():
    found = [cg.effect(law(seed, -4), "law", "y", time="month") for seed in range(20)]
    assert {each.method for each in found} == {"interrupted series"}
    assert np.mean([each.estimate for each in found]) == pytest.approx(-4, abs=0.4)
    assert sum(each.low < -4 < each.high < 0 for each in found) >= 18
    back = cg.effect(law(0, -4), "law", "y", time="month", values=(True, False))
    assert (back.low, back.steps[3].low) == (-found[0].high, -found[0].steps[3].high)


def test_a_trend_whose_slope_wanders_is_no_effect_of_a_switch():
    month, found = np.arange(120), []
    for seed in range(20):
        slope, noise = np.random.default_rng(seed).normal(size=(2, 120))
        data = {"month": month, "law": month >= 90, "y": slope.cumsum().cumsum() + noise}
        found.append(cg.effect(data, "law", "y", time="month"))
    assert sum(each.low < 0 < each.high for each in found) >= 18


def test_errors_that_grow_with_a_series_are_no_effect_of_a_switch():
    month, found = np.arange(120), []
    for seed in range(20):
        noise = np.random.default_rng(seed).normal(size=120) * np.exp(month / 20)
        data = {"month": month, "law": month >= 100, "y": 100 + 3 * month + noise}
        found.append(cg.effect(data, "law", "y", time="month"))
    assert sum(each.low < 0 < each.high for each in found) >= 17


def test_a_cause_that_changes_only_where_the_outcome_is_missing_gets_no_number():
    data = pd.DataFrame(law(0, -4))
    found = cg.effect(data.assign(y=data.y.mask(data.law)), "law", "y", time="month", adjust=[])
    assert found.estimate is None and "never changes" in found.reason


def panel(seed, starts, slope=0.0):
    rng, units = np.random.default_rng(seed), len(starts)
    unit, year = np.arange(units).repeat(12), np.tile(np.arange(12), units)
    since = year - np.array(starts)[unit]
    effect = np.where(since >= 0, 1 + 0.5 * since, 0)
    y = 3 * rng.normal(size=units)[unit] + 2 * rng.normal(size=12)[year] + effect
    y += 0.5 * rng.normal(size=len(y)) + slope * year * (since > -50)
    return pd.DataFrame({"unit": unit, "year": year, "on": since >= 0, "y": y}), effect[since >= 0]


def test_staggered_switch_with_effects_that_grow():
    data, effects = panel(0, [3, 6, 9, 99] * 10)
    found = cg.effect(data, "on", "y", time="year", group="unit")
    assert found.method == "staggered switch"
    assert found.estimate == pytest.approx(effects.mean(), abs=0.2)
    assert found.to_frame()["estimate"][:3].tolist() == pytest.approx([1, 1.5, 2], abs=0.3)
    assert not any("not parallel" in note for note in found.notes)
    drifting = cg.effect(panel(0, [6, 99] * 20, 0.4)[0], "on", "y", time="year", group="unit")
    assert any("not parallel" in note for note in drifting.notes)


@pytest.mark.parametrize("switching", [1, 3])
def test_a_policy_of_a_few_units_is_discovered(switching):
    found = cg.discover(panel(1, [6] * switching + [99] * (40 - switching))[0])
    assert any({arrow.cause, arrow.effect} == {"on", "y"} for arrow in found.arrows)


def test_one_switching_unit_gets_an_honest_interval():
    found = [panel(seed, [6] + [99] * 15)[0] for seed in range(20)]
    found = [cg.effect(data, "on", "y", time="year", group="unit") for data in found]
    assert sum(0 < each.low < 2.25 < each.high for each in found) >= 17


def test_seat_belt_law(public):
    front, rear = (
        cg.effect(public / "data/tables/Seatbelts.csv", "law", y) for y in ("front", "rear")
    )
    assert -0.30 < front.estimate / front.baseline < -0.15 and front.high < 0
    assert rear.estimate > 0


def test_series_with_a_hidden_driver_get_no_number(public):
    found = cg.effect(public / "cases/hidden_driver.csv", "x", "y")
    assert found.estimate is None and "hidden series" in found.summary


def test_a_series_with_a_quarter_of_its_cells_missing_has_an_effect():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 400))
    frame = pd.DataFrame({"x": x, "y": 2 * np.roll(x, 1) + 0.5 * noise})
    found = cg.effect(frame.mask(rng.random(frame.shape) < 0.25), "x", "y", values=(0, 1), lags=1)
    assert found.estimate == pytest.approx(2, abs=0.3)


def test_a_response_to_changes_alone_ends_at_exactly_zero():
    model = cg.VectorAutoregression({("x", "y", 1): 0.1, ("x", "y", 2): 0.2, ("x", "y", 3): -0.3})
    found = cg.effect(model, "x", "y", values=(0, 1))
    assert found.estimate == 0 and found.to_frame()["estimate"].max() == pytest.approx(0.3)


DAYS = np.arange(730)


@pytest.mark.parametrize(
    "course", [8 * np.sin(DAYS[:200] / 70), 4 * (DAYS[:200] > 120), 4 * np.sin(DAYS / 58.1)]
)
def test_a_shared_bend_shift_or_pair_of_years_is_no_response(course):
    found, days = [], len(course)
    for seed in range(10):
        x, y = course + lfilter([1], [1, -0.5], np.random.default_rng(seed).normal(size=(2, days)))
        data = {"day": DAYS[:days], "x": x, "y": y + 0.5 * np.append(x[0], x[:-1])}
        found.append(cg.effect(data, "x", "y", values=(0, 1), adjust=[], time="day"))
    assert sum(each.low < 0.5 < each.high for each in found) >= 8


@pytest.mark.parametrize("options", [{}, {"adjust": []}])
def test_an_arm_of_long_recordings_is_compared_between_them(options):
    rng, (subject, minute) = np.random.default_rng(0), np.divmod(np.arange(1800), 60)
    pulse, breath = lfilter([1], [1, -0.8], rng.normal(size=(2, 30, 60))).reshape(2, -1)
    drug = subject % 2
    pulse += 3 * drug + rng.normal(size=30)[subject]
    data = {"subject": subject, "minute": minute, "drug": drug, "pulse": pulse, "breath": breath}
    assert cg.discover(data).lagged is not None
    found = cg.effect(data, "drug", "pulse", **options)
    assert found.low < 3 < found.high and found.estimate == pytest.approx(3, abs=0.8)
    assert found.high - found.estimate > 0.6


def test_a_series_without_a_link_to_the_outcome_has_an_interval_about_zero():
    a, b = np.random.default_rng(0).normal(size=(2, 120))
    (row,) = cg.analyze({"a": a, "b": b}, lags=1, outcome="b").drivers.to_dict("records")
    assert row["role"] == "unrelated" and row["low"] < row["effect"] == 0 < row["high"]


def priced(seed, slope, memory):
    """A price is set anew three times in 200 steps."""
    rng = np.random.default_rng(seed)
    dates = np.sort(rng.choice(np.arange(10, 190, 10), 3, replace=False))
    price = rng.permutation([10, 11, 9.4, 11.7])[np.searchsorted(dates, DAYS[:200], "right")]
    y = lfilter([1], [1, -memory], slope * (price - 10) + 0.5 * rng.normal(size=200))
    data, types = {"day": DAYS[:200], "price": price, "y": y}, {"price": "continuous"}
    return cg.effect(data, "price", "y", values=(10, 11), adjust=[], time="day", types=types)


def test_the_steps_of_a_price_are_its_evidence_and_no_shift_to_take_out():
    found = [priced(seed, -1, 0.5) for seed in range(20)]
    assert np.median([abs(each.estimate + 2) for each in found]) < 0.2
    assert sum(each.low < -2 < each.high < 0 for each in found) >= 18


def test_a_few_steps_of_a_price_do_not_explain_a_wandering_series():
    assert (
        sum(not each.low < 0 < each.high for each in (priced(s, 0, 0.97) for s in range(60))) <= 4
    )


def test_a_measure_that_is_on_for_one_stretch_has_its_whole_effect():
    def found(seed):
        on = (DAYS[:150] >= 50) & (DAYS[:150] < 90)
        noise = lfilter([0.6], [1, -0.5], np.random.default_rng(seed).normal(size=150))
        return cg.effect({"day": DAYS[:150], "on": on, "y": 2 * on + noise}, "on", "y", time="day")

    assert sum(0 < each.low < 2 < each.high for each in map(found, range(10))) >= 9


def heating_and_cooling(seed, days=1095):
    noise, day = np.random.default_rng(seed).normal(size=(2, days)), np.arange(days)
    weather, demand = lfilter([2.3], [1, -0.75], noise[0]), lfilter([4], [1, -0.5], noise[1])
    temperature = (14 - 10 * np.cos(day * 2 * np.pi / 365.25) + weather).round(1)
    load = 200 + 0.25 * (temperature - 16) ** 2 + demand
    dates = pd.date_range("2020-01-01", periods=days)
    return pd.DataFrame({"date": dates, "temperature": temperature, "load": load})


@pytest.mark.parametrize(("values", "change", "start"), [((8, 12), -12, 216), ((20, 24), 12, 204)])
def test_a_curved_response_depends_on_the_values_compared(values, change, start):
    found = [
        cg.effect(heating_and_cooling(seed), "temperature", "load", values=values, adjust=[])
        for seed in range(5)
    ]
    assert [each.estimate for each in found] == pytest.approx([change] * 5, abs=2.5)
    assert [each.baseline for each in found] == pytest.approx([start] * 5, abs=2.5)
    assert all("curved" in " ".join(each.notes) for each in found)


def test_a_straight_response_is_given_no_bend():
    found = [cg.effect(VAR.sample(300, rng=seed), "x", "y", adjust="z") for seed in range(20)]
    assert sum("curved" in " ".join(each.notes) for each in found) <= 2


def test_the_baseline_of_a_response_allows_for_the_other_levels():
    rng = np.random.default_rng(0)
    offer = rng.integers(3, size=600)
    sales = np.array([10, 12, 40])[offer] + lfilter([1], [1, -0.7], rng.normal(size=600))
    data = {"offer": np.array(["a", "b", "c"])[offer], "sales": sales}
    found = cg.effect(data, "offer", "sales", values=("a", "b"), adjust=[], lags=1)
    assert (found.method, found.baseline) == ("response", pytest.approx(10, abs=1))


@pytest.mark.parametrize("others", [[], ["visits"]])
@pytest.mark.parametrize("kept", [1, 0.85])
def test_a_cause_on_a_fixed_cycle_is_compared_within_cycles_despite_drift(others, kept):
    def answer(seed):
        rng, dates = np.random.default_rng(seed), pd.date_range("2020-01-01", periods=365)
        weekend, drift = dates.day_of_week > 4, rng.normal(0.3, size=(365, 2)).cumsum(axis=0)
        frame = pd.DataFrame({"date": dates, "weekend": weekend, "visits": drift[:, 1]})
        frame = frame[["date", "weekend", *others]].assign(sales=2 * weekend + drift[:, 0])
        return cg.effect(frame[rng.random(365) < kept], "weekend", "sales")

    found = [answer(seed) for seed in range(10)]
    assert np.mean([each.estimate for each in found]) == pytest.approx(2, abs=0.15)
    assert sum(each.low < 2 < each.high < each.low + 0.7 for each in found) >= 8


def test_a_response_does_not_hold_a_copy_of_the_outcome_fixed_on_an_undecided_link():
    def covers(seed):
        noise = np.random.default_rng(seed).normal(size=(3, 400))
        u, rest, error = (
            lfilter([1], [1, -a], e) for a, e in zip((0.7, 0.3, 0.2), noise, strict=True)
        )
        w = 0.1 * u + rest
        found = cg.effect({"u": u, "v": w + 0.3 * error, "w": w}, "u", "v", values=(0, 1), lags=3)
        return found.low < 0.1 < found.high

    assert sum(map(covers, range(20))) >= 17


def test_a_graph_over_time_without_a_path_gives_no_effect():
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    table = {"x": x, "y": np.roll(x, 1) + noise}
    assert cg.effect(table, "y", "x", graph=[("x", "y")], lags=1).estimate == 0
    assert cg.effect(table, "x", "y", graph=[("x", "y")], lags=1).estimate > 1
