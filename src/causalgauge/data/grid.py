"""A table of text, laid out for a terminal or a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from causalgauge.data.text import cell_width, printable


@dataclass(frozen=True)
class Grid:
    """Rows of text under headings.

    `numeric` lists the columns to align right, and `spare` those that a narrow view may leave
    out, least needed first. `legend` has (mark, meaning) pairs that explain the cells.
    """

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    spare: Sequence[int] = ()
    legend: Sequence[tuple[str, str]] = ()


def grid_text(grid: Grid) -> str:
    """Return a grid as aligned plain text."""
    lines = [[printable(cell) for cell in row] for row in (grid.headings, *grid.rows)]
    widths = [max(map(cell_width, column)) for column in zip(*lines, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - cell_width(cell))
        return padding + cell if column in grid.numeric else cell + padding

    text = ["  ".join(padded(*cell) for cell in enumerate(line)).rstrip() for line in lines]
    return "\n".join([*text, *(printable(f"{mark:2} {what}") for mark, what in grid.legend)])


def grid_html(grid: Grid) -> str:
    """Return a grid as an HTML table for a notebook."""

    def row(tag: str, cells: Sequence[str]) -> str:
        sides = ("right" if column in grid.numeric else "left" for column in range(len(cells)))
        inner = "".join(
            f'<{tag} style="text-align:{side}">{text_html(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{inner}</tr>"

    body = "".join(row("td", cells) for cells in grid.rows)
    table = f"<table><thead>{row('th', grid.headings)}</thead><tbody>{body}</tbody></table>"
    legend = (text_html(" ".join(entry)) for entry in grid.legend)
    return table + "".join(f"<div><small>{line}</small></div>" for line in legend)


def text_html(text: str) -> str:
    # Notebooks typeset whatever stands between two dollar signs within one element.
    return escape(printable(text)).replace("$", "<span>$</span>")
