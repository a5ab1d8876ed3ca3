"""What a graph implies, and `check` as a test of it."""

from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.data.separation import separated, separator


@pytest.mark.parametrize("seed", range(10))
def test_the_projection_separates_what_the_whole_graph_does(seed):
    rng = np.random.default_rng(seed)
    nodes = tuple(rng.permutation(list("abcdeUV")).tolist())
    arrows = tuple(pair for pair in combinations(nodes, 2) if rng.random() < 0.35)
    whole = nx.DiGraph(arrows)
    whole.add_nodes_from(nodes)
    graph = cg.Graph(arrows, nodes=nodes, latent=("U", "V")).projected()
    for a, b in combinations("abcde", 2):
        rest = sorted(set("abcde") - {a, b})
        sets = [set(given) for size in range(4) for given in combinations(rest, size)]
        apart = [given for given in sets if nx.is_d_separator(whole, a, b, given)]
        assert [given for given in sets if separated(graph, a, b, given)] == apart
        assert separator(graph, a, b) in (apart or [None])


def test_a_link_too_weak_for_the_search_is_still_missing():
    z, x, noise = np.random.default_rng(0).normal(size=(3, 20_000))
    data = {"z": z, "x": x, "y": 3 * x + 0.045 * z + noise}
    assert {(a.cause, a.effect) for a in cg.discover(data).arrows} <= {("x", "y"), ("y", "x")}
    [link] = cg.check_graph(data, [("x", "y")]).missing
    assert {link.cause, link.effect} == {"z", "y"}


def test_what_clusters_share_is_no_missing_link():
    alarms = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        school = np.repeat(np.arange(30), 20)
        a, b, c = rng.normal(size=(3, 30))[:, school] + rng.normal(size=(3, 600))
        data = {"school": [f"s{k}" for k in school], "a": a, "b": a + b, "c": c}
        alarms += bool(cg.check_graph(data, [("a", "b")]).missing)
    assert alarms <= 1


def test_a_graph_of_nhefs_without_age_and_quitting_is_not_certified(public):
    path = public / "data/truth/nhefs/data.csv"
    data = pd.read_csv(path)[["age", "smokeyrs", "qsmk", "wt82_71"]]
    graph = [("age", "smokeyrs"), ("age", "wt82_71"), ("qsmk", "wt82_71")]
    missing = {frozenset((a.cause, a.effect)) for a in cg.check_graph(data, graph).missing}
    assert frozenset(("age", "qsmk")) in missing


def test_a_true_chain_is_seldom_said_to_lack_a_link():
    def alarm(seed):
        values = np.random.default_rng(seed).normal(size=(8, 150))
        for k in range(1, 8):
            values[k] += 0.6 * values[k - 1]
        data, chain = dict(zip("abcdefgh", values, strict=True)), list(pairwise("abcdefgh"))
        return bool(cg.check_graph(data, chain, lags=0, n_jobs=1).missing)

    assert sum(map(alarm, range(100))) <= 6


def test_causes_that_show_only_together_are_missing():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 600))
    data = {"a": a, "b": b, "c": c, "y": np.sign(a * b) + c + 0.5 * noise}
    missing = cg.check_graph(data, [("c", "y")]).missing
    assert {frozenset((link.cause, link.effect)) for link in missing} >= {
        frozenset("ay"),
        frozenset("by"),
    }
