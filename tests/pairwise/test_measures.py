import numpy as np
import pytest
from scipy import stats

import causalgauge as cg
from causalgauge.data.table import Column
from causalgauge.pairwise.adjustment import adjusted
from causalgauge.pairwise.default import vote_on
from causalgauge.pairwise.independence import closest_pairs, independence_p_value
from causalgauge.pairwise.measures.fits import FORMS
from causalgauge.pairwise.measures.information import dependence, entropy, rank_features
from causalgauge.pairwise.measures.scores import scores
from causalgauge.pairwise.pair import as_pair
from causalgauge.pairwise.variables import observe
from tests.pairwise import dense
from tests.pairwise.test_deviance import DEFAULT


def column(values):
    return Column("v", "continuous", np.asarray(values, dtype=float))


def normals(count, rows=3000):
    return np.random.default_rng(0).normal(size=(count, rows))


@pytest.mark.parametrize("law", [stats.norm(), stats.uniform(), stats.expon(), stats.t(3)])
def test_entropy_matches_closed_forms(law):
    samples = np.sort(law.rvs((20, 1000), random_state=0))
    assert entropy(samples).mean() == pytest.approx(law.entropy(), abs=0.02)


def test_dependence_averages_one_for_independent_ranks():
    draws = np.random.default_rng(0).random((400, 2, 200))
    logs = [dependence(*map(rank_features, pair)) for pair in draws]
    assert np.exp(logs).mean() - 0.5 == pytest.approx(1, abs=0.1)


def test_the_methods_share_a_direction_as_they_do_the_vote():
    x, noise = normals(2, 500)
    y = np.tanh(x) + noise / 4
    votes, shown = vote_on(column(x), column(y)).votes, cg.direction(x, y).votes
    ratios = [shown[name] / vote for name, vote in votes.items() if abs(vote) > 0.01]
    assert ratios == pytest.approx([ratios[0]] * len(ratios), rel=0.05)
    assert ratios[0] > 0


@pytest.mark.parametrize("model", FORMS)
def test_every_model_explains_a_gaussian_pairs_mutual_information(model):
    x, noise = normals(2)
    found = scores(as_pair(column(x), column(x + noise)))
    assert found[f"explained_{model}"] == pytest.approx(np.log(2) / 2, abs=0.03)


def test_the_scale_model_explains_what_varying_noise_carries():
    x, noise = normals(2)
    sides = np.where(x > 0, 1.0, 4.0)
    grid = np.linspace(-30, 30, 6001)
    density = (stats.norm.pdf(grid) + stats.norm.pdf(grid, scale=4)) / 2
    information = -(density * np.log(density)).sum() / 100 - stats.norm(scale=2).entropy()
    found = scores(as_pair(column(sides), column(sides * noise)))
    assert found["explained_scaled"][0] == pytest.approx(information, abs=0.03)
    assert found["explained_additive"][0] == pytest.approx(0, abs=0.01)


def test_the_votes_deviance_is_close_to_the_dense_form():
    x, noise = normals(2, 400)
    y = np.tanh(x) + noise / 4
    expected = np.log(dense.deviance(x, y, **DEFAULT))
    found = scores(as_pair(column(x), column(y)))["deviance"]
    assert found == pytest.approx(expected, abs=0.1)
    assert np.diff(found) == pytest.approx(np.diff(expected), abs=0.02)


def test_a_relabelled_channel_fits_only_in_its_own_direction():
    rng = np.random.default_rng(0)
    x = rng.choice(3, 3000, p=[0.6, 0.3, 0.1])
    y = (x + rng.choice(3, 3000, p=[0.7, 0.2, 0.1])) % 3
    forward, backward = np.expm1(scores(as_pair(column(x), column(y)))["channel"])
    assert forward < 3
    assert backward > 20


def test_conditional_scores_give_the_conditional_mutual_information():
    z, a, b = normals(3)
    x = z**2 + a
    found = scores(as_pair(column(x), column(x + 2 * z + b), given=(column(z),)))
    assert found["explained_scaled"] == pytest.approx(np.log(2) / 2, abs=0.04)


def test_adjusting_subtracts_only_the_given_share():
    z, a, b = normals(3)
    x = z + a
    seen = observe(x, np.tanh(x) + z**2 + b / 10, z)
    (rest,) = adjusted(seen.y, seen.x, seen.given).columns
    assert np.std(rest.values - np.tanh(x)) == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("kind", ["plain", "tied", "given", "given and tied", "vector"])
def test_the_independence_test_holds_its_level(kind):
    rng = np.random.default_rng(0)
    p_values = []
    for _ in range(150):
        x, y, z = rng.normal(size=(3, 200))
        if "given" in kind:
            z = z.round() if "tied" in kind else z
            x, y = x + z, y + np.abs(z)
        if "tied" in kind:
            x, y = x.round(), y.round()
        x = np.c_[x, z] if kind == "vector" else x
        seen = observe(x, y, z if "given" in kind else None)
        p_values.append(independence_p_value(seen, closest_pairs(seen, 0)))
    # Three standard errors above the level.
    assert np.mean(np.array(p_values) < 0.05) <= 0.1
