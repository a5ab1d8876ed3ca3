"""Which files a result was made from, so that it is never written over one."""

import os
from typing import Self


class Source(str):
    """An input's name as it was typed, with the `files` that stay right after a change of folder.

    `others` are further inputs: paths, or things with a `source`. Anything else is passed over.
    """

    files: tuple[str, ...]

    def __new__(cls, name: str, *others: object) -> Self:
        self = super().__new__(cls, name)
        self.files = tuple(file for given in (name, *others) for file in _files(given))
        return self


def _files(given: object) -> tuple[str, ...]:
    given = getattr(given, "source", given)
    if isinstance(given, Source):
        return given.files
    if not isinstance(given, str | os.PathLike):
        return ()
    return ("-" if str(given) == "-" else os.path.realpath(os.path.expanduser(given)),)  # noqa: PTH111
