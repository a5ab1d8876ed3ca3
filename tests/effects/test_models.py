"""Effects and counterfactual rows of models, against their closed forms."""

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.queries.effects.drivers import drivers
from causalgauge.queries.effects.totals import total_effects
from causalgauge.results.arrow import Arrow

LINEAR = cg.LinearGaussian(
    {("z", "x"): 0.8, ("x", "m"): 2.0, ("m", "y"): 0.25, ("x", "y"): -1.5, ("z", "y"): 1.0},
    intercepts={"y": 10.0},
)
VACCINE = cg.DiscreteNetwork(
    {
        "age": {"young": 0.7, "old": 0.3},
        "shot": {"young": {"yes": 0.2, "no": 0.8}, "old": {"yes": 0.9, "no": 0.1}},
        "ill": lambda age, shot: {
            "yes": (p := (0.1 if age == "young" else 0.5) * (0.4 if shot == "yes" else 1)),
            "no": 1 - p,
        },
    },
    parents={"shot": ["age"]},
)


def test_linear_model_is_exact():
    found = cg.effect(LINEAR, "x", "y", values=(1, 4), paths=True)
    assert (found.estimate, found.low, found.high) == pytest.approx((-3, -3, -3), abs=1e-9)
    assert found.baseline == pytest.approx(9, abs=1e-9)
    assert [p.estimate for p in found.paths] == pytest.approx([-4.5, 1.5], abs=1e-9)
    quartiles = cg.effect(LINEAR, "x", "y").estimate
    assert quartiles == pytest.approx(-2 * 0.6744897501960817 * 1.64**0.5, abs=1e-9)
    assert cg.effect(LINEAR, "y", "x").estimate == 0


def test_discrete_network_is_exact():
    found = cg.effect(VACCINE, "shot", "ill", by="age")
    assert (found.values, found.level, found.method) == (("no", "yes"), "yes", "exact")
    assert found.estimate == pytest.approx(-0.6 * (0.07 + 0.15), abs=1e-12)
    assert [g.estimate for g in found.subgroups] == pytest.approx([-0.06, -0.3], abs=1e-12)
    treated = cg.effect(VACCINE, "shot", "ill", population="treated").estimate
    assert treated == pytest.approx(-(0.14 * 0.06 + 0.27 * 0.3) / 0.41, abs=1e-12)


def test_structural_model_is_simulated_and_its_noise_recovered():
    model = cg.StructuralModel({"y": lambda x, noise: x**2 * np.exp(noise / 2)}, {"x": None})
    found = cg.effect(model, "x", "y", values=(1, 2))
    assert found.estimate == pytest.approx(3 * np.exp(1 / 8), abs=0.02)
    rows = pd.DataFrame({"x": [1.0, -2.0], "y": [0.5, 9.0]})
    assert cg.what_if(model, rows, {"x": 3})["y"].tolist() == pytest.approx([4.5, 81 / 4], abs=1e-9)
    with pytest.raises(cg.InputError, match="do not fix the noise of 'y'"):
        cg.what_if(
            cg.StructuralModel({"y": lambda x, rng: rng.poisson(x**2)}, {"x": None}), rows, {"x": 3}
        )


def test_what_if_keeps_each_rows_noise_and_all_else():
    rows = LINEAR.sample(20).assign(name="row").set_axis(range(100, 120))
    rows.loc[100, "z"] = np.nan
    new = cg.what_if(LINEAR, rows, {"X": 3})
    assert new["y"].tolist()[1:] == pytest.approx((rows.y - (3 - rows.x)).tolist()[1:], abs=1e-9)
    assert np.isnan(new.loc[100, "y"]) and (new.x == 3).all()
    assert new[["z", "name"]].equals(rows[["z", "name"]])
    with pytest.raises(cg.InputError, match="lack 'z'"):
        cg.what_if(LINEAR, rows.drop(columns="z"), {"x": 3})


def test_what_if_moves_states_as_little_as_the_new_chances_allow():
    rows = VACCINE.sample(20_000)
    new = cg.what_if(VACCINE, rows, {"shot": "yes"})
    assert (new.ill == "yes").mean() == pytest.approx(0.4 * 0.22, abs=0.006)
    assert not ((new.ill == "yes") & (rows.ill == "no")).any()
    tables = {"x": [0.5, 0.5], "y": [[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]]}
    model = cg.DiscreteNetwork(tables, parents={"y": ["x"]}, states={"y": ["u", "v", "w"]})
    rows = model.do({"x": 0}).sample(5000)
    new = cg.what_if(model, rows, {"x": 1})
    assert (new.y[rows.y != "u"] == rows.y[rows.y != "u"]).all()
    assert (new.y == "w").mean() == pytest.approx(0.5, abs=0.02)


@pytest.fixture(scope="module")
def analysis():
    data = LINEAR.sample(2000)
    rng = np.random.default_rng(1)
    data["sign"], data["echo"] = (data[c] + rng.normal(size=2000) for c in "my")
    data["far"], data["other"] = data.pop("z"), rng.normal(size=2000)
    data["first"] = data.far + rng.normal(size=2000)
    arrows = [("first", "far"), ("far", "x"), ("x", "m"), ("m", "y"), ("x", "y"), ("far", "y")]
    return cg.analyze(data, graph=[*arrows, ("m", "sign"), ("y", "echo")])


def test_fitted_rows_are_near_the_true_counterfactuals(analysis):
    rows = analysis.model.table.to_frame()[:200]
    new = cg.what_if(analysis, rows, {"x": 1})
    assert np.abs(new.y - (rows.y - (1 - rows.x))).mean() < 0.05
    assert cg.what_if(analysis, rows, {"x": rows.x}).y.equals(rows.y)


