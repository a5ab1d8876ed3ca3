"""A bar with the time left, for a step that turns out long."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")

_SECONDS_WORTH_A_BAR = 1.0
_drawn: ContextVar["Progress | None"] = ContextVar("drawn", default=None)


@contextmanager
def bar(step: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each task. A step inside another one draws nothing."""
    if not total or _drawn.get() is not None:
        yield lambda: None
        return
    from rich import progress
    from rich.console import Console

    drawn = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=Console(stderr=True),
        transient=True,
    )
    line = drawn.add_task(step, total=total if total > 1 else None)
    # This first sample of the pace lets one finished task give a time left.
    drawn.advance(line, 0)
    timer, token = threading.Timer(_SECONDS_WORTH_A_BAR, drawn.start), _drawn.set(drawn)
    try:
        timer.start()
        yield lambda: drawn.advance(line)
    finally:
        timer.cancel()
        _drawn.reset(token)
        if timer.is_alive():
            timer.join()
        if drawn.live.is_started:
            drawn.stop()


def tracked(items: Sequence[Item], stage: str) -> Iterator[Item]:
    """Yield the items of one pass. A step of a single task shows their progress as its own."""
    if (drawn := _drawn.get()) is None or drawn.tasks[0].total is not None:
        yield from items
        return
    step = drawn.tasks[0]
    line = drawn.add_task(f"{step.description}: {stage}", total=len(items))
    drawn.update(step.id, visible=False)
    drawn.advance(line, 0)
    try:
        for item in items:
            yield item
            drawn.advance(line)
    finally:
        drawn.remove_task(line)
        drawn.update(step.id, visible=True)
