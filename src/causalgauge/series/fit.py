"""From a table of series to a model whose arrows can be cut."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.graph import Graph
from causalgauge.data.knowledge import Knowledge
from causalgauge.data.rows import Timeline, as_generator
from causalgauge.data.source import Source
from causalgauge.data.table import Table
from causalgauge.data.text import counted
from causalgauge.discovery.computed import Computed
from causalgauge.mechanisms.full.solver import MOST_ROWS
from causalgauge.numerics.arrays import Seed
from causalgauge.parallel.workers import Progress, Workers, one_thread
from causalgauge.read.graph import as_graph
from causalgauge.read.knowledge import as_knowledge
from causalgauge.read.table import as_table
from causalgauge.results.arrow import Arrow
from causalgauge.results.arrow_results import Discovery
from causalgauge.series.clock.ordering import in_time_order
from causalgauge.series.evidence import Evidence, in_order_of_lag
from causalgauge.series.fitted import FittedSeries
from causalgauge.series.lags.equation import on_rows
from causalgauge.series.lags.links import Problem
from causalgauge.series.lags.scope import (
    Scope,
    centring_bias,
    check_lags,
    default_lags,
    require_length,
)
from causalgauge.series.lags.screening import Features
from causalgauge.series.lags.structure import find_structure
from causalgauge.series.stationarity.deterministic import without_deterministic
from causalgauge.series.stationarity.preparation import prepare
from causalgauge.series.stationarity.wild import without_wild
from causalgauge.series.structure import with_order_settled

# The lags are searched for on at most this many rows, and on fewer where there are many series.
_MOST_SEARCHED, _FEWEST_SEARCHED, _SEARCHED_CELLS = 20_000, 2_000, 400_000
# Where a correlation this strong could be missed, the notes say so.
_WORTH_A_WARNING = 0.25


@dataclass(frozen=True)
class Asked:
    """The longest lag if one was chosen, the knowledge and graph as given, and any outcome."""

    lags: int | None
    knowledge: Any = None
    graph: Any = None
    use_names: bool = True
    outcome: str | None = None

    @cached_property
    def known(self) -> Knowledge:
        """The knowledge, read."""
        return as_knowledge(self.knowledge)

    @cached_property
    def summary(self) -> Graph | None:
        """The graph, read."""
        return None if self.graph is None else as_graph(self.graph, over_time=True)

    @property
    def named(self) -> tuple[str, ...]:
        """The columns that must be variables."""
        required = (name for pair in self.known.required for name in pair)
        return (*(self.summary.nodes if self.summary else ()), *required)


def fit_series(
    data: Any,
    *,
    lags: int | str = "auto",
    time: str | None = None,
    group: str | None = None,
    knowledge: Any = None,
    graph: Any = None,
    types: Mapping[str, Any] | None = None,
    directed_information: bool = False,
    use_names: bool = True,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> FittedSeries:
    """Find which series act on which, at what lags, and measure every link.

    `lags` is the longest lag to search. `time` names the column that orders the rows, and `group`
    the one that tells recordings apart. `knowledge` and `graph` speak of whole series: a supplied
    graph, which may have feedback, fixes the pairs, and only their lags are searched for.
    Pass the model to `strengths` for one row per ordered pair and, in `by_lag`, one per lag.
    """
    workers = Workers(n_jobs, progress)
    asked = Asked(check_lags(lags), knowledge, graph, use_names)
    table = as_table(data, keep=asked.named, types=types, time=time, group=group)
    return measure_series(table, asked, workers, directed_information, rng)


def measure_series(
    table: Table, asked: Asked, workers: Workers, directed_information: bool, rng: Seed
) -> FittedSeries:
    """Return the model of a table's series, with every link measured."""
    with one_thread():
        table = with_order_settled(table, asked.lags or 1)[0]
        used, evidence = _find_links(table, asked, workers)
        seed = int(as_generator(rng).integers(2**63))
        return FittedSeries(table, used, evidence, directed_information, seed, workers)


def discover_series(table: Table, asked: Asked, workers: Workers) -> Discovery:
    """Return which series act on which and at what lags, without measuring them."""
    with one_thread():
        used, evidence = _find_links(table, asked, workers)
    names, pairs, lagged = used.names, [], []
    for effect, name in enumerate(names):
        for cause, links in evidence.lags_by_cause(effect).items():
            for link in links:
                lagged.append(
                    Arrow(names[cause], name, link.lag, **evidence.direction(effect, (link,)))
                )
            if cause != effect:
                pairs.append(Arrow(names[cause], name, **evidence.direction(effect, links)))
    found = Discovery(
        tuple(sorted(pairs, key=lambda row: (row.cause, row.effect))),
        used.describe(),
        used.notes,
        in_order_of_lag(lagged),
        used.source,
        hidden=evidence.hidden(names),
        knowledge=asked.known,
        tests=evidence.searched.scope.tests,
    )
    return evidence.with_formulas(found)


