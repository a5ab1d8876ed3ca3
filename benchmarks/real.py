"""Arrows on real tables whose order is known in part, and how well their probabilities hold."""

import json
import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import causalgauge as cg
from benchmarks.discovery import peers
from benchmarks.harness import Section, Settings, timed

_PEERS = ("BOSS", "PC, Fisher-z", "DirectLiNGAM")
_BANDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0001)


@cache
def _scorer(path):
    return runpy.run_path(path)


def _ours(path, label, table, unnamed):
    found = _scorer(path)["score_everyday"](label, table, unnamed)
    return found["right"], found["impossible"], found["seconds"]


def _peer(path, label, table, name):
    """A peer gets the complete rows, with words as codes and without the unit and the clock."""
    table = table.drop(columns=[label["unit"], label["time"]], errors="ignore").dropna()
    words = table.select_dtypes(exclude="number")
    table = table.assign(**{c: pd.factorize(words[c], sort=True)[0] for c in words})
    table = table.loc[:, table.nunique() > 1]
    peers.load()
    try:
        found, seconds = timed(peers.run, name, table.to_numpy(float))
    except (ValueError, AssertionError, np.linalg.LinAlgError):
        return 0, 0, 0.0
    arrows = {tuple(table.columns[pair]) for pair in np.argwhere(found > found.T)}
    order = _scorer(path)["known_order"](label)
    return len(arrows & order), sum((b, a) in order for a, b in arrows), seconds


def everyday(settings: Settings) -> Section:
    settings.need("causallearn", "lingam")
    path, folder = (
        str(settings.public("reference/real_tables.py")),
        settings.public("data/everyday"),
    )
    labels = list(map(json.loads, (folder / "labels.jsonl").read_text().splitlines()))
    labels = labels[:3] if settings.quick else labels
    tables = [pd.read_csv(folder / f"{label['table'].replace('/', '-')}.csv") for label in labels]
    methods = {"causalgauge": (_ours, False), "causalgauge, names hidden": (_ours, True)}
    rows = []
    for name, (score, option) in (methods | {peer: (_peer, peer) for peer in _PEERS}).items():
        cases = [(path, *case, option) for case in zip(labels, tables, strict=True)]
        right, wrong, seconds = np.sum(settings.map(score, cases), axis=0)
        rows.append([name, int(right), int(wrong), f"{wrong / max(right + wrong, 1):.1%}", seconds])
    method = f"""
`discover` with no options on {len(labels)} everyday tables, none of which it was trained on. Their
orders are model-labelled, and cover only pairs whose order is plain, which flatters names. An arrow
is impossible if it runs against such an order, as from an outcome to age. The peers run with their
defaults on the complete rows, with words as codes; a table on which one fails counts for nothing.
The search's speed and the rules for rows were tuned with these tables in view.
"""
    header = ["Method", "Right", "Impossible", "Share impossible", "Seconds"]
    return Section("Real tables: impossible arrows", method, header, rows)


def known_graphs(settings: Settings) -> Section:
    scores = _scorer(str(settings.public("reference/real_tables.py")))["_graph_sets"]()
    found = pd.DataFrame.from_dict(
        dict([next(scores)] if settings.quick else scores), orient="index"
    )
    totals = int(found["right"].sum()), int(found["reversed"].sum())
    rows = [[f"{len(found)} tables and series", *totals, found["link_f1"].mean()]]
    sachs = settings.public("data/truth/sachs_all")
    truth = set(map(tuple, pd.read_csv(sachs / "truth.csv").to_numpy()))
    answers = pd.read_csv(sachs / "answers.csv").dropna(subset="root_cause")
    targets = dict(zip(answers["condition"], answers["root_cause"], strict=True))
    for name, given in (("found", {}), ("given", targets)):
        result = cg.discover(
            sachs / "data.csv", condition="condition", knowledge={"targets": given}
        )
        edges = [a for a in result.arrows if a.cause != "condition"]
        arrows = {(a.cause, a.effect) for a in edges if a.directed}
        links = {frozenset((a.cause, a.effect)) for a in edges}
        shared = len(links & set(map(frozenset, truth)))
        counts = len(arrows & truth), sum(arrow[::-1] in truth for arrow in arrows)
        rows.append(
            [
                f"Sachs, nine conditions, targets {name}",
                *counts,
                2 * shared / (len(links) + len(truth)),
            ]
        )
    edges = cg.discover(settings.public("data/tables/sachs.csv")).arrows
    arrows = {(a.cause, a.effect) for a in edges}
    counts = len(arrows & truth), sum(arrow[::-1] in truth for arrow in arrows)
    rows.append(
        [
            "Sachs, one condition, each link its likelier way",
            *counts,
            2 * sum(counts) / (len(arrows) + len(truth)),
        ]
    )
    method = """
Decided arrows that follow or run against the accepted graph or tiers, and the mean F1 of the links.
The first row is `real_tables.py graphs`. The Sachs rows count only its 17 accepted arrows.
The doubt and checks of lagged links, and the detection of series, seasons and unit roots, were set
with these in view.
One pair of series adds 0.05 to the F1, and its miss prompted the rules for short records.
"""
    return Section(
        "Real tables: known graphs", method, ["Data", "Right", "Reversed", "Link F1"], rows
    )


def reliability(settings: Settings) -> Section:
    from matplotlib.figure import Figure

    held_out = json.loads((Path(__file__).parent.parent / "training/held_out.json").read_text())
    figure, rows = Figure(figsize=(4.5, 4.5), layout="constrained"), []
    axes = figure.add_subplot(xlabel="Probability stated", ylabel="Share right")
    axes.plot([0.5, 1], [0.5, 1], color="0.7")
    for (name, chances), marker in zip(held_out.items(), "os^v", strict=True):
        stated, right = np.maximum(chances, np.subtract(1, chances)), np.greater(chances, 0.5)
        bands = [np.digitize(stated, _BANDS) == band for band in range(1, len(_BANDS))]
        points = [(stated[band].mean(), right[band].mean()) for band in bands]
        axes.plot(*zip(*points, strict=True), marker=marker, label=name)
        cells = (
            f"{y:.0%} of {b.sum()} at {x:.0%}" for (x, y), b in zip(points, bands, strict=True)
        )
        rows.append([name.capitalize(), *cells])
    axes.legend(frameon=False)
    figure.savefig(settings.figures / "reliability.png", dpi=110)
    method = """
The share of links that point the right way, by the probability stated. Each link of the
model-labelled training tables is judged by weights that saw no table of its R package, in five
folds, as `python -m training edges` records them. Pairs are the same links without the other
columns, as `direction` sees them. The measures, and how far faint odds are
shrunk, were chosen on the same folds.
"""
    header = ["", *(f"From {low:g}" for low in _BANDS[:-1])]
    return Section("Real tables: reliability", method, header, rows, ["reliability.png"])


BENCHMARKS = [everyday, known_graphs, reliability]
