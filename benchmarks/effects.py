"""Effects with a known answer, beside DoWhy's graphical causal models."""

import sys
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd

import causalgauge as cg
import causalgauge.effects.effect  # Loaded now, so that no timing includes it.
from benchmarks.harness import Section, Settings, timed
from benchmarks.root_causes.peer import fitted as dowhy_model

COLLEGE = ["exper", "black", "south", "married", "smsa"]


def _dowhy_effect(model, data, cause, outcome, low, high):
    from dowhy import gcm

    ends = ({cause: lambda _, value=value: value} for value in (high, low))
    return gcm.average_causal_effect(model, outcome, *ends, observed_data=data)


def _dowhy_adjusted(data):
    rest = data.columns.drop(["treatment", "y"])
    arrows = [(name, "y") for name in (*rest, "treatment")]
    return _dowhy_effect(dowhy_model(data, arrows), data, "treatment", "y", 0, 1)


def simulated_outcomes(settings: Settings) -> Section:
    rows, peer = [], find_spec("dowhy") and import_module("dowhy.gcm")
    for name in ("ihdp", "acic2016"):
        folder = settings.public(f"data/truth/{name}")
        answers, found = pd.read_csv(folder / "answers.csv")[: 2 if settings.quick else None], []
        for file, truth in zip(answers["file"], answers["ate"], strict=True):
            data = pd.read_csv(folder / file)
            rest = data.columns.drop(["treatment", "y"])
            ours, seconds = timed(cg.effect, data, "treatment", "y", adjust=rest, n_jobs=1)
            theirs = timed(_dowhy_adjusted, data) if peer else (np.nan, np.nan)
            errors = np.abs(np.array([ours.estimate, theirs[0]]) / truth - 1)
            found.append([*errors, ours.low < truth < ours.high, seconds, theirs[1]])
        ours, theirs, covered, *seconds = np.mean(found, axis=0)
        beside = ["", ""] if np.isnan(theirs) else [f"{theirs:.1%}", seconds[1]]
        rows.append([name, len(found), f"{ours:.1%}", f"{covered:.0%}", seconds[0], *beside])
    return Section(
        "Average effects on real covariates",
        "Mean relative error of the average effect of a binary treatment, adjusted for every other "
        "column. DoWhy's `gcm` chooses its own mechanism for the outcome, and gives no interval. "
        "Boosted trees were chosen with these files in view.",
        ["Data", "Files", "Error", "Covered", "Seconds", "DoWhy's error", "DoWhy's seconds"],
        rows,
    )


def studies(settings: Settings) -> Section:
    def row(name, known, found, scale=1.0):
        return [name, known, *(scale * x for x in (found.estimate, found.low, found.high))]

    rows = []
    for name in ("experiment", "psid", "cps"):
        data = pd.read_csv(settings.public(f"data/truth/lalonde/data_{name}.csv"))
        options = {"adjust": data.columns.drop(["treat", "re78"]), "population": "treated"}
        found = cg.effect(data, "treat", "re78", **options)
        rows.append(row(f"LaLonde, {name} controls, $", "1,794", found))
    data = pd.read_csv(settings.public("data/truth/nhefs/data.csv"))
    found = cg.effect(data, "qsmk", "wt82_71", adjust=data.columns.drop(["qsmk", "wt82_71"]))
    rows.append(row("NHEFS, quitting smoking, kg", "3.0 to 3.9", found))
    data = pd.read_csv(settings.public("data/tables/close_college.csv")).dropna()
    z, x = (np.column_stack([data[[n, *COLLEGE]], np.ones(len(data))]) for n in ("nearc4", "educ"))
    slope = np.linalg.solve(z.T @ x, z.T @ data["lwage"])[0]
    found = cg.effect(data, "educ", "lwage", values=(12, 13), instrument="nearc4", adjust=COLLEGE)
    rows.append(
        row("Card, a year of school, log wage", f"{slope:.4f} by two-stage least squares", found)
    )
    for seat, known in (("front", "-30 to -15"), ("rear", "no fall")):
        found = cg.effect(settings.public("data/tables/Seatbelts.csv"), "law", seat)
        rows.append(row(f"Seat-belt law, {seat} seats, %", known, found, 100 / found.baseline))
    return Section(
        "Effects in published studies",
        "The first four adjust for every other column, and LaLonde's are effects on the treated. "
        "Card and the seat-belt law were in view when their estimators were chosen.",
        ["Study", "Accepted answer", "Estimate", "Low", "High"],
        rows,
    )


