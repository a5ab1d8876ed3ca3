"""How often the default method is right, how sure it is, and when it declines."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

import causalgauge as cg
from benchmarks.direction.public_pairs import SUITES, Known, load
from benchmarks.harness import Section, Settings
from causalgauge.data.table import Column
from causalgauge.pairwise.classical import CRITERIA
from causalgauge.pairwise.measures.scores import scores
from causalgauge.pairwise.pair import as_pair
from training.series import coefficients, run

REAL = {"tuebingen": "Tübingen", "real": "Other real pairs"}


def percent(right: Sequence[float], weights: Sequence[float] | None = None) -> str:
    """Return a weighted share as a percentage."""
    return f"{100 * np.average(right, weights=weights):.1f}" if len(right) else "-"


def classical_scores(cause: np.ndarray, effect: np.ndarray) -> dict[str, float]:
    """Return the score of every single-measure method, from one round of fits."""
    found = scores(as_pair(Column("x", "continuous", cause), Column("y", "continuous", effect)))
    return {name: -np.diff(criterion.merit(found))[0] for name, criterion in CRITERIA.items()}


@cache
def _judged(settings: Settings, name: str) -> tuple[list[Known], list[cg.Direction]]:
    pairs = load(settings, name)
    return pairs, settings.map(cg.direction, [pair[:2] for pair in pairs])


def rival_scores(cause: np.ndarray, effect: np.ndarray) -> dict[str, float]:
    """Return the score of KCDC and of every single-measure method."""
    return {"kcdc": cg.kernel_deviance(cause, effect).score} | classical_scores(cause, effect)


def public_accuracy(settings: Settings) -> Section:
    shares = {}
    for name in (*SUITES, *REAL):
        pairs, results = _judged(settings, name)
        rivals = settings.map(rival_scores, [pair[:2] for pair in pairs])
        found = [[r.score, *each.values()] for r, each in zip(results, rivals, strict=True)]
        shares[name] = np.average(np.array(found) > 0, axis=0, weights=[p.weight for p in pairs])
    table = {name: shares[name] for name in SUITES}
    table["**Mean of the nine**"] = np.mean(list(table.values()), axis=0)
    table |= {f"**{title}**": shares[name] for name, title in REAL.items()}
    return Section(
        "Direction: accuracy on public pairs",
        """Per cent right when forced to answer by the sign of the score. The nine simulated suites
have 100 pairs of 1,000 rows each (Tagasovska et al. 2020; Mooij et al. 2016). Tübingen's 102 scalar
pairs and the 64 other real pairs, most of them model-labelled, are weighted by source. Tübingen
counts as about 57 independent pairs, so its figures are uncertain by some 12 points.

`auto` gets no names here. It is trained on other real tables, and on simulated pairs that were
shaped by looking at the suites. Its design was chosen with Tübingen and the other real pairs in
view, though its present weights were not; this release scored Tübingen five times, last
with earlier weights. The setting of `kcdc` was chosen on Tübingen.""",
        ["Pairs", "auto", *rivals[0]],
        [[name, *(f"{100 * share:.1f}" for share in row)] for name, row in table.items()],
    )


def calibration(settings: Settings) -> Section:
    columns = []
    for names in (["tuebingen"], ["real"], SUITES):
        judged = [both for name in names for both in zip(*_judged(settings, name), strict=True)]
        weights = np.array([pair.weight for pair, _ in judged])
        chance = np.array([result.probability for _, result in judged])
        sure = np.maximum(chance, 1 - chance)
        order = np.argsort(-sure)
        before = np.empty(len(order))
        before[order] = np.cumsum(weights[order]) - weights[order] / 2
        groups = {
            f"Probability {low} to {high}": (sure >= low) & ((sure < high) | (high == 1))
            for low, high in ((0.5, 0.7), (0.7, 0.85), (0.85, 0.95), (0.95, 1))
        }
        groups["The more confident half"] = before <= weights.sum() / 2
        groups["A direction is claimed"] = np.array([r.cause is not None for _, r in judged])
        groups["All"] = sure > 0
        columns.append(
            [
                f"{percent(chance[rows] > 0.5, weights[rows])} "
                f"({percent(sure[rows], weights[rows])}; {rows.sum()})"
                for rows in groups.values()
            ]
        )
    return Section(
        "Direction: calibration",
        """Each cell gives the weighted per cent right, then in brackets the mean stated probability
