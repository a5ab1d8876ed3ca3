"""Checks that a link between two series is not an artefact of their being in time order.

Four things mimic a link. One is memory in the target that its chosen lags missed, which makes
chance correlations larger than tests expect. Another is a slow drift, in level or in the
shape of a season, that both series share: a true effect is as large among nearby rows as across the
whole record, and a drift's is not. The third is a few steps, such as holidays, on which both are
far out: a true effect shows on the other steps too. The fourth is a few bursts that happen to line
up: a true effect stands out from those at any other shift in time.
"""

from collections.abc import Collection, Sequence

import numpy as np

from causalgauge.data.rows import Clusters, Independent
from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.numerics.basis import normal_scores
from causalgauge.numerics.linear import residuals_on
from causalgauge.series.lags.equation import Equation, Link
from causalgauge.series.lags.local_score import is_costly
from causalgauge.series.lags.scope import Scope
from causalgauge.series.lags.screening import Screen, orthonormal
from causalgauge.series.stationarity.own_past import price

_OWN_LAGS = 12
# An effect on a category that rests on fewer rows than this is a coincidence of rare events.
_FEWEST_EVENTS = 4
# Rows count as nearby within this many steps, or at one phase of this many seasons.
_WINDOW, _SEASONS = 20, 8
# A link that was chosen already is tested again at this multiple of its level.
_LENIENCE = 10
# A link that is so many standard errors weaker among nearby rows must keep this share there.
_KEPT, _SURELY = 0.5, 2.0
# A link on few rows must be so many times as large as at any shift beyond so many steps.
_STANDS_OUT, _NEAR = 1.5, 5
# A value is far out at this many median absolute deviations, which is 2.7 normal ones.
_FAR_OUT = 4.0


def confirmed(
    screen: Screen, links: Sequence[Link], scope: Scope, exempt: Collection[Link] = ()
) -> list[Link]:
    """Return the links without those from other series that memory or drift explains."""
    kept = list(links)
    for link in reversed(links):
        if screen.equation.is_cross(link) and link not in exempt:
            others = [other for other in kept if other != link]
            if is_artefact(screen, link, others, scope):
                kept = others
    return kept


