"""Delimited text, as people and programs save it."""

import gzip

import numpy as np
import pytest

from causalgauge import InputError
from causalgauge.read.tabular import sheet
from tests.read.tables import ROWS, assert_same, clean_rows, joined, noise, read, said

HEAD, *BODY = ALL = clean_rows()
CLEAN = joined(ALL)
NUMBERS = [row[1:] for row in ALL]


def respelled(spell, sep, places=(1, 2)):
    rows = [[spell(c) if p in places else c for p, c in enumerate(row)] for row in BODY]
    return joined([HEAD, *rows], sep)


def european(cell, thousands):
    return f"{float(cell):_}".replace(".", ",").replace("_", thousands)


SAME = {
    "semicolons": joined(ALL, ";"),
    "tabs": joined(ALL, "\t"),
    "pipes": joined(ALL, "|"),
    "spaces": joined([[f'"{row[0]}"', *row[1:]] for row in ALL], "   "),
    "padded": joined(ALL, " , "),
    "all quoted": joined([[f'"{cell}"' for cell in row] for row in ALL]),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": joined(ALL, "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "sep line": "sep=;\n" + joined(ALL, ";"),
    "decimal commas": respelled(lambda cell: cell.replace(".", ","), ";"),
    "quoted decimal commas": respelled(lambda cell: f'"{cell.replace(".", ",")}"', ","),
    "thousands commas": respelled(lambda cell: f'"{float(cell):,}"', ","),
    "thousands points": respelled(lambda cell: european(cell, "."), ";"),
    "thousands spaces": respelled(lambda cell: european(cell, "\N{NO-BREAK SPACE}"), ";"),
    "apostrophes": respelled(lambda cell: f"{float(cell):_}".replace("_", "'"), ";"),
    "dollars": respelled(lambda cell: f"${cell}".replace("$-", "-$"), ","),
    "euros": respelled(lambda cell: european(cell, ".") + " €", ";"),
    "percent": respelled(lambda cell: cell + "%", ","),
    "units": respelled(lambda cell: cell + " kg", "\t"),
    "brackets": respelled(lambda cell: f"({cell[1:]})" if cell[0] == "-" else cell, ","),
    "minus sign": respelled(lambda cell: cell.replace("-", "\N{MINUS SIGN}"), ","),
    "title": "Sales by site, 2024\n\n" + CLEAN,
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "details": "Exported,2024-01-31\nRows,40\nBy,Accounts\n\n" + CLEAN,
    "comments": '# from the 5" disk\n% second\n' + joined(ALL[:9]) + "# more\n" + joined(ALL[9:]),
    "commented header": "# " + CLEAN,
    "group names": "Where,Money,,People\n" + CLEAN,
    "units row": joined([HEAD, ["", "EUR", "%", "per day"], *BODY]),
    "empty rows": joined([*ALL[:5], [""] * 4, [], ["  "], *ALL[5:], [""] * 4]),
    "empty columns": joined([["", *row, "", ""] for row in ALL]),
    "trailing separator": joined([HEAD, *[[*row, ""] for row in BODY]]),
    "totals": CLEAN + "Total,1,2,3\nMean,1,2,3\n",
    "remarks": CLEAN + "\nSource: the accounts\nFigures are provisional.\n",
    "markdown": joined([["", *row, ""] for row in [HEAD, ["---"] * 4, *BODY]], "|"),
    "two files joined": joined([*ALL[:20], HEAD, *ALL[20:]]),
    "pandas index": joined([["", *HEAD], *[[n, *row] for n, row in enumerate(BODY)]]),
    "r row names": joined([HEAD, *[[f'"{n + 1}"', *row] for n, row in enumerate(BODY)]]),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_saved_another_way_reads_as_the_clean_one(name):
    assert_same(read(SAME[name]), read(CLEAN))


def test_the_clean_file_has_the_values_that_were_written():
    table = read(CLEAN)
    assert table.names == tuple(HEAD)
    assert table["sales"].values.tolist() == [float(row[1]) for row in BODY]
    site = table["site"]
    assert [site.levels[int(code)] for code in site.values] == [row[0] for row in BODY]


@pytest.mark.parametrize("sep", [",", ";", " "])
def test_numbers_come_back_to_the_last_bit(sep):
    values = noise(rows=(500, 2)) * 10.0 ** np.random.default_rng(0).integers(-30, 30, (500, 2))
    text = joined([["a", "b"], *values.tolist()], sep)
    table = read(text.replace(".", ",") if sep == ";" else text)
    np.testing.assert_array_equal(table.to_frame().to_numpy(), values)


def test_skipped_lines_are_named():
    table = read("Sales\n" + SAME["units row"] + "Total,1,2,3\n")
    assert said(table, "above the table ('Sales')", "under the names ('EUR", "below the table")


@pytest.mark.parametrize("sep", [",", ";", "\t", " "])
def test_without_a_header_no_row_is_lost(sep):
    table = read(joined(NUMBERS[1:], sep))
    assert (table.names, len(table)) == (("x1", "x2", "x3"), ROWS)
    assert said(table, "no header", "--header 1")


def test_decimal_commas_without_a_header_are_not_taken_for_separators():
    assert_same(read(joined(NUMBERS[1:], ";").replace(".", ",")), read(joined(NUMBERS[1:])))


def test_spaces_between_columns_are_not_taken_for_thousands():
    pairs = np.random.default_rng(0).integers(100, 999, (ROWS, 2)).tolist()
    assert read(joined(pairs, " ").replace("\n", "\t\n")).to_frame().to_numpy().tolist() == pairs


@pytest.mark.parametrize("title", ["Results of run", "My second long experiment"])
def test_a_title_that_spaces_split_is_not_the_header(title):
    assert read(f"{title}\n{joined(NUMBERS, ' ')}").names == tuple(NUMBERS[0])


@pytest.mark.parametrize("first", ["1.5,oops,2", "1.5,,", "NA,?,2"])
def test_a_faulty_first_row_is_neither_header_nor_title(first):
    assert len(read(f"{first}\n{joined(NUMBERS[1:])}")) == ROWS + 1


def test_a_space_may_split_the_time_from_its_date():
    rows = [[f"2024-01-01 {n // 2}:{n % 2 * 3}0", value] for n, value in enumerate(noise())]
    assert set(np.diff(read(joined([["when", "v"], *rows], " ")).clock.values)) == {1800}


def test_a_last_category_named_like_a_summary_is_data():
    labels = ["least"] * 30 + ["mean"] * 10
    assert len(read(joined([["kind", "v"], *zip(labels, noise(), strict=True)]))) == ROWS


def test_a_header_below_a_very_long_preamble_can_be_named():
    assert_same(read("a line of the export\n" * 300 + CLEAN, header=301), read(CLEAN))


def test_a_table_of_words_has_a_header_only_if_its_first_row_is_unlike_the_rest():
    words = np.random.default_rng(0).choice(["yes", "no"], (ROWS, 3)).tolist()
    assert len(read(joined(words))) == ROWS
    assert read(joined([["a", "b", "c"], *words])).names == ("a", "b", "c")


@pytest.mark.parametrize(
    "names", [("0", "1", "2"), ("2019", "2020", "2021"), ("id", "5", "7"), ("10m", "20m", "30m")]
)
def test_numbers_can_be_names(names):
    assert read(joined([names, *noise(rows=(ROWS, 3)).tolist()])).names == names


def test_header_option_settles_what_the_file_cannot():
    text = joined([[400, 450, 520], *NUMBERS[1:]])
    assert len(read(text)) == ROWS + 1
    assert read(text, header=True).names == read(text, header=1).names == ("400", "450", "520")
    assert read("Title\n\n" + text, header=3).names == ("400", "450", "520")
    assert len(read(CLEAN, header=False)) == ROWS + 1
    with pytest.raises(InputError, match="line 2 holds no names"):
        read("Title\n\n" + text, header=2)


def test_odd_names_stay_as_they_are_and_repeated_ones_are_numbered():
    names = ["<script>", "=1+1", '"a""b"', "a->b", "温度", " x ", "x", "", "# of visits"]
    table = read(joined([names, *noise(rows=(ROWS, 9)).tolist()]))
    assert table.names == ("<script>", "=1+1", 'a"b', "a->b", "温度", "x", "x_2", "x8", names[-1])
    assert said(table, "renamed", "x_2")


@pytest.mark.parametrize("first", ["#", "# of visits", "% fat", "%fat"])
def test_a_first_name_like_a_comment_is_a_name(first):
    table = read(joined([[first, "b"], *noise(rows=(ROWS, 2)).tolist()]))
    assert table.names == (first, "b")


def test_cells_may_hold_separators_and_line_breaks():
    rows = [[row[1], '"a, b\nc"' if n % 2 else '"d"', row[2]] for n, row in enumerate(BODY)]
    table = read(joined([["p", "q", "r"], *rows]))
    assert (len(table), table["q"].levels) == (ROWS, ("a, b\nc", "d"))


def test_one_column_with_decimal_commas_stays_one_column():
    table = read(joined([row[2:3] for row in ALL]).replace(".", ","))
    assert table["change"].values.tolist() == [float(row[2]) for row in BODY]


def test_short_rows_are_filled_with_missing_values_and_named():
    table = read(joined([*ALL[:7], ALL[7][:2], *ALL[8:]]))
    assert np.flatnonzero(np.isnan(table["visits"].values)).tolist() == [6]
    assert said(table, "too few cells", "line 8")


@pytest.mark.parametrize("place", [1, 7, 399])
@pytest.mark.parametrize("extra", [["1"], ["1", "2", "3"]])
def test_a_long_row_is_refused_wherever_it_lies(place, extra):
    rows = [HEAD, *BODY * 10]
    rows[place] = rows[place] + extra
    with pytest.raises(InputError, match=f"line {place + 1} has {4 + len(extra)} cells"):
        read(joined(rows))


def test_rows_that_cannot_be_lined_up_are_refused():
    with pytest.raises(InputError, match="line 8 has 2 cells"):
        read(joined([*NUMBERS[:7], NUMBERS[7][:2], *NUMBERS[8:]], " "))
    with pytest.raises(InputError, match="line 2 has 6 cells"):
        read(CLEAN.replace(".", ","))


@pytest.mark.parametrize("places", [(5,), (5, 9)])
def test_a_stray_quote_does_not_swallow_rows(places):
    rows = [['"' * (n in places) + row[0], *row[1:]] for n, row in enumerate(ALL)]
    with pytest.raises(InputError, match="quote on line 6"):
        read(joined(rows))


def test_a_second_table_below_the_first_is_refused():
    with pytest.raises(InputError, match="second table"):
        read(joined([*ALL[:25], [], ["town", "cost", "gain", "calls"], *ALL[25:]]))


def test_an_unlabelled_row_of_sums_is_skipped():
    values = np.abs(noise(rows=(ROWS, 2))).round(2)
    table = read(joined([["a", "b"], *values.tolist(), values.sum(axis=0).round(2).tolist()]))
    assert len(table) == ROWS
    assert said(table, "sum of the others")


def test_a_last_row_with_missing_cells_is_still_data():
    assert len(read(CLEAN + "North,,,\n")) == len(read(CLEAN + "North,NA,NA,NA\n")) == ROWS + 1


def test_a_mark_that_could_be_either_asks_for_the_option():
    sizes = np.random.default_rng(0).integers(500, 5000, (ROWS, 2)).tolist()
    text = joined([["a", "b"], *[[f"{size:,}" for size in row] for row in sizes]], ";")
    with pytest.raises(InputError, match=r"column 'a'.*--decimal"):
        read(text)
    assert read(text, decimal=".").to_frame().to_numpy().tolist() == sizes


def test_a_column_that_disputes_the_tables_mark_asks_for_the_option():
    sizes = np.random.default_rng(0).integers(500, 5000, ROWS).tolist()
    rows = [[f"{size:,}", row[2].replace(".", ",")] for size, row in zip(sizes, BODY, strict=True)]
    text = joined([["a", "b"], *rows], ";")
    with pytest.raises(InputError, match=r"column 'a'.*--decimal"):
        read(text)
    table = read(text, decimal=".")
    assert table["a"].values.tolist() == sizes
    assert table["b"].values.tolist() == [float(row[2]) for row in BODY]


def test_where_columns_differ_in_their_mark_a_guess_for_another_is_named():
    rows = [
        [row[1], row[2].replace(".", ","), f"{n + 10}.{n * n % 900 + 100}"]
        for n, row in enumerate(BODY)
    ]
    rows[0][1] = rows[0][1].replace(",", ".")  # Points are then the commoner mark.
    table = read(joined([["a", "b", "pay"], *rows], ";"))
    assert table["b"].values[1:].tolist() == [float(row[2]) for row in BODY[1:]]
    assert said(table, "guessed in 'pay'", "--decimal")


@pytest.mark.parametrize("sep", ["\t", ";"])
def test_three_decimals_throughout_are_decimals(sep):
    cells = [[f"{value:.3f}" for value in row] for row in 100 + noise(rows=(ROWS, 2))]
    table = read(joined([["a", "b"], *cells], sep))
    assert table["a"].values.tolist() == [float(row[0]) for row in cells]
    assert said(table, "a decimal mark", "--decimal")


def test_a_word_far_down_a_long_column_is_named():
    rows = [HEAD, *BODY * 10]
    rows[300] = ["North", "12.5", "broken", "1"]
    table = read(joined(rows))
    assert table["change"].kind == "continuous"
    assert said(table, "'change'", "'broken' in data row 300")


def test_separator_can_be_named():
    assert_same(read(joined(ALL, ":"), sep=":"), read(joined(ALL, "\t"), sep="tab"))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b,c\n", {}, "no rows"),
        ("# only a comment\n", {}, "no rows"),
        ('[{"a": 1}]', {}, "JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", {}, "not a text table"),
        ("a,b\n1,2\n", {"sep": "ab"}, "--sep"),
        ("a,b\n1,2\n", {"decimal": ";"}, "--decimal"),
        ("a,b\n1,2\n", {"header": -1}, "--header"),
        ("a,b\n1,2\n", {"sheet": "one"}, "not a workbook"),
        ("alpha,b\n1,2\n", {"drop": ["alpah"]}, "Did you mean 'alpha'"),
    ],
)
def test_unusable_files_and_options_get_one_clear_line(content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_limits_are_named(monkeypatch):
    with pytest.raises(InputError, match="5,001 columns, over the limit of 5,000"):
        read(joined([range(5001)] * 3))
    monkeypatch.setattr(sheet, "MAX_ROWS", 30)
    with pytest.raises(InputError, match="40 rows, over the limit of 30"):
        read(CLEAN)


def test_an_empty_line_inside_a_quoted_cell_starts_no_second_table():
    rows = [[*row, "fine"] for row in NUMBERS]
    rows[5][-1] = '"first thought\n\nsecond, third, and last"'
    assert len(read(joined(rows))) == ROWS
