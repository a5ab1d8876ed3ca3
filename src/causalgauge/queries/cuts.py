"""The one operation that gives strengths in every kind of model: cutting parents of a node."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from causalgauge.data.table import Column
from causalgauge.models.causal_model import CausalModel
from causalgauge.numerics.arrays import Floats
from causalgauge.parallel.workers import Workers
from causalgauge.results.arrow import Strength

if TYPE_CHECKING:
    from causalgauge.results.arrow_results import Strengths


@dataclass(frozen=True)
class Contrast:
    """The effect's mean at two values of the cause, or the chance of its `level`.

    Levels are given by position. On a scale, the chance is that of the level or a higher one.
    """

    values: tuple[float, float]
    means: tuple[float, float]
    level: int | None = None


@dataclass(frozen=True, eq=False)
class PartialDependence:
    """What a picture of one arrow shows, in the columns' own units, on a sample of the rows.

    `curve` has one row per value in `grid` of the cause, with the other parents drawn as observed:
    the effect's 10%, 50% and 90% points, or each level's probability where the effect is a
    category. `after_cut` is a draw of the effect for each sampled row once the arrow is cut.
    `logged` says whether the cause, and the effect, were modelled by their logarithms.
    """

    cause: Column
    effect: Column
    grid: Floats
    curve: Floats
    after_cut: Floats
    contrast: Contrast | None = None
    logged: tuple[bool, bool] = (False, False)


class Cuts(ABC):
    """The arrows of a `model`. Strength adds over targets, so each stands alone."""

    model: CausalModel
    # False where all targets are estimated from one sample, so that their errors move together.
    independent_errors: bool = True

    @abstractmethod
    def cut_costs(
        self, target: str, cuts: Sequence[tuple[str, ...]], rng: np.random.Generator
    ) -> list[Strength]:
        """Return the strength of each set of `target`'s parents, the set being cut together."""

    def partial_dependence(self, cause: str, effect: str) -> PartialDependence | None:
        """Return a picture's worth of one arrow, if the model came from data."""
        return None

    def complete(
        self, result: "Strengths", rng: np.random.Generator, workers: Workers
    ) -> "Strengths":
        """Return the table of all arrows with whatever this kind of model adds to it."""
        return result
