"""The examples of Janzing et al. (2013), against values found by brute force."""

import json
import math

import pandas as pd
import pytest

from causalgauge import DiscreteNetwork, LinearGaussian, read_model, strength, strengths


def bits(model, arrows):
    """Return the strength of arrows written as "x>y z>y"."""
    return strength(model, [arrow.split(">") for arrow in arrows.split()]).bits


def close(expected):
    return pytest.approx(expected, abs=1e-6)


def flipped(chance):
    return [[1 - chance, chance], [chance, 1 - chance]]


@pytest.mark.parametrize(
    ("a", "single", "two_targets", "one_target", "every"),
    [
        (0.5, 1.0, 2.0, 1.0, 2.0),
        (0.25, 0.811278, 1.622556, 0.678072, 1.489350),
        (0.1, 0.468996, 0.937991, 0.286304, 0.755300),
    ],
)
def test_examples_3_and_5_xor_of_a_copy(a, single, two_targets, one_target, every):
    model = DiscreteNetwork({"z": [a, 1 - a], "x": lambda z: z, "y": lambda x, z: x ^ z})
    assert [arrow.bits for arrow in strengths(model).arrows] == close([single] * 3)
    assert bits(model, "z>x x>y") == close(two_targets)
    assert bits(model, "x>y z>y") == close(one_target)
    assert bits(model, "z>x x>y z>y") == close(every)


def test_example_1_vaccine():
    model = DiscreteNetwork(
        {
            "z": [0.7, 0.3],
            "x": [[0.8, 0.2], [0.2, 0.8]],
            "y": [[[0.7, 0.3], [0.5, 0.5]], [[0.95, 0.05], [0.6, 0.4]]],
        },
        parents={"x": ["z"], "y": ["x", "z"]},
    )
    found = [bits(model, cut) for cut in ("z>x", "x>y", "z>y", "x>y z>y")]
    assert found == close([0.236114, 0.043198, 0.081239, 0.057119])
    assert {(a.cause, a.effect): a.sign for a in strengths(model).arrows} == {
        ("z", "x"): 1,
        ("x", "y"): -1,
        ("z", "y"): 1,
    }


@pytest.mark.parametrize(
    ("p", "by_count", "encoding", "every"),
    [
        (0.5, [0, 0.415037, 1], 3, 4),
        (0.5, [0, 0, 0.192645, 0.540568, 1], 5, 6),
        (0.25, [0, 0.367993, 0.853352], 2.433834, 3.287187),
    ],
)
def test_example_4_repetition_code(p, by_count, encoding, every):
    wires = [f"b{j}" for j in range(len(by_count))]
    model = DiscreteNetwork(
        {"e": [1 - p, p], "d": lambda *b: int(2 * sum(b) > len(b))}
        | dict.fromkeys(wires, lambda e: e),
        parents={"d": wires},
    )
    sent, received = [f"e>{b}" for b in wires], [f"{b}>d" for b in wires]
    assert [bits(model, " ".join(received[: k + 1])) for k in range(len(wires))] == close(by_count)
    assert bits(model, " ".join(sent)) == close(encoding)
    assert bits(model, " ".join(sent + received)) == close(every)


@pytest.mark.parametrize("n", [1, 2, 3, 5])
def test_example_6_broadcast(n):
    model = DiscreteNetwork({"x": [0.5, 0.5]} | {f"y{j}": lambda x: x for j in range(n)})
    assert bits(model, " ".join(f"x>y{j}" for j in range(n))) == close(n)


def test_remark_1_chain():
    model = DiscreteNetwork({"x": [0.5, 0.5], "y": lambda x: x, "z": lambda y: y})
    assert bits(model, "x>y y>z") == close(2)


@pytest.mark.parametrize(
    ("error", "expected", "transfer_entropy"),
    [
        (0, 1, 0),
        (0.001, 0.988592, 0.009388),
        (0.01, 0.919207, 0.059523),
        (0.1, 0.531004, 0.211081),
        (0.25, 0.188722, 0.143156),
        (0.5, 0, 0),
    ],
)
def test_example_7_series_that_copy_each_other(error, expected, transfer_entropy):
    parents = {f"{a}{t}": [f"{b}{t - 1}"] for a, b in ("xy", "yx") for t in range(1, 6)}
    tables = dict.fromkeys(parents, flipped(error)) | {"x0": [0.5, 0.5], "y0": [0.5, 0.5]}
    model = DiscreteNetwork(tables, parents=parents)

    def entropy(nodes):
        return -sum(p * math.log2(p) for p in model.query(nodes) if p > 0)

    past = [f"y{t}" for t in range(5)]
    with_source = entropy(["y5", "x4", *past]) - entropy(["x4", *past])
    assert bits(model, "x4>y5") == close(expected)
    assert entropy(["y5", *past]) - entropy(past) - with_source == close(transfer_entropy)


