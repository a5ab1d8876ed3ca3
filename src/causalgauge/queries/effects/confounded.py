"""Effects in spite of a hidden common cause: by an instrument, or through the front door."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.kinds import is_nominal
from causalgauge.data.table import Column
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.mean import Learner
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.basis import standardised
from causalgauge.numerics.linear import residuals_on
from causalgauge.queries.effects.adjustment import adjusted_means
from causalgauge.queries.effects.curve import Curve, NotEstimable, solve_moments
from causalgauge.queries.effects.question import Question
from causalgauge.queries.effects.sample import Sample

# Below the first F no 95% set is bounded (Anderson and Rubin); the second is Stock and Yogo's.
_USELESS, _WEAK = 3.84, 10.0
_DOOR_FEATURES = 4


def lines(columns: Sequence[Column], size: int) -> Floats:
    """Return (features, rows): each number standardised, and each category's contrasts."""
    found = [np.zeros((0, size))]
    for column in columns:
        levels = np.unique(column.values)[1:, None]
        found.append(column.values == levels if is_nominal(column) else column.values[None])
    return standardised(np.vstack(found).T).T


def instrumented_curve(sample: Sample, question: Question, instruments: Sequence[Column]) -> Curve:
    """Return two-stage least squares, with errors that allow for uneven spread and clusters."""
    cause, rows, size = sample.design.columns[0], sample.design.rows, len(sample.y)
    if is_nominal(cause):
        raise InputError(
            f"An instrument gives one slope, and '{cause.name}' has several levels without an "
            "order. Keep the rows of two levels, or give the order with --types."
        )
    controls = sample.centred(lines(sample.covariates, size))
    controls = np.vstack([np.ones(size), controls[controls.std(axis=1) > 1e-6]])
    plain = np.vstack([sample.y, sample.cause - sample.cause.mean(), lines(instruments, size)])
    y, x, *excluded = _beyond_curves(sample, sample.centred(plain), controls)
    first = np.vstack([excluded, controls])
    slopes, pull = solve_moments(x, first, first, sample.weights)
    count, names = len(excluded), quoted(column.name for column in instruments)
    # The effective F of Montiel Olea and Pflueger (2013), in directions that are orthonormal.
    fresh = residuals_on(first[:count], controls)
    root = np.linalg.qr(fresh.T, mode="r")
    noise = rows.variance_of_sum(root @ pull[:count]).sum() + 1e-12 * (x @ x)
    strength = float(np.sum((root @ slopes[:count]) ** 2) / noise)
    if strength < _USELESS:
        raise NotEstimable(f"the instrument {names} hardly moves the cause (F = {strength:.1f})")
    actual, predicted = (np.vstack([line, controls]) for line in (x, slopes @ first))
    slope, pull = solve_moments(y, actual, predicted, sample.weights)
    steps = question.values - sample.average(sample.cause)
    curve = Curve.of(sample.average(sample.y) + slope[0] * steps, np.outer(steps, pull[0]), rows)
    note = (
        f"The effect is taken as a straight line, and is that among the rows whose cause {names} "
        f"moves (first-stage F = {strength:,.1f})."
    )
    weak = "The instrument is weak, so the estimate may be biased and its interval too narrow."
    return replace(curve, notes=(note, *[weak] * (strength < _WEAK)))


def _beyond_curves(sample: Sample, signals: Floats, controls: Floats) -> Floats:
    """Return the outcome, the cause and the instruments, less their curves in the covariates.

    An instrument that follows those by more than lines can carry their effect (Blandhol et al.
    2022). The signals stay as they are unless the curves move the slope by over its error.
    """
    if not sample.covariates:
        return signals
    learner = replace(sample.learner(False), trees=False)

    def left(values: Floats) -> Floats:
        return sample.centred(np.array([x - learner.fit(x).predict()[0] for x in values]))

    def slope(own: Floats) -> tuple[Floats, Floats]:
        predicted = own[1:2] - residuals_on(own[1:2], own[2:])
        return solve_moments(own[0], own[1:2], predicted, sample.weights)

    straight, instruments = residuals_on(signals, controls), left(signals[2:])
    if instruments.var() >= straight[2:].var():
        return signals
    curved = np.vstack([left(signals[:2]), instruments])
    (plain, pull), (bent, _) = slope(straight), slope(curved)
    return curved if (bent - plain) ** 2 > sample.design.rows.variance_of_sum(pull) else signals


def front_door_curve(sample: Sample, question: Question, door: Sequence[Column]) -> Curve:
    """Return the cause's effect on the mediators' effect on the outcome.

    The second is a partially linear regression that holds the cause and the covariates fixed. Its
    slopes may vary with the cause, and are taken at the cause's mean, as Pearl's formula asks.
    """
    rows, size = sample.design.rows, len(sample.y)
    inner = Learner(Design(door, rows), range(len(door)), sample.weights)
    blocks = [
        lines([column], size)
        if is_nominal(column)
        else inner.expanded(k, column.values)[:_DOOR_FEATURES]
        for k, column in enumerate(door)
    ]
    basis, cause = np.vstack(blocks), lines(sample.design.columns[:1], size)
    learner = replace(sample.learner(True), trees=False)
    left, *fresh = (x - learner.fit(x).predict()[0] for x in (sample.y, *sample.centred(basis)))
    if min(map(np.std, fresh)) < 1e-3:
        raise NotEstimable("the cause fixes its mediators, so their own effect cannot be seen")
    terms = np.vstack([fresh, *(line * np.array(fresh) for line in cause - sample.average(cause))])
    slopes, pull = solve_moments(left, terms, terms, sample.weights)
    parts = [adjusted_means(replace(sample.about(x), trees=False), question) for x in basis]
    moved = np.array([part.means for part in parts]) - sample.average(basis)
    influence = np.tensordot(slopes[: len(basis)], [part.influence for part in parts], 1)
    means = sample.average(sample.y) + slopes[: len(basis)] @ moved
    curve = Curve.of(means, influence + moved.T @ pull[: len(basis)], rows)
    unseen = sum((slope * part.unseen) ** 2 for slope, part in zip(slopes, parts, strict=False))
    return replace(curve, errors=np.sqrt(curve.errors**2 + unseen))
