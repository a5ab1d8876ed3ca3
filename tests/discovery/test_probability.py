import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import causalgauge as cg
from benchmarks.discovery import mixed_graphs
from causalgauge.discovery.orientation.calibration import Odds
from tests.discovery.tables import arrows, gaussian_chain, noises, notes_with, pairs, reasons
from training.edge_cases import LABELS

NAMES = ["age", "dose", "education", "smoking", "pulse", "death", "sales", "v1"]


def renamed(table, *names):
    return dict(zip(names, table.values(), strict=True))


@settings(max_examples=5)
@given(st.integers(0, 1000), st.permutations(NAMES))
def test_names_change_no_link_and_the_graph_stays_acyclic(seed, names):
    table = mixed_graphs.simulate(seed, rows=200, columns=5, edges=7)[0]
    table = renamed(table, *names[:5])
    named, unnamed = cg.discover(table), cg.discover(table, use_names=False)
    assert pairs(named) == pairs(unnamed)
    assert nx.is_directed_acyclic_graph(named.to_networkx())
    assert "name" not in reasons(unnamed).values()
    for arrow in named.arrows:
        assert 0.5 <= arrow.probability <= 1
        assert arrow.directed == (arrow.probability >= 0.9)


def test_a_name_decides_what_the_data_cannot_and_the_next_link_follows_less_surely():
    table = renamed(gaussian_chain(1000), "age", "v1", "v2")
    found = cg.discover(table)
    assert reasons(found) == {("age", "v1"): "name", ("v1", "v2"): "propagation"}
    assert found.arrows[0].probability > found.arrows[1].probability
    assert notes_with(found, "names decided these directions: age -> v1")
    assert not arrows(cg.discover(table, use_names=False))


def test_strong_evidence_and_knowledge_outrank_a_name():
    x, e = noises(2, 1500)
    assert arrows(cg.discover({"sales": x, "age": np.sin(2 * x) + 0.3 * e})) == {("sales", "age")}
    found = cg.discover({"death": x, "age": x + e}, knowledge={"exogenous": ["death"]})
    assert reasons(found) == {("death", "age"): "knowledge"}