def _find_links(table: Table, asked: Asked, workers: Workers) -> tuple[Table, Evidence]:
    """Return the series that were used, with all notes so far, and their lagged graph."""
    lags, knowledge, graph, use_names = asked.lags, asked.known, asked.summary, asked.use_names
    unused = [] if table.weights is None else ["The weights are not used for a series."]
    table, timeline = _shortened(*in_time_order(table))
    require_length(timeline, lags or 1, table.source)
    table = without_wild(without_deterministic(table, timeline, asked.named))
    if len(table.columns) < 2:
        raise InputError(
            f"Fewer than two series in {table.source} change in a way that time alone does not "
            f"fix. Set aside: {quoted(table.set_aside)}. Add series, or use --lags 0."
        )
    spelling = (*table.names, *table.set_aside)
    knowledge = knowledge.matched_to(spelling, table.source)
    graph = graph and graph.matched_to(spelling, table.source)
    formulas = list[Arrow]()
    if graph is None:
        table, knowledge, formulas = _without_formulas(table, timeline, knowledge, asked)
    longest = lags or default_lags(timeline, len(table.columns))
    scope = replace(Scope.of(table, longest, knowledge, graph), use_names=use_names)
    equations, adjustments = prepare(table.columns, timeline, workers)
    if any(equation.centred for equation in equations):
        scope = replace(scope, bias=centring_bias(timeline))
    whole = searched = Problem(
        equations, scope, Features(len(table)), {c.name: c for c in table.columns}
    )
    most = int(np.clip(_SEARCHED_CELLS // len(equations), _FEWEST_SEARCHED, _MOST_SEARCHED))
    if len(table) > most:
        rows = timeline.sample(most)
        recorded = {column.name: column.take(rows) for column in table.columns}
        searched = Problem(on_rows(equations, rows), scope, Features(len(rows)), recorded)
    evidence = Evidence(find_structure(searched, workers), searched, whole, formulas)
    wanted = (*knowledge.required, *(graph.arrows + graph.undirected if graph else ()))
    notes = (
        *table.notes,
        *unused,
        *adjustments,
        *_search_notes(evidence, lags is not None),
        *_conflict_notes(table, evidence, wanted),
    )
    source = Source(table.source, asked.graph, asked.knowledge)
    return replace(table, notes=notes, source=source), evidence


def _without_formulas(
    table: Table, timeline: Timeline, knowledge: Knowledge, asked: Asked
) -> tuple[Table, Knowledge, list[Arrow]]:
    """Return the series to search, knowledge that no result causes its inputs, and their arrows."""
    keep = [] if asked.outcome is None else [asked.outcome]
    computed = Computed.of(table, knowledge, keep, asked.use_names, timeline)
    backward = {(f.result, name) for f in computed.formulas if f.sure for name in f.inputs}
    forbidden = (*knowledge.forbidden, *sorted(backward - set(knowledge.required)))
    table = replace(computed.searched, notes=(*table.notes, *computed.notes))
    return table, replace(knowledge, forbidden=forbidden), computed.by_lag()


def _shortened(table: Table, timeline: Timeline) -> tuple[Table, Timeline]:
    """Return the table with its columns in order of name, on no more rows than are measured."""
    rows, notes = timeline.sample(MOST_ROWS), table.notes
    if len(rows) < len(table):
        notes += (f"Used {len(rows):,} of the {len(table):,} steps, in evenly spread stretches.",)
    columns = tuple(sorted(table.columns, key=lambda column: column.name))
    return replace(table, columns=columns, notes=notes).take(rows), timeline.take(rows)


def _search_notes(evidence: Evidence, asked: bool) -> Iterator[str]:
    scope, structure = evidence.structure.scope, evidence.structure
    rows, steps = (len(p.equations[0].timeline) for p in (evidence.searched, evidence.whole))
    sample = f", on {rows:,} of the {steps:,} steps" if rows < steps else ""
    yield (
        f"Links were sought at lags up to {scope.lags}{', as asked,' if asked else ''} and within "
        f"one step{sample}. They assume no hidden common cause but those named, and intervals "
        "take them as given."
    )
    weakest = math.sqrt(1 - math.exp(-2 * scope.cost(1, rows) / rows))
    reach = (
        f"With {counted(rows, 'step')}, a link weaker than a correlation of about {weakest:.2f} is "
        "usually missed."
    )
    sources = (set(evidence.lags_by_cause(t)) - {t} for t in range(len(structure.families)))
    if not any(sources):
        yield f"No series depends on another by more than chance allows. {reach}"
    elif weakest > _WORTH_A_WARNING:
        yield reach
    equations = evidence.searched.equations
    # A series that all recordings share is whole only where it is a source.
    series = (equations[k - 1].sources[k].values for k in range(len(equations)))
    known = [np.isfinite(equations[0].timeline.changes(values)).mean() for values in series]
    if sparse := [
        e.response.name for e, share in zip(equations, known, strict=True) if share < 0.3
    ]:
        yield f"Few consecutive steps of {quoted(sparse)} have values; links there may be missed."
    if any(family.shocked for family in structure.families):
        yield (
            "Some series share only their surprises within a step. A hidden common cause would do "
            "that, and so would an effect faster than the sampling."
        )


def _conflict_notes(
    table: Table, evidence: Evidence, wanted: tuple[tuple[str, str], ...]
) -> Iterator[str]:
    names, structure = table.names, evidence.structure
    overruled = [(a, b) for b, found in enumerate(structure.forecasts) for a in found.overruled]
    for series in structure.driven:
        yield (
            f"{quoted(names[k] for k in series)} look like noisy readings of one hidden series, "
            "so one that moves first need not cause another."
        )
    stories = {
        "Asked for, but left out because a column was set aside": [
            pair for pair in wanted if not set(pair) <= set(names)
        ],
        "Kept as you specified, but the data show no clear link": [
            (names[a], names[b]) for a, b in structure.forced
        ],
        "Left out as you specified, though the data show a link": [
            (names[a], names[b]) for a, b in overruled
        ],
    }
    for story, pairs in stories.items():
        if pairs:
            yield f"{story}: {quoted(f'{a} -> {b}' for a, b in pairs)}."
