"""Cells that look like gaps, codes or slips and are data, and rows that look like data."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.cli.main import main
from tests.read.tables import joined, noise, read, said

ROWS = 120
AMOUNTS = np.exp(noise(3, ROWS) / 2 + 1).round(2)


def text_of(cells, name="x", sep=","):
    rows = zip(cells, noise(9, len(cells)).round(4), strict=True)
    return joined([[name, "y"], *rows], sep)


def column_of(cells, name="x", **options):
    return read(text_of(cells, name), **options)[name]


def drawn(values, rows=ROWS):
    return np.random.default_rng(0).choice(values, rows).tolist()


@pytest.mark.parametrize(
    "levels",
    [
        ("none", "drug"),
        ("None", "Bleeding"),
        ("NONE", "a", "b"),
        ("none", "5", "10", "20", "40", "80", "160"),
        ("None", "5mg", "10mg"),
        ("none", "1-2", "3+"),
    ],
)
def test_none_is_the_first_level(levels):
    column = column_of(cells := drawn(levels))
    assert column.levels == levels
    assert [levels[int(code)] for code in column.values] == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["none"] * 12 + AMOUNTS.tolist(),
        ["none"] * 12 + drawn([0, 1, 2, 3]),
        ["None"] * 12 + drawn([1, 2, 3, 4]),
    ],
)
def test_none_is_a_gap_among_measurements_beside_zero_or_where_python_wrote_it(cells):
    column = column_of(cells)
    np.testing.assert_array_equal(column.values, [np.nan] * 12 + cells[12:])


@pytest.mark.parametrize("mark", ["x", "X", "✓", "yes", "TRUE", "1", "Bleeding"])
def test_one_mark_and_blanks_are_no_and_yes(mark):
    table = read(text_of(cells := drawn([mark, ""])))
    assert table["x"].levels == (("(blank)", mark) if mark == "Bleeding" else ("no", "yes"))
    assert table["x"].values.tolist() == [cell == mark for cell in cells]
    assert said(table, "Blanks", "'x'")


def test_a_tick_needs_few_blanks_and_na_beside_it_stays_missing():
    values = column_of(["", "NA", *["x"] * 30]).values
    np.testing.assert_array_equal(values, [0, np.nan, *[1] * 30])


@pytest.mark.parametrize("cells", [["UK"] * 36 + [""] * 4, ["7", ""] * 20, ["x"] * 40])
def test_a_constant_with_gaps_is_still_constant(cells):
    assert read(text_of(cells)).set_aside == {"x": "constant"}


@pytest.mark.parametrize(
    "levels",
    [
        ("AB", "Ab", "aB", "ab"),
        ("ABC", "AbC", "abc"),
        ("AABB", "AaBb", "aabb"),
        ("A/A", "A/a", "a/a"),
        ("R", "r"),
        ("mM", "MM", "uM"),
    ],
)
def test_case_that_is_meant_is_kept(levels):
    assert set(column_of(drawn(levels)).levels) == set(levels)


@pytest.mark.parametrize(
    "cells",
    [
        drawn(["M", "m", "F", "f"]),
        drawn(["UK", "uk", "Uk", "US"]),
        drawn(["McLean", "MCLEAN", "Smith"]),
        ["uK", *drawn(["UK", "US"])],
    ],
)
def test_case_that_slipped_is_merged(cells):
    assert len(column_of(cells).levels) == 2


def test_an_accent_stored_apart_changes_neither_the_levels_nor_their_order():
    cells = ["Köln", "Köln", "Ko\N{COMBINING DIAERESIS}ln", "Bern"] * 10
    assert column_of(cells).levels == ("Bern", "Köln")


@pytest.mark.parametrize("top", [1000, 250, 5e4])
def test_a_large_round_dose_is_no_code(top):
    cells = drawn([0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, top])
    assert column_of(cells).values.tolist() == cells


@pytest.mark.parametrize("code", [-1000, 999, 5555])
def test_codes_beside_doses_are_still_missing(code):
    cells = drawn([0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, code])
    assert np.isnan(column_of(cells).values).tolist() == [cell == code for cell in cells]


@pytest.mark.parametrize(
    ("cell", "bound", "side"),
    [
        *[(cell, 0.3, -1) for cell in ("<0.3", "< 0.3", "<=0.3", "≤0.3", "<.3", "Below 0.3")],
        *[(cell, 90, 1) for cell in (">90", "≥90", ">= 90", "90+", "90 or older", "over 90")],
        ("<-2", -2, -1),
        ("<1e-3", 0.001, -1),
        (">999", 999, 1),
        ("\N{FULLWIDTH GREATER-THAN SIGN}90", 90, 1),
    ],
)
@pytest.mark.parametrize("rows", [[0], [ROWS - 1], range(10, 90)])
def test_a_censored_cell_keeps_its_bound_and_side(cell, bound, side, rows):
    hit = np.isin(np.arange(ROWS), rows)
    table = read(text_of(np.where(hit, cell, AMOUNTS.astype(str))))
    np.testing.assert_array_equal(table["x"].values, np.where(hit, bound, AMOUNTS))
    np.testing.assert_array_equal(table["x"].censored, side * hit)
    assert (table["x"].censored.dtype, table["y"].censored) == (np.int8, None)
    assert said(table, "censored", f"'x' ({hit.sum()} cell")


def test_a_bound_may_have_its_columns_unit():
    column = column_of([f"{cell} mg" for cell in ("<0.3", "90+", *AMOUNTS)])
    assert column.values[:3].tolist() == [0.3, 90, AMOUNTS[0]]
    assert column.censored[:3].tolist() == [-1, 1, 0]


def test_bounds_go_with_decimal_commas_codes_and_the_users_markers():
    cells = ["< 0,3", ">100", "0,3", "-999", "-999", *(str(a).replace(".", ",") for a in AMOUNTS)]
    column = read(text_of(cells, sep=";"))["x"]
    np.testing.assert_array_equal(column.values[:4], [0.3, 100, 0.3, np.nan])
    assert column.censored[:4].tolist() == [-1, 1, 0, 0]
    column = read(text_of(cells, sep=";"), missing="< 0,3")["x"]
    np.testing.assert_array_equal(column.values[:3], [np.nan, 100, 0.3])
    assert column.censored[:3].tolist() == [0, 1, 0]


def test_few_amounts_with_a_limit_are_censored_but_bands_are_levels():
    assert column_of(drawn(["<0.3", 0.4, 0.5, 0.6])).censored.min() == -1
    for levels in ("<=50K", ">50K"), ("0", "1+", "2+"), ("1", "2", "3", "4 or more"):
        column = column_of(drawn(levels))
        assert (column.levels, column.censored) == (levels, None)


def test_a_row_of_bounds_is_the_names_on_top_and_data_below():
    rows = [["<0.3", "<0.5"], *zip(AMOUNTS, AMOUNTS[::-1], strict=True), ["<0.3", "<0.5"]]
    table = read(joined([["<65", "65+"], *rows]))
    assert (table.names, len(table)) == (("<65", "65+"), ROWS + 2)


def test_censoring_follows_its_rows_everywhere(tmp_path):
    cells = ["<1", "1", ">1"] * 10 + AMOUNTS.tolist()
    rows = list(zip(cells, [0, 0, 0, 1, 1, 1] * 25, strict=True))
    table, other = (read(joined([["x", "y"], *part])) for part in (rows, rows[::-1]))
    assert table.describe()[0]["censored"] == 20
    assert table["x"].take(slice(2, 5)).censored.tolist() == [1, -1, 0]
    assert table["x"].take(slice(30, None)).censored is None
    column = table.canonical()["x"]
    assert column.values[column.censored != 0].tolist() == [1] * 20
    np.testing.assert_array_equal(column.censored, other.canonical()["x"].censored)
    result = cg.discover(pickle.loads(pickle.dumps(table)), types={"y": "ordinal"}, lags=0)
    assert next(c for c in result.columns if c["name"] == "x")["censored"] == 20


@pytest.mark.parametrize("name", ["key_rate", "id_score", "keyLength", "pid_output"])
def test_a_measurement_whose_name_starts_like_a_key_is_kept(name):
    assert column_of(drawn(range(500)), name).kind == "continuous"


@pytest.mark.parametrize("name", ["id_patient", "ID cliente", "order_key"])
def test_a_key_is_still_set_aside(name):
    assert read(text_of(drawn(range(500)), name)).set_aside == {name: "an identifier"}


def test_codes_are_a_category_by_their_name_or_else_the_doubt_is_named():
    codes = drawn([11, 24, 27, 28, 32, 44, 52, 53, 75, 76, 84, 93], 200)
    for name in "region", "County", "zip":
        assert len(column_of(codes, name).levels) == 12
    assert said(read(text_of(codes)), "may be codes", "'x'", "--types")
    assert said(read(text_of(drawn(range(10_000, 99_999)), "zip")), "may be codes", "'zip'")
    assert not said(read(text_of([0] * 50 + codes)), "may be codes")
    for amounts in drawn(range(18, 60), 900), drawn(range(5, 100, 5), 900), drawn(range(9000)):
        assert not said(read(text_of(amounts)), "may be codes")


@pytest.mark.parametrize("grand", [False, True])
def test_subtotals_are_set_aside_unless_they_add_up_nothing(grand):
    parts = np.random.default_rng(0).integers(100, 5000, (4, 10, 2))
    rows = []
    for region, block in zip("NSEW", parts, strict=True):
        rows += [*([region, *pair] for pair in block), [f"{region} Total", *block.sum(axis=0)]]
    rows += [["Grand total", *parts.sum(axis=(0, 1))]] * grand
    table = read(joined([["region", "a", "b"], *rows]))
    np.testing.assert_array_equal(table.to_frame()[["a", "b"]], parts.reshape(-1, 2))
    brands = [[("Total", "Shell")[n % 2], *pair] for n, pair in enumerate(parts.reshape(-1, 2))]
    assert len(read(joined([["brand", "a", "b"], *brands]))) == 40


def test_a_table_in_long_form_is_named_as_one():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    assert said(cg.discover(wide.melt()), "long form", "'variable'")
    assert not said(cg.discover(wide.melt(var_name="diet")), "long form")


@pytest.mark.parametrize("row", [0, 17, 40])
@pytest.mark.parametrize("spelling", ["{}", '"{:,}"'])
def test_a_row_of_sums_is_set_aside_wherever_it_lies(row, spelling):
    parts = np.random.default_rng(0).integers(100, 5000, (40, 2))
    sizes = np.insert(parts, row, parts.sum(axis=0), axis=0)
    rows = [[f"s{n}", *map(spelling.format, pair), n % 7 + 0.5] for n, pair in enumerate(sizes)]
    table = read(joined([["state", "a", "b", "rate"], *rows]))
    np.testing.assert_array_equal(table.to_frame()[["a", "b"]], parts)
    assert said(table, f"data row {row + 1}", "sum of the others")
    assert said(cg.discover(pd.DataFrame(sizes), lags=0), "sum of the others")


def test_one_sum_amid_the_rows_is_chance():
    assert len(read(joined([["a"], *[[1]] * 5, [10], *[[1]] * 5]))) == 11


def test_a_first_row_called_total_is_skipped_even_if_it_is_no_exact_sum():
    rows = [[f"s{n}", *pair] for n, pair in enumerate(noise(rows=(40, 2)))]
    table = read(joined([["state", "a", "b"], ["Total", 90, 80], *rows]))
    assert len(table) == 40
    assert said(table, "Skipped", "Total")


@pytest.mark.parametrize(("name", "encoding"), [("возраст", "cp1251"), ("温度", "gbk")])
def test_an_assumed_encoding_is_named_with_the_option_that_corrects_it(name, encoding):
    text = text_of(AMOUNTS, name)
    assert said(read(text.encode(encoding)), "Windows-1252", "--encoding")
    for table in read(text.encode(encoding), encoding=encoding), read(text):
        assert (table.names, table.notes) == ((name, "y"), ())


def test_the_command_line_finds_the_effect_of_an_arm_against_none(tmp_path, capsys):
    arms = drawn(["none", "drug"])
    scores = (noise(1, ROWS) + 2 * (np.array(arms) == "drug")).round(2)
    cells = zip(arms, scores, np.where(AMOUNTS > 5, ">5", AMOUNTS.astype(str)), strict=True)
    path = tmp_path / "trial.csv"
    path.write_bytes(joined([["arm", "score", "größe"], *cells]).encode("cp1252"))
    assert main(["discover", str(path), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [{a["cause"], a["effect"]} for a in result["arrows"]] == [{"arm", "score"}]
    columns = {column["name"]: column for column in result["columns"]}
    assert columns["arm"]["levels"] == ["none", "drug"]
    assert columns["größe"]["censored"] == np.sum(AMOUNTS > 5)
    assert any("--encoding" in note for note in result["notes"])
