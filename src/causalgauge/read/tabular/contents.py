"""What a column of raw cells holds: numbers, dates or words, and which cells are missing."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from causalgauge.data.errors import InputError, quoted
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.read.tabular.categories import scale_order
from causalgauge.read.tabular.choices import DATE_TYPES, Stated
from causalgauge.read.tabular.dates import is_date, parse_dates, time_of_day
from causalgauge.read.tabular.missing import MARKERS, marks_missing_number
from causalgauge.read.tabular.notes import Notes, counted
from causalgauge.read.tabular.numbers import evident_mark, is_number, parse_numbers, reads_two_ways
from causalgauge.read.tabular.sheet import Cells, Instants, Sheet, Words, excerpt, label

_SAMPLED_ENTRIES = 300
_FEW_STRAYS = 0.2  # The share of a number column's cells that may be words.
_FEW_VALUES = 12  # A column with no more distinct numbers may be a set of labels.
_AS_GOOD_AS_INFINITE = 1e300  # Programs write the largest float where they mean infinity.
_DURATION = re.compile(r"\d{1,6}(:[0-5]\d){1,2}(\.\d{1,9})?")

_STRAYS = "Cells that do not fit their column were read as missing in {}."
_UNITS = "Numbers were read as written, without their unit, in {}."
_MARK = "The mark in the likes of 1,234 or 1.234 was guessed in {}. To change it, give --decimal."
_INFINITE = "Infinite values were read as missing in {}."
_MARKED = "Words were read as missing in {}. To keep them as categories, give --missing ''."
_MIXED = "Numbers and words were read together as categories in {}."


@dataclass(frozen=True)
class Unusable:
    """A column that cannot be read as any one thing."""

    reason: str


def read_contents(name: str, sheet: Sheet, stated: Stated | None, notes: Notes) -> Cells | Unusable:
    """Return a column as numbers or dates if it holds them, and otherwise as words."""
    cells = sheet.columns[name]
    if isinstance(cells, Words):
        return _Reader(name, sheet, stated, notes).read(cells)
    return cells if isinstance(cells, Instants) else _finite(name, cells, sheet, notes)


def _finite(name: str, values: Floats, sheet: Sheet, notes: Notes) -> Floats:
    """Return numbers without infinities and the user's own codes."""
    absent = np.abs(values) >= _AS_GOOD_AS_INFINITE
    if absent.any():
        notes.add(_INFINITE, name, counted(int(absent.sum()), "cell"))
    if sheet.missing:
        absent |= np.isin(values, [parse_numbers(sheet.missing, mark)[0] for mark in ".,"])
    return np.where(absent, np.nan, values) if absent.any() else values


