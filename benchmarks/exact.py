"""Exact strength on public networks, structural models, and figures 8 and 9 of Janzing et al."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import causalgauge as cg
from benchmarks.estimation.cases import ORDINARY, STRESS, true_bits
from benchmarks.harness import Section, Settings, isolated, timed

NETWORKS = (
    "bif/asia.bif",
    "bif/child.bif",
    "bif/alarm.bif",
    "gaussian/ecoli70.json",
    "bif/barley.bif.gz",
    "bif/munin1.bif.gz",
    "bif/andes.bif",
    "bif/pigs.bif.gz",
    "bif/link.bif.gz",
)
# Estimation cases with two normal parents, and the correlation of those.
STRUCTURAL = {
    "lin_weak_cor": 0.9,
    "lin_set": 0.8,
    "nonlinear": 0.6,
    "hetero": 0.6,
    "uniform": 0.6,
    "product_sharp": 0,
    "binary": 0.6,
    "count": 0.5,
    "zero_heavy": 0.5,
    "x_wave": 0,
    "x_signflip": 0,
    "x_support_hidden": 0.99,
}
METHODS = {
    "knn": ("the paper's estimator", "#d55e00", "x"),
    "auto": ("default fit", "#0072b2", "."),
}


def networks(settings: Settings) -> Section:
    rows = []
    for file in NETWORKS[: 3 if settings.quick else None]:
        name = Path(file).name.split(".")[0]
        reference = settings.public("reference") / f"{name}-strengths.csv"
        row, peak = isolated(_solve_file, settings.public(f"data/networks/{file}"), reference)
        rows.append(
            [f"**{name}**" if name in ("alarm", "ecoli70", "link") else name, *row, round(peak)]
        )
    row, peak = isolated(_solve_dense, 30 if settings.quick else 200)
    rows.append(["**random, dense**", *row, round(peak)])
    return Section(
        "Exact strength on public networks",
        "The strength of every arrow, each network in a fresh process. Times leave out imports; "
        "memory is the whole process's peak. The error is the largest against strengths found by "
        "brute force and stored to nine decimals. In the last network each node has three states "
        "and four parents drawn from all earlier nodes, so that most of it is past the default "
        "memory limit and is sampled.",
        ["Network", "Nodes", "Arrows", "Sampled", "Read, s", "Strengths, s", "Error", "Peak MB"],
        rows,
    )


def _solve_file(path: Path, reference: Path) -> list[object]:
    model, reading = timed(cg.read_model, path)
    result, seconds = timed(cg.strengths, model, n_jobs=1)
    error: object = ""
    if reference.exists():
        both = pd.read_csv(reference).merge(result.to_frame(), "outer", ["cause", "effect"])
        error = float((both["bits_x"] - both["bits_y"]).abs().max(skipna=False))
    return [*_sizes(result), reading, seconds, error]


def _solve_dense(nodes: int) -> list[object]:
    rng = np.random.default_rng(0)
    parents = {str(i): list(rng.permutation(i)[:4]) for i in range(nodes)}
    tables = {node: rng.dirichlet([0.5] * 3, [3] * len(p)) for node, p in parents.items()}
    result, seconds = timed(cg.strengths, cg.DiscreteNetwork(tables, parents=parents), n_jobs=1)
    return [*_sizes(result), "", seconds, ""]


def _sizes(result) -> list[int]:
    return [len(result.nodes), len(result.arrows), sum(bool(a.rows) for a in result.arrows)]


def structural(settings: Settings) -> Section:
    names, runs, n = (list(STRUCTURAL)[:2], 1, 2000) if settings.quick else (STRUCTURAL, 3, 20_000)
    rows = []
    for name in names:
        truth = true_bits((ORDINARY | STRESS)[name])
        found = np.array(settings.map(_structural_run, [(name, n, seed) for seed in range(runs)]))
        rows.append([name, truth])
        for bits, low, high, seconds in found.transpose(1, 2, 0):
            covered = ((low <= truth) & (truth <= high)).sum()
            rows[-1] += [_rmse(bits - truth), f"{covered}/{runs}", float(seconds.mean())]
    return Section(
        "Strength of a structural model",
        "Cases of the estimation benchmark, written as a `StructuralModel`. `strength` measures "
        "them by virtual samples; the last three columns fit the default model to "
        f"{n:,} drawn rows instead. Errors are in bits, over {runs} seeds. The sizes of the "
        "virtual samples were fixed before any case was run.",
        ["Case", "Truth", "RMSE", "Covered", "Seconds", "Fit: RMSE", "Covered", "Seconds"],
        rows,
    )


def _structural_run(name: str, n: int, seed: int) -> list[list[float]]:
    case, rho = (ORDINARY | STRESS)[name], STRUCTURAL[name]
    model = cg.StructuralModel(
        {
            "x": lambda noise: noise,
            "z": lambda x, noise: rho * x + np.sqrt(1 - rho**2) * noise,
            "y": lambda x, z, rng: case.target(rng, len(x), x=x, z=z),
        }
    )
    fitted = cg.fit(model.sample(n, rng=seed), [("x", "y"), ("z", "y")])
    cut = [(cause, "y") for cause in case.cut]
    runs = (timed(cg.strength, each, cut, rng=seed, n_jobs=1) for each in (model, fitted))
    return [[found.bits, found.low, found.high, seconds] for found, seconds in runs]


def figure_8(settings: Settings) -> Section:
    slopes = np.linspace(0, 10, 3 if settings.quick else 21)
    figure, rows = Figure(figsize=(8, 3.6), layout="constrained"), []
    for axes, n in zip(figure.subplots(1, 2, sharey=True), (1000, 2000), strict=True):
        cases = [({("x1", "x2"): slope}, n, seed) for seed, slope in enumerate(slopes)]
        found = pd.concat(settings.map(_estimates, cases))
        fine = np.linspace(0, slopes[-1], 200)
        axes.plot(fine, np.log2(1 + fine**2) / 2, color="0.5", linewidth=1, label="exact")
        _scatter(axes, slopes, found)
        axes.set(title=f"{n:,} rows", xlabel="coefficient a", ylabel="bits")
        rows += _errors(f"{n:,} rows", found)
    return _section(
        settings,
        figure,
        "janzing-figure-8.png",
        "Figure 8 of Janzing et al., redrawn",
        f"X2 = a X1 + E with standard normal X1 and E, one sample at each of {len(slopes)} values "
        "of a.",
        rows,
    )


def figure_9(settings: Settings) -> Section:
    runs = {3: 2, 6: 1} if settings.quick else {3: 100, 6: 40}
    figure, rows = Figure(figsize=(8, 4), layout="constrained"), []
    for axes, (nodes, count) in zip(figure.subplots(1, 2), runs.items(), strict=True):
        rng = np.random.default_rng(nodes)
        arrows = [(f"x{i}", f"x{j}") for j in range(nodes) for i in range(j)]
        cases = [({arrow: rng.normal() for arrow in arrows}, 1000, seed) for seed in range(count)]
        found = pd.concat(settings.map(_estimates, cases))
        axes.axline((0, 0), slope=1, color="0.5", linewidth=1, label="exact")
        _scatter(axes, found["exact"], found)
        axes.set(title=f"{nodes} nodes", xlabel="exact bits", ylabel="estimated bits")
        rows += _errors(f"{nodes} nodes", found)
    return _section(
        settings,
        figure,
        "janzing-figure-9.png",
        "Figure 9 of Janzing et al., redrawn",
        "Every arrow of complete graphs with standard normal coefficients and noise, from 1,000 "
        f"rows: {runs[3]} graphs of 3 nodes and {runs[6]} of 6, where the paper has 100 of each.",
        rows,
    )


def _estimates(coefficients: dict, n: int, seed: int) -> pd.DataFrame:
    """Return each arrow's exact strength and each method's estimate from the same rows."""
    model = cg.LinearGaussian(coefficients)
    data = model.sample(n, rng=seed)
    models = {"exact": model} | {m: cg.fit(data, list(coefficients), method=m) for m in METHODS}
    return pd.DataFrame(
        {
            name: {(a.cause, a.effect): a.bits for a in cg.strengths(each, n_jobs=1).arrows}
            for name, each in models.items()
        }
    )


def _scatter(axes, positions, found: pd.DataFrame) -> None:
    for method, (label, colour, marker) in METHODS.items():
        axes.plot(positions, found[method], marker, color=colour, markersize=4, label=label)
    axes.legend(loc="upper left", frameon=False)


def _errors(setting: str, found: pd.DataFrame) -> list[list[object]]:
    errors = {label: found[method] - found["exact"] for method, (label, *_) in METHODS.items()}
    return [
        [setting, label, len(error), float(error.mean()), _rmse(error), float(error.abs().max())]
        for label, error in errors.items()
    ]


def _rmse(errors) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def _section(
    settings: Settings, figure: Figure, file: str, title: str, method: str, rows: list[list[object]]
) -> Section:
    figure.savefig(settings.figures / file, dpi=110)
    return Section(
        title,
        f'{method} The paper\'s estimator is `fit(method="knn")` and the default fit is '
        '`fit(method="auto")`, which is not told that the model is linear. Errors are in bits.',
        ["Setting", "Estimator", "Arrows", "Bias", "RMSE", "Largest error"],
        rows,
        [file],
    )


BENCHMARKS = [networks, structural, figure_8, figure_9]
