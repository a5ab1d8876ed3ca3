"""Linear-Gaussian networks in pgmpy's JSON."""

import json
from typing import Any

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.graph import Pair, as_pairs
from causalgauge.models.exact.linear_gaussian import LinearGaussian
from causalgauge.models.exact.signatures import checked_parents
from causalgauge.models.requests import listed

_INTERCEPT = "(Intercept)"


def parse_gaussian_json(text: str, source: str) -> LinearGaussian:
    """Return the model whose "cpds" give each node's coefficients, variance and parents."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not valid JSON ({error}). Correct the file there.") from None
    if not isinstance(content, dict) or not isinstance(cpds := content.get("cpds"), dict):
        raise InputError('The JSON has no "cpds" object. Use a Gaussian network that pgmpy saved.')
    if bare := [node for node in listed(content.get("nodes", ())) if node not in cpds]:
        raise InputError(f'There is no entry in "cpds" for {quoted(bare)}. Add one for each node.')
    coefficients: dict[Pair, float] = {}
    noise, intercepts = {}, {}
    for node, cpd in cpds.items():
        if not isinstance(cpd, dict) or not isinstance(cpd.get("coefficients"), dict):
            raise InputError(f"Node '{node}' has no \"coefficients\" object. Add it.")
        weights = {name: _scalar(value) for name, value in cpd["coefficients"].items()}
        intercepts[node], noise[node] = weights.pop(_INTERCEPT, 0.0), _scalar(cpd.get("variance"))
        if set(listed(cpd.get("parents", weights))) != set(weights):
            raise InputError(f"Node '{node}' needs one coefficient for each parent. Match them up.")
        parents = checked_parents(node, weights, cpds)
        coefficients |= {(p, node): a for p, a in zip(parents, weights.values(), strict=True)}
    arcs = as_pairs(content.get("arcs", coefficients), '"arcs"')
    for cause, effect in sorted(set(arcs) ^ set(coefficients)):
        raise InputError(f'{cause} -> {effect} is in only one of "arcs" and "cpds". Match them up.')
    return LinearGaussian(coefficients, noise, intercepts=intercepts, source=source)


def _scalar(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value
