"""The direction of one link that is taken to be there, by the model that orients every link."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from causalgauge.data.knowledge import Knowledge
from causalgauge.data.table import Column, Table
from causalgauge.discovery.orientation.calibration import DECIDED, odds_of
from causalgauge.discovery.problem import Problem
from causalgauge.discovery.survey import skeletons, survey
from causalgauge.pairwise.judgement import Judgement
from causalgauge.pairwise.variables import Observations


def judge(seen: Observations, seed: int, use_names: bool) -> Judgement | None:
    """Return the odds of x -> y with the given columns as causes of both.

    It is None if the units leave too little to compare.
    """
    problem = _problem(seen, seed, use_names)
    evidence = survey(problem, skeletons(problem)).evidence
    if (found := next((e for e in evidence if e.link.basis != "knowledge"), None)) is None:
        return None
    odds, sign = odds_of(found), 1 if problem.table.names[found.link.cause] == seen.x.name else -1
    # The pair methods share the graph's part as they do in their own vote.
    total = sum(found.votes.values())
    shares = {name: vote / total for name, vote in found.votes.items()} if total else {"fit": 1.0}
    votes = {name: share * odds.graph for name, share in shares.items()}
    votes |= {name: part for name in ("marginals", "name") if abs(part := getattr(odds, name)) > 0}
    doubt, notes = None, []
    if odds.probability(abs(odds.total)) < DECIDED:
        doubt = (
            "a hidden common cause could produce the same pattern"
            if expit(abs(odds.total)) >= DECIDED or odds.hidden > 0.5
            else "both directions describe the data about equally well"
        )
    elif odds.probability(abs(odds.total) - odds.name * odds.total / abs(odds.total)) < DECIDED:
        notes.append("The columns' names decided this. To do without them, give --ignore-names.")
    return Judgement(odds.total, doubt, odds.probability(odds.total), votes, tuple(notes)).signed(
        sign
    )


def clustered_p_value(seen: Observations) -> float:
    """Return the p-value of independence within the units, or between them for a unit's trait."""
    problem = _problem(seen, 0, False)
    x, y = (problem.table.names.index(name) for name in (seen.x.name, seen.y.name))
    return problem.p_value(x, y, set(range(len(problem.table.columns))) - {x, y})


def _problem(seen: Observations, seed: int, use_names: bool) -> Problem:
    names = seen.x.name, seen.y.name
    ends = [
        replace(_skewed_right(column), name=name)
        for column, name in zip(seen.columns, names, strict=True)
    ]
    given = [replace(column, name=f"\0{place}") for place, column in enumerate(seen.given)]
    knowledge = Knowledge(required=[(column.name, name) for column in given for name in names])
    table = Table((*ends, *given), groupings=() if seen.units is None else (seen.units,))
    return Problem.of(table, knowledge, seed, use_names).joining([names], only=True)


def _skewed_right(column: Column) -> Column:
    """Return the column with the sign under which a change of sign changes nothing."""
    if column.levels or np.mean((column.values - column.values.mean()) ** 3) >= 0:
        return column
    return replace(column, values=-column.values)
