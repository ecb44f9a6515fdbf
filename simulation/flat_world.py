"""The pymunk tabletop: a second opinion, on which no model is trained.

It differs from the MuJoCo one in kind. It is two-dimensional, with hard contacts; a piece's weight is spread
over its whole footprint; grains spin; and a rope has dry friction in its joints and no spring.
"""

from itertools import pairwise

import numpy as np
import pymunk

from keyplan.core.arrays import Floats
from keyplan.core.polygons import resample, rotation, signed_area, signed_distance
from keyplan.core.setup import Stick
from keyplan.simulation.contact import rope_axis
from keyplan.simulation.engine import GRAVITY, Engine, rope_joints
from keyplan.simulation.layout import Item, Layout
from keyplan.simulation.shapes import convex_parts, rectangle

TIMESTEP = 0.003
LINK = 0.0135
SHARPEST_BEND = 1.0


def _even_feet(footprint: Floats) -> Floats:
    """A grid of points over a footprint, centred like it on the origin."""
    (x0, y0), (x1, y1) = footprint.min(axis=0), footprint.max(axis=0)
    grid = np.stack(np.meshgrid(*(np.linspace(a, b, 13)[1::2] for a, b in ((x0, x1), (y0, y1)))), -1).reshape(-1, 2)
    feet = grid[signed_distance(grid, footprint) < 0]
    centred: Floats = feet - feet.mean(axis=0)
    return centred


class FlatWorld(Engine):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._space = pymunk.Space()
        self._space.iterations, self._space.collision_slop, self._space.collision_bias = 40, 5e-5, 1e-12
        self._tool = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        tool = layout.tool
        self._face = (
            pymunk.Circle(self._tool, tool.radius)
            if isinstance(tool, Stick)
            else pymunk.Poly(self._tool, rectangle(tool.thickness, tool.width).tolist())
        )
        # Pymunk multiplies the two shapes' coefficients.
        self._grip = layout.mutual_friction**0.5
        self._face.friction = layout.tool_friction / self._grip
        builders = {"rope": self._rope, "granular": self._grains}
        self._bodies = {i.id: builders.get(i.kind, self._piece)(i) for i in layout.items if i.kind != "mark"}
        self._run(0.1)

    def _body(self, position: Floats, mass: float, feet: Floats) -> pymunk.Body:
        """A body that rubs on the table at `feet`, which are given about its centre."""
        body = pymunk.Body(mass, 1.2 * mass * float((feet**2).sum(axis=1).mean()))
        body.position = position.tolist()
        self._space.add(body)
        for foot in feet.tolist():
            rubbing = pymunk.PivotJoint(self._space.static_body, body, (0, 0), foot)
            rubbing.max_bias, rubbing.max_force = 0, self.layout.table_friction * mass * GRAVITY / len(feet)
            self._space.add(rubbing)
        return body

    def _add(self, shape: pymunk.Shape) -> None:
        shape.friction = self._grip
        self._space.add(shape)

    def _piece(self, item: Item) -> list[pymunk.Body]:
        corners = item.points - item.position
        if item.movable:
            mass = item.density * signed_area(corners) * item.height
            body = self._body(item.position, mass, _even_feet(corners))
        else:
            body = pymunk.Body(body_type=pymunk.Body.STATIC)
            body.position = item.position.tolist()
            self._space.add(body)
        for part in convex_parts(corners, item.kind == "t_block"):
            self._add(pymunk.Poly(body, part.tolist()))
        return [body]

    def _grains(self, item: Item) -> list[pymunk.Body]:
        feet = np.array([[-0.5, 0], [0.5, 0]]) * item.radius
        bodies = [self._body(centre, 4 * item.density * item.radius**3, feet) for centre in item.points]
        for body in bodies:
            self._add(pymunk.Circle(body, item.radius))
        return bodies

    def _rope(self, item: Item) -> list[pymunk.Body]:
        joints = rope_joints(item, LINK)
        links = np.diff(joints, axis=0)
        length = float(np.hypot(*links.T).mean())
        mass = item.density * np.pi * item.radius**2 * length
        bodies = [self._body((a + b) / 2, mass, np.array([a - b, b - a]) / 4) for a, b in pairwise(joints)]
        for body, ends in zip(bodies, pairwise(rope_axis(item.at(joints))), strict=True):
            a, b = np.subtract(ends, body.position).tolist()
            self._add(pymunk.Segment(body, a, b, item.radius))
        turns = np.diff(np.unwrap(np.arctan2(links[:, 1], links[:, 0])))
        for (one, other), joint, turn in zip(pairwise(bodies), joints[1:-1], turns, strict=True):
            pin, bending = pymunk.PivotJoint(one, other, joint.tolist()), pymunk.SimpleMotor(one, other, 0)
            pin.collide_bodies, pin.error_bias = False, 1e-20
            bending.max_force = self.layout.table_friction * mass * GRAVITY / length * item.stiffness**2 / 2
            limit = pymunk.RotaryLimitJoint(one, other, -SHARPEST_BEND - turn, SHARPEST_BEND - turn)
            self._space.add(pin, bending, limit)
        return bodies

    def _points(self, item: Item) -> Floats:
        bodies = self._bodies[item.id]
        if item.kind == "granular":
            return np.array([body.position for body in bodies])
        if item.kind == "rope":
            halves = np.diff(rope_joints(item, LINK), axis=0) / 2
            ends = [body.local_to_world(half) for body, half in zip(bodies, halves.tolist(), strict=True)]
            return resample(np.array([bodies[0].local_to_world((-halves[0]).tolist()), *ends]), len(item.points))
        corners: Floats = (item.points - item.position) @ rotation(bodies[0].angle) + np.array(bodies[0].position)
        return corners

    def _run(self, seconds: float) -> None:
        steps = max(round(seconds / TIMESTEP), 1)
        for _ in range(steps):
            self._space.step(seconds / steps)

    def _lower(self, centre: Floats, heading: float) -> None:
        self._tool.position, self._tool.angle = centre.tolist(), heading
        self._space.add(self._tool, self._face)

    def _slide(self, shift: Floats, seconds: float) -> None:
        self._tool.velocity = (shift / seconds).tolist()
        self._run(seconds)

    def _lift(self) -> None:
        self._space.remove(self._tool, self._face)
        self._run(0.2)
