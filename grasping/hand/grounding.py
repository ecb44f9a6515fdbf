"""From the parts that a wish names to points of the shape."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from keyplan.core.arrays import Floats, Mask
from keyplan.core.errors import PlanError
from keyplan.grasping.hand.wish import Part, Wish
from keyplan.simulation.tools.parts import PARTS

SMALLEST_SHARE = 0.004
"""A part is there if this share of the points are more likely in it than not."""
DOUBT = 0.3
"""A point with this chance of being in a forbidden part is kept off."""
HOLLOW_M = 0.013
ENDING_IN_THE_TIP = ("head", "blade", "shaft", "jaws")
USUAL = (("handle", "body"), ("head", "neck", "frame"))
"""Where to hold when the wish does not say. The second group is tried only if none of the first is allowed."""


@dataclass(frozen=True)
class Regions:
    """By part name. `wanted` lists the places that will do, in order; under None is all that is allowed."""

    wanted: dict[str | None, Mask]
    forbidden: dict[str, Mask]
    all_forbidden: Mask


def ground(wish: Wish, chances: Floats) -> Regions:
    """`chances` (N, len(PARTS)) are those of each point being in each part."""
    found = {name: column for name, column in zip(PARTS, chances.T, strict=True) if _is_there(column > 0.5)}
    named = [name for part in wish.forbidden for name in _meanings(part, list(found))]
    tip = chances[:, PARTS.index("tip")]
    forbidden = {name: np.maximum(found[name], tip * (name in ENDING_IN_THE_TIP)) > DOUBT for name in named}
    all_forbidden = _union(forbidden.values(), len(chances))
    outer = _outer(forbidden, len(chances))
    allowed = {name: (column > 0.5) & ~outer for name, column in found.items()}
    choices = [_meanings(wish.wanted, list(found))[:1]] if wish.wanted else USUAL
    for names in choices:
        least = 0.1 if wish.wanted else 0.5
        if free := [
            name for name in names if name in found and allowed[name].sum() > least * (found[name] > 0.5).sum()
        ]:
            return Regions({name: allowed[name] for name in free}, forbidden, all_forbidden)
    if wish.wanted or not _is_there(~all_forbidden):
        what = f"The {wish.wanted.word}" if wish.wanted else "All of the shape"
        raise PlanError("no_compliant_grasp", f"{what} lies within what is forbidden. Name another part to hold.")
    return Regions({None: ~all_forbidden}, forbidden, all_forbidden)


def kept_off(regions: Regions, points: Floats) -> Floats:
    """The points, with those of a forbidden inside moved into the hollow.

    A wall is thinner than the margin, so otherwise a hand on its outside would count as too near. No finger fits
    between the wall and the moved points.
    """
    if "inside" not in regions.forbidden:
        return points
    inside = regions.forbidden["inside"]
    inward = points[inside].mean(axis=0) - points
    moved = inside & ~_outer(regions.forbidden, len(points))
    return np.asarray(points + moved[:, None] * HOLLOW_M * inward / np.linalg.norm(inward, axis=1, keepdims=True))


def _outer(forbidden: dict[str, Mask], count: int) -> Mask:
    return _union((mask for name, mask in forbidden.items() if name != "inside"), count)


def _union(masks: Iterable[Mask], count: int) -> Mask:
    return np.asarray(np.any([np.zeros(count, bool), *masks], axis=0))


def _is_there(points: Mask) -> bool:
    return bool(points.mean() >= SMALLEST_SHARE)


def _meanings(part: Part, found: list[str]) -> list[str]:
    if names := [name for name in part.meanings if name in found]:
        return names
    raise PlanError(
        "part_not_found", f'No "{part.word}" was found on the shape. Found: {", ".join(found) or "no part"}.'
    )
