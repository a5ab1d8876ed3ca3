"""A problem's links at every level of its rows, with the evidence on their directions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from causalgauge.data.kinds import is_nominal
from causalgauge.discovery.derived.indicators import exclusive_pairs
from causalgauge.discovery.derived.steps import named_alike
from causalgauge.discovery.orientation.calibration import Odds, odds_of, outranked
from causalgauge.discovery.orientation.decision import Finding, Outcome, decide, parents_in
from causalgauge.discovery.orientation.evidence import Evidence, gather
from causalgauge.discovery.orientation.experiments import find_targets, shift_odds
from causalgauge.discovery.orientation.marginals import column_measures
from causalgauge.discovery.prior import FAMILY_LEVEL
from causalgauge.discovery.problem import Problem
from causalgauge.discovery.search.dag import Edge
from causalgauge.discovery.search.order_search import Skeleton, order_search
from causalgauge.discovery.waves import without_idle_waves
from causalgauge.mechanisms.design import FEWEST_ROWS
from causalgauge.pairwise.names import stage_of
from causalgauge.read.tabular.sheet import name_words

# The log odds that a link of the outcome points into it: enough to decide, unless the data object.
_OUTCOME = 3.5
_CONDITION_WORDS = {"condition", "experiment", "intervention", "perturbation", "regime"}


class Survey(NamedTuple):
    """The evidence on each link, and the arrows that knowledge points against the data."""

    evidence: list[Evidence]
    contradicted: list[Edge]


def skeletons(problem: Problem) -> list[Skeleton]:
    """Return what the search finds at each level."""
    return [order_search(score) for _, score in problem.levels]


def _edges(problem: Problem) -> list[Edge]:
    """Return the links that the search finds, by their places in the table."""
    edges = (
        (places[link.cause], places[link.effect])
        for ((_, places, own, _), _), skeleton in zip(
            problem.levels, skeletons(problem), strict=True
        )
        for link in skeleton.links
        if own & {places[link.cause], places[link.effect]}
    )
    return list({frozenset(edge): edge for edge in edges}.values())


def survey(problem: Problem, found: Sequence[Skeleton]) -> Survey:
    """Return the links of these skeletons by their places in the table, each at its own level."""
    marginals = column_measures(
        problem.score.design, problem.table.groupings, problem.readings, problem.prior.use_names
    )
    evidence, contradicted = [], []
    for level, skeleton in enumerate(found):
        (_, places, own, _), score = problem.levels[level]
        for each in gather(score, skeleton.links, [marginals[place] for place in places]):
            cause, effect = places[each.link.cause], places[each.link.effect]
            if own & {cause, effect}:
                link = each.link._replace(cause=cause, effect=effect)
                spared = frozenset(places[k] for k in each.spared)
                evidence.append(replace(each, link=link, spared=spared, level=level))
                contradicted += [(cause, effect)] * (each.link[:2] in skeleton.contradicted)
    # Two crossed groupings can each find the same link.
    distinct = {frozenset(each.link[:2]): each for each in evidence}
    return Survey(list(distinct.values()), contradicted)


def find_graph(problem: Problem) -> Outcome:
    """Return the problem's links, each in its likelier order with its probability."""
    targets, condition = problem.given_targets, _condition(problem)
    if condition is not None:
        if not targets:
            edges = _edges(problem)
            targets = find_targets(problem.score, condition, edges)
            # A column that is only named like a condition must not change the links.
            problem = problem.with_skeleton(edges) if problem.condition is None else problem
        problem = replace(problem, acted=(condition, targets))
    evidence, contradicted = survey(problem, skeletons(problem))
    evidence = _without_unweighed(problem, evidence)
    odds = list(map(odds_of, evidence))
    if condition is not None:
        edges = [each.link[:2] for each in evidence]
        shifts = shift_odds(problem.score.design, condition, targets, edges)
        # Real experiments have side effects, and found targets are only as sure as the model is.
        least = 0.5 if problem.given_targets else 0.0
        shifts = [x * (least + (1 - least) * o.trust) for o, x in zip(odds, shifts, strict=True)]
        # What moves with its neighbour is not merely confounded with it.
        odds = [
            replace(own, experiment=shift, hidden=own.hidden * math.exp(-abs(shift)))
            for own, shift in zip(odds, shifts, strict=True)
        ]
    if (outcome := problem.prior.outcome) in problem.table.names:
        last = problem.table.names.index(outcome)
        sides = (_toward(problem, each.link[:2], last) for each in evidence)
        odds = [
            replace(own, outcome=outranked(side * _OUTCOME, own.graph * own.trust))
            for own, side in zip(odds, sides, strict=True)
        ]
    # Levels of one category depend on each other by their coding, and none causes another.
    coded = exclusive_pairs(problem.table)
    odds = [
        Odds(hidden=0.5) if coded[e.link[:2]] else own
        for e, own in zip(evidence, odds, strict=True)
    ]
    needless = _explained_away(problem, evidence, odds)
    kept = [k for k, each in enumerate(evidence) if frozenset(each.link[:2]) not in needless]
    findings = _measurable(problem, [evidence[k] for k in kept], [odds[k] for k in kept])
    findings = without_idle_waves(problem, findings)
    arrows = {finding[:2] for finding in findings}
    undone = {each.link.effect for each in evidence if each.link[1::-1] in arrows}
    # A collider's other link may have shown only beside the one that was turned.
    findings = [
        f._replace(reason="undecided", probability=0.5)
        if f.effect in undone and f.reason != "knowledge" and _is_bare(problem, *f[:2], findings)
        else f
        for f in findings
    ]
    return Outcome(findings, contradicted, targets)


