"""How an arrow looks, and the legend that says so, in every chart of arrows."""

import math
from collections.abc import Sequence

from causalgauge.report.drawing.chart import BLUE, GREY, INK, VERMILION, Key
from causalgauge.results.arrow import Arrow
from causalgauge.results.wording import (
    CAUTIONS,
    NAMED,
    NOT_SIGNIFICANT,
    SIGNS,
    standing_of,
    strength_text,
)

_FADED = 0.4
_MOST_LEVELS_NAMED = 6
# The look of a line already shows these two.
_MARKED = [caution for caution in CAUTIONS if caution not in (NOT_SIGNIFICANT, NAMED)]
_SIGN_COLOURS = {1: BLUE, -1: VERMILION}


def colour_of(arrow: Arrow) -> str:
    """Return blue where an arrow raises its effect, vermilion where it lowers it, or grey."""
    return _SIGN_COLOURS.get(arrow.sign or 0, GREY)


def opacity_of(arrow: Arrow) -> float:
    """Return how solid an arrow is drawn: faint where it is not significant."""
    return _FADED if arrow.significant is False else 1.0


def name_of(arrow: Arrow) -> str:
    """Return "cause → effect"."""
    return f"{arrow.cause} {standing_of(arrow).glyph} {arrow.effect}"


def tip_of(arrow: Arrow) -> str:
    """Return what pointing at an arrow shows."""
    amount = "" if arrow.bits is None else f", {strength_text(arrow)}"
    return f"{name_of(arrow)}: {standing_of(arrow).label}{amount}"


def marks_of(arrow: Arrow) -> str:
    """Return the marks of an arrow's cautions, to follow its label."""
    return "".join(f" {caution.mark}" for caution in _MARKED if caution.applies(arrow))


def marks_caption(arrows: Sequence[Arrow]) -> str:
    """Return what the marks on these arrows mean."""
    used = (caution for caution in _MARKED if any(map(caution.applies, arrows)))
    return ", ".join(f"{caution.mark} means {caution.label}" for caution in used)


def levels_caption(arrows: Sequence[Arrow]) -> str:
    """Return which levels the colours of these arrows speak of."""
    causes = (f"{a.cause} being {a.to_level}, not {a.from_level}" for a in arrows if a.to_level)
    effects = (f"the chance that {a.effect} is {a.effect_level}" for a in arrows if a.effect_level)
    named = list(dict.fromkeys((*causes, *effects)))
    if len(named) > _MOST_LEVELS_NAMED:
        return "The table of links names the levels that each sign compares."
    return f"Signs are for {'; '.join(named)}." if named else ""


def anchor_of(position: int) -> str:
    """Return the page's id for the panel of a result's arrow at this position."""
    return f"arrow-{position + 1}"


def largest(arrows: Sequence[Arrow], *fields: str) -> float:
    """Return the largest finite value of these fields, or 1 if none is positive."""
    values = (getattr(arrow, field) for arrow in arrows for field in fields)
    return max((value for value in values if value and math.isfinite(value)), default=1.0)


def sign_keys(arrows: Sequence[Arrow]) -> list[Key]:
    """Return the legend for the colours and the fading that these arrows use."""
    signs = {arrow.sign or 0 for arrow in arrows}
    keys = [Key(SIGNS[sign], colour) for sign, colour in _SIGN_COLOURS.items() if sign in signs]
    if keys and 0 in signs:
        keys.append(Key("mixed or unordered", GREY))
    if any(arrow.significant is False for arrow in arrows):
        keys.append(Key("not significant", INK, opacity=_FADED))
    return keys
