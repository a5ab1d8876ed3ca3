"""What a result says, in plain sentences."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from causalgauge.data.text import counted
from causalgauge.report.charts.style import name_of
from causalgauge.report.prose.sentence import Finding, Sentence, listed
from causalgauge.results.arrow import Arrow
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.results.display import Field
from causalgauge.results.wording import (
    CAUTIONS,
    SIGNS,
    amount_text,
    p_text,
    reading_aid,
    rounded_bits,
)

_MOST_FINDINGS = 5
_MOST_NAMED = 4

_REASONS = {
    "knowledge": "This direction was supplied, not found in the data.",
    "time": "Earlier values of {} help to predict later values of {}, and causes come first.",
    "collider": "{} meets another cause at {}: the two causes are unrelated until their common "
    "effect is held fixed, a pattern that only arrows into it explain.",
    "propagation": "The arrows around it settle the direction: unless {} points to {}, they form "
    "a cycle or a pattern of dependence that the data do not show.",
    "shape": "The shape of the relation favours this direction: the data are likelier if "
    "{} produces {} than the other way round.",
    "undecided": "The data fit about as well whether {} drives {} or the reverse. An experiment, "
    "or knowledge of which comes first, would settle it.",
}

_FACTS = (
    Field("true_bits", "True strength", rounded_bits),
    Field("transfer_entropy", "Transfer entropy", rounded_bits),
    Field("model", "Model", str),
    Field("rows", "Rows used", "{:,}".format),
    Field("p_value", "p-value, uncorrected", p_text),
    Field("off_support", "Cut rows unlike any observed", "{:.0%}".format),
)


def headline(result: ArrowResult) -> Sentence:
    """Return how many arrows there are, and how many are undecided or not significant."""
    among = counted(len(result.nodes), "variable")
    if not result.arrows:
        return Sentence(f"No arrows among {among}.")
    undecided = sum(arrow.directed is False for arrow in result.arrows)
    directed = len(result.arrows) - undecided
    counts = [counted(directed, "arrow")] if directed else []
    counts += [f"{counted(undecided, 'link')} of undecided direction"] if undecided else []
    doubtful = sum(arrow.significant is False for arrow in result.arrows)
    doubt = f"; {doubtful:,} could be chance" if doubtful else ""
    return Sentence(f"{' and '.join(counts)} among {among}{doubt}.")


def findings(result: ArrowResult) -> list[Finding]:
    """Return the strongest arrows that differ from zero, or say that there are none."""
    if not result.arrows:
        claim = Sentence("No variable was found to influence another.")
        return [
            Finding(claim, Sentence("A link too weak for these data to show is not ruled out."))
        ]
    ranked = sorted(enumerate(result.arrows), key=lambda item: -(item[1].bits or 0.0))
    found = [position for position, a in ranked if a.significant is not False and a.bits != 0]
    if not found:
        return [Finding(Sentence("No arrow has a strength that can be told from zero."))]
    return [finding(result, position) for position in found[:_MOST_FINDINGS]]


def caveats(arrows: Sequence[Arrow]) -> list[Sentence]:
    """Return one sentence for each caution that applies, naming the first arrows it concerns."""
    sentences = []
    for caution in CAUTIONS:
        if names := [name_of(arrow) for arrow in arrows if caution.applies(arrow)]:
            some = listed(names, _MOST_NAMED)
            words = f"{caution.label.capitalize()}: {some.words}. {caution.meaning.capitalize()}."
            sentences.append(replace(some, words=words))
    if truths := [
        (a, a.true_bits) for a in arrows if a.true_bits is not None and a.bits is not None
    ]:
        covered = sum((a.low or 0.0) <= truth <= (a.high or 0.0) for a, truth in truths)
        sentences.append(
            Sentence(
                "The true strengths are known here, and stand beside the estimates: "
                f"{covered} of {counted(len(truths), 'interval')} hold the truth."
            )
        )
    return sentences


def finding(result: ArrowResult, position: int) -> Finding:
    """Return what one arrow says: its direction and sign, its strength, and any caution."""
    arrow = result.arrows[position]
    names = arrow.cause, arrow.effect
    warnings = "".join(f" {caution.warning}" for caution in CAUTIONS if caution.applies(arrow))
    if arrow.directed is False:
        linked = "may be linked" if arrow.significant is False else "are linked"
        words = f"{{}} and {{}} {linked}, but the data cannot say which is the cause."
        claim = Sentence(words, names)
        if arrow.bits is None:
            return Finding(claim, Sentence(warnings.strip()), position)
        size = f"{amount_text(arrow)} if it is {{}}"
        if arrow.reverse_bits is not None:
            size += f", and {rounded_bits(arrow.reverse_bits)} if it is {{}}"
        return Finding(claim, Sentence(f"{size}.{warnings}", names[: size.count("{}")]), position)
    claim = _claim(arrow, result)
    size = f"{amount_text(arrow)}, {reading_aid(arrow)}." if arrow.bits else ""
    return Finding(claim, Sentence((size[:1].upper() + size[1:] + warnings).strip()), position)


def direction_evidence(arrow: Arrow) -> Iterator[Sentence]:
    """Yield why an arrow points the way it does, and how firmly."""
    words = _REASONS[arrow.reason or "knowledge"]
    yield Sentence(words, (arrow.cause, arrow.effect) if "{}" in words else ())
    if arrow.firmness is not None and 0 < arrow.firmness < math.inf:
        yield Sentence(f"Reversing it would lose {arrow.firmness:,.1f} nats of log-likelihood.")
    if arrow.present is not None and arrow.same_direction is not None:
        yield Sentence(
            f"In resampled tables, the link was present {arrow.present:.0%} of the time and "
            f"pointed this way {arrow.same_direction:.0%} of the time."
        )


def measurement_facts(arrow: Arrow) -> list[tuple[str, str]]:
    """Return how an arrow was measured, as (term, value) pairs."""
    facts = [(fact.heading, fact.text(arrow)) for fact in _FACTS if fact.text(arrow)]
    if arrow.reverse_bits is not None:
        reverse = Arrow(
            "", "", bits=arrow.reverse_bits, low=arrow.reverse_low, high=arrow.reverse_high
        )
        facts.insert(0, ("If reversed", amount_text(reverse)))
    return facts


def _claim(arrow: Arrow, result: ArrowResult) -> Sentence:
    cause, effect = Sentence("{}", (arrow.cause,)), Sentence("{}", (arrow.effect,))
    if arrow.to_level and arrow.from_level and arrow.significant is not False:
        cause = Sentence("{} ({} rather than {})", (arrow.cause, arrow.to_level, arrow.from_level))
    if arrow.effect_level and arrow.significant is not False:
        effect = Sentence("the chance that {} is {}", (arrow.effect, arrow.effect_level))
    words = f"{cause.words} {_verb(arrow)} {effect.words}{_lags_text(arrow, result.lagged or ())}."
    return Sentence(words, cause.names + effect.names)


def _verb(arrow: Arrow) -> str:
    if arrow.high == 0:
        return "has no effect on"
    if arrow.significant is False:
        return "may influence"
    return SIGNS[arrow.sign] if arrow.sign else "influences"


def _lags_text(arrow: Arrow, lagged: Sequence[Arrow]) -> str:
    rows = (row for row in lagged if (row.cause, row.effect) == (arrow.cause, arrow.effect))
    lags = sorted(row.lag or 0 for row in rows if row.significant is not False)
    if not lags:
        return ""
    if lags == [0]:
        return " within the same step"
    *earlier, last = map(str, lags)
    return f" at lags {', '.join(earlier)} and {last}" if earlier else f" at lag {last}"
