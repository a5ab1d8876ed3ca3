"""The answer to "which of these two is the cause?"."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from causalgauge.data.grid import Grid, grid_html
from causalgauge.data.privacy import shareable
from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Floats
from causalgauge.results.arrow import strict
from causalgauge.results.arrow_results import JSON_FORMAT

Verdict = Literal["forward", "backward", "undecided", "independent"]


@dataclass(frozen=True, eq=False)
class DirectedFit:
    """One direction's fit on a sample of rows, for plotting. Every array has one value a row."""

    title: str
    input: Column
    response: Column
    fitted: Floats
    spread: Floats
    residual: Floats


@dataclass(frozen=True)
class Direction:
    """Which way the arrow between x and y points.

    `cause` and `effect` are None unless the verdict names a direction. A positive `score` favours
    x -> y, as does a positive entry of `votes`. `probability` is that of x -> y, or None for a
    method without a calibrated one. `fits` holds the forward fits, then the backward ones.
    """

    verdict: Verdict
    cause: str | None
    effect: str | None
    score: float
    probability: float | None
    method: str
    x: str
    y: str
    rows: int
    summary: str
    votes: dict[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = field(default=(), repr=False)
    fits: Sequence[DirectedFit] = field(default=(), compare=False, repr=False)
    source: str = field(default="", compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as strict JSON."""
        shown = {k: v for k, v in vars(self).items() if k not in ("fits", "source")}
        return strict({"format": JSON_FORMAT} | shown)

    def __str__(self) -> str:
        return "\n".join([self.summary, *self.notes])

    def _repr_html_(self) -> str:
        votes = [(name, f"{vote:+.2f}") for name, vote in self.votes.items()]
        headings = ("method", f"vote for {self.x} → {self.y}")
        legend = [("", shareable(line)) for line in (self.summary, *self.notes)]
        return grid_html(Grid(headings, votes, numeric=(1,), legend=legend))
