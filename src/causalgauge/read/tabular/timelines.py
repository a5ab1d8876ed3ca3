"""The ways in which a table's columns might say when each row was recorded."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from causalgauge.data.table import DAY
from causalgauge.numerics.arrays import Floats
from causalgauge.read.tabular.dates import MONTHS, calendar_seconds, week_seconds
from causalgauge.read.tabular.kinds import is_whole
from causalgauge.read.tabular.sheet import Cells, Instants, Words, label, name_words

_PARTS = {
    "year": (
        "year",
        "yr",
        "yyyy",
        "jahr",
        "année",
        "annee",
        "año",
        "anno",
        "ano",
        "jaar",
        "år",
        "fy",
    ),
    "month": ("month", "mon", "mo", "mnth", "mm", "monat", "mois", "mes"),
    "quarter": ("quarter", "qtr", "q"),
    "week": ("week", "wk"),
    "day": ("day", "dd", "dy", "tag", "jour"),
    "hour": ("hour", "hr", "hh"),
    "minute": ("minute", "min"),
}
_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "fecha", "epoch", "unix", "ts"}
_DATE_WORDS |= {"yearmonth", "yyyymm", "yyyymmdd"}
_TIME_WORDS = {word for words in _PARTS.values() for word in words} - {"mm", "q", "min"}
_TIME_WORDS |= _DATE_WORDS | {"time", "zeit", "temps", "tiempo"}
_TIME_WORDS |= {"t", "step", "timestep", "period", "tick", "frame"}
_QUALIFIERS = {"s", "sec", "seconds", "ms", "min", "h", "days", "utc", "stamp", "index", "elapsed"}
_QUALIFIERS |= {"financial", "academic", "school", "crop", "survey"}
_QUALIFIERS |= {"sample", "local", "calendar", "fiscal", "no", "number", "point", "id"}
_WAVE_WORDS = {"wave", "visit", "occasion", "session", "round", "age", "term", "followup", "cycle"}
_WAVE_WORDS |= {"days", "weeks", "months", "years", "hours", "minutes"}
_PERIOD_WORDS = {*_PARTS["year"], "month", "quarter", "week", "period"}
_NUMBERED = re.compile(r"([^\W\d]*)[ _]?(\d{1,9})(?: ?[-/\N{EN DASH}] ?\d+)?")
_EPOCH_SECONDS = (3e8, 4.2e9)  # 1979 to 2103.
_EXCEL_DAYS, _EXCEL_1970 = (10_000, 80_000), 25_569
REPEATS_ALLOWED = 0.02  # A clock that goes back in autumn repeats a few times.
YEARS = (1500, 2200)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Times made from the columns `names`. If `stamped`, these cannot be measurements instead."""

    names: tuple[str, ...]
    values: Floats
    dated: bool
    stamped: bool = False
    doubt: str = ""


def has_time_name(name: str) -> bool:
    """Return whether a name, like "Time (s)" but unlike "reaction time", is that of a clock."""
    words = set(name_words(name))
    return bool(words & _TIME_WORDS) and words <= _TIME_WORDS | _QUALIFIERS


def has_wave_name(name: str) -> bool:
    """Return whether a name is that of a clock, or of what counts a unit's visits."""
    words = [word.rstrip("0123456789") for word in name_words(name)]
    return has_time_name(name) or (len(words) <= 2 and not _WAVE_WORDS.isdisjoint(words))


def has_period_name(name: str) -> bool:
    """Return whether a name is that of a calendar's period, and of nothing that is measured."""
    return has_time_name(name) and not _PERIOD_WORDS.isdisjoint(name_words(name))


def calendar_part(name: str) -> str | None:
    """Return the part of a date that a name stands for, such as "month"."""
    spelled = " ".join(name_words(name))
    return next((part for part, names in _PARTS.items() if spelled in names), None)


