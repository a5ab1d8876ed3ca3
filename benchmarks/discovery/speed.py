"""The time that a search takes."""

import numpy as np

from benchmarks.discovery import contest
from benchmarks.harness import Section, Settings, timed
from causalgauge import discover, read_table
from causalgauge.examples import load_example


def against_rcit(settings: Settings) -> Section:
    settings.need("causallearn", "flopsearch", "lingam")
    path = contest.reference(settings)
    seeds, size = (1, (300, 4, 3)) if settings.quick else (2, (1000, 10, 15))
    for name in ("causalgauge", "FLOP"):
        contest.simulated(path, name, "nonlinear", 0, 200)  # Loads what the method imports.
    outcomes = {
        f"`{family}`": np.mean(
            [
                [
                    contest.simulated(path, m, family, seed, *size)
                    for m in ("causalgauge", contest.RCIT, "FLOP")
                ]
                for seed in range(seeds)
            ],
            axis=0,
        )
        for family in contest.simulator(path)["FAMILIES"]
    }
    outcomes["Mean"] = np.mean(list(outcomes.values()), axis=0)
    rows = [
        [name, auto[0], rcit[0], flop[0], auto[1], rcit[1], flop[1]]
        for name, (auto, rcit, flop) in outcomes.items()
    ]
    method = f"""
`discover`, PC with RCIT (the one peer here that sees nonlinear dependence) and the linear FLOP, in
turn on the same tables of {size[0]:,} rows by {size[1]} columns: {seeds} seeds a family.
"""
    header = [
        "Family",
        "Errors",
        "RCIT's errors",
        "FLOP's errors",
        "Seconds",
        "RCIT's seconds",
        "FLOP's seconds",
    ]
    return Section("Graph discovery: speed beside RCIT and FLOP", method, header, rows)


def sizes(settings: Settings) -> Section:
    path = contest.reference(settings)
    shapes = (
        [(500, 20, 30)] if settings.quick else [(2000, 50, 75), (5000, 200, 300), (10**6, 10, 15)]
    )
    rows = []
    for shape in shapes:
        errors, seconds = contest.simulated(path, "causalgauge", "nonlinear", 0, *shape)
        rows.append(
            [f"`nonlinear`, {shape[2]} arrows", f"{shape[0]:,} by {shape[1]}", errors, seconds]
        )
    tables = [("Cars", load_example("cars"), None)]
    if not settings.quick:
        adult = read_table(settings.public("data/tables/adult.txt"))
        tables.append(
            ("Adult, with knowledge", adult, settings.public("data/graphs/adult_knowledge.txt"))
        )
    for name, table, knowledge in tables:
        seconds = timed(discover, table, knowledge=knowledge, n_jobs=1)[1]
        rows.append([name, f"{len(table):,} by {len(table.columns)}", "", seconds])
    method = """
One run of `discover` each. The million rows and Adult are searched on a sample, as their notes say.
"""
    return Section("Graph discovery: size", method, ["Table", "Size", "Errors", "Seconds"], rows)
