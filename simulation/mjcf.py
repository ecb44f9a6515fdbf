"""A layout as a MuJoCo model.

Things slide in x, y and z, and all but grains also yaw, so nothing topples or rolls away. Pieces and ropes stand on
small feet, which alone touch the table. A piece's walls reach below the table, so that its contacts are level.
"""

import numpy as np
from numpy.typing import ArrayLike

from keyplan.core.arrays import Floats
from keyplan.core.polygons import arc_length, signed_area
from keyplan.core.setup import Stick
from keyplan.simulation.engine import GRAVITY, feet_of, rope_joints
from keyplan.simulation.layout import Item, Layout
from keyplan.simulation.shapes import convex_parts

TIMESTEP = 0.005
LINK = 0.018
WALL = 0.06
ARMATURE = 1e6
HEAVY = 50
"""Gravity is this many times stronger, and the table as many times more slippery, which leaves the drag as it is.
MuJoCo's convex friction lifts whatever slides; at 1 g things hop, and slip on the tool far too easily."""
FOOT = 0.003
SLIDES = "".join(f'<joint type="slide" axis="{axis}"/>' for axis in ("1 0 0", "0 1 0", "0 0 1"))
YAW = '<joint axis="0 0 1"/>'


def model_xml(layout: Layout) -> str:
    """The tool's joints come first. Bodies are named by item id: `o1`, or `o1.0`, `o1.1`, ... for links and grains."""
    builders = {"rope": _rope, "granular": _grains, "cube": _piece, "t_block": _piece, "obstacle": _piece}
    solid = [item for item in layout.items if item.kind != "mark"]
    grainy = any(item.kind == "granular" for item in solid)
    # MuJoCo scales its tolerance by the inertia in contact, which the tool's armature would swamp.
    tolerance = 1e-3 * min(map(_body_mass, solid), default=1.0) / ARMATURE
    meshes = "".join(
        f'<mesh name="{item.id}.{n}" vertex="{_text([[*xy, z] for xy in part for z in (-WALL, WALL)])}"/>'
        for item in solid
        if item.is_polygon
        for n, part in enumerate(_parts(item))
        if not _is_box(part)
    )
    return f"""<mujoco>
      <compiler angle="radian"/>
      <size memory="64M"/>
      <option timestep="{TIMESTEP}" gravity="0 0 {-GRAVITY * HEAVY}"
              integrator="implicitfast" cone="elliptic" solver="{"CG" if grainy else "Newton"}"
              iterations="100" tolerance="{tolerance}" sleep_tolerance="0.0005"><flag sleep="enable"/></option>
      <default><geom solref="0.01 1" solimp="0.95 0.99 0.001" friction="{layout.mutual_friction}"/></default>
      <asset>{meshes}</asset>
      <worldbody>
        {_tool(layout)}
        <geom type="plane" size="5 5 1" priority="1" friction="{layout.table_friction / HEAVY}" solimp="0.97 0.97 0.001"
              contype="0" conaffinity="2"/>
        {"".join(builders[item.kind](item, layout) for item in solid)}
      </worldbody>
    </mujoco>"""


def _text(values: ArrayLike) -> str:
    return " ".join(f"{value:.7g}" for value in np.ravel(values))


def _body_mass(item: Item) -> float:
    """Of a piece, a link or a grain."""
    if item.is_polygon:
        return item.density * signed_area(item.points) * item.height
    return item.density * np.pi * item.radius**2 * (LINK if item.kind == "rope" else 4 / 3 * item.radius)


def _tool(layout: Layout) -> str:
    """Its armature is so large that it keeps whatever velocity it is given."""
    tool = layout.tool
    shape = (
        f'type="capsule" size="{tool.radius} {WALL}"'
        if isinstance(tool, Stick)
        else f'type="box" size="{tool.thickness / 2} {tool.width / 2} {WALL}"'
    )
    joints = ('type="slide" axis="1 0 0"', 'type="slide" axis="0 1 0"', 'axis="0 0 1"')
    return f"""<body sleep="never">{"".join(f'<joint {joint} armature="{ARMATURE}"/>' for joint in joints)}
      <geom {shape} priority="1" friction="{layout.tool_friction}" solimp="0.99 0.998 0.001"/></body>"""


