"""Frames, dicts, arrays, workbooks and Parquet, and Tables that are passed on."""

import datetime
import io
import pickle
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from causalgauge import InputError
from causalgauge.read.table import as_column, as_table, require_enough
from causalgauge.read.tabular import workbook
from tests.read.tables import ROWS, assert_same, clean_rows, joined, noise, read, said

HEAD, *BODY = clean_rows()
TYPED = [[site, float(sales), float(change), int(visits)] for site, sales, change, visits in BODY]
FRAME = pd.DataFrame(TYPED, columns=HEAD)
CLEAN = read(joined([HEAD, *BODY]))


def book(**sheets):
    file = openpyxl.Workbook()
    file.remove(file.active)
    for name, rows in sheets.items():
        page = file.create_sheet(name)
        for row in rows:
            page.append(row)
    content = io.BytesIO()
    file.save(content)
    return content.getvalue()


SOURCES = {
    "pandas": FRAME,
    "nullable": FRAME.convert_dtypes(),
    "arrow": FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "objects": FRAME.astype(object),
    "text": FRAME.astype(str),
    "polars": pl.DataFrame(FRAME.to_dict("list")),
    "lazy": pl.DataFrame(FRAME.to_dict("list")).lazy(),
    "lists": FRAME.to_dict("list"),
    "series": FRAME.to_dict("series"),
    "nested dicts": FRAME.to_dict(),
    "records": FRAME.to_dict("records"),
    "structured": FRAME.to_records(index=False),
}


@pytest.mark.parametrize("name", SOURCES)
def test_data_in_memory_read_as_the_file_does(name):
    assert_same(as_table(SOURCES[name]), CLEAN)


def test_arrays_and_rows_get_numbered_names():
    assert as_table(noise(rows=(ROWS, 2))).names == ("x1", "x2")
    assert_same(as_table(TYPED), CLEAN, names=False)


def test_the_table_does_not_change_with_its_source():
    values = noise()
    table = as_table({"a": values})
    values[:] = 0
    np.testing.assert_array_equal(table["a"].values, noise())


@pytest.mark.parametrize(
    "values",
    [
        [1.5, None, 2.5, 4.0],
        [1.5, pd.NA, 2.5, np.float32(4)],
        [Decimal("1.5"), None, Decimal("2.5"), Decimal(4)],
        ["1.5", "n/a", 2.5, "4"],
        np.array([[1.5], [np.inf], [2.5], [4]]),
        np.ma.masked_equal([1.5, 0, 2.5, 4], 0),
        pl.Series([1.5, None, 2.5, 4.0]),
        pd.to_timedelta([1.5, None, 2.5, 4], unit="s"),
    ],
)
def test_one_variable_may_come_in_any_holder(values):
    np.testing.assert_array_equal(as_column(values, "x").values, [1.5, np.nan, 2.5, 4])


def test_one_variable_is_never_set_aside():
    assert as_column(range(50), "id").values.tolist() == list(range(50))
    assert len(as_column([3.0] * 20, "x").values) == len(as_column([None] * 20, "x").values) == 20


def test_ordered_categoricals_keep_their_order():
    words, levels = ["b", "c", "a"] * 5, ["c", "b", "a"]
    for values in (
        pd.Categorical(words, levels, ordered=True),
        pl.Series(words, dtype=pl.Enum(levels)),
    ):
        column = as_column(values, "x")
        assert (column.kind, column.levels) == ("ordinal", ("c", "b", "a"))
        assert column.values[:3].tolist() == [1, 0, 2]
    assert as_column(pd.Categorical([1, 2, 3] * 5), "x").kind == "category"


