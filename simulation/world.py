"""The MuJoCo tabletop."""

import mujoco
import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.polygons import resample, rotation
from keyplan.simulation.engine import Engine
from keyplan.simulation.layout import Item, Layout
from keyplan.simulation.mjcf import TIMESTEP, model_xml

PARKED = (50.0, 50.0, 0.0)
RESTING = 0.0002
"""Things are at rest once nothing moves this many metres in a tenth of a second."""


class World(Engine):
    """Rigid-body physics with soft contacts. The dynamics models are trained on it."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._model = mujoco.MjModel.from_xml_string(model_xml(layout))
        self._data = mujoco.MjData(self._model)
        owners = np.array([self._model.body(n).name.partition(".")[0] for n in range(self._model.nbody)])
        self._bodies = {item.id: np.flatnonzero(owners == item.id) for item in layout.items}
        self._memory = np.zeros(self._model.nq)
        for rope in (item for item in layout.items if item.kind == "rope"):
            links = self._bodies[rope.id]
            # Equally soft contacts, so that every link carries the same share of the rope's weight.
            self._model.body_invweight0[links, 0] = 1 / self._model.body_mass[links]
            hinges = self._model.body_jntadr[links[1:]]
            self._memory[self._model.jnt_qposadr[hinges]] = rope.memory
        self._take_set()
        self._lift()

    def _take_set(self) -> None:
        """Let ropes adopt part of their present bends."""
        self._model.qpos_spring[:] = self._memory * self._data.qpos

    def _points(self, item: Item) -> Floats:
        bodies = self._bodies[item.id]
        centres: Floats = self._data.xpos[bodies, :2]
        if item.kind == "granular":
            return centres
        if item.kind == "rope":
            return resample(np.vstack([centres, self._data.site(item.id).xpos[:2]]), len(item.points))
        yaw = self._data.qpos[self._model.jnt_qposadr[self._model.body_jntadr[bodies[0]] + 3]]
        corners: Floats = (item.points - item.position) @ rotation(yaw) + centres[0]
        return corners

    def _lower(self, centre: Floats, heading: float) -> None:
        self._data.qpos[:3] = *centre, heading

    def _slide(self, shift: Floats, seconds: float) -> None:
        steps = max(round(seconds / TIMESTEP), 1)
        self._data.qvel[:3] = *(shift / (steps * TIMESTEP)), 0.0
        mujoco.mj_step(self._model, self._data, steps)

    def _lift(self) -> None:
        self._data.qpos[:3], self._data.qvel[:3] = PARKED, 0.0
        mujoco.mj_kinematics(self._model, self._data)
        for _ in range(8):
            before = self._data.xpos.copy()
            mujoco.mj_step(self._model, self._data, round(0.1 / TIMESTEP))
            if np.abs(self._data.xpos - before).max() < RESTING:
                break
        self._take_set()
