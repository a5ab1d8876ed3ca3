"""Sums of products of tables, within a memory limit."""

from collections.abc import Sequence
from typing import TypeAlias

from causalgauge.numerics.arrays import Floats

# A table with the name of each axis.
Factor: TypeAlias = tuple[tuple[str, ...], Floats]

# One step holds about four float64 tables: two inputs, a reordered copy and the result.
_BYTES_PER_ENTRY = 32
# Tables that fit can still take a minute to multiply, by when sampling would long be done.
_OPERATIONS_PER_ENTRY, _ALWAYS_QUICK = 16, 10**8


class TooDense(Exception):
    """No order of multiplication was found that stays within the limit."""


def contract(factors: Sequence[Factor], kept: Sequence[str], memory_limit: int) -> Floats:
    """Return the product of the factors summed over all axes but `kept`, in that order.

    The whole order is planned first, so `TooDense` comes before memory is spent.
    """
    import opt_einsum

    most = memory_limit // _BYTES_PER_ENTRY
    sizes = {name: n for names, t in factors for name, n in zip(names, t.shape, strict=True)}
    # An axis of length 1 costs nothing, but would count towards NumPy's limit on axes.
    letters = {name: opt_einsum.get_symbol(i) for i, name in enumerate(sizes) if sizes[name] > 1}
    tables = [table.squeeze() for _, table in factors]
    scopes = (*(names for names, _ in factors), kept)
    *inputs, output = ("".join(letters.get(name, "") for name in scope) for scope in scopes)

    def growth(product: int, left: int, right: int, *_: object) -> int:
        """The planner's usual cost. It gives up early, since a hopeless plan can take seconds."""
        if max(left, right) > most:
            raise TooDense
        return product - left - right

    lengths = {letter: sizes[name] for name, letter in letters.items()}
    order = opt_einsum.paths.greedy(list(map(set, inputs)), set(output), lengths, cost_fn=growth)
    equation = f"{','.join(inputs)}->{output}"
    _, plan = opt_einsum.contract_path(equation, *tables, optimize=order)
    slow = plan.opt_cost > max(_OPERATIONS_PER_ENTRY * most, _ALWAYS_QUICK)
    if plan.largest_intermediate > most or slow:
        raise TooDense
    product = opt_einsum.contract(equation, *tables, optimize=order)
    return product.reshape([sizes[name] for name in kept])
