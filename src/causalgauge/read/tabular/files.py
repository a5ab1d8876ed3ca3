"""A file of any supported format to a Sheet, with the rows and columns that were asked for."""

from collections.abc import Iterable
from dataclasses import replace

from causalgauge.data.errors import InputError, check_choice, match_name
from causalgauge.data.source import Source
from causalgauge.read.tabular.delimited import read_delimited
from causalgauge.read.tabular.frames import read_parquet
from causalgauge.read.tabular.packages import package_format, read_package_file
from causalgauge.read.tabular.sheet import Sheet
from causalgauge.read.tabular.workbook import SIGNATURES, read_workbook
from causalgauge.read.text import FilePath, decode, read_bytes

_PARQUET = b"PAR1"
_LATEST_HEADER = 100_000
_WINDOWS = (
    "The file is not UTF-8, so Windows-1252 was assumed. "
    "If names look garbled, give --encoding, such as cp1251 or gbk."
)


def read_sheet(
    path: FilePath,
    sep: str | None = None,
    decimal: str | None = None,
    header: int | bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Sheet:
    """Return a file's cells. Its content says what format it is in, whatever its extension."""
    if decimal is not None:
        decimal = {"comma": ",", "point": ".", "dot": "."}.get(decimal, decimal)
        check_choice("--decimal", decimal, (".", ","))
    if header is not None and not (isinstance(header, int) and 0 <= header <= _LATEST_HEADER):
        raise InputError(f"--header must be the number of the line with the names, not {header!r}.")
    source = "standard input" if str(path) == "-" else Source(str(path))
    content = read_bytes(path)
    if content.startswith(SIGNATURES):
        return read_workbook(content, source, sheet, decimal, header)
    if sheet is not None:
        raise InputError(f"{source}: is not a workbook, so it has no sheets. Leave out --sheet.")
    if content.startswith(_PARQUET) and b"\0" in content[:1000]:
        return read_parquet(content, source)
    if kind := package_format(content):
        return read_package_file(content, kind, source, encoding)
    text, assumed = decode(content, source, encoding)
    del content  # A large file would otherwise be held twice.
    cells = read_delimited(text, source, sep, decimal, header)
    guessed = encoding is None and assumed == "cp1252"
    return replace(cells, notes=(_WINDOWS, *cells.notes)) if guessed else cells


def selected(sheet: Sheet, columns: Iterable[str] | None, drop: Iterable[str]) -> Sheet:
    """Return the sheet with only `columns` (all if None) less `drop`, in the file's order."""

    def matched(names: Iterable[str]) -> set[str]:
        return {match_name(name, sheet.columns, where=sheet.source) for name in names}

    wanted = (set(sheet.columns) if columns is None else matched(columns)) - matched(drop)
    return replace(sheet, columns={n: c for n, c in sheet.columns.items() if n in wanted})
