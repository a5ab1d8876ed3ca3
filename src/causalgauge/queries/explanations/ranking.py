"""The root causes of a case, ranked over all graphs that are left open."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.errors import quoted
from causalgauge.data.graph import Pair, causal_order
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.numerics.arrays import Floats
from causalgauge.parallel.workers import Workers, one_thread
from causalgauge.queries.explanations.case import Case
from causalgauge.queries.explanations.contribution import Attribution, Parts
from causalgauge.queries.explanations.evidence import Evidence, evidence_of
from causalgauge.queries.explanations.extension import Extension, Family, fit_family, inputs_of
from causalgauge.queries.explanations.missing import filled
from causalgauge.queries.explanations.noise import OwnNoise
from causalgauge.queries.explanations.orientations import Parents
from causalgauge.results.explanation import Cause

# The chance of naming any root cause when nothing has changed.
LEVEL = 0.02
# The odds against a graph for each mechanism that changed under it, and for each slope that failed.
_CHANGE_ODDS, _FAILURE_ODDS = 0.02, 0.2
# Parts are measured under so many graphs, if they have this share of the likeliest one's weight.
_MOST_MEASURED, _LEAST_WEIGHT = 6, 0.05
# How much a part counts that opposes the outcome's change, and what it may do at most.
_OPPOSED, _SWING = 0.3, 0.2


@dataclass(frozen=True)
class Ranking:
    """Causes with the likeliest root first, and the arrows among them in the likeliest graph."""

    causes: tuple[Cause, ...]
    arrows: tuple[Pair, ...]
    expected: float
    notes: tuple[str, ...]


def rank(
    case: Case,
    graphs: Sequence[tuple[Parents, float]],
    outcome: str,
    measure: Callable[[Floats], Floats],
    means: tuple[float, float],
    mechanisms: Mapping[Family, Mechanism],
    rng: np.random.Generator,
    workers: Workers,
) -> Ranking:
    """Return the outcome's causes. Families that have none of the `mechanisms` are fitted.

    A graph gains weight if it explains the rows by fewer changed mechanisms.
    """
    ancestries = [_ancestry(case, parents, [outcome]) for parents, _ in graphs]
    base = graphs[0][0]
    varied = [node for node in base if any(parents[node] != base[node] for parents, _ in graphs)]
    nodes = _ancestry(case, base, [node for among in (*ancestries, varied) for node in among])
    families = list(dict.fromkeys((node, parents[node]) for parents, _ in graphs for node in nodes))
    fresh = [family for family in families if family not in mechanisms]
    fits = workers.map(fit_family, case, fresh, step="Fitting mechanisms")
    mechanisms = {**mechanisms, **dict(zip(fresh, fits, strict=True))}
    with one_thread():
        extensions = {family: Extension.of(case, family, mechanisms[family]) for family in families}
        values = filled(case, {node: extensions[node, base[node]] for node in nodes}, rng)
        uniforms = {node: rng.uniform(size=len(case.asked)) for node in sorted(nodes)}
        found = {}
        for (node, read), extension in extensions.items():
            inputs = inputs_of(case, values, read)
            noise = OwnNoise.of(extension, values[node], inputs, case.suspect, uniforms[node])
            found[node, read] = evidence_of(case, node, noise, inputs)
        tested = len({node for among in ancestries for node in among})
        nats = [
            np.log(weight) + sum(_log_odds(case, found[n, parents[n]], tested) for n in nodes)
            for parents, weight in graphs
        ]
        # Graphs that agree on the outcome's ancestors give the same parts.
        weights: dict[tuple[Family, ...], float] = {}
        for (parents, _), among, odds in zip(graphs, ancestries, nats - np.max(nats), strict=True):
            key = tuple((node, parents[node]) for node in among)
            weights[key] = weights.get(key, 0.0) + float(np.exp(odds))
        likeliest = sorted(weights, key=lambda key: -weights[key])[:_MOST_MEASURED]
        kept = [key for key in likeliest if weights[key] >= _LEAST_WEIGHT * weights[likeliest[0]]]
        attribution, each = Attribution(case, values, uniforms, outcome, measure), []
        for key in kept:
            evidence = {family[0]: found[family] for family in key}
            parts = attribution.parts(evidence, means, rng)
            each.append(_causes(case, evidence, parts, tested))
    causes = _averaged(each, np.array([weights[key] for key in kept]))
    best = {family[0]: found[family] for family in kept[0]}
    reads = ((p.name, node) for node, parents in kept[0] for p in parents if p.name in best)
    arrows = tuple(dict.fromkeys((cause, effect) for cause, effect in reads if cause != effect))
    expected = means[1] - sum(cause.contribution for cause in causes)
    return Ranking(causes, arrows, expected, tuple(_notes(case, best, causes, len(kept))))


def _ancestry(case: Case, parents: Parents, nodes: Sequence[str]) -> list[str]:
    """Return the nodes and their ancestors in causal order, without the context."""
    reads = {n: tuple(p.name for p in ps if p.name in parents) for n, ps in parents.items()}
    among = sorted(with_ancestors(reads, nodes))
    now = {n: [p.name for p in parents[n] if not p.lag and p.name in parents] for n in among}
    return list(causal_order(now))


def _belief(evidence: Evidence, tested: int) -> float:
    """Return a chance that the mechanism changed, which is a half at the corrected level."""
    return LEVEL / (LEVEL + tested * evidence.p_value)


def _log_odds(case: Case, evidence: Evidence, tested: int) -> float:
    chances = np.array([_belief(evidence, tested), evidence.noise.belief[case.asked].mean()])
    return float(np.log(1 - chances + chances * [_CHANGE_ODDS, _FAILURE_ODDS]).sum())


def _causes(
    case: Case, evidence: Mapping[str, Evidence], parts: Parts, tested: int
) -> dict[str, Cause]:
    """Return the causes under one graph, with blame by belief in a change times its effect."""
    if case.is_shift and case.timeline:
        evidence = {
            name: found.with_part(case, float(p_value))
            for (name, found), p_value in zip(evidence.items(), parts.p_values, strict=True)
        }
    along = parts.mean * np.where(parts.mean * (parts.observed - parts.expected) < 0, _OPPOSED, 1)
    possible = _SWING * np.maximum(parts.swing, np.abs(parts.interval).max(axis=0))
    effect = np.linalg.norm([along, parts.spread * case.is_shift, possible], axis=0)
    blame = np.array([_belief(found, tested) for found in evidence.values()]) * (effect + 1e-200)
    return {
        name: Cause(
            name,
            float(parts.mean[k]),
            float(parts.interval[0, k]),
            float(parts.interval[1, k]),
            float(blame[k] / blame.sum()),
            tested * found.p_value < LEVEL,
            found.change,
            found.p_value,
            float(parts.spread[k]) if case.is_shift else None,
            found.lag * (tested * found.p_value < LEVEL) if case.timeline else None,
        )
        for k, (name, found) in enumerate(evidence.items())
    }


def _averaged(each: Sequence[Mapping[str, Cause]], weights: Floats) -> tuple[Cause, ...]:
    """Return the causes over several graphs, with intervals that hold those under each."""
    causes, weights = [], weights / weights.sum()
    for name in dict.fromkeys(name for graph in each for name in graph):
        under = [graph.get(name, Cause(name, 0.0, 0.0, 0.0, 0.0, False, "", 1.0)) for graph in each]
        numbers = [(c.contribution, c.blame, c.changed, c.spread or 0.0) for c in under]
        contribution, blame, changed, spread = (weights @ np.array(numbers)).tolist()
        chief = under[int(np.argmax(weights * [cause.blame for cause in under]))]
        causes.append(
            replace(
                chief,
                contribution=contribution,
                low=min(cause.low for cause in under),
                high=max(cause.high for cause in under),
                blame=blame,
                changed=changed > 1 / 3,
                spread=None if chief.spread is None else spread,
            )
        )
    return tuple(sorted(causes, key=lambda cause: (not cause.changed, -cause.blame, cause.cause)))


def _notes(
    case: Case, evidence: Mapping[str, Evidence], causes: Sequence[Cause], graphs: int
) -> Iterator[str]:
    noises = {name: found.noise for name, found in evidence.items()}
    if passing := [name for name, n in noises.items() if n.belief[case.asked].mean() > 0.5]:
        yield (
            f"The causes of {quoted(passing)} lay far outside their usual range, where no "
            "mechanism is known. What followed was put down to them, and may hide a second fault."
        )
    unknown = [name for name in noises if np.isnan(case.columns[name].values[case.asked]).all()]
    if unknown:
        yield (
            f"These rows have no value of {quoted(unknown)}. A fault that began there is blamed on "
            "the next column that was recorded."
        )
    unread = [
        f"{parent.name} -> {name}"
        for name, noise in noises.items()
        for k, parent in enumerate(noise.parents)
        if not noise.extension.uses(k) and parent.name in noises.keys() - {name}
        if noise.extension.scale * noise.extension.scales[k]
    ]
    if unread:
        yield (
            f"Too few usual rows have both ends of {quoted(dict.fromkeys(unread))} to fit them. "
            "They carry only what lies outside the usual range."
        )
    if graphs > 1:
        yield (
            f"Undecided edges leave {graphs} likely graphs. Contributions and blame are averaged "
            "over them, and the intervals hold them all. Give the graph if you know it."
        )
