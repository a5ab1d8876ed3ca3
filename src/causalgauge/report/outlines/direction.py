"""The outline of a direction between two variables."""

from causalgauge.data.grid import Grid
from causalgauge.data.text import counted
from causalgauge.report.charts.mechanism import fit_charts
from causalgauge.report.charts.strengths import votes_chart
from causalgauge.report.outline import Drawing, Outline
from causalgauge.report.prose.glossary import READING_FITS
from causalgauge.report.prose.sentence import Sentence
from causalgauge.results.direction import Direction


def outline(result: Direction, show_rows: bool) -> Outline:
    """Return the verdict, with both fits and the votes."""
    charts: dict[str, Drawing] = {}
    tables = {}
    # Asking whether there are fits would make them, and most results are never drawn.
    if result.fits != ():
        charts["fits"] = lambda: [fit_charts(fit, show_rows) for fit in result.fits]
    forward, backward = f"{result.x} -> {result.y}", f"{result.y} -> {result.x}"
    if len(result.votes) > 1:
        charts["votes"] = lambda: [[votes_chart(result.votes, forward, backward)]]
        rows = [
            [name, f"{vote:+.3f}", forward if vote > 0 else backward if vote < 0 else "neither"]
            for name, vote in result.votes.items()
        ]
        tables["Votes"] = Grid(["score", "vote", "favours"], rows, numeric=(1,))
    record = {k: v for k, v in result.to_dict().items() if k not in ("format", "votes", "notes")}
    how = f"The method was '{result.method}', on {counted(result.rows, 'row')}."
    return Outline(
        "Which way it points",
        Sentence(result.summary),
        [record],
        tables=tables,
        charts=charts,
        glossary=READING_FITS if "fits" in charts else {},
        notes=(how, *result.notes),
        source=result.source,
    )
