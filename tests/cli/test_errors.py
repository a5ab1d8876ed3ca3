import socket
from concurrent.futures.process import BrokenProcessPool

import pytest

from causalgauge.cli import tasks


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("analyze absent.csv", "absent.csv: there is no such file"),
        ("analyze empty.csv", "empty.csv: the file is empty"),
        ("analyze data.csv --graph cycle.csv", "cycle: a -> b -> c -> a"),
        ("strength data.csv --graph cycle.csv", "cycle: a -> b -> c -> a"),
        ("analyze", "either a table or an example"),
        ("analyze data.csv --example cars", "either a table or an example"),
        ("analyze --example boats", "cars"),
        ("analyze --example cars --sep ;", "--sep is for a table's file"),
        ("analyse data.csv", "analyze"),
        ("analyze data.csv --lag 2", "--lags"),
        ("analyze data.csv --lags many", "--lags takes a whole number"),
        ("analyze data.csv --lags -1", "--lags takes a whole number"),
        ("analyze data.csv --seed -1", "--seed"),
        ("analyze data.csv --jobs 0", "--jobs cannot be 0"),
        ("analyze data.csv --header first", "--header takes a whole number"),
        ("analyze data.csv --types category", "COLUMN=TYPE"),
        ("analyze data.csv graph.csv", "Unexpected 'graph.csv'"),
        ("analyze - --graph -", "Only one input"),
        ("discover data.csv --pairwise anm", "--method pc"),
        ("direction data.csv a", "direction --help"),
        ("direction data.csv a bb", "no column 'bb'"),
        ("direction data.csv a a", "twice"),
        ("direction data.csv a b --method magic", "'kcdc'"),
        ("strength data.csv", "add --graph"),
        ("strength absent.bif", "there is no such file"),
        ("strength xor.bif --graph graph.csv", "has its own graph"),
        ("strength xor.bif --method knn", "--method is for a table's file"),
        ("strength xor.bif --cut x", "pairs of names"),
        ("strength xor.bif --cut y x", "no arrow y -> x"),
        ("check data.csv", "--graph"),
    ],
)
def test_bad_input_is_one_line_and_status_2(run, folder, line, message):
    (folder / "empty.csv").touch()
    (folder / "cycle.csv").write_text("a -> b\nb -> c\nc -> a\n")
    outcome = run(line)
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.startswith("causalgauge: ") and outcome.err.count("\n") == 1
    assert message in outcome.err


def test_control_codes_in_a_message_are_spelled_out(run):
    assert "'x\\n\\x1b[2J'" in run("direction data.csv a", "x\n\x1b[2J").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("analyze data.csv -o ok.html -o r.doc", "unknown extension"),
        ("analyze data.csv -o absent/r.html", "no folder 'absent'"),
        ("analyze data.csv -o ./data.csv", "also an input"),
        ("analyze data.csv --graph graph.csv -o graph.csv", "also an input"),
        ("direction data.csv a b -o r.dot", "holds a graph"),
    ],
)
def test_outputs_are_checked_before_any_work(run, monkeypatch, line, message):
    for task in ("analyze", "direction"):
        monkeypatch.setattr(tasks, task, lambda *_, **__: pytest.fail("the work was started"))
    outcome = run(line)
    assert outcome.status == 2 and message in outcome.err


def test_scheduler_that_does_not_answer_is_one_line(run):
    pytest.importorskip("distributed")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        outcome = run(f"strength xor.bif --scheduler tcp://127.0.0.1:{reserved.getsockname()[1]}")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "No Dask scheduler answers" in outcome.err


def test_failed_run_leaves_an_earlier_report_whole(run, folder):
    (folder / "r.html").write_text("earlier")
    assert run("direction data.csv a absent -o r.html").status == 2
    assert (folder / "r.html").read_text() == "earlier"


def test_a_killed_worker_is_one_line(run, monkeypatch):
    def killed(*_, **__):
        raise BrokenProcessPool

    monkeypatch.setattr("causalgauge.analyze", killed)
    found = run("analyze data.csv")
    assert found.status == 2 and "fewer rows, columns or --jobs" in found.err
