"""Columns that others determine exactly: copies, multiples, relabellings and totals.

A relation counts as exact if what it leaves over is no more than the rounding of the written
numbers. Candidates come from correlations on a sample of the rows and are verified on all.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalgauge.data.errors import quoted
from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Floats
from causalgauge.read.tabular.sheet import name_words

_LEAST_ROWS = 10  # Beyond the relation's own terms: fewer rows may fit by chance.
_SAMPLED_ROWS = 4_000
_SUSPECT = 2e-3  # The share of variance left unexplained that is worth a closer look.
_MOST_FALSE_LEADS = 30  # Spectra and other smooth curves nearly fit hundreds of equations.
_RIDGE = 1e-11
_SLACK = 1e-5  # In standard deviations: about six significant digits.
_FINE = 10  # Rounding excuses a remainder only in a column that spans many steps.
_DERIVED_WORDS = {"total", "tot", "sum", "net", "profit", "diff", "difference", "balance"}
_DERIVED_WORDS |= {"mean", "avg", "average", "overall", "change", "margin", "gain", "gap", "delta"}
_DERIVED_WORDS |= {"loss", "increase", "decrease", "reduction", "improvement", "residual", "range"}


@dataclass(frozen=True)
class Relation:
    """Columns that determine each other, likeliest to be derived first, and how they do."""

    names: tuple[str, ...]
    how: str
    total: bool = False
    relabels: bool = False

    def reason(self, name: str) -> str:
        """Return why this member adds nothing to the others."""
        return f"{self.how} {quoted(sorted(set(self.names) - {name}))}"


def find_redundant(
    columns: Sequence[Column], keep: Collection[str]
) -> Iterator[tuple[Relation, str | None]]:
    """Yield each relation with the member to set aside, or None if all of them must be kept."""
    active = {column.name: column for column in columns}
    if len(active) < 2 or len(columns[0].values) < _LEAST_ROWS:
        return
    settled: set[str] = set()
    for search in (_copies, _relabellings, _totals):
        for relation in search(active):
            spare = next((name for name in relation.names if name not in keep), None)
            if spare is not None or not settled.issuperset(relation.names):
                yield relation, spare
            settled.update(relation.names)
            del active[spare or relation.names[0]]


# Each search reads `active` afresh after every yield, as one member has then been removed.


def _copies(active: dict[str, Column]) -> Iterator[Relation]:
    columns = _quantities(active)
    if len(columns) < 2:
        return
    unexplained = _unexplained(_sample(columns))
    np.fill_diagonal(unexplained, 1)
    allowed = np.zeros(len(columns))
    for place in np.flatnonzero(np.any(unexplained < _SUSPECT, axis=0)):
        allowed[place] = _blur(columns[place].values) ** 2
    close = unexplained < np.minimum(np.add.outer(allowed, allowed), _SUSPECT)
    for first, second in np.argwhere(np.triu(close, 1)):
        pair = columns[first], columns[second]
        if not all(column.name in active for column in pair):
            continue
        block = _complete(pair)
        fewest = min(np.sum(~np.isnan(column.values)) for column in pair)
        if 10 * len(block) >= 9 * fewest and _exact_weights(block) is not None:
            same = np.array_equal(block[:, 0], block[:, 1])
            yield Relation(_spare_first(pair), "a copy of" if same else "a rescaled copy of")


def _relabellings(active: dict[str, Column]) -> Iterator[Relation]:
    """Yield pairs, one of them a category, that split the rows in the same way."""
    sizes = {len(c.levels) for c in active.values() if c.kind == "category" and len(c.levels) > 2}
    seen: dict[int, Column] = {}
    for column in list(active.values()) if sizes else ():
        if len(pd.unique(column.values[:_SAMPLED_ROWS])) > max(sizes) + 1:
            continue
        codes, distinct = pd.factorize(column.values)
        if len(distinct) not in sizes or len(codes) < 3 * len(distinct):
            continue
        key = hash(codes.tobytes())
        twin = seen.setdefault(key, column)
        if twin is not column and "category" in (twin.kind, column.kind):
            yield Relation(_spare_first((twin, column)), "a relabelling of", relabels=True)
            seen[key] = active.get(twin.name, column)


def _totals(active: dict[str, Column]) -> Iterator[Relation]:
    """Yield sets of three or more columns that satisfy a linear equation."""
    columns = _with_enough_rows(_quantities(active))
    if len(columns) < 3:
        return
    rows = np.flatnonzero(~np.any([np.isnan(column.values) for column in columns], axis=0))
    sample = _standard(_sample(columns, rows))
    gram = sample.T @ sample / len(sample) + _RIDGE * np.eye(len(columns))
    unexplained = 1 / np.diag(np.linalg.inv(gram))
    suspects = np.flatnonzero((unexplained < _SUSPECT * 100) & sample.any(axis=0)).tolist()
    cleared: set[int] = set()
    while len(cleared) < _MOST_FALSE_LEADS:
        if not (members := _next_suspects(gram, suspects, cleared, len(sample))):
            return
        group = [columns[place] for place in members]
        weights = _exact_weights(block := _complete(group)) if len(group) > 2 else None
        if weights is None:
            cleared.add(members[-1])
            continue
        yield _total(group, block, weights)
        suspects = [place for place in suspects if columns[place].name in active]


def _next_suspects(gram: Floats, suspects: list[int], cleared: set[int], rows: int) -> list[int]:
    """Return the columns that nearly determine one of those after them, and then it."""
    places = [place for place in suspects if place not in cleared]
    part = gram[np.ix_(places, places)]
    left = np.diag(np.linalg.cholesky(part)) ** 2
    if not np.any(left < _SUSPECT):
        return []
    # The most exact goes first, or a near copy of one of its members would clear that member.
    last = int(np.argmax(left < min(_SUSPECT, 100 * left.min())))
    inverse = np.linalg.inv(part[:last, :last])
    errors = np.sqrt(np.diag(inverse) * left[last] / (rows - last))
    needed = np.abs(inverse @ part[:last, last]) > np.maximum(6 * errors, _SLACK)
    return [*np.array(places[:last], dtype=int)[needed].tolist(), places[last]]


def _total(group: list[Column], block: Floats, weights: Floats) -> Relation:
    """Return a linear relation, with the member that was most likely computed from the rest first.

    That is one named like a total; else one whose parts are uncorrelated; else one that stands
    alone on its side of the equation; else the one that varies most.
    """
    standard = _standard(block)
    correlation = np.abs(standard.T @ standard) / len(block)
    np.fill_diagonal(correlation, 0)
    shares = np.round(np.abs(weights) * block.std(axis=0) / block[:, -1].std(), 6)
    alone = [np.sum(np.sign(weights) == np.sign(weight)) == 1 for weight in weights]

    def likelihood(place: int) -> tuple[bool, bool, bool, float, int]:
        named = bool(_DERIVED_WORDS.intersection(name_words(group[place].name)))
        rest = np.delete(np.delete(correlation, place, 0), place, 1)
        free = shares[place] == shares.max() and rest.max() < max(3 / len(block) ** 0.5, 0.05)
        return named, bool(free), bool(alone[place]), shares[place], place

    first = max(range(len(group)), key=likelihood)
    names = (group[first].name, *(c.name for c in reversed(group) if c is not group[first]))
    return Relation(names, "an exact linear function of", total=True)


def _exact_weights(block: Floats) -> Floats | None:
    """Return w such that block @ w is constant to within rounding, if there is one."""
    rows, size = block.shape
    if rows < _LEAST_ROWS + size - 2 or np.any(np.ptp(block, axis=0) == 0):
        return None
    spread = block.std(axis=0)
    standard = _standard(block)
    gram = standard.T @ standard
    shares = np.append(np.linalg.lstsq(gram[:-1, :-1], gram[:-1, -1])[0], -1.0)
    weights, remainder = shares / spread, standard @ shares
    precision = np.array([_precision(column) for column in block.T])
    slack = _SLACK + np.abs(weights) @ precision
    if np.abs(remainder).max() <= slack:
        return weights
    steps = np.array([_rounding_step(column) for column in block.T])
    errors = np.abs(weights) * np.where(spread >= _FINE * steps, steps, 0) / 2
    if size == 2:
        errors = errors[[errors.argmax()]]  # One was computed from the other and rounded once.
    elif np.ptp(np.sort(np.abs(weights))[:-1]) > 0.05 * np.abs(weights).min():
        return None  # Smooth measurements can fit this well, but not with the weights of a sum.
    leeway = 1 + 4 / rows**0.5
    within = np.abs(remainder).max() <= leeway * errors.sum() + slack
    typical = remainder.std() <= leeway * np.sqrt(np.sum(errors**2) / 3) + slack
    return weights if within and typical else None


def _blur(values: Floats) -> float:
    """Return a generous bound, in standard deviations, on what rounding has done to a column."""
    present = values[~np.isnan(values)]
    return 10 * _SLACK + (_rounding_step(present) + 2 * _precision(present)) / present.std()


def _precision(values: Floats) -> float:
    """Return the error that storing these values as floats of single or double width may make."""
    largest = np.abs(values).max()
    single = largest < 1e38 and np.array_equal(values.astype(np.float32), values)
    return largest * (2e-7 if single and np.any(values % 1) else 1e-15)


def _rounding_step(values: Floats) -> float:
    """Return the power of ten to which values were rounded, or 0."""
    sample = values[:: max(len(values) // _SAMPLED_ROWS, 1)]
    top = np.ceil(np.log10(values.std()))
    for step in 10.0 ** np.arange(top, top - 7, -1):
        if np.abs(sample / step - np.round(sample / step)).max() < 1e-3:
            return float(step)
    return 0.0


def _quantities(active: dict[str, Column]) -> list[Column]:
    return [c for c in active.values() if c.kind != "category" or len(c.levels) == 2]


def _with_enough_rows(columns: list[Column]) -> list[Column]:
    """Return the best-filled columns that leave more complete rows than there are columns."""
    present = {column.name: ~np.isnan(column.values) for column in columns}
    chosen: set[str] = set()
    rows = np.ones(1, dtype=bool)
    for name in sorted(present, key=lambda name: -present[name].sum()):
        if np.sum(rows & present[name]) >= len(chosen) + _LEAST_ROWS:
            rows = rows & present[name]
            chosen.add(name)
    return [column for column in columns if column.name in chosen]


def _sample(columns: Sequence[Column], rows: np.ndarray | None = None) -> Floats:
    rows = np.arange(len(columns[0].values)) if rows is None else rows
    rows = rows[:: max(len(rows) // max(_SAMPLED_ROWS, 2 * len(columns)), 1)]
    return np.column_stack([column.values[rows] for column in columns])


def _complete(columns: Sequence[Column]) -> Floats:
    block = np.column_stack([column.values for column in columns])
    return block[~np.isnan(block).any(axis=1)]


def _standard(block: Floats) -> Floats:
    """Return columns with mean 0 and variance 1, and 0 where they are missing or constant."""
    present = ~np.isnan(block)
    counts = np.maximum(present.sum(axis=0), 1)
    centred = np.where(present, block - np.nansum(block, axis=0) / counts, 0.0)
    spread = np.sqrt((centred**2).sum(axis=0) / counts)
    return centred / np.where(spread > 0, spread, 1.0)


def _unexplained(block: Floats) -> Floats:
    """Return 1 - r^2 for each pair of columns, on the rows that have both."""
    standard, present = _standard(block), (~np.isnan(block)).astype(float)
    if present.all():
        return 1 - (standard.T @ standard / len(block)) ** 2
    counts = np.maximum(present.T @ present, 1)
    means = standard.T @ present / counts
    variances = np.maximum((standard**2).T @ present / counts - means**2, 1e-12)
    covariances = standard.T @ standard / counts - means * means.T
    return 1 - covariances**2 / (variances * variances.T)


def _spare_first(pair: tuple[Column, Column]) -> tuple[str, ...]:
    """Return the names, first the emptier, else the unordered, else the later of the two."""
    worth = [(-np.isnan(column.values).sum(), column.kind != "category") for column in pair]
    return (pair[0].name, pair[1].name) if worth[0] < worth[1] else (pair[1].name, pair[0].name)
