"""Estimated mean outcomes with their errors, and the influence functions behind those."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from causalgauge.data.rows import Rows
from causalgauge.numerics.arrays import Floats
from causalgauge.results.effect import Contrast


class NotEstimable(Exception):
    """The rows cannot give the number. The message says why."""


class NoOverlap(NotEstimable):
    """No two rows that are otherwise alike differ in the cause."""

    def __str__(self) -> str:
        return "the columns adjusted for fix the cause, so no like rows differ in it"


@dataclass(frozen=True, eq=False)
class Curve:
    """The mean outcome at each value of the cause, and the standard error of each less the first.

    `overlap` is the share of the population for which rows show both compared values. `unseen` is
    the part of the errors that allows for terms too faint for the rows.
    """

    means: Floats
    errors: Floats
    freedom: float = np.inf
    overlap: float | None = None
    notes: tuple[str, ...] = ()
    rows: int | None = None
    steps: tuple[Contrast, ...] = ()
    unseen: Floats | float = 0.0

    @classmethod
    def of(cls, means: Floats, influence: Floats, rows: Rows) -> "Curve":
        """Return the curve whose errors are the sums of these (values, rows) terms."""
        errors = np.sqrt(rows.variance_of_sum(influence - influence[0]))
        return cls(means, errors, rows.freedom(influence[1] - influence[0]), rows=len(rows))

    def contrast(self, label: str, place: int = 1, value: float | None = None) -> Contrast:
        """Return the mean at one value less that at the first, with its 95% interval."""
        mean, estimate = float(self.means[place]), float(self.means[place] - self.means[0])
        found = contrast(label, estimate, self.errors[place], self.freedom)
        return replace(found, mean=mean, rows=self.rows, value=value)


def contrast(label: str, estimate: float, error: float, freedom: float) -> Contrast:
    """Return an estimate with its 95% interval."""
    estimate, reach = float(estimate), float(stdtrit(min(freedom, 1e9), 0.975) * error)
    return Contrast(label, estimate, estimate - reach, estimate + reach)


def by_step(
    steps: Iterable[float], estimates: Floats, errors: Floats, freedom: float
) -> tuple[Contrast, ...]:
    """Return the effect at each of these steps in time."""
    rows = zip(map(int, steps), estimates, errors, strict=True)
    return tuple(replace(contrast(str(k), x, error, freedom), value=k) for k, x, error in rows)


def solve_moments(
    y: Floats, regressors: Floats, instruments: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return b with sum(w z (y - b'x)) = 0, and each row's (regressors, rows) influence on it.

    With the regressors as their own instruments this is least squares.
    """
    scale = np.sqrt(np.vecdot(regressors, regressors))[:, None]
    scale[scale == 0] = np.inf
    weighted = instruments * weights / scale
    response = np.linalg.pinv(weighted @ (regressors / scale).T, 1e-11) @ weighted / scale
    coefficients = response @ y
    correction = np.sqrt(len(y) / max(len(y) - len(regressors), 1))
    return coefficients, response * (y - coefficients @ regressors) * correction
