"""The cost of a cut under a fitted mechanism, row by row, with each row's influence on it.

Row i costs t_i = log p(y_i | x_i) - log q_i, where q_i averages p over independent copies of the
cut parents. The estimate is the mean of t_i, and a row moves it in three ways: by its own t_i,
through the fitted coefficients, and by being one of the copies.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from causalgauge.mechanisms.families.classes import log_sum_exp
from causalgauge.mechanisms.families.family import Parameters, Smoothing
from causalgauge.mechanisms.families.latent import LatentResponse
from causalgauge.mechanisms.families.regression import Fit
from causalgauge.mechanisms.families.sample import Sample
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.queries.estimated.quadrature import Quadrature, quadratures
from causalgauge.queries.estimated.units import UnitSpread

# Rows times nodes times outputs in one block: small enough to stay in the processor's cache.
_BLOCK_CELLS = 2**18
_PILOT_ROWS = 300
_IMPUTATIONS = 2
_BINS = 12
# Past this many nats, the coefficients add so little to a cost's error that so many rows will do.
_STRONG, _ROWS_FOR_PULL = 0.1, 4096
_KEPT_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Cost:
    """A cut's cost in nats, what fitting the same rows added to it, and each row's influence.

    `smoothing` is the variance that the priors stand for: of the error in shrinking each term.
    `through_fit` is the part of the influence that passes through the coefficients.
    """

    nats: float
    optimism: float
    influence: Floats
    smoothing: float
    through_fit: Floats


class _Piece:
    """One part of a mechanism on those rows of a block that it covers."""

    def __init__(self, fit: Fit, block: Sample) -> None:
        self.fit, self.regression = fit, fit.regression
        covered = self.regression.family.covers(block.target)
        self.rows: Ints | slice = slice(None) if covered.all() else np.flatnonzero(covered)
        self.sample = block.take(self.rows)
        self.response = self.sample.seen_by(self.regression.family)
        self.designs = self.regression.designs(self.sample.inputs)
        self.parameters = self.regression.parameters(self.designs)
        self.slopes = self.response.slopes(self.parameters)

    @cached_property
    def gradients(self) -> Floats:
        """Return the (coefficients, rows) derivatives of log p."""
        return self.fit.gradients(self.slopes.scores, self.designs)

    @cached_property
    def moves(self) -> Floats:
        """The (coefficients, rows) change in the fit that each row makes."""
        moves = self.fit.covariance @ self.gradients
        return moves if self.sample.weights is None else moves * self.sample.weights

    def gradients_at(
        self, nodes: Quadrature, chosen: Ints, parameters: Parameters, smoothing: Smoothing
    ) -> Floats:
        """Return those derivatives with each row's cut parents moved to its chosen node."""
        chosen = chosen[self.rows]

        def at_node(values: Floats | float) -> Floats | float:
            if not isinstance(values, np.ndarray):
                return values
            if values.shape[2] == 1:
                return values[:, :, 0]
            return values[:, np.arange(len(chosen)) if values.shape[1] > 1 else 0, chosen]

        moved = {role: np.asarray(at_node(values)) for role, values in parameters.items()}
        slopes = self.response.slopes(
            moved, Smoothing(at_node(smoothing.added), at_node(smoothing.least))
        )
        inputs = self.sample.inputs.with_parents(nodes.inputs.take(chosen))
        return self.fit.gradients(slopes.scores, self.regression.designs(inputs))


