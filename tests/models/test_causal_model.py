"""`sample`, `do`, `cut` and `predict` mean the same for fitted, exact and lagged models."""

import pickle

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.mechanisms.full import solver

LINE = cg.LinearGaussian({("x", "y"): 2.0, ("y", "z"): 1.0})
GRAPH = [("x", "y"), ("y", "z")]
MODELS = {
    "exact": lambda: LINE,
    "structural": lambda: cg.StructuralModel(
        {"y": lambda x, noise: 2 * x + noise, "z": lambda y, noise: y + noise}, {"x": None}
    ),
    "fitted": lambda: cg.fit(LINE.sample(3000), GRAPH),
    "least squares": lambda: cg.fit(LINE.sample(3000), GRAPH, method="gaussian"),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return MODELS[request.param]()


def test_samples_have_the_covariance_of_the_equations(model):
    assert isinstance(model, cg.CausalModel)
    covariance = model.sample(40_000)[["x", "y", "z"]].cov().to_numpy()
    assert covariance == pytest.approx(np.array([[1, 2, 2], [2, 5, 5], [2, 5, 6]]), rel=0.06)


@pytest.mark.parametrize("value", [5, 10])
def test_forcing_a_cause_past_the_data_moves_what_follows(model, value):
    means = model.do({"X": value}).sample(4000).mean()
    assert means[["x", "y", "z"]].tolist() == pytest.approx([value, 2 * value, 2 * value], abs=0.5)


def test_forcing_an_effect_leaves_its_cause_alone(model):
    assert model.do({"y": 4}).sample(4000).x.mean() == pytest.approx(0, abs=0.1)


def test_a_cut_keeps_the_spread_and_ends_the_dependence(model):
    rows = model.cut([("x", "y")]).sample(20_000)
    assert rows.y.var() == pytest.approx(5, rel=0.08)
    assert rows.x.corr(rows.y) == pytest.approx(0, abs=0.03)


def test_predictions_use_the_parents_and_draw_what_a_row_lacks(model):
    rows = pd.DataFrame({"x": [1, 1, -1], "y": [5, None, None], "other": "text"}, index=[7, 8, 9])
    found = model.predict(rows, "z")
    assert found.to_dict() == pytest.approx({7: 5, 8: 2, 9: -2}, abs=0.2)


def test_a_fitted_model_survives_pickling():
    model = cg.fit(cg.examples.load_example("cars"), [("weight", "mpg"), ("origin", "weight")])
    copy = pickle.loads(pickle.dumps(model))
    pd.testing.assert_frame_equal(copy.sample(50), model.sample(50))
    assert cg.strengths(copy) == cg.strengths(model)


def test_levels_keep_their_names_and_numbers():
    rng = np.random.default_rng(0)
    treated = rng.integers(2, size=2000)
    healed = np.where(rng.random(2000) < 0.2 + 0.5 * treated, "yes", "no")
    model = cg.fit({"treated": treated, "healed": healed}, [("treated", "healed")])
    assert set(model.sample(50).treated) == {0, 1}
    assert (model.do({"treated": 1}).sample(4000).healed == "yes").mean() == pytest.approx(
        0.7, abs=0.04
    )
    chances = model.predict({"treated": [0, 1]}, "healed")
    assert chances["yes"].tolist() == pytest.approx([0.2, 0.7], abs=0.04)
    with pytest.raises(cg.InputError, match="no state 'maybe'"):
        model.do({"healed": "maybe"})


def test_a_network_predicts_its_table():
    network = cg.DiscreteNetwork({"x": [0.5, 0.5], "y": lambda x: [0.9 - 0.5 * x, 0.1 + 0.5 * x]})
    assert network.predict({"x": [0, 1]}, "y").tolist() == pytest.approx([0.1, 0.6])


def test_a_forced_number_must_be_one():
    with pytest.raises(cg.InputError, match="'x' takes a finite number"):
        MODELS["fitted"]().do({"x": "high"})


SERIES = cg.VectorAutoregression({("x", "x", 1): 0.5, ("x", "y", 2): 1.0, ("y", "y", 1): 0.5})


@pytest.mark.parametrize("fitted", [False, True])
def test_lagged_models_are_forced_cut_and_forecast(fitted):
    model = cg.fit_series(SERIES.sample(3000)) if fitted else SERIES
    assert model.do({"x": 3}).sample(300).y.mean() == pytest.approx(6, abs=0.5)
    whole, severed = model.sample(1000), model.cut([("x", "y")]).sample(1000)
    assert whole.y.corr(whole.x.shift(2)) > 0.6 > 0.12 > abs(severed.y.corr(severed.x.shift(2)))
    forecast = model.predict({"x": [1.0, 0.0, 0.0], "y": [0.0, 2.0, 0.0]}, "y")
    assert forecast.tolist() == pytest.approx([np.nan, np.nan, 2.0], abs=0.1, nan_ok=True)


def test_forcing_a_series_keeps_the_correlation_of_the_others_noise():
    noise = [[1, 0, 0], [0, 1, 0.8], [0, 0.8, 1]]
    model = cg.VectorAutoregression([np.diag([0.5, 0.1, 0.1])], noise, names=["a", "b", "c"])
    rows = model.do({"a": 1}).sample(2000)
    assert list(rows) == ["a", "b", "c"]
    assert rows.b.corr(rows.c) == pytest.approx(0.8, abs=0.04)


def test_each_node_is_fitted_once_for_strengths_and_a_report(monkeypatch, tmp_path):
    fits, fit = [], solver.Mechanism

    def counted(kind, parents, *others):
        fits.append([parent.name for parent in parents])
        return fit(kind, parents, *others)

    monkeypatch.setattr(solver, "Mechanism", counted)
    model = cg.fit(LINE.sample(1500), GRAPH)
    assert sorted(map(sorted, fits)) == sorted(map(sorted, model.parents.values()))
    result = cg.strengths(model)
    cg.strength(model, GRAPH)
    cg.write_report(result, tmp_path / "page.html")
    cg.plot(result, kind="mechanism", arrow=("x", "y"))
    assert (len(fits), result.model) == (3, model)


def test_an_analysis_holds_its_model():
    assert set(cg.analyze(LINE.sample(500)).model.sample(3)) == {"x", "y", "z"}
