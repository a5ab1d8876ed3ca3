"""The default method: a calibrated vote over the other methods' measures."""

from dataclasses import replace
from statistics import fmean

import numpy as np
from scipy.special import expit

from causalgauge.pairwise.ballots import evidence
from causalgauge.pairwise.independence import column_dependence
from causalgauge.pairwise.judgement import Judgement
from causalgauge.pairwise.measures.conditioning import adjusted_pairs, conditional_scores
from causalgauge.pairwise.measures.scores import scores
from causalgauge.pairwise.pair import Scores, as_pair
from causalgauge.pairwise.variables import Observations, is_category
from causalgauge.pairwise.vote import Evidence, Tally, tally

# A direction is claimed when the chance that there is an arrow, and that it points this way,
# reaches this. It was set on simulated pairs, to keep claims on confounded ones well under 20%.
CLAIM = 0.8
_MOST_COLUMN_PAIRS = 8


def judge(seen: Observations, seed: int) -> Judgement:
    """Return the vote; for vectors, its mean over their most dependent pairs of columns."""
    outcome = _mean([_vote(each, seed) for each in _column_pairs(seen)])
    return decide(
        outcome,
        "both directions describe the data about equally well",
        "a hidden common cause could produce the same pattern",
    )


def _vote(seen: Observations, seed: int) -> Tally:
    # No noise model suits a category as effect, so such pairs have a vote of their own.
    name = "category" if any(map(is_category, seen.columns)) else "pair"
    if not seen.given:
        return tally(name, evidence(scores(as_pair(*seen.columns, seed))))
    if name == "pair":
        return tally("given", given_evidence(given_scores(seen, seed)))
    there, back = (tally(name, evidence(scores(pair))) for pair in adjusted_pairs(seen, seed))
    return _mean([there, replace(back, votes={voter: -v for voter, v in back.votes.items()})])


def _mean(tallies: list[Tally]) -> Tally:
    votes = {name: fmean(each.votes[name] for each in tallies) for name in tallies[0].votes}
    return Tally(votes, fmean(each.arrow for each in tallies))


def _column_pairs(seen: Observations) -> list[Observations]:
    """Return pairs of one column of x and one of y. Each is itself a cause and its effect."""
    if seen.x.scalar and seen.y.scalar:
        return [seen]
    shared = column_dependence(seen.x, seen.y).round(9)
    least = max(np.sort(shared, axis=None)[-_MOST_COLUMN_PAIRS:][0], shared.max() / 4)
    return [
        replace(seen, x=seen.x.only(i), y=seen.y.only(j)) for i, j in np.argwhere(shared >= least)
    ]


def decide(outcome: Tally, if_even: str, if_no_arrow: str) -> Judgement:
    """Return a vote's judgement, with one of the two doubts if it falls short of a claim."""
    sureness, doubt = expit(abs(outcome.score)), None
    if sureness * expit(outcome.arrow) < CLAIM:
        doubt = if_even if sureness < CLAIM else if_no_arrow
    return Judgement(outcome.score, doubt, float(expit(outcome.score)), outcome.votes)


def given_scores(seen: Observations, seed: int) -> Scores:
    """Return the conditional measures, and the plain vote on each direction's adjusted pair."""
    found = conditional_scores(as_pair(*seen.columns, seed, seen.given), seen.given)
    plain = [scores(pair) for pair in adjusted_pairs(seen, seed)]
    tallies = [tally("pair", evidence(each)) for each in plain]
    return found | {
        "vote": np.array([each.score for each in tallies]),
        "arrow": np.array([each.arrow for each in tallies]),
        "left_best": np.array([each["fine_best"][0] for each in plain]),
        "commonest": np.array([each["commonest"][0] for each in plain]),
        "levels": np.array([each["levels"][0] for each in plain]),
        "gaussianity": np.array([each["gaussianity"][0] for each in plain]),
    }


def given_evidence(found: Scores) -> Evidence:
    """Return the measures of `given_scores` as evidence."""
    explained = {model: found[f"explained_{model}"] for model in ("scaled", "additive", "best")}
    most = np.max(list(explained.values()), axis=(0, -1))[..., None]
    fit = {m: -np.arcsinh((most - nats) * np.sqrt(found["rows"])) for m, nats in explained.items()}
    ballots = {
        "location-scale": [fit["scaled"], -found["left_scaled"]],
        "anm": [fit["additive"], -found["left_additive"]],
        "best-model": [fit["best"], -found["left_best"]],
        "adjusted-pairs": [found["vote"], found["arrow"]],
    }
    context = [found[name] for name in ("commonest", "levels", "gaussianity")]
    return Evidence(ballots, [np.log(found["rows"]), np.arcsinh(10 * explained["best"]), *context])
