"""What a discovery tells its reader besides the arrows."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from causalgauge.data.errors import quoted
from causalgauge.data.kinds import is_nominal
from causalgauge.data.privacy import Private, shareable
from causalgauge.data.rows import Clusters
from causalgauge.data.text import counted
from causalgauge.discovery.orientation.decision import Finding, parents_in
from causalgauge.discovery.prior import FLOOR, chance_cost
from causalgauge.discovery.problem import Problem
from causalgauge.discovery.score import ParentSet, Score
from causalgauge.discovery.search.dag import Edge
from causalgauge.mechanisms.design import FEWEST_ROWS
from causalgauge.mechanisms.features.levels import is_set_by
from causalgauge.mechanisms.independence import p_value
from causalgauge.numerics.bits import BITS_PER_NAT

HIDDEN_CAUSES = (
    "The data show only some hidden common causes. If something unmeasured drives two columns, "
    "they may still be joined by an arrow that is not there."
)
# Where a correlation this strong could be missed, the notes say so.
_WORTH_A_WARNING = 0.3
# With less of its variance within units, a column's links there are hard to see.
_STEADY = 0.05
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
        drawn = ", drawn by their weights" if problem.thinned else ""
        yield f"The graph was judged on a random {rows:,} of the {problem.all_rows:,} rows{drawn}."
    if problem.wild:
        cells = ", ".join(f"'{name}' in row {row + 1:,}" for name, row in problem.wild)
        told = "One cell lies so far out that it could decide a direction, and had no say: {}."
        yield Private(told.format(cells), told.format(quoted(dict(problem.wild))))
    # Links within units rest on fewer rows than there are, and those between on the units.
    effective = min((score.design.size for _, score in problem.levels), default=rows)
    weakest = weakest_link(effective, choices)
    size = f"{rows:,} rows" + f", which count as {effective:,} for some links" * (effective < rows)
    reach = f"With {size}, a link weaker than a correlation of about {weakest:.2f}"
    if empty and choices and _sparse_pairs(problem):
        yield "No column was seen to depend on another."
    elif empty and choices:
        yield f"No column depends on another by more than chance allows. {reach} would be missed."
    elif weakest > _WORTH_A_WARNING:
        yield f"{reach} is usually missed, so a missing arrow says little."
    if (floor := problem.score.prior.floor) > FLOOR:
        yield (
            "Many columns depend a little on each other, and no sparse graph fits exactly. "
            f"Links that add less than about {floor * BITS_PER_NAT:.2g} bits are left out, unless "
            "little else explains their effect."
        )
    if steady := _steady_columns(problem):
        yield (
            f"Under {_STEADY:.0%} of the variance of {quoted(steady)} lies within groups, so links "
            "there may be missed. --group none also compares groups, which may differ in much else."
        )
    if sparse := _sparse_pairs(problem):
        fewest, names = sparse
        least = weakest_link(max(fewest, FEWEST_ROWS), choices)
        yield (
            f"Most cells of {quoted(names)} are missing. Some pairs share only "
            f"{counted(fewest, 'row')}, "
            + (
                f"so links there weaker than a correlation of about {least:.2f} may be missed."
                if fewest >= FEWEST_ROWS
                else "too few rows to show any link between them."
            )
        )


def _steady_columns(problem: Problem) -> list[str]:
    """Return the columns that are compared within units, though they hardly vary there."""
    if (group := problem.table.group) is None:
        return []
    units = Clusters.of(group.values)
    return sorted(
        column.name
        for column in problem.table.columns
        if not is_nominal(column) and not is_set_by(values := column.values, units.cluster)
        if np.nanvar(values - units.means(values)) < _STEADY * np.nanvar(values)
    )


def _sparse_pairs(problem: Problem) -> tuple[int, list[str]] | None:
    """Return the fewest rows that two columns share and the emptiest columns, if that matters."""
    present = problem.score.design.present
    sparse = np.flatnonzero(present.mean(axis=1) < 0.5)
    fewest = int((present[sparse].astype(np.float32) @ present.T).min(initial=present.shape[1]))
    if not sparse.size or weakest_link(max(fewest, FEWEST_ROWS), problem.prior.choices) <= 0.1:
        return None
    return fewest, sorted(problem.table.names[k] for k in sparse)


def direction_notes(problem: Problem, findings: Sequence[Finding]) -> Iterator[str]:
    """Yield a note on the arrows that the columns' names decided."""
    if named := [finding[:2] for finding in findings if finding.reason == "name"]:
        yield (
            f"The columns' names decided these directions: {_named(problem, named)}. "
            "To do without names, give --ignore-names."
        )


def target_notes(targets: Mapping[str, Sequence[str]], given: bool) -> Iterator[str]:
    """Yield a note on what each condition was found to act on."""
    if targets and not given:
        told = (
            "; ".join(f"'{show(level)}' on {quoted(own)}" for level, own in targets.items())
            for show in (str, shareable)
        )
        yield Private(*(f"The conditions act most directly as follows: {each}." for each in told))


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
        and is_idle(*problem.at_level(a, b, parents_in(findings, b)))
    ]
    if idle:
        yield f"Required, and so kept, but the data show nothing for it: {_named(problem, idle)}."


def conflict_notes(
    problem: Problem, findings: Sequence[Finding], contradicted: Sequence[Edge]
) -> Iterator[str]:
    """Yield notes on arrows that knowledge points against the data, and on links that it causes."""
    waves = {
        problem.table.names.index(n) for n in problem.table.exogenous if n in problem.table.names
    }
    if contradicted := [arrow for arrow in contradicted if arrow[0] not in waves]:
        yield (
            "Drawn as the knowledge demands, though the data fit the opposite direction better: "
            f"{_named(problem, contradicted)}."
        )
    known = [finding[:2] for finding in findings if finding.reason == "knowledge"]
    if induced := [
        (a, b)
        for a, b, *_ in findings
        if any((c, b) in known for c in parents_in(findings, b) - {a})
        and not problem.prior.linked[a, b]
        and _is_induced(problem.score, a, b, parents_in(findings, b))
    ]:
        yield (
            "The data conflict with the knowledge. These columns are unrelated, and linked only "
            f"because it puts a common effect of theirs first: {_named(problem, induced, '--')}."
        )


def _is_induced(score: Score, cause: int, effect: int, parents: ParentSet) -> bool:
    """Return whether two columns are independent until another of the parents is held fixed."""
    design, others = score.design, parents - {cause}
    return p_value(design, cause, effect) > _IDLE_LEVEL and any(
        p_value(design, cause, effect, [other]) < _IDLE_LEVEL**4 for other in others
    )


def _named(problem: Problem, arrows: Iterable[Edge], mark: str = "->") -> str:
    names = problem.table.names
    return _listed(sorted(f"{names[cause]} {mark} {names[effect]}" for cause, effect in arrows))


def _listed(items: Sequence[str]) -> str:
    rest = f" and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else ""
    return ", ".join(items[:_MOST_NAMED]) + rest
