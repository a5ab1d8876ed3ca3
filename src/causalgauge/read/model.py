"""Models from files, and from other libraries' objects."""

import re
import textwrap
from os import PathLike
from pathlib import Path
from typing import Any

from causalgauge.data.errors import InputError
from causalgauge.data.source import Source
from causalgauge.models.exact.discrete_network import MEMORY_LIMIT, DiscreteNetwork
from causalgauge.models.exact.linear_gaussian import LinearGaussian
from causalgauge.read.models.bif import parse_bif
from causalgauge.read.models.draft import Draft
from causalgauge.read.models.gaussian_json import parse_gaussian_json
from causalgauge.read.models.hugin import parse_hugin
from causalgauge.read.models.libraries import from_library
from causalgauge.read.models.xml_formats import parse_xml
from causalgauge.read.text import FilePath, read_pasted

MAX_MODEL_BYTES = 64 * 2**20

_SUFFIXES = {".bif", ".bifxml", ".xmlbif", ".xml", ".net", ".xdsl", ".json"}
_HEAD_BYTES = 2**16
_LONGEST_MESSAGE = 600
_COMMENTS = r"(?:\s++|(?:%|//)[^\n]*+|/\*.*?\*/)*+"
_HUGIN = re.compile(
    rf"{_COMMENTS}(?:net|(?:class|(?:discrete\s+|continuous\s+)?node)\s+\w+){_COMMENTS}\{{", re.S
)
_BIF = re.compile(
    _COMMENTS
    + r'(?:(?:network|variable)(?:\s*+"[^"]*+"|\s[^{;\n]*+)?|probability\s*\([^{;]*+)\s*\{',
    re.DOTALL | re.IGNORECASE,
)
_MARKUP = re.compile(r'\s*(?:<.*?\b(?:bif|smile)\b|\{\s*"(?:nodes|arcs|cpds)")', re.S | re.I)


def read_model(model: Any, *, memory_limit: int = MEMORY_LIMIT) -> DiscreteNetwork | LinearGaussian:
    """Return the model in a file, or in a pgmpy or pyAgrum object.

    A file is BIF, XMLBIF, Hugin .net, GeNIe .xdsl or pgmpy's Gaussian JSON, perhaps gzipped; its
    content decides which. `memory_limit` is as in `DiscreteNetwork`.
    """
    if not isinstance(model, str | PathLike):
        return _finished(from_library(model), memory_limit, "")
    text = read_pasted(model, MAX_MODEL_BYTES)
    source = Source(str(model))
    try:
        return _finished(_parse(text, source), memory_limit, source)
    except InputError as error:
        # A stray quote can make many lines of the file into one name.
        raise InputError(f"{model}: {textwrap.shorten(str(error), _LONGEST_MESSAGE)}") from None


def is_model_file(path: FilePath) -> bool:
    """Say whether a file holds a model and not a table, by its name or else by how it starts."""
    if _suffix(path) in _SUFFIXES:
        return True
    # A pipe can be read only once.
    if not Path(path).is_file():
        return False
    try:
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            head = re.sub(r"\A\s*(```|~~~).*", "", file.read(_HEAD_BYTES))
    except OSError:
        return False
    return any(start.match(head) for start in (_BIF, _HUGIN, _MARKUP))


def _suffix(path: FilePath) -> str:
    return Path(str(path).casefold().removesuffix(".gz")).suffix


def _parse(text: str, path: Source) -> Draft | LinearGaussian:
    start = text.lstrip()[:1]
    if start == "<":
        return parse_xml(text)
    if start == "{":
        return parse_gaussian_json(text, path)
    if _HUGIN.match(text):
        return parse_hugin(text)
    if _BIF.match(text) or _suffix(path) == ".bif":
        return parse_bif(text)
    if _suffix(path) == ".net":
        return parse_hugin(text)
    if _suffix(path) == ".json":
        return parse_gaussian_json(text, path)
    raise InputError(
        "It is not a model in BIF, XMLBIF, Hugin .net, GeNIe .xdsl or pgmpy's JSON. If it is a "
        "table, give a graph to fit to it."
    )


def _finished(
    found: Draft | LinearGaussian, memory_limit: int, source: str
) -> DiscreteNetwork | LinearGaussian:
    return found.network(memory_limit, source) if isinstance(found, Draft) else found
