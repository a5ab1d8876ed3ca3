"""Each test forks from a process of its own, as the command line does."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks workers")

PRELUDE = """
import os, signal, time
from causalgauge import InputError
from causalgauge.parallel import forks
from causalgauge.parallel.workers import Workers
signal.signal(signal.SIGINT, signal.default_int_handler)
forks.allow()
def spread(task):
    return Workers(2).map(lambda _, item: task(item), None, range(4), step="")
"""
STUCK = "spread(lambda _: (os.write(1, b'%d\\n' % os.getpid()), time.sleep(90)))"


def start(program):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", PRELUDE + program], **pipes)


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_results_come_back_in_order_from_other_processes():
    program = """
found = spread(lambda item: (item, os.getpid(), lambda: 2 * item))
print([item for item, _, _ in found], [twice() for _, _, twice in found])
print(os.getpid() in {process for _, process, _ in found})
"""
    assert start(program).communicate() == ("[0, 1, 2, 3] [0, 2, 4, 6]\nFalse\n", "")


def test_bad_input_in_a_worker_is_the_same_error_here():
    program = """
def refuse(item):
    raise InputError(f"no {item}")
try:
    spread(refuse)
except InputError as error:
    print(error)
"""
    assert start(program).communicate() == ("no 0\n", "")


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_busy_workers_end_with_the_command(sent):
    with start(STUCK) as command:
        workers = [int(command.stdout.readline()) for _ in range(2)]
        command.send_signal(sent)
        command.communicate(timeout=30)
    for _ in range(600):
        if not any(map(is_running, workers)):
            break
        time.sleep(0.05)
    assert not any(map(is_running, workers))


def test_a_worker_that_is_killed_fails_the_step():
    with start(STUCK) as command:
        os.kill(int(command.stdout.readline()), signal.SIGKILL)
        assert "BrokenProcessPool" in command.communicate(timeout=30)[1]
