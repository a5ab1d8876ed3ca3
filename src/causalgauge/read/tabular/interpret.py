"""A Sheet of raw cells to a Table: each column typed, given a role or set aside."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.privacy import with_rare_levels_private
from causalgauge.data.rows import Independent
from causalgauge.data.table import TIME_ROLE, UNIT_ROLE, Clock, Column, Kind, Table, as_units
from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.read.tabular.categories import MAX_LEVELS, within_limit
from causalgauge.read.tabular.choices import DATE_TYPES, Choices
from causalgauge.read.tabular.clock import find_order
from causalgauge.read.tabular.contents import UnusableError, read_contents
from causalgauge.read.tabular.frequencies import expanded, weighted
from causalgauge.read.tabular.identifiers import find_identifiers
from causalgauge.read.tabular.kinds import has_unit_name, is_whole, typed
from causalgauge.read.tabular.missing import find_codes, find_fill
from causalgauge.read.tabular.notes import Notes
from causalgauge.read.tabular.numbers import is_number, side_of
from causalgauge.read.tabular.redundancy import find_redundant
from causalgauge.read.tabular.sheet import Cells, Instants, Sheet, Words, excerpt, filled, label
from causalgauge.read.tabular.timelines import Timeline, as_dates

_LEAST_VALUES = 5
_LARGEST = 1e150  # Its square is still a float.
_TICKS = {"x", "y", "yes", "true", "checked", "✓", "✔", "√", "✅", "☑", "✗", "+"}
_MELTED = ("variable", "metric", "measure", "indicator", "parameter", "name", "key", "attribute")
_REPEATING = 0.8  # A key of units has at most this many values a row.
_FEWEST_RELABELLED = 5  # Fewer units may each have a treatment of their own.
_FEW_GAPS = 0.2  # The share of a constant column that may be missing.

_CODES = (
    "Codes far from the other values were read as missing in {}. To keep them, give --missing ''."
)
_FILLED = (
    "Gaps seem to have been filled with the mean or median in {}, and were read as missing. "
    "To keep those cells, give --missing ''."
)
_INFERRED = "Types were inferred for {}. To change one, give --types."
_INCOMPLETE = "Values are missing in {}. Each test or fit uses the rows complete for its columns."
_CENSORED = "Cells such as <0.3 or 90+ were read as censored, with their bound as value, in {}."
_TICKED = "Blanks beside a single mark or word were read as a second level in {}."
_SET_ASIDE = "Set aside: {}."
_TOTALS = (
    "Whatever {} causes appears as caused by its parts. To study a total itself, --drop a part."
)
_KEPT = "Kept as asked, though no data can tell its effects from those of its sources: {}."


def interpret(sheet: Sheet, choices: Choices) -> Table:
    """Return the table that a sheet holds."""
    listed = sheet
    sheet, counts = expanded(sheet, choices)
    sheet, weights = weighted(sheet, choices.weights)
    table = _interpreted(sheet, choices, _row_keys(listed, choices) if counts else {})
    roles = {counts: "how often each row was seen", choices.weights: "the weight of each row"}
    aside = table.set_aside | {name: why for name, why in roles.items() if name is not None}
    table = replace(table, set_aside=aside, weights=weights, counted=counts is not None)
    return replace(table, related=Independent(len(table))) if choices.ungrouped else table


def _row_keys(listed: Sheet, choices: Choices) -> dict[str, str]:
    """Return a frequency table's identifiers, which no longer look so once its rows repeat."""
    return find_identifiers(_read_columns(listed, choices, Notes())[0], listed)


