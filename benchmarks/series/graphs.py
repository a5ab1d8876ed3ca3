"""The lagged graph: links found beside tigramite's PCMCI, and links not found where none is."""

from importlib.util import find_spec

import numpy as np
import pandas as pd

import causalgauge as cg
from benchmarks.harness import Section, Settings, timed
from benchmarks.series.cases import UNRELATED, Links, nonlinear_lags, unrelated
from causalgauge.read.table import as_table
from causalgauge.series.structure import with_order_settled


def _links(frame: pd.DataFrame, lags: int | None) -> Links:
    found = cg.discover(frame, lags=lags or "auto")
    return {(arrow.cause, arrow.effect, arrow.lag) for arrow in found.lagged or ()}


def _measured_links(frame: pd.DataFrame, lags: int) -> Links:
    result = cg.strengths(cg.fit_series(frame, lags=lags, n_jobs=1))
    return {(row.cause, row.effect, row.lag) for row in result.lagged}


def _pcmci_links(frame: pd.DataFrame, lags: int) -> Links:
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    search = PCMCI(DataFrame(frame.to_numpy()), ParCorr(), verbosity=0)
    p_values = search.run_pcmci(tau_min=1, tau_max=lags, pc_alpha=0.05)["p_matrix"]
    names = frame.columns
    return {(names[a], names[b], int(lag)) for a, b, lag in np.argwhere(p_values < 0.001) if lag}


_METHODS = {
    "causalgauge, the graph alone": _links,
    "causalgauge, with every strength and transfer entropy": _measured_links,
    "PCMCI, partial correlation": _pcmci_links,
}


def _scored(method: str, lags: int, seed: int, steps: int) -> tuple[float, float, float]:
    """Return F1 on all links, F1 on those between different series, and processor seconds."""
    frame, truth = nonlinear_lags(seed, steps=steps)
    found, seconds = timed(_METHODS[method], frame, lags)
    cross = [{link for link in links if link[0] != link[1]} for links in (found, truth)]
    every, between = (2 * len(a & b) / (len(a) + len(b)) for a, b in ((found, truth), cross))
    return every, between, seconds


def lagged_links(settings: Settings) -> Section:
    """Return F1 and time on seven series with nonlinear links."""
    steps, runs = (200, {5: 1}) if settings.quick else (1_000, {5: 8, 20: 2})
    methods = [name for name in _METHODS if "PCMCI" not in name or find_spec("tigramite")]
    rows = []
    for lags, seeds in runs.items():
        for method in methods:
            # The first call pays for imports.
            _scored(method, 1, 0, 60)
            cases = [(method, lags, 100 + seed, steps) for seed in range(seeds)]
            figures = np.mean([_scored(*case) for case in cases], axis=0)
            rows.append([lags, method, seeds, *(f"{figure:.2f}" for figure in figures)])
    return Section(
        "Series: the lagged graph beside PCMCI",
        f"Seven series of {steps:,} steps, each with its own lag 1, and ten links between them at "
        "lags 1 to 5: a tanh, a sine, an absolute value, a bump or a fold. A link counts only at "
        "its right lag. tigramite's PCMCI runs with its quickest test, `pc_alpha=0.05` and links "
        "at p < 0.001; its nonlinear tests take far longer and were not run. We also search within "
        "one step, and for trends and seasons. Times are processor seconds on one thread.",
        ["Lags searched", "Method", "Seeds", "F1", "F1 without own lags", "Seconds"],
        rows,
    )


def _verdicts(kind: str, seed: int) -> tuple[bool, bool]:
    """Return whether a table is recognised as a series, and whether it has no cross link."""
    frame = unrelated(kind, 1000 * list(UNRELATED).index(kind) + 200 + seed, size=4, steps=400)
    clean = all(cause == effect for cause, effect, _ in _links(frame, None))
    return with_order_settled(as_table(frame), "auto")[1], clean


def false_arrows(settings: Settings) -> Section:
    """Return the share of tables of unrelated series that give no arrow between them."""
    kinds, seeds = (list(UNRELATED)[::7], 1) if settings.quick else (list(UNRELATED), 20)
    shares = {
        kind: np.mean(settings.map(_verdicts, [(kind, seed) for seed in range(seeds)]), axis=0)
        for kind in kinds
    }
    shares["**all**"] = np.mean(list(shares.values()), axis=0)
    return Section(
        "Series: no arrows between unrelated series",
        f"{seeds} tables of each kind, each with four independent series of 400 steps and no time "
        "column, under default options. Any link counts against a table, significant or not. The "
        "search is set to let one through in about 1% of tables. These kinds, with other seeds, "
        "were used while the handling of trends and seasons was designed.",
        ["Unrelated series with", "Recognised as a series", "No arrow"],
        [[kind, *(f"{share:.0%}" for share in both)] for kind, both in shares.items()],
    )
