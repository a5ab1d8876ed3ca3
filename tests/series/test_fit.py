import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import causalgauge as cg
from benchmarks.series.cases import (
    autoregressive,
    flipped_copies,
    near_copies,
    nonlinear_lags,
    second_order,
    unrelated,
)


def analysed(data, **options):
    return cg.strengths(cg.fit_series(data, n_jobs=1, **options))


def pairs(result):
    return {(arrow.cause, arrow.effect): arrow for arrow in result.arrows}


def links(result):
    return {(a.cause, a.effect, a.lag) for a in result.lagged if a.cause != a.effect}


def said(result, words):
    return any(words in note for note in result.notes)


def entropy(p):
    return -p * math.log2(p) - (1 - p) * math.log2(1 - p)


def normal(count, steps=600, seed=0):
    return np.random.default_rng(seed).normal(size=(count, steps))


def lag(values, steps=1):
    return pd.Series(values).shift(steps).to_numpy()


CHAIN = cg.VectorAutoregression({("x", "x"): 0.6, ("x", "y"): 0.7, ("y", "z", 2): 0.6})


@pytest.fixture(scope="module")
def chain():
    frame = CHAIN.sample(600)
    return frame, analysed(frame)


def test_linear_series_match_their_exact_model():
    model = second_order(-0.4)
    result = analysed(model.sample(6_000), directed_information=True)
    exact, found = pairs(cg.strengths(model))["x", "y"], pairs(result)["x", "y"]
    assert found.low < exact.bits < found.high < found.low + 0.1
    assert found.transfer_entropy == pytest.approx(exact.transfer_entropy, abs=0.03)
    assert found.granger_ratio == pytest.approx(exact.granger_ratio, abs=0.06)
    # The noise is independent, so the present of x adds nothing to its past.
    assert found.directed_information == pytest.approx(found.transfer_entropy, abs=0.005)


@pytest.mark.parametrize("flip", [0.01, 0.25])
def test_example_7_is_strong_where_transfer_entropy_is_not(flip):
    result = analysed(flipped_copies(flip, 8_000, 0))
    assert {(a.cause, a.effect, a.lag) for a in result.lagged} == {("x", "y", 1), ("y", "x", 1)}
    for arrow in result.arrows:
        assert arrow.bits == pytest.approx(1 - entropy(flip), abs=0.03)
        transfer = entropy(2 * flip * (1 - flip)) - entropy(flip)
        assert arrow.transfer_entropy == pytest.approx(transfer, abs=0.03)
        assert arrow.granger_ratio is None


def test_a_difference_of_lags_has_a_row_per_lag_with_its_sign_and_one_for_the_pair():
    x, noise = autoregressive(np.random.default_rng(1), 600, 0.9), normal(1)[0]
    result = analysed({"x": x, "y": lag(x) - lag(x, 2) + noise})
    assert {a.lag: a.sign for a in result.lagged if a.cause != a.effect} == {1: 1, 2: -1}
    assert [(a.cause, a.effect, a.sign, a.reason) for a in result.arrows] == [("x", "y", 0, "time")]


def test_nonlinear_links_are_found_at_their_lags():
    frame, truth = nonlinear_lags(0, size=4, steps=600)
    assert {(a.cause, a.effect, a.lag) for a in analysed(frame).lagged} == truth


def test_links_through_a_product_a_spread_or_an_exclusive_or_are_found():
    x, z, first, second = normal(4)
    frame = {"x": x, "z": z, "product": lag(x) * lag(z, 2) + first / 2}
    result = analysed(frame | {"spread": np.exp(lag(x, 3) / 2) * second})
    assert links(result) == {("x", "product", 1), ("z", "product", 2), ("x", "spread", 3)}
    bits = (np.roll(x > 0, 1) ^ np.roll(z > 0, 2)) ^ (first > 1.3)
    assert links(analysed({"x": x > 0, "z": z > 0, "y": bits})) == {("x", "y", 1), ("z", "y", 2)}


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("random walks", "differencing"),
        ("geometric random walks", "logarithms"),
        ("weekends", "cycle of 7"),
        ("an S-shaped trend", "trend"),
        ("a level shift", "shift"),
        ("counts with a season and a trend", "cycle of 7"),
    ],
)
def test_unrelated_series_have_no_arrows_and_the_notes_say_what_was_done(kind, words):
    result = analysed(unrelated(kind, 0, size=3, steps=400))
    assert result.arrows == ()
    assert said(result, words) and said(result, "No series depends")


def test_gaps_do_not_make_a_unit_root_of_a_series_that_returns_to_its_mean():
    def is_differenced(seed, memory):
        rng = np.random.default_rng(seed)
        values = lfilter([1], [1, -memory], rng.normal(size=150))
        values[rng.random(150) < 0.1] = np.nan
        notes = cg.discover({"x": values, "y": rng.normal(size=150)}, lags=1, n_jobs=1).notes
        return any("differenc" in note for note in notes)

    assert sum(is_differenced(seed, 0.8) for seed in range(40)) <= 6
    assert sum(is_differenced(seed, 1.0) for seed in range(20)) >= 17


