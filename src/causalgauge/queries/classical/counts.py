"""A discrete network fitted by counting, with an interval for each strength."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.kinds import is_nominal
from causalgauge.data.table import Column
from causalgauge.models.exact.discrete_network import DiscreteNetwork
from causalgauge.models.exact.probability_tables import States
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.queries.classical.margins import Interval, interval
from causalgauge.queries.classical.table_fit import TableFit
from causalgauge.queries.exact.family import Family
from causalgauge.queries.exact.state_order import sign_of
from causalgauge.results.arrow import Strength

MAX_VALUES = 100
MAX_CELLS = 1_000_000
# Large tables get fewer random splits, down to a number that still gives a usable error.
_FEWEST_SPLITS, _MOST_SPLITS, _CELLS_OVER_SPLITS = 20, 50, 2_000_000
# Past this share of recombined rows in cells never seen, the answer is mostly a guess.
_MOST_OFF_SUPPORT = 0.05


class CountsFit(TableFit):
    """Relative frequencies for each target."""

    def _network(self) -> DiscreteNetwork:
        """Where the data lack a combination of parents, the node has its overall distribution."""
        self._values = {name: _distinct(self.table[name]) for name in self.parents}
        if varied := [name for name, values in self._values.items() if len(values) > MAX_VALUES]:
            raise InputError(
                f"Method 'counts' allows {MAX_VALUES} different values in a column, and found more "
                f"in {quoted(varied)}. Use method 'auto', or group the values."
            )
        for node in self.parents:
            if (cells := math.prod(self._shape(node))) > MAX_CELLS:
                raise InputError(
                    f"The table of '{node}' would have {cells:,} cells, over the limit of "
                    f"{MAX_CELLS:,} for method 'counts'. Use method 'auto', or fewer parents."
                )
        return DiscreteNetwork(
            {node: self.family(node).table for node in self.parents},
            parents=self.parents,
            states={node: self._states(node) for node in self.parents},
            source=self.source,
        )

    def family(self, target: str, cut: tuple[str, ...] | None = None) -> Family:
        """Return a target's frequencies. In combinations never seen, `cut` parents do nothing."""
        causes = self.parents[target]
        return _family(self._counts(target), tuple(map(causes.index, cut or causes)))

    def cut_costs(
        self, target: str, cuts: Sequence[tuple[str, ...]], rng: np.random.Generator
    ) -> list[Strength]:
        counts, seed = self._counts(target), rng.integers(2**63)
        return [self._cost(counts, target, cut, np.random.default_rng(seed)) for cut in cuts]

    def _cost(
        self, counts: Ints, target: str, cut: tuple[str, ...], rng: np.random.Generator
    ) -> Strength:
        axes = tuple(map(self.parents[target].index, cut))
        family = _family(counts, axes)
        unseen = _off_support(family, axes)
        return Strength(
            **_estimate(counts, axes, rng),
            sign=self._sign(counts, target, cut),
            rows=int(counts.sum()),
            p_value=_p_value(counts, axes),
            model="counts",
            off_support=unseen,
            pinned_down=unseen <= _MOST_OFF_SUPPORT,
        )

    def _sign(self, counts: Ints, target: str, cut: tuple[str, ...]) -> int | None:
        if len(cut) > 1 or any(is_nominal(self.table[name]) for name in (*cut, target)):
            return None
        return _trend(np.moveaxis(counts, self.parents[target].index(cut[0]), 0))

    def _states(self, name: str) -> States:
        levels, values = self.table[name].levels, self._values[name].tolist()
        return tuple(levels[int(v)] if levels else int(v) if v.is_integer() else v for v in values)

    def _shape(self, target: str) -> list[int]:
        return [len(self._values[name]) for name in (*self.parents[target], target)]

    def _counts(self, target: str) -> Ints:
        names, shape = (*self.parents[target], target), self._shape(target)
        columns = zip(names, self.family_rows(target).T, strict=True)
        cells = np.ravel_multi_index([self._values[n].searchsorted(v) for n, v in columns], shape)
        return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)


