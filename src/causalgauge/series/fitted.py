"""A model of series fitted to data, whose arrows are whole series with all their lags."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalgauge.data.rows import Timeline
from causalgauge.data.table import Table
from causalgauge.models.model import CuttableModel, PartialDependence
from causalgauge.numerics.arrays import Ints
from causalgauge.parallel.workers import Workers
from causalgauge.queries.estimated.fitted import FittedModel, estimate_cuts
from causalgauge.queries.strength import mark_significant
from causalgauge.results.arrow import Arrow, Strength
from causalgauge.results.arrow_results import Strengths
from causalgauge.series.lags.equation import Equation, Link
from causalgauge.series.lags.links import Problem
from causalgauge.series.lags.structure import Structure
from causalgauge.series.mixing import allowing_for_mixing
from causalgauge.series.transfer import Rivals, measure_rivals

Cut = tuple[Link, ...]

# A target is first fitted on this many rows over the square of its parents, within these limits.
_WORK, _FEWEST_TRIED, _MOST_TRIED = 50_000, 1_200, 10_000
# Mechanisms with these words in their name, or curved in more than a few parents, would take
# minutes on a long record.
_FEW_PARENTS = 5
_COSTLY = ("mixture", "network", "non-Gaussian")
_SAMPLED_NOTE = (
    "Series with intricate mechanisms were measured on evenly spread stretches of their steps, and "
    "their intervals are those of that many rows."
)


@dataclass(frozen=True)
class _Measured:
    """One target's strengths by cut, its rivals by cause, and by cause the strength that an
    undecided edge within a step would have the other way round."""

    cuts: dict[Cut, Strength]
    rivals: dict[int, Rivals]
    reverse: dict[int, Strength]


@dataclass(frozen=True, eq=False)
class Evidence:
    """The links that were found, on the `searched` rows and on the `whole` that measures them."""

    structure: Structure
    searched: Problem
    whole: Problem

    def equation(self, target: int, shocked: Iterable[int]) -> Equation:
        """Return a target's equation on all rows, reading these series by their fresh noise."""
        forecasts = self.structure.forecasts
        shocks = {series: self.whole.shock(series, forecasts[series].links) for series in shocked}
        return replace(self.whole.equations[target], shocked=shocks)

    def lags_by_cause(self, target: int) -> dict[int, Cut]:
        """Return the links from each series into a target, its own past included."""
        size, found = len(self.structure.families), dict[int, Cut]()
        for link in sorted(self.structure.families[target].links):
            if link.source < size:
                found[link.source] = (*found.get(link.source, ()), link)
        return found


class FittedSeries(CuttableModel):
    """Series with their lagged graph. `lags` is the longest lag that was searched.

    Every lag and every pair is measured here, from one fit of each target's mechanism.
    """

    def __init__(
        self,
        table: Table,
        evidence: Evidence,
        directed_information: bool,
        seed: int,
        workers: Workers,
    ) -> None:
        self.names, self._evidence = table.names, evidence
        self.notes, self.columns, self.source = table.notes, table.describe(), table.source
        self.lags, self.tests = evidence.searched.scope.lags, evidence.searched.scope.tests
        self._portrayed: dict[int, FittedModel] = {}
        targets = range(len(self.names))
        self._lags = [evidence.lags_by_cause(target) for target in targets]
        self.parents = {
            name: tuple(self.names[cause] for cause in self._lags[target] if cause != target)
            for target, name in enumerate(self.names)
        }
        links = sum(len(family.links) for family in evidence.structure.families)
        self._measured = workers.map(
            _measure,
            (evidence, directed_information, seed),
            targets,
            step="Measuring lags",
            seconds=links * (0.05 + 3e-5 * len(table)),
        )

    def __repr__(self) -> str:
        return f"<FittedSeries: {len(self.names)} series, lags up to {self.lags}>"

    def cut_costs(
        self, target: str, cuts: Sequence[tuple[str, ...]], rng: np.random.Generator
    ) -> list[Strength]:
        """Return the strength of cutting every lag of each set of causes (section 5.1)."""
        effect = self.names.index(target)
        lags, known = self._lags[effect], self._measured[effect].cuts
        wanted = [tuple(x for name in cut for x in lags[self.names.index(name)]) for cut in cuts]
        if fresh := [cut for cut in wanted if cut not in known]:
            family = self._evidence.structure.families[effect]
            equation = self._evidence.equation(effect, family.shocked)
            known = known | _estimate(equation, family.links, fresh, rng)
        return [known[cut] for cut in wanted]

    def portrait(self, cause: str, effect: str) -> PartialDependence:
        """Return a picture's worth of the strongest lag of one pair."""
        target = self.names.index(effect)
        family, cuts = self._evidence.structure.families[target], self._measured[target].cuts
        link = max(self._lags[target][self.names.index(cause)], key=lambda x: cuts[x,].bits)
        equation = self._evidence.equation(target, family.shocked)
        response = equation.response
        if target not in self._portrayed:
            parents = [equation.column(parent) for parent in family.links]
            names = [parent.name for parent in parents]
            self._portrayed[target] = FittedModel(
                Table((response, *parents)), {response.name: names}
            )
        return self._portrayed[target].portrait(equation.column(link).name, response.name)

    def complete(self, result: Strengths, rng: np.random.Generator, workers: Workers) -> Strengths:
        """Add the rivals and the reason to each pair, and the rows per lag."""
        lagged = [
            Arrow.measured(
                self.names[link.source],
                name,
                self._measured[target].cuts[link,],
                lag=link.lag,
                **self._direction(target, (link,)),
            )
            for target, name in enumerate(self.names)
            for links in self._lags[target].values()
            for link in links
        ]
        lagged.sort(key=lambda row: (row.cause == row.effect, row.cause, row.effect, row.lag))
        pairs = tuple(map(self._pair, result.arrows))
        return replace(result, arrows=pairs, lagged=mark_significant(lagged, self.tests))

    def _pair(self, row: Arrow) -> Arrow:
        cause, effect = self.names.index(row.cause), self.names.index(row.effect)
        links, measured = self._lags[effect][cause], self._measured[effect]
        signs = {measured.cuts[link,].sign for link in links}
        return replace(
            row,
            sign=signs.pop() if len(signs) == 1 else 0,
            **vars(measured.rivals[cause]),
            **self._direction(effect, links),
        )

    def _direction(self, effect: int, links: Cut) -> dict[str, Any]:
        """Return the fields that say why these links of one cause point as they do."""
        if any(link.lag for link in links):
            return {"directed": True, "reason": "time"}
        cause, structure = links[0].source, self._evidence.structure
        edge = structure.instant[cause, effect]
        fields = {"directed": True, "reason": edge.reason, "firmness": edge.firmness}
        if cause in structure.families[effect].shocked:
            fields["maybe_confounded"] = True
        if back := self._measured[effect].reverse.get(cause):
            reverse = {f"reverse_{name}": getattr(back, name) for name in ("bits", "low", "high")}
            fields |= {"directed": False, **reverse}
        return fields