def test_a_slow_drift_that_two_series_share_is_no_arrow():
    walk, *noise = normal(3, 2_000)
    assert analysed(0.05 * walk.cumsum()[:, None] + np.transpose(noise)).arrows == ()


def test_a_link_keeps_its_strength_under_a_trend_a_season_or_a_running_sum(chain):
    frame, plain = chain
    t = np.arange(len(frame))
    for changed in (frame.add(t / 50 + 3 * np.sin(t * 2 * np.pi / 12), axis=0), frame.cumsum()):
        result = analysed(changed)
        assert links(result) == links(plain) == {("x", "y", 1), ("y", "z", 2)}
        assert result.arrows[0].bits == pytest.approx(plain.arrows[0].bits, abs=0.03)


def test_cointegrated_series_keep_their_link():
    steps, other, noise = normal(3)
    walk = steps.cumsum()
    result = analysed({"x": walk, "y": 0.8 * lag(walk) + noise, "other": other.cumsum()})
    assert links(result) == {("x", "y", 1)}
    assert said(result, "cointegration") and not result.arrows[0].pinned_down


@pytest.mark.parametrize(("m", "pinned"), [(2, True), (6, False)])
def test_near_copies_are_not_differenced_and_slow_ones_are_not_pinned_down(m, pinned):
    result = analysed(near_copies(m).sample(3_000))
    assert links(result) == {("x", "y", 1), ("y", "x", 1)}
    assert not said(result, "differenc")
    for arrow in result.arrows:
        assert arrow.low < m < arrow.high and arrow.pinned_down == pinned


def test_the_past_orients_a_link_within_one_step():
    model = cg.VectorAutoregression({("w", "y"): 0.7, ("y", "x", 0): 0.8})
    result = analysed(model.sample(800))
    assert links(result) == {("w", "y", 1), ("y", "x", 0)}
    found = pairs(result)["y", "x"]
    assert found.directed and found.low < cg.strength(model, [("y", "x")]).bits < found.high


@pytest.mark.parametrize("memory", [0.0, 0.7])
def test_correlated_noise_is_one_undecided_edge_and_no_lagged_arrow(memory):
    model = cg.VectorAutoregression(memory * np.eye(2), [[1, 0.6], [0.6, 1]])
    result = analysed(model.sample(1_000))
    (edge,) = result.arrows
    assert [lag for *_, lag in links(result)] == [0]
    assert (edge.directed, edge.reason) == (False, "undecided")
    assert edge.bits == pytest.approx(-math.log2(1 - 0.6**2) / 2, abs=0.07)
    assert edge.reverse_bits == pytest.approx(edge.bits, abs=0.02)


def test_given_lags_are_obeyed(chain):
    short, long = (analysed(chain[0], lags=lags) for lags in (1, 3))
    assert max(a.lag for a in short.lagged) == 1
    assert links(long) == links(chain[1])
    assert long.model.lags == 3 and said(long, "up to 3, as asked")


def test_order_units_and_the_spelling_of_dates_change_nothing(chain, tmp_path):
    frame, plain = chain
    days = pd.bdate_range("2020-01-01", periods=len(frame)).strftime("%d/%m/%Y")
    changed = frame.assign(x=frame.x * 1e-9, y=frame.y * 1e3 + 1e9, day=days)
    changed.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(tmp_path / "t.csv", index=False)
    result = analysed(tmp_path / "t.csv")
    assert links(result) == links(plain)
    for found, expected in zip(result.arrows, plain.arrows, strict=True):
        assert found.bits == pytest.approx(expected.bits, abs=1e-4)


def test_lags_never_cross_a_recording_or_a_gap():
    runs = [CHAIN.sample(8, rng=k).assign(run=f"r{k}", step=range(8)) for k in range(100)]
    result = analysed(pd.concat(runs).query("step != 4"), time="step", group="run")
    assert links(result) == {("x", "y", 1), ("y", "z", 2)}
    # Steps 1, 2, 3, 6 and 7 have a step before them; 2, 3, 5 and 7 have one two before.
    assert [arrow.rows for arrow in result.arrows] == [500, 400]


def test_offsets_between_recordings_are_no_arrow():
    who = np.repeat(range(20), 40)
    x, y = normal(2, 800) + 2 * normal(1, 20, seed=1)[0, who]
    assert analysed({"x": x, "y": y, "who": who}, group="who").arrows == ()


def test_missing_cells_cost_only_their_own_rows(chain):
    holed = chain[0].mask(normal(3).T > 1.3)
    result = analysed(holed)
    assert links(result) == links(chain[1])
    assert pairs(result)["x", "y"].rows == (holed.y + holed.x.shift()).count()


