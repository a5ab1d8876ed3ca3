"""Simulated pairs with other, observed causes. x causes y unless the family is in `NO_ARROW`."""

import numpy as np
from numpy.random import Generator

from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.pair import unit_variance
from causalgauge.pairwise.variables import Observations, observe
from training import pairs
from training.field_pairs import respond
from training.ingredients import between, formula, law, natural, pick, plain, recorded, sign

SHARES = {"curved": 0.42, "linear": 0.14, "field": 0.2, "gaussian": 0.1, "confounded": 0.14}
NO_ARROW = ("gaussian", "confounded")


def _influence(rng: Generator, family: str, cause: Floats) -> Floats:
    if family in ("linear", "gaussian"):
        return sign(rng) * unit_variance(cause)
    return law(rng, cause) if family == "field" or rng.random() < 0.25 else formula(rng, cause)


def _noise(rng: Generator, family: str, rows: int) -> Floats:
    return plain(rng, rows, normal={"gaussian": 1.0, "linear": 0.1}.get(family, 0.55))


def _effect(rng: Generator, family: str, causes: list[Floats], size: float) -> Floats:
    """Return a variable with these causes and noise of about this relative size."""
    rows = len(causes[0])
    parts = [between(rng, 0.5, 1.5) * _influence(rng, family, cause) for cause in causes]
    signal, noise = sum(parts), size * _noise(rng, family, rows)
    if family in ("linear", "gaussian"):
        return signal + noise
    if family == "field":
        return respond(rng, signal, size)
    return pick(
        rng,
        (6, lambda: signal + noise),
        (2, lambda: signal + noise * np.exp(0.5 * np.tanh(formula(rng, causes[0]) + parts[-1]))),
        (1, lambda: signal + 0.5 * np.tanh(parts[0]) * parts[-1] + noise),
        (1, lambda: np.sinh(unit_variance(signal + noise).clip(-5, 5))),
    )


def draw(family: str, rng: Generator) -> Observations:
    """Draw x, y and up to four given variables, each a cause of x, of y or of both."""
    rows = pairs.draw_rows(rng) + 20
    given = [
        natural(rng, rows) if family == "field" else _noise(rng, family, rows)
        for _ in range(rng.choice([1, 1, 1, 2, 2, 3, 4]))
    ]
    roles = rng.choice(["both", "x", "y"], len(given), p=[0.55, 0.18, 0.27])
    of_x, of_y = ([z for z, r in zip(given, roles, strict=True) if r != other] for other in "yx")
    hidden = [_noise(rng, family, rows)] if family == "confounded" else []
    if hidden or of_x:
        x = _effect(rng, family, hidden + of_x, between(rng, 0.3, 0.9 if hidden else 1.5))
    else:
        x = natural(rng, rows) if family == "field" else _noise(rng, family, rows)
    y = _effect(rng, family, (hidden or [x]) + of_y, between(rng, 0.25 if hidden else 0.15, 1.3))
    care = 1 if family == "field" else 8
    x, y, *given = (Column("", "continuous", recorded(rng, v, care)) for v in (x, y, *given))
    return observe(x, y, given) if np.ptp(x.values) and np.ptp(y.values) else draw(family, rng)
