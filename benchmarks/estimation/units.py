"""Strengths in clustered rows: false findings, coverage and cost."""

import numpy as np

import causalgauge as cg
from benchmarks.harness import Section, Settings, timed

_ARROW = [("x", "y")]
# In x and y: the weights of two levels of the unit, and of two draws of the row. Then the ratio of
# the variance that the arrow explains to that of the noise.
_CASES = {
    "unrelated": ((1, 0, 1, 0), (0, 1, 0, 1), 0.0),
    "only the unit's level in common": ((1, 0, 1, 0), (1, 0, 0, 1), 0.0),
    "unrelated, cause constant in a unit": ((1, 0, 0, 0), (0, 1, 0, 1), 0.0),
    "Simpson's paradox": ((2, 0, 1, 0), (2, 1, -0.7, 1), 0.49),
    "cause constant in a unit": ((1, 0, 0, 0), (1, 1, 0, 1), 0.5),
}


def _strength(case: str, units: int, size: int, seed: int, grouped: bool = True) -> cg.Strength:
    rng, unit = np.random.default_rng(10_000 + seed), np.arange(units).repeat(size)
    draws = np.vstack([rng.normal(size=(2, units))[:, unit], rng.normal(size=(2, len(unit)))])
    data = dict(zip("xy", np.array(_CASES[case][:2]) @ draws, strict=True))
    if grouped:
        return cg.strength(cg.fit(data | {"unit": unit}, _ARROW, group="unit"), _ARROW)
    return cg.strength(cg.fit(data, _ARROW), _ARROW)


def clusters(settings: Settings) -> Section:
    seeds, rows = 3 if settings.quick else 100, []
    for case, (*_, ratio) in _CASES.items():
        for units, size in ((20, 15), (60, 10), (300, 4)):
            found = settings.map(_strength, [(case, units, size, seed) for seed in range(seeds)])
            truth = np.log2(1 + ratio) / 2
            bias = np.mean([one.bits for one in found]) - truth
            shares = np.mean([(o.low <= truth <= o.high, o.p_value < 0.05) for o in found], axis=0)
            rows.append([case, f"{units} x {size}", f"{bias:+.3f}", *(f"{s:.0%}" for s in shares)])
    units = 1_000 if settings.quick else 10_000
    grouped = timed(_strength, "Simpson's paradox", units, 10, 0)[1]
    plain = timed(_strength, "Simpson's paradox", 10 * units, 1, 0, grouped=False)[1]
    method = (
        f"Linear links with normal noise and `group=`, over {seeds} seeds. `fit` and `strength` on "
        f"{10 * units:,} rows take {grouped:.2f} s in {units:,} clusters and {plain:.2f} s as "
        "independent rows. The estimator was developed on such cases, with other seeds."
    )
    header = ["Case", "Clusters x rows", "Bias", "Coverage", "p < 0.05"]
    return Section("Strengths in clustered rows", method, header, rows)
