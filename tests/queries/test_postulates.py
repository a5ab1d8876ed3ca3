"""The paper's postulates and theorems on random networks, against the full joint table."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalgauge import DiscreteNetwork, compare_measures, strength, strengths
from tests.queries import brute_force as brute

seeds = st.integers(0, 2**32 - 1)


def close(expected):
    return pytest.approx(expected, abs=1e-9)


def rebuilt(network, **tables):
    return DiscreteNetwork(network.tables | tables, parents=network.parents)


def subsets(items):
    return [list(s) for size in range(1, len(items) + 1) for s in combinations(items, size)]


def deafened(network, target, causes):
    """Return the network with a target that ignores some of its parents."""
    table = network.tables[target]
    first = tuple(slice(1 if p in causes else None) for p in network.parents[target])
    return rebuilt(network, **{target: np.broadcast_to(table[first], table.shape)})


@given(seeds)
def test_definitions_1_and_2(seed):
    network = brute.random_network(seed, nodes=4)
    cut = brute.some_arrows(network, seed)
    after, expected = network.cut(cut), brute.joint(network, cut)
    assert after.joint(list(network.parents)) == close(expected)
    assert set(brute.arrows_of(after)) == set(brute.arrows_of(network)) - set(cut)
    assert strength(network, cut).bits == close(brute.divergence(brute.joint(network), expected))


@given(seeds)
def test_gaussian_strength_is_the_divergence_from_the_cut_model(seed):
    model = brute.random_gaussian(seed)
    cut = brute.some_arrows(model, seed)
    assert strength(model, cut).bits == close(brute.gaussian_divergence(model, model.cut(cut)))


@given(seeds)
def test_p0_arrows_without_strength_can_be_left_out(seed):
    network = deafened(brute.random_network(seed, nodes=4), "v3", ["v0"])
    table = brute.joint(network)
    idle = [(a.cause, a.effect) for a in strengths(network).arrows if a.bits == 0]
    assert ("v0", "v3") in idle
    for arrow in idle:
        assert brute.partially_observed(network, [arrow]) == close(table)


@given(seeds)
def test_p1_lone_arrow_is_the_mutual_information(seed):
    network = brute.random_network(seed, nodes=2)
    assert strength(network, [("v0", "v1")]).bits == close(brute.information(network, ["v0"], "v1"))


@given(seeds)
def test_p2_and_theorem_5b_only_the_family_matters(seed):
    network = brute.random_network(seed)
    causes = network.parents["v3"]
    table = brute.joint(network)
    # The same joint distribution of the parents, from a hidden node that they all read.
    shape = [len(network.states[cause]) for cause in causes]
    axes = [list(network.parents).index(cause) for cause in causes]
    source = np.einsum(table, range(table.ndim), axes).ravel()
    readers = zip(causes, shape, np.unravel_index(range(len(source)), shape), strict=True)
    other = DiscreteNetwork(
        {"source": source, "v3": network.tables["v3"]} | {c: np.eye(n)[at] for c, n, at in readers},
        parents=dict.fromkeys(causes, "source") | {"v3": causes},
    )
    for cut in subsets([(cause, "v3") for cause in causes]):
        assert strength(other, cut).bits == close(strength(network, cut).bits)


@given(seeds)
def test_p3_and_theorem_4_strength_exceeds_conditional_information(seed):
    network = brute.random_network(seed, nodes=4)
    x, *z = network.parents["v3"]
    table, after = brute.joint(network), brute.joint(network, [(x, "v3")])
    information = brute.information(network, [x], "v3", z)
    remainder = brute.divergence(
        brute.marginal(network, table, ["v3", *z]), brute.marginal(network, after, ["v3", *z])
    )
    bits = strength(network, [(x, "v3")]).bits
    assert bits >= information - 1e-9
    assert bits == close(information + remainder)


@given(seeds)
def test_p4_is_hereditary_when_parents_are_positive(seed):
    network = brute.random_network(seed, nodes=4, zeros=False, density=1)
    network = deafened(network, "v3", ["v0", "v2"])
    cuts = subsets([(cause, "v3") for cause in network.parents["v3"]])
    idle = [cut for cut in cuts if strength(network, cut).bits == 0]
    assert len(idle) == 3
    assert all(part in idle for cut in idle for part in subsets(cut))


@given(seeds)
def test_theorem_2_observed_influence_and_its_remainder(seed):
    network = brute.random_network(seed, nodes=4)
    cut = brute.some_arrows(network, seed)
    table, ignoring = brute.joint(network), brute.partially_observed(network, cut)
    possible = table > 0
    remainder = table[possible] @ np.log2(ignoring[possible] / brute.joint(network, cut)[possible])
    found = compare_measures(network, cut)
    assert found["observed_influence"].value == close(brute.divergence(table, ignoring))
    assert found["remainder"].value == close(remainder)


@given(seeds)
def test_theorem_5a_adds_over_targets(seed):
    network = brute.random_network(seed, nodes=4)
    cut = brute.some_arrows(network, seed)
    parts = [[arrow for arrow in cut if arrow[1] == target] for target in {e for _, e in cut}]
    assert strength(network, cut).bits == close(sum(brute.strength(network, p) for p in parts))


@given(seeds)
def test_theorem_5c_independent_parents_make_it_monotone(seed):
    rng = np.random.default_rng(seed)
    roots = {name: rng.dirichlet([1, 1, 1]) for name in "abc"}
    network = DiscreteNetwork(
        roots | {"y": rng.dirichlet([0.3] * 3, (3, 3, 3))}, parents={"y": list("abc")}
    )
    bits = {frozenset(s): strength(network, [(c, "y") for c in s]).bits for s in subsets("abc")}
    assert all(
        bits[small] <= bits[large] + 1e-12 for small in bits for large in bits if small < large
    )
    # Theorem 4's second term vanishes.
    assert bits[frozenset("a")] == close(brute.information(network, ["a"], "y", ["b", "c"]))


@given(seeds)
def test_order_of_states_changes_no_strength(seed):
    network, rng = brute.random_network(seed), np.random.default_rng(seed)
    orders = {node: rng.permutation(len(states)) for node, states in network.states.items()}
    tables = {
        node: table[np.ix_(*(orders[name] for name in (*network.parents[node], node)))]
        for node, table in network.tables.items()
    }
    relabelled = DiscreteNetwork(tables, parents=network.parents, states=orders)
    found, expected = (
        {(a.cause, a.effect): (a.bits, a.sign) for a in strengths(model).arrows}
        for model in (relabelled, network)
    )
    assert all(found[arrow] == close(expected[arrow]) for arrow in expected)
