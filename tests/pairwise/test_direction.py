import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import causalgauge as cg
from causalgauge.discovery import direction as module
from causalgauge.discovery.direction import METHODS
from causalgauge.kernels import RBF, Gram
from training import pairs

simulated = st.builds(
    lambda family, seed, rows: pairs.draw(family, np.random.default_rng(seed), rows),
    st.sampled_from(sorted(pairs.FAMILIES)),
    st.integers(0, 10_000),
    st.integers(12, 300),
)


def cubic(seed=0, rows=600):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, rows)
    return x, x**3 + x + rng.uniform(-2, 2, rows)


def claims(results):
    return np.mean([result.cause is not None for result in results])


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"lingam", "location-scale"}))
def test_methods_orient_a_curve_with_additive_noise(method):
    x, y = cubic()
    result = cg.direction(x, y, method=method)
    assert (result.verdict, result.cause, result.effect) == ("forward", "x", "y")
    assert (result.probability is None) == (method != "auto")


@pytest.mark.parametrize("method", ["auto", "lingam"])
def test_a_line_with_uniform_noise_is_oriented(method):
    x, noise = np.random.default_rng(0).random((2, 1000))
    assert cg.direction(x + noise, x, method=method).verdict == "backward"


@pytest.mark.parametrize("method", ["auto", "location-scale"])
def test_noise_that_grows_with_the_cause_is_oriented(method):
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    y = np.tanh(x) + 0.4 * expit(2 * x) * noise
    assert cg.direction(x, y, method=method).verdict == "forward"


def test_pnl_sees_through_a_distortion():
    x, y = cubic()
    assert cg.direction(x, np.exp(y / 3), method="pnl").verdict == "forward"


@settings(max_examples=40)
@given(simulated, st.sampled_from(METHODS), st.booleans())
def test_swapping_the_arguments_exactly_flips_the_score(pair, method, conditional):
    x, y = pair
    z = np.random.default_rng(0).normal(size=len(x.values)) if conditional else None
    there, back = (cg.direction(*p, given=z, method=method) for p in ((x, y), (y, x)))
    assert there.score == -back.score
    assert (there.cause, there.effect) == (back.cause, back.effect)


@given(simulated, st.sampled_from([1e-9, -3.0, 1e9]), st.sampled_from([0.0, 1e6]))
def test_units_and_the_order_of_rows_change_nothing(pair, factor, offset):
    x, y = (column.values for column in pair)
    rows = np.random.default_rng(0).permutation(len(x))
    changed = cg.direction((x[rows] + offset) * factor, y[rows])
    assert changed.score == pytest.approx(cg.direction(x, y).score, abs=1e-3)


def test_the_result_is_in_words_with_votes_that_add_up():
    x, y = cubic()
    result = cg.direction(pd.Series(y, name="yield"), pl.Series("dose", x))
    assert (result.verdict, result.cause, result.effect) == ("backward", "dose", "yield")
    assert "'dose' causes 'yield'" in str(result)
    assert {"kcdc", "anm", "pnl", "igci", "lingam", "reci", "location-scale"} <= set(result.votes)
    assert sum(result.votes.values()) == pytest.approx(result.score)
    # The doubt of a hidden cause draws the probability toward one half.
    assert expit(result.score) <= result.probability < 0.1
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["cause"] == "dose"
    assert "&lt;b&gt;" in cg.direction({"<b>": x}, y)._repr_html_()
    assert pickle.loads(pickle.dumps(result)) == result


def test_fits_follow_the_true_curve_in_its_own_units():
    x, y = cubic()
    forward, backward = cg.direction(x, 100 * y).fits
    assert np.std(forward.fitted - 100 * (x**3 + x)) < 20  # The noise is 115.
    assert np.median(forward.spread) == pytest.approx(400 / 12**0.5, rel=0.1)
    assert backward.input.name == "y"


def test_independent_and_linear_gaussian_pairs_get_no_direction():
    draws = np.random.default_rng(0).normal(size=(40, 2, 400))
    unrelated = [cg.direction(np.exp(x), y.round()) for x, y in draws]
    assert np.mean([result.verdict == "independent" for result in unrelated]) >= 0.95
    assert {cg.direction(x, x + noise).verdict for x, noise in draws} == {"undecided"}


