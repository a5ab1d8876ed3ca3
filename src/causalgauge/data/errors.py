"""The error that bad input raises, and the checks of names and options that lead to it."""

import difflib
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that cannot be used. The message says what was found, where, and what to try."""


@contextmanager
def blamed_on(source: object) -> Iterator[None]:
    """Put the name of a file, if there is one, before any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}" if source else str(error)) from None


def quoted(names: Iterable[object], most: int = 8) -> str:
    """Return the names as quoted text for a message, cut short after `most`."""
    shown = [f"'{name}'" for name in names]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def match_name(name: object, names: Collection[str], what: str = "column", where: str = "") -> str:
    """Return the one of `names` that is `name`, up to letter case and outer spaces."""
    text = str(name)
    if text in names:
        return text
    wanted = _folded(text)
    alike = [known for known in names if _folded(known) == wanted]
    if len(alike) == 1:
        return alike[0]
    folded = {_folded(known): known for known in names}
    nearest = alike or [folded[near] for near in difflib.get_close_matches(wanted, folded)]
    advice = f"Did you mean {quoted(nearest)}?" if nearest else f"Choose from {quoted(names, 12)}."
    raise InputError(f"There is no {what} '{text}'{f' in {where}' if where else ''}. {advice}")


def _folded(name: str) -> str:
    # An accented letter has two Unicode spellings, and macOS and Windows save different ones.
    return unicodedata.normalize("NFKC", name).strip().casefold()


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not among an option's choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} must be one of {quoted(choices, 20)}, not {value!r}.")
