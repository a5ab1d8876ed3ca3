"""The terms that a page explains to a reader who has never used the tool."""

import re

from causalgauge.results.wording import REASONS

READING_FITS = {
    "fits": "Each direction is fitted in turn. In the causal one, what the fit leaves over should "
    "look the same all along the input. A pattern in it speaks against that direction.",
    "undecided": "Both directions fit about as well, as they do for a straight line with Gaussian "
    "noise, and often where a third variable drives both.",
}

# Each term, by the start of its word, so that "bit" explains "bits" and "confound" "confounded".
_TERMS = {
    "bit": (
        "bits",
        "An arrow's strength: how much the world would change if its effect no longer saw the real "
        "cause. Zero is no influence, and one bit is a perfect copy of a fair coin. Units play no "
        "part, so any two arrows can be compared. It is not a correlation or a slope.",
    ),
    r"nats?\b": ("nats", "A unit of evidence, 1.44 bits. Each nat multiplies the odds by 2.7."),
    "95% interval": (
        "95% interval",
        "The range that sampling error leaves, taking the graph as right. Where two intervals "
        "overlap much, their ranks are a tie.",
    ),
    "mixed": (
        "mixed",
        "More of the cause neither steadily raises nor lowers the effect: it goes both ways, or "
        "only the spread changes.",
    ),
    "p-value": ("p-value", "How often chance alone would give a link as strong as this."),
    "collider": ("collider", f"A column at which arrows meet: {REASONS['collider']}."),
    "confound": ("confounded", "Linked by a common cause, rather than by an arrow between them."),
    "mediator": ("mediator", "A column through which a cause reaches its effect."),
    "exogenous": ("exogenous", "Caused by nothing else in the table, as age or the weather is."),
    r"tiers?\b": ("tiers", "Columns in order of time. None causes one in an earlier tier."),
    "mechanism": ("mechanism", "The fitted rule by which a column follows from its causes."),
    "parent": ("parents", "A column's direct causes."),
    "residual": ("residual", "What is left of a value after its fit is taken away."),
    "extrapolated": (
        "extrapolated",
        "Resting on mixes of causes that the data do not hold. For a link, the share of such rows "
        "once its arrow is cut.",
    ),
    "trait": (
        "trait",
        "An unmeasured quantity of which several columns are readings. It has no unit of its "
        "own, and about two rows in three lie between -1 and 1.",
    ),
    r"lags?\b": ("lag", "The number of steps in time from a cause to its effect."),
    "unit root": ("unit root", "A series that wanders has one. Its changes are analysed instead."),
    "cointegrat": ("cointegration", "Two series wander, but never far from each other."),
    "gaussian": ("Gaussian", "Bell-shaped, as the normal distribution is."),
    "additive": ("additive", "Each cause adds a curve of its own, whatever the others are."),
    "transfer entropy": (
        "transfer entropy",
        "What the cause's past adds, in bits, to a forecast of the effect from the past of all "
        "the other series, the effect's own included. It understates an influence that those "
        "already reflect.",
    ),
    "granger ratio": (
        "Granger ratio",
        "The squared error of that forecast without the cause's past, over the error with it.",
    ),
    "directed information": (
        "directed information",
        "Transfer entropy in which the cause's present value counts as well as its past.",
    ),
    "same way": (
        "present, same way",
        "The shares of resampled tables in which the link was found, and pointed this way.",
    ),
}


def glossary(html: str) -> dict[str, str]:
    """Return the terms that a page uses, with their meanings."""
    text = re.sub("<[^>]*>", " ", html).lower()
    return dict(entry for start, entry in _TERMS.items() if re.search(rf"(?<![\w-]){start}", text))
