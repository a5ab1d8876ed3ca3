"""Penalised regression that chooses each block's smoothness, or drops it, by its evidence.

The features are orthogonalised in order, gentlest first, and the prior is put on their z-scores.
Blocks are then independent, so one Cholesky factor gives the exact evidence of every prior.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from causalgauge.numerics.arrays import Floats

# What switching a block on costs, in nats: the price of choosing among the priors below.
_GATE = 3.0
# The z-score of a feature of degree d has the prior variance size * (d / 2)^-decay.
_SIZES, _DECAYS = (
    grid.ravel()[:, None] for grid in np.meshgrid(np.geomspace(3, 3e7, 11), [2.0, 5.0, 9.0])
)


class Layout(NamedTuple):
    """After the first `free` features, each has a block and a degree.

    The free ones and those of degree 1 have no penalty.
    """

    free: int
    blocks: tuple[int, ...]
    degrees: tuple[int, ...]


class Shrunk(NamedTuple):
    """The share of each z-score that is kept, and what that freedom costs in nats.

    `occam` leaves out the prior's own quadratic term, and `cost` includes it.
    """

    kept: Floats
    occam: float
    cost: float


def shrink(squares: Floats, layout: Layout, responses: int = 1) -> Shrunk:
    """Return the shrinkage of greatest evidence, given squared z-scores summed over responses."""
    kept = np.ones(len(squares))
    if not layout.blocks:
        return Shrunk(kept, 0.0, 0.0)
    shares, membership, occams, block_of, each = _priors(layout.blocks, layout.degrees, responses)
    squares = squares[layout.free :]
    best = ((membership * squares).dot(shares.T) - occams).argmax(axis=1)
    kept[layout.free :] = chosen = shares[best.take(block_of), each]
    occam = sum(map(occams.item, enumerate(best.tolist())))
    return Shrunk(kept, occam, occam + (chosen - chosen * chosen).dot(squares) / 2)


def regress(
    white: Floats, moments: Floats, total: float, rows: int, layout: Layout
) -> tuple[Floats, Shrunk]:
    """Return the coefficients for a response with these moments and this total of squares."""
    scores = white.dot(moments)
    squares = scores * scores
    variance = max(total - float(scores.dot(scores)), 1e-12 * total, 1e-300) / max(
        rows - len(scores), 1
    )
    if rows < 4 * len(scores):
        # Too few rows are left to tell the noise from the full fit, so the lines' fit is used.
        variance = max(variance, (total - squares[: layout.free].sum()) / (rows - layout.free))
    shrunk = shrink(squares / variance, layout)
    return (shrunk.kept * scores).dot(white), shrunk


@lru_cache(maxsize=512)
def _priors(
    blocks: tuple[int, ...], degrees: tuple[int, ...], responses: int
) -> tuple[np.ndarray, ...]:
    """Return the shares that each prior keeps, "off" first, and what it costs in each block."""
    variances = np.vstack([np.zeros(len(blocks)), _SIZES * (np.array(degrees) / 2) ** -_DECAYS])
    halves = np.eye(max(blocks) + 1)[:, list(blocks)] / 2
    gates = _GATE * (np.arange(len(variances)) > 0)
    lines = np.array(degrees) == 1
    variances[:, lines] = 0
    shares = variances / (1 + variances) + lines
    occams = responses * halves @ np.log1p(variances).T + gates
    return shares, halves, occams, np.array(blocks), np.arange(len(blocks))
