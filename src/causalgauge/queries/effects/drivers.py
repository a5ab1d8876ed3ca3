"""What drives an outcome: every column's total effect on it, from a fitted model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.errors import InputError
from causalgauge.data.graph import Graph
from causalgauge.data.kinds import is_nominal
from causalgauge.data.table import Column, Table
from causalgauge.mechanisms.design import Design
from causalgauge.models.causal_model import CausalModel
from causalgauge.numerics.bits import BITS_PER_NAT
from causalgauge.queries.effects.computed import inputs_of, merged, other_levels, with_arrows_asked
from causalgauge.queries.effects.curve import Curve, NotEstimable
from causalgauge.queries.effects.estimate import Study
from causalgauge.queries.effects.identification import (
    Strategy,
    descendants,
    identify,
    may_reach,
    on_paths,
    scenarios,
)
from causalgauge.queries.effects.question import Question
from causalgauge.queries.effects.sample import adjustable
from causalgauge.queries.effects.simulation import Simulation, fits_paths
from causalgauge.queries.explanations.intrinsic import intrinsic_influence
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.results.effect import Contrast, Effect
from causalgauge.results.wording import POOR_OVERLAP

_MOST_ROWS = 50_000
_LEVEL = 0.01
_CAUSES = ("direct", "indirect")
_ROLES = (*_CAUSES, "associated", "consequence", "unrelated")
_FIELDS = ("from_value", "to_value", "effect", "low", "high", "level")


def drivers(
    result: ArrowResult, outcome: str, in_time: Callable[[Study], Effect] | None = None
) -> tuple[dict[str, Any], ...]:
    """Return one row for every other column, the strongest cause of the outcome first.

    `bits` is the strength of the column's own arrow into the outcome, and `total_bits` what the
    outcome would say of the column if that were set at random (Ay and Polani's information flow).
    `intrinsic` is the share of the outcome's variance that starts at the column.
    Undecided links are taken in their likelier order; a row that rests on one is not `decided`.
    `in_time` gives a study's effect from the lagged links, if the rows are a series.
    """
    model: Any = result.model
    graph = result.graph
    graph = replace(graph, latent=tuple(n for n in graph.latent if n not in result.nodes))
    graph = replace(graph.projected(), nodes=result.nodes)
    bits = {a.cause: a.bits for a in result.arrows if a.effect == outcome}
    table, shares = model.table, intrinsic_influence(model, outcome)
    table = table if graph.over_time else table.take(table.rows.sample(_MOST_ROWS))
    # A search misses arrows, so the other columns are measured too, and count if that is clear.
    clear = ndtri(1 - _LEVEL / 2 / len(graph.nodes)) / ndtri(0.975)
    rows = []
    for name, role in _roles(_likelier(graph), outcome):
        row: dict[str, Any] = {"column": name, "role": role} | dict.fromkeys(_FIELDS)
        row |= {"effect": 0.0, "bits": 0.0, "total_bits": 0.0, "intrinsic": shares.get(name, 0.0)}
        row |= {"decided": _is_decided(graph, name, outcome), "overlap": None}
        found: dict[str, Any] = {}
        if role in _CAUSES or (model.tests and role != "consequence"):
            with suppress(InputError, NotEstimable):
                study = Study(table, Question.of(table[name], table[outcome]))
                if not graph.over_time:
                    found = _among_rows(study, graph, model, inputs_of(outcome, result.arrows))
                elif in_time and (lagged := in_time(study)).estimate is not None:
                    found = _fields(study.question, lagged)
        guess = found.pop("guess", None)
        effect = found.get("effect")
        sure = effect is not None and abs(effect) > clear * (found["high"] - effect)
        # What only an extrapolation shows is no link that the search missed.
        sure = sure and (found.get("overlap") is None or found["overlap"] >= POOR_OVERLAP)
        unseen = role != "direct" and (guess is None or guess > 4 * found.get("total_bits", 0))
        if model.tests and sure and unseen and (guess or role != "indirect"):
            row |= found | {"role": "direct", "bits": None, "total_bits": guess, "decided": False}
        elif role in _CAUSES:
            own = bits.get(name) if role == "direct" else 0.0
            row |= {"effect": None, "bits": own, "total_bits": guess} | found
        elif effect is not None:
            # No link was found, which with few rows leaves room for a large effect.
            row |= {key: found.get(key) for key in (*_FIELDS, "overlap") if key != "effect"}
            row |= {"low": min(found["low"], 0.0), "high": max(found["high"], 0.0)}
        rows.append(row)
    return tuple(sorted(rows, key=_rank))


def _likelier(graph: Graph) -> Graph:
    return replace(graph, arrows=(*graph.arrows, *graph.undirected), undirected=())


def _rank(row: dict[str, Any]) -> tuple[Any, ...]:
    strength = row["bits"] if row["total_bits"] is None else row["total_bits"]
    return row["role"] not in _CAUSES, -(strength or 0), _ROLES.index(row["role"]), row["column"]


def _roles(graph: Graph, outcome: str) -> Iterator[tuple[str, str]]:
    parents = graph.parents
    causes, later = with_ancestors(parents, [outcome]), descendants(graph, [outcome])
    hidden = [b for pair in graph.bidirected for a, b in (pair, pair[::-1]) if a in causes]
    related = descendants(graph, [*causes, *hidden])
    members = (parents[outcome], causes, related - later, later, graph.nodes)
    for name in graph.nodes:
        if name not in (outcome, *graph.selection):
            yield name, next(r for r, own in zip(_ROLES, members, strict=True) if name in own)


def _is_decided(graph: Graph, cause: str, outcome: str) -> bool:
    """Return whether no undecided link could change a column's effect."""
    follows = not graph.over_time and outcome in with_ancestors(graph.parents, [cause])
    if follows or not may_reach(graph, cause, outcome):
        return True
    sure = on_paths(graph, cause, outcome)
    return bool(sure) and not any(cause in edge for edge in graph.undirected)


def _among_rows(
    study: Study, graph: Graph, model: CausalModel, inputs: Sequence[str]
) -> dict[str, Any]:
    question, table = study.question, study.table
    cause, outcome = question.cause.name, question.outcome.name
    levels = other_levels(table, question) if model.tests else []
    likelier = _likelier(graph)
    between = on_paths(likelier, cause, outcome)
    # As in `effect`, nothing is held fixed that may follow the cause.
    way = next(scenarios(merged(graph, cause, levels), cause, outcome), None) if between else None
    asked = way.graph if way else replace(merged(likelier, cause, levels), undirected=())
    if not on_paths(asked, cause, outcome):
        asked = with_arrows_asked(asked, cause, outcome, inputs)
    strategy = identify(asked, cause, outcome, table.exogenous, doubt=True)
    if strategy.reason is not None:
        return {"decided": False}
    strategy = replace(strategy, adjust=tuple(name for name in strategy.adjust if name != outcome))
    if is_nominal(question.cause):
        question, curve = _surest_level(study, strategy)
    else:
        curve = _curve(study, question, strategy)
    found = _fields(question, curve.contrast("")) | {"overlap": curve.overlap}
    # Where the model lacks the way, its bits are guessed from the curve as if all were normal.
    known = np.flatnonzero(~np.isnan(curve.means))
    known = known[question.values[known].argsort()]
    x = question.cause.values[~np.isnan(question.cause.values)]
    moved = np.interp(x, question.values[known], curve.means[known]).var()
    spread = np.nanvar(question.counted(question.outcome.values))
    found["guess"] = float(np.log2(1 + moved / spread) / 2) if spread else 0.0
    if between and fits_paths(model, likelier, between):
        simulation = Simulation.of(model, cause, outcome, table=table)
        found["total_bits"] = _flow(simulation, table, outcome)
    return found


def _curve(study: Study, question: Question, strategy: Strategy) -> Curve:
    held = adjustable(study.table, question, strategy.adjust)
    return replace(study, question=question).curve(replace(strategy, adjust=held), trees=False)


def _surest_level(study: Study, strategy: Strategy) -> tuple[Question, Curve]:
    """Return the question and curve of the level that differs most surely from the commonest."""
    question = study.question
    counts = [np.count_nonzero(question.cause.values == value) for value in question.values]
    first, *others = question.values[np.argsort(np.negative(counts), kind="stable")]

    def about(level: float) -> Question:
        return replace(
            question, values=np.array([first, level, *(v for v in others if v != level)])
        )

    # Levels with the same columns on record share one curve.
    alike: dict[tuple[str, ...], list[float]] = {}
    for level in others:
        held = adjustable(study.table, about(level), strategy.adjust)
        alike.setdefault(held, []).append(level)
    curves: dict[float, Curve] = {}
    scores: dict[float, float] = {}
    for levels in alike.values():
        with suppress(NotEstimable):
            curves[levels[0]] = curve = _curve(study, asked := about(levels[0]), strategy)
            ratios = np.abs(curve.means - curve.means[0]) / (curve.errors + 1e-300)
            pairs = zip(asked.values, ratios, strict=False)
            scores |= {v: ratio for v, ratio in pairs if v in levels and not np.isnan(ratio)}
    level = max(scores, key=scores.__getitem__, default=others[0])
    return about(level), curves.get(level) or _curve(study, about(level), strategy)


def _fields(question: Question, found: Contrast | Effect) -> dict[str, Any]:
    cells = *map(question.label, question.values[:2]), *question.bounded(found)
    return dict(zip(_FIELDS, (*cells, question.level), strict=True))


def _flow(simulation: Simulation, table: Table, outcome: str) -> float:
    """Return the information between the outcome and a cause that is set at random."""
    rng = np.random.default_rng(simulation.seed)
    cause, effect = table[simulation.cause], table[outcome]
    chosen = rng.permutation(simulation.given[cause.name])
    drawn = simulation.run([chosen])[outcome][0]
    if not np.ptp(drawn):
        return 0.0
    if not effect.levels and len(np.unique(drawn)) > 2:
        # Ranks with ties broken at random hold the same information, and have no lumps to fit.
        ranks = np.lexsort((rng.random(len(drawn)), drawn)).argsort()
        effect, drawn = replace(effect, kind="continuous"), ndtri((ranks + 0.5) / len(ranks))
    design = Design(
        [Column(c.name, c.kind, v, c.levels) for c, v in ((cause, chosen), (effect, drawn))]
    )
    gain = design.score(1, [0]).score - design.score(1, []).score
    return max(BITS_PER_NAT * gain / len(drawn), 0.0)
