"""Triangle meshes with a look and a part on every vertex, and the two forms that all tools are made of. Metres."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.interpolate import PchipInterpolator
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from keyplan.core.arrays import Floats, Ints

HANDLE, HEAD = 0, 1
"""The two parts of a tool: where a person holds it, and where it does its work."""
SIDES = 12


@dataclass(frozen=True)
class Finish:
    """A surface: its colour in 0..255, how much it mirrors in 0..1, and the strength of its mottling."""

    rgb: Floats
    metal: float = 0.0
    grain: float = 0.015

    def rows(self, count: int) -> Floats:
        return np.tile([*self.rgb, self.metal, self.grain], (count, 1))


@dataclass(frozen=True)
class Mesh:
    """`finish` holds red, green, blue, metal and grain for each vertex, and `part` HANDLE or HEAD.

    One piece of a tool may have the `name` of a finer part.
    """

    vertices: Floats
    faces: Ints
    finish: Floats
    part: Ints
    name: str = ""

    def named(self, name: str) -> Self:
        return replace(self, name=name)

    def turned(self, rotation_vector: ArrayLike, shift: ArrayLike = 0.0) -> Self:
        return replace(self, vertices=Rotation.from_rotvec(rotation_vector).apply(self.vertices) + shift)

    def scaled(self, factors: ArrayLike) -> Self:
        return replace(self, vertices=self.vertices * np.asarray(factors))

    def face_normals(self) -> Floats:
        """Each is twice as long as its face is large."""
        a, b, c = self.vertices[self.faces.T]
        return np.cross(b - a, c - a)

    def surface(self, count: int) -> Floats:
        """Points spread evenly over the faces."""
        return self.sampled(count, np.random.default_rng(0))[0]

    def sampled(self, count: int, rng: Generator) -> tuple[Floats, Ints]:
        """Points spread evenly over the faces, and the face of each."""
        areas = np.linalg.norm(self.face_normals(), axis=1)
        faces = rng.choice(len(areas), count, p=areas / areas.sum())
        corners = self.vertices[self.faces[faces]]
        return (corners * rng.dirichlet(np.ones(3), count)[..., None]).sum(axis=1), faces

    def at_rest(self) -> Self:
        """Tipped on to the facet of its hull that lies below its centre, and standing on z = 0 over the origin."""
        mesh = replace(self, vertices=self.vertices - self.surface(2000).mean(axis=0))
        facets = ConvexHull(mesh.vertices).equations
        normals, down = facets[:, :3], np.array([0, 0, -1.0])
        resting = down
        for _ in range(6):
            resting = normals[np.argmax(normals @ resting / -facets[:, 3])]
        mesh = mesh.turned(Rotation.align_vectors([down], [resting])[0].as_rotvec())
        return replace(mesh, vertices=mesh.vertices - [0, 0, mesh.vertices[:, 2].min()])


def joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]),
        np.concatenate([mesh.finish for mesh in meshes]),
        np.concatenate([mesh.part for mesh in meshes]),
    )


def _skin(rings: Floats, finish: Finish, part: int) -> Mesh:
    """The closed surface over (K, S, 3) rings."""
    ends = [np.broadcast_to(ring.mean(axis=0), (1, *ring.shape)) for ring in (rings[0], rings[-1])]
    rings = np.concatenate([ends[0], rings, ends[1]])
    index = np.arange(rings[..., 0].size).reshape(rings.shape[:2])
    a, b, c, d = index[:-1], np.roll(index[:-1], -1, axis=1), index[1:], np.roll(index[1:], -1, axis=1)
    faces = np.concatenate([np.stack(corners, axis=-1).reshape(-1, 3) for corners in ((a, b, d), (a, d, c))])
    return Mesh(rings.reshape(-1, 3), faces, finish.rows(index.size), np.full(index.size, part))


def _smooth(values: ArrayLike, count: int) -> Floats:
    knots = np.atleast_1d(np.asarray(values, float))
    if len(knots) == 1:
        return np.repeat(knots, count)
    return np.asarray(PchipInterpolator(np.linspace(0, 1, len(knots)), knots)(np.linspace(0, 1, count)))


def bar(
    path: Floats | Sequence[Sequence[float]],
    width: ArrayLike,
    thickness: ArrayLike,
    finish: Finish,
    part: int,
    *,
    boxy: float = 0.0,
    z: ArrayLike = 0.0,
    dish: float = 0.0,
) -> Mesh:
    """A solid along a smooth path of (x, y) knots. Sizes and `z` are a number, or values at even steps along it.

    Its section is an ellipse at `boxy` 0 and a rectangle at 1. `dish` hollows it by that share of its width.
    """
    count = max(14, 2 * len(np.asarray(path)))
    line = _smooth(np.asarray(path), count)
    tangent = np.gradient(line, axis=0)
    across = tangent[:, ::-1] * [-1, 1] / (np.linalg.norm(tangent, axis=1, keepdims=True) + 1e-12)
    turn = (np.arange(SIDES) + 0.5) * 2 * np.pi / SIDES
    side, up = (np.sign(wave) * np.abs(wave) ** (1 - 0.9 * boxy) for wave in (np.cos(turn), np.sin(turn)))
    side = side if dish == 0 else np.cos(turn)
    widths = _smooth(width, count)[:, None]
    xy = line[:, None] + across[:, None] * (widths * side / 2)[..., None]
    height = _smooth(z, count)[:, None] + _smooth(thickness, count)[:, None] * up / 2 + dish * widths * (side**2 - 1)
    return _skin(np.concatenate([xy, height[..., None]], axis=-1), finish, part)


def lathed(radii: ArrayLike, heights: ArrayLike, finish: Finish, part: int) -> Mesh:
    """A profile turned round the z axis."""
    turn = np.linspace(0, 2 * np.pi, 28, endpoint=False)
    r, z = np.asarray(radii, float)[:, None], np.asarray(heights, float)[:, None]
    return _skin(np.stack([r * np.cos(turn), r * np.sin(turn), z + 0 * turn], axis=-1), finish, part)


def span(start: float, end: float, y: float = 0.0) -> Floats:
    """A straight path along x."""
    return np.array([[start, y], [end, y]])


def arc(centre: ArrayLike, radii: ArrayLike, start: float = 0.0, end: float = 2 * np.pi) -> Floats:
    turn = np.linspace(start, end, 12)
    return np.asarray(centre + np.column_stack([np.cos(turn), np.sin(turn)]) * np.asarray(radii))
