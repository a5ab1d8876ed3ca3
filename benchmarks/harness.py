"""What every benchmark shares: its settings, its result, and the clocks."""

import multiprocessing
import resource
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import joblib

from causalgauge.parallel.workers import one_thread


class Unavailable(Exception):
    """A benchmark cannot run here, for want of data or of a peer."""


@dataclass(frozen=True)
class Settings:
    """How to run. A benchmark that draws saves its plots in `figures`."""

    folder: Path | None
    quick: bool
    jobs: int
    figures: Path

    def public(self, relative: str) -> Path:
        """Return a path in the folder of public files, such as "data/tables/sachs.csv"."""
        if self.folder is None or not (self.folder / relative).exists():
            raise Unavailable(f"it needs {relative} in the folder that --data names")
        return self.folder / relative

    def need(self, *modules: str) -> None:
        """Skip the benchmark unless these peers are installed."""
        if absent := [module for module in modules if find_spec(module) is None]:
            raise Unavailable(f"it needs {', '.join(absent)}: install the `peers` extra")

    def map(self, function: Callable[..., Any], cases: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Return `function(*case)` for each case, spread over the jobs."""
        return joblib.Parallel(self.jobs)(joblib.delayed(function)(*case) for case in cases)


@dataclass(frozen=True)
class Section:
    """One benchmark's part of the page: the method in Markdown, a table, and plots by file name."""

    title: str
    method: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    figures: Sequence[str] = ()


def command_options(
    graph: Path, rows: Path, cause: str, effect: str, value: float
) -> dict[str, list[object]]:
    """Return the options with which each command on a table is timed."""
    return {
        "analyze": [],
        "discover": [],
        "strength": ["--graph", graph],
        "check": ["--graph", graph],
        "direction": [cause, effect],
        "effect": [cause, effect],
        "what-if": ["--set", f"{cause}={value}"],
        "explain": [effect, "--rows", rows],
    }


def timed(function: Callable[..., Any], *args: Any, **options: Any) -> tuple[Any, float]:
    """Return a call's result and its processor seconds on one thread, which other load spares."""
    with one_thread():
        start = time.process_time()
        result = function(*args, **options)
        return result, time.process_time() - start


def isolated(function: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    """Return a module-level function's result and peak resident megabytes, in a fresh process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, function, *args).result()


def _with_peak(function: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    return function(*args), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
