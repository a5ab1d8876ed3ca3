"""Columns that tell rows apart and measure nothing: row numbers, keys and free text."""

from collections.abc import Mapping

import numpy as np

from causalgauge.numerics.arrays import Floats
from causalgauge.read.tabular.categories import KEPT_LEVELS
from causalgauge.read.tabular.kinds import is_whole, numbers_units
from causalgauge.read.tabular.sheet import Cells, Sheet, Words, name_words

_LEAST_ROWS = 10

KEY_WORDS = {"id", "uid", "uuid", "guid", "key", "rowid", "userid", "pid", "seqn"}
# These name an identifier only if no value comes twice.
_SERIAL_WORDS = {"#", "index", "idx", "no", "nr", "number", "num", "row", "rownames", "serial"}
_SERIAL_WORDS |= {"case", "obs", "record", "subject", "participant", "patient", "respondent"}
_MEASURE_WORDS = {"age", "dose", "rank", "size", "depth", "distance", "level", "temperature"}
_AMOUNT_WORDS = {"score", "rate", "count", "length", "price", "cost", "amount", "weight", "age"}


def find_identifiers(contents: Mapping[str, Cells], sheet: Sheet) -> dict[str, str]:
    """Return why each column that is an identifier is one."""
    whole = {
        name: cells[~np.isnan(cells)]
        for name, cells in contents.items()
        if isinstance(cells, np.ndarray) and is_whole(cells)
    }
    first = next(iter(sheet.columns), "")
    # A lone first column without a name is the index that pandas or R wrote.
    index = first if sheet.unnamed == {first} and len(sheet.columns) > 1 else None
    found = {name: why for name, values in whole.items() if (why := _by_name(name, values, index))}
    serial = [n for n, values in whole.items() if n not in found and _numbers_the_rows(values)]
    # Numberings that disagree with each other are ranks, and so measurements.
    if len({(whole[name] - whole[name].min()).tobytes() for name in serial}) == 1:
        unmeasured = (name for name in serial if not _MEASURE_WORDS.intersection(name_words(name)))
        found |= dict.fromkeys(unmeasured, "a row number")
    for name, cells in contents.items():
        if isinstance(cells, Words) and (why := _worded(name, cells)):
            found[name] = why
    return found


def _by_name(name: str, values: Floats, index: str | None) -> str | None:
    words = name_words(name)
    if numbers_units(name, values) and len(np.unique(values)) > KEPT_LEVELS:
        return "an identifier"
    # The last word says what a column holds, as in key_rate, but id_patient is written too.
    leading = words[:1] == ["id"] and _AMOUNT_WORDS.isdisjoint(words)
    keyed = leading or bool(KEY_WORDS.intersection(words[-1:]))
    serial = bool(_SERIAL_WORDS.intersection(words[-1:])) and (
        len(words) == 1 or words[-1] != "index"
    )
    if not (keyed or serial or name == index):
        return None
    distinct = len(np.unique(values))
    if name == index and (2 * distinct > len(values) or np.mean(np.diff(values) == 1) > 0.5):
        return "a row number"
    merged = np.abs(values).max() > 2**53  # Such long keys lose their last digits as floats.
    if keyed and (merged or distinct > KEPT_LEVELS or 2 * distinct > len(values)):
        return "an identifier"
    telling = distinct >= _LEAST_ROWS or np.array_equal(values, np.arange(distinct) + 1)
    return "an identifier" if serial and distinct == len(values) and telling else None


def _numbers_the_rows(values: Floats) -> bool:
    """Return whether the values are 1 to n in any order, or else count up from a large number."""
    if len(values) < _LEAST_ROWS or values.max() != values.min() + len(values) - 1:
        return False
    unbroken = bool(np.all(np.diff(np.sort(values)) == 1))
    return unbroken and (values.min() in (0, 1) or (values.min() >= 100 and len(values) >= 20))


def _worded(name: str, words: Words) -> str | None:
    distinct, rows = len(words.entries), int(words.counts().sum())
    if words.ordered:
        return None
    if (2 * distinct > rows and distinct > _LEAST_ROWS) or distinct == rows >= _LEAST_ROWS:
        return "an identifier or free text"
    keyed = KEY_WORDS.intersection(name_words(name)[-1:])
    return "an identifier" if keyed and distinct > KEPT_LEVELS else None
