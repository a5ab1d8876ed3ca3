"""One row, or a few."""

import json

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from benchmarks.root_causes.cases import CallGraph
from tests.root_causes.systems import ARROWS, TOTAL_EFFECTS, channels, linear, linear_rows, parts

CHAIN = [("db", "api"), ("api", "page")]


@pytest.mark.parametrize("culprit", TOTAL_EFFECTS)
def test_contributions_are_own_noise_times_total_effect(model, culprit):
    noise = {"x": 0.5, "m": -1.0, "w": 1.0, "y": 0.3} | {culprit: 6.0}
    found = cg.explain(model, linear_rows([[*noise.values(), 0]]), "y")
    assert found.root_causes == (culprit,)
    assert found.path[0] == culprit and found.path[-1] == "y"
    # The slopes have standard errors of about 0.03, and a noise of 6 multiplies them.
    expected = {name: noise[name] * effect for name, effect in TOTAL_EFFECTS.items()}
    assert parts(found).contribution.to_dict() == pytest.approx(expected, abs=0.4)
    assert parts(found).contribution.sum() == pytest.approx(found.observed - found.expected)
    assert found.expected == pytest.approx(linear(3000, 0).y.mean())


def test_ordinary_row_has_no_root_cause(model):
    found = cg.explain(model, linear_rows([[1, -1, 2, 0.5, 9]]), "y")
    assert found.root_causes == ()
    assert "No root cause" in found.summary


def _queue(n, seed, delay=0.0):
    rng = np.random.default_rng(seed)
    db = rng.lognormal(1, 0.2, n) + delay
    api = 20 + db + np.maximum(db - 10, 0) ** 1.3 + rng.gamma(4, 1, n)
    return pd.DataFrame({"db": db, "api": api, "page": np.minimum(api, 300) + rng.gamma(9, 2, n)})


@pytest.mark.parametrize("delay", [30, 1e3, 1e7])
def test_those_who_pass_trouble_on_get_no_blame_far_outside_the_data(delay):
    found = cg.explain(_queue(400, 0), _queue(3, 1, delay), "page", graph=CHAIN)
    assert found.root_causes == ("db",)
    assert found.path == ("db", "api", "page")
    assert found.causes[0].contribution == pytest.approx(found.change, rel=0.15)


def test_fault_is_not_put_down_to_a_parent_that_is_barely_out_of_range():
    rows = _queue(3, 1).assign(db=4.6, api=500.0, page=320.0)
    assert cg.explain(_queue(400, 0), rows, "page", graph=CHAIN).causes[0].cause == "api"


@pytest.mark.parametrize("blips", [0, 3])
def test_columns_that_hardly_varied_are_traced(blips):
    usual = pd.DataFrame(100.0, range(200), ["db", "api", "page"])
    usual.loc[: blips - 1, ["api", "page"]] = 99.5
    found = cg.explain(usual, {"db": 100, "api": 60, "page": 80}, "page", graph=CHAIN)
    assert found.root_causes == ("api",)
    assert found.causes[0].contribution == pytest.approx(-20, abs=1)


def test_rows_together_show_what_a_flaky_caller_passes_on():
    rng = np.random.default_rng(0)
    api = 100 - (rng.random(500) < 0.06) * rng.exponential(2, 500)
    usual, rows = {"db": np.full(500, 100), "api": api}, {"db": [95] * 5, "api": [98.5] * 5}
    found = cg.explain(usual, rows, "api", graph=CHAIN[:1], lags=0)
    assert found.causes[0].cause == "db"
    assert found.causes[0].contribution == pytest.approx(found.change, abs=0.2)


@pytest.mark.parametrize("metric", ["latency", "availability"])
def test_simulated_faults_rank_among_the_first(metric):
    system = CallGraph(0, metric, size=7)
    usual, incidents = system.sample(300, 1), [system.incident(5, seed) for seed in range(3)]
    for rows, culprit in incidents:
        found = cg.explain(usual, rows, "s0", graph=system.arrows, lags=0)
        assert culprit in found.to_frame().cause[:2].tolist()


def test_missing_cell_on_the_path_leaves_the_blame_upstream(model):
    row = linear_rows([[8, 0, 0, 0, 0]]).assign(m=np.nan)
    assert cg.explain(model, row, "y").root_causes == ("x",)


def test_missing_culprit_is_named_in_the_notes(model):
    found = cg.explain(model, linear_rows([[9, 0, 0, 0, 0]]).drop(columns="x"), "y")
    assert found.causes[0].cause == "m"
    assert any("no value of 'x'" in note for note in found.notes)
    json.dumps(found.to_dict(), allow_nan=False)


