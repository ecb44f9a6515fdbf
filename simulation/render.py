"""An RGB-D camera over the table. It traces rays through true geometry, so it needs no GL and suits any engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from keyplan.core.arrays import Floats, Ints, Rgb
from keyplan.core.setup import Setup
from keyplan.core.view import View
from keyplan.simulation.layout import Item, Layout
from keyplan.simulation.look import TEXTURE_METRES, TEXTURE_PIXELS, Look, random_look
from keyplan.simulation.solids import Capsule, Prism, paint, solids

FINE = 2
"""Rays a pixel, each way."""
EDGE = 0.004
"""A step in depth of this many metres between neighbouring pixels is where a depth camera loses its reading."""

Patch = tuple[slice, slice]


@dataclass(frozen=True)
class Shot:
    """`depth` is metres along the optical axis, 0 in holes. `ids` is n where item `o{n}` is seen, 0 on the table."""

    rgb: Rgb
    depth: Floats
    ids: Ints


class Renderer:
    """One camera, fixed over one table. `setup` is its exact calibration; `view` converts pixels to metres."""

    def __init__(self, layout: Layout, look: Look, seed: int = 0) -> None:
        self._look, self._rng = look, np.random.default_rng(seed)
        camera = look.camera
        self.setup = Setup(camera=camera, workspace=layout.workspace, tool=layout.tool)
        self.view = View(
            size=(camera.width, camera.height),
            upload_size=(camera.width, camera.height),
            focal=np.array([camera.fx, camera.fy]),
            principal=np.array([camera.cx, camera.cy]),
            distortion=np.zeros(8),
            camera_to_world=np.array(camera.camera_to_world),
            plane=np.zeros(3),
            workspace=layout.workspace,
            metric=True,
            posed=True,
        )
        self._shape = (camera.height * FINE, camera.width * FINE)
        self._table, self._table_depth = self._bare_table()
        v, u = np.ogrid[-1 : 1 : camera.height * 1j, -1 : 1 : camera.width * 1j]
        falloff = 1 + look.falloff[0] * u + look.falloff[1] * v + look.falloff[2] * (u * u + v * v) / 2
        self._exposure = (falloff[..., None] * look.gain).astype(np.float32)

    @classmethod
    def random(
        cls,
        layout: Layout,
        seed: int,
        oblique: bool = False,
        size: tuple[int, int] = (640, 480),
        table: str | None = None,
    ) -> Self:
        """A camera, a light and a table top drawn from `seed`."""
        rng = np.random.default_rng([seed, 1])
        return cls(layout, random_look(layout.workspace, layout.items, rng, oblique, size, table), seed)

    def render(self, items: Sequence[Item]) -> Shot:
        """A frame of a layout's items, or of an engine's `objects()`, with fresh noise."""
        color, depth, ids = self._table.copy(), self._table_depth.copy(), np.zeros(self._shape, np.int16)
        for mark in (item for item in items if item.kind == "mark"):
            self._stick(mark, color, ids)
        bodies = [solid for item in items if item.kind != "mark" for solid in solids(item)]
        color = cv2.multiply(color, self._daylight(bodies), scale=1 / 255)
        for body in bodies:
            self._draw(body, color, depth, ids)
        return Shot(self._sense_color(color), self._sense_depth(depth), ids[::FINE, ::FINE].copy())

    def _fine_pixels(self, points: Floats) -> Floats:
        fine: Floats = (self.view.to_pixel(points[:, :2], points[:, 2]) + 0.5) * FINE - 0.5
        return fine

    def _bare_table(self) -> tuple[Rgb, Floats]:
        corners = np.pad(self.view.workspace.corners, ((0, 0), (0, 1)))
        texels = ((corners[:, :2] - corners.mean(axis=0)[:2]) / TEXTURE_METRES + 0.5) * TEXTURE_PIXELS
        warp = cv2.getPerspectiveTransform(texels.astype(np.float32), self._fine_pixels(corners).astype(np.float32))
        texture = cv2.convertScaleAbs(self._look.texture)
        color = cv2.warpPerspective(texture, warp, self._shape[::-1], borderMode=cv2.BORDER_REFLECT)
        u, v = ((np.arange(count) + 0.5) / FINE - 0.5 for count in self._shape[::-1])
        x, y = (u - self.view.principal[0]) / self.view.focal[0], (v - self.view.principal[1]) / self.view.focal[1]
        per_x, per_y, ahead, height = self.view.camera_to_world[2]
        return color, (-height / (per_x * x + (per_y * y + ahead)[:, None])).astype(np.float32)

    def _patch(self, hull: Floats) -> tuple[Patch, Floats]:
        """The part of the fine picture that holds some points in space, and its pixels as (H, W, 2)."""
        fine = self._fine_pixels(hull)
        (u0, v0), (u1, v1) = np.clip([fine.min(axis=0), fine.max(axis=0) + 2], 0, self._shape[::-1]).astype(int)
        pixels = np.empty((v1 - v0, u1 - u0, 2))
        pixels[..., 0], pixels[..., 1] = np.arange(u0, u1), np.arange(v0, v1)[:, None]
        return (slice(v0, v1), slice(u0, u1)), (pixels + 0.5) / FINE - 0.5

    def _stick(self, mark: Item, color: Rgb, ids: Ints) -> None:
        patch, pixels = self._patch(np.pad(mark.points, ((0, 0), (0, 1))))
        covered, ink = paint(mark, self.view.to_table(pixels.reshape(-1, 2)))
        where = covered.reshape(pixels.shape[:2])
        color[patch][where], ids[patch][where] = ink[covered], int(mark.id[1:])

    def _daylight(self, bodies: Sequence[Prism | Capsule]) -> Rgb:
        """How much light reaches each part of the table, of 255."""
        look, lit = self._look, np.full(self.view.size[::-1], 255, np.uint8)
        for body in bodies:
            outline = (self.view.to_pixel(body.hull(look.light)[:, :2]) * 16).astype(np.int32)
            cv2.fillConvexPoly(lit, cv2.convexHull(outline), round(255 * look.ambient), shift=4)
        soft = cv2.resize(cv2.GaussianBlur(lit, (0, 0), look.softness), self._shape[::-1])
        return np.asarray(cv2.cvtColor(soft, cv2.COLOR_GRAY2RGB))

    def _draw(self, body: Prism | Capsule, color: Rgb, depth: Floats, ids: Ints) -> None:
        look = self._look
        patch, pixels = self._patch(body.hull())
        distance, normals, albedo = body.trace(self.view.eye, self.view.rays(pixels.reshape(-1, 2)))
        nearer = distance < depth[patch].ravel()
        normals, albedo = normals[nearer], albedo[nearer] if len(albedo) > 1 else albedo
        sky, lamp = 0.78 + 0.22 * normals[:, 2], np.maximum(normals @ look.light, 0) / look.light[2]
        glint = np.maximum(normals @ np.add(look.light, [0, 0, 1]) / np.sqrt(2 + 2 * look.light[2]), 0) ** 40
        shaded = albedo * (look.ambient * sky + (1 - look.ambient) * lamp)[:, None]
        shaded += (8 if isinstance(body, Prism) else 35) * glint[:, None]
        where = nearer.reshape(pixels.shape[:2])
        color[patch][where], depth[patch][where] = np.clip(shaded, 0, 255), distance[nearer]
        ids[patch][where] = int(body.item.id[1:])

    def _sense_color(self, fine: Rgb) -> Rgb:
        sharp = cv2.resize(fine, self.view.size, interpolation=cv2.INTER_AREA)
        exposed = cv2.GaussianBlur(sharp, (3, 3), 0.45) * self._exposure
        exposed += self._rng.standard_normal(exposed.shape, dtype=np.float32) * float(self._look.noise)
        rgb: Rgb = np.clip(exposed + 0.5, 0, 255).astype(np.uint8)
        return rgb

    def _sense_depth(self, fine: Floats) -> Floats:
        """Noise is part grain and part ripple. Pixels on an edge are lost, or read somewhere between its two sides."""
        depth: Floats = cv2.resize(fine, self.view.size, interpolation=cv2.INTER_AREA)
        steps = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
        coarse = self._rng.standard_normal(np.array(depth.shape) // 6, dtype=np.float32)
        ripple = cv2.resize(coarse, self.view.size, interpolation=cv2.INTER_CUBIC)
        depth += self._look.depth_noise * (0.85 * self._rng.standard_normal(depth.shape, np.float32) + 0.6 * ripple)
        lost = np.clip((steps - EDGE) / (3 * EDGE), 0.0005, 0.6)
        depth[self._rng.random(depth.shape, np.float32) < lost] = 0
        return depth
