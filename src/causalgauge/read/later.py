"""Later rows and values, read as the columns of an earlier table were."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.table import DAY, NO_LABEL, Column, Reading, Table, joined_label
from causalgauge.numerics.arrays import Floats
from causalgauge.read.table import origin_of
from causalgauge.read.tabular.categories import plain_spelling
from causalgauge.read.tabular.choices import among
from causalgauge.read.tabular.contents import UnusableError, read_contents
from causalgauge.read.tabular.files import read_sheet
from causalgauge.read.tabular.frames import sheet_of
from causalgauge.read.tabular.notes import Notes
from causalgauge.read.tabular.numbers import PLAIN
from causalgauge.read.tabular.sheet import Instants, Sheet, Words, as_words, filled, label
from causalgauge.read.tabular.timelines import as_dates, timelines

IN_MEMORY = "the rows"


@dataclass(frozen=True, eq=False)
class LaterRows:
    """A model's `RowReader`, for the columns that it was fitted to."""

    columns: Mapping[str, Column]

    @classmethod
    def of(cls, table: Table) -> "LaterRows":
        """Return the reader of a table's columns."""
        return cls({column.name: column for column in table.columns})

    def rows(self, frame: pd.DataFrame, nodes: Iterable[str]) -> dict[str, Floats]:
        """Return the nodes that the frame has, by themselves or by their readings.

        A column with a new level is left out, for the model to name that level.
        """
        if frame.empty:
            return {}
        sheet, found = sheet_of(frame.reset_index(drop=True), IN_MEMORY), dict[str, Floats]()
        for column in (self.columns[node] for node in nodes if node in self.columns):
            if among([column.name], sheet.columns):
                wider, values = read_like(column, sheet, Notes())
                found |= {column.name: values} if wider.levels == column.levels else {}
            elif among([one.column.name for one in column.readings], sheet.columns):
                found[column.name] = _trait(column, sheet)
        return found

    def value(self, node: str, value: Any) -> Any:
        """Return one value of a node, read as its cells were."""
        return as_read(self.columns[node], value) if node in self.columns else value


def as_read(column: Column, value: Any) -> Any:
    """Return a date or a text, such as "2 pints", as the column's own cells were read."""
    if not isinstance(value, str | date) or value in column.levels:
        return value
    try:
        wider, (found,) = read_like(column, asked_sheet({column.name: value}), Notes())
    except InputError:
        if column.since is not None:
            raise
        return value
    if np.isnan(found) or wider.levels != column.levels:
        return value
    return column.levels[int(found)] if column.levels else float(found)


def _trait(column: Column, sheet: Sheet) -> Floats:
    """Return the trait's mean given each row's readings: Thomson's regression score."""
    scores = np.array([_standardised(reading, sheet) for reading in column.readings])
    loadings = np.array([reading.loading for reading in column.readings])
    weights, answered = loadings / (1 - loadings**2), ~np.isnan(scores)
    means = weights @ np.nan_to_num(scores) / (1 + (weights * loadings) @ answered)
    return np.where(answered.any(axis=0), means, np.nan)


def _standardised(reading: Reading, sheet: Sheet) -> Floats:
    column, values = read_like(reading.column, sheet, Notes())
    if new := column.levels[len(reading.column.levels) :]:
        raise InputError(
            f"'{column.name}' has no level {quoted(new)}. Use {quoted(reading.column.levels)}."
        )
    return (values - reading.mean) / reading.deviation


def asked_sheet(rows: Any) -> Sheet:
    """Return the cells of a file, a frame or a table, or of one row as a Series or a dict."""
    if isinstance(rows, Sheet | Table):
        return rows if isinstance(rows, Sheet) else origin_of(rows).sheet
    if isinstance(rows, str | PathLike):
        return read_sheet(rows)
    if getattr(rows, "ndim", 0) == 1 and getattr(rows, "dtype", None) == np.bool_:
        raise InputError("Give the rows themselves and not a mask, as in data[mask].")
    if isinstance(rows, pd.Series):
        dated = isinstance(rows.name, pd.Timestamp)
        rows = pd.DataFrame([rows.to_dict()], index=[rows.name] if dated else None)
    elif isinstance(rows, Mapping) and not any(map(np.ndim, rows.values())):
        rows = pd.DataFrame([dict(rows)])
    return sheet_of(rows, IN_MEMORY)


def is_plain(text: str) -> bool:
    """Return whether text is a number as Python reads it, and not a bound such as <38."""
    return bool(PLAIN["."].fullmatch(text))


