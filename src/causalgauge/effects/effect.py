"""How much one column changes another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from causalgauge.data.errors import InputError, check_choice
from causalgauge.data.rows import Clusters, as_generator
from causalgauge.data.source import Source
from causalgauge.data.table import TIME_ROLE, Column, Table
from causalgauge.discovery.traits.nodes import with_nodes
from causalgauge.effects.among_rows import effect_among_rows
from causalgauge.effects.counterfactuals import model_of
from causalgauge.effects.in_time import effect_in_time, lagged_model_effect
from causalgauge.effects.request import Request
from causalgauge.mechanisms.features.levels import is_set_by
from causalgauge.models.causal_model import CausalModel
from causalgauge.models.fitted import FittedModel
from causalgauge.models.requests import listed
from causalgauge.numerics.arrays import Seed
from causalgauge.parallel.workers import Progress, Workers, one_thread
from causalgauge.queries.effects.exact import ModelStudy, graph_of, node_named
from causalgauge.queries.effects.groupings import varies_within
from causalgauge.queries.effects.question import Question
from causalgauge.queries.strength import strengths
from causalgauge.read.graph import as_graph, preloaded
from causalgauge.read.knowledge import as_knowledge
from causalgauge.read.table import as_table
from causalgauge.read.tabular.choices import among
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.results.effect import Effect
from causalgauge.series.clock.ordering import with_levels_as_recordings
from causalgauge.series.clock.timing import with_clock_as_column
from causalgauge.series.fitted import FittedSeries
from causalgauge.series.structure import with_order_settled


def effect(
    data: Any,
    cause: str,
    outcome: str,
    *,
    values: Sequence[Any] | None = None,
    graph: Any = None,
    knowledge: Any = None,
    adjust: Sequence[str] | str | None = None,
    population: str = "all",
    by: str | None = None,
    instrument: Sequence[str] | str | None = None,
    paths: bool = False,
    types: Mapping[str, Any] | None = None,
    lags: int | str = "auto",
    time: str | None = None,
    group: str | Sequence[str] | None = None,
    counts: str | None = None,
    weights: str | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> Effect:
    """Return the total effect of setting `cause` to the second of `values` in place of the first.

    `data` is a table, a model, or what `analyze` returned. The effect is identified by `adjust`,
    by an `instrument`, by `knowledge` that the cause was randomized, by `graph`, or else by a
    graph found in the data. `population="treated"` averages over the rows that have the second
    value, `by` adds subgroups, and `paths` splits the effect among the graph's paths.
    """
    check_choice("population", population, ("all", "treated"))
    treated, seed = population == "treated", int(as_generator(rng).integers(2**31))
    graph, model = preloaded(graph), None
    adjust = None if adjust is None else listed(adjust)
    instrument = () if instrument is None else listed(instrument)
    if isinstance(data, ArrowResult | CausalModel):
        model, own = model_of(data), data if isinstance(data, ArrowResult) else graph_of(data)
        if getattr(model, "table", None) is None:
            _refuse(graph=graph, knowledge=knowledge, adjust=adjust, instrument=instrument or None)
            if model.reach:
                _refuse(by=by, population=treated or None, paths=paths or None)
                return lagged_model_effect(model, cause, outcome, values)
            cause, outcome = node_named(model, cause), node_named(model, outcome)
            by = None if by is None else node_named(model, by)
            study = ModelStudy(model, cause, outcome, values, treated, by, seed)
            return replace(study.effect(paths), source=Source(model.source))
        knowledge = getattr(data, "knowledge", None) if knowledge is None else knowledge
        _refuse(types=types, time=time, group=group, counts=counts, weights=weights)
        table, source = model.table, Source(model.source, graph, knowledge)  # type: ignore[attr-defined]
        in_time = isinstance(model, FittedSeries)
        own = strengths(model) if in_time and own is not data else own
        model, graph = (model, own) if graph is None else (None, graph)
    else:
        named = (cause, outcome, by, *(adjust or ()), *instrument)
        nodes = () if graph is None else as_graph(graph, over_time=True).nodes
        keep = [str(name) for name in (*named, *nodes) if name is not None]
        roles: dict[str, Any] = {"time": time, "group": group, "counts": counts, "weights": weights}
        read = as_table(data, types=types, keep=keep, **roles)
        table, in_time = with_order_settled(read, lags)
        if in_time and lags == "auto" and _is_of_recordings(table, cause):
            # Such a cause has no steps to follow, so whole recordings are compared.
            whole = table if among([cause], table.names) else read
            table, in_time = with_order_settled(replace(whole, serial=None, notes=read.notes), 0)
        source = Source(table.source, graph, knowledge)
        hidden = getattr(graph, "hidden", ())
        traits = {h["name"]: h["columns"] for h in hidden if h["kind"] == "trait"}
        traits |= as_knowledge(knowledge).traits
        asked = (name for name in map(str, named) if name in traits and name not in table.names)
        table = with_nodes(table, {name: traits[name] for name in asked})[0]
        if lags == "auto" and not in_time:
            table = with_levels_as_recordings(table, table[cause].name)
    if table.clock and not in_time and among(adjust or (), table.clock_parts):
        table = with_clock_as_column(table, table.clock)
    request = Request(
        table,
        Question.of(table[cause], table[outcome], values, treated),
        graph,
        as_knowledge(knowledge).matched_to((*table.names, *table.set_aside), table.source),
        None if adjust is None else _columns(table, _beyond_design(table, adjust, cause, in_time)),
        _columns(table, instrument),
        None if by is None else table[by].name,
        model if isinstance(model, FittedModel) else None,
        seed,
        Workers(n_jobs, progress),
    )
    with one_thread():
        result = effect_in_time(request, in_time, lags) or effect_among_rows(request, paths)
    notes = tuple(dict.fromkeys((*result.notes, *table.notes)))
    return replace(result, notes=notes, columns=table.describe(), source=source)


def _is_of_recordings(table: Table, cause: str) -> bool:
    """Return whether a cause is the same throughout each recording, as a trial's arm is."""
    return table.group is not None and _is_set_by(table.group, table, cause)


def _is_set_by(group: Column, table: Table, cause: str) -> bool:
    return bool(among([cause], [group.name])) or is_set_by(table[cause].values, group.values)


def _beyond_design(table: Table, names: Sequence[str], cause: str, in_time: bool) -> list[str]:
    """Return the names but those of a time or a unit that the estimate allows for already."""
    groupings = table.groupings[: 1 if in_time else None]
    others = (g for g in groupings if not _is_set_by(g, table, cause))
    held = [g.name for g in others if in_time or varies_within(table[cause], Clusters.of(g.values))]
    timed = in_time or any(table[name].parts for name in table.exogenous)
    timed |= any(table.set_aside.get(name) == TIME_ROLE for name in held)
    held += [name for name, why in table.set_aside.items() if timed and why == TIME_ROLE]
    return [name for name in names if not among([name], held)]


def _columns(table: Table, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(table[name].name for name in names))


def _refuse(**options: Any) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise InputError(f"{given[0]}= is for a table, and this model settles it. Leave it out.")
