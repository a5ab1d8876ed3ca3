"""Numbers as people write them: decimal commas, grouped thousands, units and bounds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from causalgauge.numerics.arrays import Floats
from causalgauge.read.tabular.sheet import Entry

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)"
_SPELLED = re.compile(
    rf"[~≈]? ?(?P<before>[-+(]?) ?(?P<currency>{_CURRENCY})? ?(?P<sign>[-+(]?)"
    r"(?P<digits>\d(?:[\d.,']| (?=\d{3}))*|[.,]\d+)(?P<exponent>[eEdD][-+]?\d{1,3})?"
    rf"(?P<close>\)?) ?(?P<unit>{_CURRENCY}|[%‰]|°[CF]?|[^\W\d_]{{1,8}}[23]?(?:/\w{{1,5}})?)?"
    r"(?P<after>[-)]?)(?: ?\[\w{1,2}\])*"
)
PLAIN = {mark: re.compile(rf"[-+]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?") for mark in ".,"}
_GROUPED = {
    mark: re.compile(rf"[1-9]\d{{0,2}}(?:([{other} '])(?:\d\d\d?\1)*\d{{3}})(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_SIGNS = {"": "+", "+": "+", "-": "-", "()": "-"}
_POWERS = {"": 0, "k": 3, "m": 6, "mn": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}
_LONGEST = 64
_BELOW = re.compile(
    r"^(=?[<≤≦⩽]=?|under|below|less than|up to|at most) ?"
    r"| (or|and) (less|fewer|under|below|younger)$"
)
_ABOVE = re.compile(
    r"^(=?[>≥≧⩾]=?|over|above|more than|greater than|at least) ?"
    r"|(?<=[\d%k]) ?\+(?= |$)| (or|and) (more|over|above|older|up)$"
)


def split_bound(text: str) -> tuple[str, int]:
    """Return text without the likes of "<" or "or more", and the side they give: -1, 1 or 0."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    if text[-1:].isdigit() and text[0] in "-0123456789":
        return text, 0
    for side, words in (-1, _BELOW), (1, _ABOVE):
        if match := words.search(text.lower()):
            return text[: match.start()] + text[match.end() :], side
    return text, 0


def side_of(entry: Entry) -> int:
    """Return -1 for a cell such as "<0.3", 1 for one such as "90+", and otherwise 0."""
    return split_bound(entry)[1] if isinstance(entry, str) else 0


def _readings(text: str) -> tuple[dict[str, float], str]:
    """Return the number, or bound, under each decimal mark that makes text one, and its unit."""
    if len(text) > _LONGEST or not (match := _SPELLED.fullmatch(split_bound(text)[0])):
        return {}, ""
    sign = _SIGNS.get("".join(match.group("before", "sign", "close", "after")))
    exponent, readings = (match["exponent"] or "e0")[1:], {}
    for mark in ".," if sign else "":
        grouped = _GROUPED[mark].fullmatch(match["digits"])
        digits = match["digits"].replace(grouped[1], "") if grouped else match["digits"]
        if PLAIN[mark].fullmatch(digits):
            readings[mark] = float(f"{sign}{digits.replace(mark, '.')}e{exponent}")
    return readings, (match["currency"] or "") + (match["unit"] or "")


def is_number(text: str) -> bool:
    """Return whether text is a number, or a bound on one, under either decimal mark."""
    return len(text) <= _LONGEST and bool(PLAIN["."].fullmatch(text) or _readings(text)[0])


def evident_mark(texts: Iterable[str]) -> str | None:
    """Return the decimal mark that most of the telling numbers use: 1,5 tells, 1,500 does not."""
    votes = Counter("".join(_readings(text)[0]) for text in texts if "." in text or "," in text)
    mark = max(".,", key=votes.__getitem__)
    slip = votes[mark] == 1 and votes[".,"] > 10  # One 12,34 among many like 1,234.
    return None if votes["."] == votes[","] or slip else mark


def reads_two_ways(text: str) -> bool:
    """Return whether text, like 1,234, is one number or another depending on the decimal mark."""
    return ("." in text or "," in text) and len(_readings(text)[0]) == 2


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
        elif mark in (found := _readings(entry))[0]:
            values[place], units[place] = found[0][mark], found[1]
    return values, units


def in_one_unit(values: Floats, units: list[str]) -> tuple[Floats, list[str]]:
    """Return the numbers under one unit, if theirs differ as 1 year, 2 years or 950, 1.2K do."""
    written = {unit for unit, value in zip(units, values, strict=True) if not np.isnan(value)}
    sizes = {unit: re.sub(f"^{_CURRENCY}", "", unit).lower() for unit in written}
    if len(set(sizes.values())) > 1 and set(sizes.values()) <= set(_POWERS):
        powers = np.array([_POWERS[sizes.get(unit, "")] for unit in units])
        scaled = np.where(powers, (values * 10.0**powers).round(6), values)
        tiers = [np.abs(scaled[powers == k]) for k in sorted({_POWERS[s] for s in sizes.values()})]
        # One suffix takes over where the last ends, as kelvins or flats such as 12B do not.
        if all(100 * np.nanmax(low) >= np.nanmin(high) for low, high in pairwise(tiers)):
            return scaled, [unit[: len(unit) - len(sizes.get(unit, ""))] for unit in units]
    longest = {_stem(unit): unit for unit in sorted(sorted(written), key=len)}
    return values, [longest.get(_stem(unit), unit) for unit in units]


def _stem(unit: str) -> str:
    if unit in ("st", "nd", "rd"):
        return "th"
    return unit.lower().removesuffix("s") if len(unit) > 2 else unit
