"""Where the header and the data lie among titles, units rows and footers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, takewhile
from typing import TypeAlias

from causalgauge.data.errors import InputError
from causalgauge.data.privacy import Private
from causalgauge.data.text import counted
from causalgauge.read.tabular.dates import is_date
from causalgauge.read.tabular.missing import marks_missing_number
from causalgauge.read.tabular.numbers import is_number, side_of
from causalgauge.read.tabular.sheet import excerpt

Row: TypeAlias = Sequence[str]

HEAD_ROWS = 150  # The header is looked for in the upper half of these.
FOOT_ROWS = 30

_MOST_UNITS_ROWS = 3
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[%°€$£²³].*|[a-zµμ]{1,4}/\w{1,4}|units?|[kmµμunc][gmlsv]|mmhg|k?hz|[hk]?pa"
    r"|min|sec|deg ?[cf]?|ppm|ppb|bpm|years|days|hours|usd|eur|-",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"(?i)((grand|sub) ?)?(totals?|totaal|totale|summe|gesamt|合计|合計)\s*:?")
_SUMMARY = re.compile(
    rf"{_TOTAL.pattern}|(sum|mean|average|avg|median|min|max|std|sd|stdev|count|all|overall)\s*:?"
)
_LINKING_WORDS = {"of", "the", "for", "and", "with"}  # A title that spaces have split has them.
_CLOCK_FACE = re.compile(r"\d\d?[:.]\d\d([:.][\d.]+)?( ?[ap]m)?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Which row holds the names (None if none does), and at which row the data start."""

    header: int | None
    start: int


@lru_cache(maxsize=2**14)
def _form(cell: str) -> str | None:
    """Return "number", "quantity" (like 5 kg), "date" or "time", or None for other text."""
    if is_number(cell):
        return "quantity" if cell.rstrip(")")[-1].isalpha() else "number"
    if is_date(cell):
        return "date"
    return "time" if _CLOCK_FACE.fullmatch(cell) else None


def is_value(cell: str) -> bool:
    """Return whether a cell holds a number, a date or a time."""
    return _form(cell) is not None


def width_of(row: Row) -> int:
    """Return how many cells a row has, up to its last filled one."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1]), 0)


class Profile:
    """What the data look like, as learned from the lower half of the first rows."""

    def __init__(self, rows: Sequence[Row]) -> None:
        occupied = [row for row in rows if any(row)]
        body = occupied[len(occupied) // 2 :]
        columns: dict[int, list[str]] = {}
        for row in body:
            for place, cell in enumerate(row):
                if not marks_missing_number(cell):
                    columns.setdefault(place, []).append(cell)
        forms = {place: list(map(_form, cells[:20])) for place, cells in columns.items()}
        # The forms of value in each column that has mostly values.
        self.numeric = {
            place: set(found) - {None}
            for place, found in forms.items()
            if 2 * found.count(None) < len(found)
        }
        self.width = max(map(len, body), default=0)
        fills = sorted(sum(map(bool, row)) for row in body)
        self._fill = fills[len(fills) // 2] if fills else 0
        # In a table of words alone, data are told from names by coming up again in other rows.
        self._seen: Counter[tuple[int, str]] = Counter()
        self._telling = set(self.numeric)
        if not self.numeric:
            self._seen.update(pair for row in set(map(tuple, occupied)) for pair in enumerate(row))
            self._telling = {p for p, cells in columns.items() if 2 * len(set(cells)) <= len(cells)}

    def tally(self, row: Row) -> tuple[int, int]:
        """Return how many of a row's cells look like their column's data, and how many do not."""
        fitting = [
            _form(cell) in self.numeric[place] if self.numeric else self._seen[place, cell] > 1
            for place, cell in enumerate(row)
            if place in self._telling and not marks_missing_number(cell)
        ]
        return sum(fitting), len(fitting) - sum(fitting)

    def is_full(self, row: Row) -> bool:
        """Return whether a row is filled in like the table's, rather than like a title."""
        fill = sum(map(bool, row))
        return 2 * fill > self._fill or (self._fill == len(row) == 2 and bool(row[1]))

    def is_data(self, row: Row) -> bool:
        """Return whether a row is plainly one of the data."""
        fitting, odd = self.tally(row)
        return self.is_full(row) and fitting > 0 and odd == 0

    def is_heading(self, row: Row) -> bool:
        """Return whether a row has only words where the data have values."""
        fitting, odd = self.tally(row)
        return odd > 0 and fitting == 0


