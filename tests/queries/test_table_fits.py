"""The linear, counted and nearest-neighbour fits of a table."""

import math

import numpy as np
import pytest

import causalgauge as cg
from causalgauge import (
    DiscreteNetwork,
    InputError,
    LinearGaussian,
    compare_measures,
    strength,
    strengths,
)
from causalgauge.data.table import Column, Table
from causalgauge.numerics.ties import untied
from causalgauge.queries.classical.least_squares import Regression
from causalgauge.queries.classical.neighbours import neighbour_divergence

X, BOTH = [("x", "y")], [("x", "y"), ("z", "y")]
LINEAR = LinearGaussian(
    {("z", "x"): 1.5, ("x", "y"): 1, ("z", "y"): -0.5, ("z", "w"): 1, ("w", "y"): 0},
    intercepts={"x": 3, "y": -2},
)
DISCRETE = DiscreteNetwork(
    {
        "z": [0.4, 0.6],
        "x": [[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]],
        "w": [[0.7, 0.3], [0.3, 0.7]],
        "y": lambda x, z, w: [0.3 + 0.3 * x - 0.2 * z, 0.7 - 0.3 * x + 0.2 * z],
    },
    parents={"x": ["z"], "w": ["z"]},
)


def table_of(columns, kind="continuous"):
    return Table(tuple(Column(n, kind, np.array(v, dtype=float)) for n, v in columns.items()))


def fit_by(method):
    def fit(table, parents):
        graph = [(cause, effect) for effect, causes in parents.items() for cause in causes]
        return cg.fit(table, graph, method=method, lags=0)

    return fit


fit_gaussian, fit_counts, fit_neighbours = map(fit_by, ["gaussian", "counts", "knn"])


def fitted(fit, model, n, seed=0):
    return fit(table_of(model.sample(n, rng=seed)), model.parents)


@pytest.mark.parametrize(("fit", "model"), [(fit_gaussian, LINEAR), (fit_counts, DISCRETE)])
def test_large_sample_recovers_the_model(fit, model):
    found = fitted(fit, model, 100_000)
    exact = {(a.cause, a.effect): a for a in strengths(model).arrows}
    for arrow in strengths(found).arrows:
        truth = exact[arrow.cause, arrow.effect]
        assert arrow.bits == pytest.approx(truth.bits, abs=0.01)
        assert arrow.significant == (truth.bits > 0)
        assert arrow.sign == truth.sign or not arrow.significant
    assert strength(found.network, BOTH).bits == pytest.approx(strength(model, BOTH).bits, abs=0.01)
    assert found.network.sample(50_000).mean().to_dict() == pytest.approx(
        model.sample(50_000).mean().to_dict(), abs=0.05
    )
    rivals, expected = (compare_measures(m, X).to_frame()["value"] for m in (found, model))
    assert rivals.tolist() == pytest.approx(expected.tolist(), abs=0.015, nan_ok=True)


@pytest.mark.parametrize(
    ("fit", "model", "runs"), [(fit_gaussian, LINEAR, 100), (fit_counts, DISCRETE, 40)]
)
def test_intervals_cover_without_being_wide(fit, model, runs):
    cuts = [("x",), ("w",), ("x", "z")]
    truth = np.array([strength(model, [(c, "y") for c in cut]).bits for cut in cuts])
    costs = [
        fitted(fit, model, 500, seed).cut_costs("y", cuts, np.random.default_rng(seed))
        for seed in range(runs)
    ]
    bits, low, high, p = np.array(
        [[(c.bits, c.low, c.high, c.p_value) for c in r] for r in costs]
    ).T
    assert ((truth >= low.T) & (truth <= high.T)).mean() >= 0.9
    assert (high - low).mean(axis=1)[[0, 2]] == pytest.approx(
        3.92 * bits.std(axis=1)[[0, 2]], rel=0.3
    )
    assert bits.mean(axis=1) == pytest.approx(truth, abs=0.015)
    assert (p[1] < 0.05).mean() <= 0.125


def test_gaussian_error_is_the_jackknife_error():
    values = LINEAR.sample(400)[["x", "z", "w", "y"]].to_numpy()

    def bits(rows):
        table = table_of(dict(zip("xzwy", rows.T, strict=True)))
        return fit_gaussian(table, {"y": "xzw"}).cut_costs("y", [("x", "z")], None)[0].bits

    left_out = [bits(np.delete(values, row, axis=0)) for row in range(len(values))]
    jackknife = np.std(left_out) * math.sqrt(len(values) - 1)
    assert Regression(values).error([0, 1]) == pytest.approx(jackknife, rel=0.03)


@pytest.mark.parametrize("fit", [fit_gaussian, fit_neighbours])
def test_units_change_nothing(fit):
    frame = LINEAR.sample(300)
    scaled = frame * [1e9, 1e-9, 1e3, 1] + [0, 0, 1e9, 0]
    one, other = (strength(fit(table_of(f), LINEAR.parents), BOTH) for f in (frame, scaled))
    assert (other.bits, other.low, other.high) == pytest.approx((one.bits, one.low, one.high), 1e-4)


