"""What a response family must provide: likelihoods, derivatives and quantiles."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from causalgauge.numerics.arrays import Bools, Floats, Ints

# The values of each predictor, by role: (outputs, rows), or (outputs, rows, nodes) in a cut.
Parameters: TypeAlias = Mapping[str, Floats]
Limits: TypeAlias = tuple[Floats | float, Floats | float]


@dataclass(frozen=True, eq=False)
class Smoothing:
    """Smoothing of a density: `added` joins its variance, which is then at least `least`."""

    added: Floats | float = 0.0
    least: Floats | float = 0.0


SHARP = Smoothing()


@dataclass(frozen=True, eq=False)
class Derivatives:
    """Each row's log-likelihood, its derivative in each parameter, and its curvature (positive).

    `roots`, where a family knows them, are rows whose outer products sum to the information. A
    root may leave out leading roles in which it is 0.
    """

    log_density: Floats
    scores: Parameters
    weights: Parameters
    roots: tuple[Parameters, ...] = ()

    def weighted(self, by: Floats | None) -> "Derivatives":
        """Return the derivatives of rows that count so many times."""
        if by is None:
            return self

        def times(values: Parameters, factors: Floats) -> Parameters:
            return {role: value * factors for role, value in values.items()}

        roots = tuple(times(root, np.sqrt(by)) for root in self.roots)
        scores, weights = times(self.scores, by), times(self.weights, by)
        return Derivatives(self.log_density * by, scores, weights, roots)


class Response(Protocol):
    """The target on some rows, as one family sees it."""

    def log_density(self, parameters: Parameters, smoothing: Smoothing = SHARP) -> Floats:
        """Return each row's log-likelihood, at each node if the parameters have nodes."""

    def slopes(self, parameters: Parameters, smoothing: Smoothing = SHARP) -> Derivatives:
        """Return the derivatives of each row's log-likelihood."""

    def information(self, slopes: Derivatives, designs: Parameters) -> Floats:
        """Return a positive approximation to minus the Hessian in the coefficients."""


class Family(Protocol):
    """A kind of conditional distribution for the target."""

    @property
    def freedom(self) -> float:
        """The degrees of freedom that it took from the data before any fit."""

    @property
    def warp_slopes(self) -> Floats:
        """The (places, coefficients) change in the slope of its warp, which is otherwise 1."""

    def covers(self, target: Floats) -> Bools:
        """Return the rows that it describes."""

    def observe(self, target: Floats, censored: Ints | None = None) -> Response:
        """Return these values of the target, ready for the likelihood."""

    def noise(self, parameters: Parameters, target: Floats) -> Floats:
        """Return the (2, rows) normal scores of P(Y < target) and P(Y <= target)."""

    def value(self, parameters: Parameters, noise: Floats) -> Floats:
        """Return the quantile of the target at each row's normal score."""

    def mean(self, parameters: Parameters, limits: Limits) -> Floats:
        """Return the mean of the target, which counts as no further out than each row's limits."""
