"""The Bayesian Interchange Format (BIF), as bnlearn, pgmpy, pyAgrum and JavaBayes write it."""

import numpy as np

from causalgauge.data.errors import InputError
from causalgauge.models.exact.probability_tables import row_name, state_index
from causalgauge.numerics.arrays import Floats
from causalgauge.read.models.draft import Draft, numbers, unsupported
from causalgauge.read.models.scanner import Scanner, items, split

# Two slashes after a colon are part of an address.
_COMMENT = r"(?<!:)//[^\n]*|/\*.*?(?:\*/|\Z)"


def parse_bif(text: str) -> Draft:
    """Return the network in a BIF file. Variables and tables may come in any order."""
    scanner, draft, tables = Scanner(text, _COMMENT), Draft(), []
    with scanner.naming_the_line():
        while not scanner.at_end():
            start, keyword = scanner.position, scanner.word("a block").casefold()
            if keyword == "variable":
                _variable(scanner, draft)
                continue
            if keyword not in ("network", "probability"):
                scanner.position = start
                raise scanner.unexpected("'variable' or 'probability'")
            if keyword == "probability":
                tables.append(scanner.position)
            scanner.until("{")
            scanner.until("}")
            scanner.accept(";")
        for scanner.position in tables:
            _probability(scanner, draft)
    return draft


def _variable(scanner: Scanner, draft: Draft) -> None:
    node = "".join(items(scanner.until("{", barred="};"), expected=1))
    typed = False
    while not scanner.accept("}"):
        if scanner.accept("property"):
            scanner.until(";", barred="")
            continue
        scanner.expect("type")
        if (kind := scanner.word("'discrete'")).casefold() != "discrete":
            raise unsupported(node, kind)
        scanner.expect("[")
        count = scanner.until("]").strip()
        scanner.expect("{")
        states = items(scanner.until("}", barred="{"), expected=1 if count == "1" else None)
        if count != str(len(states)):
            raise InputError(
                f"Node '{node}' declares {count[:20]} states and lists {len(states)}. Correct one."
            )
        draft.declare(node, states)
        scanner.accept(";")
        typed = True
    if not typed:
        raise InputError(
            f"Node '{node}' has no states. Add a line 'type discrete [ 2 ] {{ a, b }};'."
        )
    scanner.accept(";")


def _probability(scanner: Scanner, draft: Draft) -> None:
    scanner.expect("(")
    node, *parents = _family(scanner.until("{").rstrip().removesuffix(")"), draft)
    node, shape = draft.open_table(node, parents)
    table, default = np.full(shape, np.nan), None
    while not scanner.accept("}"):
        if scanner.accept("("):
            _row(scanner.until(";"), node, table, draft)
        elif scanner.accept("table"):
            # In this form the node's own states change slowest.
            values = numbers(scanner.until(";"), node, (shape[-1], *shape[:-1]))
            table = np.moveaxis(values, 0, -1)
        elif scanner.accept("default"):
            default = numbers(scanner.until(";"), node, shape[-1:])
        elif scanner.accept("property"):
            scanner.until(";", barred="")
        else:
            raise scanner.unexpected(f"a row of '{node}'")
    unset = np.isnan(table).all(axis=-1)
    if default is not None:
        table[unset] = default
    elif unset.any():
        causes = {parent: draft.states[parent] for parent in draft.parents[node]}
        raise InputError(f"{row_name(node, causes, int(unset.argmax()))} is missing. Add it.")
    draft.tables[node] = table


def _family(heading: str, draft: Draft) -> list[str]:
    """Return the node and then its parents, from "a | b, c" or the older "a b c"."""
    names = []
    for side in split(heading, "|"):
        names += items(side, expected=1 if side.strip() in draft.states else None)
    if not names:
        raise InputError("A table names no node. Write 'probability ( node | parents )'.")
    return names


def _row(statement: str, node: str, table: Floats, draft: Draft) -> None:
    # State names may hold brackets themselves, so the key ends at the last one.
    key, _, values = statement.rpartition(")")
    parents = draft.parents[node]
    states = items(key, expected=len(parents))
    if len(states) != len(parents):
        raise InputError(
            f"A row of '{node}' names {len(states)} states for {len(parents)} parents. Correct it, "
            "or check for a missing semicolon before it."
        )
    named = zip(parents, states, strict=True)
    position = tuple(state_index(parent, draft.states[parent], state) for parent, state in named)
    if not np.isnan(table[position][0]):
        raise InputError(f"The row of '{node}' for ({', '.join(states)}) comes twice. Remove one.")
    table[position] = numbers(values, node, table.shape[-1:])
