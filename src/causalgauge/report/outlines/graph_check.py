"""The outline of a graph checked against the data."""

from collections.abc import Sequence

from causalgauge.data.grid import Grid
from causalgauge.data.text import counted
from causalgauge.discovery.check import GraphCheck
from causalgauge.report.charts.graph import marked_graph_chart
from causalgauge.report.outline import Outline
from causalgauge.report.prose.sentence import Sentence
from causalgauge.results.arrow import Arrow
from causalgauge.results.wording import link_text, p_text


def outline(check: GraphCheck, show_rows: bool) -> Outline:
    """Return the missing and the idle arrows."""
    faults = {"Missing from the graph": check.missing, "In the graph, but idle": check.idle}
    summary = (
        f"The data insist on {counted(len(check.missing), 'arrow')} that the graph lacks, "
        f"and show nothing for {counted(len(check.idle), 'arrow')} that it has."
        if check.missing or check.idle
        else "The graph agrees with the data: no arrow was found missing or idle."
    )
    marks = {
        "missing": [(arrow.cause, arrow.effect) for arrow in check.missing],
        "idle": [(arrow.cause, arrow.effect) for arrow in check.idle],
    }
    arrows = (*check.missing, *check.idle)
    return Outline(
        "A graph against the data",
        Sentence(summary),
        check.to_frame().to_dict("records"),
        tables={heading: _tests_grid(found) for heading, found in faults.items() if found},
        charts={"graph": lambda: [[marked_graph_chart(arrows, marks)]]} if arrows else {},
        columns=check.columns,
        notes=check.notes,
        source=check.source,
    )


def _tests_grid(arrows: Sequence[Arrow]) -> Grid:
    rows = [[a.cause, f"{link_text(a)} {a.effect}", p_text(a.p_value or 0.0)] for a in arrows]
    return Grid(["cause", "   effect", "p-value"], rows, numeric=(2,))
