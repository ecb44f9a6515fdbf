"""The environment as a camera and an arm. One pixel is a millimetre; only observations and `env.step` are used."""

import time

import cv2
import gymnasium
import numpy as np
import shapely

from keyplan.benchmarks.pusht.steering import SIZE, commands, way_round
from keyplan.clients.hardware import Arm, Camera, Capture, Pose, Rig
from keyplan.core.arrays import Floats, Rgb
from keyplan.core.setup import Setup

STEPS = 300
RADIUS = 15
TOOL_LENGTH = 0.1
DISTANCE = 10.0
"""The picture has no perspective, so the camera is declared far away."""
SETUP = Setup.model_validate(
    {
        "camera": {
            **dict.fromkeys(("width", "height"), SIZE),
            **dict.fromkeys(("fx", "fy"), 1000 * DISTANCE),
            **dict.fromkeys(("cx", "cy"), SIZE / 2),
            "camera_to_world": [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, DISTANCE], [0, 0, 0, 1]],
        },
        "workspace": {"x": (-0.255, 0.255), "y": (-0.255, 0.255)},
        "tool": {"kind": "stick", "radius": RADIUS / 1000},
    }
)


def to_world(pixels: Floats) -> Floats:
    metres: Floats = (pixels - SIZE / 2) * [0.001, -0.001]
    return metres


def to_pixel(pose: Pose) -> Floats:
    return np.array([1000 * pose.x + SIZE / 2, SIZE / 2 - 1000 * pose.y])


class Game(Camera, Arm):
    """A lifted move costs nothing until the tool comes down: the pusher then goes there round the block."""

    simulated = True

    def __init__(self, seed: int, limit: int = STEPS) -> None:
        self._env = gymnasium.make(
            "gym_pusht:gym_pusht/PushT-v0",
            obs_type="pixels_agent_pos",
            observation_width=SIZE,
            observation_height=SIZE,
            max_episode_steps=limit,
        )
        self._seen, _ = self._env.reset(seed=seed)
        self._pose, self._exploring = Pose(-0.25, -0.25, TOOL_LENGTH + 0.3), limit > STEPS
        self.steps, self.success, self.over = 0, False, False
        for _ in range(4):  # The block may start inside the pusher or a wall, and takes a few steps to slide out.
            self._go(self._seen["agent_pos"], 1)

    @property
    def rig(self) -> Rig:
        return Rig(self, self, SETUP, TOOL_LENGTH)

    def _mask(self) -> Rgb:
        """The block's pixels, less the 2-pixel border that is drawn round it."""
        red, green, blue = np.moveaxis(self._seen["pixels"].astype(int), -1, 0)
        grey = ((blue > red + 15) & (blue < red + 60) & (blue >= green)).astype(np.uint8)
        mask: Rgb = cv2.erode(grey, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
        return mask

    def capture(self) -> Capture:
        """The pusher and the painted goal are blanked: with no depth or shadow, they look as solid as the block."""
        return Capture(np.where(self._mask()[..., None], self._seen["pixels"], 255), None, time.monotonic())

    def _block(self) -> shapely.Polygon:
        outlines = cv2.findContours(self._mask(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return shapely.Polygon(max(outlines, key=cv2.contourArea)[:, 0]).buffer(0).simplify(1)

    def _go(self, end: Floats, pace: float) -> None:
        for action in commands(self._seen["agent_pos"], end, pace):
            if not self.over:
                self._seen, _, solved, out_of_steps, _ = self._env.step(action.astype(np.float32))
                self.steps, self.success = self.steps + 1, bool(solved)
                self.over = bool(out_of_steps or (solved and not self._exploring))

    def start_move(self, target: Pose, speed: float) -> None:
        was_down, is_down = (pose.z < TOOL_LENGTH + 0.01 for pose in (self._pose, target))
        if is_down and was_down:
            self._go(to_pixel(target), 30)
        elif is_down:
            for waypoint in way_round(self._block(), self._seen["agent_pos"], to_pixel(target), RADIUS):
                self._go(waypoint, 130)
        self._pose = target

    def pose(self) -> Pose:
        return self._pose

    def moving(self) -> bool:
        return False

    def stop(self) -> None:
        """It is never under way."""

    def fault(self) -> str | None:
        return "the environment's episode is over" if self.over else None
