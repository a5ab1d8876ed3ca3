"""Shared by the tests of table reading: a small clean table, and reading from text."""

import tempfile
from pathlib import Path

import numpy as np

from causalgauge.read.table import read_table

ROWS = 40


def noise(seed=0, rows=ROWS):
    return np.random.default_rng(seed).normal(size=rows)


def clean_rows():
    """Return a header and rows of text, with a category, large and small decimals and a count."""
    rng = np.random.default_rng(1)
    columns = (
        rng.choice(["North", "South East", "Zürich"], ROWS).tolist(),
        [f"{value:.2f}" for value in rng.lognormal(7, 1, ROWS)],
        [f"{value:.1f}" for value in rng.normal(0, 5, ROWS)],
        [str(value) for value in rng.poisson(3, ROWS)],
    )
    return [["site", "sales", "change", "visits"], *map(list, zip(*columns, strict=True))]


def joined(rows, sep=","):
    return "".join(sep.join(map(str, row)) + "\n" for row in rows)


def read(content, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)


def assert_same(table, expected, names=True):
    assert not names or table.names == expected.names
    for column, other in zip(table.columns, expected.columns, strict=True):
        assert (column.kind, column.levels) == (other.kind, other.levels)
        np.testing.assert_array_equal(column.values, other.values)


def said(table, *parts):
    """Return whether one note has all these parts."""
    return any(all(part in note for part in parts) for note in table.notes)


def seconds(times):
    return [time.timestamp() for time in times]
