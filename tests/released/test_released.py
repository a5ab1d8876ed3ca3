"""What users wrote against a release still runs, and what they stored still opens."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.cli.main import main
from tests.released.reference import CALLS, SERIES, trial

HERE = Path(__file__).parent
ASIA = """
network asia {}
variable lung { type discrete [ 2 ] { yes, no }; }
variable tub { type discrete [ 2 ] { yes, no }; }
variable either { type discrete [ 2 ] { yes, no }; }
probability ( lung ) { table 0.1, 0.9; }
probability ( tub ) { table 0.05, 0.95; }
probability ( either | lung, tub ) {
  (yes, yes) 1, 0; (no, yes) 1, 0; (yes, no) 1, 0; (no, no) 0, 1; }
"""


def kept(pattern):
    return pytest.mark.parametrize(
        "path", sorted(HERE.glob(f"*/{pattern}")), ids=lambda p: f"{p.parent.name}/{p.stem}"
    )


@kept("*.txt")
def test_documented_programs_run(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(path.read_text("utf-8"), path.name, "exec"), {"__name__": "__docs__"})


@kept("commands.sh")
def test_documented_commands_run(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(trial(rows=200)).rename_axis("id").to_csv("data.csv")
    days = pd.date_range("2020-01-01", periods=100)
    sensors = SERIES.sample(200).set_axis(["uk", "us"], axis=1)
    sensors.assign(date=np.tile(days, 2), site=np.repeat(["a", "b"], 100)).to_csv(
        "sensors.csv", index=False
    )
    Path("tiers.toml").write_text('tiers = [["age"], ["dose"], ["response"]]')
    Path("arrows.dot").write_text("digraph { age -> dose -> response }")
    Path("asia.bif").write_text(ASIA)
    for line in path.read_text().splitlines():
        assert main(shlex.split(line)) == 0, (line, capsys.readouterr().err)


def assert_opens_whole(path):
    stored = json.loads(path.read_text("utf-8"))
    graph = cg.read_graph(path)
    for field, directed in (("arrows", True), ("undirected", False)):
        rows = (row for row in stored["arrows"] if row.get("directed", True) == directed)
        assert set(getattr(graph, field)) == {(row["cause"], row["effect"]) for row in rows}
    assert set(graph.nodes) >= {c["name"] for c in stored["columns"] if "set_aside" not in c}


@kept("*.json")
def test_stored_results_open_whole(path):
    assert_opens_whole(path)


def test_stored_results_of_public_tables_open_whole(public):
    paths = sorted((public / "reference/format-1").glob("*.json"))
    assert paths
    for path in paths:
        assert_opens_whole(path)


@kept("*.json")
def test_answers_keep_their_fields_links_and_strengths(path):
    before, now = json.loads(path.read_text("utf-8")), CALLS[path.stem]().to_dict()
    assert now.keys() >= before.keys()
    assert now["format"] == before["format"]
    links = [{frozenset((a["cause"], a["effect"])): a for a in r["arrows"]} for r in (before, now)]
    assert links[1].keys() == links[0].keys()
    for link, old in links[0].items():
        assert links[1][link].keys() >= old.keys()
    if path.stem not in ("analyze", "discover"):
        for link, old in links[0].items():
            # A third of the interval's width is little more than one standard error.
            margin = (old["high"] - old["low"]) / 3 + 1e-9
            assert links[1][link]["bits"] == pytest.approx(old["bits"], abs=margin)
            assert links[1][link]["sign"] == old["sign"]
