"""Reading a camera's calibration as ROS, OpenCV, Open3D or keyplan saves it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from keyplan.clients.uploads import read_file
from keyplan.core.arrays import Floats
from keyplan.core.errors import InputError
from keyplan.core.setup import Camera, Setup
from keyplan.core.validation import parse_json, validate

CODE = "invalid_calibration"
MATRIX_KEYS = ("cameramatrix", "k", "mtx", "intrinsicmatrix", "intrinsics", "intrinsic", "m1", "k1")
DISTORTION_KEYS = ("distortioncoefficients", "d", "d1")
LENS_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "")


def read_camera(path: Path) -> Camera:
    return validate(Camera, _camera_fields(path), f"The calibration {path}", CODE)


def load_setup(setup: Path | None, camera: Path | None) -> Setup:
    """The setup file, with the lens taken from a calibration file. A pose or depth scale in the setup stays."""
    what = f"The setup {setup}" if setup else f"The calibration {camera}"
    fields = parse_json(read_file(setup), what, "invalid_setup") if setup else {}
    if camera and isinstance(fields, dict) and isinstance(given := fields.get("camera") or {}, dict):
        kept = {key: given[key] for key in ("camera_to_world", "depth_scale") if given.get(key) is not None}
        fields["camera"] = given | {"distortion": ()} | _camera_fields(camera) | kept
        what += f", with the calibration {camera}," if setup else ""
    return validate(Setup, fields, what, "invalid_setup")


def read_text(path: Path) -> str:
    data = read_file(path)
    return data.decode(json.detect_encoding(data), errors="replace")


def _camera_fields(path: Path) -> dict[str, Any]:
    document = _document(path)
    if isinstance(document.get("camera"), dict):
        document = document["camera"]
    if "fx" in document:
        return document
    try:
        if isinstance(document.get("intrinsic"), dict) and "extrinsic" in document:
            return _lens(document["intrinsic"]) | _open3d_pose(document["extrinsic"])
        return _lens(document)
    except ValueError as error:
        raise InputError(CODE, f"The calibration {path} cannot be used: {error}.") from None


def _document(path: Path) -> dict[str, Any]:
    text, what = read_text(path), f"The calibration {path}"
    if text.lstrip().startswith("{"):
        document = parse_json(text, what, CODE)
    else:
        try:
            # The base loader takes OpenCV's tags, and leaves numbers as text, so that 1e-05 is read like any other.
            document = next(yaml.load_all(text.replace("%YAML", "#YAML", 1), yaml.BaseLoader), None)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            where = f" at line {mark.line + 1}; look there for a tab, a no-break space or stray text" if mark else ""
            raise InputError(CODE, f"{what} is neither JSON nor YAML{where}.") from None
    if not isinstance(document, dict):
        raise InputError(CODE, f"{what} holds no camera; give ROS YAML, OpenCV YAML or Open3D JSON.")
    return document


def _lens(document: Mapping[str, Any]) -> dict[str, Any]:
    """OpenCV leaves key names to the writer, so they are matched without case or underscores."""
    entries = {key.lower().replace("_", ""): value for key, value in document.items()}
    model = str(entries.get("distortionmodel", "")).lower()
    if model not in LENS_MODELS or str(entries.get("fisheyemodel", 0)) != "0":
        raise ValueError("its lens model is not OpenCV's pinhole (plumb_bob); undistort the pictures first")
    if _cropped(entries):
        raise ValueError("binning or a region of interest is on; calibrate the picture as it is sent")
    key = next((key for key in MATRIX_KEYS if key in entries), None)
    if key is None:
        raise ValueError("it has no camera_matrix, K or intrinsic_matrix")
    matrix = _matrix(entries[key], "camera matrix", 3)
    matrix = matrix.T if matrix[2, :2].any() else matrix  # Open3D is column-major.
    if not matrix[0, 0]:
        raise ValueError("its focal length is 0, which marks a camera that has not been calibrated")
    if matrix[2].tolist() != [0, 0, 1] or abs(matrix[[0, 1], [1, 0]]).max() > 0.01 * abs(matrix[0, 0]):
        raise ValueError("its camera matrix is not [fx, 0, cx], [0, fy, cy], [0, 0, 1]")
    fields = dict(zip(("fx", "fy", "cx", "cy"), matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist(), strict=True))
    named = (key for key in entries if key in DISTORTION_KEYS or (key.startswith("dist") and "model" not in key))
    if key := next(named, None):
        fields["distortion"] = _numbers(entries[key], "distortion").tolist()
    return fields | _size(entries)


def _cropped(entries: Mapping[str, Any]) -> bool:
    region = entries.get("roi")
    offsets = [region.get("x_offset", 0), region.get("y_offset", 0)] if isinstance(region, dict) else [0]
    binning = [entries.get("binningx", 0), entries.get("binningy", 0)]
    return bool(_numbers(offsets, "roi").any() or _numbers(binning, "binning").max() > 1)


def _size(entries: Mapping[str, Any]) -> dict[str, Any]:
    """Empty where the file has none; the setup may then give it."""
    for prefix in ("image", ""):
        if f"{prefix}width" in entries:
            return {side: entries.get(prefix + side) for side in ("width", "height")}
    for key in ("imagesize", "resolution", "cameraresolution", "size"):
        if key in entries:
            return dict(zip(("width", "height"), _numbers(entries[key], "image size").tolist(), strict=False))
    return {}


def _open3d_pose(extrinsic: object) -> dict[str, Any]:
    """Open3D stores world-to-camera, column-major, and the identity where there is no pose."""
    to_camera = _matrix(extrinsic, "extrinsic", 4).T
    return {} if np.allclose(to_camera, np.eye(4)) else {"camera_to_world": np.linalg.inv(to_camera).tolist()}


def _matrix(value: object, name: str, side: int) -> Floats:
    numbers = _numbers(value, name)
    if len(numbers) != side * side:
        raise ValueError(f"its {name} has {len(numbers)} numbers, not {side * side}")
    return numbers.reshape(side, side)


def _numbers(value: object, name: str) -> Floats:
    try:
        return np.array(value["data"] if isinstance(value, dict) else value, dtype=float).ravel()
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"its {name} is not a list of numbers") from None
