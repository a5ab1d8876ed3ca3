"""Files, frames, dicts and arrays to a Table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from causalgauge.data.errors import InputError
from causalgauge.data.table import Column, Table
from causalgauge.data.text import counted
from causalgauge.read.tabular.choices import Choices, Groups, Types, among, listed, stated_type
from causalgauge.read.tabular.files import read_sheet, selected
from causalgauge.read.tabular.frames import cells_of, sheet_of
from causalgauge.read.tabular.interpret import interpret, interpret_column
from causalgauge.read.tabular.notes import in_brief
from causalgauge.read.tabular.sheet import (
    Cells,
    Instants,
    Sheet,
    Words,
    as_entry,
    as_words,
    filled,
    label,
)
from causalgauge.read.tabular.totals import without_total
from causalgauge.read.text import FilePath


@dataclass(frozen=True)
class Origin:
    """What a table was made from, so that it can be made again under further choices."""

    sheet: Sheet
    choices: Choices


def read_table(
    path: FilePath,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: int | bool | None = None,
    encoding: str | None = None,
    missing: Iterable[str | float] | str | float | None = None,
    sheet: str | int | None = None,
    types: Types | None = None,
    columns: Iterable[str] | None = None,
    drop: Iterable[str] | None = None,
    time: str | None = None,
    group: Groups | None = None,
    counts: str | None = None,
    weights: str | None = None,
) -> Table:
    """Read delimited text, a workbook, Parquet, or a Stata, SPSS or SAS file, gzipped or not.

    No option is needed unless the file is ambiguous, and then an InputError names the one that
    settles it. The table's `notes` say what was decided. The path "-" is standard input.

    Args:
        sep: The separator: one character, "tab" or "space".
        decimal: The decimal mark, "." or ",".
        header: The line that holds the names, counted from 1, or False if none does.
        encoding: Needed only if it is not UTF-8, UTF-16 or Windows-1252.
        missing: Further markers of missing values. With it, no code such as -999 is guessed.
            With "" among them, words such as NA stay categories in columns of text.
        sheet: A workbook's sheet, by name or counted from 1.
        types: For each named column "continuous", "count", "ordinal", "category", a scale's levels
            in order, "date", or "date-dmy", "date-mdy" or "date-ymd".
        columns: The only columns to use, besides those that the last four options name.
        drop: Columns to leave out.
        time: The column that says when each row was recorded.
        group: The column, or two, that say which unit each row is from, such as its school.
        counts: The column that says how often each row was seen.
        weights: The column of survey weights.
    """
    if not isinstance(path, str | PathLike):
        raise InputError(f"read_table needs the path of a file, not {type(path).__name__}.")
    cells = without_total(read_sheet(path, sep, decimal, header, encoding, sheet))
    choices = Choices().updated(cells, types, time, group, (), counts, weights)
    roles = choices.roles
    wanted = None if columns is None else [*listed(columns), *roles]
    cells = selected(cells, wanted, () if drop is None else listed(drop))
    if dropped := [name for name in roles if name not in cells.columns]:
        raise InputError(f"'{dropped[0]}' describes the rows, so it cannot be in --drop as well.")
    if missing is not None:
        markers = tuple(label(as_entry(marker)) for marker in listed(missing))
        cells = replace(cells, missing=markers or ("",))
    return table_of(cells, choices)


def as_table(
    data: Any,
    *,
    types: Types | None = None,
    time: str | None = None,
    group: Groups | None = None,
    counts: str | None = None,
    weights: str | None = None,
    keep: Iterable[str] = (),
) -> Table:
    """Return a path, Table, pandas or Polars frame, dict of columns or array as a Table.

    `keep` names columns that must not be set aside if they can be used at all. A Table with
    further options is the same as its source with them.
    """
    options: dict[str, Any] = {
        "types": types,
        "time": time,
        "group": group,
        "counts": counts,
        "weights": weights,
    }
    if isinstance(data, Table):
        return _revised(data, listed(keep), options)
    sheet = without_total(read_sheet(data) if isinstance(data, str | PathLike) else sheet_of(data))
    return table_of(sheet, Choices().updated(sheet, keep=keep, **options))


def as_column(values: Any, name: str, kind: str | Sequence[Any] | None = None) -> Column:
    """Return one variable, typed as it would be in a table but never set aside."""
    if isinstance(values, Column) and kind in (None, values.kind):
        return values
    cells = _cells(values) if isinstance(values, Column) else cells_of(values, name)
    types = {} if kind is None else {name: stated_type(name, kind)}
    return interpret_column(Sheet(f"'{name}'", {name: cells}), Choices(types))


def require_enough(table: Table, columns: int = 2, rows: int = 10) -> None:
    """Refuse a table with too few rows or usable columns, saying what became of the others."""
    raw = table.origin.sheet.columns.values() if isinstance(table.origin, Origin) else ()
    present = len(table) or max((len(filled(cells)) for cells in raw), default=0)
    if (raw or table.columns) and present < rows:
        raise InputError(
            f"{table.source}: has {counted(present, 'row')}, and at least {rows} are needed. "
            "Use more data."
        )
    if len(table.columns) >= columns:
        return
    advice = (
        f"Set aside: {in_brief(table.set_aside)}. To use one, give it a type with --types."
        if table.set_aside
        else "If it should have more, check the separator (--sep)."
    )
    usable = counted(len(table.columns), "usable column")
    raise InputError(f"{table.source}: has {usable}, and needs at least {columns}. {advice}")


def table_of(sheet: Sheet, choices: Choices) -> Table:
    """Return a sheet's table, which remembers its origin."""
    return _remembering(interpret(sheet, choices), Origin(sheet, choices))


