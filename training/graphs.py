"""Simulated tables with a known graph, some with hidden causes, batches or selected rows."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.pair import unit_variance
from training.ingredients import between, formula, link, pick, plain, sign


class Simulated(NamedTuple):
    """Columns by name, and every (cause, effect) pair of them that a path joins."""

    columns: dict[str, np.ndarray]
    ancestry: set[tuple[str, str]]


def draw(rng: Generator) -> Simulated:
    """Draw a table. Its columns share one style, as those of one study do."""
    size, rows = (
        int(rng.integers(3, 13)),
        round(between(rng, 150 if rng.random() < 0.3 else 600, 2000)),
    )
    hidden = int(rng.integers(1, 2 + size // 4)) if rng.random() < 0.35 else 0
    arrows = np.triu(
        rng.random((hidden + size,) * 2) < rng.uniform(1.6, 3.2) / max(size - 1, 3.5), 1
    )
    arrows[:hidden] = False
    for cause in range(hidden):
        arrows[cause, hidden + rng.choice(size, rng.integers(2, 4), replace=False)] = True
    straight, normal = rng.choice([0, 0.5, 1]), rng.choice([0, 0.4, 1])
    uneven, warped, entwined, discrete = (rng.random(4) < 0.2) * rng.uniform(0.4, 1, 4)
    selected = rng.random() < 0.04
    drawn, values = rows * (1 + selected), list[Floats]()
    for effect in range(hidden + size):
        causes = [values[cause] for cause in np.flatnonzero(arrows[:, effect])]
        terms = [x if rng.random() < straight else formula(rng, x) for x in causes]
        mean = sum(
            (sign(rng) * rng.uniform(0.4, 1.3) * unit_variance(t) for t in terms), np.zeros(drawn)
        )
        noise = rng.uniform(0.5, 1.1) * unit_variance(plain(rng, drawn, normal))
        if len(causes) > 1 and rng.random() < entwined:
            mean += np.tanh(causes[0]) * causes[1].clip(-3, 3)
        if causes and rng.random() < uneven:
            noise *= np.exp(sign(rng) * rng.uniform(0.3, 0.9) * np.tanh(rng.choice(causes)))
        value = unit_variance(mean + noise)
        if effect < hidden and rng.random() < 0.15:
            value = 1.0 * (value > 0)
        elif rng.random() < discrete:
            value = _discretised(rng, value)
        elif rng.random() < warped:
            value = link(rng, value)
        values.append(unit_variance(value))
    table = np.array(values[hidden:])
    if selected:
        table = table[:, np.argsort(table[rng.choice(size, 2, replace=False)].sum(axis=0))[:rows]]
    if rng.random() < 0.08:
        table = table + rng.uniform(0.2, 0.6) * rng.normal(size=table.shape)
    if rng.random() < 0.3:
        table = np.round(table / between(rng, 0.001, 0.1))
    paths = np.linalg.matrix_power(arrows + np.eye(len(arrows)), len(arrows))[hidden:, hidden:]
    names = [f"v{place}" for place in rng.permutation(size)]
    columns = dict(zip(names, table[:, rng.permutation(rows)], strict=True))
    return Simulated(columns, {(names[a], names[b]) for a, b in np.argwhere(paths) if a != b})


def _discretised(rng: Generator, latent: Floats) -> Floats:
    return pick(
        rng,
        (4, lambda: 1.0 * (latent > np.quantile(latent, rng.uniform(0.3, 0.7)))),
        (
            2,
            lambda: (
                1.0 * np.digitize(latent, np.quantile(latent, np.sort(rng.uniform(0.05, 0.95, 4))))
            ),
        ),
        (2, lambda: 1.0 * rng.poisson(np.exp(1 + 0.6 * latent.clip(-3, 3)))),
        (1, lambda: np.maximum(latent, np.quantile(latent, rng.uniform(0.1, 0.5)))),
    )
