import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.discovery import mixed_graphs
from causalgauge import InputError, discover
from causalgauge.examples import load_example
from tests.discovery.tables import (
    arrows,
    gaussian_chain,
    gaussian_collider,
    noises,
    nonlinear_chain,
    notes_with,
    pairs,
    reasons,
)

both_methods = pytest.mark.parametrize("method", ["auto", "pc"])


@both_methods
def test_a_collider_and_what_follows_from_it_are_named(method):
    found = reasons(discover(gaussian_collider(), method=method))
    assert found == {("a", "c"): "collider", ("b", "c"): "collider", ("c", "d"): "propagation"}


@both_methods
def test_a_gaussian_chain_is_left_undecided_without_a_collider(method):
    found = discover(gaussian_chain(), method=method)
    assert pairs(found) == {"ab", "bc"}
    assert {(arrow.directed, arrow.reason) for arrow in found.arrows} == {(False, "undecided")}
    assert set(reasons(found)) != {("a", "b"), ("c", "b")}


@both_methods
def test_the_shape_of_a_mechanism_orients_a_chain(method):
    found = discover(nonlinear_chain(), method=method)
    assert arrows(found) == {("a", "b"), ("b", "c")}
    assert "shape" in reasons(found).values()


def test_firmness_grows_with_the_rows():
    few, many = (discover(nonlinear_chain(rows)).arrows[0].firmness for rows in (200, 2000))
    assert 4 < few < many / 4


def test_pc_takes_kcdc_as_its_pairwise_method():
    x, e = noises(2, 300)
    found = discover({"y": x**3 + x + e, "x": x}, method="pc", pairwise="kcdc")
    assert reasons(found) == {("x", "y"): "shape"}


def test_non_gaussian_noise_orients_a_line():
    x, e = np.random.default_rng(0).uniform(size=(2, 600))
    assert arrows(discover({"y": x + e, "x": x})) == {("x", "y")}


def test_a_cause_that_only_turns_anothers_effect_round_is_found():
    x, coin, e = noises(3, 1000)
    table = {"x": x, "t": coin > 0, "y": np.sign(coin) * x + 0.5 * e}
    found = discover(table, knowledge={"tiers": [["x", "t"], ["y"]]})
    assert pairs(found) == {"xy", "ty"}


def test_two_categories_fit_either_way():
    x, e = np.random.default_rng(0).integers(3, size=(2, 600))
    words = np.array(list("uvwxy"))
    assert list(reasons(discover({"x": words[x], "y": words[x + e]})).values()) == ["undecided"]


@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_table_of_every_type_gives_its_graph(missing):
    table, truth = mixed_graphs.simulate(7, rows=1500, columns=7, edges=8, missing=missing)
    assert set(reasons(discover(table))) == {(f"x{a}", f"x{b}") for a, b in np.argwhere(truth)}


@both_methods
@settings(max_examples=3)
@given(seed=st.integers(0, 1000), unit=st.sampled_from([1e-9, 1e9]))
def test_order_of_rows_and_columns_and_units_change_nothing(method, seed, unit):
    frame = pd.DataFrame(mixed_graphs.simulate(seed, rows=300, columns=5, edges=5, missing=0.03)[0])
    other = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    measured = [name for name in frame if frame[name].nunique() > 100]
    other[measured] = (other[measured] + 1000) * unit
    assert discover(other, method=method).arrows == discover(frame, method=method).arrows


def test_resamples_tell_a_sure_edge_from_a_marginal_one_whatever_the_jobs(monkeypatch):
    table = nonlinear_chain(300)
    table["d"] = 0.25 * table["a"] + noises(1, 300, seed=1)[0]
    found = discover(table, resamples=10)
    shares = {
        "".join(sorted((a.cause, a.effect))): (a.present, a.same_direction) for a in found.arrows
    }
    assert shares["ab"] == shares["bc"] == (1, 1)
    assert 0 < shares["ad"][0] < 1
    monkeypatch.setattr("causalgauge.parallel.workers._SECONDS_WORTH_WORKERS", 1e-9)
    assert discover(table, resamples=10, n_jobs=2) == found


