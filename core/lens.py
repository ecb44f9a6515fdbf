"""The camera model of the working picture: the user's calibration, scaled and turned as the picture is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from keyplan.core.arrays import Floats
from keyplan.core.errors import InputError
from keyplan.core.pictures import Picture, describe_size
from keyplan.core.setup import Camera, Workspace
from keyplan.core.view import View

LOOKING_DOWN = np.diag([1.0, -1.0, -1.0, 1.0])
TURNS = {
    1: ((1, 0), (0, 1)),
    2: ((-1, 0), (0, 1)),
    3: ((-1, 0), (0, -1)),
    4: ((1, 0), (0, -1)),
    5: ((0, 1), (1, 0)),
    6: ((0, -1), (1, 0)),
    7: ((0, -1), (-1, 0)),
    8: ((0, 1), (-1, 0)),
}
"""For each EXIF orientation, the matrix that takes a stored (u, v), from the picture's centre, to the displayed one."""


def upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    turn = np.array(TURNS[orientation])
    across, down = turn.sum(axis=1)
    return np.ascontiguousarray((pixels if turn[0, 0] else pixels.swapaxes(0, 1))[::down, ::across])


def camera_view(picture: Picture, camera: Camera | None, table_z: float = 0.0) -> View:
    """A view whose lens is final. Without a pose it looks down from the origin; its workspace is a placeholder.

    Without a calibration the focal length is the picture's long side, as for an ordinary webcam or phone.
    """
    stored, working = np.array(picture.stored_size), np.array(picture.rgb.shape[1::-1])
    turn = np.array(TURNS[picture.orientation])
    focal, offset, distortion = np.full(2, float(stored.max())), np.zeros(2), np.zeros(8)
    if camera:
        _check_describes(camera, picture)
        focal, offset = np.array([camera.fx, camera.fy]), np.array([camera.cx, camera.cy]) - (stored - 1) / 2
        distortion[: len(camera.distortion)] = camera.distortion
        distortion[[3, 2]] = turn @ distortion[[3, 2]]
    size = abs(turn) @ working
    pose = camera and camera.camera_to_world
    return View(
        size=size.tolist(),
        upload_size=(abs(turn) @ stored).tolist(),
        focal=abs(turn) @ (focal * working / stored),
        principal=turn @ (offset * working / stored) + (size - 1) / 2,
        distortion=distortion,
        camera_to_world=_turned(np.array(pose), turn) if pose else LOOKING_DOWN,
        plane=np.array([0.0, 0.0, table_z]),
        workspace=Workspace(x=(-5, 5), y=(-5, 5)),
        metric=bool(pose),
        posed=bool(pose),
    )


def _check_describes(camera: Camera, picture: Picture) -> None:
    if (camera.width, camera.height) != picture.stored_size:
        raise InputError(
            "size_mismatch",
            f"The camera's intrinsics are for {camera.width}x{camera.height}, but the image is "
            f"{describe_size(picture)}. Send the picture at the calibrated size, or calibrate at this one.",
        )


def _turned(pose: Floats, turn: Floats) -> Floats:
    if np.linalg.det(turn) < 0:
        raise InputError(
            "invalid_image",
            "The image's EXIF orientation mirrors it, so that left as displayed is right for the calibrated camera. "
            "Turn off mirroring in the camera, or remove the orientation tag.",
        )
    left, _, right = np.linalg.svd(pose[:3, :3])
    pose[:3, :3] = left @ right
    pose[:3, :2] = pose[:3, :2] @ turn.T
    return pose
