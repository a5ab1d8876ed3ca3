"""Fitted series as a causal model, in which a series may be read in more forms than one.

A node is its series as its own equation takes it. Its levels, its changes and its surprises are
hidden nodes that are functions of it, so whatever moves the series moves them too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalgauge.data.errors import InputError, match_name
from causalgauge.data.graph import Parent
from causalgauge.data.table import Column
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.models import equations as drawn
from causalgauge.models.causal_model import CausalModel
from causalgauge.models.exact.probability_tables import States
from causalgauge.numerics.arrays import Floats, Seed
from causalgauge.numerics.autocorrelation import bridged
from causalgauge.series.lags.equation import Equation, Link
from causalgauge.series.lags.links import Forecast, Problem
from causalgauge.series.lags.screening import Features


@dataclass(frozen=True, eq=False)
class _Additive:
    """A weighted sum of a constant and the features of its parents, which read these columns."""

    parents: tuple[Parent, ...]
    columns: Sequence[Column]
    features: Features
    weights: Floats

    def draw(self, inputs: Sequence[Floats], size: int, rng: np.random.Generator) -> Floats:
        blocks = map(self.features.at, self.columns, inputs)
        return np.column_stack([np.ones(size), *blocks]) @ self.weights


class Forms:
    """The `equations` of all nodes, and for each hidden form the `series` that it is a form of."""

    def __init__(self, problem: Problem, forecasts: Sequence[Forecast]) -> None:
        self._problem, self._forecasts = problem, forecasts
        self.equations: dict[str, Any] = {}
        self.series: dict[str, str] = {}
        self.surprising: set[str] = set()
        self.rescaled = {e.response.name for e in problem.equations if e.rescaled}

    def add(self, equation: Equation, links: Sequence[Link], mechanism: Mechanism) -> None:
        """Add a target's mechanism, which was fitted on the columns of these links."""
        reads = {equation.column(link).name: self._read(equation, link) for link in links}
        parents = tuple(reads[parent.name] for parent in mechanism.parents)
        self.equations[equation.response.name] = replace(mechanism, parents=parents)

    def _read(self, equation: Equation, link: Link) -> Parent:
        source = equation.source(link)
        if link.source == equation.level:
            # The control at each step is the level one step before.
            return Parent(self._form(equation, np.roll(source.values, -1), False), 1)
        if link.source >= equation.size:
            node = f"{source.name}, a control of '{equation.response.name}'"
            self.equations[node] = _replayed(source.values)
            return Parent(node, 0)
        own = self._problem.equations[link.source]
        if source is own.response:
            return Parent(source.name, link.lag)
        if source is not equation.sources[link.source]:
            return Parent(self._surprise(own), 0)
        return Parent(self._form(own, source.values, link.source in equation.changes), link.lag)

    def _form(self, own: Equation, values: Floats, differenced: bool) -> str:
        """Add the series, its changes or its running total, plus what time alone adds to that."""
        name, part = own.response.name, own.response.values
        node = f"{name}, in {'changes' if differenced else 'levels'}"
        terms = {Parent(name, 0): 1.0}
        if differenced:
            terms[Parent(name, 1)], part = -1.0, own.timeline.changes(part)
        elif own.target in own.changes:
            total, drift = f"{name}, summed", float(np.nanmean(part))
            self.equations[total] = _sum(terms | {Parent(total, 1): 1.0}, -drift)
            terms, part = {Parent(total, 0): 1.0}, np.nancumsum(part - drift)
        self.equations[f"{node}: calendar"] = _replayed(values - part)
        self.equations[node] = _sum(terms | {Parent(f"{node}: calendar", 0): 1.0})
        self.series[node] = name
        return node

    def _surprise(self, own: Equation) -> str:
        """Add the series less its forecast from the past."""
        name, screen = own.response.name, self._problem.screen(own)
        node, links = f"{name}, its surprise", self._forecasts[own.target].links
        if node in self.equations:
            return node
        rows = screen.complete(links)
        blocks = [screen.lagged(link, rows) for link in links]
        weights = np.zeros(1 + (len(links) + 1) * screen.features.width)
        forecast = np.linalg.lstsq(screen.regressors(links, rows), screen.responses(rows)[:, 0])[0]
        weights[screen.borne(blocks, len(rows))], weights[-screen.features.width] = -forecast, 1.0
        links = (*links, Link(own.target, 0))
        parents = tuple(self._read(own, link) for link in links)
        columns = [own.source(link) for link in links]
        self.equations[node] = _Additive(parents, columns, screen.features, weights)
        self.series[node] = name
        self.surprising.add(name)
        return node


def _sum(terms: Mapping[Parent, float], intercept: float = 0.0) -> drawn.Linear:
    return drawn.Linear(tuple(terms), np.array(list(terms.values())), intercept)


def _replayed(values: Floats) -> drawn.Recorded:
    """Return a course in time with its gaps bridged, which keeps all courses in step."""
    return drawn.Recorded(bridged(values))


class SeriesModel(CausalModel):
    """Series without their trends and seasons, whose arrows may pass through `forms`."""

    def __init__(
        self,
        parents: Mapping[str, tuple[str, ...]],
        equations: Mapping[str, drawn.Equation],
        states: Mapping[str, States],
        forms: Forms,
    ) -> None:
        super().__init__(parents, equations, states)
        self._forms = forms

    @property
    def reach(self) -> int:
        """At least 1, since trends and seasons run in time even where no lag was found."""
        return max(super().reach, 1)

    def predict(self, rows: Any, outcome: str, *, rng: Seed = 0) -> Any:
        """Forecast each of consecutive rows, if the outcome's equation reads them as they are."""
        outcome = match_name(outcome, self.parents, "node", "the model")
        for node in (outcome, *(parent.name for parent in self.equations[outcome].parents)):
            if node in self._forms.series or node in self._forms.rescaled:
                raise InputError(
                    f"'{outcome}' cannot be forecast from raw rows, as its equation takes "
                    f"'{self._forms.series.get(node, node)}' in another form, such as its changes."
                    " Use fit, with lagged columns of your own."
                )
        return super().predict(rows, outcome, rng=rng)

    def _forced(self, node: str, value: Any) -> drawn.Equation:
        if node in self._forms.rescaled:
            raise InputError(
                f"'{node}' was modelled by its changes, its logarithm or its departure from each "
                "recording's mean, so it cannot be set to a value. Fit that series itself."
            )
        if node in self._forms.surprising:
            raise InputError(
                f"The effect of setting '{node}' is not identified: it shares only its surprises "
                "with another series, as under a hidden common cause. Use cut, or forbid that link."
            )
        return super()._forced(node, value)

    def _severed(
        self, cuts: Mapping[str, tuple[str, ...]], rng: np.random.Generator
    ) -> dict[str, drawn.Equation]:
        forms = self._forms.series
        wider = {t: (*cut, *(f for f in forms if forms[f] in cut)) for t, cut in cuts.items()}
        return super()._severed(wider, rng)

    def _with(
        self, parents: Mapping[str, tuple[str, ...]], equations: Mapping[str, drawn.Equation]
    ) -> "SeriesModel":
        changed = {**self.parents, **parents}, {**self.equations, **equations}
        model = SeriesModel(*changed, self.states, self._forms)
        model.reader = self.reader
        return model