@dataclass(frozen=True)
class _Reader:
    """Reads one column that has text in it."""

    name: str
    sheet: Sheet
    stated: Stated | None
    notes: Notes

    def read(self, words: Words) -> Cells | Unusable:
        """Return what the column holds."""
        own = {marker.casefold() for marker in self.sheet.missing or ()}
        if own or words.declared:
            unmarked = [label(entry).casefold() not in own for entry in words.entries]
            words = words.only(np.array(unmarked, dtype=bool) & (words.counts() > 0))
        numeric = self.stated in ("continuous", "count")
        if isinstance(self.stated, tuple) or self.stated == "category":
            return self._as_words(words)
        if words.declared and not numeric and self.stated not in DATE_TYPES:
            return self._as_words(words)
        absent = [
            marks_missing_number(entry) if isinstance(entry, str) else np.isinf(entry)
            for entry in words.entries
        ]
        present = words.only(~np.array(absent, dtype=bool))
        if (times := self._as_times(present)) is not None:
            return times
        if (numbers := self._as_numbers(present, numeric)) is not None:
            return numbers
        return self._as_words(words)

    def _as_words(self, words: Words) -> Words:
        """Return the words without those that mark a missing value."""
        if self.sheet.missing is not None and "" in self.sheet.missing:
            return words
        markers = set(MARKERS) - set(self.stated if isinstance(self.stated, tuple) else ())
        if "+" in words.entries:
            markers.discard("-")
        if "**" in words.entries:
            markers.discard("*")
        nones = {"None", "none", "NONE"}
        if words.declared:
            markers -= nones | {"NA"}  # Whoever listed them as levels has said what they are.
        rest = [label(entry) for entry in words.entries if entry not in markers]
        if len(rest) >= 2 and scale_order([*rest, "none"]):
            markers -= nones  # It is the foot of a scale, as in none, mild, severe.
        marked = np.array([entry in markers for entry in words.entries], dtype=bool)
        worded = marked & np.array([label(entry)[:1].isalpha() for entry in words.entries], bool)
        if worded.any() and rest:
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

    def _mostly(self, words: Words, fitting: Bools) -> bool:
        """Return whether few cells do not fit, and if so note them."""
        counts = words.counts()
        few = counts[~fitting].sum() <= _FEW_STRAYS * counts.sum()
        if few and not fitting.all():
            self.notes.add(_STRAYS, self.name, _cells(words, ~fitting))
        return bool(few)

    def _as_numbers(self, words: Words, required: bool) -> Floats | Unusable | None:
        """Return numbers, or None if the column is better read as words."""
        sample = _sample(words)
        if len(sample) >= _SAMPLED_ENTRIES and not required and not any(map(is_number, sample)):
            return None
        values, units = parse_numbers(words.entries, self._decimal_mark(words))
        counts = words.counts()
        written: Counter[str] = Counter()
        for unit, count in zip(units, np.where(np.isnan(values), 0, counts).tolist(), strict=True):
            written[unit] += count
        common = max(sorted(written), key=written.__getitem__, default="")
        fitting = ~np.isnan(values) & np.array([unit in ("", common) for unit in units], bool)
        if common.isalpha() and len(set(units)) > 1 and len(values) <= _FEW_VALUES and not required:
            return None  # Labels such as 1A, 1B and 2A.
        if not fitting.all():
            verdict = self._judge_strays(words, fitting, np.isnan(values), required)
            if verdict != "numbers":
                return verdict if isinstance(verdict, Unusable) else None
            self.notes.add(_STRAYS, self.name, _cells(words, ~fitting))
        if common:
            self.notes.add(_UNITS, self.name, common)
        numbers = words.spread(np.where(fitting, values, np.nan))
        return _finite(self.name, numbers, self.sheet, self.notes)

    def _judge_strays(
        self, words: Words, fitting: Bools, worded: Bools, required: bool
    ) -> str | Unusable:
        """Decide whether cells that are not all numbers are "numbers", "words" or unusable."""
        counts = words.counts()
        share = counts[~fitting].sum() / counts.sum()
        varied = fitting.sum() > _FEW_VALUES
        if not required and not varied:
            labels = [label(entry) for entry in words.entries]
            if scale_order(labels) and counts[~fitting].min() > 1:
                return "words"  # As in 0, 1, 2, 3+.
        if share <= _FEW_STRAYS or (varied and (~fitting).sum() <= 3 and worded[~fitting].all()):
            return "numbers"
        if required:
            raise InputError(
                f"Column '{self.name}' cannot be {self.stated}: {_cells(words, ~fitting)} "
                "are not numbers. Name them with --missing, or choose another type."
            )
        if varied and share < 0.7:
            mixture = "units" if not worded[~fitting].any() else "numbers and words"
            return Unusable(f"it mixes {mixture}, as in {_cells(words, ~fitting)}")
        if share < 0.7:
            self.notes.add(_MIXED, self.name, _cells(words, ~fitting, rows=False))
        return "words"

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
        return f"{', '.join(shown)} in {counted(total, 'row')}"
    firsts = [int(np.argmax(words.codes == place)) + 1 for place in places]
    named = ", ".join(f"{text} in data row {row}" for text, row in zip(shown, firsts, strict=True))
    return named + (f" and {total - len(shown):,} more" if total > len(shown) else "")
