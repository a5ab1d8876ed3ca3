"""The cost of each public call and each command on real tables, with the worst cell first."""

import contextlib
import resource
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import pandas as pd

import causalgauge as cg
from benchmarks.harness import Section, Settings, command_options, timed

# A smaller table counts as this large, since fixed costs would otherwise swamp its figure.
_FEWEST_CELLS = 10_000
_SHOWN = 5
_LARGE = ("diamonds.csv", "AirQualityUCI.csv", "bfi.csv", "wa_churn.csv")


def _halves(settings: Settings) -> dict[str, list[Path]]:
    """Return every other table in order of name, which were profiled, and the rest."""
    paths = sorted(settings.public("data/everyday").glob("*.csv"))
    step = 32 if settings.quick else 2
    return {"profiled": paths[::step], "held out": paths[1::step]}


def _analysed(table: Path | pd.DataFrame) -> tuple[float, int]:
    """Return the seconds of `analyze`, and the cells that count."""
    frame = pd.read_csv(table) if isinstance(table, Path) else table
    return timed(cg.analyze, frame, n_jobs=1)[1], max(frame.size, _FEWEST_CELLS)


def cells(settings: Settings) -> Section:
    simulate = runpy.run_path(str(settings.public("reference/graph_families.py")))["simulate"]
    frames = [pd.DataFrame(simulate("nonlinear", seed, 1000, 10, 15)[0]) for seed in range(4)]
    # The first run pays for the imports.
    runs = [_analysed(frame.add_prefix("v")) for frame in frames][1:]
    unit, rows = median(seconds / size for seconds, size in runs), []
    for half, paths in _halves(settings).items():
        found = [_analysed(path) for path in paths]
        costs = [seconds / size / unit for seconds, size in found]
        ranked = sorted(zip(costs, found, paths, strict=True), reverse=True)[:_SHOWN]
        rows += [[half, path.stem, f"{size:,}", time, cost] for cost, (time, size), path in ranked]
        seconds, size = map(sum, zip(*found, strict=True))
        rows.append([half, f"all {len(paths)} (median ratio)", f"{size:,}", seconds, median(costs)])
    method = f"""
Processor seconds of `analyze` on one core, with default options. The ratio is the cost of a cell
over that in the `nonlinear` family at 1,000 rows of 10 columns ({1e6 * unit:.0f} microseconds). A
table counts as at least {_FEWEST_CELLS:,} cells. The held-out tables were never profiled.
"""
    header = ["Half", "Table", "Cells", "Seconds", "Ratio"]
    return Section("Cost of a cell in real tables", method, header, rows)


def _calls(path: Path, pair: tuple[str, str], folder: Path) -> Iterator[tuple[str, float]]:
    table, seconds = timed(cg.read_table, path)
    yield "read_table", seconds
    graph, seconds = timed(cg.discover, table, lags=0)
    yield "discover", seconds
    model, seconds = timed(cg.fit, table, graph, lags=0)
    yield "fit", seconds
    result, seconds = timed(cg.strengths, model)
    yield "strengths", seconds
    frame = pd.read_csv(path)
    rows = frame.dropna().head(5)
    calls = {
        "check_graph": lambda: cg.check_graph(table, [pair], lags=0),
        "direction": lambda: cg.direction(frame[pair[0]], frame[pair[1]]),
        "effect": lambda: cg.effect(model, *pair),
        "what_if": lambda: cg.what_if(model, rows, {pair[0]: frame[pair[0]].median()}),
        "explain": lambda: cg.explain(model, rows, pair[1]),
        "write_report": lambda: cg.write_report(result, folder / "page.html"),
    }
    for name, call in calls.items():
        with contextlib.suppress(cg.InputError):
            yield name, timed(call)[1]


def _commands(path: Path, pair: tuple[str, str], folder: Path) -> Iterator[tuple[str, float]]:
    (graph := folder / "graph.txt").write_text(" -> ".join(pair))
    (frame := pd.read_csv(path).dropna()).head(5).to_csv(rows := folder / "rows.csv", index=False)
    commands = command_options(graph, rows, *pair, frame[pair[0]].median())
    for name, options in commands.items():
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        line = [sys.executable, "-m", "causalgauge", name, path, *options, "--jobs", "1"]
        subprocess.run(line, stdout=subprocess.DEVNULL, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        yield f"causalgauge {name}", sum(after[:2]) - sum(before[:2])


def calls(settings: Settings) -> Section:
    pairs = {
        "penguins.csv": ("flipper_length_mm", "body_mass_g"),
        "wa_churn.csv": ("tenure", "total_charges"),
    }
    found: dict[str, dict[str, float]] = {}
    for name in list(pairs)[: 1 if settings.quick else None]:
        path = settings.public(f"data/tables/{name}")
        with tempfile.TemporaryDirectory() as folder:
            case = path, pairs[name], Path(folder)
            found[name] = dict([*_calls(*case), *_commands(*case)])
    slowest = pd.DataFrame(found).sort_values(list(found)[-1], ascending=False)
    rows = [[f"`{call}`", *seconds] for call, *seconds in slowest.itertuples()]
    method = """
Processor seconds on one core, on 344 and 7,043 rows. A command includes its start-up and any search
for the graph. The calls run in order in one process, and each pays for the imports that it needs.
"""
    return Section("Each call and command", method, ["Call", *found], rows)


def large_tables(settings: Settings) -> Section:
    rows = []
    for name in _LARGE[-1:] if settings.quick else _LARGE:
        table = cg.read_table(settings.public(f"data/tables/{name}"))
        seconds, size = timed(cg.analyze, table, n_jobs=1)[1], len(table) * len(table.columns)
        rows.append([name, f"{size:,}", seconds, 1e6 * seconds / size])
    method = "Processor seconds of `analyze` on one core. All of these tables were profiled."
    header = ["Table", "Cells", "Seconds", "Microseconds a cell"]
    return Section("Large real tables", method, header, sorted(rows, key=lambda row: -row[-1]))


BENCHMARKS = [cells, calls, large_tables]
