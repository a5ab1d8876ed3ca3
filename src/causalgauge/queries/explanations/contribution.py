"""How much of the outcome's change each node's own noise accounts for.

The parts are Shapley values of the noises (Budhathoki et al., AISTATS 2021 and ICML 2022), taken in
the outcome's own units: a usual row's noises give way one by one to those of a row in question.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.queries.explanations.case import Case
from causalgauge.queries.explanations.evidence import Evidence
from causalgauge.queries.explanations.extension import inputs_of
from causalgauge.queries.explanations.noise import OwnNoise
from causalgauge.queries.explanations.shapley import random_orders, swapped

# The range of the number of runs, unless runs times steps times nodes would pass the limit.
_RUNS, _WORK, _FEWEST_RUNS = (512, 4096), 60_000, 24
# Redrawn mechanisms are tried on the start of some of the runs.
_REDRAWS, _REDRAWN_RUNS, _REDRAWN_STEPS = 5, 32, 40
# Whether trouble was passed on stays open until the belief is this near to certainty.
_OPEN = 0.15


@dataclass(frozen=True, eq=False)
class Parts:
    """Each node's part in the change of the outcome's mean and of its standard deviation.

    The first add up to `observed` less `expected`, and have a (2, nodes) 95% `interval` and
    `p_values` against 0. `swing` is the root mean square of what a node's swap does to one row.
    """

    mean: Floats
    interval: Floats
    p_values: Floats
    spread: Floats
    swing: Floats
    expected: float
    observed: float


@dataclass(frozen=True, eq=False)
class _Runs:
    """The (steps, runs) rows that give way to others, which steps are held, and which count."""

    usual: Ints
    asked: Ints
    held: Bools
    weights: Floats
    turns: Ints

    def start(self, steps: int, runs: int) -> "_Runs":
        """Return the first steps of the first runs."""
        part, turns = np.s_[:steps, :runs], self.turns[:, :runs]
        return _Runs(self.usual[part], self.asked[part], self.held[part], self.weights[part], turns)

    def mean(self, values: Floats) -> Floats:
        """Return, for each run, a term whose mean is that over the steps that count."""
        return (values * self.weights).sum(axis=-2) / (self.weights.sum(axis=0).mean() or 1.0)


@dataclass(frozen=True, eq=False)
class Attribution:
    """A case with its `values` filled in, and the `measure` of its outcome."""

    case: Case
    values: Mapping[str, Floats]
    uniforms: Mapping[str, Floats]
    outcome: str
    measure: Callable[[Floats], Floats]

    def parts(
        self, evidence: Mapping[str, Evidence], means: tuple[float, float], rng: np.random.Generator
    ) -> Parts:
        """Return the parts of nodes in causal order. `means` are the usual and the asked rows'."""
        case, runs = self.case, self._runs(len(evidence), rng)
        noises = {name: found.noise for name, found in evidence.items()}
        before, after = self._swapped(noises, runs, runs.usual, runs.asked)
        gains = runs.mean(after - before)
        mean, sampling, chance = np.transpose(
            [self._adjusted(g, e, runs) for g, e in zip(gains, evidence.values(), strict=True)]
        )
        expected, observed = means
        if case.has_forecast:
            expected = observed - float(mean.sum())
        else:
            # What the runs miss of the whole goes to the parts that they measure least well.
            doubt = chance + sampling + 1e-300
            mean += (observed - expected - mean.sum()) * (doubt / doubt.sum())
        start = runs.start(case.reach + _REDRAWN_STEPS, _REDRAWN_RUNS)
        refit, leeway = self._doubts(noises, start, rng)
        variance = sampling + chance + refit
        freedom = (_REDRAWS - 1) / np.maximum(refit / (variance + 1e-300), 0.01) ** 2
        ends = [(before, runs.turns.argmin(axis=0)), (after, runs.turns.argmax(axis=0))]
        first, last = (side[node, :, np.arange(len(node))].T for side, node in ends)
        centres = [runs.mean(end).mean() for end in (first, last)]
        deviations = sum(
            np.sqrt(runs.mean((end - centre) ** 2).mean())
            for end, centre in zip((first, last), centres, strict=True)
        )
        # About the midpoint of the means, the mean square changes as the variance does.
        squares = runs.mean((after - before) * (after + before - sum(centres))).mean(axis=1)
        # The variance rests on the usual rows, which hold only so many stretches like this one.
        stretches = max(len(self._pool) / len(runs.usual), 2)
        nearest = np.abs(np.clip(0, *(mean + leeway)))
        return Parts(
            mean,
            mean + leeway + [[-1], [1]] * (stdtrit(freedom, 0.975) * np.sqrt(variance)),
            2 * stdtr(freedom.clip(max=stretches), -nearest / np.sqrt(variance + 1e-300)),
            squares / (deviations + 1e-300),
            np.sqrt(runs.mean((after - before) ** 2).mean(axis=1)),
            expected,
            observed,
        )

    def _runs(self, nodes: int, rng: np.random.Generator) -> _Runs:
        case, (rows, held) = self.case, self.case.episodes
        recorded = ~np.isnan(case.columns[self.outcome].values)
        weights = 1.0 * (case.asked & recorded)[rows] * ~held
        counted = np.flatnonzero(weights.any(axis=0))
        most = np.clip(2 * len(counted), *_RUNS)
        count = int(np.clip(_WORK // (nodes * len(rows)), _FEWEST_RUNS, most))
        count -= count % len(counted) * (count > len(counted))
        episodes = np.resize(rng.permutation(counted), count)
        starts = np.resize(rng.permutation(len(self._pool)), count)
        usual = self._pool.take(starts + np.arange(len(rows))[:, None], mode="wrap")
        turns = random_orders(nodes, count, rng)
        return _Runs(usual, rows[:, episodes], held[:, episodes], weights[:, episodes], turns)

    @property
    def _pool(self) -> Ints:
        """The rows whose noise is the usual one."""
        case = self.case
        whole = case.back(case.reach)[case.usual] == case.usual - case.reach
        return case.usual[whole] if whole.any() else case.usual

    def _swapped(
        self, noises: Mapping[str, OwnNoise], runs: _Runs, usual: Ints, asked: Ints
    ) -> tuple[Floats, Floats]:
        """Return the measure around each turn. `usual` and `asked` are positions in the noises."""
        pair = (usual + 1j * asked, asked + 1j * asked)
        held = {name: self.values[name][runs.asked] for name in self.case.context}
        if runs.held.any():
            held |= {n: np.where(runs.held, self.values[n][runs.asked], np.nan) for n in noises}
        before, after = swapped(noises, dict.fromkeys(noises, pair), held, runs.turns, self.outcome)
        return self.measure(before), self.measure(after)

    def _adjusted(self, gains: Floats, found: Evidence, runs: _Runs) -> tuple[float, float, float]:
        """Return a node's mean gain, and its variances from the rows and from the choice of runs.

        The node's own noise is a control variate. Its mean is known on all rows, and is taken on
        those without filled cells, as filling knows nothing of a change.
        """
        case, size = self.case, found.noise.size
        mean, left, shares = gains.mean(), gains - gains.mean(), []
        sides = (runs.usual, self._pool), (runs.asked, np.flatnonzero(case.asked))
        for rows, among in sides:
            control, whole = runs.mean(size[rows]), among[found.complete[among]]
            centred = control - control.mean()
            slope = centred @ left / (centred @ centred) if np.ptp(control) > 1e-9 else 0.0
            if case.timeline is None and len(whole) >= len(among) / 4 and case.is_shift:
                mean += slope * (size[whole].mean() - control.mean())
            elif case.timeline is None or rows is runs.usual:
                mean += slope * (size[among].mean() - control.mean())
            left = left - slope * centred
            shares.append(slope**2 * centred.var() * len(among) / max(len(whole), len(among) / 4))
        episodes = case.episodes[0].shape[1]
        stretches = len(self._pool) * episodes / case.asked.sum()
        sampling = shares[0] / stretches
        if case.is_shift:
            sampling += (max(shares) + left.var()) / episodes
        if case.timeline is None:
            centred = size[case.usual] - size[case.usual].mean()
            sampling *= max(case.related.variance_of_sum(centred) / (centred @ centred or 1.0), 1)
        return mean, sampling, left.var() / len(gains)

    def _doubts(
        self, noises: Mapping[str, OwnNoise], runs: _Runs, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Return each part's variance over the mechanisms' posteriors, and its (2, nodes) fall and
        rise if what may or may not have been passed on is taken one way or the other."""
        rows, places = np.unique([runs.usual, runs.asked], return_inverse=True)
        usual, asked = places.reshape(2, *runs.usual.shape)
        suspect = self.case.suspect[rows]
        inputs = {n: inputs_of(self.case, self.values, noises[n].parents)[:, rows] for n in noises}

        def read(name: str, threshold: float, redraw: bool) -> OwnNoise:
            extension, y = noises[name].extension, noises[name].observed[rows]
            if redraw:
                extension = replace(
                    extension, mechanism=extension.mechanism.perturbed(rng)
                ).sloped()
            uniforms = self.uniforms[name][rows]
            return OwnNoise.of(extension, y, inputs[name], suspect, uniforms, threshold)

        roots = {name: read(name, 0.5, False) for name in noises if not noises[name].parents}

        def gains(threshold: float, redraw: bool) -> Floats:
            again = {name: roots.get(name) or read(name, threshold, redraw) for name in noises}
            before, after = self._swapped(again, runs, usual, asked)
            return runs.mean(after - before).mean(axis=1)

        variance = np.var([gains(0.5, True) for _ in range(_REDRAWS)], axis=0, ddof=1)
        beliefs = np.array([noise.belief[rows] for noise in noises.values()])
        if not ((beliefs > _OPEN) & (beliefs < 1 - _OPEN)).any():
            return variance, np.zeros((2, len(noises)))
        ways = np.array([gains(threshold, False) for threshold in (0.5, _OPEN, 1 - _OPEN)])
        return variance, np.array([ways.min(axis=0), ways.max(axis=0)]) - ways[0]
