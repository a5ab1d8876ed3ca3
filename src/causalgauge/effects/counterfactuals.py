"""What given rows would have been."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from causalgauge.analysis import analyze
from causalgauge.data.errors import InputError, quoted
from causalgauge.data.rows import as_generator
from causalgauge.data.table import DAY, Table
from causalgauge.models.causal_model import CausalModel
from causalgauge.numerics.arrays import Seed
from causalgauge.queries.effects.question import shown, stored
from causalgauge.queries.effects.what_if import counterfactual_rows
from causalgauge.read.graph import as_graph, preloaded
from causalgauge.read.knowledge import as_knowledge
from causalgauge.read.table import as_table
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.results.what_if import WhatIf
from causalgauge.results.wording import value_text
from causalgauge.series.structure import with_order_settled

if TYPE_CHECKING:
    import pandas as pd

_CONVENTION = (
    "Each row keeps its own noise. An ordered column keeps its rank among like rows, and a "
    "category its level as often as the new chances allow. All rests on the graph and its fit."
)


def what_if(model: Any, rows: Any, values: Mapping[str, Any], *, rng: Seed = 0) -> "pd.DataFrame":
    """Return the rows as they would have been with some columns set to these values.

    Each row keeps its own noise, so only what follows from the change moves. An ordered column
    keeps its rank among like rows, and a category its level as often as the new chances allow;
    where that leaves a choice, `rng` makes it. A value may also be one for each row.
    """
    import pandas as pd

    if isinstance(rows, str | PathLike | Table):
        nodes = tuple(model_of(model).parents)
        rows = as_table(rows, keep=nodes).to_frame()
        rows = rows.reset_index([name for name in rows.index.names if name in nodes])
    elif isinstance(rows, pd.Series) or (
        isinstance(rows, Mapping) and all(map(pd.api.types.is_scalar, rows.values()))
    ):
        rows = [rows]
    try:
        frame = rows.to_pandas() if hasattr(rows, "to_pandas") else pd.DataFrame(rows)
    except (TypeError, ValueError) as error:
        raise InputError(f"rows must be a frame or a dict of columns ({error}).") from None
    links = model.arrows if isinstance(model, ArrowResult) else ()
    shared = {(a.cause, a.effect) for a in links if a.directed is False and a.maybe_confounded}
    return counterfactual_rows(model_of(model), frame, values, as_generator(rng), shared)


def what_if_table(
    table: Table, values: Mapping[str, Any], graph: Any, knowledge: Any, lags: Any, **work: Any
) -> WhatIf:
    """Return a table's own rows as they would have been, under a given graph or one found in it."""
    import pandas as pd

    graph = preloaded(graph)
    table = as_table(table, keep=[*values, *(as_graph(graph).nodes if graph else ())])
    labels = as_table(table, keep=tuple(table.set_aside)).to_frame().reset_index(drop=True)
    table, in_time = with_order_settled(table, lags)
    if in_time:
        raise InputError(
            f"{table.source}: the rows are a series, in which a change carries on. Use `effect` "
            "for the response step by step, or --lags 0 to take the rows as independent."
        )
    columns = {table[name].name: stored(table[name], value) for name, value in values.items()}
    # Every column stays a node of its own, since the rows have no cell for a trait.
    known = replace(as_knowledge(knowledge), traits={name: [name] for name in table.names})
    model = analyze(table, graph=graph, knowledge=known, lags=0, **work)
    notes = [_CONVENTION]
    if undecided := [f"{a} -> {b}" for a, b in model.graph.undirected]:
        notes.append(f"Undecided links were taken in their likelier order: {quoted(undecided)}.")
    for name, value in columns.items():
        if not np.nanmin(own := table[name].values) <= value <= np.nanmax(own):
            notes.append(f"Extrapolation: no row has '{name}' as far out as {value_text(value)}.")
    values = {name: shown(table[name], value) for name, value in columns.items()}
    before = table.to_frame()
    before = before.reset_index(drop=before.index.names == [None])
    for column in (column for column in table.columns if column.since is not None):
        seconds = np.round(column.values * DAY + (column.since or 0))
        before[column.name] = pd.to_datetime(seconds, unit="s").astype(str)
    if len(labels) == len(before):
        # Identifiers are no part of the model, but they say whose row each is.
        before = labels.drop(columns=before.columns, errors="ignore").join(before)
    after = what_if(model, before, values, rng=work["rng"])
    if lost := int((after.isna() & before.notna()).any(axis=1).sum()):
        notes.append(f"{lost:,} rows lack a cell that is needed, so what follows it is left empty.")
    texts = {name: value_text(value) for name, value in values.items()}
    return WhatIf(texts, before, after, (*notes, *model.notes), table.describe(), table.source)


def model_of(source: Any) -> CausalModel:
    model = source.model if isinstance(source, ArrowResult) else source
    if not isinstance(model, CausalModel):
        raise InputError(
            f"A {type(source).__name__} holds no model. Pass what fit() or analyze() returns; for "
            "an effect, a table with graph= will do too."
        )
    return model
