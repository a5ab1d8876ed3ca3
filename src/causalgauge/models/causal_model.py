"""A causal graph with one equation a node, which can be sampled, forced, cut and asked."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.errors import InputError, match_name
from causalgauge.data.graph import Pair, Parent, causal_order
from causalgauge.data.rows import as_generator
from causalgauge.models.equations import Constant, Equation, Severed, Values
from causalgauge.models.exact.probability_tables import States, state_index
from causalgauge.models.requests import by_node, cut_parents, decoded, labels_of, row_count
from causalgauge.numerics.arrays import Floats, Seed

if TYPE_CHECKING:
    import pandas as pd

# A model with lags runs this many steps before its first row, to forget how it started.
_BURN_IN = 200
# Draws behind one prediction, where the rows leave something to chance, and in one batch.
_DRAWS, _BATCH = 2_000, 200_000


class RowReader(Protocol):
    """Reads what a user gives a fitted model as the model's table was read."""

    def rows(self, frame: "pd.DataFrame", nodes: Iterable[str]) -> dict[str, Floats]:
        """Return the encoded values of those nodes that it can read."""

    def value(self, node: str, value: Any) -> Any:
        """Return one value as a number or a level."""


class CausalModel:
    """Nodes, the `parents` of each, and the `equations` that draw them.

    A node in `states` takes one of those values, and its equation works with their positions.
    Equations may read their parents some steps back, which makes the rows a series, and may read
    nodes that the user never sees.
    """

    notes: tuple[str, ...] = ()
    columns: tuple[dict[str, Any], ...] = ()
    source: str = ""
    reader: RowReader | None = None
    # How many candidates the arrows were chosen among, if the graph came from the same data.
    tests: int = 0
    # What the graph says of unmeasured causes: its traits, the pairs that share such a cause, and
    # the arrows whose strength that leaves unknown.
    hidden: tuple[dict[str, Any], ...] = ()
    bidirected: tuple[Pair, ...] = ()
    unidentified: tuple[Pair, ...] = ()

    def __init__(
        self,
        parents: Mapping[str, tuple[str, ...]],
        equations: Mapping[str, Equation],
        states: Mapping[str, States] | None = None,
    ) -> None:
        self.parents, self.equations = dict(parents), dict(equations)
        self.states = dict(states or {})

    def __repr__(self) -> str:
        arrows = sum(map(len, self.parents.values()))
        return f"<{type(self).__name__}: {len(self.parents)} nodes, {arrows} arrows>"

    @property
    def order(self) -> tuple[str, ...]:
        """The nodes, with every cause within a row before its effects."""
        equations = self.equations.items()
        return causal_order({n: [p.name for p in e.parents if not p.lag] for n, e in equations})

    @property
    def reach(self) -> int:
        """The most steps that any equation looks back."""
        return max((p.lag for e in self.equations.values() for p in e.parents), default=0)

    def sample(self, n: int, *, rng: Seed = 0) -> "pd.DataFrame":
        """Return `n` independent rows or, for a model with lags, `n` consecutive steps."""
        import pandas as pd

        drawn = self.draw(self.parents, row_count(n), as_generator(rng))
        return pd.DataFrame({node: self.decoded(node, drawn[node]) for node in self.parents})

    def do(self, values: Mapping[str, Any]) -> "CausalModel":
        """Return the model with some nodes forced to these values."""
        forced = by_node(values, self.parents, "do")
        equations = {node: self._forced(node, value) for node, value in forced.items()}
        return self._with(dict.fromkeys(forced, ()), equations)

    def cut(self, arrows: Iterable[Pair], *, rng: Seed = 0) -> "CausalModel":
        """Return the model after cutting these arrows (Janzing et al. 2013, Definitions 1 and 4).

        Each open end, at every lag, gets its own independent copy of its source. `rng` is for
        sources whose distribution has to be sampled.
        """
        cuts, generator = cut_parents(self.parents, arrows), as_generator(rng)
        kept = {t: tuple(p for p in self.parents[t] if p not in cut) for t, cut in cuts.items()}
        return self._with(kept, self._severed(cuts, generator))

    def predict(self, rows: Any, outcome: str, *, rng: Seed = 0) -> "pd.Series | pd.DataFrame":
        """Return each row's mean outcome or, if its values are words, each one's probability.

        `rows` is a frame or a dict of columns. Causes that a row lacks are drawn from the model.
        With lags the rows are consecutive steps, and each is forecast from those before it.
        """
        import pandas as pd

        outcome = match_name(outcome, self.parents, "node", "the model")
        frame = pd.DataFrame(rows) if not hasattr(rows, "to_pandas") else rows.to_pandas()
        # An outcome's own cell is read only as the past of later steps.
        given = self.encoded_rows(frame, (n for n in self.parents if self.reach or n != outcome))
        generator, size = as_generator(rng), len(frame)
        parents = self.equations[outcome].parents
        for name in {p.name for p in parents} - self.parents.keys() - given.keys():
            given[name] = self._expected(name, (), size, generator)[0]
        inputs = [_shifted(given.get(p.name, np.full(size, np.nan)), p.lag) for p in parents]
        whole = ~pd.isna(np.array([np.zeros(size), *inputs], dtype=object)).any(axis=0)
        states = self.states.get(outcome, ())
        found = np.full((max(len(states), 1), size), np.nan)
        found[:, whole] = self._expected(
            outcome, [x[whole] for x in inputs], whole.sum(), generator
        )
        if not self.reach:
            for row in np.flatnonzero(~whole):
                known = {n: v[row] for n, v in given.items() if pd.notna(v[row])}
                drawn = self.forcing(known).draw([p.name for p in parents], _DRAWS, generator)
                causes = [drawn[p.name] for p in parents]
                found[:, row] = self._expected(outcome, causes, _DRAWS, generator, 1).mean(axis=1)
        if any(isinstance(state, str) for state in states):
            return pd.DataFrame(found.T, frame.index, list(states))
        return pd.Series(np.array(states or [1], dtype=float) @ found, frame.index, name=outcome)

    def draw(self, nodes: Iterable[str], n: int, rng: np.random.Generator) -> dict[str, Values]:
        """Return `n` joint draws of these nodes and their ancestors, with states as positions."""
        reads = {node: tuple(p.name for p in e.parents) for node, e in self.equations.items()}
        needed = set(with_ancestors(reads, nodes))
        equations = {node: self.equations[node] for node in self.order if node in needed}
        if reach := self.reach:
            return _simulate(equations, reach, n, rng)
        drawn: dict[str, Values] = {}
        for node, equation in equations.items():
            drawn[node] = equation.draw([drawn[p.name] for p in equation.parents], n, rng)
        return drawn

    def forcing(self, values: Mapping[str, Any]) -> "CausalModel":
        """Return what `do` does, for encoded values: one a node, or one for each row."""
        constants = {node: Constant(value) for node, value in values.items()}
        return CausalModel._with(self, dict.fromkeys(values, ()), constants)

    def encoded(self, node: str, value: Any) -> Any:
        """Return a user's value of a node as its equation holds it."""
        value = self.reader.value(node, value) if self.reader else value
        if node in self.states:
            return state_index(node, self.states[node], value)
        if isinstance(value, bool) or not isinstance(value, Real) or not np.isfinite(float(value)):
            raise InputError(f"'{node}' takes a finite number, not {value!r}.")
        return float(value)

    def encoded_rows(self, frame: "pd.DataFrame", nodes: Iterable[str]) -> dict[str, Values]:
        """Return those nodes that the frame has, with NaN for a missing cell."""
        nodes, labels = list(nodes), labels_of(frame.columns, self.parents)
        given: dict[str, Values] = self.reader.rows(frame, nodes) if self.reader else {}
        for node in (node for node in nodes if node in labels and node not in given):
            codes, distinct = frame[labels[node]].factorize()
            values = [self.encoded(node, value) for value in distinct.tolist()]
            words = any(isinstance(value, str) for value in values)
            given[node] = np.array([*values, np.nan], dtype=object if words else float)[codes]
        return given

    def decoded(self, node: str, values: Values) -> Any:
        """Return an equation's values as the user knows them."""
        return decoded(values, self.states.get(node))

    def _forced(self, node: str, value: Any) -> Equation:
        return Constant(self.encoded(node, value))

    def _severed(
        self, cuts: Mapping[str, tuple[str, ...]], rng: np.random.Generator
    ) -> dict[str, Equation]:
        """Return each target's equation with these sources replaced by independent copies."""
        seed, severed = int(rng.integers(2**63)), dict[str, Equation]()
        for target, sources in cuts.items():
            reads = (p for p in self.equations[target].parents if p.name in sources)
            copies: dict[Parent, Equation] = {p: _Marginal(self, p.name, seed) for p in reads}
            severed[target] = Severed(self.equations[target], copies)
        return severed

    def _with(
        self, parents: Mapping[str, tuple[str, ...]], equations: Mapping[str, Equation]
    ) -> "CausalModel":
        """Return the model with some nodes changed. Exact models stay of their own kind."""
        model = CausalModel(
            {**self.parents, **parents}, {**self.equations, **equations}, self.states
        )
        model.reader = self.reader
        return model

    def _expected(
        self,
        node: str,
        inputs: Sequence[Values],
        size: int,
        rng: np.random.Generator,
        draws: int = _DRAWS,
    ) -> Floats:
        """Return a node's (1, rows) mean given its parents, or (states, rows) probabilities."""
        equation: Any = self.equations[node]
        codes = range(len(self.states.get(node, ())))
        if codes and hasattr(equation, "log_density"):
            return np.exp([equation.log_density(np.full(size, 1.0 * k), inputs) for k in codes])
        if hasattr(equation, "mean"):
            return equation.mean(inputs, size)[None]
        found = np.zeros((len(codes) or 1, size))
        for rows in np.array_split(np.arange(size), size * draws // _BATCH + 1):
            drawn = equation.draw([x[rows].repeat(draws) for x in inputs], len(rows) * draws, rng)
            if drawn.dtype.kind == "U":
                raise InputError(f"'{node}' takes words, so it has no mean. Use query().")
            values = np.array([drawn == k for k in codes] or [drawn])
            found[:, rows] = values.reshape(len(found), len(rows), draws).mean(axis=2)
        return found


@dataclass(frozen=True, eq=False)
class _Marginal:
    """Independent copies of one node of a model."""

    model: CausalModel
    node: str
    seed: int
    parents: tuple[Parent, ...] = ()

    def draw(self, inputs: Sequence[Values], size: int, rng: np.random.Generator) -> Values:
        if self.model.reach:
            return rng.choice(self._run, size)
        return self.model.draw([self.node], size, rng)[self.node]

    @cached_property
    def _run(self) -> Values:
        return self.model.draw([self.node], _DRAWS, np.random.default_rng(self.seed))[self.node]


def _simulate(
    equations: Mapping[str, Equation], reach: int, n: int, rng: np.random.Generator
) -> dict[str, Values]:
    """Return `n` steps of equations that stand in causal order."""
    steps = reach + _BURN_IN + n
    drawn = {
        node: np.zeros(steps) if equation.parents else equation.draw((), steps, rng)
        for node, equation in equations.items()
    }
    names = {node: [p.name for p in equation.parents] for node, equation in equations.items()}
    moving = [(drawn[n], e, _reads(n, e, names)) for n, e in equations.items() if e.parents]
    for step in range(reach, steps):
        for values, equation, reads in moving:
            inputs = [drawn[p.name][step - p.lag, None].clip(*bounds) for p, bounds in reads]
            values[step] = equation.draw(inputs, 1, rng)[0]
    return {node: values[steps - n :] for node, values in drawn.items()}


def _reads(
    node: str, equation: Equation, names: Mapping[str, Sequence[str]]
) -> list[tuple[Parent, tuple[float, float]]]:
    """Return each parent with the range that it is held in, if the node feeds back into it.

    A curve that is followed past the data, step after step, would run away.
    """
    trusted = getattr(getattr(equation, "equation", equation), "trusted", {})
    reads = (p for p in equation.parents if p in trusted)
    held = {p: trusted[p] for p in reads if node in with_ancestors(names, [p.name])}
    return [(p, held.get(p, (-np.inf, np.inf))) for p in equation.parents]


def _shifted(values: Values, lag: int) -> Values:
    return np.concatenate([np.full(lag, np.nan), values])[: len(values)] if lag else values
