"""From a push to the arm's waypoints, and the daemon's own refusal of any that it should not make. Moves nothing."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field, StrictBool, model_validator

from keyplan.clients.hardware import Pose, Rig
from keyplan.core.errors import KeyplanError
from keyplan.core.polygons import polyline_distance
from keyplan.core.setup import Strict, at_most_metres
from keyplan.core.wire import Push

MAX_SPEED = 0.25
"""Metres a second: the reduced speed at which industrial arms may move beside people."""
MIN_STROKE_M = 0.0001
Length = Annotated[float, Field(ge=0), at_most_metres(3)]
Coordinate = Annotated[float, Field(ge=-3, le=3)]


class Motion(Strict):
    """How the arm may move. Heights are of the tool's tip above the table."""

    enabled: StrictBool = False
    push_speed: float = Field(default=0.08, ge=0.001, le=MAX_SPEED)
    travel_speed: float = Field(default=0.15, ge=0.001, le=MAX_SPEED)
    push_height: Length = 0.003
    travel_height: Length = 0.12
    home: tuple[Coordinate, Coordinate] | None = None
    """Where the arm waits, out of the camera's view; a simulated one waits at a corner of the workspace."""
    reach: tuple[Length, Length] | None = None
    """The least and the greatest distance of the tool from the vertical through the arm's base."""
    tolerance: float = Field(default=0.002, ge=0.0001, le=0.01)
    """How far the measured pose may be from a waypoint."""
    max_frame_age: float = Field(default=30.0, gt=0)
    """Seconds after which a push planned from a frame is dropped, and a fresh frame is sent."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.travel_height < self.push_height + 0.03:
            raise ValueError("travel_height must be at least 0.03 m above push_height, and above the tallest object")
        if self.reach and self.reach[0] >= self.reach[1]:
            raise ValueError("give reach as [least, greatest]")
        return self


class UnsafeMove(KeyplanError):
    def __init__(self, detail: str) -> None:
        super().__init__("unsafe_move", f"The daemon refused to move: {detail}.")


@dataclass(frozen=True)
class Leg:
    """One straight move. Only the one named `push` goes sideways below the travel height."""

    name: str
    target: Pose
    speed: float

    def __str__(self) -> str:
        x, y, z, yaw = self.target.x, self.target.y, self.target.z, math.degrees(self.target.yaw)
        return f"{self.name} to ({x:.3f}, {y:.3f}, {z:.3f}) m, facing {yaw:.0f} degrees, at {self.speed:g} m/s"


class Routes:
    def __init__(self, rig: Rig, motion: Motion) -> None:
        assert rig.setup.workspace
        self._rig, self._motion, self._workspace = rig, motion, rig.setup.workspace
        self._low = rig.setup.table_z + rig.tool_length + motion.push_height
        self._high = rig.setup.table_z + rig.tool_length + motion.travel_height
        self.home = Pose(*(motion.home or (self._workspace.x[0], self._workspace.y[0])), self._high)

    def withdrawal(self, here: Pose) -> list[Leg]:
        """Straight up from wherever the arm is, and then home."""
        lift = Leg("lift", replace(here, z=max(here.z, self._high), tilt=0.0), self._motion.travel_speed)
        return self._checked(here, [lift, Leg("withdraw", self.home, self._motion.travel_speed)])

    def stroke(self, push: Push | None) -> list[Leg]:
        """From home, through a push, and back."""
        if push is None or push.start is None or push.end is None:
            raise UnsafeMove("the server's push has no start and end in metres")
        (x0, y0), (x1, y1) = push.start, push.end
        for name, point in (("start", push.start), ("end", push.end)):
            if not all(map(math.isfinite, point)):
                raise UnsafeMove(f"the {name} of the server's push is not a finite number")
            if (point < self._workspace.low - 1e-6).any() or (point > self._workspace.high + 1e-6).any():
                raise UnsafeMove(f"the push's {name}, ({point[0]:.4g}, {point[1]:.4g}), is outside the workspace")
        if math.dist(push.start, push.end) < MIN_STROKE_M:
            raise UnsafeMove("the server's push has no length, and so no direction")
        # A board pushes with either face, so the wrist never turns more than a quarter from home.
        turns = self._rig.setup.tool and self._rig.setup.tool.kind == "board"
        yaw = math.remainder(math.atan2(y1 - y0, x1 - x0), math.pi) if turns else 0.0
        slow, fast = self._motion.push_speed, self._motion.travel_speed
        legs = [
            Leg("travel", Pose(x0, y0, self._high, yaw), fast),
            Leg("descend", Pose(x0, y0, self._low, yaw), slow),
            Leg("push", Pose(x1, y1, self._low, yaw), slow),
            Leg("lift", Pose(x1, y1, self._high, yaw), fast),
            Leg("withdraw", self.home, fast),
        ]
        return self._checked(self.home, legs)

    def _checked(self, here: Pose, legs: list[Leg]) -> list[Leg]:
        least, greatest = self._motion.reach or (0.0, math.inf)
        for leg in legs:
            line = np.array([[here.x, here.y], [leg.target.x, leg.target.y]])
            if not math.hypot(*line[1]) <= greatest or not self._rig.arm.reaches(leg.target):
                raise UnsafeMove(f"the {leg.name} to ({line[1, 0]:.3f}, {line[1, 1]:.3f}) is beyond the arm's reach")
            if polyline_distance(np.zeros(2), line) < least:
                raise UnsafeMove(f"the {leg.name} passes within {least:g} m of the arm's base, inside its reach")
            here = leg.target
        return legs
