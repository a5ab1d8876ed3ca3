"""What a discovery tells its reader besides the arrows."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from causalgauge.data.errors import quoted
from causalgauge.discovery.prior import FLOOR, chance_cost
from causalgauge.discovery.problem import Problem
from causalgauge.discovery.score import ParentSet, Score
from causalgauge.discovery.search.dag import Edge
from causalgauge.discovery.search.orientation import Finding, parents_in
from causalgauge.mechanisms.design import FEWEST_ROWS
from causalgauge.mechanisms.independence import p_value
from causalgauge.numerics.bits import BITS_PER_NAT

HIDDEN_CAUSES = (
    "The graph assumes no hidden common causes. If something unmeasured drives two columns, "
    "they may be joined by an arrow that is not there."
)
# Where a correlation this strong could be missed, the notes say so.
_WORTH_A_WARNING = 0.3
_IDLE_LEVEL = 0.05
_MOST_NAMED = 6


def weakest_link(rows: int, choices: int) -> float:
    """Return the correlation at which a straight link earns its cost half of the time."""
    return math.sqrt(1 - math.exp(-2 * chance_cost(rows, choices) / rows))


def is_idle(score: Score, cause: int, effect: int, parents: ParentSet) -> bool:
    """Return whether neither the score nor the test finds anything in one of the parents."""
    others = parents - {cause}
    return (
        score.gain(effect, others, cause) < 0
        and p_value(score.design, cause, effect, others) > _IDLE_LEVEL
    )


def data_notes(problem: Problem, empty: bool) -> Iterator[str]:
    """Yield notes on the rows that were used and on what they could have shown."""
    rows, choices = len(problem.table), problem.prior.choices
    if rows < problem.all_rows:
        yield f"The graph was judged on a random {rows:,} of the {problem.all_rows:,} rows."
    weakest = weakest_link(rows, choices)
    reach = f"With {rows:,} rows, a link weaker than a correlation of about {weakest:.2f}"
    if empty and choices:
        yield f"No column depends on another by more than chance allows. {reach} would be missed."
    elif weakest > _WORTH_A_WARNING:
        yield f"{reach} is usually missed, so a missing arrow says little."
    if (floor := problem.score.prior.floor) > FLOOR:
        yield (
            "Many columns depend a little on each other, and no sparse graph fits exactly. "
            f"Links that add less than about {floor * BITS_PER_NAT:.2g} bits are left out, unless "
            "little else explains their effect."
        )
    present = problem.score.design.present.sum(axis=1)
    sparse = np.flatnonzero(present < rows / 2)
    if sparse.size and weakest_link(fewest := max(present.min(), FEWEST_ROWS), choices) > 0.1:
        names = quoted(sorted(problem.table.names[k] for k in sparse))
        yield (
            f"Most cells of {names} are missing, so links there weaker than a correlation of "
            f"about {weakest_link(fewest, choices):.2f} may be missed."
        )


def direction_notes(problem: Problem, findings: Sequence[Finding]) -> Iterator[str]:
    """Yield a note on the arrows whose direction another sample could well overturn."""
    if shaky := [(f.cause, f.effect) for f in findings if f.shaky and f.reason != "undecided"]:
        yield (
            f"These directions fit better, but by less than the margin of error: "
            f"{_named(problem, shaky)}. Use --resamples to see how often they recur."
        )


def knowledge_notes(problem: Problem, findings: Sequence[Finding]) -> Iterator[str]:
    """Yield notes on required arrows that could not be drawn or that carry nothing."""
    aside = problem.table.set_aside
    lost = [f"{a} -> {b}" for a, b in problem.knowledge.required if a in aside or b in aside]
    if lost:
        yield f"Required, but left out because a column was set aside: {_listed(lost)}."
    names, required = problem.table.names, set(problem.knowledge.required)
    idle = [
        (a, b)
        for a, b, *_ in findings
        if (names[a], names[b]) in required
        and is_idle(problem.score, a, b, parents_in(findings, b))
    ]
    if idle:
        yield f"Required, and so kept, but the data show nothing for it: {_named(problem, idle)}."


def conflict_notes(problem: Problem, contradicted: Sequence[Edge]) -> Iterator[str]:
    """Yield a note on arrows that knowledge points one way and the data clearly the other."""
    if contradicted:
        yield (
            "Drawn as the knowledge demands, though the data fit the opposite direction better: "
            f"{_named(problem, contradicted)}."
        )


def _named(problem: Problem, arrows: Iterable[Edge]) -> str:
    names = problem.table.names
    return _listed(sorted(f"{names[cause]} -> {names[effect]}" for cause, effect in arrows))


def _listed(items: Sequence[str]) -> str:
    rest = f" and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else ""
    return ", ".join(items[:_MOST_NAMED]) + rest
