"""The choice among ways to model a target: a race of starts, then a check with fallbacks."""

from dataclasses import dataclass, replace

import numpy as np

from causalgauge.mechanisms.families.choice import FamilyChoice, family_choices
from causalgauge.mechanisms.families.classes import Classes, classes_of
from causalgauge.mechanisms.families.latent_scale import Latent
from causalgauge.mechanisms.families.sample import Sample
from causalgauge.mechanisms.full.candidates import Candidates
from causalgauge.mechanisms.full.experts import branched
from causalgauge.mechanisms.full.lack_of_fit import LackOfFit, is_noise_free, lack_of_fit, loo_elpd
from causalgauge.mechanisms.full.network import with_network
from causalgauge.mechanisms.full.stepwise import SETTLED, Stepwise, initial_fit

_MOST_ROUNDS = 4
# A start is left out if it trails the best by this share of what that gained in its first round,
# and by these nats a row besides.
_CATCHING_UP, _SLACK = 0.5, 0.05
# A model whose every fit would take this many multiplications keeps the terms that it has.
_MOST_TO_RESUME = 1e9
_ROWS_FOR_FALLBACK = 150
# With fewer rows, a network cannot be told from a smooth surface of two parents.
_ROWS_FOR_SUBTLETY = 800
# A mean with this many separate interactions is likelier to be one bend of several parents.
_MANY_INTERACTIONS = 3
# An ordered target with up to this many values is tried as classes if its ordered model fails.
_MOST_CLASSES = 20

Checked = tuple[Stepwise, LackOfFit]


@dataclass(frozen=True, eq=False)
class _Runner:
    """A stage, the model of the point masses that it leaves out, and its latest gain."""

    stage: Stepwise
    hurdle: tuple[Checked, ...] = ()
    gain: float = np.inf

    @property
    def standing(self) -> float:
        """The log-likelihood to expect on new rows, less a margin for having chosen the terms."""
        return sum(stage.elpd - stage.freedom / 2 for stage in self.stages)

    @property
    def stages(self) -> list[Stepwise]:
        return [*(stage for stage, _ in self.hurdle), self.stage]

    @property
    def is_settled(self) -> bool:
        return self.gain < self.stage.negligible or self.stage.is_exhausted

    def moved_to(self, stage: Stepwise) -> "_Runner":
        return replace(self, stage=stage, gain=stage.elpd - self.stage.elpd)

    def advanced(self) -> "_Runner":
        stage = self.stage.steadied().with_terms(self.stage.leading, until=_is_crowded)
        if _is_tangled(stage) and not (_is_tangled(self.stage) or is_noise_free(stage)):
            stage = _best(stage, with_network(stage))
        if is_noise_free(stage):
            return replace(self, stage=stage, gain=0.0)
        return self.moved_to(stage.advanced())

    def settled(self) -> "_Runner":
        runner = self
        for _ in range(_MOST_ROUNDS):
            if runner.is_settled:
                break
            runner = runner.advanced()
        return runner


def search(
    whole: Sample, ordered: bool, sample: Sample, candidates: Candidates, brief: bool = False
) -> list[Checked]:
    """Return the parts of the best model for a sample of the `whole`, and what each misses.

    A `brief` search gives the likeliest start one round, and no fallback.
    """
    target, censored = whole.target, whole.censored
    levels, counts = np.unique(target, return_counts=True)
    if not ordered or len(levels) == 2:
        family, counts = classes_of(levels, counts)
        return [_classes(family, len(counts), sample, candidates, brief)]
    starts = [
        start
        for choice in family_choices(target, censored)
        for start in _starts(choice, sample, candidates, brief)
    ]
    if brief:
        first = max(starts, key=lambda runner: runner.standing)
        return [*first.hurdle, _briefly(first.stage)]
    winner = _race(starts)
    rivals = [start.stage for start in starts if start.hurdle is winner.hurdle]
    stage, lack = _checked(winner.stage, rivals)
    parts = [*winner.hurdle, (stage, lack)]
    failed = lack.missed or stage.regression.has_experts
    if failed and censored is None and len(levels) <= _MOST_CLASSES:
        classes = _classes(Classes(levels), len(levels), sample, candidates)
        if loo_elpd(classes[0]) > sum(loo_elpd(part) for part, _ in parts):
            return [classes]
    return parts


def resumed(parts: list[Checked], sample: Sample) -> list[Checked]:
    """Return the parts of a model after their search has gone on with more rows."""
    found = []
    for old, lack in parts:
        if old.is_exhausted or old.effort * len(sample) / len(old.sample) > _MOST_TO_RESUME:
            found.append((old, lack))
        else:
            stage = old.moved_to(sample)
            stage = stage if stage.regression.has_experts else stage.with_warp(needed=SETTLED)
            found.append(_checked(_Runner(stage).settled().stage, []))
    return found


