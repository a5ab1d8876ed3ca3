import numpy as np
import pytest
from scipy import stats

from causalgauge.mechanisms.independence import p_value
from causalgauge.mechanisms.quick.screening import additive_losses, screen
from tests.discovery.tables import design_of, noises

CONFOUNDINGS = {
    "additive": lambda a, b, e, f: (np.sin(2 * a) + np.abs(b) + e, a**2 + np.abs(b) + f),
    "scale": lambda a, b, e, f: (np.exp(0.6 * a) * e, np.exp(0.6 * a + 0.3 * b) * f),
    "product": lambda a, b, e, f: (a * b + 0.5 * e, np.tanh(a) * b + 0.5 * f),
}


@pytest.mark.parametrize("confounding", CONFOUNDINGS)
def test_confounded_pairs_are_rejected_no_more_than_the_level_allows(confounding):
    rejected = alone = 0
    for seed in range(50):
        a, b, e, f = noises(4, 1000, seed)
        design = design_of(*CONFOUNDINGS[confounding](a, b, e, f), a, b)
        alone += p_value(design, 0, 1) < 0.05
        rejected += p_value(design, 0, 1, (2, 3)) < 0.05
    assert alone > 25
    assert rejected <= 6  # A true level of 5% exceeds this one time in a hundred.


@pytest.mark.parametrize(
    "effect",
    [lambda x, e: 0.3 * x + e, lambda x, e: np.cos(2 * x) + e, lambda x, e: np.exp(x / 2) * e],
)
def test_lines_curves_and_scales_are_detected_beside_a_confounder(effect):
    z, own, e = noises(3, 1000)
    x = np.tanh(z) + own
    assert p_value(design_of(x, z + effect(x, e), z), 0, 1, (2,)) < 1e-4


def test_a_straight_link_gets_pearsons_p_value_over_the_lines_share_of_the_level():
    x, e = noises(2, 300)
    exact = stats.pearsonr(x, x + 4 * e).pvalue
    assert p_value(design_of(x, x + 4 * e), 0, 1) == pytest.approx(exact / 0.4, rel=1e-3)


def test_one_extreme_value_in_a_rare_level_is_no_dependence():
    [x] = noises(1)
    rare = np.isin(np.arange(600), [x.argmax(), 0])
    assert p_value(design_of(x, rare), 0, 1) > 0.05


@pytest.mark.parametrize("seed", range(4))
def test_categories_get_the_smaller_chi_square_statistic_summed_over_strata(seed):
    x, y, z = np.random.default_rng(seed).choice(3, size=(3, 500), p=[0.6, 0.3, 0.1])
    tables = [stats.contingency.crosstab(x[z == k], y[z == k]).count for k in range(3)]
    g = sum(stats.chi2_contingency(t, lambda_="log-likelihood").statistic for t in tables)
    pearson = sum(stats.chi2_contingency(t).statistic * (1 - 1 / t.sum()) for t in tables)
    found = p_value(design_of(x, y, z, categories=(0, 1, 2)), 0, 1, (2,))
    assert found == pytest.approx(stats.chi2.sf(min(g, pearson), 3 * 4))


def test_the_test_is_symmetric_and_ignores_gaps_in_other_columns():
    x, y, z, other = noises(4)
    other[::2] = np.nan
    gappy, clean = design_of(x, x**2 + 5 * y, z, other), design_of(x, x**2 + 5 * y, z)
    assert p_value(gappy, 0, 1, (2,)) == pytest.approx(p_value(clean, 1, 0, (2,)))


def test_columns_that_share_no_rows_show_nothing():
    [x] = noises(1)
    first = np.arange(len(x)) < 300
    assert p_value(design_of(np.where(first, x, np.nan), np.where(first, np.nan, x)), 0, 1) == 1


def test_conditioning_on_an_exact_function_leaves_nothing():
    x, y = noises(2)
    assert p_value(design_of(x, x + y, 3 * x), 0, 1, (2,)) > 0.01


def test_screening_ranks_the_missing_parent_above_its_proxy_and_noise():
    a, b, e, f, noise = noises(5)
    logs = screen(design_of(a + b**2 + e, a, b, b + f, noise), 0, [1], [2, 3, 4])
    assert logs[0] < logs[1] < -5 < logs[2]


def test_additive_losses_match_the_ratio_of_residual_squares():
    a, b, e = noises(3)
    design = design_of(a + 0.5 * b + e, a, b)

    def squares(*columns):
        features = design.features[[0, *(f for c in columns for f in design.variables[c].smooth)]]
        return np.linalg.lstsq(features.T, design.features[1])[1][0]

    expected = (600 * np.log(squares(1) / squares(1, 2)) - len(design.variables[2].smooth)) / 2
    assert additive_losses(design, 0, [1, 2])[2] == pytest.approx(expected)
