"""How strong an unmeasured common cause would have to be to explain a link away.

This is the robustness value of Cinelli and Hazlett (2020), "Making sense of sensitivity". Every
share is a partial R². The regressions may curve, and on linear data they are least squares.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeAlias

import numpy as np

from causalgauge.data.table import Table
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.form import Form
from causalgauge.mechanisms.quick.shrinkage import regress
from causalgauge.mechanisms.quick.terms import Parents
from causalgauge.numerics.arrays import Ints
from causalgauge.results.arrow import Arrow

# A share's standard error is below 0.01 with this many rows.
_MOST_ROWS = 10_000
_FORMS = Form(curves=False), Form()
_CURVE_COST = 3.0  # nats

_Unexplained: TypeAlias = Callable[[int, frozenset[int]], float]


@dataclass(frozen=True)
class Sensitivity:
    """The share of both ends' remaining variance that a hidden cause would have to explain.

    The `benchmark` is the measured cause that explains most of the effect. It explains
    `benchmark_effect` of the effect's remaining variance and `benchmark_cause` of the cause's.
    """

    robustness: float
    benchmark: str | None = None
    benchmark_cause: float | None = None
    benchmark_effect: float | None = None


def robustness_value(share: float) -> float:
    """Return (sqrt(f^4 + 4 f^2) - f^2) / 2 for f^2 = share / (1 - share): their equation 9."""
    return 2 / (1 + math.sqrt(1 + 4 * (1 - share) / share)) if share > 0 else 0.0


def with_sensitivity(
    arrows: tuple[Arrow, ...], table: Table, threads: int = 1
) -> tuple[Arrow, ...]:
    """Return the rows with each decided arrow's sensitivity, given its effect's other causes."""
    links = [a for a in arrows if a.directed is not False or not a.maybe_confounded]
    used = {name for a in links for name in (a.cause, a.effect)}
    if not (decided := [a for a in links if a.directed is not False and a.identified is None]):
        return arrows
    table = replace(table, columns=tuple(table[name] for name in used)).canonical()
    table = table.take(table.rows.sample(_MOST_ROWS))
    design, place, found = Design(table.columns, threads=threads), table.names.index, {}
    for effect in {a.effect for a in decided}:
        causes = frozenset(place(a.cause) for a in links if a.effect == effect)
        rows = design.complete([place(effect), *causes])
        if design.count(rows) <= len(causes) + 2:
            continue
        unexplained = cache(partial(_unexplained, design, rows))
        for arrow in (a for a in decided if a.effect == effect):
            cause = place(arrow.cause)
            own = _sensitivity(design, unexplained, cause, place(effect), causes - {cause})
            found[arrow] = replace(arrow, **vars(own))
    return tuple(found.get(arrow, arrow) for arrow in arrows)


def _sensitivity(
    design: Design, unexplained: _Unexplained, cause: int, effect: int, adjusted: frozenset[int]
) -> Sensitivity:
    def share(source: int, target: int, inputs: frozenset[int]) -> float:
        return max(1 - unexplained(target, inputs) / unexplained(target, inputs - {source}), 0.0)

    causes = adjusted | {cause}
    robustness = round(robustness_value(share(cause, effect, causes)), 4)
    if not adjusted:
        return Sensitivity(robustness)
    best = max(sorted(adjusted), key=lambda other: share(other, effect, causes))
    shares = round(share(best, cause, adjusted), 4), round(share(best, effect, causes), 4)
    return Sensitivity(robustness, design.columns[best].name, *shares)


def _unexplained(design: Design, rows: Ints | slice, target: int, inputs: frozenset[int]) -> float:
    """Return the sum of squares left by lines in the inputs, or by curves if they pay their way.

    A category adds up those of its contrasts.
    """
    variable = design.variables[target]
    responses = design.take(np.array(variable.lines[-1:] or variable.smooth, np.intp), rows)
    options = [Parents(design, sorted(inputs), rows, form).additive for form in _FORMS]
    total = 1e-12
    for values in responses:
        fits: list[tuple[float, float]] = []
        for features, layout, white in options:
            weights, shrunk = regress(
                white, features @ values, values @ values, len(values), layout
            )
            left = float(np.sum((values - weights @ features) ** 2)) + 1e-12
            fits.append(
                (len(values) / 2 * math.log(left) + shrunk.cost + _CURVE_COST * len(fits), left)
            )
        total += min(fits)[1]
    return total