def _measure(shared: tuple[Evidence, bool, int], target: int) -> _Measured:
    (evidence, directed, seed), structure = shared, shared[0].structure
    family, lags = structure.families[target], evidence.lags_by_cause(target)
    causes = [cause for cause in lags if cause != target]
    wanted = [*((link,) for links in lags.values() for link in links), *map(lags.get, causes)]
    equation, rng = evidence.equation(target, family.shocked), np.random.default_rng(seed)
    cuts = _estimate(equation, family.links, [cut for cut in dict.fromkeys(wanted) if cut], rng)
    if not causes:
        return _Measured(cuts, {}, {})
    lagged = (link for cause in causes for link in lags[cause] if link.lag)
    past = list(dict.fromkeys([*structure.forecasts[target].links, *lagged]))
    mechanism = cuts[lags[causes[0]]].model or ""
    undecided = [
        a
        for (a, b), edge in structure.instant.items()
        if b == target and edge.reason == "undecided"
    ]
    return _Measured(
        cuts,
        measure_rivals(evidence.searched, target, causes, past, mechanism, directed),
        {cause: _reversed(evidence, cause, target, rng) for cause in undecided},
    )


def _reversed(evidence: Evidence, cause: int, effect: int, rng: np.random.Generator) -> Strength:
    """Return the strength of an edge within one step if it pointed from `effect` to `cause`."""
    families, link = evidence.structure.families, Link(effect, 0)
    shocked = [effect] if cause in families[effect].shocked else []
    equation = evidence.equation(cause, [*families[cause].shocked, *shocked])
    return _estimate(equation, (*families[cause].links, link), [(link,)], rng)[link,]


def _is_costly(mechanism: str, parents: int) -> bool:
    curved = parents > _FEW_PARENTS and not mechanism.startswith("linear")
    return curved or any(word in mechanism for word in _COSTLY)


def _estimate(
    equation: Equation, links: Sequence[Link], cuts: Sequence[Cut], rng: np.random.Generator
) -> dict[Cut, Strength]:
    if not cuts:
        return {}
    columns = {link: equation.column(link) for link in links}
    named = [tuple(columns[link].name for link in cut) for cut in cuts]

    def on(rows: Ints) -> list[Strength]:
        parents = [column.take(rows) for column in columns.values()]
        return estimate_cuts(equation.response.take(rows), parents, named, rng, serial=True)

    total = equation.response.values + sum(column.values for column in columns.values())
    known = np.flatnonzero(~np.isnan(total))
    most = int(np.clip(_WORK // len(links) ** 2, _FEWEST_TRIED, _MOST_TRIED))
    if len(known) <= 1.5 * most:
        found = on(known)
    else:
        found = on(known[Timeline.unbroken(len(known)).sample(most)])
        if _is_costly(found[0].model or "", len(links)):
            found = [replace(cost, notes=(*cost.notes, _SAMPLED_NOTE)) for cost in found]
        else:
            found = on(known)
    return {
        cut: allowing_for_mixing(strength, list({equation.source(link) for link in cut}))
        for cut, strength in zip(cuts, found, strict=True)
    }
