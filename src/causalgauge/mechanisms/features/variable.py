"""One column's features as a cause, and its values, codes or warps as a target."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from causalgauge.data.kinds import MOST_STEPS, Support, is_nominal
from causalgauge.data.table import Column
from causalgauge.mechanisms.quick.counts import as_counts
from causalgauge.mechanisms.quick.density import FEWEST_FOR_SHAPE
from causalgauge.numerics.arrays import Floats, Ints, on_rows
from causalgauge.numerics.basis import Basis, spline_basis, standardised
from causalgauge.numerics.transform import Transform, normaliser

# A category's rarer levels are pooled past this many as a cause, and past this many as a target.
MOST_CONTRASTS, _MOST_CLASSES = 128, 30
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

    def take(self, rows: Ints | slice) -> "Warps":
        """Return the functions on only these rows."""
        return Warps(on_rows(self.values, rows), on_rows(self.slopes, rows), self.raw)


@dataclass(frozen=True, eq=False)
class Variable:
    """Where one column's features stand in the design, and what it looks like as a target.

    `smooth` is orthonormal and ordered by `degrees`. `lines` holds the straight line in the tamed
    values, which has degree 1, and in the raw ones where they differ. A discrete column has `codes`
    below `levels`, and any other has `warps`. Where codes pool ordered values, `shares` holds the
    (2, rows) shares of the rows below each value and up to it, and `mass` is the code of a point
    mass. For a count, `counts` holds each row's value, and what turns the likelihood of its code or
    its density into that value's log chance. A measurement with point masses has `amounts` too: the
    warps of its other values, whose slopes are 0 at the masses.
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
    amounts: Warps | None = None

    @property
    def is_coded(self) -> bool:
        """Whether the codes tell all of the values apart."""
        return self.warps is None and self.shares is None

    def placed(self, start: int) -> "Variable":
        """Return the variable with its features standing from `start` on."""
        smooth = range(start, start + len(self.smooth))
        return replace(self, smooth=smooth, lines=tuple(start + line for line in self.lines))

    def take(self, rows: Ints) -> "Variable":
        """Return the variable on only these rows."""
        shares, counts = (
            None if a is None else a.take(rows, 1) for a in (self.shares, self.counts)
        )
        if self.warps is not None:
            return replace(self, warps=self.warps.take(rows), counts=counts)
        amounts = self.amounts and self.amounts.take(rows)
        return replace(self, codes=self.codes[rows], shares=shares, counts=counts, amounts=amounts)

    @cached_property
    def effects(self) -> list[tuple[int, int]]:
        """Each feature with its degree. A raw line counts as the gentlest of the curves."""
        raw = [(line, 2) for line in self.lines[1:]]
        pairs = zip(self.smooth, self.degrees, strict=True)
        return raw + [(feature, degree + len(raw) * (degree > 1)) for feature, degree in pairs]


def describe(column: Column, seed: int) -> tuple[Variable, Floats]:
    """Return a column's variable and its features. The `seed` spreads its ties."""
    rng = np.random.default_rng(seed)
    present = ~np.isnan(column.values)

    def spread(values: np.ndarray) -> np.ndarray:
        if present.all():
            return np.ascontiguousarray(values)
        full = np.zeros((*values.shape[:-1], len(present)), values.dtype)
        full[..., present] = values
        return full

    support = Support.of(column.values)
    codes, counts = np.searchsorted(support.levels, column.values[present]), support.counts
    if is_nominal(column) or len(counts) <= 2:
        block, codes = _contrasts(codes, counts)
        smooth = range(len(block))
        degrees, line = ((1,), (0,)) if len(block) == 1 else ((2,) * len(block), ())
        classes = min(len(counts), _MOST_CLASSES), spread(np.minimum(codes, _MOST_CLASSES - 1))
        return Variable(smooth, degrees, line, False, *classes), spread(block)

    raw = standardised(column.values[present])
    taming = normaliser(raw)
    tamed = taming(raw)
    basis = spline_basis(tamed, _spline_size(len(raw)), _EVENNESS)
    block = basis.expand(tamed).T
    smooth = range(len(block))
    if not taming.is_linear:
        block = np.vstack([block, raw])
    lines = (0, *range(smooth.stop, len(block)))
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
        if not support.is_discrete:
            variable = replace(variable, amounts=_amounts(column, support, seed))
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


def _amounts(column: Column, support: Support, seed: int) -> Warps | None:
    """Return the warps of the values that are no point mass, if those are a measurement."""
    if not support.masses.any():
        return None
    others = np.where(np.isin(column.values, support.levels[support.masses]), np.nan, column.values)
    if np.count_nonzero(~np.isnan(others)) < FEWEST_FOR_SHAPE:
        return None
    return describe(replace(column, values=others), seed)[0].warps


def _spline_size(rows: int) -> int:
    """Return 4 features for 30 rows, 12 for 1,000, and at most 16."""
    return int(np.clip(1.25 * rows ** (1 / 3), 3, 16))


def _contrasts(codes: Ints, counts: Ints) -> tuple[Floats, Ints]:
    """Return orthonormal contrasts of each level with all rarer ones, and codes by frequency."""
    first_seen = np.unique(codes, return_index=True)[1]
    order = np.lexsort((first_seen, -counts))
    codes = np.argsort(order)[codes]
    share = (counts[order] / np.cumsum(counts[order][::-1])[::-1])[:-1][:MOST_CONTRASTS, None]
    level = np.arange(len(counts) - 1)[:MOST_CONTRASTS, None]
    return standardised(((codes == level) - share * (codes >= level)).T).T, codes


def _steps(support: Support) -> Ints:
    """Return a step for each distinct value: its own, or shared where there are too many."""
    counts, heavy = support.counts, support.masses
    if len(counts) <= MOST_STEPS:
        return np.arange(len(counts))
    # A point mass is a step of its own, which leaves the other steps to the rest.
    light = counts * ~heavy
    middle = (np.cumsum(light) - light / 2) / light.sum()
    # Equal shares would pool a tail's many values, though its shape says most about the noise.
    borders = np.diff(np.floor(np.arccos(1 - 2 * middle) / np.pi * MOST_STEPS)) > 0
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