def _remembering(table: Table, origin: Origin | None) -> Table:
    object.__setattr__(table, "origin", origin)
    return table


def _keeping(table: Table, keep: list[str]) -> Table:
    """Return the table in which these of its columns can no longer be taken for units."""
    spared = among(keep, [label.name for label in table.labels])
    if not spared or table.serial is not None:
        return table
    origin = table.origin if isinstance(table.origin, Origin) else None
    origin = origin and replace(origin, choices=origin.choices.updated(origin.sheet, keep=spared))
    labels = tuple(label for label in table.labels if label.name not in spared)
    return _remembering(replace(table, labels=labels), origin)


def _revised(table: Table, keep: list[str], options: dict[str, Any]) -> Table:
    """Return the table itself if the options change nothing, and otherwise read it again."""
    if all(value in (None, {}, (), []) for value in options.values()) and not among(
        keep, table.set_aside
    ):
        return _keeping(table, keep)
    origin = origin_of(table)
    sheet = origin.sheet
    choices = origin.choices.updated(sheet, keep=keep, **options)
    if choices == origin.choices:
        return table
    again = table_of(sheet, choices)
    if table.origin is origin:
        return again
    unused = {name: why for name, why in table.set_aside.items() if name not in sheet.columns}
    fresh = again.notes[: (options["counts"] is not None) + (options["weights"] is not None)]
    again = replace(again, notes=(*table.notes, *fresh), set_aside=unused | again.set_aside)
    if any(options[role] is not None for role in ("time", "group", "counts")):
        return again
    return replace(again, serial=table.serial, exogenous=table.exogenous, counted=table.counted)


def origin_of(table: Table) -> Origin:
    """Return the cells and choices that would give this table again."""
    return table.origin if isinstance(table.origin, Origin) else _retraced(table)


def _retraced(table: Table) -> Origin:
    """Return an origin for a table that has lost its own, such as one built by hand."""
    columns = {column.name: _cells(column) for column in table.columns}
    if clock := table.clock:
        columns[clock.name] = Instants(clock.values) if clock.dated else clock.values
    columns |= {group.name: _cells(group) for group in table.groupings}
    weights = None
    if table.weights is not None:
        columns[weights := "(weights)"] = table.weights
    types = {
        c.name: c.levels if c.kind == "ordinal" and c.levels else c.kind for c in table.columns
    }
    groups = tuple(group.name for group in table.groupings)
    choices = Choices(types, clock.name if clock else None, groups, weights=weights)
    return Origin(Sheet(table.source, columns, missing=("",)), choices)


def _cells(column: Column) -> Cells:
    if column.censored is not None:
        cells = zip(column.values.tolist(), column.censored, strict=True)
        written = [f"{'<' if side < 0 else '>'}{value}" if side else value for value, side in cells]
        return as_words(np.array(written, dtype=object))
    if not column.levels:
        return column.values
    codes = np.nan_to_num(column.values, nan=-1).astype(np.intp)
    return Words(column.levels, codes, ordered=True)
