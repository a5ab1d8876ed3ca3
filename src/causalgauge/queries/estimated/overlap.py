"""The share of recombined rows that lie where the data have none."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from causalgauge.mechanisms.features.columns import ColumnFeatures
from causalgauge.mechanisms.features.terms import Inputs
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.numerics.linear import solve_positive

_CURVES, _ROWS_PER_FEATURE = 4, 10
# The data's support is taken to hold all but this share of real rows, on each side of a parent.
_OUTSIDE = 0.001


class Overlap:
    """Where the parents' rows lie: near other rows, and with each parent as the rest predict it.

    Distance finds holes of any shape among a few parents. Prediction finds the thin directions
    among many, which distance overlooks.
    """

    def __init__(self, parents: Sequence[ColumnFeatures], inputs: Inputs) -> None:
        self.parents, self.inputs, rows = parents, inputs, inputs.size
        ordered = [position for position, parent in enumerate(parents) if parent.ordered]
        self.curves = int(np.clip(rows / (_ROWS_PER_FEATURE * len(parents)), 1, _CURVES))
        blocks = self._features(self.inputs)
        design = np.vstack([*blocks, np.ones(rows)])
        gram, starts = design @ design.T, np.cumsum([0, *map(len, blocks)])
        contrasts = []
        for position in ordered:
            own = starts[position]
            rest = np.delete(np.arange(len(gram)), np.s_[own : starts[position + 1]])
            contrasts.append(np.eye(len(gram))[own])
            contrasts[-1][rest] = -solve_positive(
                gram[np.ix_(rest, rest)] + 1e-6 * np.eye(len(rest)), gram[rest, own]
            )
        self.contrasts = np.reshape(contrasts, (-1, len(gram)))
        unexplained = (self.contrasts @ design).var(axis=1)
        self.unexplained = dict(zip(ordered, unexplained, strict=True))
        # Rows that were not fitted scatter more widely than those that were.
        slack = rows / max(rows - len(gram), 1)
        self.limits = (
            slack
            * np.quantile(self.contrasts @ design, [_OUTSIDE, 1 - _OUTSIDE], axis=1)[..., None]
        )
        self.tree = KDTree(self._places(blocks))
        self.reach = np.quantile(self.tree.query(self.tree.data, 2, eps=0.5)[0][:, 1], 0.99)

    def share_outside(
        self, cut: tuple[int, ...], rng: np.random.Generator, units: Sequence[int] = ()
    ) -> float:
        """Return the share of rows that leave the support when each cut parent is shuffled.

        It stays within the `units` at these positions.
        """
        rows = self.inputs
        keys = [rows.columns[unit] for unit in units]
        for parent in cut:
            order = rng.permutation(rows.size)
            if keys:
                order[np.lexsort(keys)] = np.lexsort([order, *keys])
            shuffled = {parent: rows.columns[parent][order]}
            rows = rows.with_parents(Inputs(shuffled, rows.size))
        return float(self._outside(self._features(rows)).mean())

    def inflation(self, parent: int) -> float:
        """Return by how much the other parents inflate the variance of this one's effect."""
        return 1 / max(self.unexplained.get(parent, 1.0), 0.01)

    def _outside(self, blocks: list[Floats]) -> Bools:
        residuals = self.contrasts @ np.vstack([*blocks, np.ones(self.inputs.size)])
        strange = (residuals < self.limits[0] - 1e-6) | (residuals > self.limits[1] + 1e-6)
        distances = self.tree.query(
            self._places(blocks), eps=0.5, distance_upper_bound=self.reach + 1e-6
        )[0]
        return strange.any(axis=0) | np.isinf(distances)

    def _features(self, inputs: Inputs) -> list[Floats]:
        return inputs.smooth(self.parents, self.curves)

    def _places(self, blocks: list[Floats]) -> Floats:
        pairs = zip(self.parents, blocks, strict=True)
        return np.vstack([block[:1] if p.ordered else 2 * block for p, block in pairs]).T
