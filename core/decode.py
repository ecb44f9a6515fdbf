"""From what a user sends to a Frame. Whatever cannot be right is an InputError that names the cause."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from keyplan.core.arrays import Floats, Ints, Rgb
from keyplan.core.errors import InputError
from keyplan.core.frame import Frame
from keyplan.core.lens import camera_view, upright
from keyplan.core.pictures import Picture, depth_in_metres, fitted, picture_from, read_depth, read_picture
from keyplan.core.placement import place
from keyplan.core.setup import Setup
from keyplan.core.validation import parse_json, validate
from keyplan.core.view import View


def decode_frame(image: bytes, depth: bytes | None, setup: Setup) -> Frame:
    """A frame from a picture's file and, if there is one, its depth's."""
    picture = read_picture(image)
    return _frame(picture, None if depth is None else read_depth(depth, picture), setup)


def make_frame(rgb: Rgb, depth: Floats | Ints | None, setup: Setup) -> Frame:
    """A frame from arrays: (H, W, 3) colour, and (H, W) depth in float metres or in integers of `depth_scale`."""
    return _frame(picture_from(rgb), depth, setup)


def parse_setup(data: bytes | str) -> Setup:
    return validate(Setup, parse_json(data, "The setup", "invalid_setup"), "The setup", "invalid_setup")


def robot_view(setup: Setup) -> View:
    """The view of a setup that is to move a robot, refused unless it is complete and sees its workspace."""
    camera = setup.camera
    given = {
        "camera.camera_to_world": camera and camera.camera_to_world,
        "workspace": setup.workspace,
        "tool": setup.tool,
    }
    missing = [name for name, value in given.items() if not value]
    if missing or not camera:
        raise InputError(
            "invalid_setup",
            f"The setup lacks {', '.join(missing)}. An episode moves a robot, so these have no default.",
        )
    size = camera.width, camera.height
    return _frame(Picture(np.zeros((*fitted(size)[::-1], 3), np.uint8), size), None, setup).view


def _frame(picture: Picture, raw_depth: NDArray[Any] | None, setup: Setup) -> Frame:
    depth = None
    if raw_depth is not None:
        depth = upright(depth_in_metres(raw_depth, picture, setup.depth_scale), picture.orientation)
    view = camera_view(picture, setup.camera, setup.table_z)
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            view = place(view, depth, setup)
    except (FloatingPointError, np.linalg.LinAlgError):
        raise InputError(
            "invalid_setup", "No table can be seen through this camera; check its intrinsics, distortion and pose."
        ) from None
    return Frame(upright(picture.rgb, picture.orientation), depth, view)
