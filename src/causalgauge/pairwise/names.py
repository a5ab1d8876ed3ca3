"""What columns' names say about their causal order, by the word lists in stages.toml."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from causalgauge.read.tabular.sheet import name_words

STAGES = ("fixed", "assigned", "background", "behaviour", "state", "outcome")
_BACKGROUND, _STATE, _OUTCOME = 2, 4, 5
_LONGEST_PHRASE = 4  # Words.
_LONGEST_RUN = 30  # Letters: anything longer is not a few words run together.
_PREFIXES = ("l", "n", "ln", "is", "pc", "hh", "no", "bl")  # As in lwage and nkids.
_SUFFIXES = ("sq", "pc", "wt", "ht", "yr", "bp", "kg", "cm", "mm", "id")
_TIME_UNITS = {"t", "time", "wave", "visit", "day", "week", "wk", "month", "year", "yr", "period"}
_PLACEHOLDERS = {
    "var",
    "variable",
    "col",
    "column",
    "item",
    "question",
    "feature",
    "sensor",
    "gene",
}


@dataclass(frozen=True)
class Stage:
    """A place in `STAGES`, whether the name is more than a hint of it, and the word that tells."""

    stage: int
    sure: bool
    word: str

    @property
    def name(self) -> str:
        """The stage's own name, such as "outcome"."""
        return STAGES[self.stage]


@dataclass(frozen=True)
class _Entry:
    """A listed word with its section of the file and its list within that section."""

    word: str
    section: str
    group: str
    sure: bool

    @property
    def is_label(self) -> bool:
        """Whether it names something fixed that is no amount, such as a place or a species."""
        return self.section == "fixed" and self.group != "amounts"


def stage_of(name: str, measured: bool = False) -> Stage | None:
    """Return the stage that a name suggests, or None if it suggests none.

    Of several words the latest stage counts, as the others mostly say whose or which it is
    (male_wage, treatment_response). Modifiers such as baseline and final then move it. If the
    column is `measured`, a word for a label is a share of such rows, or means something else.
    """
    words = _words(name)
    if "per" in words[1:]:
        words = words[: words.index("per", 1)]
    entries = [_entry(word) for word in words if len(word) > 1 and not word.isdigit()]
    if measured:
        entries = [None if entry and entry.is_label else entry for entry in entries]
    plain = _plain_stage(entries)
    modifiers = [entry for entry in entries if entry and entry.section == "modifiers"]
    if not modifiers:
        late = plain is not None and plain.stage > _BACKGROUND
        return Stage(_BACKGROUND, False, "0") if late and words[-1] == "0" else plain
    # A change from baseline comes after it, so "later" wins between equally sure modifiers.
    modifier = max(modifiers, key=lambda entry: (entry.sure, entry.group == "later"))
    if modifier.group != "later":
        if plain and plain.stage < _BACKGROUND:
            return plain
        return Stage(_BACKGROUND, modifier.sure, modifier.word)
    if plain and plain.stage < _BACKGROUND:  # post_treatment may be a period or a reading.
        return None
    if plain and plain.stage == _OUTCOME and plain.sure:
        return plain
    return Stage(_OUTCOME, modifier.sure and words != ("post",), modifier.word)


def sequence_order(a: str, b: str) -> int:
    """Return +1 if `a` names the same quantity as `b` at an earlier time, -1 if later, else 0.

    Bare numbers count as times only after a word for something that is measured, so that x1, item2
    and treatment3 have no order.
    """
    (stem, phase, numbers), (other_stem, other_phase, other_numbers) = _timing(a), _timing(b)
    if stem != other_stem:
        return 0
    if phase != other_phase:
        return 1 if phase < other_phase else -1
    if len(numbers) != 1 or len(other_numbers) != 1 or numbers == other_numbers:
        return 0
    first, second = numbers[0], other_numbers[0]
    order = 1 if first < second else -1
    words = {*_words(a)} & {*_words(b)}
    if words & {"lag", "lagged"}:
        return -order
    stage = stage_of(" ".join(stem))
    if words & _TIME_UNITS:  # But year1990 and day3 may be indicators, and time1 a reading.
        return order if stem or not words & {"year", "yr"} else 0
    if stage and stage.stage < _BACKGROUND:
        return 0
    low, high = sorted((first, second))
    meaningful = len("".join(stem)) > 1 and not _PLACEHOLDERS.intersection(stem)
    years = (_is_year(low) and _is_year(high)) or (low >= 60 and high <= 99 and meaningful)
    repeated = stage is not None and stage.stage > _BACKGROUND and meaningful and high < 60
    return order if years or repeated else 0


