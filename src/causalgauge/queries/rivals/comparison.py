"""Causal strength beside the other measures of the same arrows."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from causalgauge.data.errors import match_name
from causalgauge.data.graph import Pair
from causalgauge.data.grid import Grid, grid_html, grid_text
from causalgauge.data.privacy import shareable
from causalgauge.results.arrow import strict
from causalgauge.results.arrow_results import JSON_FORMAT

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Measure:
    """One measure's `value`, or None with the `reason` why it does not apply.

    `name` is for programs and `title` for people. `low` and `high` bound an estimate.
    """

    name: str
    title: str
    value: float | None
    unit: str
    low: float | None = None
    high: float | None = None
    reason: str | None = None


@dataclass(frozen=True, repr=False)
class Comparison:
    """Every measure of some arrows. `comparison["mutual_information"]` is one of them."""

    arrows: tuple[Pair, ...]
    measures: tuple[Measure, ...]
    notes: tuple[str, ...] = ()
    source: str = field(default="", compare=False)

    def __getitem__(self, name: str) -> Measure:
        by_name = {measure.name: measure for measure in self.measures}
        return by_name[match_name(name, by_name, "measure")]

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per measure."""
        import pandas as pd

        frame = pd.DataFrame(map(asdict, self.measures))
        return frame.astype(dict.fromkeys(("value", "low", "high"), float))

    def to_dict(self) -> dict[str, Any]:
        """Return the result as strict JSON."""
        arrows = [{"cause": cause, "effect": effect} for cause, effect in self.arrows]
        measures = list(map(asdict, self.measures))
        return strict(
            {"format": JSON_FORMAT, "arrows": arrows, "measures": measures, "notes": self.notes}
        )

    def grid(self, *, notes: bool = False) -> Grid:
        """Return one row per measure, with the reasons below, and the notes if asked for."""
        reasons = list(dict.fromkeys(m.reason for m in self.measures if m.reason))
        marks = {reason: f"({number})" for number, reason in enumerate(reasons, 1)}
        rows = [
            [m.title, marks[m.reason], "", ""]
            if m.reason
            else [m.title, f"{m.value:.4f}", m.unit, _interval(m)]
            for m in self.measures
        ]
        width = 4 if any(row[3] for row in rows) else 3
        legend = [(mark, reason) for reason, mark in marks.items()]
        return Grid(
            ["measure", "value", "unit", "95% interval"][:width],
            [row[:width] for row in rows],
            numeric=(1, 3),
            legend=legend + [("-", shareable(note)) for note in self.notes if notes],
        )

    def __repr__(self) -> str:
        return grid_text(self.grid(notes=True))

    def _repr_html_(self) -> str:
        return grid_html(self.grid(notes=True))


def _interval(measure: Measure) -> str:
    return "" if measure.low is None else f"{measure.low:.3f} to {measure.high:.3f}"
