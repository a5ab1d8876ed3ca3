"""Signs that a link is the work of a hidden common cause."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from causalgauge.data.table import Column
from causalgauge.discovery.score import NONE, ParentSet, Score
from causalgauge.discovery.search.dag import Edge
from causalgauge.mechanisms.dependence import residual_dependence
from causalgauge.mechanisms.design import FEWEST_ROWS
from causalgauge.mechanisms.quick.location_scale import Fit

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
    saved = score.prior.cost(0, 0, design.size) - np.log(design.size) / 2

    @cache
    def fit(target: int, inputs: ParentSet) -> Fit | None:
        usable = inputs and design.variables[target].warps and score.node(target, inputs).rows
        return design.score(target, inputs) if usable else None

    def sources(cause: int, effect: int) -> list[ParentSet]:
        """The cause's parents, and also with its children in a triangle, which may be parents."""
        beside = {other for other in parents[effect] if cause in parents[other]}
        return [
            own
            for own in dict.fromkeys([parents[cause], parents[cause] | beside])
            if fit(cause, own)
        ]

    design.each(lambda target: fit(target, parents[target]), range(len(design)), "fitting noise")
    wanted = list(dict.fromkeys((a, own) for a, b in arrows for own in sources(a, b)))
    wider = design.extended([_noise(score, *each, fit(*each)) for each in wanted])

    def stand_ins(cause: int, effect: int) -> Iterator[tuple[float, ParentSet]]:
        own = parents[effect]
        for inputs in sources(cause, effect):
            rows = design.complete([effect, *own, *inputs])
            if design.count(rows) < max(score.node(effect, own).rows / 2, FEWEST_ROWS):
                continue
            direct = fit(effect, own)
            if direct is None or len(direct.likelihood) != design.count(rows):
                direct = design.score(effect, own, rows)
            others = own - {cause} | {len(design) + wanted.index((cause, inputs))}
            # A graph of arrows can mimic the stand-in only by adding the cause's parents.
            for spared in {own & inputs, NONE if inputs == parents[cause] else own & inputs}:
                gain = wider.score(effect, others - spared, rows).score - direct.score
                yield gain + len(spared) * saved, spared

    def dependence(cause: int, effect: int) -> float | None:
        if (found := fit(effect, parents[effect])) is None or (noise := found.noise) is None:
            return None
        rows = design.complete([effect, *parents[effect]])
        inputs = design.take(np.array(design.variables[cause].smooth[:_GENTLE]), rows)
        ranks = (noise.argsort().argsort() + 0.5) / len(noise)
        waves = np.cos(np.pi * np.outer(np.arange(1, _GENTLE + 1), ranks))
        left = residual_dependence(waves, inputs, design.rows.take(rows), robust=False)
        return left.nats * len(noise)

    def signs(arrow: Edge) -> Signs:
        gain, spared = max(stand_ins(*arrow), default=(None, NONE))
        # A stand-in that fits worse than the arrows shows none of them to be needless.
        return Signs(gain, spared if gain and gain > 0 else NONE, dependence(*arrow))

    return design.each(signs, arrows, "seeking hidden causes")


def _noise(score: Score, target: int, parents: ParentSet, fit: Fit | None) -> Column:
    assert fit is not None
    values = np.full(score.design.size, np.nan)
    values[score.design.complete([target, *parents])] = fit.noise
    return Column("", "continuous", values)
