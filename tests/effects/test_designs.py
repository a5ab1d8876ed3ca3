"""Effects in the designs that studies really have, against the values that generated them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import causalgauge as cg


def grid(**levels):
    ranges = [range(own) if isinstance(own, int) else own for own in levels.values()]
    return pd.MultiIndex.from_product(ranges, names=list(levels)).to_frame(index=False)


def covers(found, truth):
    return found.low <= truth <= found.high


def first_way(found):
    return found.alternatives[0] if found.alternatives else found


def assert_near(found, truth):
    main = first_way(found)
    assert abs(main.estimate - truth) < 0.8 * (main.high - main.low) < abs(truth)


def test_few_rows_give_an_error_near_a_lines_and_cover_a_bend():
    straight, lines, bent = [], [], []
    for seed in range(60):
        x, noise = np.random.default_rng(seed).normal(size=(2, 30))
        options = {"values": (-0.7, 0.7), "adjust": [], "lags": 0}
        straight.append(cg.effect({"x": x, "y": x / 2 + noise}, "x", "y", **options).estimate)
        lines.append(1.4 * np.polyfit(x, x / 2 + noise, 1)[0])
        found = cg.effect({"x": x, "y": np.tanh(2 * x) + noise / 2}, "x", "y", **options)
        bent.append(covers(found, 2 * np.tanh(1.4)))
    assert np.std(straight) < 1.25 * np.std(lines)
    assert np.mean(bent) >= 0.85


def test_a_small_arm_has_few_degrees_of_freedom():
    arm = np.arange(205) < 5
    tables = ({"arm": arm, "y": np.random.default_rng(k).normal(size=205)} for k in range(300))
    found = (cg.effect(table, "arm", "y", adjust=[], lags=0) for table in tables)
    assert np.mean([covers(each, 0) for each in found]) >= 0.91


def test_a_trial_with_four_replicates_gives_a_difference_and_no_means():
    rng, data = np.random.default_rng(0), grid(block=4, variety=["Alpha", "Bravo", "Coda", "Dune"])
    data["crop"] = data.block + 6 * (data.variety == "Bravo") + rng.normal(size=16)
    found = cg.effect(data, "variety", "crop", values=("Alpha", "Bravo"), adjust=["block"])
    assert_near(found, 6)
    assert (found.baseline, found.curve) == (None, ())
    assert "is 'Bravo'" in str(found)
    assert "Bravo" not in json.dumps(found.to_dict()) + repr(found)
    with pytest.raises(cg.InputError, match=r"Dune in 2 rows, and 3 are needed\. Choose from 'Al"):
        cg.effect(data.drop([3, 7]), "variety", "crop", values=("Alpha", "Dune"))


@pytest.mark.parametrize("cause", ["discount", "late", "channel"])
def test_an_outcome_of_the_unit_follows_the_units_mean(cause):
    rng, data = np.random.default_rng(0), grid(customer=300, order=6).drop(columns="order")
    share = rng.random(300)[data.customer]
    values = share + rng.normal(0, 0.3, 1800) if cause == "discount" else rng.random(1800) < share
    data[cause] = np.where(values, "web", "shop") if cause == "channel" else 1 * values
    means = pd.Series(values).groupby(data.customer).transform("mean")
    data["rating"] = 3 * means + rng.normal(size=300)[data.customer]
    pair = ("shop", "web") if cause == "channel" else (0, 1)
    assert_near(cg.effect(data, cause, "rating", values=pair, adjust=[], group="customer"), 3)


@pytest.mark.parametrize("times", [("pre", "post"), (1, 2)])
def test_the_wave_as_the_cause_gives_the_paired_difference(times):
    rng, data = np.random.default_rng(0), grid(subject=30, time=times)
    data["score"] = rng.normal(0, 3, 30)[data.subject] + rng.normal([0, 2], size=(30, 2)).ravel()
    found = cg.effect(data, "time", "score", values=times)
    assert found.estimate == pytest.approx(np.diff(data.score)[::2].mean())


def test_dates_are_named_as_dates():
    rng, data = np.random.default_rng(0), grid(store=20, date=pd.date_range("2024-01", periods=9))
    data["sales"] = rng.normal(0, 3, 20)[data.store] + data.date.dt.day + rng.normal(size=180)
    found = cg.effect(data.assign(staff=rng.normal(size=180)), "date", "sales")
    assert found.values == ("2024-01-03", "2024-01-07")
    assert_near(found, 4)


@pytest.mark.parametrize("dated", [False, True])
def test_a_stepped_wedge_allows_for_the_period(dated):
    rng, data = (
        np.random.default_rng(0),
        grid(ward=12, month=range(1, 9), bed=8).drop(columns="bed"),
    )
    data["intervention"] = 1 * (data.month > 2 + data.ward // 2)
    data["stay"] = rng.normal(size=12)[data.ward] + 0.4 * data.month - 2 * data.intervention
    data["stay"] += rng.normal(size=len(data))
    if dated:
        data["month"] = pd.to_datetime({"year": 2024, "month": data.month, "day": 1})
    assert_near(cg.effect(data, "intervention", "stay"), -2)
    arrows = {(a.cause, a.effect) for a in cg.discover(data).arrows if a.directed}
    assert ("month", "intervention") in arrows


def test_two_groups_at_two_times_give_the_difference_in_differences():
    rng, data = np.random.default_rng(0), grid(state=["NJ", "PA"], after=2, k=100).drop(columns="k")
    data["policy"] = data.after * (data.state == "NJ")
    data["wage"] = 3 * (data.state == "NJ") + data.after + 2 * data.policy + rng.normal(size=400)
    found = cg.effect(data, "policy", "wage", adjust=["state", "after"])
    means = data.groupby(["state", "after"]).wage.mean()
    assert found.estimate == pytest.approx(means @ np.array([-1, 1, 1, -1]))
    assert found.overlap == 0
    assert "taken to add up" in found.notes[0]


def test_a_column_that_fixes_the_cause_is_named_with_the_effect_without_it():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"party": rng.choice(list("DIR"), 300), "age": rng.normal(size=300)})
    data["right"] = 1 * (data.party == "R")
    data["vote"] = 2 * data.right + data.age + rng.normal(size=300)
    found = cg.effect(data, "right", "vote", adjust=["age", "party"])
    without = cg.effect(data, "right", "vote", adjust=["age"])
    assert found.estimate is None
    assert found.notes[0].startswith("If 'party' only records 'right' another way")
    assert without.in_brief in found.notes[0]


def test_few_replicates_count_as_units():
    covered = []
    for seed in range(40):
        rng, data = np.random.default_rng(seed), grid(tank=6, fish=30).drop(columns="fish")
        data["diet"] = np.where(data.tank < 3, "A", "B")
        data["weight"] = rng.normal(0, 2, 6)[data.tank] + rng.normal(20, 2, 180)
        covered.append(covers(cg.effect(data, "diet", "weight", adjust=[]), 0))
    assert np.mean(covered) >= 0.85


@pytest.mark.parametrize("weekly", [0, 0.3])
def test_a_daily_table_of_two_variants_compares_them(weekly):
    rng = np.random.default_rng(0)
    data = grid(date=pd.date_range("2024-01-01", periods=42), variant=["A", "B"])
    data["visitors"] = rng.poisson(1000 * (1 + weekly * (data.date.dt.day_of_week > 4)))
    data["orders"] = rng.binomial(data.visitors, 0.05 + 0.02 * (data.variant == "B"))
    assert_near(cg.effect(data, "variant", "orders"), 0.02 * data.visitors.mean())
    assert ("variant", "orders") in cg.discover(data).graph.arrows


@pytest.mark.parametrize(("arm", "known"), [("variant", None), ("page", {"randomized": ["page"]})])
def test_a_daily_tests_driver_is_its_variant_whatever_follows_the_outcome(arm, known, tmp_path):
    rng = np.random.default_rng(0)
    data = grid(date=pd.date_range("2024-01-01", periods=60), **{arm: ["A", "B"]})
    busy = np.repeat(rng.normal(0, 0.1, 60), 2) + 0.2 * (data.date.dt.day_of_week > 4)
    data["visitors"] = rng.poisson(2000 * np.exp(busy))
    data["conversions"] = rng.binomial(data.visitors, 0.05 + 0.01 * (data[arm] == "B"))
    data["revenue"] = data.conversions * rng.normal(40, 3, 120)
    found = cg.analyze(data, outcome="conversions", knowledge=known)
    row = found.drivers.set_index("column").loc[arm]
    assert row.low < 0.01 * data.visitors.mean() < row.high
    assert ("revenue", "conversions") not in found.graph.arrows
    data.to_csv(path := tmp_path / "test.csv", index=False)
    assert "as a series" in cg.discover(cg.read_table(path, group=arm)).notes[0]


def drifting_variants(seed, others):
    rng = np.random.default_rng(seed)
    data = grid(variant=["A", "B"], date=pd.date_range("2024-01-01", periods=90))
    drift = lfilter([1], [1, -0.8], rng.normal(size=(2, 90))).ravel()
    data["rate"] = drift + (data.variant == "B")
    return data.assign(**{name: rng.normal(size=180) for name in others})


@pytest.mark.parametrize("others", [[], ["visits"]])
def test_variants_that_drift_apart_for_days_widen_the_interval(others):
    found = [cg.effect(drifting_variants(seed, others), "variant", "rate") for seed in range(30)]
    assert np.mean([covers(each, 1) for each in found]) >= 0.85


def test_a_few_long_series_of_one_column_are_not_independent_rows():
    assert "a panel of 2 groups" in cg.discover(drifting_variants(0, [])).notes[0]


def test_a_switch_among_rows_that_share_dates_allows_for_the_trend():
    rng = np.random.default_rng(0)
    day = np.sort(rng.integers(0, 120, 8000))
    data = pd.DataFrame({"date": pd.Timestamp("2023-01-01") + pd.to_timedelta(day, "D")})
    data["version"] = np.where(day >= 80, "v2", "v1")
    data["minutes"] = rng.gamma(4, 1, 8000) + 0.05 * day + 2 * (day >= 80)
    assert_near(cg.effect(data, "version", "minutes"), 2)


def carried_over(seed):
    rng, weeks = np.random.default_rng(seed), np.arange(156)
    season, tv = np.sin(2 * np.pi * weeks / 52), (rng.random(156) < 0.4) * rng.gamma(4, 25, 156)
    search = 50 + 15 * season + rng.normal(0, 8, 156)
    sales = weeks + 100 * season + 3 * search + 0.8 * np.convolve(tv, 0.5**weeks)[:156]
    week = pd.date_range("2021-01-03", periods=156, freq="W")
    return {"week": week, "tv": tv, "search": search, "sales": sales + rng.normal(1000, 30, 156)}


def test_an_effect_that_fades_slowly_is_counted_whole():
    options = {"values": (0, 100), "adjust": ["search"]}
    found = [cg.effect(carried_over(seed), "tv", "sales", **options) for seed in range(40)]
    assert np.mean([each.estimate for each in found]) == pytest.approx(160, abs=9)
    assert np.mean([covers(each, 160) for each in found]) >= 0.8


@pytest.mark.parametrize("seed", range(3))
def test_three_years_of_weeks_have_the_calendars_season(seed):
    notes = cg.discover(carried_over(seed)).notes
    assert any("'sales'" in note and "cycle of 52 steps" in note for note in notes)


def test_an_early_response_is_told_where_the_long_run_is_open():
    rng = np.random.default_rng(0)
    x = rng.normal(size=50)
    y = np.convolve(rng.normal(size=50), 0.95 ** np.arange(50))[:50] + x
    found = cg.effect({"x": x, "y": y}, "x", "y", values=(0, 1), adjust=[], lags=1)
    assert covers(found, 0)
    assert "could be no effect. Earlier there is one: " in found.summary


def test_a_level_that_no_unit_has_throughout_is_reached_along_a_line():
    misses = []
    for rng in map(np.random.default_rng, range(10)):
        shares = rng.beta(2, 14, 40)
        school = np.repeat(np.arange(40), 50)
        data = pd.DataFrame({"school": school, "boarder": rng.random(2000) < shares[school]})
        seen = data.groupby("school").boarder.mean().to_numpy()
        data["budget"] = (4 * seen + rng.normal(0, 0.3, 40))[school]
        found = cg.effect(data, "boarder", "budget", adjust=[], group="school")
        assert found.high - found.low < 6
        misses.append(not found.low < 4 < found.high)
    assert sum(misses) <= 2


def test_a_value_far_past_the_rows_is_reached_along_a_line():
    for rng in map(np.random.default_rng, range(6)):
        x = rng.lognormal(0, 0.5, 200)
        found = cg.effect(
            {"x": x, "y": x + rng.normal(size=200)}, "x", "y", values=(1, 11), adjust=[]
        )
        assert abs(found.estimate - 10) < 4 and found.high - found.low < 9


@pytest.mark.parametrize("dose", [lambda x: 1.0 * (x > 0), lambda x: x])
def test_repeating_each_units_row_does_not_bend_the_fit_to_its_noise(dose):
    errors = []
    for rng in map(np.random.default_rng, range(15)):
        units = pd.DataFrame(rng.normal(size=(40, 3)), columns=list("abc"))
        units["x"] = dose(units.sum(axis=1) / 3 + rng.normal(size=40))
        units["y"] = units.sum(axis=1) + rng.normal(size=40)
        rows = units.loc[units.index.repeat(30)].reset_index(names="unit")
        rows["y"] += rng.normal(0, 0.1, len(rows))
        asked = {"values": (0, 1), "adjust": list("abc")}
        found = (
            cg.effect(units, "x", "y", **asked),
            cg.effect(rows, "x", "y", group="unit", **asked),
        )
        errors.append([each.estimate - 1 for each in found])
    once, repeated = np.linalg.norm(errors, axis=0)
    assert repeated < 1.4 * once


@pytest.mark.parametrize("events", [0, 15])
def test_no_events_or_all_in_a_small_arm_leave_the_doubt_of_agresti_and_caffo(events):
    arm = np.repeat(["a", "b", "c"], 15)
    cured = np.concatenate([np.zeros(15), np.arange(15) < events, np.arange(15) % 2])
    found = cg.effect({"arm": arm, "cured": cured}, "arm", "cured", adjust=[], lags=0)
    reach = 1.96 * np.sqrt(2 * (1 / 17) * (16 / 17) / 17)
    assert found.estimate == pytest.approx(events / 15)
    assert found.estimate - found.low == pytest.approx(reach, rel=0.2)
