"""The ways of writing a vector autoregression by hand, checked and turned into matrices."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from causalgauge.data.errors import InputError, match_name, quoted
from causalgauge.numerics.arrays import Floats

# The stationary covariance is solved for in the space of all series at all lags, at cubic cost.
MOST_STATES = 2_000

_FORMS = (
    "a dict such as {('x', 'y', 1): 0.5} by cause, effect and lag, "
    "or one square matrix per lag with a row for each effect"
)


def read_coefficients(
    coefficients: Any, noise: Any, names: Sequence[str] | None
) -> tuple[tuple[str, ...], Floats, Floats]:
    """Return the names, the weights as [lag from 0, effect, cause], and the noise covariance."""
    if isinstance(coefficients, Mapping):
        arrows = _by_arrow(coefficients)
        linked = dict.fromkeys(name for cause, effect, _ in arrows for name in (cause, effect))
        listed = tuple(map(str, noise)) if isinstance(noise, Mapping) else ()
        series = _names(names, listed if set(listed) >= set(linked) else tuple(linked))
        weights = _empty(max((lag for *_, lag in arrows), default=1), len(series))
        for (cause, effect, lag), weight in arrows.items():
            ends = (series.index(match_name(name, series, "series")) for name in (effect, cause))
            weights[lag, *ends] = weight
    else:
        matrices = _matrices(coefficients)
        size = matrices.shape[1]
        series = _names(names, tuple(f"x{i + 1}" for i in range(size)))
        if len(series) != size:
            raise InputError(f"The matrices are for {size} series, but {len(series)} are named.")
        weights = _empty(len(matrices), size)
        weights[1:] = matrices
    return series, weights, _covariance(noise, series)


def _numbers(values: Any, what: str) -> Floats:
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{what} must hold numbers, in rows of equal length.") from None
    if not np.isfinite(array).all():
        raise InputError(f"{what} must hold finite numbers.")
    return array


def _by_arrow(coefficients: Mapping[Any, Any]) -> dict[tuple[str, str, int], float]:
    """Return the weights by (cause, effect, lag); a key without a lag holds lags 1, 2, ..."""
    arrows = {}
    for key, value in coefficients.items():
        if not isinstance(key, tuple) or len(key) not in (2, 3):
            raise InputError(f"coefficients must be {_FORMS}; it has the key {key!r}.")
        cause, effect = map(str, key[:2])
        weights = np.atleast_1d(_numbers(value, f"The coefficient of {cause} -> {effect}"))
        lags = key[2:] or range(1, len(weights) + 1)
        if weights.shape != (len(lags),):
            raise InputError(f"The coefficient of {key!r} must be one number for each lag.")
        for lag, weight in zip(lags, weights, strict=True):
            if not isinstance(lag, Integral) or int(lag) < 0:
                raise InputError(f"The lag in {key!r} must be a whole number of steps back.")
            arrows[cause, effect, int(lag)] = float(weight)
    return arrows


def _matrices(coefficients: Any) -> Floats:
    matrices = _numbers(coefficients, "coefficients")
    if matrices.ndim == 2:
        matrices = matrices[None]
    if matrices.ndim != 3 or matrices.shape[1] != matrices.shape[2] or not matrices.size:
        raise InputError(f"coefficients must be {_FORMS}, not of shape {matrices.shape}.")
    return matrices


def _names(given: Sequence[str] | None, otherwise: tuple[str, ...]) -> tuple[str, ...]:
    series = otherwise if given is None else tuple(map(str, given))
    if not series or len(set(series)) < len(series):
        raise InputError(f"The model needs series with different names, not [{quoted(series)}].")
    return series


def _empty(lags: int, size: int) -> Floats:
    if lags * size > MOST_STATES:
        raise InputError(
            f"{size:,} series with {lags:,} lags are too many: their product may be at most "
            f"{MOST_STATES:,}."
        )
    return np.zeros((max(lags, 1) + 1, size, size))


def _covariance(noise: Any, series: tuple[str, ...]) -> Floats:
    size = len(series)
    if isinstance(noise, Mapping):
        given = {match_name(name, series, "series"): value for name, value in noise.items()}
        noise = [given.get(name, 1.0) for name in series]
    covariance = _numbers(noise, "noise")
    if covariance.shape in ((), (size,)):
        covariance = np.eye(size) * covariance
    if covariance.shape != (size, size):
        raise InputError(
            f"noise must be one variance, one for each of the {size} series, or their covariance."
        )
    if flat := [name for name, v in zip(series, covariance.diagonal(), strict=True) if v <= 0]:
        raise InputError(f"The noise variance of {quoted(flat)} must be above 0.")
    spread = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(spread, spread)
    if not np.allclose(correlation, correlation.T) or np.linalg.eigvalsh(correlation)[0] <= 0:
        raise InputError("The covariance of the noise must be symmetric and positive definite.")
    return covariance
