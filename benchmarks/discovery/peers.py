"""Other tools' graph searches, each returning an adjacency matrix [cause, effect]."""

import random
import warnings

import numpy as np


def _adjacency(graph):
    """Return causal-learn's graph with both entries set for an edge without one direction."""
    marks = graph.graph
    arrow = (marks == -1) & (marks.T == 1)
    return ((marks != 0) & ~arrow.T).astype(int)


def _pc(values, test):
    from causallearn.search.ConstraintBased.PC import pc

    return _adjacency(pc(values, 0.05, test, show_progress=False).G)


def _ges(values):
    from causallearn.search.ScoreBased.GES import ges

    return _adjacency(ges(values)["G"])


def _boss(values):
    from causallearn.search.PermutationBased.BOSS import boss

    return _adjacency(boss(values, verbose=False))


def _lingam(values):
    from lingam import DirectLiNGAM

    return (DirectLiNGAM().fit(values).adjacency_matrix_.T != 0).astype(int)


def _flop(values):
    from flopsearch import flop

    standard = (values - values.mean(axis=0)) / values.std(axis=0)
    return (flop(standard, 2.0, restarts=50) != 0).astype(int)


PEERS = {
    "PC, Fisher-z": lambda values: _pc(values, "fisherz"),
    "PC, RCIT": lambda values: _pc(values, "rcit"),
    "GES": _ges,
    "BOSS": _boss,
    "DirectLiNGAM": _lingam,
    "FLOP": _flop,
}
DISCRETE_PEERS = {"PC, G-test": lambda values: _pc(values, "gsq")}


def load():
    """Import the peers, so that no timing includes that."""
    import causallearn.search.ConstraintBased.PC
    import causallearn.search.PermutationBased.BOSS
    import causallearn.search.ScoreBased.GES  # noqa: F401
    import lingam  # noqa: F401


def run(name, values):
    """Return one peer's graph. Their random choices come from the global generators."""
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    with warnings.catch_warnings(action="ignore"):
        return (PEERS | DISCRETE_PEERS)[name](values)
