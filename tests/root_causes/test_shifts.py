"""Many rows against the usual ones, and the outcome's usual variance."""

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from benchmarks.root_causes.public import supply_chain
from causalgauge.queries.explanations.intrinsic import intrinsic_influence
from causalgauge.results.arrow import Arrow
from tests.root_causes.systems import ARROWS, TOTAL_EFFECTS, channels, linear, parts

SPENDING = [("channel", "spend"), ("price", "spend"), ("spend", "returns")]


@pytest.fixture(scope="module")
def spending():
    return cg.fit(channels(1500, 0), SPENDING)


def test_parts_of_a_shift_agree_with_the_closed_form_and_add_up(model):
    rows = linear(2000, 1, shift=[1, 0, -2, 0, 5])
    found = cg.explain(model, rows, "y")
    frame, truth = parts(found), pd.Series({"x": 2.0, "m": 0.0, "w": -1.0, "y": 0.0})
    assert found.root_causes == ("x", "w")
    assert frame.change[["x", "w"]].tolist() == ["higher", "lower"]
    assert (frame.low - truth).max() < 0.02 and (frame.high - truth).min() > -0.02
    assert frame.contribution.sum() == pytest.approx(rows.y.mean() - linear(3000, 0).y.mean())
    # The total effect times the error of a difference of means, and of a slope over a shift of 1.
    margin = 1.96 * 1.5 * (1 / 2000 + 2 / 3000) ** 0.5
    assert (frame.high - frame.low)["m"] / 2 == pytest.approx(margin, rel=0.25)


def test_nothing_is_named_when_nothing_changed(model):
    found = [cg.explain(model, linear(n, n), "y") for n in (2, 5, 12, 40, 300, 2000)]
    assert [one.root_causes for one in found] == [()] * 6


def test_change_of_spread_counts(model):
    rows = linear(1500, 1, scale=[1, 2, 1, 1, 1])
    found = cg.explain(model, rows, "y")
    assert (found.root_causes, found.causes[0].change) == (("m",), "wider")
    assert found.causes[0].spread == pytest.approx(14.25**0.5 - 7.5**0.5, abs=0.15)


def test_change_of_mix_counts(spending):
    found = cg.explain(spending, channels(800, 1, shares=(0.3, 0.3, 0.4)), "spend")
    assert (found.root_causes, found.causes[0].change) == (("channel",), "mix")
    assert found.causes[0].low < 0.2 * 3 < found.causes[0].high
    assert found.readings["channel"].level == "phone"


def test_outcome_of_words_is_explained_as_a_share(spending):
    rows = channels(800, 1, shift=1.0)
    found = cg.explain(spending, rows, "returns")
    assert found.path == ("price", "spend", "returns")
    assert found.observed == pytest.approx((rows.returns == "yes").mean())


def test_missing_cells_do_not_move_the_blame_downstream():
    def holed(frame):
        return frame.mask(np.random.default_rng(2).random(frame.shape) < [0.3, 0.3, 0.3, 0, 0])

    rows = holed(linear(1500, 1, shift=[0, 2, 0, 0, 0]))
    found = cg.explain(holed(linear(1500, 0)), rows, "y", graph=ARROWS)
    assert found.root_causes == ("m",)
    assert found.causes[0].contribution == pytest.approx(3, abs=0.25)


@pytest.mark.parametrize("formula", ["price + sold", "price * sold"])
def test_result_of_a_formula_is_no_root_cause(formula):
    def sales(n, seed, more):
        price, sold = np.random.default_rng(seed).normal([10, 20 + more], 2, (n, 2)).T
        return pd.DataFrame({"price": price, "sold": sold}).eval(f"total = {formula}")

    graph = [("price", "total"), ("sold", "total")]
    found = cg.explain(sales(500, 0, 0), sales(200, 1, 4), "total", graph=graph)
    assert found.root_causes == ("sold",)


def test_rare_errors_that_become_common_are_traced_to_where_they_begin():
    def errors(n, seed, rate):
        rng = np.random.default_rng(seed)
        db = (rng.random(n) < rate) * rng.uniform(1, 3, n)
        return {"db": db, "api": 2 * db + rng.normal(5, 1, n)}

    usual, rows = errors(2000, 0, 0.02), errors(500, 1, 0.4)
    more = rows["db"].mean() - usual["db"].mean()
    found = cg.explain(usual, rows, "api", graph=[("db", "api")])
    assert found.root_causes == ("db",)
    assert found.causes[0].contribution == pytest.approx(2 * more, abs=0.15)


