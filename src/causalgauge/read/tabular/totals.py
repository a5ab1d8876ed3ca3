"""Rows that add up the others: one, however it is labelled, or labelled subtotals."""

import math
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.read.tabular.numbers import is_number, parse_numbers
from causalgauge.read.tabular.sheet import Sheet, Words, label

_TOTAL = re.compile(r"\b((sub)?total|sum)\b", re.IGNORECASE)


def without_total(sheet: Sheet) -> Sheet:
    """Return the sheet without a row of sums. One sum alone counts only at the top or bottom."""
    numbers = [cells for cells in sheet.columns.values() if isinstance(cells, np.ndarray)]
    numbers += [
        cells.spread(parse_numbers(cells.entries, sheet.decimal or ".")[0])
        for cells in sheet.columns.values()
        if isinstance(cells, Words) and any(is_number(label(e)) for e in cells.entries[:2])
    ]
    if (marked := _subtotals(sheet, numbers)).any():
        note = f"Set aside {counted(int(marked.sum()), 'row')} of totals, which add up the others."
        return replace(sheet.take(np.flatnonzero(~marked)), notes=(*sheet.notes, note))
    votes = Counter(row for values in numbers if (row := _row_of_sum(values)) is not None)
    for row, count in votes.most_common(1):
        alone = sum(np.isfinite(values[row]) for values in numbers) == 1
        if count > 1 or (alone and row in (0, len(numbers[0]) - 1)):
            rest = sheet.take(np.delete(np.arange(len(numbers[0])), row))
            note = f"Set aside data row {row + 1}, which is the sum of the others."
            return replace(rest, notes=(*sheet.notes, note))
    return sheet


def _subtotals(sheet: Sheet, numbers: list[Floats]) -> Bools:
    """Return the rows labelled as totals, if several of them add up the rest once or twice over."""
    for cells in (cells for cells in sheet.columns.values() if isinstance(cells, Words)):
        named = [bool(_TOTAL.search(label(entry))) for entry in cells.entries]
        if any(named) and (marked := cells.spread(named) == 1).sum() > 1:
            parts = ((x[marked].sum(), x[~marked].sum()) for x in map(_summable, numbers))
            # A grand total counts every row again.
            if any(b and math.isclose(a, k * b, rel_tol=1e-4) for a, b in parts for k in (1, 2)):
                return marked
    return np.zeros(0, dtype=bool)


def _row_of_sum(values: Floats) -> int | None:
    """Return the row of the largest value, if at least five others add up to it."""
    terms = _summable(values)
    if np.count_nonzero(terms) <= 5:
        return None
    row = int(np.abs(terms).argmax())
    return row if math.isclose(terms.sum() - terms[row], terms[row], rel_tol=1e-4) else None


def _summable(values: Floats) -> Floats:
    """Return the values with 0 for those that are missing, or whose sum could overflow."""
    return np.where(np.abs(values) < 1e300, values, 0)
