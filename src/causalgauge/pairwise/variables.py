"""Whatever a user passes as x, y or `given`, checked and cut to its complete rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.kinds import is_nominal
from causalgauge.data.table import Column, Table, as_units
from causalgauge.kernels.gram import Gram
from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.read.table import as_column

FEWEST_ROWS = 10
# A category keeps its commonest levels and pools the rest, which bounds the cost.
MOST_LEVELS = 30


@dataclass(frozen=True, eq=False)
class Variable:
    """One column or several. With `gram`, the one column holds positions in that matrix."""

    name: str
    columns: tuple[Column, ...]
    gram: Floats | None = None

    def __len__(self) -> int:
        return len(self.columns[0].values)

    @property
    def scalar(self) -> bool:
        """Whether each row is one number or one category."""
        return len(self.columns) == 1 and self.gram is None

    @property
    def numeric(self) -> bool:
        """Whether each row is a number or a vector of numbers."""
        return self.gram is None and not any(map(is_nominal, self.columns))

    @property
    def measured(self) -> bool:
        """Whether each row holds amounts, from which something can be subtracted."""
        return self.gram is None and not any(map(is_category, self.columns))

    def take(self, rows: Ints | Bools | slice) -> "Variable":
        """Return the variable with only these rows."""
        return replace(self, columns=tuple(column.take(rows) for column in self.columns))

    def points(self) -> Floats:
        """Return (rows, d) coordinates, with an indicator for each level of a category."""
        return np.column_stack(
            [indicators(c.values) if is_nominal(c) else c.values for c in self.columns]
        )


@dataclass(frozen=True, eq=False)
class Observations:
    """The rows on which x, y and everything given have values."""

    x: Variable
    y: Variable
    given: tuple[Column, ...] = ()
    notes: tuple[str, ...] = ()
    units: Column | None = None

    @property
    def columns(self) -> tuple[Column, Column]:
        """The first column of x and of y: all there is of scalars."""
        return self.x.columns[0], self.y.columns[0]

    def take(self, rows: Ints) -> "Observations":
        """Return only these rows."""
        given = tuple(column.take(rows) for column in self.given)
        units = self.units and self.units.take(rows)
        return Observations(self.x.take(rows), self.y.take(rows), given, self.notes, units)


def observe(x: Any, y: Any, given: Any = None, group: Any = None) -> Observations:
    """Return the complete rows, or refuse unequal lengths, too few rows or a constant."""
    first, second = _variable(x, "x"), _variable(y, "y")
    if first.name == second.name:
        first, second = replace(first, name="x"), replace(second, name="y")
    others = _given(given, len(first))
    units = [] if group is None else [as_units(columns_of(group, "group")[0])]
    lengths = [(second.name, len(second)), *((c.name, len(c.values)) for c in (*others, *units))]
    for name, length in lengths:
        if length != len(first):
            raise InputError(
                f"'{first.name}' has {len(first):,} rows and '{name}' has {length:,}. "
                "Pass one value of each for every observation."
            )
    columns = (*first.columns, *second.columns, *others)
    complete = np.logical_and.reduce([np.isfinite(column.values) for column in columns])
    rows, notes = int(complete.sum()), []
    if rows < FEWEST_ROWS:
        raise InputError(
            f"'{first.name}' and '{second.name}' have {rows} complete rows, and a direction needs "
            f"at least {FEWEST_ROWS}. Supply more rows."
        )
    if rows < len(first):
        notes.append(f"Left out {len(first) - rows:,} of {len(first):,} rows for missing values.")
    for side in (first, second):
        if side.scalar and any(
            np.array_equal(side.columns[0].values, c.values, True) for c in others
        ):
            raise InputError(f"A given column is the same as '{side.name}'. Leave it out of given.")
    varying = tuple(c for c in (c.take(complete) for c in others) if np.ptp(c.values) > 0)
    return Observations(
        _varying(first.take(complete)),
        _varying(second.take(complete)),
        varying,
        tuple(notes),
        units[0].take(complete) if units else None,
    )


def is_category(column: Column) -> bool:
    """Whether the column is a category, or has only two values."""
    values = column.values
    return column.kind == "category" or bool(
        ((values == values.min()) | (values == values.max())).all()
    )


def level_codes(values: Floats) -> Ints:
    """Number a category's levels from the commonest, pooling those past `MOST_LEVELS`."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    place = np.argsort(np.argsort(-counts, kind="stable"))
    return np.minimum(place, MOST_LEVELS - 1)[position]


