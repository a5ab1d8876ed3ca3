"""Rebuild the weights: each vote's from simulations, and the others from real tables too."""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import joblib
import numpy as np
from numpy.random import Generator

from causalgauge.discovery.orientation import calibration
from causalgauge.pairwise import ballots, vote
from causalgauge.pairwise.kcdc import rules as kcdc
from causalgauge.pairwise.measures.scores import scores
from causalgauge.pairwise.pair import Scores, as_pair
from causalgauge.pairwise.variables import observe
from causalgauge.parallel.workers import one_thread
from causalgauge.series.arrow.time_scores import time_evidence, time_scores
from causalgauge.series.clock import listing
from training import edge_cases, edges, pairs, rows, series, triples
from training.network import train

WEIGHTS = Path(vote.__file__).parent / "weights"


@dataclass(frozen=True)
class Recipe:
    """How one vote is made: `example(family, rng)` scores one simulated case."""

    example: Callable[[str, Generator], Scores]
    shares: dict[str, float]
    no_arrow: tuple[str, ...]
    evidence: Callable[[Scores], vote.Evidence]
    cases: int
    units: tuple[int, int]
    epochs: int = 100


def _pair(family: str, rng: Generator) -> Scores:
    return scores(as_pair(*pairs.draw(family, rng)))


def _triple(family: str, rng: Generator) -> Scores:
    seen = triples.draw(family, rng)
    return scores(as_pair(*seen.columns, given=seen.given))


def _deviances(family: str, rng: Generator) -> Scores:
    size = min(pairs.draw_rows(rng), kcdc.CLASSIFIER_ROWS)
    return kcdc.log_deviances(kcdc.measure(observe(*pairs.draw(family, rng, size))), size)


def _series(family: str, rng: Generator) -> Scores:
    return time_scores(series.draw(family, rng))


_SCALAR_CAUSES = {"observed": 0.4, "experiment": 0.1, "textbook": 0.3, "entangled": 0.2}

RECIPES = {
    "pair": Recipe(_pair, pairs.SHARES, pairs.NO_ARROW, ballots.evidence, 16_000, (32, 16), 50),
    "category": Recipe(
        _pair, pairs.CATEGORY_SHARES, pairs.NO_ARROW, ballots.evidence, 3000, (24, 12), 30
    ),
    "given": Recipe(_triple, triples.SHARES, triples.NO_ARROW, ballots.evidence, 2500, (12, 8), 60),
    "kcdc": Recipe(_deviances, _SCALAR_CAUSES, (), kcdc.evidence, 1500, (12, 8)),
    "time": Recipe(_series, series.SHARES, series.NO_ARROW, time_evidence, 2000, (16, 8)),
}


def _case(recipe: Recipe, family: str, number: int) -> Scores:
    """Score one case. Its seed is its own, so the number of jobs changes nothing."""
    with one_thread():
        return recipe.example(family, np.random.default_rng([*family.encode(), number]))


def _family(name: str, family: str, count: int, jobs: int) -> Scores:
    score = joblib.delayed(partial(_case, RECIPES[name], family))
    cases = joblib.Parallel(jobs)(map(score, range(count)))
    return {measure: np.array([case[measure] for case in cases]) for measure in cases[0]}


def rebuild(
    name: str, share: float = 1.0, jobs: int = 1, cache: Path | None = None
) -> vote.Weights:
    """Return a vote's weights, trained on this share of its usual number of cases."""
    recipe = RECIPES[name]
    scored = joblib.Memory(cache, verbose=0).cache(_family, ignore=["jobs"])
    counts = {f: max(round(part * share * recipe.cases), 1) for f, part in recipe.shares.items()}
    families = [scored(name, family, count, jobs) for family, count in counts.items()]
    found = {measure: np.concatenate([f[measure] for f in families]) for measure in families[0]}
    arrow = np.repeat([family not in recipe.no_arrow for family in counts], list(counts.values()))
    with one_thread():
        return train(recipe.evidence(found), arrow, units=recipe.units, epochs=recipe.epochs)


def write_edges(cases: list[edge_cases.Case]) -> None:
    """Write the edges' weights, and the held-out probabilities that the benchmarks draw."""
    path = Path(calibration.__file__).with_name("weights.json")
    path.write_text(json.dumps(edges.fit(cases), indent=1) + "\n")
    Path(__file__).with_name("held_out.json").write_text(json.dumps(edges.held_out(cases)) + "\n")
    print(f"Wrote {path}", flush=True)


def write_rows(cases: list[rows.Case]) -> None:
    """Write the network that tells series from listings, and print how it does when held out."""
    path = Path(listing.__file__).with_name("weights.json")
    path.write_text(json.dumps(rows.fit(cases)) + "\n")
    for (part, in_time, taken), count in sorted(rows.held_out(cases).items()):
        kind, verdict = ("series" if flag else "listings" for flag in (in_time, taken))
        print(f"{'Parts of' if part else 'Whole'} {kind} taken for {verdict}: {count}")
    print(f"Wrote {path}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m training", description=__doc__)
    parser.add_argument(
        "votes", nargs="*", help=f"any of {', '.join(RECIPES)}, rows, edges; all by default"
    )
    parser.add_argument("--share", type=float, default=1.0, help="of the usual number of cases")
    parser.add_argument("--jobs", type=int, default=-1, help="processes that score the cases")
    parser.add_argument("--cache", type=Path, help="a folder that keeps scores between runs")
    options = parser.parse_args()
    if unknown := set(options.votes) - {*RECIPES, "rows", "edges"}:
        parser.error(f"there is no vote {', '.join(unknown)}")
    for name in (name for name in RECIPES if name in options.votes or not options.votes):
        weights = rebuild(name, options.share, options.jobs, options.cache)
        np.savez(WEIGHTS / f"{name}.npz", **{k: w.astype(np.float32) for k, w in weights.items()})
        print(f"Wrote {WEIGHTS / name}.npz", flush=True)
    if "rows" in options.votes or not options.votes:
        write_rows(rows.all_cases(options.share, options.jobs))
    # The edges' evidence includes the votes, so it comes last.
    if "edges" in options.votes or not options.votes:
        write_edges(edge_cases.all_cases(options.share, options.jobs, options.cache))


if __name__ == "__main__":
    main()