@pytest.mark.parametrize("fit", [fit_gaussian, fit_counts, fit_neighbours])
def test_each_target_uses_its_own_complete_rows(fit):
    frame = DISCRETE.sample(200).astype(float)
    frame.loc[:49, "y"] = np.nan
    rows = {a.effect: a.rows for a in strengths(fit(table_of(frame), DISCRETE.parents)).arrows}
    assert rows == {"x": 200, "w": 200, "y": 150}
    frame.loc[5:, "x"] = np.nan
    with pytest.raises(InputError, match=r"Only \d rows have a value"):
        strengths(fit(table_of(frame), DISCRETE.parents))


@pytest.mark.parametrize("fit", [fit_gaussian, fit_neighbours])
def test_straight_lines_refuse_categories(fit):
    colour = Column("x", "category", np.arange(60.0) % 3, ("red", "green", "blue"))
    with pytest.raises(InputError, match=r"categories in 'x'.*'auto'"):
        fit(Table((colour, Column("y", "continuous", np.arange(60.0)))), {"y": ("x",)})


def test_total_is_infinitely_caused_and_its_own_effect_is_not_pinned_down():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 200))
    table = table_of({"a": a, "b": b, "c": c, "total": a + b, "y": a + c + noise})
    model = fit_gaussian(table, {"total": ("a", "b", "c"), "y": ("a", "b", "c", "total")})
    found = {(x.cause, x.effect): x for x in strengths(model).arrows}
    assert [found[cause, "total"].bits for cause in "abc"] == [math.inf, math.inf, 0]
    assert (found["total", "y"].pinned_down, found["total", "y"].high) == (False, math.inf)
    assert found["c", "y"].low < 0.5 < found["c", "y"].high < 1


def test_counts_mark_combinations_never_seen():
    z = np.arange(400) % 2
    model = fit_counts(table_of({"z": z, "x": z, "y": z}), {"y": ("x", "z")})
    found = strength(model, X)
    assert (found.bits, found.off_support, found.pinned_down) == (0, 0.5, False)


def test_counts_keep_the_names_of_states():
    x = Column("x", "category", np.arange(200.0) % 2, ("female", "male"))
    model = fit_counts(Table((x, Column("y", "count", 5 * x.values))), {"y": ("x",)})
    assert model.network.query("y", {"x": "male"}).to_dict() == {0: 0, 5: 1}
    assert (strength(model, X).bits, strength(model, X).sign) == (pytest.approx(1, abs=0.01), 1)


def test_counts_refuse_measurements_and_huge_tables():
    with pytest.raises(InputError, match=r"allows 100 different values.*'x'"):
        fitted(fit_counts, LINEAR, 200)
    columns = dict(zip("abcy", np.random.default_rng(0).integers(50, size=(4, 999)), strict=True))
    with pytest.raises(InputError, match="6,250,000 cells, over the limit of 1,000,000"):
        fit_counts(table_of(columns), {"y": ("a", "b", "c")})


def test_neighbour_divergence_matches_all_pairs_of_distances():
    p, q = np.random.default_rng(0).normal(size=(2, 50, 3))
    within, between = (np.sort(np.linalg.norm(p[:, None] - s, axis=2)) for s in (p, q))
    expected = 3 * np.log2(between[:, 1] / within[:, 2]).mean() + math.log2(50 / 49)
    assert neighbour_divergence(p, q, 2) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("coefficients", "cut", "expected"),
    [
        # The sample formula as the paper prints it converges to 1.08 here.
        ({("x", "y"): 1}, X, 0.5),
        # One permutation for both arrows would keep them dependent, and give 0.
        ({("z", "x"): 3, ("x", "y"): 1 / 3, ("z", "y"): -1}, BOTH, 0.354),
    ],
)
def test_neighbours_converge_to_the_strength(coefficients, cut, expected):
    model = LinearGaussian(coefficients)
    assert strength(model, cut).bits == pytest.approx(expected, abs=1e-3)
    # The standard error is about 0.015 bits, and the bias smaller.
    assert strength(fitted(fit_neighbours, model, 20_000), cut).bits == pytest.approx(
        expected, abs=0.05
    )


def test_neighbours_cope_with_heavy_ties():
    rng = np.random.default_rng(0)
    x, idle = rng.integers(2, size=(2, 10_000))
    y = np.round(20 * x + 2 * rng.normal(size=len(x)))
    model = fit_neighbours(table_of({"x": x, "idle": idle, "y": y}), {"y": ("x", "idle")})
    assert [a.bits for a in strengths(model).arrows] == pytest.approx([1, 0], abs=0.06)


def test_untied_values_keep_their_order():
    values = np.random.default_rng(0).choice([0, 0.1, 5, 6], 500)
    spread = untied(values, np.random.default_rng(0))
    assert len(set(spread)) == len(values)
    assert (np.diff(values[spread.argsort()]) >= 0).all()
