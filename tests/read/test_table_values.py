"""Missing values, stray words, spellings and types."""

import numpy as np
import pandas as pd
import pytest

from causalgauge import InputError
from causalgauge.read.table import as_column, as_table
from tests.read.tables import ROWS, joined, noise, read, said

MANY = 1000


def rng():
    return np.random.default_rng(0)


def read_column(cells, **options):
    return read(joined([["x", "y"], *zip(cells, noise(9, len(cells)), strict=True)]), **options)


def missing_rows(table):
    return np.flatnonzero(np.isnan(table["x"].values)).tolist()


@pytest.mark.parametrize(
    "marker", ["", "NA", "n/a", "?", "*", "#DIV/0!", "inf", "-Infinity", " NaN "]
)
@pytest.mark.parametrize("row", [0, 5, ROWS - 1])
def test_markers_are_missing_and_the_column_stays_numeric(marker, row):
    cells = noise().tolist()
    cells[row] = marker
    table = read_column(cells)
    assert (table["x"].kind, missing_rows(table), len(table)) == ("continuous", [row], ROWS)
    assert said(table, "missing in 'x' (1 row)")


@pytest.mark.parametrize(
    "values", [noise(), rng().integers(1, 6, ROWS), rng().integers(0, 2, ROWS)]
)
def test_stray_words_are_named_and_never_make_a_category(values):
    cells = values.tolist()
    cells[0], cells[7] = "broken", "ca. 5"
    table = read_column(cells)
    assert (table["x"].kind, missing_rows(table)) == (as_column(values, "x").kind, [0, 7])
    assert said(table, "'broken' in data row 1", "'ca. 5' in data row 8")


def test_a_column_of_mixed_units_is_set_aside_and_named():
    table = read_column([f"{n * 1.7:.1f} {'kg' if n % 2 else 'lb'}" for n in range(ROWS)])
    assert "mixes units" in table.set_aside["x"]


def test_na_among_words_is_a_category_only_if_the_user_says_so():
    cells = ["EU", "NA", "AS", "None"] * 10
    table = read_column(cells)
    assert table["x"].levels == ("None", "AS", "EU")
    assert said(table, "'NA' in 10 rows", "--missing")
    assert read_column(cells, missing="")["x"].levels == ("None", "AS", "EU", "NA")
    assert read_column(cells, missing=["", "none"])["x"].levels == ("AS", "EU", "NA")


def test_the_levels_of_a_categorical_are_the_users_word():
    flow = pd.Categorical(["left", "None", "right", "NA", "?"] * 10)
    column = as_table({"x": flow, "y": noise(9, 50)})["x"]
    assert set(column.levels) == {"left", "None", "right", "NA"}
    assert np.isnan(column.values).sum() == 10


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (noise(rows=MANY), [-999]),
        (10 * noise(rows=MANY), [-200]),
        (rng().lognormal(6, 1, MANY).round(), [-200]),
        (rng().integers(18, 90, MANY), [999]),
        (rng().integers(18, 90, MANY), [-1]),
        (rng().integers(1, 6, MANY), [9]),
        (rng().integers(1, 6, MANY), [-9, 98, 99]),
        (rng().integers(0, 2, MANY), [-99]),
        (noise(rows=MANY), [-555.5]),
        (noise(rows=MANY), [9.97e36]),
    ],
)
def test_codes_far_from_the_values_are_missing_and_named(values, codes):
    table = as_table({"x": np.append(codes * 5, values)})
    assert missing_rows(table) == list(range(5 * len(codes)))
    assert said(table, "Codes", "'x'", "--missing")


