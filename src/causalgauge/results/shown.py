"""How a result prints, as plain text and in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from causalgauge.data.grid import Grid, grid_html, grid_text, text_html
from causalgauge.data.privacy import shareable
from causalgauge.data.text import printable


class Shown(ABC):
    """A result that prints as paragraphs and tables, followed by its notes."""

    notes: tuple[str, ...]

    @abstractmethod
    def _parts(self) -> Iterable[Grid | str]:
        """Return the paragraphs and tables, in order."""

    def __str__(self) -> str:
        return self._text(self.notes)

    def __repr__(self) -> str:
        # A notebook saves this text beside the HTML.
        return self._text(map(shareable, self.notes))

    def _repr_html_(self) -> str:
        parts = "".join(
            grid_html(p) if isinstance(p, Grid) else f"<p>{text_html(p)}</p>" for p in self._parts()
        )
        listed = "".join(f"<li>{text_html(shareable(note))}</li>" for note in self.notes)
        return f"<div>{parts}<ul>{listed}</ul></div>"

    def _text(self, notes: Iterable[str]) -> str:
        parts = (grid_text(p) if isinstance(p, Grid) else printable(p) for p in self._parts())
        listed = "\n".join(f"- {printable(note)}" for note in notes)
        return "\n\n".join(filter(None, [*parts, listed]))
