"""The outline of some arrows cut together."""

from dataclasses import replace

from causalgauge.queries.cuttable import cuts_of
from causalgauge.report.charts.graph import marked_graph_chart
from causalgauge.report.charts.mechanism import dependence_charts
from causalgauge.report.cuts import Cut
from causalgauge.report.outline import Drawing, Outline, outline_of
from causalgauge.report.outlines.strength import cost_outline
from causalgauge.report.prose.sentence import named_arrows
from causalgauge.results.arrow import Arrow


def outline(cut: Cut, show_rows: bool) -> Outline:
    """Return the cost, the arrows among their neighbours, and any rival measures."""
    model, names = cut.model, named_arrows(cut.arrows)
    together = " together" if len(cut.arrows) > 1 else ""
    cost = cost_outline(cut.strength, replace(names, words=f"Cutting {names.words}{together}"))
    targets = dict.fromkeys(effect for _, effect in cut.arrows)
    around = [Arrow(cause, target) for target in targets for cause in model.parents[target]]
    charts: dict[str, Drawing] = {
        "graph": lambda: [[marked_graph_chart(around, {"cut": cut.arrows}, "kept")]]
    }
    if len(cut.arrows) == 1:
        charts["data"] = lambda: [
            dependence_charts(p, show_rows)
            for p in [cuts_of(model).partial_dependence(*cut.arrows[0])]
            if p
        ]
    compared = outline_of(cut.comparison) if cut.comparison else None
    return replace(
        cost,
        records=compared.records if compared else [{"cut": str(names), **cost.records[0]}],
        tables=compared.tables if compared else {},
        charts=charts | (compared.charts if compared else {}),
        columns=model.columns,
        notes=cut.notes,
        source=model.source,
    )
