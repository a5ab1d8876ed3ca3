"""What a column of raw cells holds: numbers, dates or words, and which cells are missing."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.privacy import Private
from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.read.tabular.categories import scale_order
from causalgauge.read.tabular.choices import DATE_TYPES, Stated
from causalgauge.read.tabular.dates import is_date, parse_dates, time_of_day
from causalgauge.read.tabular.kinds import is_whole
from causalgauge.read.tabular.missing import MARKERS, marks_missing_number
from causalgauge.read.tabular.notes import Notes
from causalgauge.read.tabular.numbers import (
    evident_mark,
    in_one_unit,
    is_number,
    parse_numbers,
    reads_two_ways,
    side_of,
)
from causalgauge.read.tabular.sheet import Cells, Instants, Sheet, Words, excerpt, label

_SAMPLED_ENTRIES = 300
_FEW_STRAYS = 0.2  # The share of a number column's cells that may be words.
_MOSTLY_WORDS = 0.7
_FEW_VALUES = 12  # A column with no more distinct numbers may be a set of labels.
_AS_GOOD_AS_INFINITE = 1e300  # Programs write the largest float where they mean infinity.
# As 1h 30m, 2 days 14:00:00 or PT3M6S.
_IN_PARTS = re.compile(r"\d+ ?[dhm][a-z]* ?\d[\d:.]*(?: ?[hms].*|:\d\d[\d.]*)|P[\dD]*T[\d.HMS]+")
_FEET = re.compile(
    r"(\d{1,3})\s?(?:['\u2019\u2032]|ft\.?|feet)[\s-]?((?:0?\d|1[01])(?:\.\d+)?)?\s?"
    r"(?:[\"\u201d\u2033]|''|in\.?|inches)?"
)
_DURATION = re.compile(r"\d{1,6}(:[0-5]\d){1,2}(\.\d{1,9})?")

_STRAYS = "Cells that do not fit their column were read as missing in {}."
_UNITS = "Numbers were read as written, without their unit, in {}."
_MARK = "The mark in the likes of 1,234 or 1.234 was guessed in {}. To change it, give --decimal."
_INFINITE = "Infinite values were read as missing in {}."
_MARKED = "Words were read as missing in {}. To keep them as categories, give --missing ''."
_MIXED = "Numbers and words were read together as categories in {}."


class UnusableError(Exception):
    """Why a column cannot be read as any one thing."""


def read_contents(name: str, sheet: Sheet, stated: Stated | None, notes: Notes) -> Cells:
    """Return a column as numbers or dates if it holds them, and otherwise as words."""
    cells, reader = sheet.columns[name], _Reader(name, sheet, stated, notes)
    if isinstance(cells, Instants):
        return cells
    return reader.read(cells) if isinstance(cells, Words) else reader.finite(cells)


@dataclass(frozen=True)
class _Reader:
    """Reads one column of a sheet."""

    name: str
    sheet: Sheet
    stated: Stated | None
    notes: Notes

    def finite(self, values: Floats) -> Floats:
        """Return numbers without infinities and the user's own codes."""
        absent = np.abs(values) >= _AS_GOOD_AS_INFINITE
        if absent.any():
            self.notes.add(_INFINITE, self.name, counted(int(absent.sum()), "cell"))
        if own := [marker for marker in self.sheet.missing or () if not side_of(marker)]:
            absent |= np.isin(values, [parse_numbers(own, mark)[0] for mark in ".,"])
        return np.where(absent, np.nan, values) if absent.any() else values

    def read(self, words: Words) -> Cells:
        """Return what a column with text in it holds."""
        if words.nested:
            raise UnusableError("its cells are lists or records, neither numbers nor text")
        numeric = self.stated in ("continuous", "count")
        own = {marker.casefold() for marker in self.sheet.missing or ()}
        codes = self.sheet.codes.get(self.name, {})
        if own or words.declared:
            names = [{label(e).casefold(), label(codes.get(e, e))} for e in words.entries]
            words = words.only(np.array([*map(own.isdisjoint, names)], bool) & (words.counts() > 0))
        if numeric and codes:
            words = replace(words, entries=[codes.get(entry, entry) for entry in words.entries])
        labels = words.declared and not numeric and self.stated not in DATE_TYPES
        if labels or isinstance(self.stated, tuple) or self.stated == "category":
            return self._as_words(words)
        absent = [
            marks_missing_number(entry) if isinstance(entry, str) else np.isinf(entry)
            for entry in words.entries
        ]
        present = words.only(~np.array(absent, dtype=bool))
        if (times := self._as_times(present)) is not None:
            return times
        if (inches := self._as_inches(present)) is not None:
            return inches
        if not numeric and _none_is_a_level(words, present):
            return self._as_words(words)
        numbers = self._as_numbers(present, numeric)
        return self._as_words(words) if numbers is None else numbers

    def _as_words(self, words: Words) -> Words:
        """Return the words without those that mark a missing value."""
        if self.sheet.missing is not None and "" in self.sheet.missing:
            return words
        markers = set(MARKERS) - set(self.stated if isinstance(self.stated, tuple) else ())
        if "+" in words.entries:
            markers.discard("-")
        if "**" in words.entries:
            markers.discard("*")
        if words.declared:
            markers.discard("NA")  # Whoever listed it as a level has said what it is.
        marked = np.array([entry in markers for entry in words.entries], dtype=bool)
        worded = marked & np.array([label(entry)[:1].isalpha() for entry in words.entries], bool)
        if worded.any():
            self.notes.add(_MARKED, self.name, _cells(words, worded, rows=False))
        return words.only(~marked)

    def _as_times(self, words: Words) -> Instants | Floats | None:
        """Return dates, times of day or durations, if nearly every cell is one."""
        sample = _sample(words)
        told = self.stated in DATE_TYPES
        if not sample or (told and not any(isinstance(entry, str) for entry in words.entries)):
            return None
        if told or 2 * sum(map(is_date, sample)) > len(sample):
            order = str(self.stated)[len("date-") :] if told else None
            seconds, doubt = parse_dates([label(entry) for entry in words.entries], order or None)
            if doubt or self._mostly(words, ~np.isnan(seconds)):
                return Instants(words.spread(seconds), doubt)
            if told:
                raise InputError(
                    f"Column '{self.name}' has cells that are not of type {self.stated}: "
                    f"{_cells(words, np.isnan(seconds))}. Write them like 2024-12-31."
                )
        if 5 * sum(bool(_IN_PARTS.fullmatch(text)) for text in sample) > len(sample):
            # A bare number has no unit, and pandas would count it in nanoseconds.
            texts = [re.sub(r"^[\d.]*[1-9][\d.]*$", "", label(entry)) for entry in words.entries]
            seconds = pd.to_timedelta(texts, errors="coerce").total_seconds().to_numpy()
            if self._mostly(words, ~np.isnan(seconds)):
                return words.spread(seconds)
        faces = [text for text in sample if ":" in text or text.count(".") == 2 or text[-1] in "mM"]
        if 2 * len(faces) <= len(sample):
            return None
        for parse in (time_of_day, _duration):
            if np.isnan([parse(text) for text in faces]).mean() > 0.05:
                continue
            seconds = np.array([parse(label(entry)) for entry in words.entries])
            if self._mostly(words, ~np.isnan(seconds)):
                values = words.spread(seconds)
                return Instants(values, of_day=True) if parse is time_of_day else values
        return None

    def _as_inches(self, words: Words) -> Floats | None:
        """Return heights such as 5'11" in inches, if nearly every cell is one."""
        if not any(found and found[2] for found in map(_FEET.fullmatch, _sample(words))):
            return None
        parts = (_FEET.fullmatch(label(entry)) for entry in words.entries)
        inches = np.array([12 * int(p[1]) + float(p[2] or 0) if p else np.nan for p in parts])
        return words.spread(inches) if self._mostly(words, ~np.isnan(inches)) else None

    def _mostly(self, words: Words, fitting: Bools) -> bool:
        """Return whether few cells do not fit, and if so note them."""
        counts = words.counts()
        few = counts[~fitting].sum() <= _FEW_STRAYS * counts.sum()
        if few and not fitting.all():
            self.notes.add(_STRAYS, self.name, _cells(words, ~fitting))
        return bool(few)

    def _as_numbers(self, words: Words, required: bool) -> Floats | None:
        """Return numbers, with its bound for a cell such as <0.3, or None if words fit better."""
        sample = _sample(words)
        if len(sample) >= _SAMPLED_ENTRIES and not required and not any(map(is_number, sample)):
            return None
        values, units = parse_numbers(words.entries, self._decimal_mark(words))
        if len(set(units)) > 1 and len(values) > _FEW_VALUES:
            values, units = in_one_unit(values, units)
        counts, worded = words.counts(), np.isnan(values)
        written: Counter[str] = Counter()
        for unit, count in zip(units, np.where(worded, 0, counts).tolist(), strict=True):
            written[unit] += count
        common = max(sorted(written), key=written.__getitem__, default="")
        fitting = ~worded & np.array([unit in ("", common) for unit in units], bool)
        varied = fitting.sum() > _FEW_VALUES
        if common.isalpha() and len(set(units)) > 1 and len(values) <= _FEW_VALUES and not required:
            return None  # Labels such as 1A, 1B and 2A.
        if not (varied or required) and all(label(entry).endswith("-") for entry in words.entries):
            return None  # Bands such as 25- and 30-, and no accountant's losses.
        if not varied and not required and _are_bands(words, np.where(fitting, values, np.nan)):
            return None
        if worded.any() and not required and 1 < counts.min() == counts.max():
            return None  # Each comes equally often, as the varieties of a trial do.
        share = counts[~fitting].sum() / max(counts.sum(), 1)
        if share <= _FEW_STRAYS or (varied and (~fitting).sum() <= 3 and worded[~fitting].all()):
            if share:
                self.notes.add(_STRAYS, self.name, _cells(words, ~fitting))
            if common:
                self.notes.add(_UNITS, self.name, common)
            return self.finite(words.spread(np.where(fitting, values, np.nan)))
        if required:
            raise InputError(
                f"Column '{self.name}' cannot be {self.stated}: {_cells(words, ~fitting)} "
                "are not numbers. Name them with --missing, or choose another type."
            )
        if varied and share < _MOSTLY_WORDS:
            mixture = "units" if not worded[~fitting].any() else "numbers and words"
            fault = f"it mixes {mixture}"
            raise UnusableError(Private(f"{fault}, as in {_cells(words, ~fitting)}", fault))
        if share < _MOSTLY_WORDS:
            self.notes.add(_MIXED, self.name, _cells(words, ~fitting, rows=False))
        return None

    def _decimal_mark(self, words: Words) -> str:
        """Return the mark that the column's own numbers show, or else the table's."""
        sample = _sample(words)
        if mark := evident_mark(sample):
            return mark
        example = next(filter(reads_two_ways, sample), None)
        if example is None:
            return self.sheet.decimal or "."
        # If every number is like 1.234, a wrong guess changes the unit and nothing else.
        if self.sheet.decimal is None and any(text.lstrip("-").isdecimal() for text in sample):
            raise InputError(
                f"{self.sheet.source}: '{example}' in column '{self.name}' may have a decimal mark "
                "or a thousands separator. Give --decimal . or --decimal , to say which mark is "
                "the decimal one."
            )
        mark = self.sheet.decimal or ("," if "," in example else ".")
        if self.sheet.decimal is None or (mark == "." and "," in example):
            meaning = "a decimal mark" if mark in example else "a thousands separator"
            self.notes.add(_MARK, self.name, meaning)
        return mark


