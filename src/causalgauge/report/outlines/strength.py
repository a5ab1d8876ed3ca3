"""The outline of one strength."""

from causalgauge.report.outline import Outline
from causalgauge.report.prose.sentence import Sentence
from causalgauge.results.arrow import Arrow, Strength, records
from causalgauge.results.wording import strength_text


def outline(strength: Strength, show_rows: bool) -> Outline:
    """Return the strength in a sentence."""
    return cost_outline(strength, Sentence("The cut"))


def cost_outline(strength: Strength, cut: Sentence) -> Outline:
    """Return what the `cut` costs."""
    arrow = Arrow.measured("", "", strength)
    words = f"{cut.words} costs {strength_text(strength)}."
    unsure = " It is not pinned down by the data." if strength.pinned_down is False else ""
    return Outline(
        "The strength of a cut",
        Sentence(words + unsure, cut.names),
        [{name: value for name, value in records((arrow,))[0].items() if value != ""}],
        notes=strength.notes,
        source=strength.source,
    )
