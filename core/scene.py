"""What is on the table. Perception writes it, and everything above reads it. Metres, in the world frame."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from keyplan.core.arrays import Floats, StoredFloats
from keyplan.core.polygons import centroid
from keyplan.core.view import View

Kind = Literal["cube", "rope", "granular", "t_block", "mark", "obstacle"]
MOVABLE: tuple[Kind, ...] = ("cube", "rope", "granular", "t_block")


class SceneObject(BaseModel):
    """One thing on the table. What `points` (N, 2) holds depends on the kind:

    - cube (any small rigid piece): its footprint, a convex anticlockwise polygon of 3 to 8 vertices.
    - t_block: its 8 corners, anticlockwise. With the T upright: the stem's bottom left and bottom right, the right
      armpit, the bar's bottom right, top right, top left and bottom left, and the left armpit.
    - rope: its centre line from end to end, at equal steps of about 1.5 cm; `radius` is half its thickness.
    - granular: the centres of all the grains of one sort, however scattered; `radius` is a grain's.
    - mark, obstacle: its outline, an anticlockwise polygon of at most 32 vertices.

    While an object is tracked, a rigid one keeps the order of its vertices, and a rope its direction and count.
    """

    model_config = ConfigDict(frozen=True)

    id: str
    kind: Kind
    points: StoredFloats
    radius: float = 0.0
    height: float = 0.0
    """Of its top above the table; estimated where there is no depth."""
    color: str = ""
    rgb: tuple[int, int, int] = (128, 128, 128)
    shape: str = ""
    """A plain word for its outline where one fits: cross, square, rectangle, circle, triangle or line."""
    interior: StoredFloats | None = None
    """For a mark drawn as a closed outline: the polygon that it encloses."""
    visible: bool = True
    """False while it is covered and only remembered."""

    @property
    def movable(self) -> bool:
        return self.kind in MOVABLE

    @property
    def is_polygon(self) -> bool:
        return self.kind not in ("rope", "granular")

    @property
    def position(self) -> Floats:
        """The centre of its footprint."""
        return centroid(self.points) if self.is_polygon else self.points.mean(axis=0)


class Keypoint(BaseModel):
    """A labelled point on an object, which a specification can name."""

    model_config = ConfigDict(frozen=True)

    label: str
    object: str
    position: StoredFloats


class Scene(BaseModel):
    """Objects are `o1`, `o2`, ... and keypoints `p1`, `p2`, ...; an id names the same thing throughout an episode."""

    model_config = ConfigDict(frozen=True)

    view: View
    objects: tuple[SceneObject, ...]
    keypoints: tuple[Keypoint, ...] = ()

    def __contains__(self, object_id: str) -> bool:
        return any(thing.id == object_id for thing in self.objects)

    def __getitem__(self, object_id: str) -> SceneObject:
        return {thing.id: thing for thing in self.objects}[object_id]