def as_dates(name: str, values: Floats, told: bool) -> Instants | None:
    """Return numbers as dates, if the name or the user says so and they are like 20241231."""
    words = name_words(name)
    named = _DATE_WORDS.intersection(words) or words[-1:] == ["at"] or words == ["time"]
    monthly = has_time_name(name) and not {"month", "period"}.isdisjoint(words)
    if not (told or named or monthly) or not (present := values[~np.isnan(values)]).size:
        return None
    digits, dated = values, told or "date" in words
    if not is_whole(values) and (monthly or dated) and present.max() < 13:  # 12.2024
        digits = (values % 1 * 1e6).round(4) + values // 1
    elif not is_whole(values) and monthly:  # 2024.12
        digits = (values * 100).round(6)
    if is_whole(digits) and (seconds := _from_digits(digits)) is not None:
        return Instants(seconds)
    if not (told or named):
        return None
    low, high = present.min(), present.max()
    for unit in (1, 1e3, 1e6, 1e9):
        # A bare "time" near 1e9 may be a measurement with an offset, but not if it spans days.
        spread = told or "time" not in words or high - low > DAY * unit
        if spread and _EPOCH_SECONDS[0] * unit <= low and high <= _EPOCH_SECONDS[1] * unit:
            return Instants(values / unit)
    if (dated or words == ["created", "at"]) and _EXCEL_DAYS[0] <= low and high <= _EXCEL_DAYS[1]:
        return Instants(np.round((values - _EXCEL_1970) * DAY))
    return None


