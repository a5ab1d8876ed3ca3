"""Structural equations made of the user's own functions and noise samplers."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from causalgauge.data.errors import InputError
from causalgauge.data.graph import Parent
from causalgauge.data.rows import as_generator
from causalgauge.models.causal_model import CausalModel
from causalgauge.models.equations import Equation, Values
from causalgauge.models.exact.signatures import argument_names, checked_parents
from causalgauge.models.requests import by_node, named, queried_nodes, row_count
from causalgauge.numerics.arrays import Seed

if TYPE_CHECKING:
    import pandas as pd

_RESERVED = ("noise", "rng")
_TRIAL_ROWS, _NOISE_DRAWS = 7, 10_000


class StructuralModel(CausalModel):
    """Each node is a function of its parents and its own noise (Janzing et al. 2013, section 4.2).

    >>> model = StructuralModel(
    ...     {"y": lambda x, noise: np.sin(2 * x) + 0.3 * noise},
    ...     noise={"x": lambda rng, n: rng.uniform(-2, 2, n)},
    ... )

    An equation takes arrays and returns one value per row. Its arguments name its parents, unless
    `parents` lists them in order. An argument `noise` receives the node's noise, and an argument
    `rng` a NumPy generator. A sampler in `noise` is a function of (rng, n) or a frozen SciPy
    distribution; the default is standard normal. A node with no equation is its noise.
    """

    def __init__(
        self,
        equations: Mapping[str, Callable[..., Any]],
        noise: Mapping[str, Any] | None = None,
        *,
        parents: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        functions, samplers = named(equations, "equations"), named(noise, "noise")
        nodes = dict.fromkeys([*samplers, *functions])
        if not nodes:
            raise InputError("The model has no nodes. Give an equation or a noise for each one.")
        listed = by_node(parents, functions, "parents")
        built = {
            node: _equation(node, functions, samplers.get(node), listed.get(node), nodes)
            for node in nodes
        }
        graph = {node: tuple(p.name for p in each.parents) for node, each in built.items()}
        super().__init__(graph, built)
        # A faulty equation is reported now, where the user wrote it.
        self.draw(graph, _TRIAL_ROWS, np.random.default_rng(0))

    def query(
        self,
        nodes: str | Sequence[str],
        given: Mapping[str, Any] | None = None,
        *,
        n: int = 100_000,
        rng: Seed = 0,
    ) -> "pd.DataFrame":
        """Return those of `n` draws of some nodes that agree with what is given.

        Each item of `given` is a value, or a range (low, high) that includes its ends.
        """
        import pandas as pd

        names, seen = queried_nodes(nodes, self.parents), by_node(given, self.parents, "given")
        drawn = self.draw([*names, *seen], row_count(n), as_generator(rng))
        agree = np.ones(n, dtype=bool)
        for node, wanted in seen.items():
            agree &= _agreeing(node, drawn[node], wanted)
        if seen and not agree.any():
            raise InputError(
                f"None of {n:,} draws has {given!r}. Give a continuous node a range (low, high), "
                "raise n, or use do() to force the values."
            )
        return pd.DataFrame({name: drawn[name][agree] for name in names})

    def encoded(self, node: str, value: Any) -> Any:
        """The user's functions take any values as they are."""
        return value

    def _with(
        self, parents: Mapping[str, tuple[str, ...]], equations: Mapping[str, Equation]
    ) -> Self:
        changed = copy.copy(self)
        changed.parents = {**self.parents, **parents}
        changed.equations = {**self.equations, **equations}
        return changed


