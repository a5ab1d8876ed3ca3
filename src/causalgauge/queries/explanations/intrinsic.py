"""Intrinsic causal influence (Janzing et al., AISTATS 2024): where an outcome's variance starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.graph import Parent
from causalgauge.data.rows import as_generator
from causalgauge.models.causal_model import CausalModel
from causalgauge.numerics.arrays import Floats, Seed, fixed_generator
from causalgauge.queries.explanations.shapley import random_orders, swapped

# Runs times nodes, and the limits on the runs.
_WORK, _FEWEST_RUNS, _MOST_RUNS = 200_000, 2_000, 16_000
# More runs than this for each fitted row would only refine the error of the fit.
_RUNS_A_ROW = 8
# Each node is replayed at each step after each turn, so many series with long lags get fewer runs.
_MOST_REPLAYED, _FEWEST_LONG_RUNS = 20_000_000, 300
# A series runs for so many times its longest lag, and this many steps more.
_REACHES, _STEPS = 4, 30


def intrinsic_influence(model: CausalModel, outcome: str, rng: Seed = 0) -> dict[str, float]:
    """Return the share of the outcome's variance that starts at it and at each of its ancestors.

    These are the Shapley values of S -> Var E[outcome | own noises of S], which sum to 1. For two
    independent draws of all noises that is the covariance of the second's outcome with the outcome
    that takes only S from the second (Goda 2021). For levels, the variance is Gini's impurity.
    """
    generator = as_generator(rng)
    reads = {node: tuple(p.name for p in e.parents) for node, e in model.equations.items()}
    needed = set(with_ancestors(reads, [outcome]))
    equations = {node: _replayable(model, node) for node in model.order if node in needed}
    steps = _REACHES * model.reach + _STEPS if model.reach else 1
    rows = len(getattr(model, "table", None) or ()) or _MOST_RUNS
    runs = min(_WORK // (len(equations) * steps), _RUNS_A_ROW * rows)
    runs = int(np.clip(runs, _FEWEST_RUNS, _MOST_RUNS))
    if model.reach:
        runs = min(runs, max(_MOST_REPLAYED // (len(equations) ** 2 * steps), _FEWEST_LONG_RUNS))
    levels = ndtri((np.arange(runs) + 0.5) / runs)
    noises = {
        node: (first, second)
        for node in equations
        for first, second in [generator.permuted(np.tile(levels, (2, steps, 1)), axis=-1)]
    }
    held = {node: np.full((steps, runs), np.nan) for node in equations if model.reach}
    for node, start in (model.draw(held, 1, generator) if held else {}).items():
        held[node][0] = start
    turns = random_orders(len(equations), runs, generator)
    before, after = (side[:, -1] for side in swapped(equations, noises, held, turns, outcome))
    last = after[turns.argmax(axis=0), np.arange(runs)]
    if len(states := model.states.get(outcome, ())) and isinstance(states[0], str):
        gains = ((before != last) * 1.0 - (after != last)).mean(axis=1)
    else:
        before, after, last = (1.0 * model.decoded(outcome, x) for x in (before, after, last))
        gains = ((last - before) ** 2 - (last - after) ** 2).mean(axis=1)
    shown = zip(equations, gains.clip(0).tolist(), strict=True)
    shares = {node: gain for node, gain in shown if node in model.parents}
    total = sum(shares.values()) or 1.0
    return {node: gain / total for node, gain in shares.items()}


def _replayable(model: CausalModel, node: str) -> Any:
    equation = model.equations[node]
    return equation if hasattr(equation, "value") else _Noiseless(equation)


@dataclass(frozen=True, eq=False)
class _Noiseless:
    """A forced node or a hidden form of a series. A season stands at its mean."""

    equation: Any

    @property
    def parents(self) -> tuple[Parent, ...]:
        return self.equation.parents

    def value(self, noise: Floats, inputs: Sequence[Floats]) -> Floats:
        if hasattr(self.equation, "mean"):
            return self.equation.mean(inputs, len(noise))
        return self.equation.draw(inputs, len(noise), fixed_generator())
