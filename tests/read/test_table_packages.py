"""Stata, SPSS and SAS files."""

import gzip
import json
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import causalgauge as cg
from causalgauge.cli.main import main
from tests.read.tables import ROWS, noise, read, said

FRAME = pd.DataFrame({"X": noise().round(2), "SITE": ["north", "south", "", "east"] * 10})
WRITERS = {
    "dta": pyreadstat.write_dta,
    "old.dta": partial(pyreadstat.write_dta, version=8),
    "sav": pyreadstat.write_sav,
    "zsav": partial(pyreadstat.write_sav, compress=True),
    "por": pyreadstat.write_por,
    "xpt": pyreadstat.write_xport,
    "old.xpt": partial(pyreadstat.write_xport, file_format_version=5),
    "sas7bdat": pyreadstat.write_sas7bdat,
}


@pytest.fixture
def saved(tmp_path):
    def save(suffix, frame=FRAME, **options):
        WRITERS[suffix](frame, str(path := tmp_path / f"survey.{suffix}"), **options)
        return path

    return save


@pytest.fixture(params=["dta", "sav"])
def labelled(saved, request):
    def save(values, labels):
        frame = pd.DataFrame({"q": np.resize(values, 120), "y": noise(rows=120)})
        return saved(request.param, frame, variable_value_labels={"q": labels})

    return save


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_reads_as_the_text_does_whatever_its_name(saved, suffix):
    content, clean = saved(suffix).read_bytes(), read(FRAME.to_csv(index=False))
    for table in read(content), read(gzip.compress(content)):
        assert table.names == clean.names
        # Portable and transport files hold numbers in other bases than 2.
        pd.testing.assert_frame_equal(table.to_frame(), clean.to_frame(), rtol=1e-12)


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("share", [0.5, 0.93])
def test_a_file_cut_short_is_refused_by_name(saved, suffix, share):
    path = saved(suffix, pd.concat([FRAME] * 9))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size) | 1])
    with pytest.raises(cg.InputError, match=r"survey.*Save it again"):
        cg.read_table(path)


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        ({1: "West", 2: "East", 10: "Centre"}, "category"),
        ({1: "Yes", 2: "No"}, "category"),
        ({0: "None", 1: "Drug"}, "category"),
        ({1: "Low", 2: "Medium", 3: "High"}, "ordinal"),
        ({1: "Agree", 2: "Neutral", 3: "Disagree"}, "ordinal"),
    ],
)
def test_value_labels_are_levels_in_the_order_of_their_codes(labelled, labels, kind):
    column = cg.read_table(labelled(list(labels)[::-1], labels | {77: "Unused"}))["q"]
    assert (column.kind, column.levels) == (kind, tuple(labels.values()))
    assert column.values[: len(labels)].tolist() == list(range(len(labels)))[::-1]


def test_no_code_is_lost_to_a_repeated_or_forgotten_label(labelled):
    column = cg.read_table(labelled([1, 2, 3, 4], {1: "Other", 2: "Bus", 4: "Other"}))["q"]
    assert column.levels == ("Other (1)", "Bus", "3", "Other (4)")


def test_a_scale_with_named_ends_stays_numbers(labelled):
    column = cg.read_table(labelled([1, 2, 3, 4, 5], {1: "Never", 3: "So-so", 5: "Always"}))["q"]
    assert (column.kind, column.values[:5].tolist()) == ("ordinal", [1, 2, 3, 4, 5])


def test_labels_among_amounts_mark_non_answers_and_top_codes(labelled):
    path = labelled([91, 90, *range(60, 90)], {60: "Sixty", 90: "90 or older", 91: "Don't know"})
    table = cg.read_table(path)
    np.testing.assert_array_equal(table["q"].values[:3], [np.nan, 90, 60])
    assert table["q"].censored[:3].tolist() == [0, 1, 0]
    assert said(table, "'q'", "Don't know")


def test_options_may_speak_of_codes_or_labels(labelled):
    path = labelled([1, 2, 5, 8], {1: "Car", 2: "Bus", 5: "Foot", 8: "Unsure"})
    for marker in 8, "unsure":
        assert cg.read_table(path, missing=marker)["q"].levels == ("Car", "Bus", "Foot")
    assert cg.read_table(path, types={"q": "continuous"})["q"].values[:4].tolist() == [1, 2, 5, 8]


def test_spss_says_what_is_missing_and_what_is_ordinal(saved):
    frame = pd.DataFrame({"q": [1, 2, 3, 4] * 10, "age": np.arange(ROWS) * 2 + 11})
    path = saved(
        "sav",
        frame,
        variable_value_labels={"q": {1: "Seed", 2: "Bud", 3: "Fruit", 4: "Lost"}},
        variable_measure={"q": "ordinal"},
        missing_ranges={"q": [4], "age": [{"lo": 12, "hi": 16}]},
    )
    table = cg.read_table(path)
    assert (table["q"].kind, table["q"].levels) == ("ordinal", ("Seed", "Bud", "Fruit"))
    np.testing.assert_array_equal(table["age"].values[:4], [11, np.nan, np.nan, 17])


def test_statas_lettered_gaps_are_missing_and_its_dates_are_the_clock(saved):
    days = pd.date_range("2024-01-01", periods=ROWS)
    frame = pd.DataFrame({"x": ["a", *noise()[1:].tolist()], "seen": days.date})
    table = cg.read_table(saved("dta", frame, missing_user_values={"x": ["a"]}))
    np.testing.assert_array_equal(table["x"].values, [np.nan, *noise()[1:]])
    assert table.clock.values[0] == days[0].timestamp()


@pytest.mark.parametrize("name", ["survey.sas7bcat", "formats.sas7bcat"])
def test_sas_labels_come_from_the_catalogue_beside_the_data(saved, monkeypatch, name):
    path = saved("sas7bdat", FRAME.assign(ARM=[2, 1] * 20), variable_format={"ARM": "ARMF8."})
    assert cg.read_table(path)["ARM"].levels == ("1", "2")
    path.with_name(name).write_bytes(b"damaged")
    with pytest.raises(cg.InputError, match=f"{name}.*cannot be read"):
        cg.read_table(path)
    # pyreadstat cannot write a catalogue.
    about = SimpleNamespace(value_labels={"ARMF.": {1.0: "Usual care", 2.0: "Drug"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda file: (None, about))
    table = cg.read_table(path)
    assert table["ARM"].levels == ("Usual care", "Drug")
    assert said(table, name)


def test_the_command_line_shows_the_labels(labelled, capsys):
    assert main(["discover", str(labelled([1, 2], {1: "West", 2: "East"})), "--json"]) == 0
    columns = json.loads(capsys.readouterr().out)["columns"]
    assert next(c for c in columns if c["name"] == "q")["levels"] == ["West", "East"]
