"""Later rows have no cell for a trait or a batch, and show it by their other cells."""

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg

ITEMS = [f"m{k}" for k in range(1, 6)]


@pytest.fixture(scope="module")
def survey():
    """Age raises mood, which five items read with error, and visits = mood - age + noise."""
    rng = np.random.default_rng(0)
    age, own, noise = rng.normal(size=(3, 1500))
    mood = 0.6 * age + own
    data = pd.DataFrame({item: mood + 0.8 * rng.normal(size=1500) for item in ITEMS})
    data = data.assign(m5=(3 - data.m5).round().clip(1, 5), age=age, visits=mood - age + noise)
    known = cg.Knowledge(traits={"mood": ITEMS}, tiers=[["age"], ["mood"], ["visits"]])
    return data, mood, cg.analyze(data, knowledge=known)


def test_prediction_reads_a_trait_from_its_items(survey):
    data, mood, result = survey
    errors = result.model.predict(data, "visits") - (mood - data.age)
    # The five items leave a deviation of 0.35 in mood, and age alone leaves 1.
    assert errors.std() == pytest.approx(0.35, abs=0.06)
    assert (result.model.predict(data[["age", "m1"]], "visits") - (mood - data.age)).std() < 0.75


def test_what_if_passes_through_a_trait_and_moves_its_items(survey):
    data, _, result = survey
    after = cg.what_if(result, data, {"age": data.age + 1})
    change = (after - data).mean()
    assert change["visits"] == pytest.approx(0.6 - 1, abs=0.1)
    assert change[ITEMS[:4]].tolist() == pytest.approx([0.6] * 4, abs=0.08)
    assert -0.6 < change["m5"] < -0.35
    assert set(after.m5) == {1, 2, 3, 4, 5}


def test_what_if_of_no_change_leaves_the_rows_as_they_are(survey):
    data, _, result = survey
    assert cg.what_if(result, data, {"age": data.age}).equals(data)


def test_rows_are_placed_in_their_batch():
    rng = np.random.default_rng(0)
    means = 3 * rng.normal(size=(6, 3))[:, rng.integers(3, size=450)]
    values = means + rng.normal(size=(6, 450))
    values[1] += values[0]
    data = pd.DataFrame(values.T).add_prefix("c")
    result = cg.analyze(data, knowledge={"required": [("c0", "c1")]})
    assert "hidden_batch" in result.model.parents["c1"]
    assert (result.model.predict(data, "c1") - (means[1] + data.c0)).std() < 0.5
    after = cg.what_if(result, data, {"c0": data.c0 + 1})
    assert (after.c1 - data.c1).mean() == pytest.approx(1, abs=0.15)
