"""A parallel gripper in MuJoCo that comes down at a pose, closes and lifts."""

from collections.abc import Iterator, Sequence
from typing import Any

import mujoco
import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from keyplan.core.arrays import Floats
from keyplan.core.grasps import Gripper
from keyplan.simulation.tools.catalogue import Specimen

FORCE_N, FRICTION = 70.0, 0.8
"""A Franka Hand's continuous force, and rubber on plastic."""
LIFT_M, FINGER_M = 0.15, 0.06
CELL_M = np.array([0.012, 0.012, 0.045])
STEP_S = 0.002
MASS_KG = {
    "hammer": 0.6,
    "pan": 0.6,
    "saw": 0.4,
    "bottle": 0.4,
    "mug": 0.3,
    "wrench": 0.25,
    "pliers": 0.25,
    "bowl": 0.25,
}
LIGHT_KG = 0.1
HEAD_DENSITY = {"hammer": 6.0}
"""Relative to the handle's."""
_SOLID = 'solref="0.004 1" solimp="0.98 0.999 0.001"'


def lifts(tools: Sequence[Specimen], pose: Floats, opening: float, gripper: Gripper) -> int | None:
    """Which tool hangs clear of the table after a lift and a half-second hold, if just one does."""
    near = {n: tool for n, tool in enumerate(tools) if _distance(tool, pose) < gripper.opening}
    model = mujoco.MjModel.from_xml_string(_world(near, pose, opening, gripper))
    data = mujoco.MjData(model)
    data.qpos[0] = data.ctrl[0] = LIFT_M
    for seconds, height, closed in ((0.5, 0.0, 0), (0.4, 0.0, 1), (0.6, LIFT_M, 1), (0.5, LIFT_M, 1)):
        start = data.ctrl[0]
        for share in np.linspace(0, 1, round(seconds / STEP_S / 5)):
            data.ctrl[:] = start + (height - start) * share**2 * (3 - 2 * share), closed * FORCE_N * 2
            mujoco.mj_step(model, data, 5)
    held = [n for n, tool in near.items() if _lowest(tool, data.body(f"tool{n}")) > 0.02]
    return held[0] if len(held) == 1 else None


def _distance(tool: Specimen, pose: Floats) -> float:
    return float(np.linalg.norm(tool.mesh.surface(500)[:, :2] - pose[:2, 3], axis=1).min())


def _lowest(tool: Specimen, body: Any) -> float:
    return float((tool.mesh.vertices @ body.xmat[6:] + body.xpos[2]).min())


def _numbers(values: Floats) -> str:
    return " ".join(f"{value:.5f}" for value in np.ravel(values))


def _pieces(tool: Specimen) -> Iterator[tuple[Floats, float]]:
    """Convex pieces, one for each cell of a grid that the surface passes through, with their relative masses."""
    mesh = tool.mesh
    points = mesh.surface(20_000)
    heads = mesh.vertices[mesh.part > 0]
    cells = np.unique(np.floor((points + 1e-4) / CELL_M), axis=0, return_inverse=True)[1].ravel()
    for cell in np.flatnonzero(np.bincount(cells) >= 6):
        inside = points[cells == cell]
        inside = inside + np.random.default_rng(0).uniform(-2e-4, 2e-4, inside.shape)
        hull = ConvexHull(inside)
        on_head = len(heads) and np.linalg.norm(heads - inside.mean(axis=0), axis=1).min() < CELL_M[0]
        yield inside[hull.vertices], hull.volume * (HEAD_DENSITY.get(tool.kind, 1.0) if on_head else 1.0)


def _world(tools: dict[int, Specimen], pose: Floats, opening: float, gripper: Gripper) -> str:
    assets, bodies = [], []
    for n, tool in tools.items():
        pieces = list(_pieces(tool))
        density = MASS_KG.get(tool.kind, LIGHT_KG) / sum(weight for _, weight in pieces)
        geoms = ""
        for k, (corners, weight) in enumerate(pieces):
            assets.append(f'<mesh name="m{n}_{k}" vertex="{_numbers(corners)}" maxhullvert="24"/>')
            geoms += f'<geom type="mesh" mesh="m{n}_{k}" mass="{weight * density:.9f}"/>'
        bodies.append(f'<body name="tool{n}"><freejoint/>{geoms}</body>')
    fingers = "".join(
        f'<body pos="{side * (opening + gripper.finger) / 2} 0 {-FINGER_M / 2}">'
        f'<joint name="{name}" type="slide" axis="{-side} 0 0" range="0 {opening / 2}" damping="500" armature="2"/>'
        f'<geom type="box" size="{gripper.finger / 2} {gripper.jaw / 2} {FINGER_M / 2}" mass="0.05" contype="0" '
        f'priority="1" condim="4" friction="{FRICTION} 0.005"/></body>'
        for name, side in (("left", -1), ("right", 1))
    )
    turn = _numbers(Rotation.from_matrix(pose[:3, :3]).as_quat(scalar_first=True))
    return f"""<mujoco>
      <option timestep="{STEP_S}" integrator="implicitfast" cone="elliptic" impratio="10"/>
      <default><geom friction="0.5" {_SOLID}/></default>
      <asset>{"".join(assets)}</asset>
      <worldbody>
        <geom type="plane" size="0 0 1" contype="0"/>
        <body pos="{_numbers(pose[:3, 3])}" quat="{turn}" gravcomp="1">
          <inertial pos="0 0 0" mass="1" diaginertia="0.01 0.01 0.01"/>
          <joint name="lift" type="slide" axis="0 0 -1"/>{fingers}
        </body>
        {"".join(bodies)}
      </worldbody>
      <tendon><fixed name="jaws"><joint joint="left" coef="0.5"/><joint joint="right" coef="0.5"/></fixed></tendon>
      <equality><joint joint1="left" joint2="right" {_SOLID}/></equality>
      <actuator><position joint="lift" kp="8000" kv="150" forcerange="-60 60"/><motor tendon="jaws"/></actuator>
    </mujoco>"""
