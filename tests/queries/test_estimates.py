"""Estimates against known strengths, and the calibration of their intervals and tests."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import logsumexp

from benchmarks.estimation.cases import ORDINARY, STRESS, gaussian, pair, true_bits
from benchmarks.estimation.estimators import ours
from benchmarks.estimation.harder import HARDER, NULLS
from causalgauge.data.rows import Timeline
from causalgauge.numerics.autocorrelation import long_run_ratio
from causalgauge.queries.estimated.estimator import Estimator
from causalgauge.queries.estimated.integration import CutCosts
from tests.mechanisms.samples import column

CASES = ORDINARY | STRESS | HARDER | NULLS


def family(name, rows, seed=0):
    case = CASES[name]
    kinds = dict.fromkeys(case.categories, "category")
    *parents, target = (
        column(key, values, kinds.get(key, "continuous"))
        for key, values in case.sample(rows, seed).items()
    )
    return target, parents


def estimate(name, rows=2000, seed=0):
    return ours(CASES[name], rows, seed)[0]


@pytest.mark.parametrize(
    "name",
    [
        *(name for name in ORDINARY if not name.startswith(("ar_", "lin_strong"))),
        *("ar_1", "ar_10", "x_wave", "x_signflip", "outliers", "inflated_count", "clipped"),
        *("ordinal", "class_table", "cell_means", "integer_sum", "step", "many_turns"),
        *("heavy_parents", "triple_product", "saturated_sum", "four_lags", "warped_nonlinear"),
        *("warped_strong", "warped_copy"),
    ],
)
def test_estimate_is_near_the_truth_with_a_narrow_interval(name):
    found, truth = estimate(name), true_bits(CASES[name], 20_000, 60)
    # Three standard errors, and the error of a truth that is itself a mean over 20,000 rows.
    assert abs(found.bits - truth) < 0.75 * (found.high - found.low) + 0.015
    assert found.low <= found.bits <= found.high < found.low + 0.25


def test_the_benchmark_s_quadrature_agrees_with_a_closed_form():
    both = gaussian(pair(0.8), lambda x, z: x + z, 1, cut=("x", "z"))
    assert true_bits(both, 40_000, 60) == pytest.approx(1.1772, abs=0.02)


@pytest.mark.parametrize("name", ["hetero", "product_cor", "zero_heavy", "three_classes"])
def test_quadrature_agrees_with_averaging_over_every_row(name):
    estimator = Estimator.fitted(*family(name, 250))
    sample, (rows, copies) = estimator.sample, np.indices((250, 250)).reshape(2, -1)

    first, second = sample.inputs.columns.values()
    log_density = estimator.mechanism.log_density
    recombined = log_density(sample.target[rows], [first[copies], second[rows]]).reshape(250, 250)
    own = log_density(sample.target, [first, second])
    # Counting each row among its own copies gives too little, and leaving it out too much.
    with_own, without = (
        np.mean(own - logsumexp(recombined, axis=1, b=weights))
        for weights in (1 / 250, (1 - np.eye(250)) / 249)
    )
    fast = CutCosts(estimator.mechanism, sample).of((0,), np.random.default_rng(0))
    assert with_own - 0.005 < fast.nats < without + 0.005 < with_own + 0.08


def test_standard_error_is_the_delta_method_s_with_like_parents():
    # bits = log2(1 + a^2 var(x) / s^2) / 2, where the slope's variance is inflated by 1 / 0.19.
    error = np.sqrt((4 / 0.19 + 2 + 2) / 20_000) / 4 / np.log(2)
    found = estimate("lin_medium_cor", 20_000)
    assert (found.high - found.low) / (2 * 1.96) == pytest.approx(error, rel=0.15)


@pytest.mark.parametrize("name", ["lin_medium_cor", "ar_7", "binary"])
def test_intervals_cover_in_small_tables(name):
    truth, found = CASES[name].truth, [estimate(name, 100, seed) for seed in range(40)]
    # With 95% coverage, 7 or more misses in 40 have a chance of 0.3%.
    assert sum(not one.low <= truth <= one.high for one in found) < 7
    assert np.mean([one.bits for one in found]) == pytest.approx(truth, abs=0.07)


@pytest.mark.parametrize("name", NULLS)
def test_a_parent_without_effect_is_not_found_to_have_one(name):
    found = [estimate(name, 200, seed) for seed in range(12)]
    assert min(one.p_value for one in found) > 0.002
    assert sum(one.low > 0 for one in found) <= 2
    assert np.mean([one.bits for one in found]) < 0.03


@pytest.mark.parametrize("name", ["spread_only", "product", "xor_noisy", "triple_product"])
def test_effects_that_leave_no_correlation_are_found_in_few_rows(name):
    assert estimate(name, 200).p_value < 1e-4


@pytest.mark.parametrize(
    ("name", "pinned"),
    [("x_support_plain", False), ("x_support_hidden", False), ("lin_medium_cor", True)],
)
def test_closely_tied_parents_are_not_pinned_down(name, pinned):
    found = estimate(name)
    assert found.pinned_down is pinned
    assert (found.off_support < 0.5) is pinned
    assert bool(found.notes) is not pinned


@pytest.mark.parametrize(
    ("name", "sign"),
    [
        *[("exp_source", 1), ("binary", 1), ("count", 1), ("zero_heavy", -1), ("hetero", 0)],
        *[("nonlinear", 0), ("product", 0), ("null", 0), ("three_classes", None)],
        *[("category_parent", None), ("lin_set", None)],
    ],
)
def test_sign_is_given_only_for_a_monotone_effect(name, sign):
    assert estimate(name, 600).sign == sign


def wandering(rng, rows, memory):
    return lfilter([1], [1, -memory], rng.normal(size=rows + 500))[500:]


def test_long_run_ratio_of_an_autoregression():
    series = wandering(np.random.default_rng(0), 50_000, 0.8)
    assert long_run_ratio(series) == pytest.approx(1.8 / 0.2, rel=0.1)


def test_serial_rows_do_not_make_unrelated_series_look_related():
    p_values = {False: [], True: []}
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x, y = (column(name, wandering(rng, 400, 0.95)) for name in "xy")
        for serial, found in p_values.items():
            estimator = Estimator.fitted(y, [x], Timeline.unbroken(400) if serial else None)
            found.append(estimator.strength(["x"], rng).p_value)
    assert min(p_values[True]) > 0.002
    assert np.median(p_values[False]) < 0.002
