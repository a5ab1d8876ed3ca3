"""A result as text for a terminal or a pipe."""

from collections.abc import Mapping, Sequence
from typing import IO, Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from causalgauge.data.grid import Grid, grid_text
from causalgauge.data.text import cell_width, printable
from causalgauge.report.outline import outline_of
from causalgauge.report.prose.sentence import joined

_GAP = 2
_WIDEST_PROSE = 100


def terminal_text(result: Any, stream: IO[str]) -> str:
    """Return what to write to `stream`. A terminal gets its width respected; a pipe, whole rows."""
    outline = outline_of(result)
    console = Console(file=stream, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 80
    blocks = [_rendered(console, Text(printable(str(outline.headline)), style="bold"))]
    if outline.decisions:
        blocks[0] += "".join(_rendered(console, Text(printable(str(d)))) for d in outline.decisions)
    blocks += _tables(console, outline.leading)
    said = [
        joined([found.claim, found.amount, *[found.support] * (found.position is None)])
        for found in outline.findings
    ]
    if said or outline.caveats:
        marked = [("*", str(s)) for s in said] + [("!", str(s)) for s in outline.caveats]
        blocks.append(_hanging(console, marked))
    blocks += _tables(console, outline.tables)
    if notes := [note for note in outline.notes if note != outline.rows]:
        blocks.append(_hanging(console, [("-", note) for note in notes]))
    return "\n".join(blocks)


def _tables(console: Console, tables: Mapping[str, Grid]) -> list[str]:
    return [
        _rendered(console, Text(printable(heading), style="bold")) * (heading != "Arrows")
        + _grid(console, grid)
        for heading, grid in tables.items()
    ]


def _grid(console: Console, grid: Grid) -> str:
    legend = _hanging(console, grid.legend) if grid.legend else ""
    if not grid.rows:
        return legend
    if not console.is_terminal:
        return grid_text(Grid(grid.headings, grid.rows, grid.numeric)) + "\n" + legend
    rows = [[printable(cell) for cell in row] for row in grid.rows]
    widths = {
        column: max(map(cell_width, [*heading.split(), *(row[column] for row in rows)]))
        for column, heading in enumerate(grid.headings)
    }
    for column in grid.spare:
        if sum(widths.values()) + _GAP * (len(widths) - 1) > console.width:
            del widths[column]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for column, width in widths.items():
        # Text folds onto further lines where it must; it is never cut short.
        side: Any = "right" if column in grid.numeric else "left"
        fixed = width if column in grid.numeric else None
        table.add_column(Text(grid.headings[column]), justify=side, overflow="fold", width=fixed)
    for row in rows:
        table.add_row(*(Text(row[column]) for column in widths))
    return _rendered(console, table, console.width) + legend


def _hanging(console: Console, items: Sequence[tuple[str, str]]) -> str:
    """Return (mark, text) pairs, with the text wrapped beside its mark."""
    table = Table.grid(padding=(0, 1))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for mark, text in items:
        table.add_row(Text(mark), Text(printable(text)))
    return _rendered(console, table)


def _rendered(console: Console, content: RenderableType, width: int = _WIDEST_PROSE) -> str:
    with console.capture() as captured:
        console.print(content, width=width, overflow="fold")
    return "".join(line.rstrip() + "\n" for line in captured.get().splitlines())
