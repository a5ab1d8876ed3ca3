"""Estimated strengths and transfer entropy of series against their exact values."""

import math

import numpy as np
import pandas as pd

import causalgauge as cg
from benchmarks.harness import Section, Settings
from benchmarks.series.cases import flipped_copies, near_copies, second_order
from causalgauge.queries.exact.gaussian import cut_bits
from causalgauge.results.arrow import Arrow

_WEIGHTS = (-0.4, 0.0, 0.2)
_FLIPS = (0.01, 0.1, 0.25)


def _entropy(p: float) -> float:
    return -p * math.log2(p) - (1 - p) * math.log2(1 - p)


def _case(kind: str, value: float, steps: int, seed: int) -> tuple[pd.DataFrame, float, float]:
    """Return simulated steps, and the exact strength and transfer entropy from x to y."""
    if kind == "Example 7, e":
        transfer = _entropy(2 * value * (1 - value)) - _entropy(value)
        return flipped_copies(value, steps, seed), 1 - _entropy(value), transfer
    model = second_order(value) if kind == "VAR(2), b" else near_copies(int(value))
    bits = cg.strength(model, [("x", "y")]).bits
    return model.sample(steps, rng=seed), bits, model.transfer_entropy("x", "y")


def _estimate(kind: str, value: float, steps: int, seed: int) -> Arrow:
    """Return the row of x -> y under default options, which is all zeros if it was not found."""
    arrows = cg.strengths(cg.fit_series(_case(kind, value, steps, seed)[0], n_jobs=1)).arrows
    absent = Arrow("x", "y", bits=0.0, low=0.0, high=0.0, transfer_entropy=0.0)
    return next((arrow for arrow in arrows if arrow.cause == "x"), absent)


def _least_squares(b: float, steps: int, seed: int) -> float:
    """Return the strength that an analyst who knew the VAR(2)'s lags and form would estimate."""
    x, y = second_order(b).sample(steps, rng=seed).to_numpy().T
    inputs = np.column_stack([y[1:-1], x[1:-1], x[:-2]][: 3 if b else 2])
    weights, squares, *_ = np.linalg.lstsq(inputs, y[2:])
    return cut_bits(weights[1:], np.atleast_2d(np.cov(inputs[:, 1:].T)), squares[0] / len(inputs))


def accuracy(settings: Settings) -> Section:
    """Return the errors at 20,000 steps."""
    steps, seeds = (1_000, 1) if settings.quick else (20_000, 5)
    cases = [("VAR(2), b", b) for b in _WEIGHTS] + [("Example 7, e", e) for e in _FLIPS]
    rows = []
    for kind, value in cases:
        _, bits, transfer = _case(kind, value, 2, 0)
        found = settings.map(_estimate, [(kind, value, steps, seed) for seed in range(seeds)])
        errors = np.array([(a.bits - bits, a.transfer_entropy - transfer) for a in found])
        typical, close = np.sqrt((errors**2).mean(axis=0)), (np.abs(errors) <= 0.03).sum(axis=0)
        oracle = ""
        if kind.startswith("VAR"):
            known = np.array([_least_squares(value, steps, seed) for seed in range(seeds)])
            oracle = f"{np.sqrt(np.mean((known - bits) ** 2)):.3f}"
        strength = [f"{bits:.3f}", f"{typical[0]:.3f}", oracle, f"{close[0]} of {seeds}"]
        rival = [f"{transfer:.3f}", f"{typical[1]:.3f}", f"{close[1]} of {seeds}"]
        rows.append([f"{kind} = {value}", *strength, *rival])
    return Section(
        "Series: strength and transfer entropy against exact values",
        f"`fit_series` with default options on {steps:,} simulated steps, {seeds} seeds, for the "
        "pair x -> y, in bits. In the VAR(2), x acts on y by 0.5 at lag 1 and by b at lag 2, with "
        "weak feedback. In Example 7 two bits copy each other with error rate e. The oracle is "
        "least squares on the true lags: its error is the trajectory's own. The least gain "
        "that a link must earn was set low enough to keep the VAR(2)'s feedback.",
        [
            "Model",
            "Strength",
            "RMSE",
            "Oracle's RMSE",
            "Within 0.03",
            "Transfer entropy",
            "RMSE",
            "Within 0.03",
        ],
        rows,
    )


