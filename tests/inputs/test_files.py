import json

import cv2
import numpy as np
import pytest

from keyplan.clients.calibration_files import load_setup, read_camera
from keyplan.core.decode import parse_setup
from keyplan.core.errors import InputError
from keyplan.core.setup import Camera
from tests.inputs.tabletop import LENS, WORKSPACE, pose, setup

DISTORTION = (0.1, -0.2, 1e-05, 0.0, 0.0)
CAMERA = Camera(**LENS, distortion=DISTORTION)
ROS = """\
image_width: 640
image_height: 480
camera_name: table
camera_matrix:
  rows: 3
  cols: 3
  data: [615.0, 0, 324.0, 0, 610.0, 236.0, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [0.1, -0.2, 1e-05, 0, 0]
projection_matrix:
  rows: 3
  cols: 4
  data: [600, 0, 320, 0, 0, 600, 240, 0, 0, 0, 1, 0]
"""
ROS_TOPIC = """\
header: {frame_id: camera_color_optical_frame}
height: 480
width: 640
distortion_model: "plumb_bob"
D: [0.1, -0.2, 1e-05, 0.0, 0.0]
K: [615.0, 0.0, 324.0, 0.0, 610.0, 236.0, 0.0, 0.0, 1.0]
binning_x: 0
roi: {x_offset: 0, y_offset: 0, height: 0, width: 0}
---
"""
OPENCV_4 = """\
%YAML:1.0
---
imageSize: [ 640, 480 ]
cameraMatrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 615., 0., 3.2400000000000000e+02, 0., 610.,
       236., 0., 0., 1. ]
distCoeffs: !!opencv-matrix
   rows: 5
   cols: 1
   dt: d
   data: [ 0.1, -0.2, 1.e-05, 0., 0. ]
"""
OPEN3D = {"width": 640, "height": 480, "intrinsic_matrix": [615, 0, 0, 0, 610, 0, 324, 236, 1]}
SAVINGS = {
    "plain": str.encode,
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
}


@pytest.fixture
def write(tmp_path):
    def written(text, name="camera.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return written


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("text", [ROS, ROS_TOPIC, OPENCV_4, CAMERA.model_dump_json(indent=2)], ids=range(4))
def test_every_format_gives_the_same_numbers(write, text, saving):
    assert read_camera(write(SAVINGS[saving](text))) == CAMERA


@pytest.mark.parametrize("name", ["camera.yaml", "camera.json"])
def test_what_opencv_itself_writes_is_read(tmp_path, name):
    file = cv2.FileStorage(str(tmp_path / name), cv2.FILE_STORAGE_WRITE)
    for key, value in {
        "image_width": 640,
        "image_height": 480,
        "mtx": np.array([[615.0, 0, 324], [0, 610, 236], [0, 0, 1]]),
        "dist": np.array(DISTORTION),
    }.items():
        file.write(key, value)
    file.release()
    assert read_camera(tmp_path / name) == CAMERA


def test_open3d_is_column_major_and_its_extrinsic_is_world_to_camera(write):
    assert read_camera(write(json.dumps(OPEN3D))) == Camera(**LENS)
    parameters = {"intrinsic": OPEN3D, "extrinsic": np.linalg.inv(pose(20)).T.ravel().tolist()}
    assert np.array(read_camera(write(json.dumps(parameters))).camera_to_world) == pytest.approx(pose(20))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ROS.replace("plumb_bob", "equidistant"), "lens model"),
        (ROS.replace("615.0", "0"), "not been calibrated"),
        (ROS.replace("615.0", "615,0"), "10 numbers"),
        (ROS.replace("camera_matrix", "matrix"), "no camera_matrix"),
        (ROS.replace("image_width: 640\n", ""), "width: is missing"),
        (ROS.replace("  rows", "\trows"), "line 5"),
        (ROS_TOPIC.replace("binning_x: 0", "binning_x: 2"), "binning"),
        ("", "holds no camera"),
    ],
    ids=range(8),
)
def test_a_calibration_that_cannot_be_used_says_why(write, text, cause):
    with pytest.raises(InputError, match=f"camera.yaml.*{cause}"):
        read_camera(write(text))


def test_a_calibration_file_gives_the_lens_and_the_setup_gives_the_rest(write):
    partial = {"camera": {"camera_to_world": pose().tolist(), "depth_scale": 0.0001}, "workspace": WORKSPACE}
    merged = load_setup(write(json.dumps(partial), "setup.json"), write(ROS))
    assert merged == setup(distortion=DISTORTION, depth_scale=0.0001)
    assert load_setup(None, write(ROS)).camera == CAMERA
    assert load_setup(None, None).camera is None


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_setup_is_read_however_it_was_saved(saving):
    text = setup().model_dump_json(indent=2)
    assert parse_setup(SAVINGS[saving](text)) == parse_setup("\ufeff" + text) == setup()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"image_width_m": 0.57,\n}', "line 2"),
        ('{"image_width": 0.57}', "image_width: is not a known key"),
        ('{"image_width_m": 570}', "in metres"),
        ('{"image_width_m": NaN}', "finite"),
        ('{"image_width_m": 0.5, "image_width_m": 0.7}', "twice"),
        ('{"tool": {"kind": "SECRET"}}', "'board', 'stick'"),
        ('{"tool": {"kind": "board", "width": "SECRET"}}', "width: should be a valid number"),
        ('{"workspace": {"x": [0.6, 0.2], "y": [0, 1]}}', r"\[low, high\]"),
        (json.dumps({"camera": LENS | {"depth_scale": 1000}}), "metres a unit"),
        (json.dumps({"camera": LENS | {"fx": 3.6}}), "in pixels"),
        ("[" * 100_000, "JSON"),
    ],
    ids=range(11),
)
def test_a_wrong_setup_is_one_line_that_names_the_cause_and_no_value(text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        parse_setup(text)
    assert "SECRET" not in caught.value.detail and "\n" not in caught.value.detail
