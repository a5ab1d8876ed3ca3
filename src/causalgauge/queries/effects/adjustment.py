"""Cross-fitted, doubly robust means under covariate adjustment (Chernozhukov et al. 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from causalgauge.data.kinds import is_nominal
from causalgauge.data.privacy import FEWEST_SHOWN
from causalgauge.data.rows import Clusters, Independent
from causalgauge.data.table import Column, Table
from causalgauge.data.text import counted
from causalgauge.mechanisms.design import FEWEST_ROWS, Design
from causalgauge.mechanisms.features.columns import ColumnFeatures
from causalgauge.mechanisms.mean import FOLDS, Learner
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.linear import whitener
from causalgauge.queries.effects.curve import Curve, NotEstimable, solve_moments
from causalgauge.queries.effects.question import Question
from causalgauge.queries.sensitivity import Sensitivity, robustness_value
from causalgauge.results.effect import value_text

# A row lacks overlap if a level has this share of its usual chance there, or a value lies so many
# residual deviations away.
_FAINT_CHANCE, _FAR = 0.05, 3.0
POOR_OVERLAP, _NO_OVERLAP = 0.9, 0.03


class _SharedDesign(Design):
    """A design that builds a column's features once, however many questions read that column."""

    _built_for: ClassVar[WeakKeyDictionary[Column, ColumnFeatures]] = WeakKeyDictionary()

    def expansions(self, column: int) -> ColumnFeatures:
        if (key := self.columns[column]) not in self._built_for:
            self._built_for[key] = super().expansions(column)
        return self._built_for[key]


@dataclass(frozen=True, eq=False)
class Sample:
    """The complete rows of a question. The design holds the cause, and then the covariates.

    `within` has the clusters inside which the cause varies, whose own levels are held fixed.
    """

    design: Design
    y: Floats
    weights: Floats
    trees: bool
    within: Clusters | None = None

    @classmethod
    def of(cls, table: Table, question: Question, adjust: Sequence[str], trees: bool) -> "Sample":
        """Return the sample of a table in which no cell is missing."""
        if len(table) < FEWEST_ROWS:
            raise NotEstimable(f"only {counted(len(table), 'row')} have every value that it needs")
        cause, rows = table[question.cause.name], table.rows
        if not np.ptp(cause.values):
            raise NotEstimable("the cause does not vary among the rows that are complete")
        columns = [cause, *(table[name] for name in adjust if np.ptp(table[name].values))]
        units = Clusters.of(table.group.values) if table.group else None
        within = units if units and _varies_within(cause, units) else None
        if within and within.units < 2 * FOLDS:
            columns.append(Column("cluster", "category", within.cluster.astype(float)))
            rows = Independent(len(table))
        elif within:
            # Cluster means stand in for what the clusters differ in (Mundlak 1978).
            signals = [cause.values == v for v in question.values[1:]] if question.discrete else []
            signals += [c.values for c in columns[question.discrete :] if _varies_within(c, within)]
            means = (within.means(1.0 * signal).round(12) for signal in signals)
            columns += [Column("mean", "continuous", mean) for mean in means if np.ptp(mean)]
        given = table.weights
        weights = np.ones(len(table)) if given is None else given / given.mean()
        y = question.counted(table[question.outcome.name].values)
        # Each unit's own level is noise to a comparison within units.
        y = y - within.means(y) + weights @ y / len(y) if within else y
        return cls(_SharedDesign(columns, rows), y, weights, trees, within)

    @property
    def cause(self) -> Floats:
        """The cause's values."""
        return self.design.columns[0].values

    def learner(self, with_cause: bool) -> Learner:
        """Return the regression on the covariates, with or without the cause."""
        inputs = range(not with_cause, len(self.design))
        return Learner(self.design, inputs, self.weights, with_cause, self.trees)

    def sensitivity(self, names: Sequence[str]) -> Sensitivity:
        """Return how strong a hidden cause would have to be, beside the columns of these names.

        It reads the features that the estimate has built: lines, and gentle curves if rows allow.
        """
        learner, columns = self.learner(True), self.design.columns
        curves = 1 + 4 * (len(self.y) > 50 * len(columns))
        blocks = [
            learner.expanded(k, c.values)[: None if is_nominal(c) else curves]
            for k, c in enumerate(columns)
        ]
        on_outcome = _partial_shares(self.y, blocks)
        found = Sensitivity(round(robustness_value(on_outcome[0]), 4))
        if not (named := [k for k, column in enumerate(columns) if k and column.name in names]):
            return found
        best = max(named, key=lambda k: on_outcome[k])
        cause = (
            self.cause == np.median(self.cause).round() if is_nominal(columns[0]) else self.cause
        )
        shares = _partial_shares(1.0 * cause, blocks[1:])[best - 1], on_outcome[best]
        return Sensitivity(found.robustness, columns[best].name, *shares)

    def average(self, values: Floats) -> Floats:
        """Return the weighted means over the last axis, which stays."""
        return (values @ self.weights / len(self.weights))[..., None]


