"""Families of simulated pairs. In each, x causes y unless the family is in `NO_ARROW`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.pair import BLOCK_ROWS, unit_variance
from training.category_pairs import Drawn, confounded_classes, discrete, sorted_into_classes
from training.field_pairs import experiment, observed, respond
from training.ingredients import (
    between,
    field,
    formula,
    link,
    natural,
    pick,
    plain,
    recorded,
    to_unit,
    warped_normal,
)
from training.survey_pairs import surveyed


def textbook(rng: Generator, rows: int) -> Drawn:
    """An additive, location-scale, multiplicative or post-nonlinear model."""
    x, noise = plain(rng, rows, normal=0.55), plain(rng, rows, normal=0.5)
    signal = formula(rng, x)
    size = between(rng, 0.08, 1.3) if rng.random() < 0.93 else between(rng, 0.002, 0.1)
    level = to_unit(signal if rng.random() < 0.6 else formula(rng, x)) + between(rng, 0.02, 0.6)
    factor = to_unit(noise) if rng.random() < 0.6 else np.exp(min(size, 1) * noise.clip(-5, 5))
    crossing = signal + rng.normal(0, 1.2)
    return x, pick(
        rng,
        (38, lambda: signal + size * noise),
        (24, lambda: signal + size * noise * level / level.mean()),
        (
            6,
            lambda: (
                signal + size * noise * np.exp(rng.uniform(0.2, 0.8) * formula(rng, x).clip(-4, 4))
            ),
        ),
        (9, lambda: crossing * factor),
        (7, lambda: level * factor),
        (8, lambda: link(rng, signal + size * noise)),
        (5, lambda: _distorted(rng, signal + size * noise)),
        (3, lambda: signal * rng.uniform(0, 0.5) + noise * level),
        (7, lambda: _explosive(rng, x, noise)),
    )


def _explosive(rng: Generator, x: Floats, noise: Floats) -> Floats:
    """Return an effect that spans orders of magnitude, by a steep curve and a random factor."""
    z = x.clip(-5, 5)
    steep = pick(
        rng,
        (2, lambda: (z + rng.normal(0, 0.3)) ** rng.integers(2, 8)),
        (1, lambda: np.exp(rng.uniform(1, 3.5) * z)),
    )
    curve = steep + between(rng, 0.2, 3) * (formula(rng, x) + rng.normal(0, 1.5))
    return curve * np.exp(between(rng, 0.2, 1.3) * noise.clip(-6, 6))


def _distorted(rng: Generator, latent: Floats) -> Floats:
    z = unit_variance(latent)
    return pick(rng, (1, lambda: z**3 + rng.uniform(0, 2) * z), (1, lambda: np.tanh(z)))


def entangled(rng: Generator, rows: int) -> Drawn:
    """A random function of cause and noise together, with confounding and measurement error."""

    def source() -> Floats:
        return warped_normal(rng, rows, between(rng, 0.25, 2.5))

    def length(typical: float) -> float:
        return typical * (0.05 + rng.gamma(2, 0.5))

    # The longer the noise's length scale, the less it matters.
    quiet = between(rng, 4, 50) if rng.random() < 0.8 else between(rng, 50, 400)
    x, others = source(), [source()]
    kind = rng.random()
    if kind < 0.22:
        x = rng.normal(size=rows)
        others = [rng.normal(size=rows)] if rng.random() < 0.6 else others
    elif kind < 0.47:
        others.append(source())
        x = field(rng, [x, others[1]], [length(3), length(quiet)])
    elif kind < 0.9:
        x = field(rng, [x], [length(3)])
    x = unit_variance(x)
    lengths = [length(between(rng, 1.2, 4)), *(length(quiet) for _ in others)]
    y = unit_variance(field(rng, [x, *others], lengths))
    error = rng.uniform(0.1, 0.22) if rng.random() < 0.7 else between(rng, 0.01, 0.1)
    x, y = np.array([x, y]) + error * rng.gamma(2, 0.5, (2, 1)) * rng.normal(size=(2, rows))
    return x, y


def linear(rng: Generator, rows: int) -> Drawn:
    """A straight line, where the cause or the noise is not Gaussian."""
    x, noise = rng.permutation([plain(rng, rows, normal=0.0), plain(rng, rows, normal=0.25)])
    return recorded(rng, x, 5), recorded(rng, x + between(rng, 0.15, 2.5) * noise, 5)


def gaussian(rng: Generator, rows: int) -> Drawn:
    """A linear-Gaussian pair, which looks the same from both sides."""
    x = rng.normal(size=rows)
    y = x + between(rng, 0.05, 4) * rng.normal(size=rows)
    return recorded(rng, x, 4), recorded(rng, y, 4)


def confounded(rng: Generator, rows: int) -> Drawn:
    """Two effects of one hidden cause."""
    noise = between(rng, 0.2, 0.9) * np.exp(rng.normal(0, 0.25, 2))
    if rng.random() < 0.25:
        hidden = natural(rng, rows)
        x, y = (recorded(rng, respond(rng, hidden, size)) for size in noise)
        return x, y
    hidden, normal = plain(rng, rows, normal=0.55), rng.choice([1.0, 0.0, 0.4])
    x, y = (
        (hidden if rng.random() < 0.3 else formula(rng, hidden)) + size * plain(rng, rows, normal)
        for size in noise
    )
    return x, y


FAMILIES: dict[str, Callable[[Generator, int], Drawn]] = {
    family.__name__: family
    for family in (
        *(observed, surveyed, experiment, textbook, entangled, linear),
        *(discrete, sorted_into_classes),
        *(gaussian, confounded, confounded_classes),
    )
}
NO_ARROW = ("gaussian", "confounded", "confounded_classes")
# The families' shares of the training pairs, for numbers and for categories.
SHARES = {
    "observed": 0.24,
    "surveyed": 0.22,
    "experiment": 0.04,
    "textbook": 0.13,
    "entangled": 0.17,
    "linear": 0.03,
    "discrete": 0.05,
    "gaussian": 0.02,
    "confounded": 0.10,
}
CATEGORY_SHARES = {"discrete": 0.7, "sorted_into_classes": 0.18, "confounded_classes": 0.12}


def draw_rows(rng: Generator) -> int:
    """Draw a sample size, mostly in the hundreds."""
    return round(between(rng, 200 if rng.random() < 0.65 else 14, BLOCK_ROWS))


def draw(family: str, rng: Generator, rows: int | None = None) -> tuple[Column, Column]:
    """Draw a pair of the family in which both variables vary."""
    while True:
        drawn = FAMILIES[family](rng, rows or draw_rows(rng))
        x, y = (
            replace(v, name=name) if isinstance(v, Column) else Column(name, "continuous", v)
            for v, name in zip(drawn, "xy", strict=True)
        )
        if np.ptp(x.values) > 0 and np.ptp(y.values) > 0:
            return x, y
