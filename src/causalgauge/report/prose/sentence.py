"""Sentences that keep the user's names apart from our words."""

from collections.abc import Sequence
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

    def __str__(self) -> str:
        return "".join(words + name for words, name in self.pieces)


@dataclass(frozen=True)
class Finding:
    """A claim, how strong and sure it is, and the position of the arrow it is about, if any."""

    claim: Sentence
    support: Sentence = Sentence("")
    position: int | None = None


def listed(names: Sequence[str], most: int) -> Sentence:
    """Return "a, b and c", or the first `most` names and how many more there are."""
    slots = ["{}"] * min(len(names), most)
    *others, last = [*slots, f"{len(names) - most:,} more"] if len(names) > most else slots
    return Sentence(f"{', '.join(others)} and {last}" if others else last, tuple(names[:most]))


def named_arrows(arrows: Sequence[Pair]) -> Sentence:
    """Return "a -> b and c -> d"."""
    return listed([f"{cause} -> {effect}" for cause, effect in arrows], most=8)
