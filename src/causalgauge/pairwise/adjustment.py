"""Additive fits in a variable's own units, for pictures and for KCDC with given variables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalgauge.data.table import Column
from causalgauge.mechanisms.design import Design
from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.measures.fits import ADDITIVE
from causalgauge.pairwise.pair import unit_variance
from causalgauge.pairwise.variables import Variable


def additive_fit(values: Floats, inputs: Sequence[Column]) -> tuple[Floats, Design]:
    """Return the fitted values of a sum of curves in the inputs, and the design, inputs first."""
    # Without ties the values are fitted as amounts, which have residuals.
    blurred = unit_variance(values) + 1e-7 * np.random.default_rng(0).normal(size=len(values))
    design = Design([*inputs, Column("", "continuous", blurred)])
    noise = design.score(len(inputs), range(len(inputs)), form=ADDITIVE).noise
    assert noise is not None
    return values - (noise - noise.mean()) * values.std(), design


def adjusted(response: Variable, cause: Variable, given: tuple[Column, ...]) -> Variable:
    """Fit response = f(cause) + g(Z) and subtract g(Z) alone.

    Regressing Z out of both variables would distort f. Categories and objects admit no
    subtraction, and stay as they are.
    """
    if not given or not response.measured:
        return response
    columns = []
    for column in response.columns:
        fitted, design = additive_fit(column.values, [*given, *cause.columns])
        own = [[feature for feature, _ in v.effects] for v in design.variables[:-1]]
        features = design.features[np.concatenate([*own, [0]]).astype(np.intp)]
        known = sum(map(len, own[: len(given)]))
        share = np.linalg.lstsq(features.T, fitted, rcond=1e-6)[0][:known] @ features[:known]
        columns.append(Column(column.name, "continuous", column.values - share))
    return replace(response, columns=tuple(columns))
