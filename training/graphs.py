"""Simulated tables with a known graph, some with hidden causes, batches or selected rows."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.pairwise.pair import unit_variance
from training.ingredients import between, field, formula, link, pick, plain, sign


class Simulated(NamedTuple):
    """Columns by name, and the (cause, effect) arrows among them."""

    columns: dict[str, np.ndarray]
    arrows: set[tuple[str, str]]


def draw(rng: Generator, size: int | None = None, style: str = "any") -> Simulated:
    """Draw a table. Its columns share one style, as those of one study do.

    In the "joint" style the causes act through one surface, and the "mixed" has every kind of
    column. In the "floors" style, half of the columns are cut off or counted.
    """
    size, rows = (
        size or int(rng.integers(3, 13)),
        round(between(rng, 150 if rng.random() < 0.3 else 600, 2000)),
    )
    hidden = int(rng.integers(1, 2 + size // 4)) if rng.random() < 0.35 and size > 2 else 0
    arrows = np.triu(
        rng.random((hidden + size,) * 2) < rng.uniform(1.6, 3.2) / max(size - 1, 3.5), 1
    )
    arrows[:hidden] = False
    for cause in range(hidden):
        arrows[cause, hidden + rng.choice(size, rng.integers(2, 4), replace=False)] = True
    if rng.random() < 0.1 and style == "any":
        return _named(rng, _network(rng, arrows, 2 * rows)[hidden:], arrows, np.ones(size, bool))
    nominal = rng.random(hidden + size) < (rng.random() < 0.25) * rng.uniform(0.1, 0.4)
    straight, normal = rng.choice([0, 0.5, 1]), rng.choice([0, 0.4, 1])
    uneven, warped, entwined, discrete = (rng.random(4) < 0.2) * rng.uniform(0.4, 1, 4)
    selected = rng.random() < 0.04
    if size == 2:
        arrows[0, 1], discrete, selected = True, 0.5, False
    if style == "mixed":
        nominal, discrete, warped = rng.random(hidden + size) < 0.15, rng.uniform(0.4, 0.8), 0.5
    drawn, values = rows * (1 + selected), list[Floats]()
    for effect in range(hidden + size):
        causes = [
            unit_variance(rng.normal(size=6)[values[k].astype(int)]) if nominal[k] else values[k]
            for k in np.flatnonzero(arrows[:, effect])
        ]
        if nominal[effect]:
            logits = rng.gumbel(size=(rng.integers(3, 7), drawn))
            logits += sum(np.outer(rng.normal(size=len(logits)), x.clip(-3, 3)) for x in causes)
            values.append(1.0 * logits.argmax(axis=0))
            continue
        terms = [x if rng.random() < straight else formula(rng, x) for x in causes]
        mean = sum(
            (sign(rng) * rng.uniform(0.4, 1.3) * unit_variance(t) for t in terms), np.zeros(drawn)
        )
        noise = rng.uniform(0.5, 1.1) * unit_variance(plain(rng, drawn, normal))
        if causes and style == "joint":
            mean = unit_variance(field(rng, causes, [between(rng, 0.8, 2.5)] * len(causes)))
            noise *= 0.7
        if len(causes) > 1 and rng.random() < entwined:
            mean += np.tanh(causes[0]) * causes[1].clip(-3, 3)
        if causes and rng.random() < uneven:
            noise *= np.exp(sign(rng) * rng.uniform(0.3, 0.9) * np.tanh(rng.choice(causes)))
        value = unit_variance(mean + noise)
        if effect < hidden and rng.random() < 0.15:
            value = 1.0 * (value > 0)
        elif rng.random() < discrete:
            value = (_floored if style == "floors" else _discretised)(rng, value)
        elif rng.random() < warped:
            value = link(rng, value)
        values.append(unit_variance(value))
    table, nominal = np.array(values[hidden:]), nominal[hidden:]
    if selected:
        table = table[:, np.argsort(table[rng.choice(size, 2, replace=False)].sum(axis=0))[:rows]]
    if rng.random() < 0.08:
        table[~nominal] += rng.uniform(0.2, 0.6) * rng.normal(size=table[~nominal].shape)
    if rng.random() < 0.3:
        table[~nominal] = np.round(table[~nominal] / between(rng, 0.001, 0.1))
    if rng.random() < 0.1:
        table[rng.random(table.shape) < between(rng, 0.01, 0.1)] = np.nan
    return _named(rng, table, arrows, nominal)


def _named(rng: Generator, table: Floats, arrows: Bools, nominal: Bools) -> Simulated:
    """Return the measured columns, which are the last nodes, under names that mean nothing."""
    size = len(table)
    names = [f"v{place}" for place in rng.permutation(size)]
    columns = {
        name: np.array([None if np.isnan(v) else f"k{v:.0f}" for v in values]) if words else values
        for name, values, words in zip(names, rng.permutation(table, axis=1), nominal, strict=True)
    }
    return Simulated(
        columns, {(names[a], names[b]) for a, b in np.argwhere(arrows[-size:, -size:])}
    )


def _network(rng: Generator, arrows: Bools, rows: int) -> Floats:
    """Return a sample of a Bayesian network whose tables are drawn from a Dirichlet prior."""
    levels, codes = rng.integers(2, 5, len(arrows)), np.zeros((len(arrows), rows), int)
    sharpness = between(rng, 0.15, 1)
    for effect, causes in enumerate(arrows.T):
        cells = (
            np.unique(codes[causes], axis=1, return_inverse=True)[1]
            if causes.any()
            else codes[-1] * 0
        )
        chances = rng.dirichlet(
            np.full(levels[effect], sharpness if causes.any() else 2), cells.max() + 1
        )
        codes[effect] = (chances.cumsum(axis=1)[cells, :-1] < rng.random((rows, 1))).sum(axis=1)
    return codes.astype(float)


def _floored(rng: Generator, latent: Floats) -> Floats:
    if rng.random() < 0.6:
        return np.maximum(latent, np.quantile(latent, between(rng, 0.03, 0.5)))
    counts = rng.poisson(np.exp(rng.uniform(0.5, 2) + 0.6 * latent.clip(-3, 3)))
    return 1.0 * counts * (rng.random(len(counts)) > rng.choice([0, 0.3]))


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
