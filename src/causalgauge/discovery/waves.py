"""The links of a panel's wave that the search held in place, and that their effects do without."""

from causalgauge.data.ancestry import with_ancestors
from causalgauge.discovery.orientation.decision import Finding, parents_in
from causalgauge.discovery.prior import FAMILY_LEVEL
from causalgauge.discovery.problem import Problem


def without_idle_waves(problem: Problem, findings: list[Finding]) -> list[Finding]:
    """Return the edges less those of the wave into columns that it reaches only through others.

    With the wave as a parent of both ends, the search may have drawn an undecided link either way.
    It is turned if one end then plainly does without the wave.
    """
    names, waves = problem.table.names, problem.table.exogenous
    optional = [f for f in findings if names[f.cause] in waves and not problem.prior.linked[f[:2]]]
    idle = [edge for edge in optional if _was_held_in_vain(problem, edge, findings)]
    findings = [f for f in findings if f not in idle]
    for line in [f for f in findings if optional and f.reason == "undecided"]:
        rest = [f for f in findings if f is not line]
        turned = [*rest, line._replace(cause=line.effect, effect=line.cause, probability=0.5)]
        into = (f for f in optional if f.effect in line[:2] and f in rest)
        idle = [edge for edge in into if _p_value(problem, edge, turned) > FAMILY_LEVEL]
        if idle and not _leads(problem, rest, *line[:2]):
            findings = [f for f in turned if f not in idle]
    return findings


def _was_held_in_vain(problem: Problem, edge: Finding, findings: list[Finding]) -> bool:
    score, wave, effect, _ = problem.at_level(edge.cause, edge.effect, ())
    level = FAMILY_LEVEL / len(score.design)
    return score.prior.linked[wave, effect] and _p_value(problem, edge, findings) > level


def _p_value(problem: Problem, edge: Finding, findings: list[Finding]) -> float:
    others = parents_in(findings, edge.effect) - {edge.cause}
    return problem.p_value(edge.cause, edge.effect, others)


def _leads(problem: Problem, findings: list[Finding], first: int, last: int) -> bool:
    """Return whether these edges, with the order that knowledge sets, put one column first."""
    known = problem.prior.earlier()
    earlier = {k: parents_in(findings, k).union(own) for k, own in known.items()}
    return first in with_ancestors(earlier, [last])
