"""Amounts whose unit is spelled in more than one way down a column."""

import numpy as np
import pandas as pd
import pytest

from causalgauge.read.table import as_table

STEPS = np.arange(1, 61)


def read(texts):
    x, y = np.random.default_rng(0).normal(size=(2, len(texts)))
    order = np.random.default_rng(1).permutation(len(texts))
    table = as_table({"a": np.array(texts)[order], "x": x, "y": y})
    return table["a"].values[np.argsort(order)] if "a" in table.names else None


def short(amount, currency=""):
    size, suffix = max(pair for pair in ((1, ""), (1e3, "K"), (1e6, "M")) if pair[0] <= amount)
    return f"{currency}{amount / size:g}{suffix}"


@pytest.mark.parametrize("currency", ["", "$"])
@pytest.mark.parametrize("first", [70, 20_000, 300_000])
def test_thousands_and_millions_are_multiplied_out(first, currency):
    amounts = first * STEPS
    assert read([short(amount, currency) for amount in amounts]).tolist() == amounts.tolist()


@pytest.mark.parametrize("suffix", ["K", "B", "m"])
def test_a_letter_that_some_cells_lack_is_no_factor(suffix):
    found = read([f"{270 + 3 * step}{suffix * (step % 9 > 0)}" for step in STEPS.tolist()])
    assert found.tolist() == (270 + 3 * STEPS).tolist()


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: f"{n} year" + "s" * (n > 1),
        lambda n: f"{n}{ {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th') }",
        lambda n: "~" * (n % 7 == 0) + str(n),
        lambda n: str(n) + "[2]" * (n % 7 == 0),
    ],
)
def test_plurals_places_and_marks_lose_no_cell(spell):
    numbers = np.tile(STEPS[:30], 2).tolist()
    assert read(list(map(spell, numbers))).tolist() == numbers


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: f"{n // 60}h {n % 60}m" if n > 59 else f"{n}m",
        lambda n: f"{n // 60} h {n % 60} min",
        lambda n: f"PT{n // 60}H{n % 60}M",
        lambda n: str(pd.Timedelta(minutes=n)),
    ],
)
def test_durations_in_parts_become_seconds(spell):
    minutes = STEPS**2
    assert read(list(map(spell, minutes.tolist()))).tolist() == (60 * minutes).tolist()


def test_a_bare_number_among_durations_is_missing():
    found = read(["0", "45", *(f"{n}h {n}m" for n in range(1, 40))])
    assert found[0] == 0 and np.isnan(found[1])
