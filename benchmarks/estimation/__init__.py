"""Strengths from data: error, coverage, false findings and cost, beside DoWhy and the paper."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

import causalgauge as cg
from benchmarks.estimation.cases import ORDINARY, STRESS, Case, true_bits
from benchmarks.estimation.estimators import dowhy_bits, dowhy_graph, ours
from benchmarks.estimation.graphs import FAMILIES, RandomGraph
from benchmarks.estimation.harder import HARDER, NULLS
from benchmarks.estimation.units import clusters
from benchmarks.harness import Section, Settings, isolated, timed

_ROWS = 2000
_CASES = ORDINARY | STRESS | HARDER | NULLS
_QUICK = ("lin_medium_cor", "hetero", "binary")
# Seeds from here on were not used while the estimator was developed.
_FIRST_SEED = 10_000
_DEVELOPED = "The estimator was developed on these cases, with other seeds."

_TABLES = {
    "penguins.csv": {
        "body_mass_g": ("species", "sex"),
        "flipper_length_mm": ("species", "body_mass_g"),
        "island": ("species",),
    },
    "abalone.data": {"x2": ("x1", "x9"), "x5": ("x2", "x4", "x9")},
    "adult.txt": {
        "educ-num": ("sex", "race"),
        "hrs-wk": ("age", "sex", "occup"),
        "cap-gain": ("age", "educ-num"),
        "Income": ("age", "educ-num", "mar-stat", "hrs-wk", "cap-gain"),
    },
}


def _ours(name: str, rows: int, seed: int, method: str = "auto") -> tuple[cg.Strength, float]:
    return ours(_CASES[name], rows, _FIRST_SEED + seed, method)


def _dowhy(name: str, seed: int) -> tuple[float, float]:
    return dowhy_bits(_CASES[name], _ROWS, _FIRST_SEED + seed)


def _rmse(estimates: Sequence[float], truth: float | Sequence[float]) -> str:
    return f"{np.sqrt(np.mean(np.subtract(estimates, truth) ** 2)):.3f}"


def _repeated(settings: Settings, name: str, rows: int, seeds: int, truth: float) -> list:
    """Return bias, RMSE, coverage, the share pinned down and the median seconds."""
    found, seconds = zip(*settings.map(_ours, [(name, rows, k) for k in range(seeds)]), strict=True)
    bits = [one.bits for one in found]
    covered = np.mean([one.low <= truth <= one.high for one in found])
    pinned = np.mean([one.pinned_down for one in found])
    bias = f"{np.mean(bits) - truth:+.3f}"
    return [
        bias,
        _rmse(bits, truth),
        f"{covered:.1%}",
        f"{pinned:.0%}",
        f"{np.median(seconds):.2f}",
    ]


def _truth(settings: Settings, case: Case, rows: int = 400_000) -> float:
    return true_bits(case, 20_000 if settings.quick else rows)


def _peers(settings: Settings, name: str, truth: float, seeds: int) -> list[str]:
    """Return the RMSE of the paper's estimator, and DoWhy's RMSE and seconds, where they apply."""
    case, cells = _CASES[name], ["-"] * 3
    if not case.categories:
        runs = settings.map(_ours, [(name, _ROWS, seed, "knn") for seed in range(5 * seeds)])
        cells[0] = _rmse([found.bits for found, _ in runs], truth)
    if len(case.cut) == 1 and find_spec("dowhy"):
        bits, seconds = zip(*settings.map(_dowhy, [(name, k) for k in range(seeds)]), strict=True)
        cells[1:] = _rmse(bits, truth), f"{np.median(seconds):.1f}"
    return cells


def _mean_row(rows: list[list[str]]) -> list[str]:
    """Return the mean of each measure over the cases that have it."""
    means = []
    for column in list(zip(*rows, strict=True))[2:]:
        values = [float(cell.rstrip("%")) for cell in column if cell != "-"]
        form = "{:.1f}%" if column[0].endswith("%") else "{:.3f}"
        means.append(form.format(np.mean(values)) if values else "-")
    return [f"**Mean of {len(rows)} cases**", "-", *means]


def accuracy(settings: Settings) -> Section:
    seeds, peer_seeds = (4, 1) if settings.quick else (200, 2)
    rows = []
    for name in _QUICK if settings.quick else ORDINARY | STRESS:
        truth = _truth(settings, _CASES[name])
        cells = _repeated(settings, name, _ROWS, seeds if name in ORDINARY else seeds // 4, truth)
        label = f"`{name}`" if name in ORDINARY else f"**`{name}`**"
        rows.append([label, f"{truth:.3f}", *cells, *_peers(settings, name, truth, peer_seeds)])
    rows.append(_mean_row([row for row in rows if not row[0].startswith("**")]))
    return Section(
        "Strengths from 2,000 rows",
        f"Errors are in bits, over {seeds} seeds ({seeds // 4} for the `x_` stress cases, which "
        "the mean leaves out). Coverage is that of the 95% intervals. Seconds are for "
        "`fit` and `strength` with its interval. The estimator of Janzing et al. "
        f'(`method="knn"`, {5 * peer_seeds} seeds) takes no categories. DoWhy ({peer_seeds} seeds, '
        "no interval) is `arrow_strength` with its KL divergence on automatically assigned "
        "mechanisms, and cuts no sets. The two `x_support` cases give the same data and have "
        f"different strengths, so neither can be pinned down. {_DEVELOPED}",
        ["Case", "Truth", *_MEASURES, "Paper's RMSE", "DoWhy's RMSE", "DoWhy's seconds"],
        rows,
    )


_MEASURES = ("Bias", "RMSE", "Coverage", "Pinned down", "Seconds")


def many_rows(settings: Settings) -> Section:
    size, seeds = (20_000, 1) if settings.quick else (100_000, 2)
    rows = []
    for name in _QUICK if settings.quick else ORDINARY:
        bias, error, _, _, seconds = _repeated(
            settings, name, size, seeds, _truth(settings, _CASES[name])
        )
        rows.append([f"`{name}`", bias, error, seconds])
    return Section(
        f"Strengths from {size:,} rows",
        f"The same cases, over {seeds} seeds. A truth without a closed form is itself a mean over "
        "400,000 rows, with an error of up to 0.003 bits.",
        ["Case", "Bias", "RMSE", "Seconds"],
        rows,
    )


def other_mechanisms(settings: Settings) -> Section:
    seeds, rows = 1 if settings.quick else 8, []
    for name in ("clipped", "cell_means") if settings.quick else HARDER:
        truth = _truth(settings, _CASES[name], 100_000)
        rows.append([f"`{name}`", f"{truth:.3f}", *_repeated(settings, name, _ROWS, seeds, truth)])
    return Section(
        "Strengths under other kinds of column and mechanism",
        f"{_ROWS:,} rows and {seeds} seeds, so coverage is only a rough guide. The cases are in "
        f"`benchmarks/estimation/harder.py`. {_DEVELOPED}",
        ["Case", "Truth", *_MEASURES],
        rows,
    )


def false_findings(settings: Settings) -> Section:
    seeds, rows = 5 if settings.quick else 200, []
    for name in NULLS:
        found = [one for one, _ in settings.map(_ours, [(name, 300, k) for k in range(seeds)])]
        p_values = np.array([one.p_value for one in found])
        shares = [f"{np.mean(p_values < level):.1%}" for level in (0.05, 0.005)]
        mean = np.mean([one.bits for one in found])
        rows.append([f"`{name}`", *shares, f"{p_values.min():.1g}", f"{mean:.3f}"])
    return Section(
        "Arrows that have no effect",
        f"A parent that is tied to the true cause and does nothing: 300 rows, {seeds} seeds.",
        ["Case", "p < 0.05", "p < 0.005", "Smallest p", "Mean bits"],
        rows,
    )


def whole_graph(settings: Settings) -> Section:
    settings.need("dowhy")
    size, refits = (300, 2) if settings.quick else (_ROWS, 20)
    rows = []
    for family in FAMILIES[:1] if settings.quick else FAMILIES:
        graph = RandomGraph(family, _FIRST_SEED)
        columns, effects = graph.sample(np.random.default_rng(0), size), graph.arrows[0][1:]
        arrows = [arrow for arrow in graph.arrows if not settings.quick or arrow[1] in effects]
        truths = [true_bits(graph.case(*arrow), 30 * size, 80) for arrow in arrows]
        result, seconds = timed(lambda c=columns, a=arrows: cg.strengths(cg.fit(c, a), n_jobs=1))
        found = {(a.cause, a.effect): (a.bits, a.low, a.high) for a in result.arrows}
        rows.append([family, "causalgauge", *_judged(found, arrows, truths), f"{seconds:.1f}", "1"])
        if family == FAMILIES[0]:
            (bits, ends), slower = timed(dowhy_graph, columns, arrows, refits)
            found = {arrow: (bits[arrow], *ends[arrow]) for arrow in arrows}
            times = f"{slower:.1f}", f"{slower / seconds:.0f}"
            rows.append([family, "DoWhy", *_judged(found, arrows, truths), *times])
    return Section(
        "All strengths of a 10-node graph",
        f"15 arrows and {size:,} rows, with 95% intervals. DoWhy is `arrow_strength` with its KL "
        f"divergence and {refits} bootstrap refits, run on the family that its additive-noise "
        "mechanisms can describe.",
        ["Mechanisms", "Tool", "RMSE in bits", "Arrows covered", "Seconds", "Time ratio"],
        rows,
    )


def _judged(found: dict, arrows: list, truths: list[float]) -> list[str]:
    bits, low, high = np.transpose([found[arrow] for arrow in arrows])
    return [_rmse(bits, truths), f"{np.sum((low <= truths) & (truths <= high))} of {len(arrows)}"]


def memory(settings: Settings) -> Section:
    rows = []
    for size in (2000, 20_000) if settings.quick else (10_000, 100_000, 1_000_000):
        (found, seconds), megabytes = isolated(_ours, "nonlinear", size, 0)
        rows.append([f"{size:,}", f"{found.rows:,}", f"{seconds:.1f}", f"{megabytes:.0f}"])
    return Section(
        "Time and memory of one strength",
        "The `nonlinear` case in a fresh process, whose peak includes Python and the libraries.",
        ["Rows", "Rows used", "Seconds", "Peak MB"],
        rows,
    )


def real_tables(settings: Settings) -> Section:
    rows = []
    for file, parents in list(_TABLES.items())[: 1 if settings.quick else None]:
        arrows = [(cause, effect) for effect, causes in parents.items() for cause in causes]
        for a in cg.strengths(
            cg.fit(settings.public(f"data/tables/{file}"), arrows), n_jobs=1
        ).arrows:
            interval = f"{a.low:.3f} to {a.high:.3f}"
            pinned = "yes" if a.pinned_down else "no"
            rows.append(
                [file, f"{a.cause} -> {a.effect}", f"{a.bits:.3f}", interval, pinned, a.model]
            )
    return Section(
        "Strengths in real tables",
        "Plausible graphs, with no known truth. In abalone, x1 is sex, x2 length, x4 height, x5 "
        "whole weight and x9 the rings that give its age.",
        ["Table", "Arrow", "Bits", "95% interval", "Pinned down", "Model"],
        rows,
    )


BENCHMARKS = [
    accuracy,
    many_rows,
    other_mechanisms,
    false_findings,
    clusters,
    whole_graph,
    memory,
    real_tables,
]
