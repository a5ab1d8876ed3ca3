"""The best quick fit of a target, among the models that suit its kind."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalgauge.mechanisms.features.matrix import FeatureMatrix, renumbered
from causalgauge.mechanisms.features.variable import Variable, Warps
from causalgauge.mechanisms.form import ANY_FORM, Form
from causalgauge.mechanisms.quick.density import FEWEST_FOR_SHAPE
from causalgauge.mechanisms.quick.discrete import fit_counts, fit_link, fit_table
from causalgauge.mechanisms.quick.links import Link, Softmax, Steps
from causalgauge.mechanisms.quick.location_scale import Fit, fit_means, fit_numeric
from causalgauge.mechanisms.quick.terms import Parents
from causalgauge.numerics.arrays import Ints

_ROWS_PER_PARENT = 8
_MOST_SHAPES = 5
# The price, in nats, of choosing a two-part model and which of its parts the parents act on.
_HURDLE_COST = 2.0
# The nats by which a normal density may overstate one row of a discrete column.
_SLACK = 3.0


def solve(
    design: FeatureMatrix, column: int, parents: list[int], rows: Ints | slice, form: Form
) -> Fit:
    """Return the fit of one column on its parents, on rows where all of them have values."""
    target = design.variables[column]
    inputs = Parents(design, parents, rows, form)
    if target.warps is None and design.is_centred:
        return _fit_centred(design, target, inputs, rows)
    if target.warps is None:
        fit = _fit_discrete(design, target, parents, rows, form)
    else:
        fit = _fit_measured(design, target.warps, inputs, rows)
        if form == ANY_FORM and not design.is_centred:
            fit = _or_by_level(fit, design, target.warps, parents, rows)
    if target.counts is None or not form.warp:
        return fit
    values, within = target.counts[:, rows]
    rival = fit_counts(values, inputs, inflated=target.mass == 0)
    # A density's mean and variance go unpaid, being common to all of its forms.
    cost = rival.cost + _line_cost(inputs, len(values)) + math.log(len(values)) * (not target.warps)
    rival = fit._replace(likelihood=rival.likelihood - within, cost=cost)
    return max(fit, rival, key=lambda one: one.score)


def _fit_measured(design: FeatureMatrix, warps: Warps, inputs: Parents, rows: Ints | slice) -> Fit:
    return fit_numeric(warps.take(rows), inputs).charged(_line_cost(inputs, design.count(rows)))


def _or_by_level(
    fit: Fit, design: FeatureMatrix, warps: Warps, parents: list[int], rows: Ints | slice
) -> Fit:
    """Return the fit, or one density for each level of a lone discrete parent if that is better.

    The reverse arrow's model can give each level any shape, so it would win wherever theirs differ.
    """
    if len(parents) != 1 or not (parent := design.variables[parents[0]]).is_coded:
        return fit
    codes, places = renumbered(parent.codes[rows]), np.arange(design.size)[rows]
    sizes = np.bincount(codes)
    if not 1 < len(sizes) <= _MOST_SHAPES or sizes.min() < FEWEST_FOR_SHAPE:
        return fit
    likelihood, cost = np.empty(len(codes)), (len(sizes) - 1) * math.log(len(codes))
    for level in range(len(sizes)):
        own = places[codes == level]
        part = _fit_measured(design, warps, Parents(design, [], own), own)
        likelihood[codes == level], cost = part.likelihood, cost + part.cost
    return max(fit, fit._replace(likelihood=likelihood, cost=cost), key=lambda one: one.score)


def _fit_centred(
    design: FeatureMatrix, target: Variable, inputs: Parents, rows: Ints | slice
) -> Fit:
    """Return the linear probability model of a discrete target, less its units' means.

    A link's likelihood would keep those means as noise, and so make every such column a cause.
    """
    codes = target.codes[rows]
    most = 1 if target.ordered else max(len(codes) // _ROWS_PER_PARENT, 1)
    responses = design.take(np.array(target.smooth[:most], np.intp), rows)
    if not len(responses):
        return Fit(np.zeros(len(codes)), 0.0)
    fit = fit_means(responses, inputs)
    # A rare level is far out, but foretelling it can be worth little more than its surprise.
    surprise = np.log(len(codes) / np.bincount(codes)[codes])
    likelihood = np.minimum(fit.likelihood, surprise + _SLACK)
    return Fit(likelihood, fit.cost + len(responses) * _line_cost(inputs, len(codes)))


def _line_cost(parents: Parents, rows: int) -> float:
    """Return Schwarz's penalty for the unpenalised coefficients of one response."""
    return 0.5 * math.log(rows) * parents.lines


