"""Readings of one hidden quantity become one node, and nothing else does."""

import math

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.discovery.traits.factor import Factor
from causalgauge.discovery.traits.nodes import with_traits
from causalgauge.read.table import as_table

LOADINGS = np.array([0.8, 0.7, -0.7, 0.6, 0.75])
ITEMS = ["qa", "qb", "qc", "qd", "qe"]


def readings(rng, trait, loadings=LOADINGS):
    return [own * trait + math.sqrt(1 - own**2) * rng.normal(size=len(trait)) for own in loadings]


def answers(values):
    return 1 + np.digitize(values / values.std(), [-1.2, -0.4, 0.4, 1.2])


def survey(rows=600, ordinal=True):
    """u -> trait -> w <- v, and five answers that read the trait, one of them in reverse."""
    rng = np.random.default_rng(0)
    u, v, a, b = rng.normal(size=(4, rows))
    trait = (u + a) / math.sqrt(2)
    items = readings(rng, trait) if not ordinal else map(answers, readings(rng, trait))
    return pd.DataFrame(
        {"u": u, "v": v, "w": trait + v + b, **dict(zip(ITEMS, items, strict=True))}
    )


def found(data, **options):
    columns = (
        data if isinstance(data, dict | pd.DataFrame) else {f"c{k}": c for k, c in enumerate(data)}
    )
    hidden = with_traits(as_table(columns), cg.Knowledge(), **options).hidden
    return [(entry["kind"], entry["columns"]) for entry in hidden]


def links(result):
    return {frozenset((arrow.cause, arrow.effect)) for arrow in result.arrows}


def test_the_factor_model_recovers_exact_loadings():
    factor = Factor.of(np.outer(LOADINGS, LOADINGS) + np.diag(1 - LOADINGS**2))
    assert factor.loadings == pytest.approx(LOADINGS, abs=1e-3)
    assert factor.misfit == pytest.approx(0, abs=1e-6)
    unexplained = 1 - LOADINGS @ np.linalg.solve(factor.observed, LOADINGS)
    assert factor.reliability == pytest.approx(1 - unexplained, abs=1e-3)


def test_ordinal_and_reversed_items_become_one_node():
    result = cg.discover(survey())
    [trait] = [entry for entry in result.to_dict()["hidden"] if entry["kind"] == "trait"]
    assert trait["columns"] == ITEMS
    # Five steps keep about 96% of a correlation.
    assert trait["loadings"] == pytest.approx(0.96 * LOADINGS, abs=0.07)
    name = trait["name"]
    assert links(result) == {frozenset(pair) for pair in (("u", name), (name, "w"), ("v", "w"))}
    assert name in result.graph.latent
    assert (name, "qc") in result.graph.arrows


def test_measurement_error_neither_weakens_arrows_nor_adds_links():
    data = survey(4000, ordinal=False).drop(columns=["qa", "qe"])
    result = cg.analyze(data, knowledge={"traits": {"t": ["qb", "qc", "qd"]}})
    assert frozenset("uw") not in links(result)
    # Both arrows carry half a bit; the items' best mean would show 0.32 and 0.32.
    bits = {frozenset((a.cause, a.effect)): a.bits for a in result.arrows}
    assert (bits[frozenset("ut")], bits[frozenset("tw")]) == pytest.approx((0.5, 0.5), abs=0.07)


@pytest.mark.parametrize("suffix", ["dagitty", "dot", "graphml", "json"])
def test_a_written_graph_rebuilds_its_trait_without_its_other_effects(tmp_path, suffix):
    data = survey(200).drop(columns="v")
    first = cg.analyze(data, knowledge={"traits": {"t": ITEMS}, "tiers": [["u"], ["t"], ["w"]]})
    assert links(first) == {frozenset("ut"), frozenset("tw")}
    cg.write_report(first, tmp_path / f"graph.{suffix}")
    again = cg.analyze(data, graph=tmp_path / f"graph.{suffix}")
    assert again.hidden[0]["loadings"] == first.hidden[0]["loadings"]
    assert [a.bits for a in again.arrows] == pytest.approx([a.bits for a in first.arrows], abs=0.01)


def test_units_and_order_change_no_trait():
    data = survey(300, ordinal=False)
    data.iloc[:20, 4] = np.nan
    other = (data.sample(frac=1, random_state=0) * 1e6 + 5)[data.columns[::-1]]
    first, second = (with_traits(as_table(each), cg.Knowledge()).table for each in (data, other))
    name = first.names[-1]
    assert first[name].values[other.index] == pytest.approx(second[name].values, abs=1e-3)


def test_two_correlated_traits_stay_apart():
    rng = np.random.default_rng(0)
    shared, first, second = rng.normal(size=(3, 800))
    traits = (0.8 * shared + 0.6 * own for own in (first, second))
    items = [answers(item) for trait in traits for item in readings(rng, trait)]
    assert [columns for _, columns in found(items)] == [
        [f"c{k + 5 * t}" for k in range(5)] for t in (0, 1)
    ]


