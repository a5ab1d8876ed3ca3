"""Threads, for steps that share much state and spend their time in NumPy, outside Python's lock."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# With shorter arrays, or more threads, the threads mostly wait for the lock.
_FEWEST_ROWS, _MOST_THREADS = 4_000, 4


@dataclass(frozen=True)
class Threads:
    """How many threads a step may use. Results never depend on that."""

    count: int = 1

    @classmethod
    def for_rows(cls, rows: int, n_jobs: int | None) -> "Threads":
        """Return as many of the jobs as pay on arrays of this length."""
        if rows < _FEWEST_ROWS or n_jobs == 1:
            return cls()
        import joblib

        return cls(min(joblib.effective_n_jobs(n_jobs), joblib.cpu_count(), _MOST_THREADS))

    def map(self, task: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
        """Return `task(item)` for each item, in order."""
        if self.count == 1:
            return list(map(task, items))
        return [outcome for _, outcome in self._ahead(task, items)]

    def rehearsed(
        self, rehearse: Callable[[Item], object], items: Iterable[Item]
    ) -> Iterator[Item]:
        """Yield the items of a loop whose turns depend on each other, each after a rehearsal.

        Rehearsals run ahead and only fill caches, which make the real turn quick.
        """
        if self.count == 1:
            return iter(items)
        return (item for item, _ in self._ahead(rehearse, items))

    def _ahead(
        self, task: Callable[[Item], Outcome], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Outcome]]:
        listed, pool = list(items), ThreadPoolExecutor(self.count)
        try:
            yield from zip(listed, pool.map(task, listed), strict=True)
        finally:
            pool.shutdown(cancel_futures=True)


ONE = Threads()
