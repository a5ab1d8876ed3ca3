"""What is asked: which values of the cause are compared, and how the outcome is counted."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalgauge.data.errors import InputError, match_name, quoted
from causalgauge.data.privacy import FEWEST_SHOWN, shareable
from causalgauge.data.table import DAY, Column
from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.read.later import as_read
from causalgauge.results.effect import Contrast, Effect
from causalgauge.results.wording import value_text

# A number with at most this many values is compared level by level, and not by a curve.
_MOST_STEPS = 5
_MOST_LEVELS = 30
# Two levels with so many rows each may be compared, as their difference gives no row away.
FEWEST_COMPARED = 3
_CURVE = (0.05, 0.15, 0.38, 0.5, 0.62, 0.85, 0.95)


@dataclass(frozen=True, eq=False)
class Question:
    """The mean `outcome` at each of the cause's `values`, of which the first two are compared.

    `scores` gives the number that each of the outcome's levels counts as, if it has levels.
    `level` is the one whose chance that mean is.
    """

    cause: Column
    outcome: Column
    values: Floats
    discrete: bool
    scores: Floats | None = None
    level: str | None = None
    treated: bool = False

    @classmethod
    def of(
        cls, cause: Column, outcome: Column, values: Any = None, treated: bool = False
    ) -> "Question":
        """Return the question, with the usual values of the cause unless they are given."""
        if cause.name == outcome.name:
            raise InputError(f"'{cause.name}' is both cause and outcome. Name two columns.")
        chosen, discrete = _values(cause, values)
        if treated and not discrete:
            raise InputError(
                f"population='treated' needs a cause with levels, and '{cause.name}' is a "
                "quantity. Leave it out, or choose the rows with by=."
            )
        return cls(cause, outcome, chosen, discrete, *scoring(outcome), treated)

    @property
    def rare(self) -> bool:
        """Whether a compared level has too few rows for its own mean to be shown."""
        counts = (np.count_nonzero(self.cause.values == value) for value in self.values[:2])
        return bool(self.discrete and min(counts) < FEWEST_SHOWN)

    def bounded(self, found: Contrast | Effect) -> list[float | None]:
        """Return an estimate and its ends, which for a chance are within 1 whatever a line says.

        The interval moves with the estimate, and so never shrinks to the bound.
        """
        ends = [found.estimate, found.low, found.high]
        if self.level is None or found.estimate is None:
            return ends
        excess = found.estimate - min(max(found.estimate, -1.0), 1.0)
        return [None if x is None else min(max(x - excess, -1.0), 1.0) for x in ends]

    def counted(self, values: Floats) -> Floats:
        """Return stored values of the outcome as the numbers whose mean is asked for."""
        if self.scores is None:
            return values
        codes = np.nan_to_num(values, nan=-1).astype(np.intp)
        return np.append(self.scores, np.nan)[codes]

    def shown(self, value: float) -> Any:
        """Return a value of the cause as the user knows it."""
        return shown(self.cause, value)

    def label(self, value: float) -> str:
        """Return a value of the cause as text."""
        return label(self.cause, value)

    def pair(self) -> "Question":
        """Return the question about the two compared values alone."""
        return replace(self, values=self.values[:2])


def shown(column: Column, value: float) -> Any:
    """Return a stored value as its level's name, a date or a number."""
    if column.since is not None:
        moment = np.datetime64(round(column.since + value * DAY), "s")
        return str(np.datetime_as_string(moment, "auto"))
    if not column.levels:
        return float(value)
    level = shareable(column.levels[int(value)])
    return int(level) if level.isdecimal() and str(int(level)) == level else level


def label(column: Column, value: float) -> str:
    """Return a stored value as text."""
    return value_text(shown(column, value))


def scoring(outcome: Column) -> tuple[Floats | None, str | None]:
    """Return what each level of an outcome counts as, and the level whose chance that gives."""
    levels = outcome.levels
    if not levels:
        known = outcome.values[~np.isnan(outcome.values)]
        return None, "1" if np.isin(known, (0, 1)).all() else None
    numbers = np.array([_number(level) for level in levels])
    if not np.isnan(numbers).any():
        return numbers, "1" if set(numbers) == {0, 1} else None
    if len(levels) <= 2 or outcome.kind == "ordinal":
        level = shareable(levels[-1]) if len(levels) <= 2 else None
        return np.arange(len(levels), dtype=float), level
    counts = np.bincount(outcome.values[~np.isnan(outcome.values)].astype(np.intp))
    return np.eye(len(levels))[counts.argmax()], shareable(levels[counts.argmax()])


def rounded(values: Floats, spread: float) -> Floats:
    """Return values to about a hundredth of their spread, which gives no row away."""
    digits = 2 - math.floor(math.log10(spread))
    return np.array([round(float(value), digits) for value in values])


