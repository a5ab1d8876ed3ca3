"""What is known about one arrow: its strength, and the evidence for its direction."""

import math
from dataclasses import dataclass, fields
from typing import Any, Literal

from causalgauge.numerics.bits import equivalent_correlation

Reason = Literal["knowledge", "time", "collider", "propagation", "shape", "undecided"]


@dataclass(frozen=True)
class Strength:
    """The cost of cutting some arrows, in bits, with a 95% interval that is a point when exact.

    `p_value` tests for no effect, uncorrected. `sign` is 1 or -1 for a monotone effect and 0 for
    any other. `off_support` is the share of recombined rows unlike any in the data; where it is
    large, or a series mixes slowly, `pinned_down` is false. Fields that do not apply are None.
    """

    bits: float
    low: float
    high: float
    sign: int | None = None
    rows: int | None = None
    p_value: float | None = None
    model: str | None = None
    off_support: float | None = None
    pinned_down: bool | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def exact(cls, bits: float, sign: int | None = None) -> "Strength":
        """Return a strength without error; rounding below zero is removed."""
        bits = max(float(bits), 0.0)
        return cls(bits, bits, bits, sign)

    @property
    def correlation(self) -> float:
        """The correlation of a Gaussian pair that carries the same information."""
        return equivalent_correlation(self.bits)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that apply, as strict JSON."""
        return {name: strict(value) for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Arrow:
    """One row of a result. Fields that do not apply are None.

    An undecided edge has `directed` false and stands in its likelier order.
    """

    cause: str
    effect: str
    lag: int | None = None
    directed: bool | None = None
    bits: float | None = None
    low: float | None = None
    high: float | None = None
    sign: int | None = None
    rows: int | None = None
    correlation: float | None = None
    # Whether the strength differs from zero, after correcting for the number of arrows tested.
    significant: bool | None = None
    p_value: float | None = None
    model: str | None = None
    off_support: float | None = None
    pinned_down: bool | None = None
    # The strength of an undecided edge if it points from `effect` to `cause`.
    reverse_bits: float | None = None
    reverse_low: float | None = None
    reverse_high: float | None = None
    transfer_entropy: float | None = None
    granger_ratio: float | None = None
    directed_information: float | None = None
    reason: Reason | None = None
    # The log-likelihood, in nats, that reversing the arrow would lose.
    firmness: float | None = None
    # Neither direction leaves independent noise, as a hidden common cause would bring about.
    maybe_confounded: bool | None = None
    # Shares of resampled tables in which the edge is present, and in which it points this way.
    present: float | None = None
    same_direction: float | None = None
    true_bits: float | None = None

    @classmethod
    def measured(cls, cause: str, effect: str, strength: Strength, **more: Any) -> "Arrow":
        """Return the row of an arrow with this strength."""
        shared = {name: value for name, value in vars(strength).items() if name != "notes"}
        return cls(cause, effect, correlation=strength.correlation, **shared, **more)

    def merged(self, other: "Arrow") -> "Arrow":
        """Return this row with its empty fields filled from `other`."""
        known = {name: value for name, value in vars(self).items() if value is not None}
        return Arrow(**(vars(other) | known))


def records(arrows: tuple[Arrow, ...]) -> list[dict[str, Any]]:
    """Return one dict per arrow, with the fields that apply to any of them."""
    used = [f.name for f in fields(Arrow) if any(getattr(a, f.name) is not None for a in arrows)]
    return [{name: getattr(arrow, name) for name in used} for arrow in arrows]


def strict(value: Any) -> Any:
    """Return a value for strict JSON: infinity is the text "Infinity", and NaN is null."""
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    if hasattr(value, "tolist"):
        return strict(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value
