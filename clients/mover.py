"""The only code that moves an arm. It believes the measured pose, and never the arm's word that a move is done."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from keyplan.clients.faults import FaultLatch
from keyplan.clients.hardware import Arm, HardwareError, Pose
from keyplan.clients.strokes import Leg, UnsafeMove
from keyplan.core.errors import KeyplanError

log = logging.getLogger(__name__)
POLL_S = 0.01
SETTLE_S = 0.5
"""How long an arm may report rest short of its target; "not moving" can also mean "not started yet"."""
MAX_ANGLE = math.radians(2)
MAX_DETOUR_M = 0.01
SLOWEST_TURN = 0.2
"""Radians a second."""


class Stopped(KeyplanError):
    def __init__(self, when: str) -> None:
        super().__init__("stopped", f"The daemon was told to stop {when}.")


class Mover:
    def __init__(self, arm: Arm, tolerance: float, latch: FaultLatch, stop: threading.Event) -> None:
        self._arm, self._tolerance, self._latch, self._stop = arm, tolerance, latch, stop
        self._expected = Pose(math.nan, math.nan, math.nan)

    def take_over(self) -> Pose:
        """Readies the arm, wherever a person or a daemon that was killed has left it, and says where that is."""
        self._latch.check()
        with self._guard("as the episode began"):
            self._check_controller()
            if self._arm.moving():
                self._arm.stop()
            self._arm.enable()
            self._expected = self._measure()
        if self._expected.tilt > MAX_ANGLE:
            lean = math.degrees(self._expected.tilt)
            raise UnsafeMove(f"the tool leans {lean:.0f} degrees; jog the arm until it points straight down")
        return self._expected

    def go(self, leg: Leg) -> None:
        self._latch.check()
        with self._guard(f"in the {leg.name}"):
            self._check_stop(leg)
            self._check_controller()
            start = self._measure()
            if not self._at(start, self._expected):
                raise HardwareError(f"Something has moved the arm: it is {_miss(start, self._expected)}.")
            if leg.target != self._expected:
                log.debug("%s", leg)
                self._arm.start_move(leg.target, leg.speed)
                self._watch(start, leg)
            self._expected = leg.target

    def _watch(self, start: Pose, leg: Leg) -> None:
        last_moving = time.monotonic()
        nominal = math.dist(_xyz(start), _xyz(leg.target)) / leg.speed + _turn(start, leg.target) / SLOWEST_TURN
        deadline = last_moving + 2 * nominal + 2
        while True:
            self._check_stop(leg)
            self._check_controller()
            now, moving, here = time.monotonic(), self._arm.moving(), self._measure()
            if not moving and self._at(here, leg.target):
                return
            if _detour(here, start, leg.target) > MAX_DETOUR_M:
                raise HardwareError(f"The arm left its straight line, {_miss(here, leg.target)}.")
            if moving:
                last_moving = now
            if now > last_moving + SETTLE_S:
                raise HardwareError(f"The arm reports that its move is done, but it is {_miss(here, leg.target)}.")
            if now > deadline:
                raise HardwareError(f"The arm's move did not end in time; it is {_miss(here, leg.target)}.")
            time.sleep(POLL_S)

    @contextmanager
    def _guard(self, when: str) -> Iterator[None]:
        """Whatever goes wrong stops the arm; and all but a request to stop is held as a fault."""
        try:
            yield
        except BaseException as error:
            halted = self._halt()
            if halted and (isinstance(error, Stopped) or not isinstance(error, Exception)):
                raise
            cause = str(error) if isinstance(error, KeyplanError) else f"The driver raised {error!r}."
            self._latch.hold(f"{when}. {cause}" + ("" if halted else " The arm did not confirm that it stopped."))
            self._latch.check()

    def _halt(self) -> bool:
        try:
            self._arm.stop()
        except Exception:
            log.exception("The arm did not take the order to stop. Use its emergency stop.")
            return False
        return True

    def _check_stop(self, leg: Leg) -> None:
        if self._stop.is_set():
            raise Stopped(f"during the {leg.name}, and stopped the arm where it was")

    def _check_controller(self) -> None:
        if fault := self._arm.fault():
            raise HardwareError(f"The arm reports: {fault}.")

    def _measure(self) -> Pose:
        pose = self._arm.pose()
        if not all(map(math.isfinite, (*_xyz(pose), pose.yaw, pose.tilt))):
            raise HardwareError("The arm's measured pose is not a finite number.")
        return pose

    def _at(self, pose: Pose, target: Pose) -> bool:
        near = math.dist(_xyz(pose), _xyz(target)) <= self._tolerance
        return near and max(_turn(pose, target), pose.tilt) <= MAX_ANGLE


def _xyz(pose: Pose) -> tuple[float, float, float]:
    return pose.x, pose.y, pose.z


def _turn(pose: Pose, target: Pose) -> float:
    return abs(math.remainder(pose.yaw - target.yaw, math.tau))


def _miss(pose: Pose, target: Pose) -> str:
    angle = math.degrees(max(_turn(pose, target), pose.tilt))
    return f"{math.dist(_xyz(pose), _xyz(target)) * 1000:.0f} mm and {angle:.0f} degrees from where it was sent"


def _detour(pose: Pose, start: Pose, end: Pose) -> float:
    offset, line = np.subtract(_xyz(pose), _xyz(start)), np.subtract(_xyz(end), _xyz(start))
    along = np.clip(offset @ line / (line @ line + 1e-18), 0, 1)
    return float(np.linalg.norm(offset - along * line))
