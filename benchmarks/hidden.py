"""Hidden causes: false arrows beside FCI and CAM-UV, traits, and false alarms."""

import json
import sys
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

import causalgauge as cg
from benchmarks.harness import Section, Settings, timed


def _reference(folder: Path, name: str):
    """Return a module of the reference folder, whose files import each other."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return import_module(name)


def _fci(values: np.ndarray) -> list[tuple[int, int]]:
    from causallearn.search.ConstraintBased.FCI import fci

    marks = fci(values, "fisherz", 0.05, show_progress=False)[0].graph
    return [tuple(pair) for pair in np.argwhere((marks == -1) & (marks.T == 1))]


def _cam_uv(values: np.ndarray) -> list[tuple[int, int]]:
    from lingam import CAMUV

    model = CAMUV()
    model.fit(values)
    return [tuple(pair) for pair in np.argwhere(np.nan_to_num(model.adjacency_matrix_).T != 0)]


_PEERS = {"FCI, Fisher-z": (_fci, 20), "CAM-UV": (_cam_uv, 8)}


def _ours(folder: Path, family: str, seed: int) -> tuple:
    case = _reference(folder, "untidy_families").simulate(family, seed)
    result, seconds = timed(cg.discover, case.data)
    return case, result.to_dict(), seconds


def _peer(folder: Path, name: str, seed: int) -> tuple[list[tuple[str, str]], float]:
    data = _reference(folder, "untidy_families").simulate("hidden_pairs", seed).data
    with warnings.catch_warnings(action="ignore"):
        # A first small run keeps the imports out of the timing.
        _PEERS[name][0](data.to_numpy()[:100, :2])
        pairs, seconds = timed(_PEERS[name][0], data.to_numpy())
    return [(data.columns[a], data.columns[b]) for a, b in pairs], seconds


def _marks(claims: list[tuple[str, str]], case) -> list[tuple[bool, bool]]:
    """Return whether each claim is a true arrow, and whether it is false even as a path."""
    return [(pair in case.arrows, pair not in case.ancestors) for pair in claims]


def hidden_pairs(settings: Settings) -> Section:
    settings.need("causallearn", "lingam")
    folder, rows = settings.public("reference"), []
    _reference(folder, "untidy_families")  # The workers' cases are unpickled here.
    for name, (_, seeds) in list(_PEERS.items())[: 1 if settings.quick else None]:
        seeds = range(1 if settings.quick else seeds)
        ours = settings.map(_ours, [(folder, "hidden_pairs", seed) for seed in seeds])
        theirs = settings.map(_peer, [(folder, name, seed) for seed in seeds])
        ranked, own, other = [], [], []
        for (case, result, _), (claims, _) in zip(ours, theirs, strict=True):
            arrows = result["arrows"]
            marks = _marks([(a["cause"], a["effect"]) for a in arrows], case)
            ranked += [(-a["probability"], *mark) for a, mark in zip(arrows, marks, strict=True)]
            own += [mark for a, mark in zip(arrows, marks, strict=True) if a["directed"]]
            other += _marks(claims, case)
        found, false = np.cumsum([mark for _, *mark in sorted(ranked, key=lambda r: r[0])], 0).T
        equal = false[min(np.searchsorted(found, sum(true for true, _ in other)), len(false) - 1)]
        total = sum(len(case.arrows) for case, *_ in ours)
        for method, marks, runs, at_theirs in (
            ("causalgauge", own, ours, int(equal)),
            (name, other, theirs, "-"),
        ):
            right, wrong = np.sum(marks, axis=0, dtype=int) if marks else (0, 0)
            shares = 100 * right / total, 100 * wrong / max(len(marks), 1)
            seconds = float(np.mean([run[-1] for run in runs]))
            rows.append([method, len(seeds), *shares, int(wrong), at_theirs, seconds])
    return Section(
        "Hidden causes: false arrows",
        """`hidden_pairs` of `reference/untidy_families.py`, from seed 0: 1,000 rows, 10 columns, 10
