"""For each column taken as the outcome, what drives it and what only goes with it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.graph import Pair
from causalgauge.parallel.workers import Workers
from causalgauge.queries.effects.totals import total_effects
from causalgauge.report.interactive.panels import neighbours
from causalgauge.report.links import Link
from causalgauge.report.prose.amounts import contrast_sentence, total_sentence
from causalgauge.report.prose.findings import finding
from causalgauge.report.prose.sentence import Sentence, listed
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.results.display import driver_records
from causalgauge.results.wording import BY_NAME, HIDDEN, UNDECIDED, standing_of

_MOST_DRIVERS, _MOST_POSSIBLE, _MOST_NAMED = 12, 8, 12
# Beyond this many columns, a page offers only those with the strongest causes.
_MOST_OUTCOMES = 250

Around = Mapping[str, Sequence[tuple[str, Link]]]


@dataclass(frozen=True)
class Driver:
    """A cause of an outcome. Its best `path` leads to the outcome, unless the graph lacks it.

    It acts `through` these of its other effects. `size` ranks it: its effect in the outcome's
    standard deviations, where that is known.
    """

    name: str
    path: tuple[Link, ...]
    amount: Sentence
    size: float | None = None
    through: Sequence[str] = ()

    @property
    def route(self) -> Sentence:
        """Whether it acts directly, or through which columns."""
        if not self.through:
            return Sentence("directly")
        both = "directly, and " * (len(self.path) == 1)
        return Sentence(f"{both}through ") + listed(self.through, 3)

    @property
    def doubt(self) -> str:
        """What makes its path less than sure, if anything does."""
        if not self.path:
            return "found by its effect"
        standings = [standing_of(link.arrow) for link in self.path]
        if UNDECIDED in standings:
            return "direction undecided"
        if any(link.arrow.significant is False for link in self.path):
            return "could be chance"
        return BY_NAME.label if BY_NAME in standings else ""


@dataclass(frozen=True)
class Outcome:
    """A column's `drivers`, the `possible` ones that rest on an undecided link, and the rest."""

    name: str
    drivers: list[Driver]
    possible: list[Driver]
    remarks: list[Sentence]

    @property
    def has_amounts(self) -> bool:
        """Whether any driver's effect is given in the outcome's units."""
        return any(driver.amount.words for driver in (*self.drivers, *self.possible))

    @property
    def largest(self) -> float:
        """The size of the largest effect."""
        return max(abs(driver.size or 0.0) for driver in (*self.drivers, *self.possible))


def outcomes(result: ArrowResult, links: Sequence[Link], workers: Workers) -> list[Outcome]:
    """Return each column as the outcome. The first is the one asked for, or the best explained."""
    around = neighbours(links)

    def explained(name: str) -> tuple[bool, bool, float]:
        decided = [
            link.arrow for _, link in around.get(name, ()) if link.arrow.directed is not False
        ]
        into = [
            arrow.bits or 1e-9
            for arrow in decided
            if arrow.effect == name and arrow.reason != "formula"
        ]
        return name == result.outcome, len(into) == len(decided) > 0, sum(into)

    names = sorted(result.nodes, key=explained, reverse=True)[:_MOST_OUTCOMES] if links else []
    totals = _total_effects(result, workers)
    return [_outcome(name, around, totals) for name in names]


def _total_effects(result: ArrowResult, workers: Workers) -> dict[Pair, dict[str, Any]]:
    """Return each total effect that the fitted model gives, as a row of `drivers`."""
    totals: dict[Pair, dict[str, Any]] = {}
    causes = list(dict.fromkeys(a.cause for a in result.arrows if a.rows is not None))
    if result.model is not None and len(result.nodes) <= _MOST_OUTCOMES:
        found = workers.map(total_effects, result.model, causes, step="Following effects")
        for cause, effects in zip(causes, found, strict=True):
            for outcome, total in effects.items():
                size = total.estimate / (total.spread or 1.0)
                totals[cause, outcome] = vars(total) | {"effect": total.estimate, "size": size}
        totals |= {pair: {"effect": None} for pair in _confounded(result, totals)}
    for row in driver_records(result):
        pair = row["column"], result.outcome or ""
        # These are the finer estimates, and a category's may be of another level.
        spread = totals.get(pair, {}).get("spread")
        totals[pair] = row | {"size": spread and row["effect"] and row["effect"] / spread}
    return totals