def indicators(values: Floats) -> Floats:
    """Return a column of zeros and ones for each level of a category."""
    codes = level_codes(values)
    return np.eye(codes.max() + 1)[codes]


def _variable(values: Any, name: str) -> Variable:
    if isinstance(values, Gram):
        return Variable(
            name, (Column(name, "category", values.positions.astype(float)),), values.matrix
        )
    columns = columns_of(values, name)
    if len(columns) == 1:
        return Variable(columns[0].name, columns)
    labelled = isinstance(values, Table | Mapping) or hasattr(values, "columns")
    return Variable(", ".join(c.name for c in columns) if labelled else name, columns)


def columns_of(values: Any, name: str) -> tuple[Column, ...]:
    """Return the columns of a vector, a matrix, a frame, a dict or a table."""
    if isinstance(values, Column):
        return (values,)
    if isinstance(values, Table):
        return values.columns
    if (
        isinstance(values, str | bytes)
        or not hasattr(values, "__len__")
        or getattr(values, "ndim", 1) == 0
    ):
        raise InputError(f"{name} must be a sequence of values, one a row, not {values!r:.40}.")
    if isinstance(values, Mapping) or hasattr(values, "columns"):
        labels = values if isinstance(values, Mapping) else values.columns
        columns = [_column(values[label], str(label)) for label in labels]
    elif (matrix := _matrix(values, name)) is not None:
        names = [name] if matrix.shape[1] == 1 else [f"{name}{i}" for i in range(matrix.shape[1])]
        columns = [_column(*named) for named in zip(matrix.T, names, strict=True)]
    else:
        label = getattr(values, "name", None)
        columns = [_column(values, name if label in (None, "") else str(label))]
    if len({len(column.values) for column in columns}) != 1:
        raise InputError(f"{name} must have one column, or several of the same length.")
    return tuple(columns)


def _column(values: Any, name: str) -> Column:
    """Return one column, in which two distinct numbers keep their values."""
    column = as_column(values, name)
    if len(column.levels) == 2 and (numbers := np.asarray(values)).dtype.kind in "iuf":
        return Column(name, "continuous", np.where(np.isnan(column.values), np.nan, numbers))
    return column


def _matrix(values: Any, name: str) -> np.ndarray | None:
    """Return values with a vector in each row as an array, and None for plain values."""
    if not isinstance(values, Sequence) and np.ndim(values) == 1:
        return None
    if isinstance(values, Sequence) and not (values and np.ndim(values[0])):
        return None
    try:
        matrix = np.asarray(values)
    except ValueError:
        matrix = np.empty(0)
    if matrix.ndim != 2:
        raise InputError(
            f"{name} must hold one number, word or equally long vector in each row. "
            "For other objects, pass kernels.Gram.of(objects, kernel)."
        )
    return matrix


def _given(given: Any, rows: int) -> tuple[Column, ...]:
    if given is None:
        return ()
    if isinstance(given, list | tuple):
        if all(isinstance(item, str) for item in given) and 0 < len(given) != rows:
            raise InputError(f"given takes the columns' values, not their names: {quoted(given)}.")
        if all(isinstance(item, Column) or _length(item) == rows for item in given):
            return tuple(column for item in given for column in columns_of(item, "given"))
    return columns_of(given, "given")


def _length(item: Any) -> int | None:
    return len(item) if hasattr(item, "__len__") and not isinstance(item, str) else None


def _varying(variable: Variable) -> Variable:
    """Return the variable without its constant columns."""
    columns = tuple(column for column in variable.columns if np.ptp(column.values) > 0)
    if not columns or (variable.gram is not None and np.ptp(variable.gram) == 0):
        raise InputError(
            f"'{variable.name}' is constant, so it is neither a cause nor an effect here. "
            "Choose a variable that varies."
        )
    return replace(variable, columns=columns)
