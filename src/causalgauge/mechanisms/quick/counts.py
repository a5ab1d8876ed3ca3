"""Negative binomial regression, as a link of the quick solver."""

import numpy as np
from scipy.special import gammaln

from causalgauge.data.kinds import Support
from causalgauge.mechanisms.quick.links import Fitted
from causalgauge.numerics.arrays import Floats

# The variance is mean + mean^2 / size. The largest size is as good as Poisson's law.
_SIZES = np.geomspace(0.1, 3000, 16)[:, None]
# Regression can mend a marginal law that misses this many nats a row, and hardly more.
_MOST_MISSED = 0.1
_FEWEST_VALUES = 6


class Counts:
    """Counts whose log mean is linear, with the `size` that suits these first guesses at it."""

    own = 1

    def __init__(self, values: Floats, counts: Floats, guesses: Floats) -> None:
        self.values, self.counts = values, counts
        distinct, place = np.unique(values, return_inverse=True)
        constants = gammaln(distinct + _SIZES) - gammaln(_SIZES) - gammaln(distinct + 1)
        constants += _SIZES * np.log(_SIZES)
        totals = constants @ np.bincount(place, counts)
        best = (totals - (values + _SIZES) * np.log(guesses + _SIZES) @ counts).argmax()
        self._size, self._constant = float(_SIZES[best, 0]), constants[best, place]

    def start(self) -> Floats:
        return np.log([[self.values @ self.counts / self.counts.sum() + 1e-9]])

    def at(self, parameters: Floats, features: Floats) -> Fitted:
        """The state is each row's mean."""
        logs, size = np.clip(parameters[0, 0] + parameters[1:, 0] @ features, -30, 30), self._size
        mean = np.exp(logs)
        likelihood = self.values * logs - (self.values + size) * np.log(mean + size)
        return Fitted(likelihood + self._constant, mean)

    def residuals(self, fitted: Fitted) -> Floats:
        return ((self.values - fitted.state) * self._size / (fitted.state + self._size))[None]

    def gradient(self, fitted: Fitted, features: Floats) -> Floats:
        weighted = self.residuals(fitted)[0] * self.counts
        return np.append(weighted.sum(), features @ weighted)[:, None]

    def curvature(self, fitted: Fitted, features: Floats) -> Floats:
        mean = fitted.state
        roots = np.sqrt(self.counts * mean * self._size / (mean + self._size))
        weighted = np.vstack([roots, features * roots])
        return weighted @ weighted.T


def as_counts(support: Support) -> Floats | None:
    """Return the distinct values in units of their step, if a negative binomial may suit them."""
    whole, counts = support.levels / np.diff(support.levels).min(), support.counts.astype(float)
    if len(whole) < _FEWEST_VALUES or whole[0] < 0 or np.abs(whole - whole.round()).max() > 1e-6:
        return None
    if whole[0] == 0 and support.has_hurdle:
        counts[0] = counts[1]  # The fit allows for extra zeros.
    whole, rows = whole.round(), counts.sum()
    link = Counts(whole, counts, np.full(len(whole), whole @ counts / rows))
    fitted = link.at(link.start(), np.zeros((0, len(whole)))).likelihood
    missed = counts @ (np.log(counts / rows) - fitted) - len(whole) / 2
    return whole if missed < _MOST_MISSED * rows else None
