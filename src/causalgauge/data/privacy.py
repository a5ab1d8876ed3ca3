"""What a result that is sent on may say about the rows that it came from."""

from dataclasses import replace
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from causalgauge.data.table import Column

# The usual threshold rule of statistical disclosure control.
FEWEST_SHOWN = 5


class Private(str):
    """Text that quotes cells. It is for the terminal; pages and JSON get its `shared` form.

    Text that is made from it is plain again, and must be marked anew.
    """

    shared: str

    def __new__(cls, text: str, shared: str = "") -> Self:
        self = super().__new__(cls, text)
        self.shared = shared
        return self


def shareable(text: str) -> str:
    """Return the form of a note or a level that may be sent on."""
    return text.shared if isinstance(text, Private) else text


def with_rare_levels_private(column: "Column") -> "Column":
    """Return the column with each level that few rows hold known to others only by its place."""
    import numpy as np

    codes = column.values[~np.isnan(column.values)] if column.levels else np.empty(0)
    counts = np.bincount(codes.astype(int), minlength=len(column.levels))
    levels = (
        level if counts[place] >= FEWEST_SHOWN else Private(level, f"(rare {place + 1})")
        for place, level in enumerate(column.levels)
    )
    return replace(column, levels=tuple(levels))
