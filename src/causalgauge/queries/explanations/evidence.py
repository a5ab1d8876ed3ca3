"""Whether a node's own mechanism was as usual in the rows in question."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from causalgauge.data.graph import Parent
from causalgauge.mechanisms.features.columns import DENSE_LEVELS
from causalgauge.numerics.arrays import Bools, Floats, Ints, fixed_generator
from causalgauge.queries.explanations.case import Case
from causalgauge.queries.explanations.extension import Extension, tail
from causalgauge.queries.explanations.noise import FARTHEST, OwnNoise

# Fitted tails are too thin for real noise, and more so on few usual rows or for the worst of many.
_LEAST_FREEDOM, _MOST_FREEDOM, _ROWS_A_FREEDOM = 8, 30, 30
# Rows whose parents lie further out than this, in deviations, say nothing of a small shift.
_MOST_STRAIN = 0.5
# The error of a filled parent, in its deviations.
_FILLING_ERROR = 0.25
# The error of the fit to a column that has no noise, such as a total, in its deviations.
_FORMULA_ERROR = 0.01
# A series' noise is gauged on so many steps, by the share that one deviation should hold.
_RECENT_STEPS, _WITHIN_ONE = 24, 0.68
# The share of the noise's variance that a fit is taken to have absorbed, at most.
_MOST_OPTIMISM = 0.5
# Each usual row is matched about this often.
_MATCHES = 4
# A change is named by the plainest test that shows it at this level.
_PLAIN = 1e-4
# The test of a part counts as one of so many, and at this level it names the change.
_PART_TESTS, _TELLING = 3, 0.01
_BIN_EDGES = np.array([-2.3, -1.3, -0.4, 0.4, 1.3, 2.3])


@dataclass(frozen=True, eq=False)
class Evidence:
    """A node's noise, the p-value of no change in it, and the kind of change that shows most.

    `complete` marks the rows in which it and its parents were all recorded. In a series, its
    worst row came `lag` steps before a row in question.
    """

    noise: OwnNoise
    p_value: float
    change: str
    complete: Bools
    lag: int = 0

    def with_part(self, case: Case, p_value: float) -> "Evidence":
        """Return it with the test of the node's part in the outcome's change.

        It sees a burst in a series, of which the last value explains all but the first step.
        """
        size, change = self.noise.size, self.change
        if _PART_TESTS * p_value < _TELLING and change != "mix":
            change = "higher" if size[case.asked].mean() > size[case.usual].mean() else "lower"
        return replace(self, p_value=min(self.p_value, _PART_TESTS * p_value), change=change)


def evidence_of(case: Case, name: str, noise: OwnNoise, inputs: Floats) -> Evidence:
    """Test a node's noise for one far row, and for another mean, spread, shape or mix."""
    extension = noise.extension
    gaps = np.isnan([case.recorded(parent) for parent in (Parent(name), *extension.parents)])
    used = [extension.uses(k) or p.name == name for k, p in enumerate(extension.parents)]
    known, complete = ~gaps[0], gaps[[True, *used]].sum(axis=0) == 0
    if not len(rows := np.flatnonzero(case.suspect & known)):
        return Evidence(noise, 1.0, "", complete)
    pull = np.abs(extension.slopes).mean(axis=0) + np.abs(extension.carried)
    blur = _FILLING_ERROR * (pull * extension.scales) @ gaps[1:]
    exact = extension.mechanism.is_noise_free
    blur += exact * _FORMULA_ERROR * extension.scale
    blur = np.hypot(blur, noise.width * _turbulence(case, noise, complete))
    freedom = np.clip(len(case.usual) / _ROWS_A_FREEDOM, _LEAST_FREEDOM, _MOST_FREEDOM)
    each = noise.p_values(_LEAST_FREEDOM if case.is_shift else freedom, blur)[rows]
    if extension.has_levels:
        each = np.minimum(each, _rarity(case, name, noise, inputs, rows))
    elif case.is_shift:
        each = np.maximum(each, _precedents(noise, case.usual[complete[case.usual]], rows))
    worst = rows[each.argmin()]
    tests = [(each.min() * len(rows), "higher" if noise.surprise[worst] > 0 else "lower")]
    readable = complete & (np.linalg.norm(noise.strain, axis=0) < _MOST_STRAIN)
    if not exact and min((readable & case.asked).sum(), readable[case.usual].sum()) > 1:
        found = _two_sample_tests(case, name, noise, inputs, readable)
        if min(found)[0] < _TELLING:
            # The allowance is rough, so it may only weaken the evidence.
            fair = replace(noise, score=noise.score * _without_optimism(case, noise, inputs))
            found = max(found, _two_sample_tests(case, name, fair, inputs, readable), key=min)
        tests = found + tests
    p_value = min(min(tests)[0] * len(tests), 1.0)
    change = next(word for p, word in tests if p <= max(min(tests)[0], _PLAIN))
    change = "mix" if extension.has_levels else change if case.is_shift else tests[-1][1]
    lag = 0 if case.is_shift else int(case.asked[worst:].argmax())
    return Evidence(noise, float(p_value), change, complete, lag)


def _turbulence(case: Case, noise: OwnNoise, complete: Bools) -> float:
    """Return the deviation that a series' last usual steps had beyond the fitted one, in those.

    Real noise grows with a series' level, and comes in calm and rough spells.
    """
    usual = case.usual[complete[case.usual]]
    if case.timeline is None or noise.extension.has_levels or not len(usual):
        return 0.0
    ticks = case.timeline.ticks
    nearest = usual[np.argsort(np.abs(ticks[usual] - ticks[case.asked].min()))[:_RECENT_STEPS]]
    return float(np.sqrt(max(np.quantile(noise.surprise[nearest] ** 2, _WITHIN_ONE) - 1, 0)))


