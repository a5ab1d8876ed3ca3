"""Both directions' fits and residuals, for a picture."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from causalgauge.data.table import Column
from causalgauge.pairwise.adjustment import additive_fit, adjusted
from causalgauge.pairwise.variables import Observations
from causalgauge.parallel.workers import one_thread
from causalgauge.results.direction import DirectedFit

MOST_DRAWN = 1500


class LazyFits(Sequence[DirectedFit]):
    """The fits of `draw(*arguments)`, made on first use: most results are never drawn."""

    def __init__(self, draw: Callable[..., list[DirectedFit]], *arguments: Any) -> None:
        self._draw, self._arguments = draw, arguments

    @cached_property
    def _fits(self) -> list[DirectedFit]:
        with one_thread():
            return self._draw(*self._arguments)

    def __getitem__(self, index: Any) -> Any:
        return self._fits[index]

    def __len__(self) -> int:
        return len(self._fits)


def both_fits(seen: Observations) -> Sequence[DirectedFit]:
    """Return the location-scale fit each way, on a sample of rows; objects have none."""
    if seen.x.gram is not None or seen.y.gram is not None:
        return ()
    if len(seen.x) > MOST_DRAWN:
        seen = seen.take(np.random.default_rng(0).choice(len(seen.x), MOST_DRAWN, replace=False))
    return LazyFits(_both_fits, seen)


def _both_fits(seen: Observations) -> list[DirectedFit]:
    """A vector is shown by its first column."""
    fits = []
    for cause, effect in ((seen.x, seen.y), (seen.y, seen.x)):
        first, second = cause.columns[0], adjusted(effect, cause, seen.given).columns[0]
        fits.append(directed_fit(f"{first.name} -> {second.name}", first, second))
    return fits


def directed_fit(title: str, cause: Column, effect: Column) -> DirectedFit:
    """Return the mean and spread of `effect` along `cause`, in the effect's own units."""
    fitted, unit = additive_fit(effect.values, [cause])[0], effect.values.std()
    sizes = np.abs(effect.values - fitted)
    # Cube roots of the errors' sizes are nearly normal (Wilson and Hilferty).
    spread = np.maximum(additive_fit(np.cbrt(sizes), [cause])[0], np.cbrt(sizes).mean() / 4) ** 3
    spread *= np.sqrt(np.mean((sizes / (spread + np.finfo(float).tiny)) ** 2))
    residual = (effect.values - fitted) / np.maximum(spread, 1e-6 * unit + np.finfo(float).tiny)
    return DirectedFit(title, cause, effect, fitted, spread, residual)
