"""What is known about one arrow: its strength, and the evidence for its direction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar

from causalgauge.data.privacy import Private, shareable
from causalgauge.numerics.bits import equivalent_correlation

Reason = Literal[
    "knowledge",
    "time",
    "experiment",
    "formula",
    "collider",
    "propagation",
    "shape",
    "marginals",
    "name",
    "undecided",
]
Signed = TypeVar("Signed", "Strength", "Arrow")


@dataclass(frozen=True)
class Strength:
    """The cost of cutting some arrows, in bits, with a 95% interval that is a point when exact.

    `p_value` tests for no effect, uncorrected. `sign` is 1 or -1 for a monotone effect and 0 for
    any other. `off_support` is the share of recombined rows unlike any in the data; where it is
    large, or a series mixes slowly, `pinned_down` is false. Fields that do not apply are None.
    The levels that a sign speaks of are named as in `Arrow`.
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
    from_level: str | None = None
    to_level: str | None = None
    effect_level: str | None = None
    source: str = field(default="", compare=False, repr=False)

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
        return strict({k: v for k, v in vars(self).items() if v is not None and k != "source"})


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
    # That the edge points this way, given that it is there, and is not a hidden cause's work.
    probability: float | None = None
    # The log-likelihood, in nats, that reversing the arrow would lose.
    firmness: float | None = None
    # A hidden common cause explains the link better than either direction does.
    maybe_confounded: bool | None = None
    # Shares of resampled tables in which the edge is present, and in which it points this way.
    present: float | None = None
    same_direction: float | None = None
    true_bits: float | None = None
    # The share of both ends' remaining variance that a hidden cause must explain to explain this
    # away, and the shares that the effect's strongest other cause explains.
    robustness: float | None = None
    benchmark: str | None = None
    benchmark_cause: float | None = None
    benchmark_effect: float | None = None
    # False where the graph's hidden causes leave the strength unknown.
    identified: bool | None = None
    # What `sign` says of columns with levels: as the cause goes from one level to another, the
    # chance of the effect's level rises or falls.
    from_level: str | None = None
    to_level: str | None = None
    effect_level: str | None = None

    @classmethod
    def measured(cls, cause: str, effect: str, strength: Strength, **more: Any) -> "Arrow":
        """Return the row of an arrow with this strength."""
        shared = {k: v for k, v in vars(strength).items() if k not in ("notes", "source")}
        return cls(cause, effect, correlation=strength.correlation, **shared, **more)

    def merged(self, other: "Arrow") -> "Arrow":
        """Return this row with its empty fields filled from `other`."""
        known = {name: value for name, value in vars(self).items() if value is not None}
        return Arrow(**(vars(other) | known))


def with_levels(signed: Signed, cause: str, effect: str, levels: dict[str, list[str]]) -> Signed:
    """Return a measurement that names the levels which its sign speaks of."""
    if signed.sign and (named := _nameable(levels.get(cause, ()))):
        signed = replace(signed, from_level=shareable(named[0]), to_level=shareable(named[-1]))
    if signed.sign and (named := _nameable(levels.get(effect, ()))):
        beyond = "" if named[-1] == levels[effect][-1] else " or higher"
        signed = replace(signed, effect_level=shareable(named[-1]) + beyond)
    return signed


def levels_by_name(columns: Sequence[dict[str, Any]]) -> dict[str, list[str]]:
    """Return the levels of each of a result's columns, from the lowest to the highest."""
    return {column["name"]: column.get("levels", []) for column in columns}


def _nameable(levels: Sequence[str]) -> Sequence[str]:
    """Return a scale without its rare levels, if two are left: a sign holds between any two."""
    common = [level for level in levels if not isinstance(level, Private)]
    return common if len(common) > 1 else levels


def records(arrows: tuple[Arrow, ...]) -> list[dict[str, Any]]:
    """Return one dict per arrow, with the fields that apply to any of them."""
    used = [f.name for f in fields(Arrow) if any(getattr(a, f.name) is not None for a in arrows)]
    return [{name: getattr(arrow, name) for name in used} for arrow in arrows]


def strict(value: Any) -> Any:
    """Return a value for strict JSON: infinity is "Infinity", NaN is null, no text is private."""
    if isinstance(value, str):
        return shareable(value)
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    if hasattr(value, "tolist"):
        return strict(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value
