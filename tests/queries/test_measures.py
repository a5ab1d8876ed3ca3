"""The rival measures, against brute-force values and Gaussian identities."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalgauge import (
    DiscreteNetwork,
    InputError,
    LinearGaussian,
    StructuralModel,
    compare_measures,
    fit,
)
from tests.queries import brute_force as brute

SINGLE = (
    "causal_strength",
    "average_causal_effect",
    "anova_fraction",
    "mutual_information",
    "conditional_mutual_information",
    "information_flow",
    "information_flow_do",
    "source_exclusion",
    "observed_influence",
)
BOTH = ("causal_strength", "source_exclusion", "observed_influence")
H10, H25 = 0.468996, 0.811278


def xor(first, a, error):
    """Figure 2 of the paper: one of x and z is a noisy copy of the `first`."""
    second = "x" if first == "z" else "z"
    return DiscreteNetwork(
        {
            first: [a, 1 - a],
            second: [[1 - error, error], [error, 1 - error]],
            "y": lambda x, z: x ^ z,
        },
        parents={second: [first]},
    )


def values(comparison, names):
    return [comparison[name].value for name in names]


@pytest.mark.parametrize(
    ("model", "single", "both"),
    [
        (xor("z", 0.5, 0), [1, 0, None, 0, 0, 0, 0, 1, 0], [1, 0, 0]),
        (xor("z", 0.5, 0.1), [1, 0, 0, 0, H10, 0, H10, 1, H10], [1, H10, H10]),
        (xor("z", 0.5, 0.25), [1, 0, 0, 0, H25, 0, H25, 1, H25], [1, H25, H25]),
        (xor("z", 0.5, 0.5), [1, 0, 0, 0, 1, 0, 1, 1, 1], [1, 1, 1]),
        (xor("z", 0.25, 0), [H25, -0.5, None, 0, 0, 0.143156, 0, H25, 0], [0.678072, 0, 0]),
        (
            xor("z", 0.25, 0.1),
            [0.881291, -0.5, 0.107143, 0.070013, H10, 0.159672, H10, 0.881291, H10],
            [0.795462, H10, H10],
        ),
        (xor("x", 0.5, 0), [1, 0, None, 0, 0, 0, 1, 1, 0], [1, 0, 0]),
        (xor("x", 0.5, 0.1), [1, 0, 0, 0, H10, 0, 1, 1, H10], [1, H10, H10]),
        (
            xor("x", 0.25, 0.1),
            [H25, 0, 0, 0, 0.398983, 0, H25, H25, 0.398983],
            [0.795462, H10, H10],
        ),
        (
            DiscreteNetwork({"x": [0.5, 0.5], "z": [0.5, 0.5], "y": lambda x, z: x ^ z}),
            [1, 0, 0, 0, 1, 0, 1, 1, 1],
            [1, 1, 1],
        ),
    ],
)
def test_section_3_rivals_on_xor(model, single, both):
    assert values(compare_measures(model, [("x", "y")]), SINGLE) == pytest.approx(single, abs=1e-6)
    together = compare_measures(model, [("x", "y"), ("z", "y")])
    assert values(together, BOTH) == pytest.approx(both, abs=1e-6)


def test_vaccine_in_words_whatever_the_order_of_states():
    risk = {("no", "young"): 0.3, ("no", "old"): 0.5, ("yes", "young"): 0.05, ("yes", "old"): 0.4}
    model = DiscreteNetwork(
        {
            "age": {"young": 0.7, "old": 0.3},
            "shot": {"young": {"yes": 0.2, "no": 0.8}, "old": {"yes": 0.8, "no": 0.2}},
            "ill": lambda shot, age: {"no": 1 - risk[shot, age], "yes": risk[shot, age]},
        },
        parents={"shot": ["age"]},
    )
    found = compare_measures(model, [("shot", "ill")])
    names = ("conditional_mutual_information", "remainder", "average_causal_effect")
    assert values(found, names) == pytest.approx([0.035684, 0.007514, -0.205], abs=1e-6)
    assert "P(ill = yes) when shot is set to yes in place of no" in found.notes[0]


def test_appendix_a4_repertoire_less_variability():
    noisy = DiscreteNetwork(
        {"x": [0.5, 0.5], "z": [0.5, 0.5], "y": lambda x, z: {x ^ z: 0.9, 1 - (x ^ z): 0.1}}
    )
    found = compare_measures(noisy, [("x", "y")])
    names = ("repertoire", "remaining_variability", "causal_strength")
    assert values(found, names) == pytest.approx([1, H10, 1 - H10], abs=1e-6)


@given(st.integers(0, 2**32 - 1))
def test_information_flows_match_interventions_one_state_at_a_time(seed):
    network = brute.random_network(seed, nodes=4, density=1)
    names, cut = list(network.parents), [("v1", "v3")]

    def flow(model):
        inputs = brute.marginal(model, brute.joint(model), ["v1"]).ravel()
        parameter = [brute.joint(model.do({"v1": x})).sum((0, 1, 2)) for x in range(len(inputs))]
        return brute.divergence(inputs[:, None] * parameter, np.outer(inputs, inputs @ parameter))

    others = brute.joint(network).sum((names.index("v1"), names.index("v3")))
    fixed = sum(p * flow(network.do({"v0": a, "v2": b})) for (a, b), p in np.ndenumerate(others))
    found = compare_measures(network, cut)
    assert values(found, ("information_flow", "information_flow_do")) == pytest.approx(
        [flow(network), fixed], abs=1e-9
    )
    assert found["mutual_information"].value == pytest.approx(
        brute.information(network, ["v1"], "v3"), abs=1e-9
    )


@given(st.integers(0, 2**32 - 1))
def test_gaussian_rivals_match_conditional_variances(seed):
    model = brute.random_gaussian(seed)
    x, *z = model.parents["v4"][::-1]

    def variance(model, given=(), node="v4"):
        return model.query(node, dict.fromkeys(given, 0.0)).covariance.iloc[0, 0]

    def half_log(a, b):
        return math.log2(a / b) / 2

    effect = np.diff([model.do({x: value}).query("v4").mean["v4"] for value in (0, 1)])[0]
    left, fixed = variance(model.do({x: 0})), model.do(dict.fromkeys(z, 0))
    found = compare_measures(model, [(x, "v4")])
    information = half_log(variance(model, z), model.noise["v4"])
    expected = {
        "average_causal_effect": effect,
        "anova_fraction": 1 - variance(model, [x]) / variance(model),
        "mutual_information": half_log(variance(model), variance(model, [x])),
        "conditional_mutual_information": information,
        "information_flow": half_log(left + effect**2 * variance(model, node=x), left),
        "information_flow_do": half_log(variance(fixed), model.noise["v4"]),
        "source_exclusion": found["causal_strength"].value,
        "remainder": found["causal_strength"].value - information,
        "repertoire": found["remaining_variability"].value + information,
    }
    assert values(found, expected) == pytest.approx(list(expected.values()), abs=1e-8)


def test_gaussian_copy_hides_from_conditional_information():
    model = LinearGaussian({("z", "x"): 0.3, ("x", "y"): 1 / 0.3, ("z", "y"): -1}, noise={"x": 0})
    found = compare_measures(model, [("x", "y")])
    names = ("causal_strength", "conditional_mutual_information", "remainder")
    assert values(found, names) == pytest.approx([0.5, 0, 0.5])
    assert compare_measures(model, [("x", "y"), ("z", "y")])["source_exclusion"].value == 0


def test_deterministic_gaussian_gives_strict_json():
    found = compare_measures(LinearGaussian({("x", "y"): 1}, noise={"y": 0}), [("x", "y")])
    content = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    by_name = {measure["name"]: measure["value"] for measure in content["measures"]}
    assert content["format"] == 1
    assert content["arrows"] == [{"cause": "x", "effect": "y"}]
    assert (by_name["mutual_information"], by_name["remainder"]) == ("Infinity", 0)
    assert (by_name["remaining_variability"], by_name["anova_fraction"]) == ("-Infinity", 1)


def test_each_measure_has_a_value_or_a_reason():
    colours = DiscreteNetwork({"x": [0.2, 0.3, 0.5], "y": lambda x: "rgb"[x], "z": lambda x: x})
    one, two = (compare_measures(colours, [("x", y) for y in cut]) for cut in ("y", "yz"))
    assert "two states" in one["average_causal_effect"].reason
    assert "not numbers" in one["anova_fraction"].reason
    assert "one effect" in two["mutual_information"].reason
    assert two["observed_influence"].value == pytest.approx(2 * one["observed_influence"].value)
    assert all((m.value is None) != (m.reason is None) for m in one.measures + two.measures)
    assert one.to_frame()["value"].isna().sum() == 2
    assert "It needs a cause with two states." in repr(one)


def test_names_stay_text_in_a_notebook():
    model = LinearGaussian({("<script>", "y"): 1})
    page = compare_measures(model, [("<script>", "y")])._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_needs_an_arrow_of_the_model():
    with pytest.raises(InputError, match="no arrows to compare"):
        compare_measures(xor("z", 0.5, 0), [])
    with pytest.raises(InputError, match="no arrow y -> x"):
        compare_measures(xor("z", 0.5, 0), [("y", "x")])


def assert_estimates(found, exact, fewest, within):
    estimated = [measure for measure in found.measures if measure.value is not None]
    assert len(estimated) >= fewest
    for measure in estimated:
        assert measure.value == pytest.approx(exact[measure.name].value, abs=within), measure.name


def test_fitted_model_estimates_the_measures_that_rows_can_give():
    model = LinearGaussian({("z", "x"): 1.5, ("x", "y"): 1, ("z", "y"): -0.5})
    found = compare_measures(fit(model.sample(5000), list(model.coefficients)), [("x", "y")])
    # Three standard errors.
    assert_estimates(found, compare_measures(model, [("x", "y")]), fewest=7, within=0.06)
    assert "written or fitted" in found["information_flow"].reason


def test_structural_model_estimates_the_interventions_too():
    model = StructuralModel(
        {"x": lambda z, rng: z ^ (rng.random(len(z)) < 0.1), "y": lambda x, z: x ^ z},
        {"z": lambda rng, n: rng.random(n) < 0.75},
    )
    exact = compare_measures(xor("z", 0.25, 0.1), [("x", "y")])
    assert_estimates(compare_measures(model, [("x", "y")]), exact, fewest=10, within=0.03)