def is_artefact(screen: Screen, link: Link, others: Sequence[Link], scope: Scope) -> bool:
    """Return whether a link shows in the target's mean or spread, and nowhere passes the checks.

    A link that shows in neither, as one of a product does, is left to the score that chose it.
    """
    equation, level = screen.equation, _LENIENCE * scope.level(link.lag)
    full = screen.residual([*others, link])
    rows, features = full.rows, screen.lagged(link, full.rows)
    if len(rows) <= full.inputs.shape[1] + 4:
        return True
    given = screen.regressors(others, rows)
    count = min(_OWN_LAGS, len(rows) // 25, int(equation.timeline.steps_each / 4))
    own = [screen.lagged(Link(equation.target, lag), rows)[:, :1] for lag in range(1, count + 1)]
    signals = [(mean, own) for mean in screen.responses(rows).T if mean.any()]
    discrete = full.errors.shape[1] > 1
    if not discrete:
        sizes = np.zeros(len(equation.timeline) + 1)
        # Among tied values, errors that were fitted with the link would only mirror that fit.
        errors = (
            screen.residual(others, rows).errors if is_costly(equation.response) else full.errors
        )
        sizes[rows] = normal_scores(np.abs(errors[:, 0] - np.median(errors)))
        past = [sizes[equation.timeline.earlier(lag)[rows], None] for lag in range(1, count + 1)]
        signals.append((sizes[rows], past))
    alongside = screen.lagged(Link(equation.target, link.lag), rows)[:, 0]
    if _rests_on_outliers(signals[0][0], features, given, alongside):
        return True
    windows = _windows(equation, rows)
    shown = False
    for signal, memory in signals:
        effect, freedom, nats = _plainest(signal, features, given, level)
        if nats > (needed := price(freedom, level)):
            shown = True
            lone = discrete and (effect @ effect) ** 2 < _FEWEST_EVENTS * (effect**4).sum()
            if not lone and _holds(signal, effect, np.hstack([given, *memory]), windows, needed):
                return False
    return shown


def _is_usual(values: Floats) -> Bools:
    distance = np.abs(values - np.median(values))
    return distance < _FAR_OUT * np.median(distance)


def _rests_on_outliers(signal: Floats, features: Floats, given: Floats, alongside: Floats) -> bool:
    """Return whether a link fades without the steps on which both series are far out.

    `alongside` holds the target's values at the times of the cause's.
    """
    usual = _is_usual(features[:, 0])
    if usual.all() or usual.mean() < 0.85 or _is_usual(alongside)[~usual].mean() > 0.5:
        return False
    # A cause that does little but spike has no other steps to be judged on.
    if features[usual, 0].var() < _KEPT**2 * features[:, 0].var():
        return False
    _, freedom, nats = _plainest(signal[usual], features[usual], given[usual], 1e-3)
    return nats < price(freedom, 1e-3)


def _plainest(
    signal: Floats, features: Floats, given: Floats, level: float
) -> tuple[Floats, int, float]:
    """Return the link's fitted effect with its best number of features, that number, its nats."""
    basis = orthonormal(np.hstack([given, features]))
    weights = basis.T @ signal
    variance = ((signal - basis @ weights) ** 2).sum() / max(len(signal) - len(weights), 1)
    own = weights[given.shape[1] :]
    nats = np.cumsum(own**2) / 2 / max(variance, 1e-300)
    size = 1 + int(np.argmax(nats - [price(k + 1, level) for k in range(len(nats))]))
    return basis[:, given.shape[1] :][:, :size] @ own[:size], size, float(nats[size - 1])


def _slope(signal: Floats, effect: Floats, inputs: Floats) -> tuple[float, float]:
    """Return the effect's coefficient beside the inputs, and its sandwich standard error."""
    basis = orthonormal(inputs)
    signal, effect = (values - basis @ (basis.T @ values) for values in (signal, effect))
    size = effect @ effect + 1e-300
    slope = signal @ effect / size
    # One row that makes the whole fit leaves no residual there, so its leverage is undone.
    leverage = np.minimum((basis**2).sum(axis=1) + effect**2 / size, 0.99)
    errors = (signal - slope * effect) / np.sqrt(1 - leverage)
    # The inputs hold the target's own lags, which leaves the rows no memory.
    variance = Independent(len(errors)).variance_of_sum(effect * errors)
    return float(slope), float(np.sqrt(variance) / size + 1e-300)


def _is_coincidence(signal: Floats, effect: Floats, inputs: Floats, needed: float) -> bool:
    """Return whether an effect rests on few rows, and would be nearly as large if shifted in time.

    The score statistic cannot pass the number of rows that carry it.
    """
    signal, effect = residuals_on(np.array([signal, effect]), inputs.T)
    if (signal @ effect) ** 2 > 2 * needed * (signal**2 @ effect**2):
        return False
    sums = np.fft.irfft(np.fft.rfft(signal) * np.fft.rfft(effect).conj(), len(signal))
    return bool(sums[0] < _STANDS_OUT * np.abs(sums[_NEAR + 1 : -_NEAR]).max(initial=0))


def _windows(equation: Equation, rows: Ints) -> list[Clusters]:
    """Return one or two ways to gather the rows that are nearby."""
    ticks, recording = equation.timeline.ticks[rows], equation.timeline.recording[rows]
    keys = [ticks // _WINDOW]
    if period := equation.period:
        phase = np.floor(ticks % period * round(period) / period + 1e-9)
        keys.append(ticks // (_SEASONS * period) * round(period) + phase)
    return [Clusters.of(recording * (key.max() + 1) + key) for key in keys]


def _holds(
    signal: Floats, effect: Floats, inputs: Floats, windows: list[Clusters], needed: float
) -> bool:
    """Return whether an effect earns the `needed` nats, and does not fade within windows of rows.

    If it is surely smaller there (by Hausman's test), it must earn them there too.
    """
    slope, error = _slope(signal, effect, inputs)
    if slope <= 0 or (slope / error) ** 2 / 2 <= needed:
        return False
    if _is_coincidence(signal, effect, inputs, needed):
        return False
    columns = np.column_stack([signal, effect, inputs]).T
    for window in windows:
        if 2 * window.units > len(window):
            continue
        within = np.column_stack([c - window.means(c) for c in columns])
        near, near_error = _slope(within[:, 0], within[:, 1], within[:, 2:])
        fades = slope - near > _SURELY * np.sqrt(max(near_error**2 - error**2, error**2 / 20))
        if fades and (near < _KEPT * slope or (near / near_error) ** 2 / 2 < needed):
            return False
    return True