def test_a_weekday_column_is_set_aside(chain):
    result = analysed(chain[0].assign(weekday=np.arange(600) % 7))
    assert links(result) == links(chain[1]) and said(result, "'weekday'")


def test_knowledge_is_honoured_and_its_conflicts_are_reported(chain):
    result = analysed(chain[0], knowledge={"forbidden": [("x", "y")], "required": [("z", "x")]})
    assert ("x", "y") not in pairs(result) and not pairs(result)["z", "x"].significant
    assert said(result, "the data show a link: 'x -> y'")
    assert said(result, "no clear link: 'z -> x'")


def test_a_supplied_graph_fixes_the_pairs_and_may_have_feedback(chain):
    result = analysed(chain[0], graph=[("X", "y"), ("y", "x"), ("x", "x")])
    assert set(pairs(result)) == {("x", "y"), ("y", "x")}
    assert ("x", "y", 1) in links(result) and pairs(result)["y", "x"].bits < 0.02
    with pytest.raises(cg.InputError, match="rules out"):
        analysed(chain[0], graph=[("x", "y")], knowledge={"tiers": [["y"], ["x"]]})


def test_sets_of_pairs_are_cut_together():
    model = cg.VectorAutoregression({("a", "y"): 0.8, ("b", "y", 2): 0.8})
    fitted, cut = cg.fit_series(model.sample(1_000)), [("a", "y"), ("b", "y")]
    both = cg.strength(fitted, cut)
    assert both.low < cg.strength(model, cut).bits < both.high
    assert cg.strength(fitted, cut[:1]).bits == pairs(cg.strengths(fitted))["a", "y"].bits


def test_results_are_strict_json_and_have_portraits(chain):
    result = chain[1]
    assert len(json.loads(json.dumps(result.to_dict(), allow_nan=False))["by_lag"]) == 3
    assert result.model.partial_dependence("y", "z").cause.name == "y (t-2)"


def test_thirty_steps_say_how_little_they_show():
    assert said(analysed(normal(2, 30).T), "With 30 steps")


@pytest.mark.parametrize(
    ("steps", "lags", "message"),
    [
        (30, 20, "too short for 20 lags.*--lags 10 or fewer"),
        (12, "auto", "too short"),
        (100, 0, "lags must be"),
        (100, 2.5, "lags must be"),
    ],
)
def test_too_few_steps_and_bad_lags_are_refused(steps, lags, message):
    with pytest.raises(cg.InputError, match=message):
        cg.fit_series(normal(2, steps).T, lags=lags)


def test_breathing_drives_the_heart_rate_in_santa_fe_b(public):
    table = cg.read_table(public / "data/series/santa-fe-b-extract.txt", columns=["x1", "x2"])
    strongest = analysed(table, lags=5).arrows[0]
    assert (strongest.cause, strongest.effect, strongest.significant) == ("x2", "x1", True)


def test_sparse_series_and_single_events_give_no_arrows_and_lose_none(chain):
    t, (first, second) = np.arange(600), normal(2, seed=1)
    sparse = {"rarely": np.where(t % 50 == 3, first, np.nan), "odd": np.where(t % 2, first, np.nan)}
    events = {"once": t == 100, "seldom": (second > 2.3) | (t == 101)}
    result = analysed(chain[0].assign(**sparse, **events))
    assert links(result) == links(chain[1])
    assert said(result, "Few consecutive steps of 'odd'")


def test_many_series_tied_within_a_step_are_joined_by_their_surprises():
    own = [0.4, 0.3, -0.3, 0.3]
    model = cg.VectorAutoregression([weight * np.eye(4) for weight in own], 0.5 + 0.5 * np.eye(4))
    result = analysed(model.sample(1_000), lags=4)
    assert len(result.arrows) >= 3 and {lag for *_, lag in links(result)} == {0}
    assert all(arrow.maybe_confounded and not arrow.directed for arrow in result.arrows)


def test_workers_change_nothing(chain, monkeypatch):
    monkeypatch.setattr("causalgauge.parallel.workers._SECONDS_WORTH_WORKERS", 0.0)
    assert cg.strengths(cg.fit_series(chain[0], n_jobs=2)) == chain[1]


def test_public_gdp_leaves_the_link_within_a_quarter_undecided(public):
    result = cg.analyze(public / "data/series/q-gdp-ukcaus.txt")
    (instant,) = [row for row in result.lagged if row.lag == 0]
    assert ({instant.cause, instant.effect}, instant.directed) == ({"ca", "us"}, False)


def test_a_sensor_is_linked_to_its_gas_among_many_series_that_move_together(public):
    found = cg.discover(public / "data/tables/AirQualityUCI.csv").arrows
    assert {"C6H6(GT)", "PT08.S2(NMHC)"} in [{arrow.cause, arrow.effect} for arrow in found]
