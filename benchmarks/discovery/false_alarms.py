"""How often the independence test and the searches find what is not there."""

import numpy as np

from benchmarks.harness import Section, Settings
from causalgauge import discover
from causalgauge.data.table import Column
from causalgauge.discovery.discover import METHODS
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.independence import p_value


def _curve(values, rng):
    shapes = np.tanh(2 * values), np.sin(2 * values), np.abs(values), values + 0.3 * values**2
    shape = shapes[rng.integers(len(shapes))]
    return rng.choice([-1, 1]) * shape / shape.std()


def _network(a, b, noise, rng):
    hidden = np.tanh(1.5 * np.c_[a, b] @ rng.normal(size=(2, 10)) + rng.normal(size=10))
    signal = hidden @ rng.normal(size=10)
    return signal / signal.std() + 0.5 * noise


_CONFOUNDINGS = {
    "additive": lambda a, b, noise, rng: _curve(a, rng) + _curve(b, rng) + 0.7 * noise,
    "heteroscedastic": lambda a, b, noise, rng: _curve(a, rng) + np.exp(np.tanh(a) + b / 2) * noise,
    "product": lambda a, b, noise, rng: (a, np.tanh(a))[rng.integers(2)] * b + 0.5 * noise,
    "random network": _network,
}


def _rejects(confounding, rows, seed):
    rng = np.random.default_rng(seed)
    a, b, *noises = rng.normal(size=(4, rows))
    x, y = (_CONFOUNDINGS[confounding](a, b, noise, rng) for noise in noises)
    design = Design([Column("", "continuous", values) for values in (x, y, a, b)])
    return p_value(design, 0, 1, (2, 3)) < 0.05


def _finds_an_edge(method, rows, seed):
    values = np.random.default_rng(seed).normal(size=(rows, 20))
    values[:, 10:15], values[:, 15:] = np.exp(values[:, 10:15]), np.tanh(values[:, 15:])
    return bool(discover(values, method=method, n_jobs=1).arrows)


def false_alarms(settings: Settings) -> Section:
    tests, tables = (5, 2) if settings.quick else (200, 40)

    def shares(function, case, repeats):
        runs = ([(case, rows, seed) for seed in range(repeats)] for rows in (1000, 10_000))
        return [f"{np.mean(settings.map(function, cases)):.1%}" for cases in runs]

    rows = [[f"Test, {name} confounding", *shares(_rejects, name, tests)] for name in _CONFOUNDINGS]
    for name in METHODS:
        rows.append([f'Any edge, `method="{name}"`', *shares(_finds_an_edge, name, tables)])
    method = f"""
The test is of two columns that are independent given their two common causes, at level 0.05, in
{tests} tables a cell. A random network is a confounding that the test's features only approximate,
so its false rejections grow with the rows. The last two rows give the share of {tables} tables of
20 independent columns (normal, log-normal and bounded) in which a search finds any edge.
"""
    return Section("Graph discovery: false alarms", method, ["", "1,000 rows", "10,000 rows"], rows)
