"""Linear structural equations with independent Gaussian noise."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.graph import Graph, Pair, as_pairs, causal_order
from causalgauge.models.requests import by_node, cut_parents, named, queried_nodes, row_count
from causalgauge.numerics.arrays import Floats, Seed

if TYPE_CHECKING:
    import pandas as pd

# The covariance matrix of this many nodes takes 200 MB.
MAX_NODES = 5_000
# A variance this small beside those of its terms is what rounding leaves when they cancel.
CANCELLED = 1e-13


@dataclass(frozen=True, eq=False)
class Normal:
    """A Gaussian distribution over named nodes."""

    mean: "pd.Series"
    covariance: "pd.DataFrame"


class LinearGaussian:
    """Each node is its intercept, plus a weighted sum of its parents, plus Gaussian noise.

    >>> model = LinearGaussian({("x", "y"): 2.0}, noise={"x": 1.0, "y": 0.25})

    `coefficients` holds the weight of each (cause, effect) arrow. `noise` holds variances, by
    node or one for all: a node that it leaves out has variance 1, and 0 makes a node deterministic.
    """

    def __init__(
        self,
        coefficients: Mapping[Pair, float],
        noise: Mapping[str, float] | float = 1.0,
        *,
        intercepts: Mapping[str, float] | None = None,
        source: str = "",
    ) -> None:
        if not isinstance(coefficients, Mapping):
            raise InputError("coefficients must be a dict by arrow, such as {('x', 'y'): 0.5}.")
        arrows = as_pairs(coefficients, "The keys of coefficients")
        self.coefficients = {
            (cause, effect): _number(value, f"The coefficient of {cause} -> {effect}")
            for (cause, effect), value in zip(arrows, coefficients.values(), strict=True)
        }
        self.noise = _variances(noise, [name for arrow in arrows for name in arrow])
        self.intercepts = dict.fromkeys(self.noise, 0.0) | _numbers(
            intercepts, self.noise, "intercepts"
        )
        self.parents = Graph(arrows, nodes=tuple(self.noise)).parents
        self.order = causal_order(self.parents)
        self.source = source
        self._position = {node: index for index, node in enumerate(self.order)}
        self._mean, self._covariance = self._propagate()

    def __repr__(self) -> str:
        return f"<LinearGaussian: {len(self.parents)} nodes, {len(self.coefficients)} arrows>"

    def sample(self, n: int, *, rng: Seed = 0) -> "pd.DataFrame":
        """Return `n` independent rows."""
        import pandas as pd

        generator, rows = np.random.default_rng(rng), row_count(n)
        drawn: dict[str, Floats] = {}
        for node in self.order:
            drawn[node] = generator.normal(self.intercepts[node], self.noise[node] ** 0.5, rows)
            for parent in self.parents[node]:
                drawn[node] += self.coefficients[parent, node] * drawn[parent]
        return pd.DataFrame({node: drawn[node] for node in self.parents})

    def query(self, nodes: str | Sequence[str], given: Mapping[str, float] | None = None) -> Normal:
        """Return the exact distribution of some nodes, given the values of others."""
        import pandas as pd

        names = list(queried_nodes(nodes, self.parents))
        seen = _numbers(given, self.parents, "given")
        mean, covariance = self.moments([*names, *seen])
        k = len(names)
        surprise = np.array(list(seen.values())) - mean[k:]
        slopes = covariance[:k, k:] @ (inverse := generalised_inverse(covariance[k:, k:]))
        reached = mean[k:] + covariance[k:, k:] @ inverse @ surprise
        if not np.allclose(reached, list(seen.values()), atol=1e-9 * abs(surprise).max(initial=0)):
            raise InputError(f"{given!r} cannot occur in this model. Use do() to force the values.")
        remaining = covariance[:k, :k] - slopes @ covariance[k:, :k]
        return Normal(
            pd.Series(mean[:k] + slopes @ surprise, names), pd.DataFrame(remaining, names, names)
        )

    def do(self, values: Mapping[str, float]) -> "LinearGaussian":
        """Return the model with some nodes forced to these values."""
        forced = _numbers(values, self.parents, "do")
        return LinearGaussian(
            {arrow: a for arrow, a in self.coefficients.items() if arrow[1] not in forced},
            self.noise | dict.fromkeys(forced, 0.0),
            intercepts=self.intercepts | forced,
            source=self.source,
        )

    def cut(self, arrows: Iterable[Pair]) -> "LinearGaussian":
        """Return the model after cutting these arrows (Janzing et al. 2013, Definition 4).

        Each open end gets its own independent copy of its source, which joins the target's noise.
        """
        kept, noise, intercepts = dict(self.coefficients), dict(self.noise), dict(self.intercepts)
        for target, cut in cut_parents(self.parents, arrows).items():
            weights = np.array([kept.pop((cause, target)) for cause in cut])
            mean, covariance = self.moments(cut)
            intercepts[target] += float(weights @ mean)
            noise[target] += float(weights**2 @ covariance.diagonal())
        return LinearGaussian(kept, noise, intercepts=intercepts, source=self.source)

    def moments(self, nodes: Sequence[str]) -> tuple[Floats, Floats]:
        """Return the means (k,) and covariance (k, k) of these nodes."""
        at = [self._position[node] for node in nodes]
        return self._mean[at], self._covariance[np.ix_(at, at)]

    def weights(self, causes: Sequence[str], target: str) -> Floats:
        """Return the coefficients of the arrows from these causes to one target."""
        return np.array([self.coefficients[cause, target] for cause in causes], dtype=float)

    def _propagate(self) -> tuple[Floats, Floats]:
        """Return the mean and covariance of all nodes, filled in from causes to effects."""
        mean, covariance = np.zeros(len(self.order)), np.zeros((len(self.order),) * 2)
        with np.errstate(over="ignore", invalid="ignore"):
            for j, node in enumerate(self.order):
                at = [self._position[parent] for parent in self.parents[node]]
                weights = self.weights(self.parents[node], node)
                mean[j] = self.intercepts[node] + weights @ mean[at]
                shared = weights @ covariance[at, :j]
                explained, terms = weights @ shared[at], weights**2 @ covariance[at, at]
                if not np.isfinite([mean[j], terms, explained + self.noise[node]]).all():
                    raise InputError(f"The variance or mean of '{node}' overflows. Rescale it.")
                if explained > CANCELLED * terms:
                    covariance[j, :j] = covariance[:j, j] = shared
                    covariance[j, j] = explained
                covariance[j, j] += self.noise[node]
        return mean, covariance


def generalised_inverse(covariance: Floats) -> Floats:
    """Return an inverse of a covariance matrix that may be singular, whatever its units."""
    spread = np.sqrt(covariance.diagonal())
    scale = np.outer(*[np.where(spread > 0, spread, 1.0)] * 2)
    return np.linalg.pinv(covariance / scale, CANCELLED, hermitian=True) / scale


def _number(value: Any, what: str) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not abs(value) <= sys.float_info.max:
        raise InputError(f"{what} must be a finite number, not {value!r}.")
    return float(value)


def _numbers(values: Any, nodes: Mapping[str, Any], what: str) -> dict[str, float]:
    matched = by_node(values, nodes, what)
    return {node: _number(value, f"In {what}, '{node}'") for node, value in matched.items()}


def _variances(noise: Any, linked: list[str]) -> dict[str, float]:
    """Return every node's noise variance. Only a full list may add nodes that have no arrow."""
    nodes = dict.fromkeys(linked, 1.0)
    given = dict.fromkeys(nodes, noise) if isinstance(noise, Real) else named(noise, "noise")
    if given.keys() >= nodes.keys():
        nodes = dict.fromkeys(given, 1.0)
    variances = nodes | _numbers(given, nodes, "noise")
    if not 0 < len(variances) <= MAX_NODES:
        raise InputError(f"The model has {len(variances):,} nodes; use 1 to {MAX_NODES:,}.")
    if negative := [node for node, variance in variances.items() if variance < 0]:
        raise InputError(f"The noise variance of {quoted(negative)} is negative. Use 0 or more.")
    return variances
