"""From a link's evidence to the odds of its direction, with weights learned from labelled tables.

A likelihood ratio between two inexact models is no probability. So there are two sets of weights,
one for tables that the model could have made and one for the rest, mixed by a `trust` that rises
with the fit. No term has an intercept, so reversing the link exactly flips the odds.
"""

import json
import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TypeAlias

from scipy.special import expit, logit

from causalgauge.data.table import Column
from causalgauge.discovery.orientation.evidence import Evidence, Measures, name_measures

Weights: TypeAlias = dict[str, Measures]

# An edge is decided from this probability on.
DECIDED = 0.9
# Evidence of these log odds, from a model that fits, shows that a name means something else here.
_STRONG = 4.0
_MOST_UNSHOWN = 0.45
# On real tables, odds too faint to decide hold less often than they say. Chosen on the folds.
_FAINT = 0.25


@dataclass(frozen=True)
class Odds:
    """The log odds of a link's direction by source, and the chance that a hidden cause made it."""

    graph: float = 0.0
    marginals: float = 0.0
    name: float = 0.0
    experiment: float = 0.0
    outcome: float = 0.0
    propagation: float = 0.0
    trust: float = 0.0
    hidden: float = 0.0

    @property
    def total(self) -> float:
        """The log odds of the link's direction against its reverse."""
        return (
            self.graph
            + self.marginals
            + self.name
            + self.experiment
            + self.outcome
            + self.propagation
        )

    def probability(self, log_odds: float) -> float:
        """Return the probability of a direction with these odds, less the doubt of any arrow."""
        log_odds *= min(abs(log_odds) / logit(DECIDED), 1) ** (_FAINT * (1 - self.trust))
        # A trace is kept, so that a confounded link still has a likelier order.
        return float(0.5 + (expit(log_odds) - 0.5) * max(1 - 2 * self.hidden, 0.01))


def odds_of(evidence: Evidence, weights: Weights | None = None) -> Odds:
    """Return the odds that the evidence gives, by default under the shipped weights."""
    known = weights or shipped()
    trust = trust_of(evidence, known["trust"])
    sums = {part: _summed(own, known[part]) for part, own in terms(evidence, trust).items()}
    graph = sums["exact"] + sums["inexact"]
    name = outranked(sums["names"] + sums["names_alone"], sums["exact"])
    hidden, unrelated = (
        _doubt(evidence, known[part], name, trust) for part in ("hidden", "unrelated")
    )
    if evidence.inert and abs(sums["exact"]) <= _STRONG:
        # Age does not cause sex, nor latitude longitude: the sampling tied them.
        unrelated = max(unrelated, _MOST_UNSHOWN)
    return Odds(
        graph, sums["marginals"], name, trust=trust, hidden=hidden if hidden > 0.5 else unrelated
    )


def _doubt(evidence: Evidence, weights: Measures, name: float, trust: float) -> float:
    """Return the chance that a link is no arrow or, by other weights, not even a path."""
    # A column whose name puts it first, such as age, seldom has a hidden cause.
    doubt = float(expit(_summed(evidence.hidden, weights) - abs(name)))
    # Where no model fits, every link looks confounded. But misfit seldom makes parents cancel, or
    # leaves strongly dependent noise in a pair that was recorded without ties.
    plain = max(
        evidence.sign("cancelled"), evidence.sign("pair_dependence") * evidence.sign("untied")
    )
    doubt *= 1 - (1 - trust) * (1 - plain)
    # A link that is merely weak is not `<->`.
    return min(doubt, 1.0 if evidence.shows_hidden else _MOST_UNSHOWN)


def stated(probability: float) -> float:
    """Return a probability rounded down, which keeps an undecided edge below the threshold."""
    return math.floor(probability * 1000) / 1000


def name_odds(cause: Column, effect: Column) -> float:
    """Return the log odds of an arrow by the columns' names alone."""
    return _summed(name_measures(cause, effect), shipped()["names_alone"])


def outranked(prior: float, data: float) -> float:
    """Return a prior's log odds, or none if strong evidence shows that it does not apply."""
    return 0.0 if abs(data) > _STRONG and prior * data < 0 else prior


def trust_of(evidence: Evidence, weights: Measures) -> float:
    """Return the probability that the table is one that the model could have made."""
    return float(expit(_summed(evidence.fit, weights)))


def terms(evidence: Evidence, trust: float) -> dict[str, Measures]:
    """Return the measures that each set of weights multiplies."""
    parts = {
        "exact": (evidence.graph, trust),
        "inexact": (evidence.graph, 1 - trust),
        "marginals": (evidence.marginals, 1 - trust),
        "names": (evidence.names, 1 - trust),
        # Without marginals beside them, names have more to say.
        "names_alone": (evidence.names, trust),
    }
    return {part: {k: share * x for k, x in own.items()} for part, (own, share) in parts.items()}


def _summed(measures: Measures, weights: Measures) -> float:
    return sum(weights.get(name, 0.0) * value for name, value in measures.items())


@cache
def shipped() -> Weights:
    """Return the weights that `python -m training edges` wrote."""
    return json.loads(files(__package__).joinpath("weights.json").read_text("utf-8"))
