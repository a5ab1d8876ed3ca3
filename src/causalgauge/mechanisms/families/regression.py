"""A family of distributions whose parameters are predictors."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causalgauge.mechanisms.families.family import Derivatives, Family, Parameters, Response
from causalgauge.mechanisms.features.levels import LevelEffects
from causalgauge.mechanisms.features.terms import Inputs, Predictor
from causalgauge.numerics.arrays import Floats, fixed_generator

MIXTURE_ROLES = ("gate", "shift", "spread")
# Among designs, the (parents, rows) values of the parents that have random intercepts.
LEVELS = "levels"


class Block(NamedTuple):
    """Some rows, ready for the likelihood of one regression."""

    response: Response
    designs: Parameters
    weights: Floats | None = None


@dataclass(frozen=True, eq=False)
class Regression:
    """A family, with a predictor for each of its parameters. `levels` add to the leading one."""

    family: Family
    predictors: Mapping[str, Predictor]
    levels: LevelEffects | None = None

    @classmethod
    def constant(cls, family: Family, outputs: int, levels: LevelEffects | None) -> "Regression":
        """Return the start without terms: `outputs` logits, or a Gaussian if that is 0."""
        sizes = {"logit": outputs} if outputs else {"location": 1, "scale": 1}
        predictors = {role: Predictor.constant(np.zeros(k), 1e3) for role, k in sizes.items()}
        return cls(family, predictors, levels)

    @property
    def leading(self) -> str:
        """The role of the predictor that moves the target's centre."""
        return "logit" if "logit" in self.predictors else "location"

    @property
    def coefficients(self) -> Floats:
        """All coefficients, as one vector."""
        return np.concatenate([p.coefficients.ravel() for p in self.predictors.values()])

    @property
    def precision(self) -> Floats:
        """The prior precision of each coefficient."""
        return np.concatenate(
            [np.tile(p.precision, len(p.centre)) for p in self.predictors.values()]
        )

    @property
    def outputs(self) -> int:
        """The number of its classes, or of the components of its noise."""
        return max(len(p.centre) for role, p in self.predictors.items() if role != "warp")

    @property
    def has_experts(self) -> bool:
        """Whether the parents move the components of the noise apart."""
        return any(not p.is_constant for r, p in self.predictors.items() if r in MIXTURE_ROLES)

    def spans(self) -> Iterator[tuple[str, slice]]:
        """Yield where each predictor stands in the vector of coefficients."""
        start = 0
        for role, predictor in self.predictors.items():
            yield role, slice(start, start + predictor.coefficients.size)
            start += predictor.coefficients.size

    def with_predictors(self, **changed: Predictor) -> "Regression":
        """Return the regression with these predictors added or replaced."""
        return replace(self, predictors={**self.predictors, **changed})

    def without(self, parents: Collection[int]) -> "Regression":
        """Return the regression without any term or level effect that reads these parents."""
        kept = {
            role: p.with_terms({t: v for t, v in p.priors.items() if t.parents.isdisjoint(parents)})
            for role, p in self.predictors.items()
        }
        return Regression(self.family, kept, self.levels and self.levels.without(parents))

    def blank(self) -> "Regression":
        """Return the regression with every coefficient at its prior mean."""
        means = {role: replace(p, coefficients=p.prior_mean) for role, p in self.predictors.items()}
        return replace(self, predictors=means)

    def with_coefficients(self, vector: Floats) -> "Regression":
        """Return the regression with another vector of coefficients."""
        moved = {}
        for role, span in self.spans():
            old = self.predictors[role]
            moved[role] = Predictor(
                old.priors, vector[span].reshape(len(old.centre), -1), old.centre
            )
        return Regression(self.family, moved, self.levels)

    def designs(self, inputs: Inputs) -> Parameters:
        """Return each predictor's features."""
        designs = {role: predictor.design(inputs) for role, predictor in self.predictors.items()}
        if self.levels:
            designs[LEVELS] = np.array([inputs.columns[k] for k in self.levels.parents])
        return designs

    def parameters(self, designs: Parameters) -> Parameters:
        """Return each predictor's values; those of a constant one have a single column."""
        values = {
            role: p.coefficients if p.is_constant else p.coefficients @ designs[role]
            for role, p in self.predictors.items()
        }
        if self.levels:
            effects = (self.levels.of_parent(k, v) for k, v in enumerate(designs[LEVELS]))
            values[self.leading] = sum(effects, values[self.leading])
        return values

    def slopes(self, response: Response, designs: Parameters) -> Derivatives:
        """Return each row's derivatives, averaged over the posterior of any level effects.

        With those, classes are taken one at a time.
        """
        first, *others = (response.slopes(side) for side in self._sides(designs))
        if not others:
            return first

        def mean(one: Parameters, other: Parameters) -> Parameters:
            return {role: (one[role] + other[role]) / 2 for role in one}

        second, roots = others[0], list[Parameters]()
        if "shift" in self.predictors:
            # These roots are scores, which would cancel in a level of few rows.
            roots = [{r: v / 2**0.5 for r, v in side.scores.items()} for side in (first, second)]
        elif self.leading == "location":
            roots = list(map(mean, first.roots, second.roots))
        scores, weights = mean(first.scores, second.scores), mean(first.weights, second.weights)
        level = (first.log_density + second.log_density) / 2
        return Derivatives(level, scores, weights, tuple(roots))

    def _sides(self, designs: Parameters) -> list[Parameters]:
        """Return the parameters, with any effects one posterior deviation down and then up.

        The mean of the two is exact for Gaussian noise. At the effects' best values alone, the
        noise in small levels would seem narrower than it is.
        """
        parameters, role = self.parameters(designs), self.leading
        if not self.levels:
            return [parameters]
        reach = np.sqrt(self.levels.variances[:, self.levels.places(designs[LEVELS])].sum(axis=1))
        if len(reach) > 1:
            reach *= fixed_generator().choice([-1, 1], reach.shape)
        return [{**parameters, role: parameters[role] + side * reach} for side in (-1, 1)]

    def at(self, inputs: Inputs) -> Parameters:
        """Return each predictor's values on these rows."""
        return self.parameters(self.designs(inputs))

    def crossed(self, rows: Inputs, nodes: Inputs) -> Parameters:
        """Return each predictor's values with the nodes' parents put into each row."""
        values = {role: p.crossed(rows, nodes) for role, p in self.predictors.items()}
        if levels := self.levels:
            for k, parent in enumerate(levels.parents):
                source, axis = (nodes, 1) if parent in nodes.columns else (rows, 2)
                effects = np.expand_dims(levels.of_parent(k, source.columns[parent]), axis)
                values[self.leading] = values[self.leading] + effects
        return values


