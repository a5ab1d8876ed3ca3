"""How often `explain` finds the root cause, and how quickly."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import causalgauge as cg
from benchmarks.harness import Section, Settings, timed
from benchmarks.root_causes import peer, public
from benchmarks.root_causes.cases import CallGraph
from causalgauge.queries.explanations.intrinsic import intrinsic_influence

# Rows, and how far the culprit's noise is off, in deviations.
_QUESTIONS = ((1, 4), (1, 6), (1, 30), (500, 1), (500, 3), (1, 0), (5, 0), (500, 0))


def _system(path, seed):
    if (folder := str(Path(path).parent)) not in sys.path:
        sys.path.append(folder)
    return runpy.run_path(path)["System"](seed)


def _answers(path, seed):
    system = _system(path, seed)
    usual, found = system.sample(2000, 1000 + seed), []
    given, discovered = cg.fit(usual, system.arrows), cg.discover(usual)
    for number, (size, off) in enumerate(_QUESTIONS):
        draw = 2000 + len(_QUESTIONS) * seed + number
        rows, culprit = system.incident(size, draw, off) if off else (system.sample(size, draw), "")
        answer = cg.explain(given, rows, system.outcome)
        unguided = np.nan
        if (size, off) in ((1, 6), (500, 1)):
            first = cg.explain(usual, rows, system.outcome, graph=discovered).causes[0]
            unguided = first.cause == culprit
        first = answer.causes[0].cause == culprit if off else np.nan
        named = culprit in answer.root_causes if off else np.nan
        found.append((first, named, bool(set(answer.root_causes) - {culprit}), unguided))
    return found


def systems(settings: Settings) -> Section:
    path, seeds = str(settings.public("reference/question_cases.py")), 2 if settings.quick else 20
    shares = np.mean(settings.map(_answers, [(path, seed) for seed in range(seeds)]), axis=0)
    return Section(
        "Root causes in simulated systems",
        f"{seeds} systems of `reference/question_cases.py`: ten columns, 15 arrows, 2,000 usual "
        "rows. One column's noise is off by the given number of deviations.",
        ("Rows", "Off by", "Culprit first", "Named", "Another named", "First, graph discovered"),
        [
            (*question, *("" if np.isnan(share) else f"{share:.0%}" for share in row))
            for question, row in zip(_QUESTIONS, shares, strict=True)
        ],
    )


def _place(incident):
    """Return the rank of the last of the culprits, from 0."""
    found = cg.explain(incident.usual, incident.rows, incident.outcome, graph=incident.arrows)
    ranked = [cause.cause for cause in found.causes]
    return max(ranked.index(name) if name in ranked else len(ranked) for name in incident.culprits)


def _simulated(metric, seeds):
    for seed in range(seeds):
        system = CallGraph(seed, metric, size=16)
        rows, culprit = system.incident(5, seed)
        yield public.Incident(system.sample(500, 1), rows, system.outcome, system.arrows, {culprit})


def services(settings: Settings) -> Section:
    faults = list(public.petshop(settings.public("data/truth/petshop_low_traffic")))
    supply = public.supply_chain(settings.public("data/truth/dowhy_supply_chain"))
    groups = {"Supply chain, both changed mechanisms": [supply]}
    for metric in ("latency", "availability"):
        alike = [fault for fault in faults if fault.outcome.endswith(metric)]
        groups[f"PetShop, {metric}"] = alike[: 2 if settings.quick else None]
        groups[f"Simulated calls, {metric}"] = list(_simulated(metric, 2 if settings.quick else 30))
    rows = []
    for name, incidents in sorted(groups.items()):
        places = np.array(settings.map(_place, [(incident,) for incident in incidents]))
        first = places < len(incidents[0].culprits)
        rows.append((name, len(places), int(first.sum()), int((places < 3).sum())))
    return Section(
        "Root causes of faults in services",
        "Each fault has five rows, and is explained from the usual rows and the call graph over "
        "its metric, with default options. Settings were chosen on other simulated seeds. "
        "PetShop was scored eight times on the way (from 13 to 22 of 26 first), and its "
        "lower totals prompted more work on the simulator and the method, so it is not a blind "
        "test.",
        ("Data", "Faults", "Culprit first", "In the first three"),
        rows,
    )


def _wide(columns, rows, seed):
    """Return rows of a graph in which every column reaches the last, and its arrows."""
    rng = np.random.default_rng(0)
    pairs = {(k, int(rng.integers(k + 1, columns))) for k in range(columns - 1) for _ in range(2)}
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    for cause, effect in sorted(pairs, key=lambda pair: pair[::-1]):
        values[:, effect] += 0.7 * (np.tanh if cause % 2 else np.positive)(values[:, cause])
    frame = pd.DataFrame(values).add_prefix("v")
    return frame, [(f"v{cause}", f"v{effect}") for cause, effect in sorted(pairs)]


def speed(settings: Settings) -> Section:
    rows = []
    for columns in (10,) if settings.quick else (10, 100):
        (usual, arrows), outcome = _wide(columns, 2000, 1), f"v{columns - 1}"
        model, seconds = timed(cg.fit, usual, arrows)
        times = [timed(cg.explain, model, _wide(columns, n, 2)[0], outcome)[1] for n in (1, 2000)]
        times.append(timed(intrinsic_influence, model, outcome)[1])
        rows.append((columns, *(f"{time:.2f}" for time in (seconds, *times))))
    return Section(
        "Speed of root causes",
        "Processor seconds on 2,000 usual rows, where every column is an ancestor of the outcome.",
        ("Columns", "Fit", "One row", "Shift of 2,000 rows", "Intrinsic influence"),
        rows,
    )


def beside_dowhy(settings: Settings) -> Section:
    settings.need("dowhy")
    system = _system(str(settings.public("reference/question_cases.py")), 0)
    usual, outcome = system.sample(2000, 1000), system.outcome
    (row, at_fault), (shift, changed) = system.incident(1, 1, 6), system.incident(500, 2, 1)
    ours, theirs = timed(cg.fit, usual, system.arrows), timed(peer.fitted, usual, system.arrows)

    def first(rows):
        return cg.explain(ours[0], rows, outcome).causes[0].cause

    def largest(shares):
        name = max(shares, key=shares.get)
        return f"{name}, {shares[name]:.0%}"

    tasks = {
        "Fit": (("", ours[1]), ("", theirs[1])),
        f"One row, at fault {at_fault}": (
            timed(first, row),
            timed(peer.row_cause, theirs[0], row, outcome),
        ),
        f"Shift of 500 rows, at fault {changed}": (
            timed(first, shift),
            timed(peer.shift_cause, theirs[0], usual, shift, outcome),
        ),
        "Intrinsic influence, the largest": (
            timed(lambda: largest(intrinsic_influence(ours[0], outcome))),
            timed(lambda: largest(peer.intrinsic_shares(theirs[0], outcome))),
        ),
    }
    return Section(
        "Root causes beside DoWhy",
        "One system of `reference/question_cases.py` with 2,000 usual rows. DoWhy's `gcm` runs "
        "with its defaults. Times are processor seconds on one core.",
        ("Task", "causalgauge", "Seconds", "DoWhy", "Seconds", "Ratio"),
        [
            (task, mine, f"{quick:.2f}", other, f"{slow:.1f}", f"{slow / quick:.0f}")
            for task, ((mine, quick), (other, slow)) in tasks.items()
        ],
    )


BENCHMARKS = (systems, services, speed, beside_dowhy)
