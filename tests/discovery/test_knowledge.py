from itertools import permutations

import networkx as nx
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from causalgauge import InputError, Knowledge, discover
from causalgauge.discovery.problem import Problem
from tests.discovery.tables import (
    arrows,
    gaussian_chain,
    gaussian_collider,
    noises,
    nonlinear_chain,
    notes_with,
    pairs,
    reasons,
)

both_methods = pytest.mark.parametrize("method", ["auto", "pc"])
some_arrows = st.lists(st.sampled_from(list(permutations("abcd", 2))), max_size=3)


@both_methods
@settings(max_examples=20)
@given(
    tiers=st.lists(st.integers(0, 3), min_size=4, max_size=4),
    required=some_arrows,
    forbidden=some_arrows,
)
def test_any_consistent_knowledge_is_honoured_without_a_cycle(method, tiers, required, forbidden):
    tiers = [
        [name for name, k in zip("abcd", tiers, strict=True) if k == tier] for tier in (1, 2, 3)
    ]
    try:
        knowledge = Knowledge(tiers, required[:2], forbidden)
    except InputError:
        reject()
    found = discover(gaussian_collider(200), method=method, knowledge=knowledge)
    graph = found.to_networkx()
    assert nx.is_directed_acyclic_graph(graph)
    assert set(knowledge.required) <= arrows(found)
    assert all(knowledge.allows(*arrow) for arrow in graph.edges)
    assert not any(knowledge.precedes(b, a) for a in graph for b in nx.descendants(graph, a))


@both_methods
def test_forbidding_one_direction_leaves_the_other_and_it_propagates(method):
    found = discover(gaussian_chain(), method=method, knowledge=Knowledge(forbidden=[("B ", "a")]))
    assert reasons(found) == {("a", "b"): "knowledge", ("b", "c"): "propagation"}
    assert not notes_with(found, "opposite direction")


def test_a_pair_forbidden_both_ways_is_not_tested(monkeypatch):
    tested, test = set(), Problem.p_value
    monkeypatch.setattr(
        Problem, "p_value", lambda d, x, y, z: tested.add((x, y)) or test(d, x, y, z)
    )
    knowledge = Knowledge(forbidden=[("a", "b"), ("b", "a")])
    found = discover(gaussian_chain(), method="pc", knowledge=knowledge)
    assert "ab" not in pairs(found)
    assert len(tested) == found.tests == 2


def test_a_direction_that_the_data_contradict_is_kept_and_reported():
    found = discover(nonlinear_chain(), knowledge=Knowledge(tiers=[["b"], ["a"]]))
    assert ("b", "a") in arrows(found)
    assert notes_with(found, "opposite direction better: b -> a")


def test_pc_reports_knowledge_against_a_collider():
    found = discover(gaussian_collider(), method="pc", knowledge=Knowledge(required=[("c", "a")]))
    assert notes_with(found, "opposite direction better: c -> a")


@both_methods
def test_a_required_arrow_that_carries_nothing_is_kept_and_reported(method):
    table = gaussian_chain() | {"u": noises(1, seed=1)[0]}
    found = discover(table, method=method, knowledge=Knowledge(required=[("u", "c")]))
    assert reasons(found)["u", "c"] == "knowledge"
    assert notes_with(found, "the data show nothing for it: u -> c")


def test_knowledge_may_name_a_column_that_was_set_aside():
    knowledge = Knowledge(tiers=[["same", "a"], ["b"]], required=[("same", "c")])
    found = discover(gaussian_chain() | {"same": [1] * 600}, knowledge=knowledge)
    assert arrows(found) == {("a", "b"), ("b", "c")}
    assert notes_with(found, "set aside: same -> c")


def test_an_unknown_name_is_refused_with_the_nearest():
    table = {"height": noises(1)[0], "weight": noises(1, seed=1)[0]}
    with pytest.raises(InputError, match=r"'hight'.*Did you mean 'height'"):
        discover(table, knowledge=Knowledge(tiers=[["hight"], ["weight"]]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"tiers": [["a"], ["b", "a"]]}, "'a' in two tiers"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "a -> b but also forbids it"),
        ({"required": [("b", "a")], "tiers": ["a", "b"]}, "'a' in an earlier tier than 'b'"),
        ({"required": [("a", "b"), ("b", "a")]}, "a -> b -> a"),
        ({"required": [("b", "x"), ("x", "a")], "tiers": ["a", "b"]}, "lead from 'b' to 'a'"),
    ],
)
def test_a_contradiction_is_named(content, message):
    with pytest.raises(InputError, match=message):
        Knowledge(**content)
