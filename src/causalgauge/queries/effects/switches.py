"""A cause that comes on at a date and stays on: in one series, or in some units of a panel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse.linalg import splu
from scipy.special import softmax

from causalgauge.data.rows import Clusters
from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.queries.effects.curve import Curve, NotEstimable, by_step

_MOST_STEPS = 24
# A longer series is averaged in blocks, to this many on either side of the switch.
_MOST_POINTS, _FEWEST_SPARE = 250, 4
# The guesses at an error's memory from step to step, and the share of it that has any.
_ERRORS = tuple(product((0, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 0.999), (0.2, 0.5, 0.8, 0.95, 1)))
# The guesses at the variance that a wandering slope adds, with their prior weights.
_BENDS = {0.0: 3, 30.0: 1, 3e3: 1, 3e5: 1}
# The e-folds by which errors may have grown before the switch, and the prior odds that they did.
_GROWTH, _GROWTH_ODDS = 1.5, 0.3
# With fewer switching units than this, their noise is judged by that of the others.
_FEW_UNITS = 5


@dataclass(frozen=True, eq=False)
class Switch:
    """Each row's unit and time, counted from 0, whether the cause is `on` there, and its weight."""

    unit: Ints
    time: Ints
    on: Bools
    weights: Floats

    @classmethod
    def found(cls, unit: Ints, time: Ints, on: Bools, weights: Floats) -> Self | None:
        """Return the switch, if the cause comes on in some unit and never goes off in any."""
        switch = cls(unit, time, on, weights)
        comes_on = np.isfinite(switch.since[~on]).any()
        return switch if comes_on and (on == (switch.since >= 0)).all() else None

    @property
    def since(self) -> Floats:
        """The steps since each row's unit came on; minus infinity if it never does."""
        start = np.full(self.unit.max() + 1, np.inf)
        np.minimum.at(start, self.unit[self.on], self.time[self.on])
        return -start[self.unit] + 1.0 * self.time

    @property
    def has_controls(self) -> bool:
        """Whether some rows are off at a time when others are on."""
        return bool(np.isin(self.time[self.on], self.time[~self.on]).any())

    def take(self, rows: Bools) -> "Switch":
        """Return only these rows."""
        return Switch(self.unit[rows], self.time[rows], self.on[rows], self.weights[rows])

    def targets(self, rows: Bools) -> tuple[Floats, Floats]:
        """Return the first steps, and weights that average these rows: all, then each step's."""
        steps = np.unique(self.since[rows])[:_MOST_STEPS]
        weights = np.vstack([rows, rows & (self.since == steps[:, None])]) * self.weights
        return steps, weights / weights.sum(axis=1, keepdims=True)