@dataclass(frozen=True, eq=False)
class Fit:
    """A regression at its penalised maximum, with the posterior covariance of its coefficients.

    Level effects are integrated out of all these. `followers` holds, for each of their outputs, a
    span of coefficients and the (levels, span) fall of each effect as those rise.
    """

    regression: Regression
    log_likelihood: float
    information: Floats
    covariance: Floats
    steps: int
    followers: tuple[tuple[slice, Floats], ...] = ()

    def gradients(self, scores: Parameters, designs: Parameters) -> Floats:
        """Return the (coefficients, rows) derivatives, as the level effects follow along."""
        gradients, regression = row_gradients(scores, designs), self.regression
        if regression.levels:
            places = regression.levels.places(designs[LEVELS])
            for own, (span, follow) in zip(scores[regression.leading], self.followers, strict=True):
                gradients[span] -= own * follow[places].sum(axis=0).T
        return gradients

    def perturbed(self, rng: np.random.Generator) -> "Fit":
        """Return the fit with coefficients and effects drawn from their posterior."""
        old, covariance = self.regression, self.covariance
        change = rng.multivariate_normal(
            np.zeros(len(covariance)), covariance, check_valid="ignore", method="eigh"
        )
        for span in (span for role, span in old.spans() if role in ("scale", "spread")):
            # Noise that is far below the rounding could be any smaller, but not much larger.
            change[span] = change[span].clip(-1, 1)
        new = old.with_coefficients(old.coefficients + change)
        if old.levels:
            fall = np.array([follow @ change[span] for span, follow in self.followers])
            new = replace(
                new, levels=old.levels.moved(rng.normal(-fall, old.levels.variances**0.5))
            )
        return replace(self, regression=new)

    @cached_property
    def freedoms(self) -> Floats:
        """Each coefficient's share of a degree of freedom."""
        return (self.covariance * self.information).sum(axis=1)

    @property
    def elpd(self) -> float:
        """The log-likelihood to expect on as many new rows (Akaike's estimate)."""
        return self.log_likelihood - self.freedoms.sum() - self.regression.family.freedom


def row_gradients(scores: Parameters, designs: Parameters) -> Floats:
    """Return the (coefficients, rows) derivatives, given those in each parameter."""
    roles = [role for role in designs if role in scores]
    size = designs[roles[0]].shape[1]
    gradients, start = np.empty((sum(len(scores[r]) * len(designs[r]) for r in roles), size)), 0
    for role in roles:
        shape = len(scores[role]), len(designs[role]), size
        stop = start + shape[0] * shape[1]
        np.multiply(scores[role][:, None], designs[role], out=gradients[start:stop].reshape(shape))
        start = stop
    return gradients
