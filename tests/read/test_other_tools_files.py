"""Other tools' files, from the command line."""

import json

import numpy as np
import pytest

from causalgauge.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command whose last word is a file with this text, beside a table of a, b and #c."""
    monkeypatch.chdir(tmp_path)
    rows = np.random.default_rng(0).normal(size=(100, 3)) @ np.triu(np.ones((3, 3)))
    np.savetxt("data.csv", rows, delimiter=",", header="a,b,#c", comments="")

    def run_line(line, text):
        (tmp_path / "file.txt").write_text(text)
        status = main([*line.split(), "file.txt", "--json"])
        out, err = capsys.readouterr()
        return err if status else json.loads(out)

    return run_line


def pairs(result):
    return {(arrow["cause"], arrow["effect"]) for arrow in result["arrows"]}


@pytest.mark.parametrize(
    "text",
    [
        "dag G {\nb -> a\n}",
        "dag { { b -> { a } } }",
        "digraph\nG\n{\n b -> a\n}",
        "digraph { 0 [name=a]; 1 [name=b]; 1 -> 0 }",
    ],
)
def test_graph_is_used(run, text):
    assert pairs(run("analyze data.csv --graph", text)) == {("b", "a")}


@pytest.mark.parametrize(
    ("text", "node"),
    [
        ("dag { u [l] u -> a }", ("u", "latent")),
        ("Graph Nodes:\na;[s]\n\nGraph Edges:\n1. a --> s\n", ("s", "selection")),
    ],
)
def test_hidden_node_is_kept(run, text, node):
    [hidden] = run("analyze data.csv --graph", text)["hidden"]
    assert (hidden["name"], hidden["kind"]) == node


def test_knowledge_of_a_name_with_a_hash_is_obeyed(run):
    assert ("#c", "a") in pairs(run("discover data.csv --knowledge", "requiredirect\n#c a\n"))


def test_hugin_weights_give_the_strength_of_their_shares(run):
    nodes = "net {} node a { states = (n y); } node b { states = (n y); }"
    tables = "potential (a) { data = (1 1); } potential (b | a) { data = ((3 0) (0 5)); }"
    assert run("strength", nodes + tables)["arrows"][0]["bits"] == pytest.approx(1)