def _interpreted(sheet: Sheet, choices: Choices, row_keys: dict[str, str]) -> Table:
    notes = Notes()
    contents, aside = _read_columns(sheet, choices, notes)
    for name in (row_keys.keys() & contents.keys()) - {*choices.variables, *choices.roles}:
        aside[name] = row_keys[name]
        del contents[name]
    line, key = find_order(contents, choices, sheet.source)
    keys = choices.groups or ([] if key is None else [key])
    groupings = [as_units(typed(name, contents[name], "category", notes)) for name in keys]
    groupings.sort(key=lambda grouping: -len(grouping.levels))
    roles = dict.fromkeys(line.names if line else (), TIME_ROLE)
    roles |= dict.fromkeys(keys, UNIT_ROLE)
    for name in contents.keys() - {*roles, *choices.variables}:
        if line and isinstance(own := contents[name], np.ndarray) and (own == line.values).all():
            aside[name] = f"a copy of '{line.names[0]}'"
    rest = {name: cells for name, cells in contents.items() if name not in roles}
    unmeasured = _unmeasured(rest, sheet, choices)
    aside |= unmeasured
    columns = _variables({n: c for n, c in rest.items() if n not in aside}, sheet, choices, notes)
    aside |= {column.name: why for column in columns if (why := _uninformative(column))}
    aside |= _second_labels([c for c in columns if c.name not in choices.variables], groupings)
    totals, relabelled = [], set[str]()
    for relation, spare in find_redundant(
        [c for c in columns if c.name not in aside], choices.variables
    ):
        if spare is None:
            notes.add(_KEPT, relation.names[0], relation.reason(relation.names[0]))
        else:
            aside[spare] = relation.reason(spare)
            totals += [spare] if relation.total else []
            relabelled |= {spare} if relation.relabels else set()
    used = [with_rare_levels_private(within_limit(c)) for c in columns if c.name not in aside]
    _note_columns(used, choices, notes)
    for name in (name for name in sheet.columns if name in aside):
        notes.forget(name)
        notes.add(_SET_ASIDE, name, aside[name])
    # A few recordings that nobody named may prove to be the levels of a factor.
    guessed = [g for g in groupings if not choices.groups and not has_unit_name(g.name)]
    told = (*notes.sentences(), *([_TOTALS.format(quoted(totals))] if totals else []))
    return Table(
        tuple(used),
        sheet.source,
        (*sheet.notes, *_order_notes(line), *_form_notes(used), *told),
        {name: why for name in sheet.columns if (why := roles.get(name) or aside.get(name))},
        Clock(line.names[0], line.values, line.dated) if line else _countdown(rest, unmeasured),
        tuple(groupings),
        # A measurement that differs for every unit splits the rows as the units' names do.
        labels=_labels(
            [*used, *guessed, *(column for column in columns if column.name in relabelled)],
            {name: rest[name] for name in unmeasured},
            choices,
        ),
        identifiers=frozenset(unmeasured),
    )


def interpret_column(sheet: Sheet, choices: Choices) -> Column:
    """Return a sheet's only column, typed as it would be in a table but never set aside."""
    notes = Notes()
    (name,) = sheet.columns
    try:
        cells = read_contents(name, sheet, choices.types.get(name), notes)
    except UnusableError as reason:
        raise InputError(f"'{name}' cannot be used: {reason}. Correct those cells.") from None
    return within_limit(_variables({name: cells}, sheet, choices, notes)[0])


def _read_columns(
    sheet: Sheet, choices: Choices, notes: Notes
) -> tuple[dict[str, Cells], dict[str, str]]:
    """Return what each column holds, and why any cannot be used."""
    contents, aside = {}, {}
    for name in sheet.columns:
        try:
            contents[name] = _read_column(name, sheet, choices, notes)
        except UnusableError as reason:
            if name in choices.roles:
                message = f"Column '{name}' cannot describe the rows: {reason}. Name another."
                raise InputError(message) from None
            aside[name] = reason.args[0]
    return contents, aside


def _read_column(name: str, sheet: Sheet, choices: Choices, notes: Notes) -> Cells:
    stated = choices.types.get(name)
    labels = name in choices.groups and stated is None
    cells = read_contents(name, sheet, "category" if labels else stated, notes)
    if isinstance(cells, np.ndarray) and name not in choices.variables and not labels:
        dates = as_dates(name, cells, told=stated in DATE_TYPES)
        if dates is None and stated in DATE_TYPES:
            raise InputError(f"Column '{name}' holds numbers that are no dates. Use --time.")
        cells = dates or cells
    if not filled(cells).any():
        raise UnusableError("empty")
    return cells


def _labels(
    columns: list[Column], unused: dict[str, Cells], choices: Choices
) -> tuple[Column, ...]:
    """Return the columns that could name units: words, whole numbers, and keys that repeat."""
    labels = [c for c in columns if c.name not in choices.variables and is_whole(c.values)]
    for name, cells in unused.items():
        if not isinstance(cells, Instants):
            values = cells.codes if isinstance(cells, Words) else cells
            if len(pd.unique(values)) <= _REPEATING * len(values):
                labels.append(typed(name, cells, "category", Notes()))
    return tuple(labels)


def _second_labels(columns: list[Column], groupings: list[Column]) -> dict[str, str]:
    """Return the categories that only name the units again, as a country's code does."""
    return {
        column.name: f"a relabelling of '{units.name}'"
        for units in groupings
        for column in columns
        if column.kind == "category"
        and len(column.levels) == len(units.levels) >= _FEWEST_RELABELLED
        and np.array_equal(pd.factorize(column.values)[0], pd.factorize(units.values)[0])
    }


def _countdown(contents: dict[str, Cells], unused: Iterable[str]) -> Clock | None:
    """Return a row number that counts down as a clock, since the newest row then comes first."""
    for name in unused:
        if isinstance(cells := contents[name], np.ndarray) and (np.diff(cells) == -1).all():
            return Clock(name, cells, dated=False, spaces=False)
    return None


def _order_notes(line: Timeline | None) -> list[str]:
    return [f"Took the time of each row from {quoted(line.names)}."] if line else []


