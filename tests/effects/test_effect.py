"""Effects from tables, against the values that generated them."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import ttest_ind

import causalgauge as cg
from causalgauge.results.arrow import Arrow

GRAPH = [("z", "x"), ("z", "y"), ("x", "m"), ("m", "y"), ("x", "y"), ("x", "c"), ("y", "c")]
GRAPH += [("i", "x"), ("w", "y")]


def system(n=3000, seed=0, binary=True):
    """x raises y by 2: 1.5 directly, and 0.5 through m. z confounds, and c is a collider."""
    rng = np.random.default_rng(seed)
    z, i, w, *noise = rng.normal(size=(7, n))
    x = z + i + noise[0]
    x = (x > 0).astype(int) if binary else x
    m = x + noise[1]
    y = 1.5 * x + 0.5 * m + 2 * np.sin(z) + w + noise[2]
    return pd.DataFrame({"z": z, "i": i, "w": w, "x": x, "m": m, "y": y, "c": x + y + noise[3]})


def assert_near(found, truth, within):
    assert found.estimate == pytest.approx(truth, abs=within)
    assert found.low < found.estimate < found.high
    assert abs(found.estimate - truth) < 0.8 * (found.high - found.low) < 4 * within


@pytest.mark.parametrize("binary", [True, False])
def test_graph_gives_the_efficient_set_without_mediator_collider_or_instrument(binary):
    found = cg.effect(system(binary=binary), "x", "y", values=(0, 1), graph=GRAPH)
    assert found.adjusted_for == ("w", "z")
    assert_near(found, 2, 0.12)
    assert found.summary.startswith("Changing x from 0 to 1 raises y by ")
    assert 0 < found.robustness < 1


def test_randomized_cause_gives_welchs_interval():
    data = system(200)
    found = cg.effect(data, "x", "y", knowledge={"randomized": ["x"]})
    welch = ttest_ind(data.y[data.x == 1], data.y[data.x == 0], equal_var=False)
    assert (found.method, found.adjusted_for) == ("randomized", ())
    assert (found.low, found.high) == pytest.approx(tuple(welch.confidence_interval()), abs=2e-3)


def test_robustness_is_that_of_least_squares():
    data = system(80, binary=False).assign(y=lambda d: d.x + d.w + d.i)
    data[["x", "w"]] = np.where(data[["x", "w"]] > 0, 1, 0)
    design = np.column_stack([data.x, data.w, np.ones(80)])
    slopes, left, *_ = np.linalg.lstsq(design, data.y)
    f2 = slopes[0] ** 2 / np.linalg.inv(design.T @ design)[0, 0] / left[0]
    found = cg.effect(data, "x", "y", adjust="w")
    assert found.robustness == pytest.approx((np.sqrt(f2**2 + 4 * f2) - f2) / 2, abs=1e-4)


@pytest.mark.parametrize("options", [{}, {"adjust": []}])
def test_trait_can_be_the_cause(options):
    trait, *noise = np.random.default_rng(7).normal(size=(6, 600))
    data = {f"q{k}": trait + 0.4 * noise[k] for k in range(4)} | {"y": trait + noise[4]}
    known = {"traits": {"t": ["q0", "q1", "q2", "q3"]}}
    found = cg.effect(data, "t", "y", values=(0, 1), knowledge=known, **options)
    assert found.estimate == pytest.approx(1, abs=0.2)


def test_tiers_adjust_for_what_came_earlier():
    tiers = {"tiers": [["z", "i", "w"], ["x"], ["m", "y", "c"]]}
    found = cg.effect(system(), "x", "y", knowledge=tiers)
    assert found.adjusted_for == ("i", "w", "z")
    assert_near(found, 2, 0.2)


def test_no_graph_gives_an_interval_that_holds_the_truth():
    found = cg.effect(system(1500)[["z", "w", "x", "m", "y"]], "x", "y")
    assert found.low < 2 < found.high
    assert any("same data" in note for note in found.notes)


def test_treated_and_subgroups_have_their_own_effects():
    rng = np.random.default_rng(1)
    old = rng.random(4000) < 0.5
    x = rng.random(4000) < np.where(old, 0.8, 0.2)
    data = {"age": np.where(old, "old", "young"), "x": x}
    data["y"] = 3 * old + x * np.where(old, 3, 1) + rng.normal(size=4000)
    assert_near(cg.effect(data, "x", "y", adjust="age", population="treated"), 2.6, 0.15)
    found = cg.effect(data, "x", "y", adjust=[], by="age")
    assert_near(found, 2, 0.15)
    each = found.to_frame().set_index("group")["estimate"].to_dict()
    assert each == pytest.approx({"old": 3, "young": 1}, abs=0.15)
    assert "differ by more than chance" in found.notes[0]


def test_every_level_and_a_yes_or_no_outcome():
    rng = np.random.default_rng(2)
    z = rng.normal(size=6000)
    plan = np.digitize(z + 2 * rng.normal(size=6000), [-1, 1])
    left = rng.random(6000) < expit(z - plan)
    data = {"z": z, "plan": np.array(["a", "b", "c"])[plan], "left": np.where(left, "yes", "no")}
    found = cg.effect(data, "plan", "left", values=("a", "C"), adjust="z")
    truth = [expit(z - k).mean() for k in range(3)]
    assert found.to_frame()["mean"].tolist() == pytest.approx(truth, abs=0.03)
    assert "from a to c lowers the chance that left is yes by" in found.summary


def test_curve_bends_and_defaults_to_the_quartiles():
    rng = np.random.default_rng(3)
    z = rng.normal(size=3000)
    x = 0.6 * z + 0.8 * rng.normal(size=3000)
    found = cg.effect({"x": x, "z": z, "y": rng.poisson(1 + x**2 + z**2)}, "x", "y", adjust="z")
    assert found.values == pytest.approx(np.quantile(x, [0.25, 0.75]), abs=0.01)
    curve = found.to_frame()
    assert curve["mean"].tolist() == pytest.approx((2 + curve["value"] ** 2).tolist(), abs=0.25)


def test_wrong_mechanisms_do_not_become_a_wrong_effect():
    data = system(binary=False)
    # Without the direct arrow, the mechanisms credit x with too little.
    graph = [("z", "x"), ("z", "y"), ("x", "m"), ("m", "y")]
    found = cg.effect(cg.fit(data, graph), "x", "y", values=(0, 1))
    assert_near(found, 2, 0.15)
    assert any("disagrees" in note for note in found.notes)


def test_an_interval_from_a_graph_allows_for_a_bend_too_faint_for_the_mechanisms():
    def covers(seed):
        z, u, e = np.random.default_rng(seed).normal(size=(3, 150))
        x = z + u
        table = {"z": z, "x": x, "y": 0.8 * np.tanh(x) + 0.4 * z + e}
        found = cg.effect(
            table, "x", "y", values=(-1, 1), graph=[("z", "x"), ("z", "y"), ("x", "y")]
        )
        return found.low < 1.6 * np.tanh(1) < found.high

    assert sum(map(covers, range(40))) >= 34


def test_a_lone_path_is_no_surer_than_the_whole_effect():
    z, u, e = np.random.default_rng(0).normal(size=(3, 150))
    table = {"z": z, "x": z + u, "y": np.tanh(z + u) + 0.4 * z + e}
    found = cg.effect(table, "x", "y", graph=[("z", "x"), ("z", "y"), ("x", "y")], paths=True)
    assert found.paths[0].high - found.paths[0].low >= found.high - found.low


def test_paths_add_up():
    found = cg.effect(system(), "x", "y", graph=GRAPH, paths=True)
    parts = found.to_frame("paths").set_index("path")["estimate"]
    assert parts[["x -> y", "x -> m -> y"]].tolist() == pytest.approx([1.5, 0.5], abs=0.12)
    assert parts.sum() == pytest.approx(found.estimate)


def test_undecided_link_gives_the_range_and_is_named():
    graph = cg.Graph([("z", "y"), ("x", "y"), ("w", "y")], [("z", "x"), ("x", "c")])
    found = cg.effect(system(), "x", "y", graph=graph)
    first, other = (row.estimate for row in found.alternatives)
    assert first == found.estimate == pytest.approx(2, abs=0.15)
    assert other > 3 and found.high > other
    assert set(found.settle) == {"x", "z"} and "settle first" in found.summary


def hidden(n=6000, binary=False):
    rng = np.random.default_rng(4)
    u, i, w, *noise = rng.normal(size=(6, n))
    x = u + i + w + noise[0]
    x = (x > 0).astype(int) if binary else x
    m = 0.8 * x + noise[1]
    return pd.DataFrame({"i": i, "w": w, "x": x, "m": m, "y": 1.25 * m + 2 * u + w + noise[2]})


def test_hidden_cause_gives_no_number_and_names_an_instrument():
    graph = cg.Graph([("i", "x"), ("x", "y"), ("u", "x"), ("u", "y")], latent=["u"])
    found = cg.effect(hidden(300), "x", "y", graph=graph)
    assert (found.estimate, found.low, found.method) == (None, None, "not identified")
    assert "hidden cause" in found.summary and "'i' could serve" in found.summary


def test_collider_between_hidden_causes_is_left_alone():
    graph = cg.Graph([("x", "y")], bidirected=[("x", "w"), ("w", "y")])
    found = cg.effect(hidden(300), "x", "y", graph=graph)
    assert (found.method, found.adjusted_for) == ("adjustment", ())


@pytest.mark.parametrize("binary", [True, False])
def test_front_door(binary):
    graph = cg.Graph([("x", "m"), ("m", "y"), ("w", "x"), ("w", "y")], bidirected=[("x", "y")])
    found = cg.effect(hidden(binary=binary), "x", "y", values=(0, 1), graph=graph)
    assert (found.method, found.through) == ("front door", ("m",))
    assert_near(found, 1, 0.12)


def test_instrument_is_two_stage_least_squares():
    data = hidden()
    found = cg.effect(data, "x", "y", values=(0, 1), instrument="i", adjust="w")
    z, x = (np.column_stack([data[name], data.w, np.ones(len(data))]) for name in "ix")
    assert found.estimate == pytest.approx(np.linalg.solve(z.T @ x, z.T @ data.y)[0], rel=1e-8)
    assert_near(found, 1, 0.1)
    useless = data.assign(i=np.random.default_rng(0).permutation(data.i))
    assert "hardly moves" in cg.effect(useless, "x", "y", instrument="i").summary


def test_clusters_are_held_fixed_or_widen_the_interval():
    rng = np.random.default_rng(5)
    school, level, arm = np.arange(60).repeat(20), rng.normal(size=60), np.arange(60) % 2
    x = 2 * level[school] + rng.normal(size=1200)
    y = 5 * level[school] - x + rng.normal(size=1200)
    data = {"school": school, "x": x, "y": y, "arm": arm[school]}
    assert_near(cg.effect(data, "x", "y", values=(0, 1), adjust=[], group="school"), -1, 0.15)
    found = cg.effect(data, "arm", "y", adjust=[], group="school")
    means = y.reshape(60, 20).mean(axis=1)
    low, high = ttest_ind(means[arm == 1], means[arm == 0]).confidence_interval()
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.05)


def test_weights_choose_the_population():
    rng = np.random.default_rng(6)
    z, x = rng.random((2, 3000)) < 0.5
    data = {"z": z, "x": x, "y": 4.0 * x * z + rng.normal(size=3000), "w": np.where(z, 3.0, 1.0)}
    assert_near(cg.effect(data, "x", "y", adjust="z", weights="w"), 3, 0.15)


def test_poor_overlap_and_extrapolation_are_said():
    data = system(1000, binary=False)
    assert "Extrapolation" in cg.effect(data, "x", "y", values=(0, 50), adjust="z").notes[0]
    found = cg.effect(data.assign(x=data.z + 0.4 * data.i > 0), "x", "y", adjust="z")
    assert found.overlap < 0.8 and "Poor overlap" in found.notes[0]
    fixed = cg.effect(
        data.assign(x=data.z > 0, s=np.sign(data.z).astype(str)), "x", "y", adjust="s"
    )
    assert fixed.estimate is None


def test_a_subgroup_without_any_overlap_is_marked():
    z, noise, error = np.random.default_rng(0).normal(size=(3, 600))
    side = np.arange(600) % 2
    x = np.where(side, z + 0.05 * noise, 2 * noise)
    data = {"z": z, "side": side, "x": x, "y": x + z + error}
    found = cg.effect(data, "x", "y", values=(-1, 1), adjust="z", by="side")
    assert [note for note in found.notes if note.startswith("Poor overlap where")] == [
        "Poor overlap where 'side' is 1: that estimate extrapolates."
    ]


def test_treated_rows_that_a_model_never_gives_have_no_effect():
    model = cg.StructuralModel({"y": lambda x, noise: x + noise}, {"x": lambda rng, n: np.ones(n)})
    found = cg.effect(model, "x", "y", values=(1, 2), population="treated")
    assert found.estimate is None and "never gives" in found.reason


def test_interval_widens_where_both_models_are_hard_to_fit():
    """Kang and Schafer's (2007) design, whose covariates are seen through awkward functions."""
    rng = np.random.default_rng(0)
    z = rng.normal(size=(4, 2000))
    x = rng.logistic(size=2000) < [-1, 0.5, -0.25, -0.1] @ z
    y = 10 * x + [27.4, 13.7, 13.7, 13.7] @ z + rng.normal(size=2000)
    seen = {
        "a": np.exp(z[0] / 2),
        "b": z[1] / (1 + np.exp(z[0])),
        "c": (z[0] * z[2] / 25 + 0.6) ** 3,
        "d": (z[1] + z[3] + 20) ** 2,
    }
    found = cg.effect(seen | {"x": x, "y": y}, "x", "y", adjust=list(seen))
    assert found.low < 10 < found.high and "widened" in found.notes[0]
    plain = cg.effect(dict(zip(seen, z, strict=True), x=x, y=y), "x", "y", adjust=list(seen))
    assert plain.high - plain.low < 0.3 and "widened" not in plain.notes[0]


