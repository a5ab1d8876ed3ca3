import numpy as np
import pytest
from scipy import stats

from causalgauge.mechanisms.families.choice import family_choices
from causalgauge.mechanisms.families.classes import Classes
from causalgauge.mechanisms.families.latent import _log_mass
from causalgauge.mechanisms.families.mixture import fit_noise, mixture_predictors
from causalgauge.mechanisms.families.regression import Block, Regression, row_gradients
from causalgauge.mechanisms.features.terms import INTERCEPT, Predictor
from causalgauge.mechanisms.full.newton import Point
from causalgauge.mechanisms.full.selection import select_terms
from causalgauge.mechanisms.full.stepwise import Stepwise
from tests.mechanisms.samples import candidates_of, column, sample_of

X, NOISE = np.random.default_rng(0).normal(size=(2, 300))
CANDIDATES = candidates_of([column("x", X)])
LINE = CANDIDATES.lines(required=True)[0].term
TARGETS = {
    "exact": np.exp(X + NOISE),
    "rounded": np.round(2 * X + NOISE),
    "clipped": np.maximum(X + NOISE, 0),
}


def sloped(outputs, variance=1e6):
    constant = Predictor.constant(np.zeros(outputs), variance)
    return constant.with_terms({INTERCEPT: np.array([variance]), LINE: np.array([variance])})


def random_regression(target, mixed):
    """Return a warped regression in which the parent moves every parameter."""
    choice = family_choices(target)[0]
    family = (choice.normalised or choice.given).with_basis(target, 5)
    roles = {"location": sloped(1), "scale": sloped(1), "warp": Predictor.constant(np.zeros(4), 1)}
    roles |= dict.fromkeys(("gate", "shift", "spread"), sloped(2)) if mixed else {}
    regression = Regression(family, roles)
    noise = np.random.default_rng(1).normal(size=len(regression.coefficients))
    regression = regression.with_coefficients(0.3 * noise)
    return regression.with_predictors(warp=Predictor.constant(0.02 * noise[:4], 1))


def blocks_of(regression, target, parent=X):
    designs = regression.designs(sample_of(target, parent).inputs)
    return [(regression.family.observe(target), designs)]


def log_likelihood(regression, blocks):
    ((response, designs),) = blocks
    level = response.log_density(regression.parameters(designs)).sum()
    assert Point(regression, [Block(response, designs)]).level == pytest.approx(level)
    return level


def analytic_gradient(regression, blocks):
    ((response, designs),) = blocks
    return row_gradients(response.slopes(regression.parameters(designs)).scores, designs).sum(
        axis=1
    )


def differences(function, regression, step=1e-5):
    start = regression.coefficients
    return np.array(
        [
            function(regression.with_coefficients(start + move))
            - function(regression.with_coefficients(start - move))
            for move in step * np.eye(len(start))
        ]
    ) / (2 * step)


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize("kind", TARGETS)
def test_scores_are_the_gradient_of_the_likelihood(kind, mixed):
    regression = random_regression(TARGETS[kind], mixed)
    blocks = blocks_of(regression, TARGETS[kind])
    numeric = differences(lambda moved: log_likelihood(moved, blocks), regression)
    assert analytic_gradient(regression, blocks) == pytest.approx(numeric, rel=1e-4, abs=1e-3)


@pytest.mark.parametrize("count", [2, 4])
def test_class_information_is_the_curvature_of_the_likelihood(count):
    target = np.arange(len(X)) % count * 1.0
    regression = Regression(Classes(np.unique(target)), {"logit": sloped(count - (count == 2))})
    regression = regression.with_coefficients(np.linspace(-1, 1, len(regression.coefficients)))
    ((response, designs),) = blocks = blocks_of(regression, target)
    numeric = differences(lambda moved: log_likelihood(moved, blocks), regression)
    assert analytic_gradient(regression, blocks) == pytest.approx(numeric, abs=1e-5)
    curvature = -differences(lambda moved: analytic_gradient(moved, blocks), regression)
    information = response.information(response.slopes(regression.parameters(designs)), designs)
    assert information == pytest.approx(curvature, abs=1e-5)


def likelihood_at(regression, values):
    ((response, designs),) = blocks_of(regression, values, np.full(len(values), 0.4))
    return np.exp(response.log_density(regression.parameters(designs)))


