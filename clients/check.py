"""Testing a robot's camera, arm and server without moving it."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from keyplan.clients.client import Client
from keyplan.clients.hardware import HardwareError, Rig
from keyplan.clients.settings import RobotFile
from keyplan.clients.strokes import Routes
from keyplan.core.arrays import Floats, Rgb
from keyplan.core.decode import make_frame, robot_view
from keyplan.core.errors import KeyplanError
from keyplan.core.frame import Frame
from keyplan.core.polygons import resample
from keyplan.core.wire import Push

INK, EDGE = (0, 255, 120), (0, 0, 0)


@dataclass(frozen=True)
class Finding:
    part: str
    passed: bool
    detail: str


def check_robot(file: RobotFile, picture: Path) -> list[Finding]:
    """One part's failure does not hide the others'. The frame goes to `picture`, with the workspace drawn on it."""
    with ExitStack() as devices:
        checks = _Checks(file, devices, picture)
        parts = {"camera": checks.camera, "arm": checks.arm, "reach": checks.reach, "server": checks.server}
        return [finding for part, check in parts.items() for finding in _findings(part, check)]


def _findings(part: str, check: Callable[[], str | None]) -> Iterator[Finding]:
    try:
        if detail := check():
            yield Finding(part, True, detail)
    except KeyplanError as error:
        yield Finding(part, False, error.detail)


class _Checks:
    def __init__(self, file: RobotFile, devices: ExitStack, picture: Path) -> None:
        self._file, self._devices, self._picture = file, devices, picture
        self._camera, self._arm = file.camera(), file.arm()
        self._rig: Rig | None = None
        self._arm_answers = False

    def camera(self) -> str:
        capture = self._devices.enter_context(self._camera).capture()
        setup = self._file.setup(self._camera)
        robot_view(setup)
        frame = make_frame(capture.rgb, capture.depth, setup)
        self._rig = Rig(self._camera, self._arm, setup, self._file.tool_length)
        draw_workspace(frame).save(self._picture)
        depth = "no depth"
        if frame.depth is not None:
            corners = frame.view.workspace.corners
            levels = (corners @ frame.view.plane[:2] + frame.view.plane[2] - setup.table_z) * 1000
            depth = f"the table is seen {levels.min():+.1f} to {levels.max():+.1f} mm from table_z"
        return f"{capture.rgb.shape[1]}x{capture.rgb.shape[0]}; {depth}. See the workspace in {self._picture}."

    def arm(self) -> str:
        pose = self._devices.enter_context(self._arm).pose()
        self._arm_answers = True
        if fault := self._arm.fault():
            raise HardwareError(f"The arm reports: {fault}.")
        self._file.latch.check()
        moves = self._file.settings.motion.enabled or self._arm.simulated
        return (
            f"The tool's tip is at ({pose.x:.3f}, {pose.y:.3f}, {pose.z - self._file.tool_length:.3f}) m, leaning "
            f"{math.degrees(pose.tilt):.1f} degrees. Motion is {'on' if moves else 'off'}."
        )

    def reach(self) -> str | None:
        if not (self._rig and self._rig.setup.workspace and self._arm_answers):
            return None
        routes, corners = Routes(self._rig, self._file.settings.motion), self._rig.setup.workspace.corners.tolist()
        for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
            routes.stroke(Push(start=start, end=end, start_pixel=(0, 0), end_pixel=(0, 0)))
        return "Strokes along all four edges of the workspace are within reach."

    def server(self) -> str:
        with Client(self._file.settings.server, patience=0) as client:
            client.robots()
            return "It answers, and is " + ("ready." if client.ready() else "still loading its models.")


def draw_workspace(frame: Frame) -> Image.Image:
    """The workspace's edge, with its corners' coordinates."""
    corners = frame.view.workspace.corners
    picture = Image.fromarray(frame.rgb)
    edge = frame.view.to_pixel(resample(np.vstack([corners, corners[:1]]), 400)).clip(-1e4, 1e4)
    for colour, width in ((EDGE, 4), (INK, 2)):
        ImageDraw.Draw(picture).line(edge.ravel().tolist(), colour, width)
    inset = frame.view.to_pixel(corners + 0.22 * (corners.mean(axis=0) - corners))
    return _labelled(picture, inset, [f"({x:.2f}, {y:.2f})" for x, y in corners])


def draw_corners(rgb: Rgb, pixels: Floats) -> Image.Image:
    """Rings and numbers on the corners that are to be touched."""
    picture = Image.fromarray(rgb)
    for pixel in pixels.tolist():
        ImageDraw.Draw(picture).circle(pixel, 6, outline=INK, width=2)
    return _labelled(picture, pixels + np.array([13, -13]), [str(n + 1) for n in range(len(pixels))])


def _labelled(picture: Image.Image, pixels: Floats, labels: list[str]) -> Image.Image:
    font = ImageFont.load_default(max(14, picture.width // 45))
    for pixel, label in zip(pixels.clip(-1e4, 1e4).tolist(), labels, strict=True):
        ImageDraw.Draw(picture).text(pixel, label, INK, font, "mm", stroke_width=2, stroke_fill=EDGE)
    return picture
