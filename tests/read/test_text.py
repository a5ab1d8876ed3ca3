import gzip
import io
import sys

import pytest

from causalgauge import InputError
from causalgauge.read.text import decode, read_bytes, read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["é", "ÅÄÖ,ÆØ\n", "a;T (°C)\n1;2\n", "€5,2\n", "# coding: cp1252\nGröße\n"]
)
def test_short_text_comes_back_from_each_usual_encoding(text, encoding):
    assert decode(text.encode(encoding), "f")[0] == text


@pytest.mark.parametrize("row", ["\N{MINUS SIGN}2.2,\N{MINUS SIGN}5\n", "✓,\n", "€5,2\n"])
def test_valid_utf8_wins_however_odd_it_looks(row):
    text = "a,b\n" + row * 20
    assert decode(text.encode(), "f")[0] == text


def test_one_accent_at_the_end_of_a_large_file_is_seen():
    text = "1.5,2\n" * 2_000_000 + "é,1\n"
    assert decode(text.encode("cp1252"), "f")[0] == text


def test_a_named_encoding_is_obeyed_and_an_unknown_one_refused():
    assert decode("温度".encode("shift_jis"), "f", "shift_jis") == ("温度", "shift_jis")
    assert decode("a".encode("utf-8-sig"), "f", "utf-8") == ("a", "utf-8")
    with pytest.raises(InputError, match="not text in klingon"):
        decode(b"a", "f", "klingon")


def test_standard_input_may_be_gzipped(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"a,b\n"))))
    assert read_text("-") == "a,b\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n", "is empty"),
        (b"a" * 101, "is over the limit"),
        (gzip.compress(b"a" * 101), "unpacks to over the limit"),
        (gzip.compress(b"a,b\n1,2\n")[:-9], "cannot be read"),
    ],
    ids=["empty", "blank", "large", "unpacks large", "cut short"],
)
def test_unusable_files_are_refused_by_name(tmp_path, content, message):
    (tmp_path / "f.csv").write_bytes(content)
    with pytest.raises(InputError, match=f"f.csv: .*{message}"):
        read_bytes(tmp_path / "f.csv", limit=100)


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_bytes(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="cannot be read"):
        read_bytes(tmp_path)
