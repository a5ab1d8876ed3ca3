"""What a method makes of a pair, and its wording as a result."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from causalgauge.results.direction import DirectedFit, Direction, Verdict


@dataclass(frozen=True)
class Judgement:
    """A score that is positive for the first direction. A `doubt` says why none is claimed."""

    score: float
    doubt: str | None = None
    probability: float | None = None
    votes: dict[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    independent: bool = False

    @property
    def verdict(self) -> Verdict:
        """The direction, unless it is in doubt."""
        if self.independent:
            return "independent"
        if self.doubt or self.score == 0:
            return "undecided"
        return "forward" if self.score > 0 else "backward"

    def signed(self, sign: int) -> "Judgement":
        """Return the judgement with its directions kept (1), exchanged (-1) or cancelled (0)."""
        probability = self.probability
        if probability is not None and sign < 1:
            probability = 1 - probability if sign else 0.5
        votes = {name: sign * vote for name, vote in self.votes.items()}
        return replace(self, score=sign * self.score, probability=probability, votes=votes)

    def result(
        self,
        method: str,
        names: tuple[str, str],
        rows: int,
        claims: tuple[str, str],
        fits: Sequence[DirectedFit],
    ) -> Direction:
        """Return the result. `claims` are the two directions as clauses, such as "a causes b"."""
        verdict = self.verdict
        cause, effect = {"forward": names, "backward": names[::-1]}.get(verdict, (None, None))
        return Direction(
            verdict=verdict,
            cause=cause,
            effect=effect,
            score=self.score,
            probability=self.probability,
            method=method,
            x=names[0],
            y=names[1],
            rows=rows,
            summary=self._summary(claims[self.score < 0]),
            votes=self.votes,
            notes=self.notes,
            fits=fits,
        )

    def _summary(self, likelier: str) -> str:
        if self.independent:
            return f"Independent: {self.doubt}."
        if self.probability is None:
            sureness = f"score {abs(self.score):.3g}, not calibrated"
        else:
            chance = max(self.probability, 1 - self.probability)
            sureness = "probability above 0.99" if chance > 0.99 else f"probability {chance:.2f}"
        if self.score == 0:
            return "Undecided: both directions look exactly alike."
        if self.doubt:
            return f"Undecided: {self.doubt}. If forced to choose, {likelier} ({sureness})."
        return f"The data suggest that {likelier} ({sureness})."