@pytest.mark.parametrize(
    "values",
    [
        np.where(noise(1, MANY) > 0, 0, 1000 + noise(rows=MANY)),
        np.clip(noise(rows=MANY), -1, 1),
        np.minimum(rng().lognormal(3, 1, MANY).round(), 99),
        rng().choice([-1, 0, 1], MANY),
        rng().choice([-1, 1, 2, 3], MANY),
        rng().choice([1, 3, 9], MANY),
        rng().choice([5, 10, 20, 99], MANY),
        rng().choice(np.arange(-100, 1500, 100), MANY),
        rng().standard_cauchy(MANY),
        rng().poisson(2, MANY),
    ],
)
def test_zeros_caps_levels_and_tails_are_not_codes(values):
    assert missing_rows(as_table({"x": values})) == []


@pytest.mark.parametrize(
    ("values", "middle"),
    [
        (50 + 9 * noise(rows=MANY), np.mean),
        (rng().lognormal(6, 1, MANY).round(), np.median),
        (rng().integers(18, 90, MANY), lambda values: values.mean().round(1)),
        (rng().gamma(5, 6, MANY).round(), np.median),
        (rng().integers(1, 6, MANY), lambda values: values.mean().round(2)),
        (rng().integers(0, 2, MANY), np.mean),
        (rng().poisson(0.4, MANY), np.mean),
    ],
)
def test_gaps_filled_with_the_mean_or_median_are_missing_again(values, middle):
    cells = np.append([middle(values)] * 120, values)
    table = as_table({"x": cells})
    assert missing_rows(table) == np.flatnonzero(cells == cells[0]).tolist()
    assert said(table, "filled", "'x'", "--missing")
    assert missing_rows(read_column(cells.tolist(), missing="")) == []


def around(middle, spread, step=1):
    """Return values whose median is exactly the middle, and that are not symmetric about it."""
    below, above = np.ceil(np.abs(spread * rng().normal(size=(2, 400))) / step) * step
    return np.r_[middle - below, middle + above]


@pytest.mark.parametrize(
    "values",
    [
        np.r_[around(28, 3), [28] * 700],  # The usual answer, on a coarse scale.
        np.r_[around(40, 9, 0.1), [40] * 90, [30, 50] * 60],  # Heaping.
        np.r_[around(0, 2, 0.001), [0] * 200],  # No change.
        np.r_[np.linspace(1.25, 3.25, 201), [2.25] * 30],  # A design's centre points.
        np.r_[around(37.5, 9, 0.01) + 2, [37.5] * 200],
    ],
)
def test_a_common_value_near_the_middle_is_no_fill(values):
    assert missing_rows(as_table({"x": rng().permutation(values)})) == []


def test_the_users_markers_replace_the_guessed_codes():
    cells = [-999] * 5 + [0.25, "lost", *noise().tolist()]
    assert missing_rows(read_column(cells, missing=["0.25", "Lost"])) == [5, 6]
    assert missing_rows(read_column(cells, missing=-999)) == [0, 1, 2, 3, 4, 6]


def test_spellings_of_one_category_are_merged_under_the_commonest():
    table = as_table({"x": ["Male", "male ", "MALE", "Male", "female"] * 8})
    assert (table["x"].levels, table["x"].values[:5].tolist()) == (
        ("female", "Male"),
        [1, 1, 1, 1, 0],
    )
    assert said(table, "merged in 'x'")
    assert len(as_column(["Y", "yes", "No", "n"] * 5, "x").levels) == 2
    assert len(as_column(["AA", "Aa", "aa"] * 5, "x").levels) == 3


@pytest.mark.parametrize(
    "levels",
    [
        ("Low", "Medium", "High"),
        ("none", "mild", "moderate", "severe"),
        ("Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"),
        ("never", "rarely", "sometimes", "very_often"),
        ("<18", "18-24", "25-64", "65+"),
        ("0", "1", "2", "3+"),
        ("1st", "2nd", "3rd"),
    ],
)
def test_well_known_scales_are_ordinal_in_their_order(levels):
    column = as_column(rng().choice(levels, 200), "x")
    assert (column.kind, column.levels) == ("ordinal", levels)


