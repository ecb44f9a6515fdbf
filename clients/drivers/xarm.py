"""UFACTORY xArm. Its SDK works in millimetres and degrees, and reports failure by return code."""

import math
from typing import Any

from keyplan.clients.drivers.networked import ACCELERATION, NetworkedArm, check_no_offset
from keyplan.clients.hardware import HardwareError, Pose, import_sdk

READY, MOVING, PAUSED, STOPPED = 0, 1, 3, 4
POSITION_MODE = 0
DISCONNECTED, NO_REPLY = -1, 3
ERRORS = {
    1: "the control box's emergency stop is pressed",
    2: "an emergency stop input is triggered",
    3: "the three-state switch's emergency stop is pressed",
    21: "the pose has no joint solution",
    22: "it would collide with itself",
    23: "a joint is at its limit",
    24: "a speed limit was passed",
    25: "the path could not be planned",
    31: "a collision",
    35: "it reached its safety boundary",
}


class XArm(NetworkedArm):
    _api: Any
    _enabled = False

    def connect(self) -> None:
        sdk = import_sdk("xarm.wrapper", "xarm")
        try:
            self._api = sdk.XArmAPI(self.address, is_radian=False)
        except Exception as error:
            raise HardwareError(f"The xArm at {self.address} did not answer ({error}). Check `address`.") from None

    def close(self) -> None:
        self._api.disconnect()

    def enable(self) -> None:
        self._order("motion_enable", True)
        self._order("set_mode", POSITION_MODE)
        self._order("set_state", READY)
        self._enabled = True

    def pose(self) -> Pose:
        check_no_offset(self._api.tcp_offset, "TCP offset")
        x, y, z, *angles = self._read("get_position")
        roll, pitch, yaw = map(math.radians, angles)
        return Pose(x / 1000, y / 1000, z / 1000, self.tool_yaw(yaw), math.acos(-math.cos(roll) * math.cos(pitch)))

    def reaches(self, target: Pose) -> bool:
        code, _ = self._api.get_inverse_kinematics(self._native(target))
        if code in (DISCONNECTED, NO_REPLY):
            _check("get_inverse_kinematics", code)
        return bool(code == 0)

    def start_move(self, target: Pose, speed: float) -> None:
        self._order("set_position", *self._native(target), speed=speed * 1000, mvacc=ACCELERATION * 1000, wait=False)

    def moving(self) -> bool:
        return bool(self._read("get_state") == MOVING)

    def stop(self) -> None:
        self._enabled = False
        self._order("set_state", STOPPED)

    def fault(self) -> str | None:
        # Calls that do not move the arm return 0 even while an error is pending, so the error is read as well.
        error, _warning = self._read("get_err_warn_code")
        if error:
            return f"controller error {error}" + (f", {ERRORS[error]}" if error in ERRORS else "")
        if self._enabled and (state := self._read("get_state")) >= PAUSED:
            return f"it was {'paused' if state == PAUSED else 'stopped'} from elsewhere (state {state})"
        return None

    def clear_fault(self) -> None:
        self._order("clean_warn")
        self._order("clean_error")

    def _native(self, pose: Pose) -> list[float]:
        return [pose.x * 1000, pose.y * 1000, pose.z * 1000, 180.0, 0.0, math.degrees(self.flange_yaw(pose.yaw))]

    def _order(self, call: str, *arguments: object, **options: object) -> None:
        _check(call, getattr(self._api, call)(*arguments, **options))

    def _read(self, call: str) -> Any:
        code, value = getattr(self._api, call)()
        _check(call, code)
        return value


def _check(call: str, code: int) -> None:
    if code != 0:
        raise HardwareError(
            f"The xArm's {call} returned code {code}" + (": it is disconnected." if code == DISCONNECTED else ".")
        )
