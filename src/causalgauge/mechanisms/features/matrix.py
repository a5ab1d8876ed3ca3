"""Features of a list of columns, computed once and shared by every test and score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from causalgauge.data.kinds import MOST_STEPS, Support, is_nominal
from causalgauge.data.rows import Independent, Rows
from causalgauge.data.table import Column
from causalgauge.mechanisms.features.columns import ColumnFeatures
from causalgauge.mechanisms.quick.counts import as_counts
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.basis import Basis, spline_basis, standardised
from causalgauge.numerics.transform import Transform, normaliser

# A category's rarer levels are pooled past this many as a cause, and past this many as a target.
_MOST_CONTRASTS, _MOST_CLASSES = 128, 30
_WARP_SIZE = 5
# Knots lie this far from quantiles towards equal spacing, so that curves can bend in the tails.
_EVENNESS = 0.3
# Targets are blurred by this share of their spread, so that an exact formula has a finite
# likelihood.
_BLUR = 1e-6


@dataclass(frozen=True, eq=False)
class Warps:
    """Smooth functions of a target, shape (functions, rows), with their slopes.

    The first is the tamed target, and the one at `raw` is the target itself.
    """

    values: Floats
    slopes: Floats
    raw: int


@dataclass(frozen=True, eq=False)
class Variable:
    """Where one column's features stand in the design, and what it looks like as a target.

    `smooth` is orthonormal and ordered by `degrees`. `lines` holds the straight line in the tamed
    values, which has degree 1, and in the raw ones where they differ. A discrete column has `codes`
    below `levels`, and any other has `warps`. Where codes pool ordered values, `shares` holds the
    (2, rows) shares of the rows below each value and up to it, and `mass` is the code of a point
    mass. For a count, `counts` holds each row's value, and what turns the likelihood of its code or
    its density into that value's log chance.
    """

    smooth: range
    degrees: tuple[int, ...]
    lines: tuple[int, ...]
    ordered: bool
    levels: int = 0
    codes: Ints = field(default_factory=lambda: np.zeros(0, np.intp))
    warps: Warps | None = None
    shares: Floats | None = None
    mass: int | None = None
    counts: Floats | None = None

    @property
    def is_coded(self) -> bool:
        """Whether the codes tell all of the values apart."""
        return self.warps is None and self.shares is None

    def take(self, rows: Ints) -> "Variable":
        """Return the variable on only these rows."""
        shares, counts = (
            None if a is None else a.take(rows, 1) for a in (self.shares, self.counts)
        )
        if (warps := self.warps) is None:
            return replace(self, codes=self.codes[rows], shares=shares, counts=counts)
        warps = Warps(warps.values.take(rows, 1), warps.slopes.take(rows, 1), warps.raw)
        return replace(self, warps=warps, counts=counts)

    @cached_property
    def effects(self) -> list[tuple[int, int]]:
        """Each feature with its degree. A raw line counts as the gentlest of the curves."""
        raw = [(line, 2) for line in self.lines[1:]]
        pairs = zip(self.smooth, self.degrees, strict=True)
        return raw + [(feature, degree + len(raw) * (degree > 1)) for feature, degree in pairs]


class FeatureMatrix:
    """Columns, named by position, and their features: shape (features, rows), zero where missing.

    Feature 0 is the constant 1. Nothing is computed before it is needed.
    """

    def __init__(self, columns: Sequence[Column], rows: Rows | None = None) -> None:
        self.columns, self.size = tuple(columns), len(columns[0].values)
        self.rows = Independent(self.size) if rows is None else rows
        self.present = np.array([~np.isnan(column.values) for column in columns])
        self._gappy = frozenset(np.flatnonzero(~self.present.all(axis=1)).tolist())
        # Whether discrete columns may be cross-tabulated as they stand.
        self.is_tabular = True
        self._expansions: dict[int, ColumnFeatures] = {}

    def __len__(self) -> int:
        return len(self.columns)

    def expansions(self, column: int) -> ColumnFeatures:
        """Return the functions that make a column's features."""
        if column not in self._expansions:
            self._expansions[column] = ColumnFeatures.of(self.columns[column])
        return self._expansions[column]

    @cached_property
    def variables(self) -> list[Variable]:
        """Where each column's features stand, and what it looks like as a target."""
        return self._built[0]

    @cached_property
    def features(self) -> Floats:
        """All features of all columns."""
        return self._built[1]

    @cached_property
    def _built(self) -> tuple[list[Variable], Floats]:
        return self._appended([], np.ones((1, self.size)))

    def extended(self, columns: Sequence[Column]) -> Self:
        """Return the design with further columns, sharing the features that it has."""
        wider = self._like([*self.columns, *columns], self.rows)
        wider._built = wider._appended(*self._built)
        return wider

    def sampled(self, most: int) -> Self:
        """Return the design on a sample of its rows, with the features that it has."""
        rows = self.rows.sample(most)
        fewer = self._like([column.take(rows) for column in self.columns], self.rows.take(rows))
        fewer._built = [v.take(rows) for v in self.variables], self.features.take(rows, axis=1)
        return fewer

    def _like(self, columns: Sequence[Column], rows: Rows) -> Self:
        twin = object.__new__(type(self))
        FeatureMatrix.__init__(twin, columns, rows)
        twin.is_tabular = self.is_tabular
        return twin

    def _appended(self, known: list[Variable], features: Floats) -> tuple[list[Variable], Floats]:
        variables, blocks, start = list(known), [features], len(features)
        for position in range(len(known), len(self)):
            rng = np.random.default_rng(position)
            variable, block = _describe(self.columns[position], start, rng)
            variables.append(variable)
            blocks.append(block)
            start += len(block)
        return variables, np.concatenate(blocks)

    def gaps(self, columns: Iterable[int]) -> frozenset[int]:
        """Return those of the columns that have missing cells."""
        return self._gappy.intersection(columns) if self._gappy else self._gappy

    def complete(self, columns: Iterable[int]) -> Ints | slice:
        """Return the rows that have a value in every one of the columns."""
        gaps = self.gaps(columns)
        return np.flatnonzero(self.present[list(gaps)].all(axis=0)) if gaps else slice(None)

    def count(self, rows: Ints | slice) -> int:
        """Return how many rows `complete` chose."""
        return self.size if isinstance(rows, slice) else len(rows)

    def cells(self, columns: Iterable[int], rows: Ints | slice) -> Ints:
        """Return a number for each row's combination of levels of these discrete columns."""
        cells = np.zeros(self.count(rows), np.intp)
        for variable in (self.variables[column] for column in columns):
            cells = renumbered(cells * variable.levels + variable.codes[rows])
        return cells

    def take(self, features: Ints, rows: Ints | slice) -> Floats:
        """Return these features on these rows."""
        chosen = self.features.take(features, axis=0)
        return chosen if isinstance(rows, slice) else chosen.take(rows, axis=1)

    def gram(self, features: Ints, rows: Ints | slice) -> Floats:
        """Return the features' sums of products; on all rows that costs nothing per row."""
        if isinstance(rows, slice):
            return self.whole_gram[features[:, None], features]
        chosen = self.take(features, rows)
        return chosen @ chosen.T

    @cached_property
    def whole_gram(self) -> Floats:
        """The sums of products of all features over all rows."""
        return self.features @ self.features.T


