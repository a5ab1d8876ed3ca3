"""Small tables and experiments: how often a link is found, beside the textbook's F test."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from benchmarks.harness import Section, Settings
from causalgauge import discover

_LETTERS = np.array(list("abcdefghijklmnopqrstuvwxyz"))


def _one_way(levels, each, spread):
    def draw(rng, size):
        x = np.arange(levels).repeat(each)
        means = rng.permutation(np.linspace(-spread, spread, levels))
        return {"x": _LETTERS[x], "y": size * means[x] + rng.normal(size=len(x))}

    return draw


def _line(rng, size):
    x, noise = rng.normal(size=(2, 30))
    return {"x": x, "y": size * 0.55 * x + noise}


def _regression(rng, size):
    *causes, noise = rng.normal(size=(7, 50))
    return dict(zip("xabcde", causes, strict=True)) | {"y": size * 0.55 * sum(causes[:3]) + noise}


def _yes_or_no(rng, size):
    x, a, noise = rng.normal(size=(3, 45))
    return {"x": x, "a": a, "y": 1.0 * (size * 0.9 * (x + a) + noise > 0)}


def _factorial(rng, size):
    x, a, b, _ = np.indices((2, 2, 3, 2)).reshape(4, -1)
    y = size * (1.6 * x + 1.6 * a + b) + rng.normal(size=24)
    return {"x": _LETTERS[x], "a": _LETTERS[a], "b": _LETTERS[b], "y": y}


def _blocked(name, units, levels, spread):
    def draw(rng, size):
        unit, x = np.indices((units, levels)).reshape(2, -1)
        means, own = rng.permutation(np.linspace(-spread, spread, levels)), rng.normal(size=units)
        y = size * (means[x] + 1.5 * own[unit]) + rng.normal(size=len(x))
        return {name: _LETTERS[unit], "x": _LETTERS[x], "y": y}

    return draw


def _whole_plots(rng, size):
    plot = np.arange(8).repeat(10)
    y = size * 3 * (plot % 2) + rng.normal(size=8)[plot] + rng.normal(size=80)
    return {"plot": _LETTERS[plot], "x": _LETTERS[plot % 2], "y": y}


# Each draws a table in which x acts on y. With a size of 0, no column acts on another.
DESIGNS: dict[str, Callable[[np.random.Generator, float], dict]] = {
    "two groups of 12": _one_way(2, 12, 0.6),
    "five groups of 6": _one_way(5, 6, 1.0),
    "twelve groups of 4": _one_way(12, 4, 1.3),
    "a line, 30 rows": _line,
    "six inputs, 50 rows": _regression,
    "yes or no, 45 rows": _yes_or_no,
    "factorial, 24 rows": _factorial,
    "six treatments in 4 blocks": _blocked("block", 4, 6, 1.7),
    "four treatments in 12 subjects": _blocked("subject", 12, 4, 0.75),
    "two treatments in 15 subjects": _blocked("subject", 15, 2, 0.6),
    "eight plots of 10": _whole_plots,
}


def table_of(design: str, size: float, seed: int) -> pd.DataFrame:
    """Return one table of a design, with its rows in random order."""
    table = pd.DataFrame(DESIGNS[design](rng := np.random.default_rng(seed), size))
    return table.sample(frac=1, random_state=rng).reset_index(drop=True)


def is_significant(table: pd.DataFrame) -> bool:
    """Return whether the F test of x, given the rest, passes 5% over the pairs of variables."""
    pairs = len(list(combinations(set(table) - {"subject", "plot"}, 2)))
    if "plot" in table:
        table = table.groupby(["plot", "x"], as_index=False)["y"].mean().drop(columns="plot")
    y, fits = table["y"].to_numpy(), []
    for dropped in (["y", "x"], ["y"]):
        inputs = pd.get_dummies(table.assign(one=1).drop(columns=dropped)).to_numpy(float)
        weights, _, rank, _ = np.linalg.lstsq(inputs, y, rcond=None)
        fits.append([((y - inputs @ weights) ** 2).sum(), len(y) - rank])
    (gained, tested), (left, freedom) = np.subtract(*fits), fits[1]
    return bool(fdtrc(tested, freedom, gained / tested / (left / freedom)) < 0.05 / pairs)


def links_of(table: pd.DataFrame) -> set[frozenset[str]]:
    """Return the pairs that `discover` joins."""
    return {frozenset((a.cause, a.effect)) for a in discover(table, n_jobs=1).arrows}


def _trial(design: str, seed: int) -> tuple[bool, bool, bool]:
    table = table_of(design, 1, seed)
    found = frozenset("xy") in links_of(table)
    return found, is_significant(table), bool(links_of(table_of(design, 0, seed)))


def small_tables(settings: Settings) -> Section:
    seeds = range(1000, 1002 if settings.quick else 1200)
    shares = {
        design: np.mean(settings.map(_trial, [(design, seed) for seed in seeds]), axis=0)
        for design in DESIGNS
    }
    shares[f"**Mean of {len(DESIGNS)}**"] = np.mean(list(shares.values()), axis=0)
    method = f"""
Simulated group comparisons, regressions, factorials and blocked experiments of 24 to 80 rows, in
{len(seeds)} seeds. The F test is told the right model, and is at 5% over the pairs. The tests were
developed on like designs.
"""
    header = ["Design", "Link found", "By the F test", "Any link, if there is none"]
    rows = [[name, *(f"{share:.1%}" for share in own)] for name, own in shares.items()]
    return Section("Graph discovery: small tables", method, header, rows)
