"""One target's mechanism: terms chosen on a sample of the rows, and coefficients on all of them."""

from collections.abc import Sequence

import numpy as np

from causalgauge.data.graph import Parent
from causalgauge.data.table import Column
from causalgauge.mechanisms.families.latent import LatentResponse
from causalgauge.mechanisms.families.marginal import fit_marginal
from causalgauge.mechanisms.families.regression import Regression
from causalgauge.mechanisms.families.sample import Sample
from causalgauge.mechanisms.features.columns import DENSE_LEVELS, ColumnFeatures, Indicators
from causalgauge.mechanisms.features.levels import LevelMeans
from causalgauge.mechanisms.features.terms import Factor, Inputs
from causalgauge.mechanisms.fitted_form import FittedForm
from causalgauge.mechanisms.full.candidates import Candidates
from causalgauge.mechanisms.full.lack_of_fit import is_noise_free, total_lack_of_fit
from causalgauge.mechanisms.full.newton import Blocks, refitted
from causalgauge.mechanisms.full.observations import FEWEST_ROWS as FEWEST_ROWS
from causalgauge.mechanisms.full.observations import Observations
from causalgauge.mechanisms.full.observations import complete_rows as complete_rows
from causalgauge.mechanisms.full.search import Checked, resumed, search
from causalgauge.mechanisms.full.stepwise import Stepwise
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.numerics.arrays import Ints

# The search starts on the first number of rows. It ends on the second, which show any effect of a
# thousandth of a bit.
_FIRST_ROWS = 2_000
SEARCH_ROWS = 16_000
# At this size the sampling error is a few thousandths of a bit, as small as the model's own.
MOST_ROWS = 250_000
# The more intricate a mechanism, the sooner its own error outweighs that of the sample. It is
# fitted to this many rows over the square of its cost, and to no fewer than the second number.
_INTRICATE_ROWS, _FEWEST_SAMPLED = 15_000_000, 8_000
_STEPS_ON_ALL_ROWS = 4
_FEW_PARENTS = 5
_SURPRISE, _MOST_SURPRISES = 100.0, 100


