"""The outline of an effect."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from causalgauge.data.privacy import shareable
from causalgauge.report.charts.estimates import Estimate, estimates_chart
from causalgauge.report.drawing.axis import range_axis
from causalgauge.report.drawing.chart import BLUE, GREY, Area, Chart, Dots, Key, Line, shortened
from causalgauge.report.outline import Outline
from causalgauge.report.prose.sentence import Sentence
from causalgauge.results.effect import Contrast, Effect
from causalgauge.results.wording import value_text

_GLOSSARY = {
    "effect": "The mean outcome if the cause were set to one value for everyone, less that if it "
    "were set to the other. It counts every path, direct or not."
}


def outline(result: Effect, show_rows: bool) -> Outline:
    """Return the sentence, and a table and a chart for each part that says more."""
    whole = Contrast("total", result.estimate, result.low, result.high)
    first = value_text(result.values[0])
    charts = {"effect": partial(_dots, result, "Total effect", [whole])}
    if len(result.curve) > 2:
        draw = _dots if result.curve[0].value is None else partial(_band, x=result.cause)
        charts["curve"] = partial(
            draw, result, f"Compared with {shortened(first, 20)}", result.curve
        )
    if result.steps:
        charts["steps"] = partial(
            _band, result, "Step by step", result.steps, x="steps since the change"
        )
    titles = {
        "subgroups": f"By {shortened(result.by or '', 30)}",
        "paths": "By path",
        "alternatives": "Over the undecided links",
    }
    for part, title in titles.items():
        if rows := getattr(result, part):
            charts[part] = partial(_dots, result, title, rows)
    rows_note = next((note for note in result.notes if note.startswith("Rows: ")), "")
    # The effect's own notes stand before the table's, which open with the one on its rows.
    own = result.notes.index(rows_note) if rows_note else len(result.notes)
    ends = {"cause": result.cause, "outcome": result.outcome}
    plain = [{"estimate": result.estimate, "low": result.low, "high": result.high}]
    return Outline(
        "An effect",
        Sentence(*result.wording()),
        [ends | row for row in result.records(result.main_part) or plain],
        tables=result.grids(),
        charts={} if result.estimate is None else dict(charts),
        glossary=_GLOSSARY,
        columns=result.columns,
        caveats=[Sentence(shareable(note)) for note in result.notes[:own]],
        notes=result.notes[own:],
        rows=rows_note,
        source=result.source,
    )


def _unit(result: Effect) -> str:
    name = shortened(result.outcome, 24)
    return f"change in {name}" if result.level is None else f"change in the chance of {name}"


def _dots(result: Effect, title: str, rows: Sequence[Contrast]) -> list[list[Chart]]:
    estimates = [
        Estimate(
            row.label,
            row.estimate,
            (row.low or 0.0, row.high or 0.0) if row.low is not None else None,
        )
        for row in rows
        if row.estimate is not None
    ]
    return [[estimates_chart(title, _unit(result), estimates)]] if estimates else []


def _band(result: Effect, title: str, rows: Sequence[Contrast], *, x: str) -> list[list[Chart]]:
    at, middle, low, high = np.array([(r.value, r.estimate, r.low, r.high) for r in rows], float).T
    bottom, top = min(low.min(), 0), max(high.max(), 0)
    across, up = 0.03 * np.ptp(at), 0.06 * (top - bottom)
    marks = (
        Area([*at, *at[::-1]], [*low, *high[::-1]], BLUE, 0.18),
        Line([at[0], at[-1]], [0, 0], GREY, 1),
        Line(at, middle, BLUE, 2),
        Dots(at, middle, BLUE, 4.5),
    )
    axes = (
        range_axis(shortened(x, 40), at[0] - across, at[-1] + across, whole=not (at % 1).any()),
        range_axis(_unit(result), bottom - up, top + up),
    )
    keys = (Key("95% interval", BLUE, "area", opacity=0.18),)
    return [[Chart(title, *axes, marks, keys, width=420)]]
