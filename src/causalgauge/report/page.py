"""A result as one HTML page that needs no network."""

import math
import re
from functools import cache
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.ext import Extension
from markupsafe import Markup

from causalgauge.data.privacy import Private, shareable
from causalgauge.data.text import printable
from causalgauge.parallel.workers import Workers
from causalgauge.report.charts import style
from causalgauge.report.drawing.chart import ON_DARK
from causalgauge.report.drawing.svg import chart_svg, key_svg
from causalgauge.report.interactive.corrections import FILE_NAME, rerun_command
from causalgauge.report.outline import outline_of
from causalgauge.report.prose.glossary import glossary
from causalgauge.results import display, wording
from causalgauge.results.wording import rounded_bits


def page_html(result: Any, command: str | None, show_rows: bool, workers: Workers) -> str:
    """Return the page. `command` is the command line that reproduces it."""
    outline = outline_of(result, show_rows)
    own = {"outline": outline, "command": command, "version": version("causalgauge")}
    return _environment().get_template(outline.template).render(outline.context(workers) | own)


class _Unindented(Extension):
    """Drops the templates' indentation, which a page would repeat for each of its links."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"(?m)^ +", "", source)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("causalgauge.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        extensions=[_Unindented],
        finalize=lambda value: (
            printable(shareable(value)) if type(value) in (str, Private) else value
        ),
    )
    environment.filters |= {
        "chart_svg": lambda drawn: Markup(chart_svg(drawn)),
        "key_svg": lambda key: Markup(key_svg(key)),
        "percent_of": lambda value, whole: round(100 * min(value / whole, 1), 1),
        "rounded_bits": rounded_bits,
        "sort_key": _sort_key,
        "glossary": glossary,
        "rerun_command": rerun_command,
    }
    environment.globals |= {
        "display": display,
        "wording": wording,
        "style": style,
        "ON_DARK": ON_DARK,
        "CORRECTIONS_FILE": FILE_NAME,
    }
    return environment


def _sort_key(value: float | None) -> str:
    """Return a number as JavaScript reads it, with a missing one sorting below all others."""
    if value is None:
        return "-Infinity"
    return "Infinity" if math.isinf(value) else f"{value:.6g}"
