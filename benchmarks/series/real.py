"""Real tables: how their rows are taken, and the links of real series beside PCMCI+."""

import json
from collections import Counter

import numpy as np
import pandas as pd

import causalgauge as cg
from benchmarks.harness import Section, Settings, timed
from causalgauge.read.table import as_table
from causalgauge.series.structure import with_order_settled

_STRUCTURES = ("independent", "clustered", "panel", "series")
_SERIES = ("dairy", "it_*", "netsim_*", "rivers_bavaria", "temperature", "veilleux_*")
_LAGS, _MOST_ROWS = 3, 2_000


def _verdict(frame: pd.DataFrame) -> str:
    table, in_time = with_order_settled(as_table(frame), "auto")
    return _STRUCTURES[3 if in_time else bool(table.groupings) + bool(table.exogenous)]


def row_structure(settings: Settings) -> Section:
    """Return how often each kind of everyday table is taken for each kind."""
    path = settings.public("data/everyday/labels.jsonl")
    labels = list(map(json.loads, path.read_text().splitlines()))[:: 20 if settings.quick else 1]
    found: Counter[tuple[str, str]] = Counter()
    for label in labels:
        frame = pd.read_csv(path.with_name(label["table"].replace("/", "-") + ".csv"))
        found[label["structure"], _verdict(frame)] += 1
    return Section(
        "Rows: independent, clustered, a panel or a series",
        f"{len(labels)} model-labelled tables from Rdatasets, under default options. None trained "
        "the network that tells series from listings, but its measures were chosen with them in "
        "view.",
        ["Label", *(f"Taken as {kind}" for kind in _STRUCTURES)],
        [[truth, *(found[truth, kind] for kind in _STRUCTURES)] for truth in _STRUCTURES],
    )


def _ours(frame: pd.DataFrame, lags: int | str) -> set[frozenset[str]]:
    return {frozenset((a.cause, a.effect)) for a in cg.discover(frame, lags=lags, n_jobs=1).arrows}


def _pcmci_plus(frame: pd.DataFrame, lags: int) -> set[frozenset[str]]:
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    series = frame.drop(columns="time")
    data = DataFrame(series.fillna(999.5).to_numpy(float), missing_flag=999.5)
    graph = PCMCI(data, ParCorr(), verbosity=0).run_pcmciplus(tau_max=lags, pc_alpha=0.01)["graph"]
    return {frozenset(series.columns[[a, b]]) for a, b, _ in np.argwhere(graph != "") if a != b}


def real_series(settings: Settings) -> Section:
    """Return link F1 and time on series whose graph is known."""
    settings.need("tigramite")
    truth = settings.public("data/truth")
    folders = [folder for pattern in _SERIES for folder in sorted(truth.glob(pattern))]
    rows = {}
    for folder in folders[: 1 if settings.quick else None]:
        frame = pd.read_csv(folder / "data.csv").head(_MOST_ROWS)
        true = set(map(frozenset, pd.read_csv(folder / "truth.csv").to_numpy()))
        runs = timed(_ours, frame, "auto"), *(timed(f, frame, _LAGS) for f in (_ours, _pcmci_plus))
        scores = [2 * len(found & true) / (len(found) + len(true)) for found, _ in runs]
        rows[folder.name] = [*scores, runs[1][1], runs[2][1]]
    rows["**mean**"] = np.mean(list(rows.values()), axis=0).tolist()
    return Section(
        "Series: real and fMRI records beside PCMCI+",
        f"F1 of the linked pairs, whatever their direction and lag, on the first {_MOST_ROWS:,} "
        f"steps. PCMCI+ uses partial correlation, `pc_alpha=0.01` and {_LAGS} lags. Times are "
        "processor seconds at those lags. Our level for weak links was set by looking at these.",
        ["Series", "F1, default", f"F1, {_LAGS} lags", "PCMCI+", "Seconds", "PCMCI+, seconds"],
        [[name, *(f"{figure:.2f}" for figure in figures)] for name, figures in rows.items()],
    )
