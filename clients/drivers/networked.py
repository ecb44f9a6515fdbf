"""What the drivers of networked arms share."""

import math
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, validate_call

from keyplan.clients.hardware import Arm, HardwareError

ACCELERATION = 0.5
"""Metres a second squared."""


class NetworkedArm(Arm):
    """`mount_yaw` is the flange's yaw, in radians, at which the tool faces along +x."""

    @validate_call
    def __init__(
        self,
        address: Annotated[str, Field(pattern=r"^\S+$")],
        mount_yaw: Annotated[float, Field(ge=-3.1416, le=3.1416)] = 0.0,
    ) -> None:
        self.address, self.mount_yaw = address, mount_yaw

    def tool_yaw(self, flange_yaw: float) -> float:
        return math.remainder(flange_yaw - self.mount_yaw, math.tau)

    def flange_yaw(self, tool_yaw: float) -> float:
        return math.remainder(tool_yaw + self.mount_yaw, math.tau)


def check_no_offset(offset: Sequence[float], name: str) -> None:
    if any(abs(value) > 1e-4 for value in offset):
        raise HardwareError(
            f"The controller has a {name} set, so its poses are not the flange's. Set it to zero there; "
            "the tool's length belongs under [tool]."
        )
