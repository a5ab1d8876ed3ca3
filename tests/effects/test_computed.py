"""Effects of and on columns that were computed from others, or asked of some rows only."""

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg


def bodies(seed=0, n=800):
    rng = np.random.default_rng(seed)
    age, height = rng.integers(20, 70, n), rng.normal(170, 9, n).round()
    weight = ((20 + 0.1 * age + rng.normal(0, 3, n)) * (height / 100) ** 2).round(1)
    bmi = (weight / (height / 100) ** 2).round(1)
    sbp = 100 + 0.5 * age + bmi + rng.normal(0, 8, n)
    return pd.DataFrame({"age": age, "height": height, "weight": weight, "bmi": bmi, "sbp": sbp})


def smokers(seed=0, n=800):
    rng = np.random.default_rng(seed)
    age, smoker = rng.integers(18, 80, n), 1 * (rng.random(n) < 0.35)
    count = smoker * (rng.poisson(12, n) + 1)
    fev = (5 - 0.03 * age - 0.04 * count + rng.normal(0, 0.4, n)).round(2)
    asked = np.where(smoker, count, np.nan)
    return pd.DataFrame({"age": age, "smoker": smoker, "cigarettes": asked, "fev": fev})


@pytest.mark.parametrize("seed", range(4))
def test_an_effect_of_bmi_does_not_cause_weight(seed):
    assert ("sbp", "weight") not in cg.discover(bodies(seed)).graph.arrows


@pytest.mark.parametrize("analysed", [False, True])
def test_a_ratio_stands_in_for_the_input_that_it_moves(analysed):
    found = cg.effect(cg.analyze(bodies()) if analysed else bodies(), "bmi", "sbp", values=(22, 27))
    assert found.adjusted_for == ("age", "height")
    assert found.estimate == pytest.approx(5, abs=1.5)


def test_a_formula_does_not_change_its_input():
    assert cg.effect(bodies(), "bmi", "weight").method == "no path"


def test_bins_stand_in_for_their_column_and_a_rule_may_be_a_treatment():
    data = bodies()[["age", "sbp"]].assign(sbp=lambda d: d.sbp - d.age / 4)
    old = data.age >= 45
    gap = data.sbp[old].mean() - data.sbp[~old].mean()
    named = cg.effect(data.assign(age_group=1 * old), "age_group", "sbp")
    assert (named.estimate, named.alternatives) == (pytest.approx(gap), ())
    rule = cg.effect(data.assign(screened=1 * old), "screened", "sbp")
    assert rule.low < 0 < gap < rule.high


def test_the_inputs_of_an_outcome_are_not_held_fixed():
    rng = np.random.default_rng(0)
    coupon = rng.integers(0, 2, 400)
    price, quantity = rng.uniform(5, 15, 400).round(2), rng.poisson(30 + 0.5 * coupon)
    data = {"coupon": coupon, "price": price, "quantity": quantity, "revenue": price * quantity}
    found = cg.effect(data, "coupon", "revenue")
    driver = cg.analyze(data, outcome="revenue").drivers.set_index("column").loc["coupon"]
    assert "quantity" not in found.adjusted_for
    assert found.low < 5 < found.high
    assert driver.low < 5 < driver.high


@pytest.mark.parametrize("seed", range(3))
def test_a_question_for_smokers_only_makes_smoking_no_effect(seed):
    data = smokers(seed)
    assert "smoker" not in [effect for _, effect in cg.discover(data).graph.arrows]
    assert cg.effect(data, "smoker", "fev").estimate == pytest.approx(-0.52, abs=0.1)


def test_a_column_that_the_control_arm_never_has_is_not_adjusted_for():
    rng = np.random.default_rng(0)
    arm = rng.choice(["control", "low", "high"], 600)
    data = pd.DataFrame({"arm": arm, "age": rng.normal(40, 5, 600) + 8 * (arm == "high")})
    data["y"] = 2.0 * (arm != "control") + data.age / 5 + rng.normal(size=600)
    data.loc[arm == "control", "age"] = np.nan
    found = cg.effect(data, "arm", "y", values=("control", "low"))
    assert found.adjusted_for == () and found.low < 2 < found.high


@pytest.mark.parametrize("unrecorded", "abc")
@pytest.mark.parametrize("working", "bc")
def test_the_drivers_show_the_arm_that_works_whichever_lacks_a_column(unrecorded, working):
    rng = np.random.default_rng(0)
    arm = rng.choice(list("abc"), 900, p=[0.45, 0.35, 0.2])
    data = pd.DataFrame({"arm": arm, "age": rng.normal(40, 5, 900) + 8 * (arm == "b")})
    data["y"] = 5.0 * (arm == working) + data.age / 5 + rng.normal(size=900)
    data.loc[arm == unrecorded, "age"] = np.nan
    graph = [("age", "arm"), ("age", "y"), ("arm", "y")]
    found = cg.analyze(data, graph=graph, outcome="y").drivers
    row = found.set_index("column").loc["arm"]
    assert (row["from_value"], row["to_value"]) == ("a", working)
    # Only the second arm differs in age, which cannot be allowed for unless both sides have it.
    assert abs(row["effect"] - 5 - 1.6 * (working == "b" and unrecorded != "c")) < 0.4


@pytest.mark.parametrize("names", ["NSE", "NSEW"])
def test_a_dummy_is_compared_with_all_the_other_levels(names):
    rng, known = np.random.default_rng(0), {"exogenous": ["age"]}
    age, liking = rng.normal(size=2000), rng.gumbel(size=(len(names), 2000))
    liking[0] += age
    region = np.array(list(names))[liking.argmax(axis=0)]
    gain = pd.Series(region).map({"N": 3.0, "S": -2.0, "E": 4.0, "W": 0.0})
    data = pd.get_dummies(pd.DataFrame({"region": region, "age": age}), dtype=int)
    data["spend"] = gain + 2 * age + rng.normal(size=2000)
    drivers = cg.analyze(data, outcome="spend", knowledge=known).drivers.set_index("column")
    assert len(drivers) == len(names)
    for dummy in drivers.index.drop("age"):
        truth = gain[data[dummy] == 1].mean() - gain[data[dummy] == 0].mean()
        found = cg.effect(data, dummy, "spend", knowledge=known)
        assert found.adjusted_for == ("age",)
        assert [found.estimate, drivers.effect[dummy]] == pytest.approx([truth] * 2, abs=0.3)
