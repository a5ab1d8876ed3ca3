"""The outline of counterfactual rows."""

from causalgauge.data.grid import Grid
from causalgauge.data.text import counted
from causalgauge.report.charts.estimates import Estimate, estimates_chart
from causalgauge.report.drawing.chart import GREY, Chart, shortened
from causalgauge.report.outline import Outline
from causalgauge.report.prose.sentence import Sentence
from causalgauge.results.what_if import WhatIf

_MOST_CHARTS = 9


def outline(result: WhatIf, show_rows: bool) -> Outline:
    """Return what moved and by how much. The records are the new rows themselves."""
    changes = {
        row["column"] if row["level"] is None else f"share of {row['column']} = {row['level']}": row
        for row in result.changes
    }
    rows = [
        [
            name,
            *(f"{v:,.5g}" for v in (row["before"], row["after"])),
            f"{row['after'] - row['before']:+,.4g}",
            f"{row['rows_changed']:,}",
        ]
        for name, row in changes.items()
    ]
    grid = Grid(["column", "mean", "would be", "change", "rows moved"], rows, numeric=(1, 2, 3, 4))

    def charts() -> list[list[Chart]]:
        each = [
            estimates_chart(
                shortened(name, 40),
                "mean",
                [
                    Estimate("as it was", row["before"], colour=GREY),
                    Estimate("would be", row["after"]),
                ],
            )
            for name, row in list(changes.items())[:_MOST_CHARTS]
        ]
        return [each[start : start + 3] for start in range(0, len(each), 3)]

    moved = len({row["column"] for row in changes.values()})
    setting = " and ".join(["{} been {}"] * len(result.values))
    names = tuple(str(word) for pair in result.values.items() for word in pair)
    what = counted(moved, "other column") if moved else "no other column"
    cells = result.after.convert_dtypes().astype(object)
    return Outline(
        "What if",
        Sentence(f"Had {setting} in these {len(cells):,} rows, {what} would differ.", names),
        cells.where(cells.notna(), None).to_dict("records"),
        tables={"What would change": grid} if rows else {},
        charts={"changes": charts} if rows else {},
        columns=result.columns,
        notes=result.notes,
        source=result.source,
    )
