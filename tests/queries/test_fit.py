"""`fit` as users call it: invariances, awkward tables, refusals and pictures."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causalgauge as cg
from causalgauge.mechanisms.full import solver
from causalgauge.queries.cuttable import cuts_of
from causalgauge.queries.estimated.estimator import Estimator
from causalgauge.results.arrow import Arrow
from tests.mechanisms.samples import column

GRAPH = [("x", "y"), ("z", "y")]


def table(rows=300, seed=0):
    x, z, noise = np.random.default_rng(seed).normal(size=(3, rows))
    return pd.DataFrame({"x": x, "z": z, "y": np.exp(np.sin(2 * x) + z + noise / 2)})


def arrows(data, graph=GRAPH, **options):
    result = cg.strengths(cg.fit(data, graph, **options))
    return {(arrow.cause, arrow.effect): arrow for arrow in result.arrows}


def numbers(data, graph=GRAPH):
    found = arrows(data, graph)
    return [value for pair in GRAPH for value in (found[pair].bits, found[pair].high)]


@settings(max_examples=6)
@given(st.sampled_from("xzy"), st.sampled_from([1e-9, 3.0, 1e9]), st.integers(0, 1000))
def test_units_and_the_order_of_rows_columns_and_arrows_change_nothing(name, unit, seed):
    data = table()
    moved = data.assign(**{name: (data[name] + seed) * unit}).sample(frac=1, random_state=seed)
    assert numbers(moved[["y", "z", "x"]], GRAPH[::-1]) == pytest.approx(numbers(data), abs=1e-5)


@pytest.mark.parametrize("warp", [np.cbrt, np.arctan, lambda v: -(v**3), lambda v: v + v**5])
@pytest.mark.parametrize("name", ["x", "y"])
def test_a_monotone_transformation_moves_a_strength_less_than_its_error(name, warp):
    data = table(1000)
    before, after = (arrows(d)["x", "y"] for d in (data, data.assign(**{name: warp(data[name])})))
    assert abs(after.bits - before.bits) < (before.high - before.low) / 3


def test_an_arrow_is_as_strong_alone_as_in_the_table_of_all():
    model = cg.fit(table(), GRAPH)
    alone, row = cg.strength(model, [("z", "y")]), arrows(table())["z", "y"]
    assert (alone.bits, alone.low, alone.high) == (row.bits, row.low, row.high)
    assert cg.strength(pickle.loads(pickle.dumps(model)), [("z", "y")]) == alone


def test_each_target_uses_the_rows_that_are_complete_for_it():
    data = table()
    data.loc[:49, "y"] = np.nan
    found = arrows(data, [*GRAPH, ("x", "z")])
    assert (found["x", "y"].rows, found["x", "z"].rows) == (250, 300)


def test_too_few_complete_rows_are_refused_by_name():
    data = table(40)
    data.loc[:19, "x"] = data.loc[17:34, "z"] = np.nan
    with pytest.raises(cg.InputError, match="Only 5 rows have a value in 'y'"):
        arrows(data)


def test_a_parent_that_is_constant_on_the_complete_rows_has_no_strength_to_see():
    data = table().assign(z=lambda d: d.x > 1)
    data.loc[data.z, "y"] = np.nan
    result = cg.strengths(cg.fit(data, GRAPH))
    strong, constant = result.arrows
    assert strong.significant
    assert (constant.cause, constant.bits, constant.pinned_down) == ("z", 0, False)
    assert any("'z' never changes" in note for note in result.notes)


def test_a_total_has_large_finite_strengths_and_a_note_and_spares_other_parents():
    data = table().assign(w=lambda d: d.y, y=lambda d: d.x + d.z)
    model = cg.fit(data, [*GRAPH, ("w", "y")])
    part, other = (cg.strength(model, [(name, "y")]) for name in "xw")
    assert 15 < part.bits < 25
    assert not part.pinned_down
    assert "without noise" in part.notes[0]
    assert other.bits < 0.01
    assert other.p_value > 0.05


@pytest.mark.parametrize("levels", [6, 100])
def test_a_sum_of_whole_numbers_carries_the_entropy_of_each(levels):
    x, z = np.random.default_rng(0).integers(levels, size=(2, 2000))
    found = arrows({"x": x, "z": z, "y": x + z})["x", "y"]
    assert found.bits == pytest.approx(np.log2(levels), abs=0.03)
    assert (found.sign, found.significant, found.pinned_down) == (1, True, True)


def test_values_that_people_round_to_keep_the_strength():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 2000))
    hours = np.where(
        rng.random(2000) < 0.6, 5 * np.round(2 * (x + noise)), np.round(10 * (x + noise))
    )
    assert arrows({"x": x, "y": hours}, GRAPH[:1])["x", "y"].bits == pytest.approx(0.5, abs=0.06)


def test_many_parents_in_few_rows_give_a_simpler_model_and_say_so():
    values = np.random.default_rng(0).normal(size=(13, 20))
    data = {f"x{k}": values[k] for k in range(12)} | {"y": 4 * values[0] + values[12]}
    result = cg.strengths(cg.fit(data, [(f"x{k}", "y") for k in range(12)]))
    assert result.arrows[0].cause == "x0"
    assert not any(arrow.pinned_down for arrow in result.arrows)
    assert any("12 parents and only 20 complete rows" in note for note in result.notes)


SHAPES = [
    lambda v: ("continuous", np.exp(3 * v)),
    lambda v: ("continuous", np.clip(v, -0.5, 0.5)),
    lambda v: ("continuous", np.where(v > 1.5, 1e8, v)),
    lambda v: ("continuous", np.where(abs(v) < 1, 0, v)),
    lambda v: ("count", np.round(np.exp(v))),
    lambda v: ("ordinal", np.round(v)),
    lambda v: ("category", v > 1),
    lambda v: ("category", np.round(4 * v) % 11),
]


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(SHAPES), min_size=2, max_size=4),
    st.sampled_from([10, 30, 120]),
    st.sampled_from([0.0, 1.0]),
)
def test_any_mixture_of_columns_gives_ordered_finite_numbers(shapes, rows, noise):
    values = np.random.default_rng(rows).normal(size=(len(shapes), rows))
    values[0] = noise * values[0] + values[1:].mean(axis=0)
    target, *parents = (column(f"v{k}", *shape(values[k])[::-1]) for k, shape in enumerate(shapes))
    cuts = [("v1",), tuple(parent.name for parent in parents)]
    for found in Estimator.fitted(target, parents).strengths(cuts, np.random.default_rng(0)):
        assert 0 <= found.low <= found.bits <= found.high < 100
        assert 0 <= found.p_value <= 1


def test_a_sample_of_the_rows_is_named_and_sets_the_interval(monkeypatch):
    whole = cg.strength(cg.fit(table(4000), GRAPH), [("x", "y")])
    monkeypatch.setattr(solver, "MOST_ROWS", 1000)
    part = cg.strength(cg.fit(table(4000), GRAPH), [("x", "y")])
    assert (whole.notes, part.rows) == ((), 1000)
    assert "a sample of 1,000 of the rows" in part.notes[0]
    assert (part.high - part.low) / (whole.high - whole.low) == pytest.approx(2, rel=0.2)


def test_a_discovery_is_taken_in_its_likelier_order_and_passes_on_its_tests():
    found = cg.Discovery((Arrow("x", "y", directed=True), Arrow("z", "y", directed=False)), tests=3)
    model = cg.fit(table(), found)
    assert (model.parents["y"], model.tests) == (("x", "z"), 3)
    assert any("likelier order: 'z -> y'" in note for note in model.notes)
    assert any("same data" in note for note in model.notes)
    chosen_among_very_many = cg.strengths(cg.fit(table(40), replace(found, tests=10**30)))
    assert not any(arrow.significant for arrow in chosen_among_very_many.arrows)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        ([("x", "yy")], {}, "no column 'yy'"),
        ([("x", "y"), ("y", "x")], {}, "cycle"),
        (cg.Graph(undirected=(("x", "y"),)), {}, "needs a direction"),
        ([("same", "y")], {}, "'same'.* set aside"),
        (GRAPH, {"method": "splines"}, "method must be one of"),
    ],
)
def test_bad_requests_are_refused(graph, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.fit(table().assign(same=1.0), graph, **options)


def test_partial_dependence_shows_the_mechanism_and_the_rows_without_it():
    x, noise = np.random.default_rng(0).normal(size=(2, 3000))
    data = {"x": x, "y": 10 + 2 * x + noise, "kind": np.where(x + noise > 0, "b", "a")}
    model = cg.fit(data, [("x", "y"), ("x", "kind")])
    line = cuts_of(model).partial_dependence("x", "y")
    inside = abs(line.grid) < 1.5
    expected = 10 + 2 * line.grid[:, None] + [-1.28, 0, 1.28]
    assert line.curve[inside] == pytest.approx(expected[inside], abs=0.25)
    assert abs(np.corrcoef(line.cause.values, line.after_cut)[0, 1]) < 0.1
    assert line.after_cut.std() == pytest.approx(line.effect.values.std(), rel=0.1)
    shares = cuts_of(model).partial_dependence("x", "kind").curve
    assert shares.sum(axis=1) == pytest.approx(1)
    assert shares[0, 1] < 0.1 < 0.9 < shares[-1, 1]


def test_penguins_give_sensible_strengths(public):
    graph = [("species", "body_mass_g"), ("sex", "body_mass_g"), ("species", "sex")]
    species, sex, none = arrows(public / "data/tables/penguins.csv", graph).values()
    assert (species.cause, sex.cause, sex.sign) == ("species", "sex", 1)
    assert 0.3 < sex.low < sex.high < species.low < species.high < np.log2(3)
    assert not none.significant
