"""All that a page says about each link."""

from collections.abc import Sequence
from dataclasses import dataclass

from causalgauge.data.grid import Grid
from causalgauge.parallel.workers import Workers
from causalgauge.report.charts.mechanism import dependence_charts
from causalgauge.report.cuts import ComparedStrengths
from causalgauge.report.drawing.chart import Chart
from causalgauge.report.links import Link, link_of
from causalgauge.report.prose.findings import direction_evidence, finding, measurement_facts
from causalgauge.report.prose.sentence import Finding, Sentence
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.results.wording import HIDDEN, standing_of

# Each link's pictures add about 20 kB to the page.
_MOST_PICTURED = 100


@dataclass(frozen=True)
class Panel:
    """One link's panel. Each of `pictures` has a heading, and `others` lists links by heading."""

    link: Link
    finding: Finding
    evidence: list[Sentence]
    facts: list[tuple[str, str]]
    others: list[tuple[Sentence, list[tuple[str, Link]]]]
    pictures: list[tuple[Sentence, list[Chart]]]
    measures: Grid | None

    @property
    def left_out(self) -> bool:
        """Whether the link has data to draw, and no pictures for want of room."""
        return self.link.position >= _MOST_PICTURED and self.link.arrow.rows is not None


def links_of(result: ArrowResult, workers: Workers) -> list[Link]:
    """Return every link, the first of them with their pictures."""
    positions = range(len(result.arrows))
    drawn = positions[: _MOST_PICTURED if result.model else 0]
    pictured = workers.map(link_of, result, drawn, step="Drawing arrows")
    return [*pictured, *(link_of(result, at, pictured=False) for at in positions[len(drawn) :])]


def panels(result: ArrowResult, links: Sequence[Link], show_rows: bool) -> list[Panel]:
    """Return a panel for each link."""
    comparisons = result.comparisons if isinstance(result, ComparedStrengths) else ()
    around = neighbours(links)
    return [
        Panel(
            link,
            finding(link),
            list(direction_evidence(link.arrow)),
            measurement_facts(link),
            _others(link, around[link.arrow.effect]),
            _pictures(link, show_rows),
            comparisons[link.position].grid() if comparisons else None,
        )
        for link in links
    ]


def neighbours(links: Sequence[Link]) -> dict[str, list[tuple[str, Link]]]:
    """Return each column's neighbours, with the links that join them."""
    around: dict[str, list[tuple[str, Link]]] = {}
    for link in links:
        around.setdefault(link.arrow.effect, []).append((link.arrow.cause, link))
        around.setdefault(link.arrow.cause, []).append((link.arrow.effect, link))
    return around


def _others(
    link: Link, around: list[tuple[str, Link]]
) -> list[tuple[Sentence, list[tuple[str, Link]]]]:
    """Return the effect's other neighbours. Only a decided arrow makes one of them a cause."""
    effect, groups = link.arrow.effect, dict[str, list[tuple[str, Link]]]()
    for name, other in around:
        if other is link:
            continue
        if standing_of(other.arrow) is HIDDEN:
            groups.setdefault("Sharing a hidden cause with {}", []).append((name, other))
        elif other.arrow.directed is False:
            groups.setdefault("Linked to {}, direction undecided", []).append((name, other))
        elif other.arrow.effect == effect:
            causes = "Causes of {}" if link.arrow.directed is False else "Other causes of {}"
            groups.setdefault(causes, []).append((name, other))
    return [(Sentence(words, (effect,)), some) for words, some in groups.items()]


def _pictures(link: Link, show_rows: bool) -> list[tuple[Sentence, list[Chart]]]:
    ends = link.arrow.cause, link.arrow.effect
    if link.forward is None:
        return []
    if link.arrow.directed is not False:
        heading = f"At lag {link.lag}, the surest of its lags." if len(link.lags) > 1 else ""
        return [(Sentence(heading), dependence_charts(link.forward, show_rows))]
    return [
        (Sentence("If {} causes {}:", names), dependence_charts(dependence, show_rows))
        for names, dependence in ((ends, link.forward), (ends[::-1], link.backward))
        if dependence
    ]
