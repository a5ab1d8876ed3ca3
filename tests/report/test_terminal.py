import io
import re

import pytest

from causalgauge.data.text import cell_width
from causalgauge.report.terminal import terminal_text
from causalgauge.results.arrow_results import Analysis
from tests.report import samples


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for variable in ("FORCE_COLOR", "TTY_COMPATIBLE", "NO_COLOR"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")


def on_screen(result):
    return re.sub(r"\x1b\[[01]m", "", terminal_text(result, Terminal()))


@pytest.mark.parametrize("result", [samples.shop(), samples.series(), samples.awkward()])
def test_terminal_lines_fit_80_columns_and_rows_stay_whole(result):
    lines = on_screen(result).splitlines()
    assert max(map(cell_width, lines)) <= 80
    for arrow in result.arrows:
        assert any(
            all(p in line for p in (arrow.cause, arrow.effect, f"{arrow.bits:.3f}"))
            for line in lines
        )


def test_long_names_fold_and_lose_no_letter():
    text = on_screen(Analysis((samples.arrow("Q" * 70, "Z" * 70, 0.5),)))
    # Each is named in the finding and in the table.
    assert (text.count("Q"), text.count("Z")) == (140, 140)
    assert max(map(len, text.splitlines())) <= 80
    assert "0.400 to 0.625" in text


def test_pipe_gets_one_plain_line_per_arrow_however_long():
    text = terminal_text(Analysis((samples.arrow("Q" * 70, "Z" * 70, 0.5),)), io.StringIO())
    assert f"{'Q' * 70}  -> {'Z' * 70}  0.500" in text
    assert text.isascii() and "\x1b" not in text


@pytest.mark.parametrize("show", [on_screen, lambda result: terminal_text(result, io.StringIO())])
def test_control_codes_in_names_never_reach_the_terminal(show):
    name = "a\x1b[2J\rb"
    text = show(Analysis((samples.arrow(name, "c", 0.5),), notes=(f"{name} was read.",)))
    assert text.count("a\\x1b[2J\\rb") == 3
    assert not set("\x1b\r") & set(text)


def test_table_says_what_a_sign_means_for_a_category_and_notes_follow_it():
    text = terminal_text(samples.penguins(), io.StringIO())
    assert "raises (male vs female)" in text and "raises P(full)" in text
    assert text.splitlines()[-1] == "- Weighed in spring."


def test_decisions_and_findings_come_before_the_table():
    text = " ".join(terminal_text(samples.clinic(), io.StringIO()).split())
    parts = (
        "Rows: in 12 clusters",
        "Set aside: id",
        "grip and gait into frailty",
        "pain averages 7.5",
        "sleep <-> weight",
        "grip (-0.80)",
    )
    places = [text.index(part) for part in parts]
    assert places == sorted(places) and text.count("Rows:") == 1
