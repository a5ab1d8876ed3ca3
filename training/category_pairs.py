"""Pairs in which x, y or both are categories or a few whole numbers."""

import numpy as np
from numpy.random import Generator

from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.pairwise.pair import unit_variance
from training.field_pairs import noise_level, respond
from training.ingredients import (
    between,
    formula,
    law,
    natural,
    pick,
    plain,
    recorded,
)

Drawn = tuple[Floats | Column, Floats | Column]


def discrete(rng: Generator, rows: int) -> Drawn:
    """Categories or a few whole numbers, as cause, effect or both."""
    count = 2 if rng.random() < 0.3 else round(between(rng, 2.6, 10))
    group = rng.choice(count, rows, p=rng.dirichlet(np.full(count, between(rng, 2, 40))))
    x = plain(rng, rows) if rng.random() < 0.6 else natural(rng, rows)

    def shifted() -> Drawn:
        centres = unit_variance(rng.normal(size=count)[group])
        if rng.random() < 0.4:
            return _category(group), recorded(rng, respond(rng, centres, noise_level(rng)))
        spreads = np.exp(rng.normal(0, rng.choice([0, 0.3]), count))[group]
        return _category(group), centres + between(rng, 0.2, 2) * spreads * plain(rng, rows, 0.6)

    def chosen() -> Drawn:
        slopes = between(rng, 0.7, 4) * rng.normal(size=(count, 1))
        signal = x if rng.random() < 0.6 else formula(rng, x)
        utility = slopes * signal + rng.normal(size=(count, 1))
        return recorded(rng, x, 2), _category((utility + rng.gumbel(size=utility.shape)).argmax(0))

    def graded() -> Drawn:
        latent = law(rng, x) + between(rng, 0.1, 1.5) * plain(rng, rows, 0.7)
        shares = np.cumsum(rng.dirichlet(np.full(count, 6.0)))[:-1]
        grade = np.searchsorted(np.quantile(latent, shares), latent)
        return recorded(rng, x, 2), _category(grade) if rng.random() < 0.4 else grade * 1.0

    return pick(
        rng, (7, shifted), (4, chosen), (3, graded), (6, lambda: _channel(rng, group, count))
    )


def _channel(rng: Generator, group: Ints, count: int) -> Drawn:
    """A category passed on with noise that is added, wrapped around, a mix-up, or arbitrary."""
    rows, size = len(group), round(between(rng, 2, 10))
    chances = rng.dirichlet(np.full(size, between(rng, 0.3, 2)))
    target = rng.integers(0, round(between(rng, 2, 12)), count)[group]

    def mixed_up() -> Ints:
        wrong = rng.random(rows) < between(rng, 0.05, 0.6)
        return np.where(wrong, rng.integers(0, size, rows), target % size)

    def arbitrary() -> Ints:
        utility = rng.normal(0, 1.3, (count, size))[group]
        return (utility + rng.gumbel(size=(rows, size))).argmax(axis=1)

    y = pick(
        rng,
        (3, lambda: target + rng.choice(size, rows, p=chances)),
        (3, lambda: (target + rng.choice(size, rows, p=chances)) % size),
        (2, mixed_up),
        (3, arbitrary),
    )
    return (_category(group), _category(y)) if rng.random() < 0.6 else (group * 1.0, y * 1.0)


def _category(codes: np.ndarray) -> Column:
    return Column("", "category", codes * 1.0)


def sorted_into_classes(rng: Generator, rows: int) -> Drawn:
    """A measurement that decides a category, most often a yes or no."""
    x = plain(rng, rows, normal=0.55) if rng.random() < 0.65 else natural(rng, rows)
    return recorded(rng, x, 2), _classes(rng, x)


def confounded_classes(rng: Generator, rows: int) -> Drawn:
    """A category and a measurement, or two categories, with one hidden cause."""
    hidden = plain(rng, rows, normal=0.55)
    other = law(rng, hidden) + between(rng, 0.3, 1.2) * plain(rng, rows, normal=0.6)
    return _classes(rng, hidden), _classes(rng, hidden) if rng.random() < 0.3 else other


def _classes(rng: Generator, cause: Floats) -> Column:
    count = rng.choice([2, 2, 2, 3, 4, 6])
    signal = pick(
        rng, (5, lambda: cause), (3, lambda: law(rng, cause)), (2, lambda: formula(rng, cause))
    )
    latent = signal + between(rng, 0.05, 1) * rng.logistic(size=len(cause))
    shares = np.cumsum(rng.dirichlet(np.full(count, 5.0)))[:-1]
    return _category(np.searchsorted(np.quantile(latent, shares), latent))
