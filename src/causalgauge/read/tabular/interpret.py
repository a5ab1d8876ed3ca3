"""A Sheet of raw cells to a Table: each column typed, given a role or set aside."""

import numpy as np

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.table import Clock, Column, Table
from causalgauge.read.tabular.categories import pooled
from causalgauge.read.tabular.choices import DATE_TYPES, Choices
from causalgauge.read.tabular.clock import Order, find_order
from causalgauge.read.tabular.contents import Unusable, read_contents
from causalgauge.read.tabular.identifiers import find_identifiers
from causalgauge.read.tabular.kinds import typed
from causalgauge.read.tabular.missing import find_codes
from causalgauge.read.tabular.notes import Notes, counted
from causalgauge.read.tabular.redundancy import find_redundant
from causalgauge.read.tabular.sheet import Cells, Instants, Sheet, filled, label
from causalgauge.read.tabular.timelines import as_dates

_LEAST_VALUES = 5
_LARGEST = 1e150  # Its square is still a float.

_CODES = (
    "Codes far from the other values were read as missing in {}. To keep them, give --missing ''."
)
_INFERRED = "Types were inferred for {}. To change one, give --types."
_INCOMPLETE = "Values are missing in {}. Each test or fit uses the rows complete for its columns."
_SET_ASIDE = "Set aside: {}."
_TOTALS = (
    "Whatever {} causes appears as caused by its parts. To study a total itself, --drop a part."
)
_KEPT = "Kept as asked, though no data can tell its effects from those of its sources: {}."


def interpret(sheet: Sheet, choices: Choices) -> Table:
    """Return the table that a sheet holds."""
    notes = Notes()
    contents, aside = _read_columns(sheet, choices, notes)
    order = find_order(contents, choices, sheet.source)
    roles = _roles(order)
    group = (
        None
        if order.group is None
        else typed(order.group, contents[order.group], "category", notes)
    )
    rest = {name: cells for name, cells in contents.items() if name not in roles}
    aside |= _unmeasured(rest, sheet, choices)
    rest = _without_codes({n: c for n, c in rest.items() if n not in aside}, sheet, notes)
    columns = [typed(name, cells, _kind(name, choices), notes) for name, cells in rest.items()]
    aside |= {column.name: why for column in columns if (why := _uninformative(column))}
    aside |= _redundant([c for c in columns if c.name not in aside], choices, notes)
    used = [pooled(column, notes) for column in columns if column.name not in aside]
    _note_columns(used, choices, notes)
    for name in (name for name in sheet.columns if name in aside):
        notes.forget(name)
        notes.add(_SET_ASIDE, name, aside[name])
    totals = [name for name, why in aside.items() if why.startswith("an exact linear")]
    told = (*notes.sentences(), *([_TOTALS.format(quoted(totals))] if totals else []))
    line = order.timeline
    return Table(
        tuple(used),
        sheet.source,
        (*sheet.notes, *_order_notes(order, group), *told),
        {name: why for name in sheet.columns if (why := roles.get(name) or aside.get(name))},
        Clock(line.names[0], line.values, line.dated) if line else None,
        group,
    )


def interpret_column(sheet: Sheet, choices: Choices) -> Column:
    """Return a sheet's only column, typed as it would be in a table but never set aside."""
    notes = Notes()
    (name,) = sheet.columns
    cells = read_contents(name, sheet, choices.types.get(name), notes)
    if isinstance(cells, Unusable):
        raise InputError(f"'{name}' cannot be used: {cells.reason}. Correct those cells.")
    cells = _without_codes({name: cells}, sheet, notes)[name]
    return pooled(typed(name, cells, _kind(name, choices), notes), notes)


