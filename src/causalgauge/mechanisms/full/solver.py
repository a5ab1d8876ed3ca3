"""One target's mechanism: terms chosen on a sample of the rows, and coefficients on all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.graph import Parent
from causalgauge.data.rows import Rows
from causalgauge.data.table import Column
from causalgauge.mechanisms.families.latent import LatentResponse
from causalgauge.mechanisms.families.marginal import fit_marginal
from causalgauge.mechanisms.families.regression import Block, Regression, Sample
from causalgauge.mechanisms.features.columns import DENSE_LEVELS, ColumnFeatures, Indicators
from causalgauge.mechanisms.features.levels import LevelMeans
from causalgauge.mechanisms.features.terms import Factor, Inputs
from causalgauge.mechanisms.fitted_form import FittedForm
from causalgauge.mechanisms.full.candidates import Candidates
from causalgauge.mechanisms.full.lack_of_fit import is_noise_free, total_lack_of_fit
from causalgauge.mechanisms.full.newton import Point, maximise
from causalgauge.mechanisms.full.search import Checked, search
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.numerics.arrays import Ints

# No model is fitted to fewer complete rows.
FEWEST_ROWS = 10
# Terms are chosen on this many rows, which show any effect of a thousandth of a bit.
SEARCH_ROWS = 16_000
# At this size the sampling error is a few thousandths of a bit, as small as the model's own.
MOST_ROWS = 250_000
_STEPS_ON_ALL_ROWS = 4
_FEW_PARENTS = 5
_SURPRISE, _MOST_SURPRISES = 100.0, 100


def complete_rows(target: Column, parents: Sequence[Column], fewest: int = FEWEST_ROWS) -> Ints:
    """Return the rows on which a target and its parents all have values, or refuse too few."""
    missing = np.isnan(target.values)
    for parent in parents:
        missing |= np.isnan(parent.values)
    rows = np.flatnonzero(~missing)
    if len(rows) < (fewest if parents else 1):
        raise InputError(
            f"Only {len(rows)} rows have a value in '{target.name}' and in all of its parents "
            f"({quoted(parent.name for parent in parents)}), and this fit needs {fewest}. "
            "Use more rows, or leave out the parent with the most missing cells."
        )
    return rows


def sample_of(target: Column, parents: Sequence[Column], rows: Ints) -> Sample:
    """Return a target and its parents on these rows."""
    inputs = Inputs.of([parent.values[rows] for parent in parents], len(rows))
    chosen = target.take(rows)
    return Sample(chosen.values, inputs, chosen.censored)


def fit_mechanism(
    target: Column,
    parents: Sequence[Column],
    features: Sequence[ColumnFeatures],
    related: Rows,
    trial_rows: int | None = None,
) -> Mechanism:
    """Return the best mechanism on the complete rows. It reads only the parents that vary there.

    With `trial_rows` its terms are chosen on so many, and a mechanism that would take long to
    integrate stays on those.
    """
    rows = complete_rows(target, parents)
    rows = rows[related.take(rows).sample(MOST_ROWS)]
    values, ordered = target.values[rows], target.kind != "category"
    varying = [k for k, p in enumerate(parents) if np.ptp(p.values[rows]) and np.ptp(values)]
    if not varying:
        return Mechanism(target.kind, (), (), fit_marginal(values, ordered), len(rows))
    parents = [parents[k] for k in varying]
    whole = sample_of(target, parents, rows)
    used = _with_level_means(parents, [features[k] for k in varying], whole.inputs)

    def searched(chosen: Ints) -> list[Checked]:
        sample = whole.take(chosen)
        return search(whole, ordered, sample, Candidates(used, sample.inputs))

    chosen = related.take(rows).sample(trial_rows or SEARCH_ROWS)
    if not np.ptp(values[chosen]):
        chosen = np.union1d(chosen, [values.argmin(), values.argmax()])
    found = searched(chosen)
    fits = [stage.fit for stage, _ in found]
    if trial_rows and _is_intricate([fit.regression for fit in fits], len(used)):
        rows = rows[chosen]
    elif len(chosen) < len(rows):
        if len(surprising := _surprises(found, whole)):
            # One wild row that the search never met could wreck the fit to all rows.
            found = searched(np.union1d(chosen, surprising))
        starts = (stage.regression for stage, _ in found)
        fits = [
            maximise(Point(start, _Blocks(start, whole.cells[0])), _STEPS_ON_ALL_ROWS)[0]
            for start in starts
        ]
    return Mechanism(
        target.kind,
        tuple(Parent(parent.name) for parent in parents),
        used,
        tuple(fits),
        len(rows),
        total_lack_of_fit(found),
        is_noise_free(found[-1][0]),
    )


def _with_level_means(
    parents: Sequence[Column], features: Sequence[ColumnFeatures], inputs: Inputs
) -> tuple[ColumnFeatures, ...]:
    """Return the features, with those of random intercepts for categories of very many levels."""
    sizes = {
        k: len(parents[k].levels)
        for k, p in enumerate(features)
        if isinstance(p.smooth, Indicators) and len(p.smooth.levels) > DENSE_LEVELS
    }
    if not sizes:
        return tuple(features)
    others = [Factor.leading(k, p.smooth, 1) for k, p in enumerate(features) if k not in sizes]
    lines = np.vstack(
        [np.zeros((0, inputs.size)), *(f.expand(inputs.columns[f.parent])[f.which] for f in others)]
    )
    return tuple(
        ColumnFeatures(LevelMeans.of(inputs.columns[k], sizes[k], lines)) if k in sizes else p
        for k, p in enumerate(features)
    )


@dataclass(frozen=True, eq=False)
class _Blocks:
    """The responses and designs of many rows, made afresh on each pass to bound memory."""

    regression: Regression
    sample: Sample

    def __iter__(self) -> Iterator[Block]:
        family = self.regression.family
        for block in self.sample.blocks():
            if len(block := block.take(family.covers(block.target))):
                yield Block(
                    block.seen_by(family), self.regression.designs(block.inputs), block.weights
                )


def _is_intricate(regressions: list[Regression], parents: int) -> bool:
    form = FittedForm.of(regressions)
    return form.non_gaussian or form.network or (parents > _FEW_PARENTS and not form.is_straight)


def _surprises(found: list[Checked], sample: Sample) -> Ints:
    """Return the rows whose latent value is much less likely than any that was searched."""
    stage = found[-1][0]
    if not isinstance(stage.response, LatentResponse):
        return np.arange(0)
    regression, blocks = stage.regression, _Blocks(stage.regression, sample)
    levels = np.concatenate([seen.log_density(regression.parameters(d)) for seen, d, _ in blocks])
    worst = np.argsort(levels)[:_MOST_SURPRISES]
    worst = worst[levels[worst] < stage.response.log_density(stage.parameters).min() - _SURPRISE]
    return np.flatnonzero(regression.family.covers(sample.target))[worst]
