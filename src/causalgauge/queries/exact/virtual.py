"""Strength in a structural model, from virtual samples (Janzing et al. 2013, section 4.2).

The paper compares real and virtual rows in the space of all variables. The equations can be run
as often as wanted, so here the parents are held at one setting at a time and only the target is
compared: the strength is the mean of those one-dimensional divergences (Lemma 6).
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from causalgauge.models.causal_model import CausalModel
from causalgauge.models.equations import Equation, Values
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.queries.cuts import Cuts
from causalgauge.queries.exact.gaussian import INFINITE_NOTE
from causalgauge.queries.exact.line_divergence import LineDivergence, line_divergence
from causalgauge.results.arrow import Strength

# Rows of the parents that are drawn, and the strata that each give two settings.
POOL, STRATA = 2**17, 2**9
# Draws of the target at a setting. More are taken while the virtual ones miss the real ones.
DRAWS, PROBES = (2**11, 2**14, 2**16), 2**8
_MOST_UNRESOLVED = 0.02
# What the upper end allows for each unresolved draw, beyond the bits that it was given.
_BITS_UNRESOLVED = 4.0
# One singular setting can be a rare value that the virtual draws happened to miss.
_SINGULAR_SETTINGS = 3
_SIGN_SETTINGS, _CLEAR_SHIFT = 128, 4.5


class VirtualCuts(Cuts):
    """The arrows of any model that can be sampled."""

    def __init__(self, model: CausalModel) -> None:
        self.model = model

    def cut_costs(
        self, target: str, cuts: Sequence[tuple[str, ...]], rng: np.random.Generator
    ) -> list[Strength]:
        # Each target has its own random numbers, so that the errors of a sum are independent.
        rng = np.random.default_rng([rng.integers(2**63), *target.encode()])
        causes = self.model.parents[target]
        drawn = self.model.draw(causes, POOL, rng)
        pool = {parent: drawn[parent] for parent in causes}
        bench, seed = _Bench(self.model.equations[target], pool), rng.integers(2**63)
        return [_cost(bench, target, cut, np.random.default_rng(seed)) for cut in cuts]


@dataclass(frozen=True, eq=False)
class _Bench:
    """One mechanism, and a pool of its parents' joint values to run it on."""

    equation: Equation
    pool: Mapping[str, Values]

    def mechanism(self, inputs: Mapping[str, Values], n: int, rng: np.random.Generator) -> Values:
        """Return draws of the target at these values of its parents."""
        return self.equation.draw([inputs[p.name] for p in self.equation.parents], n, rng)

    def held(self, row: int, n: int) -> dict[str, Values]:
        """Return `n` copies of one row of the pool."""
        return {name: values[row].repeat(n) for name, values in self.pool.items()}

    def paired(
        self, row: int, n: int, changes: Mapping[str, Values], rng: np.random.Generator
    ) -> tuple[Values, Values]:
        """Return the target at a row of the pool and with some parents changed, on equal noise."""
        held, state = self.held(row, n), rng.bit_generator.state
        real = self.mechanism(held, n, rng)
        rng.bit_generator.state = state
        return real, self.mechanism({**held, **changes}, n, rng)

    def divergence(self, row: int, cut: Sequence[str], rng: np.random.Generator) -> LineDivergence:
        """Return D(P(target | parents) || P_S(target | kept parents)) at one row of the pool."""
        probes = self.mechanism(self.held(row, PROBES), PROBES, rng)
        for n in DRAWS:
            # Stretches of the pool that start apart are independent copies.
            starts = rng.choice(POOL - n, len(cut), replace=False)
            copies = {c: self.pool[c][s : s + n] for c, s in zip(cut, starts, strict=True)}
            found = line_divergence(*_as_numbers(probes, *self.paired(row, n, copies, rng)), rng)
            if found.scant <= _MOST_UNRESOLVED:
                break
        return found


def _cost(bench: _Bench, target: str, cut: tuple[str, ...], rng: np.random.Generator) -> Strength:
    sign = _sign(bench, cut[0], rng) if len(cut) == 1 else None
    kept = [name for name in bench.pool if name not in cut]
    found: list[LineDivergence] = []
    singular = 0
    # Cut parents usually matter most, so the strata are split along them twice as often.
    for row in _stratified([bench.pool[name] for name in (*cut, *kept, *cut)], rng).ravel():
        found.append(bench.divergence(int(row), cut, rng))
        singular += found[-1].singular
        if singular == _SINGULAR_SETTINGS:
            return Strength(math.inf, math.inf, math.inf, sign, notes=(INFINITE_NOTE,))
    pairs = np.array([setting.bits for setting in found]).reshape(STRATA, 2)
    # The error of the settings within their strata, and of the pool itself.
    variance = np.mean(np.diff(pairs) ** 2) / (4 * STRATA) + pairs.var() / POOL
    reach = float(ndtri(0.975)) * math.sqrt(variance)
    unresolved = float(np.mean([setting.unresolved for setting in found]))
    bits, sure = max(float(pairs.mean()), 0.0), unresolved <= _MOST_UNRESOLVED
    note = f"Virtual samples seldom reach the real values of '{target}', so its bits may run low."
    return Strength(
        bits,
        max(bits - reach, 0.0),
        bits + reach + _BITS_UNRESOLVED * unresolved if sure else math.inf,
        sign if bits else None,
        model="virtual samples",
        pinned_down=sure,
        notes=() if sure else (note,),
    )


def _stratified(columns: Sequence[Values], rng: np.random.Generator) -> Ints:
    """Return two random rows from each of equally large cells, halved along the columns in turn."""
    cells = np.arange(POOL)[None]
    for depth in range(STRATA.bit_length() - 1):
        middle = cells.shape[1] // 2
        order = columns[depth % len(columns)][cells].argpartition(middle)
        cells = np.take_along_axis(cells, order, axis=1).reshape(-1, middle)
    return rng.permutation(rng.permuted(cells, axis=1)[:, :2])


def _sign(bench: _Bench, cause: str, rng: np.random.Generator) -> int | None:
    """Return 1 or -1 if a higher cause moves the target only that way, by a paired sign test."""
    scores = [0.0]
    for row, other in rng.integers(POOL, size=(_SIGN_SETTINGS, 2)):
        old, new = bench.pool[cause][[row, other]]
        before, after = bench.paired(row, DRAWS[0], {cause: new.repeat(DRAWS[0])}, rng)
        if "U" in (before.dtype.kind, old.dtype.kind):
            return None
        up, down = int((after > before).sum()), int((after < before).sum())
        scores.append((up - down if new > old else down - up) / math.sqrt(max(up + down, 1)))
    return int(max(scores) > _CLEAR_SHIFT) - int(min(scores) < -_CLEAR_SHIFT)


def _as_numbers(probes: Values, real: Values, virtual: Values) -> tuple[Floats, Floats, Floats]:
    """Return three samples as floats, with words replaced by codes that they share."""
    values = np.concatenate([probes, real, virtual])
    if values.dtype.kind == "U":
        values = np.unique(values, return_inverse=True)[1]
    first, second, third = np.split(values.astype(float), [len(probes), len(probes) + len(real)])
    return first, second, third
