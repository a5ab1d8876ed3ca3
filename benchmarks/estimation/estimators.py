"""Our estimators and DoWhy's, each run on the same columns."""

import logging
import warnings

import numpy as np
import pandas as pd

import causalgauge as cg
from benchmarks.estimation.cases import Case, Columns
from benchmarks.harness import timed
from causalgauge.data.graph import Pair
from causalgauge.numerics.bits import BITS_PER_NAT


def ours(case: Case, rows: int, seed: int, method: str = "auto") -> tuple[cg.Strength, float]:
    """Return the case's strength through the public calls, and the seconds that both took."""
    columns = case.sample(rows, seed)
    graph = [(name, "y") for name in columns if name != "y"]
    types = dict.fromkeys(case.categories, "category")

    def measure() -> cg.Strength:
        model = cg.fit(columns, graph, method=method, types=types)
        return cg.strength(model, [(name, "y") for name in case.cut], n_jobs=1)

    return timed(measure)


def dowhy_bits(case: Case, rows: int, seed: int) -> tuple[float, float]:
    """Return DoWhy's strength of the case's one arrow, and its seconds."""
    columns = case.sample(rows, seed)
    binary = [name for name, values in columns.items() if len(np.unique(values)) == 2]
    frame = pd.DataFrame(columns).astype(dict.fromkeys([*case.categories, *binary], str))
    arrows = [(name, "y") for name in columns if name != "y"]

    def measure() -> float:
        gcm, model = _dowhy_model(frame, arrows, seed)
        gcm.fit(model, frame)
        # The data's own parents, since this graph leaves out how they depend on each other.
        found = _dowhy_strengths(model, ["y"], frame)
        return found[case.cut[0], "y"]

    return timed(measure)


def dowhy_graph(
    columns: Columns, arrows: list[Pair], refits: int
) -> tuple[dict[Pair, float], dict[Pair, np.ndarray]]:
    """Return DoWhy's strength of every arrow, and its intervals from bootstrap refits."""
    frame = pd.DataFrame(columns)
    gcm, model = _dowhy_model(frame, arrows, seed=0)
    targets = sorted({effect for _, effect in arrows})
    refit = gcm.fit_and_compute(_dowhy_strengths, model, frame, targets=targets)
    return gcm.confidence_intervals(refit, num_bootstrap_resamples=refits, n_jobs=1)


def _dowhy_model(frame: pd.DataFrame, arrows: list[Pair], seed: int):
    import networkx as nx
    from dowhy import gcm

    warnings.simplefilter("ignore")
    logging.getLogger("dowhy").setLevel(logging.ERROR)
    gcm.config.disable_progress_bars()
    gcm.config.set_default_n_jobs(1)
    gcm.util.general.set_random_seed(seed)
    model = gcm.ProbabilisticCausalModel(nx.DiGraph(arrows))
    gcm.auto.assign_causal_mechanisms(model, frame)
    return gcm, model


def _dowhy_strengths(model, targets: list[str], frame: pd.DataFrame | None = None):
    from dowhy import gcm
    from dowhy.gcm.divergence import auto_estimate_kl_divergence

    found = {}
    for target in targets:
        classifier = isinstance(model.causal_mechanism(target), gcm.ClassifierFCM)
        found |= gcm.arrow_strength(
            model,
            target,
            parent_samples=frame,
            n_jobs=1,
            # For a category, the default is already the divergence of the probabilities.
            difference_estimation_func=None if classifier else auto_estimate_kl_divergence,
        )
    return {arrow: float(nats) * BITS_PER_NAT for arrow, nats in found.items()}
