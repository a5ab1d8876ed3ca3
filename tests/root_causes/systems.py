"""Small systems whose root causes are known."""

import numpy as np
import pandas as pd

ARROWS = [("x", "m"), ("m", "y"), ("x", "y"), ("w", "y"), ("y", "after")]
# The outcome's change for a unit of each column's own noise.
TOTAL_EFFECTS = {"x": 2 * 1.5 - 1, "m": 1.5, "w": 0.5, "y": 1.0}


def linear_rows(noise):
    x, m, w, y, after = np.transpose(noise)
    m = 2 * x + m
    y = 1.5 * m - x + 0.5 * w + y
    return pd.DataFrame({"x": x, "m": m, "w": w, "y": y, "after": y + after})


def linear(n, seed, shift=0.0, scale=1.0):
    return linear_rows(np.random.default_rng(seed).normal(shift, scale, (n, 5)))


def channels(n, seed, shares=(0.5, 0.3, 0.2), shift=0.0):
    rng = np.random.default_rng(seed)
    channel, price = rng.choice(3, n, p=shares), rng.normal(shift, 1, n)
    spend = price + np.array([0, 1, 3])[channel] + rng.normal(0, 0.5, n)
    returns = np.where(spend + rng.logistic(size=n) > 1, "yes", "no")
    names = np.array(["web", "shop", "phone"])[channel]
    return pd.DataFrame({"channel": names, "price": price, "spend": spend, "returns": returns})


def series(n, seed, shock=None, season=0.0, memory=0.6, trend=0.0):
    """a acts on b two steps later, and b on c one step later. `shock` is (steps, column, size)."""
    noise, values = np.random.default_rng(seed).normal(size=(n, 3)), np.zeros((n, 3))
    if shock:
        noise[shock[0], "abc".index(shock[1])] += shock[2]
    noise[:, 0] += season * np.sin(2 * np.pi * np.arange(n) / 7) + trend * np.arange(n)
    for t in range(2, n):
        past = memory * values[t - 1, 0], 0.9 * values[t - 2, 0], values[t - 1] @ [0, 1, 0.3]
        values[t] = past + noise[t] * [1, 0.5, 0.5]
    return pd.DataFrame(values, columns=[*"abc"]).assign(day=pd.date_range("2020-01-01", periods=n))


def parts(explanation):
    return explanation.to_frame().set_index("cause")
