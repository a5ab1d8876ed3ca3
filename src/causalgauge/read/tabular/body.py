"""The data rows of delimited text to columns, with every row checked to line up."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from causalgauge.data.errors import InputError
from causalgauge.data.text import counted
from causalgauge.read.tabular.layout import Row, width_of
from causalgauge.read.tabular.missing import MARKERS
from causalgauge.read.tabular.numbers import PLAIN, is_number
from causalgauge.read.tabular.separator import SPACES, split_lines
from causalgauge.read.tabular.sheet import Cells, Words, as_words, check_size, filled

_GAP = re.compile(r"\n\n+")
# From pandas 3.1 on, numbers are read exactly without being asked.
_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)


@dataclass(frozen=True)
class Body:
    """The stretch of text that holds the data, `width` cells to a row, from line `first_line`."""

    source: str
    text: str
    start: int
    end: int
    first_line: int
    sep: str
    width: int

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Yield each row with its line number, slowly."""
        for line, row in split_lines(lines_of(self.text, self.start, self.end), self.sep):
            yield line + self.first_line - 1, row

    def after_gaps(self) -> Iterator[tuple[int, Row]]:
        """Yield the two rows that follow each run of empty lines, with their line numbers."""
        line, place, quotes = self.first_line, self.start, 0
        for gap in _GAP.finditer(self.text, self.start, self.end):
            quotes += self.text.count('"', place, gap.end())
            line, place = line + self.text.count("\n", place, gap.end()), gap.end()
            if quotes % 2:
                continue  # The empty line is inside a cell.
            following = islice(lines_of(self.text, place, self.end), 2)
            yield from ((line + step - 1, row) for step, row in split_lines(following, self.sep))


class _Stream(io.TextIOBase):
    """A heading and then a body, read piece by piece so that no copy of the text is made."""

    def __init__(self, heading: str, body: Body) -> None:
        self._heading, self._body, self._place = heading, body, body.start

    def read(self, size: int | None = -1) -> str:
        start, end = self._place, self._body.end
        self._place = end if size is None or size < 0 else min(start + size, end)
        heading, self._heading = self._heading, ""
        return heading + self._body.text[start : self._place]


def lines_of(text: str, start: int, end: int) -> Iterator[str]:
    """Yield the lines of a stretch of text, each with its line end."""
    while start < end:
        stop = text.find("\n", start, end) + 1 or end
        yield text[start:stop]
        start = stop


def read_columns(
    body: Body, sample: Sequence[Row], evident: str | None
) -> tuple[list[Cells], list[str]]:
    """Return the columns, as numbers where they are plainly so, and a note on short rows."""
    mark = evident or ("," if body.sep == ";" else ".")
    plain = re.compile(r"[-+]?\d+") if evident is None and body.sep != "," else PLAIN[mark]
    written = [set(cells) - MARKERS for cells in zip_longest(*sample, fillvalue="")]
    numeric = {
        place
        for place, cells in enumerate(written[: body.width])
        if cells and all(plain.fullmatch(cell[:64]) for cell in cells)
    }
    # One spare column shows rows that are too long, which pandas would cut off without a word.
    size = max(len(written), body.width) + 1
    try:
        frame = _parse(body, numeric, mark, size)
    except InputError:  # A row further down may be longer still.
        frame = _parse(body, numeric, mark, size := _check_rows(body)[0] + 1)
    if mixed := {place for place in numeric if frame[place].dtype.kind not in "iuf"}:
        del frame
        frame = _parse(body, numeric := numeric - mixed, mark, size)
    columns: list[Cells] = [
        values.to_numpy(np.float64) if place in numeric else as_words(values)
        for place, values in frame.items()
    ]
    spilled = any(filled(cells).any() for cells in columns[body.width :])
    del columns[body.width :]
    _check_quotes(columns, body)
    short = _check_rows(body)[1] if spilled or _may_be_short(body, columns) else []
    rows = counted(len(short), "row")
    story = f"The file has {rows} with too few cells, taken to be missing at the end"
    return columns, [f"{story}: the first is line {line}." for line in short[:1]]


def _parse(body: Body, numeric: set[int], mark: str, size: int) -> Any:
    places = range(size)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        try:
            return pd.read_csv(
                _Stream(body.sep.join(f'"{place}"' for place in places) + "\n", body),
                sep=r"\s+" if body.sep == SPACES else body.sep,
                header=0,
                names=places,
                decimal=mark,
                dtype={place: object for place in places if place not in numeric},
                na_values=dict.fromkeys(numeric, MARKERS),
                keep_default_na=False,
                skipinitialspace=True,
                **({} if _EXACT else {"float_precision": "round_trip"}),
            )
        except pd.errors.ParserError:
            raise _open_quote(body) from None


def _may_be_short(body: Body, columns: list[Cells]) -> bool:
    """Return whether some row may lack cells, without splitting every row to see."""
    present = filled(columns[-1])
    if present.all():
        return False
    separators = body.text.count(body.sep, body.start, body.end)
    return body.sep == SPACES or separators != len(present) * (body.width - 1)


def _check_rows(body: Body) -> tuple[int, list[int]]:
    """Refuse rows that cannot be lined up. Return the most cells in a row, and the short lines."""
    widest, short = body.width, []
    for line, row in body.rows():
        lacking = 0 < len(row) < body.width and any(row)
        if width_of(row) > body.width or (lacking and body.sep == SPACES):
            raise InputError(
                f"{body.source}: line {line} has {counted(width_of(row), 'cell')} where the table "
                f"has {body.width}. Put quotes around cells that hold the separator, mark "
                "missing cells with NA, or give --sep or --header."
            )
        widest = max(widest, len(row))
        if lacking:
            short.append(line)
    check_size(body.source, 0, widest)
    return widest, short


def _check_quotes(columns: list[Cells], body: Body) -> None:
    """Refuse a cell that has swallowed whole rows, as a stray quote makes it."""
    if body.text.find('"', body.start, body.end) < 0:
        return
    for cells in columns:
        for entry in cells.entries if isinstance(cells, Words) else ():
            if isinstance(entry, str) and "\n" in entry:
                pieces = entry.replace("\n", body.sep).split(body.sep)
                rows = entry.count(body.sep) == entry.count("\n") * (body.width - 1)
                if rows and body.sep != SPACES and any(map(is_number, pieces)):
                    raise _open_quote(body)


def _open_quote(body: Body) -> InputError:
    lines = enumerate(lines_of(body.text, body.start, body.end), start=body.first_line)
    line = next((number for number, text in lines if text.count('"') % 2), body.first_line)
    return InputError(f"{body.source}: a quote on line {line} is not closed. Close or remove it.")