def _are_bands(words: Words, values: Floats) -> bool:
    """Return whether a few entries are steps, as in 0, 1, 2, 3+, and not amounts with a limit."""
    exact = ~np.isnan(values) & np.array([not side_of(entry) for entry in words.entries], bool)
    if exact.all() or (exact.sum() > 2 and not is_whole(values[exact])):
        return False
    repeated = words.counts()[~exact].min() > 1
    return not exact.any() or bool(repeated and scale_order([label(e) for e in words.entries]))


def _none_is_a_level(words: Words, others: Words) -> bool:
    """Return whether "none" stands for 0 among a few doses. Python writes a gap as "None"."""
    if len(others.entries) > _FEW_VALUES or "0" in map(label, others.entries):
        return False
    rows = words.counts() @ np.array([label(entry).lower() == "none" for entry in words.entries])
    return bool(rows > (_FEW_STRAYS * len(words.codes) if "None" in words.entries else 1))


def _sample(words: Words) -> list[str]:
    step = max(len(words.entries) // _SAMPLED_ENTRIES, 1)
    return [entry for entry in words.entries[::step] if isinstance(entry, str)]


def _duration(text: str) -> float:
    """Return 1:02:03 or 62:03 as seconds."""
    if not _DURATION.fullmatch(text):
        return np.nan
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def _cells(words: Words, chosen: Bools, rows: bool = True) -> str:
    """Return the first few of the chosen entries, with the data row in which each first comes."""
    places = np.flatnonzero(chosen)[:3]
    shown = [quoted([excerpt(label(words.entries[place]), 24)]) for place in places]
    total = int(words.counts()[chosen].sum())
    if not rows:
        return Private(f"{', '.join(shown)} in {counted(total, 'row')}", counted(total, "row"))
    firsts = [int(np.argmax(words.codes == place)) + 1 for place in places]
    named = ", ".join(f"{text} in data row {row}" for text, row in zip(shown, firsts, strict=True))
    more = f" and {total - len(shown):,} more" if total > len(shown) else ""
    return Private(named + more, counted(total, "cell"))
