"""Which groups of columns are readings of one hidden quantity.

Readings are all correlated, no measured column accounts for that, and they relate to every other
column in proportion to their loadings (Spearman's tetrads). Real readings keep this only roughly.
So items on one answer scale, which are plainly made alike, are allowed more misfit than others.
"""

import math
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.special import chdtrc

from causalgauge.data.kinds import is_nominal
from causalgauge.data.rows import Clusters
from causalgauge.data.table import Column, Table
from causalgauge.discovery.traits.factor import Factor, correlations, partial_correlations
from causalgauge.discovery.traits.measured import CLEAR, Group
from causalgauge.mechanisms.design import Design
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.numerics.basis import normal_scores
from causalgauge.pairwise.names import sequence_order, stage_of

_FEWEST_ROWS, _MOST_ROWS = 50, 3000
# The longest answer scale, as from 0 to 10.
_SCALE_POINTS = 11
# Two groups are one trait if their factors correlate this well (Henseler et al. 2015).
_SAME_TRAIT = 0.85
LEAST_RELIABILITY = 0.55
# By whether the items share an answer scale: the least loading, also against the median one, and
# the most correlation with any one column that the trait may leave unexplained.
_LEAST_LOADING = {True: 0.25, False: 0.4}
_LEAST_OF_MEDIAN = {True: 0.45, False: 0.62}
_MOST_RESIDUAL = {True: 0.3, False: 0.12}
# A column with this loading may be the common cause itself.
_HUB = 0.95
# The share of an item's pairs that may be unlinked given the other items.
_MOST_UNLINKED = {True: 0.5, False: 0.3}
_ENDS = ("fixed", "assigned", "outcome")

_stage_of, _sequence_order = lru_cache(1024)(stage_of), lru_cache(8192)(sequence_order)


def find_groups(
    table: Table, keep: Collection[str] = (), use_names: bool = True
) -> list[tuple[str, ...]]:
    """Return the names of each trait's columns, in the table's order. None is among `keep`."""
    if len(table) < _FEWEST_ROWS or len(table.columns) < 3:
        return []
    canonical = table.canonical()
    search = _Search(canonical.take(canonical.rows.sample(_MOST_ROWS)), keep, use_names)
    groups = [group for cluster in search.clusters() if (group := search.pruned(cluster))]
    # With few rows, the tree may break a long scale into pieces.
    for small, large in combinations(sorted(groups, key=len), 2):
        if small and large and search.alike(small, large):
            large[:], small[:] = search.pruned(large + small) or large, []
    groups = [group for group in groups if group]
    for column in search.free if groups else ():
        search.rehome(column, groups)
    named = [{search.columns[k].name for k in g} for g in groups if search.is_trait(g)]
    found = [tuple(name for name in table.names if name in names) for names in named]
    return sorted(found, key=lambda names: table.names.index(names[0]))


