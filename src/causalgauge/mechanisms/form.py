"""Which parts a conditional model may have."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Form:
    """The parts of warp(y) = mean(parents) + scale(parents) * noise, beyond a straight line.

    With none it is LiNGAM's model. `curves` gives the additive noise model, `warp` on top of them
    the post-nonlinear one, and `scale` the location-scale one.
    """

    curves: bool = True
    products: bool = True
    scale: bool = True
    warp: bool = True


ANY_FORM = Form()
