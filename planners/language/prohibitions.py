"""The `avoid` field of a request: phrases such as "the blue cube" or "the left half", grounded offline."""

from collections.abc import Sequence

from keyplan.core.frame import Frame
from keyplan.core.scene import Scene
from keyplan.planners.goal import Region
from keyplan.planners.language.builtin.reader import forbidden
from keyplan.planners.language.parser import parse_regions


def ground_avoid(frame: Frame, scene: Scene, phrases: Sequence[str]) -> tuple[Region, ...]:
    """A phrase may also be a whole prohibition: "keep 5 cm from the mug". Raises `PlanError` if one cannot be found."""
    return parse_regions(forbidden(frame, scene, phrases), scene) if phrases else ()
