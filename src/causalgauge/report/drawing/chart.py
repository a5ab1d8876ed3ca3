"""What a chart is made of, whichever way it is drawn. Sizes are in points."""

import re
from collections import Counter
from collections.abc import Iterable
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
PAPER = "#ffffff"
# What stands for each of these on a dark ground, where the rest of the palette serves as it is.
ON_DARK = {INK: "#e6eaf0", GREY: "#a3adba", RULE: "#38414d", WASH: "#222a35", PAPER: "#141a22"}
ON_DARK |= {BLUE: "#3d9fe0", VERMILION: "#f2803a", PALETTE[4]: "#b5e2fb"}

FONT_SIZE = 11.0
TITLE_SIZE = 12.5
KEY_WIDTH, KEY_HEIGHT = 36.0, 12.0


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
    dotted: bool = False

    @property
    def dashes(self) -> tuple[float, float] | None:
        """The lengths of a dash and a gap. A dot is a dash of no length with round ends."""
        if self.dotted:
            return 0.01, 1.5 + 1.5 * self.width
        return (4 + 0.8 * self.width, 2.5 + 0.4 * self.width) if self.dashed else None


@dataclass(frozen=True, eq=False)
class Area:
    """A filled polygon, or only its outline if `hollow`."""

    x: ArrayLike
    y: ArrayLike
    colour: str
    opacity: float = 1.0
    hollow: bool = False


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
    """Text centred on a point, on a plain ground if it must stand over lines."""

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
    radius: float = 6.0


Mark: TypeAlias = Line | Area | Dots | Label | Box


@dataclass(frozen=True)
class Group:
    """The marks of one arrow or node. A page makes it a link to `link`, and shows `tip` on it.

    `nodes` names the nodes it stands for or joins, so that a page can light up a neighbourhood.
    """

    marks: tuple[Mark, ...]
    tip: str
    link: str = ""
    nodes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Key:
    """One entry of a legend. Its picture is a `shape`, unless marks are `drawn` for it."""

    text: str
    colour: str = INK
    shape: Literal["line", "dashed", "dot", "area"] = "line"
    width: float = 2.5
    opacity: float = 1.0
    drawn: tuple[Mark, ...] = ()

    @property
    def marks(self) -> tuple[Mark, ...]:
        """The picture, within `KEY_WIDTH` by `KEY_HEIGHT`."""
        y = KEY_HEIGHT / 2
        if self.shape == "dot":
            return (Dots([KEY_WIDTH / 2], [y], self.colour, 7, self.opacity),)
        inset, width = (8, 11.0) if self.shape == "area" else (0, self.width)
        ends, dashed = [inset, KEY_WIDTH - inset], self.shape == "dashed"
        return self.drawn or (Line(ends, [y, y], self.colour, width, dashed, opacity=self.opacity),)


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


def short_labels(names: Iterable[str], most: int) -> dict[str, str]:
    """Return a short label for each of the names that stand together, no two of them alike."""
    alike: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        alike.setdefault(shortened(name, most), []).append(name)
    labels = {}
    for label, group in alike.items():
        # These differ in the part that was cut, so their labels resume at the word where they do.
        same = [len(set(letters)) == 1 for letters in zip(*group, strict=False)]
        shared = group[0][: [*same, False].index(False)]
        start = max(len(re.sub(r"[^\W_]*$", "", shared)), len(shared) - most // 4)
        for name in group:
            rest = name[start : start + most - most // 3 - 2]
            cut = f"{name[: most // 3]}…{rest}{'…' * (start + len(rest) < len(name))}"
            labels[name] = label if len(group) == 1 or label == name else cut
    uses = Counter(labels.values())
    return {
        name: label if uses[label] == 1 else f"{label} #{number}"
        for number, (name, label) in enumerate(labels.items(), 1)
    }
