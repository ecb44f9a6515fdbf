"""How the picture lies over the table: the one place that converts between pixels and metres."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict

from keyplan.core.arrays import Floats, StoredFloats
from keyplan.core.setup import Workspace


class View(BaseModel):
    """The camera of the working picture (upright and at most 1280 px long), and the table as seen.

    `uv` is a pixel of the working picture; users' pixels go through `to_upload` and `from_upload`.
    `xy` is a place on the table in the world frame, and `height` is metres above the table.
    """

    model_config = ConfigDict(frozen=True)

    size: tuple[int, int]
    upload_size: tuple[int, int]
    focal: StoredFloats
    principal: StoredFloats
    distortion: StoredFloats
    """OpenCV's eight coefficients: k1, k2, p1, p2, k3, k4, k5, k6."""
    camera_to_world: StoredFloats
    plane: StoredFloats
    """The table is z = plane @ (x, y, 1)."""
    workspace: Workspace
    metric: bool
    """False where the scale is only a guess: results then hold pixels alone."""
    posed: bool
    """False where the camera's place is assumed, so that parallax is only roughly known."""

    def _lens(self, xy: Floats) -> tuple[Floats, Floats]:
        """The radial gain and the tangential shift at undistorted image-plane points."""
        k1, k2, p1, p2, k3, k4, k5, k6 = self.distortion
        x, y = xy[..., 0], xy[..., 1]
        r2 = np.minimum(x * x + y * y, 4.0)
        gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        shift = np.stack([2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y], -1)
        return gain[..., None], shift

    def rays(self, uv: ArrayLike) -> Floats:
        """World directions through pixels, scaled so that `eye + depth * ray` is the point seen."""
        seen = (np.asarray(uv, float) - self.principal) / self.focal
        xy = seen
        for _ in range(6 if self.distortion.any() else 0):
            gain, shift = self._lens(xy)
            xy = (seen - shift) / gain
        rays: Floats = xy @ self.camera_to_world[:3, :2].T + self.camera_to_world[:3, 2]
        return rays

    @property
    def eye(self) -> Floats:
        return self.camera_to_world[:3, 3]

    def height_of(self, xyz: Floats) -> Floats:
        heights: Floats = xyz[..., 2] - xyz[..., :2] @ self.plane[:2] - self.plane[2]
        return heights

    def to_table(self, uv: ArrayLike, height: ArrayLike = 0.0) -> Floats:
        """Where pixels' rays pass `height` above the table. Rays above the horizon land very far away."""
        rays = self.rays(uv)
        descent = np.maximum(rays[..., :2] @ self.plane[:2] - rays[..., 2], 1e-3)
        depth = (self.height_of(self.eye) - np.asarray(height)) / descent
        xy: Floats = self.eye[:2] + depth[..., None] * rays[..., :2]
        return xy

    def to_pixel(self, xy: ArrayLike, height: ArrayLike = 0.0) -> Floats:
        place = np.asarray(xy, float)
        z = place @ self.plane[:2] + self.plane[2] + np.asarray(height)
        local = (np.concatenate([place, z[..., None]], -1) - self.eye) @ self.camera_to_world[:3, :3]
        flat = local[..., :2] / np.maximum(local[..., 2:], 1e-6)
        if self.distortion.any():
            gain, shift = self._lens(flat)
            flat = flat * gain + shift
        uv: Floats = flat * self.focal + self.principal
        return uv

    def to_upload(self, uv: ArrayLike) -> Floats:
        pixel: Floats = (np.asarray(uv, float) + 0.5) * np.divide(self.upload_size, self.size) - 0.5
        return pixel

    def from_upload(self, pixel: ArrayLike) -> Floats:
        uv: Floats = (np.asarray(pixel, float) + 0.5) * np.divide(self.size, self.upload_size) - 0.5
        return uv

    @property
    def centre(self) -> Floats:
        """`C` of the goal language: the picture's centre, or the workspace's where that lies outside it."""
        middle = self.to_table((np.array(self.size) - 1) / 2)
        low, high = self.workspace.low, self.workspace.high
        return middle if ((low < middle) & (middle < high)).all() else (low + high) / 2

    @property
    def axes(self) -> Floats:
        """Rows: the unit vectors on the table that look right and up in the picture. `[dx, dy] @ axes` is a shift."""
        centre = self.centre
        right = self.to_table(self.to_pixel(centre) + np.array([1.0, 0.0])) - centre
        right /= np.linalg.norm(right)
        return np.array([right, [-right[1], right[0]]])

    def rescaled(self, factor: float) -> Self:
        """The same picture of a world `factor` times as large, for a scale that was guessed."""
        pose = self.camera_to_world.copy()
        pose[:3, 3] *= factor
        (x0, y0), (x1, y1) = self.workspace.low * factor, self.workspace.high * factor
        return self.model_copy(
            update={
                "camera_to_world": pose,
                "plane": self.plane * [1, 1, factor],
                "workspace": Workspace(x=(x0, x1), y=(y0, y1)),
            }
        )
