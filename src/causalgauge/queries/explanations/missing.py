"""Values for the missing cells, so that every row can be replayed."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtri

from causalgauge.numerics.arrays import Floats
from causalgauge.queries.explanations.case import Case
from causalgauge.queries.explanations.extension import Extension, inputs_of

_CANDIDATES = 16
# No child's value rules out a candidate by more than this many nats, as the child may be at fault.
_MOST_NATS = 6.0


def filled(
    case: Case, extensions: Mapping[str, Extension], rng: np.random.Generator
) -> dict[str, Floats]:
    """Return all columns without gaps. `extensions` are in causal order.

    A cell is drawn from its mechanism, and drawn again among candidates that are weighted by its
    recorded children (sampling-importance-resampling). A series starts from bridged gaps.
    """
    values = {name: _bridged(column.values) for name, column in case.columns.items()}
    gaps = {name: np.isnan(case.columns[name].values) for name in extensions}
    holed = [name for name in extensions if gaps[name].any()]
    for name in holed:
        inputs = inputs_of(case, values, extensions[name].parents)[:, gaps[name]]
        noise = rng.standard_normal(int(gaps[name].sum()))
        values[name][gaps[name]] = extensions[name].value(noise, inputs)
    for name in holed:
        rows = np.flatnonzero(gaps[name])
        shares = (np.arange(_CANDIDATES)[:, None] + rng.uniform(size=len(rows))) / _CANDIDATES
        inputs = inputs_of(case, values, extensions[name].parents)[:, rows]
        drawn = extensions[name].value(ndtri(shares).ravel(), np.tile(inputs, _CANDIDATES))
        candidates, nats = drawn.reshape(shares.shape), rng.gumbel(size=shares.shape)
        for child, extension in extensions.items():
            for k, parent in enumerate(extension.parents):
                later = np.minimum(rows + parent.lag, len(case.asked) - 1)
                if parent.name != name or not extension.uses(k):
                    continue
                given = np.tile(inputs_of(case, values, extension.parents)[:, later], _CANDIDATES)
                given[k] = drawn
                y = np.tile(values[child][later], _CANDIDATES)
                fit = extension.log_density(y, given).reshape(shares.shape)
                read = ~gaps[child][later] & (case.back(parent.lag)[later] == rows)
                nats += np.maximum(fit - fit.max(axis=0), -_MOST_NATS) * read
        values[name][rows] = candidates[nats.argmax(axis=0), np.arange(len(rows))]
    return values


def _bridged(values: Floats) -> Floats:
    """Return the values with each gap holding the last one before it, or else the first."""
    known = ~np.isnan(values)
    return values[np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))]
