"""A node's parents, as the user lists them or as its function's arguments name them."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

from causalgauge.data.errors import InputError, match_name, quoted
from causalgauge.models.requests import listed


def argument_names(function: Callable[..., Any]) -> tuple[str, ...]:
    """Return the arguments that a function must be given, in order."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return ()
    starred = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return tuple(p.name for p in parameters if p.kind not in starred and p.default is p.empty)


def checked_parents(node: str, names: Any, nodes: Collection[str]) -> tuple[str, ...]:
    """Return a node's parents in the model's spelling."""
    where = f"the model, but it is a parent of '{node}'"
    parents = tuple(match_name(name, nodes, "node", where) for name in listed(names))
    if len(set(parents)) < len(parents):
        raise InputError(f"Node '{node}' lists a parent twice in {quoted(parents)}. Remove one.")
    return parents
