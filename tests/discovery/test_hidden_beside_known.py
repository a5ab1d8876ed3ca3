"""A common cause that is measured leaves no sign of a hidden one."""

import numpy as np

import causalgauge as cg


def test_a_straight_link_under_a_known_common_cause_is_not_called_confounded():
    flagged = 0
    for seed in range(12):
        z, first, second = np.random.default_rng(seed).normal(size=(3, 600))
        data = {"z": z, "a": z + first, "b": 1.5 * z + 0.5 * first + second}
        found = cg.discover(data, knowledge={"required": [("z", "a"), ("z", "b")]})
        flagged += any(arrow.maybe_confounded for arrow in found.arrows)
    assert flagged <= 1
