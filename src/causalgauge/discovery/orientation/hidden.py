"""Signs that a link is the work of a hidden common cause."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causalgauge.data.table import Column
from causalgauge.discovery.score import NONE, ParentSet, Score
from causalgauge.discovery.search.dag import Edge
from causalgauge.mechanisms.dependence import residual_dependence
from causalgauge.mechanisms.quick.location_scale import Fit
from causalgauge.numerics.arrays import Floats

_GENTLE = 4


class Signs(NamedTuple):
    """Evidence on one link, in nats; None where an end has no noise of its own to examine.

    `stand_in` is what the effect's fit gains when the cause's noise takes the place of the cause,
    as in a bidirected edge, and `spared` are the parents that it then does without. `dependence` is
    that between the cause and the effect's noise, which a right model leaves at chance.
    """

    stand_in: float | None = None
    spared: ParentSet = NONE
    dependence: float | None = None


def hidden_signs(score: Score, parents: Sequence[ParentSet], arrows: Sequence[Edge]) -> list[Signs]:
    """Return the signs on each arrow of an acyclic graph."""
    design = score.design
    fits = {
        target: design.score(target, own)
        for target, own in enumerate(parents)
        if own and design.variables[target].warps and score.node(target, own).rows
    }
    causes = sorted(fits.keys() & {cause for cause, _ in arrows})
    noises = [_noise(score, cause, parents[cause], fits[cause]) for cause in causes]
    wider = design.extended([Column("", "continuous", noise) for noise in noises])

    saved = score.prior.cost(0, 0, design.size) - np.log(design.size) / 2

    def stand_in(cause: int, effect: int) -> tuple[float | None, ParentSet]:
        own = parents[effect]
        if cause not in fits or not score.node(effect, own | parents[cause]).rows:
            return None, NONE
        rows = design.complete([effect, *own, *parents[cause]])
        whole = effect in fits and len(fits[effect].likelihood) == design.count(rows)
        direct = fits[effect] if whole else design.score(effect, own, rows)
        others = own - {cause} | {len(design) + causes.index(cause)}
        # A graph of arrows can mimic the stand-in only by adding the cause's parents.
        return max(
            (
                wider.score(effect, others - spared, rows).score
                - direct.score
                + len(spared) * saved,
                spared,
            )
            for spared in {NONE, own & parents[cause]}
        )

    def dependence(cause: int, effect: int) -> float | None:
        if effect not in fits or (noise := fits[effect].noise) is None:
            return None
        rows = design.complete([effect, *parents[effect]])
        inputs = design.take(np.array(design.variables[cause].smooth[:_GENTLE]), rows)
        ranks = (noise.argsort().argsort() + 0.5) / len(noise)
        waves = np.cos(np.pi * np.outer(np.arange(1, _GENTLE + 1), ranks))
        found = residual_dependence(waves, inputs, design.rows.take(rows), robust=False)
        return found.nats * len(noise)

    return [Signs(*stand_in(*arrow), dependence(*arrow)) for arrow in arrows]


def _noise(score: Score, target: int, parents: ParentSet, fit: Fit) -> Floats:
    values = np.full(score.design.size, np.nan)
    values[score.design.complete([target, *parents])] = fit.noise
    return values
