"""The nodes and tables of a discrete network, gathered as a reader finds them."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from causalgauge.data.errors import InputError, match_name, quoted
from causalgauge.models.exact.discrete_network import DiscreteNetwork
from causalgauge.models.exact.probability_tables import States, check_size, checked_states
from causalgauge.numerics.arrays import Floats


@dataclass
class Draft:
    """A network being read. Each table has one axis per parent and the node's own states last."""

    states: dict[str, States] = field(default_factory=dict)
    parents: dict[str, tuple[str, ...]] = field(default_factory=dict)
    tables: dict[str, Floats] = field(default_factory=dict)
    weighted: list[str] = field(default_factory=list)
    entries: int = 0

    def declare(self, node: str, states: Iterable[object]) -> None:
        """Add a node and its states."""
        if not node:
            raise InputError("A node has no name. Give it one.")
        if node in self.states:
            raise InputError(f"Node '{node}' is declared twice. Rename or remove one.")
        self.states[node] = checked_states(node, states)

    def open_table(self, node: str, parents: Sequence[str]) -> tuple[str, tuple[int, ...]]:
        """Record a node's parents. Return its name as declared, and the shape of its table.

        A table past the size limits is refused here, before it is built.
        """
        if not self.states:
            raise InputError(f"There is a table for '{node}', but no node is declared. Add them.")
        node = match_name(node, self.states, "node")
        if node in self.parents:
            raise InputError(f"Node '{node}' has two tables. Remove one.")
        where = f"the network, but it is a parent of '{node}'"
        self.parents[node] = tuple(match_name(p, self.states, "node", where) for p in parents)
        shape = tuple(len(self.states[name]) for name in (*self.parents[node], node))
        self.entries += check_size(node, shape, self.entries)
        return node, shape

    def network(self, memory_limit: int, source: str) -> DiscreteNetwork:
        """Return the finished network."""
        if bare := [node for node in self.states if node not in self.tables]:
            raise InputError(
                f"There is no table for {quoted(bare)}. Check that the model is complete."
            )
        network = DiscreteNetwork(
            {node: self.tables[node] for node in self.states},
            parents=self.parents,
            states=self.states,
            memory_limit=memory_limit,
            source=source,
        )
        if self.weighted:
            network.notes += (f"Weights were rescaled to sum to 1 in {quoted(self.weighted)}.",)
        return network


def numbers(text: str, node: str, shape: Sequence[int]) -> Floats:
    """Return the numbers that spaces, commas or brackets separate, the last axis fastest."""
    words = text.translate(_SEPARATORS).split()
    try:
        values = np.array(words, dtype=float)
    except ValueError as error:
        found = str(error).partition(": ")[2][:40]
        raise InputError(
            f"The table of '{node}' holds {found}, which is not a number. Correct it, or check for "
            "a missing semicolon before it."
        ) from None
    if len(values) != math.prod(shape):
        commas = len(values) > math.prod(shape) and "." not in text and re.search(r"\d,\d", text)
        advice = "Write decimals with a point." if commas else "Check its states and parents."
        raise InputError(
            f"The table of '{node}' has {len(values):,} numbers where it needs "
            f"{math.prod(shape):,}. {advice}"
        )
    return values.reshape(shape)


def unsupported(node: str, kind: str) -> InputError:
    """Return the refusal of a kind of node."""
    return InputError(
        f"Node '{node}' is of the kind '{kind}', which is not supported. Make it a chance node "
        "with a table of probabilities, or remove it."
    )


_SEPARATORS = str.maketrans(",()", "   ")