@pytest.mark.parametrize(("error", "both", "each"), [(0, 0, 0.207519), (0.001, 0.001, 0.207726)])
def test_heredity_fails_without_positive_parents(error, both, each):
    model = DiscreteNetwork(
        {"z": [0.5, 0.5], "x": flipped(error), "y": [[[0.5, 0.5], [0, 1]], [[1, 0], [0.5, 0.5]]]},
        parents={"x": ["z"], "y": ["x", "z"]},
    )
    assert [bits(model, cut) for cut in ("x>y z>y", "x>y", "z>y")] == close([both, each, each])


TRIANGLE = LinearGaussian({("0", "1"): 0.8, ("0", "2"): 1, ("1", "2"): -0.5})
EXAMPLE_8 = LinearGaussian(
    {("0", "3"): 1, ("1", "3"): 2, ("2", "3"): -0.5}, noise={"0": 1, "1": 0.5, "2": 4, "3": 2}
)


@pytest.mark.parametrize(
    ("model", "cut", "expected"),
    [
        (LinearGaussian({("0", "1"): 0.5}), "0>1", 0.160964),
        (LinearGaussian({("0", "1"): 1}), "0>1", 0.5),
        (LinearGaussian({("0", "1"): 2}), "0>1", 1.160964),
        # The printed equation 26 shares one copy of the source, and gives 0.792481.
        (LinearGaussian({("0", "1"): 1, ("0", "2"): 1}), "0>1 0>2", 1),
        (TRIANGLE, "0>1", 0.356848),
        (TRIANGLE, "0>2", 0.5),
        (TRIANGLE, "1>2", 0.247848),
        (TRIANGLE, "0>2 1>2", 0.395065),
        (TRIANGLE, "0>1 0>2", 0.856848),
        (TRIANGLE, "0>1 0>2 1>2", 0.751913),
        (EXAMPLE_8, "0>3", 0.292481),
        (EXAMPLE_8, "0>3 1>3", 0.660964),
        (EXAMPLE_8, "0>3 1>3 2>3", 0.792481),
    ],
)
def test_section_6_linear_equations(model, cut, expected):
    assert bits(model, cut) == close(expected)


@pytest.mark.parametrize("m", range(1, 11))
def test_section_7_2_is_exactly_m_bits(m):
    model = LinearGaussian({("x", "y"): math.sqrt(1 - 4.0**-m)}, noise={"y": 4.0**-m})
    assert bits(model, "x>y") == close(m)


def test_deterministic_continuous_arrow_is_infinite_in_strict_json():
    result = strengths(LinearGaussian({("x", "y"): -2, ("z", "y"): 0}, noise={"y": 0}))
    assert [(a.bits, a.sign) for a in result.arrows] == [(math.inf, -1), (0, None)]
    content = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert content["arrows"][0]["bits"] == "Infinity"
    assert "without noise" in content["notes"][0]


def test_source_that_cancels_to_a_constant_has_no_strength():
    arrows = {("a", "b"): 0.1, ("b", "x"): 3, ("a", "x"): -0.3, ("x", "y"): 1}
    assert bits(LinearGaussian(arrows, noise={"b": 0, "x": 0, "y": 0}), "x>y") == 0


@pytest.mark.parametrize(
    "file",
    ["bif/asia.bif", "bif/child.bif", "bif/alarm.bif", "other/alarm.net", "gaussian/ecoli70.json"],
)
def test_public_networks_match_their_reference(public, file):
    path = public / "data/networks" / file
    expected = pd.read_csv(public / f"reference/{path.stem}-strengths.csv")
    found = {(a.cause, a.effect): a.bits for a in strengths(read_model(path)).arrows}
    assert found == close({(cause, effect): b for cause, effect, b in expected.to_numpy()})