def _form_notes(columns: list[Column]) -> list[str]:
    """Say so if the names are those that melting a table leaves."""
    named = {column.name.casefold(): column for column in columns}
    keys = [named[name] for name in _MELTED if name in named and named[name].levels]
    if not keys or "value" not in named:
        return []
    return [
        f"The table seems to be in long form. To find what causes what among the levels of "
        f"'{keys[0].name}', first give each a column of its own, as a pivot table does."
    ]


def _unmeasured(contents: dict[str, Cells], sheet: Sheet, choices: Choices) -> dict[str, str]:
    """Return the identifiers, the timestamps, and words that are too many to be levels."""
    found = find_identifiers(contents, sheet)
    aside = {name: why for name, why in found.items() if name not in choices.variables}
    for name, cells in contents.items():
        if name in aside or choices.types.get(name, "date") not in DATE_TYPES:
            continue
        if isinstance(cells, Instants) and not cells.of_day:
            aside[name] = "a timestamp"
        elif isinstance(cells, Words) and not cells.ordered and len(cells.entries) > MAX_LEVELS:
            aside[name] = f"its {len(cells.entries):,} levels are over the limit of {MAX_LEVELS:,}"
    return aside


def _variables(
    contents: dict[str, Cells], sheet: Sheet, choices: Choices, notes: Notes
) -> list[Column]:
    """Return typed columns, with their censored cells marked and codes such as -999 missing."""
    numbers = {name: cells for name, cells in contents.items() if isinstance(cells, np.ndarray)}
    sides = {
        name: found for name in numbers if (found := _sides(sheet, name, numbers[name])) is not None
    }
    exact = numbers | {name: np.where(sides[name], np.nan, numbers[name]) for name in sides}
    coded = find_codes(exact) if sheet.missing is None else {}
    for name, codes in coded.items():
        numbers[name] = np.where(np.isin(exact[name], codes), np.nan, numbers[name])
        notes.add(_CODES, name, ", ".join(map(label, codes)))
    for name, values in numbers.items() if sheet.missing is None else ():
        if (fill := find_fill(values)) is not None:
            numbers[name] = np.where(values == fill, np.nan, values)
            coded[name] = [*coded.get(name, ()), fill]
            notes.add(_FILLED, name, f"{fill:.6g}")
    columns = []
    for name, cells in (contents | numbers).items():
        column = typed(name, cells, choices.types.get(name), notes)
        if name in sides:
            kind: Kind = "continuous" if column.levels else column.kind
            column = Column(name, kind, numbers[name], censored=sides[name])
            notes.add(_CENSORED, name, counted(int(np.count_nonzero(sides[name])), "cell"))
        column = replace(column, codes=tuple(coded.get(name, ())))
        columns.append(_ticked(column, ~filled(sheet.columns[name]), notes))
    return columns


def _sides(sheet: Sheet, name: str, values: Floats) -> Ints | None:
    """Return the side on which each of a column's numbers is censored, if any is."""
    if not isinstance(written := sheet.columns[name], Words):
        return None
    sides = np.where(np.isnan(values), 0, written.spread([*map(side_of, written.entries)]))
    return cast(Ints, sides.astype(np.int8)) if sides.any() else None


def _ticked(column: Column, blank: Bools, notes: Notes) -> Column:
    """Return a tick box as no and yes. Any other word, or 1, needs many blanks to be one."""
    if len(column.levels) != 1 or not blank.any() or np.sum(column.values == 0) < _LEAST_VALUES:
        return column
    (word,) = column.levels
    tick = word.casefold() in _TICKS
    if not tick and (blank.mean() <= _FEW_GAPS or (is_number(word) and word != "1")):
        return column
    notes.add(_TICKED, column.name, f"'{excerpt(word)}'")
    levels = ("no", "yes") if tick or word == "1" else ("(blank)", word)
    return Column(
        column.name, "category", np.where(blank, 0, column.values + 1), levels, ticked=word
    )


def _uninformative(column: Column) -> str | None:
    present = column.values[~np.isnan(column.values)]
    if len(present) < min(_LEAST_VALUES, len(column.values) / 2):
        return f"only {counted(len(present), 'value')}"
    low, high = present.min(), present.max()
    if max(-low, high) > _LARGEST or 0 < high - low < 1 / _LARGEST:
        return "its numbers are too large or too small to compute with"
    # The likes of 0.1 + 0.2 and 0.3 differ, but only in how they were computed.
    return "constant" if high - low <= 4 * np.spacing(max(-low, high)) else None


def _note_columns(columns: list[Column], choices: Choices, notes: Notes) -> None:
    for column in columns:
        if column.kind != "continuous" and column.name not in choices.types:
            notes.add(_INFERRED, column.name, column.kind)
    for column in columns:
        if absent := int(np.isnan(column.values).sum()):
            notes.add(_INCOMPLETE, column.name, counted(absent, "row"))
