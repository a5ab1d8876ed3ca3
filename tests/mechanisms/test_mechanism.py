"""A fitted mechanism is a distribution: its density, mean, quantiles and draws all agree."""

from functools import cache

import numpy as np
import pytest
from scipy.special import expit

from tests.mechanisms.samples import mechanism_of

_RNG = np.random.default_rng(11)
X, NOISE = _RNG.normal(size=(2, 1500))
UNIFORM = _RNG.random(1500)
TARGETS = {
    "linear": (2 * X + NOISE, "continuous"),
    "warped": (np.exp(X + NOISE / 2), "continuous"),
    "bounded": (expit(3 * X + 2 * NOISE), "continuous"),
    "two modes": (X + 2 * np.sign(NOISE) + UNIFORM, "continuous"),
    "floor": (np.maximum(X + NOISE, 0), "continuous"),
    "point mass": ((expit(X) < UNIFORM) * (1 + X + NOISE), "continuous"),
    "count": (_RNG.poisson(np.exp(1 + X / 2)), "count"),
    "scale": (np.digitize(X + NOISE, [-2, -1, 0, 1, 2]), "ordinal"),
    "category": (np.digitize(X**2 + NOISE, [0, 1]), "category"),
}
CASES = pytest.mark.parametrize(
    ("name", "root"), [(name, root) for name in TARGETS for root in (False, True)]
)


@cache
def fitted(name, root):
    target, kind = TARGETS[name]
    return mechanism_of(target, *[X][root:], kind=kind)


def at(mechanism, size):
    return [np.full(size, 0.4) for _ in mechanism.parents]


@CASES
def test_density_and_point_masses_add_up_to_one_and_give_the_mean(name, root):
    mechanism, count = fitted(name, root), 40_001
    grid = np.unique(mechanism.value(np.linspace(-6, 6, count), at(mechanism, count)))
    if len(grid) > 1000:
        grid = np.union1d(grid, np.linspace(grid[0], grid[-1], count))
    below, through = mechanism.cdf(grid, at(mechanism, len(grid)))
    atoms = through > below + 1e-12
    chances = np.exp(mechanism.log_density(grid, at(mechanism, len(grid))))
    assert chances[atoms] == pytest.approx((through - below)[atoms], abs=1e-4)
    smooth, density = grid[~atoms], chances[~atoms]
    assert chances[atoms].sum() + np.trapezoid(density, smooth) == pytest.approx(1, abs=2e-3)
    mean = chances[atoms] @ grid[atoms] + np.trapezoid(density * smooth, smooth)
    assert mechanism.mean(at(mechanism, 1), 1)[0] == pytest.approx(mean, abs=0.02)


@CASES
def test_a_row_s_own_noise_gives_the_row_back(name, root):
    mechanism, target = fitted(name, root), TARGETS[name][0] * 1.0
    inputs = [X][root:]
    shares = mechanism.cdf(target, inputs).mean(axis=0)
    assert mechanism.quantile(shares, inputs) == pytest.approx(target, abs=1e-4)
    assert shares.mean() == pytest.approx(0.5, abs=0.02)


def test_noise_is_exact_far_outside_the_data():
    mechanism, inputs = fitted("two modes", False), [np.zeros(2)]
    noise = mechanism.noise(np.array([-60.0, 60.0]), inputs)[0]
    assert noise[0] < -20 < 20 < noise[1]
    assert mechanism.value(noise, inputs) == pytest.approx([-60, 60], abs=1e-3)


def test_counts_go_on_past_the_data_and_scales_do_not():
    far = [np.full(1, 12.0)]
    assert fitted("count", False).mean(far, 1)[0] > TARGETS["count"][0].max()
    assert fitted("count", False).quantile(np.full(1, 0.5), [-far[0]])[0] == 0
    assert fitted("scale", False).quantile(np.full(1, 0.5), far)[0] == 5


def test_perturbed_slopes_have_the_standard_error_of_least_squares():
    mechanism, rng = fitted("linear", False), np.random.default_rng(0)
    ends = [np.array([0.0, 1.0])]
    slopes = [np.diff(mechanism.perturbed(rng).mean(ends, 2))[0] for _ in range(300)]
    assert np.std(slopes) == pytest.approx(len(X) ** -0.5, rel=0.15)