def fit_observed(
    observed: Observations, trial_rows: int | None = None, brief: bool = False
) -> Mechanism:
    """Return the best mechanism on the usable rows. It reads only the parents that vary there.

    With `trial_rows` the terms are chosen on so many, and a mechanism that would take long to
    integrate stays on those. A `brief` fit, for a side question, has a short search on a sample.
    """
    usable = observed.usable()
    briefest = _FIRST_ROWS // (2 if len(observed.parents) > _FEW_PARENTS else 1)
    seen = usable.at_most(briefest if brief else MOST_ROWS)
    kind, values = seen.target.kind, seen.target.values
    varying = [k for k, parent in enumerate(seen.parents) if np.ptp(parent.values)]
    read = [*(seen.parents[k] for k in varying), *seen.units]
    whole = seen.sample(read)
    if not read or not np.ptp(values):
        fits = fit_marginal(values, kind != "category", whole.shares)
        return Mechanism(kind, (), (), fits, len(seen))
    features = [ColumnFeatures.of(observed.parents[k]) for k in varying]
    used = _with_level_means(read, features, whole.inputs)
    found = _searched(whole, seen, used, trial_rows, brief)
    stages = [stage for stage, _ in found]
    fits, count = tuple(stage.fit for stage in stages), len(seen)
    if min(len(stage.sample) / _covered(stage, whole) for stage in stages) < 1:
        count = min(count, max(_INTRICATE_ROWS // sum(map(_cost, stages)) ** 2, _FEWEST_SAMPLED))
        if trial_rows and _is_intricate([stage.regression for stage in stages], len(used)):
            count = trial_rows
        if count < len(seen):
            seen = usable.at_most(count)
            whole = seen.sample(seen.named([column.name for column in read]))
        fits = tuple(refitted(stage.regression, whole, _STEPS_ON_ALL_ROWS) for stage in stages)
    parents = tuple(Parent(column.name) for column in read)
    lack, noise_free = total_lack_of_fit(found), is_noise_free(stages[-1])
    mechanism = Mechanism(kind, parents, used, fits, count, lack, noise_free, len(seen.units))
    if brief:
        return mechanism
    few = whole.take(seen.rows.sample(_FIRST_ROWS))
    return mechanism.with_ends(few.target, [few.inputs.columns[k] for k in range(len(read))])


def _searched(
    whole: Sample, seen: Observations, used: Sequence[ColumnFeatures], most: int | None, brief: bool
) -> list[Checked]:
    """Return the best model that a search finds on a growing sample of the rows."""
    rows, ordered, units = seen.rows, seen.target.kind != "category", len(seen.units)

    def begun(chosen: Ints) -> list[Checked]:
        sample = whole if len(chosen) == len(whole) else whole.take(chosen)
        return search(whole, ordered, sample, Candidates(used, sample.inputs), brief)

    last = rows.sample(most or SEARCH_ROWS)
    first = last[rows.take(last).sample(_FIRST_ROWS)] if len(last) > 2 * _FIRST_ROWS else last
    if not np.ptp(whole.target[first]):
        ends = [whole.target.argmin(), whole.target.argmax()]
        first, last = np.union1d(first, ends), np.union1d(last, ends)
    found = begun(first)
    if len(first) < len(whole) and len(surprising := _surprises(found, whole)):
        # One wild row that the search never met could wreck the fit to all rows.
        first, last = np.union1d(first, surprising), np.union1d(last, surprising)
        stage, lack = found[-1]
        if "shift" in stage.predictors:
            found[-1] = stage.moved_to(whole.take(first)).with_noise(), lack
        else:
            found = begun(first)
    # A mechanism that reads only units has no terms left to find.
    is_done = len(first) == len(last) or len(used) == units
    return found if is_done else resumed(found, whole.take(last))


def _with_level_means(
    columns: Sequence[Column], features: Sequence[ColumnFeatures], inputs: Inputs
) -> tuple[ColumnFeatures, ...]:
    """Return the features, with random intercepts for many levels and for the units after them."""
    dense = {
        k: parent
        for k, parent in enumerate(features)
        if not (isinstance(parent.smooth, Indicators) and len(parent.smooth.levels) > DENSE_LEVELS)
    }
    if len(dense) == len(columns):
        return tuple(features)
    lines = [inputs.features(Factor.leading(k, p.smooth, 1)) for k, p in dense.items()]
    return tuple(
        dense.get(k) or ColumnFeatures(LevelMeans.of(column.values, len(column.levels) + 1, lines))
        for k, column in enumerate(columns)
    )


def _covered(stage: Stepwise, sample: Sample) -> int:
    return int(stage.regression.family.covers(sample.target).sum())


def _cost(stage: Stepwise) -> int:
    """Return the cost of one row's density, in that of a normal one. An interval has two ends."""
    exact = not isinstance(stage.response, LatentResponse) or stage.response.exact
    return stage.regression.outputs * (1 if exact else 4) + len(stage.fit.covariance) // 10


def _is_intricate(regressions: list[Regression], parents: int) -> bool:
    form = FittedForm.of(regressions)
    return form.non_gaussian or form.network or (parents > _FEW_PARENTS and not form.is_straight)


def _surprises(found: list[Checked], sample: Sample) -> Ints:
    """Return the rows whose latent value is much less likely than any that was searched."""
    stage = found[-1][0]
    if not isinstance(stage.response, LatentResponse):
        return np.arange(0)
    regression, blocks = stage.regression, Blocks(stage.regression, sample)
    levels = np.concatenate([seen.log_density(regression.parameters(d)) for seen, d, _ in blocks])
    worst = np.argsort(levels)[:_MOST_SURPRISES]
    worst = worst[levels[worst] < stage.response.log_density(stage.parameters).min() - _SURPRISE]
    return np.flatnonzero(regression.family.covers(sample.target))[worst]
