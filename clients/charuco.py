"""The printed calibration board, and where a camera sees it. Its frame has z = 0 on the paper."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from keyplan.clients.hardware import import_sdk
from keyplan.core.arrays import Floats, Rgb
from keyplan.core.errors import KeyplanError
from keyplan.core.setup import Camera

COLUMNS, ROWS, SQUARE_M, MARKER_M = 6, 4, 0.04, 0.03
PAGE_M = (0.279, 0.210)
"""Fits both A4 and Letter."""
PRINT_PIXELS_A_METRE = 10_000
TOUCHED = (0, 4, 14, 10, 7)
"""The ids of the four outermost inner corners, in order round the board, and of the middle one."""
MAX_REPROJECTION_PX = 1.0


class CalibrationError(KeyplanError):
    def __init__(self, detail: str) -> None:
        super().__init__("bad_calibration", detail)


@dataclass(frozen=True)
class Sighting:
    """The corners that are to be touched: where they are in the picture, and in the camera's frame."""

    pixels: Floats
    in_camera: Floats


def board_page() -> Image.Image:
    size = [round(count * SQUARE_M * PRINT_PIXELS_A_METRE) for count in (COLUMNS, ROWS)]
    page = Image.new("L", (round(PAGE_M[0] * PRINT_PIXELS_A_METRE), round(PAGE_M[1] * PRINT_PIXELS_A_METRE)), 255)
    page.paste(
        Image.fromarray(_board().generateImage(size)), ((page.width - size[0]) // 2, (page.height - size[1]) // 2)
    )
    return page


def save_board(path: Path) -> None:
    board_page().convert("1").save(path, "PDF", resolution=PRINT_PIXELS_A_METRE * 0.0254)


def find_board(rgb: Rgb, lens: Camera) -> Sighting:
    if rgb.shape[:2] != (lens.height, lens.width):
        raise CalibrationError(
            f"The intrinsics are for {lens.width}x{lens.height}, but the camera gives {rgb.shape[1]}x{rgb.shape[0]}."
        )
    cv2, board = import_sdk("cv2", "camera"), _board()
    # Markers of a few pixels are read far more surely from a picture twice as large.
    grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    corners, ids, _, _ = cv2.aruco.CharucoDetector(board).detectBoard(grey)
    everywhere = np.asarray(board.getChessboardCorners(), float)
    if (found := 0 if ids is None else len(ids)) < 0.75 * len(everywhere):
        raise CalibrationError(
            f"The camera sees {found} of the board's {len(everywhere)} corners. Print the page that "
            "`keyplan robot board` writes, lay it flat in the workspace, and move the arm out of the way."
        )
    points, pixels = everywhere[ids.ravel()], (corners.reshape(-1, 2).astype(float) + 0.5) / 2 - 0.5
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    distortion = np.array([*lens.distortion, *[0.0] * (8 - len(lens.distortion))])
    _, turn, shift = cv2.solvePnP(points, pixels, matrix, distortion)
    shown = cv2.projectPoints(everywhere, turn, shift, matrix, distortion)[0].reshape(-1, 2)
    if (error := np.sqrt(((shown[ids.ravel()] - pixels) ** 2).sum(axis=1).mean())) > MAX_REPROJECTION_PX:
        raise CalibrationError(
            f"The board's corners miss the camera model by {error:.1f} px. Tape it flat, and check the intrinsics."
        )
    return Sighting(shown[list(TOUCHED)], everywhere[list(TOUCHED)] @ cv2.Rodrigues(turn)[0].T + shift.ravel())


def _board() -> Any:
    aruco = import_sdk("cv2", "camera").aruco
    return aruco.CharucoBoard((COLUMNS, ROWS), SQUARE_M, MARKER_M, aruco.getPredefinedDictionary(aruco.DICT_4X4_50))
