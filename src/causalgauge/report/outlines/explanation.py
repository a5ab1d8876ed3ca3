"""The outline of an explanation: the path from the root cause, and each cause's part."""

import math

import numpy as np

from causalgauge.data.text import printable
from causalgauge.report.charts.estimates import Estimate, estimates_chart
from causalgauge.report.drawing.axis import Axis, text_width
from causalgauge.report.drawing.chart import (
    BLUE,
    FONT_SIZE,
    GREY,
    INK,
    RULE,
    VERMILION,
    Area,
    Box,
    Chart,
    Dots,
    Group,
    Key,
    Label,
    Line,
    Mark,
    short_labels,
    shortened,
)
from causalgauge.report.outline import Outline
from causalgauge.report.prose.sentence import Finding, Sentence
from causalgauge.results.explanation import Cause, Explanation, Reading, reading_texts

_MOST_FINDINGS, _MOST_DRAWN, _LONGEST_NAME = 5, 15, 44
_STEP, _BOX_HEIGHT, _SCALE_WIDTH, _MARGIN = 62.0, 30.0, 240.0, 50.0
_GLOSSARY = {
    "Root cause": "A column that was not as its own causes explain. One that only passes on their "
    "trouble is none.",
    "Contribution": "How much of the outcome's change began in a column, in the outcome's units. "
    "The contributions add up to the whole change.",
    "Blame": "The order in which to look: the evidence that a column's mechanism changed, times "
    "how much that moved the outcome, as a share of the total.",
    "To spread": "A column's part in the change of the outcome's standard deviation.",
}


def outline(result: Explanation, show_rows: bool) -> Outline:
    """Return the root causes in words, as a path and as parts of the whole."""
    charts = {"contributions": lambda: [[_contributions_chart(result)]]}
    caveats = []
    if result.root_causes:
        charts = {"path": lambda: [[_path_chart(result)]]} | charts
        caveats.append(Sentence("A cause that is not a column is blamed on those that it moves."))
    changed = [cause for cause in result.causes if cause.changed]
    return Outline(
        "Root causes",
        Sentence(*result.headline()),
        result.records(),
        findings=[_finding(result, cause) for cause in changed[:_MOST_FINDINGS]],
        caveats=caveats,
        tables={"Causes": result.grid()},
        charts=charts,
        glossary={k: v for k, v in _GLOSSARY.items() if k != "To spread" or result.kind == "shift"},
        columns=result.columns,
        notes=result.notes,
        source=result.source,
        rows=result.notes[0] if result.notes else "",
    )


def _finding(result: Explanation, cause: Cause) -> Finding:
    usual, observed = reading_texts(result.readings[cause.cause])
    words = (
        f"It stood at {{}}, against a usual {{}}, and moved {{}} by "
        f"{result.amount(cause.contribution, '+')} ({result.amount(cause.low)} to "
        f"{result.amount(cause.high)})"
    )
    between = result.path[1:-1] if cause.cause == result.path[0] else ()
    words += f", by way of {' → '.join(['{}'] * len(between))}." if between else "."
    return Finding(
        Sentence(f"{{}} {result.phrase(cause)}.", (cause.cause,)),
        Sentence(words, (observed, usual, result.outcome, *between)),
    )


def _contributions_chart(result: Explanation) -> Chart:
    shown = result.causes[:_MOST_DRAWN]
    kinds = {True: Key("root cause", VERMILION, "dot"), False: Key("as usual", GREY, "dot")}
    rows = [
        Estimate(c.cause, c.contribution, (c.low, c.high), kinds[c.changed].colour) for c in shown
    ]
    keys = [key for changed, key in kinds.items() if any(c.changed == changed for c in shown)]
    unit = f"change in {shortened(result.outcome, _LONGEST_NAME)}"
    caption = f"All contributions add up to {result.amount(result.change, '+')}."
    return estimates_chart("Where the change began", unit, rows, keys, caption)


def _path_chart(result: Explanation) -> Chart:
    """Return the path downward, with each column's usual and observed values on its own scale."""
    names = list(map(printable, short_labels(result.path, _LONGEST_NAME).values()))
    width = max(text_width(name, FONT_SIZE + 2) for name in names) + 20
    marks: list[Mark | Group] = []
    for place, (name, shown) in enumerate(zip(result.path, names, strict=True)):
        x, y = width / 2, -_STEP * place
        colour = VERMILION if name in result.root_causes else GREY
        box = Box(x, y, width, _BOX_HEIGHT, colour), Label(x, y, shown, INK, FONT_SIZE + 2)
        marks += [Group(box, name), *_scale_marks(result.readings[name], width + _MARGIN, y)]
        if place:
            tip = y + _BOX_HEIGHT / 2
            marks.append(Line([x, x], [tip + _STEP - _BOX_HEIGHT, tip + 7], GREY))
            marks.append(Area([x, x - 4, x + 4], [tip, tip + 8, tip + 8], GREY))
    across = Axis("", -10.0, width + _SCALE_WIDTH + 2 * _MARGIN)
    down = Axis("", -_STEP * (len(names) - 0.5), _STEP / 2)
    return Chart(
        "From the root cause to the outcome",
        across,
        down,
        tuple(marks),
        (Key("usual, and nine in ten usual rows", BLUE, "dot"), Key("observed", VERMILION, "dot")),
        across.high - across.low,
        down.high - down.low,
        bare=True,
        caption="From the likeliest root cause to the outcome. Each column has its own scale.",
    )


def _scale_marks(reading: Reading, left: float, y: float) -> list[Mark]:
    band = [end for end in (reading.low, reading.high) if end is not None]
    reached = [reading.usual, reading.observed, *(band or (0.0, 1.0))]
    low, span = np.nanmin(reached), np.nanmax(reached) - np.nanmin(reached)
    usual, observed, *ends = left + _SCALE_WIDTH * (np.array(reached) - low) / (span or 1.0)
    texts = [shortened(printable(text), 20) for text in reading_texts(reading)]
    marks: list[Mark] = [Line([left, left + _SCALE_WIDTH], [y, y], RULE)]
    marks += [Line(ends, [y, y], BLUE, 9, opacity=0.3)] if band else []
    marks += [Dots([usual], [y], BLUE, 7), Label(usual, y - 15, texts[0], BLUE)]
    if math.isnan(observed):
        return [*marks, Label(usual, y + 15, texts[1], GREY)]
    return [*marks, Dots([observed], [y], VERMILION, 9), Label(observed, y + 15, texts[1], INK)]