def _read_columns(
    sheet: Sheet, choices: Choices, notes: Notes
) -> tuple[dict[str, Cells], dict[str, str]]:
    """Return what each column holds, and why any cannot be used."""
    contents: dict[str, Cells] = {}
    aside = {}
    for name in sheet.columns:
        stated = choices.types.get(name)
        labels = name == choices.group and stated is None
        cells = read_contents(name, sheet, "category" if labels else stated, notes)
        if isinstance(cells, np.ndarray) and name not in choices.variables and not labels:
            dates = as_dates(name, cells, told=stated in DATE_TYPES)
            if dates is None and stated in DATE_TYPES:
                raise InputError(f"Column '{name}' holds numbers that are no dates. Use --time.")
            cells = dates or cells
        if not isinstance(cells, Unusable) and not filled(cells).any():
            cells = Unusable("empty")
        if not isinstance(cells, Unusable):
            contents[name] = cells
        elif name in (choices.time, choices.group):
            raise InputError(
                f"Column '{name}' cannot order the rows: {cells.reason}. Name another."
            )
        else:
            aside[name] = cells.reason
    return contents, aside


def _kind(name: str, choices: Choices) -> str | tuple[str, ...] | None:
    stated = choices.types.get(name)
    return None if stated in DATE_TYPES else stated


def _roles(order: Order) -> dict[str, str]:
    roles = dict.fromkeys(order.timeline.names if order.timeline else (), "the time of each row")
    return roles | ({order.group: "the recording that each row is from"} if order.group else {})


def _order_notes(order: Order, group: Column | None) -> list[str]:
    parts = []
    if order.timeline:
        parts.append(f"the time of each row from {quoted(order.timeline.names)}")
    if group:
        parts.append(f"{counted(len(group.levels), 'recording')} from '{group.name}'")
    return [f"Took {' and '.join(parts)}; such columns get no arrows."] if parts else []


def _unmeasured(contents: dict[str, Cells], sheet: Sheet, choices: Choices) -> dict[str, str]:
    """Return the timestamps and identifiers."""
    stamps = {
        name: "a timestamp"
        for name, cells in contents.items()
        if isinstance(cells, Instants) and not cells.of_day and _kind(name, choices) is None
    }
    found = find_identifiers(contents, sheet) if contents else {}
    return stamps | {
        name: why
        for name, why in found.items()
        if name not in choices.variables or (name not in choices.types and "limit" in why)
    }


def _without_codes(contents: dict[str, Cells], sheet: Sheet, notes: Notes) -> dict[str, Cells]:
    """Return the columns with codes such as -999 made missing, unless the user named their own."""
    if sheet.missing is not None:
        return contents
    numbers = {name: cells for name, cells in contents.items() if isinstance(cells, np.ndarray)}
    cleaned = dict(contents)
    for name, codes in find_codes(numbers).items():
        cleaned[name] = np.where(np.isin(numbers[name], codes), np.nan, numbers[name])
        notes.add(_CODES, name, ", ".join(map(label, codes)))
    return cleaned


def _uninformative(column: Column) -> str | None:
    present = column.values[~np.isnan(column.values)]
    if len(present) < min(_LEAST_VALUES, len(column.values) / 2):
        return f"only {counted(len(present), 'value')}"
    low, high = present.min(), present.max()
    if max(-low, high) > _LARGEST or 0 < high - low < 1 / _LARGEST:
        return "its numbers are too large or too small to compute with"
    # The likes of 0.1 + 0.2 and 0.3 differ, but only in how they were computed.
    return "constant" if high - low <= 4 * np.spacing(max(-low, high)) else None


def _redundant(columns: list[Column], choices: Choices, notes: Notes) -> dict[str, str]:
    aside = {}
    for relation, spare in find_redundant(columns, choices.variables):
        if spare is None:
            notes.add(_KEPT, relation.names[0], relation.reason(relation.names[0]))
        else:
            aside[spare] = relation.reason(spare)
    return aside


def _note_columns(columns: list[Column], choices: Choices, notes: Notes) -> None:
    for column in columns:
        if column.kind != "continuous" and column.name not in choices.types:
            notes.add(_INFERRED, column.name, column.kind)
    for column in columns:
        if absent := int(np.isnan(column.values).sum()):
            notes.add(_INCOMPLETE, column.name, counted(absent, "row"))
