"""Causal strength beside the measures that Janzing et al. (2013) compare it with."""

from collections.abc import Iterable, Sequence
from typing import Any

from causalgauge.data.errors import InputError
from causalgauge.data.graph import Pair
from causalgauge.data.privacy import Private
from causalgauge.data.rows import as_generator
from causalgauge.models.requests import cut_parents
from causalgauge.numerics.arrays import Seed
from causalgauge.parallel.workers import one_thread
from causalgauge.queries.classical.counts import CountsFit
from causalgauge.queries.classical.least_squares import GaussianFit
from causalgauge.queries.classical.neighbours import NeighboursFit
from causalgauge.queries.cuts import Cuts
from causalgauge.queries.cuttable import cuts_of
from causalgauge.queries.estimated.fitted import FittedCuts
from causalgauge.queries.exact.discrete import NetworkCuts
from causalgauge.queries.exact.gaussian import GaussianCuts
from causalgauge.queries.exact.virtual import VirtualCuts
from causalgauge.queries.rivals.comparison import Comparison, Measure
from causalgauge.queries.rivals.discrete import discrete_rivals
from causalgauge.queries.rivals.findings import Findings
from causalgauge.queries.rivals.gaussian import gaussian_rivals
from causalgauge.queries.rivals.sampled import structural_rivals, table_rivals
from causalgauge.queries.strength import strength
from causalgauge.results.arrow import Strength

# Name, title, unit, and whether the measure adds over targets.
_RIVALS = (
    ("average_causal_effect", "Average causal effect", "units of the effect", False),
    ("anova_fraction", "ANOVA fraction", "share of variance", False),
    ("mutual_information", "Mutual information", "bits", False),
    ("conditional_mutual_information", "Conditional mutual information", "bits", False),
    ("information_flow", "Information flow (Ay-Polani)", "bits", False),
    ("information_flow_do", "Information flow, other parents fixed", "bits", False),
    ("source_exclusion", "Source exclusion (Ay-Krakauer)", "bits", True),
    ("observed_influence", "Observed influence", "bits", True),
    ("remainder", "Strength beyond observed influence", "bits", True),
    ("repertoire", "Repertoire of the effect", "bits", True),
    ("remaining_variability", "Remaining variability", "bits", True),
)
_ONE_TARGET = "It is defined for arrows into one effect."
_NEEDS_EXACT = "It needs a DiscreteNetwork or a LinearGaussian, written or fitted."
# The full note quotes both values, and few rows may hold one of them.
_LOWER_TO_HIGHER = "The average causal effect sets the cause's higher value against its lower."
_NO_INTERVALS = "The other measures are those of the fitted model, without allowance for chance."


def compare_measures(model: Any, arrows: Iterable[Pair], *, rng: Seed = 0) -> Comparison:
    """Return the causal strength of these arrows, cut together, beside its rivals.

    A measure that does not apply to the model or to the arrows has no value and says why.
    """
    cuttable = cuts_of(model)
    cuts = cut_parents(cuttable.model.parents, arrows)
    if not cuts:
        raise InputError("There are no arrows to compare. Name one, as in [('x', 'y')].")
    pairs = tuple((cause, target) for target, cut in cuts.items() for cause in cut)
    measured = strength(cuttable, pairs, rng=rng)
    found = []
    for target, cut in cuts.items():
        own = [(cause, target) for cause in cut]
        part = measured if len(cuts) == 1 else strength(cuttable, own, rng=rng)
        with one_thread():
            found.append(_rivals(cuttable, target, cut, part, rng))
    measures = [_measure("causal_strength", "Causal strength", "bits", measured)]
    for name, title, unit, adds in _RIVALS:
        values = [findings.values.get(name, _NEEDS_EXACT) for findings in found]
        measures.append(_measure(name, title, unit, _combined(values, adds)))
    notes = [*cuttable.model.notes, *measured.notes, *(found[0].notes if len(found) == 1 else ())]
    notes += [_NO_INTERVALS] * (type(cuttable) in (CountsFit, GaussianFit))
    return Comparison(pairs, tuple(measures), tuple(dict.fromkeys(notes)), measured.source)


def _rivals(
    model: Cuts, target: str, cut: tuple[str, ...], measured: Strength, rng: Seed
) -> Findings:
    generator, causes = as_generator(rng), model.model.parents[target]
    match model:
        case NetworkCuts():
            return discrete_rivals(model.network, model.family(target, generator), target, cut)
        case CountsFit():
            found = discrete_rivals(model.network, model.family(target, cut), target, cut)
            found.notes[:] = [Private(note, _LOWER_TO_HIGHER) for note in found.notes]
            return found
        case GaussianCuts():
            return gaussian_rivals(model.network, model.network.moments(causes)[1], target, cut)
        case NeighboursFit() | FittedCuts():
            return table_rivals(model.table, causes, target, cut, measured)
        case GaussianFit():
            return gaussian_rivals(model.network, model.regression(target).covariance, target, cut)
        case VirtualCuts():
            return structural_rivals(model.model, target, cut, measured, generator)
    return Findings()


def _combined(values: Sequence[float | Strength | str], adds: bool) -> float | Strength | str:
    """Return one measure's value for all targets together."""
    if len(values) == 1:
        return values[0]
    if not adds:
        return _ONE_TARGET
    total = 0.0
    for value in values:
        if isinstance(value, str):
            return value
        total += value.bits if isinstance(value, Strength) else value
    return total


def _measure(name: str, title: str, unit: str, value: float | Strength | str) -> Measure:
    if isinstance(value, str):
        return Measure(name, title, None, unit, reason=value)
    if not isinstance(value, Strength):
        return Measure(name, title, float(value), unit)
    if value.low == value.high:
        return Measure(name, title, value.bits, unit)
    return Measure(name, title, value.bits, unit, value.low, value.high)