def find_layout(
    rows: Sequence[Row], lines: Sequence[int], header: int | bool | None, source: str
) -> Layout:
    """Find the header and the first data among a table's first rows, numbered by `lines`.

    `header` is the line with the names, False if there is none, True if there is one, or None.
    """
    given = 0 if header is None or header is True else header
    profile = Profile([row for row, line in zip(rows, lines, strict=True) if line >= given] or rows)
    full = [place for place, row in enumerate(rows) if profile.is_full(row)]
    if not full:
        raise InputError(f"{source}: has no rows of data. Check that it was saved in full.")
    if header is None or header is True:
        place = _find_header(rows, full, profile, expected=header is True)
    elif not header:
        place = None
    else:
        place = next((p for p, line in enumerate(lines) if line == header and any(rows[p])), None)
        if place is None:
            raise InputError(f"{source}: line {header} holds no names. Check --header.")
    if place is None:
        sparse = takewhile(
            lambda p: profile.tally(rows[p])[0] and is_value(rows[p][0]), range(full[0])[::-1]
        )
        return Layout(None, min(sparse, default=full[0]))
    start = place + 1
    below = [later for later in range(start, len(rows)) if any(rows[later])]
    for later in below[: min(_MOST_UNITS_ROWS, len(below) - 1)]:
        if not _is_units_row(rows[later], profile) and not _is_summary(rows[later], rows):
            break
        start = later + 1
    return Layout(place, start)


