"""The sign of a hidden common cause: noise that depends on the cause, whichever way one fits."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import chdtrc

from causalgauge.discovery.score import ParentSet, Score
from causalgauge.discovery.search.orientation import Finding, parents_in
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.linear import whitener

# Dependence must be beyond chance, and worth this many nats a row: no model is exact.
_LEVEL = 0.001
_LEAST_DEPENDENCE = 0.01
_DEGREE = 4


def maybe_confounded(score: Score, findings: Sequence[Finding]) -> list[bool | None]:
    """Return for each edge whether neither direction leaves independent noise.

    The answer is None where an end is discrete, as such a column has no noise to examine.
    """
    design = score.design
    parents = [parents_in(findings, column) for column in range(len(design))]

    @cache
    def noise(target: int, inputs: ParentSet) -> Floats | None:
        return design.score(target, inputs).noise if score.node(target, inputs).rows else None

    def depends(target: int, inputs: ParentSet, parent: int) -> bool:
        left, line = noise(target, inputs), design.variables[parent].lines[0]
        rows = design.complete([target, *inputs])
        return left is not None and _dependent(left, design.features[line, rows])

    def flag(finding: Finding) -> bool | None:
        cause, effect = finding.cause, finding.effect
        if not all(design.variables[end].warps for end in (cause, effect)):
            return None
        reverse = parents[cause] | parents[effect] - {cause} | {effect}
        return depends(effect, parents[effect], cause) and depends(cause, reverse, effect)

    return list(map(flag, findings))


def _dependent(noise: Floats, parent: Floats) -> bool:
    """Return the verdict of Neyman's smooth test on the ranks of the noise and of one parent."""
    sides = []
    for values in (noise, parent):
        _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
        ranks = (2 * np.cumsum(counts) - counts)[position] / len(values) - 1
        powers = np.vander(ranks, _DEGREE + 1, increasing=True).T
        sides.append((whitener(powers @ powers.T) @ powers)[1:])
    count, freedom = len(noise), _DEGREE**2
    statistic = count * ((sides[0] @ sides[1].T) ** 2).sum()
    strong = (statistic - freedom) / 2 > _LEAST_DEPENDENCE * count
    return bool(strong and chdtrc(freedom, statistic) < _LEVEL)
