"""An edge's marks, which tell by their shape alone what its direction rests on."""

from dataclasses import dataclass

import numpy as np

from causalgauge.numerics.arrays import Floats
from causalgauge.report.drawing.chart import INK, KEY_HEIGHT, KEY_WIDTH, Area, Key, Line, Mark
from causalgauge.results.wording import BY_NAME, HIDDEN, SUPPLIED, UNDECIDED, Standing

PLAIN_WIDTH = 1.8


@dataclass(frozen=True)
class Stroke:
    """How an edge is drawn."""

    standing: Standing
    colour: str = INK
    width: float = PLAIN_WIDTH
    opacity: float = 1.0

    @property
    def head(self) -> float:
        """The length of the arrowhead, which an undecided edge lacks."""
        return 0 if self.standing is UNDECIDED else 8 + 1.1 * self.width

    def marks(self, curve: Floats, tips: Floats) -> tuple[Mark, ...]:
        """Return the marks along a Bézier path, with its ends' marks reaching out to `tips`."""
        standing, (x, y) = self.standing, curve.T
        dashed, dotted = standing in (UNDECIDED, HIDDEN), standing is BY_NAME
        line = Line(x, y, self.colour, self.width, dashed, True, self.opacity, dotted)
        ends = [_triangle(curve[-1], tips[1])] if self.head else []
        if standing is HIDDEN:
            ends.append(_triangle(curve[0], tips[0]))
        elif standing is SUPPLIED:
            ends.append(self._bar(curve))
        return line, *(Area(p[:, 0], p[:, 1], self.colour, self.opacity, dotted) for p in ends)

    def key(self) -> Key:
        """Return the legend's entry for edges of this standing."""
        places = np.linspace(self.head * (self.standing is HIDDEN), KEY_WIDTH - 1 - self.head, 4)
        points = np.column_stack([[*places, 0, KEY_WIDTH - 1], np.full(6, KEY_HEIGHT / 2)])
        return Key(self.standing.label, drawn=self.marks(points[:4], points[4:]))

    def _bar(self, curve: Floats) -> Floats:
        """Return a bar across the line near its start, as if it were pinned there."""
        ahead = next(point - curve[0] for point in curve[1:] if np.any(point != curve[0]))
        along = ahead / np.hypot(*ahead)
        across = np.array([-along[1], along[0]]) * (4.5 + self.width / 2)
        near, far = curve[0] + 5 * along, curve[0] + 8 * along
        return np.array([near + across, far + across, far - across, near - across])


def _triangle(base: Floats, tip: Floats) -> Floats:
    along = tip - base
    across = np.array([-along[1], along[0]]) * 0.45
    return np.array([tip, base - 0.04 * along + across, base - 0.04 * along - across])
