"""Whether the rows of a table depend on the rows before them.

Sorting, stacking and collection in batches also make neighbouring rows alike, so likeness alone
is not enough. What sorting explains is removed first. Batches then show as a likeness that is
mild or common to all columns, the same forwards and backwards, and greatest between adjacent
rows. Whatever departs from that is a series.
"""

import numpy as np
from scipy.special import ndtri

from causalgauge.data.table import Table
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.series.clock.cross_correlation import CrossCorrelation
from causalgauge.series.stationarity.own_past import FEWEST_ROWS, OwnPast, price
from causalgauge.series.stationarity.seasons import find_cycles
from causalgauge.series.stationarity.trends import Trend

# The chance, for each kind of evidence, that independent rows show it.
_LEVEL = 1e-3
# Correlations between rows below this change no finding, however many rows confirm them.
_NEGLIGIBLE = 0.08
_FAINT = 0.15
# Adjacent rows may be this alike in a sorted table, and in one collected in long batches.
_MILD_SORTED, _MILD_BATCHES = 0.3, 0.36
# No batches make adjacent rows this alike.
_PERSISTENT = 0.85
# A column that changes on fewer than this share of the rows may name their batches.
_STEADY = 0.25
# Among this many columns and no clock, memory in one alone is put down to how rows were listed.
_MANY_COLUMNS = 5
# Columns whose fresh noise is correlated this much rise and fall as one.
_AS_ONE = 0.25
# Correlation that outlasts a geometric decay by this much, over lags 2 to 8, points to batches.
_LINGERING = 0.03
# The shares of variance from which a trend counts: in each of two columns, and in one.
_SHARED_TREND, _LONE_TREND = 0.04, 0.15
# A trend or a cycle that leaves this much slow variation beside it is part of the batches' drift.
_ROUGH = 0.3


def serial_dependence(table: Table) -> str | None:
    """Return a sentence saying why the table is a time series, or None if its rows are not."""
    if len(table) < FEWEST_ROWS or not table.columns:
        return None
    rows = CrossCorrelation.of(table)
    if not rows.names or len(rows.scores) < FEWEST_ROWS:
        return None
    if len(rows.names) == 1 and len(rows.layout.keys) > 1:
        return None  # The one outcome of a designed experiment.
    return _memory(rows) or _lead(rows) or _trend(rows) or _cycle(rows)


def _sure(tests: int) -> float:
    """Return the standard errors that one of so many correlations must exceed."""
    return float(-ndtri(_LEVEL / 2 / tests))


def _memory(rows: CrossCorrelation) -> str | None:
    """Return a sentence if a column follows its own last value as no batch would make it."""
    first = rows.own[0]
    sure = np.abs(first) > _sure(len(first)) * np.diagonal(rows.lagged[1][0])[: len(first)]
    # Designs alternate too, as where a table lists the male and the female of each pair.
    alike = sure & ((first if rows.arranged else np.abs(first)) > _FAINT)
    if _is_lone(rows, alike):
        return None
    labels = _batch_labels(rows)
    alike &= ~labels
    if not alike.any():
        return None
    strongest = int(np.argmax(np.abs(first) * alike))
    if (
        0 < first[strongest] < _PERSISTENT
        and not rows.timed
        and _in_batches(rows, alike, bool(labels.any()))
    ):
        return None
    return (
        f"Each row depends on the rows before it: '{rows.names[strongest]}' has a correlation of "
        f"{min(first[strongest], 1.0):.2f} with its previous value."
    )


def _is_lone(rows: CrossCorrelation, columns: Bools) -> bool:
    """Return whether this is one column among many, with no other to be falsely linked with."""
    listed = not (rows.timed or rows.arranged)
    return listed and columns.sum() == 1 and len(columns) >= _MANY_COLUMNS


def _batch_labels(rows: CrossCorrelation) -> Bools:
    """Return the few columns that stay put for long runs and change together, as a region would.

    Columns that switch each in its own time are series, and would seem related.
    """
    changes = rows.changes.sum(axis=0)
    steady = (changes < _STEADY * len(rows.changes)) & (rows.own[0] > _MILD_BATCHES)
    if rows.timed or not 0 < 2 * steady.sum() < len(steady):
        return np.zeros_like(steady)
    slowest = rows.changes[:, np.argmin(np.where(steady, changes, np.inf))]
    return steady & (rows.changes[slowest].mean(axis=0) >= 0.5)


def _lingers(rows: CrossCorrelation, columns: Bools) -> bool:
    """Return whether these columns' likeness outlasts a geometric decay."""
    own = rows.own[:8, columns]
    geometric = own[0] ** np.arange(1, len(own) + 1)[:, None]
    excess = np.median((own - geometric).sum(axis=0)) / max(len(own) - 1, 1)
    return bool(excess > max(_LINGERING, 1.5 / np.sqrt(len(rows.scores))))


def _in_batches(rows: CrossCorrelation, alike: Bools, labelled: bool) -> bool:
    """Return whether batches explain the likeness of adjacent rows in these columns."""
    lingers = _lingers(rows, alike)
    if not (lingers or rows.arranged or labelled):
        return False
    strong = alike & (rows.own[0] > (_MILD_BATCHES if lingers else _MILD_SORTED))
    if strong.sum() < 2:
        return not strong.any() or (len(rows.names) > 2 and _lingers(rows, strong))
    # One drifting quality, such as size, moves many columns. That misleads no test between them.
    earlier, later = rows.pairs(1)
    scores, first = rows.scores[:, strong], rows.own[0, strong]
    fresh = scores[later] - first * scores[earlier]
    return bool(np.abs(np.corrcoef(fresh.T)).min(axis=1).max() > _AS_ONE)


