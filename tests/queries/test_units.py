"""Strengths in rows that belong to units, or that carry survey weights."""

import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.read.table import as_table

ARROW = [("x", "y")]
# The strength of y = 0.7 x + noise, where both x and the noise have variance 1 within a unit.
WITHIN = np.log2(1.49) / 2


def draws(units, size, seed=0):
    """Return each row's unit, two standard normals of the units, and two of the rows."""
    rng, unit = np.random.default_rng(seed), np.arange(units).repeat(size)
    return unit, *rng.normal(size=(2, units))[:, unit], *rng.normal(size=(2, len(unit)))


def fitted(graph=ARROW, group="unit", **columns):
    return cg.fit(as_table(columns, group=group), graph, lags=0)


@pytest.mark.parametrize(("units", "size", "apart"), [(60, 20, 2), (400, 3, 2), (100, 12, 20)])
def test_a_link_is_measured_within_units_however_they_differ(units, size, apart):
    unit, level, other, x, noise = draws(units, size)
    y = apart * level + other - 0.7 * x + noise
    found = cg.strength(fitted(unit=unit, x=apart * level + x, y=y), ARROW)
    assert found.low < WITHIN < found.high < found.low + 0.2
    assert found.sign == -1
    assert any("opposite sign" in note for note in found.notes)


@pytest.mark.parametrize("of_rows", [1, 0])
def test_unrelated_columns_in_clusters_are_seldom_significant(of_rows):
    p_values = []
    for seed in range(20):
        unit, level, other, x, noise = draws(30, 8, seed)
        model = fitted(unit=unit, x=level + of_rows * x, y=other + of_rows * level + noise)
        p_values.append(cg.strength(model, ARROW).p_value)
    assert sum(p < 0.05 for p in p_values) <= 2


def test_a_cause_that_is_constant_in_a_unit_is_judged_between_units():
    unit, level, other, _, noise = draws(200, 10)
    found = cg.strength(fitted(unit=unit, x=level, y=level + other + noise), ARROW)
    assert found.low < np.log2(1.5) / 2 < found.high
    assert found.high - found.low > 0.13  # 2,000 independent rows would give 0.08.
    assert any("between those 200 units" in note for note in found.notes)


def test_a_link_within_very_few_units_is_found():
    unit, level, other, x, noise = draws(3, 100)
    found = cg.strength(fitted(unit=unit, x=level + x, y=other + 0.7 * x + noise), ARROW)
    assert 0.1 < found.low < WITHIN < found.high


def test_one_stray_cell_does_not_make_a_cause_vary_within_units():
    unit, level, other, _, noise = draws(60, 8)
    x = level + (np.arange(len(unit)) == 3)
    found = cg.strength(fitted(unit=unit, x=x, y=level + other + noise), ARROW)
    assert found.low < np.log2(1.5) / 2 < found.high


def test_a_cause_of_many_levels_may_cross_the_units():
    unit, _, other, _, noise = draws(60, 20)
    town = np.random.default_rng(1).integers(40, size=len(unit))
    y = other + np.where(town % 2, 0.7, -0.7) + noise
    found = cg.strength(fitted(unit=unit, x=[f"town {k}" for k in town], y=y), ARROW)
    assert found.low < WITHIN < found.high


def test_a_classical_method_says_that_it_ignores_units():
    unit, _, _, x, y = draws(20, 5)
    model = cg.fit({"unit": unit, "x": x, "y": y}, ARROW, group="unit", method="gaussian")
    assert any("ignores the rows' units" in note for note in model.notes)


def test_an_effect_that_is_constant_in_a_unit_has_one_row_a_unit():
    unit, level, other, _, _ = draws(80, 5)
    found = cg.strength(fitted(unit=unit, x=level, y=level + other), ARROW)
    assert found.rows == 80
    assert found.low < 0.5 < found.high


