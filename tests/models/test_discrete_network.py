import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalgauge import DiscreteNetwork, InputError
from causalgauge.numerics.contraction import TooDense, contract
from tests.queries import brute_force as brute

FAIR = [0.5, 0.5]
WEATHER = DiscreteNetwork(
    {
        "rain": {"yes": 0.2, "no": 0.8},
        "sprinkler": {"yes": "off", "no": {"on": 0.5, "off": 0.5}},
        "wet": lambda rain, sprinkler: rain == "yes" or sprinkler == "on",
    },
    parents={"sprinkler": "rain"},
)


@pytest.mark.parametrize(
    "table",
    [
        [[[1, 0], [0, 1]], [[0.25, 0.75], [0.25, 0.75]]],
        [[1, 0], [0, 1], [0.25, 0.75], [0.25, 0.75]],
        {(1, 1): [0.25, 0.75], (0, 0): [1, 0], (0, 1): [0, 1], (1, 0): [0.25, 0.75]},
        lambda a, b: {1: 0.75, 0: 0.25} if a else b,
        lambda *states: [0.25, 0.75] if states[0] else np.eye(2)[states[1]],
    ],
)
def test_every_way_to_write_a_table_gives_the_same_one(table):
    network = DiscreteNetwork({"y": table, "x": FAIR, "z": FAIR}, parents={"y": ["x", "z"]})
    assert network.tables["y"].tolist() == [[[1, 0], [0, 1]], [[0.25, 0.75], [0.25, 0.75]]]
    assert pickle.loads(pickle.dumps(network)).states["y"] == (0, 1)


def test_seeing_differs_from_doing():
    assert WEATHER.query("wet")[True] == pytest.approx(0.6)
    assert WEATHER.query("Rain ", {"wet": True})["yes"] == pytest.approx(1 / 3)
    assert WEATHER.do({"wet": True}).query("rain")["yes"] == pytest.approx(0.2)
    assert WEATHER.query(["sprinkler", "rain"])["off", "no"] == pytest.approx(0.4)
    assert WEATHER.query("rain", {"rain": "NO"}).to_dict() == {"yes": 0, "no": 1}


@given(st.integers(0, 2**32 - 1))
def test_conditional_query_matches_the_joint_table(seed):
    network = brute.random_network(seed, zeros=False)
    expected = brute.joint(network)[:, :, :, :, 1].sum((0, 2)).T
    found = network.query(["v3", "v1"], {"v4": 1})
    assert found.to_numpy() == pytest.approx(expected.ravel() / expected.sum())


def test_sample_follows_the_joint_table():
    network, n = brute.random_network(1), 200_000
    expected = brute.joint(network)
    counts = np.zeros(expected.shape)
    np.add.at(counts, tuple(network.sample(n).to_numpy().T), 1)
    assert (np.abs(counts - n * expected) <= 4.5 * np.sqrt(n * expected)).all()


def test_sample_has_the_states_and_obeys_its_seed():
    frame = WEATHER.sample(50, rng=3)
    assert frame["wet"].equals((frame["rain"] == "yes") | (frame["sprinkler"] == "on"))
    assert frame.equals(WEATHER.sample(50, rng=3))
    assert not frame.equals(WEATHER.sample(50, rng=4))
    assert WEATHER.sample(0).shape == (0, 3)


def test_cut_leaves_the_original_alone():
    after = WEATHER.cut([("rain", "sprinkler")])
    assert after.query("sprinkler", {"rain": "yes"})["on"] == pytest.approx(0.4)
    assert WEATHER.query("sprinkler", {"rain": "yes"})["on"] == 0


