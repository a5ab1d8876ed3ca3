"""Pooled experiments: which columns each condition acted on, and what moved with them."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from causalgauge.data.rows import Clusters
from causalgauge.data.table import Column
from causalgauge.discovery.prior import GraphPrior
from causalgauge.discovery.score import NONE, ParentSet, Score
from causalgauge.discovery.search.dag import Edge
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.quick.density import FEWEST_FOR_SHAPE
from causalgauge.mechanisms.quick.location_scale import Fit
from causalgauge.numerics.arrays import Floats, Ints

# For each level of the condition, the columns whose mechanisms it changes.
Targets: TypeAlias = Mapping[int, Sequence[int]]

# A level's other targets gain at least this share of what its first one does.
_LESSER_TARGET = 0.5
# Side effects and hidden causes can mimic any shift, so no experiment gives higher log odds.
_SUREST = 5.0
_USUAL_SHIFT = 0.7  # standard deviations


class InterventionalScore(Score):
    """A score in which a target may ignore its parents in the conditions that acted on it.

    That is a perfect intervention (Cooper and Yoo 1999). It is one more rival of the usual fit, in
    which the condition only shifts or bends the mechanism.
    """

    def __init__(self, design: Design, prior: GraphPrior, condition: int, targets: Targets) -> None:
        super().__init__(design, prior)
        self._condition, self._targets = condition, targets

    def fit(self, target: int, parents: ParentSet, rows: Ints | slice) -> Fit:
        design, condition = self.design, self._condition
        usual, others = super().fit(target, parents, rows), parents - {condition}
        levels = [level for level, own in self._targets.items() if target in own]
        places = np.arange(design.size)[rows]
        hit = np.isin(design.columns[condition].values[places], levels)
        if others in (parents, NONE) or min(hit.sum(), (~hit).sum()) < FEWEST_FOR_SHAPE:
            return usual
        natural = design.score(target, others, places[~hit])
        forced = design.score(target, [condition] * (len(levels) > 1), places[hit])
        likelihood = np.empty(len(places))
        likelihood[~hit], likelihood[hit] = natural.likelihood, forced.likelihood
        # The second part's mean and variance are its own.
        cost = natural.cost + forced.cost + math.log(hit.sum())
        return max(usual, Fit(likelihood, cost, None, natural.uneven), key=lambda fit: fit.score)


def find_targets(score: Score, condition: int, arrows: Sequence[Edge]) -> dict[int, list[int]]:
    """Return the condition's children whose fit gains most from telling each level apart."""
    design = score.design
    values, size = design.columns[condition].values, len(design)
    levels = np.unique(values[~np.isnan(values)]).astype(int).tolist()
    marks = [
        Column("", "category", np.where(np.isnan(values), np.nan, values == k)) for k in levels
    ]
    wider = design.extended(marks)
    marked = Score(wider, GraphPrior.allowing(np.ones((len(wider),) * 2, dtype=bool)))
    gains = np.zeros((len(levels), size))
    for child in (a + b - condition for a, b in arrows if condition in (a, b)):
        parents: ParentSet = frozenset(a for a, b in arrows if b == child and a != condition)
        # Of two levels the first is the reference, since either would tell them apart.
        left = set(range(size + (len(levels) == 2), len(wider)))
        while left and (best := max((marked.gain(child, parents, k), k) for k in left))[0] > 0:
            gains[best[1] - size, child], parents = best[0], parents | {best[1]}
            left.remove(best[1])
    return {
        level: [k for k in np.argsort(-own).tolist() if own[k] > _LESSER_TARGET * own.max()]
        for level, own in zip(levels, gains, strict=True)
        if own.any()
    }


def shift_odds(
    design: Design, condition: int, targets: Targets, edges: Sequence[Edge]
) -> list[float]:
    """Return the log odds of each edge's direction from the conditions that acted on one end.

    An effect moves with its cause, and a cause does not move with its effect. Shifts are taken from
    the untargeted levels, and judged against those that a level gives columns in general.
    """
    values = design.columns[condition].values
    lines = design.features[[variable.smooth.start for variable in design.variables]]
    usual = ~np.isin(values, list(targets))
    conditions = Clusters.of(np.nan_to_num(values, nan=-1))
    within = np.array([line - conditions.means(line) for line in lines])
    spreads = np.sqrt((within**2).sum(axis=1)) + 1e-9
    correlation = within @ within.T / np.outer(spreads, spreads)
    odds = np.zeros(len(edges))
    for level, acted_on in targets.items():
        rows = values == level
        others = usual if usual.any() else ~rows
        if not (rows.any() and others.any()):
            continue
        shifts = lines[:, rows].mean(axis=1) - lines[:, others].mean(axis=1)
        bystanders = np.delete(shifts, [condition, *acted_on])
        noise = 1 / rows.sum() + 1 / others.sum()
        noise += np.quantile(bystanders**2, 0.25) if len(bystanders) > 2 else 0.0
        for place, (a, b) in enumerate(edges):
            if condition in (a, b):
                continue
            if a not in acted_on and b not in acted_on:
                # A level changes few mechanisms, so the true order leaves fewer shifts unexplained.
                there, back = (
                    _sparse(shifts[[x, y]] - [0, correlation[a, b] * shifts[x]], noise)
                    for x, y in ((a, b), (b, a))
                )
                odds[place] += there - back
            elif (a in acted_on) != (b in acted_on):
                target, other = (a, b) if a in acted_on else (b, a)
                spread = noise + (correlation[a, b] * shifts[target]) ** 2
                moved = (shifts[other] ** 2 * (1 / noise - 1 / spread) - np.log(spread / noise)) / 2
                odds[place] += moved if target == a else -moved
    return np.clip(odds, -_SUREST, _SUREST).tolist()


def _sparse(shifts: Floats, noise: float) -> float:
    """Return the log density of shifts that are each as likely noise as of any usual size."""
    variances = np.array([[noise], [noise + _USUAL_SHIFT**2]])
    return float(np.logaddexp(*(-(shifts**2) / variances - np.log(variances)) / 2).sum())