def test_few_confounded_pairs_get_a_direction():
    draws = np.random.default_rng(0).normal(size=(40, 3, 500))
    assert claims(cg.direction(z + a / 2, np.tanh(2 * z) + b / 2) for z, a, b in draws) <= 0.2


@pytest.mark.parametrize("method", METHODS)
def test_a_copy_is_undecided(method):
    x, _ = cubic()
    assert cg.direction(x, 3 * x + 1, method=method).verdict == "undecided"


def test_unrelated_random_walks_get_no_direction():
    walks = np.random.default_rng(0).normal(size=(20, 2, 500)).cumsum(axis=-1)
    results = [cg.direction(*pair) for pair in walks]
    assert claims(results) == 0
    assert "time series" in results[0].notes[0]


def test_sorted_rows_are_not_taken_for_a_series():
    x, y = cubic()
    for key in (x, y, x + 10 * (np.arange(len(x)) % 5)):
        result = cg.direction(x[key.argsort()], y[key.argsort()])
        assert (result.verdict, result.notes) == ("forward", ())


def test_a_fine_pattern_counts_as_dependence():
    rng = np.random.default_rng(0)
    x = rng.random(500)
    assert cg.direction(x, np.sin(30 * x) + rng.normal(0, 0.3, 500)).verdict == "forward"


def test_a_category_that_shifts_a_measurement_is_its_cause():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 4, 800)
    y = np.array([0, 3, 1, 7])[group] + rng.exponential(size=800)
    assert cg.direction(np.array(list("abcd"))[group], y).verdict == "forward"
    assert cg.direction(y, np.array(list("dbac"))[group]).verdict == "backward"


@pytest.mark.parametrize("conditional", [False, True])
def test_a_yes_or_no_outcome_is_not_taken_for_the_cause(conditional):
    rng = np.random.default_rng(0)
    results = []
    for z, x in rng.normal(size=(10, 2, 1000)):
        outcome = 2 * x + z + rng.logistic(size=1000) > 0
        results.append(cg.direction(x, outcome, given=z if conditional else None))
    assert "backward" not in {result.verdict for result in results}


def test_unrelated_categories_are_independent():
    rng = np.random.default_rng(0)
    words = [f"level {i}" for i in range(12)]
    results = [cg.direction(*rng.choice(words, (2, 600))) for _ in range(20)]
    assert np.mean([result.verdict == "independent" for result in results]) >= 0.95


@pytest.mark.parametrize("seed", range(4))
def test_whole_numbers_with_additive_noise_are_oriented(seed):
    rng = np.random.default_rng(seed)
    x = rng.choice(5, 1000, p=[0.1, 0.3, 0.2, 0.3, 0.1])
    y = np.array([0, 3, 1, 1, 4])[x] + rng.choice(3, 1000, p=[0.2, 0.5, 0.3])
    assert cg.direction(x, y).verdict == "forward"
    assert cg.direction(y / 2 + 1, x).verdict == "backward"


@pytest.mark.parametrize("method", ["auto", "kcdc", "location-scale", "anm"])
def test_a_given_confounder_is_allowed_for(method):
    rng = np.random.default_rng(0)
    z = rng.normal(size=800)
    x = np.tanh(z) + rng.uniform(-1, 1, 800)
    y = x**3 + 4 * np.sin(2 * z) + rng.uniform(-1, 1, 800)
    assert cg.direction(x, y, given=z, method=method).verdict == "forward"


def test_given_takes_columns_in_any_container():
    x, y = cubic(rows=200)
    a, b = np.random.default_rng(1).normal(size=(2, 200))
    forms = [[a, b], (list(a), list(b)), np.c_[a, b], np.c_[a, b].tolist(), {"a": a, "b": b}]
    forms += [pd.DataFrame({"a": a, "b": b}), pl.DataFrame({"a": a, "b": b})]
    assert len({cg.direction(x, y, given=form).score for form in forms}) == 1
    assert cg.direction(x, y, given=[]) == cg.direction(x, y)


def test_a_given_common_cause_leaves_independence():
    z, a, b = np.random.default_rng(0).normal(size=(3, 800))
    result = cg.direction(z**2 + a, np.abs(z) + b / 3, given={"z": z})
    assert result.verdict == "independent"
    assert "given 'z'" in result.summary


def test_linear_gaussian_pairs_stay_undecided_given_a_confounder():
    draws = np.random.default_rng(0).normal(size=(15, 3, 400))
    assert claims(cg.direction(z + a, 2 * z + a + b, given=z) for z, a, b in draws) == 0


