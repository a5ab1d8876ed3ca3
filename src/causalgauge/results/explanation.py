"""Why some rows differ from the usual ones."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from causalgauge.data.graph import Pair
from causalgauge.data.grid import Grid
from causalgauge.data.text import counted
from causalgauge.results.arrow import strict
from causalgauge.results.arrow_results import JSON_FORMAT
from causalgauge.results.shown import Shown
from causalgauge.results.wording import number_text, p_text

if TYPE_CHECKING:
    import pandas as pd

_MOST_SHOWN = 15
_CHANGES = {
    "higher": "was higher than usual",
    "lower": "was lower than usual",
    "wider": "varied more than usual",
    "narrower": "varied less than usual",
    "shape": "had an unusual distribution",
    "mix": "had an unusual mix of levels",
}
_MOST_NAMED = 3


@dataclass(frozen=True)
class Cause:
    """One column's part in the outcome's change, in the outcome's units, with a 95% interval.

    `blame` ranks the causes and sums to 1. `changed` says that the column's own mechanism was not
    as usual, allowing for the number tested; `p_value` does not allow for that, and `change` names
    its kind. `spread` is the part in a shift of the outcome's standard deviation. In a series the
    trouble began `lag` steps before the rows in question.
    """

    cause: str
    contribution: float
    low: float
    high: float
    blame: float
    changed: bool
    change: str
    p_value: float
    spread: float | None = None
    lag: int | None = None


@dataclass(frozen=True)
class Reading:
    """A column's mean, or the share of one `level`, in the usual rows and in those in question.

    Nine in ten usual values lie from `low` to `high`. `observed` is NaN if nothing was recorded.
    In a series it is taken `lag` steps before the rows in question.
    """

    usual: float
    observed: float
    low: float | None = None
    high: float | None = None
    level: str | None = None
    lag: int = 0


@dataclass(frozen=True, repr=False)
class Explanation(Shown):
    """The outcome and its ancestors as `causes`, with the likeliest root cause first.

    Their contributions add up to `observed` less `expected`: the usual mean or, for a series, the
    forecast from the steps before. `kind` is "rows" or "shift". `path` leads from the first cause
    to the outcome along `arrows`, and `readings` has each column's usual and observed values.
    """

    outcome: str
    kind: str
    rows: int
    usual_rows: int
    expected: float
    causes: tuple[Cause, ...]
    readings: dict[str, Reading]
    arrows: tuple[Pair, ...]
    path: tuple[str, ...]
    columns: tuple[dict[str, Any], ...] = ()
    notes: tuple[str, ...] = ()
    source: str = field(default="", compare=False)

    @property
    def observed(self) -> float:
        """The outcome's mean in the rows in question."""
        return self.readings[self.outcome].observed

    @property
    def change(self) -> float:
        """What the contributions add up to."""
        return self.observed - self.expected

    @property
    def root_causes(self) -> tuple[str, ...]:
        """The columns whose own mechanism was not as usual. It is empty if nothing changed."""
        return tuple(cause.cause for cause in self.causes if cause.changed)

    @property
    def summary(self) -> str:
        """The answer in two sentences."""
        words, names = self.headline()
        return words.format(*names)

    def headline(self) -> tuple[str, tuple[str, ...]]:
        """Return the summary's words, with a `{}` for each of the user's names, and those names."""
        level = self.readings[self.outcome].level
        subject, names = "{}", [self.outcome]
        if level is not None:
            subject, names = "The share of rows in which {} is {}", [self.outcome, level]
        where = "in this row" if self.rows == 1 else f"over these {counted(self.rows, 'row')}"
        observed, expected = (self.amount(value) for value in (self.observed, self.expected))
        words = f"{subject} is {observed} {where}, where {expected} was expected. "
        if level is not None and self.rows == 1:
            chance = number_text(self.expected if self.observed else 1 - self.expected)
            verb = "is" if self.observed else "is not"
            words = f"{{}} {verb} {{}} {where}, which had a chance of {chance}. "
        if not self.root_causes:
            words += "No root cause was found: nothing changed by more than chance allows."
            return words, tuple(names)
        first, *others = (cause for cause in self.causes if cause.changed)
        words += f"The likeliest root cause is {{}}, which {self.phrase(first)}"
        words += f" and accounts for {self.amount(first.contribution, '+')}."
        named, rest = [cause.cause for cause in others[:_MOST_NAMED]], len(others) - _MOST_NAMED
        if named:
            more = f" and {rest:,} more" * (rest > 0)
            words += f" Also changed: {', '.join(['{}'] * len(named))}{more}."
        return words, (*names, first.cause, *named)

    def phrase(self, cause: Cause) -> str:
        """Return what a root cause did, such as "was higher than usual for its causes"."""
        words = _CHANGES[cause.change]
        if cause.change == "mix" and self.rows == 1:
            words = "had an unusual level"
        words += " for its causes" * any(effect == cause.cause for _, effect in self.arrows)
        return f"{words} {counted(cause.lag, 'step')} before" if cause.lag else words

    def amount(self, value: float, sign: str = "") -> str:
        """Return an amount of the outcome, with the digits that show the largest contribution."""
        scale = max(max(-cause.low, cause.high) for cause in self.causes)
        scale = min(scale, 10 * max(abs(self.observed), abs(self.expected)) or scale)
        return number_text(value, min(max(abs(value), scale / 1000), scale / 10), sign)

    def to_frame(self) -> "pd.DataFrame":
        """Return one row for each cause, with the likeliest root cause first."""
        import pandas as pd

        return pd.DataFrame(self.records())

    def records(self) -> list[dict[str, Any]]:
        """Return the rows of the frame, with the fields that apply to any of them."""
        rows = []
        for cause in self.causes:
            reading = self.readings[cause.cause]
            seen = {"usual": reading.usual, "observed": reading.observed, "level": reading.level}
            rows.append(asdict(cause) | {"change": cause.change if cause.changed else ""} | seen)
        used = [name for name in rows[0] if any(row[name] is not None for row in rows)]
        return [{name: row[name] for name in used} for row in rows]

    def to_dict(self) -> dict[str, Any]:
        """Return the explanation as strict JSON."""
        names = ("outcome", "kind", "rows", "usual_rows", "expected", "observed", "summary")
        content = {name: getattr(self, name) for name in (*names, "root_causes", "path", "arrows")}
        rest = {"causes": self.records(), "columns": self.columns, "notes": self.notes}
        return strict({"format": JSON_FORMAT} | content | rest)

    def grid(self) -> Grid:
        """Return the first causes as text."""
        shift, rows = self.kind == "shift", []
        for cause in self.causes[:_MOST_SHOWN]:
            reading = self.readings[cause.cause]
            rows.append(
                [
                    cause.cause,
                    self.amount(cause.contribution, "+"),
                    f"{self.amount(cause.low)} to {self.amount(cause.high)}",
                    *[self.amount(cause.spread or 0.0, "+")] * shift,
                    f"{cause.blame:.0%}" if self.root_causes else "",
                    p_text(cause.p_value),
                    *reading_texts(reading),
                    cause.change if cause.changed else "",
                ]
            )
        headings = ["cause", "contribution", "95% interval", *["to spread"] * shift, "blame"]
        headings += ["p-value", "usual", "observed", "own change"]
        rest = len(self.causes) - _MOST_SHOWN
        legend = [("+", f"{counted(rest, 'more cause')}, in the frame, CSV and JSON")] * (rest > 0)
        spare = [headings.index(name) for name in ("p-value", "to spread") if name in headings]
        return Grid(headings, rows, range(1, len(headings) - 1), spare, legend)

    def _parts(self) -> Iterable[Grid | str]:
        return self.summary, self.grid()


def reading_texts(reading: Reading) -> tuple[str, str]:
    """Return a column's usual and observed values as text."""

    def text(value: float) -> str:
        if math.isnan(value):
            return "missing"
        if reading.level is not None:
            return f"{value:.0%} {reading.level}"
        width = (reading.high or 0.0) - (reading.low or 0.0)
        return number_text(value, (width or abs(reading.observed - reading.usual)) / 10)

    when = f" (t-{reading.lag})" if reading.lag else ""
    return text(reading.usual), text(reading.observed) + when
