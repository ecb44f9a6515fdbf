"""One RGB-D view to the shape of the thing that is to be held. Metres, in the world frame."""

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from keyplan.core.arrays import Floats, Mask
from keyplan.core.errors import InputError, PlanError
from keyplan.core.frame import Frame
from keyplan.core.view import View
from keyplan.grasping.footprint import TALLEST_M
from keyplan.grasping.grounding import Grounding
from keyplan.grasping.hand.shape import Shape
from keyplan.grasping.hand.spread import thinned
from keyplan.grasping.network import Gater
from keyplan.grasping.request import Reference
from keyplan.grasping.things import Table, Thing, survey

SPACING_M, OTHERS_SPACING_M = 0.002, 0.005
NEARBY_M = 0.3
THINNEST_M = 0.002
"""The height given to a part that depth cannot tell from the table."""
SEEN_PAST_M = 0.005
"""A place is empty if the camera saw this far beyond it."""
STEEPEST = 5.0
"""The slope against the line of sight beyond which a reading is taken to lie between two surfaces."""
MOST_CELLS = 4e6


def view_shape(model: Gater, frame: Frame, said: Reference, bounded: bool = False) -> tuple[Shape, str]:
    """The thing that `said` names, and its kind. `Reference()` is the only thing in view.

    With `bounded`, only what lies in the workspace can be meant.
    """
    if frame.depth is None or not frame.view.metric:
        raise InputError("invalid_depth", "A hand grasp from a picture needs its depth, and a setup with the camera.")
    table = survey(model, frame, bounded)
    thing = _meant(model, table, said)
    return _shape_of(table, thing), thing.kind


def _meant(model: Gater, table: Table, said: Reference) -> Thing:
    things = Grounding(model, table).found(said)
    if len(things) > 1:
        raise PlanError("not_understood", f"Say which thing is meant, by name, colour or side. {table.in_view()}")
    return things[0]


def _shape_of(table: Table, thing: Thing) -> Shape:
    frame, view = table.frame, table.frame.view
    if not thing.shape.measured:
        raise PlanError(
            "object_not_found", f"The depth picture has almost no readings on the {thing.name}. Move it or the camera."
        )
    points = thinned(_surface(view, thing.shape.pixels, thing.shape.points[:, 2]), SPACING_M)
    rest = np.vstack([table.clutter, *(other.shape.points for other in table.things if other is not thing)])
    rest = thinned(rest, OTHERS_SPACING_M)
    rest = rest[KDTree(points[::10]).query(rest, distance_upper_bound=NEARBY_M)[0] <= NEARBY_M]
    others = np.vstack([rest, _unseen(frame, rest[rest[:, 2] < TALLEST_M], OTHERS_SPACING_M)])
    plane = np.array([-view.plane[0], -view.plane[1], 1, -view.plane[2]])
    clouds = points, _unseen(frame, points, SPACING_M), thinned(others, OTHERS_SPACING_M)
    seen, hidden, around = (_in_world(view, cloud) for cloud in clouds)
    return Shape(seen, hidden, around, plane / np.linalg.norm(plane[:3]))


def _in_world(view: View, points: Floats) -> Floats:
    """From x, y and the height above the table, which is what the functions below work in."""
    return np.column_stack([points[:, :2], points[:, 2] + points[:, :2] @ view.plane[:2] + view.plane[2]])


def _surface(view: View, pixels: Floats, heights: Floats) -> Floats:
    """Every pixel of the outline gives points, whether or not depth saw it; a coarse pixel gives several."""
    heights = np.maximum(heights, THINNEST_M)
    pitch = float(np.linalg.norm(view.to_table(pixels.mean(axis=0)) - view.to_table(pixels.mean(axis=0) + 0.71)))
    low = pixels.min(axis=0)
    at = tuple((pixels - low).astype(int).T[::-1])
    field = np.zeros(np.ptp(pixels, axis=0).astype(int)[::-1] + 1, np.float32)
    field[at] = heights
    field = field[tuple(ndimage.distance_transform_edt(field == 0, return_distances=False, return_indices=True))]
    above, below = (cv2.dilate(field, None) - field)[at], (field - cv2.erode(field, None))[at]
    settled = np.minimum(above, below) < max(STEEPEST * pitch / 2, THINNEST_M)
    count = int(np.clip(np.ceil(1.5 * pitch / SPACING_M), 1, 6))
    offsets = (np.indices((count, count)).reshape(2, -1).T + 0.5) / count - 0.5
    uv, heights = (pixels[settled, None] + offsets).reshape(-1, 2), np.repeat(heights[settled], len(offsets))
    return np.column_stack([view.to_table(uv, heights), heights])


def _unseen(frame: Frame, seen: Floats, spacing: float) -> Floats:
    """The skin of all that lies below the seen points, less the space that the camera saw through."""
    if not len(seen):
        return seen
    low = np.append(seen[:, :2].min(axis=0), 0)
    spacing = max(spacing, float(np.prod(seen.max(axis=0) - low) / MOST_CELLS) ** (1 / 3))
    cells = ((seen - low) / spacing).astype(int)
    tops = np.full(cells.max(axis=0)[:2] + 1, -1)
    np.maximum.at(tops, tuple(cells.T[:2]), cells[:, 2])
    tops = ndimage.grey_closing(np.pad(tops, 1, constant_values=-1), 3)[1:-1, 1:-1]
    solid = np.arange(tops.max() + 1) <= tops[..., None]
    solid[solid] = ~_is_empty(frame, low + (np.argwhere(solid) + 0.5) * spacing)
    skin = low + (np.argwhere(solid & ~ndimage.binary_erosion(solid)) + 0.5) * spacing
    return thinned(skin[np.isinf(KDTree(seen).query(skin, distance_upper_bound=1.5 * spacing)[0])], spacing)


def _is_empty(frame: Frame, points: Floats) -> Mask:
    """A hole in the depth picture shows nothing to be empty."""
    view, depth = frame.view, cv2.medianBlur(np.nan_to_num(np.asarray(frame.depth, np.float32)), 3)
    u, v = np.clip(view.to_pixel(points[:, :2], points[:, 2]).round(), 0, np.array(view.size) - 1).astype(int).T
    return np.asarray(depth[v, u] > (_in_world(view, points) - view.eye) @ view.camera_to_world[:3, 2] + SEEN_PAST_M)