@pytest.mark.parametrize("levels", [("no", "yes"), ("low", "high"), ("False", "True"), ("2", "10")])
def test_two_values_are_a_category_from_low_to_high(levels):
    column = as_column(levels[::-1] * 10, "x")
    assert (column.kind, column.levels, column.values[0]) == ("category", levels, 1)


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("continuous", noise(rows=MANY)),
        ("continuous", noise(rows=MANY).round(1)),
        ("continuous", rng().integers(18, 90, MANY)),
        ("ordinal", rng().integers(0, 5, MANY)),
        ("ordinal", rng().integers(0, 5, MANY) * 1e-9),
        ("ordinal", rng().choice(5, MANY, p=[0.4, 0.08, 0.04, 0.08, 0.4])),
        ("count", rng().poisson(0.4, MANY)),
        ("count", rng().poisson(3, MANY)),
        ("count", rng().negative_binomial(2, 0.2, MANY)),
        ("category", rng().choice(6, MANY, p=[0.3, 0.01, 0.4, 0.04, 0.2, 0.05])),
        ("category", rng().choice(["red", "green", "blue"], MANY)),
        ("category", rng().choice(["1A", "1B", "2A", "3A"], MANY, p=[0.3, 0.1, 0.3, 0.3])),
    ],
)
def test_types_are_inferred(kind, values):
    assert as_column(values, "x").kind == kind


def test_stated_types_override_and_inferred_ones_are_shown():
    data = {"a": rng().integers(0, 5, 200), "b": ["x", "z", "y", "y"] * 50}
    assert said(as_table(data), "'a' (ordinal); 'b' (category)", "--types")
    table = as_table(data, types={"A": "category", "b": "z<y<x"})
    assert (table["a"].kind, table["b"].kind) == ("category", "ordinal")
    assert table["b"].values[:3].tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    ("values", "kind", "message"),
    [
        (["a", "b", "c"], "continuous", "'a' in data row 1"),
        (["a", "b", "c"], "ordinal", "order of"),
        (["a", "b", "c"], ["a", "b"], "holds 'c'"),
        ([1.5, 2, 3], "count", "holds 1.5"),
        ([1, 2, 3], "float", "must be one of"),
        (range(10_001), "category", "limit of 10,000"),
    ],
)
def test_a_type_that_does_not_fit_is_refused(values, kind, message):
    with pytest.raises(InputError, match=message):
        as_column(values, "x", kind)


def test_every_level_is_kept():
    words = np.array([f"town {n}" for n in rng().zipf(1.3, 5000) % 400])
    column = as_table({"x": words})["x"]
    np.testing.assert_array_equal(np.array(column.levels)[column.values.astype(int)], words)


def test_durations_are_seconds():
    assert as_column(["45:30", "1:02:03", "59:59.5"], "lap").values.tolist() == [2730, 3723, 3599.5]


def test_a_sex_that_is_sometimes_abbreviated_has_two_levels():
    sex = ["Male", "M", "Female", "f", "Female", "Male"] * 10
    column = as_table({"sex": sex, "y": np.random.default_rng(0).normal(size=60)})["sex"]
    assert column.levels == ("Female", "Male") and column.values[:6].tolist() == [1, 1, 0, 0, 0, 1]


@pytest.mark.parametrize(
    "form", ["{}'{}\"", "{}' {}''", "{}\u2032{}\u2033", "{}\xa0ft {}\xa0in", "{}'{}"]
)
def test_feet_and_inches_are_read_as_inches(form):
    inches = [72, *range(58, 80)] * 2
    cells = ["6'", *(form.format(*divmod(each, 12)) for each in inches[1:])]
    assert as_table({"x": cells})["x"].values.tolist() == inches


def test_minutes_and_seconds_are_no_feet_and_inches():
    laps = [f"4'{seconds:02}\"" for seconds in range(0, 60, 5)] * 4
    assert as_table({"x": laps})["x"].levels