def subgroups(column: Column) -> dict[str, Bools]:
    """Return the rows of each of a column's values or, if it has many, of each of its thirds."""
    values = column.values
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if column.levels or len(levels) <= _MOST_STEPS:
        common = np.sort(levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
        return {label(column, level): values == level for level in common}
    cuts = np.unique(rounded(np.nanquantile(values, [1 / 3, 2 / 3]), 10 * np.nanstd(values)))
    texts = [value_text(cut) for cut in cuts]
    names = [f"up to {texts[0]}", *[" to ".join(texts)] * (len(cuts) - 1), f"over {texts[-1]}"]
    third = np.where(np.isnan(values), -1, np.searchsorted(cuts, values))
    return {name: third == place for place, name in enumerate(names)}


def _values(cause: Column, given: Any) -> tuple[Floats, bool]:
    """Return the two values to compare and then the others to show, and whether they are levels."""
    known = cause.values[~np.isnan(cause.values)]
    levels, counts = np.unique(known, return_counts=True)
    if len(levels) < 2:
        raise InputError(
            f"'{cause.name}' never varies, so these rows cannot show what changing it does. "
            "Add rows in which it differs."
        )
    pair = None if given is None else _given(cause, given)
    few = len(levels) <= _MOST_STEPS and counts.min() >= FEWEST_SHOWN
    if len(levels) == 2 or cause.levels or (few and (pair is None or np.isin(pair, levels).all())):
        order = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        common, enough = (
            levels[order[counts[order] >= k]] for k in (FEWEST_SHOWN, FEWEST_COMPARED)
        )
        pair = _usual_levels(cause, common if len(common) > 1 else enough) if pair is None else pair
        for value in np.setdiff1d(pair, enough):
            if (count := int(counts[levels == value].sum())) < FEWEST_COMPARED:
                names = [
                    cause.levels[int(v)] if cause.levels else label(cause, v)
                    for v in (value, *enough)
                ]
                advice = f"Choose from {quoted(names[1:])}." if len(enough) > 1 else "Add rows."
                raise InputError(
                    f"'{cause.name}' is {names[0]} in {counted(count, 'row')}, and "
                    f"{FEWEST_COMPARED} are needed. {advice}"
                )
        rare = counts[np.isin(levels, pair)].min() < FEWEST_SHOWN
        return pair if rare else np.append(pair, np.setdiff1d(common, pair)), True
    whole = (levels == levels.round()).all()
    shares = np.clip([0.25, 0.75, *_CURVE], edge := min(FEWEST_SHOWN / len(known), 0.25), 1 - edge)
    points = np.quantile(known, shares, method="nearest" if whole else "linear")
    if points[0] == points[1]:
        # Most rows hold one value, which is compared with the usual one of the other rows.
        others = np.quantile(known[known != points[0]], 0.5, method="nearest")
        points[:2] = sorted((points[0], others))
    spread = points[1] - points[0]
    # Dates that lie weeks apart need no time of day.
    points = points.round() if cause.since is not None and spread > 10 else rounded(points, spread)
    pair = points[:2] if pair is None else pair
    return np.append(pair, np.setdiff1d(points[2:], pair)), False


def _usual_levels(cause: Column, common: Floats) -> Floats:
    """Return the ends of a scale, or a category's reference level and its commonest other one."""
    if len(common) < 2:
        raise InputError(
            f"'{cause.name}' has no two values with {FEWEST_COMPARED} rows each, and comparing "
            "fewer would give single rows away. Add rows, or merge like values."
        )
    if cause.kind == "category":
        return np.array([common.min(), common[common != common.min()][0]])
    # A rare end has few rows like the others', and would leave the contrast open.
    low, high = np.nanquantile(cause.values, (_CURVE[0], _CURVE[-1]), method="nearest")
    usual = common[(low <= common) & (common <= high)]
    return np.sort(usual if len(usual) > 1 else common)[[0, -1]]


def _given(cause: Column, given: Any) -> Floats:
    if isinstance(given, str) or not hasattr(given, "__len__") or len(given) != 2:
        raise InputError(f"values must be two values of '{cause.name}', not {given!r}.")
    pair = np.array([stored(cause, value) for value in given])
    if pair[0] == pair[1]:
        raise InputError(f"values must be two different values of '{cause.name}', not {given!r}.")
    return pair


def stored(column: Column, value: Any) -> float:
    """Return a user's value as the column stores it."""
    number = _number(value := as_read(column, value))
    if not column.levels:
        if not math.isfinite(number):
            raise InputError(f"'{column.name}' takes a finite number, not {value!r}.")
        return number
    truths = {"false": 0.0, "true": 1.0}
    numbers = [truths.get(level.lower(), _number(level)) for level in column.levels]
    if str(value) not in column.levels and number in numbers:
        return numbers.index(number)
    return column.levels.index(match_name(value, column.levels, "level", f"'{column.name}'"))


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return float("nan")
