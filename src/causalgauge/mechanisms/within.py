"""A design whose links are those within units: the fixed-effects transform of every feature."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from causalgauge.data.rows import Clusters, Rows
from causalgauge.data.table import Column
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.features.matrix import FeatureMatrix
from causalgauge.mechanisms.features.variable import Variable
from causalgauge.numerics.arrays import Bools, Floats

# Alternating between two crossed groupings converges within this many turns, unless they nest.
_TURNS = 8


class WithinDesign(Design):
    """Columns less their units' means, for each of some groupings' codes, finest first.

    A measurement is centred after any warp, and a curve after it is taken, so mechanisms keep their
    form. A discrete target stays as it is, which costs power but makes no link, as its causes are
    centred. One row of each unit is left out, since the others then determine it, and is spread
    over them so that they stay uncorrelated (the BLUS residuals of Theil 1965).
    """

    def __init__(self, columns: Sequence[Column], rows: Rows, groupings: Sequence[Floats]) -> None:
        self._whole = FeatureMatrix(columns, rows)
        self._units = [Clusters.of(codes).cluster for codes in groupings]
        self._kept = np.ones(len(rows), dtype=bool)
        self._first = np.unique(self._units[0], return_index=True)[1][self._units[0]]
        self._kept[self._first] = False
        super().__init__([column.take(self._kept) for column in columns], rows.take(self._kept))
        self.is_centred = True

    @cached_property
    def _built(self) -> tuple[list[Variable], Floats]:
        variables, features = [], self._whole.features.compress(self._kept, axis=1)
        for variable, present in zip(self._whole.variables, self._whole.present, strict=True):
            own = [*variable.smooth, *variable.lines[1:]]
            features[own] = self._centred(self._whole.features[own], present)
            kept = replace(variable.take(np.flatnonzero(self._kept)), counts=None, amounts=None)
            if variable.warps and kept.warps:
                values = self._centred(variable.warps.values, present)
                kept = replace(kept, warps=replace(kept.warps, values=values))
            variables.append(kept)
        return variables, features

    def _centred(self, values: Floats, present: Bools) -> Floats:
        values = np.where(present, values, np.nan)
        for units in self._units * (_TURNS if len(self._units) > 1 else 1):
            for row in values:
                row -= Clusters(units).means(row)
        values = np.nan_to_num(values)
        sizes = np.bincount(self._units[0], present)[self._units[0]]
        spread = (values - values[:, self._first] / (1 + np.sqrt(sizes))) * present
        # Where that row has no value, centring only takes more of the variance in a small unit.
        scaled = values * np.sqrt(sizes / np.maximum(sizes - 1, 1))
        return np.where(present[self._first], spread, scaled).compress(self._kept, axis=1)