def _confounded(result: ArrowResult, pairs: Collection[Pair]) -> list[Pair]:
    """Return the pairs that the fitted model joins by a link which a hidden cause may explain."""
    assert result.model is not None
    parents = result.model.parents
    suspect = [a for a in result.arrows if standing_of(a) is HIDDEN or a.identified is False]
    suspect = [a for a in suspect if a.cause in parents.get(a.effect, ())]
    above = {node: set(with_ancestors(parents, [node])) for node in parents} if suspect else {}
    return [
        (cause, outcome)
        for cause, outcome in pairs
        if any(cause in above[a.cause] and a.effect in above[outcome] for a in suspect)
    ]


def _outcome(name: str, around: Around, totals: Mapping[Pair, dict[str, Any]]) -> Outcome:
    sure = _paths(name, around, undecided=False)
    likely = {k: v for k, v in _paths(name, around, undecided=True).items() if k not in sure}

    def ranked(paths: Mapping[str, tuple[Link, ...]], causes: Collection[str]) -> list[Driver]:
        found = []
        for cause, path in paths.items():
            onward = (
                link.arrow for _, link in around[cause] if standing_of(link.arrow) is not HIDDEN
            )
            through = [a.effect for a in onward if a.cause == cause and a.effect in causes]
            found.append(replace(_driver(cause, path, totals.get((cause, name))), through=through))
        return sorted(found, key=_rank)

    drivers, possible = ranked(sure, sure), ranked(likely, sure | likely)
    near = [(other, link) for other, link in around.get(name, ()) if other not in sure | likely]
    turned = [
        Driver(other, (link,), contrast_sentence(link.backward, other, name, link.lag))
        for other, link in near
        if standing_of(link.arrow) is UNDECIDED
    ]
    missed = [
        Driver(cause, (), total_sentence(row, name), row["size"])
        for (cause, effect), row in totals.items()
        if effect == name
        and row.get("role") == "direct"
        and row["effect"] is not None
        and cause not in (*sure, *likely, *(driver.name for driver in turned))
    ]
    # Its own undecided links come before those further up, whichever way they lean.
    possible = sorted([*possible, *turned, *missed], key=lambda driver: len(driver.path) > 1)
    groups = {
        "Weaker drivers: ": [driver.name for driver in drivers[_MOST_DRIVERS:]],
        "Further possible drivers: ": [driver.name for driver in possible[_MOST_POSSIBLE:]],
        "Linked to it only by a hidden cause: ": [
            other for other, link in near if standing_of(link.arrow) is HIDDEN
        ],
        "Its effects, not its causes: ": [
            other for other, link in near if link.arrow.directed is not False
        ],
        "Only go along with it: ": [
            cause
            for (cause, effect), row in totals.items()
            if effect == name and row.get("role") == "associated" and cause not in dict(near)
        ],
    }
    remarks = [
        Sentence(words) + listed(some, _MOST_NAMED) + "." for words, some in groups.items() if some
    ]
    return Outcome(name, drivers[:_MOST_DRIVERS], possible[:_MOST_POSSIBLE], remarks)


def _paths(outcome: str, around: Around, *, undecided: bool) -> dict[str, tuple[Link, ...]]:
    """Return a shortest path from each ancestor, which may take `undecided` links as they lean."""
    paths: dict[str, tuple[Link, ...]] = {outcome: ()}
    for node in (reached := [outcome]):
        for other, link in around.get(node, ()):
            standing = standing_of(link.arrow)
            usable = standing is not HIDDEN and (undecided or standing is not UNDECIDED)
            if usable and link.arrow.effect == node and other not in paths:
                paths[other] = (link, *paths[node])
                reached.append(other)
    del paths[outcome]
    return paths


def _driver(name: str, path: tuple[Link, ...], total: dict[str, Any] | None) -> Driver:
    if total and total["effect"] is None and not path[0].lags:
        return Driver(name, path, Sentence("By how much is not identified."))
    if total is None or total["effect"] is None:
        return Driver(name, path, finding(path[0]).amount if len(path) == 1 else Sentence(""))
    return Driver(name, path, total_sentence(total, path[-1].arrow.effect), total.get("size"))


def _rank(driver: Driver) -> tuple[float, int, float]:
    weakest = min(link.arrow.bits or 0.0 for link in driver.path)
    return -abs(driver.size or 0.0), len(driver.path), -weakest
