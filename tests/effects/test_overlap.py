"""Effects where some kinds of row never have one of the compared values."""

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg


def _never_treated(rng, size=1500):
    site = rng.choice(2, size)
    treated = (rng.random(size) < 0.5) & (site == 0)
    return {"t": treated, "site": site, "y": 5.0 * site}


def _dummies(rng, size=1500):
    level = rng.choice(4, size)
    return {"t": level == 0, "east": level == 1, "south": level == 2, "y": 3.0 * (level == 1)}


def _nested(rng, size=600):
    school = rng.choice(6, size)
    treated = np.where(np.isin(school, (2, 3)), rng.random(size) < 0.5, school > 3)
    return {"t": treated, "school": np.array(list("abcdef"))[school], "y": 2.0 * school}


@pytest.mark.parametrize("design", [_never_treated, _dummies, _nested])
def test_effects_that_add_up_are_found_with_the_error_of_least_squares(design):
    ratios = []
    for rng in map(np.random.default_rng, range(8)):
        data = pd.DataFrame(design(rng))
        data["y"] += 3 * data.t + rng.normal(0, 3, len(data))
        found = cg.effect(data, "t", "y", adjust=data.columns.drop(["t", "y"]))
        terms = pd.get_dummies(data.drop(columns="y")).assign(one=1).to_numpy(float)
        solver = np.linalg.pinv(terms)[0]
        error = 3 * np.linalg.norm(solver)
        assert abs(found.estimate - solver @ data.y) < error
        ratios.append((found.high - found.estimate) / (1.96 * error))
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)
