"""Rows that belong to two groupings at once, either of which may drive the cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import causalgauge as cg
from causalgauge.data.rows import Clusters
from causalgauge.mechanisms.within import fixed_effects

BOTH = ["store", "product"]


def sales(seed, stores, products, rows=3000, amount=False):
    """Return rows in which t adds 1 to y, and the store, the product and x drive both."""
    rng = np.random.default_rng(seed)
    store, product = rng.integers(stores, size=rows), rng.integers(products, size=rows)
    a, b, x = (
        rng.normal(size=products)[product],
        rng.normal(size=stores)[store],
        rng.normal(size=rows),
    )
    lean = a + 0.7 * b + 0.5 * x
    t = lean + rng.normal(size=rows) if amount else 1 * (rng.random(rows) < expit(lean))
    labels = {"store": [f"s{k}" for k in store], "product": [f"p{k}" for k in product]}
    return pd.DataFrame(labels | {"x": x, "t": t, "y": t + 2 * a + b + x + rng.normal(size=rows)})


def policy(starts, growth=0.0, each=4):
    """Return 40 states over 12 years, of which the richer half get a policy worth 1 at first."""
    rng = np.random.default_rng(0)
    state, year = np.divmod(np.repeat(np.arange(40 * 12), each), 12)
    level = np.sort(rng.normal(size=40))
    since = year - np.append(np.full(20, 99), np.resize(starts, 20))[state]
    gain = (since >= 0) * (1 + growth * since)
    y = gain + 2 * level[state] + rng.normal(size=12).cumsum()[year] + rng.normal(size=len(year))
    data = {"state": [f"s{k}" for k in state], "year": 2000 + year, "t": 1 * (since >= 0), "y": y}
    return pd.DataFrame(data).sample(frac=1, random_state=0), gain[since >= 0].mean()


@given(st.integers(0, 999))
def test_fixed_effects_are_least_squares_on_indicators(seed):
    rng = np.random.default_rng(seed)
    first = rng.integers(20, size=120)
    groupings = [Clusters.of(first), Clusters.of((first + rng.integers(3, size=120)) // 2)]
    values = np.where(rng.random(120) < 0.1, np.nan, rng.normal(size=120) + first)
    known = ~np.isnan(values)
    dummies = np.hstack([np.eye(each.units)[each.cluster] for each in groupings])[known]
    expected = dummies @ np.linalg.lstsq(dummies, values[known])[0]
    assert fixed_effects(values, groupings)[known] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("amount", [False, True])
@pytest.mark.parametrize(
    ("sizes", "options"),
    [
        ((60, 20), {"group": BOTH, "adjust": ["x"]}),
        ((60, 20), {"group": BOTH, "adjust": ["x", "product"]}),
        ((100, 5), {"group": BOTH, "adjust": ["x"]}),
        ((400, 300), {"adjust": ["x", *BOTH]}),
        ((400, 300), {"group": "store", "adjust": ["x", "product"]}),
    ],
)
def test_both_groupings_are_held_fixed(sizes, options, amount):
    tables = (sales(seed, *sizes, amount=amount) for seed in range(3))
    found = [cg.effect(data, "t", "y", values=(0, 1), **options).estimate for data in tables]
    assert np.mean(found) == pytest.approx(1, abs=0.09)


@pytest.mark.parametrize("schools", [6, 25])
def test_classes_that_get_a_treatment_are_compared_within_their_schools(schools):
    rng = np.random.default_rng(0)
    room, wealth = rng.integers(200, size=3000), np.resize(np.linspace(-2, 2, schools), 200)
    t = 1 * (wealth + 1.5 * rng.normal(size=200) > 0)
    y = (t + 2 * wealth + 0.5 * rng.normal(size=200))[room] + rng.normal(size=3000)
    data = pd.DataFrame({"room": room, "school": room % schools, "t": t[room], "y": y})
    found = cg.effect(data, "t", "y", adjust=[], group=["room", "school"])
    assert found.low < 1 < found.high
    # The 200 classes are the evidence: as independent rows, the interval would be 0.2 wide.
    assert 0.3 < found.high - found.low < 0.7


def test_groups_of_state_and_year_are_a_panel_in_which_effects_may_grow():
    data, truth = policy([3, 6, 9], growth=0.5)
    found = cg.effect(data, "t", "y", adjust=[], group=["state", "year"])
    assert found.method == "staggered switch" and found.estimate == pytest.approx(truth, abs=0.25)


@pytest.mark.parametrize(
    ("each", "options"),
    [(4, {"adjust": ["a", "b"]}), (1, {"adjust": [], "group": ["a", "b"]})],
)
def test_factors_that_fix_a_policy_together_give_the_two_way_regression(each, options):
    data = policy([6], each=each)[0].rename(columns={"state": "a", "year": "b"})
    terms = pd.get_dummies(data[["t", "a", "b"]], columns=["a", "b"], dtype=float)
    expected = np.linalg.lstsq(terms.to_numpy(), data.y.to_numpy())[0][0]
    assert cg.effect(data, "t", "y", lags=0, **options).estimate == pytest.approx(expected)


def test_an_instrument_that_whole_villages_get_is_compared_between_them():
    rng = np.random.default_rng(0)
    village, hidden = rng.integers(80, size=2400), rng.normal(size=2400)
    t = 2 * (village % 2) + hidden + rng.normal(size=2400)
    y = t + hidden + 0.5 * rng.normal(size=80)[village] + rng.normal(size=2400)
    data = pd.DataFrame({"village": village, "offer": village % 2, "t": t, "y": y})
    found = cg.effect(data, "t", "y", values=(0, 1), instrument="offer", group="village")
    assert 0.7 < found.low < 1 < found.high < 1.3


@pytest.mark.parametrize("seed", range(2))
def test_a_second_category_of_hundreds_of_levels_makes_no_false_collider(seed):
    found = cg.discover(sales(seed, 400, 300, amount=True))
    assert "'product'" in found.notes[0]
    assert not {(a.cause, a.effect) for a in found.arrows if a.directed} & {("y", "t"), ("y", "x")}


def test_a_doubtful_hidden_cause_takes_no_strong_link_away():
    found = cg.discover(sales(1, 60, 20, amount=True))
    assert {"t", "y"} in [{a.cause, a.effect} for a in found.arrows]