def renumbered(codes: Ints) -> Ints:
    """Return the codes without gaps in their numbering, in the same order."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


def _describe(column: Column, start: int, rng: np.random.Generator) -> tuple[Variable, Floats]:
    """Return a column's variable and its features, which will stand from `start` on."""
    present = ~np.isnan(column.values)

    def spread(values: np.ndarray) -> np.ndarray:
        full = np.zeros((*values.shape[:-1], len(present)), values.dtype)
        full[..., present] = values
        return full

    support = Support.of(column.values)
    codes, counts = np.searchsorted(support.levels, column.values[present]), support.counts
    if is_nominal(column) or len(counts) <= 2:
        block, codes = _contrasts(codes, counts)
        smooth = range(start, start + len(block))
        degrees, line = ((1,), (start,)) if len(block) == 1 else ((2,) * len(block), ())
        classes = min(len(counts), _MOST_CLASSES), spread(np.minimum(codes, _MOST_CLASSES - 1))
        return Variable(smooth, degrees, line, False, *classes), spread(block)

    raw = standardised(column.values[present])
    taming = normaliser(raw)
    tamed = taming(raw)
    basis = spline_basis(tamed, _spline_size(len(raw)), _EVENNESS)
    block = basis.expand(tamed).T
    smooth = range(start, start + len(block))
    if not taming.is_linear:
        block = np.vstack([block, raw])
    lines = (start, *range(smooth.stop, start + len(block)))
    shape = smooth, tuple(range(1, len(smooth) + 1)), lines, True
    variable = Variable(*shape)
    if support.is_stepped:
        steps = _steps(support)
        variable = replace(variable, levels=int(steps[-1]) + 1, codes=spread(steps[codes]))
        if support.has_hurdle:
            variable = replace(variable, mass=int(steps[counts.argmax()]))
        if variable.levels < len(counts):
            below = np.append(0, counts.cumsum()) / len(codes)
            variable = replace(variable, shares=spread(below[[codes, codes + 1]]))
        # The shares within steps pay Schwarz's penalty, as a count's own law does.
        cost = (len(counts) - variable.levels) * np.log(np.e * counts.mean()) / 2
        within = np.log(counts / np.bincount(steps, counts)[steps]) - cost / len(codes)
    else:
        values, slopes = _warps(_blurred(raw, codes, counts, taming, rng), taming, basis)
        warps = Warps(spread(values), spread(slopes), 0 if taming.is_linear else len(values) - 1)
        variable = replace(variable, warps=warps)
        step = np.diff(support.levels).min() / column.values[present].std()
        within = np.full(len(counts), np.log(step))
    if (whole := as_counts(support)) is not None:
        variable = replace(variable, counts=spread(np.array([whole, within])[:, codes]))
    return variable, spread(block)


