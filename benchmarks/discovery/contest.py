"""Running any method on a table, and scoring it against the true graph."""

import runpy
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.discovery import mixed_graphs, peers
from benchmarks.harness import Settings, timed
from causalgauge import discover

OURS = {"causalgauge": "auto", "causalgauge, pc": "pc"}
RCIT = "PC, RCIT"


def reference(settings: Settings):
    """Return the path of the reference simulator, which workers load for themselves."""
    return str(settings.public("reference/graph_families.py"))


@cache
def simulator(path):
    return runpy.run_path(path)


def simulate(path, family, seed, rows=1000, columns=10, edges=15):
    """Return a frame, and the graph to score against."""
    if family == "mixed":
        table, truth = mixed_graphs.simulate(seed, rows, columns, edges)
        return pd.DataFrame(table), truth
    values, truth = simulator(path)["simulate"](family, seed, rows, columns, edges)
    return pd.DataFrame(values).add_prefix("x"), simulator(path)["target"](family, truth)


def adjacency(pairs, names):
    matrix = np.zeros((len(names), len(names)), int)
    for cause, effect in pairs:
        matrix[list(names).index(cause), list(names).index(effect)] = 1
    return matrix


def compete(path, method, frame, truth):
    """Return a method's structural Hamming distance and its seconds. Peers get codes for words."""
    if method in OURS:
        result, seconds = timed(discover, frame, method=OURS[method], n_jobs=1)
        graph = result.graph
        lines = [*graph.undirected, *(pair[::-1] for pair in graph.undirected)]
        found = adjacency([*graph.arrows, *lines], frame.columns)
    else:
        peers.load()
        words = frame.select_dtypes(exclude="number")
        values = frame.assign(**{name: pd.factorize(words[name], sort=True)[0] for name in words})
        found, seconds = timed(peers.run, method, values.to_numpy(float))
    return simulator(path)["score"](found, truth)["shd"], seconds


def simulated(path, method, family, seed, *size):
    """Return `compete` on one simulated table."""
    return compete(path, method, *simulate(path, family, seed, *size))
