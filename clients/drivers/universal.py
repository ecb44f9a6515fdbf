"""Universal Robots, through ur_rtde. A pose there is metres and a rotation vector; a failed move returns False."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from keyplan.clients.drivers.networked import ACCELERATION, NetworkedArm, check_no_offset
from keyplan.clients.hardware import HardwareError, Pose, import_sdk

BRAKING = 2.0
"""Metres a second squared."""


class UniversalRobot(NetworkedArm):
    """It only reads until it is enabled, since taking control locks the pendant out."""

    _receive: Any
    _control: Any = None
    _last_operation: int | None = None

    def connect(self) -> None:
        self._receive = self._open("rtde_receive", "RTDEReceiveInterface")

    def close(self) -> None:
        try:
            self._release()
        finally:
            self._receive.disconnect()

    def enable(self) -> None:
        if self._control is None:
            self._control = self._open("rtde_control", "RTDEControlInterface")
        check_no_offset(self._control.getTCPOffset(), "TCP offset")

    def pose(self) -> Pose:
        x, y, z, *turn = self._receive.getActualTCPPose()
        facing, pointing = _rotated((1, 0, 0), turn), _rotated((0, 0, 1), turn)
        tilt = math.atan2(math.hypot(*pointing[:2]), -pointing[2])
        return Pose(x, y, z, self.tool_yaw(math.atan2(facing[1], facing[0])), tilt)

    def reaches(self, target: Pose) -> bool:
        return self._control is None or bool(self._control.isPoseWithinSafetyLimits(self._native(target)))

    def start_move(self, target: Pose, speed: float) -> None:
        self._last_operation = self._control.getAsyncOperationProgressEx().operationId()
        if not self._control.moveL(self._native(target), speed, ACCELERATION, True):
            raise HardwareError("The UR refused the move (moveL returned False).")

    def moving(self) -> bool:
        if self._control is None:
            return bool(max(map(abs, self._receive.getActualTCPSpeed()[:3])) > 0.002)
        progress = self._control.getAsyncOperationProgressEx()
        return bool(progress.isAsyncOperationRunning() or progress.operationId() == self._last_operation)

    def stop(self) -> None:
        if self._control is not None:
            try:
                self._control.stopL(BRAKING)
            finally:
                self._release()

    def fault(self) -> str | None:
        if not self._receive.isConnected():
            return "its connection is lost"
        if self._receive.isEmergencyStopped():
            return "an emergency stop"
        if self._receive.isProtectiveStopped():
            return "a protective stop"
        if self._control is not None and not self._control.isProgramRunning():
            return "its control script has ended"
        return None

    def clear_fault(self) -> None:
        if self._receive.isProtectiveStopped():
            dashboard = import_sdk("dashboard_client", "ur").DashboardClient(self.address)
            try:
                dashboard.connect()
                dashboard.unlockProtectiveStop()
            except RuntimeError as error:
                raise HardwareError(f"The UR stays locked ({error}). Wait 5 s after a stop, and try again.") from None
            finally:
                dashboard.disconnect()

    def _open(self, module: str, interface: str) -> Any:
        try:
            return getattr(import_sdk(module, "ur"), interface)(self.address)
        except (RuntimeError, ValueError) as error:
            remedy = "Check `address`, that remote control is on, and that no fieldbus holds its RTDE registers"
            raise HardwareError(f"The UR at {self.address} did not answer ({error}). {remedy}.") from None

    def _release(self) -> None:
        control, self._control, self._last_operation = self._control, None, None
        if control is not None:
            control.stopScript()
            control.disconnect()

    def _native(self, pose: Pose) -> list[float]:
        """Pointing down at a yaw is a half turn about the level axis at half that yaw."""
        half = self.flange_yaw(pose.yaw) / 2
        return [pose.x, pose.y, pose.z, math.pi * math.cos(half), math.pi * math.sin(half), 0.0]


def _rotated(vector: Sequence[float], turn: Sequence[float]) -> list[float]:
    """Rodrigues' formula."""
    angle = math.hypot(*turn)
    axis = np.array(turn) / (angle or 1)
    across = np.cross(axis, vector)
    return list(np.array(vector) + math.sin(angle) * across + (1 - math.cos(angle)) * np.cross(axis, across))
