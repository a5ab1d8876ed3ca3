"""A model of series fitted to data, whose arrows are whole series with all their lags."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalgauge.data.table import Column, Table
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.full.observations import Observations
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.models.fitted import states_of
from causalgauge.parallel.workers import Workers, one_thread
from causalgauge.queries.cuts import Cuts, PartialDependence
from causalgauge.queries.estimated.estimator import Estimator
from causalgauge.queries.estimated.partial_dependence import partial_dependence
from causalgauge.queries.strength import mark_significant
from causalgauge.read.later import LaterRows
from causalgauge.results.arrow import Arrow, Strength
from causalgauge.results.arrow_results import Strengths
from causalgauge.series.evidence import Cut, Evidence, in_order_of_lag
from causalgauge.series.lags.equation import Equation, Link
from causalgauge.series.model import Forms, SeriesModel
from causalgauge.series.transfer import Rivals, measure_rivals

# A target's terms are chosen on this many rows over the square of its parents, within these limits.
_WORK, _FEWEST_TRIED, _MOST_TRIED = 50_000, 1_200, 10_000


@dataclass(frozen=True)
class _Measured:
    """One target's mechanism, its strengths by cut, its rivals by cause, and by cause the fit and
    strength that an undecided edge within a step would have the other way round."""

    mechanism: Mechanism
    cuts: dict[Cut, Strength]
    rivals: dict[int, Rivals]
    reverse: dict[int, tuple[Mechanism, Strength]]


class FittedSeries(SeriesModel, Cuts):
    """Series with their lagged graph. `lags` is the longest lag that was searched.

    Every lag and every pair is measured here, from one fit of each target's mechanism. The
    equations are those of the series without their trends and seasons. `table` holds the rows as
    they were read.
    """

    def __init__(
        self,
        read: Table,
        table: Table,
        evidence: Evidence,
        directed_information: bool,
        seed: int,
        workers: Workers,
    ) -> None:
        self.table, self.reader = read, LaterRows.of(table)
        self.model, self.names, self._evidence = self, table.names, evidence
        self.notes, self.columns, self.source = table.notes, table.describe(), table.source
        self.lags, self.tests = evidence.searched.scope.lags, evidence.searched.scope.tests
        targets = range(len(self.names))
        self._lags = [evidence.lags_by_cause(target) for target in targets]
        parents = {
            name: tuple(self.names[cause] for cause in self._lags[target] if cause != target)
            for target, name in enumerate(self.names)
        }
        shared = evidence, directed_information, seed
        self._measured = workers.map(_measure, shared, targets, step="Measuring lags")
        forms = Forms(evidence.whole, evidence.structure.forecasts)
        for target, measured in enumerate(self._measured):
            forms.add(*self._family(target), measured.mechanism)
        super().__init__(parents, forms.equations, states_of(table.columns), forms)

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
            estimator = _estimator(*self._family(effect), self._measured[effect].mechanism)
            known = known | _strengths(estimator, self._names(effect), fresh, rng)
        return [known[cut] for cut in wanted]

    def partial_dependence(
        self, cause: str, effect: str, lag: int | None = None
    ) -> PartialDependence | None:
        """Return a picture's worth of one lag of a pair, by default the strongest.

        An undecided edge within a step has a picture either way round.
        """
        source, target = self.names.index(cause), self.names.index(effect)
        measured, offered = self._measured[target], self._lags[target].get(source, ())
        turned = self._measured[source].reverse.get(target)
        if turned and (lag == 0 or not offered):
            equation, links = _turned(self._evidence, target, source)
            link, mechanism = links[-1], turned[0]
        elif offered:
            (equation, links), mechanism = self._family(target), measured.mechanism
            link = max(offered, key=lambda x: (x.lag == lag, measured.cuts[x,].bits))
        else:
            return None
        with one_thread():
            estimator, name = _estimator(equation, links, mechanism), equation.column(link).name
            found = partial_dependence(estimator, name, np.random.default_rng(0))
        shock = not link.lag and source in equation.shocked
        return replace(
            found,
            cause=_as_modelled(found.cause, equation, link),
            effect=_as_modelled(found.effect, equation, Link(target, 0)),
            contrast=None if shock else found.contrast,
            logged=(source in equation.logged and not shock, target in equation.logged),
        )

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
        result = replace(
            result,
            arrows=tuple(map(self._pair, result.arrows)),
            lagged=mark_significant(in_order_of_lag(lagged), self.tests),
            hidden=self._evidence.hidden(self.names),
        )
        return self._evidence.with_formulas(result)

    def _family(self, target: int) -> tuple[Equation, Sequence[Link]]:
        family = self._evidence.structure.families[target]
        return self._evidence.equation(target, family.shocked), family.links

    def _names(self, target: int) -> dict[Link, str]:
        equation, links = self._family(target)
        return {link: equation.column(link).name for link in links}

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
        fields, back = self._evidence.direction(effect, links), self._measured[effect].reverse
        if any(link.lag for link in links) or links[0].source not in back:
            return fields
        cost = back[links[0].source][1]
        return fields | {f"reverse_{name}": getattr(cost, name) for name in ("bits", "low", "high")}


def _measure(shared: tuple[Evidence, bool, int], target: int) -> _Measured:
    (evidence, directed, seed), structure = shared, shared[0].structure
    family, lags = structure.families[target], evidence.lags_by_cause(target)
    causes = [cause for cause in lags if cause != target]
    wanted = [*((link,) for links in lags.values() for link in links), *map(lags.get, causes)]
    equation, rng = evidence.equation(target, family.shocked), np.random.default_rng(seed)
    estimator, names = _fitted(equation, family.links)
    mechanism = estimator.mechanism
    cuts = _strengths(estimator, names, [cut for cut in dict.fromkeys(wanted) if cut], rng)
    if not causes:
        return _Measured(mechanism, cuts, {}, {})
    lagged = (link for cause in causes for link in lags[cause] if link.lag)
    past = list(dict.fromkeys([*structure.forecasts[target].links, *lagged]))
    undecided = [
        a
        for (a, b), edge in structure.instant.items()
        if b == target and edge.reason == "undecided"
    ]
    return _Measured(
        mechanism,
        cuts,
        measure_rivals(evidence.searched, target, causes, past, mechanism.form, directed),
        {cause: _reversed(evidence, cause, target, rng) for cause in undecided},
    )


def _turned(evidence: Evidence, cause: int, effect: int) -> tuple[Equation, Sequence[Link]]:
    """Return the cause's equation and links if an edge within one step pointed the other way."""
    families = evidence.structure.families
    shocked = [effect] if cause in families[effect].shocked else []
    equation = evidence.equation(cause, [*families[cause].shocked, *shocked])
    return equation, (*families[cause].links, Link(effect, 0))


