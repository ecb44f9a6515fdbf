"""The Shadow Hand of the gymnasium-robotics package, from the palm on.

In the palm's frame the fingers point along z, the palm faces -y and the thumb is at +x. Its links are the 15 capsules
and 3 boxes that the package collides with.
"""

import functools
import importlib.util
import threading
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np
import trimesh

from keyplan.core.arrays import Floats, Ints
from keyplan.core.errors import PlanError

PREFIX = "robot0:"
JOINTS, LINKS = 22, 18
MIDDLE = np.array([0.01, -0.045, 0.085])
"""About where a held thing is."""


class Solids(NamedTuple):
    """Boxes with rounded corners: a capsule has no width, and a box no radius. The columns of `axes` are a box's."""

    centres: Floats
    axes: Floats
    halves: Floats
    radii: Floats

    def moved(self, pose: Floats) -> "Solids":
        return self._replace(centres=self.centres @ pose[:3, :3].T + pose[:3, 3], axes=pose[:3, :3] @ self.axes)


WRIST = Solids(np.array([[0, 0, -0.08]]), np.eye(3)[None], np.array([[0, 0, 0.05]]), np.array([0.025]))
"""The room that the wrist needs behind the palm."""


class Hand:
    def __init__(self) -> None:
        self.spec = _fingers_and_palm()
        self._model = model = self.spec.compile()
        self._data, self._lock = mujoco.MjData(model), threading.Lock()
        self.joint_names = [model.joint(n).name.removeprefix(PREFIX) for n in range(JOINTS)]
        self.link_names = [model.geom(n).name.removeprefix(f"{PREFIX}C_") for n in range(LINKS)]
        self.limits: Floats = model.jnt_range.copy()
        boxes = model.geom_type == mujoco.mjtGeom.mjGEOM_BOX
        self._radii = np.where(boxes, 0, model.geom_size[:, 0])
        self._halves = np.where(boxes[:, None], model.geom_size, model.geom_size[:, [1]] * [0, 0, 1])

    def links(self, pose: Floats, joints: Floats) -> Solids:
        with self._lock:
            data = self._data
            data.qpos = joints
            mujoco.mj_kinematics(self._model, data)
            return Solids(data.geom_xpos, data.geom_xmat.reshape(-1, 3, 3), self._halves, self._radii).moved(pose)

    def mesh(self, pose: Floats, joints: Floats) -> tuple[Floats, Ints]:
        """The vertices and faces of the posed links."""
        links = self.links(pose, joints)
        vertices = [
            form.vertices @ axes.T + centre
            for form, centre, axes in zip(self._forms, links.centres, links.axes, strict=True)
        ]
        starts = np.cumsum([0, *map(len, vertices[:-1])])
        faces = [form.faces + start for form, start in zip(self._forms, starts, strict=True)]
        return np.concatenate(vertices), np.concatenate(faces)

    @functools.cached_property
    def _forms(self) -> list[Any]:
        """Faces are small, so that a distance to the vertices is close to one to the surface."""
        make: Any = trimesh.creation
        forms = [
            make.capsule(2 * half[2], radius, count=[10, 16]) if radius else make.box(2 * half)
            for half, radius in zip(self._halves, self._radii, strict=True)
        ]
        return [form.subdivide_to_size(0.008) for form in forms]


def _fingers_and_palm() -> Any:
    """The package's scene, less all that is not the palm, the fingers, their motors and their coupled last joints."""
    package = importlib.util.find_spec("gymnasium_robotics")
    if package is None or package.origin is None:
        raise PlanError("missing_extra", 'The hand\'s model is in gymnasium-robotics: pip install ".[server]".')
    spec = mujoco.MjSpec.from_file(str(Path(package.origin).parent / "envs/assets/hand/manipulate_block.xml"))
    arm = [spec.body(PREFIX + name) for name in ("hand mount", "forearm", "wrist", "palm")]
    for body in arm:
        body.pos, body.quat, body.alt.type = [0, 0, 0], [1, 0, 0, 0], mujoco.mjtOrientation.mjORIENTATION_QUAT
    links = [geom for geom in arm[-1].find_all("geom") if geom.name.startswith(f"{PREFIX}C_")]
    for geom in links:
        geom.material = ""
    unused = (
        *spec.sensors,
        *spec.sites,
        *(tendon for tendon in spec.tendons if not tendon.name.endswith("J1c")),
        *(part for part in (*spec.actuators, *spec.joints) if "WRJ" in part.name),
        *(geom for geom in spec.geoms if geom.name not in {link.name for link in links}),
        *(body for body in spec.worldbody.bodies if not body.name.startswith(PREFIX)),
        *spec.meshes,
        *spec.materials,
        *spec.textures,
    )
    for element in unused:
        spec.delete(element)
    spec.nstack = spec.njmax = spec.nconmax = -1
    spec.memory = 8 * 2**20
    return spec


@functools.cache
def load_hand() -> Hand:
    return Hand()
