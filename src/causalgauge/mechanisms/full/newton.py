"""The penalised maximum of a regression's likelihood, by damped Newton steps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add

import numpy as np

from causalgauge.mechanisms.families.regression import LEVELS, Block, Fit, Regression
from causalgauge.mechanisms.families.sample import BLOCK_ROWS, Sample
from causalgauge.mechanisms.full.absorption import Absorbed, LevelSums, level_sums
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.ascent import UpdatedInverse
from causalgauge.numerics.linear import cholesky, invert_positive

_NATS_OF_CONVERGENCE = 0.1
_MOST_STEPS, _PATIENCE = 30, 1.25
# The barrier that keeps a warp increasing weighs as much as this many rows.
_BARRIER_ROWS = 1.0
_MOST_TUNINGS = 8
_DAMPING = 0.1
# With more coefficients than this, the information costs more than a gradient. It is then
# computed only every few steps, and updated by the BFGS formula in between.
_FEW_COEFFICIENTS, _STEPS_PER_INFORMATION = 30, 8
# Designs of up to this many numbers are kept from one pass over the rows to the next.
_KEPT_CELLS = 2**23


class _Penalty:
    """The Gaussian priors, and a barrier against a warp that turns back where it has no rows.

    Such a warp would count some probability twice, and so beat every honest model.
    """

    def __init__(self, regression: Regression) -> None:
        self.precision = regression.precision
        self.mean = np.concatenate([p.prior_mean.ravel() for p in regression.predictors.values()])
        self.span = dict(regression.spans()).get("warp", slice(0))
        self.slopes = regression.family.warp_slopes if self.span.stop else np.zeros((0, 0))
        self.weight = _BARRIER_ROWS / max(len(self.slopes), 1)

    def __call__(self, vector: Floats) -> float:
        changes = self.slopes @ vector[self.span]
        if (changes <= -1).any():
            return np.inf
        barrier = self.weight * (changes - np.log1p(changes)).sum()
        return float(0.5 * self.precision @ (vector - self.mean) ** 2 + barrier)

    def gradient(self, vector: Floats) -> Floats:
        """Return the penalty's first derivatives."""
        gradient = self.precision * (vector - self.mean)
        if len(self.slopes):
            inverse = 1 / (1 + self.slopes @ vector[self.span])
            gradient[self.span] += self.weight * (1 - inverse) @ self.slopes
        return gradient

    def curvature(self, vector: Floats) -> Floats:
        """Return its second derivatives."""
        curvature = np.diag(self.precision)
        if len(self.slopes):
            roots = self.slopes.T / (1 + self.slopes @ vector[self.span])
            curvature[self.span, self.span] += self.weight * roots @ roots.T
        return curvature


class Point:
    """A regression's log-likelihood on some `blocks`, which are read many times, and its slopes.

    With level effects it is the variational bound on the likelihood that integrates them out. It
    is minus infinity where a trial step has gone too far. `pulls` is the gradient in those effects.
    """

    def __init__(self, regression: Regression, blocks: Iterable[Block]) -> None:
        self.regression, self.blocks, self.vector = regression, blocks, regression.coefficients
        self.gradient, self.slopes = np.zeros(len(self.vector)), []
        levels = regression.levels
        level = -levels.divergence if levels else 0.0
        self.pulls = -levels.precision * levels.means if levels else np.zeros(0)
        with np.errstate(all="ignore"):
            for response, designs, weights in blocks:
                self.slopes.append(slopes := regression.slopes(response, designs))
                slopes = slopes.weighted(weights)
                level += slopes.log_density.sum()
                for role, span in regression.spans():
                    self.gradient[span] += (slopes.scores[role] @ designs[role].T).ravel()
                if levels:
                    self.pulls += levels.sums(designs[LEVELS], slopes.scores[regression.leading])
            self.level = float(level) if np.isfinite(level + self.gradient.sum()) else -np.inf

    @cached_property
    def absorbed(self) -> Absorbed:
        """The information, with any level effects following the coefficients."""
        information, sums = np.zeros((len(self.vector),) * 2), list[LevelSums]()
        for (response, designs, weights), slopes in zip(self.blocks, self.slopes, strict=True):
            slopes = slopes.weighted(weights)
            information += response.information(slopes, designs)
            more = list(level_sums(self.regression, slopes, designs))
            sums = list(map(add, sums, more)) if sums else more
        return Absorbed(self.regression.levels, sums, information)

    def damping(self) -> Floats | float:
        """Return a share of the curvature that EM would use, if the noise is a mixture.

        A mixture's information is the scores' squares, which vanish where few rows fit closely.
        Steps taken by that alone overshoot a hundredfold.
        """
        if "shift" not in self.regression.predictors:
            return 0.0
        curvature = np.zeros((len(self.vector),) * 2)
        for (_, designs, weights), slopes in zip(self.blocks, self.slopes, strict=True):
            for role, span in self.regression.spans():
                design = designs[role]
                for k, own in enumerate(slopes.weights.get(role, ())):
                    part = slice(span.start + k * len(design), span.start + (k + 1) * len(design))
                    roots = design * np.sqrt(own if weights is None else own * weights)
                    curvature[part, part] += roots @ roots.T
        return _DAMPING * curvature


