"""Linear structural equations with independent Gaussian noise."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.graph import Graph, Pair, Parent, as_pairs
from causalgauge.models.causal_model import CausalModel
from causalgauge.models.equations import Equation, Linear
from causalgauge.models.requests import by_node, named, queried_nodes
from causalgauge.numerics.arrays import Floats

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


class LinearGaussian(CausalModel):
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
        parents = Graph(arrows, nodes=tuple(self.noise)).parents
        equations = {
            node: Linear(
                tuple(map(Parent, causes)),
                self.weights(causes, node),
                self.intercepts[node],
                self.noise[node],
            )
            for node, causes in parents.items()
        }
        super().__init__(parents, equations)
        self.source = source
        self.columns = tuple({"name": node, "type": "continuous"} for node in parents)
        self._position = {node: index for index, node in enumerate(self.order)}
        self._mean, self._covariance = self._propagate()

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

    def moments(self, nodes: Sequence[str]) -> tuple[Floats, Floats]:
        """Return the means (k,) and covariance (k, k) of these nodes."""
        at = [self._position[node] for node in nodes]
        return self._mean[at], self._covariance[np.ix_(at, at)]

    def weights(self, causes: Sequence[str], target: str) -> Floats:
        """Return the coefficients of the arrows from these causes to one target."""
        return np.array([self.coefficients[cause, target] for cause in causes], dtype=float)

    def _forced(self, node: str, value: Any) -> Equation:
        return Linear((), np.zeros(0), _number(value, f"In do, '{node}'"))

    def _severed(
        self, cuts: Mapping[str, tuple[str, ...]], rng: np.random.Generator
    ) -> dict[str, Equation]:
        """The independent copies join the target's intercept and noise."""
        severed = dict[str, Equation]()
        for target, cut in cuts.items():
            kept = [cause for cause in self.parents[target] if cause not in cut]
            weights, (mean, covariance) = self.weights(cut, target), self.moments(cut)
            severed[target] = Linear(
                tuple(map(Parent, kept)),
                self.weights(kept, target),
                self.intercepts[target] + float(weights @ mean),
                self.noise[target] + float(weights**2 @ covariance.diagonal()),
            )
        return severed

    def _with(
        self, parents: Mapping[str, tuple[str, ...]], equations: Mapping[str, Any]
    ) -> "LinearGaussian":
        lines: dict[str, Any] = {**self.equations, **equations}
        return LinearGaussian(
            {
                (parent.name, node): weight
                for node, line in lines.items()
                for parent, weight in zip(line.parents, line.weights, strict=True)
            },
            {node: line.variance for node, line in lines.items()},
            intercepts={node: line.intercept for node, line in lines.items()},
            source=self.source,
        )

    def _propagate(self) -> tuple[Floats, Floats]:
        """Return the mean and covariance of all nodes, filled in from causes to effects."""
        mean, covariance = np.zeros(len(self.parents)), np.zeros((len(self.parents),) * 2)
        with np.errstate(over="ignore", invalid="ignore"):
            for j, node in enumerate(self._position):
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
