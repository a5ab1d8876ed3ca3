"""Which columns, if any, say when and in which recording each row was taken."""

from collections.abc import Mapping
from itertools import combinations, islice

import numpy as np
import pandas as pd

from causalgauge.data.errors import InputError
from causalgauge.numerics.arrays import Floats
from causalgauge.read.tabular.choices import Choices
from causalgauge.read.tabular.identifiers import KEY_WORDS
from causalgauge.read.tabular.kinds import has_unit_name, is_whole
from causalgauge.read.tabular.sheet import Cells, Instants, Words, excerpt, label, name_words
from causalgauge.read.tabular.timelines import REPEATS_ALLOWED, Timeline, has_time_name, timelines

_LEAST_STEPS = 10  # Fewer distinct times are a variable, such as the wave of a survey.
_TELLING = 4.5  # If chance gives this many coincidences, it gives none once in 90 tries.
# Among events, some labels never meet at one time by chance. A panel has most of its cells.
_FILLED, _MOST_LABELS = 0.3, 8
_RECORDING_WORDS = {*KEY_WORDS, "run", "trial", "rep", "session", "series", "group", "episode"}
_RECORDING_WORDS |= {"panel", "code"}
# The time of the row's own event, in any order of the rows. A last login is a behaviour instead.
_EVENT_WORDS = {
    "created",
    "order",
    "ordered",
    "purchase",
    "transaction",
    "invoice",
    "sale",
    "event",
}
_EVENT_WORDS |= {"booking", "admission", "visit", "recorded", "submitted", "interview", "sold"}
_BIRTH_WORDS = {"birth", "birthdate", "birthday", "dob", "born"}


def find_order(
    contents: Mapping[str, Cells], choices: Choices, source: str
) -> tuple[Timeline | None, str | None]:
    """Return the clock, and the column that tells recordings apart: as named, or else evident."""
    wanted, named = choices.variables, next(iter(choices.groups), None)
    free = {
        name: cells
        for name, cells in contents.items()
        if name not in wanted or (isinstance(cells, Instants) and name not in choices.types)
    }
    candidates = list(timelines({n: c for n, c in free.items() if n not in choices.groups}))
    if choices.time is not None:
        candidates = [line for line in candidates if choices.time in line.names]
        if not candidates or not isinstance(contents[choices.time], Words):
            candidates.append(_named_timeline(choices.time, contents[choices.time], source))
        # Other columns join the named one only if it needs them to tell the rows apart.
        candidates.sort(key=lambda line: len(line.names))
    else:
        candidates = [line for line in candidates if _is_evident(line)]
        candidates.sort(key=lambda line: not _in_sequence(line.values))
    stamped = [line for line in candidates if line.stamped]
    fallback = stamped if choices.time is None else stamped[-1:] or candidates
    clock, group = _first_that_orders(candidates, {} if choices.ungrouped else free, named)
    clock = clock or next(iter(fallback), None)
    if clock and clock.doubt:
        raise InputError(
            f"{source}: the dates in column '{clock.names[0]}' are ambiguous: {clock.doubt}. "
            f"Give --types '{clock.names[0]}=date-dmy' for day first, or date-mdy or date-ymd."
        )
    return clock, group


def _first_that_orders(
    candidates: list[Timeline], free: Mapping[str, Cells], group: str | None
) -> tuple[Timeline | None, str | None]:
    """Return the first candidate that gives each row of a recording its own time, and the group."""
    for line in candidates:
        repeats = _coincidences(line.values, None if group is None else _codes(free[group]))[0]
        if repeats <= REPEATS_ALLOWED * len(line.values):
            return line, group
    for line in candidates if group is None else ():
        others = {name: cells for name, cells in free.items() if name not in line.names}
        if panel := _find_panel(line.values, others):
            return line, panel
    for line in (line for line in candidates if len(line.names) > 1):
        if find_key(line.values, {n: cells for n, cells in free.items() if n not in line.names}):
            return line, group
    return None, group


