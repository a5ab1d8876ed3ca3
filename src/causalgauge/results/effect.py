"""The effect of one column on another, in their own units."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal

from causalgauge.data.errors import check_choice
from causalgauge.data.grid import Grid
from causalgauge.results.arrow import strict
from causalgauge.results.arrow_results import JSON_FORMAT
from causalgauge.results.shown import Shown
from causalgauge.results.wording import estimate_text, value_text

if TYPE_CHECKING:
    import pandas as pd

Method = Literal[
    "adjustment",
    "randomized",
    "front door",
    "instrument",
    "model",
    "exact",
    "no path",
    "not identified",
    "interrupted series",
    "staggered switch",
    "response",
]
# Each further table of an effect, with the name of its first column.
PARTS = {
    "subgroups": "group",
    "steps": "step",
    "curve": "value",
    "paths": "path",
    "alternatives": "assuming",
}


@dataclass(frozen=True)
class Contrast:
    """One difference in the mean outcome, with its 95% interval. Unknown fields are None.

    `mean` is the outcome's own, and `value` the place of this row on a numeric axis.
    """

    label: str
    estimate: float | None
    low: float | None = None
    high: float | None = None
    mean: float | None = None
    rows: int | None = None
    value: float | None = None


@dataclass(frozen=True, repr=False)
class Effect(Shown):
    """The mean `outcome` with `cause` set to the second of `values`, less that at the first.

    `estimate` is None where nothing identifies it, and `reason` says why. Where links are
    undecided, `low` and `high` span the intervals of all `alternatives`, and `settle` is the link
    that matters most. `baseline` is the mean at the first value, and `level` the outcome's level
    if that mean is a chance. `through` holds the front door's mediators, or the instruments.
    """

    cause: str
    outcome: str
    values: tuple[Any, Any]
    method: Method
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    baseline: float | None = None
    level: str | None = None
    adjusted_for: tuple[str, ...] = ()
    through: tuple[str, ...] = ()
    population: str = "all"
    rows: int | None = None
    overlap: float | None = None
    robustness: float | None = None
    reason: str | None = None
    settle: tuple[str, str] | None = None
    by: str | None = None
    curve: tuple[Contrast, ...] = ()
    subgroups: tuple[Contrast, ...] = ()
    steps: tuple[Contrast, ...] = ()
    paths: tuple[Contrast, ...] = ()
    alternatives: tuple[Contrast, ...] = ()
    notes: tuple[str, ...] = ()
    columns: tuple[dict[str, Any], ...] = ()
    source: str = field(default="", compare=False)

    @property
    def summary(self) -> str:
        """The answer in a sentence or two."""
        words, names = self.wording()
        return words.format(*names)

    def wording(self) -> tuple[str, tuple[str, ...]]:
        """Return the summary with a `{}` for each of the user's words, and those words."""
        if self.estimate is None:
            words = "The effect of {} on {} is not identified: {}."
            return words, (self.cause, self.outcome, self.reason or "")
        if self.method == "no path":
            words = "Changing {} does not change {}: {}."
            return words, (self.cause, self.outcome, self.reason or "")
        main = self._main
        words, names = self._claim(main)
        words += self._early_response
        if self.settle is None:
            return words, names
        known = [row.estimate for row in self.alternatives if row.estimate is not None]
        unknown = ", or is not identified" * (len(known) < len(self.alternatives))
        spread = max(known) - min(known)
        ends = f"{self.amount(min(known))} to {self.amount(max(known))}"
        if not unknown and spread < ((main.high or 0) - (main.low or 0)) / 10:
            return f"{words} Undecided links hardly matter: they leave {ends}.", names
        others = f"runs from {ends}{unknown}" if len(known) > 1 else "is not identified"
        words += (
            f" That takes undecided links one way. Over the other ways the answer {others}: "
            "settle first which of {} and {} causes the other."
        )
        return words, (*names, *self.settle)

    def amount(self, value: float | None, row: Contrast | None = None) -> str:
        """Return a difference in the outcome as text; that of a chance is in percentage points.

        Its digits suit the answer's interval, or that of its `row` if that is a step in time.
        """
        if value is None:
            return ""
        main = row if row and row in self.steps else self._main
        scale = 100 if self.level is not None else 1
        return estimate_text(scale * value, scale * ((main.high or 0) - (main.low or 0)))

    @property
    def in_brief(self) -> str:
        """The estimate with its interval in brackets, for a note."""
        estimate, low, high = map(self.amount, (self.estimate, self.low, self.high))
        return f"{estimate} ({low} to {high}){' percentage points' * (self.level is not None)}"

    def to_frame(self, part: str | None = None) -> "pd.DataFrame":
        """Return the subgroups, or else the steps in time, or else every level or the curve.

        `part` picks one of "subgroups", "steps", "curve", "paths" and "alternatives".
        """
        import pandas as pd

        part = self.main_part if part is None else part
        check_choice("part", part, PARTS)
        names = [PARTS[part], "estimate", "low", "high"]
        return pd.DataFrame(rows) if (rows := self.records(part)) else pd.DataFrame(columns=names)

    @property
    def main_part(self) -> str:
        """The part that `to_frame` gives unless it is told another."""
        return next((part for part in PARTS if getattr(self, part)), "curve")

    def records(self, part: str) -> list[dict[str, Any]]:
        """Return one of the parts as dicts, with the fields that apply."""
        rows: tuple[Contrast, ...] = getattr(self, part)
        known = [n for n in ("mean", "rows") if any(getattr(row, n) is not None for row in rows)]
        return [
            {PARTS[part]: row.label if row.value is None else row.value}
            | {name: getattr(row, name) for name in ("estimate", "low", "high", *known)}
            for row in rows
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as strict JSON."""
        plain = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "source"}
        parts = {part: self.records(part) for part in PARTS}
        return strict({"format": JSON_FORMAT, "summary": self.summary} | plain | parts)

    def grids(self) -> dict[str, Grid]:
        """Return the parts that say more than the summary, by heading."""
        headings = {
            "subgroups": ("By subgroup", self.by or ""),
            "steps": ("Step by step", "step"),
            "curve": ("At each value", self.cause),
            "paths": ("By path", "path"),
            "alternatives": ("Over the undecided links", "assuming"),
        }
        return {
            heading: self._grid(first, rows, part == "curve")
            for part, (heading, first) in headings.items()
            if (rows := getattr(self, part))
        }

    def _parts(self) -> Iterable[Grid | str]:
        return self.summary, *self.grids().values()

    @property
    def _main(self) -> Contrast:
        """The answer in the first way of any undecided links, with that way's own interval."""
        return next(iter(self.alternatives), Contrast("", self.estimate, self.low, self.high))

    @property
    def _early_response(self) -> str:
        """A sentence on the last step that shows an effect, if the long run does not."""
        # The margin allows for the choice among steps.
        clear = [
            s for s in self.steps if abs(s.estimate or 0) > 0.75 * ((s.high or 0) - (s.low or 0))
        ]
        main = self._main
        if self.method != "response" or not clear or not (main.low or 0) < 0 < (main.high or 0):
            return ""
        step = clear[-1]
        estimate, low, high = (self.amount(x, step) for x in (step.estimate, step.low, step.high))
        return f" Earlier there is one: {estimate} ({low} to {high}) at step {step.label}."

    def _claim(self, main: Contrast) -> tuple[str, tuple[str, ...]]:
        estimate, low, high = main.estimate or 0.0, main.low or 0.0, main.high or 0.0
        opening = "Among the treated, changing" if self.population == "treated" else "Changing"
        held = " and holding it there" * (self.method == "response")
        what = "{}" if self.level is None else "the chance that {} is {}"
        names = (self.cause, *map(value_text, self.values), self.outcome)
        names += () if self.level is None else (self.level,)
        unit = "" if self.level is None else " percentage points"
        if low <= 0 <= high:
            change, ends = f"changes {what} by {self.amount(estimate)}{unit}", [low, high]
            after = ", which could be no effect" * (low < high)
        else:
            verb = "raises" if estimate > 0 else "lowers"
            change = f"{verb} {what} by {self.amount(abs(estimate))}{unit}"
            ends, after = sorted(map(abs, (low, high))), ""
            if self.method == "interrupted series" and (self.baseline or 0) > 0:
                after = f", or by {abs(estimate) / (self.baseline or 1):.0%}"
        interval = f" (95% interval {' to '.join(map(self.amount, ends))})" * (low < high)
        return f"{opening} {{}} from {{}} to {{}}{held} {change}{interval}{after}.", names

    def _grid(self, first: str, rows: tuple[Contrast, ...], with_means: bool) -> Grid:
        cells = [
            [
                row.label,
                *[self.amount(row.mean)] * with_means,
                "no number" if row.estimate is None else self.amount(row.estimate, row),
                f"{self.amount(row.low, row)} to {self.amount(row.high, row)}"
                * (row.low != row.high),
            ]
            for row in rows
        ]
        mean, effect = ("mean", "effect") if self.level is None else ("chance, %", "effect, points")
        headings = [first, *[mean] * with_means, effect, "95% interval"]
        if not any(row[-1] for row in cells):
            headings, cells = headings[:-1], [row[:-1] for row in cells]
        return Grid(headings, cells, numeric=range(1, len(headings)))
