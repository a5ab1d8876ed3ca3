import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.read.table import as_table
from causalgauge.series.structure import with_order_settled
from tests.discovery.tables import arrows, pairs


def schools(seed=0, units=60, each=12):
    """The units' levels of a, b and y go together, and c is a trait of the unit."""
    rng = np.random.default_rng(seed)
    unit = np.arange(units).repeat(each)
    level, c = rng.normal(size=(2, units))[:, unit]
    a, b, e = rng.normal(size=(3, len(unit)))
    y = np.sin(2 * (a + level)) + level + 2 * c + 0.4 * e
    return pd.DataFrame({"a": a + level, "b": b + level > 0, "c": c, "y": y, "school": unit})


def test_links_are_judged_within_units_and_a_units_trait_between_them():
    found = cg.discover(schools(), group="school")
    assert pairs(found) == {"ay", "cy"}
    assert ("a", "y") in arrows(found)


def test_the_order_of_rows_changes_nothing():
    table = schools(1)
    shuffled = table.sample(frac=1, random_state=0)
    assert cg.discover(shuffled, group="school").arrows == cg.discover(table, group="school").arrows


def crossed_links(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.integers(30, size=(2, 900))
    shared = rng.normal(size=30)[first] + rng.normal(size=30)[second]
    a, b, e = rng.normal(size=(3, 900)) + shared
    table = {"a": a, "b": b, "y": a + e, "rater": first, "item": second}
    return pairs(cg.discover(table, group=["rater", "item"]))


def test_two_crossed_groupings_are_both_taken_out():
    assert crossed_links(0) == {"ay"}


def test_what_two_crossed_groupings_leave_in_curves_makes_no_link():
    assert sum(len(crossed_links(seed) - {"ay"}) for seed in range(10)) <= 1


@pytest.mark.parametrize("column", ["b", "c"])
def test_direction_allows_for_units(column):
    tables = [schools(seed) for seed in range(10)]
    verdicts = [cg.direction(t["a"], t[column], group=t["school"]).verdict for t in tables]
    assert verdicts.count("independent") >= 9
    assert cg.direction(tables[0]["a"], tables[0]["b"]).verdict != "independent"


def test_when_a_unit_was_seen_is_no_cause_of_its_trait():
    rng = np.random.default_rng(0)
    plot, visit = np.divmod(np.arange(240), 6)
    site = plot % 2
    day = 10 * visit + 7 * site + rng.integers(3, size=40)[plot]
    table = {"plot": plot, "day": day, "s": site, "y": day / 10 + rng.normal(size=240)}
    found = cg.discover(table, group="plot", time="day")
    assert ("day", "y") in arrows(found)
    assert not {("day", "s"), ("s", "day")} & {(a.cause, a.effect) for a in found.arrows}


@pytest.mark.parametrize("seed", range(12))
def test_scales_that_agree_in_a_few_rows_by_chance_are_no_units(seed):
    rng = np.random.default_rng(seed)
    spread = np.clip(np.round(rng.normal(8, 3.5, (2000, 14))), 0, 16)
    data = pd.DataFrame(np.where(rng.random(spread.shape) < 0.47, 8, spread)).add_prefix("v")
    assert with_order_settled(as_table(data), "auto")[0].group is None


def test_knowledge_may_give_the_wave_of_a_panel_a_cause():
    rng = np.random.default_rng(0)
    visit = np.tile(np.arange(5), 60)
    booked = visit + rng.normal(0, 0.5, 300)
    data = {"patient": np.repeat(np.arange(60), 5), "visit": visit, "booked": booked}
    data["y"] = visit + np.repeat(rng.normal(size=60), 5) + rng.normal(size=300)
    found = cg.discover(data, knowledge={"required": [("booked", "visit")]})
    assert "a panel" in found.notes[0]
    assert ("booked", "visit") in arrows(found)


def answers(seed, size):
    """Each of 40 subjects gives 8 unordered answers, by their own leaning and their arm."""
    rng = np.random.default_rng(seed)
    unit = np.arange(40).repeat(8)
    leaning = rng.normal(size=(40, 3))[unit] + size * np.outer(unit % 2, [0, 1, -1])
    choice = (leaning + rng.gumbel(size=leaning.shape)).argmax(axis=1)
    return {"x": unit % 2, "y": np.array(["red", "green", "blue"])[choice], "subject": unit}


def test_what_is_set_for_a_unit_acts_on_a_category_that_varies_in_it():
    found = [pairs(cg.discover(answers(seed, 1.5), group="subject")) for seed in range(10)]
    assert found.count({"xy"}) >= 8
    assert cg.analyze(answers(0, 1.5), group="subject").arrows[0].low > 0
    assert (
        sum(len(cg.discover(answers(seed, 0), group="subject").arrows) for seed in range(40)) <= 3
    )


def test_the_notes_say_what_a_comparison_within_units_cannot_show():
    table = schools(units=12)
    notes = " ".join(
        cg.discover(table.assign(d=table.c + 0.1 * np.sin(np.arange(144))), group="school").notes
    )
    assert "variance of 'd' lies within groups" in notes
    assert "144 rows, which count as 12 for some links" in notes


@pytest.mark.parametrize(("states", "years"), [(6, 18), (12, 15)])
def test_the_shocks_of_a_few_units_waves_link_no_columns(states, years):
    rng = np.random.default_rng(0)
    state, year = np.indices((states, years)).reshape(2, -1)
    shock = rng.normal(size=years)[year]
    own = {name: rng.normal(shock + rng.normal(size=states)[state]) for name in "abc"}
    found = cg.discover({"state": state, "year": 1970 + year, **own}, lags=0)
    assert {arrow.cause for arrow in found.arrows} == {"year"}


def test_a_name_that_a_few_units_share_is_no_second_grouping():
    rng = np.random.default_rng(0)
    unit = np.repeat(np.arange(400), 5)
    name = [f"college {k % 380}" for k in unit]
    x = rng.normal(rng.normal(size=380)[unit % 380])
    table = {
        "unit_id": unit,
        "title": name,
        "x": x,
        "y": rng.normal(x + rng.normal(size=400)[unit]),
    }
    verdict = cg.discover(table).notes[0]
    assert "'unit_id'" in verdict and "'title'" not in verdict
