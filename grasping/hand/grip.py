"""The hand and one thing in MuJoCo: close the fingers on it, then shake it.

The palm stands still at the origin and the thing moves, so every pose is read off the thing.
"""

from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from keyplan.core.arrays import Floats
from keyplan.grasping.hand.distances import CONTACT_M, height, nearest
from keyplan.grasping.hand.model import JOINTS, MIDDLE, load_hand
from keyplan.simulation.tools.convex import convex_pieces

PULLS = 6
STEP_S, PULL_S, GRAVITY = 0.004, 0.4, 9.81
SLIP_M, SLIP_RAD = 0.05, np.radians(15)
DENSITY, MASS_KG = 2000.0, (0.05, 0.5)
"""What a thing of unknown mass is taken to weigh."""
TABLE_MARGIN_M = 0.001
CLOSING = np.array([*[0, 1, 0.8, 0.9] * 3, 0, 0, 1, 0.8, 0.9, 0, 0.6, 0.3, -1, -0.6])
"""How far each joint turns as its finger closes."""
STIFFNESS, SQUEEZE_RAD = 5.0, 0.1
"""A holding motor's N m a radian, and how far past the touch it is driven: about 6 N at a fingertip."""
REOPEN_RAD = 0.15
GENTLE_RAD = 0.2
"""The furthest that a closing motor, of 1 N m a radian, leads its joint."""
_CLOSING_DAMPING = np.repeat([0.015, 150, 0.6], [JOINTS, 3, 3])
FINGER_OF_JOINT = np.repeat(np.arange(5), [4, 4, 4, 5, 5])
FINGER_OF_LINK = np.array([5, 5, 0, 0, 0, 1, 1, 1, 2, 2, 2, 5, 3, 3, 3, 4, 4, 4])
"""The first finger is 0, the thumb 4 and the palm 5."""
_PULLS = np.array([[0, -1, 0], [1, 0, 0], [-1, 0, 0], [0, 0, 1], [0, 0, -1], [0, 1, 0]])


class Grasp(NamedTuple):
    """`pose` takes the palm's frame to the thing's."""

    pose: Floats
    joints: Floats

    def nudged(self, rng: Generator) -> "Grasp":
        """Moved by a few millimetres and degrees about the middle of the grip."""
        step = np.eye(4)
        step[:3, :3] = Rotation.from_rotvec(rng.normal(0, 0.08, 3)).as_matrix()
        step[:3, 3] = MIDDLE - step[:3, :3] @ MIDDLE + rng.normal(0, 0.003, 3)
        return Grasp(self.pose @ step, self.joints + rng.normal(0, 0.05, JOINTS))


