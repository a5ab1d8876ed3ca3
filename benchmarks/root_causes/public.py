"""Public tables with known root causes."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd


class Incident(NamedTuple):
    """A question, and the columns that answer it."""

    usual: pd.DataFrame
    rows: pd.DataFrame
    outcome: str
    arrows: list[tuple[str, str]]
    culprits: set[str]


def petshop(folder: Path) -> Iterator[Incident]:
    """Yield each fault, with the call graph over the metric that it was noticed in."""
    usual, incidents, answers, graph = (
        pd.read_csv(folder / f"{name}.csv") for name in ("data", "incidents", "answers", "truth")
    )
    for answer in answers.itertuples():
        arrows = graph.map(
            lambda name, metric=answer.metric: name.replace("|latency", f"|{metric}")
        )
        columns = ["time", *usual.filter(regex=rf"\|{answer.metric}$")]
        yield Incident(
            usual[columns],
            incidents[incidents["case"] == answer.case].drop(columns="case"),
            f"{answer.target}|{answer.metric}",
            list(arrows.itertuples(index=False, name=None)),
            {f"{answer.root_cause}|{answer.metric}"},
        )


def supply_chain(folder: Path) -> Incident:
    """Return the second week against the first."""
    table = pd.read_csv(folder / "data.csv").drop(columns="asin")
    first, second = (week.drop(columns="week") for _, week in table.groupby("week"))
    arrows = list(pd.read_csv(folder / "truth.csv").itertuples(index=False, name=None))
    culprits = set(pd.read_csv(folder / "answers.csv")["root_cause"])
    return Incident(first, second, "received", arrows, culprits)
