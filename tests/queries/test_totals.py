import json
import math

import pytest

import causalgauge as cg
from causalgauge.queries.cuts import Cuts
from causalgauge.queries.strength import mark_significant
from causalgauge.results.arrow import Arrow


class Listed(Cuts):
    """A fork from x whose arrows have the strengths given."""

    def __init__(self, **costs):
        self.costs = costs
        self.model = cg.CausalModel({"x": ()} | dict.fromkeys(costs, ("x",)), {})

    def cut_costs(self, target, cuts, rng):
        return [self.costs[target] for _ in cuts]


def test_strengths_add_over_targets_and_their_errors_add_in_quadrature():
    model = Listed(y=cg.Strength(1.0, 0.7, 1.5), z=cg.Strength(2.0, 1.6, 3.2))
    total = cg.strength(model, [("x", "y"), (" X", "z")])
    assert (total.bits, total.low, total.high) == pytest.approx((3.0, 2.5, 4.3))
    model.independent_errors = False
    total = cg.strength(model, [("x", "y"), ("x", "z")])
    assert (total.low, total.high) == pytest.approx((2.3, 4.7))


def test_cutting_nothing_costs_nothing():
    assert cg.strength(Listed(), []).bits == 0


def test_infinite_strength_stays_strict_json():
    result = cg.strengths(Listed(y=cg.Strength.exact(math.inf))).to_dict()
    assert json.loads(json.dumps(result, allow_nan=False))["arrows"][0]["bits"] == "Infinity"


@pytest.mark.parametrize(
    ("arrows", "message"),
    [([("y", "x")], "no arrow y -> x"), ([("x", "yy")], "Did you mean 'y'"), (("x", "y"), "pairs")],
)
def test_arrow_that_the_model_lacks_is_named(arrows, message):
    with pytest.raises(cg.InputError, match=message):
        cg.strength(Listed(y=cg.Strength.exact(1)), arrows)


@pytest.mark.parametrize(
    ("tests", "expected"), [(0, [False, True, True, False]), (40, [False, True, False, False])]
)
def test_holm_counts_the_candidates_that_a_search_passed_over(tests, expected):
    # Among four, the bars are 0.0125, 0.0167, 0.025 and 0.05, and the first miss ends the run.
    arrows = [Arrow("x", "y", p_value=p) for p in (0.04, 0.001, 0.015, 0.03)]
    assert [arrow.significant for arrow in mark_significant(arrows, tests)] == expected
