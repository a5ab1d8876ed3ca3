"""The score of a target given its parents, and fair comparisons between sets of parents."""

import copy
import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import ndtri

from causalgauge.mechanisms.design import FEWEST_ROWS as FEWEST_FITTED
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.quick.discrete import fit_table
from causalgauge.mechanisms.quick.location_scale import Fit
from causalgauge.numerics.arrays import Floats, Ints

ParentSet: TypeAlias = frozenset[int]
Families: TypeAlias = Mapping[int, ParentSet]
_Key: TypeAlias = tuple[int, ParentSet, frozenset[int]]

# The chance of any false edge among independent columns.
FAMILY_LEVEL = 0.05
# An edge must earn this many nats a row. No model is exact, and with enough rows any column
# would otherwise earn its place by patching the model of another.
FLOOR = 0.002
# A fit needs this many rows, and as many again for every two parents, and no fewer than a
# strength needs.
FEWEST_ROWS = 8
# Giving up this share of the rows makes most comparisons share their rows, and so their fits.
_SPARE_ROWS = 0.04
_GROUPS = 50


@lru_cache(maxsize=256)
def chance_cost(rows: int, choices: int) -> float:
    """Return the nats that an edge of one parameter must earn to be more than chance.

    That is Bonferroni's bound over the `choices`, or Schwarz's penalty if it is greater.
    """
    return max(float(ndtri(FAMILY_LEVEL / 2 / max(choices, 1))) ** 2, math.log(rows) + 1) / 2


def edge_cost(rows: int, choices: int) -> float:
    """Return the nats that an edge of one parameter must earn in the search."""
    return max(chance_cost(rows, choices), FLOOR * rows)


class _Family(NamedTuple):
    """A fit's score, its number of rows, and its centred log-likelihood in each group of rows."""

    score: float
    rows: int
    groups: Floats


class Score:
    """Penalised log-likelihoods in nats, remembered. `choices` counts the pairs on offer.

    `surcharge` is what every edge costs on top, in nats a row. Comparisons count it; fits do not.
    """

    def __init__(self, design: Design, choices: int) -> None:
        self.design, self.choices, self.surcharge = design, choices, 0.0
        self._slight_gaps = _slight_gaps(design)
        self._known: dict[_Key, _Family] = {}
        self._asked: set[_Key] = set()

    @property
    def fits(self) -> int:
        """How many families this score has needed: a measure of work that no clock affects."""
        return len(self._asked)

    def understudy(self) -> "Score":
        """Return a score that shares its fits with this one, and leaves its count of them alone."""
        twin = copy.copy(self)
        twin._asked = set()
        return twin

    def gain(self, target: int, parents: ParentSet, extra: int) -> float:
        """Return what one more parent earns beyond its cost."""
        return self.change({target: parents}, {target: parents | {extra}})

    def change(self, old: Families, new: Families) -> float:
        """Return the score of the new parents less that of the old, for the targets in `new`.

        Both are fitted to the same rows: those complete for every column involved. With too few
        such rows the side with fewer parents wins.
        """
        total, edges = 0.0, 0
        for before, after, added in self._compared(old, new):
            total += after.score - before.score - self.surcharge * after.rows * added
            edges += added
        return -float(edges) if math.isnan(total) else total

    def earned(self, target: int, fewer: ParentSet, parents: ParentSet) -> float:
        """Return the nats a row that the parents earn beyond some of them, before edges' costs."""
        rows = max(self.design.count(self.design.complete([target, *parents])), 1)
        paid = sum(
            self.parent_cost(target, p, rows) / rows + self.surcharge for p in parents - fewer
        )
        return self.change({target: fewer}, {target: parents}) / rows + paid

    def standard_error(self, old: Families, new: Families) -> float:
        """Return the standard error of `change`, from its spread over groups of rows.

        As in Vuong's test, this holds even if neither model is right.
        """
        changes = [after.groups - before.groups for before, after, _ in self._compared(old, new)]
        return float(np.std(sum(changes), ddof=1)) * math.sqrt(_GROUPS) if changes else 0.0

    def _compared(self, old: Families, new: Families) -> Iterator[tuple[_Family, _Family, int]]:
        """Yield each changed family before and after, and how many parents it gained."""
        changed = [target for target, parents in new.items() if parents != old[target]]
        involved = (c for t in changed for c in (t, *old[t], *new[t]))
        gaps = self.design.gaps(involved) | self._slight_gaps
        for target in changed:
            before, after = old[target], new[target]
            families = self._family(target, before, gaps), self._family(target, after, gaps)
            yield *families, len(after) - len(before)

    def _family(self, target: int, parents: ParentSet, gaps: frozenset[int]) -> _Family:
        self._asked.add(key := (target, parents, gaps))
        if key not in self._known:
            family = _Family(math.nan, 0, np.zeros(_GROUPS))
            if fit := self.fit(target, parents, self.design.complete(gaps)):
                rows = len(fit.likelihood)
                group, sizes = _groups(rows)
                sums = np.bincount(group, fit.likelihood, _GROUPS)
                total = float(sums.sum())
                family = _Family(total - fit.cost, rows, sums - sizes * (total / rows))
            self._known[key] = family
        return self._known[key]

    def fit(self, target: int, parents: ParentSet, rows: Ints | slice) -> Fit | None:
        """Return the best model on these rows, all costs counted, or None if they are too few."""
        count = self.design.count(rows)
        if count < max(FEWEST_ROWS * (1 + len(parents) // 2), FEWEST_FITTED):
            return None
        columns = sorted(parents)
        fit = self._fit_model(target, columns, rows)
        # The fit has paid for its parameters already.
        costs = (self.parent_cost(target, p, count) - 0.5 * math.log(count) for p in columns)
        return fit.charged(sum(costs))

    def _fit_model(self, target: int, columns: list[int], rows: Ints | slice) -> Fit:
        return self.design.score(target, columns, rows)

    def parent_cost(self, target: int, parent: int, rows: int) -> float:
        """Return the nats that this parent must earn if it acts through one parameter."""
        return edge_cost(rows, self.choices)


class TableScore(Score):
    """The score of discrete columns by tables alone.

    It is blunter, but quick, and a search under it moves freely among Markov equivalent graphs.
    """

    def _fit_model(self, target: int, columns: list[int], rows: Ints | slice) -> Fit:
        codes, *parents = (self.design.variables[c].codes[rows] for c in (target, *columns))
        return fit_table(codes, self.design.cells(columns, rows), parents)


def _slight_gaps(design: Design) -> frozenset[int]:
    """Return columns that together lack so few rows that every comparison can do without them."""
    chosen: list[int] = []
    for column in sorted(
        design.gaps(range(len(design))), key=lambda c: (-design.present[c].sum(), c)
    ):
        if design.count(design.complete([*chosen, column])) < (1 - _SPARE_ROWS) * design.size:
            break
        chosen.append(column)
    return frozenset(chosen)


@lru_cache(maxsize=8)
def _groups(rows: int) -> tuple[Ints, Ints]:
    """Return each row's group, and each group's size."""
    group = np.arange(rows) * _GROUPS // rows
    return group, np.bincount(group, minlength=_GROUPS)
