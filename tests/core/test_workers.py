import itertools
import os
import re
import signal
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info

from causalgauge import InputError, StructuralModel, strengths
from causalgauge.parallel.processes import are_ready, spread
from causalgauge.parallel.workers import Workers, _Pace


def scaled_sum(values, factor):
    return factor * values.sum(), os.getpid()


def blas_threads(_, __):
    return max(pool["num_threads"] for pool in threadpool_info())


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    """Forget the workers and the pace of earlier tests."""
    # Workers that an earlier test started would otherwise report ready in the middle of this one.
    for thread in threading.enumerate():
        if thread.name == "starting workers":
            thread.join()
    monkeypatch.setattr("causalgauge.parallel.workers._pace", _Pace())
    monkeypatch.setattr("causalgauge.parallel.processes._ready", set())
    monkeypatch.setattr("causalgauge.parallel.processes._started", set())


@pytest.fixture
def slow(monkeypatch):
    """Make every task seem to take five seconds."""
    clock = SimpleNamespace(perf_counter=itertools.count(step=5.0).__next__)
    monkeypatch.setattr("causalgauge.parallel.workers.time", clock)


def run(workers):
    pairs = workers.map(scaled_sum, np.arange(4.0), [1, 2, 3], step="Adding")
    return [total for total, _ in pairs], {process for _, process in pairs}


def test_short_work_stays_in_this_process():
    assert run(Workers(n_jobs=2)) == ([6, 12, 18], {os.getpid()})


def test_long_work_goes_to_other_processes_with_one_blas_thread_each(slow):
    totals, processes = run(Workers(n_jobs=2))
    assert totals == [6, 12, 18]
    assert {os.getpid()} < processes
    assert Workers(n_jobs=2).map(blas_threads, None, [0, 1, 2], step="") == [1, 1, 1]


def test_ready_workers_get_a_whole_step_after_a_long_one(slow):
    run(Workers(n_jobs=2))
    totals, processes = run(Workers(n_jobs=2))
    assert totals == [6, 12, 18]
    assert os.getpid() not in processes


def test_large_arrays_reach_the_workers_whole(slow):
    values = np.asfortranarray(np.arange(600_000.0).reshape(3, -1))
    rows = Workers(n_jobs=2).map(np.ndarray.__getitem__, values, [0, 1, 2], step="")
    np.testing.assert_array_equal(rows, values)


def test_work_may_be_handed_out_while_workers_are_still_starting(slow, monkeypatch, tmp_path):
    handed_out, ready_then = tmp_path / "handed out", []

    def load_until_handed_out(*_):
        while not handed_out.exists():
            time.sleep(0.01)

    def hand_out(jobs, *work):
        results = spread(jobs, *work)
        ready_then.append(are_ready(jobs))
        handed_out.touch()
        return results

    monkeypatch.setattr("causalgauge.parallel.processes._load", load_until_handed_out)
    workers = Workers(n_jobs=2)
    workers.start("causalgauge.kernels")
    monkeypatch.setattr("causalgauge.parallel.processes.spread", hand_out)
    try:
        totals, processes = run(workers)
    finally:
        handed_out.touch()
    assert ready_then == [False]
    assert totals == [6, 12, 18]
    assert {os.getpid()} < processes


def test_multiprocessing_backend_gives_the_serial_result(monkeypatch):
    model = StructuralModel(
        {"y": lambda x, noise: x + noise, "z": lambda y, noise: y + noise},
        noise={"x": lambda rng, n: rng.normal(size=n)},
    )
    monkeypatch.setattr("causalgauge.parallel.workers._SECONDS_WORTH_WORKERS", 1e-9)
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        found = strengths(model)
    assert found == strengths(model, n_jobs=1)


def test_progress_function_hears_of_each_task():
    heard = []
    run(Workers(progress=lambda *news: heard.append(news)))
    assert heard == [("Adding", 1, 3), ("Adding", 2, 3), ("Adding", 3, 3)]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("seconds", "drawn"), [(0.0, False), (0.6, True)])
def test_bar_is_drawn_on_a_terminal_for_long_work_only(seconds, drawn):
    program = (
        "import sys, time; from causalgauge.parallel.workers import Workers;"
        "wait = lambda seconds, _: time.sleep(seconds);"
        f"Workers(progress=True).map(wait, {seconds}, [1, 2], step='Raising');"
        "print('end', file=sys.stderr)"
    )
    screen, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run([sys.executable, "-c", program], stderr=terminal, env=environment, check=True)
    shown = os.read(screen, 65536)
    assert (b"Raising" in shown) == (b"left" in shown) == drawn


def test_a_step_of_one_task_shows_the_time_left_of_its_passes():
    program = (
        "import time; from causalgauge.parallel import threads, workers;"
        "task = lambda *_: threads.thread_map(time.sleep, [0.2] * 16, 2, 'kneading');"
        "workers.Workers(progress=True).map(task, None, [1], step='Baking')"
    )
    screen, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run([sys.executable, "-c", program], stderr=terminal, env=environment, check=True)
    assert re.search(rb"Baking: kneading.*\d%.*0:00:0\d.*left", os.read(screen, 65536))


def test_zero_jobs_is_refused():
    with pytest.raises(InputError, match="-1 for all cores"):
        Workers(n_jobs=0)


def ignores_ctrl_c(_, __):
    return signal.getsignal(signal.SIGINT) == signal.SIG_IGN


@pytest.mark.skipif(sys.platform == "win32", reason="signal handling is inherited on POSIX")
@pytest.mark.parametrize(("n_jobs", "expected"), [(3, True), (None, False)])
def test_ctrl_c_is_heard_by_this_process_alone(n_jobs, expected, slow, request):
    # A test run in the background starts out deaf to the signal.
    inherited = signal.signal(signal.SIGINT, before := signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    assert Workers(n_jobs).map(ignores_ctrl_c, None, [0, 1, 2], step="")[1:] == [expected] * 2
    assert signal.getsignal(signal.SIGINT) == before
