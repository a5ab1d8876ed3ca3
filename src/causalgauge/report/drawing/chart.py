"""What a chart is made of, whichever way it is drawn. Sizes are in points."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from causalgauge.data.text import cell_width
from causalgauge.report.drawing.axis import Axis

# From Okabe and Ito's palette, which stays distinct under every common colour blindness.
BLUE, VERMILION = "#0072b2", "#d55e00"
PALETTE = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", VERMILION)
INK, GREY, RULE, WASH = "#1c2430", "#5f6875", "#dfe3e8", "#f3f5f8"

FONT_SIZE = 11.0
TITLE_SIZE = 12.5


@dataclass(frozen=True, eq=False)
class Line:
    """A line through points, broken at NaN. If `curved`, they control a cubic Bézier path."""

    x: ArrayLike
    y: ArrayLike
    colour: str = INK
    width: float = 1.5
    dashed: bool = False
    curved: bool = False
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Area:
    """A filled polygon."""

    x: ArrayLike
    y: ArrayLike
    colour: str
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Dots:
    """Round dots of diameter `size`."""

    x: ArrayLike
    y: ArrayLike
    colour: str = GREY
    size: float = 3.5
    opacity: float = 1.0


@dataclass(frozen=True)
class Label:
    """Text centred on a point, on a white ground if it must stand over lines."""

    x: float
    y: float
    text: str
    colour: str = INK
    size: float = FONT_SIZE
    grounded: bool = False


@dataclass(frozen=True)
class Box:
    """A rounded box centred on a point."""

    x: float
    y: float
    width: float
    height: float
    outline: str = GREY


Mark: TypeAlias = Line | Area | Dots | Label | Box


@dataclass(frozen=True)
class Group:
    """The marks of one arrow or node. A page makes it a link to `link`, and shows `tip` on it.

    `nodes` numbers the nodes it stands for or joins, so that a page can light up a neighbourhood.
    """

    marks: tuple[Mark, ...]
    tip: str
    link: str = ""
    nodes: tuple[int, ...] = ()


@dataclass(frozen=True)
class Key:
    """One entry of a legend."""

    text: str
    colour: str = INK
    shape: Literal["line", "dashed", "dot", "area"] = "line"
    width: float = 2.5
    opacity: float = 1.0


@dataclass(frozen=True)
class Chart:
    """Marks in the units of two axes. A `bare` chart shows no axes and fills its whole size."""

    title: str
    x: Axis
    y: Axis
    marks: tuple[Mark | Group, ...]
    keys: tuple[Key, ...] = ()
    width: float = 320.0
    height: float = 250.0
    bare: bool = False
    caption: str = ""

    @cached_property
    def slanted(self) -> bool:
        """Whether the labels along the bottom are too long to stand side by side."""
        room = (self.width - self._left) / max(len(self.x.ticks), 1)
        return self.x.widest(FONT_SIZE) > room - 2

    @cached_property
    def frame(self) -> tuple[float, float, float, float]:
        """The plotting area: its left edge, top edge, width and height."""
        if self.bare:
            return 0.0, 0.0, self.width, self.height
        # Labels slanted by 30 degrees reach down by half their length, and left by most of it.
        slant = self.x.widest(FONT_SIZE) if self.slanted else 0.0
        left, top, right, bottom = max(self._left, 0.8 * slant), 26.0, 14.0, 40 + 0.5 * slant
        return left, top, self.width - left - right, self.height - top - bottom

    @cached_property
    def _left(self) -> float:
        return self.y.widest(FONT_SIZE) + (28 if self.y.label else 10)


def bars(
    left: ArrayLike, right: ArrayLike, height: ArrayLike, colour: str, opacity: float = 1.0
) -> Area:
    """Return bars that stand on zero."""
    x = np.column_stack([left, left, right, right]).ravel()
    return Area(x, np.outer(np.asarray(height), [0, 1, 1, 0]).ravel(), colour, opacity)


def shortened(text: str, most: int) -> str:
    """Return text cut in the middle to about `most` cells, since names often differ at the end."""
    if cell_width(text) <= most:
        return text
    half = (most * len(text) // cell_width(text) - 1) // 2
    return f"{text[:half]}…{text[-half:]}"


def dash_pattern(width: float) -> tuple[float, float]:
    """Return the lengths of a dash and a gap for a line of this width."""
    return 4 + 0.8 * width, 2.5 + 0.4 * width
