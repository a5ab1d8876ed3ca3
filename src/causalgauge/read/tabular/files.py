"""A file of any supported format to a Sheet, with the rows and columns that were asked for."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from causalgauge.data.errors import InputError, check_choice, match_name
from causalgauge.read.tabular.delimited import read_delimited
from causalgauge.read.tabular.frames import read_parquet
from causalgauge.read.tabular.sheet import Cells, Instants, Sheet, Words
from causalgauge.read.tabular.workbook import SIGNATURES, read_workbook
from causalgauge.read.text import FilePath, decode, read_bytes

_PARQUET = b"PAR1"
_LATEST_HEADER = 100_000


def read_sheet(
    path: FilePath,
    sep: str | None,
    decimal: str | None,
    header: int | bool | None,
    encoding: str | None,
    sheet: str | int | None,
) -> Sheet:
    """Return a file's cells. Its content says what format it is in, whatever its extension."""
    if decimal is not None:
        decimal = {"comma": ",", "point": ".", "dot": "."}.get(decimal, decimal)
        check_choice("--decimal", decimal, (".", ","))
    if header is not None and not (isinstance(header, int) and 0 <= header <= _LATEST_HEADER):
        raise InputError(f"--header must be the number of the line with the names, not {header!r}.")
    source = "standard input" if str(path) == "-" else str(path)
    content = read_bytes(path)
    if content.startswith(SIGNATURES):
        return _without_sums(read_workbook(content, source, sheet, decimal, header))
    if sheet is not None:
        raise InputError(f"{source}: is not a workbook, so it has no sheets. Leave out --sheet.")
    if content.startswith(_PARQUET) and b"\0" in content[:1000]:
        return read_parquet(content, source)
    text = decode(content, source, encoding)
    del content  # A large file would otherwise be held twice.
    return _without_sums(read_delimited(text, source, sep, decimal, header))


def selected(sheet: Sheet, columns: Iterable[str] | None, drop: Iterable[str]) -> Sheet:
    """Return the sheet with only `columns` (all if None) less `drop`, in the file's order."""

    def matched(names: Iterable[str]) -> set[str]:
        return {match_name(name, sheet.columns, where=sheet.source) for name in names}

    wanted = (set(sheet.columns) if columns is None else matched(columns)) - matched(drop)
    return replace(sheet, columns={n: c for n, c in sheet.columns.items() if n in wanted})


def _without_sums(sheet: Sheet) -> Sheet:
    """Return the sheet without a last row that adds up the others, however it is labelled."""
    numbers = [c for c in sheet.columns.values() if isinstance(c, np.ndarray) and len(c) > 5]
    ending = [values for values in numbers if np.isfinite(values[-1])]
    if 2 * sum(map(_ends_in_its_sum, ending)) <= len(ending):
        return sheet
    columns = {name: _without_last(cells) for name, cells in sheet.columns.items()}
    note = "Skipped the last row, which is the sum of the others."
    return replace(sheet, columns=columns, notes=(*sheet.notes, note))


def _ends_in_its_sum(values: np.ndarray) -> bool:
    terms = values[:-1][np.abs(values[:-1]) < 1e300]
    if np.count_nonzero(terms) < 5 or abs(values[-1]) <= np.abs(terms).max():
        return False
    return bool(np.isclose(terms.sum(), values[-1], rtol=1e-4, atol=0))


def _without_last(cells: Cells) -> Cells:
    if isinstance(cells, Words):
        words = replace(cells, codes=cells.codes[:-1])
        return words.only(words.counts() > 0)
    return replace(cells, seconds=cells.seconds[:-1]) if isinstance(cells, Instants) else cells[:-1]
