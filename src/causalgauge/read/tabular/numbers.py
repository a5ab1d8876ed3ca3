"""Numbers as people write them: decimal commas, grouped thousands, currencies and units."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from causalgauge.numerics.arrays import Floats
from causalgauge.read.tabular.sheet import Entry

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)"
_SPELLED = re.compile(
    rf"(?P<before>[-+(]?) ?(?P<currency>{_CURRENCY})? ?(?P<sign>[-+(]?)"
    r"(?P<digits>\d(?:[\d.,']| (?=\d{3}))*|[.,]\d+)(?P<exponent>[eEdD][-+]?\d{1,3})?"
    rf"(?P<close>\)?) ?(?P<unit>{_CURRENCY}|[%‰]|°[CF]?|[^\W\d_]{{1,8}}[23]?(?:/\w{{1,5}})?)?"
    r"(?P<after>[-)]?)"
)
PLAIN = {mark: re.compile(rf"[-+]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?") for mark in ".,"}
_GROUPED = {
    mark: re.compile(rf"[1-9]\d{{0,2}}(?:([{other} '])(?:\d\d\d?\1)*\d{{3}})(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_LONGEST = 64


@dataclass(frozen=True)
class Spelling:
    """A number taken apart, before it is known which mark is the decimal one."""

    negative: bool
    digits: str
    exponent: str
    unit: str

    def value(self, mark: str) -> float:
        """Return the number under this decimal mark, or NaN if it cannot be one."""
        digits = self.digits
        if not PLAIN[mark].fullmatch(digits):
            if not (grouped := _GROUPED[mark].fullmatch(digits)):
                return math.nan
            digits = digits.replace(grouped[1], "")
        size = float(f"{digits.replace(mark, '.')}e{self.exponent or 0}")
        return -size if self.negative else size

    def marks(self) -> str:
        """Return the decimal marks under which this is a number."""
        return "".join(mark for mark in ".," if not math.isnan(self.value(mark)))


def spell(text: str) -> Spelling | None:
    """Return the parts of text that has the shape of a number."""
    if len(text) > _LONGEST:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    if not (match := _SPELLED.fullmatch(text)):
        return None
    signs = "".join(match.group("before", "sign", "close", "after"))
    if signs not in ("", "+", "-", "()"):
        return None
    unit = (match["currency"] or "") + (match["unit"] or "")
    return Spelling(signs in ("-", "()"), match["digits"], (match["exponent"] or "")[1:], unit)


def is_number(text: str) -> bool:
    """Return whether text is a number under either decimal mark."""
    if PLAIN["."].fullmatch(text[:_LONGEST]) and len(text) <= _LONGEST:
        return True
    spelling = spell(text)
    return spelling is not None and bool(spelling.marks())


def evident_mark(texts: Iterable[str]) -> str | None:
    """Return the decimal mark that most of the telling numbers use: 1,5 tells, 1,500 does not."""
    spellings = (spell(text) for text in texts if "." in text or "," in text)
    votes = Counter(spelling.marks() for spelling in spellings if spelling)
    mark = max(".,", key=votes.__getitem__)
    slip = votes[mark] == 1 and votes[".,"] > 10  # One 12,34 among many like 1,234.
    return None if votes["."] == votes[","] or slip else mark


def reads_two_ways(text: str) -> bool:
    """Return whether text, like 1,234, is one number or another depending on the decimal mark."""
    spelling = spell(text) if "." in text or "," in text else None
    return spelling is not None and spelling.marks() == ".,"


def looks_grouped(texts: Sequence[str]) -> bool:
    """Return whether a column, like 955, 1.046, 1.260, suggests that its mark groups thousands."""
    marked = [text for text in texts if "." in text or "," in text]
    hundreds = any(len(text) == 3 and text.isdecimal() for text in texts)
    return hundreds and len(marked) >= 5 and all(map(reads_two_ways, marked))


def parse_numbers(entries: Sequence[Entry], mark: str) -> tuple[Floats, list[str]]:
    """Return each entry's number (NaN if it is none), and the unit or currency written with it."""
    values, units = np.full(len(entries), np.nan), [""] * len(entries)
    is_plain = PLAIN[mark].fullmatch
    for place, entry in enumerate(entries):
        if not isinstance(entry, str):
            values[place] = entry
        elif len(entry) <= _LONGEST and is_plain(entry):
            values[place] = float(entry.replace(mark, "."))
        elif (spelling := spell(entry)) and not math.isnan(value := spelling.value(mark)):
            values[place], units[place] = value, spelling.unit
    return values, units
