"""The docs page of results. A run replaces the sections that it measured and keeps the rest."""

import os
import platform
import re
import tomllib
from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from benchmarks.harness import Section

_INTRODUCTION = """# Benchmarks

`python -m benchmarks` [writes this page](running-benchmarks.md). Under each section are its name
and the release that it measured: **an earlier release's figures have not been measured since**. Of
a long table, only the bold summary rows are here. Times are processor seconds on one thread unless
stated, and vary by about a fifth.

Machine and peers: {machine}.
"""
_PEERS = ("dowhy", "causal-learn", "flopsearch", "lingam", "tigramite")
_LONGEST_TABLE = 9
# Checks for maintainers, which a run prints but the page leaves out.
_PRINTED_ONLY = frozenset(
    {
        *("direction.against_anm", "direction.direction_speed", "direction.deviance_speed"),
        *("direction.restraint", "direction.time_arrow", "direction.paper_gdp"),
        *("discovery.false_alarms", "discovery.sizes"),
        *("effects.many_rows", "root_causes.speed", "hidden.siblings", "hidden.false_alarms"),
        *("estimation.many_rows", "estimation.other_mechanisms", "estimation.false_findings"),
        *("estimation.memory", "estimation.real_tables", "exact.structural"),
        *("series.accuracy", "series.coverage", "reading.speed", "reading.refusals"),
        *("report.opening", "scale.everyday", "scale.interrupt", "timing.calls"),
        *("scale.jobs", "scale.growth"),
        *("estimation.clusters", "direction.textbook_tables", "direction.paper_models"),
        *("direction.calibration", "timing.cells", "series.false_arrows", "series.lagged_links"),
    }
)


def markdown(name: str, section: Section) -> str:
    """Return one section, with the name and the release that it measured."""
    lines = [section.header, ["---"] * len(section.header), *section.rows]
    table = "\n".join("| " + " | ".join(map(_cell, line)) + " |" for line in lines)
    figures = [f"![{section.title}](figures/{figure})" for figure in section.figures]
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))
    origin = f"`{name}`, release {project['project']['version']}"
    return "\n\n".join([f"## {section.title}", section.method.strip(), table, *figures, origin])


def update(page: Path, name: str, text: str, order: Sequence[str]) -> None:
    """Put one section on the page, which lists the sections named in `order`."""
    parts = re.split(r"<!-- (\S+) -->\n", page.read_text("utf-8") if page.exists() else "")
    sections = dict(zip(parts[1::2], parts[2::2], strict=True)) | {name: _abridged(text)}
    shown = [key for key in order if key in sections and key not in _PRINTED_ONLY]
    body = [f"<!-- {key} -->\n{sections[key].strip()}\n" for key in shown]
    introduction = _INTRODUCTION.format(machine=_machine(parts[0]))
    page.write_text("\n".join([introduction, *body]), "utf-8")


def _abridged(text: str) -> str:
    """Return a section with only the bold rows of its table, if that is long and has some."""
    rows = re.findall(r"^\|.*\n", text, re.M)[2:]
    summary = [row for row in rows if row.startswith("| **")]
    if len(rows) <= _LONGEST_TABLE or not summary:
        return text
    return text.replace("".join(rows), "".join(summary))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return str(value).replace("|", "\\|")


def _machine(earlier: str) -> str:
    """Describe this machine. A peer that is absent keeps the version that was last measured."""
    details = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    versions = [f"Python {platform.python_version()}"]
    for package in _PEERS:
        try:
            versions.append(f"{package} {version(package)}")
        except PackageNotFoundError:
            versions += re.findall(rf"{package} [\d.]*\d", earlier)
    processor = named[1] if named else platform.machine()
    return f"{os.cpu_count()} cores of {processor}; {', '.join(versions)}"
