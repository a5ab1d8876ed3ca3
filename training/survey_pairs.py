"""Pairs from surveys and registers: people, firms or places, whose traits all go together."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit, ndtr

from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.pair import unit_variance
from training.ingredients import between, law, mixture, natural, pick, plain, recorded, sign


def _trait(rng: Generator, rows: int) -> Floats:
    """Draw a trait on the scale on which it acts, such as the logarithm of a size."""
    return pick(
        rng,
        (5, lambda: rng.normal(size=rows)),
        (2, lambda: unit_variance(rng.standard_t(rng.uniform(4, 12), rows))),
        (2, lambda: sign(rng) * unit_variance(rng.gamma(between(rng, 3, 30), size=rows))),
        (1, lambda: unit_variance(mixture(rng, rows) + rng.normal(size=rows))),
        (2, lambda: natural(rng, rows)),
    )


def _amount(rng: Generator, z: Floats, spread: float) -> Floats:
    """Return a positive amount, which people may give to two digits, and registers may cap."""
    values = np.exp(spread * z.clip(-5, 5))
    if rng.random() < 0.3:
        unit = 10 ** np.floor(np.log10(values * between(rng, 1, 10))) / between(rng, 2, 20)
        rounded = rng.random(len(z)) < rng.uniform(0.3, 1.3)
        values = np.where(rounded, np.round(values / unit) * unit, values)
    if rng.random() < 0.15:
        values = np.minimum(values, np.quantile(values, 1 - between(rng, 0.005, 0.08)))
    return values


def _shown(rng: Generator, z: Floats, spread: float, kind: str) -> Floats:
    """Return a trait as the table shows it."""
    centre = rng.normal(0, 0.9)
    match kind:
        case "amount":
            return _amount(rng, z, spread)
        case "count":
            return rng.poisson(between(rng, 0.7, 60) * np.exp(min(spread, 1) * z.clip(-5, 5))) * 1.0
        case "often zero":
            return np.maximum(
                np.exp(spread * z.clip(-5, 5)) - np.exp(spread * min(centre - 1, 0)), 0
            )
        case "score":
            return np.round(between(rng, 8, 400) * expit(between(rng, 0.4, 1.4) * z + centre))
        case "years":
            return np.round(between(rng, 10, 70) * ndtr(0.8 * z) ** between(rng, 0.8, 2))
    return z


def _kind(rng: Generator, shares: tuple[float, ...]) -> str:
    kinds = ("amount", "count", "often zero", "score", "years", "plain")
    return str(rng.choice(kinds, p=np.array(shares) / sum(shares)))


def surveyed(rng: Generator, rows: int) -> tuple[Floats, Floats]:
    """A cause and an effect that are both readings of traits, with others behind them."""
    shared, own = _trait(rng, rows), _trait(rng, rows)
    entwined = rng.random() < 0.5
    u = unit_variance(own + entwined * between(rng, 0.3, 1.5) * shared)
    signal = unit_variance(u + (rng.random() < 0.6) * between(rng, 0.2, 2) * law(rng, u))
    rest = _trait(rng, rows) + entwined * between(rng, 0.2, 1) * sign(rng) * law(rng, shared)
    rest *= np.exp(rng.normal(0, 0.15) * u.clip(-3, 3))
    if rng.random() < 0.3:
        # Some rows follow another rule, as do the retired among earners.
        apart = rng.random(rows) < expit(rng.normal(-2.5, 0.8) + rng.normal(0, 0.8) * u)
        rest += apart * (rng.normal(0, 2) + between(rng, 0.5, 2) * plain(rng, rows))
    noise = float(np.exp(rng.normal(0.1, 0.9)).clip(0.08, 5))
    v = unit_variance(sign(rng) * signal + noise * unit_variance(rest))
    if rng.random() < 0.4:
        u = unit_variance(u + rng.uniform(0, 0.5) * min(noise, 1) * rng.normal(size=rows))
    spread = between(rng, 0.15, 1.5)
    x = _shown(rng, u, spread, _kind(rng, (42, 5, 3, 12, 20, 18)))
    if rng.random() < 0.08 and x.min() >= 0:
        # The effect is a part of the cause, as hits are of attempts.
        y = x * expit(rng.normal() + between(rng, 0.2, 1.5) * unit_variance(rest))
    else:
        spread *= np.exp(rng.normal(0.15, 0.5))
        y = _shown(rng, v, min(spread, 2), _kind(rng, (50, 9, 6, 16, 2, 17)))
    return recorded(rng, x, 2), recorded(rng, y, 2)
