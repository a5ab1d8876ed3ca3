"""The rival measures in a discrete network (Janzing et al. 2013, sections 1.1, 3 and 4).

X stands for the cut parents, Z for the kept ones and Y for the target.
"""

import numpy as np

from causalgauge.models.exact.discrete_network import DiscreteNetwork
from causalgauge.models.exact.probability_tables import States
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.contraction import TooDense
from causalgauge.queries.exact.family import ROUNDING, Family, entropy, excess
from causalgauge.queries.exact.state_order import state_order, state_values
from causalgauge.queries.rivals.findings import CONSTANT, NO_MEAN, ONE_CAUSE, TWO_STATES, Findings

_TOO_DENSE = "The network is too dense to compute this intervention within its memory limit."


def discrete_rivals(
    network: DiscreteNetwork, family: Family, target: str, cut: tuple[str, ...]
) -> Findings:
    """Return the measures of a target whose parents are distributed as in `family`."""
    causes = network.parents[target]
    axes = tuple(map(causes.index, cut))
    kept = tuple(axis for axis in range(len(causes)) if axis not in axes)
    inputs, pair = family.weights.sum(kept), family.joint.sum(kept)
    repertoire, observed = _repertoire(family, axes), _observed(family, axes)
    excluded = (family.table * family.marginal(axes)[..., None]).sum(axes, keepdims=True)
    found = Findings()
    found.values = {
        "mutual_information": _information(pair),
        "conditional_mutual_information": observed,
        "source_exclusion": family.divergence(excluded, axes),
        "observed_influence": observed,
        "remainder": excess(family.strength(axes), observed),
        "repertoire": max(repertoire, 0.0),
        "remaining_variability": family.variability,
        "anova_fraction": _anova(pair, _scores(network.states[target])),
    }
    try:
        response = network.joint([*cut, target], forced=cut)
        given_kept = network.joint(causes, forced=[causes[axis] for axis in kept])
    except TooDense:
        names = ("information_flow", "information_flow_do", "average_causal_effect")
        found.values |= dict.fromkeys(names, _TOO_DENSE)
        return found
    flowing = Family(given_kept * family.marginal(kept), family.table)
    found.values["information_flow"] = _information(inputs[..., None] * response)
    found.values["information_flow_do"] = _observed(flowing, axes)
    _add_average_effect(found, network, response, target, cut)
    return found


def _repertoire(family: Family, axes: tuple[int, ...]) -> float:
    """Return H(Y | Z)."""
    return entropy(family.joint.sum(axes)) - entropy(family.weights.sum(axes))


def _observed(family: Family, axes: tuple[int, ...]) -> float:
    """Return I(X; Y | Z)."""
    return excess(_repertoire(family, axes), family.variability)


def _information(joint: Floats) -> float:
    """Return the mutual information between the last axis and all others."""
    flat = joint.reshape(-1, joint.shape[-1])
    return excess(entropy(flat.sum(axis=0)) + entropy(flat.sum(axis=1)), entropy(flat))


def _scores(states: States) -> Floats | None:
    """Return a number for each state: its own, or 0 and 1 for the lower and higher of two."""
    values, order = state_values(states), state_order(states)
    if values is not None or len(states) > 2:
        return values
    return np.arange(len(states), dtype=float) if order is None else order.astype(float)


def _anova(pair: Floats, scores: Floats | None) -> float | str:
    """Return Var(E[Y | X]) / Var(Y)."""
    if scores is None:
        return NO_MEAN
    flat = pair.reshape(-1, len(scores))
    flat, outcome = flat[flat.sum(axis=1) > 0], flat.sum(axis=0)
    if np.count_nonzero(outcome) < 2:
        return CONSTANT
    centred = scores - outcome @ scores
    explained = ((flat @ centred) ** 2 / flat.sum(axis=1)).sum()
    return excess(float(explained / (outcome @ centred**2)), 0.0)


def _add_average_effect(
    found: Findings, network: DiscreteNetwork, response: Floats, target: str, cut: tuple[str, ...]
) -> None:
    """Add E[Y | do(X = higher state)] - E[Y | do(X = lower state)], along all paths."""
    causes, effects = network.states[cut[0]], network.states[target]
    levels, scores = _scores(causes), _scores(effects)
    if len(cut) > 1:
        found.values["average_causal_effect"] = ONE_CAUSE
    elif len(causes) != 2 or levels is None:
        found.values["average_causal_effect"] = TWO_STATES
    elif scores is None:
        found.values["average_causal_effect"] = NO_MEAN
    else:
        low, high = np.argsort(levels)
        change = float((response[high] - response[low]) @ scores)
        found.values["average_causal_effect"] = (
            change * (abs(change) > ROUNDING * np.ptp(scores)) + 0.0
        )
        outcome = f"the mean of {target}"
        if state_values(effects) is None:
            outcome = f"P({target} = {effects[scores.argmax()]})"
        found.notes.append(
            f"The average causal effect is the change in {outcome} when {cut[0]} is set to "
            f"{causes[high]} in place of {causes[low]}."
        )
