"""Dates and times of day in the usual spellings, as seconds."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalgauge.data.table import DAY
from causalgauge.numerics.arrays import Floats

ORDERS = ("dmy", "mdy", "ymd")

_MONTH_NAMES = (
    "january janvier januar enero gennaio janeiro januari",
    "february février februar febrero febbraio fevereiro februari",
    "march mars märz marzo março maart mrz",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juin juni junio giugno junho",
    "july juillet juli julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october octobre oktober octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december décembre dezember diciembre dicembre dezembro",
)
MONTHS = {
    spelling: number
    for number, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for spelling in (name, name[:3], name[:4])
    if spelling != "jui"
}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONE_HOURS |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8}
_ZONE_HOURS |= {"pdt": -7, "jst": 9, "aest": 10, "aedt": 11}

_TIME = re.compile(
    r"(?P<hour>\d\d?)(?:[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?|(?= ?[ap]))"
    rf" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>{'|'.join(_ZONE_HOURS)})?"
    r" ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
)
_DAY_NAME = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?"
_WEEKDAY = rf"(?:{_DAY_NAME},? )?"
_NAME = r"(?P<m>[^\W\d_]{3,10})\.?"
_YEAR, _LONG_YEAR = r"'?(?P<y>\d{4}|\d\d)", r"(?P<y>[12]\d{3})"
_NTH = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_DATES = [
    re.compile(rf"{_WEEKDAY}{form}(?:,? \(?{_DAY_NAME}\)?)?")
    for form in (
        rf"{_LONG_YEAR}[-/._ 年년] ?(?P<m>\d\d?)[-/._ 月월] ?(?P<d>\d\d?)[.日일]?",
        r"(?P<a>\d\d?)(?P<mark>[-/.]) ?(?P<b>\d\d?)(?P=mark) ?(?P<c>[12]\d{3}|\d\d)",
        rf"{_NTH}\.?[-/ ]?(?:de |of )?{_NAME},?[-/ ]?(?:de )?{_YEAR}",
        rf"{_NAME}[-/ ]{_NTH},?[-/ ]{_YEAR}",
        rf"{_LONG_YEAR}[-/ ]{_NAME}(?:[-/ ](?P<d>\d\d?))?",
        # A short number beside a month's name may be its day or its year.
        rf"{_NAME}[-/ ]?(?P<either>\d\d?)",
        rf"(?P<either>\d\d?)[- ]{_NAME}",
        rf"{_NAME},?[-/ ]?{_YEAR}",
        rf"{_LONG_YEAR}(?:[-/年]| ?m)(?P<m>\d\d?)月?",
        rf"(?P<m>\d\d?)[-/]{_LONG_YEAR}",
        r"(?P<y>(?:19|20)\d\d):(?P<m>\d\d?)",
        rf"(?:fy ?)?{_YEAR}[-/ :]?q(?P<q>[1-4])",
        rf"q(?P<q>[1-4])[-/ ]?(?:fy ?)?{_YEAR}",
        rf"(?P<q>[1-4])q ?{_YEAR}",
        r"(?P<y>(?:19|20)\d\d)[- ]?[hs](?P<h>[12])",  # 1001-S1 is a subject's sample.
        rf"[hs](?P<h>[12])[-/ ]{_LONG_YEAR}",
        rf"{_LONG_YEAR}[- ]?w(?P<w>\d\d?)",
        rf"w(?P<w>\d\d?)[-/ ]{_LONG_YEAR}",
        rf"{_LONG_YEAR}-(?P<m>\d\d)-(?P<d>\d\d)/\d{{4}}-\d\d-\d\d",
        rf"{_LONG_YEAR}(?P<m>\d\d)(?P<d>\d\d)",
    )
]
_TIME_AFTER_DATE = re.compile(
    r"(?<=[\d日])(?:t|,? +|_| at | @ |(?<=\d{4}):)(\d\d?(?:[:.h]\d\d| ?[ap]\.?m).*)", re.IGNORECASE
)
# Spellings of logs and programs, and how to write each as a date and then a time.
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in (
        (r"(\w{3} \w{3} +\d\d?) (\d\d:.*) (\d{4})", r"\1 \3 \2"),
        (r"(\d{4}-?\d\d-?\d\d)[t :_-](\d\d)-?(\d\d)-?(\d\d)(z?)", r"\1 \2:\3:\4\5"),
        (r"(\d{4}-?\d\d-?\d\d)[t :_](\d\d)(\d\d)(z?)", r"\1 \2:\3\4"),
        (r"(\d{4}-\d\d-\d\d)[t ](\d\d)", r"\1 \2:00"),
        (r"(\d\d?:\d\d(?::\d\d)?),? (.{6,})(?<=\d)", r"\2 \1"),
        (r"(.*\d:\d\d.*?)(?: - \d.*| uhr|(?<=\d{4}) [a-z]{3,4})", r"\1"),
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(Z|[-+][\d:]+)?")
_CENTURY_PIVOT = 69  # As in POSIX: 68 is 2068 and 69 is 1969.
_LONGEST = 64


def is_date(text: str) -> bool:
    """Return whether text has the shape of a date."""
    if text.isdecimal():
        return False  # 20241231 is a date only in a column named like one.
    day, time = _split(*_rewritten([text]))
    return _match_date(day) is not None and (not time or not np.isnan(time_of_day(time)))


def time_of_day(text: str) -> float:
    """Return the seconds since midnight that text such as 18:30 or 6:30 pm gives, or NaN."""
    local, offset = _time_and_offset(text)
    return local - offset


def parse_dates(texts: Sequence[str], order: str | None) -> tuple[Floats, str]:
    """Return seconds since 1970 in UTC (NaN where there is no date), and any doubt about them.

    Unless `order` says, the whole column settles whether the day, month or year comes first.
    """
    if all(map(_ISO.fullmatch, texts)) and any(text[11:16] != "00:00" for text in texts):
        return to_seconds(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")), ""
    # Economists write 2019:4 for a quarter, or for a month where a year has more than four.
    if all(re.fullmatch(r"\d{4}:[1-4]", text) for text in texts):
        texts = [text.replace(":", "q") for text in texts]
    # Days and times of day each come up many times, and are parsed once.
    parts = np.array(list(map(_split, _rewritten(texts))), dtype=object).reshape(-1, 2)
    (day_of, days), (time_of, times) = pd.factorize(parts[:, 0]), pd.factorize(parts[:, 1])
    matches = [_match_date(day) for day in days]
    first, second, third, loose = np.reshape([_fields(m) for m in matches], (-1, 4))[day_of].T
    local, offset = np.reshape([_time_and_offset(t or "0:00") for t in times], (-1, 2))[time_of].T
    # Midnight on every row means whole days, whatever the zone.
    time = local - offset if np.any(local > 0) else local
    roles = {"dmy": (third, second, first), "mdy": (third, first, second)}
    readings = {"ymd": calendar_seconds(_full_year(first), second, third) + time}
    for name, (year, month, day) in roles.items():
        turned = calendar_seconds(_full_year(year), month, day) + time
        readings[name] = np.where(loose == 1, turned, readings["ymd"])
    if matches and all(match and "either" in match.re.groupindex for match in matches):
        years, days = readings["ymd"], _without_year(second, first) + time
        short = any(match and len(match["either"]) == 1 for match in matches)
        return days if short or _merit(days) > _merit(years) else years, ""
    if order or not np.any(loose == 1):
        return readings[order or "ymd"], ""
    return _settle(readings, [match for match in matches if match and "a" in match.re.groupindex])


def calendar_seconds(year: Floats, month: Floats | float, day: Floats | float) -> Floats:
    """Return the seconds since 1970 at which each day starts, or NaN if there is no such day."""
    valid = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    start, end = ((months + k).astype("M8[M]").astype("M8[D]").astype(np.int64) for k in (0, 1))
    return np.where(valid & (day <= end - start), (start + day - 1) * DAY, np.nan)


def week_seconds(year: Floats, week: Floats) -> Floats:
    """Return the seconds at which each ISO week starts. The first has 4 January in it."""
    fourth = calendar_seconds(year, 1, 4)
    weekday = (fourth / DAY + 3) % 7  # 1970 began on a Thursday.
    return fourth + (7 * (week - 1) - weekday) * DAY


def to_seconds(times: Any) -> Floats:
    """Return pandas dates as seconds since 1970: in UTC, unless all are local midnights."""
    index = pd.DatetimeIndex(times)
    if index.tz is not None:
        local = index.tz_localize(None)
        index = local if local.dropna().is_normalized else index.tz_convert(None)
    return (index.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _settle(readings: dict[str, Floats], matches: list[re.Match[str]]) -> tuple[Floats, str]:
    """Choose among the readings of dates like 01/02/03 by which of them makes every cell a date."""
    valid = {order: int(np.sum(~np.isnan(readings[order]))) for order in ORDERS}
    possible = [order for order in ORDERS if valid[order] == max(valid.values())]
    best = readings[possible[0]]
    if not valid[possible[0]]:
        return best, ""
    days, months = (~np.isnan(readings[order]) for order in ("dmy", "mdy"))
    if np.any(days & ~months) and np.any(months & ~days) and possible != ["ymd"]:
        return best, "some dates have the day first and others the month"
    if all(match["mark"] == "." for match in matches) and "dmy" in possible:
        possible = [order for order in possible if order != "mdy"]  # Nobody writes 12.31.2020.
    spans = [np.nanmax(readings[order]) - np.nanmin(readings[order]) for order in possible]
    if "ymd" in possible[1:] and spans[-1] >= min(spans[:-1]):
        possible.remove("ymd")  # Days taken for years would scatter the rows over decades.
    rivals = [o for o in possible[1:] if not np.array_equal(readings[o], best, equal_nan=True)]
    if rivals:
        example = next((m for m in matches if int(m["a"]) != int(m["b"])), matches[0]).string
        rival = "year" if rivals[0] == "ymd" else "month"
        first = "day" if possible[0] == "dmy" else "month"
        return best, f"'{example}' may have the {first} or the {rival} first"
    return best, ""


def _without_year(month: Floats, day: Floats) -> Floats:
    """Return days in a nominal year, which starts after their longest pause."""
    year = 1971 + np.any((month == 2) & (day == 29)) + 0 * day
    seconds = calendar_seconds(year, month, day)
    days = np.unique(seconds)
    first = days[np.diff(days, prepend=days[-1] - 365 * DAY).argmax()]
    return np.where(
        seconds < first, seconds, calendar_seconds(year - (first > days[0]), month, day)
    )


def _merit(seconds: Floats) -> tuple[int, float]:
    """Return how many cells a reading makes dates, and the share of even steps if they are many."""
    steps = np.diff(np.unique(known := seconds[~np.isnan(seconds)]))
    even = np.mean(np.abs(steps / np.median(steps) - 1) < 0.15) if len(steps) > 8 else 0
    return len(known), float(even)


def _full_year(year: Floats) -> Floats:
    return year + np.select([year < _CENTURY_PIVOT, year < 100], [2000, 1900])


def _rewritten(texts: Sequence[str]) -> Sequence[str]:
    """Return the texts as a date and then a time, if the first few have another such spelling."""
    for form, plain in _REWRITES:
        if any(form.fullmatch(text, 0, _LONGEST) for text in texts[:20]):
            matches = (form.fullmatch(text, 0, _LONGEST) for text in texts)
            return [m.expand(plain) if m else text for m, text in zip(matches, texts, strict=True)]
    return texts


def _split(text: str) -> tuple[str, str]:
    """Return the date, and the time of day if one follows it."""
    match = _TIME_AFTER_DATE.search(text, 5, _LONGEST)
    return (text[: match.start()], match[1]) if match else (text, "")


def _match_date(text: str) -> re.Match[str] | None:
    if len(text) > _LONGEST:
        return None
    text = " ".join(text.lower().split())
    for form in _DATES:
        if match := form.fullmatch(text):
            month = match["m"] if "m" in form.groupindex else "1"
            if month.isdecimal() or month in MONTHS:
                return match
    return None


def _fields(match: re.Match[str] | None) -> tuple[float, ...]:
    """Return three numbers, and 1 if their order is open or 0 if they are year, month and day."""
    if match is None:
        return (np.nan,) * 4
    parts = match.groupdict()
    if "a" in parts:
        return int(parts["a"]), int(parts["b"]), int(parts["c"]), 1
    year = int(parts.get("y") or parts["either"])
    if "w" in parts:
        start = week_seconds(np.array(year), np.array(int(parts["w"])))
        day = np.datetime64(int(start), "s").item()
        return day.year, day.month, day.day, 0
    for part, months in (("q", 3), ("h", 6)):
        if part in parts:
            return year, months * (int(parts[part]) - 1) + 1, 1, 0
    return year, MONTHS.get(parts["m"]) or int(parts["m"]), int(parts.get("d") or 1), 0


def _time_and_offset(text: str) -> tuple[float, float]:
    """Return the seconds since local midnight and the zone's offset from UTC."""
    if not (match := _TIME.fullmatch(text[:_LONGEST].lower())):
        return np.nan, 0.0
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    second = float((match["second"] or "0").replace(",", "."))
    if hour > (12 if match["half"] else 24) or minute > 59 or second >= 61:
        return np.nan, 0.0
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "p")
    shift = 60 * int(match["hours"] or 0) + int(match["minutes"] or 0)
    offset = 60 * _ZONE_HOURS.get(match["zone"], 0) + (-shift if match["sign"] == "-" else shift)
    return 3600.0 * hour + 60 * minute + second, 60.0 * offset
