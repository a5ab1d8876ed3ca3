"""What a result has to show. The terminal, the page, figures and CSV files all read an outline."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import PurePath
from typing import Any, TypeAlias

from causalgauge.data.errors import InputError
from causalgauge.data.grid import Grid
from causalgauge.parallel.workers import Workers
from causalgauge.report.drawing.chart import Chart
from causalgauge.report.prose.sentence import Finding, Sentence, joined, listed

_MOST_NAMED = 8

Drawing: TypeAlias = Callable[[], list[list[Chart]]]


@dataclass(frozen=True)
class Outline:
    """The parts of a result's report.

    `leading` tables come before the findings. `rows` is the note on how the rows are related.
    `traits` has the columns that each one replaced.
    `records` are the rows of its CSV file. Each of `charts` makes its rows of charts when called,
    and its key is a `kind` of `plot`. A page that needs more than these parts names a `template`
    that extends page.html, and `context` makes that template's variables.
    """

    subject: str
    headline: Sentence
    records: Sequence[dict[str, Any]]
    findings: Sequence[Finding] = ()
    caveats: Sequence[Sentence] = ()
    tables: dict[str, Grid] = field(default_factory=dict)
    charts: dict[str, Drawing] = field(default_factory=dict)
    glossary: dict[str, str] = field(default_factory=dict)
    columns: Sequence[dict[str, Any]] = ()
    notes: Sequence[str] = ()
    source: str = ""
    rows: str = ""
    traits: Mapping[str, Sequence[str]] = field(default_factory=dict)
    leading: dict[str, Grid] = field(default_factory=dict)
    template: str = "page.html"
    context: Callable[[Workers], dict[str, Any]] = lambda workers: {}

    @property
    def types(self) -> dict[str, list[dict[str, Any]]]:
        """The columns that were read from a table, by the type that they were taken to have."""
        by_type: dict[str, list[dict[str, Any]]] = {}
        for column in self.columns:
            if "missing" in column:
                by_type.setdefault(column["type"], []).append(column)
        return by_type

    @property
    def decisions(self) -> list[Sentence]:
        """What was decided for the user: how rows are related, and what became of columns."""
        combined = {name for columns in self.traits.values() for name in columns}
        by_reason: dict[str, list[str]] = {}
        for column in self.columns:
            if "set_aside" in column and column["name"] not in combined:
                by_reason.setdefault(column["set_aside"], []).append(column["name"])
        said = [Sentence(self.rows)] if self.rows else []
        for start, ending, groups in (
            ("Set aside: ", " ({})", by_reason),
            ("Combined: ", " into {}", self.traits),
        ):
            parts = [
                listed(names, _MOST_NAMED) + Sentence(ending, (k,)) for k, names in groups.items()
            ]
            said += [Sentence(start) + joined(parts, "; ") + "."] if parts else []
        return said

    @property
    def title(self) -> str:
        """The subject and the name of the file it came from, without its folder."""
        name = PurePath(self.source).name
        return self.subject if name in ("", "-") else f"{self.subject} in {name}"


def outline_of(result: Any, show_rows: bool = False) -> Outline:
    """Return the outline of any result. With `show_rows` its charts draw single rows.

    It comes from the file in `outlines` that is named after the result's class or a base of it.
    Only that file is imported, so that no result waits for another's libraries.
    """
    for kind in type(result).__mro__:
        if kind.__module__.startswith("causalgauge."):
            stem = re.sub(r"\B(?=[A-Z])", "_", kind.__name__).lower()
            name = f"causalgauge.report.outlines.{stem}"
            if find_spec(name):
                return import_module(name).outline(result, show_rows)
    raise InputError(
        f"A {type(result).__name__} is not a result. Pass what analyze(), discover(), strengths() "
        "or direction() returns."
    )
