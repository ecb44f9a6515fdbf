"""What the daemon needs of a camera and of an arm. Both are context managers, which connect on entry.

Metres, radians and seconds, in the robot's frame with z up. A driver reports trouble by raising HardwareError.
"""

import importlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from types import ModuleType
from typing import Self

import numpy as np
from numpy.typing import NDArray

from keyplan.core.arrays import Rgb
from keyplan.core.errors import KeyplanError
from keyplan.core.setup import Camera as CameraModel
from keyplan.core.setup import Setup


class HardwareError(KeyplanError):
    def __init__(self, detail: str) -> None:
        super().__init__("hardware", detail)


@dataclass(frozen=True)
class Capture:
    """Colour, (H, W, 3), and depth on the same grid: uint16 in units of `depth_scale`, or float metres.

    `taken_at` is a `time.monotonic()` at or before the exposure; the daemon drops frames older than the last move.
    """

    rgb: Rgb
    depth: NDArray[np.uint16] | NDArray[np.float32] | None
    taken_at: float


@dataclass(frozen=True)
class Pose:
    """Where the flange is, pointing straight down; the tool's tip is its `length` lower.

    `yaw` is the direction in which the tool faces, anticlockwise from +x: a board's width lies across it.
    `tilt` is how far a measured pose leans from straight down.
    """

    x: float
    y: float
    z: float
    yaw: float = 0.0
    tilt: float = 0.0


class Device:
    def connect(self) -> None:
        """Takes hold of the device, without moving anything."""

    def close(self) -> None:
        """Lets go of the device."""

    def __enter__(self) -> Self:
        self.connect()
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


class Camera(Device, ABC):
    @abstractmethod
    def capture(self) -> Capture:
        """The newest frame."""

    def intrinsics(self) -> CameraModel | None:
        """The calibration that the device holds, if any."""
        return None


class Arm(Device, ABC):
    """The daemon starts each move and then watches it, from one thread."""

    simulated = False
    """An arm that is not simulated is never moved unless its settings turn motion on."""

    @abstractmethod
    def pose(self) -> Pose:
        """The pose as measured, never as commanded."""

    @abstractmethod
    def start_move(self, target: Pose, speed: float) -> None:
        """Starts a straight move at no more than `speed`, and returns without waiting for its end."""

    @abstractmethod
    def moving(self) -> bool:
        """Whether the last move is still under way."""

    @abstractmethod
    def stop(self) -> None:
        """Stops now, where it is."""

    def fault(self) -> str | None:
        """What the controller reports as wrong, in plain words."""
        return None

    def enable(self) -> None:
        """Gets ready to move, without clearing a fault. Never called in a dry run."""

    def clear_fault(self) -> None:
        """Resets the controller's fault. Only `keyplan robot clear` calls it."""

    def reaches(self, target: Pose) -> bool:
        """False where the controller knows that it cannot take this pose."""
        return True


@dataclass(frozen=True)
class Rig:
    """A camera and an arm, with the setup that describes them and the distance from the flange to the tool's tip."""

    camera: Camera
    arm: Arm
    setup: Setup
    tool_length: float


def import_sdk(module: str, extra: str) -> ModuleType:
    """Imports a vendor's package, or says which of keyplan's extras brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        remedy = "" if isinstance(error, ModuleNotFoundError) else ", and the system library that the error names"
        raise KeyplanError(
            "missing_extra", f'{module} cannot be imported ({error}). Install "keyplan[{extra}]" with pip{remedy}.'
        ) from None
