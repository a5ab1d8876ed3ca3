"""Each row's own noise at a node, told apart from the trouble that its parents pass on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from causalgauge.data.graph import Parent
from causalgauge.models.equations import Values
from causalgauge.models.replay import noise_within
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.queries.explanations.extension import Extension, tail

# A fitted tail ends about here. Noise beyond it is an amount in the column's own units.
FARTHEST = 3.5
# The prior chances of a fault of a node's own, and of a slope that fails far beyond the edge.
_FAULT, _FAILURE = 0.02, 0.5
# The strain, in deviations, at which that chance is halved.
_HALF_STRAIN = 2.0
# A failed slope is off by its own size and by this many deviations more, or if it would have to
# turn round, by this share of that.
_SLOPE_ERROR, _TURNING = 0.1, 0.1
# Past this strain the error may grow as its square, as a queue's length does.
_STEEPENING = 30.0
# A fault may be of any size over this many e-folds.
_E_FOLDS = 10.0


@dataclass(frozen=True, eq=False)
class OwnNoise:
    """A node's noise on some rows. As an equation it takes a row's position for that row's noise.

    A value is the extension's at the normal `score`, plus the `rest`, plus what was `passed` on
    under the row's `strain`. `surprise` is the whole residual in deviations, `failure` the prior
    chance that the parents' excess gives one so large, and `belief` the posterior chance that it
    did. `width` is the noise's deviation, and is measured only in rows that may be at fault.
    """

    extension: Extension
    observed: Floats
    score: Floats
    rest: Floats
    passed: Floats
    strain: Floats
    surprise: Floats
    failure: Floats
    belief: Floats
    width: Floats

    @classmethod
    def of(
        cls,
        extension: Extension,
        y: Floats,
        inputs: Floats,
        suspect: Bools,
        uniforms: Floats,
        threshold: float = 0.5,
    ) -> "OwnNoise":
        """Return the noise of these rows; `uniforms` place it where a value stands for an interval.

        A suspect row's residual goes to its parents if the belief is above `threshold`.
        """
        ends = extension.mechanism.noise(extension.remainder(y, inputs), extension.inside(inputs))
        score = noise_within(ends.clip(-2 * FARTHEST, 2 * FARTHEST), uniforms)
        # A value that stands for an interval is only as surprising as that interval's near end.
        surprise = np.clip(0, *np.sort(ends, axis=0)).clip(-FARTHEST, FARTHEST)
        score = score if extension.has_levels else score.clip(-FARTHEST, FARTHEST)
        strain = extension.strain(inputs) * suspect
        rest, passed, failure, belief, width = np.zeros((5, len(y)))
        odd = np.flatnonzero(suspect | (np.abs(score) >= FARTHEST))
        outward = np.where(score[odd] < 0, -FARTHEST, FARTHEST)
        probes = [score[odd], *np.broadcast_arrays(-1.0, 0.0, 1.0, outward)]
        values = extension.value(np.ravel(probes), np.tile(inputs[:, odd], len(probes)))
        own, low, centre, high, end = values.reshape(len(probes), -1)
        rest[odd], width[odd] = y[odd] - own, (high - low) / 2
        pace = np.maximum(np.abs(end - centre) / FARTHEST, width[odd])
        pace = np.where(pace > 0, pace, extension.scale or np.abs(rest[odd]) / FARTHEST + 1e-300)
        surprise[odd] += rest[odd] / pace * (np.abs(surprise[odd]) >= FARTHEST)
        failure[odd] = _chance_of_failure(extension, strain[:, odd], y[odd] - centre)
        strained, telling = failure > _FAULT, np.abs(surprise)
        if 2 * strained.sum() > suspect.sum():
            # A slope that fails does so in every strained row, so their evidence adds up.
            pooled = abs(surprise[strained].sum()) / np.sqrt(strained.sum())
            telling = np.maximum(telling, pooled * strained)
        # How much likelier the residual is as usual noise than as an error of any size.
        usual = _E_FOLDS * tail(telling) * (1 + telling.clip(max=100) ** 2)
        belief = failure / (failure + _FAULT + usual)
        if not extension.has_levels and len(given := np.flatnonzero(belief > threshold)):
            passed[given] = y[given] - extension.value(np.zeros(len(given)), inputs[:, given])
            score[given], rest[given] = 0.0, 0.0
        return cls(extension, y, score, rest, passed, strain, surprise, failure, belief, width)

    @property
    def parents(self) -> tuple[Parent, ...]:
        """What the node reads."""
        return self.extension.parents

    @property
    def size(self) -> Floats:
        """Each row's own noise as one number."""
        return self.score + self.rest / (self.extension.scale or 1.0)

    def p_values(self, freedom: float, blur: Floats | float = 0.0) -> Floats:
        """Return each row's chance of so large a residual, under Student's tails.

        `blur` is a further deviation of the residual, in the node's units. A failed slope excuses
        the residual only as far as it is believed in.
        """
        wider = np.hypot(self.width, blur)
        kept = np.divide(self.width, wider, out=np.ones_like(wider), where=self.width > 0)
        return 2 * stdtr(freedom, -np.abs(self.surprise) * kept) + self.failure * self.belief**3

    def value(self, noise: Values, inputs: Sequence[Floats]) -> Floats:
        """Return the values under these parents. `noise` is a complex pair of positions.

        The real one names the row whose noise is used, and the imaginary one the row in question.
        What that row's parents passed on shrinks as they return to their usual range.
        """
        row, asked = noise.real.astype(np.intp), noise.imag.astype(np.intp)
        given = np.reshape(inputs, (len(self.parents), len(row)))
        values = self.extension.value(self.score[row], given)
        if self.extension.has_levels:
            return np.where(self.rest[row] == 0, values, self.observed[row])
        if self.passed.any():
            then = self.strain[:, asked]
            along = (then * self.extension.strain(given)).sum(axis=0)
            values += self.passed[asked] * (along / ((then**2).sum(axis=0) + 1e-300)).clip(0, 1)
        return (values + self.rest[row]).clip(*self.extension.bounds)


def _chance_of_failure(extension: Extension, strain: Floats, residual: Floats) -> Floats:
    """Return the prior chance that a slope is off by enough to give each residual."""
    reach, scale = np.linalg.norm(strain, axis=0), extension.scale
    # A column that never varied has no scale, and any departure of it counts as one at the edge.
    needed = np.abs(residual) / scale if scale else FARTHEST
    slopes = extension.slopes * extension.scales / (scale or 1.0)
    moves = np.where(strain < 0, slopes[0, :, None], slopes[1, :, None]) * strain
    opposed = moves * (moves.sum(axis=0) + residual / (scale or 1.0)) < 0
    errors = (_SLOPE_ERROR * np.abs(strain) + np.abs(moves)) * np.where(opposed, _TURNING, 1)
    error = np.linalg.norm(errors, axis=0) * (1 + reach / _STEEPENING)
    return _FAILURE * reach**2 / (reach**2 + _HALF_STRAIN**2) * error / (error + needed + 1e-300)