def _spline_size(rows: int) -> int:
    """Return 4 features for 30 rows, 12 for 1,000, and at most 16."""
    return int(np.clip(1.25 * rows ** (1 / 3), 3, 16))


def _contrasts(codes: Ints, counts: Ints) -> tuple[Floats, Ints]:
    """Return orthonormal contrasts of each level with all rarer ones, and codes by frequency."""
    first_seen = np.unique(codes, return_index=True)[1]
    order = np.lexsort((first_seen, -counts))
    codes = np.argsort(order)[codes]
    share = (counts[order] / np.cumsum(counts[order][::-1])[::-1])[:-1][:_MOST_CONTRASTS, None]
    level = np.arange(len(counts) - 1)[:_MOST_CONTRASTS, None]
    return standardised(((codes == level) - share * (codes >= level)).T).T, codes


def _steps(support: Support) -> Ints:
    """Return a step for each distinct value: its own, or shared where there are too many."""
    counts, heavy = support.counts, support.masses
    if len(counts) <= MOST_STEPS:
        return np.arange(len(counts))
    # A point mass is a step of its own, which leaves the other steps to the rest.
    light = counts * ~heavy
    middle = (np.cumsum(light) - light / 2) / light.sum()
    borders = np.diff(np.floor(middle * MOST_STEPS)) > 0
    return np.concatenate([[0], np.cumsum(borders | heavy[1:] | heavy[:-1])])


def _blurred(
    raw: Floats, codes: Ints, counts: Ints, taming: Transform, rng: np.random.Generator
) -> Floats:
    """Return the values with ties spread over their rounding interval, and a slight blur."""
    distinct = np.empty(len(counts))
    distinct[codes] = raw
    gaps = np.diff(distinct)
    cell = np.minimum(np.append(gaps, np.inf), np.insert(gaps, 0, np.inf)) * (counts > 1)
    blur = _BLUR * taming(raw).std() / taming.derivative(raw)
    return raw + cell[codes] * (rng.random(len(raw)) - 0.5) + blur * rng.normal(size=len(raw))


def _warps(raw: Floats, taming: Transform, basis: Basis) -> tuple[Floats, Floats]:
    """Return curves in the tamed values, then the raw ones if they differ, and their slopes."""
    tamed, gentle = taming(raw), replace(basis, table=basis.table[:, :_WARP_SIZE])
    values, slopes = gentle.expand(tamed).T, gentle.slopes(tamed).T * taming.derivative(raw)
    if not taming.is_linear:
        return np.vstack([values, raw]), np.vstack([slopes, np.ones_like(raw)])
    # A logit over the range undoes a squeeze against two bounds, which no gentle curve can.
    low, near_low, near_high, high = np.sort(tamed)[[0, 1, -2, -1]]
    above, below = tamed - low + (near_low - low), high - tamed + (high - near_high)
    logit, slope = np.log(above / below), (1 / above + 1 / below) * taming.derivative(raw)
    return np.vstack([values, logit - logit.mean()]), np.vstack([slopes, slope])