def _partial_shares(y: Floats, blocks: Sequence[Floats]) -> list[float]:
    """Return each block's partial R² given the others, less what chance would give it."""
    features, y = np.vstack(blocks), y - y.mean()
    white = whitener(features @ features.T + 1e-6 * np.eye(len(features)))
    scores = white @ (features @ y)
    left = max(float(y @ y - scores @ scores), 1e-12 * float(y @ y) + 1e-300)
    noise, shares = left / max(len(y) - len(features), 1), []
    for own in np.split(white, np.cumsum([len(block) for block in blocks])[:-1], axis=1):
        gain = float(np.sum((np.linalg.qr(own).Q.T @ scores) ** 2)) - (own.shape[1] - 1) * noise
        shares.append(max(gain, 0) / (max(gain, 0) + left))
    return shares


def with_changing_units(table: Table, cause: str) -> tuple[Table, tuple[str, ...]]:
    """Return the rows of the units in which a cause changes, if it is compared within units."""
    if table.group is None or not len(table):
        return table, ()
    units, values = Clusters.of(table.group.values), table[cause].values
    changing = units.means(np.abs(values - units.means(values))) > 1e-9 * np.ptp(values)
    if changing.all() or not _varies_within(table[cause], units):
        return table, ()
    note = (
        f"The effect is that in the {units.take(changing).units:,} of {units.units:,} groups of "
        f"'{table.group.name}' in which '{cause}' changes. The others have nothing to compare."
    )
    return table.take(changing), (note,)


def _varies_within(column: Column, clusters: Clusters) -> bool:
    spread = np.abs(column.values - clusters.means(column.values)) > 1e-9 * np.ptp(column.values)
    return bool(spread.mean() > 0.1)


def adjusted_curve(sample: Sample, question: Question, randomized: bool = False) -> Curve:
    """Return the mean outcome at each value of the cause, with the covariates as they are."""
    means, influence, overlap = adjusted_means(sample, question, randomized)
    curve = replace(Curve.of(means, influence, sample.design.rows), overlap=overlap)
    return replace(curve, notes=tuple(_overlap_notes(sample, question, overlap)))


def adjusted_means(
    sample: Sample, question: Question, randomized: bool = False
) -> tuple[Floats, Floats, float]:
    """Return the means, their (values, rows) influence, and the share of rows with overlap."""
    if not question.discrete:
        return _partially_linear(sample, question)
    return _augmented_weighting(sample, question, randomized)