class _Search:
    """The correlations of a table's ordered columns, which groups name by position."""

    def __init__(self, table: Table, keep: Collection[str], use_names: bool) -> None:
        self.table, self.use_names = table, use_names
        self.columns = [column for column in table.columns if not is_nominal(column)]
        self.scores = np.array([_scores(c, table) for c in self.columns]).reshape(-1, len(table))
        self.counts = np.isfinite(self.scores).sum(axis=1)
        self.values = [frozenset(np.unique(c.values[~np.isnan(c.values)])) for c in self.columns]
        self.free = [
            k
            for k, column in enumerate(self.columns)
            if column.name not in keep and self.counts[k] >= _FEWEST_ROWS
        ]

    @cached_property
    def matrix(self) -> Floats:
        return correlations(self.scores)

    def clusters(self) -> Iterator[list[int]]:
        """Yield candidates: branches of a tree of partial correlations that hold no two traits."""
        if len(self.free) < 3:
            return
        # The ridge steadies partial correlations, which are small among many readings.
        ridged = self.matrix + np.eye(len(self.matrix))
        near = np.abs(partial_correlations(ridged))[np.ix_(self.free, self.free)]
        branches: list[list[int] | None] = [[k] for k in self.free]
        for left, right, *_ in linkage(1 - near[np.triu_indices(len(near), 1)], "average"):
            a, b = branches[int(left)], branches[int(right)]
            if a and b and (min(len(a), len(b)) < 3 or self.alike(a, b)):
                branches.append(a + b)
            else:
                yield from filter(None, (a, b))
                branches.append(None)
        yield from filter(None, branches[-1:])

    def alike(self, a: list[int], b: list[int]) -> bool:
        """Return whether two groups read the same trait."""
        sizes = np.abs(self.matrix)
        within = [(sizes[np.ix_(g, g)].sum() - len(g)) / (len(g) ** 2 - len(g)) for g in (a, b)]
        return bool(sizes[np.ix_(a, b)].mean() >= _SAME_TRAIT * math.sqrt(math.prod(within)))

    def pruned(self, group: list[int]) -> list[int]:
        """Return the group without the columns that do not belong, or nothing if few are left."""
        while len(group) >= 3:
            if (worst := self.worst(group)) is None:
                return group
            group = group[:worst] + group[worst + 1 :]
        return []

    def rehome(self, column: int, groups: list[list[int]]) -> None:
        """Move a column to the group that it clearly goes with most, if it belongs there."""
        home = next((group for group in groups if column in group), [])

        def closeness(group: list[int]) -> float:
            mean = np.abs(self.matrix[column, [k for k in group if k != column]]).mean()
            return float(mean / _SAME_TRAIT**2 if group is home else mean)

        nearest = max(groups, key=closeness)
        if nearest is not home and len(home) != 3 and self.worst([*nearest, column]) is None:
            nearest.append(column)
            home[:] = [k for k in home if k != column]

    def worst(self, group: list[int]) -> int | None:
        """Return the place of the column that least looks like a reading, if any does not."""
        factor, rows = self._factor(group), self.counts[group].min()
        sizes, on_scale = np.abs(factor.loadings), self._on_scale(group)
        scale = bool(on_scale.any())
        unfit = ~on_scale if scale else np.array([len(self.values[k]) <= 2 for k in group])
        unfit |= sizes < max(_LEAST_LOADING[scale], _LEAST_OF_MEDIAN[scale] * np.median(sizes))
        if self.use_names:
            unfit |= _named_apart([self.columns[k].name for k in group])
        if unfit.any():
            return int(np.where(unfit, sizes, np.inf).argmin())
        residuals, errors = self._residuals(group, factor)
        impure = np.abs(residuals) > np.maximum(_MOST_RESIDUAL[scale], CLEAR * errors)
        unlinked = _unlinked(factor, rows).sum(axis=1) > _MOST_UNLINKED[scale] * (len(group) - 1)
        if (unfit := impure.any(axis=1) | unlinked).any():
            return int(((residuals**2).sum(axis=1) * unfit).argmax())
        return None

    def _factor(self, group: list[int]) -> Factor:
        """Return the group's one-factor model."""
        return Factor.of(self.matrix[np.ix_(group, group)])

    def _on_scale(self, group: list[int]) -> Bools:
        """Return which columns are on an answer scale that three or more, and most, share."""
        values = [self.values[k] for k in group]
        short = [own for own in values if len(own) <= _SCALE_POINTS]
        alike = [[len(a & b) >= 0.7 * len(a | b) for b in values] for a in short]
        best = np.array(max(alike, key=sum, default=[False] * len(group)))
        return best & (best.sum() >= max(3, len(group) / 2))

    def _residuals(self, group: list[int], factor: Factor) -> tuple[Floats, Floats]:
        """Return each item's correlations less those that the other items imply, with errors."""
        loadings, observed = factor.loadings[:, None], self.matrix[group]
        others = (loadings**2).sum() - loadings**2 + 1e-12
        residuals = observed - loadings * (loadings.T @ observed - loadings * observed) / others
        residuals[:, group] = factor.observed - factor.implied
        unique = 1 - loadings**2
        variance = (
            unique + loadings**2 * (unique.T @ loadings**2 - unique * loadings**2) / others**2
        )
        return residuals, np.sqrt(variance / np.minimum.outer(self.counts[group], self.counts + 1))

    def is_trait(self, group: list[int]) -> bool:
        """Return whether a hidden cause explains the group better than measured columns can."""
        factor, rows = self._factor(group), int(self.counts[group].min())
        scale = bool(self._on_scale(group).any())
        # Items that are worded alike agree beyond their trait, which flatters a chain through them.
        lead = factor.lead_over_tree + factor.misfit / 2 * scale
        if factor.reliability < LEAST_RELIABILITY or rows * lead < math.log(rows):
            return False
        near_hub = np.abs(factor.loadings).max() > _HUB and not scale
        # No real scale is exact, so beyond some rows a small misfit counts for no more.
        counted = rows if near_hub or len(group) == 3 else min(rows, 1000)
        if len(group) < (8 if near_hub else 6) and not self._fits_closely(group, factor, counted):
            return False
        return not self._measured(group).is_explained(np.sign(factor.loadings), rows, scale)

    def _fits_closely(self, group: list[int], factor: Factor, rows: int) -> bool:
        """A few columns, or a hub's effects, may all be linked by arrows: tetrads must hold."""
        scale = self._on_scale(group).any()
        if scale and len(group) > 4:
            return True
        residuals, errors = self._residuals(group, factor)
        # Precise items leave little room for a link of their own, as those of a chain have.
        most = 0.4 * (1 - factor.loadings[:, None] ** 2) if scale else _MOST_RESIDUAL[False] / 2
        if (np.abs(residuals) > np.maximum(CLEAR * errors, most)).any():
            return False
        if scale:
            return len(self.values[group[0]]) > 3
        if freedom := len(group) * (len(group) - 3) // 2:
            return bool(chdtrc(freedom, 2 * rows * factor.misfit) > 0.002)
        outside = np.delete(self.matrix[group], group, axis=1)
        witnesses = (np.abs(outside).min(axis=0) > 1.5 * CLEAR / math.sqrt(rows)).sum()
        return bool(witnesses >= 2) and not self._measured(group).is_curved()

    def _measured(self, group: list[int]) -> Group:
        places = [self.table.names.index(self.columns[k].name) for k in group]
        return Group(self._design, places, np.nan_to_num(self.scores[group]))

    @cached_property
    def _design(self) -> Design:
        return Design(self.table.columns)


