"""A small tanh network as one term, for a mean that many parents bend together."""

from dataclasses import dataclass

import numpy as np

from causalgauge.mechanisms.features.terms import Factor, Inputs, Predictor
from causalgauge.mechanisms.full.candidates import Candidate
from causalgauge.mechanisms.full.stepwise import Stepwise
from causalgauge.numerics.arrays import Floats, fixed_generator
from causalgauge.numerics.linear import solve_positive

_UNITS, _MOST_WEIGHTS = 12, 130
_ROWS_PER_WEIGHT = 8
_ROWS_FOR_TRAINING = 2000
_STEPS = 60
_PENALTY = 10.0
# Training stops after three steps that each save less than this many rows' squared errors.
_IDLE_GAIN = 3.0
_CACHED_CELLS = 2**15


@dataclass(frozen=True, eq=False)
class Network:
    """A trained layer, tanh(weights @ [1, lines]), summed with these `heights`.

    Its features are the derivatives in all of those numbers, so that a linear fit goes on training
    it, and its uncertainty and degrees of freedom count like those of any other term.
    """

    lines: tuple[Factor, ...]
    weights: Floats
    heights: Floats
    kind: str = "network"

    @property
    def parents(self) -> frozenset[int]:
        return frozenset(line.parent for line in self.lines)

    def design(self, inputs: Inputs) -> Floats:
        return _derivatives(self.weights, self.heights, _stacked(self.lines, inputs))

    def crossed(self, coefficients: Floats, rows: Inputs, nodes: Inputs) -> Floats:
        kept = _stacked(self.lines, rows, without=frozenset(nodes.columns))
        moved = _stacked(self.lines, nodes, without=self.parents - set(nodes.columns))
        moved[0] = 0
        units = len(self.heights)
        heights, nudges = coefficients[0, :units], coefficients[0, units:].reshape(units, -1)
        nudges = nudges * self.heights[:, None]
        by_row, by_node = (nudges @ kept).T, nudges @ moved
        from_rows, from_nodes = (self.weights @ kept).T, self.weights @ moved
        total = np.add.outer(by_row.sum(axis=1), by_node.sum(axis=0))
        step = max(_CACHED_CELLS // from_nodes.size, 1)
        for part in (slice(start, start + step) for start in range(0, rows.size, step)):
            layer = from_rows[part, :, None] + from_nodes
            total[part] += heights @ np.tanh(layer, out=layer)
            layer *= layer
            total[part] -= (by_row[part, None] @ layer)[:, 0]
            total[part] -= np.einsum("ruk,uk->rk", layer, by_node)
        return total[None]


def with_network(stage: Stepwise) -> Stepwise:
    """Return the stage with a network in place of the products in its leading predictor."""
    role, inputs, candidates = stage.leading, stage.sample.inputs, stage.candidates
    lines = tuple(Factor.leading(k, p.smooth, 1) for k, p in enumerate(candidates.parents))
    places = _stacked(lines, inputs)
    room = min(_MOST_WEIGHTS, inputs.size // _ROWS_PER_WEIGHT)
    units, old = min(_UNITS, room // (len(places) + 1)), stage.predictors[role]
    trained = any(isinstance(term, Network) for term in old.priors)
    if trained or stage.is_exhausted or min(units, len(lines)) < 2 or len(old.centre) > 1:
        return stage
    slopes = stage.slopes
    firmness = slopes.weights[role][0] + 1e-3 * slopes.weights[role].mean()
    goal = stage.of_terms(role)[0] + slopes.scores[role][0] / firmness
    plain = old.with_terms({t: v for t, v in old.priors.items() if len(t.parents) < 2})
    rows = slice(_ROWS_FOR_TRAINING)
    # A network for another start of the same target has found much the same bends.
    known = [term for term in candidates.by_term if isinstance(term, Network)]
    first = fixed_generator().normal(size=(units, len(places))) / np.sqrt(len(places))
    first = known[-1].weights if known and known[-1].weights.shape == first.shape else first
    root = np.sqrt(firmness[rows])
    weights, heights, linear = _train(
        places[:, rows], plain.design(inputs)[:, rows], plain.precision, goal[rows], root, first
    )
    network, shape = Network(lines, weights, heights), np.ones(units + weights.size)
    # The prior stays as wide as in training, or the freedom that was used would go uncounted.
    candidates.register(Candidate(network, shape, _PENALTY, least=1.0))
    coefficients = np.concatenate([linear, heights, np.zeros(weights.size)])[None]
    start = Predictor({**plain.priors, network: shape}, coefficients, old.centre)
    return stage.refitted(**{role: start}).with_terms(role, interactions=False)


def _stacked(
    lines: tuple[Factor, ...], inputs: Inputs, without: frozenset[int] = frozenset()
) -> Floats:
    """Return a row of ones and the lines' features, which are 0 for the parents `without`."""
    blocks = [np.ones((1, inputs.size))]
    for line in lines:
        if line.parent in without:
            blocks.append(np.zeros((len(line.expand(np.zeros(1))[line.which]), inputs.size)))
        else:
            blocks.append(inputs.features(line))
    return np.vstack(blocks)


def _derivatives(
    weights: Floats, heights: Floats, places: Floats, factors: Floats | float = 1.0
) -> Floats:
    units, found = (
        np.tanh(weights @ places),
        np.empty((len(heights) + weights.size, places.shape[1])),
    )
    found[: len(units)] = units * factors
    by_weight = found[len(units) :].reshape(len(units), *places.shape)
    np.multiply((heights[:, None] * factors * (1 - units**2))[:, None], places, out=by_weight)
    return found


def _train(
    places: Floats, design: Floats, precision: Floats, goal: Floats, root: Floats, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return weights, heights and linear coefficients, by Levenberg-Marquardt with weight decay."""
    units, design = len(weights), design * root
    fixed = design @ design.T
    vector = np.concatenate([np.zeros(len(design)), np.full(units, 0.01), weights.ravel()])
    precision = np.append(precision, np.ones(units + weights.size))

    def parts(vector: Floats) -> tuple[Floats, Floats, Floats]:
        linear, heights, weights = np.split(vector, [len(design), len(design) + units])
        return weights.reshape(units, -1), heights, linear

    def errors(vector: Floats) -> Floats:
        weights, heights, linear = parts(vector)
        return root * (goal - heights @ np.tanh(weights @ places)) - linear @ design

    left, damping, idle = errors(vector), 0.01 * root @ root, 0
    for _ in range(_STEPS):
        # The prior weighs less as the noise turns out smaller.
        decay = precision * min(float(np.mean(left**2)), 1.0)
        jacobian = _derivatives(*parts(vector)[:2], places, root)
        cross = design @ jacobian.T
        gram = np.block([[fixed, cross], [cross.T, jacobian @ jacobian.T]])
        gradient = np.append(design @ left, jacobian @ left) - decay * vector
        loss = left @ left + decay @ vector**2
        for _ in range(8):
            moved = vector + solve_positive(gram + np.diag(decay + damping), gradient)
            after = errors(moved)
            if (gain := loss - after @ after - decay @ moved**2) > 0:
                vector, left, damping = moved, after, damping / 4
                break
            damping *= 4
        idle = idle + 1 if gain < _IDLE_GAIN * np.mean(left**2) else 0
        if idle == 3:
            break
    return parts(vector)
