"""Chooses places where a goal leaves them open: beside something, along a line, in groups apart."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import isotonic_regression, linear_sum_assignment
from scipy.spatial import HalfspaceIntersection

from keyplan.core.arrays import Floats
from keyplan.core.polygons import arc_length, resample, signed_distance
from keyplan.core.scene import Scene, SceneObject
from keyplan.planners.aims import best_direction, lengths
from keyplan.planners.areas import Area, outline_of
from keyplan.planners.goal import Side
from keyplan.planners.sizes import PACKING, gathered_radius, reach, room

GAP = 0.015
"""Metres between things that are beside each other."""
SIDES = {"right": (1, 0), "left": (-1, 0), "above": (0, 1), "below": (0, -1)}


def beside(things: Sequence[SceneObject], other: SceneObject, side: Side | None, scene: Scene) -> Floats:
    """The centre for `things`, clear of `other` however they turn: on the given side, or the nearest free one."""
    size = reach(things[0]) if len(things) == 1 else gathered_radius(things) + 0.7 * max(map(reach, things))
    now = np.mean([thing.position for thing in things], axis=0)
    if side:
        headings = np.array([SIDES[side]]) @ scene.view.axes
    else:
        dx, dy = now - other.position
        angles = np.arctan2(dy, dx) + np.linspace(0, 2 * np.pi, 16, endpoint=False)
        headings = np.column_stack([np.cos(angles), np.sin(angles)])
    extents = ((outline_of(other) - other.position) @ headings.T).max(axis=0)
    spots = other.position + headings * (extents + size + GAP)[:, None]
    crowding = lengths(spots - np.clip(spots, scene.view.workspace.low + size, scene.view.workspace.high - size))
    for thing in scene.objects:
        if thing.kind != "mark" and thing.id not in {other.id, *(own.id for own in things)}:
            crowding += np.maximum(size - signed_distance(spots, outline_of(thing)), 0)
    best: Floats = spots[np.argmin(lengths(spots - now) + 50 * crowding)]
    return best


def spread(pieces: Sequence[SceneObject], path: Floats | None, scene: Scene) -> Floats:
    """A spot for each piece: evenly over a path or, with none, on the line that they lie nearest to."""
    now = np.array([piece.position for piece in pieces])
    if path is None:
        direction, steps = best_direction(now), (2 * max(map(reach, pieces)) + 0.004) * np.arange(len(now))
        order = np.argsort(now @ direction)
        along = isotonic_regression((now[order] - now.mean(axis=0)) @ direction - steps).x + steps
        spots = now.mean(axis=0) + along[:, None] * direction
        low, high = scene.view.workspace.low + 0.03, scene.view.workspace.high - 0.03
        spots += np.maximum(low - spots.min(axis=0), 0) - np.maximum(spots.max(axis=0) - high, 0)
    elif lengths(path[0] - path[-1]) < 1e-3:
        spots = resample(path, len(now) + 1)[:-1]
    else:
        spots = resample(path, len(now)) if len(now) > 1 else resample(path, 3)[1:2]
    chosen: Floats = spots[linear_sum_assignment(lengths(now[:, None] - spots) ** 2)[1]]
    return chosen


def sized(path: Floats, length: float) -> Floats:
    """A path scaled about its middle to a rope's length."""
    middle = path.mean(axis=0)
    scaled: Floats = middle + (path - middle) * length / max(arc_length(path), 1e-6)
    return scaled


def laid(rope: Floats, path: Floats) -> Floats:
    """A rope's points along a path, whichever way round is nearer."""
    line = sized(resample(path, len(rope)), arc_length(rope))
    return min(line, line[::-1], key=lambda way: float(lengths(way - rope).sum()))


def own_line(pile: SceneObject) -> Floats:
    """A line through a pile, long enough for its grains to lie in a narrow band."""
    half = best_direction(pile.points) * max(2.5 * gathered_radius([pile]), 0.06)
    return np.array([pile.position - half, pile.position + half])


def spanned(pile: SceneObject, targets: Floats) -> Area:
    """The area that a pile's keypoint targets span, grown until the pile fits in it."""
    hull = outline_of(pile.model_copy(update={"points": targets}))
    around = arc_length(np.vstack([hull, hull[:1]]))
    return Area(hull, max(min(room(pile) / PACKING / around, gathered_radius([pile])), 0.015), filled=True)


def apart(groups: Sequence[Sequence[SceneObject]], scene: Scene) -> list[tuple[Area, Area]]:
    """For each group: a disc for its centres, near to where it lies, and its own side of the table for all of it."""
    sizes = np.array([max(reach(t) if t.is_polygon else t.radius for t in group) for group in groups])
    radii = np.array([gathered_radius(group, 0.4) for group in groups])
    needed = (radii + sizes + 0.02)[:, None] + (radii + sizes + 0.02)
    low, high = scene.view.workspace.low, scene.view.workspace.high
    edge = np.minimum((radii + sizes)[:, None], (high - low) * 0.28)
    centres = np.array([np.mean([thing.position for thing in group], axis=0) for group in groups])
    centres += 1e-3 * np.arange(len(groups))[:, None] * (high - low) ** 2
    for _ in range(200):
        away = centres[:, None] - centres
        short = np.maximum(needed - lengths(away), 0)
        centres += (0.3 * away * (short / (lengths(away) + 1e-9))[..., None]).sum(axis=1)
        centres = np.clip(centres, low + edge, high - edge)
    centres += 1e-4 * np.arange(len(groups))[:, None]
    return [(Area(centres[n, None], float(radii[n])), _own_side(centres, n, radii)) for n in range(len(groups))]


def _own_side(centres: Floats, own: int, radii: Floats) -> Area:
    """What lies round one centre and at least GAP short of the border with each of the others."""
    others = np.arange(len(centres)) != own
    away = centres[others] - centres[own]
    borders = lengths(away) * radii[own] / (radii[own] + radii[others])
    normals = np.vstack([away / lengths(away)[:, None], np.eye(2), -np.eye(2)])
    offsets = np.concatenate([np.maximum(borders - GAP, borders / 2), np.full(4, 3 * radii[own] + 0.05)])
    corners = HalfspaceIntersection(np.column_stack([normals, -offsets]), np.zeros(2)).intersections
    return Area(centres[own] + corners[np.argsort(np.arctan2(corners[:, 1], corners[:, 0]))], filled=True)
