"""The conditional distribution of a target given its parents, chosen on held-out rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from causalgauge.data.table import Column
from causalgauge.mechanisms.families.latent import LatentResponse
from causalgauge.mechanisms.families.latent_scale import Latent
from causalgauge.mechanisms.families.regression import Fit, Parameters, Regression, Response, Sample
from causalgauge.mechanisms.features.terms import Inputs
from causalgauge.mechanisms.full.candidates import Candidates
from causalgauge.mechanisms.full.lack_of_fit import LackOfFit
from causalgauge.mechanisms.full.newton import maximise
from causalgauge.mechanisms.full.search import Checked, search
from causalgauge.mechanisms.full.stepwise import MIXTURE_ROLES, Stepwise
from causalgauge.numerics.arrays import Floats, Ints, fixed_generator

# Terms are chosen on this many rows, which show any effect of a thousandth of a bit.
SEARCH_ROWS = 16_000
_STEPS_ON_ALL_ROWS = 4
_NATS_PER_COMPONENT = 4.0
_SURPRISE, _MOST_SURPRISES = 100.0, 100


@dataclass(frozen=True, eq=False)
class Part:
    """One factor of the likelihood: its search, its fit to all rows, and what it misses."""

    stage: Stepwise
    fit: Fit
    lack_of_fit: LackOfFit


@dataclass(frozen=True, eq=False)
class Mechanism:
    """One regression or, for a target with point masses, one for those and one for the rest."""

    parts: tuple[Part, ...]

    @property
    def candidates(self) -> Candidates:
        """The features of the parents."""
        return self.parts[0].stage.candidates

    @property
    def name(self) -> str:
        """A few words on the model that was chosen."""
        *hurdle, last = self.parts
        return ", ".join(_words(last.fit.regression) + ["point mass"] * len(hurdle))

    @property
    def missed(self) -> float:
        """The nats per row that the parents are seen to explain beyond this mechanism."""
        return sum(part.lack_of_fit.mean + part.lack_of_fit.shape for part in self.parts)

    @property
    def noise_error(self) -> float:
        """The nats per row by which the shape of the noise may be off."""
        stage = self.parts[-1].stage
        components = len(stage.predictors["gate"].centre) if "gate" in stage.predictors else 1
        # Noise that took many Gaussians is not a mixture of them, and more would still gain.
        untaken = _NATS_PER_COMPONENT * max(components - 2, 0) / len(stage.sample)
        return self.parts[-1].lack_of_fit.noise + untaken

    def draw(self, inputs: Inputs, uniforms: Floats) -> Floats:
        """Return a value of the target for each row, given (3, rows) uniform numbers."""
        values = np.full(inputs.size, np.nan)
        for position, part in enumerate(self.parts):
            regression = part.fit.regression
            parameters = regression.parameters(regression.designs(inputs))
            drawn = regression.family.draw(parameters, uniforms[position : position + 2])
            values = np.where(np.isnan(values), drawn, values)
        return values


def fit_mechanism(target: Column, parents: Sequence[Column], sample: Sample) -> Mechanism:
    """Return the best mechanism for columns that vary and have no gaps; `sample` holds them."""
    if len(sample) <= SEARCH_ROWS:
        found = _searched(target, parents, sample)
        return Mechanism(tuple(Part(stage, stage.fit, lack) for stage, lack in found))
    rows = _random_rows([target, *parents])
    found = _searched(target, [parent.take(rows) for parent in parents], sample.take(rows))
    if len(surprising := _surprises(found, sample)):
        # One wild row that the search never met could wreck the fit to all rows.
        rows = np.union1d(rows, surprising)
        found = _searched(target, [parent.take(rows) for parent in parents], sample.take(rows))
    return Mechanism(tuple(Part(g, _on_all_rows(g.regression, sample), lack) for g, lack in found))


def _searched(target: Column, parents: Sequence[Column], sample: Sample) -> list[Checked]:
    return search(target.values, target.kind != "category", sample, Candidates(parents))


@dataclass(frozen=True, eq=False)
class _Blocks:
    """The responses and designs of many rows, made afresh on each pass to bound memory."""

    regression: Regression
    sample: Sample

    def __iter__(self) -> Iterator[tuple[Response, Parameters]]:
        family = self.regression.family
        for block in self.sample.blocks():
            if len(block := block.take(family.covers(block.target))):
                yield family.observe(block.target), self.regression.designs(block.inputs)


def _random_rows(columns: Sequence[Column]) -> Ints:
    """Return a random sample of the rows, and the extremes of any column that it finds constant."""
    rows = fixed_generator().choice(len(columns[0].values), SEARCH_ROWS, replace=False)
    still = [column.values for column in columns if not np.ptp(column.values[rows])]
    return np.unique([*rows, *map(np.argmin, still), *map(np.argmax, still)])


def _surprises(found: list[Checked], sample: Sample) -> Ints:
    """Return the rows whose latent value is much less likely than any that was searched."""
    stage = found[-1][0]
    if not isinstance(stage.response, LatentResponse):
        return np.arange(0)
    regression = stage.regression
    levels = np.concatenate(
        [
            response.log_density(regression.parameters(d))
            for response, d in _Blocks(regression, sample)
        ]
    )
    worst = np.argsort(levels)[:_MOST_SURPRISES]
    worst = worst[levels[worst] < stage.response.log_density(stage.parameters).min() - _SURPRISE]
    return np.flatnonzero(regression.family.covers(sample.target))[worst]


def _on_all_rows(regression: Regression, sample: Sample) -> Fit:
    return maximise(regression, _Blocks(regression, sample), _STEPS_ON_ALL_ROWS)


def _words(regression: Regression) -> list[str]:
    predictors, family = regression.predictors, regression.family
    kinds = {
        term.kind for term in predictors["logit" if "logit" in predictors else "location"].priors
    }
    names = (
        ("network", "neural network"),
        ("product", "interacting"),
        ("curve", "additive"),
        ("step", "additive"),
    )
    mean = next((name for kind, name in names if kind in kinds), "linear")
    if not isinstance(family, Latent):
        return [f"{mean} logistic"]
    experts = any(not p.is_constant for role, p in predictors.items() if role in MIXTURE_ROLES)
    traits = {
        "mixture of experts" if experts else mean: True,
        "varying spread": not experts and not predictors["scale"].is_constant,
        "non-Gaussian noise": not experts and "shift" in predictors,
        "warped": "warp" in predictors or not family.view.is_linear,
        "discrete": family.edges is not None,
        "clipped": bool(family.clipped),
    }
    return [word for word, applies in traits.items() if applies]
