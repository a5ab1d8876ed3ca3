"""Which of two variables is the cause."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

from causalgauge.data.errors import InputError, check_choice, quoted
from causalgauge.data.rows import as_generator
from causalgauge.discovery import known_link
from causalgauge.discovery.prior import pair_level
from causalgauge.kernels.radial import Radial
from causalgauge.numerics.arrays import Seed
from causalgauge.pairwise import classical, default
from causalgauge.pairwise.fitted_curves import both_fits
from causalgauge.pairwise.independence import (
    both_drift,
    changes_p_value,
    closest_pairs,
    independence_p_value,
)
from causalgauge.pairwise.judgement import Judgement
from causalgauge.pairwise.kcdc import rules as kcdc
from causalgauge.pairwise.kcdc.deviance import Kernel, checked_setting, under
from causalgauge.pairwise.kcdc.embedding import Scaling, Setting
from causalgauge.pairwise.pair import Pair, as_pair
from causalgauge.pairwise.variables import Observations, observe
from causalgauge.parallel.workers import one_thread
from causalgauge.results.direction import Direction

METHODS = ("auto", "kcdc", "kcdc-vote", "kcdc-classifier", *classical.CRITERIA)

_DRIFT_LEVEL = 0.01
# Methods other than KCDC average over blocks of rows, and more blocks than this change nothing.
_MOST_ROWS = 150_000
_FEW_ROWS = 50
_SERIES = (
    "Neighbouring rows are alike, as in a time series, so they hold less evidence than their "
    "number suggests. `analyze` uses the order of time."
)
_ONLY_KERNELS = "Only KCDC reads a Gram matrix, so this is its majority, which is not calibrated."


def direction(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    group: Any = None,
    method: str = "auto",
    use_names: bool = True,
    rng: Seed = 0,
    input_kernel: Kernel | None = None,
    response_kernel: Kernel | None = None,
    regularization: float | None = None,
    scaling: Scaling | None = None,
    threshold: float | None = None,
) -> Direction:
    """Say whether x causes y or y causes x, or that the data cannot tell.

    x and y hold one number, category or vector a row, or are `kernels.Gram`s. `given` holds other
    causes of either: a column, a list of columns, a matrix, a dict or a frame. Rows with a missing
    value are left out. `group` holds the unit that each row is from, and links are then judged
    within units. `rng` breaks ties between equal values.

    The last five options belong to `method="kcdc"`: four as in `kernel_deviance`, and the
    `threshold` on its confidence T below which it is undecided, which "kcdc-vote" takes too.
    """
    check_choice("method", method, METHODS)
    options = {
        "input_kernel": input_kernel,
        "response_kernel": response_kernel,
        "regularization": regularization,
        "scaling": scaling,
        "threshold": threshold,
    }
    chosen = _check_options(method, options)
    threshold = chosen.pop("threshold", kcdc.THRESHOLD)
    function = _kernel_function(input_kernel, response_kernel)
    seen = observe(under(x, function), under(y, function), given, group)
    seed = int(as_generator(rng).integers(2**32))
    with one_thread():
        drift = changes_p_value(seen) if both_drift(seen) else None
        sample = _sampled(seen, seed)
        seen, pairs = seen if method.startswith("kcdc") else sample, closest_pairs(sample, seed)
        scalar = method == "auto" and seen.x.scalar and seen.y.scalar
        judgement = known_link.judge(seen, seed, use_names) if scalar else None
        judgement = judgement or _judge(seen, pairs, method, checked_setting(**chosen), threshold)
        judgement = _with_independence(judgement, sample, pairs, decisive=method == "auto")
        if drift is not None and not judgement.independent:
            judgement = _with_drift(judgement, drift, decisive=method == "auto")
    names = seen.x.name, seen.y.name
    claims = "'{}' causes '{}'".format(*names), "'{1}' causes '{0}'".format(*names)
    cautions = _cautions(seen, subtracts=method.startswith("kcdc"))
    judgement = replace(judgement, notes=(*seen.notes, *judgement.notes, *cautions))
    return judgement.result(method, names, len(seen.x), claims, both_fits(seen))


def _check_options(method: str, options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that were given, if the method takes them."""
    chosen = {name: value for name, value in options.items() if value is not None}
    allowed = {"kcdc": set(options), "kcdc-vote": {"threshold"}}.get(method, set())
    if unused := sorted(chosen.keys() - allowed):
        raise InputError(f"method='{method}' does not take {quoted(unused)}. Use method='kcdc'.")
    threshold = chosen.get("threshold", 0)
    if not (isinstance(threshold, Real) and 0 <= float(threshold) < math.inf):
        raise InputError(f"threshold must be a number of at least 0, not {threshold!r}.")
    return chosen


