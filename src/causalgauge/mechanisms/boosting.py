"""Cross-fitted boosted trees on what a smooth fit leaves."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from causalgauge.numerics.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Trees:
    """One ensemble for each fold, fitted without it, and the `weight` that held-out rows give."""

    by_fold: tuple[Any, ...]
    weight: float

    def predict(self, inputs: Floats, folds: Ints) -> Floats:
        """Return what to add to the smooth fit at these (rows, inputs) values."""
        found = np.zeros(len(inputs))
        with _one_tree_thread():
            for fold, trees in enumerate(self.by_fold):
                if (held := folds == fold).any():
                    found[held] = trees.predict(inputs[held])
        return self.weight * found


def boosted(
    inputs: Floats, y: Floats, fitted: Floats, folds: Ints, weights: Floats, logistic: bool
) -> Trees | None:
    """Return trees on what each fold's (folds, rows) fit leaves, if held-out rows gain by them."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    forest, gain, size = [], 0.0, 1e-300
    with _one_tree_thread():
        for fold, own in enumerate(fitted):
            working, sure = working_response(y, own, weights, logistic)
            left, held = working - own, folds == fold
            trees = HistGradientBoostingRegressor(
                max_iter=200, max_leaf_nodes=8, early_stopping=True, tol=0, random_state=0
            ).fit(inputs[~held], left[~held], sure[~held])
            step = trees.predict(inputs[held]) if held.any() else np.zeros(0)
            gain, size = gain + sure[held] @ (step * left[held]), size + sure[held] @ step**2
            if gain < size / 2:
                return None
            forest.append(trees)
    return Trees(tuple(forest), min(gain / size, 1.0))


def _one_tree_thread() -> AbstractContextManager[Any]:
    """Hold OpenMP to one thread: trees this small gain nothing from more, and crawl under load."""
    import sklearn.ensemble  # noqa: F401  (its pool must be loaded to be seen)

    return threadpool_limits(1, "openmp")


def working_response(
    y: Floats, fitted: Floats, weights: Floats, logistic: bool
) -> tuple[Floats, Floats]:
    """Return the working response and weights of iteratively reweighted least squares."""
    if not logistic:
        return y, weights
    chance = expit(fitted)
    variance = np.maximum(chance * (1 - chance), 1e-3 * y.mean() * (1 - y.mean()) + 1e-9)
    return fitted + (y - chance) / variance, weights * variance
