"""A real scheduler and two worker processes, all on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import causalgauge as cg
from causalgauge.parallel import cluster
from causalgauge.parallel.workers import Workers

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def command(*arguments):
    line = [sys.executable, "-m", "causalgauge", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=200)


@pytest.fixture(scope="module")
def start():
    started = []

    def dask(*arguments):
        line = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}
        started.append(subprocess.Popen(line, stderr=subprocess.DEVNULL, env=environment))
        return started[-1]

    yield dask
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def scheduler(start):
    address = free_address()
    start("scheduler", "--port", address.rpartition(":")[2])
    with Client(address, timeout=90) as client:
        yield client


@pytest.fixture
def client(start, scheduler):
    for _ in range(2 - len(scheduler.nthreads())):
        start("worker", scheduler.scheduler.address, "--nthreads", "1", "--no-nanny")
    scheduler.wait_for_workers(2, timeout=90)
    return scheduler


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    columns = [rng.normal(size=1000)]
    for _ in range(5):
        columns.append(np.tanh(2 * columns[-1]) + 0.4 * rng.normal(size=1000))
    return pd.DataFrame(dict(zip("abcdef", columns, strict=True)))


def total_and_process(values, factor):
    time.sleep(0.1)
    return factor * values["large"].sum(), os.getpid()


def test_tasks_spread_over_both_workers_and_data_goes_once(client, monkeypatch):
    sent, submit = [], client.submit

    def counting(function, *arguments, **options):
        sent.extend(len(argument) for argument in arguments)
        return submit(function, *arguments, **options)

    monkeypatch.setattr(client, "submit", counting)
    large = np.arange(100_000.0)
    with joblib.parallel_config(backend="dask", client=client):
        for step in ("first", "second"):
            shared = {"large": large.copy(), "step": step}
            done = Workers().map(total_and_process, shared, range(40), step=step)
    assert [total for total, _ in done] == [factor * large.sum() for factor in range(40)]
    assert {process for _, process in done} == set(client.run(os.getpid).values())
    assert large.nbytes < sum(sent) < 1.1 * large.nbytes


def test_command_line_on_a_cluster_equals_serial(client, table, tmp_path):
    table.to_csv(path := tmp_path / "chain.csv", index=False)
    spread = command("analyze", path, "--json", "--scheduler", client.scheduler.address)
    assert (spread.returncode, spread.stderr) == (0, "")
    assert json.loads(spread.stdout) == cg.analyze(path).to_dict()


def test_result_equals_serial_when_a_worker_is_killed_mid_run(client, table):
    victims = [min(client.run(os.getpid).values())]

    def kill_one(step, done, total):
        if step == "Resampling" and victims:
            assert done < total
            os.kill(victims.pop(), 9)

    with joblib.parallel_config(backend="dask", client=client):
        spread = cg.analyze(table, resamples=8, progress=kill_one)
    assert len(client.nthreads()) == 1
    assert spread.to_dict() == cg.analyze(table, resamples=8).to_dict()


def test_scheduler_without_workers_is_a_clear_error(start, monkeypatch):
    address = free_address()
    start("scheduler", "--port", address.rpartition(":")[2])
    Client(address, timeout=90).close()
    monkeypatch.setattr(cluster, "_WAIT_FOR_WORKERS_SECONDS", 0.2)
    with cluster.connected(address), pytest.raises(cg.InputError, match="has no workers"):
        Workers().map(pow, 2, [1, 2], step="")


def test_unreachable_scheduler_is_one_clear_line():
    address = free_address()
    refused = command("analyze", "--example", "cars", "--scheduler", address)
    assert refused.returncode == 2
    (line,) = refused.stderr.splitlines()
    assert f"No Dask scheduler answers at {address}" in line