@dataclass(frozen=True)
class _Equation:
    """A user's function. `arguments` holds its name for each parent, or None to go by position."""

    node: str
    function: Callable[..., Any]
    sampler: Any
    parents: tuple[Parent, ...]
    arguments: tuple[str, ...] | None
    reserved: tuple[str, ...]

    def draw(self, inputs: Sequence[Values], n: int, rng: np.random.Generator) -> Values:
        # Copies, because `x += ...` in an equation must not change the parent.
        values = [parent.copy() for parent in inputs]
        try:
            with np.errstate(all="ignore"):
                extra = {r: rng if r == "rng" else self._noise(n, rng) for r in self.reserved}
                if self.arguments is None:
                    result = self.function(*values, **extra)
                else:
                    result = self.function(
                        **dict(zip(self.arguments, values, strict=True)), **extra
                    )
                return self._checked(np.asarray(result), n)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"Drawing '{self.node}' raised {error!r}. An equation gets whole arrays, so use "
                "np.where in place of `if`; a noise sampler is called with (rng, n)."
            ) from error

    def counterfactual(self, y: Values, old: Sequence[Values], new: Sequence[Values]) -> Values:
        """Find each row's noise by bisection, which needs an equation that is monotone in it."""

        def at(noise: Values, inputs: Sequence[Values]) -> Values:
            fixed = replace(self, sampler=lambda rng, n: noise)
            return fixed.draw(inputs, len(y), np.random.default_rng(0))

        usual = self._noise(_NOISE_DRAWS, np.random.default_rng(0))
        if not self.reserved:
            return at(usual, new)
        if self.reserved == ("noise",) and usual.ndim == 1 and y.dtype.kind == "f":
            low, high = usual.min(), usual.max()
            # A noise that is never negative may be under a root or a logarithm.
            low = np.full(len(y), low - (high - low) if low < 0 else low * 1e-9)
            high = np.full(len(y), 2 * high - usual.min())
            rising = at(high, old) > at(low, old)
            for _ in range(60):
                above = (at(middle := (low + high) / 2, old) > y) == rising
                low, high = np.where(above, low, middle), np.where(above, middle, high)
            tolerance = 1e-9 * np.abs(y).max()
            if all(np.allclose(at(end, old), y, 0, tolerance) for end in (low, high)):
                return at(low, new)
        raise InputError(
            f"The rows do not fix the noise of '{self.node}'. Its equation must rise or fall with "
            "one number, `noise`; or else fit a model to its samples, and ask that."
        )

    def _noise(self, n: int, rng: np.random.Generator) -> Values:
        if self.sampler is None:
            return rng.standard_normal(n)
        if hasattr(self.sampler, "rvs"):
            noise = np.asarray(self.sampler.rvs(size=n, random_state=rng))
        else:
            noise = np.asarray(self.sampler(rng, n))
        if noise.shape[:1] != (n,):
            raise InputError(f"The noise of '{self.node}' must have n rows. Pass n as the size.")
        return noise

    def _checked(self, result: Values, n: int) -> Values:
        if result.shape != (n,):
            raise InputError(
                f"The equation of '{self.node}' gave shape {result.shape} for {n} rows. Return one "
                "value per row; a node without parents goes in noise, as a function of (rng, n)."
            )
        if result.dtype.kind == "O":
            result = np.array(result.tolist())
        if result.dtype.kind not in "biufU" or result.ndim != 1:
            raise InputError(f"The equation of '{self.node}' must return real numbers or words.")
        if result.dtype.kind == "f" and not np.isfinite(result).all():
            raise InputError(
                f"The equation of '{self.node}' gave NaN or infinity. It must be defined for every "
                "combination of its parents' values, as cutting an arrow recombines them."
            )
        return result


def _equation(
    node: str, functions: Mapping[str, Any], sampler: Any, listed: Any, nodes: Mapping[str, None]
) -> _Equation:
    function = functions.get(node, _own_noise)
    if not callable(function):
        raise InputError(f"The equation of '{node}' must be a function, not {function!r}.")
    if not (sampler is None or callable(sampler) or hasattr(sampler, "rvs")):
        raise InputError(
            f"The noise of '{node}' must be a function of (rng, n) or a frozen SciPy distribution, "
            f"not {sampler!r}."
        )
    names = argument_names(function)
    reserved = tuple(name for name in names if name in _RESERVED)
    if sampler is not None and "noise" not in reserved:
        raise InputError(
            f"Node '{node}' has a noise sampler. Give its equation a `noise` argument."
        )
    arguments = tuple(name for name in names if name not in _RESERVED)
    if listed is None and "noise" in nodes and node != "noise" and "noise" in reserved:
        raise InputError(f"In '{node}', `noise` could be the node of that name. List its parents.")
    parents = checked_parents(node, arguments if listed is None else listed, nodes)
    by_name = len(arguments) == len(parents) and bool(reserved or listed is None)
    return _Equation(
        node,
        function,
        sampler,
        tuple(map(Parent, parents)),
        arguments if by_name else None,
        reserved,
    )


def _own_noise(noise: Values) -> Values:
    return noise


def _agreeing(node: str, values: Values, wanted: Any) -> NDArray[np.bool_]:
    if np.ndim(wanted) == 0:
        return values == wanted
    if np.shape(wanted) != (2,) or "U" in (values.dtype.kind, np.asarray(wanted).dtype.kind):
        raise InputError(f"In given, '{node}' must be one value or a range of numbers (low, high).")
    return (values >= wanted[0]) & (values <= wanted[1])