class Grip:
    """Of the solid under `points`. A `table` (a, b, c, d) stops the fingers while they close, and is then gone.

    It is shaken as if it were `load` times as heavy, and `mass` is then that.
    """

    def __init__(self, points: Floats, table: Floats | None = None, mass: float | None = None, load: float = 1) -> None:
        self.table, self._points, self._centre = table, points[:6000], points.mean(axis=0)
        spec = load_hand().spec.copy()
        self.mass = load * _add_thing(spec, points - self._centre, mass)
        if table is not None:
            _add_table(spec, table[:3], table[3] + table[:3] @ self._centre)
        spec.option.timestep, spec.option.impratio, spec.option.tolerance = STEP_S, 10, 1e-5
        spec.option.integrator, spec.option.cone = (
            mujoco.mjtIntegrator.mjINT_IMPLICITFAST,
            mujoco.mjtCone.mjCONE_ELLIPTIC,
        )
        spec.option.gravity = [0, 0, 0]
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MULTICCD | mujoco.mjtDisableBit.mjDSBL_FRICTIONLOSS
        self._model = model = spec.compile()
        self._data = mujoco.MjData(model)
        self._motors = model.actuator_trnid[:, 0]
        self._table_geoms = [] if table is None else [model.geom("table").id]

    def close(self, grasp: Grasp, towards: Floats) -> Grasp:
        """Turns the joints gently `towards` these angles, while the thing yields a little, and then squeezes."""
        model, data = self._start(grasp)
        usual = model.dof_damping.copy()
        model.dof_damping, model.geom_conaffinity[self._table_geoms] = _CLOSING_DAMPING, 1
        self._stiffen(1)
        stages = max(round(np.abs(towards - grasp.joints).max() / 0.1), 1)
        for stage in range(1, stages + 5):
            aim = grasp.joints + (towards - grasp.joints) * min(stage / stages, 1)
            now = data.qpos[:JOINTS]
            data.ctrl = np.clip(aim, now - GENTLE_RAD, now + GENTLE_RAD)[self._motors]
            mujoco.mj_step(model, data, 5)
        model.dof_damping[JOINTS:] /= 30
        self._stiffen(STIFFNESS)
        for _ in range(3):
            self._squeeze(8)
        model.dof_damping, model.geom_conaffinity[self._table_geoms] = usual, 0
        return self._grasp()

    def close_again(self, grasp: Grasp) -> Grasp:
        """Of a hand that is about closed: opens it a little, lifts it off the table and closes it."""
        hand, pose = load_hand(), grasp.pose.copy()
        opened = np.clip(grasp.joints - REOPEN_RAD * CLOSING, *hand.limits.T)
        if self.table is not None:
            pose[:3, 3] += self.table[:3] * max(2 * TABLE_MARGIN_M - height(hand.links(pose, opened), self.table), 0)
        return self.close(Grasp(pose, opened), grasp.joints + 2 * REOPEN_RAD * CLOSING)

    def shake(self, grasp: Grasp, spare: int = PULLS) -> list[Grasp]:
        """Squeezes, then lets gravity pull in each of the palm's six directions, until more than `spare` have failed.

        Gives the hand after each pull that it withstood.
        """
        model, data = self._start(grasp)
        self._stiffen(STIFFNESS)
        self._squeeze(10)
        squeezed, after = (data.qpos.copy(), data.qvel.copy()), []
        for pull in _PULLS:
            data.qpos, data.qvel = squeezed
            data.xfrc_applied[-1, :3] = pull * GRAVITY * self.mass
            for _ in range(4):
                mujoco.mj_step(model, data, round(PULL_S / STEP_S / 4))
                if self._slipped(grasp):
                    break
            else:
                after.append(self._grasp())
                continue
            spare -= 1
            if spare < 0:
                break
        return after

    def _start(self, grasp: Grasp) -> tuple[Any, Any]:
        mujoco.mj_resetData(self._model, self._data)
        turn = grasp.pose[:3, :3].T
        quaternion = np.empty(4)
        mujoco.mju_mat2Quat(quaternion, turn.ravel())
        self._data.qpos = [*grasp.joints, *turn @ (self._centre - grasp.pose[:3, 3]), *quaternion]
        mujoco.mj_forward(self._model, self._data)
        return self._model, self._data

    def _stiffen(self, gain: float) -> None:
        self._model.actuator_gainprm[:, 0], self._model.actuator_biasprm[:, 1] = gain, -gain

    def _squeeze(self, steps: int) -> None:
        touching = nearest(load_hand().links(*self._grasp()), self._points)[0] < CONTACT_M
        squeezing = np.isin(FINGER_OF_JOINT, FINGER_OF_LINK[touching])
        self._data.ctrl = (self._data.qpos[:JOINTS] + SQUEEZE_RAD * CLOSING * squeezing)[self._motors]
        mujoco.mj_step(self._model, self._data, steps)

    def _grasp(self) -> Grasp:
        qpos, turn, pose = self._data.qpos, np.empty(9), np.eye(4)
        mujoco.mju_quat2Mat(turn, qpos[-4:])
        pose[:3, :3] = turn.reshape(3, 3).T
        pose[:3, 3] = self._centre - pose[:3, :3] @ qpos[-7:-4]
        return Grasp(pose, np.clip(qpos[:JOINTS], *load_hand().limits.T))

    def _slipped(self, start: Grasp) -> bool:
        before, now = start.pose, self._grasp().pose
        places = [(self._centre - pose[:3, 3]) @ pose[:3, :3] for pose in (before, now)]
        cosine = (np.sum(before[:3, :3] * now[:3, :3]) - 1) / 2
        return not (np.linalg.norm(places[1] - places[0]) < SLIP_M and cosine > np.cos(SLIP_RAD))


_HARD: dict[str, Any] = {
    "contype": 0,
    "priority": 1,
    "solref": [0.008, 1],
    "solimp": [0.97, 0.995, 0.001, 0.5, 2],
    "margin": 0.0005,
}


def _add_thing(spec: Any, points: Floats, mass: float | None) -> float:
    """Gives its mass, which is spread evenly through it."""
    pieces = convex_pieces(points)
    volume = sum(piece.volume for piece in pieces)
    mass = mass or float(np.clip(volume * DENSITY, *MASS_KG))
    body = spec.worldbody.add_body(name="thing")
    body.add_freejoint()
    for n, piece in enumerate(pieces):
        spec.add_mesh(name=str(n), uservert=piece.points[piece.vertices].ravel(), maxhullvert=48)
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH,
            meshname=str(n),
            density=mass / volume,
            condim=4,
            friction=[1, 0.005, 0],
            **_HARD,
        )
    return mass


def _add_table(spec: Any, normal: Floats, centre_height: float) -> None:
    spec.body("thing").add_geom(
        name="table",
        type=mujoco.mjtGeom.mjGEOM_BOX,
        size=[1, 1, 0.1],
        pos=normal * (TABLE_MARGIN_M + 0.001 - centre_height - 0.1),
        quat=Rotation.align_vectors(normal, [0, 0, 1])[0].as_quat(scalar_first=True),
        mass=0,
        condim=1,
        **_HARD,
    )
