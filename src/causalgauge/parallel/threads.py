"""One pass over items in threads, for work that shares caches and is mostly in NumPy."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from causalgauge.parallel.progress import tracked

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def thread_map(
    task: Callable[[Item], Outcome], items: Sequence[Item], threads: int, stage: str
) -> list[Outcome]:
    """Return `task(item)` for each item, in order. No result may depend on another's progress."""
    if threads == 1:
        return [task(item) for item in tracked(items, stage)]
    pool = ThreadPoolExecutor(threads)
    try:
        return [future.result() for future in tracked([pool.submit(task, x) for x in items], stage)]
    finally:
        pool.shutdown(cancel_futures=True)
