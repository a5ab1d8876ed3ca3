"""Graphs in DAGitty's language, in Tetrad's text and in a result's JSON."""

import json
import re
from itertools import product

from causalgauge.data.errors import InputError
from causalgauge.read.edge_list import split_arrow
from causalgauge.read.edges import MARKS, Edges
from causalgauge.read.models.scanner import QUOTED, unquoted
from causalgauge.results.arrow_results import JSON_FORMAT
from causalgauge.results.hidden import mark_of, readings_in, with_hidden

GAP = r"(?:\s++|//[^\n]*+|\#[^\n]*+|/\*.*?\*/)*+"
# DOT and DAGitty both open with the kind of graph, perhaps its name, and a brace.
_NAME_AND_BRACE = rf'\b(?:{GAP}(?:{QUOTED}|[^\s{{\["/,;]++)){{0,3}}{GAP}\{{'
DOT_OPENING = rf"{GAP}(?:strict{GAP})?(?:di)?graph{_NAME_AND_BRACE}"
DAGITTY_OPENING = rf"{GAP}(?:strict{GAP})?(?:p?dag|mag|pag){_NAME_AND_BRACE}"

_DAGITTY_MARKS = "|".join(re.escape(mark) for mark in MARKS if "o" not in mark)
_DAGITTY_NAME = rf'{QUOTED}|(?:(?!{_DAGITTY_MARKS})[^\s"\[\]{{}};,=])++'
_DAGITTY_TOKEN = re.compile(
    rf"""(?P<skipped>[\s;,]+ | (?:\#|//)[^\n]* | \w++\s*=\s*(?:{QUOTED}|[^\s{{}};]+))
    | (?P<attributes>\[(?:{QUOTED}|[^\]"])*+\])
    | (?P<mark>{_DAGITTY_MARKS})
    | (?P<name>{_DAGITTY_NAME})
    | (?P<stray>.)""",
    re.VERBOSE,
)


def parse_dagitty(text: str) -> Edges:
    """Return the edges of `dag { ... }`, with chains and groups such as `a -> {b -> c} <- d`."""
    opening = re.match(DAGITTY_OPENING, text, re.I | re.S)
    start, end = opening.end() if opening else 0, text.rfind("}")
    edges = Edges()
    # Each open group holds the edge that it will end, and where its own nodes start.
    groups: list[tuple[list[str], str, int]] = []
    names: list[str] = []
    mark, ends_an_edge = "", False
    for token in _DAGITTY_TOKEN.finditer(text, start, end):
        if token[0] == "{":
            groups.append((names, mark, len(edges.nodes)))
            names, mark = [], ""
        elif token.lastgroup == "name" or (token[0] == "}" and groups and not mark):
            if token.lastgroup == "name":
                first = len(edges.nodes)
                edges.nodes.append(unquoted(token[0]))
            else:
                names, mark, first = groups.pop()
            found = list(dict.fromkeys(edges.nodes[first:]))
            for left, right in product(names if mark else (), found):
                edges.add(left, mark, right)
            names, mark, ends_an_edge = found, "", bool(mark)
        elif token.lastgroup == "mark" and names and not mark:
            mark = token[0]
        elif token.lastgroup == "attributes":
            keys = re.sub(rf"=\s*(?:{QUOTED}|[\w.]*)", " ", token[0].lower())
            flags = set() if ends_an_edge else set(re.findall(r"\w+", keys))
            edges.latent += names if flags & {"latent", "l", "unobserved", "u"} else ()
            edges.selection += names if flags & {"selected", "s"} else ()
            edges.readings += names if "reading" in flags else ()
        elif token.lastgroup != "skipped":
            line = text.count("\n", 0, token.start()) + 1
            raise InputError(f"Line {line} has a stray {token[0]}. Write edges as a -> b.")
    if groups or end < start:
        raise InputError("The DAGitty graph has no closing }. Check that it was saved in full.")
    if mark:
        raise InputError(f"The last edge, {names[0]} {mark}, has no second node. Complete it.")
    return edges


def parse_tetrad(text: str) -> Edges:
    """Return the edges of Tetrad's and causal-learn's text: (a) is latent and [a] selects rows."""
    edges, section, linked = Edges(), "", set()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if heading := re.match(r"(graph \w+(?: \w+)?|\w+ triples)[^:]*:\s*", line, re.I):
            section, line = heading[1].lower(), line[heading.end() :]
        if line and section == "graph nodes":
            names = [name.strip() for name in line.split(";" if ";" in line else ",")]
            edges.latent += [name[1:-1] for name in names if re.fullmatch(r"\([^()]+\)", name)]
            edges.nodes += [
                n[1:-1] if n[1:-1] in edges.latent and n[0] == "(" else n for n in names if n
            ]
        elif line and section == "graph edges":
            parts = split_arrow(re.sub(r"^\d+\.\s+", "", line))
            if len(parts) < 3:
                raise InputError(f"Line {number} is not an edge. Write it as 1. a --> b.")
            left, mark, right = parts[:3]
            # Properties and bootstrap shares may follow the second name.
            spellings = (name for node in edges.nodes for name in (node, node.strip("[]")))
            known = [name for name in spellings if f"{right} ".startswith(f"{name} ")]
            right = max(known, key=len, default=right)
            edges.add(left, mark, right)
            linked |= {left, right}
    # Edges name a selection node without its brackets; a column such as [mg] keeps them.
    bracketed = (node[1:-1] for node in edges.nodes if node[0] == "[" and node not in linked)
    edges.selection = [name for name in bracketed if name in linked]
    plain = {f"[{name}]": name for name in edges.selection}
    edges.nodes = [plain.get(node, node) for node in edges.nodes]
    return edges


def parse_result_json(text: str) -> Edges:
    """Return the edges of a stored result."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not valid JSON ({error}). Mend it, or save it again.") from None
    if not isinstance(content, dict) or not isinstance(content.get("arrows"), list):
        raise InputError('The JSON has no list of "arrows". Save a result with --json or -o.')
    if content.get("format", JSON_FORMAT) not in (JSON_FORMAT, str(JSON_FORMAT)):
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
        if not isinstance(arrow, dict) or any(
            arrow.get(end) in (None, "") for end in ("cause", "effect")
        ):
            raise InputError(f'Arrow {number} lacks its "cause" or "effect". Add it.')
        mark = mark_of(arrow.get("directed"), arrow.get("maybe_confounded"))
        edges.add(str(arrow["cause"]), mark, str(arrow["effect"]))
    try:
        marked, latent, selection = with_hidden(edges.edges, content.get("hidden", ()))
        edges.edges, edges.latent, edges.selection = [], [*map(str, latent)], [*map(str, selection)]
        edges.readings += readings_in(content.get("hidden", ()))
        for left, mark, right in marked:
            edges.add(str(left), mark, str(right))
    except (LookupError, TypeError, AttributeError):
        raise InputError(
            'Each entry of "hidden" needs a "name", a "kind" and a list of "columns". Mend it, or '
            "save the result again."
        ) from None
    return edges