def dated_order(a: str, b: str) -> int:
    """Return +1 if `a` names an earlier year than `b`, -1 if a later one, else 0."""
    first, second = ([n for n in _timing(name)[2] if _is_year(n)] for name in (a, b))
    return (max(first) < min(second)) - (max(second) < min(first)) if first and second else 0


def _is_year(number: float) -> bool:
    return 1900 <= number <= 2100


def _plain_stage(entries: list[_Entry | None]) -> Stage | None:
    """Return the stage of a name's words, leaving modifiers aside. An unknown word is None."""
    staged = [(STAGES.index(e.section), e) for e in entries if e and e.section in STAGES]
    if not staged:
        hints = [entry for entry in entries if entry and entry.section == "alone"]
        if not hints or None in entries:
            return None
        hint = max(hints, key=lambda entry: STAGES.index(entry.group))
        return Stage(STAGES.index(hint.group), hint.sure, hint.word)
    stage, entry = max(staged, key=lambda pair: (pair[0], pair[1].sure))
    # An English compound ends with its head, so a different or unknown last word leaves doubt.
    unknown = None in (entries[entries.index(entry) :] if stage >= _STATE else entries)
    return Stage(stage, entry.sure and staged[-1][0] == stage and not unknown, entry.word)


@lru_cache(maxsize=4096)
def _timing(name: str) -> tuple[tuple[str, ...], int, tuple[int, ...]]:
    """Return what a name measures, whether before (-1) or after (+1), and the numbers in it."""
    stem, phase, numbers = [], 0, []
    words = _words(name)
    numbered = any(word.isdecimal() for word in words)
    for word in words:
        entry = _entry(word)
        if word.isdecimal():
            numbers.append(int(word[:9]))
        elif word in ("pretest", "posttest"):
            stem.append("test")
            phase = -1 if word == "pretest" else 1
        elif entry and entry.section == "modifiers" and entry.group != "family":
            phase = 1 if entry.group == "later" else phase or -1
        elif not (numbered and word in _TIME_UNITS) and word not in ("at", "of"):
            stem.append(word)
    return tuple(sorted(stem)), phase, tuple(numbers)


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    """Return a name's words and numbers, with phrases joined and run-together words split."""
    spaced = re.sub(r"(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    parts = [part for word in name_words(spaced) for part in re.findall(r"\d+|\D+", word)]
    words: list[str] = []
    while parts:
        sizes = range(min(_LONGEST_PHRASE, len(parts)), 0, -1)
        size = next((size for size in sizes if _entry("".join(parts[:size]))), 0)
        words += ["".join(parts[:size])] if size else _segments(parts[0])
        del parts[: size or 1]
    return tuple(words)


def _segments(run: str) -> tuple[str, ...]:
    """Return the fewest listed words that spell all of `run`, or else `run` itself.

    Short words turn up inside others by accident (man-age, pre-ss), so the pieces have three
    letters or more, but for a few usual affixes, and one of them has four or follows such an affix.
    """
    if len(run) > _LONGEST_RUN:
        return (run,)
    best: dict[int, tuple[str, ...]] = {0: ()}
    for stop in range(1, len(run) + 1):
        options = [
            (*before, piece)
            for start, before in best.items()
            if (len(piece := run[start:stop]) > 2 and _entry(piece))
            or (start == 0 and piece in _PREFIXES)
            or (stop == len(run) and piece in _SUFFIXES)
        ]
        if options:
            best[stop] = min(options, key=len)
    pieces = best.get(len(run), ())
    entries = [entry for piece in pieces if len(piece) > 2 and (entry := _entry(piece))]
    plain = any(entry.section in ("neutral", "modifiers") for entry in entries)
    long = any(len(piece) > 3 for piece in pieces)
    affixed = len(pieces) == 2 and len(entries) == 1 and entries[0].sure and pieces[0] != "n"
    return pieces if (long or plain or affixed) and len(pieces) <= 3 else (run,)


def _entry(word: str) -> _Entry | None:
    """Return the entry of a word or of its singular."""
    listed = _vocabulary()
    forms = [word]
    if len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
        forms += [word[:-1], re.sub(r"ies$", "y", word), re.sub(r"(?<=[sxh])es$", "", word)]
    for form in forms:
        if form in listed:
            text, section, group = listed[form]
            return _Entry(text.rstrip("?").replace("_", " "), section, group, text[-1] != "?")
    return None


@cache
def _vocabulary() -> dict[str, tuple[str, str, str]]:
    """Return each word as it is listed, with its section and list, by its bare letters."""
    sections = tomllib.loads(files(__package__).joinpath("stages.toml").read_text("utf-8"))
    return {
        text.rstrip("?").replace("_", ""): (text, section, group)
        for section, groups in sections.items()
        for group, words in groups.items()
        for text in words.split()
    }
