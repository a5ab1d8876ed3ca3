"""The results of `strength --cut` and `--compare`: a strength together with what it is of."""

from dataclasses import dataclass, field
from typing import Any

from causalgauge.data.graph import Pair
from causalgauge.models.causal_model import CausalModel
from causalgauge.queries.rivals.comparison import Comparison
from causalgauge.results.arrow import Strength, strict
from causalgauge.results.arrow_results import JSON_FORMAT, Strengths


@dataclass(frozen=True)
class Cut:
    """Some arrows of a model cut together, and perhaps the rival measures for them."""

    arrows: tuple[Pair, ...]
    strength: Strength
    model: CausalModel = field(compare=False)
    comparison: Comparison | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        """What was decided in reading the model and in measuring the cut."""
        compared = self.comparison.notes if self.comparison else ()
        return tuple(dict.fromkeys((*self.model.notes, *self.strength.notes, *compared)))

    def to_dict(self) -> dict[str, Any]:
        """Return the result as strict JSON."""
        arrows = [{"cause": cause, "effect": effect} for cause, effect in self.arrows]
        content = {"format": JSON_FORMAT, "arrows": arrows} | self.strength.to_dict()
        if self.comparison:
            content["measures"] = self.comparison.to_dict()["measures"]
        return strict(content | {"columns": self.model.columns, "notes": self.notes})


@dataclass(frozen=True, repr=False)
class ComparedStrengths(Strengths):
    """The strength of every arrow, with one comparison of measures for each."""

    comparisons: tuple[Comparison, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the result as strict JSON, in which each arrow lists its `measures`."""
        content = super().to_dict()
        for row, comparison in zip(content["arrows"], self.comparisons, strict=True):
            row["measures"] = comparison.to_dict()["measures"]
        return content
