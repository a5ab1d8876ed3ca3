"""Sums of products of tables, by variable elimination within a memory limit."""

import heapq
import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from causalgauge.numerics.arrays import Floats

# A table with the name of each axis.
Factor: TypeAlias = tuple[tuple[str, ...], Floats]

# One step holds up to four float64 tables the size of its product: inputs, product and sum.
BYTES_PER_ENTRY = 32


class TooDense(Exception):
    """No order of elimination was found that stays within the memory limit."""


def contract(factors: Sequence[Factor], kept: Sequence[str], memory_limit: int) -> Floats:
    """Return the product of the factors summed over all axes but `kept`, in that order.

    The whole order of elimination is planned first, so `TooDense` comes before memory is spent.
    """
    sizes = {
        name: n for names, table in factors for name, n in zip(names, table.shape, strict=True)
    }
    # An axis of length 1 costs nothing, but would count towards NumPy's limit on axes.
    factors = [(tuple(n for n in names if sizes[n] > 1), t.squeeze()) for names, t in factors]
    wanted = [name for name in kept if sizes[name] > 1]
    order = _plan([names for names, _ in factors], wanted, sizes, memory_limit // BYTES_PER_ENTRY)
    turn = {name: step for step, name in enumerate(order)}
    buckets: list[list[Factor]] = [[] for _ in range(len(order) + 1)]

    def file(factor: Factor) -> None:
        steps = (turn[name] for name in factor[0] if name in turn)
        buckets[min(steps, default=len(order))].append(factor)

    for factor in factors:
        file(factor)
    for name, bucket in zip(order, buckets, strict=False):
        file(_multiply(bucket, summing=name))
        bucket.clear()
    names, table = _multiply(buckets[-1])
    return table.transpose([names.index(name) for name in wanted]).reshape([sizes[n] for n in kept])


def _multiply(factors: list[Factor], summing: str | None = None) -> Factor:
    """Multiply small tables first, and sum over one axis during the last product."""
    names: tuple[str, ...] = ()
    product = np.ones(())
    for count, (other_names, other) in enumerate(sorted(factors, key=lambda f: f[1].size), 1):
        axis = {name: i for i, name in enumerate(dict.fromkeys(names + other_names))}
        result = tuple(name for name in axis if name != summing or count < len(factors))
        left, right, out = ([axis[n] for n in group] for group in (names, other_names, result))
        operands: tuple[Any, ...] = (product, left, other, right, out)
        names, product = result, np.einsum(*operands)
    return names, product


def _plan(
    scopes: list[tuple[str, ...]], kept: list[str], sizes: dict[str, int], most_entries: int
) -> list[str]:
    """Return an order of elimination: always the variable that joins the fewest strangers.

    This is the weighted min-fill rule, with the size of the product breaking ties.
    """
    if math.prod(sizes[name] for name in kept) > most_entries:
        raise TooDense
    near: dict[str, set[str]] = {}
    for scope in (*scopes, kept):
        for name in scope:
            near.setdefault(name, set()).update(other for other in scope if other != name)

    def cost(name: str) -> tuple[float, float, str]:
        entries = sizes[name] * math.prod(sizes[other] for other in near[name])
        if entries > most_entries:
            return math.inf, math.inf, name
        pairs = combinations(near[name], 2)
        return sum(sizes[a] * sizes[b] for a, b in pairs if b not in near[a]), entries, name

    costs = {name: cost(name) for name in near if name not in kept}
    queue = sorted(costs.values())
    order = []
    while costs:
        fill, _, name = entry = heapq.heappop(queue)
        if costs.get(name) != entry:
            continue
        if math.isinf(fill):
            raise TooDense
        order.append(name)
        del costs[name]
        joined = near.pop(name)
        for other in joined:
            near[other] |= joined
            near[other] -= {name, other}
        for other in joined & costs.keys():
            costs[other] = cost(other)
            heapq.heappush(queue, costs[other])
    return order
