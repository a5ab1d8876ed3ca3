"""What one trajectory of a slowly mixing series cannot show: the spread that a cut draws from."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.autocorrelation import autocorrelations
from causalgauge.numerics.bits import BITS_PER_NAT
from causalgauge.results.arrow import Strength

# With fewer independent looks at a cause than this, its arrows are not pinned down.
_TOO_FEW_LOOKS = 25
# A short record understates its own slowness: half its looks are discounted, up to this many.
_DISCOUNT = 40
# A series that forgets within this many steps is not slow, however short it is.
_SLOW_STEPS = 3.0

SLOW_NOTE = (
    "Some series move so slowly that this record cannot show their full spread. Arrows from them "
    "have wide intervals and are marked as not pinned down."
)


def independent_looks(values: Floats) -> float:
    """Return how many independent rows would pin the series' variance down as well as it does.

    For Gaussian series that is n over the sum of squared autocorrelations (Bartlett's formula).
    A series that is not slow gets infinity.
    """
    known = values[~np.isnan(values)]
    rows = len(known)
    # Chance alone adds about two fifths to the sum over this many lags.
    steps = (2 * (autocorrelations(known)[: rows // 4 + 1] ** 2).sum() - 1) / 1.4
    return rows / steps if steps > _SLOW_STEPS else math.inf


def is_too_slow(series: Column) -> bool:
    """Return whether the record gives too few independent looks at a series."""
    return independent_looks(series.values) <= _TOO_FEW_LOOKS


def allowing_for_mixing(strength: Strength, causes: Sequence[Column]) -> Strength:
    """Return the strength with an interval that covers the doubt about its causes' variance.

    A Gaussian arrow of c nats has log(1 + (f - 1)(1 - exp(-2c))) / 2 more if that variance is
    f times larger.
    """
    looks = min(independent_looks(cause.values) for cause in causes)
    # The spread of a category is bounded, and little in doubt.
    bounded = all(cause.kind == "category" for cause in causes)
    if math.isinf(looks) or (bounded and looks > _TOO_FEW_LOOKS):
        return strength
    explained = 1 - 4.0**-strength.bits
    freedom = looks - min(looks / 2, _DISCOUNT)
    factors = freedom / chdtri(freedom, [0.025, 0.975])
    down, up = np.log1p((factors - 1) * explained) / 2
    # The mechanism's own error, at most this for a Gaussian arrow, adds in quadrature.
    fit = 1.96 * math.sqrt(explained / (strength.rows or math.inf))
    low = max(strength.bits - math.hypot(down, fit) * BITS_PER_NAT, 0.0)
    high = strength.bits + math.hypot(up, fit) * BITS_PER_NAT
    wider = replace(strength, low=min(strength.low, low), high=max(strength.high, high))
    if looks > _TOO_FEW_LOOKS:
        return wider
    return replace(wider, pinned_down=False, notes=(*strength.notes, SLOW_NOTE))
