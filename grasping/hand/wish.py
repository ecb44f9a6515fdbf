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
    """`kind` is one of the generator's tools, if one was named. With nothing `wanted`, any allowed part will do."""

    kind: str | None = None
    wanted: Part | None = None
    forbidden: tuple[Part, ...] = ()


@dataclass(frozen=True)
class Contact:
    link: str
    position: Floats


@dataclass(frozen=True)
class Held:
    """A closed hand. `pose` takes the palm's frame to the shape's, and `holds` counts the six pulls that it withstood.

    `forbidden` and `wanted` mark the shape's `points`. `clearance` is None where nothing is forbidden.
    """

    pose: Floats
    joints: dict[str, float]
    contacts: tuple[Contact, ...]
    clearance: float | None
    holds: int
    mass: float
    forbidden: Mask
    wanted: Mask
