"""Independent tasks, run here, on all cores or on a cluster, with the same results."""

import importlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeAlias, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from causalgauge.data.errors import InputError
from causalgauge.parallel import cluster

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# True draws a bar on standard error; a function is called with (step, tasks done, tasks in all).
Progress: TypeAlias = bool | Callable[[str, int, int], None]

# Starting worker processes and importing the package in them takes about a second.
_SECONDS_WORTH_WORKERS = 3.0
_SECONDS_WORTH_A_BAR = 1.0
_LARGE_BLOCK = 31 * 2**20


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

    def start(self, module: str) -> None:
        """Have the worker processes import a module now, while this one is busy alone."""
        import joblib

        count = joblib.effective_n_jobs(self.n_jobs)
        if count > 1 and cluster.active_client() is None:
            imports = self._in_processes(_load, module, range(count))
            threading.Thread(target=list, args=(imports,)).start()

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
        results = self._run(partial(_on_one_thread, task), shared, items)
        if self.progress is True and sys.stderr.isatty():
            return _with_bar(results, step, len(items))
        done = []
        for result in results:
            done.append(result)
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
        start = time.perf_counter()
        for done, item in enumerate(items):
            left, elapsed = len(items) - done, time.perf_counter() - start
            if (
                self.n_jobs != 1
                and left > 1
                and elapsed * left >= _SECONDS_WORTH_WORKERS * done > 0
            ):
                yield from self._in_processes(task, shared, items[done:])
                return
            yield task(shared, item)

    def _in_processes(
        self, task: Callable[[Shared, Item], Outcome], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Outcome]:
        import joblib

        # The multiprocessing backend can neither report each result nor send a lambda.
        streams = joblib.parallel.get_active_backend()[0].supports_return_generator
        count = joblib.effective_n_jobs(self.n_jobs)
        parallel = joblib.Parallel(count, None if streams else "loky", return_as="generator")
        with _deaf_to_ctrl_c():
            return parallel(joblib.delayed(task)(shared, item) for item in items)


def _load(module: str, _worker: int) -> None:
    importlib.import_module(module)


def _on_one_thread(task: Callable[[Shared, Item], Outcome], shared: Shared, item: Item) -> Outcome:
    # Having freed so large a block, glibc reuses smaller ones and stops asking the kernel for each.
    np.empty(_LARGE_BLOCK, np.uint8)
    with one_thread():
        return task(shared, item)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Ignore interrupts for the moment in which workers start, so that they inherit that.

    The parent then stops them itself, without a traceback from each.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _with_bar(results: Iterator[Outcome], step: str, total: int) -> list[Outcome]:
    """Collect the results, under a bar if the work turns out long."""
    from rich.console import Console
    from rich.progress import Progress as Bar

    done, start = [], time.perf_counter()
    bar = Bar(console=Console(stderr=True), transient=True)
    line = bar.add_task(step, total=total)
    with ExitStack() as showing:
        for result in results:
            done.append(result)
            bar.advance(line)
            if not bar.live.is_started and time.perf_counter() - start > _SECONDS_WORTH_A_BAR:
                showing.enter_context(bar)
    return done
