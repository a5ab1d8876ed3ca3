"""The rows in question, read as the usual table was and put beneath it."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from causalgauge.data.errors import InputError, match_name
from causalgauge.data.table import Column, Table
from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.read.later import IN_MEMORY, is_plain, read_like, words_of
from causalgauge.read.table import origin_of, table_of
from causalgauge.read.tabular.categories import scale_order
from causalgauge.read.tabular.choices import Choices, among
from causalgauge.read.tabular.dates import parse_dates
from causalgauge.read.tabular.frequencies import expanded
from causalgauge.read.tabular.interpret import interpret, interpret_column
from causalgauge.read.tabular.notes import Notes
from causalgauge.read.tabular.sheet import Instants, Sheet, Words, filled, label

_ORDER = "(row number)"
# Fewer values than this do not show that a column is constant.
_FEWEST_CONSTANT = 10


def constants(table: Table, names: Iterable[str]) -> list[Column]:
    """Return those of these columns that were set aside as constant, each as a single row."""
    origin, found = origin_of(table), []
    for name in sorted(among(names, table.set_aside) & origin.sheet.columns.keys()):
        cells = origin.sheet.columns[name]
        if name in origin.choices.roles or isinstance(cells, Instants):
            continue
        words = isinstance(cells, Words) and not all(is_plain(label(e)) for e in cells.entries)
        if filled(cells).sum() < _FEWEST_CONSTANT or (words and getattr(cells, "nested", False)):
            continue
        kind = Choices({name: "category" if words else "continuous"})
        column = interpret_column(replace(origin.sheet, columns={name: cells}), kind)
        known = np.flatnonzero(~np.isnan(column.values))
        if len(known) and np.allclose(column.values[known], column.values[known[0]], 1e-12, 0):
            found.append(column.take(known[:1]))
    return found


def joined(table: Table, sheet: Sheet, read_from: Table) -> Table:
    """Return the table with the sheet's rows beneath it, read with the choices of another.

    What the sheet lacks is missing, and a new word is a new level.
    """
    origin, notes = origin_of(read_from), Notes()
    sheet = replace(sheet, missing=sheet.missing or origin.sheet.missing)
    if (counts := _counts(read_from)) in sheet.columns:
        sheet = expanded(sheet, replace(origin.choices, counts=counts))[0]
    clock = table.clock
    if clock and (times := _times(sheet, read_from)) is not None:
        clock = replace(clock, values=np.append(clock.values, times))
    columns = tuple(_extended(column, sheet, notes) for column in table.columns)
    groupings = tuple(_extended(column, sheet, notes) for column in table.groupings)
    told = (
        f"In {IN_MEMORY} in question: {note[0].lower()}{note[1:]}" for note in notes.sentences()
    )
    return Table(
        columns,
        table.source,
        (*table.notes, *told),
        table.set_aside,
        None if clock is table.clock else clock,
        groupings,
        serial=table.serial,
    )


def repeated(both: Table, usual: int) -> Bools | None:
    """Return where the rows after the first `usual` stand among those, if they all plainly do."""
    cells = pd.DataFrame({k: column.values for k, column in enumerate(both.columns)})
    cells = cells.loc[:, cells[usual:].notna().any()]
    if cells.empty:
        return None
    keys = pd.util.hash_pandas_object(cells, index=False).to_numpy()
    found = np.isin(keys[:usual], keys[usual:])
    # In a table of few values, rows are alike by chance.
    distinct = len(np.unique(keys[:usual])) >= 0.99 * usual
    return found if distinct and found.sum() == len(keys) - usual < usual else None


def split_by(table: Table, choice: str) -> tuple[Table, Sheet]:
    """Return the usual rows and those in question, for "COLUMN" of two values or "COLUMN=VALUE"."""
    sheet = origin_of(table).sheet
    stated = "=" in choice and not among([choice], sheet.columns)
    name, _, value = choice.rpartition("=") if stated else (choice, "", "")
    name = match_name(name, sheet.columns, where=sheet.source)
    words = words_of(name, sheet, Notes())
    labels = [label(entry) for entry in words.entries]
    if len(labels) < 2 or (len(labels) > 2 and not stated):
        raise InputError(
            f"{sheet.source}: --split needs a column of two values, and '{name}' has "
            f"{len(labels):,}. Name the value in question, as in --split '{name}=VALUE'."
        )
    value = match_name(value, labels, "value", f"column '{name}'") if stated else _later(words)
    asked = words.codes == labels.index(value)
    note = f"The rows in question are those in which '{name}' is '{value}'."
    if not stated:
        note += " To ask about the others, give --split COLUMN=VALUE."
    return _parted(table, filled(words) & ~asked, asked, note, without=name)


def split_after(table: Table, moment: str) -> tuple[Table, Sheet]:
    """Return the rows up to a time, and those after it."""
    origin = origin_of(table)
    if table.clock is None or (times := _times(origin.sheet, table)) is None:
        raise InputError(f"{table.source}: --after needs a column of times. Name it with --time.")
    name = table.clock.name
    last, doubt = parse_dates([moment], None) if table.clock.dated else (np.array([np.nan]), "")
    if np.isnan(last[0]) and is_plain(moment):
        last = np.array([float(moment)])
    if doubt or np.isnan(last[0]):
        like = "a date like 2024-12-31 18:00" if table.clock.dated else "a number"
        raise InputError(f"--after takes {like}, as '{name}' holds, not '{moment}'.")
    if (times > last).all() or not (times > last).any():
        raise InputError(
            f"{table.source}: '{name}' has no rows on one side of {moment}. Give a time within it."
        )
    note = (
        f"The rows in question are the {counted(int((times > last).sum()), 'row')} after {moment}."
    )
    return _parted(table, times <= last, times > last, note)


def _counts(table: Table) -> str | None:
    """Return the column that counted the rows, which a part of them may not show by itself."""
    origin = origin_of(table)
    return expanded(origin.sheet, origin.choices)[1] if table.counted else None


def _parted(
    table: Table, usual: Bools, asked: Bools, note: str, without: str = ""
) -> tuple[Table, Sheet]:
    origin = origin_of(table)
    columns, choices = dict(origin.sheet.columns), replace(origin.choices, counts=_counts(table))
    if (clock := table.clock) and (times := _times(origin.sheet, table)) is not None:
        # A part alone may not show which of day and month comes first, or that it is a clock.
        columns = {name: cells for name, cells in columns.items() if name not in table.clock_parts}
        columns[clock.name] = Instants(times) if clock.dated else times
        choices = replace(choices, time=None if clock.name == without else clock.name)
    elif (
        not (table.groupings or table.counted)
        and np.flatnonzero(usual).max(initial=0) > asked.argmax()
    ):
        # If the rows are a series, only the file's order says where these belong.
        columns[_ORDER], choices = np.arange(1.0, len(asked) + 1), replace(choices, time=_ORDER)
    columns.pop(without, None)
    choices = replace(choices, groups=tuple(name for name in choices.groups if name != without))
    sheet = replace(origin.sheet, columns=columns, notes=(*origin.sheet.notes, note))
    return table_of(sheet.take(np.flatnonzero(usual)), choices), sheet.take(np.flatnonzero(asked))


def _later(words: Words) -> str:
    """Return the later of two values or, if they have no order, the rarer."""
    labels = [label(entry) for entry in words.entries]
    if all(map(is_plain, labels)):
        return max(labels, key=float)
    if len({re.sub(r"\d+", "0", text) for text in labels}) == 1:
        return max(labels, key=lambda text: [*map(int, re.findall(r"\d+", text))])
    if order := scale_order(labels):
        return labels[order.index(max(order))]
    first = int(words.codes[words.codes >= 0][0])
    return labels[min((1 - first, first), key=lambda code: words.counts()[code])]


def _times(sheet: Sheet, table: Table) -> Floats | None:
    """Return the sheet's times on the table's clock, if it has them."""
    if (clock := table.clock) is None:
        return None
    names, stated = among(table.clock_parts, sheet.columns), origin_of(table).choices.types
    if clock.name not in names:
        return None
    cells = replace(sheet, columns={name: sheet.columns[name] for name in sorted(names)})
    types = {name: stated[name] for name in names if name in stated}
    if clock.dated and len(names) == 1:
        types.setdefault(clock.name, "date")
    found = interpret(cells, Choices(types, clock.name)).clock
    return found.values if found and found.dated == clock.dated else None


def _extended(column: Column, sheet: Sheet, notes: Notes) -> Column:
    column, values = read_like(column, sheet, notes)
    sides = None if column.censored is None else np.pad(column.censored, (0, len(values)))
    return replace(column, values=np.append(column.values, values), censored=sides)
