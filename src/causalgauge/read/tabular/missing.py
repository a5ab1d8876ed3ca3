"""The ways of saying that a value is missing: markers such as NA, codes such as -999, and fills."""

import re
from collections.abc import Mapping
from decimal import Decimal
from itertools import product

import numpy as np

from causalgauge.data.kinds import Support
from causalgauge.numerics.arrays import Floats

_SPREADSHEET_ERRORS = "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! #NV"
_WORDS = "NA N/A N.A. NaN NULL Missing <NA> (null) NaT"

# "Na" and "Nan" are left out: one is an element and the other a name.
MARKERS = frozenset(
    {"", "?", "*", ".", "..", "...", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "\\N", "Null", "N/a"}
    | set(_SPREADSHEET_ERRORS.split())
    | {spelling for word in _WORDS.split() for spelling in (word, word.lower(), word.upper())}
)

_NO_NUMBER = re.compile(r"[-+]?(inf(inity)?|nan|∞|1\.#(inf|ind|qnan)\w*)|#+|none", re.IGNORECASE)

# Runs of nines, sevens or eights (-99, 998, 999.9, -999.25), -1, round negative numbers, and the
# ends of 16- and 32-bit integers.
_CODE = re.compile(
    r"-?(9+[6-9]?|77+|88+)(\.9+|\.25)?|-[178]|-[1-9]00+|-3276[78]|32767|65535|-?214748364[78]"
)
_LONG_NINES = re.compile(r"-?999+(\.\d+)?")
_FILL_VALUE = 1e20  # Scientific formats fill gaps with 1e20, 9.97e36 and the like.
_MOST_CODES = 4  # As in 96, 97, 98, 99 for four kinds of non-answer.
_MANY_VALUES = 10
# A usual answer, as 28 days, may also be the middle one. A fill matches to within this share of the
# deviation or, for a median, of the rows, which chance seldom does.
_EXACT, _FEW_TIES = 0.01, 0.05


def marks_missing_number(text: str) -> bool:
    """Return whether text, among numbers, says that there is no finite number."""
    return text in MARKERS or _NO_NUMBER.fullmatch(text) is not None


def find_codes(columns: Mapping[str, Floats]) -> dict[str, list[float]]:
    """Return the missing-value codes of each column that has some.

    A code that repeats in one column is believed in another even where it comes only once.
    """
    tallies = {}
    for name, values in columns.items():
        ends = (np.fmin.reduce(values), np.fmax.reduce(values)) if len(values) else ()
        if any(_suspect(end, int(np.count_nonzero(values == end))) for end in ends):
            tallies[name] = np.unique(values[~np.isnan(values)], return_counts=True)
    known = {code for tally in tallies.values() for code in _codes(*tally, set())}
    return {name: codes for name, tally in tallies.items() if (codes := _codes(*tally, known))}


@np.errstate(over="ignore", invalid="ignore")  # Such huge numbers are set aside later.
def find_fill(values: Floats) -> float | None:
    """Return the mean or median that a column's gaps were filled with, if they were.

    It is exactly the middle of the other values, and far commoner or written finer than they are.
    Zero never is one, nor the centre of a symmetric design.
    """
    if not len(present := values[~np.isnan(values)]):
        return None
    nearest = present[np.abs(present - present.mean()).argmin()]
    for fill in map(float, {nearest, np.median(present)} - {0.0}):
        if np.count_nonzero(present == fill) >= 3 and _is_fill(fill, Support.of(present)):
            return fill
    return None


def _is_fill(value: float, support: Support) -> bool:
    place = int(np.searchsorted(support.levels, value))
    rest, counts = np.delete(support.levels, place), np.delete(support.counts, place)
    if not 0 < place < len(rest):
        return False
    offsets, shares = rest - value, counts / counts.sum()
    deviation = np.sqrt(shares @ (offsets - shares @ offsets) ** 2)
    if np.abs(offsets + offsets[::-1]).max() < _EXACT * deviation:
        return False
    decimals = -int(Decimal(f"{value:.6g}").normalize().as_tuple().exponent)
    is_mean = abs(shares @ offsets) <= 10.0**-decimals / 2 <= _EXACT * deviation
    # People heap their answers on round values, but on several of them.
    if support.counts[place] < 3 * counts[1:-1].max(initial=counts.min()) + 3:
        return bool(is_mean and (decimals > 4 or (rest.round(decimals - 1) == rest).all()))
    # The cells that truly held the median went with the fills.
    ties = counts[max(place - 2, 0) : place + 2].max()
    return bool(is_mean or abs(counts @ np.sign(offsets)) <= ties <= _FEW_TIES * counts.sum())


def _suspect(value: float, count: int) -> bool:
    """Return whether a value may be a code. One that is round and not negative is an amount."""
    amount = value >= 0 and float(f"{value:.2g}") == value
    return _looks_like_code(value) or (count >= 3 and not amount)


def _looks_like_code(value: float) -> bool:
    return abs(value) >= _FILL_VALUE or _CODE.fullmatch(f"{value:.12g}") is not None


def _codes(distinct: Floats, counts: np.ndarray, known: set[float]) -> list[float]:
    """Return as many values from the two ends of a sorted column as are codes beside the rest."""
    size = len(distinct)
    for low, high in sorted(product(range(_MOST_CODES + 1), repeat=2), key=sum, reverse=True):
        rest, ends = distinct[low : size - high], [*range(low), *range(size - high, size)]
        if size - len(ends) < 2 or not all(_suspect(distinct[end], counts[end]) for end in ends):
            continue
        if all(_is_code(distinct[end], counts[end], rest, known) for end in ends):
            return distinct[ends].tolist()
    return []


def _is_code(value: float, count: int, rest: Floats, known: set[float]) -> bool:
    """Return whether a value lies so far from the `rest` (sorted, distinct) that it is a code."""
    gap, span = max(rest[0] - value, value - rest[-1]), rest[-1] - rest[0]
    scale = bool(np.all(np.diff(rest[:_MANY_VALUES]) == 1))
    varied = len(rest) >= _MANY_VALUES
    if not _looks_like_code(value):
        return varied and gap > 10 * span
    if count == 1 and value not in known:
        unmistakable = abs(value) >= _FILL_VALUE or _LONG_NINES.fullmatch(f"{value:.12g}")
        return bool(unmistakable) and gap > 3 * span and abs(value) > 3 * np.abs(rest).max()
    if value > 0:
        far = value > 2 * rest[-1] and gap > 2 * span
        return (far and (varied or scale)) or (scale and not varied and gap >= max(span, 4))
    if not (varied or scale):
        return gap > span
    if rest[0] < 0:
        return gap > (span if value == -1 else span / 2)
    # Below values that are never negative, a code need only not be the next step down.
    if value == -1:
        return gap > 2 * (rest[max(len(rest) // 10, 1)] - rest[0])
    return gap != rest[1] - rest[0]
