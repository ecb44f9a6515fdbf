"""Tools with every part named, stretched and bent beyond the catalogue's proportions. Parts may overlap."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from keyplan.core.arrays import Floats, Mask
from keyplan.simulation.tools import plain
from keyplan.simulation.tools.catalogue import MAKERS
from keyplan.simulation.tools.forms import HEAD, Mesh, joined
from keyplan.simulation.tools.raster import rasterise
from keyplan.simulation.tools.styles import Style

PARTS = (
    *("handle", "head", "tip", "blade", "shaft", "jaws", "bristles", "frame", "claw", "face"),
    *("body", "rim", "inside", "base", "neck", "cap"),
)
KINDS = tuple(MAKERS)
VESSELS = ("mug", "pan", "bowl")
_HELD_END = {
    **dict.fromkeys(("sponge", "ruler", "other", "bowl", "bottle"), ("body",)),
    "pen": ("handle", "body"),
    "hammer": ("handle", "shaft"),
}
_WORKING_END = {
    **dict.fromkeys(("knife", "scissors", "spatula", "saw"), ("head", "blade")),
    **dict.fromkeys(("pliers", "wrench"), ("head", "jaws")),
    **dict.fromkeys(("mug", "pan"), ("body",)),
    "screwdriver": ("head", "blade", "shaft"),
    "bottle": (),
}
_POINTED = ("knife", "scissors", "screwdriver", "pliers", "pen", "fork", "spoon", "spatula", "paintbrush")
TIP_M, RIM_M = 0.03, 0.012
_ALL_ROUND = np.array([*product((-1.0, 1.0), repeat=3), *np.eye(3), *-np.eye(3)])


@dataclass(frozen=True)
class Surface:
    """`parts` (N, len(PARTS)) says which parts each of the `points` is in."""

    kind: str
    points: Floats
    parts: Mask

    def part(self, *names: str) -> Mask:
        """Which points are in any of these parts."""
        return np.asarray(self.parts[:, [PARTS.index(name) for name in names]].any(axis=1))


@dataclass(frozen=True)
class Labelled(Surface):
    """A tool at rest on z = 0."""

    mesh: Mesh


def labelled_tool(kind: str, rng: Generator, count: int) -> Labelled:
    """Of up to `count` points. Most tools lose those where one piece is buried in another, as a scan would."""
    style = Style(rng)
    pieces = (plain.MAKERS if kind in plain.MAKERS and style.chance(0.35) else MAKERS)[kind](style)
    drawn = joined(pieces)
    mesh = replace(drawn, vertices=_warped(drawn.vertices, kind in VESSELS, style)).at_rest()
    points, faces = mesh.sampled(count, rng)
    if style.chance(0.8):
        outer = np.any([visible(mesh, points, toward) for toward in _ALL_ROUND], axis=0)
        points, faces = points[outer], faces[outer]
    names = np.repeat([piece.name for piece in pieces], [len(piece.faces) for piece in pieces])[faces]
    where = _on_faces(points, mesh.vertices[mesh.faces[faces]], drawn.vertices[drawn.faces[faces]])
    found = _parts(kind, where, drawn.face_normals()[faces], drawn.part[drawn.faces[faces, 0]] == HEAD, names)
    parts = np.column_stack([found.get(part, np.zeros(len(points), bool)) for part in PARTS])
    return Labelled(kind, points, parts, mesh)


def visible(mesh: Mesh, points: Floats, toward: Floats) -> Mask:
    """Which points of the surface are seen from far off in this direction, at a pixel a millimetre."""
    turn = Rotation.align_vectors([0, 0, -1], toward)[0].as_matrix().T * 1000
    vertices, places = mesh.vertices @ turn, points @ turn
    corner = vertices.min(axis=0) - [1, 1, 1e5]
    vertices, places = vertices - corner, places - corner
    front = np.full(vertices[:, 1::-1].max(axis=0).astype(int) + 2, np.inf, np.float32)
    rasterise(vertices[:, :2].copy(), vertices[:, 2].copy(), mesh.faces, front)
    u, v = places[:, :2].round().astype(int).T
    return np.asarray(places[:, 2] < front[v, u] + 1)


def _on_faces(points: Floats, corners: Floats, other_corners: Floats) -> Floats:
    """Where points on triangles (N, 3, 3) lie on the same triangles moved."""
    a, b, c = (corners - points[:, None]).transpose(1, 0, 2)
    weights = np.linalg.norm(np.stack([np.cross(b, c), np.cross(c, a), np.cross(a, b)], axis=1), axis=2) + 1e-18
    return np.asarray((other_corners * weights[..., None]).sum(axis=1) / weights.sum(axis=1, keepdims=True))


def _warped(vertices: Floats, round_: bool, s: Style) -> Floats:
    """Each end gets a length of its own, the girth varies along the tool, and it may curve."""
    x, across = vertices[:, 0], vertices[:, 1:]
    mirror = np.array([s.rng.choice([-1, 1]), 1])
    if round_:
        wide, tall = s.rough([1, 1], 0.18)
        return np.column_stack([x * wide, across * [wide, tall] * mirror])
    knots = np.linspace(x.min(), x.max(), 4)
    girth = np.column_stack([np.interp(x, knots, s.rough(np.ones(4), 0.15)) for _ in range(2)]) * s.rough([1, 1], 0.15)
    along = x * np.where(x < 0, *s.rough([1, 1], 0.2))
    bend = s.rng.normal(0, 0.25, 2) * s.chance(0.3) * along[:, None] ** 2
    return np.column_stack([along, (across * girth + bend) * mirror])


def _parts(kind: str, points: Floats, normals: Floats, head: Mask, names: np.ndarray) -> dict[str, Mask]:
    """Of points on the tool as its maker drew it."""
    x, y, z = points.T
    found = dict.fromkeys(_HELD_END.get(kind, ("handle",)), ~head)
    found |= dict.fromkeys(_WORKING_END.get(kind, ("head",)), head)
    found |= {name: names == name for name in ("bristles", "frame", "neck", "cap")}
    if kind in _POINTED:
        found["tip"] = head & (x > x.max() - min(TIP_M, x.max() * 0.6))
    if kind == "saw":
        found["blade"] = head & ~found["frame"]
    if kind == "hammer":
        mallet = (names == "mallet").any()
        found["face"] = head & ((np.abs(y) if mallet else y) > y.max() * 0.55)
        found["claw"] = head & (y < -0.016) & ~mallet
    if kind == "bottle":
        found["base"] = x < x.min() + RIM_M
    if kind in VESSELS:
        vessel = names == "vessel"
        top = z[vessel].max()
        outward = (normals[:, :2] * points[:, :2]).sum(axis=1) - normals[:, 2] * (top - z)
        found["rim"] = vessel & (z > top - RIM_M) & (np.hypot(x, y) > np.hypot(x, y)[vessel].max() - 2 * RIM_M)
        found["inside"] = vessel & (outward < 0) & (z < top - 0.001)
        found["base"] = vessel & (z < RIM_M) & ~found["inside"]
    return found
