"""A cause's effect on all that follows it in a fitted model, roughly and at once."""

from dataclasses import dataclass, replace

import numpy as np

from causalgauge.data.errors import InputError
from causalgauge.data.table import Table
from causalgauge.models.causal_model import CausalModel
from causalgauge.queries.effects.question import Question, scoring
from causalgauge.queries.effects.simulation import Simulation

_ROWS = 400


@dataclass(frozen=True)
class TotalEffect:
    """The change in an outcome's mean, or in the chance of its `level`, and its `spread`."""

    from_value: str
    to_value: str
    estimate: float
    level: str | None
    spread: float


def total_effects(model: CausalModel, cause: str) -> dict[str, TotalEffect]:
    """Return a cause's effect on all that follows it, roughly and without fitting anything."""
    table: Table | None = getattr(model, "table", None)
    if table is None or model.reach or cause not in table.names:
        return {}
    simulation, found = Simulation.of(model, cause, None, _ROWS, table), {}
    if not (outcomes := [name for name in simulation.equations if name in table.names]):
        return {}
    try:
        question = Question.of(table[cause], table[outcomes[0]]).pair()
    except InputError:
        return {}
    drawn = simulation.run(list(question.values))
    first, second = map(question.label, question.values)
    for name in outcomes:
        scores, level = scoring(table[name])
        own = replace(question, outcome=table[name], scores=scores, level=level)
        inputs = [drawn[parent.name] for parent in simulation.equations[name].parents]
        values = drawn[name] if scores is None else simulation.outcomes(own, inputs, 2)
        spread = float(np.nanstd(own.counted(table[name].values)))
        found[name] = TotalEffect(
            first, second, float(np.mean(values[1] - values[0])), level, spread
        )
    return found