def adapted(regression: Regression, blocks: Iterable[Block]) -> Regression:
    """Return the regression after one step in each level's effect alone, as a start on new rows."""
    if (levels := regression.levels) is None:
        return regression
    role, pulls, firmness = regression.leading, -levels.precision * levels.means, levels.precision
    for response, designs, weights in blocks:
        with np.errstate(all="ignore"):
            slopes = response.slopes(regression.parameters(designs)).weighted(weights)
        pulls = pulls + levels.sums(designs[LEVELS], slopes.scores[role])
        firmness = firmness + levels.sums(designs[LEVELS], slopes.weights[role])
    moved = levels.moved(pulls / firmness / len(levels.parents))
    return replace(regression, levels=replace(moved, variances=1 / firmness))


def maximise(start: Point, steps: int = _MOST_STEPS) -> tuple[Fit, Point]:
    """Return the fit from this start, and the point at which it ended."""
    taken = 0
    for _ in range(_MOST_TUNINGS):
        fit, point = _climb(start, max(steps - taken, 2))
        taken += fit.steps
        if (old := fit.regression.levels) is None or taken >= _MOST_STEPS - 1:
            break
        if (new := point.absorbed.tuned(old, fit.covariance)).is_like(old):
            break
        start = Point(replace(fit.regression, levels=new), point.blocks)
    return replace(fit, steps=taken), point


def refitted(start: Regression, sample: Sample, steps: int = _MOST_STEPS) -> Fit:
    """Return the fit of the same terms to the rows of a sample that the family covers."""
    cells = sample.cells[0]
    blocks: Iterable[Block] = Blocks(start, cells)
    if len(cells) * len(start.coefficients) <= _KEPT_CELLS:
        blocks = list(blocks)
    point = Point(adapted(start, blocks), blocks)
    if steps == _MOST_STEPS:
        # What is left of a sharp fit can be a far worse start than no fit at all.
        point = max(point, Point(start.blank(), blocks), key=lambda point: point.level)
    return maximise(point, steps)[0]


@dataclass(frozen=True, eq=False)
class Blocks:
    """The responses and designs of many rows, made afresh on each pass to bound memory."""

    regression: Regression
    sample: Sample

    def __iter__(self) -> Iterator[Block]:
        family = self.regression.family
        for block in self.sample.blocks(4 * BLOCK_ROWS if self.regression.levels else BLOCK_ROWS):
            if len(block := block.take(family.covers(block.target))):
                designs = self.regression.designs(block.inputs)
                yield Block(block.seen_by(family), designs, block.weights)


def _climb(point: Point, steps: int) -> tuple[Fit, Point]:
    """Return the fit under the priors as they stand."""
    penalty, length = _Penalty(point.regression), 1.0
    size, height, age = len(point.vector), point.level - penalty(point.vector), 0

    def gradient_at(point: Point) -> Floats:
        return np.append(point.gradient - penalty.gradient(point.vector), point.pulls)

    gradient, exact = gradient_at(point), size <= _FEW_COEFFICIENTS and not point.regression.levels
    gains = [np.inf]
    for count in range(steps):
        if not age:
            curvature = point.absorbed.information + penalty.curvature(point.vector)
            factor = cholesky(curvature + point.damping())
            inverse = UpdatedInverse(partial(point.absorbed.step, factor))
        promise = gradient @ (step := inverse(gradient))
        # A slow crawl runs along a ridge on which nothing that matters changes.
        if not min(promise / 2, sum(gains[-3:])) > _NATS_OF_CONVERGENCE * _PATIENCE**count:
            break
        while length > 1e-4:
            if (cost := penalty(moved := point.vector + length * step[:size])) < np.inf:
                trial = point.regression.with_coefficients(moved)
                if levels := trial.levels:
                    change = length * step[size:].reshape(levels.means.shape)
                    trial = replace(trial, levels=levels.moved(change))
                reached = Point(trial, point.blocks)
                if reached.level - cost > height + length * promise / 20:
                    break
            length /= 3
        else:
            break
        age = 0 if exact or length < 0.3 else (age + 1) % _STEPS_PER_INFORMATION
        before, gradient = gradient, gradient_at(reached)
        inverse.update(length * step, before - gradient)
        gains.append(reached.level - cost - height)
        point, height, length = reached, reached.level - cost, min(3 * length, 1.0)
    found = point.absorbed
    covariance = invert_positive(found.information + penalty.curvature(point.vector))
    fit = Fit(point.regression, point.level, found.information, covariance, count, found.followers)
    return fit, point
