"""Counterfactual rows: each row's own noise is recovered and sent through the changed model."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.graph import Pair
from causalgauge.data.table import Reading
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.models.causal_model import CausalModel
from causalgauge.models.equations import Values
from causalgauge.models.fitted import FittedModel, states_of
from causalgauge.models.replay import noise_within
from causalgauge.models.requests import by_node, decoded, labels_of
from causalgauge.numerics.arrays import Floats
from causalgauge.queries.exact.state_order import state_order
from causalgauge.read.later import asked_sheet, read_like
from causalgauge.read.tabular.notes import Notes

if TYPE_CHECKING:
    import pandas as pd


def counterfactual_rows(
    model: CausalModel,
    rows: "pd.DataFrame",
    values: Mapping[str, Any],
    rng: np.random.Generator,
    inert: Collection[Pair] = (),
) -> "pd.DataFrame":
    """Return the rows as they would have been with some nodes at these values (Pearl 2009, 7.1).

    The `inert` arrows stand for a shared cause, and carry no change.
    """
    import pandas as pd

    if model.reach:
        raise InputError(
            "what_if takes independent rows, and this model has lags. Use effect for the response "
            "to a change, step by step."
        )
    if not (forced := by_node(values, model.parents, "values")):
        raise InputError("Name a column and its value, as in {'x': 3}.")
    size, moved = len(rows), dict.fromkeys(forced)
    for node in model.order:
        if any(p in moved and (p, node) not in inert for p in model.parents.get(node, ())):
            moved[node] = None
    labels = labels_of(rows.columns, model.parents)
    # A new level is no obstacle in a column that nothing reads.
    wanted = {*moved, *(parent for node in moved.keys() - forced for parent in model.parents[node])}
    if isinstance(model, FittedModel) and model.batches & wanted:
        wanted = set(model.parents)
    old = model.encoded_rows(rows, [node for node in model.parents if node in wanted])
    after = [node for node in moved if node in old and node not in forced]
    for cause, effect in model.unidentified:
        if cause in moved and effect in after:
            raise InputError(
                f"What {cause} -> {effect} does to a row is not identified, as the graph gives it "
                "a hidden cause. Use effect, which may still find the mean."
            )
    needed = dict.fromkeys(parent for node in after for parent in model.parents[node])
    if lacking := [node for node in needed if node not in old]:
        raise InputError(
            f"The rows lack {quoted(lacking)}, without which their noise is unknown. Add it."
        )
    new = old | {node: _forced(model, node, value, size) for node, value in forced.items()}
    for node in after:
        reads = [parent.name for parent in model.equations[node].parents]
        live = {p: new[p] for p in reads if p in moved and (p, node) not in inert}
        changed = np.any([np.zeros(size), *(live[p] != old[p] for p in live)], axis=0)
        cells = [old[node], *(old[p] for p in reads), *live.values()]
        known = changed & np.all([pd.notna(column) for column in cells], axis=0)
        new[node] = np.where(changed, np.nan, old[node])
        if known.any():
            was, now = ([row[p][known] for p in reads] for row in (old, old | live))
            new[node][known] = _transported(model, node, old[node][known], was, now, rng)
    result = rows.copy()
    for node in (*forced, *after):
        # A column that nothing moved stays as the user wrote it.
        if node not in old or not pd.Series(new[node]).equals(pd.Series(old[node])):
            result[labels.get(node, node)] = model.decoded(node, new[node])
    for trait in (node for node in (*forced, *after) if node in old):
        for reading in model.table[trait].readings if isinstance(model, FittedModel) else ():
            _move(result, reading, new[trait] - old[trait], rng)
    return result


def _move(rows: "pd.DataFrame", reading: Reading, change: Floats, rng: np.random.Generator) -> None:
    """Move a trait's reading with it. On a scale, the mean move is kept by rounding at random."""
    column = reading.column
    if (label := labels_of(rows.columns, [column.name]).get(column.name)) is None:
        return
    values = read_like(column, asked_sheet(rows[[label]].reset_index(drop=True)), Notes())[1]
    values = values + reading.loading * reading.deviation * change
    if column.kind != "continuous":
        ends = np.nanmin(column.values), np.nanmax(column.values)
        values = np.floor(values + rng.random(len(values))).clip(*ends)
    rows[label] = decoded(values, states_of([column]).get(column.name))


def _forced(model: CausalModel, node: str, value: Any, size: int) -> Values:
    """Return one value, or one for each row, as the node's equation holds them."""
    if not np.ndim(value):
        return np.full(size, model.encoded(node, value))
    if len(value) != size:
        raise InputError(
            f"'{node}' is given {len(value):,} values for {size:,} rows. Give one each."
        )
    import pandas as pd

    return model.encoded_rows(pd.DataFrame({node: list(value)}), [node])[node]


def _transported(
    model: CausalModel,
    node: str,
    y: Values,
    old: Sequence[Values],
    new: Sequence[Values],
    rng: np.random.Generator,
) -> Values:
    """Return the values that have the same noise under the `new` inputs as `y` under the `old`."""
    equation: Any = model.equations[node]
    if hasattr(equation, "counterfactual"):
        return equation.counterfactual(y, old, new)
    if (states := model.states.get(node)) is None:
        noise = noise_within(equation.noise(y, old), rng.random(len(y)))
        # The difference keeps a row's own value where its noise is too far out to invert.
        moved = y + (equation.value(noise, new) - equation.value(noise, old))
        if not isinstance(equation, Mechanism):
            return moved
        # A row that lay past the data may stay as far out.
        (low, high), (least, most) = equation.limits(new, len(y)), equation.limits(old, len(y))
        return moved.clip(low + np.minimum(y - least, 0), high + np.maximum(y - most, 0))
    codes = np.arange(len(states))
    was, now = (np.exp([equation.log_density(0.0 * y + k, x) for k in codes]) for x in (old, new))
    fitted = isinstance(equation, Mechanism)
    order = (codes if equation.kind != "category" else None) if fitted else state_order(states)
    own, draws = (y.astype(np.intp), np.arange(len(y))), rng.random((2, len(y)))
    if order is not None:
        rank = was[order].cumsum(axis=0)[order.argsort()][own] - draws[0] * was[own]
        return order[_picked(now[order], rank)]
    # The maximal coupling: as few rows change their level as the new chances allow.
    gained = np.maximum(now - was, 0)
    stays = (draws[0] * was[own] <= now[own]) | ~gained.any(axis=0)
    return np.where(stays, y, _picked(gained, draws[1] * gained.sum(axis=0)))


def _picked(chances: Floats, level: Floats) -> Values:
    return (chances.cumsum(axis=0)[:-1] < level).sum(axis=0)
