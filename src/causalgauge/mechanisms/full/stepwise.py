"""Growing one regression: terms, scale, noise and warp, each added where the data ask for it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from causalgauge.mechanisms.families.family import Derivatives, Family, Parameters, Response
from causalgauge.mechanisms.families.latent import LatentResponse
from causalgauge.mechanisms.families.latent_scale import Latent
from causalgauge.mechanisms.families.mixture import fit_noise
from causalgauge.mechanisms.families.regression import LEVELS, MIXTURE_ROLES, Block, Fit, Regression
from causalgauge.mechanisms.families.sample import Sample
from causalgauge.mechanisms.features.levels import LevelEffects
from causalgauge.mechanisms.features.terms import INTERCEPT, Predictor
from causalgauge.mechanisms.full.candidates import Candidate, Candidates
from causalgauge.mechanisms.full.newton import Blocks, Point, adapted, maximise
from causalgauge.mechanisms.full.selection import select_terms
from causalgauge.numerics.arrays import Floats, on_rows

# The largest prior variance of a coefficient. Those on a log scale must not reach extremes.
_LARGEST = {"location": 1e8, "logit": 1e5, "scale": 4.0, "gate": 1e4, "shift": 1e4, "spread": 4.0}
# A gain of fewer nats than this may be chance.
SETTLED = 4.0
_MOST_PASSES = 6
# Log prior variances this close give much the same fit.
_SAME_PRIOR = 1.6
_ROWS_FOR_SCALE = 40
_LEVELS_FOR_NOISE = 8
_WARP_CURVES, _ROWS_PER_WARP_CURVE = 12, 15
# Residuals whose standard deviation exceeds their robust one this much would mislead a Gaussian.
_HEAVY = 2.0
# No term is added after about this many multiplications. A step takes so many for each feature.
_MOST_EFFORT, _EFFORT_OF_FEATURE = 3e9, 30
_NOISELESS_SHARE = 0.1
_MOST_COEFFICIENTS, _ROWS_PER_FEATURE, _SMALL_TABLE = 700, 1.8, 400


class Stepwise:
    """A regression in the making, on fixed rows. Each step returns a stage at least as good."""

    fit: Fit
    regression: Regression
    _block: Block

    def __init__(
        self,
        regression: Regression,
        sample: Sample,
        candidates: Candidates,
        other: Regression | None = None,
        before: "Stepwise | None" = None,
    ) -> None:
        """Fit from the likelier of two starts with the same terms, after a stage on these rows."""
        self.sample, self.candidates, cells = sample, candidates, sample.cells[0]
        known = before._block if before and before.regression.family is regression.family else None
        response = known.response if known else cells.seen_by(regression.family)
        self._block = Block(response, regression.designs(cells.inputs), cells.weights)
        start = Point(regression, [self._block])
        if other and not (before and start.level > before.fit.log_likelihood):
            start = max(start, Point(other, [self._block]), key=lambda point: point.level)
        self.fit, point = maximise(start)
        self._slopes = point.slopes[0]
        self.regression, self.elpd = self.fit.regression, self.fit.elpd
        self.freedom = float(self.fit.freedoms.sum())
        self.predictors = self.regression.predictors
        self._settled: set[str] = set()
        self.spent: float = (before.spent if before else 0.0) + self.effort
        self.leading = regression.leading

    @cached_property
    def response(self) -> Response:
        """The target on the rows."""
        merged = self.sample.cells[0] is not self.sample
        return self.sample.seen_by(self.regression.family) if merged else self._block.response

    @cached_property
    def designs(self) -> Parameters:
        """Each predictor's features on the rows."""
        return self._by_row(self._block.designs)

    @cached_property
    def parameters(self) -> Parameters:
        """The predictors' values on the rows."""
        return self._by_row(self._parameters)

    @cached_property
    def slopes(self) -> Derivatives:
        """The derivatives of each row's log-likelihood in the parameters."""
        cells, level = self._slopes, self._slopes.log_density[self.sample.cells[1]]
        return Derivatives(level, self._by_row(cells.scores), self._by_row(cells.weights))

    @cached_property
    def held_out(self) -> Parameters:
        """Each row's parameters from the fit without that row, by one Newton step."""
        slopes, designs, held_out = self._slopes, self._block.designs, {}
        moves = self.fit.covariance @ self.fit.gradients(slopes.scores, designs)
        for role, span in self.regression.spans():
            design = designs[role]
            change = np.einsum("kpn,pn->kn", moves[span].reshape(-1, *design.shape), design)
            held_out[role] = self._parameters[role] - change
        if levels := self.regression.levels:
            role, places = self.leading, levels.places(designs[LEVELS])
            variances = levels.variances[:, places].sum(axis=1)
            others = np.maximum(1 - variances * slopes.weights[role], 0.1)
            held_out[role] -= variances * slopes.scores[role] / others
            for k, (span, follow) in enumerate(self.fit.followers):
                held_out[role][k] += np.vecdot(follow[places].sum(axis=0), moves[span].T)
        return self._by_row(held_out)

    def of_terms(self, role: str) -> Floats:
        """Return a predictor's (outputs, rows) values, without any level effects."""
        return self.predictors[role].coefficients @ self.designs[role]

    def refitted(self, **changed: Predictor) -> "Stepwise":
        """Return the stage with these predictors as a new start."""
        return self._next(self.regression.with_predictors(**changed))

    def moved_to(self, sample: Sample) -> "Stepwise":
        """Return the stage fitted to those of some other rows that its family covers."""
        covered = sample.take(self.regression.family.covers(sample.target))
        start = adapted(self.regression, Blocks(self.regression, covered))
        stage = Stepwise(start, covered, self.candidates)
        stage.spent = self.spent if len(covered) < 2 * len(self.sample) else stage.spent
        return stage

    def with_terms(
        self,
        role: str,
        interactions: bool = True,
        until: Callable[["Stepwise"], bool] | None = None,
    ) -> "Stepwise":
        """Return the stage after choosing one predictor's terms, until they settle."""
        stage = self
        for _ in range(_MOST_PASSES):
            if role in stage._settled or stage.is_exhausted or (until and until(stage)):
                break
            previous, stage = stage, stage._reselected(role, interactions)
            if stage.elpd < previous.elpd + self.negligible:
                stage._settled |= {role} if interactions else set()
                break
        return stage

    def with_noise(self) -> "Stepwise":
        """Return the stage with the shape of its noise found afresh."""
        family, predictors = self.regression.family, self.predictors
        coarse = isinstance(family, Latent) and len(family.levels) < _LEVELS_FOR_NOISE
        if (
            self.leading == "logit"
            or coarse
            or self.regression.has_experts
            or "noise" in self._settled
        ):
            return self
        self._settled.add("noise")
        # Fitted residuals crowd at 0 when terms are many, and would invite a spike there.
        moved = self.held_out["location"] - self.parameters["location"]
        residuals = self.residuals() - (moved * np.exp(-self.parameters["scale"]))[0]
        unit = residuals.std() or 1.0
        freedom = self.fit.freedoms[dict(self.regression.spans())["location"]].sum()
        mixture = fit_noise(residuals[self.sample.typical] / unit, freedom)
        if not mixture and "shift" not in predictors:
            return self
        kept = {role: p for role, p in predictors.items() if role not in MIXTURE_ROLES}
        kept["scale"] = _raised(kept["scale"], np.log(unit))
        return self._or(self._next(replace(self.regression, predictors=kept | mixture)))

    def with_warp(self, needed: float = -np.inf) -> "Stepwise":
        """Return the stage with a learned warp if that gains `needed`, its smoothness tuned."""
        family, stage = self.regression.family, self
        if not isinstance(family, Latent):
            return self
        if "warp" not in self.predictors:
            size = min(_WARP_CURVES, 2 + len(self.sample) // _ROWS_PER_WARP_CURVE)
            family = family.with_basis(self.sample.target, size)
            if family.basis is None or family.basis.size < 2:
                return self
            warp = Predictor.constant(np.zeros(family.basis.size - 1), 0.05)
            stage = self._next(replace(self.regression.with_predictors(warp=warp), family=family))
            if stage.elpd < self.elpd + needed:
                return self
        # MacKay's update: the prior variance that the coefficients show, per degree of freedom.
        warp = stage.predictors["warp"]
        freedom = stage.fit.freedoms[dict(stage.regression.spans())["warp"]].sum()
        variance = np.clip((warp.coefficients**2).sum() / max(freedom, 1e-3), 1e-10, 100.0)
        if 1 / 3 < variance / warp.priors[INTERCEPT][0] < 3:
            return stage
        return stage.refitted(warp=replace(warp, priors={INTERCEPT: np.array([variance])}))

    def steadied(self) -> "Stepwise":
        """Return the stage with its noise fitted first, if outliers would mislead a Gaussian."""
        return self.with_noise() if self.has_heavy_residuals else self

    def advanced(self) -> "Stepwise":
        """Return the stage after one round over its parts."""
        stage = self.with_terms(self.leading)
        if "warp" in self.predictors:
            stage = stage.with_warp()
        if self.leading == "logit" or len(self.sample) < _ROWS_FOR_SCALE:
            return stage
        if not self.regression.has_experts:
            stage = stage.with_terms("scale")
            return (
                stage if stage.is_exhausted and "shift" in stage.predictors else stage.with_noise()
            )
        for role in MIXTURE_ROLES:
            stage = stage.with_terms(role)
        return stage

    @property
    def effort(self) -> float:
        """The rough number of multiplications in this fit. A clock would not repeat."""
        size, rows, steps = len(self.fit.covariance), len(self.sample.cells[0]), self.fit.steps
        informations = (3 + steps / 5) * (2 if self.regression.levels else 1)
        return size * (informations * size * (rows + size) + _EFFORT_OF_FEATURE * rows * steps)

    @property
    def is_exhausted(self) -> bool:
        """Whether the search for this target has done as much work as it may."""
        return self.spent > _MOST_EFFORT

    @property
    def negligible(self) -> float:
        """A gain in nats that would move a strength by a small part of its sampling error."""
        return SETTLED + 0.3 * len(self.sample) ** 0.5

    @cached_property
    def is_noiseless(self) -> bool:
        """Whether many rows of a continuous target are fitted as closely as arithmetic allows."""
        if not isinstance(self.response, LatentResponse):
            return False
        return self.response.noiseless_share(self.slopes.log_density) > _NOISELESS_SHARE

    @cached_property
    def has_heavy_residuals(self) -> bool:
        """Whether the noise is taken as Gaussian and has far longer tails."""
        if self.leading == "logit" or "shift" in self.predictors:
            return False
        residuals = self.residuals()
        robust = np.median(np.abs(residuals - np.median(residuals))) / ndtri(0.75)
        return bool(residuals.std() > _HEAVY * robust)

    def residuals(self) -> Floats:
        """Return the standardised residuals on the latent scale."""
        if not isinstance(self.response, LatentResponse):
            raise TypeError("Only an ordered target has residuals.")
        return self.response.residuals(self.parameters)

    def _reselected(self, role: str, interactions: bool) -> "Stepwise":
        old = self.predictors[role]
        cells, (scores, weights, squares) = self.sample.cells[0], self._working(role)
        pool = self._candidates_for(role, interactions, scores)
        levels = self.regression.levels if role == self.leading else None
        new = select_terms(
            old, pool, cells.inputs, scores, weights, _LARGEST[role], levels, squares
        )
        if set(new.priors) == set(old.priors) and all(
            np.abs(np.log(prior / old.priors[term])).max() < _SAME_PRIOR
            for term, prior in new.priors.items()
        ):
            return self
        # The Newton step is exact for a Gaussian mean, and may overshoot elsewhere.
        stepped, unmoved = (
            self.regression.with_predictors(**{role: p}) for p in (new, old.with_terms(new.priors))
        )
        return self._or(self._next(stepped, unmoved))

    def _next(self, start: Regression, other: Regression | None = None) -> "Stepwise":
        return Stepwise(start, self.sample, self.candidates, other, self)

    @cached_property
    def _parameters(self) -> Parameters:
        return self.regression.parameters(self._block.designs)

    def _by_row(self, of_cells: Parameters) -> Parameters:
        places = self.sample.cells[1]
        return {role: on_rows(v, places) if v.shape[1] > 1 else v for role, v in of_cells.items()}

    def _working(self, role: str) -> tuple[Floats, Floats, Floats]:
        """Return a role's scores, weights and squared scores, summed in each cell.

        The weights are scaled so that noise alone earns no term.
        """
        summed = self._slopes.weighted(self._block.weights)
        scores, weights = summed.scores[role], summed.weights[role]
        squares = scores * self._slopes.scores[role]
        if role == "scale" or "shift" in self.predictors:
            # Outside the Gaussian mean, the weights are right only up to a factor.
            ratio = squares.sum(axis=1) / (weights.sum(axis=1) + 1e-300)
            weights = weights * np.maximum(ratio, 1.0 if role == "scale" else 1e-3)[:, None]
        return scores, weights, squares

    def _candidates_for(self, role: str, interactions: bool, scores: Floats) -> list[Candidate]:
        candidates, terms = self.candidates, list(self.predictors[role].priors)[1:]
        leading = role == self.leading
        pool = candidates.main_effects(leading or role == "shift", required=leading)
        if interactions:
            extras = candidates.interactions(terms, leading)
            extras += candidates.refinements(terms, self.sample.cells[0].inputs, scores)
            room = (_MOST_COEFFICIENTS - len(self.fit.covariance)) / len(scores)
            # Rows that are repeated must not be learned by heart, though a small table may be.
            rows = min(len(self.sample), max(len(self.sample.cells[0]), _SMALL_TABLE))
            room = min(room, rows / _ROWS_PER_FEATURE - self.freedom)
            pool += [candidate for candidate in extras if candidate.size <= room]
        return list(dict.fromkeys(pool + [candidates.by_term[term] for term in terms]))

    def _or(self, other: "Stepwise") -> "Stepwise":
        """Return the other stage unless it is clearly worse, which a simpler one may seem."""
        saved = max(self.freedom - other.freedom, 0.0)
        return other if other.elpd > self.elpd - SETTLED - saved else self


def initial_fit(family: Family, outputs: int, sample: Sample, candidates: Candidates) -> Stepwise:
    """Return the regression on main effects: with `outputs` logits, or Gaussian if that is 0."""
    sizes = {k: p.random_levels for k, p in enumerate(candidates.parents) if p.random_levels}
    levels = LevelEffects.blank(sizes, outputs or 1)
    stage = Stepwise(Regression.constant(family, outputs, levels), sample, candidates)
    return stage.with_terms(stage.leading, interactions=False)


def restricted(
    regression: Regression, parents: tuple[int, ...], sample: Sample, candidates: Candidates
) -> Stepwise:
    """Return the regression refitted without any term that reads these parents."""
    start = regression.without(parents)
    # What is left of a sharp fit can be a far worse start than no fit at all.
    return Stepwise(start, sample, candidates, start.blank())


def _raised(predictor: Predictor, amount: float) -> Predictor:
    coefficients = predictor.coefficients.copy()
    coefficients[:, 0] += amount
    return replace(predictor, coefficients=coefficients)
