"""The response families that may suit a target: intervals, or values with point masses."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from causalgauge.data.kinds import Support
from causalgauge.mechanisms.families.latent_scale import Latent
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.transform import normaliser, standardiser

# Among intervals a smaller one than this needs no model of its own: the warp widens its interval.
_HURDLE_SHARE = 0.1
# With this few levels ranks have little noise. With more, they are still worth trying where the
# counts are this much lumpier than chance: a value that people round to needs a wide interval.
_RANKED_LEVELS, _LUMPY = 25, 3.0


@dataclass(frozen=True, eq=False)
class FamilyChoice:
    """Point masses that get classes of their own, and first guesses at a scale for the rest.

    `given` keeps the target's own scale and `normalised` makes it near normal. All choices for
    one column measure the same events, so their likelihoods can be compared.
    """

    masses: Floats
    given: Latent
    normalised: Latent | None


def family_choices(target: Floats, censored: Ints | None = None) -> list[FamilyChoice]:
    """Return the families worth trying for an ordered target with at least three values."""
    support, none = Support.of(target), np.zeros(0)
    levels, counts, heavy = support.levels, support.counts, support.masses
    if censored is not None:
        # A bound is common because many values lie beyond it, and is no value of its own.
        heavy = heavy & ~np.isin(levels, target[censored != 0])
    if support.is_discrete:
        found = [_as_intervals(levels, counts, none)]
        heavy = heavy & (counts > _HURDLE_SHARE * len(target))
        if heavy.any() and (~heavy).sum() > 2:
            found.append(_as_intervals(levels[~heavy], counts[~heavy], levels[heavy]))
        return found
    once = np.where(support.masses, 1, counts)
    hurdle = _as_values(np.repeat(levels[~heavy], once[~heavy]), levels[heavy], support.step)
    if not heavy.any() or heavy[1:-1].any():
        return [hurdle]
    # Masses at the ends may be where the values were clipped.
    whole, ends = _as_values(np.repeat(levels, once), none, support.step), tuple(levels[heavy])
    normalised = whole.normalised and replace(whole.normalised, clipped=ends)
    return [FamilyChoice(none, replace(whole.given, clipped=ends), normalised), hurdle]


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

    given = midpoints(linear(levels))
    if len(levels) > _RANKED_LEVELS and not _is_heaped(counts):
        return FamilyChoice(masses, given, None if view.is_linear else midpoints(view(levels)))
    ranked = between(ndtri(counts.cumsum()[:-1] / counts.sum()))
    return FamilyChoice(masses, given, replace(ranked, freedom=max(len(levels) - 3, 0)))
