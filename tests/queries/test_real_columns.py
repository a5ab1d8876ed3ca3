"""Fits to the kinds of column that real tables hold."""

import os
import warnings
from pathlib import Path

import numpy as np
import pytest

import causalgauge as cg


def test_a_slope_is_recovered_through_censored_cells():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    y = 10 + 2 * x + noise
    # Two laboratories, each with its own limit, so that no single floor could stand in for them.
    limits = np.resize([9.0, 10.5], 2000)
    cells = [f"<{b}" if v < b else f"{v:.4f}" for v, b in zip(y, limits, strict=True)]
    model = cg.fit({"x": x, "y": cells}, [("x", "y")])
    assert model.predict({"x": [0.5, 1.5]}, "y").tolist() == pytest.approx([11, 13], abs=0.15)
    found = cg.strength(model, [("x", "y")])
    assert found.model == "linear"
    assert model.predict({"x": [-1.0]}, "y")[0] == pytest.approx(8, abs=0.2)


@pytest.mark.parametrize(
    ("name", "effect", "causes"),
    [
        ("wa_churn.csv", "total_charges", ["tenure", "monthly_charges"]),
        ("diamonds.csv", "z", ["x", "y", "depth"]),
        ("winequality-red.csv", "chlorides", ["sulphates", "citric acid", "alcohol"]),
    ],
)
def test_no_warning_leaks_from_a_real_table(name, effect, causes):
    path = Path(os.environ.get("CAUSALGAUGE_DATA", "nowhere"), "data", "tables", name)
    if not path.exists():
        pytest.skip("CAUSALGAUGE_DATA does not hold the table.")
    table = cg.read_table(path).take(slice(None, None, 20 if "diamonds" in name else 2))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = cg.fit(table, [(cause, effect) for cause in causes], lags=0)
        assert all(np.isfinite(arrow.high) for arrow in cg.strengths(model).arrows)
        assert np.isfinite(model.sample(2000)[effect]).all()
