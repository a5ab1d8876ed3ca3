"""A model run under several values of a cause with the same noise: the g-formula, and its paths."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.graph import Graph
from causalgauge.data.table import Table
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.models.causal_model import CausalModel
from causalgauge.models.equations import Equation, Values
from causalgauge.numerics.arrays import Floats
from causalgauge.queries.effects.curve import Curve, contrast
from causalgauge.queries.effects.question import Question
from causalgauge.results.effect import Contrast

# Rows behind an estimate, and behind each of the posterior draws that give its error.
_ROWS, _ROWS_A_DRAW = 4_000, 50
_MOST_PATHS = 12
# A draw counts as at most this many median draws, which are about 5 normal deviations.
_WILD = 8

Path = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Simulation:
    """The `equations` of what follows the cause, in order, and rows of what else they read."""

    cause: str
    equations: Mapping[str, Equation]
    given: Mapping[str, Values]
    seed: int

    @classmethod
    def of(
        cls,
        model: CausalModel,
        cause: str,
        outcome: str | None,
        size: int = _ROWS,
        table: Table | None = None,
        seed: int = 0,
    ) -> "Simulation":
        """Return the part of a model between the cause and an outcome, or all that follows it.

        The rest comes from a `table` if there is one, with empty cells filled from other rows.
        """
        needed = set(with_ancestors(model.parents, [outcome]) if outcome else model.parents)
        equations: dict[str, Equation] = {}
        for node in model.order:
            if node in needed and any(p == cause or p in equations for p in model.parents[node]):
                equations[node] = model.equations[node]
        read = [cause, *(p.name for e in equations.values() for p in e.parents)]
        read = [name for name in dict.fromkeys(read) if name not in equations]
        rng = np.random.default_rng(seed)
        columns = {c.name: c.values for c in (*table.groupings, *table.columns)} if table else {}
        if table is None or not set(read) <= set(columns):
            return cls(cause, equations, model.draw(read, size, rng), seed)
        if table.weights is None:
            rows = np.resize(rng.permutation(len(table)), size)
        else:
            rows = rng.choice(len(table), size, p=table.weights / table.weights.sum())
        given = {name: columns[name][rows] for name in read}
        for name, values in given.items():
            if (empty := np.isnan(values)).any():
                known = columns[name]
                values[empty] = rng.choice(known[~np.isnan(known)], empty.sum())
        return cls(cause, equations, given, seed)

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.given[self.cause])

    @property
    def draws(self) -> int:
        """The number of posterior draws behind an error, and so its degrees of freedom."""
        return max(30 // len(self.equations), 12)

    def run(self, values: Sequence[Any]) -> dict[str, Values]:
        """Return each node's (values, rows) draws; a value may also be one for each row."""
        shape = (len(values), self.size)
        drawn = {name: np.broadcast_to(own, shape) for name, own in self.given.items()}
        drawn[self.cause] = np.array([np.broadcast_to(value, self.size) for value in values])
        for node, equation in self.equations.items():
            drawn[node] = self.step(node, [drawn[p.name] for p in equation.parents], len(values))
        return drawn

    def step(self, node: str, inputs: Sequence[Values], count: int) -> Values:
        """Return a node's (count, rows) draws from such inputs, with one noise for each row."""
        equation, seed = self.equations[node], [self.seed, list(self.equations).index(node)]
        if isinstance(equation, Mechanism):
            noise = np.tile(np.random.default_rng(seed).standard_normal(self.size), count)
            return equation.value(noise, [x.ravel() for x in inputs]).reshape(count, -1)
        own = ([x[k] for x in inputs] for k in range(count))
        return np.array([equation.draw(x, self.size, np.random.default_rng(seed)) for x in own])

    def outcomes(self, question: Question, inputs: Sequence[Values], count: int) -> Floats:
        """Return the (count, rows) outcome from its inputs: its mean where a draw would jump."""
        equation, name = self.equations[question.outcome.name], question.outcome.name
        if isinstance(equation, Mechanism) and question.scores is not None:
            flat, size = [x.ravel() for x in inputs], count * self.size
            counting = [(np.full(size, 1.0 * k), s) for k, s in enumerate(question.scores) if s]
            total = sum(s * np.exp(equation.log_density(y, flat)) for y, s in counting)
            return np.reshape(total, (count, -1))
        return question.counted(self.step(name, inputs, count))

    def effects(self, question: Question, values: Sequence[Any]) -> Floats:
        """Return the (values, rows) outcomes."""
        *earlier, (_, last) = self.equations.items()
        drawn = replace(self, equations=dict(earlier)).run(values)
        return self.outcomes(question, [drawn[p.name] for p in last.parents], len(values))

    def errors(self, measure: Callable[["Simulation"], Floats]) -> Floats:
        """Return the standard errors of some numbers, over the mechanisms' posterior."""
        few = replace(self, given={name: own[:_ROWS_A_DRAW] for name, own in self.given.items()})
        rng, fitted = np.random.default_rng(self.seed), self.equations.items()
        if not any(isinstance(equation, Mechanism) for _, equation in fitted):
            return np.zeros(1)
        draws = [
            {n: e.perturbed(rng) if isinstance(e, Mechanism) else e for n, e in fitted}
            for _ in range(self.draws)
        ]
        found = np.array([measure(replace(few, equations=each)) for each in draws])
        sizes = np.abs(found - measure(few))
        # Now and then a drawn warp is flat somewhere, and its inverse then has no bound.
        return np.sqrt(np.mean(np.minimum(sizes, _WILD * np.median(sizes, axis=0)) ** 2, axis=0))

    def paths(self, outcome: str) -> Iterator[Path]:
        """Yield the directed paths from the cause to a node, shortest first."""
        waiting: list[Path] = [(outcome,)]
        for path in waiting:
            if path[0] == self.cause:
                yield path
            elif path[0] in self.equations:
                waiting += [(parent.name, *path) for parent in self.equations[path[0]].parents]


