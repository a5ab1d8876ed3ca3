"""Corrections made on a page, saved, and run again."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.cli.commands import run
from causalgauge.report.interactive.corrections import rerun_command
from tests.report import samples

SCRIPT, BRACKET = "<script>", '"] = 1'


def correct(page, position, does):
    page.select_option("#choice", index=position)
    page.click(f"article:visible [data-does={does}]")


def saved(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path := folder / download.value.suggested_filename)
    return cg.read_knowledge(path)


def test_saved_file_and_command_give_the_corrected_graph(show, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.uniform(size=(300, 5)).cumsum(axis=1), columns=[SCRIPT, BRACKET, *"cde"]
    )
    table.to_csv("it's.csv", index=False)
    (tmp_path / "old.toml").write_text('forbidden = ["c -> e"]')
    options = ["--columns", *table, "--knowledge", "old.toml", "--jobs", "1"]
    run(["discover", "it's.csv", *options, "-o", "r.html", "-o", "r.json"])
    page = show(tmp_path / "r.html")
    links = [
        o.replace("—", "→").replace("↔", "→").split(" → ")
        for o in page.locator("#choice option").all_inner_texts()
    ]
    first, third = (
        [set(link) for link in links].index(ends) for ends in ({SCRIPT, BRACKET}, {"c", "d"})
    )
    correct(page, first, "reverse")
    correct(page, third, "forbid")
    page.locator("#graph").get_by_role("button", name="e", exact=True).click()
    page.click("#card [data-does=exogenous]")
    assert ("c", "e") in saved(page, tmp_path).forbidden

    program, *arguments = shlex.split(page.inner_text("#command"))
    assert program == "causalgauge" and "old.toml" not in arguments
    run(arguments)
    graph = cg.read_graph("r.json")
    assert tuple(links[first][::-1]) in graph.arrows
    assert {"c", "d"} not in [{a, b} for a, _, b in graph.edges]
    assert ("e", "d") in graph.arrows and not graph.parents["e"]


def test_any_name_stays_text_in_the_saved_file(show, tmp_path):
    names = [*samples.AWKWARD_NAMES, "two\nlines\x7f\u2028", "__proto__", "#a", "addtemporal"]
    arrows = tuple(samples.arrow(name, "y", 0.5) for name in names)
    page = show(cg.Analysis(arrows))
    page.evaluate("document.querySelectorAll('[data-does=confirm]').forEach(b => b.click())")
    assert saved(page, tmp_path).required == tuple((name, "y") for name in names)
    assert page.locator("script").count() == 1


def test_earlier_knowledge_gives_way_and_the_page_says_so(show, tmp_path):
    known = cg.Knowledge([["age"], ["frailty", "weight"]], randomized=["dose"], outcomes=["sleep"])
    page = show(replace(samples.clinic(), knowledge=known))
    for position in (0, 1, 3):
        correct(page, position, "reverse")
    assert page.locator("#clashes p").all_inner_texts() == [
        'dose is no longer listed under "randomized".',
        'sleep is no longer listed under "outcomes".',
        "age leaves its tier, which came before that of frailty.",
    ]
    knowledge = saved(page, tmp_path)
    assert set(knowledge.required) == {("pain", "dose"), ("frailty", "age"), ("sleep", "pain")}
    assert knowledge.traits == {"frailty": ("grip", "gait")}


def test_cycle_cannot_be_saved_until_a_correction_is_undone(show, tmp_path):
    page = show(cg.Analysis(tuple(samples.arrow(*ends, 0.5) for ends in ("ab", "bc", "ac"))))
    for position, does in enumerate(("confirm", "confirm", "reverse")):
        correct(page, position, does)
    assert page.is_disabled("#save") and "cycle" in page.inner_text("#clashes")
    page.get_by_label("Undo: a causes b").click()
    assert saved(page, tmp_path).required == (("b", "c"), ("c", "a"))


def test_arrows_of_a_given_graph_are_kept(show, tmp_path):
    page = show(
        cg.Analysis(tuple(samples.arrow(*ends, 0.5, reason="knowledge") for ends in ("ab", "bc")))
    )
    correct(page, 1, "reverse")
    assert saved(page, tmp_path).required == (("a", "b"), ("c", "b"))


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("analyze --knowledge k.toml t.csv", "analyze t.csv"),
        ("analyze t.csv --graph=g.dot --exogenous a b -o r.html", "analyze t.csv -o r.html"),
        ("analyze t.csv --drop '<script>' '$(x)'", "analyze t.csv --drop '<script>' '$(x)'"),
    ],
)
def test_command_takes_the_saved_file_in_place_of_what_it_holds(given, kept):
    assert (
        rerun_command(f"causalgauge {given}") == f"causalgauge {kept} --knowledge corrections.toml"
    )
