"""An effect from rows that are not a series: from a strategy to its number, and to the result."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from scipy.special import chdtrc

from causalgauge.data.errors import quoted
from causalgauge.data.privacy import FEWEST_SHOWN, Private, shareable
from causalgauge.data.rows import Selection
from causalgauge.data.table import Table
from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Bools
from causalgauge.queries.effects.adjustment import adjusted_curve
from causalgauge.queries.effects.confounded import front_door_curve, instrumented_curve
from causalgauge.queries.effects.curve import Curve, NoOverlap, NotEstimable
from causalgauge.queries.effects.groupings import (
    as_units_means,
    with_changing_units,
    with_fixed_effects,
    within_strata,
)
from causalgauge.queries.effects.identification import Scenario, Strategy
from causalgauge.queries.effects.question import Question, subgroups
from causalgauge.queries.effects.sample import Sample
from causalgauge.queries.effects.weighting import weighted_complete
from causalgauge.results.effect import Contrast, Effect
from causalgauge.results.hidden import sensitivity_sentence
from causalgauge.results.wording import POOR_OVERLAP

# The mechanisms' answer is believed while the doubly robust one is within this many errors of it.
_AGREEMENT = 2.5
# Undecided links are tried the other way, and sensitivity is found, on at most so many rows.
_MOST_ROWS = 20_000
_MOST_DROPPED = 8

Plan = TypeVar("Plan")


@dataclass(frozen=True, eq=False)
class Study:
    """A question about a table. `mechanisms` gives a fitted model's answer, if there is one.

    The `controls` are columns of the table that we made, and always hold fixed.
    """

    table: Table
    question: Question
    by: str | None = None
    mechanisms: Callable[[Question], Curve] | None = None
    controls: tuple[str, ...] = ()

    def curve(self, strategy: Strategy, trees: bool = True) -> Curve:
        """Return the means by one strategy, from the rows that are complete for it."""
        sample, question, table, notes = self._sample(strategy, trees)
        through = [table[name] for name in strategy.through]
        if strategy.method == "instrument":
            curve = instrumented_curve(sample, question, through)
        elif strategy.method == "front door":
            curve = front_door_curve(sample, question, through)
        else:
            even = strategy.method == "randomized" and not sample.within
            curve = adjusted_curve(sample, question, even)
        return replace(curve, notes=(*curve.notes, *notes))

    def effect(self, strategy: Strategy) -> Effect:
        """Return the result of one strategy."""
        result = described(self.question, strategy)
        if strategy.reason is not None:
            return result
        try:
            # Beside the mechanisms, which fit any shape, trees are not worth their time.
            curve = self.curve(strategy, trees=self.mechanisms is None)
        except NoOverlap:
            return self._without_overlap(strategy)
        except NotEstimable as reason:
            return described(self.question, Strategy.lacking(reason))
        if self.mechanisms is not None:
            curve = _pooled(self.mechanisms(self.question), curve)
        result = measured(result, self.question, curve)
        # Where factors fix the cause together, none of its variation remains to be explained.
        if strategy.method == "adjustment" and not (self.question.discrete and curve.overlap == 0):
            result = self._with_sensitivity(result, strategy)
        if self.by is None:
            return result

        def within(rows: Bools) -> Curve:
            return self._among(rows).curve(strategy)

        return with_subgroups(result, self.by, subgroups(self.table[self.by]), within)

    def over(self, ways: Sequence[tuple[Scenario, Strategy]]) -> Effect:
        """Return the result in the first way that gives a number, and the range over them all."""
        usable = [way for way in ways if way[1].reason is None] or ways[:1]
        tried = ((*way, self.effect(way[1])) for way in usable)
        first, chosen, result = start = next(tried)
        if result.estimate is None:
            first, chosen, result = next((t for t in tried if t[2].estimate is not None), start)
        if result.estimate is None or all(strategy == chosen for _, strategy in ways):
            return result
        rough = self._few()

        def answer(strategy: Strategy) -> Contrast:
            if strategy.reason is not None:
                known = described(self.question, strategy)
                return Contrast("", known.estimate, known.low, known.high)
            try:
                return replace(rough.curve(strategy, trees=False).contrast(""), mean=None)
            except NotEstimable:
                return Contrast("", None)

        return spanning(result, (first, chosen), ways, answer)

    def _without_overlap(self, strategy: Strategy) -> Effect:
        """Return no number, and what it would be without the fewest columns that fix the cause."""
        held, cause, rough = strategy.adjust, self.question.cause.name, self._few()
        for dropped in (*((name,) for name in held[:_MOST_DROPPED]), held):
            rest = replace(strategy, adjust=tuple(name for name in held if name not in dropped))
            with suppress(NotEstimable):
                other = measured(described(self.question, rest), rough.question, rough.curve(rest))
                reason = f"the columns adjusted for ({quoted(held)}) fix the cause"
                note = (
                    f"If {quoted(dropped)} only records '{cause}' another way, leave it out of "
                    f"--adjust. The effect is then {other.in_brief}."
                )
                return replace(described(self.question, Strategy.lacking(reason)), notes=(note,))
        return described(self.question, Strategy.lacking(NoOverlap()))

    def _few(self) -> "Study":
        large = len(self.table) > _MOST_ROWS
        return self._among(self.table.rows.sample(_MOST_ROWS) if large else slice(None))

    def _among(self, rows: Selection) -> "Study":
        return Study(self.table.take(rows), self.question.pair(), controls=self.controls)

    def _sample(
        self, strategy: Strategy, trees: bool
    ) -> tuple[Sample, Question, Table, tuple[str, ...]]:
        ends = (self.question.cause.name, self.question.outcome.name)
        names = dict.fromkeys((*ends, *strategy.adjust, *strategy.through, *self.controls))
        # A trial needs no other column, but any may tell who dropped out of it.
        read = self.table.names if strategy.method == "randomized" else names
        table = replace(self.table, columns=tuple(self.table[name] for name in read))
        table = weighted_complete(table, ends[1], names)
        table = replace(table, columns=tuple(table[name] for name in names))
        lost = len(self.table) - len(table)
        # An instrument that was given to whole units can only be compared between them.
        instruments = strategy.through if strategy.method == "instrument" else ()
        if strategy.method == "randomized":
            table = within_strata(table, self.question)
        else:
            table = with_fixed_effects(table, (ends[0], *instruments), strategy.adjust)
        held = [name for name in (*strategy.adjust, *self.controls) if name in table.names]
        table, question = as_units_means(table, self.question) or (table, self.question)
        table, notes = with_changing_units(table, ends[0], instruments)
        if question is not self.question:
            notes += (
                f"'{ends[1]}' is the same throughout each group, so the groups were compared by "
                f"their means of '{ends[0]}'.",
            )
        if lost:
            notes += (f"Left out {counted(lost, 'row')} with an empty cell in a column it needs.",)
        return Sample.of(table, question, held, trees, instruments), question, table, notes

    def _with_sensitivity(self, result: Effect, strategy: Strategy) -> Effect:
        try:
            sample, _, table, _ = self._few()._sample(strategy, False)
        except NotEstimable:
            return result
        found = sample.sensitivity(set(strategy.adjust) - {g.name for g in table.groupings})
        clear = (result.low or 0) * (result.high or 0) > 0
        notes = [sensitivity_sentence(result.cause, result.outcome, found)] * clear
        return replace(result, robustness=found.robustness, notes=(*result.notes, *notes))


def spanning(
    result: Effect,
    main: tuple[Scenario, Plan],
    ways: Iterable[tuple[Scenario, Plan]],
    answer: Callable[[Plan], Contrast],
) -> Effect:
    """Return the result of the main way with the other ways' answers, and a range over them all."""
    (first, chosen), weight = main, {}
    label = ", ".join(map(" -> ".join, first.arrows))
    rows = {chosen: Contrast(label, result.estimate, result.low, result.high, rows=result.rows)}
    for scenario, plan in ways:
        turned = [arrow for arrow in scenario.arrows if arrow not in first.arrows]
        if plan not in rows:
            label = "instead " + ", ".join(map(" -> ".join, turned))
            rows[plan] = row = replace(answer(plan), label=label)
            change = np.inf if row.estimate is None else abs(row.estimate - (result.estimate or 0))
            weight[len(turned) == 1, change] = turned[0]
    if not weight:
        return result
    ends = [end for row in rows.values() for end in (row.low, row.high) if end is not None]
    alternatives, settle = tuple(rows.values()), weight[max(weight)]
    return replace(result, low=min(ends), high=max(ends), alternatives=alternatives, settle=settle)


