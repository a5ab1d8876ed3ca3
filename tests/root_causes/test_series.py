"""Rows of a series, whose causes may lie some steps back."""

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.queries.explanations.intrinsic import intrinsic_influence
from tests.root_causes.systems import series

GRAPH = [("a", "b"), ("b", "c")]


@pytest.mark.parametrize("dated", [True, False])
def test_alarm_is_traced_to_a_shock_three_steps_before(dated):
    data = series(400, 0, shock=(396, "a", 8)).drop(columns=[] if dated else "day")
    found = cg.explain(data[:399], data[399:], "c", graph=GRAPH if dated else None)
    assert (found.root_causes, found.causes[0].lag, found.path) == (("a",), 3, ("a", "b", "c"))
    assert found.readings["a"].observed == data.a[396]
    assert found.readings["b"].observed == data.b[398]


@pytest.mark.parametrize("kind", [{"season": 3.0}, {"trend": 0.02}, {"memory": 1.0}])
def test_season_trend_and_drift_are_no_root_causes(kind):
    calm, data = (series(440, 3, shock, **kind) for shock in (None, (slice(400, None), "b", 2)))
    found = cg.explain(data[:400], data[400:], "c", graph=GRAPH)
    assert found.root_causes == ("b",)
    assert found.causes[0].contribution == pytest.approx((data - calm).c[400:].mean(), abs=0.35)


def growing(seed, steps=160):
    """Return two indices that gain about 2% a quarter, in runs, where x leads y."""
    rng, rates = np.random.default_rng(seed), np.zeros((steps, 2))
    for step in range(1, steps):
        rates[step] = 0.01 + [[0.6, 0], [0.5, 0.2]] @ rates[step - 1] + rng.normal(0, 0.006, 2)
    frame = pd.DataFrame(100 * np.exp(rates.cumsum(axis=0)), columns=["x", "y"])
    return frame.assign(quarter=pd.date_range("1980", periods=steps, freq="QS"))


def test_steady_growth_past_all_earlier_values_is_usual():
    tables = [growing(seed) for seed in range(10)]
    found = [cg.explain(data[:-1], data[-1:], "y", graph=[("x", "y")]) for data in tables]
    assert sum(bool(one.root_causes) for one in found) <= 1
    ratios = [one.expected / data.y.iloc[-1] for one, data in zip(found, tables, strict=True)]
    assert np.mean(ratios) == pytest.approx(1, abs=0.025)


def test_noise_that_grows_with_a_series_is_no_shift():
    tables = [growing(seed, 120) for seed in range(10)]
    found = [cg.explain(data[:-20], data[-20:], "y", graph=[("x", "y")]) for data in tables]
    assert sum(bool(one.root_causes) for one in found) <= 2


def test_fall_in_a_growing_series_is_a_root_cause():
    data = growing(0)
    data.loc[159, "y"] *= 0.9
    found = cg.explain(data[:-1], data[-1:], "y", graph=[("x", "y")])
    assert found.root_causes == ("y",)


def test_step_within_a_rough_spell_is_usual():
    data = series(400, 1)
    data.loc[360:, "c"] += np.random.default_rng(0).normal(0, 4, 40)
    found = [cg.explain(data[:k], data[k : k + 1], "c", graph=GRAPH) for k in (390, 399)]
    assert [one.root_causes for one in found] == [(), ()]


def test_burst_in_a_long_tail_is_a_root_cause():
    rng = np.random.default_rng(0)
    wait = np.exp(1.5 * series(640, 0).a / 1.25)
    wait[[600, 601, *range(630, 640)]] = rng.uniform(20, 90, 12)
    data = pd.DataFrame({"wait": wait, "trip": rng.normal(50, 3, 640)})
    data["total"] = data.wait + data.trip + rng.normal(size=640)
    graph = [("wait", "total"), ("trip", "total")]
    assert cg.explain(data[:600], data[600:], "total", graph=graph).root_causes == ("wait",)


def test_forecast_of_a_stationary_series_stays_within_its_values():
    data = np.exp(2 * series(260, 4)[[*"abc"]]).round(1)
    found = cg.explain(data[:200], data[200:], "c", graph=[*GRAPH, ("c", "a")], lags=3)
    assert 0 <= found.expected <= data.c.max()


def test_fitted_series_and_its_variance():
    data = series(600, 2, shock=(slice(560, None), "a", 2))
    model = cg.fit_series(data[:560], graph=GRAPH, lags=3)
    assert cg.explain(model, data[560:], "c").root_causes == ("a",)
    # An AR(1) of 0.6 through one of 0.3, against white noise of variance 1/4 through the second.
    through = 0.81 * (1 + 0.18) / ((1 - 0.36) * (1 - 0.18))
    assert intrinsic_influence(model, "c")["a"] == pytest.approx(
        through / (through + 0.5), abs=0.07
    )


def test_rows_without_their_past_are_explained_without_lags():
    data = series(330, 0, shock=(320, "c", 40))
    found = cg.explain(data[:300], data[320:321], "c", graph=GRAPH)
    assert found.root_causes == ("c",)
    assert any("no lags were used" in note for note in found.notes)
    with pytest.raises(cg.InputError, match="steps just before"):
        cg.explain(data[:300], data[320:321], "c", graph=[*GRAPH, ("c", "a")])


def test_rows_that_complete_the_last_of_some_equal_blocks_are_explained():
    data = series(300, 0).drop(columns="day").assign(setting=np.repeat([0, 10, 20, 30, 40], 60))
    data = data.assign(c=data.c + data.setting / 5)
    graph = [*GRAPH, ("setting", "c")]
    assert cg.explain(data[:-3], data[-3:], "c", graph=graph).rows == 3
