"""What each kind of result has to show, whether in a terminal, a page, a figure or a CSV file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, TypeAlias

from causalgauge.data.errors import InputError
from causalgauge.data.graph import Pair
from causalgauge.data.grid import Grid
from causalgauge.data.text import counted
from causalgauge.queries.cuttable import cuts_of
from causalgauge.queries.rivals.comparison import Comparison
from causalgauge.report.charts.chart import Chart
from causalgauge.report.charts.graph import graph_chart, marked_graph_chart
from causalgauge.report.charts.mechanism import fit_charts, portrait_charts
from causalgauge.report.charts.strengths import (
    intervals_chart,
    lag_charts,
    measures_chart,
    votes_chart,
)
from causalgauge.report.cuts import ComparedStrengths, Cut
from causalgauge.report.findings import (
    Finding,
    Sentence,
    caveats,
    findings,
    headline,
    listed,
)
from causalgauge.report.glossary import READING_FITS, glossary
from causalgauge.results.arrow import Arrow, Strength, records
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.results.direction import Direction
from causalgauge.results.display import arrows_grid
from causalgauge.results.wording import amount_text, link_text, p_text, reading_aid

if TYPE_CHECKING:
    from causalgauge.discovery.check import GraphCheck

Drawing: TypeAlias = Callable[[], list[list[Chart]]]

_CHARTS_IN_A_ROW = 3


@dataclass(frozen=True)
class Outline:
    """The parts of a result's report. Each of `charts` makes its rows of charts when called."""

    subject: str
    headline: Sentence
    records: Sequence[dict[str, Any]]
    findings: Sequence[Finding] = ()
    caveats: Sequence[Sentence] = ()
    tables: dict[str, Grid] = field(default_factory=dict)
    charts: dict[str, Drawing] = field(default_factory=dict)
    glossary: dict[str, str] = field(default_factory=dict)
    columns: Sequence[dict[str, Any]] = ()
    notes: Sequence[str] = ()
    source: str = ""

    @property
    def types(self) -> dict[str, list[dict[str, Any]]]:
        """The columns that were read from a table, by the type that they were taken to have."""
        by_type: dict[str, list[dict[str, Any]]] = {}
        for column in self.columns:
            if "missing" in column:
                by_type.setdefault(column["type"], []).append(column)
        return by_type

    @property
    def title(self) -> str:
        """The subject and the name of the file it came from, without its folder."""
        name = PurePath(self.source).name
        return self.subject if name in ("", "-") else f"{self.subject} in {name}"


def outline_of(result: Any, show_rows: bool = False) -> Outline:
    """Return the outline of any result. With `show_rows` its charts draw single rows."""
    match result:
        case ArrowResult():
            return _of_arrows(result)
        case Direction():
            return _of_direction(result, show_rows)
        case Cut():
            return _of_cut(result, show_rows)
        case Strength():
            return _of_strength(result, Sentence("The cut"))
        case Comparison():
            return _of_comparison(result)
    # This brings in the whole search, which the results above can do without.
    from causalgauge.discovery.check import GraphCheck

    if isinstance(result, GraphCheck):
        return _of_check(result)
    raise InputError(
        f"A {type(result).__name__} is not a result. Pass what analyze(), discover(), strengths() "
        "or direction() returns."
    )


def _of_arrows(result: ArrowResult) -> Outline:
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
    )


def _of_direction(result: Direction, show_rows: bool) -> Outline:
    charts: dict[str, Drawing] = {}
    tables = {}
    # Asking whether there are fits would make them, and most results are never drawn.
    if result.fits != ():
        charts["fits"] = lambda: [fit_charts(fit, show_rows) for fit in result.fits]
    forward, backward = f"{result.x} -> {result.y}", f"{result.y} -> {result.x}"
    if len(result.votes) > 1:
        charts["votes"] = lambda: [[votes_chart(result.votes, forward, backward)]]
        rows = [
            [name, f"{vote:+.3f}", forward if vote > 0 else backward if vote < 0 else "neither"]
            for name, vote in result.votes.items()
        ]
        tables["Votes"] = Grid(["score", "vote", "favours"], rows, numeric=(1,))
    record = {k: v for k, v in result.to_dict().items() if k not in ("format", "votes", "notes")}
    how = f"The method was '{result.method}', on {counted(result.rows, 'row')}."
    return Outline(
        "Which way it points",
        Sentence(result.summary),
        [record],
        tables=tables,
        charts=charts,
        glossary=READING_FITS if "fits" in charts else {},
        notes=(how, *result.notes),
        source=result.source,
    )


def _of_strength(strength: Strength, cut: Sentence) -> Outline:
    arrow = Arrow.measured("", "", strength)
    words = f"{cut.words} costs {amount_text(strength)}, {reading_aid(strength)}."
    unsure = " It is not pinned down by the data." if strength.pinned_down is False else ""
    return Outline(
        "The strength of a cut",
        Sentence(words + unsure, cut.names),
        [{name: value for name, value in records((arrow,))[0].items() if value != ""}],
        glossary=glossary((arrow,)),
        notes=strength.notes,
        source=strength.source,
    )


def _of_cut(cut: Cut, show_rows: bool) -> Outline:
    model, names = cut.model, _named(cut.arrows)
    together = " together" if len(cut.arrows) > 1 else ""
    outline = _of_strength(cut.strength, replace(names, words=f"Cutting {names.words}{together}"))
    targets = dict.fromkeys(effect for _, effect in cut.arrows)
    around = [Arrow(cause, target) for target in targets for cause in model.parents[target]]
    charts: dict[str, Drawing] = {
        "graph": lambda: [[marked_graph_chart(around, {"cut": cut.arrows}, "kept")]]
    }
    if len(cut.arrows) == 1:
        charts["data"] = lambda: [
            portrait_charts(p, show_rows)
            for p in [cuts_of(model).partial_dependence(*cut.arrows[0])]
            if p
        ]
    compared = _of_comparison(cut.comparison) if cut.comparison else None
    return replace(
        outline,
        records=compared.records if compared else [{"cut": str(names), **outline.records[0]}],
        tables=compared.tables if compared else {},
        charts=charts | (compared.charts if compared else {}),
        columns=model.columns,
        notes=cut.notes,
        source=model.source,
    )


def _of_comparison(comparison: Comparison) -> Outline:
    names = _named(comparison.arrows)
    return Outline(
        "Measures of influence",
        replace(names, words=f"Causal strength and its rivals, for {names.words}."),
        comparison.to_dict()["measures"],
        tables={"Beside other measures": comparison.grid()},
        charts={"measures": lambda: [[measures_chart(comparison.measures)]]},
        notes=comparison.notes,
        source=comparison.source,
    )


def _of_check(check: "GraphCheck") -> Outline:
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


def _named(arrows: Sequence[Pair]) -> Sentence:
    return listed([f"{cause} -> {effect}" for cause, effect in arrows], most=8)


def _in_rows(charts: list[Chart]) -> list[list[Chart]]:
    return [charts[i : i + _CHARTS_IN_A_ROW] for i in range(0, len(charts), _CHARTS_IN_A_ROW)]
