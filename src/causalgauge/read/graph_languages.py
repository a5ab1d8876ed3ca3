"""Graphs in DAGitty's language, in Tetrad's text and in a result's JSON."""

import json
import re

from causalgauge.data.errors import InputError
from causalgauge.read.edge_list import split_arrow
from causalgauge.read.edges import MARKS, Edges
from causalgauge.results.arrow_results import JSON_FORMAT

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_DAGITTY_MARKS = "|".join(re.escape(mark) for mark in MARKS if "o" not in mark)
_DAGITTY_NAME = rf'{_QUOTED}|(?:(?!{_DAGITTY_MARKS})[^\s"\[\]{{}};,=])++'
_DAGITTY_TOKEN = re.compile(
    rf"""(?P<skipped>[\s;,]+ | (?:\#|//)[^\n]* | \w++\s*=\s*(?:{_QUOTED}|\S+))
    | (?P<attributes>\[(?:{_QUOTED}|[^\]"])*+\])
    | (?P<mark>{_DAGITTY_MARKS})
    | (?P<names>{_DAGITTY_NAME} | \{{(?:{_DAGITTY_NAME}|[\s;,])*+\}})
    | (?P<stray>.)""",
    re.VERBOSE,
)


def parse_dagitty(text: str) -> Edges:
    """Return the edges of `dag { ... }`, with chains such as `a -> {b c} <- d`."""
    start, end = text.index("{") + 1, text.rfind("}")
    if end < start:
        raise InputError("The DAGitty graph has no closing }. Check that it was saved in full.")
    edges = Edges()
    names: list[str] = []
    mark, ends_an_edge = "", False
    for token in _DAGITTY_TOKEN.finditer(text, start, end):
        if token.lastgroup == "names":
            found = [_unquoted(name) for name in re.findall(_DAGITTY_NAME, token[0])]
            for left in names if mark else ():
                for right in found:
                    edges.add(left, mark, right)
            edges.nodes += found
            names, mark, ends_an_edge = found, "", bool(mark)
        elif token.lastgroup == "mark" and names and not mark:
            mark = token[0]
        elif token.lastgroup == "attributes":
            flags = re.findall(r"\w+", re.sub(_QUOTED, "", token[0].lower()))
            if not ends_an_edge and {"latent", "unobserved", "u"} & set(flags):
                edges.latent += names
        elif token.lastgroup != "skipped":
            line = text.count("\n", 0, token.start()) + 1
            raise InputError(f"Line {line} has a stray {token[0]}. Write edges as a -> b.")
    if mark:
        raise InputError(f"The last edge, {names[0]} {mark}, has no second node. Complete it.")
    return edges


def _unquoted(name: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", name[1:-1]) if name.startswith('"') else name


def parse_tetrad(text: str) -> Edges:
    """Return the edges of Tetrad's and causal-learn's text, where (name) is a latent node."""
    edges, section = Edges(), ""
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if heading := re.match(r"(graph \w+(?: \w+)?|\w+ triples)[^:]*:\s*", line, re.I):
            section, line = heading[1].lower(), line[heading.end() :]
        if line and section == "graph nodes":
            names = [name.strip() for name in line.split(";" if ";" in line else ",")]
            edges.nodes += filter(None, names)
            edges.latent += [name[1:-1] for name in names if re.fullmatch(r"\([^()]+\)", name)]
        elif line and section == "graph edges":
            parts = split_arrow(re.sub(r"^\d+\.\s+", "", line))
            if len(parts) < 3:
                raise InputError(f"Line {number} is not an edge. Write it as 1. a --> b.")
            left, mark, right = parts[:3]
            # Properties and bootstrap shares may follow the second name.
            known = [node for node in edges.nodes if f"{right} ".startswith(f"{node} ")]
            edges.add(left, mark, max(known, key=len, default=right))
    return edges


def parse_result_json(text: str) -> Edges:
    """Return the edges of a stored result."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not valid JSON ({error}). Mend it, or save it again.") from None
    if not isinstance(content, dict) or not isinstance(content.get("arrows"), list):
        raise InputError('The JSON has no list of "arrows". Save a result with --json or -o.')
    if content.get("format", JSON_FORMAT) != JSON_FORMAT:
        raise InputError(
            f"The JSON has format {content['format']!r}, and this version reads format "
            f"{JSON_FORMAT}. Upgrade causalgauge."
        )
    columns = content.get("columns")
    edges = Edges(over_time="by_lag" in content)
    for column in columns if isinstance(columns, list) else ():
        if isinstance(column, dict) and "name" in column and "set_aside" not in column:
            edges.nodes.append(str(column["name"]))
    for number, arrow in enumerate(content["arrows"], 1):
        if not isinstance(arrow, dict) or not {"cause", "effect"} <= arrow.keys():
            raise InputError(f'Arrow {number} lacks its "cause" or "effect". Add it.')
        mark = "--" if arrow.get("directed") is False else "->"
        edges.add(str(arrow["cause"]), mark, str(arrow["effect"]))
    return edges
