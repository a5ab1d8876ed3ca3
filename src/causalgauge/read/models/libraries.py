"""The model objects of pgmpy and pyAgrum, known by their methods so that neither is imported."""

from typing import Any

import numpy as np

from causalgauge.data.errors import InputError, quoted
from causalgauge.models.exact.linear_gaussian import LinearGaussian
from causalgauge.models.exact.probability_tables import state_index
from causalgauge.read.models.draft import Draft, unsupported


def from_library(model: Any) -> Draft | LinearGaussian:
    """Return the content of another library's Bayesian network."""
    if hasattr(model, "get_cpds"):
        return _from_pgmpy(model)
    if hasattr(model, "cpt") and hasattr(model, "names"):
        return _from_pyagrum(model)
    if hasattr(model, "coefArc"):
        return _from_pyagrum_gaussian(model)
    raise InputError(f"A {type(model).__name__} is not a model. Use fit or read_model to get one.")


def _from_pgmpy(model: Any) -> Draft | LinearGaussian:
    if hasattr(model, "get_inter_edges"):
        raise InputError("Dynamic networks are not supported. Unroll the network over its steps.")
    cpds = {cpd.variable: cpd for cpd in model.get_cpds()}
    if bare := [node for node in model.nodes() if node not in cpds]:
        raise InputError(f"There is no table for {quoted(bare)}. Add it with add_cpds.")
    gaussian = all(hasattr(cpd, "beta") for cpd in cpds.values())
    for node, cpd in cpds.items():
        if not gaussian and not hasattr(cpd, "state_names"):
            raise unsupported(node, type(cpd).__name__)
        if set(cpd.variables[1:]) != set(model.predecessors(node)):
            raise InputError(
                f"The table and the arrows of '{node}' name different parents. Mend one."
            )
    if gaussian:
        return LinearGaussian(
            {
                (parent, node): float(weight)
                for node, cpd in cpds.items()
                for parent, weight in zip(cpd.variables[1:], cpd.beta[1:], strict=True)
            },
            {node: float(cpd.std) ** 2 for node, cpd in cpds.items()},
            intercepts={node: float(cpd.beta[0]) for node, cpd in cpds.items()},
        )
    return _pgmpy_tables(cpds)


def _pgmpy_tables(cpds: dict[Any, Any]) -> Draft:
    draft = Draft()
    for node, cpd in cpds.items():
        draft.declare(str(node), cpd.state_names[node])
    for node, cpd in cpds.items():
        parents = cpd.variables[1:]
        name, _ = draft.open_table(str(node), [str(parent) for parent in parents])
        table = np.moveaxis(np.asarray(cpd.values, dtype=float), 0, -1)
        # A table may list a parent's states in an order of its own, or just number them.
        for axis, parent in enumerate(parents):
            own, wanted = tuple(cpd.state_names[parent]), draft.states[str(parent)]
            if own != tuple(range(len(wanted))) or set(own) == set(wanted):
                where = f"{parent}, as the table of {node} has it"
                table = table.take([state_index(where, own, state) for state in wanted], axis)
        draft.tables[name] = table
    return draft


def _from_pyagrum(model: Any) -> Draft:
    variables = {node: model.variable(node) for node in sorted(model.nodes())}
    draft = Draft()
    for node, variable in variables.items():
        if hasattr(model, "isChanceNode") and not model.isChanceNode(node):
            raise unsupported(
                variable.name(), "decision" if model.isDecisionNode(node) else "utility"
            )
        draft.declare(variable.name(), variable.labels())
    for node in variables:
        # The axes of pyAgrum's arrays run opposite to the names of its tables.
        *parents, name = reversed(model.cpt(node).names)
        draft.open_table(name, parents)
        draft.tables[name] = model.cpt(node).toarray()
    return draft


def _from_pyagrum_gaussian(model: Any) -> LinearGaussian:
    variables = model.variables()
    return LinearGaussian(
        {(model.name(a), model.name(b)): model.coefArc(a, b) for a, b in sorted(model.arcs())},
        {variable.name(): variable.sigma() ** 2 for variable in variables},
        intercepts={variable.name(): variable.mu() for variable in variables},
    )
