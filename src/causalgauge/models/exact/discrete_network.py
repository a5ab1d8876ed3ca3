"""Bayesian networks over variables with finitely many states."""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.errors import InputError, quoted
from causalgauge.data.graph import Parent, causal_order
from causalgauge.models.causal_model import CausalModel
from causalgauge.models.equations import Equation, Probabilities
from causalgauge.models.exact.probability_tables import (
    build_table,
    checked_states,
    normalised,
    state_index,
)
from causalgauge.models.exact.signatures import argument_names, checked_parents
from causalgauge.models.requests import by_node, named, queried_nodes
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.contraction import Factor, TooDense, contract

if TYPE_CHECKING:
    import pandas as pd

MEMORY_LIMIT = 512 * 2**20
# What is past that limit is sampled. Thousands of nodes get fewer rows, to keep the sample small.
_SAMPLE_ROWS, _SAMPLE_CELLS = 200_000, 200_000_000


class DiscreteNetwork(CausalModel):
    """A causal Bayesian network: one table of probabilities per node.

    >>> xor = DiscreteNetwork({"x": [0.5, 0.5], "z": [0.5, 0.5], "y": lambda x, z: x ^ z})

    A table is an array with one axis per parent and the node's own states last, a dict from the
    parents' states to rows, or a function of those states. A row is a list of probabilities, a
    dict of them by state, or the one state that is certain. `parents` lists each node's parents;
    a function's argument names stand in for it. States are 0, 1, ... unless `states` or the rows
    name them. Exact answers use at most `memory_limit` bytes of working memory.
    """

    def __init__(
        self,
        tables: Mapping[str, Any],
        *,
        parents: Mapping[str, Sequence[str]] | None = None,
        states: Mapping[str, Sequence[Any]] | None = None,
        memory_limit: int = MEMORY_LIMIT,
        source: str = "",
    ) -> None:
        written = named(tables, "tables")
        if not written:
            raise InputError("The network has no nodes. Give a table for each one.")
        if not isinstance(memory_limit, int | float | np.integer) or not 0 < memory_limit < np.inf:
            raise InputError(f"memory_limit must be a number of bytes, not {memory_limit!r}.")
        causes = {node: argument_names(t) if callable(t) else () for node, t in written.items()}
        causes |= by_node(parents, written, "parents")
        given = {n: checked_states(n, s) for n, s in by_node(states, written, "states").items()}
        graph = {node: checked_parents(node, causes[node], written) for node in written}
        super().__init__(graph, {})
        self.columns = tuple({"name": node, "type": "category"} for node in graph)
        self.memory_limit, self.source = int(memory_limit), source
        self.tables: dict[str, Floats] = {}
        rounded, entries = [], 0
        for node in causal_order(graph):
            inputs = {parent: self.states[parent] for parent in self.parents[node]}
            table, found = build_table(node, written[node], inputs, given.get(node), entries)
            self.states[node] = found
            self.tables[node], was_rounded = normalised(node, table, inputs)
            self.equations[node] = Probabilities(tuple(map(Parent, inputs)), self.tables[node])
            rounded += [node] * was_rounded
            entries += table.size
        note = f"Rounded probabilities were rescaled to sum to 1 in {quoted(rounded)}."
        self.notes = (note,) if rounded else ()

    @property
    def sample_rows(self) -> int:
        """The number of rows to draw where the network is too dense to solve."""
        return min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(self.parents))

    def query(
        self, nodes: str | Sequence[str], given: Mapping[str, Any] | None = None
    ) -> "pd.Series":
        """Return the exact probability of each state of some nodes, given others' states."""
        import pandas as pd

        names = queried_nodes(nodes, self.parents)
        seen = self._indicators(given, "given")
        try:
            chances = self.joint(names, evidence=seen)
        except TooDense:
            raise InputError(
                f"The exact distribution of {quoted(names)} needs more than the memory limit of "
                f"{self.memory_limit / 2**20:,.4g} MiB. Raise memory_limit, or use sample()."
            ) from None
        if not chances.sum() > 0:
            raise InputError(f"{given!r} has probability 0. Use do() to force these states.")
        index = pd.MultiIndex.from_product([self.states[name] for name in names], names=names)
        return pd.Series(
            chances.ravel() / chances.sum(),
            index if len(names) > 1 else index.get_level_values(0),
            name="probability",
        )

    def joint(
        self,
        nodes: Sequence[str],
        *,
        forced: Collection[str] = (),
        evidence: Mapping[str, Floats] | None = None,
    ) -> Floats:
        """Return the probabilities of `nodes`, one axis each, from their ancestors' tables alone.

        Along the axes of those that are `forced`, each slice is the distribution of the others
        under that intervention. `evidence` weights the states of nodes. Raises `TooDense`.
        """
        factors: list[Factor] = [((node,), w) for node, w in (evidence or {}).items()]
        for node in with_ancestors(self.parents, [*nodes, *(evidence or ())], stop_at=forced):
            if node in forced:
                factors.append(((node,), np.ones(len(self.states[node]))))
            else:
                factors.append(((*self.parents[node], node), self.tables[node]))
        return contract(factors, nodes, self.memory_limit)

    def _indicators(self, values: Mapping[str, Any] | None, what: str) -> dict[str, Floats]:
        """Return, for each node named, a vector that is 1 at its state and 0 elsewhere."""
        vectors = {}
        for node, state in by_node(values, self.parents, what).items():
            vectors[node] = np.zeros(len(self.states[node]))
            vectors[node][state_index(node, self.states[node], state)] = 1.0
        return vectors

    def _forced(self, node: str, value: Any) -> Equation:
        return Probabilities((), self._indicators({node: value}, "do")[node])

    def _severed(
        self, cuts: Mapping[str, tuple[str, ...]], rng: np.random.Generator
    ) -> dict[str, Equation]:
        """Each table is averaged over its sources' marginals, sampled if past the memory limit."""
        marginals, sampled = self._marginals({c: None for cut in cuts.values() for c in cut}, rng)
        severed = dict[str, Equation]()
        for target, cut in cuts.items():
            causes = self.parents[target]
            feeds = {causes.index(cause): marginals[cause] for cause in cut}
            kept = tuple(Parent(cause) for cause in causes if cause not in cut)
            table = fed(self.tables[target], feeds).squeeze(tuple(feeds))
            severed[target] = _Averaged(kept, table, tuple(c for c in cut if c in sampled))
        return severed

    def _with(self, parents: Mapping[str, tuple[str, ...]], equations: Mapping[str, Any]) -> Self:
        changed = copy.copy(self)
        changed.parents = {**self.parents, **parents}
        changed.equations = {**self.equations, **equations}
        changed.tables = self.tables | {node: each.table for node, each in equations.items()}
        sampled = {c: None for each in equations.values() for c in getattr(each, "sampled", ())}
        if sampled:
            changed.notes += (
                f"The network is too dense to solve for {quoted(sampled)}, so the arrows cut there "
                f"are fed from {self.sample_rows:,} sampled rows.",
            )
        return changed

    def _marginals(
        self, nodes: Iterable[str], rng: np.random.Generator
    ) -> tuple[dict[str, Floats], list[str]]:
        """Return each node's distribution, and the nodes for which it had to be sampled."""
        marginals, sampled = {}, []
        for node in nodes:
            try:
                marginals[node] = self.joint([node])
            except TooDense:
                sampled.append(node)
        drawn = self.draw(sampled, self.sample_rows, rng) if sampled else {}
        for node in sampled:
            counts = np.bincount(drawn[node], minlength=len(self.states[node]))
            marginals[node] = counts / counts.sum()
        return marginals, sampled


@dataclass(frozen=True, eq=False)
class _Averaged(Probabilities):
    """A table after a cut, with the sources whose marginals had to be sampled."""

    sampled: tuple[str, ...] = ()


def fed(table: Floats, feeds: Mapping[int, Floats]) -> Floats:
    """Return a table averaged along each axis in `feeds` with those weights; the axes remain."""
    for axis, weights in feeds.items():
        table = np.expand_dims(np.tensordot(table, weights, (axis, 0)), axis)
    return table
