"""Random distributions, curves and ways of recording, from which pairs are put together."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from scipy.special import expit, ndtri

from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.pair import unit_variance

Option = TypeVar("Option")


def pick(rng: Generator, *options: tuple[float, Callable[[], Option]]) -> Option:
    """Call one of the functions, chosen in proportion to the number beside it."""
    totals = np.cumsum([weight for weight, _ in options])
    return options[int(np.searchsorted(totals, rng.random() * totals[-1]))][1]()


def between(rng: Generator, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sign(rng: Generator) -> float:
    """Draw 1 or -1."""
    return 1.0 if rng.random() < 0.5 else -1.0


def to_unit(values: Floats) -> Floats:
    """Return the values scaled to run from 0 to 1."""
    return (values - values.min()) / max(np.ptp(values), 1e-12)


def field(rng: Generator, inputs: list[Floats], lengths: list[float]) -> Floats:
    """Draw a Gaussian process with these length scales at the inputs, by random waves."""
    waves = 16 + 4 * len(inputs)
    frequencies = rng.normal(size=(waves, len(inputs))) / lengths
    phases = frequencies @ np.array(inputs) + rng.uniform(0, 2 * np.pi, (waves, 1))
    return rng.normal(size=waves) @ np.cos(phases) * np.sqrt(2 / waves)


def warped_normal(rng: Generator, rows: int, length: float) -> Floats:
    """Draw from a random smooth density: a normal variable under a random increasing map."""
    grid = np.linspace(-5, 5, 200)
    slopes = np.exp(rng.uniform(0.5, 1.2) * field(rng, [grid], [length]))
    return unit_variance(np.interp(rng.normal(size=rows), grid, np.cumsum(slopes)))


def mixture(rng: Generator, rows: int) -> Floats:
    """Draw from two to five subpopulations."""
    count = rng.integers(2, 6)
    group = rng.choice(count, rows, p=rng.dirichlet(np.full(count, 2.0)))
    spreads = np.exp(rng.normal(0, 0.4, count))
    return rng.normal(0, rng.uniform(1, 3.5), count)[group] + rng.normal(size=rows) * spreads[group]


def natural(rng: Generator, rows: int) -> Floats:
    """Draw a quantity as it occurs: an age, a size, a date, a temperature, an amount."""

    def truncated() -> Floats:
        shares = rng.uniform(rng.uniform(0, 0.6), rng.choice([1, rng.uniform(0.8, 1)]), rows)
        return np.exp(between(rng, 0.01, 0.8) * ndtri(shares))

    def seasonal() -> Floats:
        return np.sin(rng.uniform(0, 2 * np.pi, rows)) + rng.normal(0, rng.uniform(0.1, 0.6), rows)

    def stepped() -> Floats:
        count = rng.integers(3, 12)
        return rng.choice(count, rows, p=rng.dirichlet(np.full(count, 2.0))) + rng.random(rows)

    drawn = pick(
        rng,
        (12, lambda: rng.normal(size=rows)),
        (10, lambda: rng.random(rows)),
        (16, lambda: rng.beta(between(rng, 0.7, 4), between(rng, 0.9, 6), rows)),
        (10, lambda: rng.gamma(between(rng, 0.7, 12), size=rows)),
        (10, lambda: rng.lognormal(0, between(rng, 0.15, 1.3), rows)),
        (8, truncated),
        (7, seasonal),
        (9, stepped),
        (9, lambda: mixture(rng, rows)),
        (7, lambda: warped_normal(rng, rows, between(rng, 0.7, 3))),
        (2, lambda: rng.exponential(size=rows) * (rng.random(rows) > rng.uniform(0.1, 0.6))),
    )
    return unit_variance(drawn)


def designed(rng: Generator, rows: int) -> Floats:
    """Draw the settings of an experiment or the times of a study: a grid, about evenly used."""
    count = min(
        round(pick(rng, (3, lambda: between(rng, 3, 14)), (1, lambda: between(rng, 10, 400)))), rows
    )
    steps = np.arange(count, dtype=float)
    levels = pick(
        rng,
        (5, lambda: steps),
        (2, lambda: between(rng, 8, 1000) ** (steps / count) * (steps >= rng.integers(2))),
        (3, lambda: np.cumsum(rng.gamma(3, size=count) * (1 + steps) ** rng.uniform(0, 1))),
    )
    uneven = rng.choice(count, rows, p=rng.dirichlet(np.full(count, between(rng, 2, 50))))
    return unit_variance(levels[np.arange(rows) % count if rng.random() < 0.55 else uneven])


def plain(rng: Generator, rows: int, normal: float = 0.4) -> Floats:
    """Draw from a textbook distribution; it is the normal one with this probability."""
    if rng.random() < normal:
        return rng.normal(size=rows)
    drawn = pick(
        rng,
        (6, lambda: rng.random(rows)),
        (3, lambda: rng.laplace(size=rows)),
        (2, lambda: rng.standard_t(rng.uniform(2.5, 8), rows)),
        (2, lambda: rng.exponential(size=rows)),
        (2, lambda: rng.gamma(between(rng, 1.5, 10), size=rows)),
        (1, lambda: rng.lognormal(0, rng.uniform(0.3, 1), rows)),
        (1, lambda: rng.beta(between(rng, 0.5, 4), between(rng, 0.5, 4), rows)),
        (2, lambda: mixture(rng, rows)),
    )
    return sign(rng) * unit_variance(drawn)


def law(rng: Generator, x: Floats) -> Floats:
    """Apply a curve of the kind that sciences fit: mostly monotone, often nearly straight."""
    u = to_unit(x)
    middle = np.quantile(u, rng.uniform(0.15, 0.85))
    spread = max(u.std(), 1e-3)
    curve = pick(
        rng,
        (22, lambda: u),
        (14, lambda: (u + between(rng, 0.01, 1)) ** rng.uniform(0.3, 2.5)),
        (10, lambda: np.log(u + between(rng, 0.005, 0.5))),
        (8, lambda: u / (u + (middle + 0.01) * between(rng, 0.3, 3))),
        (8, lambda: np.exp(-u / spread * between(rng, 0.15, 1.5))),
        (4, lambda: np.exp(u * rng.uniform(1, 5))),
        (9, lambda: expit((u - middle) / spread * between(rng, 0.8, 4))),
        (6, lambda: (u - middle - rng.normal(0, spread)) ** 2),
        (4, lambda: np.logaddexp(0, sign(rng) * (u - middle) / spread * between(rng, 2, 8))),
        (3, lambda: np.exp(-(((u - middle) / spread / between(rng, 0.7, 2.5)) ** 2))),
        (8, lambda: u / spread + rng.uniform(0.2, 0.7) * field(rng, [u], [between(rng, 0.1, 0.4)])),
        (2, lambda: np.sin(2 * np.pi * (u * rng.choice([1, 1, 2]) + rng.random()))),
        (3, lambda: field(rng, [u], [between(rng, 0.12, 0.5)])),
    )
    return sign(rng) * unit_variance(curve)


def formula(rng: Generator, x: Floats) -> Floats:
    """Apply a curve of the kind that simulations use: smooth, sigmoid, polynomial or periodic."""
    z = unit_variance(x)
    shifted = between(rng, 0.6, 4) * (z + rng.normal(0, 0.7) * (rng.random() < 0.7))
    curve = pick(
        rng,
        (30, lambda: field(rng, [z], [between(rng, 0.4, 2)])),
        (14, lambda: shifted / (1 + np.abs(shifted))),
        (12, lambda: np.tanh(0.7 * shifted)),
        (8, lambda: np.polyval(rng.normal(size=rng.integers(3, 6)), z)),
        (8, lambda: z**3 + rng.uniform(0, 4) * z),
        (5, lambda: np.abs(z + rng.normal(0, 0.4)) ** rng.choice([1, 2, 2, 4])),
        (7, lambda: np.sin(shifted) + rng.choice([0, rng.uniform(0, 1.5)]) * z),
        (5, lambda: np.exp(z.clip(-6, 6) * between(rng, 0.3, 2))),
        (3, lambda: np.sign(z) * np.abs(z) ** between(rng, 0.3, 2.5)),
        (5, lambda: rng.normal(size=8) @ np.tanh(rng.normal(size=(8, 2)) @ [z, np.ones_like(z)])),
        (3, lambda: z),
    )
    return sign(rng) * unit_variance(curve)


def link(rng: Generator, latent: Floats) -> Floats:
    """Map a sum of influences to the scale on which it is measured: positive, or a share."""
    z = unit_variance(latent).clip(-6, 6)
    return pick(
        rng,
        (5, lambda: np.exp(between(rng, 0.15, 1.2) * z)),
        (2, lambda: np.logaddexp(0, rng.uniform(1, 3) * (z + rng.normal(0.5, 0.7)))),
        (2, lambda: (z - z.min() + between(rng, 0.05, 2)) ** rng.uniform(1.3, 3)),
        (2, lambda: expit(rng.uniform(0.6, 2.2) * z + rng.normal(0, 1))),
    )


def recorded(rng: Generator, values: Floats, care: float = 1.0) -> Floats:
    """Record a quantity imperfectly: wrong entries, a detection limit, rounding.

    Each fault has its usual probability divided by `care`.
    """
    z = unit_variance(values)
    if rng.random() * care < 0.1:
        wrong = rng.random(len(z)) < between(rng, 0.002, 0.02)
        z = z + wrong * rng.normal(0, between(rng, 1, 5), len(z))
    if rng.random() * care < 0.04:
        z = sign(rng) * z
        z = np.maximum(z, np.quantile(z, between(rng, 0.02, 0.4)))
    if rng.random() * care < 0.6:
        step = between(rng, 0.01, 0.35) if rng.random() < 0.9 else between(rng, 0.3, 1.2)
        heaped = rng.random(len(z)) < (rng.uniform(0.1, 0.5) if rng.random() < 0.1 else 0)
        z = z / step + rng.random()
        z = np.where(heaped & (step < 0.15), 5 * np.round(z / 5), np.round(z))
    return z
