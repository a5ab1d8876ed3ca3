"""Hugin's .net language, for networks of discrete chance nodes."""

import numpy as np

from causalgauge.data.errors import InputError
from causalgauge.read.models.draft import Draft, numbers, unsupported
from causalgauge.read.models.scanner import Scanner, words

_OTHER_KINDS = ("continuous", "decision", "utility", "function", "instance", "temporal")


def parse_hugin(text: str) -> Draft:
    """Return the network in a Hugin file. Nodes and potentials may come in any order."""
    scanner, draft, potentials = Scanner(text, r"%[^\n]*"), Draft(), []
    with scanner.naming_the_line():
        while not scanner.at_end():
            start, keyword = scanner.position, scanner.word("a block")
            if keyword == "discrete":
                keyword = scanner.word("'node'")
            if keyword == "node":
                _node(scanner, draft)
            elif keyword in ("net", "potential"):
                potentials += [scanner.position] * (keyword == "potential")
                scanner.until("{")
                scanner.until("}")
            elif keyword in _OTHER_KINDS:
                name = scanner.word("a name")
                raise unsupported(scanner.word("a name") if name == "node" else name, keyword)
            elif keyword == "class":
                raise InputError("Classes are not supported. Save the model as a flat network.")
            else:
                scanner.position = start
                raise scanner.unexpected("'node' or 'potential'")
        for scanner.position in potentials:
            _potential(scanner, draft)
    return draft


def _attributes(scanner: Scanner) -> dict[str, str]:
    """Return the text of each `name = value;` up to the closing brace."""
    found = {}
    while not scanner.accept("}"):
        name = scanner.word("an attribute")
        scanner.expect("=")
        found[name] = scanner.until(";")
    return found


def _node(scanner: Scanner, draft: Draft) -> None:
    node = scanner.word("a name")
    scanner.expect("{")
    listed = _attributes(scanner).get("states", "").strip()
    labels = words(listed.removeprefix("(").removesuffix(")"))
    # Hugin leaves the labels empty unless the user types some.
    draft.declare(node, [label or str(position) for position, label in enumerate(labels)])


def _potential(scanner: Scanner, draft: Draft) -> None:
    scanner.expect("(")
    heads, _, parents = scanner.until(")").partition("|")
    if len(names := words(heads)) != 1:
        raise InputError("A potential must have one node before '|'. Give each node its own.")
    node, shape = draft.open_table(names[0], words(parents))
    scanner.expect("{")
    attributes = _attributes(scanner)
    if "data" in attributes:
        table = draft.tables[node] = numbers(attributes["data"], node, shape)
        # Hugin takes rows as weights. One with a fraction was meant to sum to 1, and is checked.
        totals = np.where((table == 0) | (table >= 1), table, np.nan).sum(axis=-1, keepdims=True)
        if (weights := np.isfinite(totals) & (totals > 1)).any():
            np.divide(table, totals, out=table, where=weights)
            draft.weighted.append(node)
    elif "model_data" in attributes:
        raise unsupported(node, "expression")
