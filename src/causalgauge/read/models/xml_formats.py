"""XMLBIF and GeNIe's .xdsl."""

import math
import re
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, fromstring

from causalgauge.data.errors import InputError
from causalgauge.models.exact.probability_tables import normalised, state_index
from causalgauge.numerics.arrays import Floats
from causalgauge.read.models.draft import Draft, numbers, unsupported


def parse_xml(text: str) -> Draft:
    """Return the network in either format. Entities are never expanded or fetched."""
    try:
        # The text is already decoded, and a blank line may have crept in above the declaration.
        root = fromstring(re.sub(r"<\?xml\s[^<>]*>", "", text, count=1))
    except DefusedXmlException:
        raise InputError("It declares XML entities, which are not read. Remove them.") from None
    except ParseError as error:
        raise InputError(f"It is not valid XML ({error}). Correct the file there.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].casefold()
    if root.tag == "bif":
        return _xmlbif(root)
    if root.tag != "smile":
        raise InputError(f"The XML starts with <{root.tag}>. Save the model as XMLBIF or .xdsl.")
    draft = _xdsl(root)
    if "created by pyAgrum" in text[:500] and any(len(p) > 1 for p in draft.parents.values()):
        raise InputError(
            "pyAgrum orders the rows of .xdsl tables differently from GeNIe, so this file is "
            "ambiguous. Save it as BIF, or pass the pyAgrum network itself."
        )
    return draft


def _texts(element: Element, tag: str) -> list[str]:
    return [(child.text or "").strip() for child in element.iterfind(tag)]


def _text(element: Element, tag: str) -> str:
    return " ".join(_texts(element, tag))


def _xmlbif(root: Element) -> Draft:
    if len(root.findall("network")) > 1:
        raise InputError("The file holds several networks. Save each in a file of its own.")
    draft = Draft()
    for variable in root.iter("variable"):
        node, kind = _text(variable, "name"), variable.get("TYPE") or variable.get("type", "nature")
        if kind.casefold() not in ("nature", "chance", "discrete"):
            raise unsupported(node, kind)
        draft.declare(node, _texts(variable, "outcome"))
    for definition in root.iter("definition"):
        node, shape = draft.open_table(_text(definition, "for"), _texts(definition, "given"))
        draft.tables[node] = numbers(_text(definition, "table"), node, shape)
    return draft


def _xdsl(root: Element) -> Draft:
    draft, elements = Draft(), root.findall("nodes/*")
    for element in elements:
        node = element.get("id", "")
        if element.tag not in ("cpt", "deterministic", "noisymax"):
            raise unsupported(node, element.tag)
        if "dynamic" in element.attrib:
            raise unsupported(node, "temporal")
        draft.declare(node, [state.get("id", "") for state in element.iterfind("state")])
    for element in elements:
        node, shape = draft.open_table(element.get("id", ""), _text(element, "parents").split())
        if element.tag == "cpt":
            draft.tables[node] = numbers(_text(element, "probabilities"), node, shape)
        elif element.tag == "deterministic":
            draft.tables[node] = _deterministic(element, node, shape, draft)
        else:
            draft.tables[node] = _noisy_max(element, node, shape)
    return draft


def _deterministic(element: Element, node: str, shape: tuple[int, ...], draft: Draft) -> Floats:
    results = _text(element, "resultingstates").split()
    if len(results) != math.prod(shape[:-1]):
        raise InputError(
            f"Node '{node}' lists {len(results):,} resulting states where it needs "
            f"{math.prod(shape[:-1]):,}. Check its parents."
        )
    positions = np.array([state_index(node, draft.states[node], state) for state in results])
    return (positions[:, None] == np.arange(shape[-1])).reshape(shape).astype(float)


def _noisy_max(element: Element, node: str, shape: tuple[int, ...]) -> Floats:
    """Return the table of a node that takes the highest of its parents' separate effects.

    States are listed from the highest down. `parameters` has one distribution for each state of
    each parent, in the order that `strengths` gives, and then the leak's. Effects are independent,
    so their probabilities of staying at or below a state multiply.
    """
    *sizes, size = shape
    effects = numbers(_text(element, "parameters"), node, (sum(sizes) + 1, size))
    effects, _ = normalised(node, effects, {"parameter row": tuple(range(1, len(effects) + 1))})
    orders = numbers(_text(element, "strengths"), node, (sum(sizes),))
    at_most = effects[:, ::-1].cumsum(axis=1)
    product, start = at_most[-1], 0
    for count in sizes:
        order, rows = orders[start : start + count], at_most[start : start + count]
        if sorted(order) != list(range(count)) or rows[-1, 0] < 1 - 1e-9:
            raise InputError(
                f"Noisy-MAX node '{node}' must list each parent's states once, ending with the one "
                "that has no effect. Convert it to a general chance node in GeNIe."
            )
        product = product[..., None, :] * rows[np.argsort(order)]
        start += count
    return np.diff(product, prepend=0.0)[..., ::-1]