def described(question: Question, strategy: Strategy) -> Effect:
    """Return the result as far as it goes before anything is estimated."""
    zero = 0.0 if strategy.method == "no path" else None
    return Effect(
        question.cause.name,
        question.outcome.name,
        (question.shown(question.values[0]), question.shown(question.values[1])),
        strategy.method,
        zero,
        zero,
        zero,
        level=question.level,
        adjusted_for=strategy.adjust,
        through=strategy.through,
        population="treated" if question.treated else "all",
        reason=strategy.reason,
        notes=tuple(_method_notes(question, strategy)),
    )


def measured(result: Effect, question: Question, curve: Curve) -> Effect:
    """Return the result with the numbers of a curve."""
    main, numeric = curve.contrast(""), not question.cause.levels
    estimate, low, high = question.bounded(main)
    points = (
        curve.contrast(question.label(value), place, value if numeric else None)
        for place, value in sorted(enumerate(question.values.tolist()), key=lambda pair: pair[1])
        if place < len(curve.means) and np.isfinite(curve.means[place])
    )
    return replace(
        result,
        estimate=estimate,
        low=low,
        high=high,
        baseline=None if question.rare else float(curve.means[0]),
        rows=curve.rows,
        overlap=curve.overlap,
        curve=() if question.rare else tuple(replace(point, rows=None) for point in points),
        steps=curve.steps,
        notes=(*curve.notes, *result.notes),
    )


