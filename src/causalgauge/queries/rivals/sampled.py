"""The rival measures that rows of data can give, and those that need a structural model's draws.

X stands for the cut parents, Z for the kept ones and Y for the target.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from causalgauge.data.table import Column, Table
from causalgauge.mechanisms.design import Design
from causalgauge.models.causal_model import CausalModel
from causalgauge.models.equations import Values
from causalgauge.numerics.basis import spline_basis
from causalgauge.numerics.bits import BITS_PER_NAT
from causalgauge.queries.estimated.estimator import Estimator
from causalgauge.queries.rivals.findings import CONSTANT, NO_MEAN, ONE_CAUSE, TWO_STATES, Findings
from causalgauge.results.arrow import Strength

# Each measure costs a fit or two; on this many rows its error is about 0.015 bits.
ROWS = 10_000
_EFFECT_ROWS = 200_000
_SINGLE = ("anova_fraction", "mutual_information", "source_exclusion")
_CONDITIONAL = ("conditional_mutual_information", "observed_influence")
_FLOWS = ("information_flow", "information_flow_do")
_ESTIMATED = "The other measures are estimated from {rows:,} rows, each by a fit of its own."
_NOISELESS = "It cannot be estimated from rows when the effect has no noise."
_DO_ONE_CAUSE = "For this kind of model it is estimated for one cause at a time."


def table_rivals(
    table: Table, causes: Sequence[str], target: str, cut: tuple[str, ...], strength: Strength
) -> Findings:
    """Return the measures that need only the rows of a target and its parents."""
    rows = np.flatnonzero(table.complete([*causes, target]))[:ROWS]
    y, x = table[target].take(rows), [table[cause].take(rows) for cause in cut]
    z = [table[cause].take(rows) for cause in causes if cause not in cut]
    found = Findings(notes=[_ESTIMATED.format(rows=len(rows))])
    values = found.values = dict.fromkeys(_SINGLE + _CONDITIONAL + ("remainder",), _DO_ONE_CAUSE)
    if len(cut) == 1:
        values["anova_fraction"], values["source_exclusion"] = _anova(y, x[0]), strength
        values["mutual_information"] = _information(y, x[0]) if z else strength
    if len(causes) == 1:
        # All the measures in bits agree about a lone parent.
        values |= dict.fromkeys(_CONDITIONAL + _FLOWS, strength) | {"remainder": 0.0}
    elif z and math.isinf(strength.bits):
        values |= dict.fromkeys((*_CONDITIONAL, "remainder"), _NOISELESS)
    elif z:
        # Theorem 2 bounds it by the strength.
        observed = min(_conditional_information(y, x, z), strength.bits)
        values |= dict.fromkeys(_CONDITIONAL, observed) | {"remainder": strength.bits - observed}
    return found


def structural_rivals(
    model: CausalModel,
    target: str,
    cut: tuple[str, ...],
    strength: Strength,
    rng: np.random.Generator,
) -> Findings:
    """Return the measures of a structural model, which can also be intervened on."""
    causes = model.parents[target]
    seen = model.draw([target], ROWS, rng)
    found = table_rivals(_as_table(seen), causes, target, cut, strength)
    if len(cut) > 1:
        found.values |= dict.fromkeys(_FLOWS, _DO_ONE_CAUSE) | {"average_causal_effect": ONE_CAUSE}
        return found
    (cause,), kept = cut, [name for name in causes if name not in cut]
    found.values["average_causal_effect"] = _average_effect(model, seen, cause, target, rng)
    if not kept:
        return found
    if math.isinf(strength.bits):
        found.values |= dict.fromkeys(_FLOWS, _NOISELESS)
        return found

    def forcing(nodes: Sequence[str]) -> Table:
        """Return rows in which these nodes are set to values drawn as they occur."""
        return _as_table(model.forcing({n: seen[n] for n in nodes}).draw([target], ROWS, rng))

    free, fixed = forcing(cut), forcing(kept)
    found.values["information_flow"] = _information(free[target], free[cause])
    found.values["information_flow_do"] = _conditional_information(
        fixed[target], [fixed[cause]], [fixed[name] for name in kept]
    )
    return found


def _information(y: Column, x: Column) -> Strength:
    """Return I(X; Y), which is the strength of a lone arrow (postulate P1)."""
    return Estimator.fitted(y, [x]).strength([x.name], np.random.default_rng(0))


def _conditional_information(y: Column, x: list[Column], z: list[Column]) -> float:
    """Return I(X; Y | Z) as the expected log-likelihood per row that X adds to Z."""
    design = Design([y, *z, *x])
    both, alone = (design.fit(0, range(1, last)) for last in (len(design), 1 + len(z)))
    if len(both.parents) == len(alone.parents):
        return 0.0
    if not alone.parents:
        estimator = Estimator(both, y, [*z, *x], design.rows)
        return estimator.strength([column.name for column in x], np.random.default_rng(0)).bits
    gain = sum(fit.elpd for fit in both.fits) - sum(fit.elpd for fit in alone.fits)
    return max(float(gain), 0.0) * BITS_PER_NAT / len(y.values)


def _anova(y: Column, x: Column) -> float | str:
    """Return Var(E[Y | X]) / Var(Y) from a spline regression, less the share that chance gives."""
    if y.kind == "category" and len(y.levels) > 2:
        return NO_MEAN
    if not np.ptp(y.values):
        return CONSTANT
    basis = spline_basis(x.values, max(len(x.levels), min(10, len(x.values) // 10)))
    centred, rows = y.values - y.values.mean(), len(y.values)
    share = float(((centred @ basis.expand(x.values) / rows) ** 2).sum() / centred.var())
    return max(1 - (1 - share) * (rows - 1) / max(rows - 1 - basis.size, 1), 0.0)


def _average_effect(
    model: CausalModel,
    seen: Mapping[str, Values],
    cause: str,
    target: str,
    rng: np.random.Generator,
) -> float | str:
    """Return E[Y | do(X = the higher value)] - E[Y | do(X = the lower)], on equal noise."""
    levels, seed = np.unique(seen[cause]), rng.integers(2**63)
    if len(levels) != 2 or levels.dtype.kind == "U":
        return TWO_STATES if len(levels) != 2 else "The cause's states are words, in no order."
    if seen[target].dtype.kind == "U":
        return NO_MEAN
    forced = (model.forcing({cause: level}) for level in levels)
    low, high = (m.draw([target], _EFFECT_ROWS, np.random.default_rng(seed)) for m in forced)
    return float(high[target].mean() - low[target].mean())


def _as_table(drawn: Mapping[str, Values]) -> Table:
    def column(name: str, values: Values) -> Column:
        if values.dtype.kind != "U":
            return Column(name, "continuous", values.astype(float))
        levels, codes = np.unique(values, return_inverse=True)
        return Column(name, "category", codes.astype(float), tuple(levels))

    return Table(tuple(column(name, values) for name, values in drawn.items()))