def coverage(settings: Settings) -> Section:
    """Return how often the interval holds the truth, on series that mix well and slowly."""
    steps, seeds = (300, 1) if settings.quick else (1_000, 40)
    cases = [("VAR(2), b", -0.4), ("VAR(2), b", 0.0), ("Example 7, e", 0.1)]
    cases += [("Section 7.2, m", m) for m in (1, 5)]
    rows = []
    for kind, value in cases:
        bits = _case(kind, value, 2, 0)[1]
        found = settings.map(_estimate, [(kind, value, steps, seed) for seed in range(seeds)])
        covered = np.mean([arrow.low <= bits <= arrow.high for arrow in found])
        width = np.median([arrow.high - arrow.low for arrow in found])
        doubted = np.mean([arrow.pinned_down is False for arrow in found])
        rows.append([f"{kind} = {value}", f"{covered:.0%}", f"{width:.2f}", f"{doubted:.0%}"])
    return Section(
        "Series: coverage of the 95% interval",
        f"{seeds} seeds of {steps:,} steps each, with the lags chosen from the same data. The last "
        "model mixes slowly: it forgets its past only after about 1,000 steps.",
        ["Model", "Covered", "Median width, bits", "Marked as not pinned down"],
        rows,
    )


def figure_ten(settings: Settings) -> Section:
    """Return, and draw, the paper's figure 10: strength as the copies become exact."""
    lengths, powers = ((500, 1_000), (1, 5)) if settings.quick else ((5_000, 50_000), range(1, 11))
    found = [
        settings.map(_estimate, [("Section 7.2, m", m, steps, m) for m in powers])
        for steps in lengths
    ]
    _draw(settings, lengths, list(powers), found)

    def text(arrow: Arrow) -> str:
        mark = "" if arrow.pinned_down else " !"
        return f"{arrow.bits:.2f} ({arrow.low:.2f} to {arrow.high:.2f}){mark}"

    return Section(
        "Series: figure 10 of Janzing et al.",
        "Each of two series is the other's last value times sqrt(1 - e^2) plus noise of size "
        "e = 2^-m, so each arrow has exactly m bits while transfer entropy stays under 0.5. One "
        "trajectory for each m, default options, with 95% intervals; ! marks an arrow that is not "
        "pinned down, as happens once T e^2 is no longer far above 1.",
        ["m", *(f"Strength, T = {steps:,}" for steps in lengths), "Transfer entropy", "Exact"],
        [
            [
                f"**{m}**" if m % 3 == 1 else m,
                text(short),
                text(long),
                f"{long.transfer_entropy:.3f}",
                f"{math.log2(2 - 4.0**-m) / 2:.3f}",
            ]
            for m, short, long in zip(powers, *found, strict=True)
        ],
        ["series-figure-10.png"],
    )


def _draw(
    settings: Settings, lengths: tuple[int, int], powers: list[int], found: list[list[Arrow]]
) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.4), layout="constrained")
    for axes, steps, arrows in zip(figure.subplots(1, 2, sharey=True), lengths, found, strict=True):
        bits, low, high, transfer = (
            np.array([getattr(arrow, name) for arrow in arrows])
            for name in ("bits", "low", "high", "transfer_entropy")
        )
        pinned, m = np.array([bool(arrow.pinned_down) for arrow in arrows]), np.array(powers)
        axes.plot(m, m, color="0.55", linewidth=1, label="exact strength")
        axes.vlines(m, low, high, color="C0", linewidth=1.2)
        axes.plot(m[pinned], bits[pinned], "o", color="C0", label="estimate, 95% interval")
        axes.plot(m[~pinned], bits[~pinned], "o", color="C0", mfc="white", label="not pinned down")
        axes.plot(m, transfer, "s", color="C1", markersize=4, label="transfer entropy")
        axes.set(title=f"T = {steps:,}", xlabel="m, where the noise is $2^{-m}$", xticks=powers)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("bits")
    figure.axes[0].legend(frameon=False, fontsize=9)
    settings.figures.mkdir(parents=True, exist_ok=True)
    figure.savefig(settings.figures / "series-figure-10.png", dpi=110)
