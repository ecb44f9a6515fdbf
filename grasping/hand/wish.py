"""What an instruction asks of the hand, and the grasp that answers it."""

from dataclasses import dataclass

from keyplan.core.arrays import Floats, Mask


@dataclass(frozen=True)
class Part:
    """The user's `word`, and the names in `simulation.tools.parts.PARTS` that it can mean, likeliest first."""

    word: str
    meanings: tuple[str, ...]


@dataclass(frozen=True)
class Wish:
    """`kind` is one of the generator's tools, if one was named. With nothing `wanted`, any allowed part will do.

    `margin` is the distance from the forbidden parts that the user asked for, in metres.
    """

    kind: str | None = None
    wanted: Part | None = None
    forbidden: tuple[Part, ...] = ()
    margin: float = 0.0


@dataclass(frozen=True)
class Contact:
    link: str
    position: Floats


@dataclass(frozen=True)
class Held:
    """A closed hand. `pose` takes the palm's frame to the shape's, and `holds` counts the six pulls that it withstood.

    `part` is the one that it holds, and `clearance` is None where nothing is forbidden. `forbidden` and `wanted` mark
    the shape's `points`.
    """

    pose: Floats
    joints: dict[str, float]
    contacts: tuple[Contact, ...]
    part: str | None
    clearance: float | None
    holds: int
    mass: float
    forbidden: Mask
    wanted: Mask
