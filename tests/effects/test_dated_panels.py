"""A panel's dates become days, and rows that come later must be read the same way."""

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.cli.main import main

_RNG = np.random.default_rng(0)
UNIT, WAVE = np.divmod(np.arange(600), 6)
X = _RNG.normal(size=600) + _RNG.normal(size=100)[UNIT]
DATES = pd.Timestamp("2020-10-13") + pd.to_timedelta(30 * WAVE, unit="D")
CLOCKS = {
    "stamps": {"date": DATES},
    "iso": {"date": DATES.strftime("%Y-%m-%d")},
    "day first": {"date": DATES.strftime("%d/%m/%Y")},
    "digits": {"date": DATES.strftime("%Y%m%d").astype(int)},
    "parts": {"year": DATES.year, "month": DATES.month, "day": DATES.day},
}
Y = X * WAVE + WAVE + 0.2 * _RNG.normal(size=600)
ROLES = {"parts": {"time": "year", "group": "firm"}}
KNOWN = {"required": [["x", "y"]]}


def panel(clock):
    return pd.DataFrame({"firm": [f"f{k}" for k in UNIT], **CLOCKS[clock], "x": X, "y": Y})


@pytest.mark.parametrize("clock", CLOCKS)
def test_what_if_uses_each_rows_own_date_and_gives_it_back(clock):
    frame = panel(clock)
    rows = frame[:6]
    after = cg.what_if(
        cg.analyze(frame, knowledge=KNOWN, **ROLES.get(clock, {})), rows, {"x": rows.x + 1}
    )
    assert (after.y - rows.y).tolist() == pytest.approx(range(6), abs=0.3)
    assert after.drop(columns=["x", "y"]).equals(rows.drop(columns=["x", "y"]))


@pytest.mark.parametrize("clock", CLOCKS)
def test_explain_does_not_blame_a_usual_date(clock):
    frame = panel(clock)
    rows = frame[-4:-3].assign(y=lambda row: row.y + 30)
    roles = ROLES.get(clock, {})
    for usual, given in (
        (frame[:-6], roles),
        (cg.analyze(frame[:-6], knowledge=KNOWN, **roles), {}),
    ):
        found = cg.explain(usual, rows, "y", **given).to_frame().set_index("cause")
        assert found.index[0] == "y"
        # The parts that tell the waves apart are the year and the month.
        assert (61 if roles else 60) in found.observed.tolist()


def test_a_date_may_be_asked_for_as_a_date():
    frame = panel("iso")
    model = cg.analyze(frame, knowledge=KNOWN).model
    dates = ["2020-12-12", pd.Timestamp("2020-12-12"), 60]
    means = [model.predict({"date": [date], "x": [1]}, "y")[0] for date in dates]
    assert means == pytest.approx([4] * 3, abs=0.3) and len(set(means)) == 1
    by_date, by_days = (
        cg.effect(frame, "date", "y", values=values, adjust=["x"]).estimate
        for values in (("2020-10-13", "2020-12-12"), (0, 60))
    )
    assert by_date == by_days


def test_files_keep_their_dates(tmp_path):
    panel("iso").to_csv(path := tmp_path / "panel.csv", index=False)
    assert main(["what-if", str(path), "--set", "x=1", "-o", str(tmp_path / "rows.csv")]) == 0
    written = pd.read_csv(tmp_path / "rows.csv")
    assert written.date.tolist() == list(CLOCKS["iso"]["date"])
    after = cg.what_if(cg.analyze(path, knowledge=KNOWN), path, {"x": 1})
    assert after.y.tolist() == pytest.approx((2 * WAVE).tolist(), abs=1.5)


@pytest.mark.parametrize("clock", ["day first", "digits", "parts"])
def test_predict_reads_dates_as_the_table_spelled_them(clock):
    frame = panel(clock)
    model = cg.analyze(frame, knowledge=KNOWN, **ROLES.get(clock, {})).model
    assert model.predict(frame[:6], "y").tolist() == pytest.approx(Y[:6], abs=0.7)


def test_a_date_to_force_may_be_spelled_out():
    model = cg.analyze(panel("iso"), knowledge=KNOWN).model
    assert model.do({"date": "12 November 2020"}).sample(1).date[0] == 30
