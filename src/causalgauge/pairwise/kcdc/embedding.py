"""The variance of the norms of conditional embeddings, refined until its error is small."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Real
from typing import Literal, TypeAlias

import numpy as np

from causalgauge.data.errors import InputError, check_choice
from causalgauge.kernels.expansion import Expansion, expand, tabulated
from causalgauge.kernels.radial import RBF, Log, Radial
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.basis import standardised
from causalgauge.pairwise.variables import MOST_LEVELS, Variable, level_codes

Scaling: TypeAlias = Literal["standard", "minmax", "none"]
TOLERANCE = 1e-4
_LEVELS = 7
# A level cuts a smooth kernel's error some sixtyfold, so this share of the last change bounds it.
_ERROR_SHARE = 1 / 16
_BLOCK_ROWS = 1000
# Variances below this are rounding error in norms of about 1.
_NEGLIGIBLE = 1e-24


@dataclass(frozen=True)
class Setting:
    """One choice of kernels, lambda and scaling, used in both directions."""

    input_kernel: Radial = Log(0.2)  # noqa: RUF009
    response_kernel: Radial = RBF(1.0)  # noqa: RUF009
    regularization: float = 1e-5
    scaling: Scaling = "minmax"

    def __post_init__(self) -> None:
        check_choice("scaling", self.scaling, ("standard", "minmax", "none"))
        if not (isinstance(self.regularization, Real) and 0 < self.regularization < math.inf):
            raise InputError(f"regularization must be above 0, not {self.regularization!r}.")


@dataclass(frozen=True)
class Deviance:
    """S(x -> y) and S(y -> x); the smaller is taken to be causal.

    `error` estimates how far either is from the dense form, as a share of its own value. It is
    below `TOLERANCE` unless a note says that blocks of rows were averaged.
    """

    forward: float
    backward: float
    error: float = 0.0
    notes: tuple[str, ...] = ()

    @property
    def score(self) -> float:
        """log(backward / forward), which is positive for x -> y."""
        return math.log(self.backward + _NEGLIGIBLE) - math.log(self.forward + _NEGLIGIBLE)

    @property
    def confidence(self) -> float:
        """The paper's T = |forward - backward| / min(forward, backward)."""
        return math.expm1(abs(self.score))


Regression: TypeAlias = tuple[Variable, Variable]


def deviances(
    forward: Regression,
    backward: Regression,
    settings: Sequence[Setting],
    tolerance: float = TOLERANCE,
) -> list[Deviance]:
    """Return the deviances of two (input, response) regressions under each setting."""
    ahead, behind = (_one_way(pair, settings, tolerance) for pair in (forward, backward))
    return [
        Deviance(a.value, b.value, max(a.error, b.error), tuple(dict.fromkeys(a.notes + b.notes)))
        for a, b in zip(ahead, behind, strict=True)
    ]


def spread_of_norms(inputs: Expansion, responses: Expansion, smoother: Floats) -> float:
    """Return S, given the core of A = P smoother P'."""
    embedded = smoother @ inputs.cross(responses)
    squared = inputs.diagonal(embedded @ responses.core @ embedded.T)
    return float(np.sqrt(np.abs(squared)).var())


def ridge_smoother(inputs: Expansion, regularization: float) -> Floats:
    """Return M in (L + cI)^-1 L = P M P', for L = P C P' of any definiteness and c = n lambda."""
    ridge = inputs.weights.shape[0] * regularization * np.eye(len(inputs.core))
    try:
        return np.linalg.solve(inputs.core @ inputs.cross(inputs) + ridge, inputs.core)
    except np.linalg.LinAlgError:
        raise InputError(
            f"regularization={regularization} cancels a negative eigenvalue of the input kernel. "
            "Choose another value."
        ) from None


@dataclass(frozen=True)
class _Estimate:
    value: float
    error: float
    notes: tuple[str, ...] = ()


def _one_way(
    regression: Regression, settings: Sequence[Setting], tolerance: float
) -> list[_Estimate]:
    """Return S under each setting, averaged over blocks of rows where no form reaches it."""
    found: dict[Setting, _Estimate] = {}
    for scaling in dict.fromkeys(setting.scaling for setting in settings):
        cause, effect = (_Side.of(variable, scaling) for variable in regression)
        # Rows in the input's order keep the sparse products in the processor's cache.
        order = cause.points[:, 0].argsort()
        cause, effect = cause.take(order), effect.take(order)
        alike = [setting for setting in settings if setting.scaling == scaling]
        found |= _refined(cause, effect, alike, tolerance)
        if unreached := [setting for setting in alike if setting not in found]:
            found |= _over_blocks(cause, effect, unreached, tolerance)
    return [found[setting] for setting in settings]


