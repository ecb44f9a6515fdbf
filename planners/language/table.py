"""The scene as the goal language sees it: centimetres from `C`, x right and y up in the picture."""

import copy
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.polygons import arc_length, signed_area, signed_distance
from keyplan.core.scene import Scene, SceneObject

NOUNS = {"cube": "cube", "rope": "rope", "granular": "pile", "t_block": "T block", "mark": "mark"}


@dataclass(frozen=True, eq=False)
class Item:
    """A scene object, with its geometry in the goal language's frame."""

    thing: SceneObject
    points: Floats
    centre: Floats

    @property
    def id(self) -> str:
        return self.thing.id

    @property
    def kind(self) -> str:
        return self.thing.kind

    @property
    def is_polygon(self) -> bool:
        return self.thing.is_polygon

    @cached_property
    def size(self) -> float:
        """A rope's length; otherwise the side of a square that covers as much of the table."""
        if self.kind == "rope":
            return arc_length(self.points)
        if self.kind == "granular":
            return 200 * self.thing.radius * float(np.sqrt(len(self.points)))
        return float(np.sqrt(abs(signed_area(self.points))))

    @property
    def reach(self) -> float:
        """How far it extends from its centre."""
        return float(np.linalg.norm(self.points - self.centre, axis=1).max()) + 100 * self.thing.radius

    @cached_property
    def axis(self) -> Floats:
        """The unit vector along its length: across its narrowest direction, which for a square is along a side."""
        angles = np.radians(np.arange(180))
        normals = np.stack([-np.sin(angles), np.cos(angles)])
        angle = angles[np.ptp(self.points @ normals, axis=0).argmin()]
        return np.array([np.cos(angle), np.sin(angle)])

    @property
    def axis_degrees(self) -> float:
        return degrees(self.axis)

    @property
    def stem_degrees(self) -> float:
        """The direction in which a T's stem points."""
        return degrees(self.points[:2].mean(axis=0) - self.points[4:6].mean(axis=0))

    @property
    def extent(self) -> tuple[float, float]:
        """Its length and its breadth."""
        across = np.array([-self.axis[1], self.axis[0]])
        return float(np.ptp(self.points @ self.axis)), max(float(np.ptp(self.points @ across)), 1e-3)

    def holds(self, points: Floats) -> bool:
        """Whether its outline surrounds any of the points."""
        return bool((signed_distance(points, self.points) < 0).any())


class Table:
    """`low` and `high` are the corners of a box, square to the picture, that lies in the workspace."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._origin, self._axes = scene.view.centre, scene.view.axes
        self.items = [Item(thing, self.locate(thing.points), self.locate(thing.position)) for thing in scene.objects]
        self.workspace = self.locate(scene.view.workspace.corners)
        middle, half = self.workspace.mean(axis=0), np.ptp(self.workspace, axis=0) / 2
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        while signed_distance(middle + corners * half, self.workspace).max() > 0.01:
            half = half * 0.98
        self.low, self.high = middle - half, middle + half

    def showing(self, items: list[Item]) -> "Table":
        """The same table with only these items on it."""
        table = copy.copy(self)
        table.items = items
        return table

    def locate(self, world_xy: Floats) -> Floats:
        centimetres: Floats = 100 * (world_xy - self._origin) @ self._axes.T
        return centimetres

    def fit(self, point: Floats, margin: float | Floats) -> Floats:
        """The nearest place that is at least `margin` from every edge, or as far as the table allows."""
        room = np.minimum(margin, (self.high - self.low) / 2)
        return np.clip(point, self.low + room, self.high - room)


def degrees(way: Floats) -> float:
    """Anticlockwise from the picture's right."""
    return float(np.degrees(np.arctan2(way[1], way[0])))


def vector(xy: Floats, digits: int = 1) -> str:
    """An offset or a place as the goal language writes it."""
    return f"[{round(float(xy[0]), digits) + 0.0:g}, {round(float(xy[1]), digits) + 0.0:g}]"


def ids(items: Iterable[Item]) -> str:
    return f"[{', '.join(item.id for item in items)}]"


def name(thing: SceneObject) -> str:
    """A few plain words for an object, such as "red cube"."""
    noun = NOUNS.get(thing.kind, thing.kind)
    if thing.kind == "mark":
        noun = f"{thing.shape} {'mark' if thing.interior is None else 'outline'}".strip()
    return f"{thing.color} {noun}".strip()


def in_view(scene: Scene) -> str:
    counts = Counter(name(thing) for thing in scene.objects)
    listed = ", ".join(f"{count} {words}{'s' * (count > 1)}" for words, count in counts.items())
    return f"In view: {listed or 'nothing'}."
