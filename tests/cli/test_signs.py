"""A sign comes with the levels that it speaks of."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg

LEVELS = ["sign", "from_level", "to_level"]


@pytest.fixture
def trial():
    """The drug raises the score, and a high score keeps a patient from being ill."""
    rng = np.random.default_rng(0)
    treatment = rng.choice(["drug", "placebo"], 400)
    score = (treatment == "drug") + rng.normal(size=400)
    state = np.where(score + rng.normal(size=400) > 0.5, "fit", "ill")
    table = pd.DataFrame({"treatment": treatment, "score": score, "state": state})
    table.to_csv("trial.csv", index=False)
    Path("graph.csv").write_text("cause,effect\ntreatment,score\nscore,state\n")
    return table


def test_every_output_of_the_command_names_the_levels(run, trial):
    outcome = run("analyze trial.csv --graph graph.csv -o r.html -o r.svg -o r.json -o r.csv")
    page = Path("r.html").read_text()
    for text in (outcome.out, page):
        assert "lowers (placebo vs drug)" in text and "lowers P(ill)" in text
    for text in (page, Path("r.svg").read_text()):
        assert "treatment being placebo" in text
    stored = pd.DataFrame(json.loads(Path("r.json").read_text())["arrows"])
    for frame in (stored, pd.read_csv("r.csv")):
        rows = frame.set_index("cause")
        assert rows.loc["treatment", LEVELS].tolist() == [-1, "drug", "placebo"]
        assert rows.loc["score", ["sign", "effect_level"]].tolist() == [-1, "ill"]
    assert set(cg.read_graph("r.csv").arrows) == {("treatment", "score"), ("score", "state")}
    cut = run("strength trial.csv --graph graph.csv --cut treatment score --json").json
    assert [cut[name] for name in LEVELS] == [-1, "drug", "placebo"]


@pytest.mark.parametrize("method", ["auto", "gaussian"])
def test_python_results_name_the_levels(trial, method):
    model = cg.fit(trial, [("treatment", "score")], method=method)
    result = cg.strengths(model)
    assert result.to_frame().loc[0, LEVELS].tolist() == [-1, "drug", "placebo"]
    assert "lowers (placebo vs drug)" in repr(result)
    assert "lowers (placebo vs drug)" in result._repr_html_()
    cut = cg.strength(model, [("treatment", "score")])
    assert (cut.sign, cut.from_level, cut.to_level) == (-1, "drug", "placebo")


def test_rows_by_lag_name_the_levels(trial):
    late = trial[["treatment"]].assign(score=trial.score.shift())
    rows = cg.analyze(late, lags=1).by_lag
    assert rows.loc[0, ["lag", *LEVELS]].tolist() == [1, -1, "drug", "placebo"]


def test_drug_placebo_case(run, public):
    outcome = run("analyze", str(public / "cases" / "drug_placebo.csv"))
    assert "lowers (placebo vs drug)" in outcome.out
