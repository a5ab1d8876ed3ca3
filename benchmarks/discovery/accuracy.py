"""Errors in the graph, on simulated families and on public graphs."""

import numpy as np
import pandas as pd

from benchmarks.discovery import contest, peers
from benchmarks.harness import Section, Settings
from causalgauge import read_model


def families(settings: Settings) -> Section:
    settings.need("causallearn", "flopsearch", "lingam")
    path = contest.reference(settings)
    names = [*contest.simulator(path)["FAMILIES"], "mixed"]
    seeds = 1 if settings.quick else 20
    methods = [*contest.OURS, *(peer for peer in peers.PEERS if peer != contest.RCIT)]
    rows = []
    for family in names[:1] if settings.quick else names:
        cases = [(path, method, family, seed) for method in methods for seed in range(seeds)]
        errors = np.reshape(settings.map(contest.simulated, cases), (len(methods), seeds, 2))
        rows.append([f"`{family}`", *errors[..., 0].mean(axis=1).tolist()])
    method = f"""
Mean structural Hamming distance over seeds 0 to {seeds - 1}: one error for each pair of columns
that is joined, left apart or pointed wrongly. Tables have 1,000 rows, 10 columns and 15 arrows, so
an empty graph makes 15 errors. An undecided edge counts as an error, except in `linear_gaussian`,
which is scored against its equivalence class. `mixed` is `benchmarks/discovery/mixed_graphs.py`,
with skewed, half-zero, count, ordinal, binary and categorical columns; the others are from
`reference/graph_families.py`. The peers run with their defaults, PC at level 0.05. FLOP has its
authors' example settings.

The search's settings were chosen on seeds 100 to 115 of these families. The first four families are
within its model, which flatters it, and PC, GES, BOSS and FLOP cannot orient beyond the equivalence
class.
"""
    return Section("Graph discovery: simulated tables", method, ["Family", *methods], rows)


def known_graphs(settings: Settings) -> Section:
    settings.need("causallearn", "flopsearch", "lingam")
    path = contest.reference(settings)
    sachs = pd.read_csv(settings.public("data/tables/sachs.csv"))
    consensus = pd.read_csv(settings.public("data/graphs/sachs_consensus.csv")).to_numpy()
    truth = contest.adjacency(consensus, sachs.columns)
    methods = [*contest.OURS, *peers.PEERS]
    methods = methods[:3] if settings.quick else methods
    rows = [["Sachs", name, *contest.compete(path, name, sachs, truth)] for name in methods]
    for network in ["asia"] if settings.quick else ["alarm", "child", "insurance"]:
        model = read_model(settings.public(f"data/networks/bif/{network}.bif"))
        arrows = [(cause, effect) for effect, causes in model.parents.items() for cause in causes]
        frames = [model.sample(5000, rng=seed) for seed in range(2)]
        truth = contest.simulator(path)["cpdag"](contest.adjacency(arrows, frames[0].columns))
        for name in ["causalgauge", *peers.DISCRETE_PEERS]:
            outcomes = settings.map(contest.compete, [(path, name, f, truth) for f in frames])
            rows.append([f"`{network}`", name, *np.mean(outcomes, axis=0).tolist()])
    method = """
Sachs is `sachs.csv` as it stands, scored against the 17 arrows of `sachs_consensus.csv`. It was
looked at while the score was designed: variants made 11 to 16 errors. The edges are right, but for
one and the eight that no test sees in these rows. Their directions stay undecided, which counts as
an error here. The networks are means over two samples of 5,000 rows, scored against their
equivalence classes. The prior of the tables
was chosen on other samples of these networks, and on random ones.
"""
    return Section(
        "Graph discovery: public graphs", method, ["Graph", "Method", "Errors", "Seconds"], rows
    )
