import numpy as np
import pytest

from causalgauge import discover
from tests.discovery.tables import arrows, pairs


def floored(share):
    def effect(x, rng):
        y = x + 0.7 * rng.normal(size=len(x))
        return np.maximum(y, np.quantile(y, share))

    return effect


EFFECTS = {
    "small counts": lambda x, rng: rng.poisson(np.exp(x)),
    "large counts": lambda x, rng: rng.poisson(np.exp(2.5 + x / 2)),
    "extra zeros": lambda x, rng: rng.poisson(np.exp(1 + 0.6 * x)) * (rng.random(len(x)) < 0.6),
    **{f"floor under {share:.0%}": floored(share) for share in (0.05, 0.16, 0.5)},
}


@pytest.mark.parametrize("rows", [1000, 5000])
@pytest.mark.parametrize("effect", EFFECTS)
def test_counts_and_floors_are_not_reversed(effect, rows):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=rows)
        found = discover({"x": x, "y": EFFECTS[effect](x, rng)})
        assert pairs(found) == {"xy"}
        assert ("y", "x") not in arrows(found)


NOISES = {
    "skewed": lambda x, rng: rng.exponential(size=len(x)) - 1,
    "bounded": lambda x, rng: rng.uniform(-1.7, 1.7, len(x)),
    "long-tailed": lambda x, rng: 0.7 * rng.standard_t(4, len(x)),
    "uneven": lambda x, rng: rng.normal(size=len(x)) * np.exp(0.3 * x),
}
RECORDS = {
    "scale": lambda y, rng: np.digitize(y, [-1.2, -0.4, 0.3, 1.1]),
    "whole": lambda y, rng: (10 + 2.5 * y).round(),
    "heaped": lambda y, rng: np.where(rng.random(len(y)) < 0.4, (3 * y).round() * 5, 15 * y),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("record", RECORDS)
def test_a_coarsely_recorded_effect_is_not_reversed_by_the_shape_of_its_noise(record, noise):
    for seed in range(2):
        rng = np.random.default_rng(seed)
        x, e = rng.normal(size=(2, 4000))
        y = RECORDS[record](0.7 * (x + NOISES[noise](x, rng)), rng)
        found = discover({"x": x, "y": y, "z": y / y.std() + e})
        assert pairs(found) == {"xy", "yz"}
        assert not arrows(found) & {("y", "x"), ("z", "y")}


SHAPES = {
    "skewed in one arm": lambda on, e, rng: np.where(on, rng.gamma(2, size=len(e)) + 0.5, 1.5 + e),
    "only some respond": lambda on, e, rng: e + 3 * on * (rng.random(len(e)) < 0.4),
    "saturating": lambda on, e, rng: 1 / (1 + np.exp(rng.uniform(-1.5, 1.5, len(e)) - 1.8 * on)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_treatment_that_changes_the_shape_of_its_effect_is_not_reversed(shape):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x, (e, f) = rng.random(3000) < 0.4, rng.normal(size=(2, 3000))
        y = SHAPES[shape](x, e, rng)
        found = discover({"x": x, "y": y, "z": y / y.std() + f})
        assert pairs(found) == {"xy", "yz"}
        assert ("y", "x") not in arrows(found)


def test_a_chain_of_many_levels_is_found_and_left_undecided():
    rng = np.random.default_rng(0)
    codes = [rng.integers(15, size=1000)]
    for _ in range(3):
        codes.append(np.where(rng.random(1000) < 0.5, codes[-1], rng.integers(15, size=1000)))
    found = discover(
        {name: [f"L{k}" for k in own] for name, own in zip("abcd", codes, strict=True)}
    )
    assert pairs(found) == {"ab", "bc", "cd"}
    assert not arrows(found)


@pytest.mark.parametrize("seed", range(4))
def test_a_small_floor_does_not_hide_a_varying_spread(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, 1500)
    y = x + np.exp(0.7 * x) * rng.exponential(size=1500)
    assert arrows(discover({"x": x, "y": np.maximum(y, np.quantile(y, 0.05))})) == {("x", "y")}


def test_indicators_of_one_category_do_not_cause_each_other():
    rng = np.random.default_rng(0)
    level = rng.choice(4, 1000, p=[0.4, 0.3, 0.2, 0.1])
    names = ["treated", "smoker", "died"]
    table = {name: 1 * (level == k) for k, name in enumerate(names)}
    found = discover(table | {"x": rng.normal(size=1000)})
    assert pairs(found)
    assert not arrows(found)


def test_cells_that_are_missing_at_random_do_not_make_a_column_an_effect():
    def chance(gappy):
        rng = np.random.default_rng(0)
        x, e, gaps = rng.normal(size=(3, 300))
        table = {"x": (3 * x).round(), "y": (2 * (x + e)).round()}
        [edge] = discover(table | {gappy: np.where(gaps > 1, np.nan, table[gappy])}).arrows
        return edge.probability if edge.cause == "x" else 1 - edge.probability

    assert chance("x") == pytest.approx(chance("y"), abs=0.05)
