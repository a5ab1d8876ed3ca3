"""A variable known only through its kernel: strings, graphs or any other objects."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from causalgauge.data.errors import InputError
from causalgauge.numerics.arrays import Floats, Ints

# A kernel written in Python is called once for each pair: 12.5 million times at this size.
MOST_OBJECTS = 5000


class Gram:
    """Observations given by their similarities: `matrix[i, j]` is the kernel of rows i and j."""

    def __init__(self, matrix: ArrayLike) -> None:
        try:
            self.matrix: Floats = np.asarray(matrix, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"A Gram matrix must hold numbers: {error}.") from None
        shape = self.matrix.shape
        if len(shape) != 2 or shape[0] != shape[1] or not self.matrix.size:
            raise InputError(f"A Gram matrix must be square, and this one has the shape {shape}.")
        if not np.isfinite(self.matrix).all():
            raise InputError("The Gram matrix has missing or infinite entries. Drop those rows.")
        if np.abs(self.matrix - self.matrix.T).max() > 1e-6 * np.abs(self.matrix).max():
            raise InputError("The Gram matrix is not symmetric. A kernel has k(a, b) = k(b, a).")
        # Each observation's row of the matrix; equal objects share one.
        self.positions: Ints = np.arange(shape[0])

    @classmethod
    def of(cls, objects: Iterable[Any], kernel: Callable[[Any, Any], float]) -> "Gram":
        """Return the observations `objects` under `kernel(a, b)`, called once a distinct pair."""
        items = list(objects)
        keys = [_key(item) for item in items]
        distinct = dict(zip(keys, items, strict=True))
        if len(distinct) > MOST_OBJECTS:
            raise InputError(
                f"There are {len(distinct):,} distinct objects, and a kernel function serves at "
                f"most {MOST_OBJECTS:,}. Use a sample of the rows."
            )
        kept = list(distinct.values())
        lower = np.zeros((len(kept), len(kept)))
        for row, item in enumerate(kept):
            values = np.array([kernel(item, other) for other in kept[: row + 1]])
            if values.size != row + 1 or values.dtype.kind not in "biuf":
                raise InputError("A kernel function must return one number for two objects.")
            lower[row, : row + 1] = values.ravel()
        gram = cls(lower + np.tril(lower, -1).T)
        position = {key: row for row, key in enumerate(distinct)}
        gram.positions = np.array([position[key] for key in keys])
        return gram

    def __len__(self) -> int:
        return len(self.positions)


def _key(item: Any) -> Hashable:
    """Return the object, or its identity if it cannot be hashed."""
    try:
        hash(item)
    except TypeError:
        return ("unhashable", id(item))
    return item
