"""Whatever comes in, the outcome is a sound table or an InputError, and what is sound is kept."""

import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causalgauge import InputError
from causalgauge.read.table import as_table
from tests.read.tables import ROWS, clean_rows, joined, noise, read, said

pytestmark = pytest.mark.filterwarnings("error")

AWKWARD = [
    *("", " ", "NA", "-", "?", "inf", "1e999", "1e308", "-1e308", "1e-320", "-999", "0", "1", "2"),
    *(
        "1,5",
        "1.234",
        "1,234",
        "$5",
        "(3)",
        "5%",
        "3+",
        "<0.3",
        "≥",
        "none",
        "x",
        "9" * 400,
        "٣",
        "²",
        "yes",
        "low",
        "Total",
    ),
    *("2020-01-31", "0000-00-00", "31/02/2020", "01/02/03", "2020-W99", "2020Q1", "12:30", "25:61"),
    *(
        "2020-01-01T25:00+99",
        "year",
        "month",
        "date",
        "time",
        "id",
        "#",
        "# x",
        "%",
        "---",
        "sep=;",
    ),
    *(
        '"',
        '""',
        "\n",
        "\r",
        "\t",
        ",",
        ";",
        "|",
        "\0",
        "\x1f",
        "\x0c",
        "\N{BYTE ORDER MARK}",
        "{0}",
    ),
]
cells = st.sampled_from(AWKWARD) | st.text(max_size=4)
options = st.fixed_dictionaries(
    {},
    optional={
        "sep": st.sampled_from([",", ";", "space", "."]),
        "decimal": st.sampled_from(".,"),
        "header": st.sampled_from([False, True, 1, 2]),
        "missing": st.lists(cells, max_size=2),
    },
)
roles = st.fixed_dictionaries(
    {},
    optional={
        "time": st.sampled_from(["date", "year"]),
        "group": st.sampled_from(["id", "month"]),
        "keep": st.just(["id", "date"]),
        "types": st.dictionaries(
            st.sampled_from(["id", "date", "year"]),
            st.sampled_from(["continuous", "count", "ordinal", "category", "date", "0<1<2"]),
        ),
    },
)


def sound(table):
    """Return the table, once it is seen to keep the promises that the models rely on."""
    assert len({*table.names, *table.set_aside}) == len(table.names) + len(table.set_aside)
    for column in table.columns:
        present = column.values[~np.isnan(column.values)]
        assert (len(column.values), column.values.dtype) == (len(table), np.float64)
        assert np.isfinite(present).all()
        assert present.min() < present.max()
        assert not column.levels or set(present) <= set(range(len(column.levels)))
    assert repr(table.canonical())
    return table


def check(reader, data, **given):
    """Allow a refusal only if it says what to do next, in a sentence after what was found."""
    try:
        sound(reader(data, **given))
    except InputError as error:
        assert re.search(r"\. [A-Z]|must be", str(error))


@settings(max_examples=100)
@given(st.dictionaries(st.integers(1, ROWS), cells, max_size=4), st.sampled_from(",;\t"))
def test_awkward_cells_in_one_column_cost_no_other_cell(edits, sep):
    rows = clean_rows()
    for row, cell in edits.items():
        rows[row][2] = cell
    csv.writer(text := io.StringIO(), delimiter=sep, quoting=csv.QUOTE_ALL).writerows(rows)
    table, clean = sound(read(text.getvalue())), read(joined(clean_rows()))
    assert table.names == clean.names
    for name in table.names:
        same = [row + 1 not in edits or name != "change" for row in range(ROWS)]
        np.testing.assert_array_equal(table[name].values[same], clean[name].values[same])


@settings(max_examples=100)
@given(st.lists(cells | st.floats() | st.none(), min_size=1, max_size=5), st.integers(0, 99))
def test_an_awkward_column_in_memory_is_used_or_named_and_costs_no_other(pool, seed):
    places = np.random.default_rng(seed).integers(len(pool), size=ROWS)
    data = {"a": noise(1), "odd": [pool[place] for place in places], "b": noise(2)}
    table = sound(as_table(data, time="b"))
    assert "odd" in table.names or said(table, "Set aside", "'odd'")
    np.testing.assert_array_equal(table["a"].values, data["a"])
    np.testing.assert_array_equal(table.clock.values, data["b"])


@settings(max_examples=150)
@given(st.lists(st.lists(cells, max_size=4), max_size=14), st.sampled_from(",;\t "), options)
def test_any_rows_of_awkward_cells(rows, sep, given):
    check(read, joined(rows, sep), **given)


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 900), st.integers(0, 9), cells), max_size=5), options)
def test_any_damage_to_a_clean_file(edits, given):
    text = joined(clean_rows())
    for place, cut, inserted in edits:
        text = text[:place] + inserted + text[place + cut :]
    check(read, text, **given)


@settings(max_examples=50)
@given(st.sampled_from([b"", b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b"]), st.binary())
def test_any_bytes(signature, rest):
    check(read, signature + rest)


@settings(max_examples=150)
@given(
    st.lists(
        st.lists(cells | st.floats() | st.none(), min_size=1, max_size=5), min_size=5, max_size=5
    ),
    st.integers(0, 30),
    roles,
)
def test_any_columns_in_memory(pools, rows, given):
    rng = np.random.default_rng(rows)
    columns = [[pool[place] for place in rng.integers(len(pool), size=rows)] for pool in pools]
    check(
        as_table, dict(zip(["id", "date", "year", "month", "time"], columns, strict=True)), **given
    )


@settings(max_examples=60)
@given(
    st.integers(0, 10**6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(".,"),
    st.integers(1, 6),
    st.booleans(),
)
def test_what_a_csv_writer_wrote_is_read_back(seed, sep, quoting, mark, digits, header):
    rng = np.random.default_rng(seed)
    numbers = (rng.normal(size=(30, rng.integers(2, 5))) * 10.0 ** rng.integers(4)).round(digits)
    numbers[rng.integers(30, size=3), 0] = np.nan
    words = rng.choice(["a b", "c;d", "e,f", 'g"h'], 30)
    writer = csv.writer(text := io.StringIO(), delimiter=sep, quoting=quoting)
    writer.writerows([[f"column {n}" for n in range(numbers.shape[1] + 1)]] * header)
    for row, word in zip(numbers.tolist(), words, strict=True):
        writer.writerow([*(repr(v).replace(".", mark).replace("nan", "") for v in row), word])
    frame = read(text.getvalue()).to_frame()
    np.testing.assert_array_equal(frame.iloc[:, :-1], numbers)
    assert frame.iloc[:, -1].tolist() == words.tolist()
