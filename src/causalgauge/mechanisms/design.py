"""The conditional model of any column given any others, with a quick solver and a full one."""

from collections.abc import Collection, Sequence

from causalgauge.mechanisms.features.matrix import FeatureMatrix
from causalgauge.mechanisms.form import ANY_FORM, Form
from causalgauge.mechanisms.full.observations import Observations
from causalgauge.mechanisms.full.solver import FEWEST_ROWS as FEWEST_ROWS
from causalgauge.mechanisms.full.solver import fit_observed
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.mechanisms.quick.location_scale import Fit
from causalgauge.mechanisms.quick.screening import screen
from causalgauge.mechanisms.quick.solver import solve
from causalgauge.numerics.arrays import Floats, Ints


class Design(FeatureMatrix):
    """A table's columns, by position, ready to be regressed on each other."""

    def score(
        self,
        target: int,
        parents: Collection[int],
        rows: Ints | slice | None = None,
        form: Form = ANY_FORM,
    ) -> Fit:
        """Return each row's log-likelihood and the model's cost, in about a millisecond.

        `rows` are by default those that are complete for the target and its parents.
        """
        rows = self.complete([target, *parents]) if rows is None else rows
        return solve(self, target, sorted(parents), rows, form)

    def fit(
        self, target: int, parents: Collection[int], trial_rows: int | None = None
    ) -> Mechanism:
        """Return the best mechanism that the full solver finds, on the complete rows."""
        causes = [self.columns[k] for k in sorted(parents)]
        return fit_observed(Observations(self.columns[target], causes, self.rows), trial_rows)

    def screen(self, target: int, parents: Collection[int], candidates: Sequence[int]) -> Floats:
        """Return a rough log p-value for each candidate as one more parent of the target."""
        return screen(self, target, parents, candidates)
