"""Names give stages and orders in time, and meaningless names give neither."""

import re
import tomllib
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causalgauge.pairwise.names import STAGES, Stage, sequence_order, stage_of

EXAMPLES = {
    "fixed": "age Sex agesq AGE_YEARS mother_age birth_year Species sites baseline_age",
    "assigned": "treatment Dose.mg logdose trt2 fertilisers StudyArm",
    "background": "motheduc father_income baseline_score pre_bp nkids MaritalStatus yrsmarried",
    "behaviour": "smoking_status cigs_per_day years_smoked PhysicalActivity",
    "state": "BMI heart.rate HbA1c SBPMean log_cholesterol",
    "outcome": "lwage birthwt deaths male_wage final_weight change_from_baseline"
    " sales_per_employee time_to_event",
}


@pytest.mark.parametrize(
    ("name", "stage"), [(name, stage) for stage in EXAMPLES for name in EXAMPLES[stage].split()]
)
def test_a_name_has_its_stage_however_it_is_written(name, stage):
    found = stage_of(name)
    assert STAGES[found.stage] == stage
    assert found.sure


@pytest.mark.parametrize(
    "name",
    ["x", "y", "v3", "var1", "X_12", "value", "col 4", "rate", "time", "", "#", "温度", "x0"],
)
def test_a_meaningless_name_has_no_stage(name):
    assert stage_of(name) is None


@pytest.mark.parametrize("name", ["manage", "page_x", "sextant", "essex", "trace", "postage"])
def test_a_word_inside_another_is_not_taken_for_sure(name):
    found = stage_of(name)
    assert found is None or not found.sure


def test_an_ambiguous_word_or_an_unknown_head_is_only_a_hint():
    assert stage_of("group") == Stage(1, False, "group")
    assert stage_of("death_zorp") == Stage(5, False, "death")
    assert stage_of("zorp_death") == Stage(5, True, "death")


@pytest.mark.parametrize("name", ["units", "quantity", "qty"])
def test_an_amount_sold_hints_at_an_outcome(name):
    assert stage_of(name) == Stage(5, False, name)


@pytest.mark.parametrize(
    "pair",
    [
        "pre post",
        "pretest posttest",
        "score1 score2",
        "re74 re78",
        "week0 week4",
        "week2 week10",
        "baseline_x x",
        "weight final_weight",
        "BPBefore BPAfter",
        "zorp_t1 zorp_t2",
        "pop1990 pop2000",
        "2015 2016",
        "sales_lag2 sales_lag1",
        "baseline week4",
    ],
)
def test_readings_of_one_quantity_are_ordered_in_time(pair):
    earlier, later = pair.split()
    assert (sequence_order(earlier, later), sequence_order(later, earlier)) == (1, -1)


@pytest.mark.parametrize(
    "pair",
    [
        "x1 x2",
        "v3 v7",
        "q1 q2",
        "item1 item2",
        "A1 A2",
        "V61 V62",
        "var61 var62",
        "site1 site2",
        "score1 wage2",
        "pre_bp post_weight",
        "year1990 year1991",
        "1 2",
        "pm10 pm25",
        "age age",
    ],
)
def test_other_numbered_names_have_no_order(pair):
    assert sequence_order(*pair.split()) == 0


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text(max_size=20), st.text("preostwk012_²", max_size=8))
def test_any_text_is_read_and_the_order_is_antisymmetric(a, b):
    assert stage_of(a) is None or 0 <= stage_of(a).stage < len(STAGES)
    assert sequence_order(a, b) == -sequence_order(b, a)


def test_the_file_lists_thousands_of_words_once_each():
    text = files("causalgauge.pairwise").joinpath("stages.toml").read_text("utf-8")
    lists = [words for section in tomllib.loads(text).values() for words in section.values()]
    words = " ".join(lists).split()
    assert all(re.fullmatch(r"[a-z][a-z0-9_]+\??", word) for word in words)
    assert len({word.rstrip("?").replace("_", "") for word in words}) == len(words) > 3000
