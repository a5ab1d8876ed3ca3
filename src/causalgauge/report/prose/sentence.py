"""Sentences that keep the user's names apart from our words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from causalgauge.data.graph import Pair


@dataclass(frozen=True)
class Sentence:
    """Our words, with a `{}` for each of the user's `names`."""

    words: str
    names: tuple[str, ...] = ()

    @property
    def pieces(self) -> list[tuple[str, str]]:
        """Each run of our words with the name that follows it."""
        runs = self.words.split("{}") if self.names else [self.words]
        return list(zip_longest(runs, self.names, fillvalue=""))

    def __add__(self, other: "Sentence | str") -> "Sentence":
        more = Sentence(other) if isinstance(other, str) else other
        return Sentence(self.words + more.words, self.names + more.names)

    def __str__(self) -> str:
        return "".join(words + name for words, name in self.pieces)


@dataclass(frozen=True)
class Finding:
    """A claim, how sure it is, the position of its arrow, if any, and its size in users' units."""

    claim: Sentence
    support: Sentence = Sentence("")
    position: int | None = None
    amount: Sentence = Sentence("")


def listed(names: Sequence[str], most: int) -> Sentence:
    """Return "a, b and c", or the first `most` names and how many more there are."""
    slots = ["{}"] * min(len(names), most)
    *others, last = [*slots, f"{len(names) - most:,} more"] if len(names) > most else slots
    return Sentence(f"{', '.join(others)} and {last}" if others else last, tuple(names[:most]))


def joined(sentences: Iterable[Sentence], between: str = " ") -> Sentence:
    """Return sentences one after another, without the empty ones."""
    said = [sentence for sentence in sentences if sentence.words]
    return Sentence(between.join(s.words for s in said), tuple(n for s in said for n in s.names))


def named_arrows(arrows: Sequence[Pair]) -> Sentence:
    """Return "a -> b and c -> d"."""
    return listed([f"{cause} -> {effect}" for cause, effect in arrows], most=8)
