"""Tools laid out on a table and photographed, from above or aslant, near or far, on all sorts of table top."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from keyplan.core.arrays import Floats, Ints, Rgb
from keyplan.core.setup import Board, Camera, Setup, Workspace
from keyplan.simulation.layout import Layout
from keyplan.simulation.look import TEXTURE_PIXELS, blotches, direction, random_look
from keyplan.simulation.render import FINE, Renderer, Shot
from keyplan.simulation.tools.catalogue import Specimen
from keyplan.simulation.tools.forms import Mesh, joined
from keyplan.simulation.tools.raster import rasterise

TABLE = Workspace(x=(-0.3, 0.3), y=(-0.3, 0.3))
CREASE = 0.8
"""The cosine between a face and its vertex's normal below which an edge is drawn sharp."""


@dataclass(frozen=True)
class Photo(Shot):
    """`ids` is n + 1 where `tools[n]` is seen, and `parts` says which part of it."""

    parts: Ints
    tools: tuple[Specimen, ...]
    setup: Setup


def lay_out(tools: Sequence[Specimen], rng: Generator, gap: float) -> list[Specimen]:
    """At random, as near to the origin as leaves `gap` metres between them."""
    laid: list[Specimen] = []
    taken: Floats = np.full((1, 2), 9.0)
    for tool in tools:
        points, others = tool.mesh.surface(500), KDTree(taken)
        for reach in np.arange(0, 2, 0.004):
            turn, shift = rng.uniform(0, 2 * np.pi), np.append(rng.uniform(-reach, reach, 2) * [0.75, 1], 0)
            xy = points[:, :2] @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]] + shift[:2]
            if np.isinf(others.query(xy, distance_upper_bound=gap)[0]).all():
                break
        laid.append(replace(tool, mesh=tool.mesh.turned([0, 0, turn], shift)))
        taken = np.concatenate([taken, xy])
    return laid


def photograph(tools: Sequence[Specimen], rng: Generator, size: tuple[int, int] = (640, 480), tilt: float = 0) -> Photo:
    """Of tools that are laid out, from `tilt` radians off the vertical."""
    mesh = joined([tool.mesh for tool in tools])
    look = random_look(TABLE, (), rng)
    look = replace(look, camera=_camera(mesh.vertices, rng, size, tilt), texture=_patterned(look.texture, rng))
    return _Studio(Layout((), Board(), workspace=TABLE), look, int(rng.integers(2**31))).shoot(tools, mesh)


def _camera(points: Floats, rng: Generator, size: tuple[int, int], tilt: float) -> Camera:
    """As near as shows all the points, or somewhat farther."""
    back = direction(rng.uniform(-0.3, 0.3), tilt + 0.01)
    down = np.cross(-back, [0, 1, 0])
    down /= np.linalg.norm(down)
    axes = np.column_stack([np.cross(down, -back), down, -back])
    aim = (points.min(axis=0) + points.max(axis=0)) / 2 + rng.uniform(-0.02, 0.02, 3)
    focal, local = max(size) * rng.uniform(0.95, 1.4), (points - aim) @ axes
    distance = (np.abs(local[:, :2]) * 2 * focal / size - local[:, 2:]).max() * rng.uniform(1.08, 1.5)
    pose = np.eye(4)
    pose[:3] = np.column_stack([axes, aim + back * max(distance, 0.35)])
    rows: Any = pose.tolist()
    (width, height), (cx, cy) = size, (np.array(size) - 1) / 2
    return Camera(width=width, height=height, fx=focal, fy=focal, cx=cx, cy=cy, camera_to_world=rows)


def _patterned(texture: Floats, rng: Generator) -> Floats:
    """Half the table tops become cloth, planks, stone or a board on a bench, in any colour."""
    form, cells = rng.integers(10), int(rng.integers(5, 60))
    if form > 4:
        return texture
    stripes = np.arange(TEXTURE_PIXELS) * cells / TEXTURE_PIXELS % 1
    if form == 0:
        pattern: Floats = ((stripes < 0.5) * 1.0 + (stripes < 0.5)[:, None]) / 2
    elif form == 1:
        pattern = (stripes < cells / 250) + 0.2 * blotches(rng, 250, 8) + 0.2 * blotches(rng, 30, 4)
    elif form == 2:
        pattern = 0.25 * (blotches(rng, cells, cells) + blotches(rng, 5 * cells, 5 * cells))
    elif form == 3:
        away = np.abs(np.linspace(-0.5, 0.5, TEXTURE_PIXELS))
        pattern = 2.0 * ((away > rng.uniform(0.18, 0.4)) | (away > rng.uniform(0.18, 0.4))[:, None])
    else:
        pattern = np.array([[2.0]])
    second = rng.uniform(20, 235) + rng.uniform(-45, 45, 3)
    return np.asarray(texture + pattern[..., None] * rng.uniform(0.15, 0.5) * (second - texture), np.float32)


