"""Rows that stand for more than themselves: those of a frequency table, and weighted ones."""

import math
from dataclasses import replace

import numpy as np

from causalgauge.data.errors import InputError
from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.read.tabular.choices import Choices
from causalgauge.read.tabular.contents import UnusableError, read_contents
from causalgauge.read.tabular.identifiers import find_identifiers
from causalgauge.read.tabular.kinds import is_whole
from causalgauge.read.tabular.notes import Notes
from causalgauge.read.tabular.sheet import (
    MAX_ROWS,
    Instants,
    Sheet,
    Words,
    as_words,
    check_size,
    label,
    name_words,
)
from causalgauge.read.tabular.timelines import has_time_name

# The second set of names is as often that of an outcome, so it needs a table of words alone.
_FREQUENCY_NAMES, _COUNT_NAMES = {"freq", "frequency", "frequencies"}, {"count", "counts", "n"}
# A table of frequencies lists at least this share of all combinations of its other columns.
_FILLED = 0.25


def expanded(sheet: Sheet, choices: Choices) -> tuple[Sheet, str | None]:
    """Return the sheet with each row as often as it was seen, and the column that said so."""
    name = choices.counts or _plain_counts(sheet, choices)
    if name is None:
        return sheet, None
    counts = _amounts(sheet, name, "--counts")
    if len(broken := counts[counts % 1 != 0]):
        raise InputError(
            f"{sheet.source}: '{name}' holds {label(broken[0])}, which is no count of rows. "
            "Give it as --weights."
        )
    total = int(counts.sum())
    check_size(f"{sheet.source}, counted by '{name}'", total, len(sheet.columns) - 1)
    note = f"'{name}' counts each row, so the {len(counts):,} rows stand for {total:,}."
    if choices.counts is None:
        note += f" To study it as a column, give --types '{name}=count'."
    rest = _without(sheet, name, note)
    return rest.take(np.repeat(np.arange(len(counts)), counts.astype(np.intp))), name


def weighted(sheet: Sheet, name: str | None) -> tuple[Sheet, Floats | None]:
    """Return the rows that have a weight, and their weights scaled to a mean of 1."""
    if name is None:
        return sheet, None
    weights = _amounts(sheet, name, "--weights")
    rows = np.flatnonzero(weights)
    kept = weights[rows] / weights.max()
    kept /= kept.mean()
    worth = len(kept) / np.mean(kept**2)  # Kish's effective sample size.
    note = f"Rows are weighted by '{name}', which makes them worth {worth:,.0f}."
    if dropped := len(weights) - len(rows):
        note += f" Left out {counted(dropped, 'row')} without a weight."
    return _without(sheet, name, note).take(rows), kept


def _without(sheet: Sheet, name: str, note: str) -> Sheet:
    columns = {other: cells for other, cells in sheet.columns.items() if other != name}
    return replace(sheet, columns=columns, notes=(*sheet.notes, note))


def _numbers(sheet: Sheet, name: str) -> Floats | None:
    try:
        cells = read_contents(name, sheet, None, Notes())
    except UnusableError:
        return None
    return cells if isinstance(cells, np.ndarray) else None


def _amounts(sheet: Sheet, name: str, option: str) -> Floats:
    """Return a column of counts or weights, with 0 for a missing one."""
    values = _numbers(sheet, name)
    if values is None or (values < 0).any() or not (values > 0).any():
        raise InputError(
            f"{sheet.source}: '{name}' cannot be {option}, which needs numbers from 0 up and some "
            "above 0. Name another column."
        )
    return np.nan_to_num(values)


def _plain_counts(sheet: Sheet, choices: Choices) -> str | None:
    """Return a column that is named as a frequency, if the others list each combination once."""
    spelled = {name: " ".join(name_words(name)) for name in sheet.columns}
    names = [name for name in spelled if spelled[name] in _FREQUENCY_NAMES | _COUNT_NAMES]
    if len(names) != 1 or names[0] in {*choices.variables, *choices.roles} or choices.time:
        return None
    counts = _numbers(sheet, names[0])
    if counts is None or not is_whole(counts) or not (counts >= 0).all() or counts.max() < 2:
        return None
    if counts.sum() > MAX_ROWS:
        return None
    apart = {*names, *choices.roles, *find_identifiers(sheet.columns, sheet)}
    others = {name: cells for name, cells in sheet.columns.items() if name not in apart}
    if len(others) < 2 or any(isinstance(cells, Instants) for cells in others.values()):
        return None
    worded = all(isinstance(c, Words) and not has_time_name(n) for n, c in others.items())
    if spelled[names[0]] in _COUNT_NAMES and not worded:
        return None
    codes = [(c if isinstance(c, Words) else as_words(c)).codes for c in others.values()]
    once = _combinations(codes) == len(counts)
    return names[0] if once and len(counts) >= _FILLED * _cells(codes) else None


def _combinations(codes: list[Ints]) -> int:
    return int(np.unique(codes, axis=1).shape[1])


def _cells(codes: list[Ints]) -> float:
    """Return the size of the full table. A column that only groups another's levels adds none."""
    sizes = [len(np.unique(column)) for column in codes]
    crossed: list[int] = []
    for k in sorted(range(len(codes)), key=lambda k: -sizes[k]):
        if not any(_combinations([codes[j], codes[k]]) == sizes[j] for j in crossed):
            crossed.append(k)
    return math.prod(sizes[k] for k in crossed) if len(crossed) > 1 else math.inf
