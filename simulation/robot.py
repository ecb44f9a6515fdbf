"""The simulator as one more robot: a camera and an arm that the daemon drives as it would real ones."""

import math
import time

import numpy as np

from keyplan.clients.hardware import Arm, Camera, Capture, Pose, Rig
from keyplan.core.setup import Board
from keyplan.simulation.trial import EngineName, Trial

TOOL_LENGTH = 0.15
PUSH_HEIGHT = 0.008
"""A tip below this many metres pushes what it meets."""
SQUARE = math.radians(2)
"""How far from square to its travel a board may be held."""


class SimulatedCamera(Camera):
    def __init__(self, trial: Trial) -> None:
        self._trial = trial

    def capture(self) -> Capture:
        shot = self._trial.shoot()
        return Capture(shot.rgb, np.round(shot.depth * 1000).astype(np.uint16), time.monotonic())


class SimulatedArm(Arm):
    """Every move is over at once. An unsafe one is a fault that nothing clears, which ends the trial."""

    simulated = True

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._pose = Pose(trial.layout.workspace.x[0], trial.layout.workspace.y[0], TOOL_LENGTH + 0.3)

    def pose(self) -> Pose:
        return self._pose

    def start_move(self, target: Pose, speed: float) -> None:
        if self.fault():
            return
        start, end = (np.array([pose.x, pose.y]) for pose in (self._pose, target))
        low, high = sorted(pose.z - TOOL_LENGTH for pose in (self._pose, target))
        if low < 0:
            self._trial.condemn("the tool struck the table")
        elif math.dist(start, end) > 1e-6 and low < max(thing.height for thing in self._trial.layout.items):
            if high > PUSH_HEIGHT:
                self._trial.condemn("the tool travelled below the tops of objects")
            elif not self._square(target):
                self._trial.condemn("the board was not held across its travel")
            else:
                self._trial.push(start, end)
        if not self.fault():
            self._pose = target

    def _square(self, target: Pose) -> bool:
        heading = math.atan2(target.y - self._pose.y, target.x - self._pose.x)
        skew = max(abs(math.sin(pose.yaw - heading)) for pose in (self._pose, target))
        return skew <= SQUARE or not isinstance(self._trial.layout.tool, Board)

    def moving(self) -> bool:
        return False

    def stop(self) -> None:
        """It is never under way."""

    def fault(self) -> str | None:
        return next(iter(self._trial.unsafe), None)


def rig_for(trial: Trial) -> Rig:
    """The rig of a trial, which can give its verdict afterwards."""
    return Rig(SimulatedCamera(trial), SimulatedArm(trial), trial.renderer.setup, TOOL_LENGTH)


def simulated_rig(task: str, seed: int = 0, engine: EngineName = "mujoco") -> Rig:
    return rig_for(Trial(task, seed, engine))
