"""What the month's calendar does to several series at once, on no fixed period."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import causalgauge as cg


def slow(steps):
    return lfilter([0.87], [1, -0.5], np.random.default_rng(0).normal(size=(2, steps)))


@pytest.mark.parametrize("step", ["D", "B"])
def test_a_payday_and_the_day_after_it_make_no_arrow(step):
    dates, (a, b) = pd.date_range("2020-01-06", periods=700, freq=step), slow(700)
    last = 1.0 * (dates.month != dates.shift(1).month)
    found = cg.discover({"date": dates, "a": a + 5 * last, "b": b + 5 * np.roll(last, 1)})
    assert not found.arrows
    assert any("In 'a', 'b', the effect of the month's calendar" in note for note in found.notes)


def test_totals_of_working_days_are_not_linked_by_how_many_a_month_has():
    months, (a, b) = pd.date_range("2000-01-01", periods=180, freq="MS"), slow(180)
    days = np.array([len(pd.bdate_range(start, start + pd.offsets.MonthEnd())) for start in months])
    table = {"month": months, "a": days * (10 + 0.3 * a), "b": days * (10 + 0.3 * b)}
    assert not cg.discover(table).arrows


def test_an_arrow_shows_beside_a_payday_which_explains_nothing_unusual():
    dates, (a, b) = pd.date_range("2020-01-01", periods=731), slow(731)
    a += 5 * (dates.day == 25)
    table = pd.DataFrame({"date": dates, "a": a, "b": b + np.roll(a, 1)})
    assert [(arrow.cause, arrow.effect) for arrow in cg.discover(table).arrows] == [("a", "b")]
    assert cg.effect(table, "a", "b", values=(0, 1)).estimate == pytest.approx(1, abs=0.3)
