"""Words to levels: one spelling for each, and in order if they form a scale."""

import re
import unicodedata
from collections.abc import Sequence

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.privacy import Private
from causalgauge.data.table import Column, Kind
from causalgauge.read.tabular.notes import Notes
from causalgauge.read.tabular.numbers import split_bound
from causalgauge.read.tabular.sheet import Words, excerpt, label

MAX_LEVELS = 10_000
# A key with more levels than this names units, where one with fewer may be a category.
KEPT_LEVELS = 30

_RARE_ROWS = 5

# Each scale runs from low to high. Alternatives for one step are joined by "/".
_SCALES = [
    {word: step for step, words in enumerate(scale.split(", ")) for word in words.split("/")}
    for scale in (
        "no/n/false/f/off/absent/negative/neg, yes/y/true/t/on/present/positive/pos",
        "control/placebo/untreated/before/pre, treated/treatment/case/after/post",
        "none, very low/vlow, low/lo, medium/med/mid/middle/moderate/average/normal/intermediate,"
        " high/hi, very high/vhigh, extreme/critical",
        "none/no/absent/normal, minimal, slight, mild, moderate, moderately severe, severe,"
        " very severe, extreme/critical",
        "tiny/very small, small, medium/med/mid, large/big, very large/extra large/huge",
        "xxs, xs, s, m, l, xl, xxl",
        "strongly disagree, disagree, somewhat disagree, slightly disagree,"
        " neutral/undecided/neither/neither agree nor disagree, slightly agree, somewhat agree,"
        " agree, strongly agree",
        "very dissatisfied/very unsatisfied, dissatisfied/unsatisfied, somewhat dissatisfied,"
        " neutral/neither satisfied nor dissatisfied, somewhat satisfied, satisfied,"
        " very satisfied",
        "very unlikely, unlikely, somewhat unlikely, neutral, somewhat likely, likely, very likely",
        "never, almost never, rarely/seldom, occasionally, sometimes, often/frequently,"
        " very often/usually, almost always, always",
        "never, yearly, monthly, weekly, daily",
        "terrible, very poor/very bad, poor/bad, fair/ok/okay/average, good, very good, excellent",
        "none/not at all, slightly/a little, somewhat/some, moderately, quite a bit, very/a lot,"
        " extremely",
        "very negative, negative, neutral, positive, very positive",
        "very easy, easy, medium/moderate, hard/difficult, very hard/very difficult",
        "beginner/novice, intermediate, advanced, expert",
        "none, primary, secondary/high school, some college, bachelor/bachelors/tertiary,"
        " master/masters, phd/doctorate",
        "underweight, normal, overweight, obese",
        "cold, cool, mild, warm, hot",
        "first, second, third, fourth, fifth",
        "i, ii, iii, iv, v",
    )
]
# Other spellings of the two levels of a column.
_PAIRS = (
    {"y": "yes", "n": "no", "true": "yes", "false": "no"},
    {"m": "male", "f": "female", "man": "male", "woman": "female"},
)
# A band of numbers, once any "<" or "or more" is taken off: 18-24, 5, 2nd, or "4 - Agree".
_BAND = re.compile(
    r"[(\[]?[$€£]?(?P<number>-?\d{1,3}(?:,\d{3})+(?!\d)|-?\d+(?:\.\d+)?)(?P<thousand>k\b)?"
    r"(?P<rest>st|nd|rd|th| ?(?:-|to|,) ?[$€£]?-?\d[\d.,]*k?[)\]]?| [-=] \D+)?"
    r"(?: ?(?P<unit>[a-z]+))?"
)
_GENOTYPE = re.compile(r"(?:([a-z])/?\1 ?)+", re.IGNORECASE)
_SHORT_CODE = 4  # Letters. In a longer word, a capital in the middle is a way of spelling it.

_RESPELLED = "Spellings that differ only in case or spacing were merged in {}."


def plain_spelling(text: str) -> str:
    """Return what is left of a word when case, spacing and a closing full stop are ignored."""
    if _GENOTYPE.fullmatch(text):
        return text  # AA, Aa and aa are three.
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return folded.removesuffix(".") or folded