def interrupted_series(switch: Switch, y: Floats, controls: Floats) -> Curve:
    """Return the outcome after the switch, less its forecast from the time before.

    The forecast is a line and the (features, rows) `controls`, with errors that are partly fresh
    and partly a wandering level and slope. It is averaged over how much wanders and how slowly, by
    each guess's restricted likelihood. Units that all switch together are averaged into one series.
    """
    since = switch.time - switch.time[switch.on].min()
    width = -(-int(np.abs(since).max()) // _MOST_POINTS) or 1
    times, at = np.unique(since // width, return_inverse=True)
    totals, on = np.bincount(at, switch.weights), times >= 0
    y, *columns = (np.bincount(at, switch.weights * x) / totals for x in (y, *controls))
    features = np.array([np.ones(len(y)), times / np.ptp(times), *columns])
    # Only what varied before the switch can have been learned there.
    axes, sizes, _ = np.linalg.svd(features[:, ~on], full_matrices=False)
    features = (axes.T @ features)[sizes > 1e-3 * sizes[0]]
    if (spare := int((~on).sum()) - len(features)) < _FEWEST_SPARE:
        raise NotEstimable(f"the time before the switch has only {counted((~on).sum(), 'step')}")
    steps, targets = Switch(0 * times, times, on, totals.astype(float)).targets(on)
    guesses = []
    for prior, covariance in _error_models(times):
        likelihood, *forecast = _forecast_gaps(y - y.mean(), features, covariance, ~on, targets)
        guesses.append((likelihood + np.log(prior), *forecast))
    evidence, gaps, variances = map(np.array, zip(*guesses, strict=True))
    effects = (chances := softmax(evidence)) @ gaps
    errors = np.sqrt(chances @ (variances + (gaps - effects) ** 2))
    note = (
        f"The {counted(int(since.max()) + 1, 'step')} from the switch on were compared with a "
        f"forecast from the {-since.min():,} before it, by their trend and any season. This "
        "assumes that those would have gone on, and that nothing else changed at that date."
    )
    found = _curve(targets[0] @ y, effects, errors, spare, steps * width)
    return replace(found, notes=(note,), rows=len(switch.on))


def _error_models(times: Ints) -> Iterator[tuple[float, Floats]]:
    """Yield each guess's prior weight and covariance, as of a local linear trend (Harvey 1989)."""
    apart, passed = np.abs(times[:, None] - times), 1 - times / times[0]
    first, last = np.minimum.outer(passed, passed), np.maximum.outer(passed, passed)
    # An integrated random walk, whose variance reaches 1 at the switch.
    bending = first**2 * (3 * last - first) / 2
    # The errors of a growing series grow with it, for at most as long again as was seen.
    growth = np.exp(_GROWTH * passed.clip(max=2))
    scales = (1.0, 1.0), (_GROWTH_ODDS, np.outer(growth, growth))
    for memory, share in _ERRORS:
        level = share * memory**apart + (1 - share) * np.eye(len(times))
        for (size, prior), (odds, scale) in product(_BENDS.items(), scales):
            yield prior * odds, (level + size * bending) * scale


def _forecast_gaps(
    y: Floats, features: Floats, covariance: Floats, known: Bools, targets: Floats
) -> tuple[float, Floats, Floats]:
    """Return the restricted log-likelihood, and each target's gap from its kriging forecast.

    The gaps come with their variances. The covariance is known up to its scale.
    """
    root = cholesky(covariance[np.ix_(known, known)], lower=True)
    columns = (y[known, None], features[:, known].T, covariance[known] @ targets.T)
    response, design, shared = (solve_triangular(root, x, lower=True) for x in columns)
    basis, factor = np.linalg.qr(design)
    left, spare = response[:, 0] - basis @ (basis.T @ response[:, 0]), len(design) - len(factor)
    noise = left @ left / spare + 1e-300
    beyond = solve_triangular(factor, features @ targets.T - design.T @ shared, trans="T")
    gaps = targets @ y - (shared + basis @ beyond).T @ response[:, 0]
    spread = np.vecdot(targets @ covariance, targets) - (shared**2).sum(0) + (beyond**2).sum(0)
    sizes = np.log(np.abs(np.append(root.diagonal(), factor.diagonal()))).sum()
    return -sizes - spare * np.log(noise) / 2, gaps, noise * spread


def staggered_switch(switch: Switch, y: Floats, controls: Floats) -> Curve:
    """Return the outcome where the cause is on, less what unit and time effects impute there.

    These are fitted only where it is off (Borusyak, Jaravel and Spiess 2024), so effects that
    grow or differ between units do not bias the answer, as they do a two-way regression's.
    """
    curve = _imputed(switch, y, controls)
    notes = [
        "Each unit after its switch was compared with the units that had not switched. This "
        "assumes that without it they would have moved in parallel."
    ]
    before = switch.take(~switch.on)
    since, earliest = switch.since[~switch.on], np.zeros(switch.unit.max() + 1)
    np.minimum.at(earliest, before.unit, np.nan_to_num(since, neginf=0))
    try:
        pretended = replace(before, on=since >= earliest[before.unit] / 2)
        placebo = _imputed(pretended, y[~switch.on], controls[:, ~switch.on]).contrast("")
        if (placebo.low or 0) > 0 or (placebo.high or 0) < 0:
            notes.append(
                f"They were not parallel before: a switch dated too early shows an effect of "
                f"{placebo.estimate:.3g}. So the estimate is in doubt."
            )
    except NotEstimable:
        notes.append("Too few steps come before the switch to check that.")
    return replace(curve, notes=(*notes, *curve.notes))


def _imputed(switch: Switch, y: Floats, controls: Floats) -> Curve:
    off, size = ~switch.on, len(y)
    seen = np.isin(switch.unit, switch.unit[off]) & np.isin(switch.time, switch.time[off])
    if not (on := switch.on & seen).any():
        raise NotEstimable("no unit that switches has both a time before and a unit to compare")
    dummies = [
        sparse.csr_array((np.ones(size), (np.arange(size), k))) for k in (switch.unit, switch.time)
    ]
    design = sparse.hstack([*dummies, sparse.csr_array(controls.T)], format="csr")
    weighted = design.T @ sparse.diags_array(off * switch.weights)
    solve = splu((weighted @ design + 1e-9 * sparse.eye_array(design.shape[1])).tocsc()).solve
    gaps = y - y.mean() - design @ solve(weighted @ (y - y.mean()))
    steps, targets = switch.targets(on)
    pull = targets - (weighted.T @ solve(design.T @ targets.T)).T
    units, others = np.unique(switch.unit[on]), np.unique(switch.unit[np.isinf(switch.since)])
    if len(units) < _FEW_UNITS <= len(others) + 2:
        variances, freedom = _placebo_variances(switch, gaps, pull, units, others), len(others) - 1
    elif len(units) > 1:
        same = Clusters.of(switch.since[on])
        counts = np.bincount(same.cluster)[same.cluster]
        left = gaps * off
        left[on] = (gaps[on] - same.means(gaps[on])) * np.sqrt(counts / np.maximum(counts - 1, 1))
        variances, freedom = Clusters.of(switch.unit).variance_of_sum(pull * left), len(units) - 1
    else:
        raise NotEstimable("too few units are there to tell an effect from their own noise")
    curve = _curve(targets[0] @ y, targets @ gaps, np.sqrt(variances), freedom, steps)
    lost = f"Left out {counted(int((switch.on & ~seen).sum()), 'row')} with nothing to compare."
    return replace(curve, rows=int(seen.sum()), notes=() if seen.all() else (lost,))


def _placebo_variances(
    switch: Switch, gaps: Floats, pull: Floats, units: Ints, others: Ints
) -> Floats:
    """Lend each switching unit the noise of those that never do (Conley and Taber 2011)."""
    shape, cell = (switch.unit.max() + 1, switch.time.max() + 1), (switch.unit, switch.time)
    sums, counts = (
        sparse.csr_array((x, cell), shape)[others].toarray() for x in (gaps, np.ones(len(gaps)))
    )
    noise, rest = sums / np.maximum(counts, 1), ~np.isin(switch.unit, units)
    variances = Clusters.of(switch.unit).variance_of_sum(pull * gaps * rest * ~switch.on)
    for unit in units:
        own = [np.bincount(switch.time, row * (switch.unit == unit), shape[1]) for row in pull]
        variances = variances + ((own @ noise.T) ** 2).sum(axis=1) / (len(others) - 1)
    return variances


def _curve(
    mean: float, effects: Floats, errors: Floats, freedom: float, steps: Sequence[float] | Floats
) -> Curve:
    """Return the means with the switch off and on, from the whole effect and then each step's."""
    each = by_step(steps, effects[1:], errors[1:], freedom)
    return Curve(np.array([mean - effects[0], mean]), np.array([0, errors[0]]), freedom, steps=each)
