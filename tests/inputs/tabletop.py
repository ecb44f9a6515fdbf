"""A red and a blue cube, 640x480 from 0.8 m, ray-traced with OpenCV's lens model and none of keyplan's geometry."""

import io
from functools import cache

import cv2
import numpy as np
from PIL import Image

from keyplan.core.setup import Setup

CUBE = 0.03
RED, BLUE = (0.40, -0.08), (0.55, 0.10)
LENS = {"width": 640, "height": 480, "fx": 615.0, "fy": 610.0, "cx": 324.0, "cy": 236.0}
WORKSPACE = {"x": [0.25, 0.65], "y": [-0.28, 0.28]}
DISTORTION = (0.12, -0.19, 0.004, 0.007, 0.0)


def pose(tilt_degrees=0.0):
    """Looking at (0.45, 0, 0), with world +y to the right."""
    sin, cos = np.sin(np.radians(tilt_degrees)), np.cos(np.radians(tilt_degrees))
    return np.array([[0, cos, -sin, 0.45 + 0.8 * sin], [1, 0, 0, 0], [0, -sin, -cos, 0.8 * cos], [0, 0, 0, 1]])


def setup(camera_to_world=None, workspace=WORKSPACE, **camera):
    rows = (pose() if camera_to_world is None else camera_to_world).tolist()
    return Setup.model_validate({"camera": LENS | {"camera_to_world": rows} | camera, "workspace": workspace})


@cache
def plane_points(tilt_degrees=0.0, distortion=(), z=0.0):
    """Where each pixel's ray meets a level plane, and the depth there."""
    pixels = np.stack(np.meshgrid(np.arange(640.0), np.arange(480.0)), axis=-1).reshape(-1, 1, 2)
    matrix = np.array([[LENS["fx"], 0, LENS["cx"]], [0, LENS["fy"], LENS["cy"]], [0, 0, 1]])
    flat = cv2.undistortPoints(pixels, matrix, np.array(distortion or [0.0] * 5)).reshape(480, 640, 2)
    to_world = pose(tilt_degrees)
    rays = flat @ to_world[:3, :2].T + to_world[:3, 2]
    depth = (z - to_world[2, 3]) / rays[..., 2]
    return to_world[:2, 3] + depth[..., None] * rays[..., :2], depth


def shot(tilt_degrees=0.0, distortion=()):
    """Colour, and depth in metres with 1 mm of noise."""
    rgb, depth = np.full((480, 640, 3), (190, 180, 160), np.uint8), plane_points(tilt_degrees, distortion)[1].copy()
    xy, top = plane_points(tilt_degrees, distortion, CUBE)
    for centre, colour in ((RED, (200, 30, 30)), (BLUE, (30, 60, 200))):
        on_cube = (abs(xy - centre) < CUBE / 2).all(axis=-1)
        rgb[on_cube], depth[on_cube] = colour, top[on_cube]
    return rgb, depth + np.random.default_rng(0).normal(0, 0.001, depth.shape)


def saved(pixels, file_format="PNG", **options):
    file = io.BytesIO()
    if file_format == "NPY":
        np.save(file, pixels)
    else:
        (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file, file_format, **options)
    return file.getvalue()


def units(depth, scale=0.001):
    return (depth / scale).round().astype(np.uint16)


def oriented(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def red_pixels(rgb):
    return rgb[..., 0].astype(int) - rgb[..., 1] > 85


def red_centre(rgb):
    return np.argwhere(red_pixels(rgb)).mean(axis=0)[::-1]


def red_cube(frame):
    """The middle of the red cube's top, as (x, y, height), from the frame's own depth."""
    view, ray = frame.view, frame.view.rays(red_centre(frame.rgb))
    point = view.eye + ray * np.nanmedian(frame.depth[red_pixels(frame.rgb)])
    return np.array([*point[:2], view.height_of(point)])
