"""Named columns of raw cells, as every source delivers them, and the limits on their size."""

import datetime
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from causalgauge.data.errors import InputError, quoted
from causalgauge.numerics.arrays import Bools, Floats, Ints

MAX_ROWS = 20_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 200_000_000

Entry: TypeAlias = str | float


@dataclass(frozen=True, eq=False)
class Words:
    """A column with text in it: the distinct entries, and which one each row holds (-1 if none).

    `declared` says that the source calls it categorical, and `ordered` that the entries are too.
    `nested` says that the cells were lists or records.
    """

    entries: Sequence[Entry]
    codes: Ints
    declared: bool = False
    ordered: bool = False
    nested: bool = False

    def counts(self) -> Ints:
        """Return how many rows hold each entry."""
        return np.bincount(self.codes + 1, minlength=len(self.entries) + 1)[1:]

    def spread(self, meanings: Sequence[float] | Floats) -> Floats:
        """Return a number for each row, given one for each entry."""
        return np.append(meanings, np.nan)[self.codes]

    def only(self, kept: Bools) -> "Words":
        """Return the column with all other entries made missing."""
        entries = [entry for entry, keep in zip(self.entries, kept, strict=True) if keep]
        places = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        return replace(self, entries=entries, codes=places[self.codes])


@dataclass(frozen=True, eq=False)
class Instants:
    """A column of dates in seconds since 1970, or of times `of_day` in seconds since midnight.

    `doubt` says why the dates may have been misread.
    """

    seconds: Floats
    doubt: str = ""
    of_day: bool = False


Cells: TypeAlias = Floats | Words | Instants


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table before its columns have been given any meaning.

    `unnamed` lists the columns whose names were made up. `decimal` is the decimal mark if it is
    known. `missing` holds the user's own markers, and is None if there are none. `codes` gives the
    code behind each value label of a column.
    """

    source: str
    columns: dict[str, Cells]
    notes: tuple[str, ...] = ()
    unnamed: frozenset[str] = frozenset()
    decimal: str | None = "."
    missing: tuple[str, ...] | None = None
    codes: Mapping[str, Mapping[Entry, Entry]] = field(default_factory=dict)

    def take(self, rows: Ints) -> "Sheet":
        """Return the sheet with only these rows."""
        return replace(self, columns={name: _taken(c, rows) for name, c in self.columns.items()})


def _taken(cells: Cells, rows: Ints) -> Cells:
    if isinstance(cells, Words):
        words = replace(cells, codes=cells.codes[rows])
        return words.only(words.counts() > 0)
    if isinstance(cells, Instants):
        return replace(cells, seconds=cells.seconds[rows])
    return cells[rows]


def make_sheet(
    source: str,
    names: Sequence[str],
    columns: Sequence[Cells],
    notes: Iterable[str] = (),
    decimal: str | None = ".",
) -> Sheet:
    """Return a sheet with tidy, distinct names, and without columns that hold nothing at all."""
    tidy = [" ".join(name.split()) for name in names]
    kept = [(n, cells) for n, cells in zip(tidy, columns, strict=True) if n or filled(cells).any()]
    taken = {name for name, _ in kept}
    named: dict[str, Cells] = {}
    unnamed, renamed = set(), []
    for place, (name, cells) in enumerate(kept, start=1):
        if not name:
            name = _unused(f"x{place}", taken)
            unnamed.add(name)
        elif name in named:
            name = _unused(name, taken)
            renamed.append(name)
        named[name] = cells
    told = [f"Columns that repeat a name were renamed: {quoted(renamed)}."] if renamed else []
    return Sheet(source, named, (*notes, *told), frozenset(unnamed), decimal)


def _unused(name: str, taken: set[str]) -> str:
    """Return the name, numbered if it is taken, and reserve it."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name}_{number}"
    taken.add(free)
    return free


def check_size(source: str, rows: int, columns: int) -> None:
    """Refuse a table that is past a limit."""
    sizes = (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")
    for size, limit, what in (*sizes, (rows * columns, MAX_CELLS, "cells")):
        if size > limit:
            raise InputError(
                f"{source}: has {size:,} {what}, over the limit of {limit:,}. Use a part of it."
            )


def filled(cells: Cells) -> Bools:
    """Return which rows hold anything."""
    if isinstance(cells, Words):
        return cells.codes >= 0
    return ~np.isnan(cells.seconds if isinstance(cells, Instants) else cells)


def as_words(values: Any) -> Words:
    """Return an array of any hashable objects as words."""
    codes, distinct = pd.factorize(values)
    entries = [as_entry(value) for value in np.asarray(distinct, dtype=object).tolist()]
    words = Words(entries, codes)
    return words.only(np.array([entry != "" for entry in entries], dtype=bool))


def as_entry(value: object) -> Entry:
    """Return one cell as a number or as trimmed text, which is empty if there is nothing."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool | np.bool_):
        return str(value)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return float(pd.Timedelta(value).total_seconds())
    if isinstance(value, numbers.Real | Decimal):
        return float(str(value)) if isinstance(value, int) else float(value)  # Too large is inf.
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    return "" if value is None else str(value)


def label(entry: Entry) -> str:
    """Return an entry as a user would write it."""
    return entry if isinstance(entry, str) else repr(float(entry) + 0.0).removesuffix(".0")


def name_words(name: str) -> list[str]:
    """Return the lower-case words of a name like "patientID" or "Time (s)", without its unit."""
    bare = re.sub(r"(?<=\w) ?[(\[].*", "", name)
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).lower())


def excerpt(text: str, most: int = 40) -> str:
    """Return the start of a user's text on one line, for a message."""
    line = " ".join(text[: 4 * most].split())
    return line if len(line) <= most else f"{line[: most - 3]}..."
