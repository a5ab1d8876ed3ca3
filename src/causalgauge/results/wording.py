"""The words for numbers, signs, reasons and cautions that every view of a result shares."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from causalgauge.results.arrow import Arrow, Strength

NO_ARROWS = "No arrows: no link between two variables was found."
# An effect extrapolates if a smaller share of the rows have their like at both of its values.
POOR_OVERLAP = 0.9

SIGNS = {1: "raises", -1: "lowers", 0: "mixed"}
_ASSOCIATIONS = {1: "positive", -1: "negative", 0: "mixed"}

# What settled a direction, for each `reason`.
REASONS = {
    "knowledge": "it follows from what you supplied",
    "time": "the cause comes earlier",
    "experiment": "an experiment set the cause",
    "formula": "the effect is computed from the cause",
    "collider": "two otherwise unrelated causes meet at the effect",
    "propagation": "the arrows around it leave only this way",
    "shape": "the relation fits better this way round",
    "marginals": "in real tables, columns distributed like these mostly point this way",
    "name": "the columns' names suggest it",
}


@dataclass(frozen=True)
class Standing:
    """What a link's direction rests on, with the `mark` that joins its two names in plain text."""

    label: str
    mark: str
    glyph: str
    meaning: str = ""


FIRM = Standing("firm", "->", "→")
BY_NAME = Standing("rests on a name", "->", "→")
SUPPLIED = Standing("supplied", "->", "→")
UNDECIDED = Standing(
    "undecided", "--", "—", "the data cannot say which way; shown in its likelier order"
)
HIDDEN = Standing(
    "hidden cause",
    "<->",
    "↔",
    "something unmeasured drives both, so changing one need not move the other",
)
STANDINGS = (FIRM, BY_NAME, SUPPLIED, UNDECIDED, HIDDEN)


def standing_of(arrow: Arrow) -> Standing:
    """Return what an arrow's direction rests on. One without a reason is from a given model."""
    if arrow.directed is False:
        return HIDDEN if arrow.maybe_confounded else UNDECIDED
    return {"name": BY_NAME, "knowledge": SUPPLIED}.get(arrow.reason or "knowledge", FIRM)


@dataclass(frozen=True)
class Caution:
    """A reason to take a row with care: as a table's mark, in words, and as a sentence."""

    mark: str
    label: str
    meaning: str
    warning: str
    applies: Callable[[Arrow], bool]


NOT_SIGNIFICANT = Caution(
    "~",
    "not significant",
    "among so many tests it could be chance, even where its own interval is above zero",
    "It could be chance.",
    lambda arrow: arrow.significant is False,
)
NAMED = Caution(
    "^",
    BY_NAME.label,
    "the data alone do not settle the direction, so check that the names mean what they seem to",
    "",
    lambda arrow: standing_of(arrow) is BY_NAME,
)
CAUTIONS = (
    NOT_SIGNIFICANT,
    NAMED,
    Caution(
        "!",
        "not pinned down",
        "these data cannot settle the strength, so the truth may lie outside the interval",
        "The data do not pin this strength down.",
        lambda arrow: arrow.pinned_down is False,
    ),
    Caution(
        "#",
        "not identified",
        "given the graph's hidden causes, no amount of these data can tell its strength",
        "Its strength is not identified.",
        lambda arrow: arrow.identified is False and standing_of(arrow) is not HIDDEN,
    ),
    Caution(
        "?",
        "maybe confounded",
        "a hidden cause of both could also explain it",
        "A hidden common cause may be at work.",
        lambda arrow: bool(arrow.maybe_confounded) and arrow.directed is not False,
    ),
)


def bits_text(bits: float, decimals: int = 3) -> str:
    """Return a strength as text."""
    return "infinite" if math.isinf(bits) else f"{bits:.{decimals}f}"


def p_text(p_value: float) -> str:
    """Return a p-value, without claiming a precision that its far tail lacks."""
    return f"{p_value:.2g}" if p_value >= 1e-6 else "< 1e-06"


