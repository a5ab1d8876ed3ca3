"""Effects in a model that the user wrote down: in closed form where there is one."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from causalgauge.data.errors import InputError, match_name
from causalgauge.data.graph import Graph
from causalgauge.data.table import Column
from causalgauge.models.causal_model import CausalModel
from causalgauge.models.equations import Values
from causalgauge.models.exact.discrete_network import DiscreteNetwork
from causalgauge.models.exact.linear_gaussian import LinearGaussian
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.numerics.contraction import TooDense
from causalgauge.queries.effects.curve import Curve, NotEstimable
from causalgauge.queries.effects.estimate import described, measured, with_subgroups
from causalgauge.queries.effects.identification import Strategy, descendants, identify
from causalgauge.queries.effects.question import Question, subgroups
from causalgauge.queries.effects.simulation import Simulation, path_effects, simulated_curve
from causalgauge.queries.exact.state_order import state_order
from causalgauge.results.effect import Effect

_DRAWS = 100_000


def graph_of(model: CausalModel) -> Graph:
    """Return a model's arrows."""
    arrows = tuple((cause, node) for node, causes in model.parents.items() for cause in causes)
    return Graph(arrows, (), tuple(model.parents), bool(model.reach), bidirected=model.bidirected)


@dataclass(frozen=True, eq=False)
class Node:
    """A model's node as a column of its draws. Each of the levels stands for one of `codes`."""

    column: Column
    codes: Values | None = None

    @classmethod
    def of(cls, model: CausalModel, name: str, drawn: Values) -> "Node":
        """Return the node, with states such as no and yes in their order."""
        if name in model.states:
            states, codes = model.states[name], np.arange(len(model.states[name]))
        elif drawn.dtype.kind in "bU":
            states = tuple((codes := np.unique(drawn)).tolist())
        else:
            return cls(Column(name, "continuous", drawn.astype(float)))
        order = state_order(states)
        kind: Any = "category" if order is None else "ordinal"
        order = codes.argsort() if order is None else order
        levels = tuple(str(states[k]) for k in order)
        node = cls(Column(name, kind, np.zeros(0), levels), codes[order])
        # Every state counts as seen, however rare it is.
        seen = np.append(node.positions(drawn), np.arange(len(codes)).repeat(5)).astype(float)
        return replace(node, column=replace(node.column, values=seen))

    def positions(self, drawn: Values) -> Floats:
        """Return draws as the column stores them."""
        if self.codes is None:
            return drawn.astype(float)
        return 1.0 * (drawn[..., None] == self.codes).argmax(axis=-1)


@dataclass(frozen=True, eq=False)
class _Drawn(Question):
    """A question whose outcome is counted from a model's own draws."""

    node: Node | None = None

    def counted(self, values: Values) -> Floats:
        return super().counted(self.node.positions(values) if self.node else values)


