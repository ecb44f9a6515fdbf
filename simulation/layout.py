"""A tabletop as plain data, which either engine can simulate and the renderer can draw. Metres, table at z = 0."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from keyplan.core.arrays import Floats
from keyplan.core.polygons import rotation
from keyplan.core.scene import SceneObject
from keyplan.core.setup import Board, Stick, Workspace

WORKSPACE = Workspace(x=(0.23, 0.67), y=(-0.31, 0.31))
ROPE_STEP = 0.015
UPRIGHT = math.pi / 2
"""The angle at which text, or anything else drawn with x right and y up, stands upright in the picture."""


class Item(SceneObject):
    """A scene object, with what a camera cannot tell about it and what only a camera sees."""

    id: str = ""
    density: float = 700.0
    support: float = 0.75
    """Where a rigid piece's weight rests, from its centre (0) to its corners (1). Wide support resists turning."""
    stiffness: float = 0.02
    """A rope's bending length, (EI / friction per metre) ** (1/3): string is 0.005 m and cable 0.07 m."""
    memory: float = 0.5
    """The share of a bend that a rope takes as its own once it has lain still: 0 for rubber, 1 for wire."""
    pattern: Literal["plain", "striped", "twisted", "speckled"] = "plain"
    second_rgb: tuple[int, int, int] = (240, 240, 235)
    """The colour of stripes and of a sticker's text."""
    text: str = ""
    """Written in a mark's rectangle, from its first vertex towards its second."""
    paper: bool = True
    """False where a mark is its text alone, as with a letter made of tape."""

    @property
    def name(self) -> str:
        nouns = {"mark": self.shape or "mark", "granular": "pile", "t_block": "T"}
        return f"{self.color} {nouns.get(self.kind, self.kind)}"

    def at(self, points: Floats) -> Self:
        return self.model_copy(update={"points": points})

    def placed(self, position: Floats | tuple[float, float], angle: float = 0.0) -> Self:
        """Turned anticlockwise by `angle` about its centre, which then moves to `position`."""
        centre, turn = self.position, rotation(angle)
        interior = None if self.interior is None else (self.interior - centre) @ turn + position
        return self.model_copy(update={"points": (self.points - centre) @ turn + position, "interior": interior})


@dataclass(frozen=True)
class Layout:
    """What lies where, and what pushes it. Items are given the ids `o1`, `o2`, ... in order."""

    items: tuple[Item, ...]
    tool: Board | Stick = field(default_factory=Board)
    workspace: Workspace = WORKSPACE
    table_friction: float = 0.5
    tool_friction: float = 0.4
    mutual_friction: float = 0.4

    def __post_init__(self) -> None:
        named = (item.model_copy(update={"id": f"o{n}"}) for n, item in enumerate(self.items, 1))
        object.__setattr__(self, "items", tuple(named))

    def holding(self, items: Iterable[Item]) -> Self:
        """The same table and tool with other items."""
        return replace(self, items=tuple(items))
