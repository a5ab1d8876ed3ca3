"""The ways to read one target column: as classes, as intervals, or as values with point masses."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from causalgauge.mechanisms.families.latent_scale import Latent
from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.numerics.transform import normaliser, standardiser

_MOST_MASSES = 4
_ROWS_BESIDE_MASSES = 15
# A point mass has this share and number of rows, and this many times those of the values near it.
_MASS_SHARE, _MASS_ROWS, _MASS_RATIO = 0.015, 6, 4
# Among intervals a smaller one than this needs no model of its own: the warp widens its interval.
_HURDLE_SHARE = 0.1
# Values are intervals if most are tied and one holds this share; finer rounding hardly shows.
_COARSE_SHARE = 0.02
# Up to this many levels, their own numbers say little.
_UNNUMBERED_LEVELS = 5
# With this few levels ranks have little noise. With more, they are still worth trying where the
# counts are this much lumpier than chance: a value that people round to needs a wide interval.
_RANKED_LEVELS, _LUMPY = 25, 3.0


@dataclass(frozen=True, eq=False)
class FamilyChoice:
    """Point masses that get classes of their own, and first guesses at a scale for the rest.

    `given` keeps the target's own scale and `straightened` makes it near normal. All choices for
    one column measure the same events, so their likelihoods can be compared.
    """

    masses: Floats
    given: Latent | None
    straightened: Latent | None


def family_choices(target: Floats) -> list[FamilyChoice]:
    """Return the family_choices worth trying for an ordered target with at least three values."""
    levels, counts = np.unique(target, return_counts=True)
    heavy, none = _point_masses(counts), np.zeros(0)
    rest = counts[~heavy]
    tied = rest[rest > 1].sum() / rest.sum()
    if rest.sum() < _ROWS_BESIDE_MASSES or len(rest) < 3:
        return [_as_intervals(levels, counts, none)]
    if tied > 0.5 and rest.max() > _COARSE_SHARE * rest.sum():
        found = [_as_intervals(levels, counts, none)]
        if (heavy := heavy & (counts > _HURDLE_SHARE * len(target))).any():
            found.append(_as_intervals(levels[~heavy], counts[~heavy], levels[heavy]))
        return found
    step = float(np.diff(levels[~heavy]).min()) if tied > 0.1 else 0.0
    hurdle = _as_values(np.repeat(levels[~heavy], rest), levels[heavy], step)
    if not heavy.any() or heavy[1:-1].any():
        return [hurdle]
    # Masses at the ends may be where the values were clipped.
    values = np.repeat(levels, np.where(heavy, 1, counts))
    whole, ends = _as_values(values, none, step), tuple(levels[heavy])
    given, straightened = (
        f and replace(f, clipped=ends) for f in (whole.given, whole.straightened)
    )
    return [FamilyChoice(none, given, straightened), hurdle]


def _point_masses(counts: Ints) -> Bools:
    heavy = np.zeros(len(counts), dtype=bool)
    for level in np.argsort(-counts, kind="stable")[: min(_MOST_MASSES, len(counts) - 1)]:
        near = np.append(counts[max(level - 2, 0) : level], counts[level + 1 : level + 3])
        least = max(_MASS_SHARE * counts.sum(), _MASS_ROWS, _MASS_RATIO * np.median(near))
        heavy[level] = counts[level] >= least
    return heavy


def _is_heaped(counts: Ints) -> bool:
    # Poisson counts have roots of variance 1/4, whose second differences have variance 3/2.
    return bool(np.mean(np.diff(np.sqrt(counts), 2) ** 2) > 1.5 * _LUMPY)


def _as_values(ordered: Floats, masses: Floats, step: float) -> FamilyChoice:
    marks = np.unique(ordered[np.linspace(0, len(ordered) - 1, 500).round().astype(int)])
    given, view = Latent(standardiser(ordered), marks, masses, step=step), normaliser(ordered)
    return FamilyChoice(masses, given, None if view.is_linear else replace(given, view=view))


def _as_intervals(levels: Floats, counts: Ints, masses: Floats) -> FamilyChoice:
    values = np.repeat(levels, counts)
    linear, view = standardiser(values), normaliser(values)

    def between(inner: Floats) -> Latent:
        return Latent(linear, levels, masses, np.concatenate([[-np.inf], inner, [np.inf]]))

    def midpoints(points: Floats) -> Latent:
        return between((points[1:] + points[:-1]) / 2)

    given = midpoints(linear(levels)) if len(levels) > _UNNUMBERED_LEVELS else None
    if len(levels) > _RANKED_LEVELS and not _is_heaped(counts):
        return FamilyChoice(masses, given, None if view.is_linear else midpoints(view(levels)))
    ranked = between(ndtri(counts.cumsum()[:-1] / counts.sum()))
    return FamilyChoice(
        masses, given, replace(ranked, freedom=max(len(levels) - 3, 0) if given else 0)
    )
