"""The time and memory of orienting a pair."""

import numpy as np

import causalgauge as cg
from benchmarks.direction.accuracy import percent
from benchmarks.direction.public_pairs import SUITES, load
from benchmarks.harness import Section, Settings, isolated, timed
from causalgauge.pairwise.kcdc.embedding import Setting
from tests.pairwise import dense


def _pair(rows: int) -> tuple[np.ndarray, np.ndarray]:
    x, noise = np.random.default_rng(0).normal(size=(2, rows))
    return x, np.tanh(x) + 0.3 * noise


def _seconds(name: str, rows: int) -> float:
    """Return the median time of a public function, after a first call has loaded its modules."""
    function, pair = getattr(cg, name), _pair(rows)
    function(*_pair(100))
    repeats = int(np.clip(100_000 // rows, 1, 21))
    return float(np.median([timed(function, *pair)[1] for _ in range(repeats)]))


def _growth(name: str, settings: Settings) -> list[list[object]]:
    table, previous = [], None
    for rows in (1000, 10_000) if settings.quick else (1000, 10_000, 100_000, 1_000_000):
        seconds, megabytes = isolated(_seconds, name, rows)
        table.append([f"{rows:,}", seconds, seconds / previous if previous else "-", megabytes])
        previous = seconds
    return table


_GROWTH = ["Rows", "Seconds", "Times the row above", "Peak MB of the process"]


def direction_speed(settings: Settings) -> Section:
    return Section(
        "Direction: time and memory",
        "`direction` with its default method, which samples 150,000 rows of a longer pair.",
        _GROWTH,
        _growth("direction", settings),
    )


def deviance_speed(settings: Settings) -> Section:
    rows = 500 if settings.quick else 4000
    exact, slow = timed(dense.deviance, *_pair(rows), **vars(Setting()))
    found, quick = cg.kernel_deviance(*_pair(rows)), _seconds("kernel_deviance", rows)
    error = np.abs(np.array([found.forward, found.backward]) / exact - 1).max()
    return Section(
        "KCDC: time and memory",
        f"""`kernel_deviance` at its default setting, on every row. At {rows:,} rows it took
{1000 * quick:.1f} ms and the dense form {slow:.1f} s, which is **{slow / quick:,.0f} times** as
long. They differed by a relative {error:.0e}, and its own estimate was {found.error:.0e}.""",
        _GROWTH,
        _growth("kernel_deviance", settings),
    )


def against_anm(settings: Settings) -> Section:
    settings.need("causallearn")
    from causallearn.search.FCMBased.ANM.ANM import ANM

    def peer(x: np.ndarray, y: np.ndarray) -> float:
        forward, backward = ANM().cause_or_effect(x[:, None], y[:, None])
        return forward - backward

    def ours(x: np.ndarray, y: np.ndarray) -> float:
        return cg.direction(x, y).score

    count, rows = (1, 150) if settings.quick else (2, 1000)
    pairs = [(p.cause[:rows], p.effect[:rows]) for s in SUITES for p in load(settings, s)[:count]]
    pairs = [tuple((v - v.mean()) / v.std() for v in pair) for pair in pairs]
    ours(*pairs[0])
    # Taking turns exposes both to the same load on the machine.
    found = np.array(
        [
            [np.mean([timed(ours, *pair) for _ in range(10)], axis=0), timed(peer, *pair)]
            for pair in pairs
        ]
    )
    right, seconds = (1 + np.sign(found[..., 0].T)) / 2, found[..., 1].mean(axis=0)
    return Section(
        "Direction: against causal-learn's ANM",
        f"""The first {count} pairs of each of the nine suites, standardised, at {rows:,} rows.
ANM answers by the larger of its two p-values, and equal p-values count as half right.
Our time for a pair is the mean of ten calls.""",
        ["Method", "Wrong, %", "Seconds a pair", "Times as long"],
        [
            [name, percent(1 - hits), float(time), float(time / seconds[0])]
            for name, hits, time in zip(
                ("causalgauge", "causal-learn ANM"), right, seconds, strict=True
            )
        ],
    )
