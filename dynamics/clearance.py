"""What a stroke must keep clear of: everything as the tool comes down, and then fences and the workspace's edge."""

import math

from keyplan.core.arrays import Floats
from keyplan.dynamics.bodies import Bodies
from keyplan.dynamics.compiled import kernel
from keyplan.dynamics.contact import Motion, apart, gap, moving

DRIFT = 0.15
"""Predictions drift, so a body that has been pushed this many metres keeps twice as far from a fence."""
LOOSE_DRIFT = 3.0
"""Grains spill and ropes swing out of their predicted way, so they count as pushed this many times the stroke."""


@kernel
def place_tool(bodies: Bodies, motion: Motion, x: float, y: float, cos: float, sin: float, half: float) -> None:
    motion.pose[0, 0], motion.pose[0, 1] = x, y
    for i in range(bodies.first[1]):
        motion.vertices[i, 0], motion.vertices[i, 1] = x + (1 - 2 * i) * half * sin, y - (1 - 2 * i) * half * cos


@kernel
def _landing_gap(bodies: Bodies, motion: Motion, body: int) -> float:
    """The tool's gap to a body; none where a board lies right across it."""
    v, first, end = motion.vertices, bodies.first[body], bodies.first[body + 1]
    ex, ey = v[bodies.first[1] - 1, 0] - v[0, 0], v[bodies.first[1] - 1, 1] - v[0, 1]
    for i in range(first, end):
        j = i + 1 if i + 1 < end else first
        ax, ay, bx, by = v[i, 0] - v[0, 0], v[i, 1] - v[0, 1], v[j, 0] - v[0, 0], v[j, 1] - v[0, 1]
        straddles = (ex * ay - ey * ax) * (ex * by - ey * bx) < 0
        if straddles and (ax * by - ay * bx) * ((ax - ex) * (by - ey) - (ay - ey) * (bx - ex)) < 0:
            return 0.0
    return gap(bodies, v, 0, body) - bodies.face


@kernel
def land(bodies: Bodies, motion: Motion, stroke: Floats, clearance: float) -> None:
    """Move a stroke's start back until the tool lands `clearance` from the bodies, which are at rest.

    Its length becomes NaN if that takes over 30 cm.
    """
    cos, sin, back = math.cos(stroke[2]), math.sin(stroke[2]), 0.0
    while back < 0.3:
        x, y, short = stroke[0] - back * cos, stroke[1] - back * sin, 0.0
        place_tool(bodies, motion, x, y, cos, sin, bodies.bound[0] - bodies.radius[0] - bodies.face)
        for b in range(1, len(bodies.radius)):
            wanted = max(clearance, bodies.keep[b]) + (0.003 if bodies.rope[b] >= 0 else 0.0)
            ahead = abs((bodies.centre[b, 0] - x) * cos + (bodies.centre[b, 1] - y) * sin)
            level = ahead <= bodies.radius[0] + bodies.face + bodies.bound[b] + wanted
            if level and not apart(motion, 0, b, bodies.bound[0] + bodies.bound[b] + wanted):
                short = max(short, wanted - _landing_gap(bodies, motion, b))
        if short < 1e-9:
            stroke[0], stroke[1], stroke[3] = x, y, stroke[3] + back
            return
        back += max(short, 0.002)
    stroke[3] = math.nan


@kernel
def trespass(bodies: Bodies, motion: Motion, gone: float) -> bool:
    """Whether the tool or a moving body is too near a fence, or past the limits, `gone` metres into a stroke.

    A body that began too near, or outside, may stay so but not get worse.
    """
    pose, centre, limits = motion.pose, bodies.centre, bodies.limits
    for b in range(len(pose)):
        if not moving(motion, b):
            continue
        for i in range(bodies.first[b], bodies.first[b + 1] if b else 0):
            for axis in range(2):
                at, began = motion.vertices[i, axis], bodies.core[i, axis]
                low, high = limits[axis] + bodies.radius[b], limits[axis + 2] - bodies.radius[b]
                if at < min(low, began - 0.002) or at > max(high, began + 0.002):
                    return True
        if not len(bodies.fences):
            continue
        travel = math.sqrt((pose[b, 0] - centre[b, 0]) ** 2 + (pose[b, 1] - centre[b, 1]) ** 2) if b else 0.0
        if b and bodies.mobility[b, 1] == 0:
            travel = LOOSE_DRIFT * gone
        for fence in bodies.fences:
            wanted = bodies.keep[fence] * (1 + travel / DRIFT)
            if apart(motion, b, fence, bodies.bound[b] + bodies.bound[fence] + wanted):
                continue
            now = gap(bodies, motion.vertices, b, fence)
            if now < wanted and (b == 0 or now < gap(bodies, bodies.core, b, fence) - 2e-4):
                return True
    return False
