"""The one-factor model of a correlation matrix: R = l l' + diag(1 - l²)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from causalgauge.numerics.arrays import Floats

_LEAST_UNIQUENESS = 1e-3
_STEPS = 60


def standard_scores(values: Floats) -> Floats:
    """Return (columns, rows) values standardised and held within 5: one wild cell would lead."""
    centred = values - np.nanmean(values, axis=1)[:, None]
    return (centred / np.nanstd(values, axis=1)[:, None]).clip(-5, 5)


def correlations(values: Floats) -> Floats:
    """Return the positive definite correlations of (columns, rows) values, each on its own rows."""
    present = np.isfinite(values).astype(float)
    counts = np.maximum(present @ present.T, 1)
    known = np.nan_to_num(values)
    centred = (known - known.sum(axis=1, keepdims=True) / np.diag(counts)[:, None]) * present
    matrix = _unit_diagonal(centred @ centred.T / counts)
    sizes, axes = np.linalg.eigh(matrix)
    return _unit_diagonal((axes * np.maximum(sizes, 1e-5)) @ axes.T)


def partial_correlations(matrix: Floats) -> Floats:
    """Return each pair's correlation given all the other columns."""
    return -_unit_diagonal(np.asarray(np.linalg.inv(matrix), float))


def _unit_diagonal(matrix: Floats) -> Floats:
    spread = np.sqrt(np.diag(matrix)) + 1e-150
    return matrix / spread / spread[:, None]


@dataclass(frozen=True, eq=False)
class Factor:
    """The `loadings` that best explain the `observed` correlations; most of them are positive."""

    observed: Floats
    loadings: Floats

    @classmethod
    def of(cls, observed: Floats) -> "Factor":
        """Maximise the likelihood by Lawley's iteration. Two columns load equally."""
        uniqueness = 1 / np.diag(np.linalg.inv(observed))
        for _ in range(_STEPS):
            roots = np.sqrt(uniqueness)
            sizes, axes = np.linalg.eigh(observed / roots / roots[:, None])
            loadings = roots * axes[:, -1] * np.sqrt(max(sizes[-1] - 1, 1e-9))
            before, uniqueness = uniqueness, np.maximum(1 - loadings**2, _LEAST_UNIQUENESS)
            if np.abs(uniqueness / before - 1).max() < 1e-3:
                break
        signs = np.sign(loadings)
        key = np.sign(signs.sum()) or signs[np.abs(loadings).round(9).argmax()]
        return cls(observed, key * signs * np.sqrt(1 - uniqueness))

    @cached_property
    def implied(self) -> Floats:
        """The correlations under the model."""
        return np.outer(self.loadings, self.loadings) + np.diag(1 - self.loadings**2)

    @property
    def precisions(self) -> Floats:
        """Each column's precision as a reading of the factor."""
        return self.loadings**2 / (1 - self.loadings**2)

    @property
    def reliability(self) -> float:
        """The share of the best weighted mean's variance that is the factor's (Hancock's H)."""
        total = float(self.precisions.sum())
        return total / (1 + total)

    @property
    def information(self) -> float:
        """The nats a row by which the model beats independent columns."""
        excess = np.trace(np.linalg.solve(self.implied, self.observed)) - len(self.loadings)
        return -float(np.linalg.slogdet(self.implied)[1] + excess) / 2

    @property
    def misfit(self) -> float:
        """The nats a row by which the model falls short of the observed correlations."""
        return -float(np.linalg.slogdet(self.observed)[1]) / 2 - self.information

    @property
    def lead_over_tree(self) -> float:
        """The nats a row by which it beats the best chain or fork (Chow and Liu 1968)."""
        losses = np.log1p(-(np.triu(self.observed, 1) ** 2)) / 2
        return self.information + float(minimum_spanning_tree(losses).sum())
