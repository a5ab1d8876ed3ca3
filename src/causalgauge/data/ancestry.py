"""The part of a model that some nodes depend on."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def with_ancestors(
    parents: Mapping[Node, Iterable[Node]], nodes: Iterable[Node], stop_at: Collection[Node] = ()
) -> list[Node]:
    """Return the nodes and their ancestors, without looking behind those in `stop_at`."""
    found = dict.fromkeys(nodes)
    waiting = list(found)
    while waiting:
        if (node := waiting.pop()) not in stop_at:
            fresh = [parent for parent in parents[node] if parent not in found]
            found.update(dict.fromkeys(fresh))
            waiting += fresh
    return list(found)
