"""The links that a search over series found, and what a result says of their directions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from causalgauge.discovery.orientation.calibration import DECIDED
from causalgauge.results.arrow import Arrow
from causalgauge.series.lags.equation import Equation, Link
from causalgauge.series.lags.links import Problem
from causalgauge.series.lags.structure import Structure

Cut = tuple[Link, ...]

# The probability of a lagged link among series that move together, where no model fits.
_UNTRUSTED = 0.75


@dataclass(frozen=True, eq=False)
class Evidence:
    """The links that were found, on the `searched` rows and on the `whole` that measures them."""

    structure: Structure
    searched: Problem
    whole: Problem

    def equation(self, target: int, shocked: Iterable[int]) -> Equation:
        """Return a target's equation on all rows, reading these series by their fresh noise."""
        forecasts = self.structure.forecasts
        shocks = {series: self.whole.shock(series, forecasts[series].links) for series in shocked}
        return replace(self.whole.equations[target], shocked=shocks)

    def lags_by_cause(self, target: int) -> dict[int, Cut]:
        """Return the links from each series into a target, its own past included."""
        size, found = len(self.structure.families), dict[int, Cut]()
        for link in sorted(self.structure.families[target].links):
            if link.source < size:
                found[link.source] = (*found.get(link.source, ()), link)
        return found

    def direction(self, effect: int, links: Cut) -> dict[str, Any]:
        """Return the fields that say why these links of one cause point as they do."""
        cause = links[0].source
        if cause != effect and any({cause, effect} <= set(s) for s in self.structure.driven):
            return {
                "directed": False,
                "reason": "undecided",
                "maybe_confounded": True,
                "probability": 0.5,
            }
        edge = None if all(link.lag for link in links) else self.structure.instant[cause, effect]
        chance = self._by_time(cause, effect) if any(link.lag for link in links) else 0.0
        if edge is None or chance >= min(edge.probability or 0.5, DECIDED):
            reason = "time" if chance >= DECIDED else "undecided"
            return {"directed": chance >= DECIDED, "reason": reason, "probability": chance}
        return {
            "directed": edge.reason != "undecided",
            "reason": edge.reason,
            "firmness": edge.firmness,
            "probability": edge.probability,
            "maybe_confounded": edge.confounded,
        }

    def _by_time(self, cause: int, effect: int) -> float:
        """Return the probability that a lagged link points forward in time.

        Among series that move together, one's past also predicts another by standing in for what
        noise or coarse sampling hid of that one's own past. So it counts as far as the model fits.
        """
        if cause == effect or not self.structure.scope.instant[effect, cause]:
            return 1.0
        trusts = [trust for group, trust in self.structure.tied if {cause, effect} <= set(group)]
        return round(_UNTRUSTED + (1 - _UNTRUSTED) * min(trusts, default=1.0), 3)

    def hidden(self, names: Sequence[str]) -> tuple[dict[str, Any], ...]:
        """Return the hidden drivers, as a result lists them."""
        return tuple(
            {"name": f"driver {k}", "kind": "common cause", "columns": [names[s] for s in series]}
            for k, series in enumerate(self.structure.driven, start=1)
        )


def in_order_of_lag(rows: Iterable[Arrow]) -> tuple[Arrow, ...]:
    """Return the rows per lag by cause and effect, with each series' own past last."""
    return tuple(sorted(rows, key=lambda r: (r.cause == r.effect, r.cause, r.effect, r.lag)))
