"""Typed columns, ready for arithmetic."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from causalgauge.data.errors import InputError, match_name, quoted
from causalgauge.data.grid import Grid, grid_html, grid_text
from causalgauge.data.rows import Clusters, Independent, Rows, Selection, Timeline
from causalgauge.numerics.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["continuous", "count", "ordinal", "category"]

UNIT_ROLE = "the unit that each row is from"
TIME_ROLE = "the time of each row"

NO_LABEL = "(missing)"

DAY = 86_400.0  # seconds


@dataclass(frozen=True, eq=False)
class Column:
    """One variable. `values` is NaN where missing; with `levels` it holds positions in them.

    A category always has levels, an ordinal only when its values were words. `censored` says for
    each row whether the true value is at most (-1), at least (+1) or exactly (0) the stored one.
    It is None if no cell is censored.

    The rest says how to read further rows: dates are days `since` a moment in seconds from 1970,
    and they or a unit's label were made of the columns `parts`. The `codes` stand for a missing
    number, and a tick box is blank or has the word `ticked`. A `hidden` column has no cells, and a
    trait is known by its `readings`.
    """

    name: str
    kind: Kind
    values: Floats
    levels: tuple[str, ...] = ()
    censored: Ints | None = None
    since: float | None = None
    parts: tuple[str, ...] = ()
    codes: tuple[float, ...] = ()
    ticked: str | None = None
    hidden: bool = False
    readings: tuple["Reading", ...] = ()

    def take(self, rows: Ints | Bools | slice) -> Self:
        """Return the column with only these rows."""
        sides = None if self.censored is None else self.censored[rows]
        censored = sides if sides is not None and sides.any() else None
        return replace(self, values=self.values[rows], censored=censored)


@dataclass(frozen=True, eq=False)
class Reading:
    """A column that measures a trait: (value - mean) / deviation = loading * trait + error."""

    column: Column
    mean: float
    deviation: float
    loading: float


def joined_label(labels: Iterable[str]) -> str:
    """Return the label of a unit that several columns name together."""
    return " + ".join(labels)


def as_units(column: Column) -> Column:
    """Return a column as labels of units, with codes from 0 and without gaps.

    The rows that have no label are one more unit, the last, until the rows' relations are settled.
    """
    values, codes = np.unique(column.values, return_inverse=True)
    levels = (
        NO_LABEL if np.isnan(v) else column.levels[int(v)] if column.levels else f"{v:.15g}"
        for v in values.tolist()
    )
    parts = column.parts if column.levels else ()
    return Column(column.name, "category", codes.astype(float), tuple(levels), parts=parts)


@dataclass(frozen=True, eq=False)
class Clock:
    """When each row was recorded: seconds since 1970 if `dated`, else the column's own numbers.

    A row number only orders the rows, where a time also `spaces` them.
    """

    name: str
    values: Floats
    dated: bool
    spaces: bool = True


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The usable columns of some data, in the rows' original order, and what reading decided.

    `set_aside` maps each unused column to the reason. `clock` says when each row was taken, and
    `groupings` in which units, finest first; neither is among `columns`. Nothing causes the
    `exogenous` columns, such as the wave of a panel. `weights` are survey weights. A `counted`
    table was expanded from frequencies. `labels` are the columns, used or not, that may prove to
    name units, as `identifiers` are likely to. `serial` is None until the rows' relations are
    decided. `origin` lets the reader decide afresh under other options; a table that is derived
    from this one or pickled does not carry it.
    """

    columns: tuple[Column, ...]
    source: str = "the data"
    notes: tuple[str, ...] = ()
    set_aside: dict[str, str] = field(default_factory=dict)
    clock: Clock | None = None
    groupings: tuple[Column, ...] = ()
    related: Rows | None = None
    weights: Floats | None = None
    exogenous: tuple[str, ...] = ()
    counted: bool = False
    labels: tuple[Column, ...] = ()
    identifiers: frozenset[str] = frozenset()
    serial: bool | None = None
    origin: object = field(default=None, init=False)

    def __len__(self) -> int:
        return len(self.columns[0].values) if self.columns else 0

    def __getitem__(self, name: str) -> Column:
        names = self.names
        if name not in names:
            name = match_name(name, (*names, *self.set_aside), where=self.source)
        if name not in names:
            raise InputError(
                f"Column '{name}' of {self.source} was set aside: {self.set_aside[name]}. "
                "Choose another, or give it a type with --types."
            )
        return self.columns[names.index(name)]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "origin": None}

    def __repr__(self) -> str:
        return grid_text(self._summary())

    def _repr_html_(self) -> str:
        return grid_html(self._summary())

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the usable columns."""
        return tuple(column.name for column in self.columns)

    @property
    def group(self) -> Column | None:
        """The finest grouping, which in a series tells the recordings apart."""
        return self.groupings[0] if self.groupings else None

    @property
    def rows(self) -> Rows:
        """How the rows are related: as `related` says, or else by their groupings."""
        if self.related is not None:
            return self.related
        if not self.groupings:
            return Independent(len(self))
        return Clusters.of(*(grouping.values for grouping in self.groupings[:2]))

    def take(self, rows: Selection) -> "Table":
        """Return only these rows, with their times, units, weights and relations."""
        return replace(
            self,
            columns=tuple(column.take(rows) for column in self.columns),
            clock=self.clock and replace(self.clock, values=self.clock.values[rows]),
            groupings=tuple(grouping.take(rows) for grouping in self.groupings),
            labels=tuple(label.take(rows) for label in self.labels),
            weights=None if self.weights is None else self.weights[rows],
            related=None if self.related is None else self.related.take(rows),
        )

    def complete(self, names: Iterable[str]) -> Bools:
        """Return which rows have a value in every one of these columns."""
        present = np.ones(len(self), dtype=bool)
        for name in names:
            present &= ~np.isnan(self[name].values)
        return present

    def describe(self) -> tuple[dict[str, Any], ...]:
        """Return each column's name, type and levels, or why it was set aside, for a result."""
        used = [
            {"name": c.name, "type": c.kind, "missing": int(np.isnan(c.values).sum())}
            | ({"levels": list(c.levels)} if c.levels else {})
            | ({} if c.censored is None else {"censored": int(np.count_nonzero(c.censored))})
            for c in self.columns
        ]
        unused = [{"name": name, "set_aside": why} for name, why in self.set_aside.items()]
        return (*used, *unused)

    @property
    def clock_parts(self) -> tuple[str, ...]:
        """The columns that the clock was made from, which share their reason to be aside."""
        if self.clock is None:
            return ()
        role = self.set_aside.get(self.clock.name)
        return tuple(n for n, why in self.set_aside.items() if why == role) or (self.clock.name,)

    def to_frame(self) -> "pd.DataFrame":
        """Return the usable columns as a pandas frame, indexed by the group and clock if any."""
        import pandas as pd

        def labelled(column: Column) -> Any:
            if not column.levels:
                return column.values
            codes = np.nan_to_num(column.values, nan=-1).astype(int)
            return pd.Categorical.from_codes(codes, column.levels, column.kind == "ordinal")

        frame = pd.DataFrame({column.name: labelled(column) for column in self.columns})
        index = [pd.Index(labelled(grouping), name=grouping.name) for grouping in self.groupings]
        if clock := self.clock:
            times = pd.to_datetime(clock.values, unit="s") if clock.dated else clock.values
            index.append(pd.Index(times, name=clock.name))
        return frame.set_index(index) if index and self.columns else frame

    def canonical(self) -> "Table":
        """Return the columns, and rows that are not in time order, as their content orders them.

        Folds, subsamples and tie-breaks taken by position are then the same however the file was
        sorted, and the rows are well shuffled, so any slice of them is a random sample.
        """
        columns = sorted(self.columns, key=lambda column: (_shape(column.values), column.name))
        table = replace(self, columns=tuple(columns))
        if isinstance(self.related, Timeline):
            return table
        sides = [c.censored.astype(float) for c in columns if c.censored is not None]
        sides += [] if self.weights is None else [self.weights]
        rows = sorted_rows([*sides, *(c.values for c in (*self.groupings, *columns))])
        return table.take(rows[np.random.default_rng(0).permutation(len(rows))])

    def _summary(self) -> Grid:
        rows: list[tuple[str, ...]] = [
            (c.name, c.kind, f"{np.isnan(c.values).sum():,}", _extent(c)) for c in self.columns
        ]
        rows += [(name, "set aside", "", why) for name, why in self.set_aside.items()]
        legend = [("-", line) for line in (f"{len(self):,} rows of {self.source}.", *self.notes)]
        return Grid(("column", "type", "missing", "values"), rows, (2,), legend=legend)


def _extent(column: Column) -> str:
    """Return a column's levels or its range, in a few words."""
    if column.levels:
        return quoted(column.levels, 5)
    present = column.values[~np.isnan(column.values)]
    return f"{present.min():.7g} to {present.max():.7g}" if present.size else ""


def sorted_rows(keys: list[Floats]) -> Ints:
    """Return the order of np.lexsort, sorting by the other keys only where the last has ties."""
    if not keys or not len(keys[0]):
        return np.arange(0)
    rows = np.argsort(keys[-1])
    ordered = keys[-1][rows]
    level = ~(ordered[1:] > ordered[:-1])
    tied = np.flatnonzero(np.append(level, False) | np.append(False, level))
    among = np.sort(rows[tied])
    rows[tied] = among[np.lexsort([key[among] for key in keys])]
    return rows


def _shape(values: Floats) -> float:
    """Return a number that tells columns apart and ignores their units and the order of rows."""
    present = values[~np.isnan(values)]
    if not present.size or np.ptp(present) == 0:
        return 0.0
    return round(float(np.abs(present - present.mean()).mean() / present.std()), 5)
