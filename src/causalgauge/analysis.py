"""The main job: from a table to its graph, and on to each arrow's strength."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from causalgauge.data.errors import InputError, check_choice, quoted
from causalgauge.data.knowledge import Knowledge
from causalgauge.data.rows import Clusters, as_generator
from causalgauge.data.source import Source
from causalgauge.data.table import Table
from causalgauge.discovery import check
from causalgauge.discovery import discover as independent
from causalgauge.discovery.problem import require_searchable
from causalgauge.discovery.unmeasured import Measured, withheld
from causalgauge.models.causal_model import CausalModel
from causalgauge.numerics.arrays import Seed
from causalgauge.pairwise.names import stage_of
from causalgauge.parallel.workers import Progress, Workers
from causalgauge.queries.fit import METHODS, fit_rows
from causalgauge.queries.measure_graph import measure_graph
from causalgauge.queries.sensitivity import with_sensitivity
from causalgauge.queries.strength import strengths
from causalgauge.read.graph import as_graph, preloaded
from causalgauge.read.knowledge import as_knowledge
from causalgauge.read.table import as_table
from causalgauge.read.tabular.choices import among
from causalgauge.results.arrow_results import Analysis, Discovery, Strengths
from causalgauge.results.wording import link_text
from causalgauge.series.lags.scope import check_lags
from causalgauge.series.structure import for_same_row_arrows, with_order_settled
from causalgauge.series.units.labels import FEWEST_UNITS

Noted = TypeVar("Noted", Discovery, Strengths)

# From this size, workers start during the search, and so are ready for the fits.
_CELLS_WORTH_WORKERS = 200_000


def analyze(
    data: Any,
    *,
    graph: Any = None,
    knowledge: Any = None,
    outcome: str | None = None,
    types: Mapping[str, Any] | None = None,
    lags: int | str = "auto",
    time: str | None = None,
    group: Any = None,
    counts: str | None = None,
    weights: str | None = None,
    condition: str | None = None,
    use_names: bool = True,
    resamples: int = 0,
    directed_information: bool = False,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> Analysis:
    """Return the causal graph of a table, with each arrow's strength in bits and 95% interval.

    The graph is discovered under `knowledge`, unless `graph` gives it. With `lags="auto"`, rows
    that depend on the rows before them are analysed as a series; 0 forces independent rows.
    `group` names the units of clustered rows, `counts` frequencies, `weights` survey weights, and
    `condition` the experiment that each row is from. `use_names=False` gives names no say.
    With an `outcome`, the result has its `drivers`.
    `resamples` is for independent rows, and `directed_information` for series.
    """
    work: dict[str, Any] = {"rng": rng, "n_jobs": n_jobs, "progress": progress}
    graph, known = preloaded(graph), as_knowledge(knowledge)
    named = () if graph is None else as_graph(graph, over_time=True).nodes
    named = named if outcome is None else (*named, outcome)
    reading = {"time": time, "group": group, "counts": counts, "weights": weights}
    table, in_time = _read(data, known, named, types, condition, lags, reading, graph is None)
    outcome = None if outcome is None else table[outcome].name
    workers = Workers(n_jobs, progress)
    if len(table) * len(table.columns) > _CELLS_WORTH_WORKERS:
        workers.start(__name__)
    if in_time:
        series = _series(table, lags, graph, known, directed_information, use_names, outcome, work)
        series = _unused(
            series, "a series", resamples=resamples, traits=known.traits, condition=condition
        )
        return _with_drivers(Analysis(**vars(series)), outcome)
    if graph is None:
        options: dict[str, Any] = {
            "condition": condition,
            "outcome": outcome,
            "use_names": use_names,
        }
        found = independent.discover(table, known, workers, resamples=resamples, rng=rng, **options)
    else:
        found = _supplied(table, graph, known, use_names, work)
        found = _unused(found, "a given graph", resamples=resamples)
    found = _unused(found, "independent rows", directed_information=directed_information)
    return _with_drivers(
        measure_graph(table, found, Source(table.source, graph, known), work), outcome
    )


def discover(
    data: Any,
    *,
    method: str = "auto",
    knowledge: Any = None,
    outcome: str | None = None,
    types: Mapping[str, Any] | None = None,
    pairwise: str | None = None,
    resamples: int = 0,
    lags: int | str = "auto",
    time: str | None = None,
    group: Any = None,
    counts: str | None = None,
    weights: str | None = None,
    condition: str | None = None,
    use_names: bool = True,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> Discovery:
    """Return the causal graph of a table, with why each edge points as it does.

    `method="auto"` searches over orders of the columns. `method="pc"` runs PC-stable and leaves the
    remaining edges to `pairwise`, a method of `direction`. With `resamples`, each edge says how
    often it came back in that many samples of the rows. Series are recognised as in `analyze`, and
    get the search over lags. An `outcome` is more likely an effect than a cause.
    """
    as_generator(rng)
    check_choice("method", method, independent.METHODS)
    known = as_knowledge(knowledge)
    reading = {"time": time, "group": group, "counts": counts, "weights": weights}
    named = () if outcome is None else (outcome,)
    table, in_time = _read(data, known, named, types, condition, lags, reading)
    outcome = None if outcome is None else table[outcome].name
    workers = Workers(n_jobs, progress)
    if not in_time:
        found = independent.discover(
            table,
            known,
            workers,
            method=method,
            pairwise=pairwise,
            resamples=resamples,
            condition=condition,
            outcome=outcome,
            use_names=use_names,
            rng=rng,
        )
        arrows = with_sensitivity(found.arrows, found.table or table, workers.threads)
        return replace(found, arrows=arrows, source=Source(table.source, known))
    from causalgauge.series.fit import Asked, discover_series

    asked = Asked(check_lags(lags), known, use_names=use_names, outcome=outcome)
    series = discover_series(table, asked, workers)
    return _unused(
        series, "a series", method=method != "auto", resamples=resamples, condition=condition
    )


def fit(
    data: Any,
    graph: Any,
    *,
    method: str = "auto",
    types: Mapping[str, Any] | None = None,
    lags: int | str = "auto",
    group: Any = None,
    counts: str | None = None,
    weights: str | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> CausalModel:
    """Return the `CausalModel` of a table under a causal graph, with every mechanism fitted.

    `method` is "auto" (a flexible mechanism for each target, chosen on held-out rows), "gaussian"
    (straight lines with normal noise), "counts" (frequency tables) or "knn" (the estimator of
    Janzing et al. 2013). The undecided edges of a `Discovery` are taken in their likelier order.
    Unless `lags` is 0, "auto" allows for rows that depend on the rows before them.
    """
    check_choice("method", method, METHODS)
    as_generator(rng)
    if lags != 0 and check_lags(lags):
        raise InputError("`fit` has no lagged arrows. Use fit_series, or lags='auto' or 0.")
    graph = preloaded(graph)
    table = as_table(
        data, types=types, group=group, counts=counts, weights=weights, keep=as_graph(graph).nodes
    )
    table = for_same_row_arrows(table, lags, method)
    table = replace(table, source=Source(table.source, graph))
    return fit_rows(table, graph, Workers(n_jobs, progress), method)


def check_graph(
    data: Any,
    graph: Any,
    *,
    types: Mapping[str, Any] | None = None,
    lags: int | str = "auto",
    group: Any = None,
    counts: str | None = None,
    weights: str | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> check.GraphCheck:
    """Say which arrows the data insist on beyond a graph, and which of its own carry nothing.

    The tests need independent rows, so a series is refused unless `lags` is 0.
    """
    supplied = as_graph(graph)
    table = as_table(
        data, types=types, group=group, counts=counts, weights=weights, keep=supplied.nodes
    )
    table, in_time = with_order_settled(table, lags)
    if in_time:
        raise InputError(
            f"{table.source}: the rows are a series, in which this check would find false arrows. "
            "Use `analyze --graph`, or --lags 0 to take the rows as independent."
        )
    found = check.check_graph(table, supplied, rng=rng, n_jobs=n_jobs, progress=progress)
    return replace(found, source=Source(table.source, graph))


def _read(
    data: Any,
    knowledge: Knowledge,
    named: Sequence[str],
    types: Mapping[str, Any] | None,
    condition: str | None,
    lags: int | str,
    reading: Mapping[str, Any],
    searched: bool = True,
) -> tuple[Table, bool]:
    """Return the table, in which the columns that the user spoke of are variables."""
    keep = (*named, *knowledge.randomized, *knowledge.exogenous, *knowledge.outcomes)
    if condition is not None:
        # Experiments are listed one after another, which is no series.
        types, lags = {**(types or {}), condition: "category"}, 0 if lags == "auto" else lags
    read = as_table(data, types=types, keep=keep, **reading)
    if searched:
        require_searchable(read)
    table, in_time = with_order_settled(read, lags)
    if in_time and lags == "auto" and read.serial is None and (group := table.group):
        # A grouping that the user named is none of these.
        labels = (c for c in (*read.columns, *read.labels) if c.name in (group.name, *group.parts))
        few = (c.name for c in labels if Clusters.of(c.values).units < FEWEST_UNITS)
        if arms := [name for name in few if _is_assigned(name, knowledge)]:
            # As series, the arms of an experiment would each lose their level, which is its result.
            return with_order_settled(as_table(read, keep=arms), 0)
    return table, in_time


def _is_assigned(name: str, knowledge: Knowledge) -> bool:
    stage = stage_of(name)
    return bool(among([name], knowledge.randomized) or (stage and stage.name == "assigned"))


def _noted(holder: Noted, note: str) -> Noted:
    return replace(holder, notes=(*holder.notes, note))


def _series(
    table: Table,
    lags: int | str,
    graph: Any,
    knowledge: Knowledge,
    directed: bool,
    use_names: bool,
    outcome: str | None,
    work: dict[str, Any],
) -> Strengths:
    from causalgauge.series.fit import Asked, measure_series

    seen = None if graph is None else Measured.of(table, as_graph(graph, over_time=True))
    asked = Asked(check_lags(lags), knowledge, seen and seen.graph, use_names, outcome)
    workers = Workers(work["n_jobs"], work["progress"])
    model = measure_series(as_table(table, keep=asked.named), asked, workers, directed, work["rng"])
    result = replace(strengths(model, **work), knowledge=knowledge)
    return seen.restored(withheld(result, seen.unidentified)) if seen else result


def _with_drivers(result: Analysis, outcome: str | None) -> Analysis:
    if outcome is None:
        return result
    if outcome not in result.nodes:
        raise InputError(
            f"Time or the recording fixes the outcome '{outcome}' exactly, so as a series it has "
            "no drivers. Name another, or take the rows as independent with --lags 0."
        )
    import pandas as pd

    from causalgauge.queries.effects.drivers import drivers
    from causalgauge.series.effects.lagged import series_effects

    found = drivers(result, outcome, series_effects(result.lagged or ()))
    return replace(result, outcome=outcome, drivers=pd.DataFrame(found))


def _unused(result: Noted, case: str, **options: object) -> Noted:
    """Return the result with a note on the options that were set but do not apply."""
    if not (asked := [name for name, value in options.items() if value]):
        return result
    return _noted(result, f"Not used for {case}: {quoted(asked)}.")


def _supplied(
    table: Table, graph: Any, knowledge: Knowledge, use_names: bool, work: dict[str, Any]
) -> Discovery:
    """Return the user's graph with its lines oriented, and what the data hold against it."""
    if isinstance(graph, Discovery) and graph.lagged is None and knowledge == Knowledge():
        return replace(graph, table=None, notes=(*table.notes, *graph.notes))
    given = as_graph(graph).with_traits(knowledge.traits)
    seen = Measured.of(table, given)
    linked = seen.graph.nodes
    workers = Workers(work["n_jobs"], work["progress"])
    found = seen.restored(independent.orient(seen.table, seen.graph, knowledge, workers, use_names))
    lacking = [a for a in check.check_graph(table, given, **work).missing if a.effect in linked]
    if not lacking:
        return found
    note = (
        f"The data insist on links that the graph lacks: "
        f"{quoted(f'{a.cause} {link_text(a)} {a.effect}' for a in lacking)}. Strengths into their "
        "effects hold only if the graph is right."
    )
    return _noted(found, note)