@pytest.mark.parametrize("mixed", [False, True])
def test_every_family_is_a_distribution_in_the_target_s_own_units(mixed):
    rounded = random_regression(TARGETS["rounded"], mixed)
    assert likelihood_at(rounded, np.unique(TARGETS["rounded"])).sum() == pytest.approx(1)
    grid = np.sinh(np.linspace(-14, 14, 60_001))
    exact = random_regression(TARGETS["exact"], mixed)
    assert np.trapezoid(likelihood_at(exact, grid), grid) == pytest.approx(1, abs=0.01)
    clipped, above = random_regression(TARGETS["clipped"], mixed), grid[grid > 1e-9]
    mass = likelihood_at(clipped, np.zeros(1))[0]
    assert mass + np.trapezoid(likelihood_at(clipped, above), above) == pytest.approx(1, abs=0.01)


def test_draws_follow_the_likelihood():
    regression, levels = random_regression(TARGETS["rounded"], True), np.unique(TARGETS["rounded"])
    ((_, designs),) = blocks_of(regression, np.zeros(40_000), np.full(40_000, 0.4))
    noise = np.random.default_rng(2).normal(size=40_000)
    drawn = regression.family.value(regression.parameters(designs), noise)
    shares = (drawn[:, None] == levels).mean(axis=0)
    assert shares == pytest.approx(likelihood_at(regression, levels), abs=0.01)


def straight_fit(target):
    predictors = {"location": sloped(1), "scale": Predictor.constant([0.0], 1e6)}
    family = family_choices(target)[-1].given
    return Stepwise(Regression(family, predictors), sample_of(target, X), CANDIDATES)


def test_gaussian_fit_and_its_held_out_rows_are_those_of_least_squares():
    target = X + NOISE
    stage, scaled = straight_fit(target), (target - target.mean()) / target.std()
    residuals = target - np.polyval(np.polyfit(X, target, 1), X)
    best = stats.norm.logpdf(residuals, scale=residuals.std()).sum()
    assert stage.fit.log_likelihood == pytest.approx(best, abs=0.05)
    assert stage.freedom == pytest.approx(3, abs=1e-3)
    for row in range(5):
        line = np.polyfit(np.delete(X, row), np.delete(scaled, row), 1)
        exact = np.polyval(line - np.polyfit(X, scaled, 1), X[row])
        found = stage.held_out["location"][0, row] - stage.parameters["location"][0, row]
        assert found == pytest.approx(exact, rel=0.05, abs=1e-4)


def test_selection_finds_the_prior_of_greatest_marginal_likelihood():
    target, inputs = np.sin(2 * X) + NOISE, sample_of(X, X).inputs
    pool = CANDIDATES.main_effects(True, True)
    start = Predictor.constant([0.0], 1.0)
    chosen = select_terms(start, pool, inputs, target[None], np.ones((1, len(X))), 1e8)
    design, variances = chosen.design(inputs), 1 / chosen.precision
    assert [term.kind for term in chosen.priors] == ["constant", "line", "curve"]

    def covariance(factor):
        scaled = variances * np.where(np.arange(len(variances)) > 1, factor, 1)
        return np.eye(len(X)) + design.T * scaled @ design

    evidence = [stats.multivariate_normal(cov=covariance(f)).logpdf(target) for f in (0.2, 1, 5)]
    assert np.argmax(evidence) == 1
    posterior_mean = variances * (design @ np.linalg.solve(covariance(1), target))
    assert chosen.coefficients[0] == pytest.approx(posterior_mean, abs=1e-6)


def test_noise_gets_the_components_that_it_has():
    rng = np.random.default_rng(3)
    assert fit_noise(rng.normal(size=20_000), freedom=2) == {}
    found = fit_noise(rng.normal(size=20_000) * 0.3 + rng.choice([-1, 1], 20_000), freedom=2)
    assert np.sort(found["shift"].centre) == pytest.approx([-1, 1], abs=0.02)
    assert np.exp(found["spread"].centre) == pytest.approx([0.3, 0.3], abs=0.02)


def test_a_flexible_mean_leaves_less_room_for_the_noise():
    skewed = np.random.default_rng(4).exponential(size=300)
    assert len(fit_noise(skewed, freedom=2)["gate"].centre) > 2
    assert fit_noise(skewed, freedom=60) == {}
    halves = np.log([0.5, 0.5]), np.zeros(2), np.ones(2)
    few, many = (mixture_predictors(*halves, freedom)["spread"].precision for freedom in (2, 60))
    assert many > 10 * few


def test_an_interval_too_narrow_for_floats_keeps_a_finite_likelihood():
    ends = np.array([-3.0, 0.0, 30.0])
    assert np.isfinite(_log_mass(ends, np.nextafter(ends, np.inf))).all()
