"""What a result says, in plain sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from causalgauge.data.text import counted
from causalgauge.report.charts.style import name_of
from causalgauge.report.links import Link, link_of
from causalgauge.report.prose.amounts import contrast_sentence
from causalgauge.report.prose.sentence import Finding, Sentence, joined, listed
from causalgauge.results.arrow import Arrow
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.results.display import Field
from causalgauge.results.hidden import sensitivity_sentence
from causalgauge.results.wording import (
    BY_NAME,
    CAUTIONS,
    FIRM,
    HIDDEN,
    REASONS,
    SIGNS,
    SUPPLIED,
    UNDECIDED,
    p_text,
    percent_text,
    rounded_bits,
    sign_text,
    standing_of,
    strength_text,
)

_MOST_ARROWS, _MOST_FINDINGS = 4, 6
_MOST_NAMED = 4

_EVIDENCE = {
    "knowledge": "This direction follows from what you supplied: a graph, knowledge or an outcome.",
    "time": "Earlier values of {} help to predict later values of {}, and causes come first.",
    "experiment": "An experiment set {}, and {} moved with it.",
    "formula": "{} is part of the formula from which {} is computed.",
    "collider": "{} meets another cause at {}: the two causes are unrelated until their common "
    "effect is held fixed, a pattern that only arrows into it explain.",
    "propagation": "The arrows around it settle the direction: unless {} points to {}, they form "
    "a cycle or a pattern of dependence that the data do not show.",
    "shape": "The shape of the relation favours this direction: the data are likelier if "
    "{} produces {} than the other way round.",
    "marginals": "In real tables whose causes are known, a column distributed like {} is mostly "
    "the cause of one distributed like {}.",
    "name": "The data alone do not settle it. A column named like {} usually comes before one "
    "named like {}; if these names mislead, so does the arrow.",
    UNDECIDED.label: "The data do not settle whether {} drives {} or the reverse. An experiment, "
    "or knowledge of which comes first, would.",
    HIDDEN.label: "A cause of both {} and {} that is not in the table explains their link better "
    "than an arrow either way. Measuring it, or an experiment, would settle this.",
}
_TOGETHER = {1: "rise and fall together", -1: "move in opposite directions"}

_FACTS = (
    Field("true_bits", "True strength", rounded_bits),
    Field("transfer_entropy", "Transfer entropy", rounded_bits),
    Field("model", "Model", str),
    Field("rows", "Rows used", "{:,}".format),
    Field("p_value", "p-value, uncorrected", p_text),
    Field("off_support", "Extrapolated", "{:.0%}".format),
)


def headline(result: ArrowResult) -> Sentence:
    """Return how many arrows there are, and how many are undecided or not significant."""
    among = counted(len(result.nodes), "variable")
    if not result.arrows:
        return Sentence(f"No arrows among {among}.")
    count = Counter(map(standing_of, result.arrows))
    directed, named = count[FIRM] + count[SUPPLIED] + count[BY_NAME], count[BY_NAME]
    counts = {
        counted(directed, "arrow") + f" ({named:,} by name)" * bool(named): directed,
        f"{counted(count[UNDECIDED], 'link')} of undecided direction": count[UNDECIDED],
        f"{counted(count[HIDDEN], 'link')} through a hidden cause": count[HIDDEN],
    }
    found = listed([words for words, number in counts.items() if number], len(counts))
    doubtful = sum(arrow.significant is False for arrow in result.arrows)
    doubt = f"; {doubtful:,} could be chance" if doubtful else ""
    return Sentence(f"{found} among {among}{doubt}.")


def findings(result: ArrowResult) -> list[Finding]:
    """Return the strongest arrows that differ from zero, then the strongest other links."""
    if not result.arrows:
        claim = Sentence("No variable was found to influence another.")
        return [
            Finding(claim, Sentence("A link too weak for these data to show is not ruled out."))
        ]

    def rank(position: int) -> tuple[bool, bool, float]:
        # A formula's arrows are strong, and no news.
        arrow = result.arrows[position]
        aside = result.outcome not in (arrow.cause, arrow.effect)
        return arrow.reason == "formula", aside, -(arrow.bits or 0.0)

    ranked = [(at, result.arrows[at]) for at in sorted(range(len(result.arrows)), key=rank)]
    found = [position for position, a in ranked if a.significant is not False and a.bits != 0]
    if not found:
        return [Finding(Sentence("No arrow has a strength that can be told from zero."))]
    directed = [position for position in found if result.arrows[position].directed is not False]
    others = [position for position in found if result.arrows[position].directed is False]
    arrows = directed[: max(_MOST_ARROWS, _MOST_FINDINGS - len(others))]
    # The amounts of a named outcome are those of its drivers, which are measured with more care.
    return [
        finding(link_of(result, at, pictured=result.arrows[at].effect != result.outcome))
        for at in [*arrows, *others][:_MOST_FINDINGS]
    ]


def caveats(arrows: Sequence[Arrow]) -> list[Sentence]:
    """Return one sentence for each caution that applies, naming the first arrows it concerns."""
    sentences = []
    for caution in CAUTIONS:
        if names := [name_of(arrow) for arrow in arrows if caution.applies(arrow)]:
            some = listed(names, _MOST_NAMED)
            words = f"{caution.label.capitalize()}: {some.words}. {caution.meaning.capitalize()}."
            sentences.append(replace(some, words=words))
    truths = [(a, a.true_bits) for a in arrows if a.true_bits is not None and a.bits is not None]
    if truths:
        covered = sum((a.low or 0.0) <= truth <= (a.high or 0.0) for a, truth in truths)
        sentences.append(
            Sentence(
                "The true strengths are known here, and stand beside the estimates: "
                f"{covered} of {counted(len(truths), 'interval')} hold the truth."
            )
        )
    return sentences


def finding(link: Link) -> Finding:
    """Return what one link says: its direction, its size in units and in bits, and any caution."""
    arrow, standing = link.arrow, standing_of(link.arrow)
    names = arrow.cause, arrow.effect
    sign = link.lags[0].sign if link.lags else arrow.sign
    # Where the effect goes both ways, two points of it would mislead.
    telling = arrow.significant is not False and sign != 0 and standing is not HIDDEN
    amount = contrast_sentence(link.forward if telling else None, *names, link.lag)
    size = strength_text(arrow) if arrow.bits else ""
    size += ", with all lags cut together" * bool(size and len(link.lags) > 1)
    if arrow.directed is not False:
        claim, support = _claim(link), [_strength(size), _grounds(arrow)]
    else:
        by_level = arrow.to_level or arrow.effect_level
        linked = None if by_level else _TOGETHER.get(arrow.sign or 0)
        linked = "may be linked" if arrow.significant is False else linked or "are linked"
        why = (
            "probably " * (arrow.reason != "knowledge") + "through a cause that is not in the table"
            if standing is HIDDEN
            else "but which is the cause is undecided"
        )
        claim = Sentence(f"{{}} and {{}} {linked}, {why}.", names)
        support = (
            [Sentence("Changing one need not move the other.")]
            if standing is HIDDEN
            else _either_way(arrow, size)
        )
    support += [Sentence(caution.warning) for caution in CAUTIONS if caution.applies(arrow)]
    return Finding(claim, joined(support), link.position, amount)


def direction_evidence(arrow: Arrow) -> Iterator[Sentence]:
    """Yield why an arrow points the way it does, and how surely."""
    names, standing = (arrow.cause, arrow.effect), standing_of(arrow)
    words = _EVIDENCE[standing.label if arrow.directed is False else arrow.reason or "knowledge"]
    yield Sentence(words, names if "{}" in words else ())
    if arrow.probability is not None and arrow.probability < 1:
        chance = percent_text(arrow.probability)
        yield Sentence(f"If the link is real, the chance that {{}} causes {{}} is {chance}.", names)
    if arrow.robustness is not None:
        yield Sentence(sensitivity_sentence(arrow.cause, arrow.effect, arrow))
    if arrow.present is not None and arrow.same_direction is not None:
        yield Sentence(
            f"In resampled tables, the link was present {arrow.present:.0%} of the time and "
            f"pointed this way {arrow.same_direction:.0%} of the time."
        )


def measurement_facts(link: Link) -> list[tuple[str, str]]:
    """Return how an arrow was measured, as (term, value) pairs."""
    arrow = link.arrow
    facts = [(fact.heading, fact.text(arrow)) for fact in _FACTS if fact.text(arrow)]
    if arrow.reverse_bits is not None:
        reverse = Arrow(
            "", "", bits=arrow.reverse_bits, low=arrow.reverse_low, high=arrow.reverse_high
        )
        facts.insert(0, ("If reversed", strength_text(reverse)))
    by_lag = sorted(
        (row for row in link.lags if row.bits is not None), key=lambda row: row.lag or 0
    )
    lags = []
    for row in by_lag if len(by_lag) > 1 else []:
        pictured = ", pictured" if row.lag == link.lag and link.forward else ""
        size = f"{strength_text(row)}; {sign_text(row)}".strip("; ")
        lags.append((f"Lag {row.lag} alone{pictured}", size))
    return lags + facts


def _strength(size: str) -> Sentence:
    return Sentence(size and f"Strength: {size}.")


def _grounds(arrow: Arrow) -> Sentence:
    if arrow.reason not in REASONS:
        return Sentence("")
    sure = arrow.probability is not None and arrow.probability < 1
    chance = f" ({percent_text(arrow.probability or 0)} likely)" if sure else ""
    return Sentence(f"Direction{chance}: {REASONS[arrow.reason]}.")


def _either_way(arrow: Arrow, size: str) -> list[Sentence]:
    said = []
    if arrow.probability is not None:
        chance = percent_text(arrow.probability)
        said.append(Sentence(f"It is {chance} likely to be {{}}.", (arrow.cause,)))
    if size:
        strength = Sentence(f"Strength: {size} if it is {{}}", (arrow.cause,))
        if arrow.reverse_bits is not None:
            strength += Sentence(
                f", and {rounded_bits(arrow.reverse_bits)} if it is {{}}", (arrow.effect,)
            )
        said.append(strength + ".")
    return said


def _claim(link: Link) -> Sentence:
    arrow = link.arrow
    cause, effect = Sentence("{}", (arrow.cause,)), Sentence("{}", (arrow.effect,))
    if arrow.to_level and arrow.from_level and arrow.significant is not False:
        cause = Sentence("{} ({} rather than {})", (arrow.cause, arrow.to_level, arrow.from_level))
    if arrow.effect_level and arrow.significant is not False:
        effect = Sentence("the chance that {} is {}", (arrow.effect, arrow.effect_level))
    by_name = ", going by their names" if standing_of(arrow) is BY_NAME else ""
    return cause + f" {_verb(arrow)} " + effect + f"{_lags_text(link.lags)}{by_name}."


def _verb(arrow: Arrow) -> str:
    if arrow.high == 0:
        return "has no effect on"
    if arrow.significant is False:
        return "may influence"
    return SIGNS[arrow.sign] if arrow.sign else "influences"


def _lags_text(rows: Sequence[Arrow]) -> str:
    lags = sorted(row.lag or 0 for row in rows if row.significant is not False)
    if not lags:
        return ""
    if lags == [0]:
        return " within the same step"
    *earlier, last = map(str, lags)
    return f" at lags {', '.join(earlier)} and {last}" if earlier else f" at lag {last}"
