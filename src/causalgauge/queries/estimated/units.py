"""Cuts in rows that belong to units: within the units, or between them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalgauge.data.kinds import is_nominal
from causalgauge.data.rows import Clusters, Independent, Rows
from causalgauge.data.table import Column
from causalgauge.mechanisms.dependence import residual_dependence
from causalgauge.mechanisms.families.classes import classes_of, log_sum_exp
from causalgauge.mechanisms.families.family import Family
from causalgauge.mechanisms.families.latent_scale import Latent
from causalgauge.mechanisms.families.regression import Regression
from causalgauge.mechanisms.families.sample import Sample
from causalgauge.mechanisms.features.levels import LevelEffects, redrawn
from causalgauge.mechanisms.features.terms import Inputs
from causalgauge.mechanisms.full.newton import refitted
from causalgauge.mechanisms.full.observations import Observations
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.basis import normal_scores
from causalgauge.numerics.linear import orthonormal_rows
from causalgauge.numerics.transform import Transform, normaliser, standardiser
from causalgauge.queries.estimated.significance import LEVEL

# Between units, the means of other parents are kept as controls with this many units for each.
_UNITS_PER_MEAN = 5
_STEPS = 10
_NARROW = 0.25
_ROWS_FOR_SPREAD = 8_000


@dataclass(frozen=True, eq=False)
class UnitSpread:
    """How a parent's values are spread within units, so that its copies can stay in theirs.

    `regression` is of the parent on the units alone, and `rows` is a sample of those.
    """

    parent: int
    regression: Regression
    rows: Inputs

    @classmethod
    def of(
        cls,
        mechanism: Mechanism,
        sample: Sample,
        drawn: Inputs,
        rows: Rows,
        parent: int,
        units: Collection[int],
    ) -> "UnitSpread":
        """Return the spread of the parent at this position within the units at those.

        `drawn` holds the sample's inputs, with draws of the effects.
        """
        values = sample.inputs.columns[parent]
        levels, counts = np.unique(values, return_counts=True)
        family: Family
        if mechanism.features[parent].ordered and len(levels) > 2:
            view, spread = _evenest_view(values, sample.inputs.columns[min(units)])
            family, outputs = Latent(view, levels, np.zeros(0)), 0
        else:
            family, counts = classes_of(levels, counts)
            outputs = len(counts) if len(counts) > 2 else 1
        sizes = {k: mechanism.features[k].random_levels for k in units}
        start = Regression.constant(family, outputs, LevelEffects.blank(sizes, outputs or 1))
        if not outputs:
            start = start.with_coefficients(np.array([0.0, np.log(spread)]))
        inputs = sample.inputs.only(units)
        fit = refitted(start, Sample(values, inputs, weights=sample.weights), _STEPS)
        return cls(parent, fit.regression, drawn.only(units).take(rows.sample(_ROWS_FOR_SPREAD)))

    @property
    def is_narrow(self) -> bool:
        """Whether a unit holds only a small part of the parent's range."""
        scale = self.regression.predictors.get("scale")
        return scale is not None and bool(np.exp(scale.coefficients[0, 0]) < _NARROW)

    def log_density(self, nodes: Inputs, rows: Inputs) -> Floats:
        """Return the (rows, nodes) log density of each node's value in each row's units."""
        family, values = self.regression.family, nodes.columns[self.parent]
        # The rows' draws of the target's effects must say nothing of this parent's.
        drawn = Inputs({k: redrawn(v, self.parent) for k, v in rows.columns.items()}, rows.size)
        if not isinstance(family, Latent):
            return family.observe(values).log_density(self.regression.crossed(nodes, drawn)).T
        # What is the same for all rows cancels against `log_marginal`.
        found = self.regression.at(drawn)
        unit = np.exp(-found["scale"][0, 0]) / 2**0.5
        gaps = np.subtract.outer(unit * found["location"][0], unit * family.view(values))
        return np.negative(gaps * gaps, out=gaps)

    def log_marginal(self, nodes: Inputs) -> Floats:
        """Return the log of that density's sum over the sample of rows."""
        return log_sum_exp(self.log_density(nodes, self.rows))


def _evenest_view(values: Floats, units: Floats) -> tuple[Transform, float]:
    """Return the scale on which one normal spread within all units is the likelier, and that."""
    clusters = Clusters.of(units)

    views, spare = (standardiser(values), normaliser(values)), 1 - clusters.units / len(values)
    spreads = [
        float(np.std((v := view(values)) - clusters.means(v))) / spare**0.5 for view in views
    ]
    pairs = zip(views, spreads, strict=True)
    return max(pairs, key=lambda pair: np.log(pair[0].derivative(values) / pair[1]).mean())


def between_units(mechanism: Mechanism, sample: Sample, units: Collection[int]) -> Mechanism:
    """Return the mechanism with the same terms, and these units' effects as part of its noise."""
    many = {
        k
        for k in units
        if len(np.unique(sample.inputs.columns[k]))
        >= _UNITS_PER_MEAN * len(mechanism.features[k].smooth.roughness)
    }
    fits = []
    for fit in mechanism.fits:
        old = fit.regression
        start = old.without(set(units) - many)
        fits.append(
            refitted(replace(start, levels=old.levels and old.levels.without(units)), sample)
        )
    return replace(mechanism, fits=tuple(fits))


def sign_between(seen: Observations, cause: Column, unit: Column) -> int:
    """Return the sign of the link between the units' means, given those of the other parents."""
    clusters = Clusters.of(unit.values)
    first = np.unique(clusters.cluster, return_index=True)[1]

    def means(columns: Sequence[Column]) -> Floats:
        found = [clusters.means(normal_scores(column.values))[first] for column in columns]
        return np.reshape(found, (-1, len(first)))

    others = means([p for p in seen.parents if p is not cause and not is_nominal(p)])
    controls = orthonormal_rows(np.vstack([others, np.ones(len(first))]))
    pair = means([cause, seen.target])
    x, y = pair - pair @ controls.T @ controls
    # A cause that is set alike in all units has means that differ only by rounding.
    if x.std() < 1e-6:
        return 0
    found = residual_dependence(x[None], y[None], Independent(len(x)), fitted=len(controls))
    return int(np.sign(x @ y)) if found.p_value < LEVEL else 0