def test_an_index_of_dates_is_the_clock_and_a_named_level_the_group():
    days = pd.date_range("2024-01-01", periods=ROWS // 2)
    assert as_table(FRAME[:20].set_index(days)).clock.values[0] == days[0].timestamp()
    panel = as_table(
        FRAME.set_index(pd.MultiIndex.from_product([["u", "v"], days], names=["a", "b"]))
    )
    assert (panel.group.name, panel.clock.name) == ("a", "b")
    assert_same(as_table(panel.to_frame()), CLEAN)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (42, "must be a frame"),
        ({"a": [1, 2], "b": [1]}, "'b' has 1 values"),
        ({"a": 1.0}, "'a' must be a list"),
        ({"a": np.zeros((3, 2))}, "one column"),
        ({"a": np.array([1j, 2j])}, "complex"),
        (np.zeros((2, 2, 2)), "rows and columns"),
        ([[1, 2], [3]], "differ in length"),
        (np.zeros((2, 5001)), "limit of 5,000"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        as_table(data)


@pytest.mark.parametrize("cell", [[1, 2], {"a": 1}, np.arange(2)])
def test_a_column_of_lists_or_records_is_set_aside(cell):
    frame = FRAME.assign(nested=[cell] * ROWS)
    content = frame.to_parquet()
    for table in read(content), as_table(frame), as_table(pl.read_parquet(content)):
        assert_same(table, CLEAN)
        assert said(table, "'nested'", "lists or records")
    assert read(content, drop="nested").set_aside == {}
    with pytest.raises(InputError, match="neither numbers nor text"):
        as_column(frame["nested"], "nested")


def test_a_label_merged_over_rows_belongs_to_each_of_them():
    arms = np.repeat(["control", "drug"], 20)
    rows = [[None, arm, value] for arm, value in zip(arms.tolist(), noise().tolist(), strict=True)]
    content = book(Data=[[], [None, "Trial"], [None, "arm", "y"], *rows])
    file = openpyxl.load_workbook(io.BytesIO(content))
    for cells in "B2:C2", "B4:B23", "B24:B43", "F1:F90":
        file.active.merge_cells(cells)
    file.save(saved := io.BytesIO())
    assert read(saved.getvalue()).to_frame()["arm"].tolist() == arms.tolist()


def test_parquet_reads_as_the_text_does():
    content = FRAME.to_parquet()
    assert_same(read(content), CLEAN)
    with pytest.raises(InputError, match="damaged Parquet"):
        read(content[:-20])


def test_a_workbook_with_a_cover_a_title_and_totals_reads_as_the_text_does():
    rows = [
        ["Sales"],
        [],
        [None, *HEAD],
        *[[None, *row] for row in TYPED],
        [None, "Total", 1, 2, 3],
    ]
    content = book(About=[["Read me"], ["Version", 2]], Data=rows)
    table = read(content)
    assert_same(table, CLEAN)
    assert said(table, "sheet 'Data'", "'About'", "--sheet")
    for options in {"sheet": "data"}, {"sheet": 2}, {"sheet": "2", "header": 3}:
        assert_same(read(content, **options), CLEAN)
    with pytest.raises(InputError, match="no sheet 'Date'"):
        read(content, sheet="Date")


def test_a_workbook_gives_dates_times_errors_and_numbers_kept_as_text():
    rows = [
        [datetime.date(2024, 1, 1 + n // 4), datetime.time(6 * (n % 4)), value]
        for n, value in enumerate(["#DIV/0!", "2.5", *noise(rows=18).tolist()])
    ]
    table = read(book(Data=[["day", "at", "v"], *rows]))
    assert set(np.diff(table.clock.values)) == {6 * 3600}
    np.testing.assert_array_equal(table["v"].values[:2], [np.nan, 2.5])


def test_an_opendocument_sheet_reads_as_the_text_does():
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p>'
        return f'<table:table-cell office:value-type="float" office:value="{value}">'

    rows = ("".join(f"{cell(v)}</table:table-cell>" for v in row) for row in [HEAD, *TYPED])
    xml = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Data">{xml}</table:table>')
    assert_same(read(content.getvalue()), CLEAN)


def test_unusable_workbooks_are_refused(monkeypatch):
    content = book(Data=[HEAD, *TYPED])
    with pytest.raises(InputError, match="not a workbook"):
        read(content[:-40])
    with pytest.raises(InputError, match="no rows"):
        read(book(Data=[]))
    far = openpyxl.load_workbook(io.BytesIO(content))
    far.active["ZZ1000000"] = 1
    far.save(saved := io.BytesIO())
    with pytest.raises(InputError, match="cells, over the limit"):
        read(saved.getvalue())
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 5000)
    with pytest.raises(InputError, match="unpacks to over the limit"):
        read(content)


def with_extras():
    extras = {"twice": 2 * FRAME.sales, "n": range(ROWS), "lot": np.arange(ROWS) // 20}
    return FRAME.assign(**extras).to_csv(index=False)


@pytest.mark.parametrize(
    "options",
    [
        {"types": {"visits": "category", "N": "continuous"}},
        {"time": "n"},
        {"time": "n", "group": "lot"},
    ],
)
def test_a_table_passed_on_with_options_is_the_file_with_them(options):
    later, direct = as_table(read(with_extras()), **options), read(with_extras(), **options)
    assert_same(later, direct)
    assert (later.notes, later.set_aside) == (direct.notes, direct.set_aside)
    assert as_table(later, **options) is later


def test_a_table_passed_on_unchanged_is_itself_and_keep_brings_a_column_back():
    table = read(with_extras())
    assert as_table(table) is as_table(table, types={}, keep=["sales", "unknown"]) is table
    assert as_table(table, keep=["Twice", "n"]).names == (
        "site",
        "change",
        "visits",
        "twice",
        "n",
        "lot",
    )


def test_derived_and_pickled_tables_carry_no_raw_cells_yet_take_options():
    table = read(with_extras())
    for light in table.canonical(), pickle.loads(pickle.dumps(table)):
        assert light.origin is None
        again = as_table(light, types={"visits": "category"}, group="lot")
        assert (again["visits"].kind, again.group.levels) == ("category", ("0", "1"))
        assert again["site"].levels == table["site"].levels
        assert "twice" in again.set_aside


def test_columns_and_drop_choose_columns():
    assert read(with_extras(), columns=["change", "Sales"], time="n").names == ("sales", "change")
    assert read(with_extras(), drop="sales").names == ("site", "change", "visits", "twice", "lot")


def test_a_table_shows_what_was_decided():
    table = read(with_extras().replace("site", "<b>"))
    assert "a rescaled copy of 'sales'" in repr(table)
    assert "&lt;b&gt;" in table._repr_html_()
    assert "<b>" not in table._repr_html_()
    with pytest.raises(InputError, match=r"'twice' .* set aside: a rescaled copy of 'sales'"):
        table["twice"]


def test_too_little_data_is_refused_with_the_cause():
    require_enough(CLEAN)
    with pytest.raises(InputError, match="9 rows, and at least 10"):
        require_enough(as_table(FRAME[:9]))
    with pytest.raises(InputError, match="has 1 row,"):
        require_enough(as_table(FRAME[:1]))
    with pytest.raises(InputError, match=r"1 usable column.*'b' \(constant\)"):
        require_enough(as_table({"a": noise(), "b": np.ones(ROWS)}))
    with pytest.raises(InputError, match="0 usable columns"):
        require_enough(as_table({}))
