"""Pairs as found in the field: one cause among many, imperfectly recorded."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.pairwise.pair import unit_variance
from training.ingredients import (
    between,
    designed,
    law,
    link,
    natural,
    pick,
    plain,
    recorded,
    sign,
    to_unit,
)


def _other_causes(rng: Generator, x: Floats, hidden: Floats | None) -> Floats:
    """Return the sum of an effect's other causes, some of which go with x."""
    rows = len(x)
    rest = plain(rng, rows, normal=0.55) if rng.random() < 0.7 else natural(rng, rows)
    for _ in range(rng.poisson(0.7)):
        rest = rest + between(rng, 0.3, 1.5) * law(rng, natural(rng, rows))
    if rng.random() < 0.25:
        # A second path from x, through a variable with causes of its own.
        mediator = law(rng, x) + between(rng, 0.4, 2) * natural(rng, rows)
        rest = rest + between(rng, 0.5, 2) * law(rng, mediator)
    if hidden is not None:
        rest = rest + between(rng, 0.4, 2) * hidden
    return unit_variance(rest)


def _groups(rng: Generator, x: Floats) -> Ints:
    """Assign rows to subpopulations, which may lie in different parts of x's range."""
    count = round(between(rng, 2, 15))
    centres = rng.choice(x, count)[:, None]
    pull = between(rng, 0.2, 4) * (rng.random() < 0.6)
    return (rng.gumbel(size=(count, len(x))) - pull * np.abs(x - centres)).argmax(axis=0)


def respond(rng: Generator, x: Floats, noise: float, hidden: Floats | None = None) -> Floats:
    """Return an effect of x as found in the field, where x is one of many causes.

    Most measured effects are amounts, whose spread grows with their size.
    """
    signal, rest = law(rng, x), _other_causes(rng, x, hidden)
    if rng.random() < 0.35:
        # Subpopulations differ in level and in how strongly they respond.
        group = _groups(rng, x)
        shifts, gains = rng.normal(size=(2, group.max() + 1))[:, group]
        rest = unit_variance(rest + between(rng, 0.4, 2) * shifts)
        pivot = np.quantile(signal, rng.choice([0, 0.5, 1]))
        signal = unit_variance((signal - pivot) * np.exp(min(noise, 0.6) * rng.random() * gains))
    level = to_unit(signal) + between(rng, 0.02, 1)
    level /= level.mean()
    factor = np.exp(min(noise * level.std(), 1.2) * rest.clip(-5, 5))
    latent = unit_variance(signal + noise * rest)

    def drifting() -> Floats:
        return signal + noise * rest * np.exp(rng.uniform(0.1, 0.5) * law(rng, x).clip(-3, 3))

    def successes() -> Floats:
        chance = expit(between(rng, 0.7, 2.5) * latent + rng.normal())
        return rng.binomial(round(between(rng, 8, 200)), chance) * 1.0

    return pick(
        rng,
        (17, lambda: latent),
        (12, drifting),
        (14, lambda: signal + noise * rest * level ** rng.uniform(0.4, 1)),
        (20, lambda: level * factor),
        (28, lambda: link(rng, latent)),
        (6, lambda: rng.poisson(between(rng, 1, 200) * level * factor) * 1.0),
        (3, successes),
        # x sets a ceiling, and other causes decide how much of it is reached.
        (5, lambda: level * expit(min(2 * noise, 2) * rest + rng.normal(0.5, 1))),
        (2, lambda: -np.logaddexp(-2 * signal, -2 * noise * rest - rng.uniform(0, 2))),
    )


def noise_level(rng: Generator) -> float:
    """Draw the size of the other causes, relative to that of x."""
    return float(np.exp(rng.normal(-0.3, 0.8)).clip(0.02, 4))


def _entwined_cause(rng: Generator, rows: int) -> tuple[Floats, Floats | None]:
    """Return a natural cause, and any hidden variable that goes with it and acts on the effect."""
    x, source = natural(rng, rows), natural(rng, rows)

    def downstream() -> tuple[Floats, Floats | None]:
        if rng.random() < 0.5:
            cause = respond(rng, source, between(rng, 0.4, 2))
        else:
            cause = x + between(rng, 0.4, 2) * law(rng, source)
        return unit_variance(cause), law(rng, source) if rng.random() < 0.75 else None

    def seasonal() -> tuple[Floats, Floats]:
        phase = rng.uniform(0, 2 * np.pi, rows)
        cause = np.sin(phase) + rng.uniform(0.15, 0.7) * plain(rng, rows, normal=0.7)
        return unit_variance(cause), unit_variance(np.sin(phase + rng.uniform(0, 2 * np.pi)))

    def repeated() -> tuple[Floats, Floats]:
        # Several rows come from each site, subject or spell of weather.
        site = rng.integers(0, max(round(rows / between(rng, 2, 25)), 8), rows)
        drift = rng.choice([0, between(rng, 0.03, 0.4)]) * rng.normal(size=rows)
        return x[site] + drift, rng.normal(size=rows)[site]

    return pick(rng, (45, lambda: (x, None)), (27, downstream), (8, seasonal), (20, repeated))


def observed(rng: Generator, rows: int) -> tuple[Floats, Floats]:
    """A natural cause, perhaps confounded, measured with error or on a scale of its own."""
    x, hidden = _entwined_cause(rng, rows)
    noise = noise_level(rng)
    y = respond(rng, x, noise, hidden)
    if rng.random() < 0.3:
        x = x + rng.normal(0, rng.uniform(0, 0.4) * min(noise, 1), rows)
    if rng.random() < 0.12:
        # Incomes, populations and doses act through their logarithms.
        x = unit_variance(np.exp(between(rng, 0.3, 1.8) * x.clip(-4, 4)))
    if rng.random() < 0.04:
        # The study left out cases with a small or a large effect.
        side = sign(rng) * y
        kept = side >= np.quantile(side, rng.uniform(0.02, 0.25))
        x, y = x[kept], y[kept]
    # Ages, years and sizes are often given in whole units.
    x = np.round(x / between(rng, 0.05, 0.7)) if rng.random() < 0.12 else recorded(rng, x)
    return x, recorded(rng, y)


def experiment(rng: Generator, rows: int) -> tuple[Floats, Floats]:
    """A cause set on a grid."""
    x = designed(rng, rows)
    y = respond(rng, x, 0.6 * noise_level(rng))
    if rng.random() < 0.2:
        x = x + rng.normal(0, between(rng, 0.005, 0.08), rows)
    return x, recorded(rng, y)
