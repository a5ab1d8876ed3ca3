"""Small sets of columns that nearly determine another linearly, despite gaps and a few typos."""

from collections.abc import Iterator

import numpy as np

from causalgauge.discovery.derived.quantity import LEAST_ROWS
from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.numerics.basis import standardised

_ROWS = 400
_SUSPECT = 0.03  # The share of variance that coarse rounding may leave unexplained.
_EXACT = 1e-10  # A share that is lost in the arithmetic.
_MOST_INPUTS = 12
_MOST_BLOCKS = 6
_MOST_TWINS = 3


def near_fits(
    features: Floats, owners: Ints, inputs: Bools, targets: Bools, *, single: bool
) -> Iterator[tuple[int, Ints, Floats]]:
    """Yield a target, the inputs that nearly determine it, and their coefficients.

    `features` is (features, rows), and is not finite where unknown. `inputs` and `targets` mark
    what each feature may be, and none explains another with the same owner. A fit has one input
    if `single`, and otherwise several.
    """
    for places, block in _complete_blocks(features):
        block = _without_outliers(block)
        spread = block.std(axis=1)
        varied = spread > _EXACT * np.abs(block).max(axis=1)
        places, spread = places[varied], spread[varied]
        if not (inputs[places].any() and targets[places].any()):
            continue
        standard = standardised(block[varied].T).T
        gram = standard @ standard.T / standard.shape[1]
        allowed = inputs[places] & (owners[places] != owners[places, None])
        if single:
            left = np.where(allowed, 1 - gram**2, 1).min(axis=1)
        else:
            left = 1 / np.diag(np.linalg.inv(gram + _EXACT * np.eye(len(gram))))
        for target in np.flatnonzero(targets[places] & (left < _SUSPECT)):
            others = np.flatnonzero(allowed[target])
            for chosen in (_twins if single else _best_subset)(gram, target, others):
                slopes = _inverse(gram, chosen) @ gram[chosen, target]
                yield places[target], places[chosen], slopes * spread[target] / spread[chosen]


def _complete_blocks(features: Floats) -> Iterator[tuple[Ints, Floats]]:
    """Yield sets of features with the rows that have them all, until each has been in a set."""
    known = np.abs(features) < 1e100  # Squares must not overflow.
    counts = known.sum(axis=1)
    waiting = counts >= LEAST_ROWS
    for _ in range(_MOST_BLOCKS):
        if not waiting.any():
            return
        rows = known[np.argmax(counts * waiting)]
        shared, needed = known[:, rows].sum(axis=1), max(min(rows.sum() // 2, 60), LEAST_ROWS)
        chosen = shared == rows.sum()
        for place in np.argsort(-shared, kind="stable")[chosen.sum() :]:
            if np.count_nonzero(both := rows & known[place]) >= needed:
                rows, chosen[place] = both, True
        waiting &= ~chosen
        places, kept = np.flatnonzero(chosen), np.flatnonzero(rows)
        stride = max(len(kept) // max(_ROWS, 2 * len(places)), 1)
        yield places, features[np.ix_(places, kept[::stride])]


def _without_outliers(block: Floats) -> Floats:
    """Drop the rows of highest leverage, which include any that break an exact equation."""
    for _ in range(2 if block.shape[1] >= 2 * LEAST_ROWS else 0):
        standard, rows = standardised(block.T).T, block.shape[1]
        # With few rows all have full leverage, and only a ridge can tell the gross ones.
        ridge = 1e-6 if rows > 1.5 * len(block) else 1.0
        inverse = np.linalg.inv(standard @ standard.T / rows + ridge * np.eye(len(block)))
        leverage = np.einsum("ij,ij->j", standard, inverse @ standard)
        block = block[:, np.argsort(leverage)[: rows - 1 - rows // 50]]
    return block


def _twins(gram: Floats, target: int | np.intp, others: Ints) -> list[Ints]:
    """Return the few inputs that each nearly determine the target."""
    left = 1 - gram[target, others] ** 2
    return [others[[place]] for place in np.argsort(left)[:_MOST_TWINS] if left[place] < _SUSPECT]


def _best_subset(gram: Floats, target: int | np.intp, others: Ints) -> list[Ints]:
    """Return the inputs left by forward selection from the best pair, then backward elimination.

    One at a time would miss a small difference between two large columns.
    """
    if len(others) < 2:
        return []
    among, toward = gram[np.ix_(others, others)], gram[target, others]
    gains = (toward - among * toward[:, None]) ** 2 / np.maximum(1 - among**2, 100 * _EXACT)
    pair = np.unravel_index(np.argmax(toward[:, None] ** 2 + gains), gains.shape)
    chosen: list[int] = []
    factors, free, left = np.empty((0, len(others))), np.ones(len(others)), 1.0
    while len(chosen) < _MOST_INPUTS and left > _EXACT:
        gain = np.where(free > 100 * _EXACT, toward**2 / free, 0)
        place = int(pair[len(chosen)] if len(chosen) < 2 else np.argmax(gain))
        if len(chosen) >= 2 and gain[place] < left / 20:
            break
        if free[place] <= 100 * _EXACT:
            return []
        factor = (among[place] - factors[:, place] @ factors) / np.sqrt(free[place])
        toward = toward - factor * toward[place] / np.sqrt(free[place])
        factors, free, left = np.vstack([factors, factor]), free - factor**2, left - gain[place]
        chosen.append(place)
    members = others[chosen]
    while len(members) > 1 and left < _SUSPECT:
        inverse = _inverse(gram, members)
        losses = (inverse @ gram[members, target]) ** 2 / np.diag(inverse)
        if losses.min() > 2 * max(left, _EXACT):
            return [members]
        members, left = np.delete(members, losses.argmin()), left + losses.min()
    return []


def _inverse(gram: Floats, places: Ints) -> np.ndarray:
    return np.linalg.inv(gram[np.ix_(places, places)] + 1e-14 * np.eye(len(places)))