def test_rounded_rows_are_rescaled_with_a_note():
    network = DiscreteNetwork({"die": [0.17] * 6, "third": [0.33] * 3, "fine": [0.3333333] * 3})
    assert network.tables["die"] == pytest.approx(1 / 6, abs=1e-15)
    assert network.notes == ("Rounded probabilities were rescaled to sum to 1 in 'die', 'third'.",)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([[0.5, 0.5], [0.5, 0.49]], {}, "row of 'y' for x = 1 sums to 0.99"),
        ([[0.5, 0.5], [0, 0]], {}, "row of 'y' for x = 1 sums to 0,"),
        ([[1.2, -0.2], FAIR], {}, "row of 'y' for x = 0 holds a value that is not between"),
        ([FAIR, [np.nan, 1]], {}, "x = 1 holds a value"),
        ([FAIR, [1]], {}, "rows of equal length"),
        ([FAIR] * 3, {}, r"shape \(3, 2\), not \(2, 2\)"),
        (0.5, {}, r"shape \(\)"),
        ([FAIR] * 2, {"states": {"y": "abc"}}, "must be a list"),
        ([FAIR] * 2, {"states": {"y": ["a", "a"]}}, "state twice"),
        ([FAIR] * 2, {"states": {"why": ["a", "b"]}}, "no node 'why' in the model, but states"),
        ([FAIR] * 2, {"parents": {"y": ["xx"]}}, "parent of 'y'. Did you mean 'x'"),
        ([FAIR] * 4, {"parents": {"y": ["x", "x"]}}, "parent twice"),
        ([FAIR] * 2, {"parents": {"y": ["x"], "x": ["y"]}}, "cycle: x -> y -> x"),
        ({0: FAIR}, {}, "row of 'y' for x = 1 is missing"),
        ({0: FAIR, 2: FAIR}, {}, "no state '2' in node 'x'"),
        ({0: FAIR, 1: "a"}, {}, "mixed kinds"),
        (lambda x: 1 / (1 - x), {}, "x = 1 could not be computed.*ZeroDivisionError"),
        (lambda x: None, {}, "must be words or numbers"),
        (lambda x: "c", {"states": {"y": ["a", "b"]}}, "no state 'c'"),
        ([FAIR] * 2, {"memory_limit": "1 GB"}, "number of bytes"),
    ],
)
def test_mistakes_are_named(y, options, message):
    with pytest.raises(InputError, match=message):
        DiscreteNetwork({"x": FAIR, "y": y}, **({"parents": {"y": ["x"]}} | options))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: WEATHER.query("wet", {"rain": "yes", "sprinkler": "on"}), "probability 0"),
        (lambda: WEATHER.query([]), "at least one node"),
        (lambda: WEATHER.do({"rain": "maybe"}), "no state 'maybe' in node 'rain'"),
        (lambda: WEATHER.cut([("wet", "rain")]), "no arrow wet -> rain"),
        (lambda: WEATHER.sample(2.5), "whole number"),
    ],
)
def test_impossible_requests_are_refused(ask, message):
    with pytest.raises(InputError, match=message):
        ask()


def test_oversized_table_is_refused_before_its_function_runs():
    calls, roots = [], {f"x{i}": FAIR for i in range(25)}
    with pytest.raises(InputError, match=r"'y' needs 67,108,864 .* limit of 10,000,000"):
        DiscreteNetwork(roots | {"y": lambda *x: calls.append(x)}, parents={"y": list(roots)})
    assert calls == []


@given(st.integers(0, 2**32 - 1))
def test_contraction_matches_einsum(seed):
    rng = np.random.default_rng(seed)
    sizes = dict(zip("abcdefg", rng.integers(1, 4, 7), strict=True))
    scopes = ["".join(rng.permutation(list(sizes))[: rng.integers(1, 4)]) for _ in range(6)]
    tables = [rng.random([sizes[name] for name in scope]) for scope in scopes]
    kept = "".join(rng.permutation(sorted(set("".join(scopes))))[: rng.integers(3)])
    found = contract(list(zip(map(tuple, scopes), tables, strict=True)), kept, 2**20)
    assert found == pytest.approx(np.einsum(f"{','.join(scopes)}->{kept}", *tables))


def test_contraction_refuses_a_result_past_the_limit():
    pairs = [((a, b), np.ones((2, 2))) for a in "abcdef" for b in "abcdef" if a < b]
    assert contract(pairs, "", 32 * 2**6) == 2**6
    assert contract(pairs, "abcdef", 32 * 2**6).shape == (2,) * 6
    with pytest.raises(TooDense):
        contract(pairs, "abcdef", 32 * 2**6 - 1)


def test_contraction_refuses_small_tables_that_are_slow_to_multiply():
    square = np.ones((1000, 1000))
    with pytest.raises(TooDense):
        contract([(("a", "b"), square), (("b", "c"), square)], "ac", 64 * square.size)


def test_dense_network_is_refused_before_its_plan_is_finished(monkeypatch):
    rng = np.random.default_rng(0)
    parents = {str(i): list(map(str, rng.permutation(i)[:5])) for i in range(500)}
    tables = {node: np.full([2] * (len(causes) + 1), 0.5) for node, causes in parents.items()}
    monkeypatch.setattr("opt_einsum.contract_path", lambda *_, **__: pytest.fail("planned in full"))
    with pytest.raises(InputError, match="'499' needs more than the memory limit"):
        DiscreteNetwork(tables, parents=parents).query("499")
