"""Tasks in joblib's worker processes, which unpack what the tasks share only once."""

import importlib
import pickle
import signal
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from causalgauge.parallel import forks

# joblib maps arrays this large from one file, which all workers share.
_MAPPED_BYTES = 2**20

# In the calling process: the numbers of jobs whose workers have been started, and are ready.
_started: set[int] = set()
_ready: set[int] = set()
# In a worker: what the tasks of the latest step share.
_unpacked: dict[str, Any] = {}


def count(n_jobs: int | None) -> int:
    """Return the number of processes that `n_jobs` asks for, as joblib reads it."""
    if n_jobs == 1:
        return 1
    import joblib

    return int(joblib.effective_n_jobs(n_jobs))


def are_ready(jobs: int) -> bool:
    """Return whether so many workers would take up a task at once."""
    return jobs in _ready or forks.are_allowed()


def start(jobs: int, module: str) -> None:
    """Have so many workers start and import a module, while this process goes on."""
    if jobs not in _started and not forks.are_allowed():
        imports = spread(jobs, _load, module, range(jobs))
        threading.Thread(target=_await, args=(imports,), name="starting workers").start()


def spread(
    jobs: int, task: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]
) -> Iterator[Any]:
    """Start `task(shared, item)` for each item, and return the results in order."""
    if forks.are_allowed():
        return forks.spread(jobs, partial(task, shared), items)
    import joblib

    _started.add(jobs)
    # The multiprocessing backend can neither report each result nor send a lambda.
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    parallel = joblib.Parallel(jobs, None if streams else "loky", return_as="generator")
    parcel = _Parcel.of(shared)
    with _deaf_to_ctrl_c():
        results = parallel(joblib.delayed(_call)(task, parcel, item) for item in items)

    def noting_readiness() -> Iterator[Any]:
        for result in results:
            _ready.add(jobs)
            yield result

    return noting_readiness()


@dataclass(frozen=True, eq=False)
class _Parcel:
    """An object pickled once, with its large arrays kept apart."""

    key: str
    outline: np.ndarray
    arrays: list[np.ndarray]

    @classmethod
    def of(cls, shared: Any) -> "_Parcel":
        import cloudpickle

        arrays = []

        def stays_inline(buffer: pickle.PickleBuffer) -> bool:
            if large := buffer.raw().nbytes > _MAPPED_BYTES:
                arrays.append(np.frombuffer(buffer.raw(), np.uint8))
            return not large

        outline = cloudpickle.dumps(shared, protocol=5, buffer_callback=stays_inline)
        return cls(uuid.uuid4().hex, np.frombuffer(outline, np.uint8), arrays)


def _call(task: Callable[[Any, Any], Any], parcel: _Parcel, item: Any) -> Any:
    global _unpacked
    if parcel.key not in (known := _unpacked):
        buffers = map(_mapped_again, parcel.arrays)
        known = _unpacked = {parcel.key: pickle.loads(parcel.outline.data, buffers=buffers)}
    return task(known[parcel.key], item)


def _mapped_again(array: np.ndarray) -> np.ndarray:
    """Return a view of our own. joblib waits a second at the end for any of its own in use."""
    if isinstance(array, np.memmap):
        return np.memmap(str(array.filename), np.uint8, "r", array.offset, array.shape)
    return array


def _await(imports: Iterator[None]) -> None:
    # Ctrl-C ends the workers under this thread. Any other failure shows again in a real step.
    with suppress(Exception):
        list(imports)


def _load(module: str, _worker: int) -> None:
    importlib.import_module(module)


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
