"""Stata, SPSS and SAS files to a Sheet, with their value labels."""

import io
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from causalgauge.data.errors import InputError
from causalgauge.read.tabular.categories import scale_order
from causalgauge.read.tabular.frames import sheet_of
from causalgauge.read.tabular.numbers import is_number, side_of
from causalgauge.read.tabular.sheet import Entry, Sheet, Words, as_words, check_size, excerpt, label
from causalgauge.read.text import read_bytes

# The keys end the names of pyreadstat's functions.
_SIGNATURES = {
    "dta": rb"<stata_dta>|[h-s][\x01\x02]\x01",
    "sav": rb"\$FL[23]@",
    "por": rb"(?s).{456,480}SPSSPORT",
    "sas7bdat": rb"\0{12}\xc2\xea\x81",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_NO_ANSWER = re.compile(
    r"refus|declin|n.?t know|no (answer|response)|not (appl|asked|ascert|stated)|inappl|missing"
    r"|unknown|\b(dk|n/?a|iap)\b",
    re.IGNORECASE,
)


def package_format(content: bytes) -> str | None:
    """Return which statistics package's format a file is in, if any."""
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, content)), None)


def read_package_file(content: bytes, kind: str, source: str, encoding: str | None) -> Sheet:
    """Return a file's columns. What it declares to be missing, pyreadstat leaves empty."""
    if kind == "xport" and len(content) % 80:  # Nothing else in it says how long it should be.
        raise InputError(f"{source}: is a SAS transport file that was cut short. Save it again.")
    about = _call(kind, content, source, encoding, metadataonly=True)[1]
    check_size(source, about.number_rows or 0, about.number_columns)
    frame, about = _call(kind, content, source, encoding, dates_as_pandas_datetime=True)
    sheet, label_sets = sheet_of(frame, source), about.value_labels
    if kind == "sas7bdat" and (path := _catalogue(Path(source).expanduser())):
        label_sets = _call("sas7bcat", read_bytes(path), str(path), encoding)[1].value_labels
        sheet = replace(sheet, notes=(*sheet.notes, f"Value labels are from '{path.name}'."))
    columns, codes = dict(sheet.columns), {}
    for name, label_set in about.variable_to_label.items():
        # SAS may add a width to the name of a format, as in "SEXF8.".
        labels = label_sets.get(re.sub(r"\d+\.$", ".", label_set))
        if labels and name in columns and frame[name].dtype.kind != "M":
            words, scale = as_words(frame[name]), about.variable_measure.get(name) == "ordinal"
            columns[name], codes[name] = _labelled(words, labels, scale)
    return replace(sheet, columns=columns, codes=codes)


def _call(kind: str, content: bytes, source: str, encoding: str | None, **options: bool) -> Any:
    import pyreadstat

    named = {"encoding": encoding} if encoding and kind != "por" else {}
    try:
        return getattr(pyreadstat, f"read_{kind}")(io.BytesIO(content), **named, **options)
    except Exception as error:  # Damage comes out as anything from KeyError to OverflowError.
        raise InputError(
            f"{source}: is a Stata, SPSS or SAS file that cannot be read "
            f"({excerpt(str(error), 80)}). Save it again, or name its --encoding."
        ) from None


def _catalogue(data: Path) -> Path | None:
    """Return the file of value labels beside SAS data: named like them, or as SAS names it."""
    paths = data.with_suffix(".sas7bcat"), data.with_name("formats.sas7bcat")
    return next((path for path in paths if path.is_file() and data.is_file()), None)


def _labelled(
    words: Words, labels: dict[Any, str], scale: bool
) -> tuple[Words, dict[Entry, Entry]]:
    """Return levels in the order of their codes, and the code of each.

    If a third of the codes have no label they are amounts, such as ages or a scale with named ends.
    Then only labels that deny the number replace it: "90 or older" and "Refused".
    """
    texts = [labels.get(code, "").strip() for code in words.entries]
    if 3 * texts.count("") >= len(texts) and not any(isinstance(e, str) for e in words.entries):
        entries = [
            text if _NO_ANSWER.search(text) or (side_of(text) and is_number(text)) else code
            for text, code in zip(texts, words.entries, strict=True)
        ]
        codes = {e: code for e, code in zip(entries, words.entries, strict=True) if e != code}
        return replace(words, entries=entries), codes
    uses = Counter(texts)
    codes = {
        f"{text} ({label(code)})" if text and uses[text] > 1 else text or label(code): code
        for code, text in sorted(zip(words.entries, texts, strict=True))
    }
    place = {code: number for number, code in enumerate(codes.values())}
    rows = np.array([*(place[code] for code in words.entries), -1])[words.codes]
    steps = scale_order([label(level) for level in codes]) or []
    ordered = scale or len(codes) == 2 or bool(steps and steps == sorted(set(steps), reverse=True))
    return Words(list(codes), rows, True, ordered), codes
