"""Methods that each compare one measure between the two directions."""

from collections.abc import Callable
from dataclasses import dataclass

from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.judgement import Judgement
from causalgauge.pairwise.measures.scores import scores
from causalgauge.pairwise.pair import BLOCK_ROWS, Pair, Scores


@dataclass(frozen=True)
class Criterion:
    """A measure that is larger in the causal direction, and the difference that is mere noise.

    That is `margin` + `small_sample` / rows.
    """

    merit: Callable[[Scores], Floats]
    margin: float
    small_sample: float = 0.0


# The margins of the first four leave at least 95% of linear-Gaussian pairs undecided. The last two
# read the range of the data, which no margin makes safe on such pairs.
CRITERIA = {
    "location-scale": Criterion(lambda found: found["explained_scaled"], 0.006, 14),
    "lingam": Criterion(lambda found: found["explained_linear"], 0.007, 15),
    "anm": Criterion(lambda found: -found["smooth_additive"], 0.9),
    "pnl": Criterion(lambda found: -found["smooth_warped"], 0.9),
    "igci": Criterion(lambda found: found["uniformity"], 0.02, 4),
    "reci": Criterion(lambda found: -found["error_of_range"], 0.02, 4),
}


def judge(pair: Pair, method: str) -> Judgement:
    """Return the difference in the method's measure between x -> y and y -> x."""
    criterion = CRITERIA[method]
    forward, backward = criterion.merit(scores(pair))
    score = float(forward - backward)
    margin = criterion.margin + criterion.small_sample / min(len(pair), BLOCK_ROWS)
    doubt = "the two directions differ by no more than noise" if abs(score) < margin else None
    return Judgement(score, doubt, votes={method: score})
