import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalgauge import InputError, LinearGaussian
from tests.queries import brute_force as brute

XY = {("x", "y"): 2}


@given(st.integers(0, 2**32 - 1))
def test_moments_match_the_matrix_form(seed):
    model = brute.random_gaussian(seed)
    found, (mean, covariance) = model.query(list(model.parents)), brute.gaussian_moments(model)
    assert found.mean.to_numpy() == pytest.approx(mean)
    assert found.covariance.to_numpy() == pytest.approx(covariance)


def test_sample_has_those_moments():
    model = brute.random_gaussian(0)
    frame, (mean, covariance) = model.sample(200_000), brute.gaussian_moments(model)
    spread = np.sqrt(covariance.diagonal())
    assert (frame.mean().to_numpy() - mean) / spread == pytest.approx(0, abs=0.01)
    assert (frame.cov().to_numpy() - covariance) / np.outer(spread, spread) == pytest.approx(
        0, abs=0.015
    )


@pytest.mark.parametrize("unit", [1, 1e-9, 1e9])
def test_seeing_differs_from_doing(unit):
    model = LinearGaussian({("x", "y"): 2 * unit}, {"y": unit**2}, intercepts={"y": unit})
    seen, done = model.query("x", {"y": 6 * unit}), model.do({"y": 6 * unit}).query(["x", "y"])
    assert (seen.mean["x"], seen.covariance.loc["x", "x"]) == pytest.approx((2, 0.2))
    assert done.mean.tolist() == [0, 6 * unit]
    assert done.covariance.to_numpy().tolist() == [[1, 0], [0, 0]]


def test_deterministic_evidence_must_be_possible():
    model = LinearGaussian(XY | {("y", "z"): 1}, noise={"y": 0})
    assert model.query("z", {"x": 1, "y": 2}).mean["z"] == pytest.approx(2)
    with pytest.raises(InputError, match="cannot occur"):
        model.query("z", {"x": 1, "y": 3})


def test_each_cut_arrow_gets_its_own_copy():
    fork = LinearGaussian({("x", "y"): 1, ("x", "z"): 2}, intercepts={"x": 3})
    after = fork.cut([("x", "y"), ("x", "z")]).query(["x", "y", "z"])
    assert after.mean.tolist() == [3, 3, 6]
    assert after.covariance.to_numpy().tolist() == np.diag([1, 2, 5]).tolist()


def test_noise_is_one_unless_given_and_a_full_list_can_add_nodes():
    assert LinearGaussian(XY, noise={"Y": 4}).noise == {"x": 1, "y": 4}
    assert LinearGaussian(XY, noise=0.5).noise == {"x": 0.5, "y": 0.5}
    assert LinearGaussian(XY, noise={"x": 1, "y": 1, "alone": 2}).parents["alone"] == ()


@pytest.mark.parametrize(
    ("coefficients", "noise", "message"),
    [
        (XY, {"x": 1, "yy": 1}, "no node 'yy'.*Did you mean 'y'"),
        (XY, {"y": -1}, "'y' is negative"),
        (XY, {"y": "1"}, "'y' must be a finite number"),
        (XY, [1, 1], "noise must be a dict"),
        ({("x", "y"): np.nan}, 1, "coefficient of x -> y must be a finite"),
        ({"xy": 1}, 1, "pairs"),
        ([("x", "y")], 1, "dict by arrow"),
        ({}, 1, "0 nodes"),
        (XY | {("y", "x"): 1}, 1, "cycle"),
        ({("x", "y"): 1e200}, 1, "'y' overflows"),
        ({("x", i): 1 for i in range(5000)}, 1, "5,001 nodes; use 1 to 5,000"),
    ],
)
def test_mistakes_are_named(coefficients, noise, message):
    with pytest.raises(InputError, match=message):
        LinearGaussian(coefficients, noise)
