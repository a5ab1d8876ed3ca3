"""Choosing one target's parents among candidates."""

from collections import defaultdict
from collections.abc import Collection

from causalgauge.discovery.score import ParentSet, Score
from causalgauge.mechanisms.quick.screening import additive_losses

# Candidates whose screening log p-value is above this are not worth a fit.
_PROMISING = -2.5
# Growth stops after this many of the most promising candidates have failed to pay.
_TRIES = 2
_MOST_PARENTS = 12
# A parent is plainly needed when it earns this many times its cost, by an additive fit.
_PLAINLY, _PLAINLY_IF_DISCRETE = 3, 4
_NEARLY = 3.0  # nats
# Parents that explain this many nats a row leave noise of 2% of the target's spread.
_FORMULA = 4.0
# With so few columns, screening them all costs no more than screening one.
_FEW_COLUMNS = 20


class Selection:
    """Forward selection and pruning, with the screening of candidates remembered."""

    def __init__(self, score: Score) -> None:
        self._score = score
        self._screened: dict[tuple[int, ParentSet], dict[int, float]] = defaultdict(dict)
        self._losses: dict[tuple[int, ParentSet], dict[int, float]] = {}
        self._pruned: dict[tuple[int, ParentSet, ParentSet], ParentSet] = {}
        self._chosen: dict[tuple[int, ParentSet, ParentSet, ParentSet], ParentSet] = {}

    def promising(self, target: int, parents: ParentSet, candidates: Collection[int]) -> list[int]:
        """Return the candidates that may add to the parents, most promising first."""
        others = [c for c in candidates if c not in parents and c != target]
        if not others:
            return []
        logs = self._screened[target, parents]
        if fresh := sorted(c for c in others if c not in logs):
            if len(design := self._score.design) <= _FEW_COLUMNS:
                fresh = list(range(len(design)))
            found = design.screen(target, parents, fresh)
            logs.update(zip(fresh, found.tolist(), strict=True))
        return sorted((c for c in others if logs[c] < _PROMISING), key=lambda c: (logs[c], c))

    def parents(
        self, target: int, candidates: ParentSet, start: ParentSet, required: ParentSet
    ) -> ParentSet:
        """Return the parents reached from `start` by adding candidates and dropping idle ones."""
        key = target, candidates, start, required
        if key not in self._chosen:
            self._chosen[key] = self._choose(target, candidates, start, required)
        return self._chosen[key]

    def _choose(
        self, target: int, candidates: ParentSet, start: ParentSet, required: ParentSet
    ) -> ParentSet:
        parents = start | required
        while len(parents) < _MOST_PARENTS:
            extras = self.promising(target, parents, candidates)[:_TRIES]
            extra = next((c for c in extras if self._pays(target, parents, c)), None)
            if extra is None:
                break
            parents |= {extra}
        key = target, parents, required
        if key not in self._pruned:
            self._pruned[key] = self._without_idle(target, parents, required)
        return self._pruned[key]

    def nearly_pays(self, target: int, parents: ParentSet, extra: int) -> bool:
        """Return whether a promising candidate pays, or might under slightly other parents."""
        return (
            self._pays(target, parents, extra)
            or self._score.gain(target, parents, extra) > -_NEARLY
        )

    def confirmed(
        self, target: int, parents: ParentSet, required: ParentSet, level: float
    ) -> ParentSet:
        """Return the parents that pay, and that the test confirms where the score is in doubt.

        A flexible fit now and then gains a few nats from a column that the test sees nothing in.
        If the target is a formula, its "noise" is the fit's own error, and any gain is possible.
        """
        score, design = self._score, self._score.design
        formula = score.earned(target, frozenset(), parents) > _FORMULA
        gains = sorted((score.gain(target, parents - {p}, p), p) for p in parents - required)
        for _, parent in gains:
            others = parents - {parent}
            gain = score.gain(target, others, parent)
            doubtful = formula or gain < score.prior.beyond_doubt(parent, target, design.size)
            if gain <= 0 or (doubtful and score.p_value(parent, target, others) > level):
                parents = others
        return parents

    def _pays(self, target: int, parents: ParentSet, extra: int) -> bool:
        """The negative log p-value of a screened candidate is about the nats that it would earn."""
        plain = -self._screened[target, parents][extra] > self._plainly(target, extra)
        return plain or self._score.gain(target, parents, extra) > 0

    def _plainly(self, target: int, parent: int) -> float:
        """Return the nats at which an additive fit settles it."""
        score, rows = self._score, self._score.design.size
        discrete = bool(score.design.variables[target].levels)
        return (_PLAINLY_IF_DISCRETE if discrete else _PLAINLY) * score.prior.cost(
            parent, target, rows
        )

    def _without_idle(self, target: int, parents: ParentSet, required: ParentSet) -> ParentSet:
        """Drop the least useful parent while it does not pay."""
        while optional := parents - required:
            if len(parents) > 1:
                optional -= self._plainly_needed(target, parents)
            gains = [(self._score.gain(target, parents - {p}, p), p) for p in optional]
            if not gains or min(gains)[0] > 0:
                break
            parents -= {min(gains)[1]}
        return parents

    def _plainly_needed(self, target: int, parents: ParentSet) -> set[int]:
        """Return the parents that even an additive fit needs, so that no full fit need ask."""
        if (target, parents) not in self._losses:
            self._losses[target, parents] = additive_losses(self._score.design, target, parents)
        losses = self._losses[target, parents]
        return {parent for parent, loss in losses.items() if loss > self._plainly(target, parent)}
