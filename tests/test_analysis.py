import io
import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest

import causalgauge as cg
from causalgauge.examples import analyze_example, greenhouse, load_example

AWKWARD = ["<script>", "=1+1", "温度"]


@pytest.fixture(scope="module")
def collider():
    rng = np.random.default_rng(1)
    x, z, idle, noise = rng.normal(size=(4, 800))
    return pd.DataFrame({"x": x, "z": z, "y": x - z + noise, "idle": idle})


@pytest.fixture(scope="module")
def found(collider):
    return cg.analyze(collider)


def bits(result):
    return {(arrow.cause, arrow.effect): arrow.bits for arrow in result.arrows}


def test_collider_gets_its_arrows_signs_and_half_a_bit_each(found):
    assert {(a.cause, a.effect, a.directed, a.sign) for a in found.arrows} == {
        ("x", "y", True, 1),
        ("z", "y", True, -1),
    }
    assert all(arrow.low < 0.5 < arrow.high and arrow.significant for arrow in found.arrows)
    assert sum("hidden common cause" in note for note in found.notes) == 1


def test_json_is_strict_and_reads_back_as_the_graph(found, tmp_path):
    path = tmp_path / "result.json"
    path.write_text(json.dumps(found.to_dict(), allow_nan=False))
    assert set(found.to_dict()) == {"format", "arrows", "hidden", "columns", "notes"}
    assert list(found.to_frame()) == list(found.to_dict()["arrows"][0])
    assert cg.read_graph(path) == found.graph


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame * 1e9,
        lambda frame: frame * 1e-9,
        lambda frame: frame + 1e9,
        lambda frame: frame.sample(frac=1, random_state=0)[["y", "idle", "z", "x"]],
        lambda frame: frame.sort_values("y"),
        lambda frame: frame.to_dict("list"),
        lambda frame: pl.DataFrame(frame.to_dict("list")),
        lambda frame: frame.assign(constant=1, twice=2 * frame.idle, row=range(len(frame))),
    ],
    ids=["large", "small", "offset", "shuffled", "sorted", "dict", "polars", "clutter"],
)
def test_presentation_of_the_table_changes_nothing(collider, found, change):
    assert bits(cg.analyze(change(collider))) == pytest.approx(bits(found), abs=1e-4)


def test_total_of_two_columns_adds_no_arrow_and_loses_none(collider, found):
    result = cg.analyze(collider.assign(total=collider.x + collider.idle))
    assert bits(result) == pytest.approx(bits(found))
    assert any("'total'" in note for note in result.notes)


def test_undecided_edge_is_one_row_with_both_strengths(collider):
    (edge,) = cg.analyze(collider[["x", "y"]]).arrows
    assert (edge.directed, edge.reason) == (False, "undecided")
    information = 0.5 * math.log2(3 / 2)
    assert edge.low < information < edge.high
    assert edge.reverse_low < information < edge.reverse_high


def test_independent_columns_give_an_explained_empty_graph(collider):
    result = cg.analyze(collider[["x", "z", "idle"]])
    assert result.arrows == ()
    assert {"cause", "effect", "bits"} <= set(result.to_frame())
    assert any("correlation" in note for note in result.notes)


def test_supplied_graph_is_obeyed_and_its_faults_are_named(collider):
    result = cg.analyze(collider, graph=[("X ", "y"), ("idle", "y")])
    assert {(a.cause, a.significant, a.reason) for a in result.arrows} == {
        ("x", True, "knowledge"),
        ("idle", False, "knowledge"),
    }
    assert any("lacks" in note and "z -> y" in note for note in result.notes)


def test_discovery_can_be_passed_back_directly_or_through_a_file(collider, found, tmp_path):
    discovery = cg.discover(collider)
    assert cg.analyze(collider, graph=discovery).arrows == found.arrows
    cg.write_report(discovery, tmp_path / "graph.dot")
    assert bits(cg.analyze(collider, graph=tmp_path / "graph.dot")) == bits(found)


def test_supplied_undirected_edges_are_oriented(collider, found):
    result = cg.analyze(collider, graph=cg.Graph(undirected=(("y", "x"), ("y", "z"))))
    assert bits(result) == bits(found)


def test_names_stay_text(collider, found):
    names = dict(zip("xzy", AWKWARD, strict=True))
    renamed = {(names[cause], names[effect]): it for (cause, effect), it in bits(found).items()}
    assert bits(cg.analyze(collider.rename(columns=names))) == pytest.approx(renamed)


@pytest.mark.parametrize("call", [cg.analyze, cg.discover])
def test_unrelated_random_walks_give_no_arrow_unless_rows_are_forced_independent(call):
    walks = np.random.default_rng(0).normal(size=(400, 4)).cumsum(axis=0)
    result = call(walks)
    assert result.arrows == ()
    assert any("taken as a series" in note for note in result.notes)
    assert call(walks, lags=0).arrows