def _augmented_weighting(
    sample: Sample, question: Question, randomized: bool
) -> tuple[Floats, Floats, float]:
    """Augmented inverse probability weighting (Robins et al. 1994), with weights that sum to 1."""
    held, size = sample.cause == question.values[:, None], len(sample.y)
    if held[:2].sum(axis=1).min() < FEWEST_SHOWN:
        raise NotEstimable(f"fewer than {FEWEST_SHOWN} complete rows have one of the two values")
    shares = np.maximum(sample.average(held), 1e-12)
    chances, predicted = (
        np.broadcast_to(shares, held.shape),
        sample.average(held * sample.y) / shares,
    )
    if len(sample.design) > 1:
        predicted = sample.learner(True).fit(sample.y).predict(list(question.values))
        chances = chances if randomized else _propensities(sample, held)
    population = sample.weights * (held[1] if question.treated else 1)
    population = population / population.sum()
    overlap = float(population @ (chances[:2] > _FAINT_CHANCE * shares[:2]).all(axis=0))
    # The bound of Gruber et al. (2022), which shrinks as the rows grow.
    chances = np.maximum(chances, np.minimum(5 / np.sqrt(size) / np.log(size), shares / 4))
    riesz = sample.weights * held * (chances[1] if question.treated else 1) / chances
    riesz /= np.maximum(riesz.sum(axis=1, keepdims=True), 1e-300)
    plug_in = (predicted * population).sum(axis=1, keepdims=True)
    correction = np.vecdot(riesz, sample.y - predicted)[:, None]
    # Bessel's correction, for the number of rows that each level's weights are worth.
    bessel = np.maximum(1 - np.vecdot(riesz, riesz), 0.25)[:, None] ** -0.5
    influence = population * (predicted - plug_in)
    influence += bessel * riesz * (sample.y - predicted - correction)
    means = np.where(held.sum(axis=1) < FEWEST_SHOWN, np.nan, (plug_in + correction)[:, 0])
    return means, influence, overlap


def _propensities(sample: Sample, held: np.ndarray) -> Floats:
    """Return the (levels, rows) chance of each level given the covariates."""
    learner, whole = sample.learner(False), held.any(axis=0).all()
    if len(held) == 2 and whole:
        chance = learner.fit(1.0 * held[1]).predict()[0]
        return np.array([1 - chance, chance])
    learner = replace(learner, trees=sample.trees and len(held) <= FOLDS)
    chances = np.concatenate([learner.fit(1.0 * level).predict() for level in held])
    return chances / chances.sum(axis=0) if whole else chances


def _partially_linear(sample: Sample, question: Question) -> tuple[Floats, Floats, float]:
    """The outcome model's curve, corrected by Robinson's (1988) regression of what it leaves.

    The correction is a spline in the cause, less its mean given the covariates. It is a little
    rougher than the model's own curve, so that smoothing adds little bias.
    """
    outcome, others = sample.learner(True), sample.learner(False)
    model = outcome.fit(sample.y)
    predicted = model.predict([None, *question.values])
    left, predicted = sample.y - predicted[0], predicted[1:]
    count = max(round(1.5 * model.freedom) + 1, 3) + (sample.design.expansions(0).given is not None)
    basis, at = (outcome.expanded(0, x)[:count] for x in (sample.cause, question.values))
    expected = np.concatenate([others.fit(b, rough=k > 0).predict() for k, b in enumerate(basis)])
    fresh, level = basis - expected, sample.average(left)
    within = sample.within
    instruments = fresh - np.array([within.means(x) for x in fresh]) if within else fresh
    slopes, pull = solve_moments(left - level, fresh, instruments, sample.weights)
    at, plug_in = at - sample.average(basis), sample.average(predicted)
    influence = sample.weights * (predicted - plug_in) / len(left) + at.T @ pull
    spread = fresh[0].std()
    near = np.abs(at[0, :2, None] - expected[0] + expected[0].mean()) < _FAR * spread
    overlap = float(sample.average(near.all(axis=0))[0])
    if spread < 1e-3 * basis[0].std():
        raise NotEstimable("the columns adjusted for fix the cause, so no like rows differ in it")
    return (plug_in + level)[:, 0] + slopes @ at, influence, overlap


def _overlap_notes(sample: Sample, question: Question, overlap: float) -> list[str]:
    name, pair = question.cause.name, question.values[:2]
    if question.discrete and overlap < _NO_OVERLAP:
        raise NotEstimable("the columns adjusted for fix the cause, so no like rows differ in it")
    if beyond := [v for v in pair if not sample.cause.min() <= v <= sample.cause.max()]:
        return [
            f"Extrapolation: no row has '{name}' as far out as {value_text(beyond[0])}, so the "
            "estimate continues the fitted curve, and the interval does not allow for that."
        ]
    if overlap >= POOR_OVERLAP:
        return []
    advice = "Try population='treated'." if question.discrete else "Compare nearer values."
    return [
        f"Poor overlap: for {1 - overlap:.0%} of the rows, hardly any like them have one of the "
        f"two values of '{name}'. There the estimate extrapolates, which its interval does not "
        f"allow for. {advice * (not question.treated)}".rstrip()
    ]
