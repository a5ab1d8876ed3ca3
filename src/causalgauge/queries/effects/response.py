"""The response of a series, step by step, to a cause that is changed and held there."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from causalgauge.data.graph import Parent
from causalgauge.data.rows import Clusters, Timeline
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.numerics.basis import standardised
from causalgauge.queries.effects.curve import Curve, NotEstimable, by_step, solve_moments

_HORIZON = 24
# A system that forgets more slowly than this has no long run that its rows could show.
_SLOWEST = 0.97
_USUAL_LAGS, _ROWS_PER_TERM = 8, 5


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
    baseline: float,
    influence: Mapping[tuple[int, ...], Floats] | None = None,
    timeline: Timeline | None = None,
    moves: float = np.inf,
) -> Curve:
    """Return the response to a change of this size. `influence` has each row's on each weight.

    The evidence is no more than the number of times that the cause `moves`.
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


def fitted_response(
    series: Mapping[str, Floats],
    reads: Mapping[str, Sequence[Parent]],
    cause: str,
    values: Floats,
    timeline: Timeline,
    calendar: Mapping[str, Floats],
    rows: Bools,
) -> Curve:
    """Return the response of the first series in `reads`, from linear distributed-lag equations.

    Each equation has a line in time, its series' `calendar` features and a level for each
    recording. It reads each of its parents from the least lag listed to one past AIC's choice.
    """
    place = {name: position for position, name in enumerate((cause, *reads))}
    slopes, influence = {}, dict[tuple[int, ...], Floats]()
    for target, parents in reads.items():
        terms, found, pull = _equation(series, target, parents, timeline, calendar[target], rows)
        for term, slope, own in zip(terms, found, pull, strict=True):
            if term.name in place:
                at = (term.lag, place[target], place[term.name])
                slopes[at], influence[at] = slope, own
    if not any(own.any() for (*_, source), own in influence.items() if source == place[cause]):
        raise NotEstimable(f"'{cause}' never changes in the steps that have its effects")
    weights = np.zeros((max(at[0] for at in slopes) + 1, len(place), len(place)))
    weights[tuple(np.transpose(list(slopes)))] = list(slopes.values())
    moves = int(np.count_nonzero(np.abs(timeline.changes(series[cause])[rows]) > 0))
    curve = response_curve(weights, values[1] - values[0], 0.0, influence, timeline, moves)
    share = (values[0] - np.nanmean(series[cause])) / (values[1] - values[0])
    baseline = np.nanmean(series[next(iter(reads))]) + share * curve.means[1]
    note = "Each series was taken to respond in a straight line to its causes and its own past."
    return replace(
        curve, means=curve.means + baseline, notes=(*curve.notes, note), rows=int(rows.sum())
    )


def _equation(
    series: Mapping[str, Floats],
    target: str,
    parents: Sequence[Parent],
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
    lagged = [timeline.lagged(series[name], lag) for name, lag in terms]
    block = np.array([series[target], timeline.ticks, *calendar, *lagged])
    rows, fixed = rows & ~np.isnan(block).any(axis=0), 1 + len(calendar)
    if rows.sum() < len(block) + 2 * _ROWS_PER_TERM:
        raise NotEstimable(f"too few steps have '{target}' and its causes at every lag")
    recordings = Clusters.of(timeline.recording[rows])
    y, *centred = (x - recordings.means(x) for x in block[:, rows])
    features = standardised(np.transpose(centred))
    # With the terms in order of lag, one factorisation gives every order's sum of squares.
    scores = np.linalg.qr(np.column_stack([features, y])).R[:, -1]
    left = np.cumsum(scores[::-1] ** 2)[::-1] + 1e-300
    sizes = [fixed + sum(term.lag <= lag for term in terms) for lag in range(fewest, most + 1)]
    best = int(np.argmin(len(y) * np.log(left[sizes]) + 2 * np.array(sizes)))
    # Lags that are each too faint for AIC still add up in the long run.
    size = sizes[min(best + 1, len(sizes) - 1)]
    used = np.array(centred[:size])
    slopes, pull = solve_moments(y, used, used, np.ones(len(y)))
    influence = np.zeros((size, len(timeline)))
    influence[:, rows] = pull
    return terms[: size - fixed], slopes[fixed:], influence[fixed:]


def _largest_root(weights: Floats) -> float:
    """Return the spectral radius of the series other than the one that is held."""
    inner = weights[:, 1:, 1:]
    size, lags = inner.shape[-1], len(inner) - 1
    companion = np.eye(size * max(lags, 1), k=-size)
    if lags:
        companion[:size] = np.linalg.solve(np.eye(size) - inner[0], np.hstack(list(inner[1:])))
    return float(np.abs(np.linalg.eigvals(companion)).max())
