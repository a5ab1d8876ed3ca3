"""Tasks in forked copies of this process, which import nothing and are sent nothing.

A fork can hang on a lock that another library's thread held. So only the command line, which knows
all that its process has loaded, switches this on.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

_allowed = False
# In a fork: the task and its items.
_work: tuple[Callable[[Any], Any], Sequence[Any]]


def allow() -> None:
    """Let this process fork its workers from now on, where the system makes that safe."""
    global _allowed
    _allowed = sys.platform == "linux"


def are_allowed() -> bool:
    """Return whether this process may fork."""
    return _allowed


def spread(jobs: int, task: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """Yield `task(item)` for each item, in order. The forks end when this does."""
    context, others = multiprocessing.get_context("fork"), set(multiprocessing.active_children())
    with ProcessPoolExecutor(min(jobs, len(items)), context, _settle, (task, items)) as pool:
        try:
            with _ctrl_c_held_back():
                futures = [pool.submit(_call, place) for place in range(len(items))]
            yield from (pickle.loads(future.result()) for future in futures)
        except BaseException:
            # The pool would wait for the tasks that are running.
            for child in set(multiprocessing.active_children()) - others:
                child.kill()
            raise


def _settle(task: Callable[[Any], Any], items: Sequence[Any]) -> None:
    global _work, _allowed
    _work, _allowed = (task, items), False
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(place: int) -> bytes:
    import cloudpickle

    task, items = _work
    return bytes(cloudpickle.dumps(task(items[place])))


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Delay interrupts while forks start. They inherit that, so only this process hears one."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
