"""Results as grids of text, which plain text, notebooks, the terminal and the page all show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from causalgauge.data.grid import Grid, grid_html, grid_text, text_html
from causalgauge.data.text import printable
from causalgauge.results.arrow import Arrow
from causalgauge.results.wording import (
    CAUTIONS,
    NO_ARROWS,
    bits_text,
    interval_text,
    link_text,
    sign_text,
)

# A repr stops here, as a data frame's does.
_MOST_ROWS = 60
_EXACT_DECIMALS = 6


@dataclass(frozen=True)
class Field:
    """How one field of an arrow is headed and written."""

    name: str
    heading: str
    write: Callable[[Any], str] = bits_text
    numeric: bool = True

    def text(self, arrow: Arrow) -> str:
        """Return this field of an arrow, or nothing where it does not apply."""
        if self.name in ("low", "sign"):
            return (interval_text if self.name == "low" else sign_text)(arrow)
        value = getattr(arrow, self.name)
        return "" if value is None else self.write(value)


_FIELDS = (
    Field("lag", "lag", str),
    Field("bits", "bits"),
    Field("low", "95% interval"),
    Field("true_bits", "true bits"),
    Field("reverse_bits", "if reversed"),
    Field("transfer_entropy", "transfer entropy"),
    Field("granger_ratio", "Granger ratio"),
    Field("directed_information", "directed information"),
    Field("sign", "sign", numeric=False),
    Field("reason", "direction", str, numeric=False),
    Field("present", "present", "{:.0%}".format),
    Field("same_direction", "same way", "{:.0%}".format),
    Field("rows", "rows", "{:,}".format),
)
_SPARE = ("rows", "granger_ratio", "reverse_bits", "reason")


def fields_of(arrows: Sequence[Arrow]) -> list[Field]:
    """Return the fields that say something about any of these arrows."""
    fields = [field for field in _FIELDS if any(field.text(arrow) for arrow in arrows)]
    if any(arrow.low != arrow.high for arrow in arrows):
        return fields
    exact = partial(bits_text, decimals=_EXACT_DECIMALS)
    return [replace(field, write=exact) if field.write is bits_text else field for field in fields]


def arrows_grid(arrows: Sequence[Arrow]) -> Grid:
    """Return one row per arrow, with a mark for each caution and a legend for the marks."""
    counts = {arrow.rows for arrow in arrows}
    fields = [field for field in fields_of(arrows) if field.name != "rows" or len(counts) > 1]
    cautions = [caution for caution in CAUTIONS if any(map(caution.applies, arrows))]
    rows = [
        [
            arrow.cause,
            f"{link_text(arrow)} {arrow.effect}",
            *(field.text(arrow) for field in fields),
            *(["".join(c.mark for c in cautions if c.applies(arrow))] if cautions else []),
        ]
        for arrow in arrows
    ]
    legend = [(caution.mark, f"{caution.label}: {caution.meaning}") for caution in cautions]
    if any(arrow.directed is False for arrow in arrows):
        legend.insert(
            0, ("--", "undecided: the data cannot say which way; shown in its likelier order")
        )
    place = {field.name: index for index, field in enumerate(fields, start=2)}
    return Grid(
        ["cause", "   effect", *(field.heading for field in fields), *([""] if cautions else [])],
        rows,
        numeric=[place[field.name] for field in fields if field.numeric],
        spare=[place[name] for name in _SPARE if name in place],
        legend=legend,
    )


def arrows_text(
    arrows: Sequence[Arrow], lagged: Sequence[Arrow] | None, notes: Sequence[str]
) -> str:
    """Return arrows, their rows by lag and notes as plain text."""
    parts = [grid_text(p) if isinstance(p, Grid) else p for p in _parts(arrows, lagged)]
    listed = "\n".join(f"- {printable(note)}" for note in notes)
    return "\n\n".join([*parts, listed] if notes else parts)


def arrows_html(
    arrows: Sequence[Arrow], lagged: Sequence[Arrow] | None, notes: Sequence[str]
) -> str:
    """Return arrows, their rows by lag and notes as HTML."""
    parts = [grid_html(p) if isinstance(p, Grid) else f"<p>{p}</p>" for p in _parts(arrows, lagged)]
    listed = "".join(f"<li>{text_html(note)}</li>" for note in notes)
    return f"<div>{''.join(parts)}<ul>{listed}</ul></div>"


def _parts(arrows: Sequence[Arrow], lagged: Sequence[Arrow] | None) -> list[Grid | str]:
    by_lag = ["By lag:", *_first_rows(lagged, "by_lag")] if lagged else []
    return [*(_first_rows(arrows, "to_frame()") if arrows else [NO_ARROWS]), *by_lag]


def _first_rows(arrows: Sequence[Arrow], home: str) -> list[Grid | str]:
    rest = len(arrows) - _MOST_ROWS
    more = [f"... and {rest:,} more, which {home} lists."] if rest > 0 else []
    return [arrows_grid(arrows[:_MOST_ROWS]), *more]
