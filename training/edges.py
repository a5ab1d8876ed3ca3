"""Fits the weights that turn a link's evidence into a probability: four logistic regressions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import starmap

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from causalgauge.discovery.orientation.calibration import Weights, odds_of, terms, trust_of
from causalgauge.discovery.orientation.evidence import Measures
from training.edge_cases import Case

_FOLDS = 5
# The prior odds that a table is real, chosen on the folds.
_REAL_ODDS = 8.0
# Precisions of the Gaussian priors on the weights. That of the directions was chosen on the folds.
_TRUST, _DIRECTION, _HIDDEN = 0.3, 4.0, 1.0


def logistic(
    rows: Sequence[dict], targets: Sequence[float], weights: Sequence[float], precision: float
) -> dict:
    """Return the weight of each measure in a penalised logistic regression with no intercept."""
    names = sorted({name for row in rows for name in row})
    x = np.array([[row.get(name, 0.0) for name in names] for row in rows])
    y, w = np.array(targets, float), np.array(weights, float)

    def loss(beta):
        odds = x @ beta
        total = w @ (np.logaddexp(0, odds) - y * odds) + precision * beta @ beta / 2
        return total, (w * (expit(odds) - y)) @ x + precision * beta

    best = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return dict(zip(names, best.round(3).tolist(), strict=True))


def fit(cases: Sequence[Case]) -> Weights:
    """Return the weights for these cases."""
    # The links of one table share their faults, so each counts for less in a large one.
    sizes = Counter(case.table for case in cases)
    shares = [sizes[case.table] ** -0.5 for case in cases]
    simulated = [not case.source for case in cases]
    real = _REAL_ODDS * np.dot(shares, simulated) / np.dot(shares, np.logical_not(simulated))
    balance = np.where(simulated, 1, real)
    trust = logistic([c.evidence.fit for c in cases], simulated, shares * balance, _TRUST)
    known = [case for case in cases if not case.source]
    signs, ones = [c.evidence.hidden for c in known], [1] * len(known)
    hidden = logistic(signs, [c.indirect or not c.truth for c in known], ones, _HIDDEN)
    unrelated = logistic(signs, [not c.truth for c in known], ones, _HIDDEN)
    return {"trust": trust, **_directions(cases, trust), "hidden": hidden, "unrelated": unrelated}


def folds_of(sources: Iterable[str]) -> dict[str, int]:
    """Deal the R packages of the real cases into folds of about equal size."""
    sizes = Counter(filter(None, sources))
    return {source: place % _FOLDS for place, (source, _) in enumerate(sizes.most_common())}


def held_out(cases: Sequence[Case]) -> dict[str, list[float]]:
    """Return the probability given to each real link's true direction, with names and without.

    Each comes from weights that saw no table of its source package.
    """
    fold = folds_of(case.source for case in cases)
    found: dict[str, list[float]] = defaultdict(list)
    for part in sorted(set(fold.values())):
        weights = fit([case for case in cases if fold.get(case.source) != part])
        for evidence, truth, table, *_ in (c for c in cases if fold.get(c.source) == part):
            kind = "pairs" if table.endswith(" pairs") else "links"
            views = {"with": evidence, "without": replace(evidence, names={})} if truth else {}
            for names, each in views.items():
                odds = odds_of(each, weights)
                chance = round(odds.probability(truth * odds.total), 4)
                found[f"{kind} {names} names"].append(chance)
    return found


def _directions(cases: Sequence[Case], trust: Measures) -> Weights:
    judged = [case for case in cases if case.truth]
    sizes = Counter(case.table for case in judged)
    rows, targets, shares = [], [], []
    for case in judged:
        # A real table is seen with its names and without, as users bring both.
        own = case.evidence, trust_of(case.evidence, trust)
        unnamed = replace(case.evidence, names={}), own[1]
        names_alone = replace(case.evidence, graph={}), 1.0
        for parts in starmap(terms, (own, unnamed, names_alone) if case.source else (own,)):
            rows.append({(part, name): x for part, own in parts.items() for name, x in own.items()})
            targets.append(case.truth > 0)
            # A simulated table that looks real must not teach the weights for real ones.
            shares.append(sizes[case.table] ** -0.25 if case.source else own[1])
    weights: Weights = {}
    for (part, name), weight in logistic(rows, targets, shares, _DIRECTION).items():
        weights.setdefault(part, {})[name] = weight
    return weights
