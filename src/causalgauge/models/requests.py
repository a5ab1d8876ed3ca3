"""What a user asks of a model, checked and matched to its nodes, and values in their terms."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from causalgauge.data.errors import InputError, match_name, quoted
from causalgauge.data.graph import Pair, as_pairs
from causalgauge.models.equations import Values
from causalgauge.models.exact.probability_tables import States


def cut_parents(
    parents: Mapping[str, tuple[str, ...]], arrows: Iterable[Pair]
) -> dict[str, tuple[str, ...]]:
    """Return the cut parents of each target, after checking that the model has every arrow."""
    cut: dict[str, set[str]] = {}
    for pair in as_pairs(arrows, "arrows"):
        cause, effect = (match_name(name, parents, "node", "the model") for name in pair)
        if cause not in (causes := parents[effect]):
            known = f"its parents are {quoted(causes)}" if causes else "it has no parents"
            raise InputError(
                f"The model has no arrow {cause} -> {effect}. Check the order: {effect} is the "
                f"effect here, and {known}."
            )
        cut.setdefault(effect, set()).add(cause)
    return {
        target: tuple(cause for cause in parents[target] if cause in causes)
        for target, causes in cut.items()
    }


def listed(names: Any) -> tuple[str, ...]:
    """Return one name, or several, as a tuple of text."""
    alone = isinstance(names, str) or not isinstance(names, Iterable)
    return (str(names),) if alone else tuple(map(str, names))


def queried_nodes(names: Any, nodes: Collection[str]) -> tuple[str, ...]:
    """Return one or more names in the model's spelling, each once."""
    found = tuple(dict.fromkeys(match_name(n, nodes, "node", "the model") for n in listed(names)))
    if not found:
        raise InputError(f"Name at least one node to query, from {quoted(nodes)}.")
    return found


def named(values: Any, what: str) -> dict[str, Any]:
    """Return a user's dict with text keys; None is an empty one."""
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise InputError(f"{what} must be a dict by node name, not a {type(values).__name__}.")
    return {str(name): value for name, value in values.items()}


def by_node(values: Any, nodes: Collection[str], what: str) -> dict[str, Any]:
    """Return a user's dict with its keys in the spelling of the model's nodes."""
    where = f"the model, but {what} names it"
    return {match_name(n, nodes, "node", where): v for n, v in named(values, what).items()}


def labels_of(columns: Iterable[Any], nodes: Collection[str]) -> dict[str, Any]:
    """Return a frame's own label for each node that it has a column of."""
    labels = {}
    for label in columns:
        with suppress(InputError):
            labels[match_name(label, nodes)] = label
    return labels


def decoded(values: Values, states: States | None) -> Any:
    """Return the states at these positions, if there are any; words become a categorical."""
    import pandas as pd

    if states is None:
        return values
    if any(isinstance(state, str) for state in states):
        return pd.Categorical.from_codes(
            np.nan_to_num(1.0 * values, nan=-1).astype(np.intp), list(states)
        )
    if (missing := pd.isna(values)).any():
        return np.array([*states, np.nan])[np.where(missing, -1, values).astype(np.intp)]
    return np.array(states)[values.astype(np.intp)]


def row_count(n: Any) -> int:
    """Return the number of rows to draw."""
    if isinstance(n, bool) or not isinstance(n, Integral) or int(n) < 0:
        raise InputError(f"The number of rows must be a whole number, such as 1000, not {n!r}.")
    return int(n)
