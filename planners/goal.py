"""A goal as data: what the goal language's parser writes and the costs read.

Lengths are metres and offsets are in the world frame. Objects are named by id. A place stays symbolic until its stage
begins, and is then fixed on the table, so that a relative goal is applied once.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from keyplan.core.wire import Point

Ids = tuple[str, ...]
Side = Literal["left", "right", "above", "below"]


class Node(BaseModel):
    model_config = ConfigDict(frozen=True)


class Place(Node):
    """`offset` from a keypoint (`p3`), from an object's centre (`o2`) or from the picture's centre (`C`)."""

    anchor: str = "C"
    offset: Point = (0.0, 0.0)


class Circle(Node):
    centre: Place
    radius: float


class Box(Node):
    """A rectangle whose sides run along the picture's."""

    centre: Place
    width: float
    height: float


Region = str | Circle | Box
"""An id stands for that object's footprint, or for all that a drawn outline encloses."""


class Reach(Node):
    """The paper's form: a keypoint goes to a place. A pile's keypoints stand for the whole pile."""

    form: Literal["reach"] = "reach"
    keypoint: str
    to: Place


class Move(Node):
    """One object's centre goes to a place. A pile is gathered there."""

    form: Literal["move"] = "move"
    object: str
    to: Place


class Gather(Node):
    """Pieces or grains end close together: round `at`, or anywhere."""

    form: Literal["gather"] = "gather"
    objects: Ids
    at: Place | None = None


class Inside(Node):
    """The objects end wholly inside a region, or wholly outside it."""

    form: Literal["inside", "outside"] = "inside"
    objects: Ids
    region: Region


class Along(Node):
    """A rope lies along a polyline, or pieces and grains spread evenly over it.

    Without a path, any straight line will do. A path that ends where it began is a loop.
    """

    form: Literal["along"] = "along"
    objects: Ids
    path: tuple[Place, ...] = ()


class Apart(Node):
    """Each group ends together, and clear of the other groups."""

    form: Literal["apart"] = "apart"
    groups: tuple[Ids, ...]


class Nearest(Node):
    """Each object goes to its nearest mark; one to a mark where there are enough marks."""

    form: Literal["nearest"] = "nearest"
    objects: Ids
    marks: Ids


class Beside(Node):
    """The objects end close to another and clear of it: on one side as pictured, or on the handiest."""

    form: Literal["beside"] = "beside"
    objects: Ids
    other: str
    side: Side | None = None


class Turn(Node):
    """A piece, a T or a rope turns by `angle` radians, anticlockwise: on the spot, unless another clause moves it."""

    form: Literal["turn"] = "turn"
    object: str
    angle: float


Clause = Annotated[
    Reach | Move | Gather | Inside | Along | Apart | Nearest | Beside | Turn, Field(discriminator="form")
]


class Goal(Node):
    """Stages to reach in order, and what is never touched or entered. No stages means that nothing is left to do."""

    stages: tuple[tuple[Clause, ...], ...] = ()
    avoid: tuple[Region, ...] = ()
