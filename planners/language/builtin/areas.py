"""Parts of the table, or of an outline, as boxes: the centre, a corner, an edge, a side, a half."""

from dataclasses import dataclass

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.senses import DIRECTIONS, heading
from keyplan.planners.language.table import vector

SHARES = {"corner": 0.3, "edge": 0.2, "side": 0.35, "half": 0.5, "third": 1 / 3, "quarter": 0.5}
RIM_CM = 3.0


@dataclass(frozen=True)
class Area:
    """`toward` points from the centre of the box `low`..`high` to the part meant; it is zero for the centre."""

    part: str
    toward: Floats
    low: Floats
    high: Floats

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        size = self.high - self.low
        if self.part == "centre":
            return self.low + size / 3, self.high - size / 3
        cut = size * (1 - SHARES[self.part])
        return self.low + cut * (self.toward > 0), self.high - cut * (self.toward < 0)

    @property
    def region(self) -> str:
        low, high = self.bounds
        return f"box({vector((low + high) / 2)}, {high[0] - low[0]:.1f}, {high[1] - low[1]:.1f})"

    def holds(self, point: Floats) -> bool:
        low, high = self.bounds
        return bool(((low <= point) & (point <= high)).all())

    def spot(self, reach: float, origin: Floats) -> Floats:
        """Where the centre of something goes. Along an edge or a side, it keeps level with `origin`."""
        middle, half = (self.low + self.high) / 2, (self.high - self.low) / 2
        room = np.maximum(half - reach - np.minimum(RIM_CM, 0.15 * half), 0)
        if self.part == "centre":
            return np.where(self.toward != 0, middle + self.toward * room, middle)
        inward = room if self.part in ("corner", "edge") else np.minimum(room, half * (1 - SHARES[self.part]))
        return np.where(self.toward != 0, middle + self.toward * inward, np.clip(origin, middle - room, middle + room))

    def distance(self, point: Floats) -> float:
        """From the corner, the edge or the centre itself."""
        offset = point - (self.low + self.high) / 2 - self.toward * (self.high - self.low) / 2
        return float(
            np.linalg.norm(offset * (self.toward != 0) if self.toward.any() and self.part != "centre" else offset)
        )


def read_area(node: Node, low: Floats, high: Floats, origin: Floats | None) -> Area:
    """`origin` is where the thing to be moved is now: "the corner" is the one nearest to it."""
    toward = heading(node.values("SIDE") + [word for word in node.values("SUPER") if word in DIRECTIONS])
    part = next(iter(node.values("PART")), "corner" if toward.all() else "side")
    part = "edge" if part == "end" and toward.any() else part
    if part == "side" and toward.all():
        part = "corner"
    if part == "centre" or (toward.any() and (part not in ("corner", "quarter") or toward.all())):
        return Area(part, toward, low, high)
    if part not in ("corner", "edge") or not set(node.values("SUPER")) <= {"near", "far", *DIRECTIONS}:
        raise Misreading("it does not say which part of the table")
    if origin is None:
        raise Unclear(f"it does not say which {part}")
    ways = [(x, y) for x in (-1, 1) for y in (-1, 1)] if part == "corner" else list(DIRECTIONS.values())
    options = [
        Area(part, np.array(way, float), low, high) for way in ways if np.dot(way, toward) > 0 or not toward.any()
    ]
    return (max if "far" in node.values("SUPER") else min)(options, key=lambda area: area.distance(origin))
