"""Results that list arrows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from causalgauge.data.graph import Graph, Pair
from causalgauge.data.grid import Grid
from causalgauge.data.knowledge import Knowledge
from causalgauge.data.privacy import shareable
from causalgauge.data.table import Table
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.models.causal_model import CausalModel
from causalgauge.results.arrow import Arrow, levels_by_name, records, strict, with_levels
from causalgauge.results.display import result_parts
from causalgauge.results.hidden import graph_of
from causalgauge.results.shown import Shown

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

JSON_FORMAT = 1


@dataclass(frozen=True, repr=False)
class ArrowResult(Shown):
    """Arrows, the columns they join, and every decision made on the way.

    Each of `columns` has a `name`, then a `type` or the reason it was `set_aside`. For series,
    `arrows` has one row per ordered pair and `lagged` one per lag. Each of `hidden` is an
    unmeasured cause, with its `name`, `kind` and `columns`. `drivers` bear on the `outcome`.
    """

    arrows: tuple[Arrow, ...]
    columns: tuple[dict[str, Any], ...] = ()
    notes: tuple[str, ...] = ()
    lagged: tuple[Arrow, ...] | None = None
    source: str = field(default="", compare=False)
    model: CausalModel | None = field(default=None, compare=False)
    hidden: tuple[dict[str, Any], ...] = ()
    # The columns that each experimental condition acted on.
    targets: Mapping[str, list[str]] = field(default_factory=dict, hash=False)
    outcome: str | None = None
    drivers: "pd.DataFrame | None" = field(default=None, compare=False)
    knowledge: Knowledge | None = field(default=None, compare=False)
    # For each undecided edge, the mechanism of its cause if it pointed the other way.
    reversed_mechanisms: Mapping[Pair, Mechanism] = field(default_factory=dict, compare=False)

    _EMPTY_FRAME: ClassVar[tuple[str, ...]] = ("cause", "effect", "bits", "low", "high")

    def __post_init__(self) -> None:
        levels = levels_by_name(self.columns)
        for name in ("arrows", "lagged"):
            if rows := getattr(self, name):
                named = tuple(with_levels(row, row.cause, row.effect, levels) for row in rows)
                object.__setattr__(self, name, named)

    @property
    def nodes(self) -> tuple[str, ...]:
        """The variables that were analysed, with or without arrows."""
        used = [column["name"] for column in self.columns if "set_aside" not in column]
        linked = [name for arrow in self.arrows for name in (arrow.cause, arrow.effect)]
        return tuple(dict.fromkeys(used + linked))

    @property
    def graph(self) -> Graph:
        """The arrows as a graph that keeps undecided edges undirected."""
        return graph_of(self.arrows, self.hidden, self.nodes, over_time=self.lagged is not None)

    @property
    def by_lag(self) -> "pd.DataFrame":
        """For series, one row per cause, effect and lag."""
        return _frame(self.lagged or (), (*self._EMPTY_FRAME, "lag", "sign"))

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per arrow."""
        return _frame(self.arrows, self._EMPTY_FRAME)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as strict JSON, which `read_graph` reads back."""
        content: dict[str, Any] = {"format": JSON_FORMAT, "arrows": records(self.arrows)}
        if self.lagged is not None:
            content["by_lag"] = records(self.lagged)
        if self.targets:
            content["targets"] = {shareable(level): own for level, own in self.targets.items()}
        if self.drivers is not None:
            content |= {"outcome": self.outcome, "drivers": self.drivers.to_dict("records")}
        return strict(
            content | {"hidden": self.hidden, "columns": self.columns, "notes": self.notes}
        )

    def to_networkx(self) -> "nx.DiGraph":
        """Return a directed graph whose edges carry the rows' fields.

        An undecided edge appears once, in its likelier order, with `directed` false.
        """
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(self.nodes)
        for row in records(self.arrows):
            ends = row.pop("cause"), row.pop("effect")
            graph.add_edge(*ends, **{key: item for key, item in row.items() if item is not None})
        return graph

    def _parts(self) -> Iterable[Grid | str]:
        return result_parts(self)


@dataclass(frozen=True, repr=False)
class Strengths(ArrowResult):
    """The strength of every arrow of a model."""


@dataclass(frozen=True, repr=False)
class Discovery(ArrowResult):
    """A graph found in data. With undecided edges in their likelier order it has no cycle.

    `tests` counts the pairs that the search chose among, which later tests must allow for.
    """

    tests: int = 0
    # The table that was searched, with a column for each hidden cause that was found.
    table: Table | None = field(default=None, compare=False)

    _EMPTY_FRAME = ("cause", "effect", "directed", "reason")


@dataclass(frozen=True, repr=False)
class Analysis(ArrowResult):
    """A graph with the strength of each arrow."""

    _EMPTY_FRAME = ("cause", "effect", "directed", "bits", "low", "high", "sign", "rows", "reason")


def _frame(arrows: tuple[Arrow, ...], columns_if_empty: tuple[str, ...]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(records(arrows)) if arrows else pd.DataFrame(columns=columns_if_empty)
