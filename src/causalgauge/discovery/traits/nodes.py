"""A table in which each trait is one node, in place of its readings."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.kinds import is_nominal
from causalgauge.data.knowledge import Knowledge
from causalgauge.data.table import Column, Reading, Table
from causalgauge.discovery.traits.batches import with_batch
from causalgauge.discovery.traits.factor import Factor, correlations, standard_scores
from causalgauge.discovery.traits.groups import LEAST_RELIABILITY, find_groups
from causalgauge.mechanisms.design import Design
from causalgauge.numerics.arrays import Floats, fixed_generator
from causalgauge.numerics.linear import residuals_on
from causalgauge.pairwise.adjustment import additive_fit
from causalgauge.parallel.workers import one_thread

# A trait is drawn given the columns that say most about it, up to this many.
_MOST_INPUTS = 10
# Whatever other columns explain, this share of what they leave is taken as the trait's own.
_LEAST_OWN = 0.25
_ERROR_NOTE = (
    "Arrows and strengths to and from a trait allow for its measurement error. Their intervals "
    "take the loadings as known, and so are a little narrow."
)


class Traits(NamedTuple):
    """The table with its trait nodes, the knowledge that covers them, and what each one is."""

    table: Table
    knowledge: Knowledge
    hidden: tuple[dict[str, Any], ...]


def with_traits(
    table: Table, knowledge: Knowledge, keep: Collection[str] = (), use_names: bool = True
) -> Traits:
    """Return the traits that the knowledge gives and those that the data show, with any batch.

    A column that the knowledge singles out, or that is among `keep`, joins no trait unless told to.
    """
    known = knowledge.matched_to((*table.names, *table.set_aside), table.source)
    traits = {name: tuple(items) for name, items in known.traits.items() if len(items) != 1}
    named = [known.exogenous, known.randomized, known.outcomes, *known.required, *known.forbidden]
    keep = set(keep).union(table.exogenous, *named, *known.targets.values(), *known.traits.values())
    with one_thread():
        table, batch = with_batch(table)
        for group in find_groups(table, keep, use_names):
            if len(items := _in_one_tier(group, known.tiers)) >= 3:
                traits[_name(items, table, traits)] = items
    if not (traits or batch):
        return Traits(table, knowledge, ())
    placed = set().union(*known.tiers)
    tiers = [
        [*tier, *(name for name in traits if name not in placed and set(traits[name]) <= set(tier))]
        for tier in known.tiers
    ]
    table, hidden = with_nodes(table, traits)
    roots = (*known.exogenous, *(entry["name"] for entry in batch))
    known = replace(known, tiers=tiers, traits=traits, exogenous=roots)
    return Traits(table, known, (*batch, *hidden))


def with_nodes(
    table: Table, traits: Mapping[str, Sequence[str]]
) -> tuple[Table, tuple[dict[str, Any], ...]]:
    """Return the table with a standardised column for each trait, and its readings set aside."""
    if not traits:
        return table, ()
    _check(table, traits)
    readings = {table[item].name: name for name, items in traits.items() for item in items}
    columns = {column.name: column for column in table.columns if column.name not in readings}
    errors, hidden = {}, []
    with one_thread():
        for name, items in traits.items():
            factor, score, errors[name] = _scored([table[item] for item in items])
            measures = map(_reading, (table[item] for item in items), factor.loadings)
            columns[name] = Column(name, "continuous", score, hidden=True, readings=tuple(measures))
            general = len(items) > max(len(table.columns) / 2, 5) and len(traits) == 1
            hidden.append(
                {
                    "name": name,
                    "kind": "factor" if general else "trait",
                    "columns": [table[item].name for item in items],
                    "loadings": factor.loadings.round(3).tolist(),
                    "reliability": round(factor.reliability, 3),
                }
            )
        for name in sorted(traits, key=lambda name: np.nanmean(errors[name])):
            others = [column for other, column in sorted(columns.items()) if other != name]
            drawn = _plausible_values(columns[name].values, errors[name], others)
            columns[name] = replace(columns[name], values=drawn)
    aside = table.set_aside | {item: f"a reading of '{name}'" for item, name in readings.items()}
    notes = (*table.notes, *map(_note, hidden), _ERROR_NOTE)
    table = replace(table, columns=tuple(columns.values()), set_aside=aside, notes=notes)
    return table, tuple(hidden)


def _check(table: Table, traits: Mapping[str, Sequence[str]]) -> None:
    uses = Counter(item for items in traits.values() for item in items)
    for name, items in traits.items():
        if name in table.names or name in table.set_aside:
            raise InputError(f"The trait '{name}' has a column's name. Give it another.")
        if not items:
            raise InputError(f"The trait '{name}' has no columns. List two or more.")
        for item in items:
            if uses[item] > 1:
                raise InputError(f"'{item}' is listed twice among the traits. List it once.")
            if is_nominal(table[item]):
                raise InputError(
                    f"'{item}' is a category without an order, so it is no reading of '{name}'. "
                    "Leave it out, or make it ordinal with --types."
                )


def _in_one_tier(items: tuple[str, ...], tiers: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """Return the most items that share a tier, or that have none."""
    tier = {item: next((own for own in tiers if item in own), None) for item in items}
    [(commonest, _)] = Counter(tier.values()).most_common(1)
    return tuple(item for item in items if tier[item] == commonest)


def _name(items: Sequence[str], table: Table, taken: Collection[str]) -> str:
    """Return trait_N for the columns N1 to N5, and otherwise a number."""
    [(stem, uses)] = Counter(re.split(r"[\d\W_]", item)[0] for item in items).most_common(1)
    own = stem and sum(name.startswith(stem) for name in table.names) <= 1.5 * uses
    own = own and uses == len(items)
    names = (f"trait_{number or stem}" for number in count(0 if own else 1))
    return next(n for n in names if n not in (*taken, *table.names, *table.set_aside))


def _scored(items: Sequence[Column]) -> tuple[Factor, Floats, Floats]:
    """Return the model, and each row's Bartlett score and its error variance, from its answers."""
    values = standard_scores(np.array([item.values for item in items]))
    values /= np.nanstd(values, axis=1)[:, None]
    factor = Factor.of(correlations(values))
    precision = factor.precisions @ np.isfinite(values)
    error = 1 / np.where(precision > 0, precision, np.nan)
    weights = factor.loadings / (1 - factor.loadings**2)
    return factor, weights @ np.nan_to_num(values) * error, error


