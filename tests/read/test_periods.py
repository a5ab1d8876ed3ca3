"""Periods as offices and statistical yearbooks spell them."""

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.read.table import as_table
from tests.read.tables import seconds

STEPS = 60
MONDAYS = pd.date_range("2020-01-06", periods=STEPS, freq="7D")


def lags(name, labels):
    x, noise = np.random.default_rng(0).normal(size=(2, STEPS))
    table = pd.DataFrame({name: labels, "x": x, "y": np.roll(x, 1) + 0.3 * noise})
    found = cg.discover(table.sample(frac=1, random_state=1))
    return [(arrow.cause, arrow.effect, arrow.lag) for arrow in found.lagged or ()]


@pytest.mark.parametrize("form", ["{0}-{2:02}", "{0}/{2:02}", "{0}\u2013{1}", "FY{0}", "FY {0}"])
@pytest.mark.parametrize("name", ["year", "Season"])
def test_split_and_fiscal_years_order_the_rows(name, form):
    labels = [form.format(year, year + 1, (year + 1) % 100) for year in range(1955, 1955 + STEPS)]
    assert lags(name, labels) == [("x", "y", 1)]


@pytest.mark.parametrize(
    ("form", "parts"),
    [
        *((form, 4) for form in ("{2}Q{1:02}", "Q{2}-{1:02}", "Q{2} FY{1:02}", "FY{0} Q{2}")),
        *((form, 2) for form in ("{0}H{2}", "{0}-S{2}", "H{2} {0}")),
    ],
)
def test_quarters_and_halves_order_the_rows_across_a_century(form, parts):
    periods = (divmod(1992 * parts + step, parts) for step in range(STEPS))
    labels = [form.format(year, year % 100, part + 1) for year, part in periods]
    assert lags("when", labels) == [("x", "y", 1)]


@pytest.mark.parametrize(
    "labels",
    [
        MONDAYS.strftime("W%V %G"),
        MONDAYS.to_period("W").astype(str),
        [f"Week {step + 1}" for step in range(STEPS)],
    ],
)
def test_weeks_order_the_rows(labels):
    assert lags("week", labels) == [("x", "y", 1)]


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("week", [f"Week {step % 3}" for step in range(STEPS)]),
        ("plot", [f"P{step}" for step in range(STEPS)]),
        ("sample", [f"{1001 + step // 2}-S{1 + step % 2}" for step in range(STEPS)]),
    ],
)
def test_a_few_visits_and_other_numbered_labels_are_no_clock(name, labels):
    x, y = np.random.default_rng(0).normal(size=(2, STEPS))
    assert as_table({name: labels, "x": x, "y": y}).clock is None


def clock_of(name, labels):
    x, y = np.random.default_rng(0).normal(size=(2, len(labels)))
    return as_table({name: list(labels), "x": x, "y": y}).clock.values


@pytest.mark.parametrize(
    "form",
    [
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d:%H%M",
        "%Y-%m-%d-%H-%M-%S",
        "%Y-%m-%d %H",
        "%Y-%m-%d %Hh%M",
        "%Y-%m-%d %H:%M:%S.000 +0000 UTC",
        "%d%b%Y:%H:%M:%S",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%b %d, %Y @ %H:%M:%S.000",
        "%H:%M %d/%m/%Y",
        "%d.%m.%Y %H:%M Uhr",
        "%d.%m.%Y %H:%M - %d.%m.%Y %H:59",
        "%Y%m%d%H",
        "%Y%m%d%H%M",
        "%Y%m%d%H%M%S",
    ],
)
def test_moments_as_logs_and_programs_write_them(form):
    times = pd.date_range("2020-01-30", periods=100, freq="h")
    assert clock_of("timestamp", times.strftime(form)).tolist() == seconds(times)


@pytest.mark.parametrize(
    "form", ["%Y_%m_%d", "%Y. %m. %d.", "%d/%m/%Y (%a)", "%d %b '%y", "%d de %B de %Y"]
)
def test_days_with_other_marks(form):
    times = pd.date_range("2020-01-06", periods=100)
    assert clock_of("when", times.strftime(form)).tolist() == seconds(times)


@pytest.mark.parametrize("form", ["%Y%m", "%Y.%m", "%b '%y", "%b-%y", "%y-%b"])
@pytest.mark.parametrize("count", [4, 12, 300])
def test_months_have_no_gap_at_new_year(form, count):
    times = pd.date_range("1999-11-01", periods=count, freq="MS").repeat(1 + 20 // count)
    assert clock_of("month", times.strftime(form)).tolist() == seconds(times)


@pytest.mark.parametrize("form", ["%b %d", "%d-%b"])
@pytest.mark.parametrize(
    ("start", "count", "step"),
    [("2021-01-01", 365, "D"), ("2019-11-20", 150, "D"), ("2021-03-01", 40, "7D")],
)
def test_a_day_without_its_year_is_not_taken_for_a_year(form, start, count, step):
    times = pd.date_range(start, periods=count, freq=step)
    assert (
        np.diff(clock_of("when", times.strftime(form))).tolist() == np.diff(seconds(times)).tolist()
    )


@pytest.mark.parametrize(
    ("form", "parts"), [("{0}:{1}", 4), ("{0}:{1}", 12), ("{0}:{1:02}", 12), ("{1:02}.{0}", 12)]
)
def test_periods_beside_their_year_in_a_file_order_the_rows(form, parts, tmp_path):
    periods = [divmod(1998 * parts + step, parts) for step in range(STEPS)]
    lines = [f"{form.format(year, part + 1)},{part % 5},{year}.5" for year, part in periods]
    (path := tmp_path / "a.csv").write_text("\n".join(["date,x,y", *lines]))
    starts = [pd.Timestamp(year, 1 + part * 12 // parts, 1).timestamp() for year, part in periods]
    assert as_table(path).clock.values.tolist() == starts
