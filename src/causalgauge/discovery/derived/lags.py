"""Formulas that reach one step back: lagged copies, differences and rates of growth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from causalgauge.data.rows import Timeline
from causalgauge.discovery.derived.equations import find_equations
from causalgauge.discovery.derived.quantity import LEAST_ROWS, Formula, Quantity
from causalgauge.discovery.derived.result import formula_of, is_ahead, is_change, is_running_total
from causalgauge.numerics.arrays import Floats

# A column is solved for only from the few whose form is most correlated with it, and this closely.
_MOST_SUSPECTS, _SUSPECT = 3, 0.98


def find_lagged(
    quantities: Sequence[Quantity], timeline: Timeline, *, names: bool
) -> Iterator[Formula]:
    """Yield the series that are another's last value, and then those that are its change."""
    numbers = [q for q in quantities if q.numeric and len(q.distinct) > LEAST_ROWS]
    if len(numbers) < 2:
        return
    now = np.array([q.values for q in numbers])
    last = np.array([timeline.lagged(values, 1) for values in now])
    for reads_now, form in ((False, last), (True, now - last), (True, np.log(now / last))):
        likeness = np.nan_to_num(np.abs(_correlations(now, form)), posinf=0)
        np.fill_diagonal(likeness, 0)
        bars = np.maximum(np.sort(likeness)[:, -_MOST_SUSPECTS:][:, :1], _SUSPECT)
        for j, k in np.argwhere(likeness >= bars).tolist():
            y, x = numbers[j], numbers[k]
            before = Quantity(f"{x.name}(t-1)", last[k], True)
            if text := _solved(y, [x, before] if reads_now else [before]):
                yield _oriented(Formula(y.name, (x.name,), text, True, (1,)), reads_now, names)


def _correlations(first: Floats, second: Floats) -> Floats:
    """Return the correlation of each row with each, on the places where both are finite."""
    known = [np.isfinite(side) * 1.0 for side in (first, second)]
    a, b = (np.nan_to_num(side, posinf=0, neginf=0) for side in (first, second))
    count, sum_a, sum_b = known[0] @ known[1].T, a @ known[1].T, known[0] @ b.T
    spreads = (count * (a**2 @ known[1].T) - sum_a**2) * (count * (known[0] @ b.T**2) - sum_b**2)
    return (count * (a @ b.T) - sum_a * sum_b) / np.sqrt(spreads)


def _solved(y: Quantity, inputs: list[Quantity]) -> str | None:
    """Return y's formula, if it is a plain one that reads all of the inputs."""
    for equation, solutions in find_equations([y, *inputs], single=len(inputs) == 1):
        for solution in solutions if equation.simple else ():
            if equation.members[solution.member] is y and not solution.constant:
                return formula_of(equation, solution, True).text
    return None


def _oriented(formula: Formula, is_difference: bool, names: bool) -> Formula:
    """A lag may as well be a lead, and a difference the flow of a running total. Names can tell."""
    result, (source,) = formula.result, formula.inputs
    if not is_difference:
        ahead = names and is_ahead(source) and not is_ahead(result)
        return Formula(source, (result,), f"{result}(t+1)", True) if ahead else formula
    if names and is_running_total(source):
        return Formula(source, (result,), f"the running total of {result}", True)
    return replace(formula, lags=(0, 1), sure=names and is_change(result, source))
