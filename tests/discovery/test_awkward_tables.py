import numpy as np
import pytest

from causalgauge import InputError, discover
from causalgauge.discovery import problem
from tests.discovery.tables import (
    arrows,
    gaussian_chain,
    noises,
    nonlinear_chain,
    notes_with,
    pairs,
    reasons,
)

both_methods = pytest.mark.parametrize("method", ["auto", "pc"])


@both_methods
def test_independent_columns_give_an_empty_graph_that_is_explained(method):
    found = discover(noises(20).T, method=method)
    assert not found.arrows
    assert notes_with(found, "No column depends on another")


@both_methods
def test_thirty_rows_find_a_strong_link_and_say_what_they_would_miss(method):
    x, e, z = noises(3, 30)
    found = discover({"x": x, "y": x + 0.3 * e, "z": z}, method=method)
    assert pairs(found) == {"xy"} and not arrows(found)
    assert notes_with(found, "With 30 rows, a link weaker than a correlation of about 0.4")


def test_nine_rows_are_refused_and_ten_rows_of_many_columns_are_not():
    with pytest.raises(InputError, match="rows"):
        discover(noises(3, 9).T)
    assert len(discover(noises(15, 10).T).arrows) <= 1


@pytest.mark.parametrize("blur", [1e-7, 1e-4, 1e-2])
def test_a_near_copy_adds_one_edge_and_loses_none(blur):
    table = nonlinear_chain()
    table["z"] = table["a"] + blur * noises(1, seed=1)[0]
    found = pairs(discover(table))
    assert found - {"az"} in ({"ab", "bc"}, {"bz", "bc"})


def test_a_total_with_rounding_error_has_its_parts_as_parents():
    a, b, other, e = noises(4)
    found = discover({"a": a, "b": b, "t": a + b + 1e-3 * e, "u": other})
    assert arrows(found) == {("a", "t"), ("b", "t")} and len(found.arrows) == 2


def test_an_exact_formula_draws_in_no_other_column():
    a, b, e, f = noises(4)
    found = discover({"a": a, "b": b, "p": a * b, "q": np.sin(a) + 0.5 * e, "u": f})
    assert pairs(found) == {"ap", "bp", "aq"}


def test_a_log_of_another_column_keeps_that_columns_links():
    a, e, f = noises(3)
    found = pairs(discover({"a": a, "b": np.exp(a), "c": a + e, "u": f}))
    assert found - {"ab"} in ({"ac"}, {"bc"})


@both_methods
def test_both_of_two_collinear_parents_are_kept(method):
    a, own, e = noises(3, 2000)
    b = a + 0.15 * own
    assert pairs(discover({"a": a, "b": b, "y": a + b + 0.5 * e}, method=method)) == {
        "ab",
        "ay",
        "by",
    }


@both_methods
@pytest.mark.parametrize("coarsen", [np.round, lambda values: np.maximum(values, 0)])
def test_heavy_ties_and_zeros_neither_add_nor_lose_an_edge(method, coarsen):
    a, e, f, g = noises(4, 1000)
    b = coarsen(a + e)
    assert pairs(discover({"a": a, "b": b, "c": b + f, "u": coarsen(g)}, method=method)) == {
        "ab",
        "bc",
    }


@both_methods
def test_a_column_that_is_mostly_missing_spoils_nothing_else(method):
    table = nonlinear_chain(1000)
    table["m"] = np.where(np.arange(1000) < 100, table["c"] + 0.3 * noises(1, 1000, 1)[0], np.nan)
    found = discover(table, method=method)
    assert pairs(found) == {"ab", "bc", "cm"} and {("a", "b"), ("b", "c")} <= set(arrows(found))
    assert sorted(arrow.rows for arrow in found.arrows) == [100, 1000, 1000]
    assert notes_with(found, "Most cells of 'm' are missing")


def test_a_mostly_missing_mediator_is_not_bypassed():
    table = gaussian_chain(2000)
    table["b"][200:] = np.nan
    assert pairs(discover(table)) == {"ab", "bc"}


@both_methods
def test_columns_that_are_never_seen_together_are_not_joined(method):
    a, e, f = noises(3)
    first = np.arange(600) < 300
    table = {"a": a, "x": np.where(first, a + e, np.nan), "y": np.where(first, np.nan, a + f)}
    assert pairs(discover(table, method=method)) == {"ax", "ay"}


@both_methods
def test_a_category_of_many_levels_explains_away_what_it_confounds(method):
    rng = np.random.default_rng(0)
    site, idle = rng.integers(28, size=(2, 1000))
    means, (e, f) = rng.normal(size=28)[site], noises(2, 1000, seed=1)
    table = {
        "s": [f"s{k}" for k in site],
        "u": [f"u{k}" for k in idle],
        "x": means + e,
        "y": means + f,
    }
    assert pairs(discover(table, method=method)) == {"sx", "sy"}


def test_a_few_wild_values_make_no_edge():
    values = noises(4)
    values[:, 0], values[:2, 1] = 1e4, -300
    assert not discover(values.T).arrows


def test_a_column_that_a_resample_leaves_constant_or_empty_is_harmless():
    table = nonlinear_chain(100)
    table["rare"], table["thin"] = np.arange(100) < 2, np.r_[1.5, 2.5, 4.0, np.full(97, np.nan)]
    assert pairs(discover(table, resamples=20)) == {"ab", "bc"}


def test_a_long_table_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(problem, "_ROWS", (500, 500))
    found = discover(nonlinear_chain(3000))
    assert arrows(found) == {("a", "b"), ("b", "c")}
    assert notes_with(found, "a random 500 of the 3,000 rows")


def test_a_faint_effect_in_many_rows_is_found():
    treated, e, other = noises(3, 30_000)
    table = {"t": treated > 0, "y": 0.08 * (treated > 0) + e, "u": other}
    assert reasons(discover(table, knowledge={"tiers": [["t"], ["y"]]})) == {
        ("t", "y"): "knowledge"
    }


@pytest.mark.parametrize("seed", range(3))
def test_zeros_that_strike_at_random_leave_the_arrows_into_a_column(seed):
    x, z, noise, luck = np.random.default_rng(seed).normal(size=(4, 1000))
    y = np.where(luck > 0, 0, np.exp((x**3 / 3 + z + noise / 2) / 3))
    assert set(discover({"x": x, "z": z, "y": y}).graph.arrows) == {("x", "y"), ("z", "y")}


def test_inputs_of_an_exclusive_or_are_found_and_left_undecided():
    # A full factorial, in which every pair of columns is exactly independent.
    a, b, idle, repeat = np.indices((2, 2, 2, 100)).reshape(4, -1)
    data = {"a": a, "b": b, "idle": idle, "y": a ^ b ^ (repeat < 10)}
    graph = discover(data).graph
    assert (graph.arrows, len(graph.undirected)) == ((), 2)
    assert {name for edge in graph.undirected for name in edge} == {"a", "b", "y"}
    ordered = discover(data, knowledge={"tiers": [["a", "b"], ["y"]]})
    assert set(ordered.graph.arrows) == {("a", "y"), ("b", "y")}
