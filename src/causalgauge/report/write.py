"""A result as a file, in the format that the file's extension names."""

import csv
import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from causalgauge.data.errors import InputError
from causalgauge.data.source import Source
from causalgauge.parallel.workers import Progress, Workers
from causalgauge.read.text import FilePath
from causalgauge.report.files import check_destination, write_atomically
from causalgauge.report.graph_formats import GRAPH_WRITERS
from causalgauge.report.outline import outline_of
from causalgauge.results.arrow_results import ArrowResult

_PICTURES = (".svg", ".png", ".pdf")
_FOR_ANY_RESULT = (".html", ".htm", *_PICTURES, ".json", ".csv")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_report(
    result: Any,
    path: FilePath,
    *,
    command: str | None = None,
    show_rows: bool = False,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> None:
    """Write a result as a page, a picture, a table or a graph, by the extension of `path`.

    Any result can be .html, .svg, .png, .pdf, .json or .csv. One with arrows can also be a graph
    that `read_graph` reads back: .dot, .gml, .graphml, .dagitty or .tetrad. A page ends with
    `command`, if given, as the way to reproduce it. A file is replaced whole or not at all.
    No file holds a single row of the table, unless `show_rows` has its pictures draw them.
    """
    check_output(
        path, Source(outline_of(result).source).files, graph=isinstance(result, ArrowResult)
    )
    extension = Path(path).suffix.lower()
    workers = Workers(n_jobs, progress)
    write_atomically(path, _content(result, extension, command, show_rows, workers))


def check_output(path: FilePath, inputs: Iterable[FilePath], *, graph: bool) -> None:
    """Refuse an output path at fault. `graph` says whether the result will be a graph."""
    extension = Path(path).suffix.lower()
    known = (*_FOR_ANY_RESULT, *(GRAPH_WRITERS if graph else ()))
    if extension not in known:
        fault = f"has the unknown extension '{extension}'" if extension else "has no extension"
        if extension in GRAPH_WRITERS:
            fault = f"{extension} holds a graph, which this result is not"
        raise InputError(f"{path}: {fault}. End the name in one of {', '.join(known)}.")
    check_destination(path, inputs)


def json_text(result: Any) -> str:
    """Return a result as strict JSON, in ASCII so that any terminal passes it on unharmed."""
    return json.dumps(result.to_dict(), indent=2, allow_nan=False) + "\n"


def _content(
    result: Any, extension: str, command: str | None, show_rows: bool, workers: Workers
) -> bytes:
    if extension in _PICTURES:
        from causalgauge.report.drawing.figure import figure_bytes
        from causalgauge.report.plot import plot

        return figure_bytes(plot(result, show_rows=show_rows), extension[1:])
    if extension in GRAPH_WRITERS:
        text = GRAPH_WRITERS[extension](result)
    elif extension == ".json":
        text = json_text(result)
    elif extension == ".csv":
        text = _csv_text(result)
    else:
        from causalgauge.report.page import page_html

        text = page_html(result, command, show_rows, workers)
    return text.encode(errors="backslashreplace")


def _csv_text(result: Any) -> str:
    records = outline_of(result).records
    names = dict.fromkeys(name for record in records for name in record) or ("cause", "effect")
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(names)
    writer.writerows([_cell(record.get(name)) for name in names] for record in records)
    # Excel reads UTF-8 as such only after a byte order mark.
    return text.getvalue() if text.getvalue().isascii() else "\ufeff" + text.getvalue()


def _cell(value: Any) -> Any:
    """Return a value that no spreadsheet takes for a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