def _lead(rows: CrossCorrelation) -> str | None:
    """Return a sentence if a column foretells another, or itself, at some particular lag.

    Batches give a matrix of correlations at each lag that is symmetric and, by the Cauchy-Schwarz
    inequality, bounded by the columns' correlations with their adjacent rows.
    """
    found, errors = rows.lagged
    own = np.diagonal(found, axis1=1, axis2=2)
    errors = errors * np.sqrt(np.maximum(1 + 2 * np.abs(own[:8].T @ own[:8]), 1))
    adjacent = np.sqrt(np.abs(own[0]) + np.diagonal(errors[0]))
    beyond = np.abs(found) - np.outer(adjacent, adjacent)
    lopsided = (np.abs(found) - np.abs(found.transpose(0, 2, 1))) / np.sqrt(2)
    # Features that are not alike from row to row have no bound to be in error.
    idle = own[0] < 3 * np.diagonal(errors[0])
    idle &= not rows.arranged or own[0] > -3 * np.diagonal(errors[0])
    beyond = np.where(idle[:, None] & idle, np.abs(found), beyond)
    evidence = np.maximum(beyond, lopsided)
    # Curves fitted in a sort key leave a ripple that is only roughly undone.
    least = _MILD_SORTED if rows.layout.curves else _NEGLIGIBLE
    certainty = np.where(evidence > least, evidence / errors, 0.0)
    # Half of the level goes to lag 1, and ever less to each later one.
    needed = [_sure(found[0].size * lag * (lag + 1)) for lag in range(1, len(found) + 1)]
    margin = certainty - np.array(needed)[:, None, None]
    if margin.max() <= 0:
        return None
    lag, earlier, later = np.unravel_index(margin.argmax(), margin.shape)
    cause, effect = (rows.names[feature % len(rows.names)] for feature in (earlier, later))
    back = "one row" if lag == 0 else f"{lag + 1} rows"
    source = "its own value" if cause == effect else f"'{cause}'"
    return f"Each row depends on the rows before it: '{effect}' follows {source} {back} earlier."


def _trend(rows: CrossCorrelation) -> str | None:
    """Return a sentence if columns follow a smooth curve, where batches would wander roughly."""
    if rows.arranged:
        return None
    scores, curves = rows.scores, Trend(3).features(rows.timeline)
    curves = np.linalg.qr(curves - curves.mean(axis=0))[0]
    trends = curves @ (curves.T @ scores)
    shares = trends.var(axis=0)
    nats = -len(scores) * np.log1p(-np.minimum(shares, 0.999)) / 2
    sure = (nats > price(3, _LEVEL / len(shares))) & ~_batch_labels(rows)
    if rows.timed:
        found = (shares[sure] > _NEGLIGIBLE**2).any()
    else:
        lone = (shares[sure] > _LONE_TREND).any() and not _is_lone(rows, shares > _SHARED_TREND)
        found = lone or (shares[sure] > _SHARED_TREND).sum() > 1
        # Batches that leave most columns rough may leave one smooth by chance.
        found = found and np.median(_roughness(rows, scores[:, sure], trends[:, sure])) < _ROUGH
    name = rows.names[int(np.argmax(shares))]
    return f"The rows are in time order: '{name}' follows a trend." if found else None


def _cycle(rows: CrossCorrelation) -> str | None:
    """Return a sentence if one of the columns that repeat themselves most has a fixed cycle."""
    if rows.layout.curves:
        return None
    count = len(rows.values)
    power = np.abs(np.fft.rfft(rows.values, 2 * count, axis=0)) ** 2 / count
    # A wave makes one high line, and a spike one high autocorrelation, each in nats here.
    echoes = np.fft.irfft(power, axis=0)[2 : count // 2].max(axis=0)
    nats = np.maximum(power[6:].max(axis=0), count * np.maximum(echoes, 0) ** 2 / 2)
    for column in np.argsort(-nats)[:3]:
        scores = rows.values[:, column]
        if nats[column] < np.log(rows.values.size / _LEVEL):
            break
        past = OwnPast(scores, rows.timeline)
        cycles, pattern = find_cycles(scores, past) if past.usable else ((), scores)
        periods = [cycle.period for cycle in cycles if cycle.period > 2.5 or not rows.arranged]
        if not periods or pattern.var() < _SHARED_TREND / 2:
            continue
        if rows.timed or _roughness(rows, scores, pattern) < _ROUGH:
            name = rows.names[column]
            return f"The rows are in time order: '{name}' has a cycle of {periods[0]:.3g} rows."
    return None


def _roughness(rows: CrossCorrelation, scores: Floats, pattern: Floats) -> Floats:
    """Return the covariance left between rows 2 to 8 apart, over the variance of the pattern."""
    rest, pairs = scores - pattern, [rows.pairs(lag) for lag in range(2, 9)]
    left = sum((rest[earlier] * rest[later]).sum(axis=0) for earlier, later in pairs)
    return left / (len(pairs) * len(rest) * pattern.var(axis=0))
