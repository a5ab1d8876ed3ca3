import io
import re
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.discovery.direction import METHODS

CHAIN = {frozenset("ab"), frozenset("bc")}
COMMANDS = ("analyze", "discover", "direction", "strength", "check", "arrow-of-time")


def walks(columns=4, steps=300):
    steps = np.random.default_rng(1).normal(size=(steps, columns))
    return pd.DataFrame(steps.cumsum(axis=0), columns=list("abcd")[:columns])


def test_analyze_prints_the_library_s_result_and_writes_every_output(run, folder):
    outcome = run("analyze data.csv --json -o r.html -o r.json -o r.dot")
    assert outcome.links == CHAIN
    assert outcome.json == cg.analyze("data.csv").to_dict()
    assert (folder / "r.json").read_text() == outcome.out
    assert set(cg.read_graph("r.dot").arrows) == {("a", "b"), ("b", "c")}
    page = (folder / "r.html").read_text(encoding="utf-8")
    assert "causalgauge analyze data.csv --json -o r.html -o r.json -o r.dot" in page
    assert page.count("The data and the mechanism</text>") == 2


def test_analyze_prints_a_table_of_a_supplied_graph(run):
    outcome = run("analyze data.csv --graph graph.csv")
    assert (outcome.status, outcome.err) == (0, "")
    assert re.search(r"^b +-> c +\d\.\d{3} +\d\.\d{3} to \d\.\d{3} +lowers", outcome.out, re.M)


def test_strength_fits_with_the_jobs_that_were_asked_for(run, monkeypatch):
    fit, asked = cg.fit, []
    monkeypatch.setattr(cg, "fit", lambda *a, **k: asked.append(k["n_jobs"]) or fit(*a, **k))
    assert run("strength data.csv --graph graph.csv --jobs 1").status == 0
    assert asked == [1]


def test_simulated_example_shows_the_true_strengths(run):
    assert "true bits" in run("analyze --example simulated --jobs 1").out


def test_discovered_graph_can_be_measured(run):
    assert run("discover data.csv --json -o found.csv").links == CHAIN
    assert run("strength data.csv --graph found.csv --method gaussian --json").links == CHAIN


def test_discover_honours_knowledge_method_and_resamples(run, folder):
    (folder / "k.toml").write_text('required = [["d", "a"]]')
    options = "--knowledge k.toml --method pc --pairwise anm --resamples 3"
    rows = {
        (r["cause"], r["effect"]): r
        for r in run(f"discover data.csv {options} --json").json["arrows"]
    }
    assert rows["d", "a"]["reason"] == "knowledge"
    assert rows["a", "b"]["present"] == 1


def test_unrelated_random_walks_give_no_arrow_unless_rows_are_forced_independent(run):
    walks().to_csv("walks.csv", index=False)
    outcome = run("discover walks.csv --json")
    assert outcome.links == set()
    assert any("series" in note for note in outcome.json["notes"])
    assert run("discover walks.csv --lags 0 --json").links


def test_check_refuses_a_series_and_direction_warns_of_one(run):
    walks().to_csv("walks.csv", index=False)
    assert "the rows are a series" in run("check walks.csv --graph graph.csv").err
    assert run("check walks.csv --graph graph.csv --lags 0").status == 0
    assert "are a series" in run("direction walks.csv a b --json").json["notes"][0]


def test_series_options_reach_the_fit(run):
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    table = pd.DataFrame(
        {"step": np.arange(400), "x": x, "y": np.roll(x, 2) + rng.normal(size=400)}
    )
    table.sample(frac=1, random_state=0).to_csv("series.csv", index=False)
    result = run("analyze series.csv --time step --lags 3 --directed-information --json").json
    assert [(row["cause"], row["lag"]) for row in result["by_lag"]] == [("x", 2)]
    assert result["arrows"][0]["directed_information"] == pytest.approx(0.5, abs=0.15)


def test_direction_flips_with_its_arguments_and_draws_its_fits(run, folder):
    forward = run("direction data.csv a b --json -o fits.html").json
    backward = run("direction data.csv B a --json").json
    assert (forward["verdict"], backward["verdict"]) == ("forward", "backward")
    assert forward["cause"] == backward["cause"] == "a"
    assert (folder / "fits.html").read_text(encoding="utf-8").count("fit leaves</text>") == 2


def test_direction_holds_given_columns_fixed(run):
    assert run("direction data.csv a c --given b --json").json["verdict"] == "independent"


@pytest.mark.parametrize("name", ["[red]x", "a->b", "温度", "=1+1", "none", "-x", "p, q"])
def test_any_name_can_be_given_on_the_command_line(run, name):
    pd.read_csv("data.csv").rename(columns={"a": name}).to_csv("odd.csv", index=False)
    assert run("direction odd.csv --method anm --json --", name, "b").json["x"] == name
    assert run("direction odd.csv b c --method anm --json", f"--given={name}").json["x"] == "b"


def test_direction_can_name_a_column_that_analysis_sets_aside(run):
    table = pd.read_csv("data.csv").assign(year=np.arange(1700, 2000), twice=lambda t: 2 * t.a)
    table.to_csv("more.csv", index=False)
    assert run("direction more.csv twice b --method anm --json").json["cause"] == "twice"
    assert run("direction more.csv year b --method anm --json").json["rows"] == 300


