"""`effect` and `what-if` from the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg


def test_effect_is_the_same_as_in_python_and_writes_every_format(run):
    found = run(
        "effect data.csv a b --values -1 1 --graph graph.csv --json -o e.html -o e.svg -o e.csv"
    )
    same = cg.effect("data.csv", "a", "b", values=(-1, 1), graph="graph.csv")
    assert found.json["estimate"] == same.estimate == pytest.approx(2, abs=0.25)
    assert pd.read_csv("e.csv")["estimate"].tolist() == pytest.approx(
        same.to_frame()["estimate"].tolist()
    )
    assert "raises" in Path("e.html").read_text() and "<svg" in Path("e.svg").read_text()


def test_model_file_and_an_answer_without_a_number(run):
    assert run("effect xor.bif x y --json").json["method"] == "exact"
    Path("bow.txt").write_text("dag { a -> b a <-> b }")
    found = run("effect data.csv a b --graph bow.txt -o none.html")
    assert found.status == 0 and "is not identified" in found.out
    assert run("effect data.csv a b --values low high").status == 2


def test_names_stay_text_and_rare_levels_stay_private(run):
    rng, name = np.random.default_rng(0), "<script>{0}"
    arm = rng.permutation([*["x{}", "y"] * 50, "Zebulon"])
    pd.DataFrame({name: arm, "by": rng.permutation(arm), "y": rng.normal(size=101)}).to_csv(
        "t.csv", index=False
    )
    found = run("effect t.csv", name, "y", "--adjust", "--by", "by", "-o", "t.html", "-o", "t.json")
    assert found.status == 0 and f"Changing {name} from x{{}} to y" in found.out
    page = Path("t.html").read_text()
    assert name not in page and "Zebulon" not in page + Path("t.json").read_text()


def test_what_if_keeps_identifiers_units_and_waves(run):
    rng, unit = np.random.default_rng(0), np.arange(30).repeat(4)
    data = pd.DataFrame(
        {"id": [f"r{k}" for k in range(120)], "unit": unit, "wave": [1, 2, 3, 4] * 30}
    )
    data["x"] = rng.normal(size=120)
    data["y"] = 3 * rng.normal(size=30)[unit] + data.wave + 2 * data.x + 0.1 * rng.normal(size=120)
    data.to_csv("p.csv", index=False)
    Path("g.txt").write_text("x -> y\nwave -> y")
    assert (
        run("what-if p.csv --set x=0 --graph g.txt --group unit --time wave -o rows.csv").status
        == 0
    )
    new = pd.read_csv("rows.csv")
    assert new[["id", "unit", "wave"]].equals(data[["id", "unit", "wave"]])
    assert np.abs(new.y - (data.y - 2 * data.x)).mean() < 0.1


def test_what_if_writes_rows_only_to_a_table(run):
    found = run("what-if data.csv --set a=1 --graph graph.csv --json -o rows.csv -o rows.html")
    old, new = pd.read_csv("data.csv"), pd.read_csv("rows.csv")
    assert np.abs(new.b - (old.b - old.a**3 + 1)).mean() < 0.15
    assert (new.a == 1).all() and new.d.equals(old.d)
    assert [row["column"] for row in found.json["changes"]] == ["b", "c"]
    assert str(old.d[0]) not in found.out + Path("rows.html").read_text()
    assert "COLUMN=VALUE" in run("what-if data.csv --set a").err
