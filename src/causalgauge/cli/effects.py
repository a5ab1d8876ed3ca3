"""The commands `effect` and `what-if`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import causalgauge as cg
from causalgauge.cli.job import Job
from causalgauge.cli.options import (
    Columns,
    Flag,
    Knowing,
    OneColumn,
    Reading,
    Running,
    Timing,
    Words,
)
from causalgauge.data.errors import InputError

_READING, _TIMING, _RUNNING = Reading(), Timing(), Running()


def effect(
    table: Path,
    cause: str,
    outcome: str,
    /,
    *,
    values: Annotated[
        tuple[str, str] | None, Parameter(metavar="A B", allow_leading_hyphen=True)
    ] = None,
    adjust: Annotated[
        list[str] | None, Parameter(consume_multiple=True, metavar="COLUMN...")
    ] = None,
    graph: Path | None = None,
    knowledge: Path | None = None,
    randomized: Columns = None,
    exogenous: Columns = None,
    instrument: Columns = None,
    population: Literal["all", "treated"] = "all",
    by: OneColumn = None,
    paths: Flag = False,
    reading: Reading = _READING,
    timing: Timing = _TIMING,
    running: Running = _RUNNING,
) -> Job:
    """Say how much one column changes another, in their own units.

    Examples:
      causalgauge effect trial.csv treated earnings --randomized treated
      causalgauge effect data.csv dose weight --values 10 20 --adjust age sex
      causalgauge effect data.csv price sales --graph graph.dot --by region -o effect.html
      causalgauge effect states.csv law deaths --time year --group state

    Parameters
    ----------
    table
        A table's file, or a network (BIF, XMLBIF, Hugin, GeNIe or Gaussian JSON).
    cause
        The column to change.
    outcome
        The column that may respond.
    values
        Change the cause from A to B. By default its two levels, or its quartiles.
    adjust
        Hold these common causes fixed, and use no graph.
    graph
        Identify the effect from this graph instead of one found in the table.
    knowledge
        A file of tiers, required arrows and forbidden arrows.
    randomized
        Columns that were assigned at random.
    exogenous
        Columns that nothing in the table causes.
    instrument
        Columns that move the cause, and reach the outcome in no other way.
    population
        Average over all rows, or over those that have the second value.
    by
        Also give the effect in each subgroup of this column.
    paths
        Split the effect among the graph's paths, direct and indirect.
    """
    options: dict[str, Any] = {"values": values, "adjust": adjust, "graph": graph, "by": by}
    options |= {"instrument": instrument, "population": population, "paths": paths}
    options["lags"] = timing.steps

    def work() -> Any:
        roles = Knowing(knowledge=knowledge, exogenous=exogenous, randomized=randomized)
        known = roles.given()["knowledge"]
        data = _loaded(table, reading, timing)
        return cg.effect(data, cause, outcome, knowledge=known, **options, **running.long_work)

    return Job(work, running, (table, graph, knowledge))


def what_if(
    table: Path,
    /,
    *,
    settings: Annotated[Words, Parameter(name="--set", metavar="COLUMN=VALUE...", required=True)],
    graph: Path | None = None,
    knowledge: Path | None = None,
    reading: Reading = _READING,
    timing: Timing = _TIMING,
    running: Running = _RUNNING,
) -> Job:
    """Give each row as it would have been, had some columns had other values.

    Example:
      causalgauge what-if cars.csv --set weight=2500 --graph graph.dot -o rows.csv

    Parameters
    ----------
    table
        A delimited text file, a workbook, Parquet, Stata, SPSS or SAS; "-" is standard input.
    settings
        The columns to set, each with its value.
    graph
        Use this graph instead of one found in the table.
    knowledge
        A file of tiers, required arrows and forbidden arrows.
    """
    work = partial(_what_if, table, settings or [], graph, knowledge, reading, timing, running)
    return Job(work, running, (table, graph, knowledge))


def _loaded(path: Path, reading: Reading, timing: Timing) -> Any:
    from causalgauge.cli.tasks import table_from
    from causalgauge.read.model import is_model_file

    return cg.read_model(path) if is_model_file(path) else table_from(path, reading, timing)


def _what_if(
    path: Path,
    settings: list[str],
    graph: Path | None,
    knowledge: Path | None,
    reading: Reading,
    timing: Timing,
    running: Running,
) -> Any:
    from causalgauge.cli.tasks import table_from
    from causalgauge.effects.counterfactuals import what_if_table

    values = {}
    for setting in settings:
        column, equals, value = setting.rpartition("=")
        if not (equals and column and value):
            raise InputError(f"--set takes COLUMN=VALUE, such as dose=10, not '{setting}'.")
        values[column] = value
    table = table_from(path, reading, timing)
    return what_if_table(table, values, graph, knowledge, timing.steps, **running.long_work)
