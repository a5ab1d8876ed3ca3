"""The outline of a comparison of measures."""

from dataclasses import replace

from causalgauge.queries.rivals.comparison import Comparison
from causalgauge.report.charts.strengths import measures_chart
from causalgauge.report.outline import Outline
from causalgauge.report.prose.sentence import named_arrows


def outline(comparison: Comparison, show_rows: bool) -> Outline:
    """Return the measures as a table and as bars."""
    names = named_arrows(comparison.arrows)
    return Outline(
        "Measures of influence",
        replace(names, words=f"Causal strength and its rivals, for {names.words}."),
        comparison.to_dict()["measures"],
        tables={"Beside other measures": comparison.grid()},
        charts={"measures": lambda: [[measures_chart(comparison.measures)]]},
        notes=comparison.notes,
        source=comparison.source,
    )