and the number of pairs.""",
        ["Pairs", *REAL.values(), "Nine suites"],
        list(zip(groups, *columns, strict=True)),
    )


_CURVES = (np.positive, np.tanh, np.square, np.sin, lambda z: z**3, lambda z: np.exp(z / 2))


def _curve(rng: np.random.Generator, cause: np.ndarray, noise: np.ndarray) -> np.ndarray:
    signal = _CURVES[rng.integers(len(_CURVES))](cause)
    return signal / signal.std() + rng.uniform(0.3, 1) * noise


def _even(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.uniform(-(3**0.5), 3**0.5, shape)


def _linear(rng: np.random.Generator, rows: int) -> tuple:
    z, x, noise = rng.normal(size=(3, rows))
    return x, rng.uniform(0.3, 2) * x + noise, z


def _linear_given(rng: np.random.Generator, rows: int) -> tuple:
    x, y, z = _linear(rng, rows)
    return x + z, y - z, z


def _forked(draw: Callable[..., np.ndarray]) -> Callable[..., tuple]:
    def pair(rng: np.random.Generator, rows: int) -> tuple:
        z, first, second = draw(rng, 3, rows)
        return _curve(rng, z, first), _curve(rng, z, second), z

    return pair


def _normal(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.normal(size=shape)


def _caused(rng: np.random.Generator, rows: int) -> tuple:
    z, first, second = _normal(rng, 3, rows)
    x = _curve(rng, z, first)
    return x, _curve(rng, x, second) + _curve(rng, z, 0 * z), z


# Each case draws x, y and z, and says whether z is given.
_CASES = {
    "Independent": (lambda rng, n: (rng.exponential(size=n), _even(rng, n), None), False),
    "Linear and Gaussian": (_linear, False),
    "Confounded, Gaussian sources": (_forked(_normal), False),
    "Confounded, uniform sources": (_forked(_even), False),
    "Linear and Gaussian, given a confounder": (_linear_given, True),
    "Confounded, given the confounder": (_forked(_normal), True),
    "x causes y, given a confounder": (_caused, True),
}


def _verdict(case: str, rows: int, seed: int) -> str:
    draw, given = _CASES[case]
    x, y, z = draw(np.random.default_rng(seed), rows)
    return cg.direction(x, y, given=z if given else None).verdict


def restraint(settings: Settings) -> Section:
    verdicts = ("forward", "backward", "undecided", "independent")
    table = []
    for case, (_, given) in _CASES.items():
        for rows in (200, 1000):
            count = 3 if settings.quick else 60 if given else 200
            found = settings.map(_verdict, [(case, rows, seed) for seed in range(count)])
            table.append([case, rows, *(percent([v == kind for v in found]) for kind in verdicts)])
    return Section(
        "Direction: declining to answer",
        """Per cent of the default method's verdicts on 200 pairs a row, or 60 with `given`. A
confounded pair is two curves of one hidden variable (line, tanh, square, sine, cube or
exponential), each with noise of 0.3 to 1 times its spread. Only in the last two rows is a
direction right.""",
        ["Truth", "Rows", *verdicts],
        table,
    )


_SHOCKS = {
    "uniform": _even,
    "Laplace": lambda rng, *shape: rng.laplace(size=shape),
    "exponential": lambda rng, *shape: rng.exponential(size=shape),
    "Student's t, 5 degrees": lambda rng, *shape: rng.standard_t(5, shape),
    "Gaussian": _normal,
}


def _time_verdict(law: str, seed: int, method: str) -> tuple[bool, bool, bool]:
    rng = np.random.default_rng([7, seed])
    values = run(coefficients(rng, 3, 1 + seed % 2), _SHOCKS[law](rng, 560, 3))
    result = cg.arrow_of_time(values, method=method)
    return result.score > 0, result.verdict == "forward", result.verdict == "backward"


def time_arrow(settings: Settings) -> Section:
    table = []
    for law in _SHOCKS:
        counts = {"auto": 2, "kcdc": 1} if settings.quick else {"auto": 100, "kcdc": 10}
        default, paper = (
            np.array(settings.map(_time_verdict, [(law, seed, method) for seed in range(count)])).T
            for method, count in counts.items()
        )
        table.append([law, *map(percent, default), percent(paper[0])])
    return Section(
        "Arrow of time",
        """Random stable three-dimensional autoregressions of one or two lags and 500 steps: 100 for
each kind of shock, of which KCDC got the first 10. The default was trained on other series from the
same generator. With Gaussian shocks there is no arrow to find. All figures are per cent.""",
        ["Shocks", "Right if forced", "Says forward", "Says backward", "KCDC, right if forced"],
        table,
    )