class CutCosts:
    """The costs of cuts into one mechanism on some rows. What cuts share is computed once."""

    def __init__(self, mechanism: Mechanism, sample: Sample) -> None:
        self.mechanism, self.sample = mechanism, sample
        self._kept: dict[int, list[tuple[Sample, list[_Piece]]]] = {}

    def of(
        self, cut: tuple[int, ...], rng: np.random.Generator, within: Sequence[UnitSpread] = ()
    ) -> Cost:
        """Return the cost of cutting the parents at these positions, perhaps `within` units."""
        sample, rows, fits = self.sample, len(self.sample), self.mechanism.fits
        nodes, all_shares = self._fine_enough(cut, within), sample.shares
        size = _BLOCK_CELLS / (nodes.inputs.size * fits[-1].regression.outputs)
        size = 4 ** int(np.clip(np.log2(size) / 2 + 0.5, 4, 6))
        costs, uses, pulls = np.zeros(rows), np.zeros(nodes.inputs.size), dict[Fit, Floats]()
        optimism, counted = 0.0, 0
        for start, (block, pieces) in zip(range(0, rows, size), self._blocks(size), strict=True):
            own, shares = costs[start : start + size], all_shares[start : start + size]
            row_costs, posterior, spreads = _integrate(pieces, block, nodes)
            ceiling = _ceiling(pieces, len(block)) + len(cut) * np.log(rows)
            own += np.minimum(row_costs, ceiling) + _own_share(block, nodes, posterior, rows)
            uses += shares @ posterior
            if counted >= _ROWS_FOR_PULL and costs[:counted].mean() > _STRONG:
                continue
            draws, counted = _draw_nodes(posterior, rng), counted + len(block)
            for piece, spread in zip(pieces, spreads, strict=True):
                # Fisher's identity: the gradient of log q is that of log p at a node drawn given y.
                moved = sum(piece.gradients_at(nodes, draw, *spread) for draw in draws) / len(draws)
                change = (piece.gradients - moved) * (shares * (row_costs < ceiling))[piece.rows]
                pulls[piece.fit] = pulls.get(piece.fit, 0.0) + change.sum(axis=1)
                optimism += float(np.vdot(change, piece.moves))
        pulls = {fit: pull * rows / counted for fit, pull in pulls.items()}
        nats, through = float(all_shares @ costs) / rows, self._through_fit(pulls, size)
        influence = all_shares * (costs - nats + _as_copies(sample, nodes, uses / rows)) + through
        shrunk = sum(f.regression.precision @ (f.covariance @ p) ** 2 for f, p in pulls.items())
        return Cost(nats, optimism / counted, influence, float(shrunk) / rows**2, through)

    def _blocks(self, size: int) -> Iterable[tuple[Sample, list[_Piece]]]:
        """Return the pieces of blocks of so many rows, which are kept if memory allows."""
        if size in self._kept:
            return self._kept[size]
        blocks = ((block, _pieces(self.mechanism, block)) for block in self.sample.blocks(size))
        if len(self.sample) * sum(len(f.covariance) for f in self.mechanism.fits) > _KEPT_CELLS:
            return blocks
        self._kept = {size: list(blocks)}
        return self._kept[size]

    @cached_property
    def _pilot(self) -> tuple[Sample, list[_Piece]]:
        size = len(self.sample)
        rows = min(max(_PILOT_ROWS, size // 10), 10 * _PILOT_ROWS, size)
        pilot = self.sample.take(np.linspace(0, size - 1, rows).astype(int))
        return pilot, _pieces(self.mechanism, pilot)

    def _fine_enough(self, cut: tuple[int, ...], within: Sequence[UnitSpread]) -> Quadrature:
        """Return the coarsest nodes that agree with the next finer ones, on a few rows."""
        mechanism, rows = self.mechanism, len(self.sample)
        guide, narrow = mechanism.fits[-1].regression, any(spread.is_narrow for spread in within)
        plain = quadratures(self.sample, cut, mechanism.features, guide, narrow)
        ladder = (replace(nodes, spreads=within) for nodes in plain)

        def pilot_costs(nodes: Quadrature) -> Floats:
            pilot, pieces = self._pilot
            costs, posterior, _ = _integrate(pieces, pilot, nodes)
            return costs + _own_share(pilot, nodes, posterior, rows)

        nodes, costs = next(ladder), None
        for finer in ladder:
            finer_costs = pilot_costs(finer)
            changes = finer_costs - (pilot_costs(nodes) if costs is None else costs)
            # The error of the quadrature should be lost in that of the sample and of the model.
            error = abs(changes.mean()) - changes.std() / np.sqrt(len(changes))
            sampling = max(finer_costs.std(), 0.1) / np.sqrt(rows)
            if error < 0.1 * max(sampling, mechanism.lack_of_fit.missed):
                break
            nodes, costs = finer, finer_costs
        return nodes

    def _through_fit(self, pulls: dict[Fit, Floats], size: int) -> Floats:
        """Return each row's influence through the coefficients, given the cost's gradient."""
        influence = []
        for block, pieces in self._blocks(size):
            influence.append(np.zeros(len(block)))
            for piece in (piece for piece in pieces if piece.fit in pulls):
                steered = piece.fit.covariance @ pulls[piece.fit]
                influence[-1][piece.rows] += steered @ piece.gradients
        weights = self.sample.weights
        return np.concatenate(influence) * (1.0 if weights is None else weights)


def _draw_nodes(posterior: Floats, rng: np.random.Generator) -> list[Ints]:
    """Return nodes for each row from its posterior, one from each equal share of it."""
    levels = (rng.random(len(posterior)) + np.arange(_IMPUTATIONS)[:, None]) / _IMPUTATIONS
    below = posterior.cumsum(axis=1)[:, :-1]
    return [(below < level[:, None]).sum(axis=1) for level in levels]


def _pieces(mechanism: Mechanism, block: Sample) -> list[_Piece]:
    fits = mechanism.fits
    return [_Piece(fit, block) for fit in fits if fit.regression.family.covers(block.target).any()]


def _integrate(
    pieces: list[_Piece], block: Sample, nodes: Quadrature
) -> tuple[Floats, Floats, list[tuple[Parameters, Smoothing]]]:
    """Return each row's cost, its posterior over the nodes, and each piece's parameters there."""
    own, joint, spreads = np.zeros(len(block)), nodes.log_weights_of(block.inputs), []
    for piece in pieces:
        spreads.append(nodes.spread_over(piece.regression, piece.response, piece.sample.inputs))
        own[piece.rows] += piece.slopes.log_density
        joint[piece.rows] += piece.response.log_density(*spreads[-1])
    cut = log_sum_exp(joint, axis=1)
    return own - cut, np.exp(joint - cut[:, None]), spreads


def _own_share(block: Sample, nodes: Quadrature, posterior: Floats, rows: int) -> Floats:
    """Return how much of each row's q comes from the row itself being one of the copies."""
    if nodes.lowest is None:
        return np.zeros(len(block))
    (parent,) = nodes.inputs.columns
    own = np.searchsorted(nodes.lowest, block.inputs.columns[parent], side="right") - 1
    return (posterior[np.arange(len(block)), own] * np.exp(-nodes.log_weights[own]) - 1) / rows


def _ceiling(pieces: list[_Piece], rows: int) -> Floats:
    """Return how much sharper each row's density is than the target's whole spread.

    A row's own parents are among the copies, so however far out it lies, it cannot cost more than
    this and the log of their chance of being drawn.
    """
    excess = np.zeros(rows)
    for piece in pieces:
        if isinstance(piece.response, LatentResponse):
            wide = piece.response.log_density(piece.parameters, Smoothing(1.0))
            excess[piece.rows] += np.maximum(piece.slopes.log_density - wide, 0)
    return excess


def _as_copies(sample: Sample, nodes: Quadrature, uses: Floats) -> Floats:
    """Return each row's influence as a copy: values that the posteriors favour raise every q."""
    influence = np.zeros(len(sample))
    for parent, values in nodes.inputs.columns.items():
        column = sample.inputs.columns[parent]
        edges = np.quantile(column, ndtr(np.linspace(-2.4, 2.4, _BINS - 1)), method="lower")
        of_rows, of_nodes = np.searchsorted(edges, column), np.searchsorted(edges, values)
        gained = np.bincount(of_nodes, uses - np.exp(nodes.log_weights), _BINS)
        influence -= gained[of_rows] * len(sample) / np.bincount(of_rows, sample.shares)[of_rows]
    return influence - np.average(influence, weights=sample.weights)
