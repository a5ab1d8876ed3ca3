"""What an arrow does, in its columns' own units and levels."""

import math
from collections.abc import Mapping
from typing import Any

from causalgauge.data.privacy import shareable, with_rare_levels_private
from causalgauge.data.table import Column
from causalgauge.data.text import counted
from causalgauge.queries.cuts import PartialDependence
from causalgauge.report.prose.sentence import Sentence
from causalgauge.results.display import extrapolates
from causalgauge.results.wording import SIGNS, change_text, number_text, percent_text


def contrast_sentence(
    dependence: PartialDependence | None, cause: str, effect: str, lag: int | None = None
) -> Sentence:
    """Return "With dose at 8 rather than 2, pulse averages 79 rather than 91.", if it is known.

    A series, which has a `lag`, may have lost its trend, so only its differences are in its units.
    """
    if dependence is None or (contrast := dependence.contrast) is None:
        return Sentence("")
    (low, high), (before, after) = contrast.values, contrast.means
    if lag is None or dependence.cause.levels or (low, high) == (0, 1):
        values = (_value(dependence.cause, value, (high - low) / 10) for value in (high, low))
        given = Sentence("With {} at {} rather than {}, ", (cause, *values))
    else:
        given = Sentence(
            f"When {{}} is {_difference(high - low, dependence.logged[0])}, ", (cause,)
        )
    if contrast.level is not None:
        event = _value(dependence.effect, contrast.level, 1)
        ranked = dependence.effect.kind != "category"
        beyond = " or higher" * (ranked and contrast.level < len(dependence.effect.levels) - 1)
        words = f"the chance that {{}} is {{}}{beyond} is "
        then = Sentence(words, (effect, event)) + " rather than ".join(
            map(percent_text, (after, before))
        )
    elif lag is None:
        means = (number_text(mean, after - before) for mean in (after, before))
        then = Sentence("{} averages " + " rather than ".join(means), (effect,))
    else:
        then = Sentence(f"{{}} is {_difference(after - before, dependence.logged[1])}", (effect,))
    later = "" if lag is None else f", {counted(lag, 'step')} later" if lag else " in the same step"
    return given + then + f"{later}."


def total_sentence(driver: Mapping[str, Any], outcome: str) -> Sentence:
    """Return "Going from 2 to 8 lowers pulse by 12 (10 to 14).", from a row of `drivers`."""
    sign = -1 if driver["effect"] < 0 else 1
    numbers = [
        sign * driver[key] for key in ("effect", "low", "high") if driver.get(key) is not None
    ]
    size = change_text(numbers[0], sorted(numbers[1:]), chance=driver["level"] is not None)
    moved = Sentence("{}", (outcome,))
    if driver["level"] is not None:
        moved = Sentence("the chance that {} is {}", (outcome, driver["level"]))
    going = Sentence(
        f"Going from {{}} to {{}} {SIGNS[sign]} ", (driver["from_value"], driver["to_value"])
    )
    doubt = " This is extrapolated: rows that are otherwise alike seldom have both values."
    return going + moved + f" by {size}." + doubt * extrapolates(driver)


def _value(column: Column, value: float, step: float) -> str:
    if column.levels:
        return shareable(with_rare_levels_private(column).levels[int(value)])
    return number_text(value, step)


def _difference(change: float, logged: bool) -> str:
    size = f"{number_text(abs(100 * math.expm1(change)))}%" if logged else number_text(abs(change))
    return f"{size} {'higher' if change >= 0 else 'lower'}"