def test_level_that_was_never_seen_is_a_root_cause():
    graph = [("channel", "spend"), ("price", "spend")]
    row = {"channel": "fax", "price": 0.0, "spend": 9.0}
    found = cg.explain(channels(1000, 0), row, "spend", graph=graph)
    assert found.causes[0].cause == "channel"
    assert found.readings["channel"].level == "fax"


def test_levels_may_look_like_bounds():
    usual, row = (
        f.assign(w=np.where(f.w > 0, ">38", "<38")) for f in (linear(200, 0), linear(1, 1))
    )
    found = cg.explain(usual, row, "w", graph=[("x", "w")])
    assert "38 in this row, which had a chance of 0." in found.summary


def test_row_is_compared_with_its_own_unit():
    rng = np.random.default_rng(0)
    store = rng.permutation(np.repeat(np.arange(40), 15))
    levels = rng.normal(0, 5, 40)
    visits = levels[store] + rng.normal(size=600)
    usual = pd.DataFrame({"store": store, "visits": visits, "sales": visits + rng.normal(size=600)})
    quiet = int(levels.argmin())
    row = {"store": quiet, "visits": levels[quiet] + 8, "sales": levels[quiet] + 8}
    found = cg.explain(usual, row, "sales", graph=[("visits", "sales")], group="store", lags=0)
    assert found.root_causes == ("visits",)
    assert found.causes[0].contribution == pytest.approx(8, abs=1)


def test_every_way_to_give_a_row_agrees(model, tmp_path):
    row = linear_rows([[0, 7, 0, 0, 0]])
    row.to_csv(tmp_path / "row.csv", index=False)
    forms = row, row.iloc[0], row.iloc[0].to_dict(), tmp_path / "row.csv"
    first, *others = (cg.explain(model, form, "Y").causes for form in forms)
    assert all(other == first for other in others)


def test_row_of_the_data_is_left_out_of_what_is_usual():
    data = pd.concat([linear(300, 0), linear_rows([[0, 0, 40, 0, 0]])])
    found = cg.explain(data, data.tail(1), "y", graph=ARROWS)
    assert (found.root_causes, found.usual_rows) == (("w",), 300)


def test_exact_model_stands_for_the_usual_rows():
    exact = cg.LinearGaussian({("x", "m"): 2.0, ("m", "y"): 1.5})
    found = cg.explain(exact, {"x": 8, "m": 17, "y": 25}, "y")
    assert parts(found).contribution.to_dict() == pytest.approx(
        {"x": 24, "m": 1.5, "y": -0.5}, abs=0.3
    )


def test_forced_node_is_usually_constant(model):
    found = cg.explain(model.do({"w": 1}), linear_rows([[0, 0, 9, 0, 0]]), "y")
    assert found.root_causes == ("w",)


@pytest.mark.parametrize(
    ("rows", "outcome", "options", "message"),
    [
        ({"x": 1, "y": 2}, "z", {}, "no column 'z'"),
        ({"x": 1}, "y", {}, "no column 'y' in the rows"),
        ({"x": [1.0], "y": [np.nan]}, "y", {}, "no value of 'y'"),
        ({"x": [], "y": []}, "y", {}, "rows"),
        ({"x": "high", "y": 2}, "y", {}, "'x'"),
        (pd.Series([True, False]), "y", {}, "not a mask"),
        ({"y": 2}, "y", {"graph": ARROWS}, "own graph"),
    ],
)
def test_bad_questions_are_refused(model, rows, outcome, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.explain(model, rows, outcome, **options)


def test_misspelt_node_is_refused():
    with pytest.raises(cg.InputError, match="no column 'xx'"):
        cg.explain(linear(50, 0), linear(1, 1), "y", graph=[("xx", "y")])


@pytest.mark.parametrize("seed", [3, 8, 13])
def test_parents_that_are_never_seen_apart_give_no_vast_contributions(seed):
    rng = np.random.default_rng(seed)
    a = rng.lognormal(3, 2.2, 150)
    b = a * rng.lognormal(0, 0.1, 150)
    data = pd.DataFrame({"a": a, "b": b, "y": (b / a) ** 3 * a**0.7 * rng.lognormal(0, 0.05, 150)})
    found = cg.explain(data[1:], data[:1], "y", graph=[("a", "y"), ("b", "y")]).to_frame()
    assert found[["low", "high"]].abs().max(axis=None) < 2 * np.ptp(data.y)
