"""Users' text made safe to show, and counts in words."""

import re
import unicodedata

# Control codes, line separators, changes of writing direction and what XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Return a user's text with control codes spelled out, so that nothing obeys them."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def cell_width(text: str) -> int:
    """Return how many terminal cells text takes: two for an East Asian character."""
    spacing = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)


def counted(number: int, noun: str) -> str:
    """Return "1 arrow" or "1,200 arrows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