@pytest.mark.parametrize(
    ("sites", "options"), [(10, {}), (10, {"lags": 0}), (10, {"group": "site"}), (60, {})]
)
def test_sites_that_differ_in_level_join_no_unrelated_columns(sites, options):
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(sites), 600 // sites)
    a, b = 2 * rng.normal(size=sites)[site] + rng.normal(size=(2, 600))
    dates = np.tile(pd.date_range("2020", periods=600 // sites), sites)
    panel = {"site": [f"s{number}" for number in site], "date": dates, "a": a, "b": b}
    joined = [{arrow.cause, arrow.effect} for arrow in cg.analyze(panel, **options).arrows]
    assert {"a", "b"} not in joined


def test_edge_whose_reverse_has_no_complete_rows_is_still_measured(collider):
    first_half = collider.index < 400
    noisy = collider.x + collider.idle
    frame = pd.DataFrame(
        {"early": noisy.where(first_half), "x": collider.x, "late": noisy.where(~first_half)}
    )
    result = cg.analyze(frame)
    assert {frozenset(pair) for pair in bits(result)} == {
        frozenset(("x", "early")),
        frozenset(("x", "late")),
    }
    assert all(arrow.low < 0.5 < arrow.high for arrow in result.arrows)


def test_check_refuses_a_series():
    walks = np.random.default_rng(0).normal(size=(400, 3)).cumsum(axis=0)
    with pytest.raises(cg.InputError, match="the rows are a series"):
        cg.check_graph(walks, [("x1", "x2")])


def test_graph_may_come_through_a_pipe(collider, found, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"x -> y <- z")))
    assert bits(cg.analyze(collider, graph="-")) == bits(found)


def test_option_that_does_not_apply_is_named(collider):
    result = cg.analyze(collider[["x", "y"]], directed_information=True)
    assert "Not used for independent rows: 'directed_information'." in result.notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": [("x", "y"), ("y", "z"), ("z", "x")]}, "cycle: x -> y -> z -> x"),
        ({"graph": [("x", "idel")]}, "no column 'idel'.*Did you mean 'idle'"),
        ({"lags": -1}, "lags must be"),
    ],
)
def test_bad_option_is_refused(collider, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.analyze(collider, **options)


def test_library_prints_nothing(collider, capfd):
    cg.analyze(collider)
    assert capfd.readouterr() == ("", "")


def test_true_strength_of_the_example_matches_a_closed_form():
    # Water enters leaf area linearly, with slope 8, spread 0.45 and noise 4.
    expected = 0.5 * math.log2(1 + (8 * 0.45 / 4) ** 2)
    assert greenhouse.true_strengths()["water", "leaf_area"] == pytest.approx(expected, abs=0.004)


def test_simulated_example_recovers_its_truth():
    result = analyze_example("simulated")
    truth = {(arrow.cause, arrow.effect): arrow.true_bits for arrow in result.arrows}
    assert truth == greenhouse.true_strengths()
    # Three standard errors of the least certain arrow.
    assert bits(result) == pytest.approx(truth, abs=0.08)


def test_cars_example_is_whole_and_credited():
    cars = load_example("cars")
    assert (len(cars), len(cars.columns), list(cars.set_aside)) == (406, 8, ["name"])
    assert "CC BY 4.0" in cars.notes[0]


@pytest.mark.parametrize("shape", ["walk", "trend", "cycle"])
def test_fit_finds_nothing_between_series_that_only_share_time(shape):
    noise, steps = np.random.default_rng(0).normal(size=(2, 600)), np.arange(600)
    shapes = {"walk": noise.cumsum(axis=1), "trend": steps / 100, "cycle": 2 * np.sin(steps)}
    data = dict(zip("xy", noise + shapes[shape], strict=True))
    [arrow] = cg.strengths(cg.fit(data, [("x", "y")])).arrows
    assert (arrow.low, arrow.significant, arrow.pinned_down) == (0, False, False)
    assert cg.strengths(cg.fit(data, [("x", "y")], lags=0)).arrows[0].significant
    assert any("overstates" in note for note in cg.fit(data, [("x", "y")], method="gaussian").notes)


def test_fit_measures_columns_lagged_by_hand_whatever_the_order_of_dated_rows():
    rng, values = np.random.default_rng(0), [0.0]
    for shock in rng.normal(size=3000):
        values.append(0.7 * values[-1] + shock)
    days = pd.date_range("2020-01-01", periods=3000)
    frame = pd.DataFrame({"day": days, "before": values[:-1], "now": values[1:]})
    ordered, shuffled = (
        cg.strength(cg.fit(rows, [("before", "now")]), [("before", "now")])
        for rows in (frame, frame.sample(frac=1, random_state=0))
    )
    assert 0 < ordered.low < -math.log2(1 - 0.7**2) / 2 < ordered.high
    assert shuffled == ordered
    with pytest.raises(cg.InputError, match="fit_series"):
        cg.fit(frame, [("before", "now")], lags=2)


def test_a_link_seen_in_too_few_rows_to_measure_does_not_stop_the_analysis(collider):
    few = collider[:14]
    close = (few.x + 0.1 * few.idle)[:9]
    assert not cg.analyze(few[["x", "z"]].assign(close=close), lags=0).arrows


def test_a_reversed_lone_edge_of_a_long_table_has_the_same_information_on_a_sample():
    x, e = np.random.default_rng(0).normal(size=(2, 20_000))
    (arrow,) = cg.analyze({"a": x, "b": x + e}).arrows
    assert arrow.reverse_low < 0.5 < arrow.reverse_high
    assert arrow.high - arrow.low < (arrow.reverse_high - arrow.reverse_low) / 2 < 0.06


def test_an_outcome_that_time_fixes_has_no_drivers_in_a_series():
    walks = np.random.default_rng(0).normal(size=(2, 200)).cumsum(axis=1)
    table = {"a": walks[0], "b": walks[1], "shift": np.resize([1, 5, 2, 7], 200)}
    with pytest.raises(cg.InputError, match="fixes the outcome 'shift' exactly"):
        cg.analyze(table, outcome="shift")
