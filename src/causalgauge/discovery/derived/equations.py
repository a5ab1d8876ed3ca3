"""Formulas that are linear on some scale: totals, products, powers, logarithms and shares."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalgauge.discovery.derived.quantity import (
    LEAST_ROWS,
    STORAGE,
    Quantity,
    roundest,
    typos_allowed,
)
from causalgauge.discovery.derived.screening import near_fits
from causalgauge.numerics.arrays import Bools, Floats

_CLEAR = 5  # How many times the rounding an input must matter, unless the formula is plain.
_COLLINEAR = 0.01  # Inputs with less variance of their own are points on one smooth curve.


@dataclass(frozen=True, eq=False)
class Scale:
    """A transform, its inverse, and whether a column from `low` to `high` may be put on it.

    A share or a change is a whole formula, whose `pattern` takes the two inputs' names.
    """

    forward: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]
    suits: Callable[[float, float], bool] = lambda low, high: True
    pattern: str = ""


def _share(whole: int, pattern: str) -> Scale:
    return Scale(
        lambda share: np.log(share / (whole - share)),
        lambda odds: whole / (1 + np.exp(-odds)),
        lambda low, high: low >= 0 and whole / 100 < high <= whole,
        pattern,
    )


def _change(whole: int, pattern: str) -> Scale:
    return Scale(
        lambda change: np.log1p(change / whole),
        lambda growth: whole * np.expm1(growth),
        lambda low, high: -whole <= low < 0,
        pattern,
    )


PLAIN = Scale(np.positive, np.positive)
LOG = Scale(lambda values: np.log(np.abs(values)), np.exp)
LOG1P = Scale(np.log1p, np.expm1, lambda low, high: 0 <= low < 100)
_RATIOS = (
    _share(1, "{0} / ({0} + {1})"),
    _share(100, "100 * {0} / ({0} + {1})"),
    _change(1, "({0} - {1}) / {1}"),
    _change(100, "100 * ({0} - {1}) / {1}"),
)
# The scale of the inputs, and those that a result may have beside it.
_ONE_INPUT = ((LOG, (LOG, PLAIN)), (LOG1P, (PLAIN,)), (PLAIN, (PLAIN,)))
_MANY_INPUTS = ((PLAIN, (PLAIN,)), (LOG, (LOG, PLAIN, *_RATIOS)))


@dataclass(frozen=True, eq=False)
class Solution:
    """An equation solved for one member: its scale(value) = constant + slopes @ the others'.

    It is `strict` if it gives the member from the others as they are written, and not only from
    what they may have been before rounding.
    """

    member: int
    slopes: Floats
    constant: float
    strict: bool


@dataclass(frozen=True, eq=False)
class Equation:
    """The claim that the weighted sum of the members, each on its scale, is constant.

    The weights are `simple` if they are in the proportions of small whole numbers. Arrays are
    (members, rows), on the rows that have every member.
    """

    members: tuple[Quantity, ...]
    scales: tuple[Scale, ...]
    weights: Floats
    simple: bool = False

    @cached_property
    def _rows(self) -> Bools:
        return ~np.isnan(sum(member.values for member in self.members))

    @cached_property
    def values(self) -> Floats:
        """The members' values."""
        return np.array([member.values[self._rows] for member in self.members])

    @cached_property
    def rounding(self) -> Floats:
        """The most by which each value was rounded."""
        return np.array([member.rounding[self._rows] for member in self.members])

    @cached_property
    def terms(self) -> Floats:
        """The values on their scales, which may be infinite."""
        return self._scaled(self.values)

    @cached_property
    def blur(self) -> Floats:
        """How far rounding and storage may have moved each term."""
        errors = np.copysign(self.rounding + STORAGE * np.abs(self.values), self.values)
        moved = np.abs(self._scaled(self.values + errors) - self.terms)
        return np.where(np.isfinite(moved), moved, 0)

    @cached_property
    def typical(self) -> Bools:
        """Which rows have finite terms and are not far off the equation."""
        sums = self.weights @ self.terms
        finite = np.isfinite(sums)
        if not finite.any():
            return finite
        off = np.abs(sums - _quantile(sums[finite], 0.5))
        return finite & (off <= 4 * _quantile(off[finite], 0.9) + 1e-12 * np.abs(self.terms[0]))

    @cached_property
    def precision(self) -> Floats:
        """The weight of each typical row in a fit: the inverse of its variance from rounding."""
        variance = (self.weights**2 @ self.blur**2)[self.typical]
        return 1 / (variance + variance.mean() / 100 + 1e-150)

    @cached_property
    def blurred(self) -> bool:
        """Whether the errors are those of rounding every member, or all but whole numbers."""
        sums = (self.weights @ self.terms)[self.typical]
        squares = 3 * (sums - np.average(sums, weights=self.precision)) ** 2
        if self.scales[-1] is PLAIN and not self.rounding.any(axis=1).all():
            return False
        variances = (self.weights[:, None] * self.blur[:, self.typical]) ** 2
        fractional = (self.values % 1).any(axis=1)
        return any(
            _fills_rounding(shares := squares / variances[rounded].sum(axis=0))
            and shares.mean() < 1.2 + 4 / len(shares) ** 0.5
            for rounded in (slice(None), fractional)
        )

    def _scaled(self, values: Floats) -> Floats:
        return np.array([s.forward(row) for s, row in zip(self.scales, values, strict=True)])


