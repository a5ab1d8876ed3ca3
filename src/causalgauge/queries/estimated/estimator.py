"""One target's fitted mechanism, and the strength of any cut into it with its interval."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from causalgauge.data.errors import quoted
from causalgauge.data.kinds import is_nominal
from causalgauge.data.rows import Clusters, Independent, Rows, Timeline
from causalgauge.data.table import Column
from causalgauge.mechanisms.families.classes import PooledClasses
from causalgauge.mechanisms.families.sample import Sample
from causalgauge.mechanisms.features.levels import is_constant_within, with_draws
from causalgauge.mechanisms.features.terms import Inputs
from causalgauge.mechanisms.full.candidates import is_crowded
from causalgauge.mechanisms.full.observations import FEWEST_ROWS, Observations
from causalgauge.mechanisms.full.solver import SEARCH_ROWS, fit_observed
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.numerics.arrays import Floats, Ints, fixed_generator
from causalgauge.numerics.bits import BITS_PER_NAT
from causalgauge.parallel.workers import one_thread
from causalgauge.queries.estimated.integration import CutCosts
from causalgauge.queries.estimated.interval import Estimate
from causalgauge.queries.estimated.mixing import allowing_for_mixing
from causalgauge.queries.estimated.overlap import Overlap
from causalgauge.queries.estimated.response_curve import effect_sign
from causalgauge.queries.estimated.significance import BEYOND_DOUBT, LEVEL, no_effect_p_value
from causalgauge.queries.estimated.units import UnitSpread, between_units, sign_between
from causalgauge.results.arrow import Strength

# Past this share of recombined rows off the support, the answer is mostly extrapolation.
_MOST_OFF_SUPPORT = 0.5
# Past this many nats unexplained, a better mechanism could give quite another answer.
_MOST_MISSED = 0.1
_ROWS_FOR_OVERLAP = 1000
# Fewer units are no sample of units. A link within them is judged by its rows.
_FEWEST_CLUSTERS = 10


class Estimator:
    """A target's mechanism, on the rows that it was fitted to. `related` is of all the rows."""

    def __init__(
        self,
        mechanism: Mechanism,
        target: Column,
        parents: Sequence[Column],
        related: Rows,
        units: Sequence[Column] = (),
        weights: Floats | None = None,
    ) -> None:
        usable = Observations(target, parents, related, units, weights).usable()
        self.mechanism, self.is_sampled = mechanism, len(usable) > mechanism.rows
        self.seen = seen = usable.at_most(mechanism.rows)
        self.target, self.rows = seen.target, seen.rows
        self.parents = {parent.name: parent for parent in seen.parents}
        self.varying = seen.named([parent.name for parent in mechanism.parents])
        self.sample, count = seen.sample(self.varying), len(self.varying) - mechanism.units
        self.positions = {parent.name: k for k, parent in enumerate(self.varying[:count])}
        self._units = range(count, len(self.varying))
        self._random = [k for k, parent in enumerate(mechanism.features) if parent.random_levels]
        self._between: dict[tuple[int, ...], CutCosts] = {}

    @classmethod
    def on(cls, observed: Observations, mechanism: Mechanism | None = None) -> "Estimator":
        """Return the estimator of these observations, whose mechanism is fitted if not given."""
        return cls(mechanism or fit_observed(observed), *vars(observed).values())

    @classmethod
    def briefly(cls, observed: Observations) -> "Estimator":
        """Return the estimator of a brief fit, which suits an edge in its less likely direction."""
        return cls.on(observed, fit_observed(observed, brief=True))

    @classmethod
    def fitted(
        cls, target: Column, parents: Sequence[Column], related: Rows | None = None
    ) -> "Estimator":
        """Return the estimator of some columns without units or weights."""
        return cls.on(Observations(target, parents, related or Independent(len(target.values))))

    def strength(self, causes: Sequence[str], rng: np.random.Generator) -> Strength:
        """Return the strength of these arrows, cut together.

        Causes that vary within units are cut there: their copies come from the row's own unit.
        For a cause that is constant in a unit, the units' effects are part of the target's noise.
        """
        cut = tuple(sorted(self.positions[name] for name in causes if name in self.positions))
        if not cut:
            return self._of_constants(causes)
        columns, joint = self.sample.inputs.columns, len(self.positions) > 1
        between = tuple(
            unit
            for unit in self._units
            if any(is_constant_within(columns[k], columns[unit]) for k in cut)
        )
        within = [unit for unit in self._units if unit not in between]
        costs = self._costs(between)
        mechanism = costs.mechanism
        spreads = [
            UnitSpread.of(mechanism, self.sample, self._imputed.inputs, self.rows, k, within)
            for k in cut
            if within and k not in self._random
        ]
        few = isinstance(self.rows, Clusters) and self.rows.units < _FEWEST_CLUSTERS
        estimate = Estimate(
            costs.of(cut, rng, spreads),
            mechanism,
            [self._overlap.inflation(position) if joint else 1 for position in cut],
            sum(_most_nats(self.varying[position]) for position in cut),
            Independent(len(self.rows)) if few and within and not between else self.rows,
            min((_pairs(self.varying[k]) for k in cut if k in self._random), default=math.inf),
        )
        p_value = self._p_value(cut, estimate)
        off_support = self._overlap.share_outside(cut, rng, within[:1]) if joint else 0.0
        sign = self._sign(cut, p_value)
        doubts = self._doubts(p_value, off_support)
        found = Strength(
            float(estimate.nats * BITS_PER_NAT),
            float(estimate.low(p_value) * BITS_PER_NAT),
            float(estimate.high() * BITS_PER_NAT),
            sign=sign,
            rows=len(self.sample),
            p_value=p_value,
            model=self.mechanism.form.name,
            off_support=off_support,
            pinned_down=not doubts,
            notes=(
                *doubts,
                *self._sampling_notes(),
                *self._pooling_notes(),
                *self._unit_notes(cut, between, sign),
            ),
        )
        if isinstance(self.rows, Timeline):
            return allowing_for_mixing(found, [self.varying[position] for position in cut])
        return found

    def strengths(self, cuts: Iterable[Sequence[str]], rng: np.random.Generator) -> list[Strength]:
        """Return the strength of each cut, which does not depend on the others asked for."""
        seed = rng.integers(2**63)
        with one_thread():
            return [self.strength(cut, np.random.default_rng(seed)) for cut in cuts]

    def _costs(self, between: tuple[int, ...]) -> CutCosts:
        if between not in self._between:
            own = between_units(self.mechanism, self.sample, between) if between else self.mechanism
            self._between[between] = CutCosts(own, self._imputed)
        return self._between[between]

    @cached_property
    def _tested(self) -> tuple[Sample, Ints]:
        rows = self.rows.sample(SEARCH_ROWS)
        return self.sample.take(rows), rows

    @cached_property
    def _imputed(self) -> Sample:
        """The rows, each with its own draw of its levels' effects.

        They are then as if drawn from the model, where the effects' best values would flatter it.
        """
        inputs, rng = self.sample.inputs, fixed_generator()
        drawn = Inputs({k: with_draws(inputs.columns[k], rng) for k in self._random}, inputs.size)
        return replace(self.sample, inputs=inputs.with_parents(drawn))

    @cached_property
    def _overlap(self) -> Overlap:
        inputs = self.sample.inputs.take(self.rows.sample(_ROWS_FOR_OVERLAP))
        return Overlap(self.mechanism.features[: len(self.positions)], inputs)

    def _p_value(self, cut: tuple[int, ...], estimate: Estimate) -> float:
        """Return the smaller of the score test's p-value and that of the cost itself.

        The latter sees any effect that the mechanism has, but follows the choice of terms, so it
        is charged a factor that grows with the rows, as a Bayes factor would charge it.
        """
        p_value = min(estimate.p_value * len(self.sample) ** 0.5, 1.0)
        if p_value < BEYOND_DOUBT:
            return p_value
        sample, rows = self._tested
        tested = no_effect_p_value(estimate.mechanism, sample, estimate.rows.take(rows), cut)
        return min(tested, p_value)

    def _sign(self, cut: tuple[int, ...], p_value: float) -> int | None:
        if len(cut) > 1 or is_nominal(self.target) or not self.mechanism.features[cut[0]].ordered:
            return None
        return effect_sign(self.mechanism, self.sample.inputs, cut[0]) if p_value < LEVEL else 0

    def _doubts(self, p_value: float, off_support: float) -> list[str]:
        """Return the chief reason, if there is one, why a strength is not pinned down."""
        name = self.target.name
        if p_value < LEVEL and self.mechanism.is_noise_free:
            return [
                f"'{name}' follows from its parents without noise, so its arrows have no finite "
                "strength: the bits shown reflect only the precision of the fit."
            ]
        if is_crowded(len(self.sample), len(self.positions)):
            return [
                f"'{name}' has {len(self.positions)} parents and only {len(self.sample)} complete "
                "rows, so only the clearest effects were fitted and its arrows are not pinned down."
            ]
        if self.mechanism.lack_of_fit.missed > _MOST_MISSED:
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
            f"Strengths were measured on a sample of {len(self.sample):,} of the rows, and their "
            "intervals are those of that many rows."
        )
        return (note,) if self.is_sampled else ()

    def _pooling_notes(self) -> tuple[str, ...]:
        if not isinstance(family := self.mechanism.fits[0].regression.family, PooledClasses):
            return ()
        return (
            f"As an effect, '{self.target.name}' has its {len(family.rare):,} rarest levels "
            "pooled, so arrows into it may be stronger than shown.",
        )

    def _unit_notes(
        self, cut: tuple[int, ...], between: Sequence[int], sign: int | None
    ) -> list[str]:
        cause, effect = self.varying[cut[0]], self.target.name
        if between:
            unit = self.varying[between[-1]]
            fixed = (self.varying[k] for k in cut)
            names = [c.name for c in fixed if is_constant_within(c.values, unit.values)]
            return [
                f"{quoted(names)} is constant, or nearly so, within each '{unit.name}'. Its arrows "
                f"are judged between those {len(np.unique(unit.values)):,} units."
            ]
        return [
            f"Within each '{unit.name}', '{effect}' {'rises' if sign > 0 else 'falls'} with "
            f"'{cause.name}', but between them the link has the opposite sign (Simpson's paradox). "
            "The arrow shows the link within."
            for unit in (self.varying[k] for k in self._units)
            if sign and sign_between(self.seen, cause, unit) == -sign
        ]

    def _of_constants(self, causes: Sequence[str]) -> Strength:
        still = [self.target.name] if not np.ptp(self.target.values) else causes
        note = (
            f"On the rows that are complete for '{self.target.name}' and its parents, "
            f"{quoted(still)} never changes, so no effect can be seen there."
        )
        rows = len(self.sample)
        return Strength(0.0, 0.0, 0.0, None, rows, 1.0, "constant", 0.0, False, (note,))


def _pairs(parent: Column) -> float:
    counts = np.bincount(parent.values.astype(np.intp))
    return float(counts @ (counts - 1) / 2)


def _most_nats(parent: Column) -> float:
    """Return the most that cutting a parent can cost: the log of its levels, if those are few."""
    levels = len(np.unique(parent.values))
    return math.log(levels) if levels * FEWEST_ROWS <= len(parent.values) else math.inf
