"""Which of a pair's measures vote in the default method, and on which side."""

import numpy as np

from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.pair import Scores
from causalgauge.pairwise.vote import Evidence

_MODELS = {"location-scale": "scaled", "anm": "additive", "pnl": "warped", "lingam": "linear"}
_CONTEXT = (
    *("error", "shape_additive", "shape_scaled", "shape_warped", "noise_skew", "curvature"),
    *("freedom", "scale_spread", "scale_with_mean", "short_tail", "commonest", "at_ends"),
    *("two_levels", "nominal", "slope_with_sparsity", "scale_with_sparsity", "scale_with_slope"),
    *("slope_spread", "end_slope", "end_scale", "skew_with_mean"),
)


def evidence(scores: Scores) -> Evidence:
    """Return the measures of one pair, or of many along a first axis, as evidence."""
    best = np.max([scores[f"explained_{model}"] for model in _MODELS.values()], axis=0)
    most = best.max(axis=-1, keepdims=True)

    def fit(explained: Floats) -> Floats:
        # What a model leaves unexplained, in units of its sampling error.
        return -np.arcsinh((most - explained) * np.sqrt(scores["rows"]))

    ballots = {name: [fit(scores[f"explained_{model}"])] for name, model in _MODELS.items()}
    ballots["best-model"] = [fit(best)]
    for name in ("location-scale", "anm", "pnl"):
        # Like a p-value, this hardly tells apart two directions that are both firmly rejected.
        ballots[name].append(np.exp(-scores[f"smooth_{_MODELS[name]}"] / 1.5))
    spacings = scores["spacings"] - scores["spacings"].max(axis=-1, keepdims=True)
    ballots["anm"].append(np.arcsinh(spacings * np.sqrt(scores["rows"])))
    ballots |= {
        "kcdc": [-scores["deviance"]],
        "reci": [-scores["error_of_range"]],
        "igci": [
            scores["uniformity"],
            scores["gaussianity"],
            -scores["slope_with_density"],
            -scores["scale_with_density"],
        ],
        # Noise blurs an effect and draws out its tails; a cause may keep edges and few levels.
        "sharpness": [
            *(scores[name] for name in ("roughness", "clumping")),
            *(-scores[name] for name in ("short_end", "long_end", "levels", "imbalance")),
            *(-scores[name] for name in ("skew", "kurtosis", "long_tail")),
        ],
        # A curve that turns back has no inverse to fit the other way.
        "turning": [scores["turning"]],
        "channel": [-scores["channel"]],
    }
    information = np.broadcast_to(np.arcsinh(10 * most), scores["rows"].shape)
    return Evidence(
        ballots, [np.log(scores["rows"]), information, *(scores[name] for name in _CONTEXT)]
    )