def chain(x, e):
    return list(np.cumsum([x[0], *e], axis=0))


def dense(x, e):
    return [x[0], b := x[0] + e[0], c := x[0] - 0.3 * b + e[1], 0.3 * x[0] + b + c + e[2]]


@pytest.mark.parametrize(
    "columns",
    [
        chain,
        dense,
        lambda x, e: [answers(column) for column in chain(x, e)],
        lambda x, e: [x[0], x[0] + e[0], 2 * x[0] + e[0] + e[1]],
        lambda x, e: [x[0], *(x[0] + e / 2)],
        lambda x, e: [x[0], *(np.abs(x[0]) + e / 2)],
        lambda x, e: [x[0], *(2 * np.sign(x[0]) + e / 2)],
        lambda x, e: [x[0], *(2 * np.tanh(3 * x[0]) + e / 2)],
        lambda x, e: [x[0], x[1], *(x[0] * x[1] + e)],
        lambda x, e: [*x, *(x.sum(axis=0) + 1.5 * e)],
        lambda x, e: [x[0] > 0, *(4 * (x[0] > 0) + e)],
        lambda x, e: [modes := 8 * (x[0] > 0) + x[1], *(modes + 2 * e)],
    ],
)
def test_measured_causes_make_no_hidden_one(columns):
    for seed in range(3):
        draws = np.random.default_rng(seed).normal(size=(11, 500))
        assert found(columns(draws[:6], draws[6:])) == []


def test_a_column_named_as_a_cause_is_not_swallowed():
    data = survey(ordinal=False).drop(columns=["v", "w"]).rename(columns={"u": "age"})
    assert found(data) == [("trait", ITEMS)]
    assert "age" in found(data, use_names=False)[0][1]
    assert found(data, use_names=False, keep=["age"]) == [("trait", ITEMS)]


def test_a_yes_or_no_treatment_is_not_swallowed():
    data = survey(ordinal=False).drop(columns=["v", "w"])
    assert found(data.assign(u=data["u"] > 0)) == [("trait", ITEMS)]


def test_a_size_that_drives_every_column_leaves_no_arrow():
    rng = np.random.default_rng(0)
    parts = np.exp(np.array(readings(rng, rng.normal(size=400), np.full(7, 0.9))) / 4)
    result = cg.analyze({f"c{k}": part for k, part in enumerate(parts)})
    assert [(entry["kind"], len(entry["columns"])) for entry in result.hidden] == [("factor", 7)]
    assert not result.arrows


def test_an_unlabelled_batch_is_a_cause_and_leaves_the_true_link():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(6, 450)) + 3 * rng.normal(size=(6, 3))[:, rng.integers(3, size=450)]
    values[1] += values[0]
    result = cg.analyze({f"c{k}": column for k, column in enumerate(values)})
    [batch] = [entry for entry in result.hidden if entry["kind"] == "batch"]
    assert batch["batches"] == 3
    assert {pair for pair in links(result) if batch["name"] not in pair} == {
        frozenset(("c0", "c1"))
    }
    assert batch["name"] not in {arrow.effect for arrow in result.arrows}


def test_a_trait_takes_its_items_tier():
    result = cg.discover(survey(), knowledge={"tiers": [["w"], ITEMS]})
    assert ("w", result.hidden[0]["name"]) in {(a.cause, a.effect) for a in result.arrows}


@pytest.mark.parametrize(
    ("traits", "complaint"),
    [
        ({"u": ITEMS}, "has a column's name"),
        ({"s": ITEMS[:3], "t": ITEMS[2:]}, "'qc' is listed twice"),
        ({"t": ["qa", "kind"]}, "'kind' is a category"),
        ({"t": []}, "no columns"),
        ({"t": ["qa", "qz"]}, "qz"),
    ],
)
def test_bad_traits_are_refused(traits, complaint):
    data = survey(90).assign(kind=list("abc") * 30)
    with pytest.raises(cg.InputError, match=complaint):
        cg.discover(data, knowledge={"traits": traits}, lags=0)


def test_the_big_five_are_found(public):
    hidden = found(pd.read_csv(public / "data/tables/bfi.csv"))
    assert [columns for _, columns in hidden] == [[f"{t}{k}" for k in range(1, 6)] for t in "ACENO"]


def test_a_supplied_graph_may_name_a_given_trait():
    graph = cg.Graph([("u", "t"), ("t", "w")]).with_traits({"t": ITEMS})
    result = cg.analyze(survey(200), graph=graph)
    assert result.hidden[0]["columns"] == ITEMS
    assert links(result) == {frozenset("ut"), frozenset("tw")}


def test_the_order_of_a_traits_columns_changes_no_probability():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=400)
    items = dict(zip(ITEMS, map(answers, readings(rng, trait)), strict=True))
    data = pd.DataFrame(items).assign(w=np.round(np.exp(0.4 * trait + rng.normal(size=400) / 2), 1))
    found = [cg.discover(own).arrows for own in (data, data.iloc[:, ::-1])]
    assert len(found[0]) == 1
    assert found[0][0].probability == found[1][0].probability
