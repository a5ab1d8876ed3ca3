"""Columns that are set aside: constants, identifiers, copies and totals."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalgauge.read.table import as_table
from tests.read.tables import noise, said

ROWS = 300
A, B, C, E = noise(rows=(4, ROWS))
SHUFFLE = np.random.default_rng(1).permutation(ROWS)


def aside(**columns):
    return as_table(columns).set_aside


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("x", np.full(ROWS, 3.0), "constant"),
        ("x", ["same", "Same "] * 150, "constant"),
        ("x", [None] * ROWS, "empty"),
        ("x", [1.5, 2.5] + [None] * 298, "only 2 values"),
        ("x", A * 1e200, "too large"),
        ("x", np.arange(ROWS), "row number"),
        ("x", SHUFFLE + 1, "row number"),
        ("x", [f"P{n}" for n in SHUFFLE], "identifier"),
        ("patientID", SHUFFLE * 37 + 5, "identifier"),
        ("subject_id", SHUFFLE // 3, "identifier"),
        ("birth_date", pd.date_range("1970-01-01", periods=ROWS), "timestamp"),
        ("x", A, "a copy of 'a'"),
        ("x", 32 - 1.8 * A, "rescaled copy of 'a'"),
        ("x", (1000 * A).round(), "rescaled copy of 'a'"),
        ("x", A.astype(np.float32), "copy of 'a'"),
        ("x", np.where(B > 1, np.nan, A), "a copy of 'a'"),
        ("x", A + B, "linear function of 'a', 'b'"),
        ("x", A - B, "linear function of 'a', 'b'"),
        ("x", A + 1e-3 * B, "linear function of 'a', 'b'"),
        ("x", 2 * A - 3 * B + C + 7, "linear function of 'a', 'b', 'c'"),
    ],
)
def test_a_column_that_adds_nothing_is_set_aside_and_named(name, values, reason):
    table = as_table({"a": A, "b": B, "c": C, name: values})
    assert table.names == ("a", "b", "c")
    assert reason in table.set_aside[name]
    assert said(table, "Set aside", name, reason)


@pytest.mark.parametrize(
    "columns",
    [
        {"a": A, "x": A + 1e-3 * E},
        {"a": A, "b": B, "x": A + B + 1e-3 * E},
        {"a": A.round(2), "b": B.round(2), "x": (A + B + 0.02 * E).round(2)},
        {"a": (20 * A).round(), "x": (20 * A).round() + (E > 1)},
        {"a": A, "x": A**3},
        {"a": np.sort(A), "time": np.sort(np.exp(B))},
        {"a": A, "income": np.sort(np.exp(B + 10).round())},
        {"a": A, "age": np.arange(ROWS)},
        {"first": np.arange(ROWS), "second": SHUFFLE},
        {"a": A, "site_id": SHUFFLE % 5},
        {f"x{n}": values for n, values in enumerate(noise(rows=(60, 30)))},
    ],
)
def test_close_relations_and_sorted_measurements_are_kept(columns):
    assert aside(**columns) == {}


def test_a_total_of_rounded_or_incomplete_parts_is_found():
    assert list(aside(a=A.round(2), b=B.round(2), x=(A + B).round(2))) == ["x"]
    assert list(
        aside(x=A + B, a=np.where(C > 1, np.nan, A), b=B, c=np.where(E > 0, np.nan, C))
    ) == ["x"]


def test_the_derived_column_is_told_from_its_parts_by_its_name_or_its_sign():
    cost = 0.8 * A + 0.3 * B
    assert list(aside(profit=A - cost, revenue=A, cost=cost)) == ["profit"]
    assert list(aside(x=A - cost, a=A, b=-cost)) == ["x"]


def test_overlapping_totals_leave_just_the_parts():
    table = as_table({"all": A + B + C, "ab": A + B, "a": A, "b": B, "c": C, "again": A + B + C})
    assert table.names == ("a", "b", "c")
    assert said(table, "caused by its parts")


def test_one_of_a_full_set_of_dummies_is_set_aside():
    level = np.digitize(A, [-1, 1])
    assert list(aside(low=level == 0, mid=level == 1, high=level == 2, b=B)) == ["mid"]


def test_a_relabelled_category_gives_way_to_the_ordered_form():
    level = np.digitize(A, [-1, 0, 1])
    words = np.array(["p", "z", "k", "c"])[level]
    assert aside(word=words, level=level, b=B) == {"word": "a relabelling of 'level'"}


def test_keep_spares_a_column_at_the_cost_of_another_or_with_a_note():
    data = {"a": A, "b": B, "total": A + B, "row": np.arange(ROWS)}
    assert as_table(data, keep=["total", "a", "row"]).names == ("a", "total", "row")
    table = as_table(data, keep=["a", "b", "total"])
    assert table.names == ("a", "b", "total")
    assert said(table, "Kept as asked", "'total'")


@given(st.integers(0, 10**6), st.sampled_from([1e-9, 1, 1e9]), st.sampled_from([0, 1e9]))
def test_what_is_set_aside_ignores_units_and_the_order_of_rows_and_columns(seed, unit, offset):
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, 100))
    frame = pd.DataFrame({"a": a, "b": b, "s": a + b, "y": a + b + c}) * unit + offset * (unit >= 1)
    moved = frame.iloc[rng.permutation(100), rng.permutation(4)]
    assert list(as_table(moved).set_aside) == ["s"]


def test_numbered_units_are_labels_only_where_each_has_its_rows_together():
    table = as_table({"site": np.arange(ROWS) // 20, "family": SHUFFLE // 20, "a": A})
    assert table["site"].kind == "category"
    assert table["family"].kind != "category"  # It may be the family's size.
    assert "identifier" in aside(School=np.arange(ROWS) // 5, a=A, b=B)["School"]
    assert "identifier" in aside(county=np.arange(ROWS) * 3, a=A, b=B)["county"]


def test_bands_that_end_in_a_dash_are_no_negative_numbers():
    table = as_table({"age": ["25-", "30-", "35-"] * 100, "net": ["25-", "30", "35-", "30"] * 75})
    assert table["age"].levels == ("25-", "30-", "35-")
    assert table["net"].values[:3].tolist() == [-25, 30, -35]


def test_a_copy_of_the_clock_is_no_variable():
    years = np.arange(ROWS) + 1720
    assert aside(rownames=years, Year=years, a=A, b=B).keys() == {"rownames", "Year"}


def test_a_loss_is_derived_from_the_weights_before_and_after():
    before, lost = 70 + 9 * A, 4 + 2 * B
    assert list(aside(before=before, after=before - lost, weight_loss=lost)) == ["weight_loss"]


def test_numbered_varieties_have_no_order():
    table = as_table({"variety": SHUFFLE % 6 + 1, "rate": SHUFFLE % 5 + 1})
    assert (table["variety"].kind, table["rate"].kind) == ("category", "ordinal")


@pytest.mark.parametrize("way", [1, -1])
def test_a_total_is_found_beside_a_near_copy_of_it(way):
    a, b, c = np.round(1000 * np.exp([A, B, C]))
    columns = {
        "a": a,
        "b": b,
        "c": c,
        "votes": a + b + c,
        "ballots": (a + b + c) * (1.03 + E / 100),
    }
    assert list(aside(**dict(list(columns.items())[::way]))) == ["votes"]


def test_codes_and_names_that_all_come_equally_often_are_labels():
    clones = [*(f"{100 + 13 * k}.{k % 7 + 1}" for k in range(22)), "Unica", "Desiree", "Canchan"]
    column = as_table({"clone": clones * 12, "y": A})["clone"]
    assert (column.kind, len(column.levels)) == ("category", 25)
