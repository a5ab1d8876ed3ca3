import numpy as np
import pytest

import causalgauge as cg

ARROWS = [("x", "y")]
LINEAR = cg.LinearGaussian({("x", "y"): 1.0})
NETWORK = cg.DiscreteNetwork({"x": [0.5, 0.5], "y": lambda x: x})
EQUATIONS = cg.StructuralModel({"y": lambda x: x}, noise={"x": lambda rng, n: rng.random(n)})
ROWS = LINEAR.sample(100)

CALLS = {
    "analyze": lambda rng: cg.analyze(ROWS, rng=rng),
    "analyze a graph": lambda rng: cg.analyze(ROWS, graph=ARROWS, rng=rng),
    "discover": lambda rng: cg.discover(ROWS, rng=rng),
    "fit": lambda rng: cg.fit(ROWS, ARROWS, rng=rng),
    "fit_series": lambda rng: cg.fit_series(ROWS, lags=1, rng=rng),
    "check_graph": lambda rng: cg.check_graph(ROWS, ARROWS, rng=rng),
    "direction": lambda rng: cg.direction(ROWS.x, ROWS.y, rng=rng),
    "arrow_of_time": lambda rng: cg.arrow_of_time(ROWS, rng=rng),
    "strengths": lambda rng: cg.strengths(LINEAR, rng=rng),
    "strength": lambda rng: cg.strength(LINEAR, ARROWS, rng=rng),
    "compare_measures": lambda rng: cg.compare_measures(LINEAR, ARROWS, rng=rng),
    "linear sample": lambda rng: LINEAR.sample(5, rng=rng),
    "network sample": lambda rng: NETWORK.sample(5, rng=rng),
    "network cut": lambda rng: NETWORK.cut(ARROWS, rng=rng),
    "equations sample": lambda rng: EQUATIONS.sample(5, rng=rng),
    "series sample": lambda rng: cg.VectorAutoregression(np.eye(2)[None] / 2).sample(5, rng=rng),
}


@pytest.mark.parametrize("rng", [-1, 0.5, "seven"])
@pytest.mark.parametrize("call", CALLS)
def test_bad_rng_is_named(call, rng):
    with pytest.raises(cg.InputError, match=f"rng must be a whole number .* not {rng!r}"):
        CALLS[call](rng)