def _parts(item: Item) -> list[Floats]:
    return convex_parts(item.points - item.position, item.kind == "t_block")


def _is_box(part: Floats) -> bool:
    diagonals = np.linalg.norm(part[:2] - part[2:4], axis=1) if len(part) == 4 else None
    return diagonals is not None and np.allclose([np.ptp(diagonals), *(part[0] + part[2] - part[1] - part[3])], 0)


def _wall(name: str, part: Floats) -> str:
    if not _is_box(part):
        return f'<geom type="mesh" mesh="{name}"/>'
    side, other = part[1] - part[0], part[2] - part[1]
    return (
        f'<geom type="box" size="{np.hypot(*side) / 2} {np.hypot(*other) / 2} {WALL}" '
        f'pos="{_text(part.mean(axis=0))} 0" euler="0 0 {np.arctan2(side[1], side[0])}"/>'
    )


def _foot(place: ArrayLike, z: float) -> str:
    return f'<geom size="{FOOT}" pos="{_text(place)} {z}" mass="0" contype="2" conaffinity="0"/>'


def _piece(item: Item, _: Layout) -> str:
    """A rigid piece; an obstacle is one with no joints."""
    walls = "".join(_wall(f"{item.id}.{n}", part) for n, part in enumerate(_parts(item)))
    body = f'<body name="{item.id}" pos="{_text(item.position)} 0">{walls}'
    if not item.movable:
        return body + "</body>"
    mass = _body_mass(item)
    feet = feet_of(item)
    inertia = mass * float((feet**2).sum(axis=1).mean())
    spheres = "".join(_foot(foot, FOOT) for foot in feet)
    return (
        f'{body}{SLIDES}{YAW}<inertial pos="0 0 0" mass="{mass}" diaginertia="{_text([inertia] * 3)}"/>{spheres}</body>'
    )


def _grains(item: Item, _: Layout) -> str:
    geom = f'<geom size="{item.radius}" density="{item.density}" contype="3"/>'
    return "".join(
        f'<body name="{item.id}.{n}" pos="{_text(centre)} {item.radius}">{SLIDES}{geom}</body>'
        for n, centre in enumerate(item.points)
    )


def _rope(item: Item, layout: Layout) -> str:
    """A chain of capsules, each link along its own x axis. A yaw hinge reads zero where the rope is straight."""
    joints = rope_joints(item, max(LINK, arc_length(item.points) / 30))
    links = np.diff(joints, axis=0)
    lengths = np.hypot(*links.T)
    headings = np.unwrap(np.arctan2(links[:, 1], links[:, 0]))
    drag = layout.table_friction * item.density * np.pi * item.radius**2 * GRAVITY
    spring = drag * item.stiffness**3 / lengths.mean()
    mass = item.density * np.pi * item.radius**2 * lengths.mean()
    hinge = (
        f'armature="{mass * lengths.mean() ** 2 * 0.3}" damping="{spring * 0.02 + drag * 2e-6}" stiffness="{spring}"'
    )
    xml = ""
    for n, length in enumerate(lengths):
        if n:
            turn = headings[n] - headings[n - 1]
            xml += f'<body name="{item.id}.{n}" pos="{lengths[n - 1]} 0 0" euler="0 0 {turn}">'
            xml += f'<joint axis="0 0 1" ref="{turn}" range="-1.4 1.4" {hinge}/>'
        else:
            xml += f'<body name="{item.id}.0" pos="{_text(joints[0])} {item.radius}" euler="0 0 {headings[0]}">'
            xml += SLIDES + YAW
        first, last = item.radius * (n == 0), length - item.radius * (n == len(lengths) - 1)
        xml += f'<geom type="capsule" size="{item.radius}" fromto="{first} 0 0 {last} 0 0" mass="{mass}"/>'
        xml += _foot((length * n / (len(lengths) - 1), 0), FOOT - item.radius)
    return xml + f'<site name="{item.id}" pos="{lengths[-1]} 0 0"/>' + "</body>" * len(lengths)