@pytest.mark.parametrize("method", ["auto", "kcdc", "kcdc-vote"])
def test_vectors_are_oriented(method):
    x, y = (np.column_stack(side) for side in zip(cubic(0, 250), cubic(1, 250), strict=True))
    assert cg.direction(x, y, method=method).verdict == "forward"


def test_gram_matrices_give_the_result_of_their_kernel():
    x, y = cubic(rows=150)
    options = {"method": "kcdc", "regularization": 0.01, "scaling": "none"}
    plain = cg.direction(x, y, input_kernel=RBF(2), response_kernel=RBF(2), **options)
    grams = Gram(RBF(2)(x, x)), Gram(RBF(2)(y, y))
    assert cg.direction(*grams, **options).score == pytest.approx(plain.score, rel=1e-3)
    function = cg.direction(x, y, input_kernel=lambda a, b: np.exp(-((a - b) ** 2) / 8), **options)
    assert function.score == pytest.approx(plain.score, rel=1e-3)
    assert "not calibrated" in cg.direction(*grams).notes[0]
    other = np.random.default_rng(5).normal(size=150)
    assert cg.direction(grams[0], Gram(RBF(2)(other, other))).verdict == "independent"


def test_kcdc_is_undecided_below_its_threshold():
    x, y = cubic()
    confidence = cg.kernel_deviance(x, y).confidence
    assert cg.direction(x, y, method="kcdc", threshold=0.99 * confidence).verdict == "forward"
    assert cg.direction(x, y, method="kcdc", threshold=1.01 * confidence).verdict == "undecided"


def test_missing_rows_are_left_out_and_counted():
    x, y = cubic()
    holed = y.copy()
    holed[:7] = [np.nan] * 6 + [np.inf]
    result = cg.direction(x, holed)
    assert (result.rows, result.score) == (593, cg.direction(x[7:], y[7:]).score)
    assert "7 of 600" in result.notes[0]


def test_long_pairs_are_sampled_and_say_so(monkeypatch):
    monkeypatch.setattr(module, "_MOST_ROWS", 7000)
    x, y = cubic(rows=9000)
    result = cg.direction(x, y)
    assert (result.verdict, result.rows) == ("forward", 7000)
    assert "7,000 of the 9,000" in result.notes[0]
    assert cg.direction(y[::-1], x[::-1]).score == pytest.approx(-result.score)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [10, 3500])
def test_one_odd_value_among_equal_ones_gives_a_finite_score(method, rows):
    result = cg.direction(np.arange(rows) == 3, cubic(rows=rows)[1], method=method)
    assert np.isfinite(result.score)
    assert all(np.isfinite(fit.residual).all() for fit in result.fits)


X, Y = cubic(rows=40)


@pytest.mark.parametrize(
    ("x", "y", "options", "complaint"),
    [
        (np.ones(40), Y, {}, "'x' is constant"),
        (X, ["same"] * 40, {}, "'y' is constant"),
        (X, Y[:39], {}, "'x' has 40 rows and 'y' has 39"),
        (X, Y, {"given": X[:5]}, "'given' has 5"),
        (X[:9], Y[:9], {}, "9 complete rows"),
        ([], [], {}, "0 complete rows"),
        (X, np.full(40, np.nan), {}, "0 complete rows"),
        ("dose", Y, {}, "sequence of values"),
        (None, Y, {}, "sequence of values"),
        (np.array(1.0), Y, {}, "sequence of values"),
        (np.ones((40, 2, 2)), Y, {}, "Gram.of"),
        ([[1], [1, 2]] * 20, Y, {}, "Gram.of"),
        (X, Y, {"given": ["age"]}, "not their names"),
        (X, Y, {"given": X}, "same as 'x'"),
        (X, Y, {"method": "magic"}, "method must be one of"),
        (X, Y, {"scaling": "none"}, "does not take 'scaling'"),
        (X, Y, {"method": "kcdc", "threshold": -1}, "threshold must be"),
        (np.c_[X, Y], Y, {"method": "anm"}, "one number or category a row"),
    ],
)
def test_bad_input_is_refused_clearly(x, y, options, complaint):
    with pytest.raises(cg.InputError, match=complaint):
        cg.direction(x, y, **options)
