"""The `explain` command."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import causalgauge as cg
from causalgauge.cli.job import Job
from causalgauge.cli.options import Flag, Reading, Running, Timing
from causalgauge.data.errors import InputError

_READING, _TIMING, _RUNNING = Reading(), Timing(), Running()
# The options that say how a file is written, which hold for the rows in question too.
_OF_THE_FILE = ("sep", "decimal", "header", "encoding")


def explain(
    table: Path,
    outcome: str,
    /,
    *,
    rows: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    split: Annotated[str | None, Parameter(metavar="COLUMN[=VALUE]")] = None,
    after: Annotated[str | None, Parameter(metavar="TIME")] = None,
    graph: Path | None = None,
    knowledge: Path | None = None,
    ignore_names: Flag = False,
    reading: Reading = _READING,
    timing: Timing = _TIMING,
    running: Running = _RUNNING,
) -> Job:
    """Trace an unusual row, or a shift, to the column where it began.

    Examples:
      causalgauge explain usual.csv latency --rows incident.csv --graph calls.dot
      causalgauge explain orders.csv received --split week -o why.html
      causalgauge explain sales.csv revenue --after 2024-06-30

    Parameters
    ----------
    table
        The usual rows or, with --split or --after, all rows.
    outcome
        The column that went wrong.
    rows
        A file of the rows in question: one, a few or many.
    split
        A column of two values, of which the later marks the rows in question; or COLUMN=VALUE.
    after
        The rows after this time are in question.
    graph
        The causal graph. Without it one is discovered in the usual rows.
    knowledge
        A file of tiers, required arrows and forbidden arrows, for discovery.
    ignore_names
        Give the columns' names no say in the directions that are discovered.
    """
    if [rows, split, after].count(None) != 2:
        raise InputError("Say which rows to explain with one of --rows, --split and --after.")
    options = {"graph": graph, "knowledge": knowledge, "lags": timing.steps, **running.long_work}
    options["use_names"] = not ignore_names
    work = partial(_explained, table, outcome, rows or split, after, reading, timing, options)
    return Job(work, running, (table, rows, graph, knowledge))


def _explained(
    path: Path,
    outcome: str,
    which: Path | str | None,
    after: str | None,
    reading: Reading,
    timing: Timing,
    options: dict[str, Any],
) -> Any:
    from causalgauge.read.asked import split_after, split_by
    from causalgauge.read.tabular.files import read_sheet

    given = reading.given()
    table = cg.read_table(path, **timing.roles, **given)
    if isinstance(which, Path):
        rows = read_sheet(which, **{name: given[name] for name in _OF_THE_FILE if name in given})
    else:
        table, rows = split_after(table, after or "") if which is None else split_by(table, which)
    return cg.explain(table, rows, outcome, **options)
