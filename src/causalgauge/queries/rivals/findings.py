"""What one kind of model can say about the rival measures of one target."""

from dataclasses import dataclass, field

from causalgauge.results.arrow import Strength

ONE_CAUSE = "It is defined for one cause at a time."
TWO_STATES = "It needs a cause with two states."
CONSTANT = "The effect never varies."
NO_MEAN = "The effect's states are not numbers, so it has no mean."


@dataclass
class Findings:
    """`values` holds, by measure, a number, an estimate, or the reason why it does not apply."""

    values: dict[str, float | Strength | str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