@dataclass(frozen=True, eq=False)
class ModelStudy:
    """A question about a model, as the user put it."""

    model: CausalModel
    cause: str
    outcome: str
    values: Any = None
    treated: bool = False
    by: str | None = None
    seed: int = 0

    def effect(self, paths: bool = False) -> Effect:
        """Return the result, with its split by path if that is asked for."""
        graph, question = graph_of(self.model), self.question
        strategy = identify(graph, self.cause, self.outcome)
        if strategy.reason is not None:
            return described(question, strategy)
        if self.by in descendants(graph, [self.cause]):
            raise follows_cause(self.by, self.cause)
        try:
            curve = self._curve(everyone := np.ones(_DRAWS, dtype=bool))
        except NotEstimable as reason:
            return described(question, Strategy.lacking(reason))
        strategy = replace(strategy, method="model" if curve.errors.any() else "exact", adjust=())
        result = measured(described(question, strategy), question, curve)
        if curve.errors.any():
            note = f"The model was run {_DRAWS:,} times, and the interval allows for that."
            result = replace(result, notes=(*result.notes, note))
        if self.by is not None:
            column = self._node(self.by).column.take(slice(_DRAWS))
            result = with_subgroups(result, self.by, subgroups(column), self._curve)
        if paths:
            simulation = self._simulation(everyone)
            result = replace(result, paths=path_effects(simulation, question, self._forced))
        return result

    @cached_property
    def question(self) -> Question:
        """The question, with the exact quartiles of a Gaussian cause."""
        model, values, outcome = self.model, self.values, self._node(self.outcome)
        cause = self._node(self.cause).column
        if isinstance(model, LinearGaussian):
            (mean,), ((variance,),) = model.moments([self.cause])
            reach = ndtri(0.75) * variance**0.5
            values = (mean - reach, mean + reach) if values is None and reach else values
        if values is not None and not cause.levels:
            # A model can be set to any value, whether or not it takes that by itself.
            wanted = Question.of(replace(cause, values=np.arange(99.0)), outcome.column, values)
            cause = replace(cause, values=np.append(cause.values, wanted.values[:2].repeat(5)))
        plain = Question.of(cause, outcome.column, values, self.treated)
        return _Drawn(**vars(plain), node=outcome)

    @cached_property
    def _drawn(self) -> dict[str, Values]:
        nodes = [self.cause, self.outcome, *filter(None, [self.by])]
        return self.model.draw(nodes, _DRAWS, np.random.default_rng(self.seed))

    @property
    def _forced(self) -> list[Any]:
        codes, values = self._node(self.cause).codes, self.question.values
        return list(values if codes is None else codes[values.astype(np.intp)])

    def _node(self, name: str) -> Node:
        return Node.of(self.model, name, self._drawn[name])

    def _simulation(self, rows: Bools) -> Simulation:
        rows = rows & (self._drawn[self.cause] == self._forced[1]) if self.treated else rows
        if not rows.any():
            raise NotEstimable("the model next to never gives such rows")
        equations = Simulation.of(self.model, self.cause, self.outcome, 1).equations
        given = {name: own[rows] for name, own in self._drawn.items() if name not in equations}
        return Simulation(self.cause, equations, given, self.seed + 1)

    def _curve(self, rows: Bools) -> Curve:
        model, question = self.model, self.question
        if isinstance(model, DiscreteNetwork):
            with suppress(TooDense):
                return self._summed(model, rows)
        if isinstance(model, LinearGaussian):
            forced: list[Any] = [model.do({self.cause: value}) for value in question.values]
            means = np.array([each.moments([self.outcome])[0][0] for each in forced])
            return Curve(means, np.zeros(len(means)))
        curve = simulated_curve(self._simulation(rows), question, self._forced)
        return replace(curve, errors=curve.errors * (curve.errors > 1e-12 * np.ptp(curve.means)))

    def _summed(self, model: DiscreteNetwork, rows: Bools) -> Curve:
        """Return the truncated factorisation, in which the treated are evidence on the parents."""
        by, evidence = self.by, {}
        if by is not None and not rows.all():
            evidence[by] = 1.0 * (np.arange(len(model.states[by])) == self._drawn[by][rows][:1])
        given = list(model.parents[self.cause]) if self.treated else []
        joint = model.joint(
            [*given, self.cause, self.outcome], forced=[self.cause], evidence=evidence
        )
        if self.treated:
            chance = model.tables[self.cause][..., self._forced[1]]
            joint = np.tensordot(chance, joint, len(given))
        if not (totals := joint.sum(axis=1)).all():
            raise NotEstimable("the model never gives such rows")
        means = joint @ self.question.counted(np.arange(joint.shape[1], dtype=float)) / totals
        return Curve(means[self._forced], np.zeros(len(self._forced)))


def node_named(model: CausalModel, name: Any) -> str:
    """Return a node in the model's spelling."""
    return match_name(name, model.parents, "node", "the model")


def follows_cause(by: str | None, cause: str) -> InputError:
    """Return the refusal of subgroups that the cause itself changes."""
    return InputError(
        f"'{by}' follows from '{cause}', so its subgroups are not the same rows under both values. "
        "Choose a column that was settled before the cause."
    )
