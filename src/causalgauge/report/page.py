"""A result as one HTML page that needs no network."""

import math
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from causalgauge.data.graph import Pair
from causalgauge.data.grid import Grid
from causalgauge.data.privacy import Private, shareable
from causalgauge.data.text import printable
from causalgauge.parallel.workers import Workers
from causalgauge.queries.cuts import Cuts, PartialDependence
from causalgauge.queries.cuttable import cuts_of
from causalgauge.report import findings
from causalgauge.report.charts import style
from causalgauge.report.charts.chart import Chart
from causalgauge.report.charts.graph import overview_chart
from causalgauge.report.charts.mechanism import portrait_charts
from causalgauge.report.charts.svg import chart_svg, key_svg
from causalgauge.report.cuts import ComparedStrengths
from causalgauge.report.outline import outline_of
from causalgauge.results.arrow import Arrow
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.results.display import fields_of
from causalgauge.results.wording import CAUTIONS, rounded_bits

# Each arrow's pictures add about 20 kB to the page.
_MOST_PORTRAITS = 100


@dataclass(frozen=True)
class _Panel:
    """All that the page says about one arrow."""

    arrow: Arrow
    anchor: str
    finding: findings.Finding
    evidence: list[findings.Sentence]
    facts: list[tuple[str, str]]
    other_causes: list[Arrow]
    charts: list[Chart]
    measures: Grid | None


def page_html(result: Any, command: str | None, show_rows: bool, workers: Workers) -> str:
    """Return the page. `command` is the command line that reproduces it."""
    outline = outline_of(result, show_rows)
    content = {"outline": outline, "command": command, "version": version("causalgauge")}
    if not isinstance(result, ArrowResult):
        return _environment().get_template("page.html").render(content)
    template = _environment().get_template("arrows.html")
    return template.render(
        content,
        result=result,
        overview=overview_chart(result.arrows),
        panels=_panels(result, show_rows, workers),
    )


def _panels(result: ArrowResult, show_rows: bool, workers: Workers) -> list[_Panel]:
    portraits = _portraits(result, workers)
    comparisons = result.comparisons if isinstance(result, ComparedStrengths) else ()
    into: dict[str, list[Arrow]] = {}
    for arrow in result.arrows:
        into.setdefault(arrow.effect, []).append(arrow)
    panels = []
    for position, arrow in enumerate(result.arrows):
        portrait = portraits.get((arrow.cause, arrow.effect))
        panels.append(
            _Panel(
                arrow,
                style.anchor_of(position),
                findings.finding(result, position),
                list(findings.direction_evidence(arrow)),
                findings.measurement_facts(arrow),
                [rival for rival in into[arrow.effect] if rival is not arrow],
                portrait_charts(portrait, show_rows) if portrait else [],
                comparisons[position].grid() if comparisons else None,
            )
        )
    return panels


def _portraits(result: ArrowResult, workers: Workers) -> dict[Pair, PartialDependence | None]:
    """Return pictures of the first arrows that came from data. Those of one effect share a fit."""
    if result.model is None:
        return {}
    by_effect: dict[str, list[Pair]] = {}
    for arrow in result.arrows[:_MOST_PORTRAITS]:
        if arrow.rows is not None:
            by_effect.setdefault(arrow.effect, []).append((arrow.cause, arrow.effect))
    families = list(by_effect.values())
    drawn = workers.map(_portray, cuts_of(result.model), families, step="Drawing arrows")
    return {pair: portrait for family in drawn for pair, portrait in family.items()}


def _portray(model: Cuts, pairs: list[Pair]) -> dict[Pair, PartialDependence | None]:
    return {pair: model.partial_dependence(*pair) for pair in pairs}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("causalgauge.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: (
            printable(shareable(value)) if type(value) in (str, Private) else value
        ),
    )
    environment.filters |= {
        "chart_svg": lambda chart: Markup(chart_svg(chart)),
        "key_svg": lambda key: Markup(key_svg(key)),
        "percent_of": lambda value, whole: round(100 * min(value / whole, 1), 1),
        "rounded_bits": rounded_bits,
        "sort_key": _sort_key,
    }
    environment.globals |= {"CAUTIONS": CAUTIONS, "fields_of": fields_of, "style": style}
    return environment


def _sort_key(value: float | None) -> str:
    """Return a number as JavaScript reads it, with a missing one sorting below all others."""
    if value is None:
        return "-Infinity"
    return "Infinity" if math.isinf(value) else f"{value:.6g}"