@pytest.mark.parametrize("names", [("a", "b"), ("age", "wage")])
def test_direction_and_discover_give_one_probability(names):
    x, e = np.exp(noises(2, 300) / 2).round(1)
    table = dict(zip(names, (x, (x + e).round(1)), strict=True))
    (edge,) = cg.discover(table).arrows
    pair = cg.direction(*({name: table[name]} for name in (edge.cause, edge.effect)))
    assert pair.probability == pytest.approx(edge.probability, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_one_wild_cell_decides_no_direction(seed):
    table = gaussian_chain(300, seed)
    table["a"][7] = 1000
    assert not arrows(cg.discover(table))
    assert cg.direction(table["a"], table["b"]).verdict == "undecided"


def test_roles_in_a_word_orient_their_links():
    table = gaussian_chain()
    randomized = cg.discover(table, knowledge=cg.Knowledge(randomized=["A"]))
    assert reasons(randomized) == {("a", "b"): "experiment", ("b", "c"): "propagation"}
    assert ("b", "c") in arrows(cg.discover(table, knowledge={"outcomes": "c"}))
    with pytest.raises(cg.InputError, match="'a' an outcome"):
        cg.Knowledge(exogenous=["a"], outcomes=["a"])


def test_discover_and_analyze_agree_on_an_outcome():
    table = gaussian_chain()
    found, measured = (call(table, outcome="C") for call in (cg.discover, cg.analyze))
    assert reasons(found) == reasons(measured)
    assert ("b", "c") in arrows(found) - arrows(cg.discover(table))


def test_an_outcome_keeps_a_consequence_that_the_data_show():
    a, e, f = noises(3, 1000)
    found = cg.analyze({"a": a, "y": a + e, "z": np.sin(a + e) + 0.2 * f}, outcome="y")
    assert arrows(found) == {("a", "y"), ("y", "z")}


@pytest.fixture(scope="module")
def experiments():
    rng = np.random.default_rng(0)
    arm = rng.choice(["plain", "on b", "on d"], 1500)
    a, e, f, g, h = rng.normal(size=(5, 1500))
    b = np.where(arm == "on b", 2 + e, a + e)
    d = np.where(arm == "on d", h - 2, h)
    return pd.DataFrame({"a": a, "b": b, "c": b + f, "d": d, "e": d + g, "arm": arm})


@pytest.mark.parametrize("targets", [{}, {"ON B": ["b"], "on d": "d"}])
def test_conditions_orient_the_links_of_their_targets(experiments, targets):
    found = cg.discover(experiments, condition="arm", knowledge={"targets": targets})
    assert found.to_dict()["targets"] == {"on b": ["b"], "on d": ["d"]}
    assert arrows(found) == {("arm", "b"), ("arm", "d"), ("a", "b"), ("b", "c"), ("d", "e")}


def test_targets_need_a_condition_with_those_levels(experiments):
    with pytest.raises(cg.InputError, match="--condition"):
        cg.discover(experiments, knowledge={"targets": {"on b": ["b"]}})
    with pytest.raises(cg.InputError, match="no level 'on z' in 'arm'"):
        cg.discover(experiments, condition="arm", knowledge={"targets": {"on z": ["b"]}})


def test_a_measurement_is_refused_as_the_condition():
    with pytest.raises(cg.InputError, match="so it names no experiments"):
        cg.discover(gaussian_chain(), condition="a")


def test_a_formula_is_named_and_never_causes_its_inputs():
    a, e = noises(2)
    height, weight = (170 + 9 * a).round(), (75 + 7 * a + 10 * e).round(1)
    found = cg.discover({"q": (1e4 * weight / height**2).round(1), "h": height, "w": weight})
    assert {("h", "q"): "formula", ("w", "q"): "formula"}.items() <= reasons(found).items()
    assert notes_with(found, "'q' is 10000 * w / h^2")


def test_a_link_that_only_the_knowledge_makes_is_reported():
    a, b, e = noises(3, 1000)
    found = cg.discover({"a": a, "b": b, "c": a + b + e}, knowledge={"tiers": ["c", ["a", "b"]]})
    assert "ab" in pairs(found)
    assert notes_with(found, "The data conflict with the knowledge")


@pytest.mark.parametrize("decimals", [3, 12])
def test_a_hidden_cause_of_two_columns_with_causes_of_their_own_is_marked(decimals):
    a, d, hidden, e, f = noises(5, 1500)
    table = {"a": a, "b": a + hidden + 0.7 * e, "c": d + hidden + 0.7 * f, "d": d}
    found = cg.discover({name: values.round(decimals) for name, values in table.items()})
    assert pairs(found) == {"ab", "bc", "cd"}
    assert [entry["columns"] for entry in found.to_dict()["hidden"]] == [["b", "c"]]
    assert not {("b", "c"), ("c", "b")} & arrows(found)


def test_a_weak_link_in_a_short_table_is_kept_where_the_test_shows_it():
    level = np.arange(54) % 3
    e = noises(1, 54)[0]
    e -= np.bincount(level, e)[level] / 18
    table = {"t": np.array(list("pqr"))[level], "y": e / e.std() + 0.7 * level}
    assert pairs(cg.discover(table)) == {"ty"}


def test_a_table_too_wide_to_search_is_refused():
    with pytest.raises(cg.InputError, match="over the limit of 2,000"):
        cg.discover(noises(2001, 12).T, lags=0)


def test_pc_gives_each_edge_the_probability_that_the_search_gives():
    x, e, f = noises(3, 800)
    table = {"a": x, "b": (b := np.tanh(2 * x) + 0.3 * e), "c": b**2 + 0.2 * f}
    ours, pc = (
        {(a.cause, a.effect): a.probability for a in cg.discover(table, method=method).arrows}
        for method in ("auto", "pc")
    )
    assert pc == pytest.approx(ours, abs=0.02)
    assert min(pc.values()) >= 0.9


@pytest.mark.parametrize("targets", [{}, {"set": ["b"]}])
def test_a_perfect_intervention_orients_a_normal_chain_without_moving_its_mean(targets):
    a, e, f, forced = noises(4, 600)
    is_set = np.arange(600) % 4 == 0
    b = np.where(is_set, 0.4 + forced, a + 0.7 * e)
    table = {"a": a, "b": b, "c": b + f, "trial": np.where(is_set, "set", "left")}
    found = cg.discover(table, condition="trial", knowledge={"targets": targets})
    assert {("a", "b"), ("b", "c")} <= arrows(found)


@pytest.mark.parametrize("seed", range(5))
def test_a_perfect_intervention_in_one_condition_of_many_orients_a_normal_pair(seed):
    a, e, _, forced = np.random.default_rng(seed).normal(size=(4, 400))
    trial = np.resize(list("ABCDEFGH"), 400)
    table = {"a": a, "b": np.where(trial == "A", 1 + forced, a + 0.9 * e), "trial": trial}
    found = cg.discover(table, condition="trial", knowledge={"targets": {"A": ["b"]}})
    assert ("a", "b") in arrows(found)


def test_names_cannot_give_a_column_causes_that_are_never_seen_together():
    x, e, f = noises(3, 800)
    half = np.arange(800) % 2 == 0
    table = {
        "age": np.where(half, x + e, np.nan),
        "dose": np.where(half, np.nan, x + f),
        "death": x,
    }
    result = cg.analyze({name: values.round() for name, values in table.items()})
    assert [arrow.bits > 0.2 for arrow in result.arrows] == [True, True]


def test_a_long_table_gives_the_same_graph_in_threads():
    table = mixed_graphs.simulate(0, rows=6000, columns=6, edges=8)[0]
    assert cg.discover(table, n_jobs=2).to_dict() == cg.discover(table, n_jobs=1).to_dict()


def test_two_columns_that_nothing_changes_get_no_arrow():
    """One sex was sampled older. The distributions alone would make sex the cause."""
    rng = np.random.default_rng(0)
    sex = np.repeat(["f", "m"], 100)
    data = {"sex": sex, "age": np.round(18 + rng.gamma(1.5, 8, 200) + 9 * (sex == "f"), 1)}
    assert cg.discover(data, use_names=False).arrows[0].directed
    (link,) = cg.discover(data).arrows
    assert (link.directed, link.maybe_confounded) == (False, False)


def test_a_word_for_a_label_says_nothing_of_a_measurement():
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    named, plain = (cg.discover({name: x, "sox": x + noise}).arrows[0] for name in ("oct4", "v4"))
    assert named.probability == plain.probability
    assert cg.discover({"oct": x > 0, "sox": x + noise}).arrows[0].reason == "name"


@pytest.mark.parametrize("seed", [3, 7, 10, 11])
def test_causes_stay_unlinked_where_the_search_put_their_effect_first(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(0, 2, 600), rng.integers(8, 19, 600)
    y = np.round(np.exp(0.5 * a + 0.15 * b + 0.25 * rng.normal(size=600)))
    assert pairs(cg.discover({"a": a, "b": b, "y": y})) == {"ay", "by"}


def test_the_years_in_two_names_favour_the_earlier():
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    names = (("zorp2000", "blip2004"), ("zorp2004", "blip2000"))
    forward, back = (
        cg.direction(pd.Series(x, name=a), pd.Series(x + noise, name=b)) for a, b in names
    )
    assert forward.probability > back.probability + 0.05


def test_held_out_real_links_are_right_about_as_often_as_stated():
    recorded = json.loads((LABELS.parent / "held_out.json").read_text("utf-8"))
    for chances in map(np.array, recorded.values()):
        stated = np.maximum(chances, 1 - chances)
        bands = np.digitize(stated, [0.6, 0.7, 0.8, 0.9, 0.95])
        gaps = np.bincount(bands, (chances > 0.5) - stated) / np.bincount(bands)
        assert np.abs(gaps).max() < 0.07


def test_faint_odds_count_for_less_where_the_model_is_not_trusted():
    assert Odds(trust=1).probability(0.6) == pytest.approx(expit(0.6))
    assert Odds(trust=0).probability(0.6) < expit(0.6) - 0.03
    assert Odds(trust=0).probability(2.2) == pytest.approx(expit(2.2))


def test_many_faint_common_causes_do_not_reverse_the_arrow_between_their_effects():
    reversed_ = 0
    for seed in range(8):
        *faint, x, y = np.random.default_rng(seed).normal(size=(10, 1000))
        x += 0.13 * sum(faint)
        y += 0.13 * sum(faint) + 0.3 * x
        found = cg.discover({f"z{k}": z for k, z in enumerate(faint)} | {"x": x, "y": y})
        reversed_ += any(a.directed and (a.cause, a.effect) == ("y", "x") for a in found.arrows)
    assert reversed_ <= 2
