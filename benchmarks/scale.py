"""The whole command, from start to finish: wall-clock time and the memory of all its processes."""

import contextlib
import json
import os
import runpy
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Section, Settings, command_options

_FAMILY = "nonlinear"


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: str


def _run(*arguments: object) -> Run:
    """Run the command, summing the resident memory of it and its workers ten times a second."""
    import psutil

    with tempfile.TemporaryFile("w+") as output:
        start, peak = time.perf_counter(), 0
        line = [sys.executable, "-m", "causalgauge", *map(str, arguments)]
        process = psutil.Popen(line, stdout=output)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                process.wait(0.1)
        seconds = time.perf_counter() - start
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, line)
        output.seek(0)
        return Run(seconds, peak / 2**20, output.read())


@contextlib.contextmanager
def _simulated(settings: Settings, rows: int, columns: int) -> Iterator[tuple[Path, np.ndarray]]:
    """Yield a CSV file with 1.5 arrows a column, and its true adjacency matrix."""
    simulate = runpy.run_path(str(settings.public("reference/graph_families.py")))["simulate"]
    values, truth = simulate(_FAMILY, 0, rows, columns, columns * 3 // 2)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        pd.DataFrame(values).add_prefix("v").to_csv(path, index=False, float_format="%.8g")
        yield path, truth


def _errors(output: str, truth: np.ndarray) -> int:
    """Return the number of pairs that the result marks differently from the truth."""
    found = np.zeros_like(truth)
    for arrow in json.loads(output)["arrows"]:
        cause, effect = int(arrow["cause"][1:]), int(arrow["effect"][1:])
        found[cause, effect], found[effect, cause] = 1, not arrow["directed"]
    wrong = found != truth
    return int(np.triu(wrong | wrong.T).sum())


def everyday(settings: Settings) -> Section:
    settings.need("psutil")
    repeats = 1 if settings.quick else 3
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        report = ["-o", Path(folder, "report.html")]
        commands = {
            "--help": ["--help"],
            "analyze --example cars": ["analyze", "--example", "cars"],
            "analyze --example cars -o report.html": ["analyze", "--example", "cars", *report],
        }
        for name in () if settings.quick else ("penguins.csv", "sachs.csv"):
            table = settings.public(f"data/tables/{name}")
            commands[f"analyze {name} -o report.html"] = ["analyze", table, *report]
        for shown, arguments in commands.items():
            runs = [_run(*arguments) for _ in range(repeats)]
            rows.append([f"`causalgauge {shown}`", statistics.median(r.seconds for r in runs)])
    method = f"Wall-clock time from start to exit, with default options; the median of {repeats}."
    return Section("Everyday commands", method, ["Command", "Seconds"], rows)


def size(settings: Settings) -> Section:
    settings.need("psutil")
    shapes = [(10_000, 10), (100_000, 10), (1_000_000, 10), (5_000, 200)]
    rows = []
    for shape in [(1_000, 10), (10_000, 10)] if settings.quick else shapes:
        with _simulated(settings, *shape) as (path, truth):
            run = _run("analyze", path, "--json")
        errors = f"{_errors(run.output, truth)} of {truth.sum()}"
        rows.append([f"{shape[0]:,}", shape[1], run.seconds, run.megabytes, errors])
    method = f"""
`causalgauge analyze` with default options on a CSV file of the `{_FAMILY}` family, seed 0: reading,
discovery, and every strength with its interval. Time is wall-clock, on all cores. Memory is the
peak sum over the command and its workers, which counts shared pages more than once. An error is a
pair marked differently from the true graph. [Large tables](scale.md) says which steps use a sample.
"""
    header = ["Rows", "Columns", "Seconds", "Peak MB", "Errors in the graph"]
    return Section("Long and wide tables", method, header, rows)


def jobs(settings: Settings) -> Section:
    settings.need("psutil")
    cases = [
        ("strength --graph", (100_000, 30)),
        ("discover --resamples 200", (1_000, 10)),
        ("analyze", (20_000, 50)),
        ("analyze", (1_000_000, 10)),
    ]
    rows = []
    for command, shape in [("strength --graph", (1_000, 10))] if settings.quick else cases:
        with _simulated(settings, *shape) as (path, truth):
            name, *options = command.split()
            if "--graph" in options:
                options.append(str(_graph_file(path, truth)))
            one, two = (_run(name, path, *options, "--json", "--jobs", n) for n in (1, 2))
        times = one.seconds, two.seconds, one.seconds / two.seconds
        same = "yes" if one.output == two.output else "no"
        rows.append([f"`{command}`", f"{shape[0]:,} x {shape[1]}", *times, same])
    method = f"""
Wall-clock seconds of the whole command on the `{_FAMILY}` family, seed 0. Reading the file, and
the search on a first sample of the rows, take one core.
"""
    header = ["Command", "Table", "One job", "Two jobs", "Ratio", "Identical JSON"]
    return Section("One job against two", method, header, rows)


def _graph_file(path: Path, truth: np.ndarray) -> Path:
    graph = path.with_name("graph.txt")
    graph.write_text("".join(f"v{a} -> v{b}\n" for a, b in np.argwhere(truth)))
    return graph


def _commands(path: Path, truth: np.ndarray, grouped: bool) -> dict[str, list[object]]:
    """Return each command's options for a simulated table."""
    pd.read_csv(path, nrows=5).to_csv(rows := path.with_name("rows.csv"), index=False)
    cause, effect = (f"v{end}" for end in np.argwhere(truth)[0])
    commands = command_options(_graph_file(path, truth), rows, cause, effect, 0)
    return commands if grouped else commands | {"arrow-of-time": []}


def growth(settings: Settings) -> Section:
    settings.need("psutil")
    found: dict[str, list[Run]] = {}
    for count in (500, 5_000) if settings.quick else (10_000, 100_000):
        for grouped in (False, True):
            with _simulated(settings, count, 10) as (path, truth):
                if grouped:
                    frame, unit = pd.read_csv(path), np.arange(count) // 10
                    levels = np.random.default_rng(0).normal(size=(count // 10, 10))
                    (frame + levels[unit] / 2).assign(subject=unit).to_csv(path, index=False)
                commands = list(_commands(path, truth, grouped).items())
                for name, options in commands[: 1 if settings.quick else None]:
                    label = f"`{name}`{', units of 10 rows' * grouped}"
                    found.setdefault(label, []).append(_run(name, path, *options, "--jobs", 1))
    rows = [
        [label, few.seconds, many.seconds / few.seconds, many.megabytes / few.megabytes]
        for label, (few, many) in found.items()
    ]
    rows.append(["**The most**", *np.max([row[1:] for row in rows], axis=0)])
    method = f"""
Each command on 10,000 rows by 10 columns of the `{_FAMILY}` family, alone and in units, and the
ratios on ten times as many. One job, with start-up.
"""
    header = ["Command", "Seconds", "Ratio of time", "Ratio of memory"]
    return Section("Ten times the rows", method, header, rows)


def interrupt(settings: Settings) -> Section:
    rows = []
    with _simulated(settings, *((20_000, 30) if settings.quick else (200_000, 30))) as (path, _):
        for delay in (2,) if settings.quick else (0.5, 2, 4, 6, 8, 10, 12):
            line = [sys.executable, "-m", "causalgauge", "analyze", path]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen(line, start_new_session=True, **quiet)
            time.sleep(delay)
            start = time.perf_counter()
            os.killpg(process.pid, signal.SIGINT)
            rows.append([delay, process.wait(), time.perf_counter() - start])
    method = "Ctrl-C at several moments of `causalgauge analyze` on 200,000 rows by 30 columns."
    return Section("Stopping", method, ["Seconds in", "Exit status", "Seconds to stop"], rows)


BENCHMARKS = [everyday, size, jobs, growth, interrupt]
