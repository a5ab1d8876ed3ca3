"""One target's fitted mechanism, and the strength of any cut into it with its interval."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.table import Column
from causalgauge.mechanisms.families.regression import Sample
from causalgauge.mechanisms.features.terms import Inputs
from causalgauge.mechanisms.full.lack_of_fit import is_noise_free
from causalgauge.mechanisms.mechanism import Mechanism, fit_mechanism
from causalgauge.numerics.arrays import Ints, fixed_generator
from causalgauge.numerics.bits import BITS_PER_NAT
from causalgauge.queries.classical.table_fit import FEWEST_ROWS
from causalgauge.queries.estimated.integration import cut_cost
from causalgauge.queries.estimated.interval import LEVEL, Estimate
from causalgauge.queries.estimated.overlap import Support
from causalgauge.queries.estimated.response_curve import effect_sign
from causalgauge.queries.estimated.significance import no_effect_p_value
from causalgauge.results.arrow import Strength

# At this size the sampling error is a few thousandths of a bit, as small as the model's own.
MOST_ROWS = 250_000
# Past this share of recombined rows off the support, the answer is mostly extrapolation.
_MOST_OFF_SUPPORT = 0.5
# Past this many nats unexplained, a better mechanism could give quite another answer.
_MOST_SHORTFALL = 0.1
# A cost this many standard errors above zero needs no finer test.
_BEYOND_DOUBT = 8.0


class Estimator:
    """The mechanism of one target, on at most `most_rows` of the rows complete for its family.

    With `serial`, the rows are in time order and need not be independent.
    """

    def __init__(
        self,
        target: Column,
        parents: Sequence[Column],
        *,
        serial: bool = False,
        most_rows: int = MOST_ROWS,
    ) -> None:
        rows = _complete_rows(target, parents)
        self.serial, self.is_sampled = serial, len(rows) > most_rows
        if self.is_sampled:
            rows = np.sort(fixed_generator().choice(rows, most_rows, replace=False))
        self.target, self.parents = target.take(rows), [parent.take(rows) for parent in parents]
        self.varying = [p for p in self.parents if np.ptp(p.values) and np.ptp(self.target.values)]
        self.positions = {parent.name: position for position, parent in enumerate(self.varying)}
        columns = {position: parent.values for position, parent in enumerate(self.varying)}
        self.sample = Sample(self.target.values, Inputs(columns, len(rows)))

    @cached_property
    def mechanism(self) -> Mechanism:
        """The conditional distribution of the target, given the parents that vary."""
        return fit_mechanism(self.target, self.varying, self.sample)

    def strength(self, causes: Sequence[str], rng: np.random.Generator) -> Strength:
        """Return the strength of these arrows, cut together."""
        cut = tuple(sorted(self.positions[name] for name in causes if name in self.positions))
        if not cut:
            return self._of_constants(causes)
        estimate = Estimate(
            cut_cost(self.mechanism, self.sample, cut, rng),
            self.mechanism,
            [self._support.inflation(position) if len(self.varying) > 1 else 1 for position in cut],
            sum(_most_nats(self.varying[position]) for position in cut),
            self.serial,
        )
        p_value = self._p_value(cut, estimate.nats / estimate.error)
        off_support = self._support.share_outside(cut, rng) if len(self.varying) > 1 else 0.0
        doubts = self._doubts(p_value, off_support)
        return Strength(
            float(estimate.nats * BITS_PER_NAT),
            float(estimate.low(p_value) * BITS_PER_NAT),
            float(estimate.high() * BITS_PER_NAT),
            sign=self._sign(cut, p_value),
            rows=len(self.sample),
            p_value=p_value,
            model=self.mechanism.name,
            off_support=off_support,
            pinned_down=not doubts,
            notes=(*doubts, *self._sampling_notes()),
        )

    @cached_property
    def _support(self) -> Support:
        return Support(self.mechanism.candidates.parents, self.sample.inputs)

    @cached_property
    def _is_noise_free(self) -> bool:
        return is_noise_free(self.mechanism.parts[-1].stage)

    def _p_value(self, cut: tuple[int, ...], errors_above_zero: float) -> float:
        """Return the smaller of the score test's p-value and that of the cost itself.

        The latter sees any effect that the mechanism has, but follows the choice of terms, so it
        is charged a factor that grows with the rows, as a Bayes factor would charge it.
        """
        p_value = float(2 * ndtr(-errors_above_zero))
        if errors_above_zero > _BEYOND_DOUBT:
            return p_value
        parts = self.mechanism.parts
        tested = len(parts) * min(no_effect_p_value(p.stage, cut, self.serial) for p in parts)
        return min(tested, p_value * len(self.sample) ** 0.5, 1.0)

    def _sign(self, cut: tuple[int, ...], p_value: float) -> int | None:
        unordered = self.target.kind == "category" and len(np.unique(self.target.values)) > 2
        if len(cut) > 1 or unordered or not self.mechanism.candidates.parents[cut[0]].ordered:
            return None
        return effect_sign(self.mechanism, self.sample, cut[0]) if p_value < LEVEL else 0

    def _doubts(self, p_value: float, off_support: float) -> list[str]:
        """Return the chief reason, if there is one, why a strength is not pinned down."""
        name = self.target.name
        if p_value < LEVEL and self._is_noise_free:
            return [
                f"'{name}' follows from its parents without noise, so its arrows have no finite "
                "strength: the bits shown reflect only the precision of the fit."
            ]
        if self.mechanism.candidates.is_crowded:
            return [
                f"'{name}' has {len(self.varying)} parents and only {len(self.sample)} complete "
                "rows, so only the clearest effects were fitted and its arrows are not pinned down."
            ]
        if self.mechanism.missed > _MOST_SHORTFALL:
            return [
                f"No model that was tried predicts '{name}' as well as its held-out rows allow, "
                "so its arrows are marked as not pinned down and may be stronger than shown."
            ]
        if off_support > _MOST_OFF_SUPPORT:
            return [
                "Some parents are so closely tied that cutting one asks about combinations the "
                "data do not hold. Those arrows are marked as not pinned down."
            ]
        return []

    def _sampling_notes(self) -> tuple[str, ...]:
        note = (
            f"Strengths were measured on a random {len(self.sample):,} of the rows, and their "
            "intervals are those of that many rows."
        )
        return (note,) if self.is_sampled else ()

    def _of_constants(self, causes: Sequence[str]) -> Strength:
        still = [self.target.name] if not np.ptp(self.target.values) else causes
        note = (
            f"On the rows that are complete for '{self.target.name}' and its parents, "
            f"{quoted(still)} never changes, so no effect can be seen there."
        )
        rows = len(self.sample)
        return Strength(0.0, 0.0, 0.0, None, rows, 1.0, "constant", 0.0, False, (note,))


def _most_nats(parent: Column) -> float:
    """Return the most that cutting a parent can cost: the log of its levels, if those are few."""
    levels = len(np.unique(parent.values))
    return math.log(levels) if levels * FEWEST_ROWS <= len(parent.values) else math.inf


def _complete_rows(target: Column, parents: Sequence[Column]) -> Ints:
    missing = np.isnan(target.values)
    for parent in parents:
        missing |= np.isnan(parent.values)
    rows = np.flatnonzero(~missing)
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"Only {len(rows)} rows have a value in '{target.name}' and in all of its parents "
            f"({quoted(parent.name for parent in parents)}), and a strength needs {FEWEST_ROWS}. "
            "Use more rows, or leave out the parent with the most missing cells."
        )
    return rows
