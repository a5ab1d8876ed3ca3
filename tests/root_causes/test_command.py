"""The command, and what it writes."""

import json
from pathlib import Path

import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.cli.main import main
from tests.root_causes.systems import linear, series


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    usual, later = linear(150, 0), linear(50, 1, shift=[0, 3, 0, 0, 0])
    days = pd.date_range("2024-01-01", periods=200).strftime("%d/%m/%Y")
    both = pd.concat([usual.assign(state="normal"), later.assign(state="incident")])
    tables = {"usual": usual, "later": later, "days": both.assign(day=days).drop(columns="state")}
    for name, table in (tables | {"both": both.sample(frac=1, random_state=0)}).items():
        table.to_csv(f"{name}.csv", index=False)
    (tmp_path / "graph.csv").write_text("cause,effect\nx,m\nm,y\nx,y\nw,y\n")

    def run_line(line):
        status = main(["explain", *line.split(), "--graph", "graph.csv", "--jobs", "1"])
        return status, *capsys.readouterr()

    return run_line


@pytest.mark.parametrize(
    "line",
    [
        "usual.csv y --rows later.csv",
        "both.csv y --split state",
        "both.csv y --split state=incident",
        "days.csv y --after 2024-05-29",
    ],
)
def test_each_way_to_choose_rows_finds_the_same_cause(run, line):
    status, out, err = run(f"{line} --json")
    found = json.loads(out)
    assert (status, err) == (0, "")
    assert (found["root_causes"], found["rows"], found["usual_rows"]) == (["m"], 50, 150)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("usual.csv y", "one of --rows, --split and --after"),
        ("both.csv y --split state --after 3", "one of --rows"),
        ("both.csv y --split x", "two values"),
        ("both.csv y --split state=odd", "no value 'odd'"),
        ("both.csv y --after 3", "--time"),
        ("days.csv y --after soon", "a date like"),
        ("days.csv y --after 2030-01-01", "no rows on one side"),
        ("usual.csv y --rows later.csv -o later.csv", "later.csv"),
    ],
)
def test_bad_options_are_refused(run, line, message):
    status, _, err = run(line)
    assert status != 0 and message in err


def test_split_keeps_the_order_of_a_series_without_times(run):
    data = series(300, 0, shock=(slice(150, 190), "b", 3)).drop(columns="day")
    data.assign(part=(data.index >= 150) & (data.index < 190)).to_csv("series.csv", index=False)
    Path("graph.csv").write_text("cause,effect\na,b\nb,c\n")
    found = json.loads(run("series.csv c --split part --json")[1])
    assert found["root_causes"] == ["b"]
    assert not any("taken to follow" in note for note in found["notes"])


def test_page_shows_the_path_and_keeps_names_as_text(tmp_path):
    name = "<b>{}$"
    usual, row = (
        f.rename(columns={"m": name}) for f in (linear(200, 0), linear(1, 1, [9] + 4 * [0]))
    )
    found = cg.explain(usual, row, "y", graph=[("x", name), (name, "y")])
    cg.write_report(found, tmp_path / "why.html")
    page = (tmp_path / "why.html").read_text()
    assert "From the likeliest root cause to the outcome" in page
    assert "&lt;b&gt;{}$" in page and name not in page
    assert len(cg.plot(found, kind="path").axes) == 1