def find_equations(
    quantities: Sequence[Quantity], *, single: bool
) -> Iterator[tuple[Equation, list[Solution]]]:
    """Yield the equations of two members if `single`, else of more, with their solutions."""
    varied = [q for q in quantities if q.numeric and len(q.distinct) > (4 if single else 1)]
    for scale, result_scales in _ONE_INPUT if single else _MANY_INPUTS:
        terms = [
            (owner, own)
            for own in dict.fromkeys((scale, *result_scales))
            for owner, q in enumerate(varied)
            if own.suits(*q.extent) and (scale is PLAIN or len(q.distinct) > 2)
        ]
        inputs = np.array([own is scale for _, own in terms])
        if len(terms) < 2 or not inputs.any():
            continue
        features = np.array([own.forward(varied[owner].values) for owner, own in terms])
        owners = np.array([owner for owner, _ in terms])
        targets = np.array([own in result_scales for _, own in terms])
        seen = set()
        for target, chosen, slopes in near_fits(features, owners, inputs, targets, single=single):
            if (key := frozenset((target, *chosen))) in seen:
                continue
            seen.add(key)
            members = tuple(varied[owners[place]] for place in (target, *chosen))
            scales = (terms[target][1], *[scale] * len(chosen))
            for equation in _versions(Equation(members, scales, np.append(-1.0, slopes))):
                if solutions := _solutions(equation):
                    yield equation, solutions
                    break


def _versions(rough: Equation) -> Iterator[Equation]:
    """Yield the equation with simple weights, if it is near to having any, and then as it fits."""
    size, scale = len(rough.members), rough.scales[0]
    if scale.pattern:
        if size == 3 and np.allclose(np.sort(rough.weights), [-1, -1, 1], atol=0.1):
            yield replace(rough, weights=np.round(rough.weights), simple=True)
        return
    mixed = scale is not rough.scales[1]
    for unit in (1, 1 / np.log(10), 1 / np.log(2)) if mixed else (1,):
        units = np.append(1, np.full(size - 1, unit))
        ratios = rough.weights / units / np.abs(rough.weights / units).min()
        for whole in (ratios, 2 * ratios):
            small = np.abs(whole).max() < max(size, 4.5)  # A mean has the weight size - 1.
            if small and np.allclose(whole, np.round(whole), rtol=0.06):
                yield replace(rough, weights=np.round(whole) * units, simple=True)
                break
    if np.count_nonzero(rough.typical) >= LEAST_ROWS * size and not (mixed and size > 2):
        terms = rough.terms[:, rough.typical]
        centred = terms - np.average(terms, axis=1, weights=rough.precision)[:, None]
        weighted = centred * np.sqrt(rough.precision)
        slopes = np.linalg.lstsq(weighted[1:].T, weighted[0])[0]
        if np.all(slopes != 0):
            yield replace(rough, weights=np.append(-1.0, slopes))


def _solutions(equation: Equation) -> list[Solution]:
    """Return a solution for each member that the others give to within rounding."""
    if np.count_nonzero(equation.typical) < LEAST_ROWS:
        return []
    sums = (equation.weights @ equation.terms)[equation.typical]
    centre = np.average(sums, weights=equation.precision)
    # Rounding is uniform, so its variance is a third of its bound squared.
    misfit = np.mean((sums - centre) ** 2 * equation.precision) * 3
    if not misfit < 1.2 + 4 / len(sums) ** 0.5:
        return []
    magnitude = np.abs(equation.weights) @ np.abs(equation.terms[:, equation.typical]).mean(axis=1)
    shares = equation.precision / equation.precision.sum()
    error = 5 * np.linalg.norm(shares * (sums - centre)) + STORAGE * magnitude / 10
    scale, size = equation.scales[0], len(equation.members)
    reversible = not scale.pattern and (size == 2 or scale is equation.scales[1])
    solved = [_solve(equation, m, centre, error) for m in range(size if reversible else 1)]
    return [solution for solution in solved if solution]


