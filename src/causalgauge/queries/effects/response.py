"""The response of a series, step by step, to a cause that is changed and held there."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from causalgauge.data.graph import Parent
from causalgauge.data.rows import Clusters, Timeline
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.numerics.basis import spline_basis, standardised
from causalgauge.numerics.linear import cholesky
from causalgauge.queries.effects.curve import Curve, NotEstimable, by_step, solve_moments

_HORIZON = 24
# A system that forgets more slowly than this has no long run that its rows could show.
_SLOWEST = 0.97
_USUAL_LAGS, _ROWS_PER_TERM = 8, 5
# A bend costs this much deviance beyond AIC's, so that a straight response is seldom given one.
_MOST_BENDS, _BEND_PRICE = 4, 4.0


def step_response(weights: Floats, steps: int) -> Floats:
    """Return (..., steps + 1): series 1 at each step and in the long run, with series 0 held at 1.

    `weights` is (..., lags, effect, cause), from lag 0.
    """
    inner, push = weights[..., 1:, 1:], weights[..., 1:, :1].cumsum(axis=-3)
    lags, identity = weights.shape[-3] - 1, np.eye(inner.shape[-1])
    within, path = np.linalg.inv(identity - inner[..., 0, :, :]), list[Floats]()
    for step in range(steps):
        past = sum(inner[..., lag, :, :] @ path[-lag] for lag in range(1, min(step, lags) + 1))
        path.append(within @ (push[..., min(step, lags), :, :] + past))
    path.append(np.linalg.pinv(identity - inner.sum(axis=-3)) @ push[..., -1, :, :])
    return np.stack(path, axis=-1)[..., 0, 0, :]


def response_curve(
    weights: Floats,
    change: float,
    influence: Mapping[tuple[int, ...], Floats] | None = None,
    timeline: Timeline | None = None,
    moves: float = np.inf,
    start: Floats | None = None,
) -> Curve:
    """Return the response to a change of this size. `influence` has each row's on each weight.

    The evidence is no more than the number of times that the cause `moves`. The first mean is the
    response under the weights of the `start`.
    """
    count = _HORIZON + len(weights) - 1
    path, errors = change * step_response(weights, count), np.zeros(count + 1)
    freedom, settles = np.inf, _largest_root(weights) < (_SLOWEST if influence else 1)
    if influence and timeline:
        sizes = 1e-4 * np.array([np.linalg.norm(own) for own in influence.values()]) + 1e-300
        moved = np.repeat(weights[None], len(sizes), axis=0)
        moved[(np.arange(len(sizes)), *np.transpose(list(influence)))] += sizes
        slopes = (change * step_response(moved, count) - path) / sizes[:, None]
        errors = np.sqrt(timeline.variance_of_sum(slopes.T @ np.array(list(influence.values()))))
        freedom = max(min(len(timeline) - len(sizes), moves), 2)
    path[np.abs(path) < 1e-9 * np.abs(path).max()] = 0  # Rounding error, as after a difference.
    last = count if settles else count - 1
    moving = np.flatnonzero(np.abs(path[:count] - path[last]) > 0.01 * np.abs(path).max())
    shown = min(max(moving.max(initial=0) + 2, len(weights)), count)
    baseline = 0.0 if start is None else step_response(start, count)[last]
    note = "The effect is that in the long run."
    if not settles:
        note = f"The response does not settle, so the effect is that after {last} steps."
    return Curve(
        baseline + np.array([0, path[last]]),
        np.array([0, errors[last]]),
        freedom,
        notes=(f"{note} The differences between its steps are the response to a single pulse.",),
        steps=by_step(range(shown), path[:shown], errors[:shown], freedom),
    )


def bends_of(cause: Floats, values: Floats) -> Floats:
    """Return a cause's (functions, rows) splines, smoothest first, that are 0 at both values.

    Beside them, the cause's slope is that of the chord between those values, whatever the curve.
    """
    basis = spline_basis(cause[~np.isnan(cause)], _MOST_BENDS + 1, evenness=0.5)
    first, second = basis.expand(values)
    chord = first + np.outer((cause - values[0]) / (values[1] - values[0]), second - first)
    return (basis.expand(cause) - chord).T[1:]


def fitted_response(
    series: Mapping[str, Floats],
    reads: Mapping[str, Sequence[Parent]],
    forms: Sequence[str],
    values: Floats,
    timeline: Timeline,
    calendar: Mapping[str, Floats],
    rows: Bools,
) -> Curve:
    """Return the response of the first series in `reads`, from distributed-lag equations.

    Each equation has a line in time, its series' `calendar` features and a level for each
    recording. It reads each of its parents from the least lag listed to one past AIC's choice.
    `forms` names the cause, then its other levels or its bends, which are 0 at both `values`.
    """
    cause, bent = forms[0], False
    place = {name: position for position, name in enumerate((cause, *reads))}
    to_first = {name: (name == cause) * values[0] - np.nanmean(series[name]) for name in forms}
    slopes, influence, pushes = {}, dict[tuple[int, ...], Floats](), []
    for target, parents in reads.items():
        terms, found, pull = _equation(
            series, target, parents, forms, timeline, calendar[target], rows
        )
        bent |= not {term.name for term in terms} <= {target, *(p.name for p in parents)}
        for term, slope, own in zip(terms, found, pull, strict=True):
            if term.name in to_first:
                pushes.append(((term.lag, place[target], 0), slope * to_first[term.name]))
            if term.name in place:
                at = (term.lag, place[target], place[term.name])
                slopes[at], influence[at] = slope, own
    if not any(own.any() for (*_, source), own in influence.items() if source == place[cause]):
        raise NotEstimable(f"'{cause}' never changes in the steps that have its effects")
    weights = np.zeros((max(at[0] for at in slopes) + 1, len(place), len(place)))
    weights[tuple(np.transpose(list(slopes)))] = list(slopes.values())
    moves = int(np.count_nonzero(np.abs(timeline.changes(series[cause])[rows]) > 0))
    start = weights * (np.arange(len(place)) > 0)
    for at, push in pushes:
        start[at] += push
    curve = response_curve(weights, values[1] - values[0], influence, timeline, moves, start)
    means = curve.means + np.nanmean(series[next(iter(reads))])
    note = "Each series was taken to respond in a straight line to its causes and its own past."
    if bent:
        note = f"The response to '{cause}' is curved, so other values give another slope."
    return replace(curve, means=means, notes=(*curve.notes, note), rows=int(rows.sum()))


def _equation(
    series: Mapping[str, Floats],
    target: str,
    parents: Sequence[Parent],
    forms: Sequence[str],
    timeline: Timeline,
    calendar: Floats,
    rows: Bools,
) -> tuple[list[Parent], Floats, Floats]:
    """Return one equation's terms, their slopes, and every row's influence on each."""
    first = {p.name: p.lag for p in sorted((*parents, Parent(target, 1)), reverse=True)}
    first = {name: min(lag, 1) for name, lag in first.items()}
    fewest = max(1, *(parent.lag for parent in parents))
    length = len(timeline) // (timeline.recording[-1] + 1)
    most = max(
        min(_USUAL_LAGS, len(timeline) // (2 * _ROWS_PER_TERM * len(first)), length // 5), fewest
    )
    terms = [Parent(name, lag) for lag in range(most + 1) for name in first if lag >= first[name]]
    # With missing cells, each further lag costs rows: together they may take half.
    gaps = np.isnan([series[target], *(timeline.lagged(series[n], lag) for n, lag in terms)])
    complete = (rows & ~np.logical_or.accumulate(gaps)).sum(axis=1)
    left_at = {term.lag: count for term, count in zip(terms, complete[1:], strict=True)}
    most = max(lag for lag, count in left_at.items() if 2 * count >= left_at[fewest])
    terms = [term for term in terms if term.lag <= most]
    bends = [name for name in forms if name not in first and forms[0] in first]
    needed = 2 + len(calendar) + len(terms) + 2 * _ROWS_PER_TERM
    terms += [Parent(bend, lag) for bend in bends for name, lag in terms if name == forms[0]]
    terms.sort(key=lambda term: term.lag)
    lagged = [timeline.lagged(series[name], lag) for name, lag in terms]
    block = np.array([series[target], timeline.ticks, *calendar, *lagged])
    rows, fixed = rows & ~np.isnan(block).any(axis=0), 1 + len(calendar)
    if rows.sum() < needed:
        raise NotEstimable(f"too few steps have '{target}' and its causes at every lag")
    recordings = Clusters.of(timeline.recording[rows])
    y, *centred = (x - recordings.means(x) for x in block[:, rows])
    kept = _selected(y, np.array(centred), terms, bends, range(fewest, most + 1))
    used = np.array(centred)[kept]
    slopes, pull = solve_moments(y, used, used, np.ones(len(y)))
    influence = np.zeros((len(used), len(timeline)))
    influence[:, rows] = pull
    return list(compress(terms, kept[fixed:])), slopes[fixed:], influence[fixed:]


def _selected(
    y: Floats, features: Floats, terms: Sequence[Parent], bends: Sequence[str], orders: range
) -> Bools:
    """Return the features to keep. They end with the `terms`, which are in order of lag.

    Lags and bends that are each too faint to be chosen still add up, so one more of each is kept.
    """
    lag, bend = np.zeros((2, len(features)), dtype=int)
    lag[-len(terms) :] = [term.lag for term in terms]
    bend[-len(terms) :] = [bends.index(name) + 1 if name in bends else 0 for name, _ in terms]
    block = np.column_stack([standardised(features.T), y])
    factor = cholesky(block.T @ block + 1e-9 * np.diag([*np.ones(len(features)), y @ y])).T
    costs = np.full((len(bends) + 1, len(orders)), np.inf)
    for count, own in enumerate(costs):
        scores = np.linalg.qr(factor[:, np.append(bend <= count, True)]).R[:, -1]
        left = np.cumsum(scores[::-1] ** 2)[::-1] + 1e-300
        sizes = np.searchsorted(lag[bend <= count], orders, "right")
        sizes = sizes[sizes <= len(y) / _ROWS_PER_TERM * 2] if count else sizes
        own[: len(sizes)] = len(y) * np.log(left[sizes]) + 2 * sizes + _BEND_PRICE * count
    count, order = divmod(int(costs.argmin()), len(orders))
    return (lag <= orders[order] + 1) & (bend <= count + (count > 0))


def _largest_root(weights: Floats) -> float:
    """Return the spectral radius of the series other than the one that is held."""
    inner = weights[:, 1:, 1:]
    size, lags = inner.shape[-1], len(inner) - 1
    companion = np.eye(size * max(lags, 1), k=-size)
    if lags:
        companion[:size] = np.linalg.solve(np.eye(size) - inner[0], np.hstack(list(inner[1:])))
    return float(np.abs(np.linalg.eigvals(companion)).max())
