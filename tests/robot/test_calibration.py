"""The board is rendered from the page that users print, through a lens with distortion."""

import json
import time
from functools import cache

import cv2
import numpy as np
import pytest
from PIL import Image

from keyplan.clients.charuco import PRINT_PIXELS_A_METRE, board_page
from keyplan.clients.hardware import Capture, Pose
from keyplan.core.decode import make_frame
from keyplan.core.polygons import rotation
from keyplan.core.setup import Camera
from tests.inputs.tabletop import DISTORTION, LENS, plane_points, setup
from tests.robot.fakes import LENGTH, FakeArm, FakeCamera
from tests.robot.files import command, write_robot

MIDDLE, TURN = np.array([0.46, 0.02]), rotation(1.9)
CORNERS = np.array([(-0.08, 0.04), (0.08, 0.04), (0.08, -0.04), (-0.08, -0.04), (0, 0)])


@cache
def photo(tilt, scale):
    page = np.asarray(board_page().reduce(10))
    on_page = (plane_points(tilt, DISTORTION)[0] - MIDDLE) @ TURN.T * (1, -1) / scale * PRINT_PIXELS_A_METRE / 10
    at = (on_page + (np.array(page.shape[::-1]) - 1) / 2).astype(np.float32)
    grey = cv2.GaussianBlur(cv2.remap(page, at, None, cv2.INTER_LINEAR, borderValue=150), (0, 0), 0.6)
    noisy = grey[..., None] * 0.7 + 30 + np.random.default_rng(0).normal(0, 3, (480, 640, 3))
    return noisy.astype(np.uint8)


class BoardCamera(FakeCamera):
    def __init__(self, tilt, scale):
        self.rgb = photo(tilt, scale)

    def capture(self):
        return Capture(self.rgb, None, time.monotonic())

    def intrinsics(self):
        return Camera(**LENS, distortion=DISTORTION)


class JoggedArm(FakeArm):
    def __init__(self, touches, journal):
        self.touches = iter(touches)

    def pose(self):
        return Pose(*next(self.touches))


def calibrate(folder, tilt=15, scale=1.0, change=lambda touches: touches):
    tips = np.column_stack([CORNERS * scale @ TURN + MIDDLE, np.full(5, LENGTH)])
    touches = change(tips + np.random.default_rng(1).normal(0, 0.0004, tips.shape)).tolist()
    path = write_robot(
        folder,
        edit=lambda text: text.replace(
            'fakes:FakeCamera"', f'test_calibration:BoardCamera"\n{tilt=}\n{scale=}'
        ).replace('fakes:JournalArm"', f'test_calibration:JoggedArm"\n{touches=}'),
    )
    (folder / "robot-pose.json").unlink()
    return command("calibrate", path, input="\n" * 5)


@pytest.mark.parametrize(("tilt", "scale"), [(0, 1.0), (15, 1.0), (35, 1.0), (15, 0.94)])
def test_the_pose_places_the_whole_workspace_within_two_millimetres(tmp_path, tilt, scale):
    status, said = calibrate(tmp_path, tilt, scale)
    assert status == 0 and "Residuals" in said, said
    stored = json.loads((tmp_path / "robot-pose.json").read_text())
    view = make_frame(photo(tilt, scale), None, setup(np.array(stored["camera_to_world"]), distortion=DISTORTION)).view
    truth = plane_points(tilt, DISTORTION)[0]
    rows, columns = np.nonzero((abs(truth - (0.45, 0)) < (0.2, 0.28)).all(axis=-1))
    errors = np.linalg.norm(view.to_table(np.column_stack([columns, rows])) - truth[rows, columns], axis=1)
    assert errors.max() < 0.002 and max(stored["residuals_mm"]) < 1.5
    assert Image.open(tmp_path / "robot-corners.png").size == (640, 480)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda touches: touches + np.outer([0, 0, 0, 0, 1], [0.006, 0, 0]), "Corner 5 is off by"),
        (lambda touches: touches[[1, 2, 3, 0, 4]], "is off by"),
        (lambda touches: touches[[3, 2, 1, 0, 4]], "under the table"),
        (lambda touches: touches[[0] * 5], "move the tool"),
        (lambda touches: touches + np.array([0, 0, 0.02]), "tool's length"),
        (lambda touches: np.column_stack([touches, np.zeros(5), np.full(5, 0.1)]), "straight down"),
    ],
)
def test_a_bad_fit_is_refused_and_nothing_is_stored(tmp_path, change, cause):
    status, said = calibrate(tmp_path, change=change)
    assert status == 1 and cause in said, said
    assert not (tmp_path / "robot-pose.json").exists()


def test_with_no_board_in_view_it_says_how_to_get_one(tmp_path):
    assert "sees 0 of the board's 15 corners" in command("calibrate", write_robot(tmp_path))[1]
    assert command("board", "--output", tmp_path / "board.pdf")[0] == 0
    assert b"/MediaBox [ 0 0 790.86" in (tmp_path / "board.pdf").read_bytes()  # 279 mm in points
