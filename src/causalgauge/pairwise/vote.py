"""A trained vote over scores, in which a score can only favour its own direction."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TypeAlias

import numpy as np

from causalgauge.numerics.arrays import Floats

Weights: TypeAlias = dict[str, Floats]

# Networks also learn the quirks of the simulations. Mixing in weights that are the same for every
# pair costs little on simulated pairs, and gave better probabilities on real ones.
_FIXED_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Evidence:
    """Measures with a value for each direction, on their last axis.

    A larger value of a measure in `ballots` favours its direction. The outer key names the method
    that the measures come from. Measures in `context` only say how far to trust the others.
    """

    ballots: dict[str, list[Floats]]
    context: list[Floats]

    @property
    def voters(self) -> list[str]:
        """The method behind each measure that votes."""
        return [name for name, measures in self.ballots.items() for _ in measures]

    def inputs(self) -> tuple[Floats, Floats]:
        """Return the (..., k) differences and sums over the directions, voting measures first."""
        measures = [measure for group in self.ballots.values() for measure in group]
        first, second = np.moveaxis(np.array(measures + self.context), (0, -1), (-1, 0))
        return first - second, first + second


@dataclass(frozen=True)
class Tally:
    """Each method's share of the log odds of the first direction, and the log odds of any arrow."""

    votes: dict[str, float]
    arrow: float

    @property
    def score(self) -> float:
        """The log odds of the first direction against the second."""
        return sum(self.votes.values())


def layers(weights: Weights, differences: Floats, sums: Floats) -> list[Floats]:
    """Return each layer of the networks that weigh the votes, as (networks, pairs, units).

    The first layer sees the differences with each sign and adds the two, so what follows is the
    same when x and y are exchanged. The last holds each vote's raw weight, then the arrow's odds.
    """
    odd = differences @ weights["odd"]
    even = sums @ weights["even"] + weights["first_bias"]
    ahead, behind = np.maximum(even + odd, 0), np.maximum(even - odd, 0)
    hidden = np.maximum((ahead + behind) @ weights["hidden"] + weights["hidden_bias"], 0)
    return [ahead, behind, hidden, hidden @ weights["out"] + weights["out_bias"]]


def normalised(weights: Weights, evidence: Evidence) -> tuple[Floats, Floats]:
    """Return (pairs, k) inputs on the scale of the training pairs, with extremes drawn in."""
    differences, sums = np.atleast_2d(*evidence.inputs())
    return (
        2 * np.arcsinh(differences / weights["difference_scale"] / 2),
        2 * np.arcsinh((sums - weights["sum_centre"]) / weights["sum_scale"] / 2),
    )


def weigh(weights: Weights, evidence: Evidence) -> tuple[Floats, Floats]:
    """Return the (pairs, voters) votes and the log odds of an arrow, averaged over the networks."""
    differences, sums = normalised(weights, evidence)
    out = layers(weights, differences, sums)[-1]
    flexible = np.logaddexp(0, out[..., :-1]).mean(axis=0)
    trust = (1 - _FIXED_SHARE) * flexible + _FIXED_SHARE * weights["fixed_trust"]
    return trust * differences[:, : trust.shape[1]], out[..., -1].mean(axis=0)


def tally(name: str, evidence: Evidence) -> Tally:
    """Return the outcome of the shipped vote of this name on one pair."""
    (votes,), (arrow,) = weigh(shipped(name), evidence)
    totals = dict.fromkeys(evidence.ballots, 0.0)
    for voter, vote in zip(evidence.voters, votes.tolist(), strict=True):
        totals[voter] += vote
    return Tally(totals, float(arrow))


@cache
def shipped(name: str) -> Weights:
    """Return the weights that `python -m training` wrote."""
    with files(__package__).joinpath("weights", f"{name}.npz").open("rb") as file:
        return {key: array.astype(float) for key, array in np.load(file).items()}
