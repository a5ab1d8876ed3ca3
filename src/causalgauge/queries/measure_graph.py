"""From the graph of independent rows to its fitted model and every strength."""

from dataclasses import replace
from typing import Any

import numpy as np

from causalgauge.data.graph import Pair
from causalgauge.data.rows import as_generator
from causalgauge.data.source import Source
from causalgauge.data.table import Table
from causalgauge.mechanisms.design import FEWEST_ROWS
from causalgauge.mechanisms.full.observations import Observations
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.models.fitted import FittedModel
from causalgauge.parallel.workers import Workers
from causalgauge.queries.estimated.estimator import Estimator
from causalgauge.queries.fit import fit_rows
from causalgauge.queries.sensitivity import with_sensitivity
from causalgauge.queries.strength import strengths
from causalgauge.results.arrow import Strength
from causalgauge.results.arrow_results import Analysis, Discovery


def measure_graph(table: Table, found: Discovery, source: Source, work: dict[str, Any]) -> Analysis:
    """Return a graph's arrows with their strengths, and its undecided edges measured both ways."""
    # The rows themselves say which edges are undecided, so the fit need not make a note of it.
    # A link that only seems confounded stays in the fit; one that is known to be has no strength.
    shared = tuple(a for a in found.arrows if a.maybe_confounded and a.reason == "knowledge")
    settled = tuple(a if a in shared else replace(a, directed=True) for a in found.arrows)
    known = tuple(entry for entry in found.hidden if entry["kind"] != "common cause")
    workers = Workers(work["n_jobs"], work["progress"])
    searched = found.table if found.table and len(found.table.columns) > 1 else table
    model = fit_rows(searched, replace(found, arrows=settled, hidden=known), workers)
    assert isinstance(model, FittedModel)
    model.source, table = source, model.table
    measured = strengths(model, **work)
    rows = {(table[a.cause].name, table[a.effect].name): a for a in found.arrows}
    undecided = [
        pair
        for pair, arrow in rows.items()
        if arrow.directed is False and arrow not in shared and pair not in model.unidentified
    ]
    seed = int(as_generator(work["rng"]).integers(2**63))
    reverse = workers.map(_reversed, (model, seed), undecided, step="Measuring reversed edges")
    turned = {pair: found for pair, found in zip(undecided, reverse, strict=True) if found}
    for pair, (cost, _) in turned.items():
        rows[pair] = replace(
            rows[pair], reverse_bits=cost.bits, reverse_low=cost.low, reverse_high=cost.high
        )
    arrows = tuple(arrow.merged(rows[arrow.cause, arrow.effect]) for arrow in measured.arrows)
    return Analysis(
        (*with_sensitivity(arrows, table, workers.threads), *shared),
        measured.columns,
        tuple(dict.fromkeys((*found.notes, *measured.notes))),
        source=source,
        model=model,
        hidden=found.hidden,
        targets=found.targets,
        knowledge=found.knowledge,
        reversed_mechanisms={pair: mechanism for pair, (_, mechanism) in turned.items()},
    )


def _reversed(shared: tuple[FittedModel, int], edge: Pair) -> tuple[Strength, Mechanism] | None:
    """Return an edge's strength and mechanism if it alone pointed the other way.

    It is None where too few rows are complete for the cause's parents and the effect together.
    """
    (model, seed), (cause, effect) = shared, edge
    parents = (*model.parents[cause], effect)
    if model.table.complete((cause, *parents)).sum() < FEWEST_ROWS:
        return None
    turned = Estimator.briefly(Observations.of(model.table, cause, parents))
    return turned.strength([effect], np.random.default_rng(seed)), turned.mechanism