def _kernel_function(*kernels: Kernel | None) -> Kernel | None:
    """Return the user's function of two objects, if there is one."""
    if all(kernel is None or isinstance(kernel, Radial) for kernel in kernels):
        return None
    named = [kernel for kernel in kernels if kernel is not None]
    if named[0] != named[-1]:
        raise InputError(
            "direction takes one kernel function, for input and response alike. "
            "For two different ones, use kernel_deviance."
        )
    return named[0]


def _sampled(seen: Observations, seed: int) -> Observations:
    if len(seen.x) <= _MOST_ROWS:
        return seen
    rows = as_pair(*seen.columns, seed, seen.given).rows[:_MOST_ROWS]
    note = f"Used a random {_MOST_ROWS:,} of the {len(seen.x):,} complete rows."
    return replace(seen.take(rows), notes=(*seen.notes, note))


def _judge(
    seen: Observations, pairs: list[Pair], method: str, setting: Setting, threshold: float
) -> Judgement:
    if method == "kcdc":
        return kcdc.compare(seen, setting, threshold)
    if method == "kcdc-vote":
        return kcdc.majority(seen, threshold)
    if method == "kcdc-classifier":
        return kcdc.classify(seen)
    if method == "auto" and seen.x.gram is None and seen.y.gram is None:
        return default.judge(pairs)
    if method == "auto":
        votes = kcdc.majority(seen, threshold)
        return replace(votes, notes=(*votes.notes, _ONLY_KERNELS))
    if not (seen.x.scalar and seen.y.scalar):
        raise InputError(
            f"method='{method}' takes one number or category a row. "
            "For vectors and objects, use 'auto' or one of the KCDC methods."
        )
    return classical.judge(pairs[0], method)


def _with_independence(
    judgement: Judgement, seen: Observations, pairs: list[Pair], decisive: bool
) -> Judgement:
    """Overrule the judgement, or add a note to it, where the variables show no dependence."""
    clustered = seen.units is not None and seen.x.scalar and seen.y.scalar
    p_value = known_link.clustered_p_value(seen) if clustered else independence_p_value(seen, pairs)
    if p_value < pair_level(len(seen.x)):
        return judgement
    rest = f" given {quoted(column.name for column in seen.given)}" if seen.given else ""
    finding = (
        f"{len(seen.x):,} rows show no dependence between '{seen.x.name}' and '{seen.y.name}'"
        f"{rest} (p = {p_value:.2g})"
    )
    if decisive:
        return replace(judgement, independent=True, doubt=finding)
    return replace(judgement, notes=(*judgement.notes, f"{finding}, so there may be no arrow."))


def _with_drift(judgement: Judgement, p_value: float, decisive: bool) -> Judgement:
    """Allow for slow series, which seem dependent by chance unless their changes agree too."""
    if decisive and p_value >= _DRIFT_LEVEL:
        doubt = "both drift slowly and their changes are unrelated, so the link may be chance"
        judgement = replace(judgement, doubt=doubt)
    return replace(judgement, notes=(*judgement.notes, _SERIES))


def _cautions(seen: Observations, subtracts: bool) -> list[str]:
    cautions = []
    if len(seen.x) < _FEW_ROWS:
        cautions.append(f"With {len(seen.x)} rows, only a strong and clear pattern can be found.")
    if (
        subtracts
        and seen.given
        and (fixed := [side.name for side in (seen.x, seen.y) if not side.measured])
    ):
        cautions.append(
            f"The given variables' share cannot be subtracted from {quoted(fixed)}, "
            "as that takes amounts."
        )
    return cautions
