"""Signs, and networks that are long or too dense to solve."""

import tracemalloc

import numpy as np
import pytest

from causalgauge import DiscreteNetwork, InputError, compare_measures, strength, strengths
from tests.queries import brute_force as brute


def sign(table, cause_states, effect_states):
    model = DiscreteNetwork(
        {"x": np.full(len(table), 1 / len(table)), "y": table},
        parents={"y": ["x"]},
        states={"x": cause_states, "y": effect_states},
    )
    return strength(model, [("x", "y")]).sign


def test_sign_follows_the_meaning_of_states_and_not_their_position():
    table = [[0.9, 0.1], [0.2, 0.8]]
    assert sign(table, ["yes", "no"], ["TRUE", "FALSE"]) == 1
    assert sign(table, ["yes", "no"], ["absent", "present"]) == -1
    assert sign(table, ["10", "9"], ["LOW", "HIGH"]) == -1
    assert sign(table, ["red", "blue"], [0, 1]) is None


def test_effect_that_goes_both_ways_has_sign_zero():
    assert sign([[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]], [0, 1, 2], [0, 1]) == 0
    xor = DiscreteNetwork({"x": [0.5, 0.5], "z": [0.5, 0.5], "y": lambda x, z: x ^ z})
    assert strength(xor, [("x", "y")]).sign == 0


def test_chain_longer_than_the_recursion_limit():
    parents = {f"v{i}": [f"v{i - 1}"] for i in range(1, 1500)}
    tables = dict.fromkeys(parents, ((0.9, 0.1), (0.1, 0.9))) | {"v0": [0.5, 0.5]}
    found = strength(DiscreteNetwork(tables, parents=parents), [("v1498", "v1499")])
    assert found.bits == pytest.approx(0.531004, abs=1e-6)


def limited(network, memory_limit):
    return DiscreteNetwork(network.tables, parents=network.parents, memory_limit=memory_limit)


def test_sampling_agrees_with_the_exact_answer_within_its_interval():
    network = brute.random_network(3, nodes=7, zeros=False)
    exact = {(a.cause, a.effect): a.bits for a in strengths(network).arrows}
    result = strengths(limited(network, 64))
    sampled = [a for a in result.arrows if a.rows]
    # In half-widths of a 95% interval, so that 2 is four standard errors.
    errors = [abs(a.bits - exact[a.cause, a.effect]) / (a.high - a.bits) for a in sampled]
    assert len(sampled) >= 10
    assert 0.1 < np.mean(errors) < 0.8
    assert max(errors) < 2
    assert max(a.high - a.low for a in sampled) < 0.01
    assert "too dense" in result.notes[0]
    assert result == strengths(limited(network, 64))
    arrow = sampled[0]
    assert strength(limited(network, 64), [(arrow.cause, arrow.effect)]).bits == arrow.bits


def test_interval_of_a_sum_allows_for_the_shared_sample():
    copies = {f"y{j}": lambda x, z: x for j in range(9)}
    network = limited(DiscreteNetwork({"x": [0.8, 0.2], "z": lambda x: x} | copies), 64)
    one, every = strength(network, [("x", "y0")]), strength(network, [("x", y) for y in copies])
    assert every.high - every.bits == pytest.approx(9 * (one.high - one.bits))


def test_dense_network_is_cut_with_sampled_marginals():
    network, arrow = brute.random_network(3, zeros=False, density=1), [("v3", "v4")]
    exact, sampled = network.cut(arrow), limited(network, 64).cut(arrow)
    assert sampled.tables["v4"] == pytest.approx(exact.tables["v4"], abs=0.004)
    assert "too dense to solve for 'v3'" in sampled.notes[0]
    assert exact.notes == network.notes == ()


def test_grid_that_would_need_terabytes_is_sampled_in_little_memory():
    rng, side = np.random.default_rng(0), 16
    cells = [(i, j) for i in range(side) for j in range(side)]
    parents = {
        f"{i},{j}": [f"{a},{b}" for a, b in ((i - 1, j), (i, j - 1)) if min(a, b) >= 0]
        for i, j in cells
    }
    tables = {node: rng.dirichlet([0.3] * 6, [6] * len(p)) for node, p in parents.items()}
    network, arrow = DiscreteNetwork(tables, parents=parents), [("14,15", "15,15")]
    tracemalloc.start()
    found = strength(network, arrow)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0 < found.low < found.bits < found.high < found.low + 0.02
    assert peak < 100 * 2**20
    with pytest.raises(InputError, match=r"'15,15' needs more than the memory limit of 512 MiB"):
        network.query("15,15")


def test_measures_that_need_an_exact_intervention_say_so_when_dense():
    network = brute.random_network(3, nodes=5, zeros=False, density=1)
    exact, sampled = (compare_measures(n, [("v3", "v4")]) for n in (network, limited(network, 64)))
    assert "too dense" in sampled["information_flow"].reason
    name = "conditional_mutual_information"
    assert sampled[name].value == pytest.approx(exact[name].value, abs=0.005)
