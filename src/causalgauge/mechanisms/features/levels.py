"""Random intercepts: one effect for each of very many levels, shrunk by a Gaussian prior.

A level is a whole number. A fraction added to it, between -1/2 and 1/2, picks a quantile of the
posterior of that level's effect, so that rows can carry draws of the effects as plain values.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.numerics.linear import orthonormal_rows

_SAME_VARIANCE = 0.03


@dataclass(frozen=True, eq=False)
class LevelMeans:
    """The (features, levels) means of other parents in each level, as features of the level.

    With them in the model, the effects need not be independent of those parents (Mundlak 1978).
    """

    table: Floats

    @classmethod
    def of(cls, values: Floats, size: int, parents: Sequence[Floats]) -> "LevelMeans":
        """Return the means of the parents' (features, rows) values in each of `size` levels.

        Parents that are constant in a level are taken out of the others' means, and so keep all
        of their effect. A level without rows gets zeros.
        """
        members = membership(values.astype(np.intp)[None], size)
        counts = members.sum(axis=1)
        roots, fixed, varying = np.sqrt(counts), [np.ones((1, size))], [np.zeros((0, size))]
        for features in parents:
            means = (members @ features.T).T / np.maximum(counts, 1)
            (fixed if is_constant_within(features, values) else varying).append(means)
        known, table = orthonormal_rows(np.vstack(fixed) * roots), np.vstack(varying) * roots
        table = table - table @ known.T @ known
        table = table[(table**2).sum(axis=1) > 1e-9 * len(values)] / np.maximum(roots, 1)
        return cls(table if len(table) else np.zeros((1, size)))

    @property
    def roughness(self) -> Floats:
        return np.ones(len(self.table))

    def __call__(self, values: Floats) -> Floats:
        return self.table.take(np.rint(values).astype(np.intp), axis=1)


@dataclass(frozen=True, eq=False)
class LevelEffects:
    """The (outputs, levels) posterior means and variances of the levels of some parents, in a row.

    The parent at `parents[k]` has `sizes[k]` levels, whose prior variance is `priors[k]`.
    """

    parents: tuple[int, ...]
    sizes: tuple[int, ...]
    priors: Floats
    means: Floats
    variances: Floats

    @classmethod
    def blank(cls, sizes: Mapping[int, int], outputs: int) -> "LevelEffects | None":
        """Return effects of 0 for parents with these numbers of levels, if there are any."""
        means = np.zeros((outputs, sum(sizes.values())))
        effects = cls(tuple(sizes), tuple(sizes.values()), np.ones(len(sizes)), means, means + 1e-9)
        return effects if sizes else None

    @cached_property
    def owners(self) -> Ints:
        """Each level's parent, as a position in `parents`."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def _starts(self) -> Ints:
        return np.array([[sum(self.sizes[:k])] for k in range(len(self.sizes))])

    @property
    def precision(self) -> Floats:
        """The prior precision of each level's effect."""
        return 1 / self.priors[self.owners]

    @property
    def freedom(self) -> float:
        """The degrees of freedom that the effects take from the data."""
        return float((1 - self.variances * self.precision).clip(0).sum())

    @property
    def divergence(self) -> float:
        """The nats from the prior to the posterior."""
        ratios = self.variances * self.precision
        return float((self.means**2 * self.precision + ratios - 1 - np.log(ratios)).sum() / 2)

    def places(self, values: Floats) -> Ints:
        """Return where the levels of (parents, rows) values stand among all levels."""
        return np.rint(values).astype(np.intp) + self._starts

    def members(self, values: Floats) -> csr_array:
        """Return the (levels, rows) indicators of (parents, rows) values."""
        return membership(self.places(values), len(self.owners))

    def sums(self, values: Floats, terms: Floats) -> Floats:
        """Return the (outputs, levels) sums of (outputs, rows) terms."""
        places, copies = self.places(values).ravel(), np.tile(terms, len(values))
        return np.array([np.bincount(places, own, len(self.owners)) for own in copies])

    def of_parent(self, position: int, values: Floats) -> Floats:
        """Return the (outputs, rows) effects of the values of `parents[position]`."""
        levels = np.rint(values)
        places = levels.astype(np.intp) + sum(self.sizes[:position])
        effects = self.means.take(places, axis=1)
        if (fractions := values - levels).any():
            # Each output turns the fraction at its own pace, so that their draws are unrelated.
            turns = np.arange(1, 8 * len(effects), 8)[:, None] * fractions + 0.5
            effects += np.sqrt(self.variances[:, places]) * ndtri((turns % 1).clip(1e-6, 1 - 1e-6))
        return effects

    def without(self, parents: Collection[int]) -> "LevelEffects | None":
        """Return the effects of the other parents, if there are any."""
        kept = [k for k, parent in enumerate(self.parents) if parent not in parents]
        places = np.isin(self.owners, kept)
        names, sizes = (tuple(each[k] for k in kept) for each in (self.parents, self.sizes))
        means, variances = self.means[:, places], self.variances[:, places]
        return LevelEffects(names, sizes, self.priors[kept], means, variances) if kept else None

    def is_like(self, other: "LevelEffects") -> bool:
        """Return whether the two have much the same variances, where those shape the effects."""
        learned = np.maximum(*(1 - each.variances * each.precision for each in (self, other)))
        changes = np.abs(np.log(self.variances / other.variances))
        changes += np.abs(np.log(self.precision / other.precision)) / 4
        totals = np.bincount(self.owners, (learned * changes).mean(axis=0))
        return bool((totals / self.sizes).max() < _SAME_VARIANCE)

    def moved(self, change: Floats) -> "LevelEffects":
        """Return the effects with this added to their means."""
        return replace(self, means=self.means + change)


