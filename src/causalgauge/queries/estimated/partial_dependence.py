"""The numbers behind the picture of one arrow, and behind its sentence."""

import numpy as np

from causalgauge.data.errors import InputError
from causalgauge.data.privacy import FEWEST_SHOWN
from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Floats
from causalgauge.queries.cuts import Contrast, PartialDependence
from causalgauge.queries.effects.question import Question
from causalgauge.queries.estimated.estimator import Estimator
from causalgauge.queries.estimated.response_curve import responses

_DRAWN_ROWS = 1000
_GRID = 30
_OTHER_ROWS = 400


def partial_dependence(
    estimator: Estimator, cause: str, rng: np.random.Generator
) -> PartialDependence:
    """Return the target's response to one parent, and the rows as they would be without it."""
    rows = estimator.rows.sample(_DRAWN_ROWS)
    source, effect = estimator.parents[cause].take(rows), estimator.target.take(rows)
    inputs = estimator.sample.inputs.take(rows)
    grid = _grid(source)
    if cause not in estimator.positions:
        unmoved = np.tile(effect.values, (len(grid), 1))
        return PartialDependence(source, effect, grid, _summary(effect, unmoved), effect.values)
    position, mechanism = estimator.positions[cause], estimator.mechanism
    compared = _compared(estimator.parents[cause], estimator.target)
    places = np.concatenate([grid, compared])
    drawn = responses(mechanism, inputs, position, places, _OTHER_ROWS, draws=1)
    on_grid, on_compared = np.split(drawn.reshape(len(places), -1), [len(grid)])
    shuffled = {**inputs.columns, position: rng.permutation(source.values)}
    return PartialDependence(
        source,
        effect,
        grid,
        _summary(effect, on_grid),
        mechanism.draw(list(shuffled.values()), inputs.size, rng),
        _contrast(effect, compared, on_compared) if len(compared) > 1 else None,
    )


def _grid(cause: Column) -> Floats:
    values, counts = np.unique(cause.values, return_counts=True)
    if len(values) <= _GRID or cause.kind == "category":
        return np.sort(values[np.argsort(-counts, kind="stable")[:_GRID]])
    # Evenly spaced points draw the sparse tails, and quantiles the crowded middle.
    middle = np.quantile(cause.values, np.linspace(0.005, 0.995, _GRID // 2))
    return np.union1d(middle, np.linspace(middle[0], middle[-1], _GRID // 2))


def _compared(cause: Column, effect: Column) -> Floats:
    """Return the two values that an effect compares by default, or a category's common levels."""
    try:
        values = Question.of(cause, effect).values
    except InputError:
        return np.empty(0)
    common = values[(cause.values == values[:, None]).mean(axis=1) >= 1 / _GRID]
    return common if cause.kind == "category" and len(common) > 2 else values[:2]


def _contrast(effect: Column, values: Floats, drawn: Floats) -> Contrast | None:
    """Among several levels, of the cause or the effect, the contrast is where they differ most."""
    level = None
    if effect.levels:
        common = np.flatnonzero(np.bincount(effect.values.astype(int)) >= FEWEST_SHOWN)[::-1]
        if not common.size:
            return None
        hits = (np.equal if effect.kind == "category" else np.greater_equal)(
            drawn[..., None], common
        )
        # Two levels move alike. The later, which is first here, is the one that a sign names.
        moved = np.argmax(np.ptp(hits.mean(axis=1), axis=0)) if len(common) > 2 else 0
        level, drawn = int(common[moved]), hits[..., moved]
    means = drawn.mean(axis=1)
    first, second = np.argsort(means, kind="stable")[[0, -1]] if len(values) > 2 else (0, 1)
    return Contrast((values[first], values[second]), (means[first], means[second]), level)


def _summary(effect: Column, drawn: Floats) -> Floats:
    if effect.kind == "category":
        counts = [np.bincount(row.astype(int), minlength=len(effect.levels)) for row in drawn]
        return np.array(counts) / drawn.shape[1]
    return np.quantile(drawn, [0.1, 0.5, 0.9], axis=1).T