def _system(folder: str, seed: int, peer: bool) -> list[list[float]]:
    sys.path.insert(0, folder)
    from question_cases import System

    system = System(seed)
    noise = system.noise(2000, seed + 1)
    data, outcome = system.run(noise), system.outcome
    pairs = {c: tuple(data[c].quantile([0.25, 0.75])) for c in data.columns.drop(outcome)}
    truths = np.array([system.effect(cause, *pair) for cause, pair in pairs.items()])
    rows = np.array([system.run(noise[:200], {c: p[1]})[outcome] for c, p in pairs.items()])

    def ours():
        model = cg.fit(data, system.arrows, n_jobs=1)
        return model, [cg.effect(model, c, outcome, values=pair) for c, pair in pairs.items()]

    def theirs():
        model = dowhy_model(data, system.arrows)
        return model, [_dowhy_effect(model, data, c, outcome, *pair) for c, pair in pairs.items()]

    def scored(estimates, covered, changed, seconds):
        return [
            np.mean((estimates - truths) ** 2),
            covered,
            np.mean((changed - rows) ** 2),
            seconds,
        ]

    (model, found), seconds = timed(ours)
    covered = np.mean([f.low <= truth <= f.high for f, truth in zip(found, truths, strict=True)])
    changed = [cg.what_if(model, data[:200], {c: p[1]})[outcome] for c, p in pairs.items()]
    scores = [scored([f.estimate for f in found], covered, np.array(changed), seconds)]
    if peer:
        from dowhy.gcm import counterfactual_samples

        (model, found), seconds = timed(theirs)
        changes = ({cause: lambda _, value=pair[1]: value} for cause, pair in pairs.items())
        changed = [counterfactual_samples(model, c, data[:200])[outcome] for c in changes]
        scores.append(scored(found, np.nan, np.array(changed), seconds))
    return scores


def systems(settings: Settings) -> Section:
    folder = str(settings.public("reference/question_cases.py").parent)
    seeds, shared = (2, 1) if settings.quick else (20, 3)
    shared *= find_spec("dowhy") is not None
    found = settings.map(_system, [(folder, seed, seed < shared) for seed in range(seeds)])
    runs = [("causalgauge", [scores[0] for scores in found])]
    runs += [
        (name, [s[k] for s in found[:shared]])
        for k, name in enumerate(("causalgauge", "DoWhy"))
        if shared
    ]
    rows = []
    for name, scores in runs:
        effects, covered, changed, seconds = np.mean(scores, axis=0)
        covered = "" if np.isnan(covered) else f"{covered:.0%}"
        rows.append([name, len(scores), effects**0.5, covered, changed**0.5, seconds])
    return Section(
        "Effects and counterfactual rows in simulated systems",
        "Ten columns of unit variance, 15 arrows and 2,000 rows, with the graph given. Each of "
        "nine causes goes from its lower quartile to its upper one, and 200 rows are rerun at the "
        "upper one. The time is that of the fit and the nine effects; DoWhy's have no intervals.",
        ["Method", "Systems", "Effects, RMSE", "Covered", "What-if, RMSE", "Seconds"],
        rows,
    )


def many_rows(settings: Settings) -> Section:
    rng, size = np.random.default_rng(0), 50_000 if settings.quick else 1_000_000
    z, rows = rng.normal(size=(8, size)), []
    amount = z[0] + np.sin(2 * z[1]) + rng.normal(size=size) * 2
    for name, x in (("binary", 1 * (amount > 0)), ("continuous", amount)):
        y = x * (1 + z[2] / 2) + z[0] ** 2 + z[1] * z[3] + z[0] + rng.normal(size=size)
        data = pd.DataFrame({f"z{k}": column for k, column in enumerate(z)} | {"x": x, "y": y})
        options = {"values": (0, 1), "adjust": data.columns[:8], "n_jobs": 1}
        found, seconds = timed(cg.effect, data, "x", "y", **options)
        rows.append([name, size, found.estimate, found.low, found.high, seconds])
    return Section(
        "One effect on many rows",
        "Eight covariates, on one core. The true effect is 1.",
        ["Cause", "Rows", "Estimate", "Low", "High", "Seconds"],
        rows,
    )


BENCHMARKS = (simulated_outcomes, studies, systems, many_rows)
