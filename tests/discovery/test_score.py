import itertools
import math

import numpy as np
import pytest
from scipy import optimize, special, stats

from causalgauge.discovery.prior import GraphPrior
from causalgauge.discovery.score import Score
from causalgauge.mechanisms.quick.density import Noise
from causalgauge.mechanisms.quick.discrete import fit_counts, fit_link, fit_table
from causalgauge.mechanisms.quick.links import Softmax, Steps
from causalgauge.mechanisms.quick.shrinkage import Layout, shrink
from causalgauge.mechanisms.quick.terms import Parents
from tests.discovery.tables import design_of, noises

NONE, FIRST, SECOND = frozenset(), frozenset({0}), frozenset({1})


def score_of(design):
    return Score(design, GraphPrior.allowing(~np.eye(len(design), dtype=bool)))


def information(*arrays, **options):
    """Return the nats a row that all other columns explain of the last."""
    score, last = score_of(design_of(*arrays, **options)), len(arrays) - 1
    return score.earned(last, NONE, frozenset(range(last)))


def test_a_gaussian_pair_earns_its_sample_mutual_information():
    x, e = noises(2, 2000)
    r = np.corrcoef(x, x + e)[0, 1]
    assert information(x, x + e) == pytest.approx(-math.log(1 - r**2) / 2, abs=1e-3)


def test_both_directions_of_a_gaussian_pair_score_alike():
    x, e = noises(2, 2000)
    score = score_of(design_of(x, x + e))
    assert score.change({0: NONE, 1: FIRST}, {0: SECOND, 1: NONE}) == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize("warp", [np.exp, np.sinh, lambda y: np.tanh(y / 2)])
def test_a_warp_of_the_target_leaves_the_information(warp):
    x, e = noises(2, 2000)
    assert information(x, warp(x + e)) == pytest.approx(information(x, x + e), abs=0.02)


def test_a_product_of_parents_earns_the_entropy_it_removes():
    a, b, e = noises(3, 2000)
    y = a * b + 0.5 * e
    expected = stats.differential_entropy(y) - stats.norm(0, 0.5).entropy()
    assert information(a, b, y) == pytest.approx(expected, abs=0.05)


def test_a_varying_scale_earns_the_entropy_it_removes():
    x, e = noises(2, 2000)
    y = np.exp(0.7 * x) * e
    expected = stats.differential_entropy(y) - stats.norm().entropy() - 0.7 * x.mean()
    assert information(x, y) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("noise", [stats.norm, stats.laplace, stats.t(2), stats.gamma(3)])
def test_the_noise_likelihood_is_near_that_of_the_true_density(noise):
    values = noise.rvs(size=2000, random_state=0)
    found = Noise(values - values.mean()).likelihood.mean()
    assert found == pytest.approx(noise.logpdf(values).mean(), abs=0.015)


def test_shrinkage_costs_what_the_marginal_likelihood_loses():
    scores = np.array([1.0, 9.0, 4.0, 2.5, 0.3, -0.5])
    kept, _, cost = shrink(scores**2, Layout(1, (0, 0, 0, 1, 1), (2, 3, 4, 2, 3)))
    assert kept[0] == 1 and kept[1:4].all() and not kept[4:].any()
    evidence = stats.norm(0, (1 - kept[1:]) ** -0.5).logpdf(scores[1:]).sum()
    fit = stats.norm().logpdf((1 - kept[1:]) * scores[1:]).sum()
    assert fit - cost == pytest.approx(evidence - 3)  # One block is on, for 3 nats.


@pytest.mark.parametrize(("rule", "prior_rows", "cost"), [(False, 16, 0), (True, 2.4, 3)])
def test_the_table_score_is_the_chance_of_predicting_each_row_from_those_before(
    rule, prior_rows, cost
):
    rng = np.random.default_rng(0)
    cells = rng.choice(2, 400, p=[0.8, 0.2])
    codes = cells if rule else rng.choice(3, 400, p=[0.6, 0.3, 0.1])
    counts, total = np.outer(np.sqrt(np.bincount(cells)), np.sqrt(np.bincount(codes))), -cost
    counts *= prior_rows / counts.sum()
    for cell, code in zip(cells, codes, strict=True):
        total += math.log(counts[cell, code] / counts[cell].sum())
        counts[cell, code] += 1
    assert fit_table(codes, cells, [cells]).score == pytest.approx(total)


def test_tables_score_a_link_the_same_either_way():
    rng = np.random.default_rng(0)
    first = rng.choice(3, 500, p=[0.6, 0.3, 0.1])
    second = np.where(rng.random(500) < 0.3, first, rng.integers(4, size=500))
    none = np.zeros(500, int)
    there, back = (
        fit_table(a, none, []).score + fit_table(b, a, [a]).score
        for a, b in ((first, second), (second, first))
    )
    assert there == pytest.approx(back)


