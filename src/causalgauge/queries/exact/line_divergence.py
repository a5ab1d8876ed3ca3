"""The divergence between two samples of one variable: continuous, discrete or a mix of both."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import digamma

from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.bits import BITS_PER_NAT
from causalgauge.numerics.ties import untied

_NEIGHBOUR = 3
# Counts up to this are too small to compare, so such values are treated as part of a density.
_FEW = 16
_SINGLES_PER_PAIR = 100
# Any large enough ratio looks like a whole number in floating point.
_MOST_STEPS = 1e9


@dataclass(frozen=True)
class LineDivergence:
    """`unresolved` is the share of P that Q's sample does not reach, where `bits` runs low, and
    `scant` the share that it barely reaches, if at all.

    `singular` says that P has an atom where Q has only a density: an infinite divergence.
    """

    bits: float
    unresolved: float
    scant: float
    singular: bool


def line_divergence(
    probes: Floats, p: Floats, q: Floats, rng: np.random.Generator
) -> LineDivergence:
    """Return the mean of log2 dP/dQ over `probes`, from equally large samples of P and Q.

    The probes are further draws of P. The ratio at an atom is that of its counts, and elsewhere
    that of the distances to a near neighbour. Equal samples give exactly 0.
    """
    if np.array_equal(p, q):
        return LineDivergence(0.0, 0.0, 0.0, False)
    probes, p, q = map(np.sort, (probes, p, q))
    once, twice, few = _runs(q)
    if twice + few > _NEIGHBOUR:
        spread = _spread(np.concatenate([probes, p, q]), rng)
        probes, p, q = map(np.sort, np.split(spread, [len(probes), len(probes) + len(p)]))
    (at_p, in_p), (at_q, in_q) = _locate(p, probes), _locate(q, probes)
    smooth = in_p + in_q == 0
    to_p, to_q = (_distance(s, probes[smooth], at[smooth]) for s, at in ((p, at_p), (q, at_q)))
    nats = (digamma(in_p + 1) - digamma(in_q + 1)).sum() + (np.log(to_q) - np.log(to_p)).sum()
    missed = (in_p > _FEW) & (in_q == 0)
    beyond = smooth & (at_q % len(q) == 0) & (np.minimum(at_p, len(p) - at_p) > _FEW)
    return LineDivergence(
        bits=float(nats) * BITS_PER_NAT / len(probes),
        unresolved=float((missed | beyond).mean()),
        scant=float((missed | beyond | (in_q < _FEW) & (in_p > _FEW**2)).mean()),
        # No set of atoms gives many values that occur once and hardly any that occur twice.
        singular=bool(missed.any() and once >= _SINGLES_PER_PAIR * (twice + 1)),
    )


def _runs(ordered: Floats) -> tuple[int, int, int]:
    """Return how many values occur once, twice, and a few times more."""
    lengths = np.diff(np.flatnonzero(np.diff(ordered, prepend=np.nan, append=np.nan)))
    tally = np.bincount(lengths, minlength=3)
    return int(tally[1]), int(tally[2]), int(tally[3:_FEW].sum())


def _spread(values: Floats, rng: np.random.Generator) -> Floats:
    """Return tied values spread over their cells, which on an even grid are known exactly."""
    gaps = np.diff(np.unique(values))
    steps = gaps / gaps.min()
    if steps.max() < _MOST_STEPS and np.abs(steps - steps.round()).max() < 1e-3:
        return values + rng.uniform(0, gaps.min(), len(values))
    return untied(values, rng, longest=_FEW)


def _locate(ordered: Floats, probes: Floats) -> tuple[Ints, Ints]:
    """Return how many of the values lie below each probe, and how many equal it."""
    below = ordered.searchsorted(probes)
    return below, ordered.searchsorted(probes, "right") - below


def _distance(ordered: Floats, probes: Floats, below: Ints) -> Floats:
    """Return each probe's distance to its k-th neighbour, which is within k places of it."""
    edge = np.full(_NEIGHBOUR, np.inf)
    around = sliding_window_view(np.concatenate([edge, ordered, edge]), 2 * _NEIGHBOUR)[below]
    return np.sort(np.abs(around - probes[:, None]), axis=1)[:, _NEIGHBOUR - 1]
