"""Things and grasps as wire types: pixels of the upload, and the world frame where there is a scale."""

from typing import Any

import cv2
import numpy as np

from keyplan.core.grasps import Grasp, Gripper
from keyplan.core.view import View
from keyplan.core.wire import ThingResult
from keyplan.grasping.knowledge import Knowledge
from keyplan.grasping.ranking import Option
from keyplan.grasping.things import Thing
from keyplan.perception import masks


def _rounded(values: Any, digits: int) -> Any:
    return np.round(np.asarray(values, float), digits).tolist()


def thing_result(view: View, thing: Thing) -> ThingResult:
    """Its pixel is the one of its own that is nearest to its centre."""
    pixels, (rows, columns) = thing.shape.pixels, masks.window(thing.mask)
    edge = masks.outlines(masks.bridged(thing.mask[rows, columns], 4))[0] + [columns.start, rows.start]
    outline = cv2.approxPolyDP(edge.astype(np.float32), 1.0, closed=True).reshape(-1, 2)
    return ThingResult(
        id=thing.id,
        kind="cube",
        name=thing.name,
        color=thing.color,
        pixel=_rounded(view.to_upload(pixels[np.linalg.norm(pixels - pixels.mean(axis=0), axis=1).argmin()]), 1),
        position=_rounded(thing.shape.solid.mean(axis=0), 4) if view.metric else None,
        point_pixels=_rounded(view.to_upload(outline), 1),
    )


def grasp_result(view: View, knowledge: Knowledge, gripper: Gripper, option: Option, suitability: float) -> Grasp:
    """The rectangle is drawn at the height at which the thing was seen there."""
    one, thing = option.candidate, option.thing
    along_jaws = one.closing[::-1] * [1, -1]
    points = thing.shape.points
    height = (
        one.top if one.form == "rim" else np.median(points[one.holds(points[:, :2], gripper.jaw, thing.shape.cell), 2])
    )
    steps = np.array([[0, 0], one.closing * one.opening, along_jaws * gripper.jaw]) / 2
    centre, *ends = view.to_upload(view.to_pixel(one.centre + steps, height))
    across, along = 2 * (ends - centre)
    pose = np.diag([1.0, 1, -1, 1])
    pose[:2, 0], pose[:2, 1] = one.closing, along_jaws
    pose[:3, 3] = *one.centre, view.plane @ [*one.centre, 1] + one.tip_height
    return Grasp(
        object=thing.id,
        part="rim" if one.form == "rim" else knowledge.part_name(thing.kind, option.on_head > 0.5),
        pixel=_rounded(centre, 1),
        angle=_rounded((np.arctan2(across[1], across[0]) + np.pi / 2) % np.pi - np.pi / 2, 3),
        opening_pixels=_rounded(np.linalg.norm(across), 1),
        jaw_pixels=_rounded(np.linalg.norm(along), 1),
        suitability=round(suitability, 3),
        stability=round(one.stability, 3),
        pose=_rounded(pose, 6) if view.metric else None,
        opening=round(one.opening, 4) if view.metric else None,
    )
