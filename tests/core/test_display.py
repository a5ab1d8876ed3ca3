from html.parser import HTMLParser

import pytest

from causalgauge.data.grid import Grid, grid_text
from causalgauge.data.text import printable
from causalgauge.results.arrow import Strength
from causalgauge.results.wording import NO_ARROWS, number_text, strength_text
from tests.report import samples


class Cells(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_repr_gives_each_arrow_a_row_and_explains_its_marks():
    lines = repr(samples.shop()).splitlines()
    assert " ".join(lines[1].split()) == "price -> sales 1.000 0.800 to 1.250 lowers shape"
    assert " ".join(lines[3].split()).startswith("sales -- stock 0.250 0.200 to 0.312 0.300")
    assert [line[-1] for line in (lines[2], lines[4], lines[6])] == ["!", "?", "~"]
    explained = [line.split(":")[0] for line in lines[7:11]]
    assert explained == [
        "-- undecided",
        "~  not significant",
        "!  not pinned down",
        "?  maybe confounded",
    ]
    assert lines[-1] == "- No hidden common cause is assumed."


def test_exact_strengths_show_no_interval():
    assert repr(samples.exact()).split("\n")[0].split() == ["cause", "effect", "bits"]
    assert "infinite" in repr(samples.exact())


def test_empty_result_says_so():
    assert repr(samples.empty()) == NO_ARROWS
    assert NO_ARROWS in samples.empty()._repr_html_()


def test_series_show_their_lags():
    pairs, by_lag = repr(samples.series()).split("By lag:")
    assert "transfer entropy" in pairs
    assert by_lag.split()[:3] == ["cause", "effect", "lag"]


def test_long_result_is_cut_short_and_says_where_the_rest_is():
    lines = repr(samples.network(50, 100)).splitlines()
    assert len(lines) < 70
    assert lines[-1] == "... and 40 more, which to_frame() lists."


def test_notebook_table_keeps_names_as_text():
    html = samples.awkward()._repr_html_()
    cells = Cells(html)
    assert "table" in cells.tags and "script" not in cells.tags
    assert all(name in cells.text for name in samples.AWKWARD_NAMES)
    assert "$x^{$" not in html


def test_wide_characters_keep_columns_aligned():
    text = grid_text(Grid(["name", "n"], [["温度", "10"], ["abc", "2"]], numeric=[1]))
    assert text == "name   n\n温度  10\nabc    2"


def test_control_codes_are_spelled_out():
    assert printable("a\x1b[31m\nb\u202e温") == "a\\x1b[31m\\nb\\u202e温"


@pytest.mark.parametrize(
    ("strength", "amount"),
    [
        (Strength(0.5, 0.4, 0.62), "0.50 bits (95% interval 0.40 to 0.62)"),
        (Strength(0.02, 0, 0.05), "0.020 bits (95% interval 0.000 to 0.050)"),
        (Strength.exact(1), "1 bit"),
        (Strength.exact(6), "6 bits"),
        (Strength.exact(float("inf")), "infinitely many bits"),
    ],
)
def test_strength_in_words(strength, amount):
    assert strength_text(strength) == amount


@pytest.mark.parametrize(
    ("value", "step", "text"),
    [
        (1977.43, 1.8, "1977.4"),
        (23456.7, 9000, "23,500"),
        (-0.0004, 0.5, "0"),
        (0.0312, 0, "0.031"),
        (1.00000162e-3, 3e-9, "0.0010000016"),
    ],
)
def test_number_keeps_the_digits_that_a_difference_needs(value, step, text):
    assert number_text(value, step) == text