def _precedents(noise: OwnNoise, usual: Ints, rows: Ints) -> Floats:
    """Return the share of the usual rows whose residual is as large as each of these rows'."""
    seen = np.sort(np.abs(noise.surprise[usual]))
    return (len(seen) - seen.searchsorted(np.abs(noise.surprise[rows]))) / max(len(seen), 1)


def _without_optimism(case: Case, noise: OwnNoise, inputs: Floats) -> Floats:
    """Return the factors that give fitted rows and new ones the same spread of scores.

    The fit's own variance is missing from the first and added to the second.
    """
    extension = noise.extension
    y, inside = extension.remainder(noise.observed, inputs), extension.inside(inputs)
    fits = extension.mechanism, extension.mechanism.perturbed(fixed_generator())
    first, second = (fit.noise(y, inside).clip(-FARTHEST, FARTHEST).mean(axis=0) for fit in fits)
    own = min(np.mean((first - second)[case.usual] ** 2), _MOST_OPTIMISM)
    return np.where(case.asked, 1 + own, 1 - own) ** -0.5


def _rarity(case: Case, name: str, noise: OwnNoise, inputs: Floats, rows: Ints) -> Floats:
    """Return a bound on the chance of a level as rare as each row's, whatever the levels' order."""
    chance = noise.extension.log_density(noise.observed[rows], inputs[:, rows])
    levels = len(case.columns[name].levels)
    return (levels - 1) * np.exp(chance) + 1 / len(case.usual) + noise.failure[rows]


def _two_sample_tests(
    case: Case, name: str, noise: OwnNoise, inputs: Floats, readable: Bools
) -> list[tuple[float, str]]:
    """Compare the asked rows' noise with that of usual rows whose parents are like theirs.

    Matching keeps the errors of the fit from passing for a change when the parents have moved. The
    tests come with the larger of the changes in mean and spread first, and that in shape last.
    A few rows are tested for their mean alone.
    """
    asked, kept = np.flatnonzero(readable & case.asked), readable[case.usual]
    usual, related = case.usual[kept], case.related.take(kept)
    weights = _matched(noise.extension, inputs[:, usual], inputs[:, asked])

    def variance(feature: Floats) -> Floats:
        """Return that of the difference of means, for a feature of variance 1."""
        centred = feature[..., usual] - feature[..., usual].mean(axis=-1, keepdims=True)
        effect = related.variance_of_sum(centred) / (np.vecdot(centred, centred) + 1e-300)
        effect = np.maximum(effect, 1)
        return np.minimum(effect / len(asked), 1) + effect * (weights @ weights)

    found, expected = _classes(case, name, noise, inputs)
    residual = found - expected
    usually = expected[:, asked].mean(axis=1) + residual[:, usual] @ weights
    shares = (found[:, asked].mean(axis=1), len(asked)), (usually, 1 / (weights @ weights))
    # Anscombe's transform gives a share the same variance whatever its size.
    now, then = (np.arcsin(np.sqrt((s.clip(0, 1) * n + 0.375) / (n + 0.75))) for s, n in shares)
    p_values = tail(2 * (now - then) / np.sqrt(variance(residual)))
    shape = float(p_values.min() * len(p_values)), "shape"
    if noise.extension.has_levels:
        return [shape]
    centres = np.where(case.asked, noise.score[asked].mean(), noise.score[usual] @ weights)
    moments = (noise.score, "lower", "higher"), (np.abs(noise.score - centres), "narrower", "wider")
    tests = []
    for feature, *words in moments:
        difference = feature[asked].mean() - feature[usual] @ weights
        error = feature[usual].std() * np.sqrt(variance(feature)) + 1e-100
        tests.append((difference, error, words[int(difference > 0)]))
    found_in = sorted(tests if case.is_shift else tests[:1], key=lambda test: -abs(test[0]))
    plain = [(float(tail(np.array(d / error))), word) for d, error, word in found_in]
    return [*plain, shape] if case.is_shift else plain


def _classes(case: Case, name: str, noise: OwnNoise, inputs: Floats) -> tuple[Floats, Floats]:
    """Return the (classes, rows) indicators of levels or of bins of noise, and their chances."""
    extension, size = noise.extension, len(noise.score)
    if not extension.has_levels:
        found = np.searchsorted(_BIN_EDGES, noise.score) == np.arange(len(_BIN_EDGES) + 1)[:, None]
        return 1.0 * found, np.zeros(found.shape)
    levels, counts = np.unique(noise.observed, return_counts=True)
    levels = levels[np.argsort(-counts)[:DENSE_LEVELS]]
    chances = [extension.log_density(np.full(size, level), inputs) for level in levels]
    return 1.0 * (noise.observed == levels[:, None]), np.exp(chances)


def _matched(extension: Extension, usual: Floats, asked: Floats) -> Floats:
    """Return the usual rows' weights as nearest neighbours of the asked ones, by their parents."""
    size, reads = usual.shape[1], list(extension.reads)
    neighbours = -(-_MATCHES * size // asked.shape[1])
    if not reads or neighbours >= size:
        return np.full(size, 1 / size)
    old, new = (rows[reads].T / extension.scales[reads] for rows in (usual, asked))
    # Rows with the same parents share their weight, and are not all stood for by the first few.
    jitter = np.random.default_rng(0).normal(0, 1e-3, (size + len(new), 2))
    tree = KDTree(np.hstack([old, jitter[:size]]))
    nearest = tree.query(np.hstack([new, jitter[size:]]), neighbours, eps=1.0)[1]
    return np.bincount(nearest.ravel(), minlength=size) / nearest.size
