"""Which character separates the cells of a text table."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from causalgauge.data.errors import InputError
from causalgauge.read.tabular.layout import Row, is_value, width_of

SPACES = " "
NO_SEPARATOR = "\x1f"  # No text holds it, so each line is one cell.

_CANDIDATES = ("\t", ";", "|", ",", SPACES)  # A tie goes to the one less common inside cells.
_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_NAMES |= dict.fromkeys(("space", "spaces", "whitespace", r"\s+", r"\s"), SPACES)
_ANY_SEPARATOR = re.compile(r"[\t;|, ]+")
_JUDGED_ROWS, _JUDGED_CELLS = 20, 12


def named_separator(sep: str) -> str:
    """Return the character that a user means by "tab", "space" or the character itself."""
    character = _NAMES.get(str(sep).lower(), str(sep))
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise InputError(f"--sep must be one character, 'tab' or 'space', not {sep!r}.")
    return character


def split_lines(lines: Iterable[str], sep: str) -> Iterator[tuple[int, Row]]:
    """Yield the number of each row's first line, and its trimmed cells."""
    if sep == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    line = 1
    for cells in reader:
        yield line, [cell.strip() for cell in cells]
        line = reader.line_num + 1


def find_separator(lines: list[str]) -> str:
    """Return the separator that makes these lines most like a table."""
    scores = {sep: _score([row for _, row in split_lines(lines, sep)]) for sep in _CANDIDATES}
    best = max(_CANDIDATES, key=scores.__getitem__)
    # One column of decimal commas or of timestamps splits too, but not in its header.
    filled = [line.strip() for line in lines if line.strip()]
    single = all(map(is_value, filled[len(filled) // 2 :]))
    return best if scores[best] > (0.3 if single else -2) else NO_SEPARATOR


def _score(rows: list[Row]) -> float:
    """Return the share of rows that are equally wide, less the signs of a wrong split."""
    rows = [row for row in rows if any(row)]
    lower = rows[len(rows) // 2 :]
    widths = Counter(len(row) for row in lower if len(row) > 1)
    split = any(width_of(row) > 1 for row in rows)  # A separator that only ends lines is none.
    if not split or 2 * widths.total() <= len(lower):
        return -float("inf")
    width = widths.most_common(1)[0][0]
    first = next(place for place, row in enumerate(rows) if len(row) >= width)
    cells = [cell for row in lower[:_JUDGED_ROWS] for cell in row[:_JUDGED_CELLS] if cell]
    unsplit = sum(map(_holds_several_values, cells)) / max(len(cells), 1)
    orphaned_header = first > 0 and any(map(is_value, rows[first]))
    share = sum(len(row) == width for row in rows[first:]) / len(rows[first:])
    return share - unsplit - orphaned_header


def _holds_several_values(cell: str) -> bool:
    return not is_value(cell) and sum(map(is_value, _ANY_SEPARATOR.split(cell[:200]))) > 1