def _named_timeline(name: str, cells: Cells, source: str) -> Timeline:
    if isinstance(cells, Instants):
        return Timeline((name,), cells.seconds, not cells.of_day, not cells.of_day, cells.doubt)
    if not isinstance(cells, Words):
        return Timeline((name,), cells, False)
    if cells.ordered:
        return Timeline((name,), cells.spread(range(len(cells.entries))), False)
    example = excerpt(label(cells.entries[0])) if cells.entries else ""
    raise InputError(
        f"{source}: column '{name}' holds '{example}', which is no date or number, so it cannot "
        "be --time. Write dates like 2024-12-31 18:00."
    )


def _is_evident(line: Timeline) -> bool:
    """Return whether times look like those of a recording, and not like a measurement."""
    distinct = np.unique(line.values[~np.isnan(line.values)])
    if len(distinct) < 2 or 2 * np.isnan(line.values).sum() > len(line.values):
        return False
    steps = np.diff(distinct)
    usual = np.median(steps)
    even = np.mean(np.abs(steps - usual) <= usual / 4) >= 0.7
    if not line.stamped:
        return bool(even and len(distinct) >= _LEAST_STEPS)
    if _BIRTH_WORDS.intersection(name_words(line.names[0])):
        return False
    named = has_time_name(line.names[0]) or _EVENT_WORDS.intersection(name_words(line.names[0])[:1])
    return bool(even or named or _in_sequence(line.values))


def _in_sequence(values: Floats) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool(min(np.sum(steps < 0), np.sum(steps > 0)) <= REPEATS_ALLOWED * len(steps))


def _codes(cells: Cells) -> np.ndarray:
    if isinstance(cells, Words):
        return cells.codes
    return pd.factorize(cells.seconds if isinstance(cells, Instants) else cells)[0]


def _coincidences(times: Floats, groups: np.ndarray | None) -> tuple[int, float]:
    """Return how many rows repeat a time in their group, and how many pairs of rows share one."""
    present = ~np.isnan(times)
    moments = pd.factorize(times[present])[0]
    if groups is not None:
        moments = pd.factorize(moments * (groups.max() + 2) + groups[present])[0]
    sizes = np.bincount(moments)
    return len(moments) - len(sizes), float(sizes @ (sizes - 1) / 2)


def is_once_in_each(times: Floats, groups: np.ndarray) -> bool:
    """Return whether times repeat within these groups far less than they would by chance.

    A negative group is none.
    """
    times, groups = times[groups >= 0], groups[groups >= 0]
    sizes = np.bincount(groups)
    by_chance = _coincidences(times, None)[1] * (sizes @ (sizes - 1.0)) / max(len(groups), 1) ** 2
    return bool(by_chance >= _TELLING and _coincidences(times, groups)[1] <= by_chance / 20)


def find_key(times: Floats, labels: Mapping[str, Cells]) -> tuple[str, ...]:
    """Return the fewest labels under which each time occurs once, and most cells have their row."""
    if not 3 <= (steps := len(pd.unique(times))) <= len(times) / 2:
        return ()
    most = len(times) / steps / _FILLED
    codes = ((name, _codes(cells) + 1) for name, cells in labels.items() if not has_time_name(name))
    few = dict(islice(((name, own) for name, own in codes if own.max() <= most), _MOST_LABELS))
    for names in (own for size in (1, 2, 3) for own in combinations(few, size)):
        sizes = [few[name].max() + 1 for name in names]
        if np.prod(sizes) * steps >= 0.9 * len(times):
            cells = pd.factorize(np.ravel_multi_index([few[name] for name in names], sizes))[0]
            if cells.max() < most and is_once_in_each(times, cells):
                return names
    return ()


def _find_panel(times: Floats, others: Mapping[str, Cells]) -> str | None:
    """Return a column of labels, words or numbers named as such, that has each time once."""
    units = {n for n in others if has_unit_name(n) or _RECORDING_WORDS.intersection(name_words(n))}
    for name in sorted(others, key=lambda name: name not in units):
        cells = others[name]
        numbered = isinstance(cells, np.ndarray) and name in units and is_whole(cells)
        if not (isinstance(cells, Words) or numbered):
            continue
        # A few remakes make no panel of a table of films.
        if (codes := _codes(cells)).max() < 0.8 * len(times) and is_once_in_each(times, codes):
            return name
    return None
