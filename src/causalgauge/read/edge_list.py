"""Graphs as one edge a line: two delimited names, or `a -> b` as people type it."""

import csv
import io
import re

from causalgauge.data.errors import InputError
from causalgauge.read.edges import MARKS, Edges
from causalgauge.results.hidden import mark_of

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
_SEPARATORS = "\t;|, "
_SPACED_MARK = re.compile(rf"\s({'|'.join(map(re.escape, MARKS))})\s")
_TIGHT_MARK = re.compile(f"({'|'.join(re.escape(m) for m in MARKS if 'o' not in m)})")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?%?", re.IGNORECASE)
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
        confounded = row.get("maybeconfounded", "").lower() == "true"
        edges.add(cause, next(stated, mark_of(plain, confounded)), effect)
    return edges


def _unguarded(cell: str) -> str:
    """Drop the apostrophe that keeps a spreadsheet from taking a name for a formula."""
    return re.sub(r"^'(?=[=+\-@])", "", cell)


def _typed(lines: list[tuple[int, str]]) -> Edges:
    """Return the edges of lines such as `a -> b`, below any title that a blank line sets off."""
    edges = Edges()
    if lines[1:] and lines[1][0] > lines[0][0] + 1 and not split_arrow(lines[0][1]):
        lines = lines[1:]
    for number, line in lines:
        if not (parts := split_arrow(line)):
            raise InputError(f"Line {number} has no arrow. Write a -> b, or start it with #.")
        for left, mark, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            edges.add(left, mark, right)
    return edges


def _bare_pairs(splits: list[_Rows]) -> Edges:
    """Return each line's first two cells as an arrow, below any title."""
    tables = [
        [(n, _trimmed(cells)) for n, cells in rows if not cells[0].startswith("#")]
        for rows in splits
    ]
    # Names and decimals hold commas and spaces too, so those separate only if nothing else does.
    counts = [sum(len(cells) > 1 for _, cells in rows) for rows in tables]
    best = max(counts[:-1]) if 2 * max(counts[:-1]) >= counts[-1] > 0 else max(counts)
    rows = _below_title(tables[counts.index(best)])
    if not rows:
        raise InputError(f"It holds no edges. {_ADVICE}")
    described = _further_cells_describe([cells for _, cells in rows])
    edges = Edges()
    for number, cells in rows:
        if len(cells) > 2 and cells[1] in MARKS:
            edges.add(*cells[:3])
        elif len(cells) == 2 or (len(cells) > 2 and cells[1] and described):
            edges.add(cells[0], next((cell for cell in cells[2:] if cell in MARKS), "->"), cells[1])
        else:
            raise InputError(
                f"Line {number} is not a pair of names, nor is the file DOT, GML, GraphML, "
                f"DAGitty, Tetrad text or a result's JSON. {_ADVICE}"
            )
    return edges


def _trimmed(cells: list[str]) -> list[str]:
    filled = [place for place, cell in enumerate(cells) if cell]
    return cells[filled[0] : filled[-1] + 1]


def _below_title(rows: _Rows) -> _Rows:
    """Drop single cells above the first edge, and a line of many words above a blank one."""
    if len(rows) > 1 and rows[1][0] > rows[0][0] + 1 and len(rows[0][1]) > len(rows[1][1]):
        rows = rows[1:]
    return rows[next((at for at, (_, cells) in enumerate(rows) if len(cells) > 1), 0) :]


def _further_cells_describe(lines: list[list[str]]) -> bool:
    """Say whether cells past the second are weights or remarks.

    In an adjacency matrix or list, or in `cause relation effect`, they belong to the graph itself.
    """
    lines = [cells for cells in lines if len(cells) > 1]
    causes, effects = ({cells[end] for cells in lines} for end in (0, 1))
    further = {cell for cells in lines for cell in cells[2:]}
    if all(_NUMBER.fullmatch(cells[1]) for cells in lines[1:] or lines):
        square = all(len(cells) in (len(lines), len(lines) + 1) for cells in lines[1:])
        return not square and all(map(_NUMBER.fullmatch, causes))
    if all(map(_NUMBER.fullmatch, further - set(MARKS))):
        return True
    aligned = len(set(map(len, lines))) == 1
    return aligned and bool(causes & effects) and not further & (causes | effects)
