"""Clustered rows with a discrete outcome, or with causes at both levels."""

from itertools import product

import numpy as np
import pytest

from causalgauge import discover
from tests.discovery.tables import arrows, noises, pairs

OUTCOMES = {
    "yes or no": lambda level, x, z, e: level + x + z + e > 0,
    "scale": lambda level, x, z, e: np.digitize(level + x + z + e, [-2, -0.7, 0.7, 2]),
    "floor": lambda level, x, z, e: np.maximum(level + x + z + e, 0),
    "bend": lambda level, x, z, e: level + x + z**2 + e > 1,
    "category": lambda level, x, z, e: np.array(list("abc"))[np.argmax([level + x, z, e], 0)],
}


def schools(count, size, seed):
    """Return the rows' schools, and three levels of each school's own."""
    school = np.repeat(np.arange(count), size)
    return school, noises(3, count, seed + 50)[:, school]


@pytest.mark.parametrize(("count", "size"), [(60, 15), (500, 2)])
def test_a_discrete_outcome_that_differs_between_units_is_not_taken_for_a_cause(count, size):
    joined = []
    for (kind, outcome), seed in product(OUTCOMES.items(), range(6)):
        school, (u, level, _) = schools(count, size, seed)
        x, z, e = noises(3, count * size, seed)
        table = {"school": school, "x": u + x, "z": z, "y": outcome(level, u + x, z, e)}
        found = discover(table, group="school")
        assert arrows(found) <= {("x", "y"), ("z", "y")} and pairs(found) >= {"xy", "yz"}, kind
        joined.append("xz" in pairs(found))
    assert np.mean(joined) <= 0.2


def test_a_sharp_threshold_reverses_no_chain_that_leads_to_it():
    for seed in range(4):
        (school, (u, level, _)), (a, f, e) = schools(60, 30, seed), noises(3, 1800, seed)
        x = 0.3 * u + a + f
        table = {"school": school, "a": a, "x": x, "y": 0.7 * level + 2 * x + e > 0}
        assert arrows(discover(table, group="school")) <= {("a", "x"), ("x", "y")}


def test_rare_events_that_coincide_within_units_are_not_joined():
    links = 0
    for seed in range(10):
        events = dict(zip("abcdefgh", noises(8, 900, seed) > 2.5, strict=True))
        links += len(discover({"school": schools(60, 15, seed)[0]} | events, group="school").arrows)
    assert links <= 1


def test_a_unit_s_treatment_does_not_turn_the_links_within_units():
    for seed in range(4):
        (school, (level, *_)), (x, e) = schools(48, 20, seed), noises(2, 960, seed)
        table = {"school": school, "arm": school % 2, "x": x}
        found = discover(table | {"y": level + 1.5 * table["arm"] + 0.4 * x + e}, group="school")
        assert ("arm", "y") in arrows(found) and ("y", "x") not in arrows(found)


def test_a_wave_that_acts_through_one_column_has_no_arrow_to_the_next():
    for seed in range(6):
        (school, (u, level, _)), (f, e) = schools(60, 8, seed), noises(2, 480, seed)
        year = np.tile(np.arange(2000, 2008), 60)
        x = u + 0.3 * year + f
        found = discover({"school": school, "year": year, "x": x, "y": level + 0.6 * x + e})
        assert [(arrow.cause, arrow.effect) for arrow in found.arrows] == [
            ("year", "x"),
            ("x", "y"),
        ]