def test_drivers_rank_total_effects_and_name_the_rest(analysis):
    rows = {row["column"]: row for row in drivers(analysis, "y")}
    roles = {"x": "direct", "first": "indirect", "sign": "associated", "echo": "consequence"}
    assert {name: rows[name]["role"] for name in roles} == roles
    assert next(iter(rows)) == "x" and rows["other"]["role"] == "unrelated"
    span = float(rows["x"]["to_value"]) - float(rows["x"]["from_value"])
    assert rows["x"]["low"] < -span < rows["x"]["high"] < rows["x"]["low"] + 0.3
    # x set at random has variance 1.64, and the rest of y has 2.0625.
    assert rows["x"]["total_bits"] == pytest.approx(np.log2(1 + 1.64 / 2.0625) / 2, abs=0.06)
    quick = total_effects(analysis.model, "x")
    assert set(quick) == {"m", "y", "sign", "echo"}
    assert quick["echo"].estimate == pytest.approx(-span, abs=0.15)


def test_driver_with_a_lumpy_or_exact_outcome():
    rng = np.random.default_rng(2)
    arm, weight = rng.choice(3, 300, p=[0.25, 0.3, 0.45]), rng.normal(75, 10, 300)
    data = {"arm": np.array(list("abc"))[arm], "weight": weight, "height": rng.normal(170, 8, 300)}
    data |= {
        "count": rng.poisson(20 + 5 * arm),
        "bmi": (1e4 * weight / data["height"] ** 2).round(1),
    }
    found = cg.analyze(data, graph=[("arm", "count")], outcome="count").drivers.iloc[0]
    assert (found["from_value"], found["to_value"]) == ("c", "a")
    assert found["total_bits"] == pytest.approx(found["bits"], abs=0.06)
    graph = [("weight", "bmi"), ("height", "bmi")]
    found = cg.analyze(data, graph=graph, outcome="bmi").drivers.iloc[0]
    slope = (1e4 / data["height"] ** 2).mean()
    span = float(found["to_value"]) - float(found["from_value"])
    assert (found["low"], found["high"]) == pytest.approx((slope * span,) * 2, abs=0.15)


def test_what_if_refuses_an_arrow_with_a_hidden_cause():
    rows = LINEAR.sample(100)
    model = cg.fit(rows, cg.Graph([("x", "m"), ("m", "y")], bidirected=[("m", "y")]))
    with pytest.raises(cg.InputError, match="m -> y does to a row is not identified"):
        cg.what_if(model, rows, {"x": 1})


def test_driver_that_a_search_missed_is_found_by_its_effect():
    rng = np.random.default_rng(3)
    a, b, idle, *noise = rng.normal(size=(5, 1000))
    m = 0.05 * b + noise[0]
    data = {"a": a, "b": b, "idle": idle, "m": m, "y": a + 0.5 * b + 0.2 * m + noise[1]}
    links = (Arrow("b", "m", directed=True), Arrow("m", "y", directed=True))
    graph = cg.Discovery(links, tuple({"name": name} for name in data), tests=10)
    found = cg.analyze(data, graph=graph, outcome="y").drivers
    assert found["column"].tolist() == ["a", "b", "m", "idle"]
    assert found["role"].tolist() == ["direct", "direct", "direct", "unrelated"]
    assert found["overlap"][0] > 0.9
    assert found["decided"].tolist() == [False, False, True, True]


def test_a_column_across_an_undecided_link_is_not_said_to_follow_from_the_outcome():
    y, *noise = np.random.default_rng(0).normal(size=(3, 500))
    data = {"y": y, "rival": y + noise[0], "echo": y + noise[1]}
    links = (Arrow("y", "rival", directed=False), Arrow("y", "echo", directed=True))
    graph = cg.Discovery(links, tuple({"name": name} for name in data), tests=3)
    text = str(cg.analyze(data, graph=graph, outcome="y"))
    assert "Follow from it: 'echo'." in text and "direction is open: 'rival'." in text


def test_what_if_reads_numbers_stored_as_text_as_the_fit_did():
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    frame = pd.DataFrame({"x": x, "y": 2 * x + noise}).round(3)
    text = frame.astype(str)
    text.loc[0, "y"], frame.loc[0, "y"] = "n/a", np.nan
    model = cg.fit(text, [("x", "y")])
    expected = cg.what_if(model, frame, {"x": 1})
    pd.testing.assert_frame_equal(cg.what_if(model, text, {"x": 1}), expected)


def test_a_column_without_a_link_shows_how_large_an_effect_the_rows_leave_open():
    x, noise = np.random.default_rng(0).normal(size=(2, 30))
    (row,) = cg.analyze({"x": 1 * (x > 0), "y": noise}, outcome="y").drivers.to_dict("records")
    assert (row["role"], row["effect"]) == ("unrelated", 0)
    assert row["low"] < 0 < row["high"]
    assert row["high"] - row["low"] == pytest.approx(4.1 * noise.std() / 7.5**0.5, rel=0.25)


def test_a_file_gives_the_effect_of_a_column_that_could_name_units(tmp_path):
    rng = np.random.default_rng(0)
    store = np.repeat(np.arange(10), 30)
    data = pd.DataFrame({"store": [f"s{k}" for k in store], "x": rng.normal(size=300)})
    data = data.assign(y=(store + data.x + rng.normal(size=300)).round(3))
    data.to_csv(path := tmp_path / "stores.csv", index=False)
    table = cg.read_table(path)
    found = cg.effect(table, "store", "y", values=("s0", "s5"), adjust=["x"])
    assert found.estimate == pytest.approx(5, abs=0.6)
    assert "store" in cg.discover(table, outcome="store").nodes
    assert "store" not in cg.discover(table).nodes
