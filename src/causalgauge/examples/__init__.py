"""The embedded examples."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from causalgauge.analysis import analyze
from causalgauge.data.errors import match_name
from causalgauge.data.graph import Pair
from causalgauge.data.knowledge import Knowledge
from causalgauge.data.table import Table
from causalgauge.examples import greenhouse
from causalgauge.read.table import as_table, read_table
from causalgauge.results.arrow_results import Analysis

_CREDITS = {
    "cars": "These are the Auto MPG data (R. Quinlan, UCI Machine Learning Repository, CC BY 4.0).",
    "simulated": "These plants are simulated, so the true graph and strengths are known.",
}
NAMES = tuple(_CREDITS)

_CAR_TIERS = Knowledge(
    [
        ["year", "origin"],
        ["cylinders", "displacement", "horsepower", "weight"],
        ["mpg", "acceleration"],
    ]
)
_CAR_TIERS_NOTE = (
    "The example supplies knowledge: year and origin come before a car's design, and mpg and "
    "acceleration after it."
)


def load_example(name: str) -> Table:
    """Return `cars`, 406 real car models, or `simulated`, 2,000 plants with a known graph."""
    name = match_name(name, NAMES, "example")
    if name == "cars":
        table = read_table(Path(__file__).with_name("cars.csv"))
    else:
        table = as_table(greenhouse.sample())
    return replace(table, source=name, notes=(_CREDITS[name], *table.notes))


def analyze_example(name: str, **options: Any) -> Analysis:
    """Return `analyze` of an example, beside the truth where that is known."""
    table = load_example(name)
    if table.source == "simulated":
        return _beside(analyze(table, **options), greenhouse.true_strengths())
    if options.get("knowledge") is None and options.get("graph") is None:
        table = replace(table, notes=(*table.notes, _CAR_TIERS_NOTE))
        options["knowledge"] = _CAR_TIERS
    return analyze(table, **options)


def _beside(result: Analysis, truth: dict[Pair, float]) -> Analysis:
    found = {(arrow.cause, arrow.effect) for arrow in result.arrows}
    listed = ", ".join(
        f"{cause} -> {effect} ({bits:.2f} bits{'' if (cause, effect) in found else ', not found'})"
        for (cause, effect), bits in truth.items()
    )
    arrows = (replace(a, true_bits=truth.get((a.cause, a.effect), 0.0)) for a in result.arrows)
    return replace(result, arrows=tuple(arrows), notes=(*result.notes, f"True graph: {listed}."))
