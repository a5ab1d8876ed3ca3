"""What a page needs to save the reader's corrections, and the command that applies them."""

import shlex
from typing import Any

from causalgauge.data.knowledge import GROUPS, ROLES, Knowledge
from causalgauge.results.arrow_results import Analysis, ArrowResult, Discovery
from causalgauge.results.wording import SUPPLIED, standing_of

FILE_NAME = "corrections.toml"
# Options whose content the saved file holds, with whether each takes several values.
_SAVED = {"--knowledge": False, "--graph": False, "--exogenous": True, "--randomized": True}


def known(result: ArrowResult) -> dict[str, Any] | None:
    """Return the knowledge in force and what can be corrected, if a search can be rerun."""
    if not isinstance(result, Analysis | Discovery):
        return None
    knowledge = result.knowledge or Knowledge()
    # The arrows of a given graph are supplied too, though no knowledge says so.
    given = [
        (arrow.cause, arrow.effect)
        for arrow in result.arrows
        if standing_of(arrow) is SUPPLIED
        and arrow.probability in (None, 1)
        and knowledge.allows(arrow.cause, arrow.effect)
        and knowledge.allows(arrow.effect, arrow.cause)
    ]
    # A rerun knows an unmeasured node only as a trait, which replaces its columns.
    unmeasured = {h["name"]: h["columns"] for h in result.hidden if h.get("name") in result.nodes}
    traits = {name: own for name, own in unmeasured.items() if not set(own) & set(result.nodes)}
    lists = {key: getattr(knowledge, key) for key in ("tiers", "forbidden", *ROLES)}
    return {
        "lists": lists | {"required": list(dict.fromkeys((*knowledge.required, *given)))},
        "groups": {key: list(getattr(knowledge, key).items()) for key in GROUPS},
        "found": list(traits.items()),
        "links": [(arrow.cause, arrow.effect) for arrow in result.arrows],
        "nodes": [name for name in result.nodes if name in traits or name not in unmeasured],
    }


def rerun_command(command: str | None) -> str:
    """Return the command line with the saved file as its knowledge, or else the call in Python."""
    try:
        words = shlex.split(command or "")
    except ValueError:
        words = []
    if words[:1] != ["causalgauge"]:
        return f'cg.analyze(data, knowledge="{FILE_NAME}")'
    kept, dropping = [], None
    for word in words:
        if word.startswith("-") and word != "-":
            option, joined, _ = word.partition("=")
            dropping = option if option in _SAVED and (_SAVED[option] or not joined) else None
            kept += [] if option in _SAVED else [word]
        elif dropping:
            dropping = dropping if _SAVED[dropping] else None
        else:
            kept.append(word)
    end = kept.index("--") if "--" in kept else len(kept)
    return shlex.join([*kept[:end], "--knowledge", FILE_NAME, *kept[end:]])