def _find_header(
    rows: Sequence[Row], full: list[int], profile: Profile, expected: bool
) -> int | None:
    """Return the row above the data that reads most like names."""
    data = [place for place in full if profile.is_data(rows[place])]
    if not data:
        return max(full[: len(full) // 2 + 1], key=lambda place: sum(map(bool, rows[place])))
    # Export details such as "Rows,54" can pass for data, but a gap and a heading come after them.
    for place in full[1 : len(full) // 2]:
        fresh = not any(rows[place - 1]) and profile.is_heading(rows[place])
        if fresh and place < data[-1] and not _holds_a_table(rows[:place], profile):
            full, data = [p for p in full if p >= place], [p for p in data if p > place]
    above = [place for place in full if place < data[0]]
    worded = [place for place in above if _may_be_names(rows[place], profile)]
    if worded:
        return max(worded, key=lambda place: _merit(rows[place], profile))
    first = full[0]
    numbered = _numbers_are_names(rows[first], [rows[place] for place in data[1:]], profile)
    return first if expected or numbered else None


def _holds_a_table(rows: Sequence[Row], profile: Profile) -> bool:
    """Return whether three rows running are data, with the same columns filled."""
    shapes = [tuple(map(is_value, row)) if profile.is_data(row) else None for row in rows]
    runs = zip(shapes, shapes[1:], shapes[2:], strict=False)
    return any(first is not None and first == second == third for first, second, third in runs)


def _may_be_names(row: Row, profile: Profile) -> bool:
    """Return whether a row has words over numbers, and is not just data with a stray word."""
    fitting, odd = profile.tally(row)
    fractions = any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in row)
    return odd > 0 and not (fractions and fitting >= odd)


def _merit(row: Row, profile: Profile) -> tuple[int, ...]:
    """Return what makes one row a likelier header than another, the weightiest first."""
    words = [cell for cell in row if cell and not is_value(cell)]
    fitting, odd = profile.tally(row)
    prose = any(word.endswith(":") or word in _LINKING_WORDS for word in words)
    faults = width_of(row) > profile.width, fitting >= odd, _mostly_units(row), prose
    return *(not fault for fault in faults), len(words), len(set(words))


def _mostly_units(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    return 2 * sum(len(c) < 12 and bool(_UNIT.fullmatch(c)) for c in cells) > len(cells)


def _is_units_row(row: Row, profile: Profile) -> bool:
    if set(row) <= {"-", ""}:
        return True
    if not profile.numeric:
        return _mostly_units(row) and profile.is_heading(row)
    # Where a single column has numbers, one word in it may as well be a stray one in the data.
    return profile.is_heading(row) and (len(profile.numeric) > 1 or _mostly_units(row))


def _is_summary(row: Row, rows: Sequence[Row]) -> bool:
    """Return whether a row is labelled as a total, and no other row has that label."""
    first = next(cell for cell in row if cell)
    return bool(_TOTAL.fullmatch(first)) and sum(first in other for other in rows) == 1


def _numbers_are_names(row: Row, data: Sequence[Row], profile: Profile) -> bool:
    """Return whether a first row such as 0,1,2 or 2019,2020 counts columns, unlike the data."""
    places = [place for place in sorted(profile.numeric) if place < len(row) and row[place]]
    if len(places) > 1 and all(side_of(row[place]) for place in places):
        return True  # As in <65, 65+.
    if len(places) < 2 or not all(re.fullmatch(r"\d{1,4}", row[place]) for place in places):
        return False
    numbers = [int(row[place]) for place in places]
    if numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        return False
    if 1 < numbers[0] < 1900:
        return False
    cells = [other[place] for other in data for place in places if place < len(other)]
    alike = sum(cell.isdecimal() and len(cell) == len(row[places[0]]) for cell in cells)
    return 20 * alike < len(cells)


def check_one_table(
    after_gaps: Iterable[tuple[int, Row]], head: Sequence[Row], source: str
) -> None:
    """Refuse a second header among the numbered rows that come just after an empty one."""
    profile = Profile(head)
    for line, row in islice(after_gaps, 200 if profile.numeric else 0):
        fitting, odd = profile.tally(row)
        if odd > 1 and not fitting and len(set(row) - {""}) == sum(map(bool, row)):
            raise InputError(
                f"{source}: a second table seems to start on line {line}. "
                "Put each table in a file or sheet of its own."
            )


def count_footer(foot: Sequence[Row], head: Sequence[Row]) -> int:
    """Return how many of the last rows are totals or remarks. `head` has the first data rows."""
    profile = Profile([*head, *head])
    labels = {cell for row in head[: max(len(head) - FOOT_ROWS, len(head) // 2)] for cell in row}
    width = max(map(width_of, head), default=0)
    count = 0
    for place in range(len(foot) - 1, 0, -1):
        row = foot[place]
        cells = [cell for cell in row if cell]
        if not cells:
            continue
        # A label that comes up in other rows is a category, even if it is "mean" or "all".
        if cells[0] in labels or sum(cells[0] in other for other in foot) > 1:
            break
        if not _SUMMARY.fullmatch(cells[0]) and not _is_remark(row, foot[:place], profile, width):
            break
        count = len(foot) - place
    return count


def _is_remark(row: Row, above: Sequence[Row], profile: Profile, width: int) -> bool:
    """Return whether a row near the end is prose rather than a row with most cells missing."""
    cells = [cell for cell in row if cell]
    fitting, odd = profile.tally(row)
    if width < 2 or _form(cells[0]) in ("number", "date", "time") or marks_missing_number(cells[0]):
        return False
    if odd and not fitting and profile.numeric:
        return True
    apart = any(not any(other) for other in above[-5:])
    prose = " " in cells[0] and (len(row) < width or ":" in cells[0] or len(cells[0]) > 30)
    return (apart or prose) and not fitting and 2 * len(cells) <= width


def layout_notes(
    rows: Sequence[Row], lines: Sequence[int], layout: Layout, footer: Sequence[Row]
) -> list[str]:
    """Return what the reader should know about the rows that were passed over."""
    top = layout.start if layout.header is None else layout.header
    parts = {"above the table": rows[:top], "under the names": rows[top + 1 : layout.start]}
    skipped = [
        f"{counted(len(texts), 'line')} {where} ('{excerpt(texts[0])}')"
        for where, part in {**parts, "below the table": footer}.items()
        if (texts := [" ".join(row) for row in part if any(row)])
    ]
    note = Private(f"Skipped as not data: {'; '.join(skipped)}.", "Skipped lines of other text.")
    notes: list[str] = [note] if skipped else []
    if layout.header is None:
        notes.append(
            "There is no header, so the columns are named x1, x2 and so on. "
            f"If line {lines[top]} holds the names, give --header {lines[top]}."
        )
    return notes