def membership(places: Ints, levels: int) -> csr_array:
    """Return the (levels, rows) indicators of each row's (parents, rows) places."""
    count, rows = places.shape
    starts = np.arange(0, places.size + 1, count)
    return csr_array((np.ones(places.size), places.T.ravel(), starts), (rows, levels)).T


def is_constant_within(values: Floats, levels: Floats | Ints) -> bool:
    """Return whether the rows of a level that have a value, or (features, rows) values, agree.

    A few of many levels may differ, as by typing slips: they could not show a slope.
    """
    varying, _, repeated = _by_level(values, levels)
    return _are_few(varying, repeated)


def is_set_by(values: Floats, levels: Floats | Ints) -> bool:
    """Return whether values are constant within levels and differ between them.

    A rare event, or a policy of a few units, is the first and not the second.
    """
    varying, last, repeated = _by_level(values, levels)
    differs = not varying.any() or len(np.unique(last[0, ~varying])) > 1
    return differs and _are_few(varying, repeated)


def varying_levels(values: Floats, levels: Floats | Ints) -> int:
    """Return the number of levels whose rows differ."""
    return int(_by_level(values, levels)[0].sum())


def _are_few(varying: Bools, repeated: int) -> bool:
    return bool(varying.sum() <= min(repeated // 10, np.clip(repeated // 50, 2, 9)))


def _by_level(values: Floats, levels: Floats | Ints) -> tuple[Bools, Floats, int]:
    """Return whether each level with values varies, its last value, and how many have several."""
    present = ~np.isnan(values := np.atleast_2d(values)).any(axis=0)
    codes, values = levels[present].astype(np.intp), values[:, present]
    sizes = np.bincount(codes)
    last = np.zeros((len(values), len(sizes)))
    last[:, codes] = values
    apart = np.abs(last[:, codes] - values) > 1e-12 * (values.std() if codes.size else 0)
    varying = np.bincount(codes, apart.any(axis=0)) > 0
    return varying[sizes > 0], last[:, sizes > 0], int(np.count_nonzero(sizes > 1))


def redrawn(values: Floats, turn: int) -> Floats:
    """Return the same levels with draws that are unrelated to theirs, and to another turn's."""
    levels = np.rint(values)
    return levels + 0.9998 * (((values - levels) * (1009 + 2 * turn) + 0.5) % 1 - 0.5)


def with_draws(values: Floats, rng: np.random.Generator) -> Floats:
    """Return levels that each stand for a draw from the posterior of their effect."""
    return values + rng.uniform(-0.4999, 0.4999, len(values))
