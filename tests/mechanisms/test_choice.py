import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from causalgauge.data.rows import Independent
from causalgauge.mechanisms.families.choice import family_choices
from causalgauge.mechanisms.full import solver
from causalgauge.mechanisms.full.lack_of_fit import LackOfFit, lack_of_fit
from causalgauge.mechanisms.full.stepwise import initial_fit
from tests.mechanisms.samples import candidates_of, column, mechanism_of, sample_of

_RNG = np.random.default_rng(5)
X, Z, NOISE = _RNG.normal(size=(3, 1000))
UNIFORM = _RNG.random(1000)


@pytest.mark.parametrize(
    ("target", "name"),
    [
        (X + Z + NOISE, "linear"),
        (np.sin(2 * X) + Z + NOISE / 2, "additive"),
        (X * Z + NOISE / 2, "interacting"),
        (Z + np.exp(X / 2) * NOISE, "linear, varying spread"),
        (X + Z + np.sign(NOISE) + UNIFORM / 2, "linear, non-Gaussian noise"),
        (np.exp(X + Z + NOISE), "linear, warped"),
        (np.maximum(X + Z + NOISE, 0), "linear, clipped"),
        ((expit(X) < UNIFORM) * np.exp(Z + NOISE), "linear, warped, point mass"),
        (np.where(UNIFORM < 0.5, X, -X) + Z + 0.3 * NOISE, "mixture of experts"),
        (expit(X - Z) < UNIFORM, "linear logistic"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_simplest_right_model_is_chosen(target, name):
    found = mechanism_of(target, X, Z)
    assert found.form.name == name
    assert found.lack_of_fit.missed == 0


def test_a_scale_whose_order_means_nothing_is_fitted_as_classes():
    level = np.array([2, 0, 3, 1])[np.digitize(X + NOISE / 4, [-0.7, 0, 0.7])]
    assert "logistic" in mechanism_of(level, X, kind="ordinal").form.name


def additive_lack_of_fit(target):
    candidates = candidates_of([column("x", X), column("z", Z)])
    return lack_of_fit(
        initial_fit(family_choices(target)[0].given, 0, sample_of(target, X, Z), candidates)
    )


def test_held_out_rows_show_each_kind_of_misfit():
    assert additive_lack_of_fit(X + Z + NOISE) == LackOfFit()
    assert additive_lack_of_fit(np.sin(2 * X * Z) + 0.3 * NOISE).mean > 0.2
    assert additive_lack_of_fit(np.exp(X) * NOISE).shape > 0.1
    assert additive_lack_of_fit(X + Z + UNIFORM).noise > 0.1


def test_a_wild_row_outside_the_searched_rows_does_not_wreck_the_fit(monkeypatch):
    monkeypatch.setattr(solver, "SEARCH_ROWS", 300)
    target = X + NOISE / 100
    searched = Independent(len(X)).sample(300)
    target[np.setdiff1d(range(len(X)), searched)[0]] += 3
    # The clean noise has a log-density of 3.19 a row; one Gaussian around everything has 0.9.
    assert mechanism_of(target, X).fits[0].log_likelihood / len(X) > 3.1


@pytest.mark.parametrize("seed", range(3))
def test_a_warp_cannot_turn_back_to_count_a_point_mass_twice(seed):
    x, z, noise = np.random.default_rng(seed).normal(size=(3, 1000))
    target = (expit(x) < UNIFORM) * np.exp(z + noise)
    candidates = candidates_of([column("x", x), column("z", z)])
    clipped = family_choices(target)[0].normalised
    stage = initial_fit(clipped, 0, sample_of(target, x, z), candidates).with_warp().advanced()
    family = stage.regression.family
    assert family.clipped == (0,)
    assert np.all(family.warp_slopes @ stage.predictors["warp"].coefficients > -1)
    assert "point mass" in mechanism_of(target, x, z).form.name


def test_merging_equal_rows_changes_no_fit(monkeypatch):
    rng = np.random.default_rng(0)
    first, second = rng.integers(4, size=(2, 1500))
    target = rng.poisson(np.exp(0.2 * first * (second - 1.5)))
    assert len(sample_of(target, first, second).cells[0]) < 150
    (merged,) = mechanism_of(target, first, second).fits
    monkeypatch.setattr("causalgauge.mechanisms.families.sample._WORTH_MERGING", 0.0)
    (whole,) = mechanism_of(target, first, second).fits
    assert merged.regression.coefficients == pytest.approx(whole.regression.coefficients, abs=1e-6)


def test_a_term_too_weak_for_the_first_rows_is_found_on_more(monkeypatch):
    x, noise = np.random.default_rng(0).normal(size=(2, 16_000))
    target = x + 0.035 * x**2 + noise
    assert mechanism_of(target, x).form.curves
    monkeypatch.setattr(solver, "SEARCH_ROWS", 2000)
    assert mechanism_of(target, x).form.is_straight


def test_noise_with_a_sharp_spike_is_fitted_close_to_its_true_likelihood():
    gaps = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(3, 600))
        noise = rng.normal(size=600) * np.where(rng.random(600) < 0.3, 0.002, 1)
        fit = mechanism_of(np.sin(2 * x[0]) + x[1] * x[2] + x[1] + noise, *x).fits[-1]
        truth = np.log(0.3 * norm.pdf(noise, scale=0.002) + 0.7 * norm.pdf(noise)).sum()
        gaps.append((truth - fit.elpd) / 600)
    assert np.mean(gaps) < 0.09