def _from_digits(values: Floats) -> Floats | None:
    """Return the times that numbers from 202412 to 20241231183000 spell, if they all do."""
    length = len(f"{np.nanmax(values):.0f}")
    if length not in range(6, 16, 2):
        return None
    digits = values * 10.0 ** (14 - length) + 1e6 * (length == 6)
    month, day, hour, minute, second = (digits // 100**k % 100 for k in range(4, -1, -1))
    year = digits // 100**5
    valid = (YEARS[0] <= year) & (year <= YEARS[1]) & (hour <= 24) & (minute < 60) & (second < 60)
    seconds = calendar_seconds(year, month, day) + 3600 * hour + 60 * minute + second
    return seconds if (np.isnan(values) | valid & ~np.isnan(seconds)).all() else None


def timelines(contents: Mapping[str, Cells]) -> Iterator[Timeline]:
    """Yield each candidate for the clock, the more complete before their parts."""
    parts = _calendar_parts(contents)
    instants = {name: cells for name, cells in contents.items() if isinstance(cells, Instants)}
    faces = {name: cells.seconds for name, cells in instants.items() if cells.of_day}
    dates = [
        Timeline((name,), cells.seconds, True, True, cells.doubt)
        for name, cells in instants.items()
        if not cells.of_day
    ]
    for date in [*dates, *_from_parts(parts)]:
        yield from _with_time_of_day(date, faces, parts)
        yield date
    yield from _days_of_a_year(parts)
    for name, seconds in faces.items():
        if has_time_name(name):
            yield Timeline((name,), _unwrapped(seconds, DAY), False)
    for name, cells in contents.items():
        if isinstance(cells, np.ndarray) and (has_time_name(name) or _counts_years(cells)):
            yield Timeline((name,), cells, False)
        elif isinstance(cells, Words) and (numbers := _period_numbers(name, cells)) is not None:
            yield Timeline((name,), numbers, False)


def _period_numbers(name: str, cells: Words) -> Floats | None:
    """Return the first number in each label of a time, as in "Week 3", "FY2019" or "2019/20"."""
    if not (has_time_name(name) or name_words(name) == ["season"]):
        return None
    found = [_NUMBERED.fullmatch(label(entry).lower()) for entry in cells.entries]
    numbers = [float(match[2]) for match in found if match]
    alike = len({match[1] for match in found if match}) == 1
    return cells.spread(numbers) if alike and len(set(numbers)) == len(found) else None


def _calendar_parts(contents: Mapping[str, Cells]) -> dict[str, tuple[str, Floats]]:
    """Return the column that holds the year, the one that holds the month, and so on."""
    parts: dict[str, tuple[str, Floats]] = {}
    for name, cells in contents.items():
        part = calendar_part(name)
        if isinstance(cells, Words) and part in ("month", "quarter"):
            known = MONTHS if part == "month" else {f"q{n}": n for n in range(1, 5)}
            cells = cells.spread([known.get(label(e).lower(), np.nan) for e in cells.entries])
        if part and isinstance(cells, np.ndarray) and is_whole(cells) and not np.isnan(cells).all():
            parts.setdefault(part, (name, cells))
    return parts


def _from_parts(parts: dict[str, tuple[str, Floats]]) -> Iterator[Timeline]:
    """Yield the dates that a year column makes with month, quarter, week or day columns."""
    if "year" not in parts:
        return
    values = {part: np.clip(cells, -1e6, 1e6) for part, (_, cells) in parts.items()}
    year = values["year"] + 1900 * (np.nanmax(values["year"]) < 100)
    made: dict[tuple[str, ...], Floats] = {}
    if _has_day_of_month(parts):
        made["month", "day"] = calendar_seconds(year, values["month"], values["day"])
    if "month" in parts:
        made["month",] = calendar_seconds(year, values["month"], 1)
    if "quarter" in parts:
        made["quarter",] = calendar_seconds(year, 3 * values["quarter"] - 2, 1)
    if "week" in parts:
        made["week",] = week_seconds(year, values["week"])
    if "day" in parts and not _has_day_of_month(parts):
        made["day",] = calendar_seconds(year, 1, 1) + (values["day"] - 1) * DAY
    for used, seconds in made.items():
        if np.isnan(seconds).mean() < 0.1:
            yield Timeline(tuple(parts[part][0] for part in ("year", *used)), seconds, True)


def _has_day_of_month(parts: dict[str, tuple[str, Floats]]) -> bool:
    """Return whether a day is one of its month, and is not counted on through the months."""
    return {"month", "day"} <= set(parts) and bool(np.nanmedian(parts["day"][1]) <= 31)


def _days_of_a_year(parts: dict[str, tuple[str, Floats]]) -> Iterator[Timeline]:
    """Yield the count of days that day, month and hour columns make where no year is given."""
    if "year" in parts or "day" not in parts:
        return
    days, names, leap = np.clip(parts["day"][1], -1e6, 1e6), [parts["day"][0]], False
    if _has_day_of_month(parts):
        month, names = np.clip(parts["month"][1], -1e6, 1e6), [parts["month"][0], *names]
        leap = bool(np.any((month == 2) & (days == 29)))
        days = calendar_seconds(np.full(len(days), 1970 + 2 * leap), month, days) / DAY
        days += 1 - 730 * leap
        if np.isnan(days).mean() >= 0.1:
            return
        yield Timeline(tuple(names), _unwrapped(days, 365 + leap), False)
    if "hour" in parts and np.nanmax(np.abs(hours := parts["hour"][1])) <= 24:
        yield Timeline((*names, parts["hour"][0]), _unwrapped(days + hours / 24, 365 + leap), False)


def _with_time_of_day(
    date: Timeline, faces: dict[str, Floats], parts: dict[str, tuple[str, Floats]]
) -> Iterator[Timeline]:
    """Yield whole days joined with a column of times, or of hours and minutes."""
    present = date.values[~np.isnan(date.values)]
    if np.any(present % DAY) or len(np.unique(present)) >= (1 - REPEATS_ALLOWED) * len(present):
        return
    times: dict[tuple[str, ...], Floats] = {
        (name,): faces[name] for name in sorted(faces, key=has_time_name, reverse=True)
    }
    if "hour" in parts and np.nanmin(parts["hour"][1]) >= 0 and np.nanmax(parts["hour"][1]) <= 24:
        name, hours = parts["hour"]
        if "minute" in parts:
            times[name, parts["minute"][0]] = 3600 * hours + 60 * np.clip(parts["minute"][1], 0, 60)
        times[name,] = 3600 * hours
    for names, seconds in times.items():
        stamped = date.stamped and names[0] in faces
        yield Timeline(date.names + names, date.values + seconds, True, stamped, date.doubt)


def _unwrapped(times: Floats, period: float) -> Floats:
    """Return times that count on past midnight or New Year, if they are otherwise in order."""
    steps = np.diff(times, prepend=times[:1])
    turns = steps < -period / 2
    return times + period * np.cumsum(turns) if np.all(turns | (steps >= 0)) else times


def _counts_years(values: Floats) -> bool:
    """Return whether a column, whatever its name, is an unbroken run of years."""
    if not 10 <= len(values) <= 400 or not 1700 <= values.min() <= values.max() <= 2100:
        return False
    return bool(np.all(np.diff(np.sort(values)) == 1))
