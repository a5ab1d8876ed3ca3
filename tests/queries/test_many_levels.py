"""Categories of very many levels, as causes and as effects."""

import pickle

import numpy as np
import pytest
from scipy.special import expit, logsumexp
from scipy.stats import entropy

import causalgauge as cg


def towns(levels, rows, spread, seed=0):
    rng = np.random.default_rng(seed)
    effects, town = spread * rng.normal(size=levels), rng.integers(levels, size=rows)
    return rng, effects, town, np.array([f"town {k}" for k in town])


def bits_through_unit_noise(effects):
    """I(level; effect + noise), from the entropy of the mixture on a grid."""
    grid = np.arange(effects.min() - 6, effects.max() + 6, 0.1)
    logs = logsumexp(-((grid[:, None] - effects) ** 2) / 2, axis=1) - np.log(len(effects))
    return (-0.1 * np.exp(logs) @ logs / np.sqrt(2 * np.pi) - 0.5) / np.log(2)


@pytest.mark.parametrize(("levels", "rows"), [(100, 4000), (120, 4000), (2000, 12_000)])
def test_a_cause_of_many_levels_gets_its_true_strength(levels, rows):
    rng, effects, town, names = towns(levels, rows, 1.8)
    model = cg.fit({"town": names, "y": effects[town] + rng.normal(size=rows)}, [("town", "y")])
    (arrow,), truth = cg.strengths(model).arrows, bits_through_unit_noise(effects)
    assert arrow.bits == pytest.approx(truth, abs=0.05)
    assert arrow.low < truth < arrow.high < truth + 0.1


def test_many_levels_move_a_binary_effect():
    rng, effects, town, names = towns(150, 4000, 1.5)
    shares = np.array([expit(effects), expit(-effects)])
    data = {"town": names, "y": rng.random(4000) < shares[0, town]}
    found = cg.strength(cg.fit(data, [("town", "y")]), [("town", "y")])
    truth = entropy(shares.mean(axis=1), base=2) - entropy(shares, base=2).mean()
    assert found.low < truth < found.high < truth + 0.08


def test_small_levels_that_do_nothing_get_no_strength():
    rng, _, _, names = towns(1000, 3000, 0.0)
    model = cg.fit({"town": names, "y": rng.normal(size=3000)}, [("town", "y")])
    found = cg.strength(model, [("town", "y")])
    assert found.p_value > 0.05
    assert found.low == 0 <= found.bits < found.high < 0.06


def test_the_levels_effects_do_not_leak_into_a_parent_that_follows_them():
    rng, effects, town, names = towns(800, 3000, 1.0)
    x, y = effects[town] + rng.normal(size=(2, 3000))
    model = cg.fit({"town": names, "x": x, "y": y}, [("town", "y"), ("x", "y")])
    found = cg.strength(model, [("x", "y")])
    assert found.p_value > 0.05
    assert found.bits < 0.005


def test_an_effect_of_many_levels_is_pooled_yet_draws_them_all():
    rng, effects, town, names = towns(60, 1500, 1.0)
    data = {"x": effects[town] + rng.normal(size=1500), "town": names}
    model = pickle.loads(pickle.dumps(cg.fit(data, [("x", "town")])))
    assert model.sample(3000)["town"].nunique() == 60
    assert model.predict({"x": [0.0, 2.0]}, "town").sum(axis=1).tolist() == pytest.approx([1, 1])
    assert any("pooled" in note for note in cg.strengths(model).notes)
    mechanism, x = model.mechanisms["town"], [np.zeros(60)]
    middles = mechanism.cdf(np.arange(60.0), x).mean(axis=0)
    np.testing.assert_array_equal(mechanism.quantile(middles, x), np.arange(60))
