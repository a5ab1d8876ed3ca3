"""KCDC's three decision rules (Mitrovic, Sejdinovic and Teh 2018, section 3)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from causalgauge.kernels.radial import RBF, Log, RationalQuadratic
from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.adjustment import adjusted
from causalgauge.pairwise.judgement import Judgement
from causalgauge.pairwise.kcdc.embedding import TOLERANCE, Deviance, Setting, deviances
from causalgauge.pairwise.variables import Observations
from causalgauge.pairwise.vote import Evidence, tally

# The paper's delta, for which it gives no value: deviances within 5% of each other are a tie.
THRESHOLD = 0.05
# Each kernel as input, at the two scalings under which the paper's results reproduce.
SETTINGS = (
    *(
        Setting(kernel(0.2), RBF(1.0), regularization, "minmax")
        for kernel in (Log, RBF, RationalQuadratic)
        for regularization in (1e-5, 1e-3)
    ),
    *(
        Setting(kernel(1.0), RationalQuadratic(1.0), 0.1, "standard")
        for kernel in (Log, RBF, RationalQuadratic)
    ),
)
# Rules over many settings need each deviance only well within the threshold.
_ENSEMBLE_TOLERANCE = 5e-3
_CLASSIFIER_CLAIM = 0.75
# The longest pairs that the classifier is trained on.
CLASSIFIER_ROWS = 1000


def measure(
    seen: Observations,
    settings: Sequence[Setting] = SETTINGS,
    tolerance: float = _ENSEMBLE_TOLERANCE,
) -> list[Deviance]:
    """Return the deviances under each setting, with the given variables out of each response."""
    forward = seen.x, adjusted(seen.y, seen.x, seen.given)
    backward = seen.y, adjusted(seen.x, seen.y, seen.given)
    return deviances(forward, backward, settings, tolerance)


def compare(seen: Observations, setting: Setting, threshold: float = THRESHOLD) -> Judgement:
    """Rule D1: the smaller deviance is causal, unless T is below the threshold."""
    (found,) = measure(seen, [setting], TOLERANCE)
    close = f"the deviances are too close (T = {found.confidence:.2g}, below {threshold:g})"
    doubt = close if found.confidence < threshold else None
    return Judgement(found.score, doubt, votes={"kcdc": found.score}, notes=found.notes)


def majority(
    seen: Observations, threshold: float = THRESHOLD, settings: Sequence[Setting] = SETTINGS
) -> Judgement:
    """Rule D2: the score is the lead of x -> y over the settings, as a share of them."""
    found = measure(seen, settings)
    ballots = [np.sign(each.score) * (each.confidence >= threshold) for each in found]
    votes = {_label(setting): float(b) for setting, b in zip(settings, ballots, strict=True)}
    lead = float(np.mean(ballots))
    # A tie is undecided, and leans the way of the deviances by less than half a ballot.
    lean = np.tanh(np.mean([each.score for each in found])) / (2 * len(found))
    doubt = None if lead else "the settings are evenly split"
    return Judgement(lead or float(lean), doubt, votes=votes, notes=_notes(found))


def classify(seen: Observations) -> Judgement:
    """Rule D3: a classifier on the deviances, trained on simulated pairs."""
    found = measure(seen)
    outcome = tally("kcdc", evidence(log_deviances(found, len(seen.x))))
    unsure = expit(abs(outcome.score)) < _CLASSIFIER_CLAIM
    doubt = "the classifier is unsure" if unsure else None
    return Judgement(outcome.score, doubt, votes=outcome.votes, notes=_notes(found))


def log_deviances(found: Sequence[Deviance], rows: int) -> dict[str, Floats]:
    """Return what the classifier sees of one pair."""
    logs = np.log(np.array([[each.forward, each.backward] for each in found]) + 1e-14)
    return dict(zip(map(_label, SETTINGS), logs, strict=True)) | {"rows": np.full(2, rows * 1.0)}


def evidence(scores: dict[str, Floats]) -> Evidence:
    """Return log deviances as evidence: the smaller favours its direction."""
    ballots = {label: [-scores[label]] for label in map(_label, SETTINGS)}
    return Evidence(ballots, [np.log(scores["rows"].clip(None, CLASSIFIER_ROWS))])


def _label(setting: Setting) -> str:
    kernel = type(setting.input_kernel).__name__
    return f"{setting.scaling} {kernel} lambda={setting.regularization:g}"


def _notes(found: Sequence[Deviance]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note for each in found for note in each.notes))