def test_units_and_order_change_nothing():
    data = system(400)
    found = cg.effect(data, "x", "y", adjust=["z", "w"])
    other = data.assign(y=data.y * 1e9, z=data.z * 1e-9 + 5).iloc[::-1, ::-1]
    again = cg.effect(other, "x", "y", adjust=["w", "z"])
    assert (again.low, again.high) == pytest.approx((found.low * 1e9, found.high * 1e9), rel=1e-4)


def test_cause_after_the_outcome_has_no_effect():
    for given in ({"graph": GRAPH}, {"knowledge": {"tiers": [["x"], ["y"]]}}):
        found = cg.effect(system(100), "y", "x", **given)
        assert found.estimate == 0 and "'y' comes after 'x'" in found.summary


@pytest.mark.parametrize(
    ("cause", "options", "message"),
    [
        ("k", {"adjust": "z"}, "'k'.*(never varies|constant)"),
        ("g", {"values": ("a", "q"), "adjust": "z"}, "no level 'q' in 'g'"),
        ("x", {"values": (0, 7), "adjust": "z"}, "7"),
        ("x", {"values": (1, 1)}, "two different"),
        ("x", {"values": 1}, "two values"),
        ("y", {}, "both cause and outcome"),
        ("x", {"adjust": ["y"]}, "cannot also be adjusted"),
        ("x", {"graph": GRAPH, "by": "m"}, "'m' follows from 'x'"),
        ("g", {"graph": GRAPH}, "no node 'g' in the graph"),
        ("z", {"population": "treated"}, "needs a cause with levels"),
        ("x", {"population": "some"}, "population must be"),
    ],
)
def test_bad_question_is_refused(cause, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.effect(system(100).assign(k=1, g=["a", "b"] * 50), cause, "y", **options)


@pytest.mark.parametrize(
    ("file", "cause", "outcome", "population", "low", "high"),
    [
        ("lalonde/data_experiment.csv", "treat", "re78", "treated", 1594, 1994),
        ("lalonde/data_psid.csv", "treat", "re78", "treated", 1394, 2194),
        ("nhefs/data.csv", "qsmk", "wt82_71", "all", 3.0, 3.9),
    ],
)
def test_public_studies(public, file, cause, outcome, population, low, high):
    data = pd.read_csv(public / "data/truth" / file)
    rest = data.columns.drop([cause, outcome])
    assert low < cg.effect(data, cause, outcome, adjust=rest, population=population).estimate < high


@pytest.mark.parametrize(
    ("link", "estimate", "case"),
    [
        (Arrow("y", "x", directed=True), 0, "'x' does come first"),
        (Arrow("x", "y", directed=False, maybe_confounded=True), None, "nothing is hidden"),
    ],
)
def test_discovered_obstacle_comes_with_the_answer_without_it(link, estimate, case):
    data = system(400)[["x", "y"]]
    found = cg.effect(data, "x", "y", graph=cg.Discovery((link,), tests=1))
    plain = data.y[data.x == 1].mean() - data.y[data.x == 0].mean()
    assert found.estimate == estimate
    assert f"If {case}, the effect is {plain:.2f}" in found.notes[0]


def test_a_chance_cannot_change_by_more_than_one():
    rng = np.random.default_rng(0)
    z, u, e = rng.normal(size=(3, 2000))
    table = {"z": z, "x": z + u, "y": 1 * (z + 2 * u + e > 0)}
    found = cg.effect(table, "x", "y", values=(-4, 4), instrument="z")
    assert 0.5 < found.low <= found.estimate == found.high == 1


@pytest.mark.parametrize("gappy", ["y", "w"])
@pytest.mark.parametrize("binary", [True, False])
def test_rows_lost_at_random_do_not_change_whose_effect_it_is(gappy, binary):
    """The effect is 1 + z, and the rows with a high z are mostly incomplete."""
    rng = np.random.default_rng(0)
    z, w, *noise = rng.normal(size=(4, 4000))
    x = 1.0 * (noise[0] + 0.5 * z > 0) if binary else noise[0] + 0.5 * z
    data = pd.DataFrame({"z": z, "w": w, "x": x, "y": (1 + z) * x + z + w + noise[1]})
    data.loc[rng.random(4000) < expit(1.2 * z), gappy] = np.nan
    found = cg.effect(data, "x", "y", values=(0, 1), adjust=["z", "w"])
    assert found.rows == len(data.dropna())
    assert_near(found, 1, 0.2)


def test_subgroups_of_a_number_are_its_thirds():
    rng = np.random.default_rng(0)
    size, x = rng.permutation(3000) / 100, rng.integers(2, size=3000)
    data = {"size": size, "x": x, "y": x * (size // 10) + rng.normal(0, 0.5, 3000)}
    groups = cg.effect(data, "x", "y", adjust=[], by="size").subgroups
    assert [each.label for each in groups] == ["up to 10", "10 to 20", "over 20"]
    assert [each.estimate for each in groups] == pytest.approx([0, 1, 2], abs=0.1)


def test_a_scale_s_rare_end_is_not_compared_by_default():
    rng = np.random.default_rng(0)
    shop = rng.integers(4, size=3000)
    step = np.where((shop == 0) & (rng.random(3000) < 0.05), 3, rng.integers(3, size=3000))
    data = {"shop": np.array(list("abcd"))[shop], "size": np.array(["S", "M", "L", "XL"])[step]}
    data["price"] = 4 * step + shop + rng.normal(size=3000)
    found = cg.effect(data, "size", "price", adjust="shop")
    assert found.values == ("S", "L") and found.estimate == pytest.approx(8, abs=0.15)