def scale_order(labels: Sequence[str]) -> list[tuple[float, int]] | None:
    """Return a sort key for each label, if all lie on a known scale or are bands of numbers."""
    if len(labels) > 2 * KEPT_LEVELS:
        return None
    words = [" ".join(text.casefold().rstrip(".").split()) for text in labels]
    spaced = [re.sub(r"[-_]", " ", word) for word in words]
    for scale in _SCALES:
        if all(word in scale for word in spaced):
            return [(scale[word], 0) for word in spaced]
    bounds = [split_bound("0" if word == "none" else word[:60]) for word in words]
    bands = [(band, side) for bare, side in bounds if (band := _BAND.fullmatch(bare))]
    if len(bands) < len(words) or len({band["unit"] for band, _ in bands} - {None}) > 1:
        return None
    return [(_band_start(band), side or int(bool(band["rest"]))) for band, side in bands]


def _band_start(band: re.Match[str]) -> float:
    return float(band["number"].replace(",", "")) * (1000 if band["thousand"] else 1)


def levelled(name: str, words: Words, notes: Notes, in_order: bool = True) -> Column:
    """Return words as a category, or as an ordinal if their order is known and `in_order`."""
    texts = [label(entry) for entry in words.entries]
    keys = texts if words.ordered else _keys(texts, words.counts().tolist())
    usual: dict[str, str] = {}
    for _, text, key in sorted(zip((-words.counts()).tolist(), texts, keys, strict=True)):
        usual.setdefault(key, text)
        if text != usual[key]:
            merged = f"'{excerpt(text)}' as '{excerpt(usual[key])}'"
            notes.add(_RESPELLED, name, Private(merged, "as the commonest spelling"))
    order = list(dict.fromkeys(keys))
    if not words.declared and not words.ordered:
        order.sort(key=lambda key: (key != "none", key.casefold(), key))  # None is the baseline.
    steps = None if words.ordered else scale_order(order)
    if ranked := steps and len(set(steps)) == len(order):
        order = [key for _, key in sorted(zip(steps, order, strict=True))]
    place = {key: number for number, key in enumerate(order)}
    kind: Kind = (
        "ordinal" if in_order and (ranked or words.ordered) and len(order) > 2 else "category"
    )
    levels = tuple(usual[key] for key in order)
    return Column(name, kind, words.spread([place[key] for key in keys]), levels)


def _keys(texts: list[str], counts: list[int]) -> list[str]:
    """Return the same key for spellings that look like slips for one another.

    A slip changes the case of a whole word or of its first letter. Short codes that are often
    cased otherwise, such as aB beside Ab, mean their case, as does a column of just A and a.
    """
    keys = [plain_spelling(text) for text in texts]
    for pair in _PAIRS:
        spelled = [pair.get(key, key) for key in keys]
        if len(set(keys)) > 2 and set(spelled) == set(pair.values()):
            return spelled
    lone = len(set(keys)) == 1 and len(keys[0]) <= 2
    meant = {
        key
        for text, key, count in zip(texts, keys, counts, strict=True)
        if len(key) <= _SHORT_CODE and count >= _RARE_ROWS
        if lone or (text[1:] != text[1:].lower() and not text.isupper())
    }
    return [text if key in meant else key for text, key in zip(texts, keys, strict=True)]


def on_scale(name: str, words: Words, levels: tuple[str, ...]) -> Column:
    """Return words as an ordinal with the levels that the user gave."""
    place = {plain_spelling(level): number for number, level in enumerate(levels)}
    exact = {level: number for number, level in enumerate(levels)}
    texts = [label(entry) for entry in words.entries]
    places = [exact.get(text, place.get(plain_spelling(text), -1)) for text in texts]
    if unknown := [excerpt(text) for text, at in zip(texts, places, strict=True) if at < 0]:
        raise InputError(
            f"Column '{name}' holds {quoted(unknown, 5)}, which its scale in --types lacks. "
            "Add to the scale, or use --missing."
        )
    return Column(name, "ordinal", words.spread(places), levels)


def within_limit(column: Column) -> Column:
    """Return the column, or refuse a category of more than `MAX_LEVELS` levels."""
    if column.kind == "category" and (size := len(column.levels)) > MAX_LEVELS:
        raise InputError(
            f"Column '{column.name}' has {size:,} levels, over the limit of {MAX_LEVELS:,} for "
            "a category. Give it another type, or leave it out."
        )
    return column
