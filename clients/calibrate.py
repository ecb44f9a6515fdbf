"""A fixed camera's pose, from a board that it sees and that the tool has touched."""

import math
from dataclasses import dataclass

import numpy as np

from keyplan.clients.charuco import CalibrationError, Sighting
from keyplan.clients.hardware import Arm
from keyplan.clients.mover import MAX_ANGLE
from keyplan.core.arrays import Floats

MAX_RESIDUAL_M = 0.003
PRINT_SCALES = (0.85, 1.1)
"""Printers shrink pages to fit, so the board's size is measured by the touches, within these limits."""
MAX_TABLE_OFFSET_M = 0.005


@dataclass(frozen=True)
class Calibration:
    camera_to_world: Floats
    residuals_m: Floats
    """For each corner, between where it was touched and where the camera places it."""
    print_scale: float


def tip_of(arm: Arm, tool_length: float) -> Floats:
    pose = arm.pose()
    if pose.tilt > MAX_ANGLE / 2:
        raise CalibrationError(f"The tool leans {math.degrees(pose.tilt):.1f} degrees; it must point straight down.")
    return np.array([pose.x, pose.y, pose.z - tool_length])


def calibrate(sighting: Sighting, touches: Floats, table_z: float) -> Calibration:
    """Umeyama's least-squares similarity from the corners as seen to the same corners as touched."""
    seen_middle, touched_middle = sighting.in_camera.mean(axis=0), touches.mean(axis=0)
    seen, touched = sighting.in_camera - seen_middle, touches - touched_middle
    left, _, right = np.linalg.svd(touched.T @ seen)
    rotation = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    scale = float((touched * (seen @ rotation.T)).sum() / (seen**2).sum())
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, touched_middle - scale * rotation @ seen_middle
    fit = Calibration(pose, np.linalg.norm(touched - scale * seen @ rotation.T, axis=1), scale)
    _check(fit, touches, table_z)
    return fit


def _check(fit: Calibration, touches: Floats, table_z: float) -> None:
    if not (worst := fit.residuals_m.max()) <= MAX_RESIDUAL_M:
        raise CalibrationError(
            f"Corner {fit.residuals_m.argmax() + 1} is off by {worst * 1000:.1f} mm, over the limit of "
            f"{MAX_RESIDUAL_M * 1000:g} mm. Tape the board down, and touch its corners in the numbered order."
        )
    if not PRINT_SCALES[0] < fit.print_scale < PRINT_SCALES[1]:
        raise CalibrationError(
            f"By the touches, the board is {fit.print_scale:.0%} of its size. Print it at 100%, "
            "and move the tool to each corner before pressing Enter."
        )
    if fit.camera_to_world[2, 3] < touches[:, 2].mean():
        raise CalibrationError("The touches put the camera under the table; follow the numbers in the picture.")
    if abs(offset := touches[:, 2] - table_z).max() > MAX_TABLE_OFFSET_M:
        raise CalibrationError(
            f"The tool's tip touched the board {offset.min() * 1000:+.0f} to {offset.max() * 1000:+.0f} mm from "
            "table_z. Correct table_z or the tool's length, and check that the table is level with the arm's base."
        )
