"""From each link's odds to one acyclic graph that obeys the knowledge, with reasons."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from causalgauge.data.table import Column
from causalgauge.discovery.orientation.calibration import DECIDED, Odds, odds_of
from causalgauge.discovery.orientation.evidence import Evidence, gather
from causalgauge.discovery.orientation.experiments import Targets
from causalgauge.discovery.orientation.marginals import column_measures
from causalgauge.discovery.prior import GraphPrior
from causalgauge.discovery.score import ParentSet
from causalgauge.discovery.search.dag import Dag, Edge
from causalgauge.discovery.search.moves import Search
from causalgauge.discovery.search.pattern import Pattern
from causalgauge.discovery.search.rivals import Link, weigh
from causalgauge.results.arrow import Reason

# The log odds of what is known. No measured evidence comes near them.
_KNOWN = 1000.0
# A missed link could undo any propagation.
_SUREST = 0.99


class Finding(NamedTuple):
    """One edge between column positions, in its likelier order."""

    cause: int
    effect: int
    reason: Reason
    firmness: float | None = None
    probability: float | None = None
    confounded: bool | None = None
    trust: float = 1.0


class Outcome(NamedTuple):
    """A method's edges, those that knowledge points against the data, and conditions' targets."""

    findings: list[Finding]
    contradicted: list[Edge]
    targets: Targets = MappingProxyType({})


def parents_in(findings: Iterable[Finding], target: int) -> ParentSet:
    """Return a column's parents, with undecided edges taken in their likelier order."""
    return frozenset(finding.cause for finding in findings if finding.effect == target)


def explain(search: Search, dag: Dag, recorded: Mapping[str, Column]) -> list[Finding]:
    """Return each arrow of one search with its probability and reason.

    The distributions are those of the columns as `recorded`, before trends were taken out.
    """
    score = search.score
    marginals = column_measures(score.design, (), recorded, score.prior.use_names)
    evidence = gather(score, weigh(search, dag), marginals)
    return decide(score.prior, evidence, list(map(odds_of, evidence)))


def decide(prior: GraphPrior, evidence: Sequence[Evidence], odds: Sequence[Odds]) -> list[Finding]:
    """Return the links in their likelier orders, less those that a hidden cause makes needless."""
    pairs = list(zip(evidence, odds, strict=True))
    needless = {(p, e.link.effect) for e, o in pairs if o.hidden > 0.5 for p in e.spared}
    kept = {
        e.link: o for e, o in pairs if e.link.basis == "knowledge" or e.link[:2] not in needless
    }
    findings = _placed(prior, kept)
    implied: dict[Link, Odds] = {}
    # A search within units never saw a unit's own columns, and so ruled out no collider with them.
    for level in {each.level for each in evidence}:
        own = [(e, o) for e, o in pairs if e.level == level and e.link in kept]
        joined = {frozenset(e.link[:2]) for e, _ in own}
        seen = [finding for finding in findings if frozenset(finding[:2]) in joined]
        implied |= _implied(
            len(prior.allowed), findings, seen, {e.link: o for e, o in own if e.graph}
        )
    return _placed(prior, kept | implied) if implied else findings


def _placed(prior: GraphPrior, links: Mapping[Link, Odds]) -> list[Finding]:
    """Return the links in an acyclic order, the surest taken first.

    A link that would close a cycle is turned, and is then only as sure as the weakest arrow on that
    cycle is surer than it was.
    """
    # The log odds of the surest path from each column to each other, by its weakest arrow.
    paths, findings = np.where(prior.before, _KNOWN, 0.0), []
    for link, own in sorted(links.items(), key=lambda pair: -abs(_log_odds(*pair))):
        log_odds = _log_odds(link, own)
        cause, effect = link[:2] if log_odds >= 0 else link[1::-1]
        sureness, against = abs(log_odds), paths[effect, cause]
        if against and link.basis == "knowledge":
            continue  # Two levels disagree, and the reverse is forbidden.
        if against:
            cause, effect, sureness = effect, cause, max(against - sureness, 0.0)
        _extend(paths, cause, effect, max(sureness, 1e-9))
        findings.append(_finding(link, own, cause, effect, sureness, bool(against)))
    return findings


def _log_odds(link: Link, odds: Odds) -> float:
    if link.basis == "knowledge":
        return _KNOWN
    # Turning links on a near tie would make colliders that a graph which fits does not have.
    return 0.0 if -odds.trust < odds.total < 0 else odds.total


def _extend(paths: np.ndarray, cause: int, effect: int, sureness: float) -> None:
    into, out = paths[:, cause].copy(), paths[effect].copy()
    into[cause] = out[effect] = math.inf
    above, below = np.flatnonzero(into), np.flatnonzero(out)
    through = np.minimum(np.minimum.outer(into[above], out[below]), sureness)
    paths[np.ix_(above, below)] = np.maximum(paths[np.ix_(above, below)], through)


def _finding(
    link: Link, odds: Odds, cause: int, effect: int, sureness: float, turned: bool
) -> Finding:
    if link.basis == "knowledge":
        return Finding(cause, effect, "knowledge", None, 1.0, False)
    sign = 1 if cause == link.cause else -1
    probability, firmness = odds.probability(sureness), max(sign * link.loss, 0.0)
    sources: dict[Reason, float] = {
        "propagation": sign * odds.propagation,
        link.basis: sign * odds.graph,
        "marginals": sign * odds.marginals,
        "experiment": sign * odds.experiment,
        "knowledge": sign * odds.outcome,
    }
    reason: Reason = max(sources, key=sources.__getitem__)
    if probability < DECIDED:
        reason = "undecided"
    elif turned:
        reason = "propagation"
    elif odds.probability(sureness - sign * odds.name) < DECIDED:
        reason = "name"
    return Finding(cause, effect, reason, firmness, probability, odds.hidden > 0.5, odds.trust)


def _implied(
    size: int, findings: list[Finding], seen: list[Finding], links: Mapping[Link, Odds]
) -> dict[Link, Odds]:
    """Return new odds for the links that Meek's rules decide, as far as the graph is trusted.

    The score has weighed what follows from its own arrows, but not from names or experiments.
    The rules start from the findings that the links' search has `seen`.
    """
    pattern, surest = Pattern(size, (finding[:2] for finding in findings)), np.zeros(size)
    for cause, effect, reason, _, probability, *_ in seen:
        if reason != "undecided" and pattern.orient(cause, effect):
            surest[effect] = max(surest[effect], probability or 0.0)
    lines = {way: k for k in links if k.basis == "shape" for way in (k[:2], k[1::-1])}
    implied = {}
    for cause, effect in pattern.propagate(lines):
        odds = links[link := lines[cause, effect]]
        if (chance := min(surest[cause] * odds.trust, _SUREST)) >= DECIDED:
            sign = 1 if cause == link.cause else -1
            implied[link] = replace(odds, propagation=sign * float(logit(chance)))
            surest[effect] = max(surest[effect], float(expit(sign * implied[link].total)))
    return implied
