"""Tables that an experimenter laid out: crossed factors, and units numbered within them."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter

import causalgauge as cg
from causalgauge.data.balance import are_crossed
from causalgauge.data.table import Column
from tests.discovery.tables import arrows, pairs


def grid(repeats=1, **levels):
    return pd.DataFrame(list(product(*levels.values())) * repeats, columns=list(levels))


def effects(rng, *labels):
    codes = pd.factorize(pd.MultiIndex.from_arrays(labels))[0]
    return rng.normal(size=codes.max() + 1)[codes]


def decay(seed):
    """A response that all but gives away when it was read."""
    rng = np.random.default_rng(seed)
    table = grid(a="uvwxyz", b=[0.25, 0.5, 0.75, 1, 1.25, 2, 3, 4, 5, 6, 8])
    curve = 2 * np.exp(-1.5 * table.b) + 0.4 * np.exp(-0.2 * table.b)
    spread = 0.25 * effects(rng, table.a) + 0.12 * rng.normal(size=len(table))
    return table.assign(y=(curve * np.exp(spread)).round(2))


def nested(seed, plots=4):
    """Plots that differ, numbered from 1 in each arm. The arms do nothing."""
    rng = np.random.default_rng(seed)
    table = grid(arm=["red", "green", "blue"], plot=range(1, plots + 1), row=range(12))
    for name in "yz":
        table[name] = effects(rng, table.arm, table["plot"]) + 0.6 * rng.normal(size=len(table))
    return table.drop(columns="row")


@pytest.mark.parametrize("lost", [0, 2])
def test_crossed_factors_are_joined_to_their_response_and_not_to_each_other(lost):
    found = [cg.discover(decay(seed).sample(66 - lost, random_state=seed)) for seed in range(8)]
    assert all("ab" not in pairs(each) for each in found)
    assert sum(("a", "y") in arrows(each) for each in found) >= 6


def test_a_required_arrow_between_crossed_factors_is_kept():
    assert ("a", "b") in arrows(cg.discover(decay(0), knowledge={"required": [("a", "b")]}))


def test_columns_with_many_rare_values_are_seldom_taken_for_crossed():
    draws = np.random.default_rng(0).zipf(2.5, (200, 2, 3000)).astype(float)
    assert sum(are_crossed(*(Column("x", "count", x) for x in pair)) for pair in draws) <= 2


@pytest.mark.parametrize("plots", [4, 12])
def test_plots_numbered_anew_in_each_arm_are_units(plots):
    found = [cg.discover(nested(seed, plots)) for seed in range(8)]
    assert all(f"{3 * plots} groups of '(arm + plot)'" in each.notes[0] for each in found)
    assert sum(len(each.arrows) for each in found) <= 1


@pytest.mark.parametrize("group", [None, "plot"])
def test_an_arm_s_interval_counts_its_plots_and_not_their_rows(group):
    options = {"values": ("red", "blue"), "adjust": [], "group": group}
    found = (cg.effect(nested(seed), "arm", "y", **options) for seed in range(20))
    assert sum(each.low < 0 < each.high for each in found) >= 17


def test_blocks_whose_plots_add_up_stay_as_they_are():
    rng, table = np.random.default_rng(0), grid(6, arm="uvw", block=range(1, 11))
    table["y"] = effects(rng, table.arm) + effects(rng, table.block) + rng.normal(size=180)
    assert "10 groups of 'block'" in cg.discover(table).notes[0]


def test_a_split_by_an_outcome_makes_no_units():
    rng, site = np.random.default_rng(0), np.repeat(list("abcdef"), 100)
    died = rng.random(600) < 0.4
    table = {"site": site, "died": died, "y": effects(rng, site, died) + rng.normal(size=600)}
    assert "independent" in cg.discover(table).notes[0]


def test_the_plots_of_a_field_are_no_series():
    for seed in range(6):
        rng, table = np.random.default_rng(seed), grid(row=range(12), col=range(15))
        table["gen"] = rng.permutation([f"g{k}" for k in range(45)] * 4)
        soil = gaussian_filter(rng.normal(size=(12, 15)), 2).ravel()
        table["y"] = 2 * soil / soil.std() + 2 * effects(rng, table.gen) + rng.normal(size=180)
        assert ("gen", "y") in arrows(cg.discover(table))


def test_replicates_numbered_at_each_site_cause_nothing():
    found = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        table = grid(loc="abcdef", rep=["R1", "R2", "R3"], gen="ghijklmnopqr")
        sources = effects(rng, table["loc"], table.rep), effects(rng, table.gen)
        found += pairs(cg.discover(table.assign(y=2 * sum(sources) + rng.normal(size=216))))
    assert found.count("geny") == 8 and found.count("repy") <= 1


@pytest.mark.parametrize("size", [3, 20])
def test_subjects_split_by_a_coin_are_no_finer_units(size):
    rng, table = np.random.default_rng(0), grid(subject=range(200), row=range(size))
    table["hit"] = rng.random(len(table)) < 0.5
    shared = effects(rng, table.subject) + effects(rng, table.subject, table.hit)
    table = table.assign(y=shared + rng.normal(size=len(table))).drop(columns="row")
    assert "in 200 groups of 'subject'" in cg.discover(table).notes[0]


def test_names_that_recur_in_other_states_are_no_blocks():
    rng = np.random.default_rng(0)
    rows = [(state, f"c{k}") for state in "abcde" for k in rng.choice(500, 90, replace=False)]
    table = pd.DataFrame(rows, columns=["state", "county"]).assign(y=rng.normal(size=450))
    assert "independent" in cg.discover(table.assign(z=rng.normal(size=450))).notes[0]


def test_numbered_schools_of_very_unequal_sizes_are_units():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        school = 1 + rng.choice(24, 600, p=rng.dirichlet(np.full(24, 1.2)))
        readings = {name: effects(rng, school) + rng.normal(size=600) for name in "yz"}
        assert "groups of 'school'" in cg.discover({"school": school} | readings).notes[0]


def test_years_of_school_are_no_units():
    rng = np.random.default_rng(0)
    school = np.where(
        rng.random(2000) < 0.4, rng.choice([8, 12, 16], 2000), rng.integers(19, size=2000)
    )
    found = cg.discover({"school": school, "pay": school / 4 + rng.normal(size=2000)})
    assert pairs(found) == {"payschool"}


def test_numbered_subjects_that_each_get_every_numbered_treatment_are_blocks():
    rng, table = np.random.default_rng(0), grid(subject=range(1, 13), kind=range(1, 5))
    table["y"] = 5 * table.kind + table.subject / 10 + rng.normal(size=48)
    assert "12 groups of 'subject'" in cg.discover(table.sample(frac=1, random_state=0)).notes[0]


def test_quintiles_are_not_taken_for_a_factor_that_was_set():
    rng = np.random.default_rng(0)
    x = rng.gamma(3, size=400).round(1)
    fifths = pd.qcut(x + rng.normal(0, 2, 400), 5, labels=False)
    assert ("v_quintile", "x") not in arrows(cg.discover({"x": x, "v_quintile": fifths}))


def test_subjects_that_are_the_same_under_each_condition_stay_whole():
    rng, table = np.random.default_rng(0), grid(20, subject=range(1, 25), cond="ab")
    own = 2 * effects(rng, table.subject) + 0.5 * effects(rng, table.subject, table.cond)
    table["y"] = own + rng.normal(size=len(table))
    assert "in 24 groups of 'subject'" in cg.discover(table, lags=0).notes[0]


def test_a_name_of_quantiles_says_nothing_when_names_are_ignored():
    x, e = np.random.default_rng(0).normal(size=(2, 400))
    fourths, y = pd.qcut(x, 4, labels=False), (3 * (x + e)).round()
    found = (cg.discover({name: fourths, "y": y}, use_names=False) for name in ("x", "x_quartile"))
    first, second = (each.arrows[0].probability for each in found)
    assert first == second