def _named_apart(names: list[str]) -> Bools:
    """Return which names, unlike most others, tell of a cause or an outcome, or of another time.

    No correlation tells a trait's only cause, or an effect with no other cause, from a reading.
    """
    stages = [found.name if (found := _stage_of(n)) and found.sure else "" for n in names]
    odd = [stage in _ENDS and stages.count(stage) <= len(names) / 2 for stage in stages]
    return np.array(odd) | [any(_sequence_order(a, b) for b in names) for a in names]


def _unlinked(factor: Factor, rows: int) -> Bools:
    """Return which pairs clearly lack the partial correlation that the factor would give them."""
    observed, implied = map(partial_correlations, (factor.observed, factor.implied))
    shortfall = (implied - observed) * np.sign(implied)
    return shortfall > np.maximum(0.75 * np.abs(implied), 2.5 / math.sqrt(rows))


def _scores(column: Column, table: Table) -> Floats:
    """Return normal scores, less each cluster's mean: what units share is no trait of rows."""
    scores, present = column.values.copy(), ~np.isnan(column.values)
    scores[present] = normal_scores(scores[present])
    rows = table.rows
    if isinstance(rows, Clusters) and rows.units <= len(rows) / 2:
        return (scores - rows.means(scores)).round(9)
    return scores