def test_ordered_steps_reach_the_probit_maximum():
    x, e = noises(2)
    codes = np.digitize(x + e, [-1, 0.5])

    def loss(p):
        ends = special.ndtr(np.array([-np.inf, p[0], p[1], np.inf])[:, None] - p[2] * x)
        return -np.log(np.diff(ends, axis=0)[codes, np.arange(len(x))]).sum()

    fit = fit_link(Steps(codes, np.ones(len(x))), Parents(design_of(x), [0], slice(None)))
    assert fit.score == pytest.approx(-optimize.minimize(loss, [-1, 0.5, 1]).fun, abs=0.2)


@pytest.mark.parametrize(
    ("law", "uneven"), [(stats.gumbel_r, 0), (stats.t(3), 0), (stats.norm, 0.3)]
)
def test_ordered_steps_reach_the_true_likelihood_whatever_their_noise(law, uneven):
    [x] = noises(1, 5000)
    scale, cuts = np.exp(uneven * x), np.array([-np.inf, -1.5, -0.5, 0, 1, 2, np.inf])
    codes = np.digitize(x + scale * law.rvs(size=len(x), random_state=1), cuts) - 1
    true = np.log(np.diff(law.cdf((cuts[[codes, codes + 1]] - x) / scale), axis=0)).sum()
    fit = fit_link(Steps(codes, np.ones(len(x))), Parents(design_of(x), [0], slice(None)))
    assert fit.likelihood.sum() == pytest.approx(true, abs=12)


def test_the_softmax_reaches_the_multinomial_maximum():
    [x] = noises(1)
    codes = (np.outer([0, 1, -2], x) + np.random.default_rng(1).gumbel(size=(3, 600))).argmax(0)

    def loss(p):
        logits = np.vstack([0 * x, p[0] + p[1] * x, p[2] + p[3] * x])
        return -special.log_softmax(logits, axis=0)[codes, np.arange(len(x))].sum()

    fit = fit_link(Softmax(codes, np.ones(len(x))), Parents(design_of(x), [0], slice(None)))
    assert fit.score == pytest.approx(-optimize.minimize(loss, np.zeros(4)).fun, abs=0.2)


def test_parent_sets_are_compared_on_the_same_rows():
    a, b, e = noises(3, 1000)
    y, seen = a + b + e, np.arange(1000) < 150
    gappy = score_of(design_of(a, np.where(seen, b, np.nan), y))
    complete = score_of(design_of(a[seen], b[seen], y[seen]))
    assert gappy.gain(2, FIRST, 1) == pytest.approx(complete.gain(2, FIRST, 1), abs=1)


def test_the_standard_error_of_a_gain_is_that_of_a_gaussian_likelihood_ratio():
    x, e = noises(2, 2000)
    error = score_of(design_of(x, x + e)).standard_error({1: NONE}, {1: FIRST})
    # A row's log ratio has variance r^2. The 50 groups estimate its root to within 10%.
    assert error == pytest.approx(math.sqrt(2000 * 0.5), rel=0.25)


def test_changes_around_a_loop_of_graphs_sum_to_nothing_with_missing_cells():
    a, b, e = noises(3)
    gaps = np.random.default_rng(1).random((2, 600)) < 0.3
    score = score_of(design_of(*np.where(gaps, np.nan, [a, b]), a + b + e))
    loop = [NONE, FIRST, FIRST | SECOND, SECOND, NONE]
    changes = [score.change({2: old}, {2: new}) for old, new in itertools.pairwise(loop)]
    assert min(changes[:2]) > 50
    assert sum(changes) == pytest.approx(0, abs=1e-9)


def test_counts_reach_the_poisson_maximum():
    [x] = noises(1)
    y = np.random.default_rng(1).poisson(np.exp(1 + 0.5 * x)).astype(float)
    best = optimize.minimize(
        lambda p: -stats.poisson.logpmf(y, np.exp(p[0] + p[1] * x)).sum(), [0, 0]
    )
    fit = fit_counts(y, Parents(design_of(x), [0], slice(None)))
    assert fit.score == pytest.approx(-best.fun, abs=1)


def test_heavy_tails_do_not_hide_what_a_line_explains():
    [x] = noises(1, 2000)
    noise = stats.cauchy(0, 0.3)
    y = x + noise.rvs(2000, random_state=0)
    marginal = np.log(special.voigt_profile(y, 1, 0.3)).mean()
    assert information(x, y) == pytest.approx(noise.logpdf(y - x).mean() - marginal, abs=0.06)


def test_a_design_too_wide_for_a_gram_matrix_fits_and_screens_the_same(monkeypatch):
    values = np.random.default_rng(0).normal(size=(24, 60)).cumsum(axis=0)
    stored = design_of(*values)
    expected = (
        stored.score(3, [1, 2]).score,
        *map(list, (stored.screen(3, [2], c) for c in ([1], range(4, 24)))),
    )
    monkeypatch.setattr("causalgauge.mechanisms.features.matrix._MOST_IN_GRAM", 0)
    wide = design_of(*values)
    assert len(wide.features) > wide.size
    assert wide.score(3, [1, 2]).score == pytest.approx(expected[0])
    assert list(wide.screen(3, [2], [1])) == pytest.approx(expected[1])
    assert list(wide.screen(3, [2], range(4, 24))) == pytest.approx(expected[2])
