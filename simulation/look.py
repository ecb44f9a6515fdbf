"""What differs between one lab's pictures and another's: the camera, the light and the table top."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from keyplan.core.arrays import Floats
from keyplan.core.setup import Camera, Workspace
from keyplan.simulation.layout import Item

TABLES = {
    "white": (228, 228, 224),
    "grey": (168, 170, 174),
    "cream": (222, 210, 182),
    "pine": (208, 176, 128),
    "oak": (172, 132, 90),
    "sky": (170, 194, 214),
    "mint": (176, 204, 182),
    "mat": (58, 104, 88),
    "slate": (62, 66, 72),
}
TEXTURE_PIXELS = 768
TEXTURE_METRES = 1.0


@dataclass(frozen=True)
class Look:
    """`texture` is a square of table top, RGB in 0..255, that repeats every `TEXTURE_METRES`."""

    camera: Camera
    texture: Floats
    light: Floats
    """The unit vector towards the lamp."""
    ambient: float
    """The share of the light that reaches into shadows."""
    softness: float
    """The blur of shadows' edges, in pixels."""
    gain: Floats
    """Exposure and white balance, by channel."""
    falloff: Floats
    """The change in brightness from the picture's centre to its right edge, its bottom edge and its corners."""
    noise: float
    """The colour sensor's, in grey levels."""
    depth_noise: float = 0.001


def random_look(
    workspace: Workspace,
    items: Sequence[Item],
    rng: Generator,
    oblique: bool = False,
    size: tuple[int, int] = (640, 480),
    table: str | None = None,
) -> Look:
    """Unless `table` names one of `TABLES`, it is one on which a person could make out every item."""
    colors = np.array([item.rgb for item in items]).reshape(-1, 3)
    contrast = {name: np.linalg.norm(colors - rgb, axis=1).min(initial=255) for name, rgb in TABLES.items()}
    table = table or str(rng.choice([name for name in TABLES if contrast[name] >= min(75, max(contrast.values()))]))
    return Look(
        camera=_camera(workspace, rng, oblique, size),
        texture=_texture(table, rng),
        light=direction(rng.uniform(0, 2 * np.pi), rng.uniform(0.2, 0.85)),
        ambient=rng.uniform(0.55, 0.82),
        softness=rng.uniform(0.8, 3.5),
        gain=rng.uniform(0.85, 1.08) * (1 + rng.uniform(-0.06, 0.06) * np.array([1, 0, -1])),
        falloff=rng.uniform([-0.09, -0.09, -0.16], [0.09, 0.09, 0]),
        noise=rng.uniform(1, 3.5),
    )


def direction(azimuth: float, from_vertical: float) -> Floats:
    level = np.sin(from_vertical)
    return np.array([np.cos(azimuth) * level, np.sin(azimuth) * level, np.cos(from_vertical)])


def _camera(workspace: Workspace, rng: Generator, oblique: bool, size: tuple[int, int]) -> Camera:
    """Aimed at the workspace, with world y to the picture's right and world x towards its bottom."""
    if oblique:
        back, distance = direction(rng.uniform(-0.4, 0.4), rng.uniform(0.45, 0.75)), rng.uniform(0.85, 0.95)
    else:
        back, distance = direction(rng.uniform(0, 2 * np.pi), rng.uniform(0.005, 0.08)), rng.uniform(0.70, 0.85)
    down = np.cross(-back, [rng.uniform(-0.04, 0.04), 1, 0])
    down /= np.linalg.norm(down)
    pose = np.eye(4)
    aim = (workspace.low + workspace.high) / 2 + rng.uniform(-0.01, 0.01, 2)
    pose[:3] = np.stack([np.cross(down, -back), down, -back, np.append(aim, 0) + back * distance], axis=1)
    width, height = size
    focal = rng.uniform(585, 620) * min(width / 640, height / 480)
    cx, cy = (np.array(size) - 1) / 2 + rng.uniform(-4, 4, 2)
    rows: Any = pose.tolist()
    return Camera(width=width, height=height, fx=focal, fy=focal, cx=cx, cy=cy, camera_to_world=rows)


def blotches(rng: Generator, across: int, down: int) -> Floats:
    """Smooth noise of about unit strength."""
    coarse = rng.standard_normal((down, across), dtype=np.float32)
    return np.asarray(cv2.resize(coarse, (TEXTURE_PIXELS, TEXTURE_PIXELS), interpolation=cv2.INTER_CUBIC))


def _texture(table: str, rng: Generator) -> Floats:
    shade = rng.uniform(0.003, 0.02) * blotches(rng, 9, 9) + rng.uniform(0.003, 0.025) * blotches(rng, 400, 400)
    along = np.linspace(0, TEXTURE_METRES, TEXTURE_PIXELS, dtype=np.float32)
    if table in ("pine", "oak"):
        rings = np.sin(along * rng.uniform(150, 400) + 3 * blotches(rng, 14, 4))
        shade += rng.uniform(0.4, 1) * (0.04 * blotches(rng, 300, 10) - 0.1 * rings**8)
    elif table == "mat" or rng.random() < 0.15:
        ruled = along % 0.05 < 0.0016
        shade += (ruled | ruled[:, None]) * (0.35 if table in ("mat", "slate") else -0.16)
    color = np.array(TABLES[table]) + rng.uniform(-7, 7, 3)
    texture: Floats = (1 + (shade if rng.random() < 0.5 else shade.T))[..., None] * color.astype(np.float32)
    return texture
