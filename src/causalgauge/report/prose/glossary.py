"""The terms that a page explains to a reader who has never used the tool."""

from collections.abc import Sequence

from causalgauge.numerics.bits import equivalent_correlation
from causalgauge.results.arrow import Arrow

_SCALE = ", ".join(f"{equivalent_correlation(b):.2f} at {b:g}" for b in (0.01, 0.1, 0.5, 1))

READING_FITS = {
    "fits": "Each direction is fitted in turn. In the causal one, what the fit leaves over should "
    "look the same all along the input. A pattern in it speaks against that direction.",
    "undecided": "Both directions fit about as well, as they do for a straight line with Gaussian "
    "noise, and often where a third variable drives both.",
}


def glossary(arrows: Sequence[Arrow]) -> dict[str, str]:
    """Return the terms that apply to any of these arrows, with their meanings."""
    terms = (
        (
            "bits",
            any(a.bits is not None for a in arrows),
            "How much the world would change if the arrow were cut, so that its effect no longer "
            "saw the real cause. Zero is no influence, and units play no part. For scale, "
            f"the correlation that carries as much information is {_SCALE} bit.",
        ),
        (
            "95% interval",
            any(a.low != a.high for a in arrows),
            "The range that sampling error leaves, taking the graph as right. Where two intervals "
            "overlap much, the ranks of their arrows are a tie.",
        ),
        (
            "sign",
            any(a.sign is not None for a in arrows),
            "Whether more of the cause raises or lowers the effect. It is mixed where the effect "
            "goes both ways, only the spread changes, or a variable has no order.",
        ),
        (
            "direction",
            any(a.reason for a in arrows),
            "What settled which way the arrow points: supplied knowledge, the order in time, two "
            "causes meeting (a collider), the arrows around it (propagation) or the shape of the "
            "relation. An undecided link is listed in its likelier order and drawn dashed.",
        ),
        (
            "transfer entropy",
            any(a.transfer_entropy is not None for a in arrows),
            "What the cause's past adds to a forecast from the effect's own past, in bits. It "
            "understates an influence that the effect's own past already reflects.",
        ),
        (
            "present, same way",
            any(a.present is not None for a in arrows),
            "The shares of resampled tables in which the link was found, and pointed this way.",
        ),
    )
    return {term: meaning for term, applies, meaning in terms if applies}