def test_a_hidden_common_cause_is_flagged_and_a_direct_one_is_not():
    hidden, e, f = noises(3, 1000)
    confounded = {"x": np.sin(2 * hidden) + 0.1 * e, "y": np.cos(2 * hidden) + 0.1 * f}
    assert [arrow.maybe_confounded for arrow in discover(confounded).arrows] == [True]
    assert [arrow.maybe_confounded for arrow in discover(nonlinear_chain()).arrows] == [False] * 2


def test_the_result_says_once_what_it_assumes_and_is_strict_json():
    found = discover(gaussian_collider())
    assert len(notes_with(found, "hidden common causes")) == 1
    assert found.tests == 6
    content = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert [column["name"] for column in content["columns"]] == list("abcd")


def test_cars_are_sparse_and_claim_nothing_about_what_causes_the_year():
    found = discover(load_example("cars"))
    assert 7 <= len(found.arrows) <= 14
    assert not [arrow for arrow in arrows(found) if arrow[1] == "year"]
    assert notes_with(found, "are left out")


def test_a_dense_graph_that_fits_keeps_its_weak_edges():
    values = noises(6, 3000)
    for effect in range(1, 6):
        values[effect] += 2 * values[0] + 0.25 * values[1:effect].sum(axis=0)
    assert len(discover(dict(zip("abcdef", values, strict=True))).arrows) >= 13


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ges"}, "'auto', 'pc'"),
        ({"pairwise": "kcdc"}, "method='pc'"),
        ({"method": "pc", "pairwise": "coin"}, "'kcdc'"),
        ({"resamples": -1}, "whole number"),
        ({"resamples": 2.5}, "whole number"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        discover(gaussian_chain(), **options)


def test_a_network_of_categories_is_oriented_as_far_as_its_class_and_no_further():
    rng = np.random.default_rng(0)

    def effect(*causes):
        cells = np.ravel_multi_index(causes, [3] * len(causes))
        chances = rng.dirichlet([0.7] * 3, 3 ** len(causes))[cells]
        return (chances.cumsum(axis=1)[:, :2] < rng.random((len(cells), 1))).sum(axis=1)

    hub, other = rng.integers(3, size=(2, 3000))
    left, right = effect(hub), effect(hub)
    codes = {"hub": hub, "other": other, "left": left, "right": right, "sink": effect(left, other)}
    found = discover({name: np.array(list("xyz"))[values] for name, values in codes.items()})
    assert arrows(found) == {("left", "sink"), ("other", "sink")}
    assert {frozenset(pair) for pair in found.graph.undirected} == {
        frozenset({"hub", "left"}),
        frozenset({"hub", "right"}),
    }


@pytest.mark.parametrize("seed", [101, 106])
def test_a_dense_linear_gaussian_graph_gives_its_links(seed):
    # Moving columns, joining spouses and taking detours are each needed to get there.
    rng = np.random.default_rng(seed)
    links = rng.permutation(list(combinations(range(10), 2)))[:15].tolist()
    values = np.zeros((10, 1000))
    for effect in range(10):
        causes = [a for a, b in links if b == effect]
        weights = rng.choice([-1, 1], len(causes)) * rng.uniform(0.7, 1.3, len(causes))
        values[effect] = weights @ values[causes] + rng.normal(size=1000)
        values[effect] /= values[effect].std()
    assert pairs(discover(dict(zip("0123456789", values, strict=True)))) == {
        f"{a}{b}" for a, b in links
    }


def test_in_a_crowded_graph_a_rare_event_keeps_a_link_that_adds_little_to_its_cause():
    cars = {column.name: column.values for column in load_example("cars").columns}
    weight = (cars["weight"] - cars["weight"].mean()) / cars["weight"].std()

    def is_linked(seed):
        event = 0.45 * weight + noises(1, len(weight), seed)[0] > 1.4
        return any("event" in pair for pair in pairs(discover(cars | {"event": event}, lags=0)))

    assert sum(map(is_linked, range(8))) >= 6


def test_pc_with_a_named_pair_method_draws_its_own_colliders():
    found = discover(gaussian_collider(2000), method="pc", pairwise="kcdc")
    reasons = {(arrow.cause, arrow.effect): arrow.reason for arrow in found.arrows}
    assert reasons == {("a", "c"): "collider", ("b", "c"): "collider", ("c", "d"): "propagation"}
