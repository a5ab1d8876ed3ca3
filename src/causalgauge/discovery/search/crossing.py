"""Factors that a design crossed, so that neither can have caused the other."""

import numpy as np
import pandas as pd
from scipy.special import chdtr

from causalgauge.mechanisms.features.matrix import FeatureMatrix

# Independent columns meet so evenly this often, and linked ones less often still.
_TOO_EVEN = 0.01


def are_crossed(design: FeatureMatrix, a: int, b: int) -> bool:
    """Return whether two columns' values meet more evenly than by chance (Pearson's lower tail)."""
    known = design.complete([a, b])
    across, down = (pd.factorize(design.columns[end].values[known])[0] for end in (a, b))
    rows, columns = np.bincount(across), np.bincount(down)
    if min(len(rows), len(columns)) < 2 or len(rows) * len(columns) > 3 * len(across):
        return False
    expected = np.outer(rows, columns).ravel() / len(across)
    counts = np.bincount(across * len(columns) + down, minlength=len(expected))
    pearson = ((counts - expected) ** 2 / expected).sum()
    return bool(chdtr((len(rows) - 1) * (len(columns) - 1), pearson) < _TOO_EVEN)
