"""Knowledge from TOML, from Tetrad's knowledge format, or from a dict."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from itertools import permutations, product
from os import PathLike
from typing import Any

from causalgauge.data.errors import InputError, blamed_on, match_name
from causalgauge.data.graph import Pair
from causalgauge.data.knowledge import GROUPS, ROLES, Knowledge
from causalgauge.data.source import Source
from causalgauge.read.edge_list import split_arrow
from causalgauge.read.edges import BACKWARD, FORWARD
from causalgauge.read.graph import read_lines
from causalgauge.read.text import FilePath

_LISTS = ("tiers", "required", "forbidden")
_TETRAD_SECTIONS = (
    "addtemporal",
    "forbiddirect",
    "requiredirect",
    "forbiddengroup",
    "requiredgroup",
)

_Lines = list[tuple[int, list[str]]]


def read_knowledge(path: FilePath) -> Knowledge:
    """Read what is known of a graph from TOML or Tetrad's knowledge format."""
    text = read_lines(path)
    with blamed_on(path):
        return replace(_from_text(text), source=Source(str(path)))


def _from_text(text: str) -> Knowledge:
    if re.search(rf"(?im)^[ \t]*({'|'.join(_TETRAD_SECTIONS)}|/knowledge.*)\s*$", text):
        return _from_tetrad(text)
    try:
        return _from_mapping(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"It is neither Tetrad knowledge nor valid TOML ({error}). Write lines such as "
            'tiers = [["age"], ["income"]] and forbidden = ["a -> b"].'
        ) from None


def as_knowledge(knowledge: Any) -> Knowledge:
    """Return None, a dict of its fields, or a path as Knowledge."""
    if knowledge is None:
        return Knowledge()
    if isinstance(knowledge, Knowledge):
        return knowledge
    if isinstance(knowledge, Mapping):
        return _from_mapping(knowledge)
    if isinstance(knowledge, str | PathLike):
        return read_knowledge(knowledge)
    raise InputError(
        f"knowledge must be a Knowledge, a dict or a path, not a {type(knowledge).__name__}. "
        "Try Knowledge(tiers=[['age'], ['income']])."
    )


def _from_mapping(content: Mapping[str, Any]) -> Knowledge:
    keys = (*_LISTS, *ROLES, *GROUPS)
    given = {match_name(key, keys, "key", "knowledge"): value for key, value in content.items()}
    for key in _LISTS:
        if not isinstance(value := given.get(key, ()), list | tuple | set):
            raise InputError(f"{key} must be a list, not {value!r}. Put it in square brackets.")
    arrows: dict[str, Any] = {
        key: [_arrow(item) for item in given.get(key, ())] for key in _LISTS[1:]
    }
    return Knowledge(**given | arrows)


def _arrow(item: Any) -> Any:
    """Return "a -> b" as a pair, and anything else for Knowledge to check."""
    match split_arrow(item) if isinstance(item, str) else None:
        case [cause, mark, effect] if mark in FORWARD:
            return cause, effect
        case [effect, mark, cause] if mark in BACKWARD:
            return cause, effect
    return item


def _from_tetrad(text: str) -> Knowledge:
    sections: dict[str, _Lines] = {name: [] for name in _TETRAD_SECTIONS}
    section = ""
    # Under this heading, only commas and a tier's number end a name.
    commas = re.search(r"(?im)^\s*/knowledge.*comma", text)
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if commas and section == "addtemporal":
            line = re.sub(r"\s", ",", line, count=1)
        found = re.findall(r'"[^"]*"|[^\s,][^,]*' if commas else r'"[^"]*"|[^\s,]+', line)
        words = [word.strip().strip('"') for word in found]
        if len(words) == 1 and words[0].lower() in sections:
            section = words[0].lower()
        elif re.match(r"(?i)tierstructure\b", line):
            raise InputError(f"Line {number} starts a tierstructure. List its arrows as forbidden.")
        elif section and words and not _is_comment(line, words, section):
            sections[section].append((number, words))
    tiers, closed = _tetrad_tiers(sections["addtemporal"])
    return Knowledge(
        tiers,
        _tetrad_pairs(sections["requiredirect"]) + _tetrad_groups(sections["requiredgroup"]),
        _tetrad_pairs(sections["forbiddirect"])
        + _tetrad_groups(sections["forbiddengroup"])
        + closed,
    )


def _is_comment(line: str, words: list[str], section: str) -> bool:
    """Say whether a line is a comment. Where names fit, one may start with # or /, as #rooms."""
    fits = section.endswith("group") or (section.endswith("direct") and len(words) == 2)
    return bool(re.match(r"//|/\*|[#/]+(\s|$)" if fits else "[#/]", line))


def _tetrad_tiers(lines: _Lines) -> tuple[list[list[str]], list[Pair]]:
    """Return tiers, and the arrows that * (none within) and - (next tier only) forbid."""
    members: dict[int, list[str]] = {}
    flags: dict[int, str] = {}
    for number, (first, *names) in lines:
        if not (heading := re.fullmatch(r"([0-9]{1,9})([*-]*)", first)):
            raise InputError(f"Line {number} starts with '{first}'. Start it with a tier's number.")
        members.setdefault(int(heading[1]), []).extend(names)
        flags[int(heading[1])] = flags.get(int(heading[1]), "") + heading[2]
    order = sorted(members)
    forbidden: list[Pair] = []
    for position, tier in enumerate(order):
        if "*" in flags[tier]:
            forbidden += permutations(members[tier], 2)
        if "-" in flags[tier]:
            for later in order[position + 2 :]:
                forbidden += product(members[tier], members[later])
    return [members[tier] for tier in order], forbidden


def _tetrad_pairs(lines: _Lines) -> list[Pair]:
    for number, names in lines:
        if len(names) != 2:
            raise InputError(f"Line {number} is not a pair of names. Write: cause effect.")
    return [(names[0], names[1]) for _, names in lines]


def _tetrad_groups(lines: _Lines) -> list[Pair]:
    """Return the arrows from each name on one line to each on the next."""
    if len(lines) % 2:
        raise InputError(f"Line {lines[-1][0]} lists causes. Add a line of effects below it.")
    groups = zip(lines[::2], lines[1::2], strict=True)
    return [(a, b) for (_, causes), (_, effects) in groups for a, b in product(causes, effects)]
