"""Strength of structural models, against closed forms and quadrature."""

import math

import numpy as np
import pytest
from scipy.special import expit

from causalgauge import StructuralModel, strength, strengths
from causalgauge.queries.exact.line_divergence import line_divergence

X, BOTH = [("x", "y")], [("x", "y"), ("z", "y")]


def normal(rng, n):
    return rng.standard_normal(n)


def coin(rng, n):
    return rng.integers(2, size=n)


def with_correlated_parents(rho, equation, **noise):
    z = {"z": lambda x, noise: rho * x + math.sqrt(1 - rho**2) * noise}
    return StructuralModel(z | {"y": equation}, {"x": normal} | noise)


CASES = {
    "set": (with_correlated_parents(0.8, lambda x, z, noise: x + z + noise), BOTH, 1.1772, None),
    "product": (
        with_correlated_parents(0.8, lambda x, z, noise: x * z + noise / 2),
        X,
        0.976169,
        0,
    ),
    "spread": (
        with_correlated_parents(0.6, lambda x, z, noise: z + np.exp(x / 2) * noise),
        X,
        0.244835,
        0,
    ),
    "yes or no": (
        with_correlated_parents(0.6, lambda x, z, rng: rng.random(len(x)) > expit(2 * x - z)),
        X,
        0.357128,
        -1,
    ),
    "skewed": (with_correlated_parents(0, lambda x, noise: np.exp(3 * (x + noise))), X, 0.5, 1),
    "rounded": (with_correlated_parents(0, lambda x, noise: np.round(x + noise, 2)), X, 0.5, 1),
    "words": (
        StructuralModel(
            {"z": lambda x: x, "y": lambda x, z: np.where(x == z, "same", "other")},
            {"x": lambda rng, n: rng.choice(["a", "b"], n, p=[0.25, 0.75])},
        ),
        BOTH,
        0.678072,
        None,
    ),
    # Half a bit from the half of the rows that are not 0.
    "half zeros": (
        with_correlated_parents(0, lambda x, noise, rng: coin(rng, len(x)) * (3**0.5 * x + noise)),
        X,
        0.5,
        1,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_estimate_is_close_and_its_interval_narrow(case):
    model, cut, truth, sign = CASES[case]
    found = strength(model, cut)
    # One and a half half-widths are three standard errors.
    assert abs(found.bits - truth) < 1.5 * (found.high - found.bits) < 0.04
    assert (found.sign, found.pinned_down) == (sign, True)


def test_ignored_parent_is_exactly_zero_and_a_noiseless_one_infinite():
    model = with_correlated_parents(0.9, lambda x, z: np.maximum(z, 0))
    ignored = strength(model, X)
    assert (ignored.bits, ignored.high, ignored.sign) == (0, 0, None)
    assert strength(model, [("z", "y")]).bits == math.inf


def test_noiseless_arrow_into_whole_numbers_is_their_entropy():
    model = StructuralModel(
        {"y": lambda x: np.floor(x * 4096)}, {"x": lambda rng, n: rng.random(n)}
    )
    assert strength(model, X).bits == pytest.approx(12, abs=0.06)


def test_arrow_that_is_left_after_a_cut_can_be_measured_and_reruns_agree():
    model = with_correlated_parents(0.5, lambda x, z, noise: x + z + noise).cut([("z", "y")])
    found = strength(model, X)
    assert found.bits == pytest.approx(math.log2(1.5) / 2, abs=0.015)
    assert found.bits == next(a.bits for a in strengths(model).arrows if a.effect == "y")


def test_sample_that_never_reaches_the_other_is_unresolved():
    rng = np.random.default_rng(0)
    probes, p, q = rng.normal(size=(3, 1000))
    assert line_divergence(probes, p, q, rng).unresolved < 0.01
    assert line_divergence(probes, p, q + 20, rng).unresolved > 0.95
    atom = line_divergence(np.zeros(10), np.zeros(1000), np.ones(1000), rng)
    assert (atom.unresolved, atom.singular) == (1, False)