def test_arrow_of_time_reverses_with_the_rows(run):
    noise = np.random.default_rng(0).exponential(size=(600, 2))
    series = pd.DataFrame(noise, columns=["x", "y"]).ewm(alpha=0.4).mean()
    series.to_csv("forward.csv", index=False)
    series[::-1].to_csv("backward.csv", index=False)
    for way in ("forward", "backward"):
        assert run(f"arrow-of-time {way}.csv --json -o {way}.html").json["verdict"] == way


def test_strength_of_a_model_is_exact(run):
    rows = run("strength xor.bif --json").json["arrows"]
    assert [row["bits"] for row in rows] == pytest.approx([1, 1, 1])


@pytest.mark.parametrize("cut", ["--cut x y z x", "--cut X y --cut z x"])
def test_cut_gives_the_joint_strength(run, cut):
    result = run(f"strength xor.bif {cut} --json").json
    assert result["bits"] == pytest.approx(2)
    assert result["arrows"] == [{"cause": "x", "effect": "y"}, {"cause": "z", "effect": "x"}]


def test_compare_sets_rivals_beside_a_cut_or_each_arrow(run, folder):
    measures = run("strength xor.bif --cut x y --compare --json -o c.html -o c.csv").json[
        "measures"
    ]
    values = {measure["name"]: measure["value"] for measure in measures}
    assert (values["causal_strength"], values["mutual_information"]) == pytest.approx((1, 0))
    assert "Mutual information" in (folder / "c.html").read_text(encoding="utf-8")
    assert list(pd.read_csv("c.csv")["name"]) == list(values)
    rows = run("strength xor.bif --compare --json").json["arrows"]
    assert [row["measures"] for row in rows if row["cause"] == "x"] == [measures]
    assert run("strength xor.bif --compare -o all.csv").out.count("Causal strength") == 3
    shared = pd.read_csv("all.csv", index_col=["cause", "effect"])["mutual_information"]
    assert dict(shared) == pytest.approx({("x", "y"): 0, ("z", "x"): 1, ("z", "y"): 0})


def test_cut_of_a_table_is_put_in_a_sentence(run):
    text = " ".join(run("strength data.csv --graph graph.csv --cut b c -o cut.html").out.split())
    assert re.match(r"Cutting b -> c costs \d\.\d\d bits \(95% interval ", text)


def test_check_names_missing_and_idle_arrows(run, folder):
    (folder / "wrong.csv").write_text("cause,effect\na,b\nd,c\n")
    text = run("check data.csv --graph wrong.csv -o check.html -o check.csv").out
    missing, idle = text.split("Missing from the graph")[1].split("but idle")
    assert re.search(r"^b +-[->] c", missing, re.M) and re.search(r"^d +-> c", idle, re.M)
    assert run("check data.csv --graph graph.csv").out.startswith("The graph agrees with the data")


def test_reading_options_settle_an_odd_file(run, folder):
    table = pd.read_csv("data.csv").rename(columns={"d": "größe"})
    table.loc[:9, "a"] = 1.5
    text = "Survey|of|the|year\n" + table.to_csv(sep="|", decimal=",", index=False)
    (folder / "odd.txt").write_bytes(text.encode("cp850"))
    options = "--sep | --decimal , --header 2 --encoding cp850 --missing 1,5 --drop c"
    columns = {c["name"]: c for c in run(f"discover odd.txt {options} --json").json["columns"]}
    assert {name for name, column in columns.items() if "type" in column} == {"a", "b", "größe"}
    assert columns["a"]["missing"] == 10


def test_sheet_columns_and_types_are_chosen(run):
    with pd.ExcelWriter("book.xlsx") as book:
        walks(steps=20).to_excel(book, sheet_name="Other", index=False)
        pd.read_csv("data.csv").round().to_excel(book, sheet_name="Data", index=False)
    result = run("discover book.xlsx --sheet Data --columns a b --types a=category --json").json
    types = {column["name"]: column["type"] for column in result["columns"] if "type" in column}
    assert set(types) == {"a", "b"} and types["a"] == "category"


def test_table_can_come_from_standard_input(run, folder, monkeypatch):
    content = io.BytesIO((folder / "data.csv").read_bytes())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(content))
    assert run("discover - --json").links == CHAIN


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_the_manual_has_every_option(run, command, pytestconfig):
    text = run(f"{command} --help").out
    options = set(re.findall(r"--[a-z][a-z-]+", text))
    assert f"  causalgauge {command} " in text
    assert {"--json", "--seed", "--jobs"} <= options
    manual = (pytestconfig.rootpath / "docs" / "commands.md").read_text(encoding="utf-8")
    assert options <= set(re.findall(r"--[a-z][a-z-]+", manual))


def test_help_names_every_direction_method(run):
    assert set(METHODS) <= set(re.findall(r"[a-z-]+", run("direction --help").out))


def test_version_and_bare_command(run):
    assert run("--version").out.strip() == version("causalgauge")
    assert all(command in run("").out for command in COMMANDS)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_script_knows_commands_and_options(run, shell):
    script = run(f"completion {shell}").out
    assert "arrow-of-time" in script and "knowledge" in script