def interval_text(measured: Arrow | Strength, decimals: int = 3) -> str:
    """Return the 95% interval as text, which is empty where the strength is exact."""
    if measured.low is None or measured.high is None or measured.low == measured.high:
        return ""
    return f"{bits_text(measured.low, decimals)} to {bits_text(measured.high, decimals)}"


def rounded_bits(bits: float) -> str:
    """Return an estimate with its unit, for use in a sentence."""
    return "infinitely many bits" if math.isinf(bits) else f"{bits:.{_decimals(bits)}f} bits"


def strength_text(measured: Arrow | Strength) -> str:
    """Return a strength with its unit and interval, for use in a sentence."""
    bits = measured.bits or 0.0
    if math.isinf(bits):
        return rounded_bits(bits)
    if interval := interval_text(measured, _decimals(bits)):
        return f"{rounded_bits(bits)} (95% interval {interval})"
    return "1 bit" if round(bits, 4) == 1 else f"{bits:.4g} bits"


def percent_text(share: float) -> str:
    """Return a probability, without rounding it to a certainty."""
    return ">99%" if 0.995 <= share < 1 else "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


def number_text(value: float, step: float = 0.0, sign: str = "") -> str:
    """Return a number down to the second digit of `step`, which by default is the number itself."""
    if not (step := abs(step or value)) or not math.isfinite(step):
        return f"{value:g}"
    decimals = 1 - math.floor(math.log10(step))
    value = round(float(value), decimals) + 0.0
    if decimals > 6 or abs(value) >= 1e15:
        digits = math.floor(math.log10(abs(value) or step)) + decimals + 1
        return f"{value:{sign}.{max(digits, 1)}g}"
    # Four digits may be a year, and take no comma.
    text = f"{value:{sign}{',' * (abs(value) >= 10_000)}.{max(decimals, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def value_text(value: Any) -> str:
    """Return a level's name, or a number without needless digits."""
    if isinstance(value, str):
        return value
    # A number that was typed or rounded keeps its digits, and a year gets no comma.
    digits = 12 if float(f"{value:.12g}") == value else 6
    return f"{value + 0:{',' if abs(value) >= 1e4 else ''}.{digits}g}"


def estimate_text(value: float, width: float) -> str:
    """Return a number with the digits that an interval of this width leaves meaningful."""
    if not value or not 1e-6 < width < 1e12:
        return f"{value + 0:.{3 if width > 1e-12 * abs(value) else 6}g}"
    digits = max(1 - math.floor(math.log10(width / 2)), 0)
    return f"{round(value, digits) + 0:,.{digits}f}"


def change_text(change: float, ends: Sequence[float], *, chance: bool, sign: str = "") -> str:
    """Return a change with the ends of its interval, if any; that of a chance is in points."""
    scale = 100 if chance else 1
    step = scale * max(map(abs, (change, *ends)))
    interval = " to ".join(number_text(scale * end, step) for end in ends)
    return (
        number_text(scale * change, step, sign)
        + " points" * chance
        + (interval and f" ({interval})")
    )


def sign_text(arrow: Arrow) -> str:
    """Return a sign with the levels that it speaks of: "lowers P(ill) (drug vs placebo)"."""
    chance = f" P({arrow.effect_level})" if arrow.effect_level else ""
    contrast = f" ({arrow.to_level} vs {arrow.from_level})" if arrow.to_level else ""
    signs = _ASSOCIATIONS if standing_of(arrow) is HIDDEN else SIGNS
    return "" if arrow.sign is None else signs[arrow.sign] + chance + contrast


def link_text(arrow: Arrow) -> str:
    """Return "->", "--" for an undecided edge, or "<->" for one through a hidden cause."""
    return standing_of(arrow).mark


def _decimals(bits: float) -> int:
    return 2 if bits >= 0.1 else 3
