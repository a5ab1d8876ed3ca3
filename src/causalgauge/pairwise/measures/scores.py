"""Every measure of a pair that the default method reads."""

import numpy as np

from causalgauge.kernels.expansion import on_unit_interval
from causalgauge.pairwise.kcdc.embedding import Setting, ridge_smoother, scaled, spread_of_norms
from causalgauge.pairwise.measures.fits import fit_scores
from causalgauge.pairwise.measures.shape_scores import table_scores
from causalgauge.pairwise.pair import Pair, Scores

# Enough for log S to within about 0.1, most of which is common to both directions.
_INPUT_NODES = 24
# The wide response kernel is exact to 1e-9 with these.
_RESPONSE_NODES = 10


def scores(pair: Pair) -> Scores:
    """Return every measure, with x as the cause and then with y."""
    return pair.averaged(_block_scores)


def _block_scores(pair: Pair) -> Scores:
    return fit_scores(pair) | table_scores(pair) | _deviance(pair)


def _deviance(pair: Pair) -> Scores:
    """Return log S at KCDC's default setting."""
    setting = Setting()
    sizes = {setting.input_kernel: _INPUT_NODES, setting.response_kernel: _RESPONSE_NODES}
    sides = on_unit_interval(scaled(pair.values.T, "minmax").T, sizes)
    spreads = [
        spread_of_norms(inputs, responses, ridge_smoother(inputs, setting.regularization))
        for (inputs, _), (_, responses) in (sides, sides[::-1])
    ]
    return {"deviance": np.log(np.array(spreads) + 1e-14)}