def test_units_and_order_of_rows_and_columns_do_not_matter():
    usual, rows = linear(300, 0), linear(60, 1, shift=[0, 1, 0, 0, 0])
    plain = parts(cg.explain(usual, rows, "y", graph=ARROWS))
    moved = (1e6 * frame.iloc[::-1, ::-1] + 1e7 for frame in (usual, rows))
    scaled = parts(cg.explain(*moved, "y", graph=ARROWS))
    assert (scaled.contribution / 1e6).to_dict() == pytest.approx(
        plain.contribution.to_dict(), abs=1e-4
    )


def _chain(n, seed, shift=0.0):
    noise = np.random.default_rng(seed).normal(shift, 1, (n, 3))
    return pd.DataFrame(noise.cumsum(axis=1), columns=["p", "q", "r"])


@pytest.mark.parametrize("culprit", ["p", "q"])
def test_rows_in_question_settle_edges_that_the_usual_ones_leave_undecided(culprit):
    backward = [Arrow(*pair, directed=False, probability=0.6) for pair in (("r", "q"), ("q", "p"))]
    rows = _chain(400, 1, [culprit == name for name in "pqr"])
    found = cg.explain(_chain(1000, 0), rows, "r", graph=cg.Discovery(tuple(backward)))
    assert found.root_causes == (culprit,)


def test_doubt_that_the_rows_cannot_settle_is_shared_by_its_probability():
    # Every mechanism differs in either direction, so that neither is the simpler story.
    rows = _chain(400, 1, [1, -0.5, 0])
    doubtful = cg.Discovery((Arrow("p", "q", directed=False, probability=0.7),))
    found = cg.explain(_chain(1000, 0), rows, "q", graph=doubtful)
    assert parts(found).contribution["p"] == pytest.approx(0.7 * 1, abs=0.15)
    assert parts(found).low["p"] <= 0 and parts(found).high["p"] >= 1


def test_graph_is_discovered_when_none_is_given():
    found = cg.explain(linear(600, 0), linear(300, 1, shift=[0, 0, 3, 0, 0]), "y")
    assert found.root_causes == ("w",)


def test_both_changes_in_the_supply_chain_are_found(public):
    case = supply_chain(public / "data/truth/dowhy_supply_chain")
    found = cg.explain(case.usual, case.rows, case.outcome, graph=case.arrows)
    assert set(found.root_causes) == case.culprits


def test_intrinsic_influence_is_each_noises_share_of_the_variance(model):
    total = sum(effect**2 for effect in TOTAL_EFFECTS.values())
    expected = {name: effect**2 / total for name, effect in TOTAL_EFFECTS.items()}
    assert intrinsic_influence(model, "y") == pytest.approx(expected, abs=0.025)


def test_intrinsic_influence_splits_an_interaction_evenly():
    a, b, noise = np.random.default_rng(0).choice([-1.0, 1.0], (3, 2000))
    data = {"a": a, "b": b, "y": a * b + noise * np.random.default_rng(1).normal(size=2000)}
    shares = intrinsic_influence(cg.fit(data, [("a", "y"), ("b", "y")]), "y")
    assert shares == pytest.approx({"a": 0.25, "b": 0.25, "y": 0.5}, abs=0.04)


def unchanged(kind, seed):
    """Return 600 rows of one system, in which y follows x."""
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(2, 600))
    if kind == "four rows a unit":
        unit = np.tile(np.arange(150), 4)
        return pd.DataFrame({"unit": unit, "x": x, "y": x + 3 * rng.normal(size=150)[unit] + noise})
    if kind == "outcome known where x is high":
        return pd.DataFrame({"x": x, "y": np.where(x > 0, x + noise, np.nan)})
    return pd.DataFrame({"x": x, "y": x + noise * np.where(np.arange(600) % 75 == 0, 300, 1)})


@pytest.mark.parametrize(
    "kind", ["four rows a unit", "outcome known where x is high", "wild cells"]
)
def test_later_rows_of_the_same_system_have_no_root_cause(kind):
    tables = [unchanged(kind, seed) for seed in range(6)]
    options = {"graph": [("x", "y")], "group": "unit" if "unit" in tables[0] else None}
    found = [cg.explain(data[:450], data[450:], "y", **options) for data in tables]
    assert sum(bool(one.root_causes) for one in found) <= 1