def _solve(equation: Equation, member: int, centre: float, error: float) -> Solution | None:
    """Return the solution for one member, given the weighted sum's value and its uncertainty."""
    others = np.arange(len(equation.members)) != member
    scale, weight = equation.scales[member], equation.weights[member]
    slopes = -equation.weights[others] / weight
    low, high = sorted(((centre - error) / weight, (centre + error) / weight))
    constant = np.log(roundest(*np.exp([low, high]))) if scale is LOG else roundest(low, high)
    if scale.pattern and constant:
        return None
    linear = constant + slopes @ equation.terms[others]
    size = scale.back(linear)
    value, signs = equation.values[member], np.ones_like(size)
    if all(own is LOG for own in equation.scales):
        signs = np.prod(np.sign(equation.values[others]) ** slopes[:, None], axis=0)
        signs[(equation.values[others] == 0).any(axis=0)] = 1
    elif np.any((equation.values < 0).mean(axis=1)[[s is LOG for s in equation.scales]] > 0.01):
        return None
    defined = np.isfinite(size)  # Whatever stands for a division by zero is no fault.
    off = np.abs(value - signs * size)

    def reach(blur: Floats) -> Floats:
        return np.nan_to_num(np.abs(scale.back(linear + blur) - size))

    stored = STORAGE * (np.abs(slopes) @ np.abs(equation.terms[others]) + (scale is not PLAIN))
    exact = STORAGE * np.abs(value) + reach(stored + error / abs(weight))
    own, inherited = equation.rounding[member], reach(np.abs(slopes) @ equation.blur[others])
    for strict, rounding in ((True, own), (False, own + inherited)):
        fits = off <= exact + rounding
        typos = int(np.count_nonzero(defined & ~fits))
        if typos <= typos_allowed(int(np.count_nonzero(defined))):
            inexact = fits & (off > exact)
            if strict and not _fills_rounding(3 * (off[inexact] / own[inexact]) ** 2):
                continue
            if not strict and not equation.blurred:
                return None
            solution = Solution(member, slopes, float(constant), strict)
            return solution if _is_telling(equation, solution, typos) else None
    return None


def _fills_rounding(squares: Floats) -> bool:
    """Return whether squared errors, in variances of rounding, are as large as it makes them.

    Slight noise around a column of whole numbers also stays within their rounding, but is smaller.
    """
    return len(squares) < LEAST_ROWS or squares.mean() > 0.8 - 2 / len(squares) ** 0.5


def _is_telling(equation: Equation, solution: Solution, typos: int) -> bool:
    """Return whether the fit is more than coarse rounding or columns that are nearly alike."""
    member, rows = solution.member, equation.typical
    others = np.arange(len(equation.members)) != member
    distinct = len(equation.members[member].distinct)
    plain = equation.simple and solution.strict
    if (typos and distinct == 2) or not (solution.strict or equation.simple):
        return False
    straight = equation.scales == (PLAIN, PLAIN) or solution.slopes.tolist() == [1]
    copy = straight and equation.scales[0] is equation.scales[1]
    if copy and (distinct < 2 * LEAST_ROWS or not solution.strict):
        return False  # Two readings of one thing may well agree this closely.
    parts = solution.slopes[:, None] * equation.terms[others][:, rows]
    centred = parts - parts.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.mean(centred**2, axis=1, keepdims=True))
    if not spread.all():
        return False
    standard = centred / spread
    inverse = np.linalg.inv(standard @ standard.T / rows.sum() + 1e-12 * np.eye(len(parts)))
    own_share = 1 / np.diag(inverse)[:, None]
    if not plain and own_share.min() < _COLLINEAR:
        return False
    # An input bears on a row if it is away from both its usual value and what the rest predict.
    own = np.abs(inverse @ standard) * own_share * spread
    bearing = np.minimum(own, np.abs(parts - np.median(parts, axis=1, keepdims=True)))
    blur = equation.blur[member]
    if not solution.strict:
        blur = blur + np.abs(solution.slopes) @ equation.blur[others]
    counts = np.count_nonzero(bearing > blur[rows] * (1 if plain else _CLEAR), axis=1)
    return bool(counts.min() >= max(LEAST_ROWS, 5 * typos, 0 if plain else rows.sum() / 10))


def _quantile(values: Floats, share: float) -> float:
    place = int(share * (len(values) - 1))
    return float(np.partition(values, place)[place])