def words_of(name: str, sheet: Sheet, notes: Notes, kind: str | None = "category") -> Words:
    """Return a column's cells as labels."""
    cells = _contents(name, sheet, kind, notes)
    if isinstance(cells, Instants):
        return as_words(pd.to_datetime(cells.seconds, unit="s").astype(str))
    return cells if isinstance(cells, Words) else as_words(cells)


def _contents(name: str, sheet: Sheet, kind: str | None, notes: Notes) -> Any:
    try:
        return read_contents(name, sheet, kind, notes)
    except UnusableError as reason:
        raise InputError(f"{sheet.source}: '{name}' cannot be used: {reason}.") from None


def read_like(column: Column, sheet: Sheet, notes: Notes) -> tuple[Column, Floats]:
    """Return the column with any new levels, and the sheet's cells as values of it."""
    if column.levels and 0 < len(column.parts) == len(among(column.parts, sheet.columns)):
        return _with_levels(column, _joined_words(column.parts, sheet, notes))
    if (name := min(among([column.name], sheet.columns), default=None)) is None:
        return column, np.full(len(filled(next(iter(sheet.columns.values())))), np.nan)
    present, blank = filled(sheet.columns[name]), np.nan if column.ticked is None else 0.0
    if not present.any():
        return column, np.full(len(present), blank)
    if column.levels:
        # Levels that are numbers may have been written with a unit.
        kind = None if all(map(is_plain, column.levels)) else "category"
        column, values = _with_levels(column, words_of(name, sheet, notes, kind))
        return column, np.where(present, values, blank)
    cells = _contents(name, sheet, "continuous", notes)
    if isinstance(cells, Words):
        raise InputError(
            f"{sheet.source}: column '{name}' holds {quoted(map(label, cells.entries), 3)}, "
            "where the usual data have numbers. Correct those cells."
        )
    if column.since is not None and (times := _dates(column, cells, sheet)) is not None:
        return column, np.asarray(times - column.since, float) / DAY
    values = cells.seconds if isinstance(cells, Instants) else cells
    return column, np.where(np.isin(values, column.codes), np.nan, values)


def _joined_words(names: Iterable[str], sheet: Sheet, notes: Notes) -> Words:
    """Return the labels of units that these columns name together."""
    parts = (words_of(min(among([name], sheet.columns)), sheet, notes) for name in names)
    texts = (np.array([*map(label, part.entries), NO_LABEL])[part.codes] for part in parts)
    return as_words(pd.Index(map(joined_label, zip(*texts, strict=True))))


def _dates(column: Column, cells: Floats | Instants, sheet: Sheet) -> Floats | None:
    """Return in seconds the dates of a column of days, unless the cells are such days already."""
    if isinstance(cells, Instants):
        return cells.seconds
    if len(column.parts) == 1:
        dates = as_dates(column.name, cells, told=True)
        return dates.seconds if dates else None
    names = among(column.parts, sheet.columns)
    parts = {name: read_contents(name, sheet, None, Notes()) for name in names}
    lines = (line for line in timelines(parts) if len(line.names) == len(column.parts))
    return next((line.values for line in lines), None)


def _with_levels(column: Column, words: Words) -> tuple[Column, Floats]:
    """Return the column with any new levels, and the words as its values."""
    labels, levels = [label(entry) for entry in words.entries], list(column.levels)
    coded = [is_plain(text) and float(text) in column.codes for text in labels]
    plain = [text for text, is_code in zip(labels, coded, strict=True) if not is_code]
    numeric = all(map(is_plain, (*plain, *levels)))

    def key(text: str) -> object:
        return float(text) if numeric else plain_spelling(text)

    if numeric and len(levels) <= 2 and set(map(key, plain)) - set(map(key, levels)):
        # It had only two values by chance, and is an amount.
        numbers = np.array([*map(float, levels), np.nan])
        values = numbers[np.nan_to_num(column.values, nan=-1).astype(int)]
        amounts = words.spread(np.where(coded, np.nan, [*map(float, labels)]))
        return Column(column.name, "continuous", values), amounts
    places = {key(level): place for place, level in enumerate(levels)}
    places |= {} if column.ticked is None else {key(column.ticked): 1}
    for text in plain:
        if key(text) not in places:
            places[key(text)] = len(levels)
            levels.append(text)
    codes = [levels.index(t) if t in levels else places.get(key(t), np.nan) for t in labels]
    return replace(column, levels=tuple(levels)), words.spread(codes)
