"""The experiments of Mitrovic, Sejdinovic and Teh (2018), sections 4.1 to 4.3."""

from itertools import product

import numpy as np

import causalgauge as cg
from benchmarks.direction.accuracy import classical_scores, percent
from benchmarks.direction.public_pairs import load
from benchmarks.harness import Section, Settings
from causalgauge.kernels import RBF, Log, RationalQuadratic
from causalgauge.numerics.basis import standardised
from causalgauge.series.arrow.arrow_of_time import median_distance

_MODELS = {
    "Additive A": lambda x, e: x**3 + x + e,
    "Additive B": lambda x, e: np.log(x + 10) + x**6 + e,
    "Additive C": lambda x, e: np.sin(10 * x) + np.exp(3 * x) + e,
    "Multiplicative A": lambda x, e: (x**3 + x) * np.exp(e),
    "Multiplicative B": lambda x, e: (np.sin(10 * x) + np.exp(3 * x)) * np.exp(e),
    "Multiplicative C": lambda x, e: (np.log(x + 10) + x**6) * np.exp(e),
    "Complex A": lambda x, e: (np.log(x + 10) + x**2) ** e,
    "Complex B": lambda x, e: np.log(x + 10) + (x**2) ** np.abs(e),
    "Complex C": lambda x, e: np.log(x**6 + 5) + x**5 - np.sin(x**2 * np.abs(e)),
}
_NOISES = ("normal", "uniform", "exponential")
_SETTING = {
    "input_kernel": Log(1),
    "response_kernel": RationalQuadratic(1),
    "regularization": 0.1,
    "scaling": "standard",
}
_RIVALS = ("anm", "pnl", "igci", "lingam")


def _model_trial(model: str, noise: str, seed: int) -> list[bool]:
    rng = np.random.default_rng([*model.encode(), *noise.encode(), seed])
    x = rng.normal(size=100)
    y = _MODELS[model](x, getattr(rng, noise)(size=100))
    found = [cg.kernel_deviance(x, each, **_SETTING).score for each in (y, rng.permutation(y))]
    rivals = classical_scores(x, y)
    found += [cg.direction(x, y).score, *(rivals[name] for name in _RIVALS)]
    return [score > 0 for score in found]


def paper_models(settings: Settings) -> Section:
    trials = list(product(_NOISES, range(1 if settings.quick else 100)))
    right = {model: settings.map(_model_trial, [(model, *t) for t in trials]) for model in _MODELS}
    right["**Mean**"] = [trial for found in right.values() for trial in found]
    printed = {"Complex A": "below 100", "**Mean**": "near 100"}
    return Section(
        "KCDC: the paper's simulations (section 4.1)",
        """Per cent right on 100 sets of 100 rows for each of Gaussian, uniform and exponential
noise. KCDC uses standard scaling, the log kernel on the input, the rational quadratic on the
response and lambda = 0.1; the paper states neither scaling nor lambda, and these were chosen to
reproduce it. Complex C has x^6 for the printed x^7, whose logarithm does not exist. With y
shuffled there is no arrow, so that column should be near 50. The training pairs of `auto` were
shaped by looking at these models.""",
        ["Model", "Paper's KCDC", "kcdc", "kcdc, y shuffled", "auto", *_RIVALS],
        [
            [model, printed.get(model, "100"), *map(percent, np.array(found).T)]
            for model, found in right.items()
        ],
    )


# The paper's table 2.
_PRINTED = {"kcdc": 72.87, "kcdc-vote": 78.71, "anm": 59.5, "pnl": 66.2}


def _tuebingen_trial(cause: np.ndarray, effect: np.ndarray) -> dict[str, float]:
    methods = ("kcdc", "kcdc-vote", "kcdc-classifier", "auto")
    found = {method: cg.direction(cause, effect, method=method).score for method in methods}
    shuffled = np.random.default_rng(0).permutation(effect)
    found["kcdc, y shuffled"] = cg.kernel_deviance(cause, shuffled).score
    return found | {k: v for k, v in classical_scores(cause, effect).items() if k in _RIVALS}


def paper_tuebingen(settings: Settings) -> Section:
    pairs = [pair for pair in load(settings, "tuebingen") if pair.number <= 100]
    found = settings.map(_tuebingen_trial, [pair[:2] for pair in pairs])
    weights = [pair.weight for pair in pairs]
    return Section(
        "KCDC: the Tübingen pairs (section 4.2)",
        f"""Weighted per cent right on the {len(pairs)} scalar pairs of version 1.0. The setting
of `kcdc` was chosen on these pairs, as the paper's was. The settings of `kcdc-vote` are
variations of that one and of section 4.1's.""",
        ["Method", "Paper", "Here"],
        [
            [
                method,
                str(_PRINTED.get(method, "-")),
                percent([f[method] > 0 for f in found], weights),
            ]
            for method in found[0]
        ],
    )


def paper_gdp(settings: Settings) -> Section:
    path = settings.public("data/series/q-gdp-ukcaus.txt")
    growth = 100 * np.diff(np.log(np.loadtxt(path, skiprows=1)[:, 2:]), axis=0)
    table: list[list[object]] = [["The paper", "36 of 36", "T from 2.45 to 44,566"]]
    scalings = {"Growth in per cent": growth, "Standardised growth": standardised(growth)}
    for (label, values), ridge in product(scalings.items(), (1e-5, 1e-3, 0.1)):
        median = median_distance(values)
        kernels = [*(Log(1, q) for q in (2, 3, 4)), *(RBF(k * median) for k in (1, 1.5, 2))]
        options = {"regularization": ridge, "scaling": "none", "allow_indefinite": True}
        found = [
            cg.kernel_deviance(
                values[:-1], values[1:], input_kernel=a, response_kernel=b, **options
            )
            for a, b in product(kernels, repeat=2)
        ]
        low, high = np.quantile([each.confidence for each in found], [0, 1])
        right = sum(each.score > 0 for each in found)
        table.append(
            [f"{label}, lambda = {ridge:g}", f"{right} of 36", f"T from {low:.2g} to {high:.2g}"]
        )
    for method in ("kcdc", "auto"):
        result = cg.arrow_of_time(path, method=method)
        table.append(
            [
                f'`arrow_of_time(file, method="{method}")`',
                result.verdict,
                f"score {result.score:.2f}",
            ]
        )
    return Section(
        "KCDC: the arrow of time in GDP (section 4.3)",
        """Quarterly real GDP of the UK, Canada and the US, 1980 to 2011 (Tsay 2014). Each
quarter's growth rates are paired with the next quarter's, under the paper's 36 pairs of kernels.
Half have the log kernel as response, whose negative squared norms are taken by their absolute
value. The last two rows start from the file of levels.""",
        ["Run", "Forward", "Confidence"],
        table,
    )
