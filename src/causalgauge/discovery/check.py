"""A supplied graph held against the data: the arrows it lacks, and those that carry nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from causalgauge.data.graph import Graph
from causalgauge.data.grid import Grid, grid_html, grid_text
from causalgauge.data.knowledge import Knowledge
from causalgauge.data.privacy import shareable
from causalgauge.data.rows import Independent
from causalgauge.data.table import Kind
from causalgauge.discovery import notes
from causalgauge.discovery.implications import Implications
from causalgauge.discovery.orientation.decision import Finding, parents_in
from causalgauge.discovery.problem import Problem
from causalgauge.discovery.survey import find_graph
from causalgauge.discovery.unmeasured import Measured
from causalgauge.numerics.arrays import Seed
from causalgauge.parallel.workers import Progress, Workers
from causalgauge.read.graph import as_graph
from causalgauge.read.table import as_table, require_enough
from causalgauge.results.arrow import Arrow, strict
from causalgauge.results.arrow_results import JSON_FORMAT
from causalgauge.results.wording import link_text

if TYPE_CHECKING:
    import pandas as pd

_FIELDS = ("cause", "effect", "directed", "p_value", "rows")


@dataclass(frozen=True, repr=False)
class GraphCheck:
    """The arrows that the data insist on and the graph lacks, and those it has to no effect.

    Each `p_value` tests the two ends for independence: given the effect's other parents, or
    other columns that the graph says would separate them.
    """

    missing: tuple[Arrow, ...]
    idle: tuple[Arrow, ...]
    columns: tuple[dict[str, Any], ...] = ()
    notes: tuple[str, ...] = ()
    source: str = field(default="", compare=False)

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per finding, whose `finding` is "missing" or "idle"."""
        import pandas as pd

        rows = [{"finding": kind, **_record(arrow)} for kind, arrow in self._findings()]
        return pd.DataFrame(rows, columns=["finding", *_FIELDS])

    def to_dict(self) -> dict[str, Any]:
        """Return the result as strict JSON."""
        return strict(
            {
                "format": JSON_FORMAT,
                "missing": [_record(arrow) for arrow in self.missing],
                "idle": [_record(arrow) for arrow in self.idle],
                "columns": self.columns,
                "notes": self.notes,
            }
        )

    def _findings(self) -> list[tuple[str, Arrow]]:
        return [("missing", arrow) for arrow in self.missing] + [("idle", a) for a in self.idle]

    def _grid(self) -> Grid:
        rows = [
            (kind, arrow.cause, f"{link_text(arrow)} {arrow.effect}", f"{arrow.p_value:.2g}")
            for kind, arrow in self._findings()
        ]
        legend = [("-", shareable(note)) for note in self.notes]
        return Grid(("finding", "cause", "   effect", "p-value"), rows, (3,), legend=legend)

    def __repr__(self) -> str:
        return grid_text(self._grid())

    def _repr_html_(self) -> str:
        return grid_html(self._grid())


def check_graph(
    data: Any,
    graph: Any,
    *,
    types: Mapping[str, Kind] | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> GraphCheck:
    """Say which arrows the data insist on beyond a graph, and which of its own carry nothing.

    The search of `discover` runs with the graph's edges held in place, over all usable columns.
    Then every independence that the graph still implies is tested, which finds weaker links.
    """
    supplied = as_graph(graph)
    table = as_table(data, types=types, keep=supplied.nodes)
    require_enough(table)
    seen = Measured.of(table, supplied)
    table, graph = seen.table, seen.graph
    problem = Problem.of(table, Knowledge(required=graph.arrows), rng)
    task = problem.joining(graph.undirected, only=False), seen.whole.projected()
    [check] = Workers(n_jobs, progress).map(_check, None, [task], step="Checking the graph")
    return replace(
        check, columns=table.describe(), notes=(*table.notes, *check.notes), source=table.source
    )


def _check(_shared: None, task: tuple[Problem, Graph]) -> GraphCheck:
    problem, whole = task
    design, names = problem.score.design, problem.table.names
    findings = find_graph(problem).findings
    own = [f for f in findings if problem.prior.linked[f.cause, f.effect]]
    arrows = (*whole.arrows, *((names[f.cause], names[f.effect]) for f in own))
    implied = Implications(problem, replace(whole, arrows=arrows, nodes=names))
    missing, idle = [], []
    for finding in findings:
        cause, effect = finding.cause, finding.effect
        parents = parents_in(findings, effect)
        arrow = problem.arrow(
            cause,
            effect,
            directed=finding.reason != "undecided",
            p_value=problem.p_value(cause, effect, parents - {cause}),
            rows=design.count(design.complete([effect, *parents])),
        )
        if finding not in own:
            missing.append(arrow)
        elif notes.is_idle(*problem.at_level(cause, effect, parents)):
            idle.append(arrow)
    # The search is lenient, and may link what only hidden causes or related rows make dependent.
    hidden = bool(whole.bidirected or whole.selection)
    plain = not hidden and isinstance(design.rows, Independent)
    sure = [arrow for arrow in missing if plain and _is_beyond_doubt(problem, findings, arrow)]
    missing = sure + implied.confirmed([a for a in missing if a not in sure], added=sure)
    missing += implied.violated(added=missing)
    tested = (
        f"The graph implies that {implied.count:,} pairs of columns are independent given others. "
        "Each was tested, with a 5% chance of any false alarm."
    )
    agrees = "The data ask for no other arrow, and each one carries something."
    remarks = (
        *([] if missing or idle else [agrees]),
        tested
        if implied.count
        else "The graph implies no independence that the data could refute.",
        *notes.data_notes(problem, empty=False),
        *([] if hidden else [notes.HIDDEN_CAUSES]),
    )
    return GraphCheck(tuple(missing), tuple(idle), notes=remarks)


def _is_beyond_doubt(problem: Problem, findings: list[Finding], link: Arrow) -> bool:
    """Return whether the score alone shows a link, at either end, as with an exclusive or."""
    score, (a, b) = problem.score, map(problem.table.names.index, (link.cause, link.effect))
    for end, other in ((a, b), (b, a)):
        beside = frozenset(k for f in findings if end in f[:2] for k in f[:2]) - {a, b}
        if score.gain(end, beside, other) > score.prior.beyond_doubt(other, end, score.design.size):
            return True
    return False


def _record(arrow: Arrow) -> dict[str, Any]:
    return {name: getattr(arrow, name) for name in _FIELDS}