@dataclass(frozen=True, eq=False)
class _Side:
    """Scaled (rows, d) points, or one column of positions in a Gram matrix."""

    points: Floats
    gram: Floats | None = None

    @classmethod
    def of(cls, variable: Variable, scaling: Scaling) -> "_Side":
        values = variable.columns[0].values
        if variable.gram is not None:
            return cls(values[:, None], variable.gram)
        if variable.scalar and not variable.numeric:
            return cls(level_codes(values)[:, None].astype(float), np.eye(MOST_LEVELS))
        return cls(scaled(variable.points(), scaling))

    def take(self, rows: Ints) -> "_Side":
        return replace(self, points=self.points[rows])

    def expanded(self, kernel: Radial, level: int | None) -> Expansion | None:
        if self.gram is None:
            return expand(self.points, kernel, level)
        return tabulated(self.points[:, 0].astype(np.intp), self.gram)


def _refined(
    cause: _Side, effect: _Side, settings: Sequence[Setting], tolerance: float
) -> dict[Setting, _Estimate]:
    """Return S for each setting under which finer and finer expansions settle."""
    settled: dict[Setting, _Estimate] = {}
    previous = dict.fromkeys(settings, math.inf)
    for level in range(_LEVELS):
        latest = _at_level(cause, effect, list(previous), level)
        for setting, (value, exact) in latest.items():
            smooth = setting.input_kernel.smooth and setting.response_kernel.smooth
            change = abs(value - previous[setting]) / (value + _NEGLIGIBLE)
            error = 0.0 if exact else change * (_ERROR_SHARE if smooth else 1)
            if error <= tolerance:
                settled[setting] = _Estimate(value, error)
        previous = {s: value for s, (value, _) in latest.items() if s not in settled}
    return settled


def _at_level(
    cause: _Side, effect: _Side, settings: Sequence[Setting], level: int
) -> dict[Setting, tuple[float, bool]]:
    """Return S and whether it is exact, where this level reaches it; the last level is dense.

    Neighbouring settings share their expansions and solves.
    """
    depth = level if level < _LEVELS - 1 else None
    as_input = lru_cache(1)(lambda kernel: cause.expanded(kernel, depth))
    as_response = lru_cache(3)(lambda kernel: effect.expanded(kernel, depth))
    smoother = lru_cache(1)(ridge_smoother)
    found = {}
    for setting in settings:
        inputs = as_input(setting.input_kernel)
        if inputs and (responses := as_response(setting.response_kernel)):
            value = spread_of_norms(inputs, responses, smoother(inputs, setting.regularization))
            found[setting] = value, inputs.exact and responses.exact
    return found


def _over_blocks(
    cause: _Side, effect: _Side, settings: Sequence[Setting], tolerance: float
) -> dict[Setting, _Estimate]:
    """Return the mean S of random blocks of rows, with an error that allows for their size.

    S includes sampling noise, which is greater in a block than in all rows. Halving the blocks
    shows by how much: the change covers all noise that falls as 1 / rows or faster.
    """
    order = np.lexsort([*cause.points.T, *effect.points.T])
    shuffled = order[np.random.default_rng(0).permutation(len(order))]
    count = math.ceil(len(order) / _BLOCK_ROWS)

    def means(blocks: int) -> Floats:
        each = [
            _refined(cause.take(rows), effect.take(rows), settings, tolerance)
            for rows in np.array_split(shuffled, blocks)
        ]
        return np.mean([[block[setting].value for setting in settings] for block in each], axis=0)

    note = (
        "The kernels have no compact form on these data, so the deviances are averages over "
        f"{count:,} blocks of about {len(order) // count:,} rows."
    )
    return {
        setting: _Estimate(float(whole), float(abs(half - whole) / (whole + _NEGLIGIBLE)), (note,))
        for setting, whole, half in zip(settings, means(count), means(2 * count), strict=True)
    }


def scaled(points: Floats, scaling: Scaling) -> Floats:
    """Return each column with unit variance, or from 0 to 1, or as it is."""
    if scaling == "minmax":
        spans = np.ptp(points, axis=0)
        return (points - points.min(axis=0)) / np.where(spans > 0, spans, 1.0)
    return standardised(points) if scaling == "standard" else points