def _distinct(column: Column) -> Floats:
    return np.unique(column.values[~np.isnan(column.values)])


def _family(counts: Ints, axes: tuple[int, ...]) -> Family:
    """Return relative frequencies. An empty row takes those of the kept parents' row."""
    table = np.zeros(counts.shape[-1])
    for pooled in (tuple(range(counts.ndim - 1)), axes, ()):
        part = counts.sum(pooled, keepdims=True)
        total = part.sum(axis=-1, keepdims=True)
        table = np.where(total > 0, part / np.maximum(total, 1), table)
    return Family(counts.sum(axis=-1) / max(counts.sum(), 1), table)


def _estimate(counts: Ints, axes: tuple[int, ...], rng: np.random.Generator) -> Interval:
    """Return the strength of the frequencies less its bias, with an interval.

    Half the rows have twice the bias and twice the variance, so random splits measure both. In a
    sparse table the bias can be twice what they show, and the interval allows for that.
    """
    splits = int(np.clip(_CELLS_OVER_SPLITS // counts.size, _FEWEST_SPLITS, _MOST_SPLITS))
    halves = np.empty((splits, 2))
    for pair in halves:
        half = rng.binomial(counts, 0.5)
        pair[:] = [_family(part, axes).strength(axes) for part in (half, counts - half)]
    raw = _family(counts, axes).strength(axes)
    error = math.sqrt(np.mean((halves[:, 0] - halves[:, 1]) ** 2)) / 2
    bias = float(halves.mean()) - raw
    return interval(raw, math.hypot(error, bias / 2), splits, bias)


def _off_support(family: Family, axes: tuple[int, ...]) -> float:
    """Return the share of recombined rows whose parents never occur together."""
    recombined = family.weights.sum(axes, keepdims=True)
    for axis in axes:
        recombined = recombined * family.marginal([axis])
    return float(recombined[family.weights == 0].sum())


def _p_value(counts: Ints, axes: tuple[int, ...]) -> float:
    """Test whether the target depends on the cut parents within each state of the kept ones.

    Pearson's statistic times (n - 1) / n has its degrees of freedom as its exact mean in each
    stratum, however sparse.
    """
    moved = np.moveaxis(counts, axes, range(-1 - len(axes), -1))
    strata = moved.reshape(-1, math.prod(counts.shape[a] for a in axes), counts.shape[-1])
    strata = strata[strata.sum(axis=(1, 2)) > 1]
    by_cause, by_effect = strata.sum(axis=2), strata.sum(axis=1)
    total = by_cause.sum(axis=1)
    margins = np.maximum(by_cause[:, :, None] * by_effect[:, None, :], 1)
    statistic = (total - 1) @ ((strata**2 / margins).sum(axis=(1, 2)) - 1)
    freedom = ((by_cause > 0).sum(axis=1) - 1) @ ((by_effect > 0).sum(axis=1) - 1)
    return float(chdtrc(freedom, max(statistic, 0.0))) if freedom else 1.0


def _trend(counts: Ints) -> int | None:
    """Return 1 or -1 if the effect (last axis) clearly moves only one way with the cause (first).

    In each state of the other parents, the shares at or below each level of the effect are
    compared between every two values of the cause.
    """
    at_most = counts.reshape(len(counts), -1, counts.shape[-1]).cumsum(axis=-1)
    below, total = at_most[..., :-1], at_most[..., -1:]
    scores = [np.zeros(1)]
    for gap in range(1, len(counts)):
        low, high, n_low, n_high = below[:-gap], below[gap:], total[:-gap], total[gap:]
        both, n = low + high, n_low + n_high
        variance = n_low * n_high * (both * (n - both) / np.maximum(n, 1))
        scores.append((low * n_high - high * n_low)[variance > 0] / np.sqrt(variance[variance > 0]))
    z = np.concatenate(scores)
    # About the largest score that chance alone would give, and one standard deviation more.
    clear = math.sqrt(2 * math.log(len(z))) + 1
    return sign_of(z.max() > clear, z.min() < -clear)
