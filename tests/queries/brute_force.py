"""Random small networks, and the paper's definitions applied to their full joint tables."""

from itertools import product

import numpy as np

from causalgauge import DiscreteNetwork, LinearGaussian


def random_network(seed, nodes=5, zeros=True, density=0.6):
    """Return a network of 2- and 3-state nodes; with `zeros`, some rows rule states out."""
    rng = np.random.default_rng(seed)
    names = [f"v{i}" for i in range(nodes)]
    sizes = dict(zip(names, rng.integers(2, 4, nodes), strict=True))
    parents = {
        name: [p for p in rng.permutation(names[:i]) if rng.random() < density or p == "v0"]
        for i, name in enumerate(names)
    }
    tables = {}
    for name in names:
        table = rng.dirichlet(np.ones(sizes[name]), [sizes[p] for p in parents[name]])
        if zeros:
            table *= (rng.random(table.shape) > 0.4) | (table == table.max(-1, keepdims=True))
        tables[name] = table / table.sum(-1, keepdims=True)
    return DiscreteNetwork(tables, parents=parents)


def random_gaussian(seed, nodes=5):
    rng = np.random.default_rng(seed)
    pairs = [(f"v{i}", f"v{j}") for j in range(nodes) for i in range(j)]
    return LinearGaussian(
        {pair: rng.normal() for pair in pairs if pair[0] == "v0" or rng.random() < 0.7},
        {f"v{i}": rng.uniform(0.2, 2) for i in range(nodes)},
        intercepts={f"v{i}": rng.normal() for i in range(nodes)},
    )


def arrows_of(model):
    return [(cause, effect) for effect, causes in model.parents.items() for cause in causes]


def some_arrows(model, seed):
    arrows, rng = arrows_of(model), np.random.default_rng(seed)
    return [arrows[i] for i in rng.permutation(len(arrows))[: rng.integers(1, len(arrows) + 1)]]


def joint(network, cut=()):
    """Return P_S of equations 6 and 7, one axis per node, one cell at a time."""
    names = list(network.parents)
    original = joint(network) if cut else None
    feeds = {cause: marginal(network, original, [cause]).ravel() for cause, _ in cut}
    result = np.ones([len(network.states[name]) for name in names])
    for cell in np.ndindex(result.shape):
        for node, causes in network.parents.items():
            inputs = [
                list(enumerate(feeds[c])) if (c, node) in cut else [(cell[names.index(c)], 1.0)]
                for c in causes
            ]
            result[cell] *= sum(
                network.tables[node][(*(state for state, _ in row), cell[names.index(node)])]
                * np.prod([weight for _, weight in row])
                for row in product(*inputs)
            )
    return result


def marginal(network, table, nodes):
    """Return the distribution of some nodes; the other axes stay, with length 1."""
    others = tuple(i for i, name in enumerate(network.parents) if name not in nodes)
    return table.sum(others, keepdims=True)


def conditional(network, table, node, given):
    return marginal(network, table, [node, *given]) / np.maximum(
        marginal(network, table, given), 1e-300
    )


def divergence(p, q):
    return float((p[p > 0] * np.log2(p[p > 0] / np.broadcast_to(q, p.shape)[p > 0])).sum())


def strength(network, cut):
    """Definition 2."""
    return divergence(joint(network), joint(network, cut))


def partially_observed(network, cut):
    """Definition 5."""
    table, result = joint(network), 1.0
    for node, causes in network.parents.items():
        result = result * conditional(
            network, table, node, [c for c in causes if (c, node) not in cut]
        )
    return result


def information(network, x, y, given=()):
    """Return I(x; y | given), for a list of nodes x."""
    table = joint(network)
    family = marginal(network, table, [*x, y, *given])
    apart = marginal(network, table, [*x, *given]) * conditional(network, table, y, given)
    return divergence(family, apart)


def gaussian_moments(model):
    """Return the mean and covariance of all nodes by equation 24."""
    names = list(model.parents)
    weights = np.zeros((len(names), len(names)))
    for (cause, effect), value in model.coefficients.items():
        weights[names.index(effect), names.index(cause)] = value
    mixing = np.linalg.inv(np.eye(len(names)) - weights)
    noise = np.diag([model.noise[name] for name in names])
    return mixing @ [model.intercepts[name] for name in names], mixing @ noise @ mixing.T


def gaussian_divergence(model, other):
    (mean, covariance), (centre, spread) = gaussian_moments(model), gaussian_moments(other)
    ratio, shift = np.linalg.solve(spread, covariance), mean - centre
    nats = np.trace(ratio) - len(mean) - np.linalg.slogdet(ratio)[1]
    return (nats + shift @ np.linalg.solve(spread, shift)) / (2 * np.log(2))
