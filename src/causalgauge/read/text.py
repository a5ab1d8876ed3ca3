"""Files to bytes and text, within the size limit."""

import gzip
import io
import re
import sys
import zlib
from os import PathLike
from pathlib import Path
from typing import BinaryIO, TypeAlias

from charset_normalizer import from_bytes

from causalgauge.data.errors import InputError

FilePath: TypeAlias = str | PathLike[str]

MAX_BYTES = 2 * 2**30
MAX_UNPACKED_BYTES = 2**30

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_PIECE = 2**24


def read_bytes(path: FilePath, limit: int = MAX_BYTES) -> bytes:
    """Return a file's content, unzipped if it is gzip. The path "-" is standard input."""
    try:
        if str(path) == "-":
            data = _drain(sys.stdin.buffer, path, limit)
        elif (file := Path(path).expanduser()).stat().st_size > limit:
            raise too_large(path, limit)
        else:
            with file.open("rb") as stream:
                data = stream.read() if file.is_file() else _drain(stream, path, limit)
        if data[:2] == b"\x1f\x8b":
            data = _gunzip(data, path, min(limit, MAX_UNPACKED_BYTES))
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check the name and folder.") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({reason}). Check the file.") from None
    if not data or data.isspace():
        raise InputError(f"{path}: the file is empty. Check that it was saved in full.")
    return data


def decode(data: bytes, path: FilePath, encoding: str | None = None) -> tuple[str, str]:
    """Return bytes as text, and its encoding: UTF-8, UTF-16 or Windows-1252 unless one is named."""
    try:
        if encoding:
            return data.decode(encoding).removeprefix("\N{BYTE ORDER MARK}"), encoding
        # With no sample to judge by its looks, the first encoding that fits every byte wins.
        match = from_bytes(
            data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        ).best()
        if match is not None:
            return str(match), match.encoding
    except (LookupError, ValueError):
        pass
    tried = encoding or "UTF-8, UTF-16 or Windows-1252"
    raise InputError(f"{path}: is not text in {tried}. Save it as UTF-8, or name its --encoding.")


def read_text(path: FilePath, limit: int = MAX_BYTES) -> str:
    """Return a file's text."""
    return decode(read_bytes(path, limit), path)[0]


def read_pasted(path: FilePath, limit: int) -> str:
    """Return a file's text with plain line ends, and Markdown's fences left as blank lines."""
    text = re.sub(r"\r\n?", "\n", read_text(path, limit))
    return re.sub(r"(?m)^(```|~~~)[\w.-]* *$", "", text)


def too_large(path: FilePath, limit: int, state: str = "is") -> InputError:
    """Return the refusal of a file that passes a size limit."""
    return InputError(
        f"{path}: {state} over the limit of {limit / 2**20:,g} MiB. Use a part of it."
    )


def _drain(stream: BinaryIO, path: FilePath, limit: int) -> bytes:
    """Return all that a pipe gives, whose size cannot be known beforehand."""
    content = io.BytesIO()
    while piece := stream.read(_PIECE):
        content.write(piece)
        if content.tell() > limit:
            raise too_large(path, limit)
    return content.getvalue()


def _gunzip(data: bytes, path: FilePath, limit: int) -> bytes:
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
        # Seeking unpacks without keeping anything, so a refusal costs no memory.
        size = stream.seek(limit + 1)
        if size > limit:
            raise too_large(path, limit, "unpacks to")
        stream.rewind()
        return stream.read(size)
