"""How the rows of a table are related, decided once."""

from dataclasses import replace

import numpy as np

from causalgauge.data.rows import Timeline
from causalgauge.data.table import Table
from causalgauge.read.table import as_table, require_enough
from causalgauge.read.tabular.categories import KEPT_LEVELS
from causalgauge.series.clock.detect import serial_dependence
from causalgauge.series.lags.scope import check_lags

# A recording needs about this many rows for its own level to be taken out.
_ROWS_FOR_OWN_LEVEL = 8
_SERIAL_NOTE = (
    "Arrows join values within one row, and their intervals allow for the order in time. "
    "`fit_series` also finds lags and takes out trends and seasons; lags=0 forces independent rows."
)


def with_order_settled(table: Table, lags: int | str) -> tuple[Table, bool]:
    """Return the table, with notes on the choices made, and whether its rows are a series."""
    chosen = check_lags(lags) if lags != 0 else 0
    require_enough(table)
    if chosen:
        return table, True
    automatic = chosen is None
    reason = serial_dependence(table) if automatic else None
    if reason is None and table.group is not None:
        # Recordings that differ in level are a common cause of every column, in time order or not.
        name, count = table.group.name, len(table.group.levels)
        if count <= KEPT_LEVELS and (ungrouped := as_table(table, keep=[name])).group is None:
            table = ungrouped
        elif automatic and len(table) >= _ROWS_FOR_OWN_LEVEL * count:
            reason = f"The rows come in recordings of '{name}', whose levels may differ."
        else:
            table = _noted(
                table,
                f"Differences between the recordings of '{name}' were left in, and can join "
                "unrelated columns.",
            )
    if reason is not None:
        return _noted(
            table, f"{reason} The table was taken as a series; --lags 0 forces independent rows."
        ), True
    if automatic and table.clock is not None:
        table = _noted(
            table,
            "No row depends on the rows before it in time, so they were taken as independent.",
        )
    return table, False


def for_same_row_arrows(table: Table, lags: int | str, method: str) -> Table:
    """Return the table with the relations that `fit`, which has no lags, must allow for."""
    if lags != 0 and (reason := serial_dependence(table)) is not None:
        ignored = f"Method '{method}' ignores that, and so overstates its certainty."
        table = _noted(_noted(table, reason), _SERIAL_NOTE if method == "auto" else ignored)
        keys = [key.values for key in (table.clock, table.group) if key is not None]
        table = table.take(np.lexsort([np.arange(len(table)), *keys]))
        table = replace(table, related=Timeline.unbroken(len(table)))
    return table


def _noted(table: Table, note: str) -> Table:
    return replace(table, notes=(*table.notes, note))