def fits_paths(model: CausalModel, graph: Graph, between: Iterable[str]) -> bool:
    """Return whether a model gives each of these nodes the parents that the graph does."""
    return all(set(model.parents.get(node, ())) == set(graph.parents[node]) for node in between)


def simulated_curve(
    simulation: Simulation, question: Question, values: Sequence[Any], rows: int | None = None
) -> Curve:
    """Return the mean outcome at each value. `rows` counts those that the model was fitted to."""

    def measure(own: Simulation) -> Floats:
        means = own.effects(question, values).mean(axis=1)
        return means - means[0]

    outcomes = simulation.effects(question, values)
    # The rows that were averaged over are a sample too.
    variances = (outcomes - outcomes[0]).var(axis=1) / min(simulation.size, rows or np.inf)
    errors = np.sqrt(simulation.errors(measure) ** 2 + variances)
    return Curve(outcomes.mean(axis=1), errors, simulation.draws if rows else np.inf, rows=rows)


def path_effects(
    simulation: Simulation, question: Question, values: Sequence[Any], total_error: float = 0.0
) -> tuple[Contrast, ...]:
    """Return the part of an effect that each path carries (Avin, Shpitser and Pearl 2005).

    The change is let through one more path at a time, shortest first, so the parts add up to the
    whole. The first is the natural direct effect, if there is a direct arrow.

    The mechanisms' errors leave out their misfit, so they are raised until that of the whole is at
    least `total_error`.
    """
    outcome = question.outcome.name
    *paths, last = islice(simulation.paths(outcome), _MOST_PATHS)
    labels = [" -> ".join(path) for path in (*paths, last)]
    if len(labels) == _MOST_PATHS:
        labels[-1] = "all other paths"

    def steps(own: Simulation) -> Floats:
        first, second = (own.run([value]) for value in values[:2])

        def inputs(node: str, opened: frozenset[Path]) -> list[Values]:
            ends = (p.name for p in own.equations[node].parents)
            return [
                drawn(p, frozenset(path[:-1] for path in opened if path[-2] == p)) for p in ends
            ]

        @cache
        def drawn(node: str, opened: frozenset[Path]) -> Values:
            if not opened or node == own.cause:
                return (second if opened else first)[node]
            return own.step(node, inputs(node, opened), 1)

        stages = [inputs(outcome, frozenset(paths[:k])) for k in range(len(labels))]
        stages.append([second[p.name] for p in own.equations[outcome].parents])
        return np.diff([own.outcomes(question, stage, 1)[0] for stage in stages], axis=0)

    parts = steps(simulation)
    with_sum = np.vstack([np.eye(len(parts)), np.ones(len(parts))])
    fitted = simulation.errors(lambda own: with_sum @ steps(own).mean(axis=1))
    fitted = fitted[:-1] * max(total_error / fitted[-1], 1) if fitted[-1] else np.zeros(1)
    errors = np.hypot(fitted, parts.std(axis=1) / np.sqrt(simulation.size))
    errors *= errors > 1e-12 * np.abs(parts).max()
    rows = zip(labels, parts.mean(axis=1), errors, strict=True)
    return tuple(contrast(label, part, error, simulation.draws) for label, part, error in rows)
