"""A node's probabilities, from the forms that people write to one checked array."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from causalgauge.data.errors import InputError, match_name, quoted
from causalgauge.numerics.arrays import Floats

States: TypeAlias = tuple[Hashable, ...]

MAX_TABLE_ENTRIES = 10_000_000
MAX_NETWORK_ENTRIES = 50_000_000
MAX_PARENTS = 30

# Rounding to two decimals moves each probability by less than this; no row may be further off
# than five such errors.
_ROUNDING = 0.005 - 1e-9
# Rows this close to 1 were merely stored in single precision, which is not worth a note.
_UNREMARKABLE = 1e-5


def check_size(node: str, shape: Sequence[int], entries_so_far: int = 0) -> int:
    """Return the entries of a table of this shape, or refuse it before it is built."""
    entries = math.prod(shape)
    if len(shape) - 1 > MAX_PARENTS:
        problem = f"has {len(shape) - 1} parents, over the limit of {MAX_PARENTS}"
    elif entries > MAX_TABLE_ENTRIES:
        problem = f"needs {entries:,} probabilities, over the limit of {MAX_TABLE_ENTRIES:,}"
    elif entries_so_far + entries > MAX_NETWORK_ENTRIES:
        problem = f"takes the network over the limit of {MAX_NETWORK_ENTRIES:,} probabilities"
    else:
        return entries
    raise InputError(f"Node '{node}' {problem}. Use fewer parents or states.")


def checked_states(node: str, states: Any) -> States:
    """Return a node's states: at least one, all different."""
    if isinstance(states, str) or not isinstance(states, Iterable):
        raise InputError(f"The states of '{node}' must be a list, such as ['no', 'yes'].")
    found = tuple(s.item() if isinstance(s, np.generic) else s for s in states)
    if not found:
        raise InputError(f"Node '{node}' has no states. List at least one.")
    if not all(isinstance(state, str | int | float) and state == state for state in found):
        raise InputError(f"The states of '{node}' must be words or numbers, not {quoted(found)}.")
    if len(set(found)) < len(found):
        raise InputError(f"Node '{node}' lists a state twice among {quoted(found)}. Rename one.")
    return found


def state_index(node: str, states: States, state: Any) -> int:
    """Return the position of a state, matched by its text if not by its value."""
    if isinstance(state, Hashable) and state in states:
        return states.index(state)
    texts = [str(known) for known in states]
    return texts.index(match_name(state, texts, "state", f"node '{node}'"))


def build_table(
    node: str, written: Any, causes: Mapping[str, States], states: States | None, so_far: int
) -> tuple[Floats, States]:
    """Return a node's states and its table, with one axis per cause and the node's own last.

    `written` is an array, a dict from the causes' states to rows, or a function of those states.
    `so_far` counts the entries of the network's other tables.
    """
    shape = [len(known) for known in causes.values()]
    check_size(node, [*shape, len(states) if states else 2], so_far)
    if callable(written):
        written, states = _from_rows(node, _called(node, written, causes), causes, states, so_far)
    elif isinstance(written, Mapping):
        rows = _looked_up(node, written, causes) if causes else [written]
        written, states = _from_rows(node, rows, causes, states, so_far)
    table = _numbers(node, written)
    size = len(states) if states else table.shape[-1] if table.ndim else 0
    if not size or table.shape not in {(*shape, size), (math.prod(shape), size)}:
        layout = f"one row for each combination of {quoted(causes)}" if causes else "one row"
        raise InputError(
            f"The table of '{node}' has shape {table.shape}, not {(*shape, size or 2)}. "
            f"It needs {layout}, with one probability per state; check its parents and states."
        )
    check_size(node, [*shape, size], so_far)
    return table.reshape(*shape, size), states or tuple(range(size))


def normalised(node: str, table: Floats, causes: Mapping[str, States]) -> tuple[Floats, bool]:
    """Return the table with rows that sum to 1, and whether any had been visibly rounded."""
    invalid = ~((table >= 0) & (table <= 1 + _ROUNDING)).all(axis=-1)
    if invalid.any():
        raise InputError(
            f"{row_name(node, causes, int(invalid.argmax()))} holds a value that is not "
            "between 0 and 1. Write probabilities, not percentages or counts."
        )
    sums = table.sum(axis=-1, keepdims=True)
    errors = np.abs(sums - 1).ravel()
    wrong = errors > _ROUNDING * min(table.shape[-1], 5)
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{row_name(node, causes, row)} sums to {sums.flat[row]:.6g}, not 1. Correct that row."
        )
    return table / sums, bool(errors.max() > _UNREMARKABLE)


def row_name(node: str, causes: Mapping[str, States], row: int) -> str:
    """Return the start of a sentence about one row of a node's table."""
    if not causes:
        return f"The table of '{node}'"
    position = np.unravel_index(row, [len(states) for states in causes.values()])
    values = (f"{c} = {states[i]}" for (c, states), i in zip(causes.items(), position, strict=True))
    return f"The row of '{node}' for {', '.join(values)}"


def _numbers(node: str, written: Any) -> Floats:
    try:
        return np.asarray(written, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"The table of '{node}' must hold numbers, in rows of equal length. Check each row, "
            "and that `parents` lists the node's parents."
        ) from None


def _called(node: str, function: Callable[..., Any], causes: Mapping[str, States]) -> list[Any]:
    rows: list[Any] = []
    try:
        for combination in product(*causes.values()):
            rows.append(function(*combination))
    except Exception as error:
        raise InputError(
            f"{row_name(node, causes, len(rows))} could not be computed: its function raised "
            f"{error!r}. It is called with one state of each parent."
        ) from error
    return rows


def _looked_up(node: str, written: Mapping[Any, Any], causes: Mapping[str, States]) -> list[Any]:
    shape = [len(states) for states in causes.values()]
    rows = {}
    for key, row in written.items():
        combination = key if isinstance(key, tuple) else (key,)
        if len(combination) != len(causes):
            raise InputError(
                f"The table of '{node}' has the key {key!r}. Give one state for each of "
                f"{quoted(causes)}, in that order."
            )
        position = list(map(state_index, causes, causes.values(), combination))
        rows[int(np.ravel_multi_index(position, shape))] = row
    for index in range(math.prod(shape)):
        if index not in rows:
            raise InputError(f"{row_name(node, causes, index)} is missing. Add it.")
    return [rows[index] for index in range(len(rows))]


def _from_rows(
    node: str, rows: list[Any], causes: Mapping[str, States], states: States | None, so_far: int
) -> tuple[Any, States | None]:
    """Return rows as numbers. Each is a list of probabilities, a dict of them, or a sure state."""
    lists = [isinstance(row, list | tuple | np.ndarray) for row in rows]
    if all(lists):
        return rows, states
    if any(lists) or not all(isinstance(row, Mapping | Hashable) for row in rows):
        raise InputError(
            f"The rows of '{node}' are of mixed kinds. Make them all lists of probabilities, or "
            "all states and dicts of probability by state."
        )
    rows = [row if isinstance(row, Mapping) else {row: 1.0} for row in rows]
    if states is None:
        states = checked_states(node, dict.fromkeys(state for row in rows for state in row))
        if not any(isinstance(state, str) for state in states):
            states = tuple(sorted(states, key=float))  # type: ignore[arg-type]
    check_size(node, [len(rows), len(states)], so_far)
    column = {state: index for index, state in enumerate(states)}
    table = np.zeros((len(rows), len(states)), dtype=object)
    for index, row in enumerate(rows):
        for state, chance in row.items():
            known = column[state] if state in column else state_index(node, states, state)
            table[index, known] = chance
    return table, states