def _reversed(
    evidence: Evidence, cause: int, effect: int, rng: np.random.Generator
) -> tuple[Mechanism, Strength]:
    equation, links = _turned(evidence, cause, effect)
    parents = [equation.column(link) for link in links]
    turned = Estimator.briefly(Observations(equation.response, parents, equation.timeline))
    return turned.mechanism, turned.strengths([[parents[-1].name]], rng)[0]


def _estimator(equation: Equation, links: Sequence[Link], mechanism: Mechanism) -> Estimator:
    parents = [equation.column(link) for link in links]
    return Estimator(mechanism, equation.response, parents, equation.timeline)


def _as_modelled(column: Column, equation: Equation, link: Link) -> Column:
    """Return a pictured column under a name that says which form of its series it is."""
    if not link.lag and link.source in equation.shocked:
        return column
    form = "change in " * (link.source in equation.changes) + "log " * (
        link.source in equation.logged
    )
    return replace(column, name=form + column.name)


def _fitted(equation: Equation, links: Sequence[Link]) -> tuple[Estimator, dict[Link, str]]:
    """Return the fit of a target on these links, and the name of each link's column."""
    columns = {link: equation.column(link) for link in links}
    parents = list(columns.values())
    design = Design([equation.response, *parents], equation.timeline)
    trial = int(np.clip(_WORK // max(len(links), 1) ** 2, _FEWEST_TRIED, _MOST_TRIED))
    mechanism = design.fit(0, range(1, len(design)), trial if design.size > 1.5 * trial else None)
    names = {link: column.name for link, column in columns.items()}
    return _estimator(equation, links, mechanism), names


def _strengths(
    estimator: Estimator, names: dict[Link, str], cuts: Sequence[Cut], rng: np.random.Generator
) -> dict[Cut, Strength]:
    found = estimator.strengths(([names[link] for link in cut] for cut in cuts), rng)
    return dict(zip(cuts, found, strict=True))
