"""What is sent on holds no single row of the table and no folder name."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg

FOLDER, NAME, VALUE = "clinic_of_dr_who", "Zebedee", 7654.321
SECRET = re.compile(rf"{FOLDER}|{NAME}|7,?654", re.IGNORECASE)
TABLE, GRAPH = f"{FOLDER}/visits.csv", f"{FOLDER}/graph.csv"


@pytest.fixture
def planted(folder):
    """A table with the name and the value wherever a note, a label or an axis could repeat them."""
    rng, rows = np.random.default_rng(0), 160
    dose = rng.uniform(0, 10, rows)
    ward = rng.choice(["east", "west"], rows)
    pulse = 60 + 2 * dose + 9 * (ward == "east") + rng.uniform(-3, 3, rows)
    table = pd.DataFrame(
        {
            "patient": [f"{NAME} {number}" for number in range(rows)],
            "dose": dose.round(2),
            "ward": ward,
            "pulse": pulse.round(2),
            "home": np.where(dose + rng.normal(size=rows) > 5, "town", "farm"),
            "weight": rng.normal(70, 9, rows).round(1),
            "remark": [f"{NAME}{n}x" if n % 2 else n + 0.5 for n in range(rows)],
            "twin": [1 if n > 3 else VALUE for n in range(rows)],
        }
    ).astype(object)
    table.loc[5, "pulse"] = VALUE
    table.loc[9, ["ward", "home"]] = NAME
    table.loc[10, "ward"] = NAME.upper()
    table.loc[11, "weight"] = NAME
    table.loc[12, "weight"] = f">{VALUE}"
    (folder / FOLDER).mkdir()
    Path(TABLE).write_text(f"Collected by {NAME}\n\n{table.to_csv(index=False)}")
    Path(GRAPH).write_text("cause,effect\ndose,pulse\nward,pulse\ndose,home\n")
    Path(FOLDER, "counts.csv").write_text("cause,effect\ntwin,ward\n")
    Path(FOLDER, "tiers.toml").write_text('tiers = [["dose", "ward"], ["pulse"]]')
    Path("xor.bif").rename(f"{FOLDER}/xor.bif")


@pytest.mark.usefixtures("planted")
@pytest.mark.parametrize(
    "line",
    [
        f"analyze {TABLE} --knowledge {FOLDER}/tiers.toml",
        f"analyze ./{TABLE} --graph={GRAPH}",
        f"analyze {TABLE} --lags 1 --graph {GRAPH}",
        f"discover {TABLE}",
        f"direction {TABLE} dose pulse",
        f"direction {TABLE} ward weight --given home",
        f"strength {TABLE} --graph {GRAPH} --compare",
        f"strength {TABLE} --graph {GRAPH} --cut ward pulse --compare",
        f"strength {TABLE} --graph {FOLDER}/counts.csv --method counts --compare",
        f"check {TABLE} --graph {GRAPH}",
        f"arrow-of-time {TABLE} --columns pulse weight",
    ],
)
def test_planted_name_and_value_reach_the_terminal_and_no_file(run, line):
    outputs = [Path(FOLDER, f"out.{kind}") for kind in ("html", "json", "csv", "svg")]
    outcome = run(f"{line} --jobs 1 -o {outputs[0]} --output={outputs[1]} -o{outputs[2]}")
    assert outcome.status == 0, outcome.err
    assert NAME in outcome.out
    if not line.startswith("check"):
        assert run(f"{line} --jobs 1 -o {outputs[3]}").status == 0
    for path in filter(Path.exists, outputs):
        # Long decimals and the ids of clip paths hold any four digits by chance.
        text = re.sub(r"(?<=\d)\.\d+|\b[a-z][0-9a-f]{10}\b", "", path.read_text())
        assert not SECRET.findall(text), path
    assert "visits.csv" in outputs[0].read_text()


@pytest.mark.usefixtures("planted")
def test_page_of_a_model_names_its_file_and_no_folder(run, folder):
    assert run("strength", str(folder / FOLDER / "xor.bif"), "-o", f"{FOLDER}/p.html").status == 0
    page = Path(FOLDER, "p.html").read_text()
    assert "causalgauge strength xor.bif -o p.html" in page
    assert FOLDER not in page and folder.name not in page


@pytest.mark.usefixtures("planted")
def test_notebook_shows_no_cell_and_print_does():
    analysis = cg.analyze(TABLE, graph=GRAPH)
    results = [
        analysis,
        pickle.loads(pickle.dumps(analysis)),
        cg.check_graph(TABLE, GRAPH),
        cg.arrow_of_time(cg.read_table(TABLE, columns=["pulse", "weight"])),
        cg.compare_measures(analysis.model, [("dose", "pulse")]),
    ]
    for result in results:
        assert NAME in " ".join(result.notes)
        shown = repr(result) + result._repr_html_() + json.dumps(result.to_dict())
        assert NAME not in shown and FOLDER not in shown
    assert NAME in str(analysis)
    levels = {column["name"]: column.get("levels") for column in analysis.to_dict()["columns"]}
    assert levels["home"] == ["farm", "town", "(rare 3)"]


@pytest.mark.usefixtures("planted")
def test_show_rows_brings_the_dots_and_their_labels_back(run):
    line = f"strength {TABLE} --graph {GRAPH} --cut ward pulse --jobs 1 -o p.html"
    dots = []
    for option in ("", "--show-rows"):
        assert run(f"{line} {option}").status == 0
        page = Path("p.html").read_text()
        dots.append(len(re.findall(r"M-?\d+ -?\d+h0", page)) - page.count("M13 6h0"))
    assert dots == [0, 2 * 160]
    assert NAME.lower() in page.lower() and FOLDER not in page
