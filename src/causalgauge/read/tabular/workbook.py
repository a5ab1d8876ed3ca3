"""Excel and OpenDocument workbooks to a Sheet."""

import io
import re
import zipfile
import zlib
from functools import cache, partial
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from causalgauge.data.errors import InputError, match_name, quoted
from causalgauge.read.tabular import layout as lay
from causalgauge.read.tabular.frames import cells_of
from causalgauge.read.tabular.numbers import evident_mark
from causalgauge.read.tabular.sheet import Sheet, as_entry, check_size, excerpt, label, make_sheet
from causalgauge.read.text import MAX_UNPACKED_BYTES, too_large

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_LEAST_ROWS = 10  # A sheet with fewer is a cover page, if another has more.
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')
_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,9})"')
_MODEST_CELLS = 10_000_000


def read_workbook(
    content: bytes, source: str, sheet: str | int | None, decimal: str | None, header: int | None
) -> Sheet:
    """Return the table on the named or numbered sheet, or else on the first that holds one."""
    try:
        if content.startswith(SIGNATURES[0]):
            _check_archive(content, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        merges = b"content.xml" not in content  # calamine has none to give for OpenDocument.
        load = cache(partial(book.get_sheet_by_name, load_merged_cells=merges))
        page, notes = _choose_page(book, load, sheet, source)
        check_size(source, page.height, page.width)
        grid = _grid(page, page.merged_cell_ranges if merges else ())
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{source}: is not a workbook that can be read ({excerpt(str(error), 60)}). "
            "If it is a zip archive, unpack it; otherwise save it again, without a password."
        ) from None
    top = page.start[0] + 1 if page.start else 1
    names, body, skipped = _find_table(grid, top, header, source)
    columns = [
        cells_of(np.array([None if cell == "" else cell for cell in column], dtype=object), name)
        for name, column in zip(names, zip(*body, strict=True), strict=True)
    ]
    typed = (cell for row in body[: lay.HEAD_ROWS] for cell in row if isinstance(cell, str))
    return make_sheet(source, names, columns, notes + skipped, decimal or evident_mark(typed))


def _find_table(
    grid: list[list[Any]], top: int, header: int | bool | None, source: str
) -> tuple[lay.Row, list[list[Any]], list[str]]:
    """Return the names, the rows of data and notes on the rest, of a grid that starts at `top`."""
    rows = [_texts(row) for row in grid[: lay.HEAD_ROWS + (header or 0)]]
    lines = range(top, top + len(rows))
    layout = lay.find_layout(rows, lines, header, source)
    foot = [_texts(row) for row in grid[max(layout.start, len(grid) - lay.FOOT_ROWS) :]]
    count = lay.count_footer(foot, rows[layout.start :])
    names = [""] * len(grid[0]) if layout.header is None else rows[layout.header]
    empty = [row.count("") == len(row) for row in grid]
    data = [p for p in range(layout.start, len(grid) - count) if not empty[p] and grid[p] != names]
    if not data:
        raise InputError(f"{source}: has names but no rows. Choose a sheet with --sheet.")
    after_gaps = ((top + p, _texts(grid[p])) for p in data[1:] if empty[p - 1] or empty[p - 2])
    lay.check_one_table(after_gaps, rows[layout.start :], source)
    notes = lay.layout_notes(rows, lines, layout, foot[len(foot) - count :])
    return names, [grid[place] for place in data], notes


def _texts(row: list[Any]) -> list[str]:
    return [label(as_entry(cell)) for cell in row]


def _choose_page(
    book: Any, load: Any, sheet: str | int | None, source: str
) -> tuple[Any, list[str]]:
    """Return a sheet, and a note if there were others to choose from."""
    names = book.sheet_names
    if sheet is not None:
        numbers = {str(number): name for number, name in enumerate(names, start=1)}
        wanted = str(sheet) if sheet in names else numbers.get(str(sheet), sheet)
        return load(match_name(wanted, names, "sheet", source)), []
    shown = [
        about.name
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    if not shown:
        raise InputError(f"{source}: has no visible sheet of cells. Name one with --sheet.")
    page = next(filter(_holds_data, map(load, shown)), None)
    page = page or max(map(load, shown), key=lambda page: page.height * page.width)
    others = [name for name in shown if name != page.name]
    note = f"Read the sheet '{page.name}'. To read {quoted(others)} instead, give --sheet."
    return page, [note] if others else []


def _grid(page: Any, merged: Any) -> list[list[Any]]:
    """Return a sheet's rows, with a cell that is merged downward repeated in each of its rows."""
    grid, (top, left) = page.to_python(), page.start or (0, 0)
    for (first, column), (last, right) in merged or ():
        if column == right and first >= top and 0 <= column - left < page.width:
            for row in grid[first - top + 1 : last - top + 1]:
                row[column - left] = grid[first - top][column - left]
    return grid


def _holds_data(page: Any) -> bool:
    """Return whether a sheet is long and wide enough, with values in it and not only prose."""
    if page.height <= _LEAST_ROWS or page.width < 2:
        return False
    rows = [_texts(row) for row in page.to_python(nrows=lay.HEAD_ROWS)]
    profile = lay.Profile(rows)
    return bool(profile.numeric) and sum(map(profile.is_data, rows)) >= _LEAST_ROWS


def _check_archive(content: bytes, source: str) -> None:
    """Refuse a workbook that unpacks to too much, or whose cells lie too far apart to be held."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise too_large(source, MAX_UNPACKED_BYTES, "unpacks to")
        for name in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                continue
            with archive.open(name) as member:
                start = member.read(4096)
                rows, columns = _reach(_DIMENSION.findall(start))
                # Empty cells with a format count toward the stated size, so look at the others.
                if not 1 < rows * columns <= _MODEST_CELLS:
                    check_size(source, *_reach(_FILLED_CELL.findall(start + member.read())))


def _reach(cells: list[tuple[bytes, bytes]]) -> tuple[int, int]:
    """Return the last row and column among references such as (b"AB", b"12")."""
    letters = max((column for column, _ in cells), key=lambda text: (len(text), text), default=b"")
    column = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    return max((int(row) for _, row in cells), default=0), column
