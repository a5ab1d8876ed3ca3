"""The strength of every arrow of a model, or of one set of arrows cut together."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from causalgauge.data.graph import Pair
from causalgauge.data.rows import as_generator
from causalgauge.data.source import Source
from causalgauge.discovery.unmeasured import unidentified_note, withheld
from causalgauge.models.requests import cut_parents
from causalgauge.numerics.arrays import Seed
from causalgauge.parallel.workers import Progress, Workers
from causalgauge.queries.cuts import Cuts
from causalgauge.queries.cuttable import cuts_of
from causalgauge.results.arrow import Arrow, Strength, levels_by_name, with_levels
from causalgauge.results.arrow_results import Strengths

LEVEL = 0.05

_Job = tuple[str, list[tuple[str, ...]], np.random.Generator]


def strengths(
    model: Any, *, rng: Seed = 0, n_jobs: int | None = None, progress: Progress = False
) -> Strengths:
    """Return the strength in bits of each arrow, cut on its own, strongest first."""
    cuttable = cuts_of(model)
    model = cuttable.model
    cuts: dict[str, list[tuple[str, ...]]] = {
        target: [(cause,) for cause in causes] for target, causes in model.parents.items()
    }
    costs = measure_cuts(cuttable, cuts, rng, Workers(n_jobs, progress))
    arrows = [Arrow.measured(cut[0], target, cost) for (target, cut), cost in costs.items()]
    arrows.sort(key=lambda arrow: (-round(arrow.bits or 0.0, 9), arrow.cause, arrow.effect))
    notes = (*model.notes, *(note for cost in costs.values() for note in cost.notes))
    columns = model.columns or tuple({"name": name} for name in model.parents)
    result = Strengths(
        mark_significant(arrows, model.tests),
        columns,
        tuple(dict.fromkeys(notes)),
        source=Source(model.source),
        model=model,
        hidden=model.hidden,
    )
    result = cuttable.complete(result, as_generator(rng), Workers(n_jobs, progress))
    return withheld(result, model.unidentified)


def strength(
    model: Any,
    arrows: Iterable[Pair],
    *,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> Strength:
    """Return the strength in bits of these (cause, effect) arrows, all cut at once."""
    cuttable = cuts_of(model)
    model = cuttable.model
    cuts = {target: [cut] for target, cut in cut_parents(model.parents, arrows).items()}
    if unknown := tuple((c, t) for c, t in model.unidentified if t in cuts and c in cuts[t][0]):
        notes = (unidentified_note(unknown),)
        return Strength(math.nan, math.nan, math.nan, notes=notes, source=Source(model.source))
    levels = levels_by_name(model.columns)
    measured = measure_cuts(cuttable, cuts, rng, Workers(n_jobs, progress))
    costs = [with_levels(cost, cut[0], target, levels) for (target, cut), cost in measured.items()]
    total = costs[0] if len(costs) == 1 else _total(costs, cuttable.independent_errors)
    return replace(total, source=Source(model.source))


def measure_cuts(
    cuttable: Cuts, cuts: dict[str, list[tuple[str, ...]]], rng: Seed, workers: Workers
) -> dict[tuple[str, tuple[str, ...]], Strength]:
    """Return the strength of each (target, cut parents), with one task per target."""
    # Every target starts from the same seed, so its answer does not depend on which others run.
    seed = as_generator(rng).integers(2**63)
    targets = sorted(
        (t for t in cuts if cuts[t]), key=lambda t: (-len(cuttable.model.parents[t]), t)
    )
    jobs = [(target, cuts[target], np.random.default_rng(seed)) for target in targets]
    costs = workers.map(_cut_target, cuttable, jobs, step="Measuring arrows")
    return {
        (target, cut): cost
        for target, found in zip(targets, costs, strict=True)
        for cut, cost in zip(cuts[target], found, strict=True)
    }


def mark_significant(arrows: Sequence[Arrow], tests: int = 0) -> tuple[Arrow, ...]:
    """Say which arrows differ from zero, by Holm's method at 5%.

    `tests` is the number of candidates, where the arrows were chosen among more on the same data:
    the ones left out count as tested, so that selection cannot make a null arrow look real.
    """
    ranked = sorted((a.p_value, i) for i, a in enumerate(arrows) if a.p_value is not None)
    marked, passing = list(arrows), True
    for rank, (p_value, index) in enumerate(ranked):
        passing = passing and p_value * (max(tests, len(ranked)) - rank) <= LEVEL
        marked[index] = replace(arrows[index], significant=bool(passing))
    return tuple(marked)


def _cut_target(cuttable: Cuts, job: _Job) -> list[Strength]:
    return cuttable.cut_costs(*job)


def _total(costs: list[Strength], independent_errors: bool) -> Strength:
    """Add strengths over targets (Theorem 5a).

    In data each target's error comes from its own noise term, and those are independent in a causal
    model, so the errors add in quadrature. Otherwise they add in full.
    """
    bits = sum(cost.bits for cost in costs)
    notes = tuple(dict.fromkeys(note for cost in costs for note in cost.notes))
    if math.isinf(bits):
        return Strength(bits, bits, bits, notes=notes)

    def known(name: str) -> list[Any]:
        return [value for cost in costs if (value := getattr(cost, name)) is not None]

    def margin(parts: list[float]) -> float:
        return math.hypot(*parts) if independent_errors else sum(parts)

    p_values, pinned = known("p_value"), known("pinned_down")
    return Strength(
        float(bits),
        max(bits - margin([cost.bits - cost.low for cost in costs]), 0.0),
        bits + margin([cost.high - cost.bits for cost in costs]),
        rows=min(known("rows"), default=None),
        p_value=min(1.0, min(p_values) * len(p_values)) if p_values else None,
        off_support=max(known("off_support"), default=None),
        pinned_down=all(pinned) if pinned else None,
        notes=notes,
    )