def with_subgroups(
    result: Effect, by: str, groups: dict[str, Bools], within: Callable[[Bools], Curve]
) -> Effect:
    """Return the result with the effect in each group, and Cochran's test that they are equal."""
    rows, found, notes = [], [], []
    for label, members in groups.items():
        try:
            curve = within(members)
        except NotEstimable as reason:
            rows.append(Contrast(label, None))
            notes.append(f"Where '{by}' is {label} there is no number: {reason}.")
            continue
        rows.append(replace(curve.contrast(label), mean=None))
        found.append((curve.means[1] - curve.means[0], curve.errors[1]))
        if curve.overlap is not None and curve.overlap < POOR_OVERLAP:
            notes.append(f"Poor overlap where '{by}' is {label}: that estimate extrapolates.")
    if len(found) > 1 and all(error > 0 for _, error in found):
        effects, errors = np.transpose(found)
        gaps = (effects - np.average(effects, weights=errors**-2)) / errors
        p = chdtrc(len(found) - 1, gaps @ gaps)
        verdict = "more than" if p < 0.05 else "no more than"
        shown = "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
        notes.append(f"The subgroups of '{by}' differ by {verdict} chance allows ({shown}).")
    return replace(result, by=by, subgroups=tuple(rows), notes=(*notes, *result.notes))


def _pooled(fitted: Curve, robust: Curve) -> Curve:
    """Return the mean of the mechanisms' curve and the doubly robust one, weighted by precision.

    The mechanisms' errors know nothing of the terms that they left out, so they count only half in
    the pooled errors. Where the curves disagree, Breiman's garrote takes the mechanisms' weight
    away, so the estimate is consistent whenever the doubly robust one is.
    """
    # The robust curve has taken up about half of a faint bend, and the mechanisms maybe none.
    fitted = replace(fitted, errors=np.hypot(fitted.errors, 2 * robust.unseen))
    if not fitted.errors[1] < 1.5 * robust.errors[1]:
        return robust
    gaps = (robust.means - robust.means[0]) - (fitted.means - fitted.means[0])
    scores = np.abs(gaps[1:]) / np.maximum(robust.errors[1:], 1e-300)
    belief = min((_AGREEMENT / max(scores[0], 0.8 * scores.max(), 1.0)) ** 2, 1.0)
    weight = belief / (1 + (fitted.errors[1] / robust.errors[1]) ** 2)
    means = robust.means + weight * (fitted.means - robust.means)
    errors = robust.errors - belief * np.maximum(robust.errors - fitted.errors, 0) / 2
    note = "It pools the fitted mechanisms' estimate and a doubly robust one, which agree."
    if belief < 1:
        note = (
            f"The fitted mechanisms alone give {fitted.means[1] - fitted.means[0]:.3g}. A doubly "
            "robust estimate disagrees, so they or the graph are wrong, and the answer leans on it."
        )
    errors = np.hypot(errors, weight * gaps / 2)
    return replace(robust, means=means, errors=errors, notes=(*robust.notes, note))


def _method_notes(question: Question, strategy: Strategy) -> Iterator[str]:
    adjusted = f"Adjusted for {quoted(strategy.adjust, 12) or 'nothing'}."
    cause, through = question.cause.name, quoted(strategy.through)
    notes = {
        "adjustment": f"{adjusted} This assumes that nothing else drives both columns.",
        "randomized": f"{adjusted} No more is needed, as '{cause}' was randomized.",
        "front door": f"{adjusted} A hidden cause was passed by the front door, through {through}.",
        "instrument": f"{adjusted} This assumes that {through} is as good as random given that, "
        f"and acts on the outcome only through '{cause}'.",
    }
    if strategy.method in notes:
        yield notes[strategy.method]
    if question.rare:
        hidden = f"A value with under {FEWEST_SHOWN} rows is compared, so no means are given."
        names = (question.cause.levels[int(v)] for v in question.values if question.cause.levels)
        keys = (f" {shareable(n)} is '{n}'." for n in names if isinstance(n, Private))
        yield Private(hidden + "".join(keys), hidden)
    if question.outcome.censored is not None:
        yield f"Censored cells of '{question.outcome.name}' count as their bound."
    levels = question.outcome.levels
    if len(levels) > 2 and question.level is None and not levels[0][-1:].isdecimal():
        yield f"'{question.outcome.name}' is counted in steps of its scale, from 0."