class _Studio(Renderer):
    def shoot(self, tools: Sequence[Specimen], mesh: Mesh) -> Photo:
        color, depth = cv2.multiply(self._table, self._shadows(mesh), scale=1 / 255), self._table_depth.copy()
        distances = (mesh.vertices - self.view.eye) @ self.view.camera_to_world[:3, 2]
        seen, weights = rasterise(self._fine_pixels(mesh.vertices), distances, mesh.faces, depth)
        hit = seen >= 0
        color[hit] = np.clip(self._shade(mesh, seen[hit], weights[hit][..., None]), 0, 255)
        owners = np.repeat(np.arange(len(tools)) + 1, [len(tool.mesh.part) for tool in tools])
        coarse = seen[::FINE, ::FINE]
        ids, parts = (np.where(coarse >= 0, values[mesh.faces[coarse, 0]], 0) for values in (owners, mesh.part))
        setup = Setup(camera=self._look.camera)
        return Photo(self._sense_color(color), self._sense_depth(depth), ids, parts, tuple(tools), setup)

    def _shadows(self, mesh: Mesh) -> Rgb:
        """The lamp's shadow, and the dusk beneath things."""
        look, lit = self._look, np.ones(self.view.size[::-1], np.float32)
        for light, strength, blur in ((look.light, 1 - look.ambient, look.softness), (np.array([0, 0, 1]), 0.3, 3)):
            ground = mesh.vertices[:, :2] - mesh.vertices[:, 2:] * light[:2] / light[2]
            clear = np.ones_like(lit)
            rasterise(self.view.to_pixel(ground), np.full(len(ground), 1e-3), mesh.faces, clear)
            lit *= 1 - strength * (1 - cv2.GaussianBlur(clear, (0, 0), blur * self.view.size[0] / 640))
        return np.asarray(cv2.cvtColor(cv2.resize((lit * 255).astype(np.uint8), self._shape[::-1]), cv2.COLOR_GRAY2RGB))

    def _shade(self, mesh: Mesh, faces: Ints, weights: Floats) -> Floats:
        """Matt shading, mottling, a highlight, and for metal the reflection of a room made of waves."""
        look, rng, corners = self._look, self._rng, mesh.faces[faces]
        place, finish, normal = (
            (values.astype(np.float32) * weights).sum(axis=1)
            for values in (mesh.vertices[corners], mesh.finish[corners], _corner_normals(mesh)[faces])
        )
        normal, toward = _unit(normal), _unit(self.view.eye - place)
        facing = (normal * toward).sum(axis=1, keepdims=True)
        mirrored, normal = 2 * facing * normal - toward, normal * np.sign(facing)
        waves = rng.normal(size=(3, 12)) * np.geomspace(60, 2500, 12)
        mottle = np.sin(place @ waves.astype(np.float32)).sum(axis=1) / 2.5
        room = np.sin(mirrored @ rng.normal(0, 3, (3, 4)) + place @ rng.normal(0, 14, (3, 4)) + rng.uniform(0, 7, 4))
        matt = look.ambient * (0.7 + 0.3 * normal[:, 2]) + (1.1 - look.ambient) * np.maximum(normal @ look.light, 0)
        metal, grain = finish[:, 3], finish[:, 4]
        light = matt * (1 + 0.2 * metal * room.sum(axis=1)) * (1 + grain * mottle)
        glint = np.maximum(mirrored @ look.light, 0) ** 16 * np.sqrt(metal) * 150
        return np.asarray(finish[:, :3] * light[:, None] + glint[:, None])


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-20))


def _corner_normals(mesh: Mesh) -> Floats:
    flat, smooth = mesh.face_normals(), np.zeros_like(mesh.vertices)
    np.add.at(smooth, mesh.faces, flat[:, None])
    flat, smooth = _unit(flat)[:, None], _unit(smooth)[mesh.faces]
    return np.where((flat * smooth).sum(axis=-1, keepdims=True) > CREASE, smooth, flat)
