"""Seeded calls whose answers are kept from each release.

`python -m tests.released.reference FOLDER` writes the answers of the version that is installed.
"""

import json
import sys
from pathlib import Path

import numpy as np

import causalgauge as cg

SERIES = cg.VectorAutoregression({("x", "x", 1): 0.5, ("x", "y", 2): 0.7})
NETWORK = cg.DiscreteNetwork({"a": [0.3, 0.7], "b": lambda a: [0.9 - 0.6 * a, 0.1 + 0.6 * a]})
GRAPH = [("age", "dose"), ("dose", "response"), ("age", "visits"), ("response", "healed")]


def trial(seed=0, rows=600):
    """Return a table of mixed kinds that follows `GRAPH`."""
    rng = np.random.default_rng(seed)
    age = rng.uniform(20, 80, rows)
    dose = age / 10 + rng.uniform(-2, 2, rows)
    response = np.sin(dose) + dose / 3 + 0.3 * rng.normal(size=rows)
    healed = np.where(2 * (response - 1.5) + rng.logistic(size=rows) > 0, "yes", "no")
    visits = rng.poisson(age / 15)
    return {"age": age, "dose": dose, "response": response, "visits": visits, "healed": healed}


CALLS = {
    "analyze": lambda: cg.analyze(trial()),
    "discover": lambda: cg.discover(trial(1)),
    "series": lambda: cg.analyze(SERIES.sample(800)),
    "network": lambda: cg.strengths(NETWORK),
    **{
        f"fit-{seed}": lambda seed=seed: cg.strengths(cg.fit(trial(seed), GRAPH))
        for seed in range(2, 6)
    },
}

if __name__ == "__main__":
    for name, call in CALLS.items():
        Path(sys.argv[1], f"{name}.json").write_text(json.dumps(call().to_dict(), indent=1) + "\n")
