"""The commands, their options and their help."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from causalgauge.cli import effects, tasks
from causalgauge.cli.explain import explain
from causalgauge.cli.job import Job
from causalgauge.cli.options import (
    Columns,
    Count,
    Flag,
    Knowing,
    OneColumn,
    Ordering,
    Reading,
    Running,
    Timing,
    Words,
)
from causalgauge.data.errors import InputError, quoted

_READING, _ORDERING, _TIMING, _RUNNING = Reading(), Ordering(), Timing(), Running()
_KNOWING = Knowing()

_HELP = """Which way the causal arrows point, and how strong each is, in bits.

Usage examples:
  causalgauge analyze --example cars -o report.html
  causalgauge analyze sales.xlsx --time week -o report.html
  causalgauge direction weather.csv altitude temperature
  causalgauge strength alarm.bif --json
  causalgauge analyze --help
"""

app = App(
    name="causalgauge",
    help=_HELP,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
)


def run(arguments: list[str]) -> None:
    """Carry out a command line."""
    try:
        command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        raise InputError(_usage_message(error)) from None
    # Help, the version and the completion script are printed at once, and leave no job.
    if job := command(*bound.args, **bound.kwargs):
        job.deliver(arguments)


@app.command(sort_key=1)
def analyze(
    table: Path | None = None,
    /,
    *,
    example: Literal["cars", "simulated"] | None = None,
    outcome: OneColumn = None,
    graph: Path | None = None,
    resamples: Count = 0,
    directed_information: Flag = False,
    knowing: Knowing = _KNOWING,
    reading: Reading = _READING,
    timing: Timing = _TIMING,
    running: Running = _RUNNING,
) -> Job:
    """Find the arrows in a table, and measure each in bits.

    Examples:
      causalgauge analyze --example cars -o report.html
      causalgauge analyze data.csv --drop id --knowledge tiers.toml
      causalgauge analyze data.csv --graph graph.dot --json
      causalgauge analyze sensors.csv --time date --group site --lags 3

    Parameters
    ----------
    table
        A delimited text file, a workbook, Parquet, Stata, SPSS or SAS; "-" is standard input.
    example
        Analyse a built-in table instead.
    outcome
        Rank what drives this column.
    graph
        Measure this graph's arrows instead of finding them.
    resamples
        Repeat the search on this many resampled tables, to show how stable each arrow is.
    directed_information
        For series, also give each pair's directed information.
    """
    options = {"graph": graph, "outcome": outcome, "resamples": resamples}
    options["directed_information"] = directed_information
    work = partial(
        tasks.analyze, table, example, knowing, reading, timing, **options, **running.long_work
    )
    return Job(work, running, (table, graph, knowing.knowledge), gives_graph=True)


app.command(effects.effect, sort_key=1.1)
app.command(effects.what_if, sort_key=1.2)
app.command(explain, sort_key=1.3)


@app.command(sort_key=2)
def discover(
    table: Path,
    /,
    *,
    outcome: OneColumn = None,
    method: Literal["auto", "pc"] = "auto",
    pairwise: str | None = None,
    resamples: Count = 0,
    knowing: Knowing = _KNOWING,
    reading: Reading = _READING,
    timing: Timing = _TIMING,
    running: Running = _RUNNING,
) -> Job:
    """Find the arrows in a table, without measuring them.

    Examples:
      causalgauge discover data.csv -o graph.dot
      causalgauge discover data.csv --method pc --pairwise kcdc
      causalgauge discover data.csv --resamples 50 -o graph.csv

    Parameters
    ----------
    table
        A delimited text file, a workbook, Parquet, Stata, SPSS or SAS; "-" is standard input.
    outcome
        Take this column as more likely an effect than a cause, and keep its weak links.
    method
        A search over causal orders, or PC followed by a pairwise method.
    pairwise
        With --method pc, the method that orients what PC leaves open: any of `direction`'s.
    resamples
        Repeat the search on this many resampled tables, to show how stable each arrow is.
    """
    options = {
        "outcome": outcome,
        "method": method,
        "pairwise": pairwise,
        "resamples": resamples,
    }
    work = partial(tasks.discover, table, knowing, reading, timing, **options, **running.long_work)
    return Job(work, running, (table, knowing.knowledge), gives_graph=True)


@app.command(sort_key=3)
def direction(
    table: Path,
    x: str,
    y: str,
    /,
    *,
    given: Columns = None,
    group: OneColumn = None,
    method: str = "auto",
    ignore_names: Flag = False,
    reading: Reading = _READING,
    running: Running = _RUNNING,
) -> Job:
    """Say which of two columns is the cause.

    Examples:
      causalgauge direction weather.csv altitude temperature -o fits.png
      causalgauge direction cars.csv weight mpg --given year origin
      causalgauge direction pair.txt x1 x2 --method kcdc --json

    Parameters
    ----------
    table
        A delimited text file, a workbook, Parquet, Stata, SPSS or SAS; "-" is standard input.
    x
        One column.
    y
        The other column.
    given
        Columns to hold fixed, such as known common causes.
    group
        The unit that each row is from, or "none". By default units are found as in `analyze`.
    method
        auto, kcdc, kcdc-vote, kcdc-classifier, anm, pnl, igci, lingam, reci or location-scale.
    ignore_names
        Give the columns' names no say.
    """
    options = {"method": method, "use_names": not ignore_names, "rng": running.seed}
    work = partial(tasks.direction, table, [x, y, *(given or ())], group, reading, **options)
    return Job(work, running, (table,))


@app.command(sort_key=4)
def strength(
    source: Annotated[Path, Parameter(name="MODEL|TABLE")],
    /,
    *,
    graph: Path | None = None,
    cut: Annotated[Words, Parameter(metavar="CAUSE EFFECT...")] = None,
    compare: Flag = False,
    method: Literal["auto", "gaussian", "counts", "knn"] = "auto",
    reading: Reading = _READING,
    timing: Timing = _TIMING,
    running: Running = _RUNNING,
) -> Job:
    """Measure the arrows of a model exactly, or of a given graph from a table.

    Examples:
      causalgauge strength alarm.bif -o report.html
      causalgauge strength asia.bif --cut smoke lung --compare
      causalgauge strength data.csv --graph graph.dot --cut a y b y

    Parameters
    ----------
    source
        A network (BIF, XMLBIF, Hugin, GeNIe or Gaussian JSON) or, with --graph, a table.
    graph
        The graph to fit to the table.
    cut
        Cut these arrows together, and give their joint strength.
    compare
        Show rival measures of influence beside causal strength.
    method
        How to fit the table.
    """
    model = partial(tasks.model_of, source, graph, method, reading, timing, **running.long_work)
    work = partial(tasks.strength, model, _pairs(cut or []), compare, **running.long_work)
    return Job(work, running, (source, graph), gives_graph=not cut)


@app.command(sort_key=5)
def check(
    table: Path,
    /,
    *,
    graph: Path,
    lags: Literal["auto", "0"] = "auto",
    reading: Reading = _READING,
    ordering: Ordering = _ORDERING,
    running: Running = _RUNNING,
) -> Job:
    """Test a graph against a table: which arrows are missing, and which carry nothing.

    Example:
      causalgauge check data.csv --graph graph.dot

    Parameters
    ----------
    table
        A delimited text file, a workbook, Parquet, Stata, SPSS or SAS; "-" is standard input.
    graph
        The graph to test.
    lags
        The tests need independent rows: "auto" refuses a series, and 0 goes ahead regardless.
    """
    work = partial(tasks.check, table, graph, reading, ordering, lags == "0", **running.long_work)
    return Job(work, running, (table, graph))


@app.command(sort_key=6)
def arrow_of_time(
    table: Path,
    /,
    *,
    method: str = "auto",
    reading: Reading = _READING,
    ordering: Ordering = _ORDERING,
    running: Running = _RUNNING,
) -> Job:
    """Say whether the rows of a series run forward or backward in time.

    Examples:
      causalgauge arrow-of-time gdp.csv --columns uk us
      causalgauge arrow-of-time recording.txt --method kcdc -o fits.png

    Parameters
    ----------
    table
        A delimited text file, a workbook, Parquet, Stata, SPSS or SAS; "-" is standard input.
    method
        auto or kcdc.
    """
    work = partial(tasks.arrow_of_time, table, reading, ordering, method, running.seed)
    return Job(work, running, (table,))


@app.command(sort_key=7)
def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print the script that completes commands and options in a shell.

    Example, for ~/.bashrc:
      eval "$(causalgauge completion bash)"

    Parameters
    ----------
    shell
        The shell to write for.
    """
    sys.stdout.write(app.generate_completion(shell=shell))


def _pairs(names: list[str]) -> list[tuple[str, str]]:
    if len(names) % 2:
        raise InputError(
            f"--cut takes pairs of names, CAUSE EFFECT, but was given {quoted(names)}."
        )
    return list(zip(names[::2], names[1::2], strict=True))


def _usage_message(error: CycloptsError) -> str:
    if isinstance(error.__cause__, InputError):
        return str(error.__cause__)
    fault = " ".join(str(error).split())
    if isinstance(error, UnusedCliTokensError):
        fault = f"Unexpected {quoted(error.unused_tokens or ())}. Quote a name that has spaces."
    return f"{fault} See `{' '.join(['causalgauge', *(error.command_chain or ()), '--help'])}`."