def _toward(problem: Problem, edge: Edge, outcome: int) -> float:
    """Return the share of the outcome's prior that an edge gets, negative if it points away.

    What is named like this outcome or another, as revenue beside orders, may well follow it.
    """
    if outcome not in edge:
        return 0.0
    own, other = (problem.table.names[k] for k in (outcome, sum(edge) - outcome))
    late = (stage := stage_of(other)) is not None and stage.name == "outcome"
    rival = problem.prior.use_names and (late or named_alike(own, other))
    return (1 if edge[1] == outcome else -1) / (3 if rival else 1)


def _without_unweighed(problem: Problem, evidence: list[Evidence]) -> list[Evidence]:
    """Return the evidence, less the graph's wherever the search could not try the true rival."""
    links, names, design = (
        [each.link for each in evidence],
        problem.table.names,
        problem.score.design,
    )
    joined = {frozenset(link[:2]) for link in links}
    parents = [[link.cause for link in links if link.effect == k] for k in range(len(names))]

    def is_mimicked(target: int) -> bool:
        """An effect of BMI is unrelated to height, and so seems to join it in causing weight."""
        partners = set().union(*(own for own in problem.formulas if names[target] in own))
        others = [cause for cause in parents[target] if names[cause] not in partners]
        apart = (frozenset(pair) not in joined for pair in combinations(others, 2))
        beside = (frozenset((target, k)) in joined for k, n in enumerate(names) if n in partners)
        return bool(others) and any(beside) and not any(apart)

    def is_screened(target: int) -> bool:
        """Beside a question that only smokers were asked, smoking cannot be seen as a cause."""
        values = design.columns[target].values
        rows = (design.complete([target, cause, *parents[cause]]) for cause in parents[target])
        return any(len(np.unique(values[own])) == 1 for own in rows)

    unweighed = {k for k in range(len(names)) if is_mimicked(k) or is_screened(k)}
    return [replace(e, graph={}) if e.link.effect in unweighed else e for e in evidence]


def _explained_away(
    problem: Problem, evidence: list[Evidence], odds: list[Odds]
) -> set[frozenset[int]]:
    """Return the links that the search needed only because it put a common effect of theirs first.

    Given that effect, independent causes depend on each other. Names have no say in this.
    """
    findings = decide(problem.prior, evidence, [replace(own, name=0, hidden=0) for own in odds])
    arrows = {finding[:2] for finding in findings}
    turned = arrows - {each.link[:2] for each in evidence}
    suspects = {
        frozenset((cause, other))
        for cause, effect in turned
        for other in parents_in(findings, effect)
    }
    return {frozenset(a) for a in arrows if set(a) in suspects and _is_bare(problem, *a, findings)}


def _is_bare(problem: Problem, a: int, b: int, findings: list[Finding]) -> bool:
    """Return whether an arrow's ends are independent, alone and given its effect's other causes."""
    given = (), parents_in(findings, b) - {a}
    return not problem.prior.linked[a, b] and all(
        problem.p_value(a, b, others) > FAMILY_LEVEL for others in given
    )


def _measurable(problem: Problem, evidence: list[Evidence], odds: list[Odds]) -> list[Finding]:
    """Return the edges, with none turned so that a column's causes share too few rows to fit."""
    design = problem.score.design
    while True:
        findings = decide(problem.prior, evidence, odds)
        families = ([k, *parents_in(findings, k)] for k in {f.effect for f in findings})
        starved = {own[0] for own in families if design.count(design.complete(own)) < FEWEST_ROWS}
        turned = [
            k for k, e in enumerate(evidence) if e.link.cause in starved and odds[k].total < 0
        ]
        if not turned:
            return findings
        odds[max(turned, key=lambda place: odds[place].total)] = Odds()


def _condition(problem: Problem) -> int | None:
    """Return the column of conditions: as given, or else the one category that is named as such."""
    if problem.condition is not None or not problem.prior.use_names:
        return problem.condition
    named = [
        place
        for place, column in enumerate(problem.table.columns)
        if is_nominal(column) and _CONDITION_WORDS.intersection(name_words(column.name))
    ]
    return named[0] if len(named) == 1 else None
