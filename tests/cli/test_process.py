"""What only a process of its own can show: its imports, pipes, encodings and signals."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = [sys.executable, "-m", "causalgauge"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def test_help_loads_no_numerical_library():
    script = """
import sys
from causalgauge.cli.main import main
main(["analyze", "--help"])
sys.exit(", ".join({"numpy", "pandas", "matplotlib", "jinja2"} & set(sys.modules)) or None)
"""
    done = subprocess.run([sys.executable, "-c", script], **PIPES)
    assert (done.returncode, done.stderr) == (0, b"")


def test_closed_pipe_is_no_error_and_costs_no_file(folder):
    reading, writing = os.pipe()
    os.close(reading)
    line = [*COMMAND, "strength", "xor.bif", "-o", "r.json"]
    done = subprocess.run(line, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")
    assert (folder / "r.json").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_full_disk_is_one_line():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "completion", "bash"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)


def test_terminal_that_lacks_a_character_gets_its_escape(folder):
    model = folder / "xor.bif"
    model.write_text(model.read_text().replace("z", "温度"), encoding="utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*COMMAND, "strength", "xor.bif"], env=environment, **PIPES)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"\\u6e29\\u5ea6" in done.stdout


def test_output_may_not_be_the_file_behind_standard_input(folder):
    with (folder / "data.csv").open() as table:
        done = subprocess.run([*COMMAND, "discover", "-", "-o", "data.csv"], stdin=table, **PIPES)
    assert done.returncode == 2 and b"also an input" in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_stops_without_a_traceback_and_keeps_an_earlier_report(folder):
    (folder / "r.html").write_text("earlier")
    with subprocess.Popen(
        [*COMMAND, "analyze", "-", "-o", "r.html"],
        stdin=subprocess.PIPE,
        # A test run in the background would pass on its own deafness to the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **PIPES,
    ) as process:
        # More than a pipe holds, so this returns only once the command is reading.
        process.stdin.write(b"1,2\n" * 500_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, out, err) == (130, b"", b"causalgauge: Interrupted.\n")
    assert (folder / "r.html").read_text() == "earlier"


def test_two_jobs_write_the_same_result_and_page_as_one(folder):
    written = []
    for jobs in "12":
        line = [*COMMAND, "analyze", "data.csv", "--outcome", "c", "--json", "-o", "r.html"]
        done = subprocess.run([*line, "--jobs", jobs], **PIPES)
        assert (done.returncode, done.stderr) == (0, b"")
        written.append((done.stdout, (folder / "r.html").read_text().replace(f"jobs {jobs}", "")))
    assert written[0] == written[1]
