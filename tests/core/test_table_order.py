import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from causalgauge.data.table import Column, Table


def table(values, names="abc"):
    pairs = zip(names, values.T, strict=True)
    return Table(tuple(Column(name, "continuous", column) for name, column in pairs))


def stacked(table):
    return np.column_stack([column.values for column in table.columns])


@given(st.integers(0, 10**6), st.sampled_from([1e-9, 1.0, 1e9]))
def test_canonical_order_ignores_units_names_and_the_order_of_rows_and_columns(seed, unit):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(60, 3))
    values[:, 0] = values[:, 0].round()
    values[rng.integers(60, size=5), 1] = np.nan
    moved = values[rng.permutation(60)][:, rng.permutation(3)] * unit
    np.testing.assert_allclose(
        stacked(table(moved).canonical()) / unit, stacked(table(values).canonical())
    )
