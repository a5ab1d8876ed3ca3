"""The default method: a calibrated vote over the other methods' measures."""

from collections.abc import Sequence
from statistics import fmean

from scipy.special import expit

from causalgauge.data.table import Column
from causalgauge.pairwise.ballots import evidence
from causalgauge.pairwise.judgement import Judgement
from causalgauge.pairwise.measures.scores import scores
from causalgauge.pairwise.pair import Pair, as_pair
from causalgauge.pairwise.vote import Tally, tally

# A direction is claimed when the chance that there is an arrow, and that it points this way,
# reaches this. It was set on simulated pairs, to keep claims on confounded ones well under 20%.
CLAIM = 0.8


def judge(pairs: Sequence[Pair]) -> Judgement:
    """Return the vote; for vectors, its mean over their most dependent pairs of columns."""
    outcome = _mean([_vote(pair) for pair in pairs])
    return decide(
        outcome,
        "both directions describe the data about equally well",
        "a hidden common cause could produce the same pattern",
    )


def vote_on(x: Column, y: Column, given: tuple[Column, ...] = ()) -> Tally:
    """Return the vote on complete columns that vary, with no test of independence.

    Its `score` is the log odds of x -> y against y -> x, and its `arrow` those of either against
    a linear-Gaussian or purely confounded pair.
    """
    return _vote(as_pair(x, y, given=given))


def _vote(pair: Pair) -> Tally:
    # No noise model suits a category as effect, so such pairs have a vote of their own.
    category = any(pair.nominal) or any(len(counts) == 2 for _, _, counts in pair.ties)
    name = "category" if category else "given" if pair.given else "pair"
    found = tally(name, evidence(scores(pair)))
    if category and pair.given:
        # That vote was trained without further causes, and beside them it reverses logistic links.
        return Tally({voter: odds / 2 for voter, odds in found.votes.items()}, found.arrow)
    return found


def _mean(tallies: list[Tally]) -> Tally:
    votes = {name: fmean(each.votes[name] for each in tallies) for name in tallies[0].votes}
    return Tally(votes, fmean(each.arrow for each in tallies))


def decide(outcome: Tally, if_even: str, if_no_arrow: str) -> Judgement:
    """Return a vote's judgement, with one of the two doubts if it falls short of a claim."""
    sureness, doubt = expit(abs(outcome.score)), None
    if sureness * expit(outcome.arrow) < CLAIM:
        doubt = if_even if sureness < CLAIM else if_no_arrow
    return Judgement(outcome.score, doubt, float(expit(outcome.score)), outcome.votes)