arrows and three unmeasured causes. A decided arrow is false unless its cause does cause its effect.
FCI's claims are its `-->` edges. The peers run with their defaults. For equal recall, our arrows
are taken in order of probability until they hold as many true ones as the peer's. Our measures of
a hidden cause were chosen with seeds 20 to 31 of the simulated families in view.""",
        ["Method", "Seeds", "Found, %", "False, %", "False", "False at equal recall", "Seconds"],
        rows,
    )


def traits(settings: Settings) -> Section:
    folder, seeds = settings.public("reference"), range(1 if settings.quick else 10)
    score = _reference(folder, "untidy_families").score
    right, extra = 0, []
    for case, result, _ in settings.map(_ours, [(folder, "hidden_traits", s) for s in seeds]):
        linked = {name for arrow in case.arrows for name in arrow}
        groups = {frozenset(e["columns"]) for e in result["hidden"] if e["kind"] == "trait"}
        right += groups == {frozenset(driven - linked) for driven in case.hidden}
        extra.append(score(result["arrows"], case)["extra_links"])
    runs = settings.map(_ours, [(folder, "noisy_readings", seed) for seed in seeds])
    noisy = pd.DataFrame([score(result["arrows"], case) for case, result, _ in runs]).sum()
    big_five = cg.discover(settings.public("data/tables/bfi.csv")).hidden
    scales = [[item[0] for item in e["columns"]] for e in big_five if e["kind"] == "trait"]
    return Section(
        "Hidden causes: traits",
        """The two families are those of `reference/untidy_families.py`, from seed 0. The rules for
traits were developed on their seeds from 100, on other simulations, on tables of Rdatasets outside
the everyday set, and with `bfi.csv` in view. Links to and from traits are not counted.""",
        ["Figure", "Value"],
        [
            ["`hidden_traits`: seeds with both traits exact", f"{right} of {len(seeds)}"],
            ["`hidden_traits`: extra links a table", float(np.mean(extra))],
            ["`noisy_readings`: false arrows", f"{noisy['false']} of {noisy['claims']}"],
            ["`bfi.csv`: traits", len(scales)],
            ["`bfi.csv`: items in the right one", sum(max(map(s.count, s)) for s in scales)],
        ],
    )


def _siblings(folder: Path, path: Path, label: dict) -> int:
    scored = _reference(folder, "real_tables").score_everyday(label, pd.read_csv(path))
    return scored["between_siblings"]


def siblings(settings: Settings) -> Section:
    folder, tables = settings.public("reference"), settings.public("data/everyday")
    labels = map(json.loads, (tables / "labels.jsonl").read_text("utf-8").splitlines())
    cases = [
        (folder, tables / f"{label['table'].replace('/', '-')}.csv", label)
        for label in labels
        if label["siblings"]
    ]
    counts = settings.map(_siblings, cases[: 1 if settings.quick else None])
    return Section(
        "Hidden causes: readings of one trait",
        """Decided arrows between columns that are model-labelled as readings of one trait, on the
everyday tables that have such labels. The one series among them that had most of these arrows was
looked at during development.""",
        ["Tables", "Decided arrows between readings"],
        [[len(counts), sum(counts)]],
    )


def _alarms(folder: Path, family: str, seed: int) -> tuple[int, int, int]:
    values, _ = _reference(folder, "graph_families").simulate(family, seed)
    result = cg.discover({f"v{k}": column for k, column in enumerate(values.T)})
    nodes = sum(entry["kind"] != "common cause" for entry in result.hidden)
    return len(result.arrows), sum(bool(a.maybe_confounded) for a in result.arrows), nodes


def false_alarms(settings: Settings) -> Section:
    folder, seeds = settings.public("reference"), range(1 if settings.quick else 10)
    rows = []
    for family in _reference(folder, "graph_families").FAMILIES[: 1 if settings.quick else None]:
        counts = settings.map(_alarms, [(folder, family, seed) for seed in seeds])
        rows.append([f"`{family}`", *np.sum(counts, axis=0).tolist()])
    return Section(
        "Hidden causes: false alarms",
        f"Totals over {len(seeds)} tables of each family, in which nothing is hidden.",
        ["Family", "Links", "Called confounded", "Traits or batches"],
        rows,
    )


BENCHMARKS = [hidden_pairs, traits, siblings, false_alarms]
