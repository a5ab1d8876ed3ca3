"""The outline of a result with arrows, and the panel that its page has for each."""

from dataclasses import dataclass

from causalgauge.data.graph import Pair
from causalgauge.data.grid import Grid
from causalgauge.parallel.workers import Workers
from causalgauge.queries.cuts import Cuts, PartialDependence
from causalgauge.queries.cuttable import cuts_of
from causalgauge.report.charts import style
from causalgauge.report.charts.graph import graph_chart, overview_chart
from causalgauge.report.charts.mechanism import dependence_charts
from causalgauge.report.charts.strengths import (
    intervals_chart,
    lag_charts,
)
from causalgauge.report.cuts import ComparedStrengths
from causalgauge.report.drawing.chart import Chart
from causalgauge.report.outline import Drawing, Outline
from causalgauge.report.prose.findings import (
    caveats,
    direction_evidence,
    finding,
    findings,
    headline,
    measurement_facts,
)
from causalgauge.report.prose.glossary import glossary
from causalgauge.report.prose.sentence import Finding, Sentence
from causalgauge.results.arrow import Arrow, records
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.results.display import arrows_grid

_CHARTS_IN_A_ROW = 3
# Each arrow's pictures add about 20 kB to the page.
_MOST_PICTURED = 100


@dataclass(frozen=True)
class _Panel:
    """All that the page says about one arrow."""

    arrow: Arrow
    anchor: str
    finding: Finding
    evidence: list[Sentence]
    facts: list[tuple[str, str]]
    other_causes: list[Arrow]
    charts: list[Chart]
    measures: Grid | None


def outline(result: ArrowResult, show_rows: bool) -> Outline:
    """Return the findings, the graph and the tables of arrows."""
    arrows, lagged, rows = result.arrows, result.lagged or (), records(result.arrows)
    measured = any(arrow.bits is not None for arrow in arrows)
    tables = {"Arrows": arrows_grid(arrows)} if arrows else {}
    charts: dict[str, Drawing] = {"graph": lambda: [[graph_chart(arrows, result.nodes)]]}
    if measured:
        charts["strengths"] = lambda: [[intervals_chart(arrows)]]
    if lagged:
        tables["By lag"] = arrows_grid(lagged)
    if any(row.bits is not None for row in lagged):
        charts["lags"] = lambda: _in_rows(lag_charts(lagged))
    if isinstance(result, ComparedStrengths):
        for row, comparison in zip(rows, result.comparisons, strict=True):
            tables[f"Measures of {row['cause']} -> {row['effect']}"] = comparison.grid()
            row |= {measure.name: measure.value for measure in comparison.measures}
    return Outline(
        "Causes and their strengths" if measured else "Causes and effects",
        headline(result),
        rows,
        findings(result),
        caveats(arrows),
        tables,
        charts,
        glossary((*arrows, *lagged)),
        result.columns,
        result.notes,
        result.source,
        "arrows.html",
        lambda workers: {
            "result": result,
            "overview": overview_chart(arrows),
            "panels": _panels(result, show_rows, workers),
        },
    )


def _panels(result: ArrowResult, show_rows: bool, workers: Workers) -> list[_Panel]:
    dependences = _dependences(result, workers)
    comparisons = result.comparisons if isinstance(result, ComparedStrengths) else ()
    into: dict[str, list[Arrow]] = {}
    for arrow in result.arrows:
        into.setdefault(arrow.effect, []).append(arrow)
    panels = []
    for position, arrow in enumerate(result.arrows):
        dependence = dependences.get((arrow.cause, arrow.effect))
        panels.append(
            _Panel(
                arrow,
                style.anchor_of(position),
                finding(result, position),
                list(direction_evidence(arrow)),
                measurement_facts(arrow),
                [rival for rival in into[arrow.effect] if rival is not arrow],
                dependence_charts(dependence, show_rows) if dependence else [],
                comparisons[position].grid() if comparisons else None,
            )
        )
    return panels


def _dependences(result: ArrowResult, workers: Workers) -> dict[Pair, PartialDependence | None]:
    """Return pictures of the first arrows that came from data. Those of one effect share a fit."""
    if result.model is None:
        return {}
    by_effect: dict[str, list[Pair]] = {}
    for arrow in result.arrows[:_MOST_PICTURED]:
        if arrow.rows is not None:
            by_effect.setdefault(arrow.effect, []).append((arrow.cause, arrow.effect))
    families = list(by_effect.values())
    drawn = workers.map(_of_one_effect, cuts_of(result.model), families, step="Drawing arrows")
    return {pair: dependence for family in drawn for pair, dependence in family.items()}


def _of_one_effect(model: Cuts, pairs: list[Pair]) -> dict[Pair, PartialDependence | None]:
    return {pair: model.partial_dependence(*pair) for pair in pairs}


def _in_rows(charts: list[Chart]) -> list[list[Chart]]:
    return [charts[i : i + _CHARTS_IN_A_ROW] for i in range(0, len(charts), _CHARTS_IN_A_ROW)]
