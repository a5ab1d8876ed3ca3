"""Whether rows that resemble their neighbours, and have no clock, are a series or a listing.

Real tables are listed by place, roughly by size or by a design, and no model of that is exact. So
the gains of the series and of the batches are two measures among several, and a small network,
trained on labelled and simulated tables, weighs them.
"""

import json
import math
from functools import cache
from importlib.resources import files
from typing import TypeAlias

import numpy as np
from scipy.special import expit

from causalgauge.data.kinds import Support
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.linear import residuals_on
from causalgauge.series.clock.memory import Memory

# The `hidden` units' weights by measure, and the `output`'s weights on those units and a constant.
Network: TypeAlias = dict[str, dict[str, list[float]]]


def series_probability(measures: dict[str, float], network: Network | None = None) -> float:
    """Return the probability of a series, by default under the shipped weights."""
    known = network or _shipped()
    units = np.tanh(sum(x * np.array(known["hidden"][name]) for name, x in measures.items()))
    return float(expit(units @ known["output"]["units"] + known["output"]["constant"][0]))


def listing_measures(memory: Memory) -> dict[str, float]:
    """Return what tells a series from a listing. A column counts as far as it has memory."""
    explained, scores, rows = memory.explained, memory.scores, len(memory.timeline)
    shares, series, batches = explained / explained.sum(), memory.as_series, memory.as_batches
    measured = np.array([column.kind != "category" for column in memory.columns])
    values = np.array([column.values for column in memory.columns])
    counts = [Support.of(column).counts for column in values]
    moves = np.nan_to_num(np.sign(np.diff(values)))
    tied = np.array([own @ own / own.sum() ** 2 for own in counts])
    unmoved = (np.mean(np.diff(values) == 0, axis=1) - tied) / (1 - tied + 1e-9)
    own_last, across = memory.leading_terms()
    found = {
        "constant": 1,
        "rows": math.log(rows / 300),
        "columns": math.log(len(scores) / 4),
        "lead": np.clip((series - batches) / max(series, batches, 1), -1, 1),
        "lead_nats": math.asinh((series - batches) / 5) / 3,
        "gain": math.log(max(series, 1) / rows + 0.01) + 1,
        # Labels come in runs in any listing, so they count only where there is little else.
        "typical": np.median(explained[measured] if measured.sum() > 1 else explained),
        "least": explained.min(),
        "lone": memory.is_lone,
        "own_last": shares @ own_last,
        "across": shares @ across,
        "ticking": memory.ticking**2,
        "sweeps": memory.sweeps**2,
        "keyed": memory.keyed,
        "arranged": memory.arranged,
        "one_way": shares @ (np.abs(moves.sum(axis=1)) / (np.abs(moves).sum(axis=1) + 4)),
        "beside_key": _memory_beside(scores, int(explained.argmax())),
        "smooth": shares @ _autocorrelation(np.diff(scores)),
        "lasting": shares @ _autocorrelation(scores, rows // 8),
        "next": shares @ _autocorrelation(scores),
        "in_runs": max(unmoved.max(), 0),
        "untied": np.mean([len(own) > own.sum() ** 0.98 for own in counts]),
        "labels": 1 - measured.mean(),
        "closest": np.abs(np.triu(scores @ scores.T, 1)).max() / rows,
    }
    return {name: float(value) for name, value in found.items()}


def _autocorrelation(signals: Floats, lag: int = 1) -> Floats:
    return np.vecdot(signals[:, lag:], signals[:, :-lag]) / (np.vecdot(signals, signals) + 1e-9)


def _memory_beside(scores: Floats, key: int) -> float:
    """Return the other columns' mean autocorrelation given one: none, if it sorted the rows."""
    rest = residuals_on(scores, np.vander(scores[key], 4).T)
    left = _autocorrelation(rest[rest.std(axis=1) > 0.02])
    return float(left.mean()) if left.size else 0.0


@cache
def _shipped() -> Network:
    """Return the weights that `python -m training rows` wrote."""
    return json.loads(files(__package__).joinpath("weights.json").read_text("utf-8"))