def _fit_discrete(
    design: FeatureMatrix, target: Variable, columns: list[int], rows: Ints | slice, form: Form
) -> Fit:
    """Return the best of the table, ordered and softmax models that apply."""
    codes, count = target.codes[rows], design.count(rows)
    variables = [design.variables[column] for column in columns]
    alone = fit_table(codes, np.zeros_like(codes), ())
    if not columns or codes.min() == codes.max():
        return alone
    fits, copy_of = list(_hurdles(design, target, columns, rows, form, alone)), np.arange(count)
    if all(variable.is_coded for variable in variables):
        cells = design.cells(columns, rows)
        fits.append(fit_table(codes, cells, (variable.codes[rows] for variable in variables)))
        if len(columns) == 1 and not (target.ordered or variables[0].ordered):
            return fits[0]
    if all(variable.is_coded for variable in (target, *variables)):
        # Rows that are alike are fitted once, with a weight.
        copy_of = renumbered(cells * target.levels + codes)
        kept = np.empty(copy_of.max() + 1, np.intp)
        kept[copy_of] = np.arange(count)
        rows, codes = np.arange(design.size)[rows][kept], codes[kept]
    inputs = Parents(design, columns, rows, form)
    # The table without parents has paid for the levels' shares, which every link fits too.
    codes, counts = renumbered(codes), np.bincount(copy_of).astype(float)
    shares = None if target.shares is None else target.shares[:, rows]
    link: Link = Steps(codes, counts, shares) if target.ordered else Softmax(codes, counts)
    fit = fit_link(link, inputs)
    cost = fit.cost + alone.cost + link.start().shape[1] * _line_cost(inputs, count)
    fits.append(Fit(fit.likelihood[copy_of], cost))
    return max(fits, key=lambda fit: fit.score)


def _hurdles(
    design: FeatureMatrix,
    target: Variable,
    columns: list[int],
    rows: Ints | slice,
    form: Form,
    alone: Fit,
) -> Iterator[Fit]:
    """Yield fits in two parts: whether a row has the point mass, and which value if it has not.

    Ordered steps alone would tie the two together, and have no varying spread or skewed noise. The
    parents act on either part or on both.
    """
    if target.amounts is not None:
        at_mass = target.amounts.slopes[0] == 0
    elif target.mass is not None:
        at_mass = target.codes == target.mass
    else:
        return
    beyond = ~at_mass[rows]
    if beyond.sum() < _ROWS_PER_PARENT * (1 + len(columns)):
        return
    plain = replace(target, shares=None, mass=None, amounts=None)
    whether = replace(plain, codes=at_mass.astype(np.intp), levels=2)
    which = plain if target.amounts is None else replace(plain, warps=target.amounts)

    def fitted(part: Variable, given: list[int], chosen: Ints) -> Fit:
        if part.warps is None:
            return _fit_discrete(design, part, given, chosen, form)
        return _fit_measured(design, part.warps, Parents(design, given, chosen, form), chosen)

    gains = []
    for part, own in ((whether, np.ones_like(beyond)), (which, beyond)):
        chosen = np.arange(design.size)[rows][own]
        full, bare = (fitted(part, given, chosen) for given in (columns, []))
        likelihood = np.zeros(len(own))
        likelihood[own] = full.likelihood - bare.likelihood
        gains.append(Fit(likelihood, full.cost - bare.cost))
    for acting in (gains[:1], gains[1:], gains):
        cost = alone.cost + _HURDLE_COST + sum(gain.cost for gain in acting)
        yield Fit(alone.likelihood + sum(gain.likelihood for gain in acting), cost)
