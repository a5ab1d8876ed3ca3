"""Counterfactual rows beside the real ones, as the command line reports them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from causalgauge.data.privacy import FEWEST_SHOWN
from causalgauge.results.arrow import strict
from causalgauge.results.arrow_results import JSON_FORMAT

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class WhatIf:
    """The rows `before` and `after` some columns were set to `values`. Only CSV holds the rows."""

    values: dict[str, Any]
    before: "pd.DataFrame"
    after: "pd.DataFrame"
    notes: tuple[str, ...] = ()
    columns: tuple[dict[str, Any], ...] = ()
    source: str = field(default="")

    @property
    def changes(self) -> list[dict[str, Any]]:
        """The mean of each number that moved, and the share of each common level of a category."""
        found = []
        for name in self.before.columns:
            old, new = self.before[name], self.after[name]
            known = old.notna() & new.notna()
            old, new = old[known], new[known]
            if name in self.values or known.sum() < FEWEST_SHOWN:
                continue
            if old.dtype.kind in "fiu":
                pairs = {None: (old, new)}
            else:
                old, new = old.astype(str), new.astype(str)
                common = old.value_counts().loc[lambda counts: counts >= FEWEST_SHOWN].index
                pairs = {level: (old == level, new == level) for level in sorted(common)}
            found += [
                {"column": name, "level": level, "before": a.mean(), "after": b.mean()}
                | {"rows_changed": int((a != b).sum())}
                for level, (a, b) in pairs.items()
                if (a != b).any()
            ]
        return found

    def to_dict(self) -> dict[str, Any]:
        """Return the changes as strict JSON."""
        content = {"values": self.values, "rows": len(self.after), "changes": self.changes}
        return strict(
            {"format": JSON_FORMAT, **content, "columns": self.columns, "notes": self.notes}
        )