@pytest.mark.parametrize("nested", [True, False])
def test_two_groupings_leak_into_no_link(nested):
    unit, level, _, x, noise = draws(100, 12)
    second = unit // 5 if nested else np.resize(np.arange(12), len(unit))
    shared = level + 2 * np.random.default_rng(1).normal(size=20)[second]
    groups = {"group": ["unit", "second"], "unit": unit, "second": second, "x": shared + x}
    assert cg.strength(fitted(**groups, y=shared + noise), ARROW).p_value > 0.05
    found = cg.strength(fitted(**groups, y=shared + 0.7 * x + noise), ARROW)
    assert found.low < WITHIN < found.high


def test_the_order_of_the_rows_does_not_matter():
    unit, level, other, x, noise = draws(40, 6)
    frame = pd.DataFrame({"unit": unit, "x": level + x, "y": other + x + noise})
    first, second = (
        cg.strength(fitted(**rows), ARROW) for rows in (frame, frame.sample(frac=1, random_state=0))
    )
    assert (first.bits, first.low, first.high) == pytest.approx(
        (second.bits, second.low, second.high)
    )


def test_the_model_keeps_the_units_as_a_hidden_cause():
    unit, level, _, x, noise = draws(300, 5)
    x = 2 * level + x
    y = 6 * level - x + noise
    model = pickle.loads(pickle.dumps(fitted(unit=unit, x=x, y=y)))
    drawn = model.sample(5000)
    assert list(drawn) == ["x", "y"]
    np.testing.assert_allclose(drawn.cov(), np.cov(x, y), rtol=0.1)
    low, high = (model.do({"x": value}).sample(2000)["y"].mean() for value in (0, 1))
    assert high - low == pytest.approx(-1, abs=0.1)
    assert np.diff(model.predict({"x": [0, 1]}, "y")) == pytest.approx(-1, abs=0.1)
    mechanism, inputs = model.mechanisms["y"], model.inputs("y")
    scores = mechanism.noise(model.table["y"].values, inputs)[0]
    np.testing.assert_allclose(mechanism.value(scores, inputs), model.table["y"].values, atol=1e-6)


def test_weights_undo_a_sample_that_was_chosen_by_its_outcome():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 8000))
    y = 0.7 * x + noise
    chance = np.where((x > 0) == (y > 0), 0.15, 0.7) * np.where(x > 0, 0.5, 1)
    rows = pd.DataFrame({"x": x, "y": y, "w": 1 / chance})[rng.random(8000) < chance]
    model = cg.fit(as_table(rows, weights="w"), ARROW, lags=0)
    found = cg.strength(model, ARROW)
    (xx, xy), (_, yy) = np.cov(rows["x"], rows["y"], aweights=rows["w"])
    assert found.bits == pytest.approx(-np.log2(1 - xy**2 / (xx * yy)) / 2, abs=0.01)
    assert found.high - found.low > 0.085  # As many rows without weights would give 0.07.
    assert model.sample(5000)["x"].mean() == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize(
    ("name", "group", "cause", "effect", "slope", "error"),
    [
        ("sleepstudy.csv", "Subject", "Days", "Reaction", 10.467, 0.80),
        ("MathAchieve.csv", "School", "SES", "MathAch", 2.191, 0.11),
    ],
)
def test_slopes_agree_with_a_mixed_model(name, group, cause, effect, slope, error):
    """The slopes and errors are of statsmodels' MixedLM, with the cause centred in each unit."""
    path = Path(os.environ.get("CAUSALGAUGE_DATA", "nowhere"), "data", "tables", name)
    if not path.exists():
        pytest.skip("CAUSALGAUGE_DATA does not hold the table.")
    model = cg.fit(cg.read_table(path, group=group), [(cause, effect)], lags=0)
    x, unit = inputs = model.inputs(effect)
    rows = pd.DataFrame({"x": x, "mean": model.mechanisms[effect].mean(inputs, len(x))})
    rows -= rows.groupby(unit).transform("mean")
    assert rows["x"] @ rows["mean"] / (rows["x"] @ rows["x"]) == pytest.approx(slope, abs=error)
