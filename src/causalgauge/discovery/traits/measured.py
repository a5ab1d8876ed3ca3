"""Whether curves in measured columns describe a group of columns as well as a trait would."""

import math
from dataclasses import dataclass

import numpy as np

from causalgauge.discovery.traits.factor import correlations
from causalgauge.mechanisms.design import Design
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.linear import residuals_on

# A departure is more than chance at this many standard errors.
CLEAR = 3.5
# Features of measured columns that are tried together as the common cause.
_MOST_FEATURES = 100
# The correlation that they must leave, beyond what inexact curves do.
_LEAST_LEFT = 0.05


@dataclass(frozen=True, eq=False)
class Group:
    """The (items, rows) normal `scores` of the columns at some `places` of a design."""

    design: Design
    places: list[int]
    scores: Floats

    def is_curved(self) -> bool:
        """Return whether one column curves along another, as readings of one trait do not."""
        scores, one = self.scores, self.design.features[:1]
        for k, curves in enumerate(map(self._curves, self.places)):
            left = residuals_on(np.delete(scores, k, axis=0), np.vstack([one, scores[k]]))
            ratio = left.var(axis=1) / residuals_on(left, np.vstack([one, curves])).var(axis=1)
            if self.design.size * np.log(ratio).max() > 2 * len(curves) + CLEAR**2:
                return True
        return False

    def is_explained(self, keys: Floats, rows: int, on_scale: bool) -> bool:
        """Return whether curves in a few other columns, and in one item, leave no correlation."""
        items = self.scores * keys[:, None]
        others = sorted(set(range(len(self.design))) - set(self.places))
        rivals = self._rivals(items.sum(axis=0, keepdims=True), others)
        for item, place in enumerate(self.places):
            inputs = np.concatenate([rivals, self._curves(place)])
            left = correlations(residuals_on(np.delete(items, item, axis=0), inputs))
            links = left[np.triu_indices(len(left), 1)]
            # Among a few measurements, one missing link is enough to make them a graph.
            if len(items) > 4 or on_scale:
                missing = np.median(links) < max(CLEAR / math.sqrt(rows * links.size), _LEAST_LEFT)
            else:
                missing = links.min() < 2 / math.sqrt(rows)
            if missing:
                return True
        return False

    def _curves(self, place: int) -> Floats:
        variable, most = self.design.variables[place], max(self.design.size // 20, 2)
        return self.design.features[variable.smooth[: most if variable.ordered else 3 * most]]

    def _rivals(self, total: Floats, others: list[int]) -> Floats:
        """Return the features of the other columns, and products of two, that explain `total`."""
        rows, chosen = self.design.size, self.design.features[:1]
        curves = [own for place in others if len(own := self._curves(place))]
        lines = np.array([own[0] for own in curves]).reshape(-1, rows)
        while curves and len(chosen) < min(rows / 4, _MOST_FEATURES):
            left = residuals_on(total, chosen)
            products = np.abs(np.triu((lines * left) @ lines.T, 1))
            a, b = np.unravel_index(products.argmax(), products.shape)
            options = [*curves, lines[[a]] * lines[[b]]]
            # Each option's score statistic, less its mean and a margin for chance.
            gains = [
                ((f @ left.T) ** 2).sum() / (f**2).mean() / (left**2).sum() - 2 * len(f)
                for f in options
            ]
            if max(gains) < CLEAR**2:
                break
            best = int(np.argmax(gains))
            chosen = np.concatenate([chosen, options[best]])
            del curves[best : best + 1]
        return chosen