def _reading(item: Column, loading: float) -> Reading:
    return Reading(item, float(np.nanmean(item.values)), float(np.nanstd(item.values)), loading)


def _plausible_values(score: Floats, error: Floats, others: Sequence[Column]) -> Floats:
    """Draw the trait given its score and the other columns (Mislevy 1991).

    A score's error weakens its links, and lets its neighbours seem linked past it. The draws relate
    to the other columns as the trait itself does.
    """
    rows = np.lexsort([*(column.values for column in others), score.round(9)])
    rows = rows[np.isfinite(score[rows])]
    drawn, score, error = np.full(len(score), np.nan), score[rows], error[rows]
    inputs = [_filled(column.take(rows)) for column in others]
    inputs = [column for column in inputs if np.ptp(column.values) > 0]
    if len(inputs) > (most := min(_MOST_INPUTS, len(rows) // 20)):
        design = Design([*inputs, Column("", "continuous", score)])
        chances = design.screen(len(inputs), [], range(len(inputs)))
        inputs = [inputs[k] for k in np.argsort(chances)[:most]]
    mean, design = additive_fit(score, inputs)
    # A row with few answers says little of how much the trait varies.
    spread, usual = (np.average(v, weights=(1 + error) ** -2) for v in ((score - mean) ** 2, error))
    own = max(spread - usual, _LEAST_OWN * spread)
    trust = own / (own + error)
    # Noise that is uncorrelated with the inputs adds no chance links.
    noise = fixed_generator().normal(size=len(rows))
    lines = design.features[[0, *(line for v in design.variables for line in v.lines[:1])]]
    noise = residuals_on(noise, lines)
    drawn[rows] = mean + trust * (score - mean) + np.sqrt(trust * error) * noise / noise.std()
    return drawn


def _filled(column: Column) -> Column:
    present = np.sort(column.values[~np.isnan(column.values)])
    middle = present[len(present) // 2] if len(present) else 0.0
    return replace(column, values=np.nan_to_num(column.values, nan=middle))


def _note(trait: Mapping[str, Any]) -> str:
    items = list(zip(trait["columns"], trait["loadings"], strict=True))
    note = (
        f"{quoted(trait['columns'])} are taken as readings of one hidden quantity, "
        f"'{trait['name']}' (reliability {trait['reliability']:.2f})."
    )
    if reverse := [item for item, loading in items if loading < 0]:
        note += f" It is higher where {quoted(reverse)} {'are' if reverse[1:] else 'is'} lower."
    if trait["reliability"] < LEAST_RELIABILITY:
        note += " They agree too little for its arrows to be trusted."
    return note