def _briefly(start: Stepwise) -> Checked:
    stage = _Runner(start).advanced().stage
    return stage, lack_of_fit(stage)


def _classes(
    family: Classes, count: int, sample: Sample, candidates: Candidates, brief: bool = False
) -> Checked:
    start = initial_fit(family, 1 if count == 2 else count, sample, candidates)
    return _briefly(start) if brief else _checked(_Runner(start).settled().stage, [])


def _starts(
    choice: FamilyChoice, sample: Sample, candidates: Candidates, brief: bool
) -> list[_Runner]:
    """Return additive fits on the target's own scale and, if that helps, on a learned one."""
    hurdle: tuple[Checked, ...] = ()
    if count := len(choice.masses):
        hurdle = (_classes(Classes(choice.masses), count + 1, sample, candidates, brief),)
        sample = sample.take(~np.isin(sample.target, choice.masses))
    starts = [_on_given_scale(choice.given, sample, candidates)]
    if choice.normalised is not None:
        starts.append(initial_fit(choice.normalised, 0, sample, candidates).with_warp())
    elif (warped := starts[0].with_warp(needed=SETTLED)) is not starts[0]:
        starts.append(warped)
    return [_Runner(start, hurdle) for start in starts]


def _on_given_scale(family: Latent, sample: Sample, candidates: Candidates) -> Stepwise:
    """Return the additive fit, with rounding modelled in full if it is most of the noise."""
    stage = initial_fit(family, 0, sample, candidates)
    step = family.step * family.view.derivative(family.levels)[0]
    if np.exp(stage.parameters["scale"].mean()) < step:
        return initial_fit(replace(family, stepped=True), 0, sample, candidates)
    return stage


def _race(starts: list[_Runner]) -> _Runner:
    """Give one round to every start that may win, and return the best after all of its rounds.

    A warp can mimic an interaction, a changing spread or skewed noise, and the reverse, so the
    best start need not end best.
    """
    best, *others = sorted(starts, key=lambda runner: -runner.standing)
    leader = best.advanced()
    reach = _CATCHING_UP * (leader.standing - best.standing) + _SLACK * len(best.stage.sample)
    close = [other.advanced() for other in others if best.standing - other.standing < reach]
    return max([leader, *close], key=lambda runner: runner.standing).settled()


def _checked(stage: Stepwise, starts: list[Stepwise]) -> Checked:
    """Return the stage or, if it fails on held-out rows, a more flexible one that does better."""
    lack = lack_of_fit(stage)
    if len(stage.sample) < _ROWS_FOR_FALLBACK or stage.is_exhausted or is_noise_free(stage):
        return stage, lack
    enough = 2 * stage.negligible / len(stage.sample)
    if lack.mean > enough:
        stage, lack = _challenged(stage, lack, with_network(stage))
    if lack.shape > enough and starts:
        stage, lack = _challenged(stage, lack, branched(starts))
    return stage, lack


def _challenged(stage: Stepwise, lack: LackOfFit, flexible: Stepwise) -> Checked:
    """Return the stage, or the flexible one if that can be grown to beat it."""
    if flexible is stage:
        return stage, lack
    flexible.spent = max(flexible.spent, stage.spent)
    runner = _Runner(flexible).advanced()
    if runner.standing + runner.gain / 2 > _Runner(stage).standing:
        runner = runner.settled()
    if _best(stage, runner.stage) is stage:
        return stage, lack
    return runner.stage, lack_of_fit(runner.stage)


def _best(simple: Stepwise, flexible: Stepwise) -> Stepwise:
    """Return the flexible stage only if it is clearly better on held-out rows."""
    if flexible is simple or loo_elpd(flexible) < loo_elpd(simple) + SETTLED:
        return simple
    return flexible


def _is_tangled(stage: Stepwise) -> bool:
    """Return whether a network might say more simply what the products say."""
    priors = stage.predictors[stage.leading].priors
    ordered = {k for k, parent in enumerate(stage.candidates.parents) if parent.ordered}
    joint = [term for term in priors if len(term.parents & ordered) > 1]
    curved = len(stage.sample) >= _ROWS_FOR_SUBTLETY and any(len(priors[t]) > 1 for t in joint)
    return curved or _is_crowded(stage)


def _is_crowded(stage: Stepwise) -> bool:
    terms = stage.predictors[stage.leading].priors
    return len({term.parents for term in terms if len(term.parents) > 1}) >= _MANY_INTERACTIONS
