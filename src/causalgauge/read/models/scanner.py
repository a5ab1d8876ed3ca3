"""A cursor over the text of a BIF or Hugin file, whose errors name the line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from causalgauge.data.errors import InputError

QUOTED = r'"(?:[^"\\]|\\.)*+"'
_SPACE = re.compile(r"\s*")
_WORD = re.compile(rf'{QUOTED}|[^\s"{{}}()\[\];,|=]+', re.DOTALL)
_LIST_ITEM = re.compile(rf'{QUOTED}|[^\s"]+', re.DOTALL)


class Scanner:
    """Reads words and marks from left to right. `comment` is the pattern of the comments."""

    def __init__(self, text: str, comment: str) -> None:
        def blanked(found: re.Match[str]) -> str:
            return found[1] or " " + "\n" * found[0].count("\n")

        # A string that never closes is passed over whole, or each quote would scan to the end.
        self.text = re.sub(rf"(?s)({QUOTED}|\".*)|{comment}", blanked, text)
        self.position = 0

    def at_end(self) -> bool:
        """Say whether nothing but space is left."""
        return self._skip() == len(self.text)

    def accept(self, mark: str) -> bool:
        """Pass a mark if it comes next, and say whether it did."""
        found = self.text.startswith(mark, self._skip())
        self.position += found * len(mark)
        return found

    def expect(self, mark: str) -> None:
        """Pass a mark that must come next."""
        if not self.accept(mark):
            raise self.unexpected(f"'{mark}'")

    def word(self, what: str) -> str:
        """Return the next word or quoted string."""
        if not (found := _WORD.match(self.text, self._skip())):
            raise self.unexpected(what)
        self.position = found.end()
        return unquoted(found[0])

    def until(self, mark: str, barred: str = "{}") -> str:
        """Return the text before the next `mark` outside quotes, and pass the mark."""
        stretch = re.compile(rf'(?:[^"{re.escape(mark + barred)}]++|{QUOTED})*+', re.DOTALL)
        start = self.position
        self.position = stretch.match(self.text, start).end()  # type: ignore[union-attr]
        self.expect(mark)
        return self.text[start : self.position - 1]

    def unexpected(self, wanted: str) -> InputError:
        """Return the error for something other than what was wanted."""
        ahead = self.text[self.position : self.position + 20].split()
        if not ahead:
            return InputError(f"The file ends where {wanted} should be. Check that it is whole.")
        return InputError(f"Found {ahead[0]!r} where {wanted} should be. Correct the file there.")

    @contextmanager
    def naming_the_line(self) -> Iterator[None]:
        """Start the message of any error with the line that the cursor is on."""
        try:
            yield
        except InputError as error:
            line = self.text.count("\n", 0, self.position) + 1
            raise InputError(f"line {line}: {error}") from None

    def _skip(self) -> int:
        self.position = _SPACE.match(self.text, self.position).end()  # type: ignore[union-attr]
        return self.position


def split(text: str, mark: str) -> list[str]:
    """Return the parts, other than blank ones, between the marks that stand outside quotes."""
    parts = re.findall(rf'(?s)(?:{QUOTED}|[^"{mark}])++', text)
    return [part for part in parts if part.strip()]


def words(text: str) -> list[str]:
    """Return the words and quoted strings that spaces separate."""
    return [unquoted(item) for item in _LIST_ITEM.findall(text)]


def items(text: str, expected: int | None = None) -> list[str]:
    """Return a list of names. Between commas, or where one is `expected`, they may hold spaces."""
    parts = split(text, ",")
    if len(parts) > 1 or expected == 1:
        return [" ".join(words(part)) for part in parts]
    return words(parts[0]) if parts else []


def unquoted(word: str) -> str:
    """Return a word without its quotes and their escapes."""
    return re.sub(r'\\(["\\])', r"\1", word[1:-1]) if word.startswith('"') else word
