"""Stationary linear-Gaussian series, with exact strengths and exact transfer entropy."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import block_diag, solve_discrete_are, solve_discrete_lyapunov

from causalgauge.data.errors import InputError, match_name
from causalgauge.data.graph import Parent, causal_order
from causalgauge.models.causal_model import CausalModel
from causalgauge.models.equations import Equation, Linear
from causalgauge.models.exact.var_coefficients import read_coefficients
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.parallel.workers import Workers
from causalgauge.queries.cuts import Cuts
from causalgauge.queries.exact.gaussian import cut_bits
from causalgauge.results.arrow import Arrow, Strength
from causalgauge.results.arrow_results import Strengths

# Rounding moves a root on the unit circle by about this much.
_ROOT_TOLERANCE = 1e-12


class VectorAutoregression(CausalModel, Cuts):
    """Each series is a weighted sum of earlier values of the series, plus Gaussian noise.

    >>> VectorAutoregression({("x", "x", 1): 0.6, ("x", "y", 2): 0.5}, noise={"y": 0.5})
    >>> VectorAutoregression({("x", "x"): [0.6], ("x", "y"): [0, 0.5]}, noise={"y": 0.5})
    >>> VectorAutoregression([[[0.6, 0], [0, 0]], [[0, 0], [0.5, 0]]], [1, 0.5], names=["x", "y"])

    `coefficients` is a dict by (cause, effect, lag), where lag 0 is an arrow within one step; a
    dict by (cause, effect) of the weights at lags 1, 2, ...; or the matrices A_1, A_2, ... of
    z_t = sum A_k z_(t-k) + noise. `noise` holds variances, by series or one for all, or is a
    covariance matrix. A series that it leaves out has variance 1.
    """

    def __init__(
        self, coefficients: Any, noise: Any = 1.0, *, names: Sequence[str] | None = None
    ) -> None:
        self.names, self.weights, self.noise = read_coefficients(coefficients, noise, names)
        self.lags = len(self.weights) - 1
        linked = self.weights.any(axis=0) & ~np.eye(len(self.names), dtype=bool)
        self.model = self
        super().__init__(self._causes(linked), self._equations())
        causal_order(self._causes(self.weights[0] != 0))
        if np.triu(self.noise, 1).any():
            if self.weights[0].any():
                raise InputError("Give correlated noise or arrows at lag 0, but not both.")
            self.notes = ("The noise of different series is correlated; no arrow stands for that.",)
        # With the arrows within a step solved for, z_t depends on its past alone.
        solved = np.linalg.inv(np.eye(len(self.names)) - self.weights[0])
        self._steps = solved @ self.weights[1:]
        self._shocks = solved @ self.noise @ solved.T
        root = np.abs(np.linalg.eigvals(_companion(self._steps))).max()
        if root > 1 - _ROOT_TOLERANCE:
            raise InputError(
                f"The model is not stationary: its largest root has modulus {root:.6g}, which must "
                "be under 1. Shrink the coefficients, or model the series' changes instead."
            )

    def __repr__(self) -> str:
        return f"<VectorAutoregression: {len(self.names)} series, lags up to {self.lags}>"

    def draw(
        self, nodes: Iterable[str], n: int, generator: np.random.Generator
    ) -> dict[str, Floats]:
        """Return `n` consecutive steps. The first is already from the stationary distribution."""
        size, lags = len(self.names), self.lags
        start = _draw(self._covariance[size:, size:], 1, generator).reshape(lags, size)[::-1]
        values = np.vstack([start, _draw(self._shocks, n, generator)])
        oldest_first = np.hstack(list(self._steps[::-1]))
        for step in range(lags, len(values)):
            values[step] += oldest_first @ values[step - lags : step].ravel()
        return dict(zip(self.names, values[lags:].T, strict=True))

    def cut_costs(
        self, target: str, cuts: Sequence[tuple[str, ...]], rng: np.random.Generator
    ) -> list[Strength]:
        """Return the strength of cutting every lag of each set of causes (section 5.1)."""
        effect = self.names.index(target)
        costs = []
        for cut in cuts:
            lags, causes = np.nonzero(self.weights[:, effect] * np.isin(self.names, cut))
            costs.append(self._cut(effect, lags, causes))
        return costs

    def transfer_entropy(self, cause: str, effect: str) -> float:
        """Return I(past of cause; effect now | past of every other series), in bits.

        The pasts are infinite. For Gaussian series this is half the log of Granger's ratio.
        """
        return math.log2(self.granger_ratio(cause, effect)) / 2

    def granger_ratio(self, cause: str, effect: str) -> float:
        """Return the factor by which effect's forecast variance grows without cause's past."""
        source, target = (
            self.names.index(match_name(name, self.names, "series", "the model"))
            for name in (cause, effect)
        )
        if source == target:
            raise InputError(f"'{cause}' is both cause and effect. Name two different series.")
        loadings = self._steps[:, target, source]
        lost = loadings @ self._hidden_error(source) @ loadings
        return 1 + max(float(lost / self._shocks[target, target]), 0.0)

    def complete(self, result: Strengths, rng: np.random.Generator, workers: Workers) -> Strengths:
        """Add transfer entropy and Granger's ratio to each pair, and the rows per lag."""
        lagged = tuple(
            Arrow.measured(
                self.names[cause],
                self.names[effect],
                self._cut(effect, np.array([lag]), np.array([cause])),
                lag=int(lag),
                directed=True,
                reason="time" if lag else "knowledge",
            )
            for cause, effect, lag in np.argwhere(self.weights.T)
        )
        delayed = {(row.cause, row.effect) for row in lagged if row.lag}
        pairs = []
        for row in result.arrows:
            ratio = self.granger_ratio(row.cause, row.effect)
            pairs.append(
                replace(
                    row,
                    directed=True,
                    reason="time" if (row.cause, row.effect) in delayed else "knowledge",
                    transfer_entropy=math.log2(ratio) / 2,
                    granger_ratio=ratio,
                )
            )
        return replace(result, arrows=tuple(pairs), lagged=lagged)

    def _equations(self) -> dict[str, Equation]:
        """Return each series' equation. Its noise mixes hidden shocks, and so may correlate."""
        shocks = [Parent(f"shock of {name}") for name in self.names]
        equations: dict[str, Equation] = {s.name: Linear((), np.zeros(0), 0.0, 1.0) for s in shocks}
        for effect, mix in enumerate(np.linalg.cholesky(self.noise)):
            lags, causes = np.nonzero(self.weights[:, effect])
            reads = [Parent(self.names[c], int(lag)) for c, lag in zip(causes, lags, strict=True)]
            reads += [shocks[shock] for shock in np.flatnonzero(mix)]
            weights = np.append(self.weights[lags, effect, causes], mix[mix != 0])
            equations[self.names[effect]] = Linear(tuple(reads), weights)
        return equations

    def _causes(self, linked: np.ndarray) -> dict[str, tuple[str, ...]]:
        return {
            name: tuple(self.names[cause] for cause in np.flatnonzero(row))
            for name, row in zip(self.names, linked, strict=True)
        }

    @cached_property
    def _covariance(self) -> Floats:
        """The stationary covariance of (z_t, z_(t-1), ..., z_(t-p)), from a Lyapunov equation.

        It is solved in units of each series' noise, so that their own units cost no precision.
        """
        spread = np.sqrt(self._shocks.diagonal())
        steps = np.concatenate([self._steps, self._steps[:1] * 0]) * spread / spread[:, None]
        shocks = block_diag(self._shocks / np.outer(spread, spread), *steps[1:] * 0)
        units = np.tile(spread, len(steps))
        return solve_discrete_lyapunov(_companion(steps), shocks) * np.outer(units, units)

    def _cut(self, effect: int, lags: Ints, causes: Ints) -> Strength:
        weights = self.weights[lags, effect, causes]
        states = lags * len(self.names) + causes
        covariance = self._covariance[np.ix_(states, states)]
        bits = cut_bits(weights, covariance, self.noise[effect, effect])
        signs = np.unique(np.sign(weights))
        return Strength.exact(bits, int(signs[0]) if len(signs) == 1 else 0)

    def _hidden_error(self, source: int) -> Floats:
        """Return the covariance (p, p) of one series' last p values given all the others' past.

        Those values are the state of a Kalman filter that observes the other series, so this is
        the solution of its Riccati equation.
        """
        others = np.delete(np.arange(len(self.names)), source)
        spread = np.sqrt(self._shocks.diagonal())
        shocks = self._shocks / np.outer(spread, spread)
        seen = self._steps[:, others, source] * spread[source] / spread[others]
        newest = np.eye(self.lags, 1)
        error = solve_discrete_are(
            _companion(self._steps[:, source, source, None, None]).T,
            seen,
            newest @ newest.T,
            shocks[np.ix_(others, others)],
            s=newest * shocks[source, others],
            balanced=False,
        )
        return error * spread[source] ** 2


def _companion(steps: Floats) -> Floats:
    """Return the matrix that moves the last p values of k series, newest first, one step on."""
    lags, size, _ = steps.shape
    return np.vstack([np.hstack(list(steps)), np.eye((lags - 1) * size, lags * size)])


def _draw(covariance: Floats, count: int, generator: np.random.Generator) -> Floats:
    """Return centred Gaussian rows; the covariance may be singular to within rounding."""
    spread = np.sqrt(covariance.diagonal())
    variances, axes = np.linalg.eigh(covariance / np.outer(spread, spread))
    root = (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T
    return generator.standard_normal((count, len(spread))) @ root * spread
