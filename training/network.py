"""Fits the networks that weigh a vote, by Adam on the log loss."""

import numpy as np
from scipy.special import expit

from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.pairwise.vote import Evidence, Weights, layers, normalised

_BATCH = 256
_RATE = 4e-3
_DECAY = 0.2
# How strongly pairs with no arrow pull the direction's odds toward even.
_EVEN_ODDS_WEIGHT = 0.3
# No pattern makes a direction certain, however well the simulations agree on it.
_DOUBT = 0.003


def train(
    evidence: Evidence,
    arrow: Bools,
    *,
    networks: int = 6,
    units: tuple[int, int] = (48, 24),
    epochs: int = 30,
) -> Weights:
    """Return weights for pairs whose first direction is the true one wherever `arrow` holds."""
    rng = np.random.default_rng(0)
    differences, sums = evidence.inputs()
    scales = {
        "difference_scale": np.sqrt((differences**2).mean(axis=0)) + 1e-3,
        "sum_centre": sums.mean(axis=0),
        "sum_scale": sums.std(axis=0) + 1e-3,
    }
    inputs, labels = np.array(normalised(scales, evidence), np.float32), arrow.astype(np.float32)

    def fitted(networks: int, units: tuple[int, int]) -> Weights:
        weights = initial(rng, networks, sums.shape[1], units, len(evidence.voters))
        batches = rng.integers(0, len(arrow), (epochs * len(arrow) // _BATCH + 1, networks, _BATCH))
        return _descend(weights, inputs, labels, batches)

    flexible = fitted(networks, units)
    # A network without units gives each vote one weight, whatever the pair looks like.
    fixed = np.logaddexp(0, fitted(1, (0, 0))["out_bias"][0, 0, :-1])
    return scales | flexible | {"fixed_trust": fixed}


def _descend(weights: Weights, inputs: Floats, labels: Floats, batches: Ints) -> Weights:
    """Take one step of AdamW for each batch, at a rate that falls to zero."""
    momentum, power = ({key: np.zeros_like(w) for key, w in weights.items()} for _ in range(2))
    for step, batch in enumerate(batches, 1):
        rate = _RATE * min(step / 50, 1) * (1 - step / len(batches))
        for key, slope in gradient(weights, *inputs[:, batch], labels[batch]).items():
            momentum[key] += 0.1 * (slope - momentum[key])
            power[key] += 0.01 * (slope * slope - power[key])
            change = momentum[key] / (np.sqrt(power[key] / (1 - 0.99**step)) + 1e-8)
            weights[key] -= rate * (change + _DECAY * weights[key] * ("bias" not in key))
    return weights


def initial(
    rng: np.random.Generator, networks: int, inputs: int, units: tuple[int, int], voters: int
) -> Weights:
    """Return random starting weights, under which every vote counts a little."""
    first, second = units
    shapes = {
        "odd": (inputs, first),
        "even": (inputs, first),
        "hidden": (first, second),
        "out": (second, voters + 1),
    }
    weights = {
        key: rng.normal(0, 0.5 / max(s[0], 1) ** 0.5, (networks, *s)) for key, s in shapes.items()
    }
    weights |= {
        "first_bias": np.zeros((networks, 1, first)),
        "hidden_bias": np.full((networks, 1, second), 0.1),
        "out_bias": np.full((networks, 1, voters + 1), -2.0),
    }
    return {key: array.astype(np.float32) for key, array in weights.items()}


def direction_targets(arrow: Floats) -> tuple[Floats, Floats]:
    """Return the probability of the first direction that each pair teaches, and its weight."""
    return 0.5 + arrow * (0.5 - _DOUBT), arrow + _EVEN_ODDS_WEIGHT * (1 - arrow)


def gradient(weights: Weights, differences: Floats, sums: Floats, arrow: Floats) -> Weights:
    """Return the gradient of each network's mean loss on its (networks, pairs, k) batch."""
    ahead, behind, hidden, out = layers(weights, differences, sums)
    votes = differences[..., : out.shape[-1] - 1]
    raw = out[..., :-1]
    score = ((np.maximum(raw, 0) + np.log1p(np.exp(-np.abs(raw)))) * votes).sum(axis=-1)
    target, weight = direction_targets(arrow)
    miss = (expit(score) - target) * weight
    at_out = np.empty_like(out)
    at_out[..., :-1] = miss[..., None] * votes * (1 + np.tanh(raw / 2)) / 2
    at_out[..., -1] = expit(out[..., -1]) - arrow
    at_out /= arrow.shape[-1]
    at_hidden = at_out @ weights["out"].swapaxes(1, 2) * (hidden > 0)
    at_first = at_hidden @ weights["hidden"].swapaxes(1, 2)
    at_ahead, at_behind = at_first * (ahead > 0), at_first * (behind > 0)
    return {
        "odd": differences.swapaxes(1, 2) @ (at_ahead - at_behind),
        "even": sums.swapaxes(1, 2) @ (at_ahead + at_behind),
        "first_bias": (at_ahead + at_behind).sum(axis=1, keepdims=True),
        "hidden": (ahead + behind).swapaxes(1, 2) @ at_hidden,
        "hidden_bias": at_hidden.sum(axis=1, keepdims=True),
        "out": hidden.swapaxes(1, 2) @ at_out,
        "out_bias": at_out.sum(axis=1, keepdims=True),
    }
