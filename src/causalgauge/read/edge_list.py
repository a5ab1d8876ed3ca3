"""Graphs as one edge a line: two delimited names, or `a -> b` as people type it."""

import csv
import io
import re

from causalgauge.data.errors import InputError
from causalgauge.read.edges import MARKS, Edges

_ENDS = (
    ("cause", "effect"),
    ("source", "target"),
    ("from", "to"),
    ("parent", "child"),
    ("tail", "head"),
    ("src", "dst"),
    ("node1", "node2"),
)
_IS_DIRECTED = dict.fromkeys(("", "true", "yes", "y", "1", "directed"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "undirected"), False
)
_SEPARATORS = ",;\t| "
_SPACED_MARK = re.compile(rf"\s({'|'.join(map(re.escape, MARKS))})\s")
_TIGHT_MARK = re.compile(f"({'|'.join(re.escape(m) for m in MARKS if 'o' not in m)})")
_ADVICE = "Write one arrow a line as cause,effect, under the header cause,effect."

_Rows = list[tuple[int, list[str]]]


def parse_edge_list(text: str) -> Edges:
    """Return the edges under a known header, typed with arrows, or as bare pairs of names."""
    splits = [_rows(text, separator) for separator in _SEPARATORS]
    for rows in splits:
        for position, (_, cells) in enumerate(rows):
            header = [re.sub(r"[\s_]", "", cell.lower()) for cell in cells]
            for ends in _ENDS:
                if set(ends) <= set(header):
                    return _under_header(header, ends, rows[position + 1 :])
    lines = [(n, line.strip(" \t;")) for n, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith("#")]
    if lines and split_arrow(lines[-1][1]):
        return _typed(lines)
    return _bare_pairs(splits)


def split_arrow(line: str) -> list[str]:
    """Return `a -> b <- c` as names and marks in turn, or nothing if it is not such a line."""
    parts = _SPACED_MARK.split(line) if _SPACED_MARK.search(line) else _TIGHT_MARK.split(line)
    parts = [re.sub(r"""^(["'])(.*)\1$""", r"\2", part.strip()) for part in parts]
    return parts if len(parts) > 1 and all(parts) else []


def _rows(text: str, separator: str) -> _Rows:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} is not an edge ({error}). {_ADVICE}") from None
    return [(number, cells) for number, cells in rows if any(cells)]


def _under_header(header: list[str], ends: tuple[str, str], rows: _Rows) -> Edges:
    edges = Edges()
    for number, cells in rows:
        row = dict(zip(header, cells, strict=False))
        cause, effect = (_unguarded(row.get(end, "")) for end in ends)
        if not (cause and effect):
            if cells[0].startswith("#"):
                continue
            raise InputError(f"Line {number} lacks its {ends[bool(cause)]}. {_ADVICE}")
        directed = row.get("directed", "").lower()
        if directed not in _IS_DIRECTED:
            raise InputError(f"Line {number} has directed = '{directed}'. Write true or false.")
        stated = (cell for cell in cells if cell in MARKS and cell not in (cause, effect))
        plain = _IS_DIRECTED[directed] and row.get("type", "").lower() != "undirected"
        edges.add(cause, next(stated, "->" if plain else "--"), effect)
    return edges


def _unguarded(cell: str) -> str:
    """Drop the apostrophe that keeps a spreadsheet from taking a name for a formula."""
    return re.sub(r"^'(?=[=+\-@])", "", cell)


def _typed(lines: list[tuple[int, str]]) -> Edges:
    edges = Edges()
    for number, line in lines:
        if not (parts := split_arrow(line)):
            raise InputError(f"Line {number} has no arrow. Write a -> b, or start it with #.")
        for left, mark, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            edges.add(left, mark, right)
    return edges


def _bare_pairs(splits: list[_Rows]) -> Edges:
    tables = [
        [(n, [cell for cell in cells if cell]) for n, cells in rows if not cells[0].startswith("#")]
        for rows in splits
    ]
    rows = max(tables, key=lambda rows: sum(len(names) == 2 for _, names in rows))
    if not rows:
        raise InputError(f"It holds no edges. {_ADVICE}")
    for number, names in rows:
        if len(names) != 2:
            raise InputError(
                f"Line {number} is not a pair of names, nor is the file DOT, GML, GraphML, "
                f"DAGitty, Tetrad text or a result's JSON. {_ADVICE}"
            )
    return Edges(arrows=[(names[0], names[1]) for _, names in rows])
