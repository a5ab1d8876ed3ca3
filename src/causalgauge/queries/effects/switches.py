"""A cause that comes on at a date and stays on: in one series, or in some units of a panel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from causalgauge.data.rows import Clusters
from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.numerics.autocorrelation import long_run_ratio
from causalgauge.queries.effects.curve import Curve, NotEstimable, margin
from causalgauge.results.effect import Contrast

_MOST_STEPS = 24
_FEWEST_BEFORE = 8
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

    The forecast is a line and the (features, rows) `controls`, with first-order autoregressive
    errors (Prais-Winsten). Units that all switch together are averaged into one series.
    """
    times, at = np.unique(switch.time, return_inverse=True)
    totals = np.bincount(at, switch.weights)
    y, *columns = (np.bincount(at, switch.weights * x) / totals for x in (y, *controls))
    on = times >= switch.time[switch.on].min()
    features = np.array([np.ones(len(y)), (times - times.mean()) / np.ptp(times), *columns])
    before, spare = int((~on).sum()), int((~on).sum()) - len(features)
    if spare < _FEWEST_BEFORE - 2:
        raise NotEstimable(f"only {counted(before, 'step')} come before the switch")
    left = y[~on] - np.linalg.lstsq(features[:, ~on].T, y[~on])[0] @ features[:, ~on]
    memory = (left[1:] @ left[:-1]) / (left[:-1] @ left[:-1] + 1e-300)
    # Least squares finds too little memory, by about this much beside a trend (Shaman and Stine).
    memory = float(np.clip(memory + (2 + 4 * abs(memory)) / before, 0, 0.999))
    carried, last = memory ** np.diff(times, prepend=-np.inf), before - 1
    spread = np.sqrt(1 - carried**2)
    white, response = ((x - carried * np.roll(x, 1, axis=-1)) / spread for x in (features, y))
    inverse = np.linalg.pinv(white[:, ~on].T)
    slopes = inverse @ response[~on]
    noise = response[~on] - slopes @ white[:, ~on]
    variance = noise @ noise / spare * max(float(long_run_ratio(noise)), 1.0)
    ahead, decay = times[on] - times[last], memory ** (times[on] - times[last])
    gaps = y[on] - slopes @ features[:, on] - decay * (y[last] - slopes @ features[:, last])
    steps, weights = Switch(0 * times, times, on, np.ones(len(y))).targets(on)
    weights = weights[:, on]
    fitted = weights @ (features[:, on] - np.outer(features[:, last], decay)).T @ inverse
    # Each later shock reaches every step from its own on.
    reach = weights.copy()
    for step in reversed(range(len(ahead) - 1)):
        reach[:, step] += carried[before + step + 1] * reach[:, step + 1]
    errors = np.sqrt(variance * (np.vecdot(fitted, fitted) + reach**2 @ spread[on] ** 2))
    note = (
        f"The {counted(len(ahead), 'step')} after the switch were compared with a forecast from "
        f"the {before:,} before it, by their trend and any season. This assumes that those would "
        "have gone on, and that nothing else changed at that date."
    )
    freedom = max(spare * (1 - memory) / (1 + memory), 4)
    found = _curve(weights[0] @ y[on], weights @ gaps, errors, freedom, steps)
    return replace(found, notes=(note,), rows=len(switch.on))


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
        sparse.csr_array((x, cell), shape)[others].toarray() for x in (gaps, switch.weights * 0 + 1)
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
    reach = (margin(error, freedom) for error in errors[1:])
    rows = zip(map(int, steps), effects[1:].tolist(), reach, strict=True)
    each = tuple(Contrast(str(k), e, e - r, e + r, value=k) for k, e, r in rows)
    return Curve(np.array([mean - effects[0], mean]), np.array([0, errors[0]]), freedom, steps=each)
