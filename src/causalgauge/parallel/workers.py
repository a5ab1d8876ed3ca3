"""Independent tasks, run here, on all cores or on a cluster, with the same results."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeAlias, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from causalgauge.data.errors import InputError
from causalgauge.parallel import cluster, processes
from causalgauge.parallel.progress import bar

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# True draws a bar on standard error; a function is called with (step, tasks done, tasks in all).
Progress: TypeAlias = bool | Callable[[str, int, int], None]

# Starting worker processes and importing the package in them takes about a second, and handing
# a step to those that are ready a few hundredths.
_SECONDS_WORTH_WORKERS, _SECONDS_WORTH_SENDING = 3.0, 0.15
# Workers start in the background once the steps so far have taken this long.
_SECONDS_BEFORE_STARTING = 1.5
# More threads than this only wait for the interpreter.
_MOST_THREADS = 4
_LARGE_BLOCK = 31 * 2**20


@dataclass
class _Pace:
    """The seconds of all steps that could have used workers, and those of the latest one."""

    total: float = 0.0
    latest: float = math.inf


_pace = _Pace()


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded to be seen)

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread: its sums then round the same way whatever the number of jobs."""
    return _thread_pools().limit(limits=1)


@dataclass(frozen=True)
class Workers:
    """Where tasks run, and who hears of their progress. `n_jobs` is as in joblib."""

    n_jobs: int | None = None
    progress: Progress = False

    def __post_init__(self) -> None:
        if self.n_jobs == 0:
            raise InputError("The number of jobs cannot be 0. Use 1 or more, or -1 for all cores.")

    @property
    def threads(self) -> int:
        """How many threads may share one task in this process."""
        return 1 if cluster.active_client() else min(processes.count(self.n_jobs), _MOST_THREADS)

    def start(self, module: str) -> None:
        """Have the worker processes import a module now, while this one is busy alone."""
        if (jobs := processes.count(self.n_jobs)) > 1 and cluster.active_client() is None:
            processes.start(jobs, module)

    def map(
        self,
        task: Callable[[Shared, Item], Outcome],
        shared: Shared,
        items: Sequence[Item],
        *,
        step: str,
    ) -> list[Outcome]:
        """Return `task(shared, item)` for each item, in order.

        `task` is a module-level function that leaves `shared` unchanged. Work stays in this
        process until its pace shows that the rest is worth starting others for.
        """
        _thread_pools()  # The import that this needs is no part of the step's pace.
        results = self._run(partial(_on_one_thread, task), shared, items)
        done, drawn = [], self.progress is True and sys.stderr.isatty()
        with bar(step, len(items)) if drawn else nullcontext(lambda: None) as advance:
            for result in results:
                done.append(result)
                advance()
                if callable(self.progress):
                    self.progress(step, len(done), len(items))
        return done

    def _run(
        self,
        task: Callable[[Shared, Item], Outcome],
        shared: Shared,
        items: Sequence[Item],
    ) -> Iterator[Outcome]:
        if len(items) > 1 and (client := cluster.active_client()) is not None:
            yield from cluster.spread(client, task, shared, items)
            return
        if (jobs := processes.count(self.n_jobs)) == 1:
            yield from (task(shared, item) for item in items)
            return
        start = time.perf_counter()
        for done, item in enumerate(items):
            left, elapsed = len(items) - done, time.perf_counter() - start
            # One step is taken to be as long as the last, until its own pace is known.
            expected = elapsed * left / done if done else _pace.latest
            if processes.are_ready(jobs):
                worth = expected >= _SECONDS_WORTH_SENDING
            else:
                worth = done > 0 and expected >= _SECONDS_WORTH_WORKERS
            if left > 1 and worth:
                yield from processes.spread(jobs, task, shared, items[done:])
                break
            if _pace.total + elapsed > _SECONDS_BEFORE_STARTING:
                self.start("causalgauge.analysis")
            yield task(shared, item)
        _pace.latest = time.perf_counter() - start
        _pace.total += _pace.latest


def _on_one_thread(task: Callable[[Shared, Item], Outcome], shared: Shared, item: Item) -> Outcome:
    # Having freed so large a block, glibc reuses smaller ones and stops asking the kernel for each.
    np.empty(_LARGE_BLOCK, np.uint8)
    with one_thread():
        return task(shared, item)
