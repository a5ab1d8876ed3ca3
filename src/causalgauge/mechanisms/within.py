"""Fixed effects, and a design whose links are those within units."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsmr

from causalgauge.data.rows import Clusters, Rows
from causalgauge.data.table import Column
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.features.levels import membership
from causalgauge.mechanisms.features.matrix import FeatureMatrix
from causalgauge.mechanisms.features.variable import Variable
from causalgauge.numerics.arrays import Bools, Floats


def fixed_effects(values: Floats, groupings: Sequence[Clusters]) -> Floats:
    """Return each row's least-squares sum of one intercept for each of its units.

    Missing values are not fitted. Groupings that are crossed unevenly need a sparse solve: taking
    out their means in turn converges too slowly where few rows connect them.
    """
    if len(groupings) == 1:
        return groupings[0].means(values)
    known = ~np.isnan(values)
    members = sparse.vstack([membership(each.cluster[None], each.units) for each in groupings])
    scaled = sparse.diags_array(np.maximum(members @ known, 1) ** -0.5) @ members
    centre = values[known].sum() / max(known.sum(), 1)
    effects = lsmr(scaled[:, known].T, values[known] - centre, atol=1e-10, btol=1e-10)[0]
    return centre + effects @ scaled


class WithinDesign(Design):
    """Columns less their units' means, for each of some groupings' codes, finest first.

    A measurement is centred after any warp, and a curve after it is taken, so mechanisms keep their
    form. A discrete target is centred as its features are. One row of each unit is left out, since
    the others then determine it, and is spread over them so that they stay uncorrelated (the BLUS
    residuals of Theil 1965).
    """

    def __init__(self, columns: Sequence[Column], rows: Rows, groupings: Sequence[Floats]) -> None:
        self._whole = FeatureMatrix(columns, rows)
        self._units = [Clusters.of(codes) for codes in groupings]
        finest = self._units[0].cluster
        self._kept = np.ones(len(rows), dtype=bool)
        self._first = np.unique(finest, return_index=True)[1][finest]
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
        for row in values:
            row -= fixed_effects(row, self._units)
        values, finest = np.nan_to_num(values), self._units[0].cluster
        sizes = np.bincount(finest, present)[finest]
        spread = (values - values[:, self._first] / (1 + np.sqrt(sizes))) * present
        # Where that row has no value, centring only takes more of the variance in a small unit.
        scaled = values * np.sqrt(sizes / np.maximum(sizes - 1, 1))
        return np.where(present[self._first], spread, scaled).compress(self._kept, axis=1)
