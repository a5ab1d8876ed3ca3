"""Output files: checked before the work starts, and replaced whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from causalgauge.data.errors import InputError
from causalgauge.read.text import FilePath


def check_destination(path: FilePath, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of the inputs under any name."""
    target = Path(os.path.realpath(path))
    try:
        if not target.parent.is_dir():
            raise InputError(f"{path}: there is no folder '{Path(path).parent}'. Create it first.")
        if target.exists() and not target.is_file():
            raise InputError(f"{path}: is not a file. Give the name of a file to write.")
        if not os.access(target.parent, os.W_OK) or (
            target.exists() and not os.access(target, os.W_OK)
        ):
            raise InputError(f"{path}: cannot be written (read-only). Choose another place.")
    except OSError as error:
        raise _unwritable(path, error) from None
    if any(_is_same_file(target, source) for source in inputs):
        raise InputError(f"{path}: is also an input, which would be lost. Choose another name.")


def write_atomically(path: FilePath, content: bytes) -> None:
    """Write a file so that a failure or an interrupt leaves any earlier one as it was."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".causalgauge-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _is_same_file(target: Path, source: FilePath) -> bool:
    try:
        known = os.fstat(0) if source == "-" else Path(source).expanduser().stat()
        return os.path.samestat(target.stat(), known)
    except (OSError, RuntimeError, ValueError):
        return False


def _unwritable(path: FilePath, error: OSError) -> InputError:
    reason = error.strerror or error
    return InputError(f"{path}: cannot be written ({reason}). Close it, or choose another place.")
