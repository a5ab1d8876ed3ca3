"""A fitted conditional distribution, held as plain arrays, that can be asked about any rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from causalgauge.data.graph import Parent
from causalgauge.data.table import Kind
from causalgauge.mechanisms.families.classes import Classes
from causalgauge.mechanisms.families.family import Family, Parameters
from causalgauge.mechanisms.families.latent_scale import Latent
from causalgauge.mechanisms.families.regression import Fit, Regression
from causalgauge.mechanisms.features.columns import ColumnFeatures
from causalgauge.mechanisms.features.levels import with_draws
from causalgauge.mechanisms.features.terms import Inputs
from causalgauge.mechanisms.fitted_form import FittedForm
from causalgauge.mechanisms.full.lack_of_fit import LackOfFit
from causalgauge.numerics.arrays import Floats

# It is no chance if so many rows, and this share of them, are expected past an end and not seen.
_ROWS_BEYOND, _SHARE_BEYOND = 4, 0.01


@dataclass(frozen=True, eq=False)
class Mechanism:
    """p(y | parents), in the columns' own units; a category's values are its levels' positions.

    `fits` holds one regression or, for a target with point masses, one for those and one for the
    rest. `rows` counts the rows that were fitted. Methods take `inputs`, one array a parent.
    The last `units` parents are groupings of the rows, whose values are the units' numbers; the
    number after the last stands for a typical unit. Values stop at the `closed` ends of those that
    were seen: -1 for the lowest and 1 for the highest.
    """

    kind: Kind
    parents: tuple[Parent, ...]
    features: tuple[ColumnFeatures, ...]
    fits: tuple[Fit, ...]
    rows: int
    lack_of_fit: LackOfFit = LackOfFit()  # noqa: RUF009
    is_noise_free: bool = False
    units: int = 0
    closed: frozenset[int] = frozenset()

    @property
    def form(self) -> FittedForm:
        """The parts that the data asked for."""
        return FittedForm.of([fit.regression for fit in self.fits])

    def log_density(self, y: Floats, inputs: Sequence[Floats]) -> Floats:
        """Return the log density of each value, or its log probability if it has one."""
        total = np.zeros(len(y))
        for family, parameters in self._at(inputs, len(y)):
            covered = family.covers(y)
            total[covered] += family.observe(y).log_density(parameters)[covered]
        return total

    def mean(self, inputs: Sequence[Floats], size: int) -> Floats:
        """Return the target's mean in each of so many rows."""
        *hurdle, (family, parameters) = self._at(inputs, size)
        limits = self.limits(inputs, size)
        mean = np.clip(family.mean(parameters, limits), *limits)
        if not hurdle:
            return mean
        masses, shares = self._masses(hurdle[0][1])
        return masses @ shares + (1 - shares.sum(axis=0)) * mean

    def noise(self, y: Floats, inputs: Sequence[Floats]) -> Floats:
        """Return each row's own noise: the (2, rows) normal scores of P(Y < y) and P(Y <= y).

        The two differ where y has a probability of its own.
        """
        *hurdle, (family, parameters) = self._at(inputs, len(y))
        scores = family.noise(parameters, y)
        if not hurdle:
            return scores
        masses, shares = self._masses(hurdle[0][1])
        passed = [(shares * among).sum(0) for among in (masses[:, None] < y, masses[:, None] <= y)]
        return ndtri(np.clip(passed + (1 - shares.sum(axis=0)) * ndtr(scores), 0, 1))

    def value(self, noise: Floats, inputs: Sequence[Floats]) -> Floats:
        """Return the values whose noise is this; the inverse of `noise`."""
        *hurdle, (family, parameters) = self._at(inputs, len(noise))
        if not hurdle:
            return family.value(parameters, noise)
        masses, shares = self._masses(hurdle[0][1])
        level, rest = ndtr(noise), np.maximum(1 - shares.sum(axis=0), 1e-300)
        values, passed = np.full(len(noise), np.nan), np.zeros(len(noise))
        for mass, share in zip(masses, shares, strict=True):
            start = passed + rest * ndtr(family.noise(parameters, np.full(len(noise), mass))[0])
            values[(start <= level) & (level <= start + share)] = mass
            passed += share * (level > start + share)
        within = ndtri(np.clip((level - passed) / rest, 1e-16, 1 - 1e-16))
        return np.where(np.isnan(values), family.value(parameters, within), values)

    def cdf(self, y: Floats, inputs: Sequence[Floats]) -> Floats:
        """Return the (2, rows) probabilities P(Y < y) and P(Y <= y)."""
        return ndtr(self.noise(y, inputs))

    def quantile(self, u: Floats, inputs: Sequence[Floats]) -> Floats:
        """Return each row's quantile, which may lie past the data."""
        return self.value(ndtri(u), inputs)

    def draw(self, inputs: Sequence[Floats], size: int, rng: np.random.Generator) -> Floats:
        """Return a value of the target for each of so many rows."""
        pairs = zip(inputs, self.features, strict=True)
        drawn = [with_draws(x, rng) if features.random_levels else x for x, features in pairs]
        return self.limited(rng.standard_normal(size), drawn)

    def limited(self, noise: Floats, inputs: Sequence[Floats]) -> Floats:
        """Return the values whose noise is this, within the limits."""
        return np.clip(self.value(noise, inputs), *self.limits(inputs, len(noise)))

    def limits(self, inputs: Sequence[Floats], size: int) -> tuple[Floats, Floats]:
        """Return how far a value may lie: one range past the data, and more if its parents are.

        A flexible fit can run away at a combination of usual values that no row had.
        """
        family, beyond = self.fits[-1].regression.family, np.zeros(size)
        if not isinstance(family, Latent) or self._is_linear:
            return beyond - np.inf, beyond + np.inf
        for values, (low, high) in zip(inputs, (own.bounds for own in self.features), strict=True):
            beyond += np.abs(values - np.clip(values, low, high)) / (high - low)
        seen = np.concatenate([family.levels[[0, -1]], family.skipped])
        room = (1 + 3 * beyond) ** 2 * np.ptp(seen)
        return seen.min() - room, seen.max() + room

    @property
    def trusted(self) -> dict[Parent, tuple[float, float]]:
        """The range of each parent in which the fit may feed back into itself; a line has none."""
        if self._is_linear:
            return {}
        return {p: own.bounds for p, own in zip(self.parents, self.features, strict=True)}

    @cached_property
    def _is_linear(self) -> bool:
        return (form := self.form).is_straight and not (form.scale or form.warp)

    def with_ends(self, y: Floats, inputs: Sequence[Floats]) -> Self:
        """Return the mechanism closed at each end past which it expects many of these rows.

        None of them is there, so that end is a bound, as the top of a scale is.
        """
        family = self.fits[-1].regression.family
        if not isinstance(family, Latent) or family.edges is None:
            return self
        below = self.cdf(np.full(len(y), family.levels[0]), inputs)[0]
        above = 1 - self.cdf(np.full(len(y), family.levels[-1]), inputs)[1]
        most = max(_ROWS_BEYOND, _SHARE_BEYOND * len(y))
        closed = (side for side, own in ((-1, below), (1, above)) if own.sum() > most)
        return replace(self, closed=frozenset(closed))

    def perturbed(self, rng: np.random.Generator) -> Self:
        """Return the mechanism with coefficients drawn from their posterior."""
        return replace(self, fits=tuple(fit.perturbed(rng) for fit in self.fits))

    @cached_property
    def _regressions(self) -> list[Regression]:
        """The regressions, with room past the data for amounts that were fitted as intervals."""
        *hurdle, last = (fit.regression for fit in self.fits)
        if isinstance(last.family, Latent) and self.kind in ("count", "continuous"):
            # An amount that stops at 0, or at a point mass, is taken to have its floor there.
            below = self.kind == "continuous" and not hurdle and last.family.levels[0] < 0
            sides = (side for side in ((1, -1) if below else (1,)) if side not in self.closed)
            last = replace(last, family=last.family.extended(sides))
        return [*hurdle, last]

    def _at(self, inputs: Sequence[Floats], size: int) -> list[tuple[Family, Parameters]]:
        rows = Inputs.of(inputs, size)
        return [(regression.family, regression.at(rows)) for regression in self._regressions]

    def _masses(self, parameters: Parameters) -> tuple[Floats, Floats]:
        """Return the point masses, and their (masses, rows) probabilities."""
        classes = self.fits[0].regression.family
        assert isinstance(classes, Classes)
        return classes.levels, classes.shares(parameters)
