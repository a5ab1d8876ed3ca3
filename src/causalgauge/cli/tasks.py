"""From each command's options to the library's calls. Nothing slow loads until one is run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import causalgauge as cg
from causalgauge.cli.options import Knowing, Ordering, Reading, Timing
from causalgauge.data.errors import InputError, quoted
from causalgauge.data.graph import Pair

_BYTES_WORTH_WORKERS = 150_000
_SERIAL_ROWS = (
    "The rows are a series but were taken as independent, so a shared trend can pass for a cause. "
    "`analyze` allows for that, and uses the order in time."
)


def analyze(
    path: Path | None,
    example: str | None,
    knowing: Knowing,
    reading: Reading,
    timing: Timing,
    **options: Any,
) -> Any:
    """Return the analysis of a table or of a built-in example."""
    options |= knowing.given()
    if path is not None and example is None:
        return cg.analyze(table_from(path, reading, timing), lags=timing.steps, **options)
    if example is None or path is not None:
        raise InputError("Give either a table or an example, as in `analyze --example cars`.")
    _refuse_for("an example", reading.given())
    from causalgauge.examples import analyze_example

    return analyze_example(example, lags=timing.steps, **timing.roles, **options)


def discover(path: Path, knowing: Knowing, reading: Reading, timing: Timing, **options: Any) -> Any:
    """Return a table's graph."""
    if options["pairwise"] and options["method"] != "pc":
        raise InputError("--pairwise orients what PC leaves open. Add --method pc.")
    return cg.discover(
        table_from(path, reading, timing), lags=timing.steps, **knowing.given(), **options
    )


def direction(
    path: Path, names: Sequence[str], group: str | None, reading: Reading, **options: Any
) -> Any:
    """Return the direction between the first two columns given the rest, with what was decided."""
    from causalgauge.read.table import as_table
    from causalgauge.series.structure import for_same_row_arrows

    if len(set(names)) < len(names):
        raise InputError(f"{quoted(names)} name a column twice. Give different columns.")
    whole = as_table(cg.read_table(path, group=group, **reading.given()), keep=names)
    read, whole = whole.notes, for_same_row_arrows(whole, "auto", "auto")
    first, second, *fixed = (whole[name] for name in names)
    units = None if whole.serial else whole.group
    result = cg.direction(first, second, given=fixed or None, group=units, **options)
    told = [_SERIAL_ROWS] if whole.serial else whole.notes[:1] if units else []
    return replace(result, notes=(*told, *read, *result.notes), source=whole.source)


def arrow_of_time(path: Path, reading: Reading, ordering: Ordering, method: str, seed: int) -> Any:
    """Return whether a table's rows run forward in time."""
    return cg.arrow_of_time(table_from(path, reading, ordering), method=method, rng=seed)


def check(
    path: Path, graph: Path, reading: Reading, ordering: Ordering, independent: bool, **work: Any
) -> Any:
    """Return the check of a graph against a table."""
    return cg.check_graph(
        table_from(path, reading, ordering), graph, lags=0 if independent else "auto", **work
    )


def model_of(
    path: Path, graph: Path | None, method: str, reading: Reading, timing: Timing, **work: Any
) -> Any:
    """Return the model in a file, or the model of a table under a graph."""
    from causalgauge.read.model import is_model_file

    if graph is not None:
        if is_model_file(path):
            raise InputError(f"{path}: is a model, which has its own graph. Leave out --graph.")
        _start_workers_for(path, work["n_jobs"])
        return _fitted(table_from(path, reading, timing), graph, method, timing, work)
    if path.is_file() and not is_model_file(path):
        raise InputError(f"{path}: is not a model. For a table, add --graph, or use `analyze`.")
    fitting = {**vars(timing), "method": method}
    chosen = {name: value for name, value in fitting.items() if value not in (None, "auto")}
    _refuse_for("a model", reading.given() | chosen)
    return cg.read_model(path)


def strength(load: Callable[[], Any], cut: Sequence[Pair], compare: bool, **work: Any) -> Any:
    """Return every arrow's strength or that of one cut, with the rival measures if asked."""
    from causalgauge.models.requests import cut_parents
    from causalgauge.queries.cuttable import cuts_of
    from causalgauge.report.cuts import ComparedStrengths, Cut

    source = load()
    model = cuts_of(source).model

    def compared(arrows: Sequence[Pair]) -> Any:
        return cg.compare_measures(source, arrows, rng=work["rng"])

    if cut:
        by_target = cut_parents(model.parents, cut)
        arrows = tuple((cause, target) for target, causes in by_target.items() for cause in causes)
        comparison = compared(arrows) if compare else None
        return Cut(arrows, cg.strength(model, arrows, **work), model, comparison)
    result = cg.strengths(model, **work)
    if not compare:
        return result
    comparisons = tuple(compared([(arrow.cause, arrow.effect)]) for arrow in result.arrows)
    notes = (*result.notes, *(note for comparison in comparisons for note in comparison.notes))
    result = replace(result, notes=tuple(dict.fromkeys(notes)))
    return ComparedStrengths(**vars(result), comparisons=comparisons)


def table_from(path: Path, reading: Reading, ordering: Ordering) -> Any:
    return cg.read_table(path, **ordering.roles, **reading.given())


def _start_workers_for(path: Path, n_jobs: int) -> None:
    """A large file will need workers, which can start while it is being read."""
    from causalgauge.parallel.workers import Workers

    if path.is_file() and path.stat().st_size > _BYTES_WORTH_WORKERS:
        Workers(n_jobs).start("causalgauge.analysis")


def _fitted(table: Any, path: Path, method: str, timing: Timing, work: dict[str, Any]) -> Any:
    from causalgauge.read.graph import as_graph, preloaded
    from causalgauge.read.table import as_table
    from causalgauge.series.structure import with_order_settled

    graph = preloaded(path)
    named = as_graph(graph, over_time=True).nodes
    table, in_time = with_order_settled(as_table(table, keep=named), timing.steps)
    if not in_time:
        return cg.fit(table, graph, method=method, lags=0, **work)
    if method != "auto":
        raise InputError(
            f"{table.source}: the rows are a series, and --method {method} is for independent "
            "rows. Leave it out, or add --lags 0."
        )
    return cg.fit_series(table, graph=graph, lags=timing.steps, **work)


def _refuse_for(what: str, given: dict[str, Any]) -> None:
    if given:
        raise InputError(f"--{next(iter(given))} is for a table's file, not {what}. Leave it out.")
