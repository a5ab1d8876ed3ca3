"""Rows that were kept, or cells that were filled, by the values of other columns."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from causalgauge import discover
from tests.discovery.tables import arrows, noises, notes_with, pairs


@pytest.mark.parametrize("seed", range(4))
def test_two_reasons_for_a_gap_are_not_joined(seed):
    a, b, e = noises(3, 3000, seed)
    lost = np.random.default_rng(seed + 9).random(3000) < expit(a + b - 1)
    assert "ab" not in pairs(discover({"a": a, "b": b, "c": np.where(lost, np.nan, a + e)}))


def test_a_column_that_a_rule_leaves_empty_is_not_taken_for_the_cause_of_that_rule():
    for seed in range(6):
        a, b, e = noises(3, 3000, seed)
        found = discover({"a": a, "b": b, "c": np.where(a + b > 0, np.nan, a + e)})
        assert set(arrows(found)) <= {("a", "c")}


def test_gaps_at_random_leave_the_links_of_straight_normal_mechanisms_in_place():
    truth, errors = {"ab", "ac", "bd", "cd", "de", "cf", "ef"}, 0
    for seed in range(10):
        table = dict(zip("abcdef", noises(6, 1000, seed), strict=True))
        for cause, effect in sorted(truth, key=lambda pair: pair[1]):
            table[effect] = table[effect] + 0.8 * table[cause]
        lost = np.random.default_rng(seed + 99).random((1000, 6)) < 0.15
        errors += len(pairs(discover(pd.DataFrame(table).mask(lost))) ^ truth)
    assert errors <= 2


def test_a_survey_that_favours_high_outcomes_does_not_reverse_their_arrow():
    a, e = noises(2, 20_000)
    chance = np.where(a + e > 1, 0.4, 0.05)
    kept = np.random.default_rng(9).random(20_000) < chance
    table = pd.DataFrame({"a": a, "b": a + e, "w": 1 / chance})[kept]
    found = discover(table, weights="w")
    assert pairs(found) == {"ab"} and not arrows(found)
    assert notes_with(found, "drawn by their weights")
    assert discover(table[::-1], weights="w").arrows == found.arrows


def test_weights_that_follow_no_column_cost_no_rows():
    a, e, w = noises(3, 1000)
    found = discover({"a": a, "b": a + e, "w": np.exp(w)}, weights="w")
    assert found.arrows[0].rows == 1000


def test_a_long_table_that_is_only_sampled_is_not_said_to_be_drawn_by_its_weights():
    a, e, w = noises(3, 41_000)
    found = discover({"a": a, "b": a + e, "w": np.exp(w)}, weights="w")
    assert notes_with(found, "a random 40,000 of the 41,000 rows.")


def test_a_small_survey_keeps_all_of_its_rows():
    a, e = noises(2, 150)
    assert discover({"a": a, "b": a + e, "w": np.exp(a)}, weights="w").arrows[0].rows == 150
