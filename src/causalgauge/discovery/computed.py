"""Columns that a formula gives: left out of the search, and drawn as effects of their inputs."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from causalgauge.data.knowledge import Knowledge
from causalgauge.data.rows import Timeline
from causalgauge.data.table import Table
from causalgauge.discovery.formulas import Formula, find_formulas
from causalgauge.results.arrow import Arrow


@dataclass(frozen=True, eq=False)
class Computed:
    """A table's formulas. The results that the user singled out stay in the search, as `causes`."""

    table: Table
    formulas: list[Formula]
    causes: frozenset[str]

    @classmethod
    def of(
        cls,
        table: Table,
        knowledge: Knowledge,
        keep: Collection[str],
        use_names: bool,
        timeline: Timeline | None = None,
    ) -> "Computed":
        """Return the formulas that the knowledge allows."""
        named = {*keep, *(name for pair in knowledge.required for name in pair)}
        named = named.union(*knowledge.targets.values(), *knowledge.traits.values())
        formulas = [
            formula
            for formula in find_formulas(table, names=use_names, timeline=timeline)
            if formula.result not in table.exogenous
            and all(knowledge.allows(name, formula.result) for name in formula.inputs)
        ]
        # What is computed from a result that is left out must be left out too.
        for formula in reversed(formulas):
            named.update(formula.inputs if formula.result in named else ())
        return cls(table, formulas, frozenset(named))

    @property
    def _left_out(self) -> list[Formula]:
        return [formula for formula in self.formulas if formula.result not in self.causes]

    @property
    def searched(self) -> Table:
        """The table without the results."""
        aside = {formula.result: f"computed as {formula.text}" for formula in self._left_out}
        columns = tuple(column for column in self.table.columns if column.name not in aside)
        return replace(self.table, columns=columns, set_aside=self.table.set_aside | aside)

    def restored(self, searched: Table) -> tuple[Table, list[Arrow]]:
        """Return a searched table with the results of the inputs that it has, and their arrows."""
        arrows = []
        for formula in self._left_out:
            result, inputs, sure = formula.result, formula.inputs, formula.sure
            if set(inputs) <= set(searched.names):
                aside = {name: why for name, why in searched.set_aside.items() if name != result}
                searched = replace(
                    searched, columns=(*searched.columns, self.table[result]), set_aside=aside
                )
                rows = int(self.table.complete((result, *inputs)).sum())
                row = Arrow("", result, directed=sure, rows=rows, maybe_confounded=False)
                row = replace(
                    row,
                    reason="formula" if sure else "undecided",
                    probability=0.99 if sure else 0.5,
                )
                arrows += [replace(row, cause=name) for name in inputs]
        return searched, arrows

    def by_lag(self) -> list[Arrow]:
        """Return the arrows of the results that were left out of a search over lags."""
        lags = {formula.result: formula.lags for formula in self.formulas}
        arrows = self.restored(self.searched)[1]
        return [replace(arrow, lag=lag) for arrow in arrows for lag in lags[arrow.effect]]

    @property
    def notes(self) -> list[str]:
        """A sentence on each formula."""
        notes = [
            f"'{f.result}' is {f.text}{'' if f.sure else ', or one of those follows from it'}."
            for f in self.formulas
        ]
        through = "What acts on a computed column, or follows from it, is drawn at its inputs."
        return [f"Formulas: {' '.join(notes)} {through}"] if notes else []
