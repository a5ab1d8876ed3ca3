"""The multinomial logistic family: for categories, short scales and point masses."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from causalgauge.mechanisms.families.family import SHARP, Derivatives, Limits, Parameters, Smoothing
from causalgauge.mechanisms.families.regression import row_gradients
from causalgauge.mechanisms.features.columns import DENSE_LEVELS
from causalgauge.numerics.arrays import Bools, Floats, Ints

# Smaller numbers than this exponential change no sum, and are slow to compute with.
LEAST_LOG = -100.0


def log_sum_exp(values: Floats, axis: int = 0) -> Floats:
    """Return log(sum(exp(values))) along an axis."""
    if values.shape[axis] == 1:
        return values.squeeze(axis)
    top = values.max(axis=axis, keepdims=True)
    shifted = np.maximum(values - top, LEAST_LOG)
    return np.log(np.exp(shifted, out=shifted).sum(axis=axis)) + top.squeeze(axis)


def log_shares(logits: Floats) -> Floats:
    """Return the log-probabilities of classes; a single logit is that of class 1 against 0."""
    if len(logits) == 1:
        shared = np.log1p(np.exp(-np.abs(logits)))
        return np.minimum(np.concatenate([-logits, logits]), 0) - shared
    return logits - log_sum_exp(logits)


def pick(log_probabilities: Floats, uniforms: Floats) -> Ints:
    """Return the class in which each row's uniform number falls."""
    return (np.exp(log_probabilities).cumsum(axis=0)[:-1] < uniforms).sum(axis=0)


@dataclass(frozen=True, eq=False)
class ClassResponse:
    """Each row's class, and the log of its level's share in that class."""

    codes: Ints
    offset: Floats | None = None

    def log_density(self, parameters: Parameters, smoothing: Smoothing = SHARP) -> Floats:
        logs = log_shares(parameters["logit"])
        # A level that no fitted row had has no chance.
        return self._own(np.vstack([logs, np.full_like(logs[:1], -np.inf)]))

    def slopes(self, parameters: Parameters, smoothing: Smoothing = SHARP) -> Derivatives:
        logs = log_shares(parameters["logit"])
        shares, seen = np.exp(logs), np.arange(len(logs))[:, None] == self.codes
        modelled = slice(-len(parameters["logit"]), None)
        shares = np.broadcast_to(shares, seen.shape)[modelled]
        scores, weights = seen[modelled] - shares, shares * (1 - shares)
        return Derivatives(
            self._own(logs), {"logit": scores}, {"logit": weights}, ({"logit": shares},)
        )

    def information(self, slopes: Derivatives, designs: Parameters) -> Floats:
        """Return the Fisher information: -p_j p_k off the diagonal and p_k (1 - p_k) on it."""
        design, weights = designs["logit"], slopes.weights["logit"]
        if len(weights) == 1:
            return (design * weights) @ design.T
        information = np.zeros((len(weights) * len(design),) * 2)
        for root in slopes.roots:
            information -= (spread := row_gradients(root, designs)) @ spread.T
        for position, weight in enumerate(weights):
            own = slice(position * len(design), (position + 1) * len(design))
            information[own, own] = (design * weight) @ design.T
        return information

    def _own(self, logs: Floats) -> Floats:
        own = logs[self.codes, np.arange(len(self.codes)) if logs.shape[1] > 1 else 0]
        return own if self.offset is None else (own.T + self.offset).T


@dataclass(frozen=True, eq=False)
class Classes:
    """One class for each of the sorted `levels`, and a last one for all other values."""

    levels: Floats
    freedom: float = 0.0

    @property
    def warp_slopes(self) -> Floats:
        return np.zeros((0, 0))

    def covers(self, target: Floats) -> Bools:
        return np.ones(len(target), dtype=bool)

    def observe(self, target: Floats, censored: Ints | None = None) -> ClassResponse:
        nearest = np.minimum(np.searchsorted(self.levels, target), len(self.levels) - 1)
        return ClassResponse(np.where(self.levels[nearest] == target, nearest, len(self.levels)))

    def noise(self, parameters: Parameters, target: Floats) -> Floats:
        shares, levels = self.shares(parameters), self.levels[:, None]
        below = [(shares * among).sum(axis=0) for among in (levels < target, levels <= target)]
        return ndtri(np.clip(below, 0, 1))

    def value(self, parameters: Parameters, noise: Floats) -> Floats:
        return self.levels[pick(log_shares(parameters["logit"]), ndtr(noise))]

    def mean(self, parameters: Parameters, limits: Limits) -> Floats:
        return self.levels @ self.shares(parameters)

    def shares(self, parameters: Parameters) -> Floats:
        """Return the (levels, rows) probabilities, without that of other values."""
        return np.exp(log_shares(parameters["logit"]))[: len(self.levels)]


@dataclass(frozen=True, eq=False, kw_only=True)
class PooledClasses(Classes):
    """Classes for the commonest levels. The `rare` ones share the last, in fixed `portions`."""

    rare: Floats
    portions: Floats

    def observe(self, target: Floats, censored: Ints | None = None) -> ClassResponse:
        codes, (before, after) = super().observe(target).codes, self._within(target)
        with np.errstate(divide="ignore"):
            return ClassResponse(codes, np.log(after - before))

    def noise(self, parameters: Parameters, target: Floats) -> Floats:
        """Return the scores with the levels in the order of their classes."""
        shares, codes = np.exp(log_shares(parameters["logit"])), super().observe(target).codes
        classes = np.arange(len(shares))[:, None]
        before, own = ((shares * among).sum(0) for among in (classes < codes, classes == codes))
        return ndtri(np.clip(before + own * self._within(target), 0, 1))

    def value(self, parameters: Parameters, noise: Floats) -> Floats:
        shares, uniforms = log_shares(parameters["logit"]), ndtr(noise)
        codes, within = pick(shares, uniforms), 1 - (1 - uniforms) / np.exp(shares[-1]).clip(1e-300)
        rare = self.rare[np.searchsorted(self.portions.cumsum()[:-1], within)]
        return np.where(codes < len(self.levels), self.levels.take(codes, mode="clip"), rare)

    def mean(self, parameters: Parameters, limits: Limits) -> Floats:
        values = np.append(self.levels, self.rare @ self.portions)
        return values @ np.exp(log_shares(parameters["logit"]))

    def _within(self, target: Floats) -> Floats:
        """Return the (2, rows) shares of its class that lie before each value, and up to it."""
        passed = np.append(0, self.portions.cumsum())
        ends = passed[np.array([self.rare.searchsorted(target, s) for s in ("left", "right")])]
        return np.where(np.isin(target, self.levels), [[0.0], [1.0]], ends)


def classes_of(levels: Floats, counts: np.ndarray) -> tuple[Classes, np.ndarray]:
    """Return the family for a category with these counts, and the count of each class."""
    if len(levels) <= DENSE_LEVELS:
        return Classes(levels), counts
    common = np.zeros(len(levels), dtype=bool)
    common[np.argsort(-counts, kind="stable")[: DENSE_LEVELS - 1]] = True
    rest = counts[~common].sum()
    family = PooledClasses(levels[common], rare=levels[~common], portions=counts[~common] / rest)
    return family, np.append(counts[common], rest)
