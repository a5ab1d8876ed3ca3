"""A bar with the time left, for a step that turns out long."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_WORTH_A_BAR = 1.0
_terminal = threading.Lock()


@contextmanager
def bar(step: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each task. A step inside another one draws nothing."""
    if not total or not _terminal.acquire(blocking=False):
        yield lambda: None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn(step, markup=False), progress.BarColumn()
    clock = (
        (progress.TaskProgressColumn(), progress.TimeRemainingColumn(), progress.TextColumn("left"))
        if total > 1
        else (progress.TimeElapsedColumn(),)
    )
    drawn = progress.Progress(*columns, *clock, console=Console(stderr=True), transient=True)
    line = drawn.add_task(step, total=total if total > 1 else None)
    # This first sample of the pace lets one finished task give a time left.
    drawn.advance(line, 0)
    timer = threading.Timer(_SECONDS_WORTH_A_BAR, drawn.start)
    try:
        timer.start()
        yield lambda: drawn.advance(line)
    finally:
        timer.cancel()
        _terminal.release()
        if timer.is_alive():
            timer.join()
        if drawn.live.is_started:
            drawn.stop()
