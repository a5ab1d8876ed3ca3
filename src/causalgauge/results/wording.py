"""The words for numbers, signs, reasons and cautions that every view of a result shares."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from causalgauge.results.arrow import Arrow, Strength

NO_ARROWS = "No arrows: no link between two variables was found."

SIGNS = {1: "raises", -1: "lowers", 0: "mixed"}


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
CAUTIONS = (
    NOT_SIGNIFICANT,
    Caution(
        "!",
        "not pinned down",
        "these data cannot settle the strength, so the truth may lie outside the interval",
        "The data do not pin this strength down.",
        lambda arrow: arrow.pinned_down is False,
    ),
    Caution(
        "?",
        "maybe confounded",
        "neither direction leaves independent noise, as when a hidden cause drives both",
        "A hidden common cause may be at work.",
        lambda arrow: bool(arrow.maybe_confounded),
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


def amount_text(measured: Arrow | Strength) -> str:
    """Return a strength with its unit and interval, for use in a sentence."""
    bits = measured.bits or 0.0
    if math.isinf(bits):
        return rounded_bits(bits)
    if interval := interval_text(measured, _decimals(bits)):
        return f"{rounded_bits(bits)} (95% interval {interval})"
    return "1 bit" if round(bits, 4) == 1 else f"{bits:.4g} bits"


def reading_aid(measured: Arrow | Strength) -> str:
    """Return a phrase that puts a strength on the familiar scale of a correlation."""
    if math.isinf(measured.bits or 0.0):
        return "as the effect follows from its causes without noise"
    correlation = measured.correlation or 0.0
    size = "over 0.99" if correlation >= 0.995 else f"{correlation:.2f}"
    return f"as much information as a correlation of {size}"


def sign_text(arrow: Arrow) -> str:
    """Return a sign with the levels that it speaks of: "lowers P(ill) (drug vs placebo)"."""
    chance = f" P({arrow.effect_level})" if arrow.effect_level else ""
    contrast = f" ({arrow.to_level} vs {arrow.from_level})" if arrow.to_level else ""
    return "" if arrow.sign is None else SIGNS[arrow.sign] + chance + contrast


def link_text(arrow: Arrow) -> str:
    """Return "->", or "--" for an undecided edge."""
    return "--" if arrow.directed is False else "->"


def _decimals(bits: float) -> int:
    return 2 if bits >= 0.1 else 3
