"""Cross-fitted, doubly robust means under covariate adjustment (Chernozhukov et al. 2018)."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from causalgauge.data.kinds import is_nominal
from causalgauge.data.privacy import FEWEST_SHOWN
from causalgauge.data.rows import Clusters, Rows
from causalgauge.mechanisms.features.columns import DENSE_LEVELS
from causalgauge.mechanisms.features.levels import is_set_by, varying_levels
from causalgauge.mechanisms.features.mean_terms import FOLDS
from causalgauge.mechanisms.mean import MeanModel
from causalgauge.mechanisms.within import fixed_effects
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.numerics.linear import residuals_on
from causalgauge.queries.effects.curve import Curve, NoOverlap, NotEstimable, solve_moments
from causalgauge.queries.effects.question import FEWEST_COMPARED, Question
from causalgauge.queries.effects.sample import Sample, marks_a_value
from causalgauge.queries.effects.weighting import bounded
from causalgauge.results.wording import POOR_OVERLAP

# A row lacks overlap if a level has this share of its usual chance there, or a value lies so many
# residual deviations away.
_FAINT_CHANCE, _FAR = 0.05, 3.0
_NO_OVERLAP = 0.03
# How far real curves bend a contrast away from the line's: as a share of it, and in residual
# deviations for each deviation of the cause. A gap of so many errors shows that one bends more.
_BEND, _BEND_IN_NOISE, _SHOWN = 0.3, 0.11, 2.0


class Means(NamedTuple):
    """The mean outcome at each value of the cause, and every row's (values, rows) influence.

    `overlap` is the share of rows whose like have both compared values. `bias` is the likely size
    of each mean's bias from the covariates, and `unseen` that from terms too faint for the rows.
    """

    means: Floats
    influence: Floats
    overlap: float
    bias: Floats | float = 0.0
    unseen: Floats | float = 0.0


def adjusted_curve(sample: Sample, question: Question, randomized: bool = False) -> Curve:
    """Return the mean outcome at each value of the cause, with the covariates as they are."""
    found = adjusted_means(sample, question, randomized)
    if question.discrete and (found.overlap < _NO_OVERLAP or _is_fixed_by_factors(sample)):
        return _additive_curve(sample, question)
    curve = Curve.of(found.means, found.influence, sample.design.rows)
    known = np.hypot(curve.errors, found.unseen)
    # Only the rows' part of the error is itself uncertain (Satterthwaite 1946).
    share = max(curve.errors[1] / (known[1] or 1), 0.01)
    curve = replace(curve, errors=known, freedom=curve.freedom / share**4, unseen=found.unseen)
    errors = np.hypot(curve.errors, found.bias)
    notes = _overlap_notes(sample, question, found.overlap)
    if errors[1] > 1.25 * curve.errors[1]:
        notes.append(
            "The outcome follows the columns adjusted for in a way that is hard to fit, so some of "
            "their bias may remain. The interval was widened for that."
        )
    return replace(curve, errors=errors, overlap=found.overlap, notes=tuple(notes))


def _is_fixed_by_factors(sample: Sample) -> bool:
    """Return whether each combination of the few-valued covariates has one value of the cause.

    Chances that were fitted on other clusters can miss that.
    """
    levels = (Clusters.of(column.values) for column in sample.design.columns[1:])
    if not (factors := [each for each in levels if each.units <= DENSE_LEVELS]):
        return False
    cells = reduce(Clusters.cells, factors)
    repeated = cells.units <= len(cells) / FEWEST_COMPARED
    return repeated and not varying_levels(sample.cause, cells.cluster)


def adjusted_means(sample: Sample, question: Question, randomized: bool = False) -> Means:
    """Return the means by the estimator that suits the cause."""
    if question.discrete:
        return _augmented_weighting(sample, question, randomized)
    cause, *covariates = sample.design.columns
    if any(marks_a_value(column, cause, question) for column in covariates):
        raise NoOverlap
    seen = (sample.cause.min() <= question.values) & (question.values <= sample.cause.max())
    if seen.all():
        return _partially_linear(sample, question)
    # No curve can be trusted past the rows, so the chord through the usual values goes on there.
    ends = np.quantile(sample.cause, [0.05, 0.95])
    ends = ends if np.ptp(ends) else np.quantile(sample.cause, [0, 1])
    inside = np.where(seen, question.values, question.values.clip(*ends))
    beyond = question.values - inside
    found = _partially_linear(sample, replace(question, values=np.append(inside, ends)))
    mix = np.hstack([np.eye(len(inside)), np.outer(beyond / np.ptp(ends), [-1, 1])])
    bias, unseen = (np.abs(mix) @ np.abs(x + 0 * found.means) for x in found[3:])
    return Means(mix @ found.means, mix @ found.influence, found.overlap, bias, unseen)


def _with_bias(estimate: Callable[[MeanModel], Means], model: MeanModel) -> Means:
    """Return the estimate, and as its bias how far the outcome model's trees moved it.

    A doubly robust estimate hardly depends on that model unless the cause's is wrong too. Then the
    product of their errors is a bias that no influence function shows (Kang and Schafer 2007), and
    the part that the trees removed is the only sign of its size.
    """
    found = estimate(model)
    if not model.trees:
        return found
    moved = found.means - estimate(replace(model, trees=None)).means
    return found._replace(bias=moved - moved[0])


def _augmented_weighting(sample: Sample, question: Question, randomized: bool) -> Means:
    """Augmented inverse probability weighting (Robins et al. 1994), with weights that sum to 1."""
    held = sample.cause == question.values[:, None]
    fewest = FEWEST_COMPARED if question.rare else FEWEST_SHOWN
    if held[:2].sum(axis=1).min() < fewest:
        raise NotEstimable(f"fewer than {fewest} complete rows have one of the two values")
    shares = np.maximum(sample.average(held), 1e-12)
    adjusted = len(sample.design) > 1
    even = np.broadcast_to(shares, held.shape)
    chances = _propensities(sample, held) if adjusted and not randomized else even
    population = sample.weights * (held[1] if question.treated else 1)
    population = population / population.sum()
    overlap = float(population @ (chances[:2] > _FAINT_CHANCE * shares[:2]).all(axis=0))
    chances = bounded(chances, shares)
    riesz = sample.weights * held * (chances[1] if question.treated else 1) / chances
    riesz /= np.maximum(riesz.sum(axis=1, keepdims=True), 1e-300)
    # Bessel's correction, for the number of rows that each level's weights are worth.
    bessel = np.maximum(1 - np.vecdot(riesz, riesz), 0.25)[:, None] ** -0.5

    def augmented(predicted: Floats, left: Floats, unseen: Floats | float = 0.0) -> Means:
        plug_in = (predicted * population).sum(axis=1, keepdims=True)
        correction = np.vecdot(riesz, left)[:, None]
        influence = population * (predicted - plug_in) + bessel * riesz * (left - correction)
        means = np.where(held.sum(axis=1) < fewest, np.nan, (plug_in + correction)[:, 0])
        unseen = np.hypot(unseen, _lone_units(sample.design.rows, riesz, left - correction))
        if question.level is not None:
            # No event in a few rows is not a chance of exactly 0 (Agresti and Caffo 2000).
            rough = np.nan_to_num(np.clip(2 * means - 1, -1, 1)) * np.vecdot(riesz, riesz)
            unseen = np.hypot(unseen, np.hypot(rough, rough[0]))
        return Means(means, influence, overlap, unseen=unseen)

    if not adjusted:
        return augmented(means := sample.average(held * sample.y) / shares, sample.y - means)
    model, seen = sample.learner(True).fit(sample.y), held.any(axis=1)
    # Without overlap no chances can balance the covariates. The weights must then extrapolate as
    # the outcome's model does, or the interval would not know of its error.
    spread, unseen = sample.y.std() or 1.0, np.zeros(len(held))
    asked = riesz[seen], question.values[seen], population
    riesz[seen], biases = model.learner.balanced(*asked, (sample.y - model.predict()[0]) / spread)
    unseen[seen] = spread * np.linalg.norm(biases - biases[0], axis=1)

    def estimate(model: MeanModel) -> Means:
        fitted = model.predict([None, *question.values])
        return augmented(fitted[1:], sample.y - fitted[0], unseen)

    return estimate(model) if randomized else _with_bias(estimate, model)


def _lone_units(rows: Rows, riesz: Floats, left: Floats) -> Floats:
    """Return the error of each contrast that a level's few clusters hide by fixing its mean.

    It is lent by the spread between the clusters of all levels (Conley and Taber 2011).
    """
    if not isinstance(rows, Clusters):
        return np.zeros(len(riesz))
    shares, counts = rows.sums(riesz), rows.sums(1.0 * (riesz != 0))
    seen, lumps = counts > 0, np.vecdot(shares, shares).clip(max=1)
    means = rows.sums((riesz != 0) * left)[seen] / counts[seen]
    spread = np.sqrt(means @ means / max(len(means) - seen.any(axis=1).sum(), 1))
    return spread * np.hypot(lumps, lumps[0])


def _propensities(sample: Sample, held: Bools) -> Floats:
    """Return the (levels, rows) chance of each level given the covariates."""
    learner, whole = sample.learner(False), held.any(axis=0).all()
    if len(held) == 2 and whole:
        chance = learner.fit(1.0 * held[1]).predict()[0]
        return np.array([1 - chance, chance])
    learner = replace(learner, trees=sample.trees and len(held) <= FOLDS)
    chances = np.concatenate([learner.fit(1.0 * level).predict() for level in held])
    return chances / chances.sum(axis=0) if whole else chances


def _additive_curve(sample: Sample, question: Question) -> Curve:
    """Return the effect of a cause that only a combination of factors fixes, if theirs add up."""
    on, covariates = 1.0 * (sample.cause == question.values[1]), sample.covariates
    levels = {column: Clusters.of(column.values) for column in covariates}
    numbers = [c for c in covariates if not is_nominal(c) and levels[c].units > DENSE_LEVELS]
    factors = [*sample.within, *(levels[c] for c in covariates if c not in numbers)]
    if len(np.unique(sample.cause)) > 2 or not factors:
        raise NoOverlap
    cells = reduce(Clusters.cells, factors)
    # Without repeats in a cell, only groupings are known to be what fixes the cause.
    if (2 * cells.units > len(on) and len(sample.within) < 2) or not is_set_by(on, cells.cluster):
        raise NoOverlap
    y, *lines = (
        x - fixed_effects(x, factors) for x in (sample.y, on, *(c.values for c in numbers))
    )
    terms = np.array(lines)
    free = residuals_on(terms[0], np.vstack([np.ones(len(on)), terms[1:]]))
    if free.var() < _NO_OVERLAP * on.var():
        raise NoOverlap
    slopes, pull = solve_moments(y, terms, terms, sample.weights)
    # Levels inside the clusters take nothing from the clusters' sums (Cameron and Miller 2015).
    if isinstance(rows := sample.design.rows, Clusters):
        factors = [each for each in factors if not each.nested_in(rows)]
    pull *= np.sqrt(len(y) / max(len(y) - sum(each.units - 1 for each in factors) - 1, 1))
    among = sample.weights * (on if question.treated else 1)
    steps = np.array([0, 1]) - np.average(on, weights=among)
    means = np.average(sample.y, weights=among) + slopes[0] * steps
    note = (
        f"The columns adjusted for fix '{question.cause.name}' only together. Their effects were "
        "taken to add up, as in a difference in differences, and no row can check that."
    )
    curve = Curve.of(means, np.outer(steps, pull[0]), rows)
    return replace(curve, overlap=0.0, notes=(note,))


def _partially_linear(sample: Sample, question: Question) -> Means:
    """The outcome model's curve, corrected by Robinson's (1988) regression of what it leaves.

    The correction is a spline in the cause, less its mean given the covariates. It is a little
    rougher than the model's own curve, so that smoothing adds little bias.
    """
    outcome, others = sample.learner(True), sample.learner(False)
    model = outcome.fit(sample.y)
    lines = 1 + (sample.design.expansions(0).given is not None)
    count = lines + max(round(1.5 * model.freedom), 2)
    basis, at = (outcome.expanded(0, x)[:count] for x in (sample.cause, question.values))
    expected = np.concatenate([others.fit(b, rough=k > 0).predict() for k, b in enumerate(basis)])
    fresh, at = basis - expected, at - sample.average(basis)
    if (spread := fresh[0].std()) < 1e-3 * basis[0].std():
        raise NoOverlap
    instruments = sample.centred(fresh)
    near = np.abs(at[0, :2, None] - expected[0] + expected[0].mean()) < _FAR * spread
    overlap = float(sample.average(near.all(axis=0))[0])

    def estimate(model: MeanModel) -> Means:
        predicted = model.predict([None, *question.values])
        left, predicted = sample.y - predicted[0], predicted[1:]
        level, plug_in = sample.average(left), sample.average(predicted)
        own = sample.weights * (predicted - plug_in) / len(left)

        def corrected(terms: int) -> Means:
            slopes, pull = solve_moments(
                left - level, fresh[:terms], instruments[:terms], sample.weights
            )
            means = (plug_in + level)[:, 0] + slopes @ at[:terms]
            return Means(means, own + at[:terms].T @ pull, overlap)

        noise = left.std() * (at[lines - 1] - at[lines - 1, 0])
        return _shrunk(corrected(len(basis)), corrected(lines), noise, sample.design.rows)

    return _with_bias(estimate, model)


def _shrunk(curve: Means, line: Means, noise: Floats, rows: Rows) -> Means:
    """Return each contrast's posterior mean, under a normal prior on its gap from the line's.

    Few rows cannot fix a curve, and a line alone is too sure of itself. So the part of the bend
    that the rows leave open widens the interval. It vanishes as they grow in number.
    """
    gaps, pulls = curve.means - line.means, curve.influence - line.influence
    bends, moves = gaps - gaps[0], pulls - pulls[0]
    variances = rows.variance_of_sum(moves)
    prior = (_BEND * (line.means - line.means[0])) ** 2 + (_BEND_IN_NOISE * noise) ** 2
    prior += np.maximum(bends**2 - _SHOWN**2 * variances, 0)
    shares = prior / np.maximum(prior + variances, 1e-300)
    return line._replace(
        means=line.means + shares[1] * gaps[0] + shares * bends,
        influence=line.influence + shares[1] * pulls[0] + shares[:, None] * moves,
        unseen=(1 - shares) * np.sqrt(prior),
    )


def _overlap_notes(sample: Sample, question: Question, overlap: float) -> list[str]:
    name, pair = question.cause.name, question.values[:2]
    if beyond := [v for v in pair if not sample.cause.min() <= v <= sample.cause.max()]:
        return [
            f"Extrapolation: no row has '{name}' as far out as {question.label(beyond[0])}, so the "
            "estimate goes on in a straight line, and the interval takes that as right."
        ]
    if overlap >= POOR_OVERLAP:
        return []
    advice = "Try population='treated'." if question.discrete else "Compare nearer values."
    return [
        f"Poor overlap: for {1 - overlap:.0%} of the rows, hardly any like them have one of the "
        f"two values of '{name}'. There the estimate extrapolates, and its interval takes the "
        f"effect to be like that elsewhere. {advice * (not question.treated)}".rstrip()
    ]
