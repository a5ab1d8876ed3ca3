"""The command's entry point: the process's settings, its errors and its exit status."""

import errno
import io
import os
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor

from causalgauge.data.errors import InputError
from causalgauge.data.text import printable

BAD_INPUT = 2
INTERRUPTED = 130

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return its exit status."""
    _prepare_process()
    try:
        # Imported here so that Ctrl-C is clean from the first moment.
        from causalgauge.cli.commands import run
        from causalgauge.parallel import forks

        if arguments is None:
            forks.allow()
        run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except InputError as error:
        return _fail(str(error), BAD_INPUT)
    except MemoryError:
        return _fail("Out of memory. Use fewer rows, columns or --jobs.", BAD_INPUT)
    except BrokenExecutor:
        advice = "If memory ran out, use fewer rows, columns or --jobs."
        return _fail(f"A worker was killed. {advice}", BAD_INPUT)
    except KeyboardInterrupt:
        return _fail("Interrupted.", INTERRUPTED)
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants.
        _discard_output()
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        _discard_output()
        return _fail("The disk is full. Free some space, and run again.", BAD_INPUT)
    return 0


def _prepare_process() -> None:
    # Work is spread over processes, and BLAS reads these once, when NumPy loads.
    for variable in _THREAD_VARIABLES:
        os.environ[variable] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _discard_output() -> None:
    """Drop what standard output still holds, which Python would try to write again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int) -> int:
    print(f"causalgauge: {printable(message)}", file=sys.stderr)
    return status
