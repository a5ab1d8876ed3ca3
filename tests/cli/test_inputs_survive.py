"""No result is written over a file that it was made from."""

from pathlib import Path

import pytest

import causalgauge as cg

GAUSSIAN = """{"nodes": ["x", "y"], "arcs": [["x", "y"]], "cpds": {
"x": {"coefficients": {"(Intercept)": [0]}, "variance": [1], "parents": []},
"y": {"coefficients": {"(Intercept)": [0], "x": [1]}, "variance": [1], "parents": ["x"]}}}"""

TABLE, BOTH = ["data.csv"], ["data.csv", "graph.csv"]
CALLS = {
    "analyze": (lambda: cg.analyze("data.csv", graph="graph.csv"), BOTH),
    "series": (lambda: cg.analyze("data.csv", graph="graph.csv", lags=1), BOTH),
    "knowledge": (lambda: cg.analyze("data.csv", knowledge="tiers.txt"), ["tiers.txt"]),
    "discover": (lambda: cg.discover("data.csv", knowledge="tiers.txt"), [*TABLE, "tiers.txt"]),
    "strengths": (lambda: cg.strengths(cg.fit("data.csv", Path("graph.csv"))), BOTH),
    "strength": (lambda: cg.strength(cg.fit("data.csv", "graph.csv"), [("a", "b")]), BOTH),
    "compare": (lambda: cg.compare_measures(cg.fit("data.csv", "graph.csv"), [("a", "b")]), BOTH),
    "check": (lambda: cg.check_graph("data.csv", "graph.csv"), BOTH),
    "arrow_of_time": (lambda: cg.arrow_of_time("data.csv"), TABLE),
    "model": (lambda: cg.strengths(cg.read_model("model.json")), ["model.json"]),
}


@pytest.mark.parametrize("call", CALLS)
def test_input_is_refused_after_a_change_of_folder(folder, monkeypatch, call):
    Path("tiers.txt").write_text('tiers = [["a"], ["b"]]')
    Path("model.json").write_text(GAUSSIAN)
    Path("sub").mkdir()
    make, inputs = CALLS[call]
    result = make()
    monkeypatch.chdir("sub")
    for name in inputs:
        before = (folder / name).read_bytes()
        Path(f"soft-{name}").symlink_to(folder / name)
        Path(f"hard-{name}").hardlink_to(folder / name)
        for path in (f"../{name}", folder / name, f"soft-{name}", f"hard-{name}"):
            with pytest.raises(cg.InputError, match="also an input"):
                cg.write_report(result, path)
        assert (folder / name).read_bytes() == before
        # A file that only shares the input's name is free to be replaced.
        Path(name).write_text("earlier")
        cg.write_report(result, name)
        assert Path(name).read_text() != "earlier"


def test_table_remembers_its_file_from_the_moment_it_is_read(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    tables = cg.read_table("data.csv"), cg.read_table("~/data.csv")
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    for table in tables:
        with pytest.raises(cg.InputError, match="also an input"):
            cg.write_report(cg.discover(table, types={"d": "continuous"}), "../data.csv")


@pytest.mark.parametrize(
    ("name", "read", "use"),
    [
        ("graph.csv", cg.read_graph, lambda graph: cg.analyze("../data.csv", graph=graph)),
        ("graph.csv", cg.read_graph, lambda graph: cg.check_graph("../data.csv", graph)),
        ("graph.csv", cg.read_graph, lambda graph: cg.strengths(cg.fit("../data.csv", graph))),
        ("model.json", cg.read_model, cg.strengths),
        ("model.json", cg.read_model, lambda model: cg.strengths(model.do({"x": 1}))),
        ("model.json", cg.read_model, lambda model: cg.compare_measures(model, [("x", "y")])),
    ],
)
def test_graph_or_model_remembers_its_file(folder, monkeypatch, name, read, use):
    Path("model.json").write_text(GAUSSIAN)
    found = read(name)
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    with pytest.raises(cg.InputError, match="also an input"):
        cg.write_report(use(found), f"../{name}")


@pytest.mark.parametrize("name", BOTH)
def test_command_refuses_an_input_under_another_path(run, folder, monkeypatch, name):
    before = Path(name).read_bytes()
    Path("sub").mkdir()
    Path("sub/up").symlink_to(folder)
    monkeypatch.chdir("sub")
    outcome = run(f"analyze ../data.csv --graph ../graph.csv -o up/{name}")
    assert outcome.status == 2 and "also an input" in outcome.err
    assert (folder / name).read_bytes() == before
